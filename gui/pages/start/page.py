"""The start page: the recent projects, and the buttons that create or open a project."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QIcon, QShowEvent
from PySide6.QtWidgets import QApplication, QFrame, QWidget

from ... import recent_projects, theme
from ...widgets.controls import (
    STRETCH,
    clear_layout,
    create_button,
    create_column,
    create_label,
    create_row,
    format_tooltip,
)
from ...widgets.panels import Card


class StartPage(QWidget):
    def __init__(self, trigger_action: Callable[[str], object], open_project: Callable[[Path], object]) -> None:
        super().__init__()
        self._open_project = open_project
        self._recent_layout = create_column(spacing=2)
        self._recent_card = Card("Recent projects", self._recent_layout)
        logo_label = create_label()
        logo_label.setPixmap(QIcon(QApplication.windowIcon()).pixmap(64))
        title_layout = create_column(
            create_label("Softmargin", "hero"),
            create_label("Annotate a corpus, train a model on it, and see why it decides as it does.", "muted"),
            spacing=0,
        )
        content = QWidget()
        content.setFixedWidth(640)
        content.setLayout(
            create_column(
                create_row(logo_label, title_layout, STRETCH, spacing=18),
                create_row(
                    create_button("Try the sample", partial(trigger_action, "sample"), "sparkle", "primary"),
                    create_button("New project", partial(trigger_action, "new"), "plus"),
                    create_button("Open project", partial(trigger_action, "open"), "folder-open"),
                    STRETCH,
                ),
                _create_drop_zone(trigger_action),
                self._recent_card,
                spacing=24,
            )
        )
        self.setLayout(create_column(STRETCH, create_row(STRETCH, content, STRETCH), STRETCH))

    def showEvent(self, event: QShowEvent) -> None:
        clear_layout(self._recent_layout)
        for path in recent_projects.get_recent_projects():
            open_button = create_button(path.stem, partial(self._open_project, path), "file-text", "quiet")
            open_button.setToolTip(format_tooltip(str(path)))
            directory_text = self.fontMetrics().elidedText(str(path.parent), Qt.TextElideMode.ElideLeft, 280)
            self._recent_layout.addLayout(create_row(open_button, STRETCH, create_label(directory_text, "muted")))
        self._recent_card.setVisible(bool(self._recent_layout.count()))


def _create_drop_zone(trigger_action: Callable[[str], object]) -> QFrame:
    icon_label = create_label()
    icon_label.setPixmap(theme.get_icon("file-arrow-down").pixmap(36))
    labels = (
        icon_label,
        create_label("Drop files here to start a project from them", "heading"),
        create_label("Spreadsheets, CSV, JSON Lines, text files or another annotation tool's export", "muted"),
    )
    for label in labels:
        label.setAlignment(Qt.AlignmentFlag.AlignCenter)
    buttons = (
        create_button("Choose files", partial(trigger_action, "import")),
        create_button("Choose a folder", partial(trigger_action, "import_folder")),
    )
    layout = create_column(*labels, create_row(STRETCH, *buttons, STRETCH))
    layout.setContentsMargins(20, 24, 20, 24)
    drop_zone = QFrame()
    drop_zone.setProperty("role", "drop")
    drop_zone.setLayout(layout)
    return drop_zone
