"""The progress indicator of a job, and the modal dialog that contains it."""

from contextlib import closing
from typing import Any

from PySide6.QtCore import QEventLoop, QTimer
from PySide6.QtWidgets import QDialog, QProgressBar, QWidget

from ...engine.domain import Cancelled, SoftmarginError
from ..jobs import Job, JobFunction, JobQueue
from .controls import create_button, create_column, create_label, create_row

PROGRESS_DELAY_MS = 600
"""A job that finishes within this time shows no progress indicator."""


class JobProgressWidget(QWidget):
    """Shows the stage, a progress bar and the remaining time of `job`, with a Cancel button."""

    def __init__(self, job: Job) -> None:
        super().__init__()
        self.job = job
        self.status_label = create_label(role="muted")
        self.progress_bar = QProgressBar()
        self.progress_bar.setRange(0, 1000)
        self.progress_bar.setMinimumWidth(160)
        self.progress_bar.setAccessibleName(job.title)
        self.cancel_button = create_button("Cancel", job.cancel, "x", "quiet")
        self.setLayout(
            create_row(create_label(job.title), self.status_label, self.progress_bar, self.cancel_button, spacing=12)
        )
        job.progress_changed.connect(self._update_progress)
        self._update_progress()

    def _update_progress(self) -> None:
        seconds = self.job.remaining_seconds or 0
        remaining_time = f"{seconds:.0f} s" if seconds < 90 else f"{seconds / 60:.0f} min"
        self.status_label.setText(f"{self.job.stage} · {remaining_time} left" if seconds >= 1 else self.job.stage)
        self.progress_bar.setValue(round(self.job.completed_fraction * 1000))


class _WaitingDialog(QDialog):
    """Stays open until `job` finishes. Rejecting the dialog cancels the job."""

    def __init__(self, parent: QWidget, job: Job) -> None:
        super().__init__(parent)
        self._job = job
        self.setWindowTitle("Softmargin")
        self.setMinimumWidth(560)
        layout = create_column(JobProgressWidget(job))
        layout.setContentsMargins(20, 20, 20, 20)
        self.setLayout(layout)
        job.finished.connect(self.accept)

    def reject(self) -> None:
        self._job.cancel()


def run_modal_job(parent: QWidget, title: str, function: JobFunction) -> Any:
    """Run `function`, such as a bulk edit, on a thread, while the window repaints but accepts no other input.

    Return its result, or raise `SoftmarginError` or `Cancelled`. Callers need not catch these: the exception hook
    displays the first and ignores the second.
    """
    results: list[Any] = []
    errors: list[SoftmarginError] = []
    event_loop = QEventLoop()
    with closing(JobQueue(event_loop)) as queue:
        job = queue.submit_job(title, function, results.append, errors.append)
        job.finished.connect(event_loop.quit)
        QTimer.singleShot(PROGRESS_DELAY_MS, event_loop, event_loop.quit)
        event_loop.exec(QEventLoop.ProcessEventsFlag.ExcludeUserInputEvents)
        if queue.jobs:
            dialog = _WaitingDialog(parent, job)
            dialog.exec()
            dialog.deleteLater()
    if not results:
        raise errors[0] if errors else Cancelled
    return results[0]
