"""Ragged arrays in CSR layout: group `i` consists of the items `indptr[i]:indptr[i + 1]` of a flat array."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np


def sizes_to_indptr(sizes: Sequence[int] | np.ndarray) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])


def get_group_indices(indptr: np.ndarray) -> np.ndarray:
    """Return the group index of each item."""
    return np.repeat(np.arange(len(indptr) - 1, dtype=np.int32), np.diff(indptr))


def concatenate_ranges(starts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Return the concatenation of `range(start, start + size)` for each pair in `starts` and `sizes`."""
    indptr = sizes_to_indptr(sizes)
    shifts: np.ndarray = starts - indptr[:-1]
    indices: np.ndarray = shifts.repeat(sizes) + np.arange(int(indptr[-1]))
    return indices


def take_groups(indptr: np.ndarray, group_indices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the item indices of the groups `group_indices`, and the `indptr` of that selection."""
    sizes = indptr[group_indices + 1] - indptr[group_indices]
    return concatenate_ranges(indptr[group_indices], sizes), sizes_to_indptr(sizes)


def sum_groups(values: np.ndarray, indptr: np.ndarray) -> np.ndarray:
    """Return the sum of `values` along the first axis, for each group."""
    is_nonempty = np.diff(indptr) > 0
    sums = np.zeros((len(is_nonempty), *values.shape[1:]))
    sums[is_nonempty] = np.add.reduceat(values, indptr[:-1][is_nonempty], dtype=float)
    return sums


def average_groups(values: np.ndarray, indptr: np.ndarray, empty_value: float = 0.0) -> np.ndarray:
    """Return the mean of `values` along the first axis, for each group; `empty_value` for an empty group."""
    sizes = np.diff(indptr).reshape(-1, *[1] * (values.ndim - 1))
    return np.asarray(np.where(sizes, sum_groups(values, indptr) / np.maximum(sizes, 1), empty_value))


def compact_ids(ids: np.ndarray) -> tuple[list[int], np.ndarray]:
    """Return the result of `np.unique(ids, return_inverse=True)` for non-negative `ids`, without sorting."""
    is_used = np.zeros(ids.max(initial=0) + 1, bool)
    is_used[ids] = True
    return np.flatnonzero(is_used).tolist(), (np.cumsum(is_used, dtype=np.int32) - 1).take(ids)


def factorize(items: Iterable[str]) -> tuple[list[str], np.ndarray]:
    """Return the distinct `items` in order of first occurrence, and the index of each item among them."""
    index_by_item: defaultdict[str, int] = defaultdict(count().__next__)
    indices = np.fromiter(map(index_by_item.__getitem__, items), np.int32)
    return list(index_by_item), indices


@dataclass(frozen=True, eq=False)
class SymbolSequences:
    """One sequence of symbols, such as words or tags, per text. Text `i` is `names[ids[indptr[i]:indptr[i + 1]]]`."""

    names: Sequence[str]
    ids: np.ndarray
    indptr: np.ndarray

    def of(self, text: int) -> list[str]:
        """Return the symbols of the text with the index `text`."""
        return [self.names[symbol_id] for symbol_id in self.ids[self.indptr[text] : self.indptr[text + 1]]]


@dataclass(frozen=True, eq=False)
class Segments:
    """Sentences, phrases or clauses as token ranges. Text `i` has the segments `indptr[i]:indptr[i + 1]`."""

    starts: np.ndarray
    """The index, within the whole batch, of each segment's first token."""
    ends: np.ndarray
    """The exclusive end index of each segment."""
    indptr: np.ndarray

    @classmethod
    def from_start_mask(cls, is_start: np.ndarray, token_indptr: np.ndarray) -> Segments:
        """Split the texts of `token_indptr` before each token for which `is_start` is true."""
        is_boundary = np.append(is_start, [True])
        is_boundary[token_indptr] = True
        boundaries = np.flatnonzero(is_boundary)
        return cls(boundaries[:-1], boundaries[1:], np.searchsorted(boundaries, token_indptr))

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def sizes(self) -> np.ndarray:
        """The token count of each segment."""
        sizes: np.ndarray = self.ends - self.starts
        return sizes

    def sum_token_values(self, values: np.ndarray) -> np.ndarray:
        """Return the sum of `values`, which has one entry or row per token, for each segment."""
        if not len(self):
            return np.zeros((0, *values.shape[1:]), values.dtype)
        padded_values = np.concatenate([values, np.zeros((1, *values.shape[1:]), values.dtype)])
        sums = np.add.reduceat(padded_values, np.column_stack([self.starts, self.ends]).ravel())[::2]
        sums[self.sizes == 0] = 0
        return sums

    def select_texts(self, text_indices: np.ndarray, token_indptr: np.ndarray) -> Segments:
        """Return the segments of the texts `text_indices`, with token indices relative to that selection."""
        segment_indices, indptr = take_groups(self.indptr, text_indices)
        text_shifts = sizes_to_indptr(np.diff(token_indptr)[text_indices])[:-1] - token_indptr[text_indices]
        shifts = np.repeat(text_shifts, np.diff(indptr))
        return Segments(self.starts[segment_indices] + shifts, self.ends[segment_indices] + shifts, indptr)
