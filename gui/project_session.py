"""The state that the pages share while a project is open, and the signals through which they communicate."""

from contextlib import suppress
from typing import Any

from PySide6.QtCore import QObject, QTimer, Signal

from ..engine.domain import SoftmarginError
from ..engine.project import Project
from .jobs import JobQueue
from .notifications import NotificationToast

_POLL_INTERVAL_MS = 1500
_BACKUP_INTERVAL_MS = 30 * 60 * 1000
_FIRST_BACKUP_DELAY_MS = 3000


class ProjectSession(QObject):
    changed = Signal(object)
    """Emitted with a `Change` on the GUI thread, after its transaction is committed."""
    closing = Signal()
    """Emitted before the project is closed, so that editors can save pending input."""
    page_requested = Signal(str, object)
    action_requested = Signal(str)

    def __init__(self, parent: QObject, project: Project, notifications: NotificationToast) -> None:
        super().__init__(parent)
        self.project = project
        self.notifications = notifications
        self._queues: list[JobQueue] = []
        self.user_queue = self.create_queue()
        """Runs jobs that the user starts, such as training. The status bar shows their progress."""
        self.view_queue = self.create_queue()
        """Runs jobs that load the content of a page. Submit them through a `LatestRequest`."""
        self._backup_queue = self.create_queue()
        self._unsaved_view_state: dict[str, Any] = {}
        project.history.add_listener(self.changed.emit)

        self._poll_timer = QTimer(self, interval=_POLL_INTERVAL_MS)
        self._poll_timer.timeout.connect(self._poll_project)
        self._poll_timer.start()
        self._backup_timer = QTimer(self, interval=_FIRST_BACKUP_DELAY_MS)
        self._backup_timer.timeout.connect(self._start_backup)
        self._backup_timer.start()

    def navigate_to(self, page: str, **arguments: Any) -> None:
        """Show the page named `page`, and pass `arguments` to its `apply_arguments`."""
        self.page_requested.emit(page, arguments)

    def trigger_action(self, action_name: str) -> None:
        """Trigger the menu action `action_name`."""
        self.action_requested.emit(action_name)

    def create_queue(self, high_priority: bool = False) -> JobQueue:
        """Create a job queue that reports unhandled errors as notifications and is closed with the session."""
        queue = JobQueue(self, high_priority)
        queue.failed.connect(self.notifications.report_error)
        self._queues.append(queue)
        return queue

    @property
    def is_busy(self) -> bool:
        return any(queue.jobs for queue in self._queues)

    def set_view_state(self, name: str, value: Any) -> None:
        """Store the JSON-serializable `value`, such as the current document's id, under `name` for the next session."""
        self._unsaved_view_state[name] = value

    def get_view_state(self, name: str) -> Any:
        if name in self._unsaved_view_state:
            return self._unsaved_view_state[name]
        return self.project.settings.load_view_state(name)

    def close(self) -> None:
        self.closing.emit()
        self._poll_timer.stop()
        self._backup_timer.stop()
        for queue in self._queues:
            queue.close()
        self._save_view_state()
        self.blockSignals(True)
        self.project.close()

    def _poll_project(self) -> None:
        self.project.history.poll_changes()
        if not self.project.history.database.has_active_writer:
            self._save_view_state()

    def _save_view_state(self) -> None:
        with suppress(SoftmarginError):  # A read-only project must remain viewable.
            self.project.settings.save_view_state(self._unsaved_view_state)
            self._unsaved_view_state.clear()

    def _start_backup(self) -> None:
        self._backup_timer.setInterval(_BACKUP_INTERVAL_MS)
        self._backup_queue.submit_job("Backing up", self.project.create_backup)
