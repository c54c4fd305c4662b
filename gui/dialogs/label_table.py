"""The table of one layer's labels, with their shortcuts and usage counts."""

from collections.abc import Mapping, Sequence
from functools import partial

from PySide6.QtCore import QSignalBlocker, Qt, QTimer, Signal
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QHeaderView, QTableWidget, QTableWidgetItem

from ...engine.domain import Label
from ...engine.storage.labels import LabelUsage
from .. import theme
from ..actions import get_digit_shortcut

_NAME_COLUMN = 0


def create_color_icon(color: str) -> QIcon:
    return theme.get_icon("circle-fill", color)


class LabelTable(QTableWidget):
    renamed = Signal(object, str)
    """Passes the label with its new name, because a click that ends the editing also changes the current row."""

    def __init__(self) -> None:
        super().__init__(0, 4)
        self.labels: Sequence[Label] = ()
        self.setAccessibleName("Labels")
        self.setHorizontalHeaderLabels(["Label", "Key", "Annotations", "Texts"])
        self.setSelectionBehavior(QTableWidget.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableWidget.SelectionMode.SingleSelection)
        self.setEditTriggers(QTableWidget.EditTrigger.DoubleClicked | QTableWidget.EditTrigger.EditKeyPressed)
        self.setShowGrid(False)
        self.setTabKeyNavigation(False)
        self.verticalHeader().hide()
        header = self.horizontalHeader()
        header.setHighlightSections(False)
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        header.setSectionResizeMode(_NAME_COLUMN, QHeaderView.ResizeMode.Stretch)
        for column, width in enumerate((52, 104, 76), 1):
            self.setColumnWidth(column, width)
        self.itemChanged.connect(self._on_item_changed)

    def set_labels(self, labels: Sequence[Label], usage: Mapping[str, LabelUsage], selected_name: str) -> None:
        """Show `labels` with their `usage`, and select the one named `selected_name`, or else the first."""
        names = [label.name for label in labels]
        self.labels = labels
        with QSignalBlocker(self):
            self.reset()  # Closes an open editor.
            self.setRowCount(len(labels))
            for row, label in enumerate(labels):
                self.setItem(row, _NAME_COLUMN, QTableWidgetItem(create_color_icon(label.color), label.name))
                cell_texts = get_digit_shortcut(row), *(f"{count:,}" for count in usage[label.name])
                for column, text in enumerate(cell_texts, 1):
                    item = QTableWidgetItem(text)
                    item.setFlags(item.flags() & ~Qt.ItemFlag.ItemIsEditable)
                    self.setItem(row, column, item)
            self.setCurrentCell(names.index(selected_name) if selected_name in names else 0, _NAME_COLUMN)

    def edit_current_name(self) -> None:
        self.edit(self.model().index(self.currentRow(), _NAME_COLUMN))

    def _on_item_changed(self, item: QTableWidgetItem) -> None:
        """Emit `renamed` from the event loop, because its slot replaces `item`, whose editor is still open."""
        QTimer.singleShot(0, self, partial(self.renamed.emit, self.labels[item.row()], item.text()))
