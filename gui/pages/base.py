"""The base class of the pages of an open project."""

from typing import Any

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QLayout, QStackedLayout, QWidget

from ...engine.storage.undo_stack import Change, ChangeScope
from ..project_session import ProjectSession
from ..widgets.controls import STRETCH, create_column, create_label, create_row
from ..widgets.panels import EmptyState


class Page(QWidget):
    """A header above the layout `body`. A change refreshes a visible page at once, and a hidden page when shown."""

    change_scopes = ChangeScope.ALL
    """The scopes of the changes that require a refresh."""

    def __init__(self, session: ProjectSession, title: str, *header_items: QWidget | QLayout) -> None:
        super().__init__()
        self.session = session
        self.project = session.project
        self.subtitle = create_label(role="muted")
        self.header = create_row(create_label(title, "title"), self.subtitle, STRETCH, *header_items, spacing=12)
        self.body = create_column(self.header, spacing=12)
        self.body.setContentsMargins(24, 16, 24, 16)
        self._content = QWidget()
        self._content.setLayout(self.body)
        self._stack = QStackedLayout(self)
        self._stack.addWidget(self._content)
        self._needs_refresh = True
        session.changed.connect(self._refresh_or_invalidate)

    def apply_arguments(self, **arguments: Any) -> None:
        """Handle the `arguments` of `ProjectSession.navigate_to`, after the page is shown and refreshed."""

    def refresh_page(self, change: Change | None) -> None:
        """Update the page from the project. If `change` is None, any data may have changed."""
        raise NotImplementedError

    def set_empty_state(self, empty_state: EmptyState | None) -> None:
        """Show `empty_state` instead of the page's content, or the content if it is None."""
        if empty_state and self._stack.indexOf(empty_state) < 0:
            self._stack.addWidget(empty_state)
        self._stack.setCurrentWidget(empty_state or self._content)

    def heightForWidth(self, width: int) -> int:
        """Return 0, so that the page scrolls only below its minimum height and not below its tables' size hints."""
        return 0

    def showEvent(self, event: QShowEvent) -> None:
        if self._needs_refresh:
            self._needs_refresh = False
            self.refresh_page(None)

    def _refresh_or_invalidate(self, change: Change) -> None:
        if change.scope & self.change_scopes:
            self._needs_refresh = not self.isVisible()
            if not self._needs_refresh:
                self.refresh_page(change)
