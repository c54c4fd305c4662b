"""Viterbi decoding of BILOU tag scores into spans.

The score columns are O, then B, I, L and U (begin, inside, last, unit) for each label, as in `list_tag_names`. A tag's
gain is its score minus the score of O, so a `gains` array has no column for O.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...utils.ragged import concatenate_ranges, sizes_to_indptr

BEGIN, INSIDE, LAST, UNIT = range(4)


class TokenSpans(NamedTuple):
    """Parallel arrays of half-open token ranges and their label indices."""

    starts: np.ndarray
    ends: np.ndarray
    labels: np.ndarray

    def remap_tokens(self, token_indices: np.ndarray) -> TokenSpans:
        """Convert spans over the subset `token_indices` to spans over all tokens."""
        return TokenSpans(token_indices[self.starts], token_indices[self.ends - 1] + 1, self.labels)

    def encode_tags(self, label_count: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the indices of the tokens in the spans, and the tag index of each."""
        lengths = self.ends - self.starts
        indptr, prefixes = sizes_to_indptr(lengths), np.full(lengths.sum(), INSIDE)
        prefixes[indptr[:-1]] = BEGIN
        prefixes[indptr[1:] - 1] = np.where(lengths == 1, UNIT, LAST)
        return concatenate_ranges(self.starts, lengths), 1 + prefixes * label_count + np.repeat(self.labels, lengths)


def list_tag_names(labels: Sequence[str]) -> list[str]:
    return ["O", *(f"{prefix}-{label}" for prefix in "BILU" for label in labels)]


def find_candidate_tokens(max_gains: np.ndarray) -> np.ndarray:
    """Return the indices of the tokens that can be in a span, given each token's `max_gains`. Most tokens cannot.

    A span is decoded only if its total gain is positive, so a candidate must lie in a range with a positive sum.
    """
    prefix_sums = np.append([0], np.cumsum(max_gains, dtype=np.float64))
    suffix_maxima = np.maximum.accumulate(prefix_sums[:0:-1])[::-1]
    return np.flatnonzero(suffix_maxima > np.minimum.accumulate(prefix_sums[:-1]))


def group_contiguous_tokens(token_indices: np.ndarray, indptr: np.ndarray) -> np.ndarray:
    """Return an indptr that splits `token_indices` at gaps and at the sequence boundaries `indptr`."""
    gap_indices = np.flatnonzero(np.diff(token_indices) > 1) + 1
    return np.union1d(gap_indices, np.searchsorted(token_indices, indptr))


def decode_spans(gains: np.ndarray, indptr: np.ndarray) -> TokenSpans:
    """Return the valid spans with the highest total of `gains`. Each step is vectorized over the sequences `indptr`."""
    label_count = gains.shape[1] // 4
    order = np.argsort(-np.diff(indptr), kind="stable")
    starts, lengths = indptr[order], np.diff(indptr)[order]
    active_counts = np.searchsorted(-lengths, -np.arange(lengths.max(initial=0)))  # Sequences longer than each step.
    closed_scores = np.zeros(len(lengths))  # The best total gain with no open span.
    open_scores = np.full((len(lengths), label_count), -np.inf)  # The best total gain with an open span of each label.
    open_starts = np.zeros(open_scores.shape, np.int64)
    span_starts, span_labels = np.full((2, len(gains)), -1)  # The best span that ends at each token, if it beats O.
    for step, count in enumerate(active_counts):
        closed_scores, open_scores, open_starts = closed_scores[:count], open_scores[:count], open_starts[:count]
        token_indices = starts[:count] + step
        begin, inside, last, unit = gains[token_indices].reshape(count, 4, label_count).swapaxes(0, 1)
        closing_scores = np.hstack([closed_scores[:, None], open_scores + last, closed_scores[:, None] + unit])
        best_columns, rows = closing_scores.argmax(axis=1), np.arange(count)
        span_labels[token_indices] = labels = (best_columns - 1) % label_count
        span_starts[token_indices] = np.where(
            best_columns > label_count, token_indices, np.where(best_columns > 0, open_starts[rows, labels], -1)
        )
        begin_scores, inside_scores = closed_scores[:, None] + begin, open_scores + inside
        open_starts = np.where(begin_scores >= inside_scores, token_indices[:, None], open_starts)
        open_scores, closed_scores = np.maximum(begin_scores, inside_scores), closing_scores[rows, best_columns]
    last_tokens = _backtrack_spans(span_starts)
    return TokenSpans(span_starts[last_tokens], last_tokens + 1, span_labels[last_tokens])


def _backtrack_spans(span_starts: np.ndarray) -> np.ndarray:
    """Follow the backpointers `span_starts` from the end, and return the last token of each span on the best path."""
    last_tokens, next_start = [], len(span_starts)
    candidates = np.flatnonzero(span_starts >= 0)[::-1]
    for last_token, start in zip(candidates.tolist(), span_starts[candidates].tolist(), strict=True):
        if last_token < next_start:
            last_tokens.append(last_token)
            next_start = start
    return np.array(last_tokens[::-1], np.int64)
