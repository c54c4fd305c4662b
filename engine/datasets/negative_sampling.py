"""Entity candidates: the annotated spans, and the negative instances of each sampling strategy."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..analysis import Analysis
from ..domain import SpanOffsets
from ..utils.ragged import Segments, concatenate_ranges, sizes_to_indptr
from .dataset import Dataset
from .instances import NEGATIVE_CLASS, Instance
from .options import Negatives
from .splits import sample_negative_indices

TOKEN_LEVEL_STRATEGIES = (Negatives.TOKENS, Negatives.CONTENT_WORDS)
"""The strategies under which each token of an entity is a positive instance, instead of the whole span."""

_CONTENT_TAGS = ("NN", "VB", "JJ", "RB")
_DETERMINER_TAGS = ("DT", "PRP$")
_AUXILIARIES = {
    *("am", "is", "are", "was", "were", "be", "been", "being", "'m", "'re", "'s"),
    *("has", "have", "had", "'ve", "do", "does", "did", "not", "n't"),
}


class Candidates(NamedTuple):
    """Parallel arrays with one entry per candidate, in reading order."""

    text_indices: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    token_indices: np.ndarray
    """The index of each candidate's first token in the analysis."""
    class_indices: np.ndarray
    """Indices into the classes; the number of classes marks a negative."""

    def take_rows(self, rows: np.ndarray) -> Candidates:
        return Candidates(*(column[rows] for column in self))

    def to_instances(self, text_instances: Sequence[Instance], classes: Sequence[str]) -> list[Instance]:
        """Return one instance per candidate. `text_indices` refer to `text_instances`."""
        class_names = [*classes, NEGATIVE_CLASS]
        rows = zip(
            self.text_indices.tolist(),
            self.starts.tolist(),
            self.ends.tolist(),
            self.class_indices.tolist(),
            strict=True,
        )
        return [
            Instance(text_instances[text_index].document, class_names[class_index], (start, end))
            for text_index, start, end, class_index in rows
        ]


def find_candidates(analysis: Analysis, strategy: Negatives, class_index: int = 0) -> Candidates:
    """Return the spans of `analysis` that `strategy` considers, all with the class `class_index`."""
    return _create_from_token_ranges(analysis, *_find_candidate_token_ranges(analysis, strategy), class_index)


def sample_training_candidates(
    dataset: Dataset, text_instances: Sequence[Instance], analysis: Analysis, negative_ratio: float | None
) -> Candidates:
    """Return the positive candidates of `text_instances`, and at most `negative_ratio` negatives per positive.

    Negatives come from texts that are finished for every class, and overlap no positive or disputed span.
    """
    classes, strategy, negative_index = dataset.classes, dataset.options.negatives, len(dataset.classes)
    class_indices = {name: index for index, name in enumerate(classes)}
    gold_spans = [
        (text_index, span.offsets, class_indices.get(span.label or "", negative_index))
        for text_index, instance in enumerate(text_instances)
        for span in sorted(instance.spans, key=lambda span: span.end - span.start)
    ]
    positives = _create_from_offsets(analysis, gold_spans)
    disputed_spans = [
        (text_index, offsets, negative_index)
        for text_index, instance in enumerate(text_instances)
        for offsets in instance.entity_annotation_set.disputed_ranges
    ]
    is_complete = np.array(
        [
            instance.entity_annotation_set.is_finished and instance.unknown_labels.isdisjoint(classes)
            for instance in text_instances
        ],
        bool,
    )
    is_annotated = (_label_tokens(analysis, positives) >= 0) | (
        _label_tokens(analysis, _create_from_offsets(analysis, disputed_spans)) >= 0
    )
    is_excluded = is_annotated | ~is_complete[analysis.tokens.text_indices]
    if strategy is Negatives.ENTITIES:
        all_entities = [
            (text_index, span.offsets, negative_index)
            for text_index, instance in enumerate(text_instances)
            for span in instance.document.entities
        ]
        negatives = _create_from_offsets(analysis, all_entities)
    else:
        negatives = find_candidates(analysis, strategy, negative_index)
    token_starts, token_ends = analysis.tokens.find_token_ranges(
        negatives.text_indices, negatives.starts, negatives.ends
    )
    negatives = negatives.take_rows(
        Segments(token_starts, token_ends, sizes_to_indptr([len(token_starts)])).sum_token_values(
            is_excluded.astype(int)
        )
        == 0
    )
    if strategy in TOKEN_LEVEL_STRATEGIES:
        token_classes = _label_tokens(analysis, positives)
        token_indices = np.flatnonzero(token_classes >= 0)
        positives = _create_from_token_ranges(analysis, token_indices, token_indices + 1, token_classes[token_indices])
    positives = positives.take_rows(positives.class_indices < negative_index)
    negatives = negatives.take_rows(
        sample_negative_indices(len(negatives.text_indices), len(positives.text_indices), negative_ratio, dataset.seed)
    )
    candidates = Candidates(*map(np.concatenate, zip(positives, negatives, strict=True)))
    return candidates.take_rows(np.lexsort((candidates.starts, candidates.text_indices)))


def _find_candidate_token_ranges(analysis: Analysis, strategy: Negatives) -> tuple[np.ndarray, np.ndarray]:
    """Return the start and end token indices of the candidates of `strategy`."""
    if strategy is Negatives.TOKENS:
        return np.arange(len(analysis.tokens)), np.arange(len(analysis.tokens)) + 1
    if strategy is Negatives.CONTENT_WORDS:
        is_auxiliary = analysis.tokens.map_types(lambda word: word.lower() in _AUXILIARIES)
        token_indices = np.flatnonzero(_match_tags(analysis, _CONTENT_TAGS) & ~is_auxiliary)
        return token_indices, token_indices + 1
    phrase_types = analysis.phrase_types
    is_noun_phrase = np.array([name == "NP" for name in phrase_types.names], bool)[phrase_types.ids]
    starts, ends = analysis.phrases.starts[is_noun_phrase], analysis.phrases.ends[is_noun_phrase]
    # Annotated entities exclude a leading determiner, so candidates exclude it too.
    return starts + (_match_tags(analysis, _DETERMINER_TAGS)[starts] & (ends - starts > 1)), ends


def _match_tags(analysis: Analysis, prefixes: tuple[str, ...]) -> np.ndarray:
    """Return a mask of the tokens whose part-of-speech tag starts with one of `prefixes`."""
    return np.asarray(np.array([name.startswith(prefixes) for name in analysis.tags.names], bool)[analysis.tags.ids])


def _create_from_token_ranges(
    analysis: Analysis, starts: np.ndarray, ends: np.ndarray, class_indices: np.ndarray | int
) -> Candidates:
    tokens = analysis.tokens
    return Candidates(
        tokens.text_indices[starts], tokens.starts[starts], tokens.ends[ends - 1], starts, class_indices + 0 * starts
    )


def _create_from_offsets(analysis: Analysis, spans: Sequence[tuple[int, SpanOffsets, int]]) -> Candidates:
    """Convert `spans`, given as (text index, character offsets, class index), to candidates."""
    text_indices, starts, ends, class_indices = (
        np.array([(text_index, *offsets, class_index) for text_index, offsets, class_index in spans], int)
        .reshape(-1, 4)
        .T
    )
    return Candidates(
        text_indices, starts, ends, analysis.tokens.find_token_ranges(text_indices, starts, ends)[0], class_indices
    )


def _label_tokens(analysis: Analysis, spans: Candidates) -> np.ndarray:
    """Return, for each token, the class index of the last of `spans` that overlaps it, or -1."""
    starts, ends = analysis.tokens.find_token_ranges(spans.text_indices, spans.starts, spans.ends)
    token_classes = np.full(len(analysis.tokens), -1)
    token_classes[concatenate_ranges(starts, ends - starts)] = np.repeat(spans.class_indices, ends - starts)
    return token_classes
