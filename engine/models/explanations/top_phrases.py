"""The phrases with the largest positive and negative contributions to a prediction."""

from collections.abc import Iterator, Sequence
from textwrap import shorten

import numpy as np

from ...domain import SpanOffsets
from ..model import Model
from ..pipelines.base import DocumentPrediction
from .attribution import QUICK_SAMPLING, explain_predictions
from .perturbation import (
    MAX_SEGMENT_TOKEN_COUNT,
    compute_clause_effects,
    compute_segment_word_effects,
    find_clause_offsets,
    needs_perturbation,
)

_SignedPhrases = tuple[list[str], list[str]]
"""The phrases with positive contributions, and those with negative ones."""

_MAX_PHRASE_COUNT = 3
_MAX_PHRASE_TOKEN_COUNT = 5
_MIN_NEIGHBOR_FRACTION = 0.35  # An adjacent token joins a phrase above this fraction of its top contribution.
_MAX_CLAUSE_CHARACTERS = 120
_NOISE_FRACTION = 0.15  # Contributions below this fraction of the largest one are ignored.


def find_top_phrases(model: Model, pairs: Sequence[DocumentPrediction]) -> list[tuple[str, str]]:
    """Return the cells of `model.explanation_columns` for each prediction in `pairs`."""
    iter_phrases = _iter_phrases_by_perturbation if needs_perturbation(model) else _iter_phrases_by_attribution
    phrases = iter_phrases(model, pairs)
    return [(" | ".join(positive), " | ".join(negative)) for positive, negative in phrases]


def _iter_phrases_by_attribution(model: Model, pairs: Sequence[DocumentPrediction]) -> Iterator[_SignedPhrases]:
    for (document, _), explanation in zip(pairs, explain_predictions(model, pairs, QUICK_SAMPLING), strict=True):
        yield _select_signed_phrases(
            document.text, explanation.starts, explanation.ends, explanation.word_contributions
        )


def _iter_phrases_by_perturbation(model: Model, pairs: Sequence[DocumentPrediction]) -> Iterator[_SignedPhrases]:
    """Rank the words of a short text with one clause, and the clauses of any other text."""
    short_segments = {
        index: segment
        for index, offsets in enumerate(find_clause_offsets(model, pairs))
        if len(offsets) == 1 and _is_short(pairs[index][0].text, segment := tuple(offsets[0].tolist()))
    }
    short_pairs = [pairs[index] for index in short_segments]
    word_effects = iter(compute_segment_word_effects(model, short_pairs, list(short_segments.values())))
    long_pairs = [pair for index, pair in enumerate(pairs) if index not in short_segments]
    clause_effects = iter(compute_clause_effects(model, long_pairs))
    for index, (document, _) in enumerate(pairs):
        if index in short_segments:
            yield _select_signed_phrases(document.text, *next(word_effects))
        else:
            starts, ends, values = next(clause_effects)
            clauses = [document.text[start:end] for start, end in zip(starts.tolist(), ends.tolist(), strict=True)]
            scores = _remove_noise(values)
            yield _select_top_clauses(clauses, scores), _select_top_clauses(clauses, -scores)


def _is_short(text: str, segment: SpanOffsets) -> bool:
    return len(text[slice(*segment)].split()) <= MAX_SEGMENT_TOKEN_COUNT


def _remove_noise(contributions: np.ndarray) -> np.ndarray:
    return np.where(abs(contributions) >= _NOISE_FRACTION * abs(contributions).max(initial=0), contributions, 0)


def _select_top_clauses(clauses: list[str], scores: np.ndarray) -> list[str]:
    order = np.argsort(-scores, kind="stable").tolist()
    ranked_clauses = list(dict.fromkeys(clauses[index].strip(" .,;:") for index in order if scores[index] > 0))
    return [shorten(clause, _MAX_CLAUSE_CHARACTERS, placeholder="…") for clause in ranked_clauses[:_MAX_PHRASE_COUNT]]


def _select_signed_phrases(
    text: str, starts: np.ndarray, ends: np.ndarray, contributions: np.ndarray
) -> _SignedPhrases:
    contributions = _remove_noise(contributions)
    return _select_phrases(text, starts, ends, contributions), _select_phrases(text, starts, ends, -contributions)


def _select_phrases(text: str, starts: np.ndarray, ends: np.ndarray, contributions: np.ndarray) -> list[str]:
    """Extend the tokens with the largest positive `contributions` to distinct, non-overlapping phrases."""
    remaining = [*contributions.tolist(), 0.0]  # The sentinel, also at index -1, ends a phrase at both text ends.
    phrases: dict[str, str] = {}
    for token_index in np.argsort(-contributions)[: _MAX_PHRASE_COUNT * _MAX_PHRASE_TOKEN_COUNT * 2].tolist():
        threshold, first, last = remaining[token_index] * _MIN_NEIGHBOR_FRACTION, token_index, token_index
        if threshold <= 0:
            continue
        while last - first + 1 < _MAX_PHRASE_TOKEN_COUNT and max(remaining[first - 1], remaining[last + 1]) > threshold:
            first, last = (first - 1, last) if remaining[first - 1] > remaining[last + 1] else (first, last + 1)
        remaining[first : last + 1] = [0.0] * (last + 1 - first)
        phrase = " ".join(text[starts[first] : ends[last]].split()).strip(" .,;:")
        if any(map(str.isalnum, phrase)):
            phrases.setdefault(phrase.lower(), phrase)
        if len(phrases) == _MAX_PHRASE_COUNT:
            break
    return list(phrases.values())
