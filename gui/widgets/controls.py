"""Factories for basic controls and box layouts.

Qt detects HTML in strings and interprets `&` as a mnemonic. These controls display user-supplied text literally.
"""

import html
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from PySide6.QtCore import QSignalBlocker, QSize, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QBoxLayout, QComboBox, QLabel, QLayout, QPushButton, QToolButton, QWidget

from .. import theme

STRETCH = None
"""An item for `create_row` and `create_column` that expands to fill the remaining space."""


def escape_mnemonics(text: str) -> str:
    """Escape `text` for a button, a tab or a menu item."""
    return text.replace("&", "&&")


def format_tooltip(text: str) -> str:
    """Escape `text` for `setToolTip` or the tooltip role of an item model."""
    return f"<p style='white-space: pre-wrap'>{html.escape(text)}</p>" if text else ""


def create_label(text: str = "", role: str = "", wrap: bool = False) -> QLabel:
    """Create a plain-text label. `role` selects a style: "hero", "title", "heading", "muted" or "key"."""
    label = QLabel(text)
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setProperty("role", role)
    label.setWordWrap(wrap)
    return label


def create_button(text: str, on_click: Callable[[], object], icon: str = "", role: str = "") -> QPushButton:
    """Create a push button with the icon named `icon`. `role` selects a style: "primary" or "quiet"."""
    button = QPushButton(escape_mnemonics(text))
    button.setAccessibleName(text)
    button.setProperty("role", role)
    button.setAutoDefault(False)
    if icon:
        button.setIcon(theme.get_icon(icon, "white" if role == "primary" else None))
    button.clicked.connect(lambda: on_click())
    return button


def create_icon_button(icon: str, accessible_name: str, on_click: Callable[[], object]) -> QToolButton:
    button = QToolButton()
    button.setIcon(theme.get_icon(icon))
    button.setIconSize(QSize(18, 18))
    button.setAccessibleName(accessible_name)
    button.setToolTip(format_tooltip(accessible_name))
    button.clicked.connect(lambda: on_click())
    return button


class ComboBox(QComboBox):
    """A combo box whose `options` map Python values to titles. Only user input calls `on_change`."""

    def __init__(
        self,
        accessible_name: str,
        options: Mapping[Any, str] | None = None,
        on_change: Callable[[], object] | None = None,
    ) -> None:
        super().__init__()
        self.setAccessibleName(accessible_name)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.setMaxVisibleItems(16)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self._values: list[Any] = []
        self.set_options(options or {})
        if on_change:
            self.currentIndexChanged.connect(lambda _: on_change())

    @property
    def value(self) -> Any:
        return self._values[self.currentIndex()] if self.currentIndex() >= 0 else None

    def set_value(self, value: Any) -> None:
        """Select `value` if it is one of the options."""
        if value in self._values:
            with QSignalBlocker(self):
                self.setCurrentIndex(self._values.index(value))

    def set_options(self, options: Mapping[Any, str]) -> None:
        """Replace the items with `options`, and keep the selected value if `options` contains it."""
        selected_value = self.value
        with QSignalBlocker(self):
            self.clear()
            self._values = list(options)
            self.addItems(list(options.values()))
        self.set_value(selected_value)

    def wheelEvent(self, event: QWheelEvent) -> None:
        """Ignore `event`, so that scrolling the page does not change the value."""
        event.ignore()


def create_row(*items: QWidget | QLayout | None, spacing: int = 8) -> QBoxLayout:
    return _create_box_layout(QBoxLayout.Direction.LeftToRight, items, spacing)


def create_column(*items: QWidget | QLayout | None, spacing: int = 8) -> QBoxLayout:
    return _create_box_layout(QBoxLayout.Direction.TopToBottom, items, spacing)


def clear_layout(layout: QLayout) -> None:
    """Remove all items from `layout` recursively, and delete their widgets."""
    while item := layout.takeAt(0):
        if widget := item.widget():
            widget.hide()
            widget.deleteLater()
        elif child_layout := item.layout():
            clear_layout(child_layout)


def _create_box_layout(
    direction: QBoxLayout.Direction, items: Iterable[QWidget | QLayout | None], spacing: int
) -> QBoxLayout:
    layout = QBoxLayout(direction)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(spacing)
    for item in items:
        if item is None:
            layout.addStretch(1)
        elif isinstance(item, QLayout):
            layout.addLayout(item)
        else:
            layout.addWidget(item)
    return layout
