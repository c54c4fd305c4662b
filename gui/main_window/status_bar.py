"""The status bar, which shows the progress of the running job on every page."""

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QStatusBar

from ..jobs import JobQueue
from ..widgets.controls import create_label
from ..widgets.progress import PROGRESS_DELAY_MS, JobProgressWidget


class JobStatusBar(QStatusBar):
    def __init__(self) -> None:
        super().__init__()
        self.setSizeGripEnabled(False)
        self.setContentsMargins(12, 0, 8, 0)
        self._queue: JobQueue | None = None
        self._progress_widget: JobProgressWidget | None = None
        self._pending_label = create_label(role="muted")
        self.addPermanentWidget(self._pending_label)
        self._show_timer = QTimer(self, singleShot=True, interval=PROGRESS_DELAY_MS)
        self._show_timer.timeout.connect(self.show)
        self.hide()

    def set_queue(self, queue: JobQueue | None) -> None:
        self._queue = queue
        if queue:
            queue.changed.connect(self._on_queue_changed)
        self._on_queue_changed()

    def _on_queue_changed(self) -> None:
        running_job, *pending_jobs = self._queue.jobs if self._queue and self._queue.jobs else [None]
        self._pending_label.setText(f"{len(pending_jobs)} more waiting" if pending_jobs else "")
        if self._progress_widget and self._progress_widget.job is not running_job:
            self.removeWidget(self._progress_widget)
            self._progress_widget.deleteLater()
            self._progress_widget = None
        if running_job is None:
            self._show_timer.stop()
            self.hide()
        elif not self._progress_widget:
            self._progress_widget = JobProgressWidget(running_job)
            self.addWidget(self._progress_widget, 1)
            self._show_timer.start()
