"""The annotator's labeling speed."""

from collections import deque

_MAX_INTERVAL_SECONDS = 60
_WINDOW_SIZE = 100
_MIN_INTERVAL_COUNT = 3


class LabelingRate:
    """A moving average over the latest labels. An interval above `_MAX_INTERVAL_SECONDS` is excluded as idle time."""

    def __init__(self) -> None:
        self.label_count = 0
        self._last_timestamp: float | None = None
        self._intervals: deque[float] = deque(maxlen=_WINDOW_SIZE)

    def record_labels(self, timestamp: float, label_count: int = 1) -> None:
        """Record that `label_count` labels were assigned at `timestamp`, in seconds."""
        self.label_count += label_count
        if self._last_timestamp is not None and timestamp - self._last_timestamp <= _MAX_INTERVAL_SECONDS:
            self._intervals.extend([(timestamp - self._last_timestamp) / label_count] * label_count)
        self._last_timestamp = timestamp

    @property
    def labels_per_minute(self) -> float | None:
        """None until there are `_MIN_INTERVAL_COUNT` intervals."""
        if len(self._intervals) < _MIN_INTERVAL_COUNT or not any(self._intervals):
            return None
        return 60 * len(self._intervals) / sum(self._intervals)
