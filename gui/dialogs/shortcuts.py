"""The dialog that lists all keyboard shortcuts."""

from PySide6.QtWidgets import QDialog, QWidget

from ..actions import ACTIONS, MENU_TITLES, format_shortcut
from ..widgets.controls import STRETCH, create_column, create_label, create_row
from ..widgets.panels import Card, create_scroll_area

_MAX_SHORTCUT_COUNT = 4
"""An action with more shortcuts shows them as a range."""


class ShortcutsDialog(QDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Keys")
        self.resize(980, 640)
        page_cards = [_create_card(section) for section in ACTIONS if section not in MENU_TITLES]
        content = create_row(
            create_column(*page_cards, STRETCH, spacing=12),
            create_column(*map(_create_card, MENU_TITLES), STRETCH, spacing=12),
            spacing=12,
        )
        content.setContentsMargins(16, 16, 16, 16)
        self.setLayout(create_column(create_scroll_area(content)))


def _create_card(section: str) -> Card:
    card = Card(section)
    for action in ACTIONS[section]:
        shortcuts = [format_shortcut(shortcut) for shortcut in action.shortcuts]
        if len(shortcuts) > _MAX_SHORTCUT_COUNT:
            shortcuts = [f"{shortcuts[0]} … {shortcuts[-1]}"]
        if shortcuts:
            shortcut_labels = (create_label(shortcut, "key") for shortcut in shortcuts)
            card.body.addLayout(create_row(create_label(action.title.rstrip("…")), STRETCH, *shortcut_labels))
    return card
