"""The bar below the text that describes the focused suggestion, with buttons to accept or reject it."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QSizePolicy, QWidget

from .....engine.active_learning.suggestions import get_annotation_offsets
from .....engine.utils.pluralize import format_count
from .... import theme
from ....actions import get_shortcut_text
from ....widgets.controls import create_label, create_row
from ....widgets.shortcut_button import ShortcutButton
from ..tools.base import Tool

SUGGESTION_ACTIONS = ("accept_suggestion", "reject_suggestion", "accept_all_suggestions")


class SuggestionBar(QWidget):
    """Has a fixed height, so that a new suggestion causes no layout shift."""

    def __init__(self, dispatch_action: Callable[[str], object]) -> None:
        super().__init__()
        self._icon_label, self._message_label = create_label(), create_label()
        self._message_label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self._buttons = {name: ShortcutButton(partial(dispatch_action, name)) for name in SUGGESTION_ACTIONS}
        layout = create_row(self._icon_label, self._message_label, *self._buttons.values(), spacing=6)
        layout.setStretch(1, 1)
        layout.setContentsMargins(16, 4, 12, 0)
        self.setLayout(layout)
        self.setFixedHeight(36)

    def show_suggestions(self, tool: Tool, status_message: str) -> None:
        """Describe the suggestions of `tool`, or display `status_message` if it has none."""
        suggestions, focused_suggestion = tool.suggestions, tool.focused_suggestion
        if not focused_suggestion:
            message = f"{format_count(len(suggestions), 'suggestion')} in this text" if suggestions else status_message
        elif get_annotation_offsets(focused_suggestion.annotation):
            other_count = len(suggestions) - 1
            message = f"Suggested: {focused_suggestion.title}" + (f", and {other_count:,} more" if other_count else "")
        else:
            message = f"Suggested: {', then '.join(suggestion.title for suggestion in suggestions)}"
        colors = theme.get_colors()
        icon = theme.get_icon("sparkle", colors.accent_text if suggestions else colors.muted)
        self._message_label.setText(message)
        self._message_label.setEnabled(bool(suggestions))
        self._icon_label.setPixmap(icon.pixmap(16))
        titles = "Accept" if focused_suggestion else "Go to the next", "Reject", tool.accept_all_title
        for (name, button), title in zip(self._buttons.items(), titles, strict=True):
            button.set_content(title, get_shortcut_text(name))
            button.setVisible(bool(suggestions))
        self._buttons["reject_suggestion"].setEnabled(bool(focused_suggestion))
