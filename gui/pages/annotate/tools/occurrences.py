"""Labels every occurrence of a phrase in the corpus, after a preview."""

from collections.abc import Sequence
from functools import partial
from itertools import compress
from typing import Any

from PySide6.QtCore import QAbstractTableModel, Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QHeaderView, QStyledItemDelegate, QStyleOptionViewItem, QWidget

from .....engine.domain import Layer
from .....engine.editing.occurrences import Occurrence, create_labeling_edit, is_selected_by_default
from .....engine.utils.pluralize import format_count
from .... import theme
from ....project_session import ProjectSession
from ....widgets.controls import STRETCH, create_button, create_label, create_row, escape_mnemonics
from ....widgets.dialogs import Dialog
from ....widgets.progress import run_modal_job
from ....widgets.tables import ROOT_INDEX, ModelIndex, TableView

_HEADERS = ("Text", "", "Occurrence", "", "Overlaps")
_ID_COLUMN, _LEFT_CONTEXT_COLUMN, _PHRASE_COLUMN, _RIGHT_CONTEXT_COLUMN = range(4)
_MAX_PHRASE_LENGTH = 60


def label_all_occurrences(parent: QWidget, session: ProjectSession, phrase: str, label_name: str, layer: Layer) -> None:
    """Preview the occurrences of `phrase`, and give the checked ones `label_name` in `layer`, as one undo step."""
    project, show_message = session.project, session.notifications.show_message
    find_occurrences = partial(project.corpus.find_occurrences, phrase, label_name, layer=layer)
    occurrences = run_modal_job(parent, "Finding occurrences", find_occurrences)
    if not occurrences:
        show_message(f"“{_truncate_text(phrase)}” occurs nowhere else without the label {label_name}.")
    elif selected_occurrences := _OccurrenceDialog(parent, occurrences, phrase, label_name, layer).get_selection():
        document_ids, edit = create_labeling_edit(selected_occurrences, label_name, layer)
        summary = f"{format_count(len(selected_occurrences), 'occurrence')} as {label_name}"
        run_modal_job(
            parent,
            "Labelling",
            lambda progress: project.documents.edit(f"Label {summary}", document_ids, edit, None, progress, layer),
        )
        show_message(f"Labelled {summary} in {format_count(len(document_ids), 'text')}, as one undo step.")


class _OccurrenceDialog(Dialog):
    def __init__(
        self, parent: QWidget, occurrences: Sequence[Occurrence], phrase: str, label_name: str, layer: Layer
    ) -> None:
        table = TableView("Occurrences")
        checked_mask = [is_selected_by_default(occurrence, phrase) for occurrence in occurrences]
        self._model = model = _OccurrenceModel(table, occurrences, checked_mask)
        table.setModel(model)
        table.setItemDelegateForColumn(_LEFT_CONTEXT_COLUMN, _ElideLeftDelegate(table))
        table.horizontalHeader().setMaximumSectionSize(220)
        table.resizeColumnsToContents()
        table.horizontalHeader().setMaximumSectionSize(-1)
        table.setColumnWidth(_ID_COLUMN, 140)
        for column in (_LEFT_CONTEXT_COLUMN, _RIGHT_CONTEXT_COLUMN):
            table.horizontalHeader().setSectionResizeMode(column, QHeaderView.ResizeMode.Stretch)
        table.setCurrentIndex(model.index(0, _ID_COLUMN))
        table.clicked.connect(lambda index: model.toggle_row(index.row()) if index.column() != _ID_COLUMN else None)
        occurrence_count_text = format_count(len(occurrences), "more time")
        document_count_text = format_count(len({occurrence.document_id for occurrence in occurrences}), "text")
        heading = create_label(
            f"“{_truncate_text(phrase)}” occurs {occurrence_count_text} in {document_count_text}", "heading"
        )
        noun = layer.spec.noun
        article = "an" if noun.startswith(tuple("aeiou")) else "a"
        hint = f"Those in another case, or overlapping {article} {noun}, start unticked. Space ticks one."
        footer = create_row(
            create_label(hint, "muted"),
            STRETCH,
            create_button("Tick all", lambda: model.set_all_checked(True)),
            create_button("Tick none", lambda: model.set_all_checked(False)),
        )
        super().__init__(parent, "Label All Occurrences", heading, table, footer, accept_text="Label")
        self.resize(960, 520)
        self._label_name = label_name
        model.dataChanged.connect(self._update_accept_button)
        self._update_accept_button()

    def get_selection(self) -> list[Occurrence]:
        """Run the dialog, and return the checked occurrences; none if it is cancelled."""
        return list(compress(self._model.occurrences, self._model.checked_mask)) if self.run_modal() else []

    def _update_accept_button(self) -> None:
        checked_count = sum(self._model.checked_mask)
        self.accept_button.setText(escape_mnemonics(f"Label {checked_count:,} as {_truncate_text(self._label_name)}"))
        self.accept_button.setEnabled(checked_count > 0)


class _OccurrenceModel(QAbstractTableModel):
    def __init__(self, parent: QWidget, occurrences: Sequence[Occurrence], checked_mask: list[bool]) -> None:
        super().__init__(parent)
        self.occurrences, self.checked_mask = occurrences, checked_mask

    def toggle_row(self, row: int) -> None:
        self.checked_mask[row] = not self.checked_mask[row]
        self.dataChanged.emit(self.index(row, _ID_COLUMN), self.index(row, _ID_COLUMN))

    def set_all_checked(self, is_checked: bool) -> None:
        self.checked_mask = [is_checked] * len(self.occurrences)
        self.dataChanged.emit(self.index(0, _ID_COLUMN), self.index(len(self.occurrences) - 1, _ID_COLUMN))

    def rowCount(self, parent: ModelIndex = ROOT_INDEX) -> int:
        return len(self.occurrences)

    def columnCount(self, parent: ModelIndex = ROOT_INDEX) -> int:
        return len(_HEADERS)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        return _HEADERS[section] if role == Qt.ItemDataRole.DisplayRole else None

    def flags(self, index: ModelIndex) -> Qt.ItemFlag:
        return super().flags(index) | Qt.ItemFlag.ItemIsUserCheckable

    def setData(self, index: ModelIndex, value: Any, role: int = 0) -> bool:
        self.toggle_row(index.row())
        return True

    def data(self, index: ModelIndex, role: int = 0) -> Any:
        occurrence, column = self.occurrences[index.row()], index.column()
        match role:
            case Qt.ItemDataRole.DisplayRole:
                cells = (
                    occurrence.document_id,
                    occurrence.left_context,
                    occurrence.text,
                    occurrence.right_context,
                    occurrence.overlapping_label,
                )
                return " ".join(cells[column].split())
            case Qt.ItemDataRole.CheckStateRole if column == _ID_COLUMN:
                return Qt.CheckState.Checked if self.checked_mask[index.row()] else Qt.CheckState.Unchecked
            case Qt.ItemDataRole.TextAlignmentRole if column == _LEFT_CONTEXT_COLUMN:
                return Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
            case Qt.ItemDataRole.ForegroundRole if column == _PHRASE_COLUMN:
                return QColor(theme.get_colors().accent_text)
        return None


class _ElideLeftDelegate(QStyledItemDelegate):
    def initStyleOption(self, option: QStyleOptionViewItem, index: ModelIndex) -> None:
        super().initStyleOption(option, index)
        option.textElideMode = Qt.TextElideMode.ElideLeft


def _truncate_text(text: str) -> str:
    """Return `text` with normalized whitespace, truncated to `_MAX_PHRASE_LENGTH` characters."""
    text = " ".join(text.split())
    return text if len(text) <= _MAX_PHRASE_LENGTH else f"{text[: _MAX_PHRASE_LENGTH - 1]}…"
