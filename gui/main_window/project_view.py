"""The view of an open project: the navigation rail and the stack of pages."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from PySide6.QtCore import QObject, QSize, Qt, QTimer
from PySide6.QtWidgets import QButtonGroup, QFrame, QStackedWidget, QToolButton, QWidget

from ...engine.storage.undo_stack import Change, ChangeScope
from .. import pages, theme
from ..actions import get_shortcut_text
from ..pages.base import Page
from ..project_session import ProjectSession
from ..widgets.controls import STRETCH, create_column, create_row
from ..widgets.panels import create_scroll_area


class PageSpec(NamedTuple):
    icon_name: str
    load_class: Callable[[], Callable[[ProjectSession], Page]]
    """Imports the page's modules, which is deferred until the window is visible."""


PAGES = {
    "corpus": PageSpec("files", lambda: pages.CorpusPage),
    "annotate": PageSpec("highlighter-circle", lambda: pages.AnnotatePage),
    "dataset": PageSpec("funnel", lambda: pages.DatasetPage),
    "train": PageSpec("play-circle", lambda: pages.TrainPage),
    "inspect": PageSpec("chart-bar", lambda: pages.InspectPage),
    "predict": PageSpec("export", lambda: pages.PredictPage),
    "team": PageSpec("users-three", lambda: pages.TeamPage),
}

_PRELOAD_INTERVAL_MS = 150
_PREBUILD_INTERVAL_MS = 1200


def preload_pages(context: QObject, page_names: Sequence[str] = tuple(PAGES)) -> None:
    """Import the pages `page_names` one per timer event while `context` exists, so that each opens quickly later.

    The event loop processes user input between the imports.
    """

    def load_next_page() -> None:
        PAGES[page_names[0]].load_class()
        preload_pages(context, page_names[1:])

    if page_names:
        QTimer.singleShot(_PRELOAD_INTERVAL_MS, context, load_next_page)


class ProjectView(QWidget):
    def __init__(self, session: ProjectSession) -> None:
        super().__init__()
        self.session = session
        self._pages: dict[str, Page] = {}
        self._stack = QStackedWidget()
        self._button_group = QButtonGroup(self)
        self._buttons = {name: self._create_navigation_button(name) for name in PAGES}
        navigation_rail = QFrame()
        navigation_rail.setObjectName("navigation_rail")
        rail_layout = create_column(*self._buttons.values(), STRETCH, spacing=4)
        rail_layout.setContentsMargins(6, 10, 7, 10)
        navigation_rail.setLayout(rail_layout)
        self.setLayout(create_row(navigation_rail, self._stack, spacing=0))
        self._prebuild_timer = QTimer(self, interval=_PREBUILD_INTERVAL_MS)
        self._prebuild_timer.timeout.connect(self._prebuild_annotate_page)
        session.closing.connect(self._prebuild_timer.stop)
        session.page_requested.connect(self._show_page)
        session.changed.connect(self._update_team_button)
        self._update_team_button()

    @property
    def current_page_name(self) -> str | None:
        return next((name for name, button in self._buttons.items() if button.isChecked()), None)

    def get_page(self, name: str) -> Page:
        """Return the page `name`, creating it on first use."""
        if name not in self._pages:
            self._pages[name] = PAGES[name].load_class()(self.session)
            self._stack.addWidget(create_scroll_area(self._pages[name]))  # The window may be smaller than the page.
        return self._pages[name]

    def restore_last_page(self) -> None:
        """Show the page that was current when the project was last closed."""
        last_page_name = self.session.get_view_state("page")
        has_documents = len(self.session.project.documents) > 0
        default_page_name = "annotate" if has_documents else "corpus"
        self.session.navigate_to(last_page_name if last_page_name in PAGES else default_page_name)
        if has_documents:
            self._prebuild_timer.start()

    def _prebuild_annotate_page(self) -> None:
        """Create the Annotate page while idle, since creating it and loading a large corpus in one event is slow."""
        if not (self.session.is_busy or self.session.project.history.database.has_active_writer):
            self._prebuild_timer.stop()
            self.get_page("annotate")

    def _show_page(self, name: str, arguments: dict[str, Any]) -> None:
        page = self.get_page(name)
        self._buttons[name].show()
        self._buttons[name].setChecked(True)
        self._stack.setCurrentIndex(list(self._pages).index(name))
        self.session.notifications.expire_message()
        page.setFocus()
        page.apply_arguments(**arguments)
        self.session.set_view_state("page", name)

    def _update_team_button(self, change: Change | None = None) -> None:
        """Show the Team button only if the project has other annotators or the user has opened the Team page."""
        if not change or ChangeScope.SETTINGS in change.scope:
            project = self.session.project
            other_annotators = set(project.team.list_annotators()) - {project.settings.get().annotator}
            self._buttons["team"].setVisible(bool(other_annotators) or "team" in self._pages)

    def _create_navigation_button(self, page_name: str) -> QToolButton:
        button = QToolButton()
        button.setText(page_name.title())
        button.setAccessibleName(page_name.title())
        button.setToolTip(get_shortcut_text(page_name))
        button.setIcon(theme.get_icon(PAGES[page_name].icon_name))
        button.setIconSize(QSize(24, 24))
        button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextUnderIcon)
        button.setCheckable(True)
        button.clicked.connect(lambda: self.session.navigate_to(page_name))
        self._button_group.addButton(button)
        return button
