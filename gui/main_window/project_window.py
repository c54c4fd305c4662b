"""The base class of the main window, which the menu handlers operate on."""

from PySide6.QtCore import QByteArray, QSettings, Signal
from PySide6.QtGui import QCloseEvent
from PySide6.QtWidgets import QMainWindow, QStackedWidget

from ...engine.project import Project
from .. import recent_projects
from ..notifications import NotificationToast
from ..project_session import ProjectSession
from ..widgets.dialogs import ask_confirmation
from .project_view import ProjectView
from .status_bar import JobStatusBar


class ProjectWindow(QMainWindow):
    """A window that opens and closes the session and the view of at most one project."""

    project_changed = Signal()
    """Emitted when a project is opened, modified or closed."""
    action_requested = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.project_view: ProjectView | None = None
        self._stack = QStackedWidget()
        self.setCentralWidget(self._stack)
        self._status_bar = JobStatusBar()
        self.setStatusBar(self._status_bar)
        self.notifications = NotificationToast(self)
        self.setMinimumSize(720, 440)
        self.resize(1280, 720)
        if isinstance(geometry := QSettings().value("geometry"), QByteArray):
            self.restoreGeometry(geometry)

    @property
    def session(self) -> ProjectSession | None:
        return self.project_view.session if self.project_view else None

    @property
    def project(self) -> Project:
        assert self.project_view, "actions with needs_project must be disabled while no project is open"
        return self.project_view.session.project

    def navigate_to(self, page: str, **arguments: object) -> None:
        if self.session:
            self.session.navigate_to(page, **arguments)

    def show_project(self, project: Project) -> None:
        """Replace the open project with `project`, or close `project` if the user keeps the open one."""
        if not self.close_project():
            project.close()
            return
        self.notifications.hide()
        session = ProjectSession(self, project, self.notifications)
        session.action_requested.connect(self.action_requested)
        session.changed.connect(self.project_changed)
        self.project_view = ProjectView(session)
        self._stack.setCurrentIndex(self._stack.addWidget(self.project_view))
        self._status_bar.set_queue(session.user_queue)
        recent_projects.add_recent_project(project.path)
        self.project_changed.emit()
        self.project_view.restore_last_page()

    def close_project(self) -> bool:
        """Close the open project, if any. Return False if the user declines to cancel a running job."""
        if not self.project_view:
            return True
        project_view, session = self.project_view, self.project_view.session
        for job in session.user_queue.jobs[:1]:
            if not ask_confirmation(self, "A Job Is Running", f"“{job.title}” has not finished.", "Stop It and Close"):
                return False
        session.close()
        self.project_view = None
        self._stack.removeWidget(project_view)
        self._status_bar.set_queue(None)
        self.notifications.hide()
        project_view.deleteLater()
        session.deleteLater()
        self.project_changed.emit()
        return True

    def closeEvent(self, event: QCloseEvent) -> None:
        QSettings().setValue("geometry", self.saveGeometry())
        event.setAccepted(self.close_project())
