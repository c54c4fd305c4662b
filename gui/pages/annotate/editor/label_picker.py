"""The dialog that selects a label by name, or names a new label."""

from collections.abc import Sequence

from PySide6.QtCore import QEvent, QObject, QSize, Qt
from PySide6.QtGui import QColor, QKeyEvent
from PySide6.QtWidgets import QApplication, QLineEdit, QListWidget, QListWidgetItem, QWidget

from .....engine.domain import Label
from ....widgets.controls import format_tooltip
from ....widgets.dialogs import Dialog
from ....widgets.label_descriptions import describe_label

_MAX_MATCH_COUNT = 200
_LABEL_NAME_ROLE = Qt.ItemDataRole.UserRole


class LabelPickerDialog(Dialog):
    def __init__(self, parent: QWidget, labels: Sequence[Label]) -> None:
        self._labels = labels
        self._query_edit = QLineEdit(placeholderText="Type a label's name, or a new one")
        self._query_edit.setAccessibleName("Label name")
        self._match_list = QListWidget()
        self._match_list.setIconSize(QSize(12, 12))
        self._match_list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._match_list.setAccessibleName("Matching labels")
        super().__init__(parent, "Find or Add a Label", self._query_edit, self._match_list, accept_text="Use Label")
        self.setMinimumWidth(480)
        self._query_edit.textChanged.connect(self._show_matches)
        self._query_edit.installEventFilter(self)
        self._match_list.itemClicked.connect(self.accept)
        self._show_matches("")

    def get_label_name(self) -> str | None:
        """Run the dialog, and return the selected label name, or None if it is cancelled."""
        return str(self._match_list.currentItem().data(_LABEL_NAME_ROLE)) if self.run_modal() else None

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QKeyEvent) and event.key() in (Qt.Key.Key_Up, Qt.Key.Key_Down):
            return QApplication.sendEvent(self._match_list, event)
        return False

    def _show_matches(self, query: str) -> None:
        """List the labels that contain `query`: an exact match first, then prefix matches, then the rest."""
        query = query.strip()
        casefolded_query = query.casefold()
        matches = [label for label in self._labels if casefolded_query in label.name.casefold()]
        matches.sort(key=lambda label: (label.name != query, not label.name.casefold().startswith(casefolded_query)))
        self._match_list.clear()
        for label in matches[:_MAX_MATCH_COUNT]:
            item = self._add_item(" — ".join([label.name, *label.description.splitlines()[:1]]), label.name)
            item.setData(Qt.ItemDataRole.DecorationRole, QColor(label.color))
            item.setToolTip(format_tooltip(describe_label(label)))
        if query and all(label.name != query for label in matches):
            self._add_item(f"Add “{query}” as a new label", query)
        self._match_list.setCurrentRow(0)
        self.accept_button.setEnabled(self._match_list.count() > 0)

    def _add_item(self, text: str, label_name: str) -> QListWidgetItem:
        item = QListWidgetItem(text, self._match_list)
        item.setData(_LABEL_NAME_ROLE, label_name)
        return item
