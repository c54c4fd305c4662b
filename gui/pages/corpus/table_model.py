"""The item model of the document table. It holds all matching ids, but cells only for the rows near the viewport."""

from collections.abc import Sequence
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QObject, Qt, Signal

from ....engine.storage.query.corpus import Corpus
from ....engine.storage.query.search_query import SearchQuery
from ...widgets.controls import format_tooltip
from ...widgets.tables import ROOT_INDEX, ModelIndex
from .delegate import CELL_ROLE, Cell, Column, create_cell

CellsById = dict[str, list[Cell]]

_PREFETCH_ROW_COUNT = 70


def read_rows(
    corpus: Corpus, document_ids: Sequence[str], center_row: int, columns: Sequence[Column], search_text: str
) -> CellsById:
    """Return the cells of the `_PREFETCH_ROW_COUNT` rows on either side of `center_row`.

    A document that was removed after `document_ids` was queried gets empty cells.
    """
    query = SearchQuery(search_text)
    requested_ids = document_ids[max(center_row - _PREFETCH_ROW_COUNT, 0) : center_row + _PREFETCH_ROW_COUNT]
    empty_rows = {document_id: [Cell()] * len(columns) for document_id in requested_ids}
    return empty_rows | {
        document.id: [create_cell(document, column.order, query) for column in columns]
        for document in corpus.get_display_documents(requested_ids)
    }


class DocumentTableModel(QAbstractTableModel):
    row_requested = Signal(int)
    """Emitted with the index of a row that is painted but missing from `rows`."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.columns: Sequence[Column] = ()
        self.document_ids: Sequence[str] = ()
        self.rows: CellsById = {}

    def rowCount(self, parent: ModelIndex = ROOT_INDEX) -> int:
        return len(self.document_ids)

    def columnCount(self, parent: ModelIndex = ROOT_INDEX) -> int:
        return len(self.columns)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        is_column_title = role == Qt.ItemDataRole.DisplayRole and orientation == Qt.Orientation.Horizontal
        return self.columns[section].title if is_column_title else None

    def data(self, index: ModelIndex, role: int = 0) -> Any:
        row = self.rows.get(self.document_ids[index.row()])
        cell = row[index.column()] if row else Cell()
        if role == CELL_ROLE:
            if not row:
                self.row_requested.emit(index.row())
            return lambda: cell  # Qt would convert a tuple to a list.
        if role == Qt.ItemDataRole.DisplayRole:
            return cell.text
        if role == Qt.ItemDataRole.AccessibleTextRole:
            return cell.description or cell.text
        return format_tooltip(cell.description or cell.text) if role == Qt.ItemDataRole.ToolTipRole else None
