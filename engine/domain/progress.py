"""Progress reporting and cooperative cancellation for long-running calls."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from operator import length_hint

from .errors import Cancelled

_ITEMS_PER_REPORT = 100


@dataclass(frozen=True)
class Progress:
    """A progress callback that also checks for cancellation.

    Attributes:
        listener: Receives the stage name and the completed fraction of the whole operation, from 0 to 1.
        cancelled: Returns whether the operation should stop.
        start: The fraction of the whole operation at which this range starts.
        end: The fraction of the whole operation at which this range ends.
    """

    listener: Callable[[str, float], None] = lambda stage, fraction: None
    cancelled: Callable[[], bool] = lambda: False
    start: float = 0.0
    end: float = 1.0

    def __call__(self, stage: str, fraction: float) -> None:
        """Report `stage` and the completed `fraction` of this range; raise `Cancelled` if `cancelled()` is true."""
        self.raise_if_cancelled()
        self.listener(stage, self._map_fraction(fraction))

    def raise_if_cancelled(self) -> None:
        """Raise `Cancelled` if `cancelled()` is true."""
        if self.cancelled():
            raise Cancelled

    def create_subrange(self, start: float, end: float) -> Progress:
        """Return the progress of a subtask that covers the fractions from `start` to `end` of this range."""
        return replace(self, start=self._map_fraction(start), end=self._map_fraction(end))

    def with_stage(self, stage: str) -> Progress:
        """Return a copy that reports `stage` instead of the stage names that it is called with."""
        return replace(self, listener=lambda _, fraction: self.listener(stage, fraction))

    def track_items[T](self, stage: str, items: Sequence[T]) -> Iterator[T]:
        """Yield `items`, and report `stage` before each item."""
        for index, item in enumerate(items):
            self(stage, index / len(items))
            yield item

    def _map_fraction(self, fraction: float) -> float:
        return self.start + fraction * (self.end - self.start)


NULL_PROGRESS = Progress()


class ProgressIterable[T]:
    """An iterable over `items` that reports `stage` to `progress`, cumulatively over `passes` iterations."""

    def __init__(self, items: Iterable[T], stage: str, progress: Progress, passes: int = 1) -> None:
        self._items, self._stage, self._progress = items, stage, progress
        self._yielded_count, self._total_count = 0, passes * length_hint(items) or 1

    def __iter__(self) -> Iterator[T]:
        for item in self._items:
            if self._yielded_count % _ITEMS_PER_REPORT == 0:
                self._progress(self._stage, min(self._yielded_count / self._total_count, 1))
            self._yielded_count += 1
            yield item
