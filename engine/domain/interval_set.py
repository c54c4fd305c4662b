"""Overlap queries on a set of text ranges."""

from bisect import bisect_left
from collections.abc import Iterable
from itertools import accumulate

from .annotations import SpanOffsets


class IntervalSet:
    """An immutable set of half-open `intervals`, which may overlap. Each query takes logarithmic time."""

    def __init__(self, intervals: Iterable[SpanOffsets]) -> None:
        sorted_intervals = sorted(intervals)
        self._starts = [start for start, _ in sorted_intervals]
        self._prefix_max_ends = [0, *accumulate((end for _, end in sorted_intervals), max)]

    def overlaps_range(self, offsets: SpanOffsets) -> bool:
        """Return whether any interval overlaps `offsets`."""
        start, end = offsets
        return self.crosses_gap(end, start)

    def crosses_gap(self, gap_start: int, gap_end: int) -> bool:
        """Return whether a single interval starts before `gap_start` and ends after `gap_end`."""
        return gap_end < self._prefix_max_ends[bisect_left(self._starts, gap_start)]
