"""Decoding token-level predictions into phrases and clauses."""

import re
from collections.abc import Sequence

import numpy as np

from ..domain import Span
from ..domain.languages import ENGLISH
from ..utils.ragged import Segments, SymbolSequences, get_group_indices, sizes_to_indptr
from .protocols import TokenAnalysis
from .punctuation import find_clause_starts
from .token_attributes import match_tag_prefixes
from .tokenizer import Tokens

_ALPHANUMERIC = re.compile(r"[^\W_]")


def decode_phrases(tags: SymbolSequences) -> tuple[Segments, SymbolSequences]:
    """Return the phrases that the BIO `tags` (`B-NP`, `I-NP`, `O`, ...) encode, and their types."""
    type_names = sorted({tag[2:] for tag in tags.names} - {""})
    type_ids = np.array([type_names.index(tag[2:]) if tag[2:] else -1 for tag in tags.names], np.int32).take(tags.ids)
    is_begin = np.array([tag[0] == "B" for tag in tags.names]).take(tags.ids)
    runs = Segments.from_start_mask(is_begin | (np.diff(type_ids, prepend=-1) != 0), tags.indptr)
    is_phrase = type_ids[runs.starts] >= 0
    starts, ends = runs.starts[is_phrase], runs.ends[is_phrase]
    indptr = np.searchsorted(starts, tags.indptr)
    return Segments(starts, ends, indptr), SymbolSequences(type_names, type_ids[starts], indptr)


def predict_clause_starts(analysis: TokenAnalysis) -> np.ndarray:
    """Return a mask of the tokens that start a clause.

    These are the predicted boundaries and the sentence starts, except those that would create a clause without words.
    """
    if analysis.components.language == ENGLISH:
        start_mask: np.ndarray = analysis.components["clauses"].predict(analysis) > 0
        start_mask[_find_phrase_coordinations(analysis, start_mask)] = False
        start_mask[_find_title_continuations(analysis)] = False
        start_mask[analysis.sentences.starts] = True
        is_conjunction = match_tag_prefixes(analysis, "CC")
    else:
        start_mask = find_clause_starts(analysis.tokens, analysis.sentences)
        is_conjunction = np.zeros_like(start_mask)
    start_mask[_find_wordless_boundaries(analysis, start_mask, is_conjunction)] = False
    return start_mask


def _find_phrase_coordinations(analysis: TokenAnalysis, start_mask: np.ndarray) -> np.ndarray:
    """Return the boundaries before an "and" that coordinates a verbless phrase, as in "My husband | and I stayed"."""
    segments = Segments.from_start_mask(start_mask, np.append(analysis.sentences.starts, [len(start_mask)]))
    has_verb, boundaries = segments.sum_token_values(match_tag_prefixes(analysis, "VB", "MD")) > 0, segments.starts[1:]
    is_coordinator = analysis.tokens.map_types(lambda token: token.lower() in ("and", "or", "&"))[boundaries]
    follows_separator = match_tag_prefixes(analysis, ",", ":")[boundaries - 1]
    return np.asarray(boundaries[is_coordinator & ~follows_separator & ~(has_verb[:-1] & has_verb[1:])])


def _find_title_continuations(analysis: TokenAnalysis) -> np.ndarray:
    """Return the second token of each text with a title such as "Never Again!", whose capital is a false boundary."""
    tokens, token_counts = analysis.tokens, np.diff(analysis.indptr)
    second_tokens = analysis.indptr[:-1][token_counts > 1] + 1
    is_title_case = tokens.map_types(str.istitle)
    # A lowercase third token indicates a real boundary, as in "Awful | We left".
    is_third_lowercase = tokens.map_types(str.islower).take(second_tokens + 1, mode="clip")
    starts_sentence = (token_counts[token_counts > 1] > 2) & is_third_lowercase
    return np.asarray(second_tokens[is_title_case[second_tokens - 1] & is_title_case[second_tokens] & ~starts_sentence])


def _find_wordless_boundaries(
    analysis: TokenAnalysis, start_mask: np.ndarray, is_conjunction: np.ndarray
) -> np.ndarray:
    """Return the boundaries to remove, so that each segment without a word merges with a neighbor.

    Punctuation merges with the previous clause. A lone conjunction, and punctuation at the start of a text, merge with
    the next one.
    """
    segments = Segments.from_start_mask(start_mask, analysis.indptr)
    is_word = analysis.tokens.map_types(_ALPHANUMERIC.search) & ~is_conjunction
    text_indices, cumulative_counts = get_group_indices(segments.indptr), sizes_to_indptr(is_word)
    is_leading = cumulative_counts[segments.ends] == cumulative_counts[analysis.indptr[text_indices]]
    is_trailing = cumulative_counts[segments.starts] == cumulative_counts[analysis.indptr[text_indices + 1]]
    is_wordless = segments.sum_token_values(is_word) == 0
    merges_forward = is_wordless & ~is_trailing & (is_leading | (segments.sum_token_values(is_conjunction) > 0))
    return np.append(segments.ends[merges_forward], segments.starts[is_wordless & ~merges_forward])


class AnnotatedClauses:
    """The annotated clauses of a batch. An entry of `clauses_by_text` is `None` for a text without annotation."""

    def __init__(self, clauses_by_text: Sequence[Sequence[Span] | None]) -> None:
        self.text_mask = np.array([spans is not None for spans in clauses_by_text], bool)
        """Whether each text has annotated clauses."""
        self.spans = [span for spans in clauses_by_text for span in spans or ()]
        self._text_indices = get_group_indices(sizes_to_indptr([len(spans or ()) for spans in clauses_by_text]))
        self._starts, self._ends = np.array([span.offsets for span in self.spans], np.int64).reshape(-1, 2).T

    def merge_with_predicted(self, tokens: Tokens, predicted_clauses: Segments) -> Segments:
        """Return the annotated clauses, and `predicted_clauses` for the texts without annotation."""
        keep_mask = ~self.get_clause_mask(predicted_clauses)
        starts, ends = tokens.find_token_ranges(self._text_indices, self._starts, self._ends)
        text_indices = np.append(self._text_indices, get_group_indices(predicted_clauses.indptr)[keep_mask])
        order = np.argsort(text_indices, kind="stable")
        return Segments(
            np.append(starts, predicted_clauses.starts[keep_mask])[order],
            np.append(ends, predicted_clauses.ends[keep_mask])[order],
            sizes_to_indptr(np.bincount(text_indices, minlength=len(self.text_mask))),
        )

    def get_clause_mask(self, clauses: Segments) -> np.ndarray:
        """Return whether each of `clauses` belongs to an annotated text."""
        return np.asarray(self.text_mask.take(get_group_indices(clauses.indptr)))

    def get_offsets(self, tokens: Tokens, clauses: Segments) -> tuple[np.ndarray, np.ndarray]:
        """Return the start and end character offsets of `clauses`."""
        is_annotated = self.get_clause_mask(clauses)
        starts, ends = np.zeros((2, len(is_annotated)), np.int32)
        starts[is_annotated], ends[is_annotated] = self._starts, self._ends
        starts[~is_annotated] = tokens.starts[clauses.starts[~is_annotated]]
        ends[~is_annotated] = tokens.ends[clauses.ends[~is_annotated] - 1]
        return starts, ends
