"""The document table, which loads the cells of its rows on demand."""

from collections.abc import Sequence

from msgspec.structs import replace
from PySide6.QtCore import QItemSelectionModel, Qt, QTimer, Signal
from PySide6.QtGui import QResizeEvent

from ....engine.storage.query.corpus import Corpus
from ....engine.storage.query.filters import Order
from ...jobs import JobQueue, LatestRequest
from ...widgets.tables import ROOT_INDEX, TableView
from .delegate import TEXT_COLUMN, Column, DocumentItemDelegate
from .table_model import CellsById, DocumentTableModel, read_rows


class DocumentTable(TableView):
    order_changed = Signal()

    def __init__(self, corpus: Corpus, queue: JobQueue) -> None:
        super().__init__("Texts")
        self.order = Order()
        self.table_model = DocumentTableModel(self)
        self._corpus = corpus
        self._rows_request = LatestRequest(queue)
        self._search_text = ""
        self._requested_row = 0
        self._fetch_timer = QTimer(self, singleShot=True, interval=0)
        self._fetch_timer.timeout.connect(self._fetch_rows)
        self.table_model.row_requested.connect(self._on_row_requested)
        self.setModel(self.table_model)
        self.setItemDelegate(DocumentItemDelegate(self))
        self.setSelectionMode(TableView.SelectionMode.ExtendedSelection)
        header = self.horizontalHeader()
        # With the table's selection model, the header would check every row to test whether a column is selected.
        header.setSelectionModel(QItemSelectionModel(self.table_model, self))
        header.sectionPressed.disconnect()
        header.sectionEntered.disconnect()
        header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        header.setSortIndicatorShown(True)
        header.setSortIndicatorClearable(True)
        header.sortIndicatorChanged.connect(self.sort_by)

    @property
    def document_ids(self) -> Sequence[str]:
        return self.table_model.document_ids

    @property
    def selected_ids(self) -> list[str]:
        selection_ranges = self.selectionModel().selection().toList()
        row_ranges = sorted({(row_range.top(), row_range.bottom() + 1) for row_range in selection_ranges})
        selected_ids = (document_id for start, end in row_ranges for document_id in self.document_ids[start:end])
        return list(dict.fromkeys(selected_ids))

    def show_documents(
        self, document_ids: Sequence[str], columns: Sequence[Column], rows: CellsById, search_text: str
    ) -> None:
        """Display `document_ids` at the current scroll position. Keep the selection if rows are at most appended."""
        self._rows_request.cancel()
        self._search_text, self.table_model.rows = search_text, rows
        have_columns_changed = columns != self.table_model.columns
        previous_row_count, scroll_position = len(self.document_ids), self.verticalScrollBar().value()
        if have_columns_changed or document_ids[:previous_row_count] != self.document_ids:
            self.table_model.beginResetModel()
            self.table_model.document_ids, self.table_model.columns = document_ids, columns
            self.table_model.endResetModel()
            self.verticalScrollBar().setValue(scroll_position)
        elif len(document_ids) > previous_row_count:
            self.table_model.beginInsertRows(ROOT_INDEX, previous_row_count, len(document_ids) - 1)
            self.table_model.document_ids = document_ids
            self.table_model.endInsertRows()
        if have_columns_changed:
            self._update_header()
        self.viewport().update()

    def sort_by(self, section: int, sort_order: Qt.SortOrder) -> None:
        """Sort by the column at index `section`, or restore the default order if `section` is -1."""
        order = self.table_model.columns[section].order if section >= 0 else Order()
        self.order = replace(order, descending=section >= 0 and sort_order == Qt.SortOrder.DescendingOrder)
        self.order_changed.emit()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if event.size().width() != event.oldSize().width():
            self._stretch_text_column()

    def _update_header(self) -> None:
        """Reset the column widths, and move the sort indicator to the new index of its column."""
        orders = [column.order for column in self.table_model.columns]
        for section, column in enumerate(self.table_model.columns):
            self.setColumnWidth(section, column.width)
        self._stretch_text_column()
        header, ascending_order = self.horizontalHeader(), replace(self.order, descending=False)
        if header.sortIndicatorSection() >= 0:
            sort_section = orders.index(ascending_order) if ascending_order in orders else -1
            header.setSortIndicator(sort_section, header.sortIndicatorOrder())

    def _stretch_text_column(self) -> None:
        if TEXT_COLUMN in self.table_model.columns:
            section = self.table_model.columns.index(TEXT_COLUMN)
            other_columns_width = self.horizontalHeader().length() - self.columnWidth(section)
            self.setColumnWidth(section, max(self.viewport().width() - other_columns_width, TEXT_COLUMN.width))

    def _on_row_requested(self, row_index: int) -> None:
        self._requested_row = row_index
        self._fetch_timer.start()

    def _fetch_rows(self) -> None:
        args = self._corpus, self.document_ids, self._requested_row, self.table_model.columns, self._search_text
        self._rows_request.submit_request("Reading texts", lambda progress: read_rows(*args), self._show_rows)

    def _show_rows(self, rows: CellsById) -> None:
        self.table_model.rows = rows
        self.viewport().update()
