"""Read-only table views."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtWidgets import QAbstractItemView, QHeaderView, QTableView

from ...engine.inspection.results import MetricValue, format_cell
from .controls import format_tooltip

ModelIndex = QModelIndex | QPersistentModelIndex
ROOT_INDEX = QModelIndex()

_SAMPLE_ROW_COUNT = 50  # The rows that determine the width and the alignment of a column.
_MAX_MEASURED_LENGTH = 100  # This many characters exceed the maximum width of a column that is sized to its contents.
_MAX_CELL_LENGTH = 400  # Laying out a long text in full, to display one line of it, would block the GUI thread.


class TableView(QTableView):
    """The base class of all tables: row selection, no grid, and single-line rows."""

    def __init__(self, accessible_name: str) -> None:
        super().__init__()
        self.setAccessibleName(accessible_name)
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.setHorizontalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setTabKeyNavigation(False)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(30)
        self.horizontalHeader().setHighlightSections(False)
        self.horizontalHeader().setTextElideMode(Qt.TextElideMode.ElideRight)
        self.horizontalHeader().setResizeContentsPrecision(_SAMPLE_ROW_COUNT)
        self.horizontalHeader().setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)


class RowsModel(QAbstractTableModel):
    """An item model for a sequence of rows."""

    def __init__(self, parent: TableView) -> None:
        super().__init__(parent)
        self.headers: Sequence[str] = ()
        self.rows: Sequence[Sequence[object]] = ()

    def set_rows(self, headers: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
        self.beginResetModel()
        self.headers, self.rows = headers, rows
        self.endResetModel()

    def rowCount(self, parent: ModelIndex = ROOT_INDEX) -> int:
        return len(self.rows)

    def columnCount(self, parent: ModelIndex = ROOT_INDEX) -> int:
        return len(self.headers)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        if role == Qt.ItemDataRole.DisplayRole and orientation == Qt.Orientation.Horizontal:
            return self.headers[section]
        if role == Qt.ItemDataRole.TextAlignmentRole and orientation == Qt.Orientation.Horizontal:
            values = (row[section] for row in islice(self.rows, _SAMPLE_ROW_COUNT) if row[section] is not None)
            return _get_alignment(next(values, None))
        return None

    def data(self, index: ModelIndex, role: int = 0) -> Any:
        value = self.rows[index.row()][index.column()]
        if role == Qt.ItemDataRole.DisplayRole:
            return _format_display_text(value)
        if role == Qt.ItemDataRole.TextAlignmentRole:
            return _get_alignment(value)
        if role == Qt.ItemDataRole.ToolTipRole and isinstance(value, str) and len(value) > 30:
            return format_tooltip(_format_display_text(value))
        return None


class Table(TableView):
    """A table of plain values. Numbers are formatted and right-aligned."""

    def __init__(self, accessible_name: str) -> None:
        super().__init__(accessible_name)
        self.table_model = RowsModel(self)
        self.setModel(self.table_model)

    def show_rows(self, headers: Sequence[str], rows: Sequence[Sequence[object]], stretch_column: int = 0) -> None:
        """Display `rows` below `headers`. The column at index `stretch_column` fills the remaining width."""
        self.table_model.set_rows(headers, rows)
        header = self.horizontalHeader()
        header.setSectionResizeMode(QHeaderView.ResizeMode.Interactive)
        header.setMaximumSectionSize(320)
        self.resizeColumnsToContents()
        header.setMaximumSectionSize(-1)
        if headers:
            header.setSectionResizeMode(stretch_column, QHeaderView.ResizeMode.Stretch)

    def sizeHintForColumn(self, column: int) -> int:
        """Return the size hint of the widest sampled cell of `column`. Qt would query seven roles for every cell."""
        measure_width = self.fontMetrics().horizontalAdvance
        sample_rows = islice(self.table_model.rows, _SAMPLE_ROW_COUNT)
        widths = [measure_width(_format_display_text(row[column])[:_MAX_MEASURED_LENGTH]) for row in sample_rows]
        return self.sizeHintForIndex(self.table_model.index(widths.index(max(widths)), column)).width() if widths else 0

    def fit_height(self, max_row_count: int = 12) -> None:
        """Fix the height to that of the header and at most `max_row_count` rows."""
        rows_height = min(len(self.table_model.rows), max_row_count) * self.verticalHeader().defaultSectionSize()
        self.setFixedHeight(rows_height + self.horizontalHeader().sizeHint().height() + 2 * self.frameWidth())


def format_single_line(text: str) -> str:
    """Truncate `text` to `_MAX_CELL_LENGTH` characters, and collapse its whitespace."""
    return " ".join(text[:_MAX_CELL_LENGTH].split())


def _format_display_text(value: object) -> str:
    return format_single_line(format_cell(value))


def _get_alignment(value: object) -> Qt.AlignmentFlag:
    is_numeric = isinstance(value, int | float | MetricValue)
    return (Qt.AlignmentFlag.AlignRight if is_numeric else Qt.AlignmentFlag.AlignLeft) | Qt.AlignmentFlag.AlignVCenter
