"""Background jobs. A job function runs on a worker thread; its result arrives as a signal on the GUI thread."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from PySide6.QtCore import QObject, Qt, QTimer, QTimerEvent, Signal

from ..engine.domain import Cancelled, Progress, SoftmarginError
from ..engine.utils.worker_process import WorkerProcess
from .errors import convert_to_user_error

JobFunction = Callable[[Progress], Any]
ErrorCallback = Callable[[SoftmarginError], object]

_PROGRESS_INTERVAL_SECONDS = 0.05
_HEARTBEAT_INTERVAL_MS = 10
_MIN_THROTTLE_LAG_SECONDS = 0.02
_MAX_THROTTLE_LAG_SECONDS = 0.2
"""With a larger lag the event loop may be blocked by the job itself, so throttling the job could deadlock."""
_STARTUP_TIMEOUT_SECONDS = 15.0
_GRACE_SECONDS = 0.9
_IDLE_TIMEOUT_MS = 5 * 60 * 1000
"""An idle worker process is closed after this time, since it holds hundreds of megabytes. The next job restarts it."""


class _EventLoopThrottle(QObject):
    """Pauses a job while the event loop lags, because contention for the GIL makes the GUI three times slower."""

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self._heartbeat_time = time.monotonic()
        self.startTimer(_HEARTBEAT_INTERVAL_MS)

    def wait_for_event_loop(self) -> None:
        while _MIN_THROTTLE_LAG_SECONDS < time.monotonic() - self._heartbeat_time < _MAX_THROTTLE_LAG_SECONDS:
            time.sleep(_MIN_THROTTLE_LAG_SECONDS / 10)

    def timerEvent(self, event: QTimerEvent) -> None:
        self._heartbeat_time = time.monotonic()


class Job(QObject):
    """One call of a job function. It emits `succeeded`, `failed` or, if cancelled, neither; then always `finished`."""

    progress_changed = Signal()
    succeeded = Signal(object)
    failed = Signal(object)
    finished = Signal()
    _progress_reported = Signal(str, float)
    _function_returned = Signal(object, object)

    def __init__(self, title: str, function: JobFunction, high_priority: bool) -> None:
        super().__init__()
        self.title = title
        self.stage = "Waiting"
        self.completed_fraction = 0.0
        self.start_time: float | None = None
        self._function = function
        self._cancel_event = threading.Event()
        self._last_report = ("", 0.0)
        self._throttle = None if high_priority else _EventLoopThrottle(self)
        self._progress_reported.connect(self._on_progress_reported, Qt.ConnectionType.QueuedConnection)
        self._function_returned.connect(self._on_function_returned, Qt.ConnectionType.QueuedConnection)

    def cancel(self) -> None:
        self._cancel_event.set()

    @property
    def is_cancelled(self) -> bool:
        return self._cancel_event.is_set()

    @property
    def remaining_seconds(self) -> float | None:
        """The linear estimate of the remaining time, or None until 10% of the job is complete."""
        if self.start_time is None or self.completed_fraction < 0.1:
            return None
        return (time.monotonic() - self.start_time) * (1 - self.completed_fraction) / self.completed_fraction

    def run(self) -> None:
        self.start_time = time.monotonic()
        progress = Progress(self._report_progress, self._poll_cancellation)
        try:
            progress("Starting", 0)
            self._function_returned.emit([self._function(progress)], None)
        except Exception as error:
            self._function_returned.emit([None], error)

    def _poll_cancellation(self) -> bool:
        """Wait while the job is throttled, then return whether it is cancelled."""
        if self._throttle and not self.is_cancelled:
            self._throttle.wait_for_event_loop()
        return self.is_cancelled

    def _report_progress(self, stage: str, completed_fraction: float) -> None:
        last_stage, last_time = self._last_report
        if stage != last_stage or time.monotonic() - last_time > _PROGRESS_INTERVAL_SECONDS:
            self._last_report = stage, time.monotonic()
            self._progress_reported.emit(stage, completed_fraction)

    def _on_progress_reported(self, stage: str, completed_fraction: float) -> None:
        self.stage, self.completed_fraction = stage, completed_fraction
        self.progress_changed.emit()

    def _on_function_returned(self, boxed_result: list[Any], error: Exception | None) -> None:
        if error is None:
            self.succeeded.emit(boxed_result[0])
        elif not isinstance(error, Cancelled):
            self.failed.emit(error)
        self.finished.emit()


class JobQueue(QObject):
    """Runs jobs sequentially on one thread. CPU-bound or uninterruptible jobs delegate to the process `worker`."""

    changed = Signal()
    failed = Signal(object)
    """Emitted with the `SoftmarginError` of a job that has no `on_error` callback."""

    def __init__(self, parent: QObject, high_priority: bool = False) -> None:
        """Create a queue. `high_priority` disables throttling, for short jobs that the user waits for."""
        super().__init__(parent)
        self._high_priority = high_priority
        self.worker = WorkerProcess()
        self.jobs: list[Job] = []
        """The running job, followed by the pending jobs."""
        self._executor = ThreadPoolExecutor(1)
        self._is_closed = False
        self._idle_timer = QTimer(self, singleShot=True, interval=_IDLE_TIMEOUT_MS)
        self._idle_timer.timeout.connect(lambda: self._executor.submit(self.worker.close))

    def make_worker_call(self, function: Callable[..., Any], *args: Any) -> JobFunction:
        """Return a job function that runs `function(*args, progress=...)` in the worker process."""
        return lambda progress: self.worker.run(function, *args, progress=progress)

    def make_graceful_worker_call(self, function: Callable[..., Any], *args: Any) -> JobFunction:
        """Return a job function like `make_worker_call`, whose cancellation kills the process only after a deadline.

        The deadline is `_GRACE_SECONDS` after the first progress report, which follows the import of the libraries, and
        at most `_STARTUP_TIMEOUT_SECONDS` after the call starts. This avoids slow restarts for short, stale requests.
        """

        def call_worker(progress: Progress) -> Any:
            deadline = time.monotonic() + _STARTUP_TIMEOUT_SECONDS

            def on_progress(stage: str, completed_fraction: float) -> None:
                nonlocal deadline
                deadline = min(deadline, time.monotonic() + _GRACE_SECONDS)
                progress.listener(stage, completed_fraction)

            def is_cancelled() -> bool:
                return self._is_closed or (progress.cancelled() and time.monotonic() > deadline)

            return self.worker.run(function, *args, progress=Progress(on_progress, is_cancelled))

        return call_worker

    def submit_job(
        self,
        title: str,
        function: JobFunction,
        on_success: Callable[[Any], object] | None = None,
        on_error: ErrorCallback | None = None,
    ) -> Job:
        """Enqueue `function`, and pass its result to `on_success` on the GUI thread.

        Any exception reaches `on_error` as a displayable `SoftmarginError` (see `convert_to_user_error`), so the
        callback needs no type check. Without `on_error`, the queue emits `failed`.
        """
        job = Job(title, function, self._high_priority)
        if on_success:
            job.succeeded.connect(lambda result: on_success(result))
        job.failed.connect(lambda error: (on_error or self.failed.emit)(convert_to_user_error(error)))
        job.progress_changed.connect(self.changed)
        job.finished.connect(lambda: self._remove_job(job))
        self.jobs.append(job)
        self._idle_timer.stop()
        self._executor.submit(job.run)
        self.changed.emit()
        return job

    def close(self) -> None:
        """Cancel all jobs, and stop the thread and the worker process. No callback is called afterwards."""
        self._is_closed = True
        self._idle_timer.stop()
        for job in self.jobs:
            job.cancel()
            job.blockSignals(True)
        self._executor.shutdown(cancel_futures=True)
        self.worker.close()

    def _remove_job(self, job: Job) -> None:
        self.jobs.remove(job)
        job.deleteLater()
        if not self.jobs:
            self._idle_timer.start()
        self.changed.emit()


class LatestRequest:
    """Submits jobs of which only the latest calls its callbacks, since the results of earlier jobs are stale."""

    def __init__(self, queue: JobQueue, cancel_running: bool = True) -> None:
        """Create a request slot on `queue`.

        A stale job that has not started never runs. With `cancel_running=False`, one that has started runs to
        completion, because cancellation would kill the worker process and discard its imports and caches.
        """
        self._queue = queue
        self._cancel_running = cancel_running
        self._job: Job | None = None

    def submit_request(
        self,
        title: str,
        function: JobFunction,
        on_success: Callable[[Any], object],
        on_error: ErrorCallback | None = None,
    ) -> Job:
        """Cancel the previous job, and submit `function` as `JobQueue.submit` does."""
        self.cancel()

        def call_if_current(callback: Callable[[Any], object]) -> Callable[[Any], object]:
            return lambda value: job is self._job and not job.is_cancelled and callback(value)

        job: Job = self._queue.submit_job(
            title, function, call_if_current(on_success), call_if_current(on_error or self._queue.failed.emit)
        )
        self._job = job
        return job

    def cancel(self) -> None:
        """Mark the current job as stale, so that neither of its callbacks is called."""
        job, self._job = self._job, None
        if job and (self._cancel_running or job.start_time is None):
            job.cancel()
