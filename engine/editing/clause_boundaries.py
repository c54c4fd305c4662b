"""Proposed clause boundaries for documents that have no stored clauses."""

from functools import lru_cache

from ..domain import NULL_PROGRESS, Progress, Span
from ..domain.languages import ENGLISH


def propose_clauses(text: str, language: str = ENGLISH, progress: Progress = NULL_PROGRESS) -> tuple[Span, ...]:
    """Return the unlabeled clauses of `text`.

    The first call for English loads the pretrained models. Recent results are cached, so that the GUI can prefetch.
    """
    progress.raise_if_cancelled()
    return _segment_text(text, language)


def release_tagger_weights(language: str) -> None:
    """Free the dense weights of the part-of-speech tagger for `language`, while a long-running process is idle."""
    from ..analysis import AnalysisComponents

    if language == ENGLISH:
        AnalysisComponents()["tags"].release_dense_weights()


@lru_cache(8)
def _segment_text(text: str, language: str) -> tuple[Span, ...]:
    from ..analysis import segment_clauses

    return tuple(segment_clauses(text, language))
