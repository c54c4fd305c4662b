"""Container widgets for pages and dialogs."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QLayout, QScrollArea, QToolButton, QWidget

from .. import theme
from .controls import STRETCH, clear_layout, create_button, create_column, create_label, create_row
from .option_labels import render_with_labels

NotificationAction = tuple[str, Callable[[], object]]
"""The text and the click callback of a button."""

_ICONS_BY_SEVERITY = {"info": "info", "warning": "warning", "error": "warning-octagon"}


class Card(QFrame):
    """A framed column of `items`, with the heading `title` unless that is empty."""

    def __init__(self, title: str, *items: QWidget | QLayout | None) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self.body = create_column(*([create_label(title, "heading")] if title else []), *items, spacing=10)
        self.body.setContentsMargins(16, 14, 16, 14)
        self.setLayout(self.body)


class CollapsibleSection(QWidget):
    """A column of `items`, initially collapsed, below a toggle button with the text `title`."""

    def __init__(self, title: str, *items: QWidget | QLayout | None) -> None:
        super().__init__()
        self.content = QWidget()
        self.content.setLayout(create_column(*items, spacing=10))
        self.toggle_button = QToolButton()
        self.toggle_button.setText(title)
        self.toggle_button.setAccessibleName(title)
        self.toggle_button.setProperty("role", "collapsible")
        self.toggle_button.setMinimumHeight(28)
        self.toggle_button.setCheckable(True)
        self.toggle_button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.toggle_button.toggled.connect(self._set_expanded)
        self.setLayout(create_column(self.toggle_button, self.content))
        self._set_expanded(False)

    def _set_expanded(self, is_expanded: bool) -> None:
        self.toggle_button.setIcon(theme.get_icon("caret-down" if is_expanded else "caret-right"))
        self.content.setVisible(is_expanded)


class Notice(QFrame):
    """An inline message with an optional action button. It is hidden while it has no message."""

    def __init__(self) -> None:
        super().__init__()
        self._icon_label = create_label()
        self.message_label = create_label(wrap=True)
        self.message_label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self._action_layout = create_row()
        self.body = create_row(self._icon_label, self.message_label, self._action_layout, spacing=10)
        self.body.setStretch(1, 1)
        self.body.setContentsMargins(12, 8, 12, 8)
        self.setLayout(self.body)
        self.hide()

    def show_message(self, text: str, severity: str = "warning", action: NotificationAction | None = None) -> None:
        """Display `text`, or hide the notice if it is empty. `severity` is "info", "warning" or "error"."""
        self.message_label.setText(render_with_labels(text))
        self.setProperty("role", severity)
        self.style().polish(self)
        self._icon_label.setPixmap(theme.get_icon(_ICONS_BY_SEVERITY[severity]).pixmap(18))
        clear_layout(self._action_layout)
        if action:
            self._action_layout.addWidget(action_button := create_button(*action))
            action_button.show()  # The layout would defer this, and omit the button from the size hint until then.
        self.setVisible(bool(text))


class EmptyState(QWidget):
    """The placeholder for a page without content: an icon, an instruction and a button for `action`."""

    def __init__(self, icon: str, title: str, text: str, action: NotificationAction) -> None:
        super().__init__()
        icon_label = create_label()
        icon_label.setPixmap(theme.get_icon(icon).pixmap(56))
        self.title, self.text = create_label(title, "title"), create_label(text, "muted", wrap=True)
        labels = icon_label, self.title, self.text
        for label in labels:
            label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.button = create_button(*action, role="primary")
        self._button_layout = create_row(STRETCH, self.button, STRETCH)
        self.setLayout(create_column(STRETCH, *labels, self._button_layout, STRETCH, spacing=12))

    def add_action_button(self, action: NotificationAction) -> None:
        self._button_layout.insertWidget(self._button_layout.count() - 1, create_button(*action))


def create_scroll_area(content: QLayout | QWidget) -> QScrollArea:
    content_widget = content if isinstance(content, QWidget) else QWidget()
    if isinstance(content, QLayout):
        content_widget.setLayout(content)
    scroll_area = QScrollArea()
    scroll_area.setWidgetResizable(True)
    scroll_area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    scroll_area.setWidget(content_widget)
    for widget in (scroll_area.viewport(), content_widget):  # Keep the background of an enclosing card visible.
        widget.setAutoFillBackground(False)
    return scroll_area
