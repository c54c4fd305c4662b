"""The table of predictions, which shows the non-empty columns of the CSV export, and the view of its current row."""

from html import escape
from typing import NamedTuple

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QHeaderView, QTextEdit

from ....engine.datasets.instances import NEGATIVE_CLASS
from ....engine.models.prediction_flags import FLAG_DESCRIPTIONS, PredictionRow
from ...widgets.tables import Table

_MISMATCH_MARKER = "≠"
_MISSED_MARKER = "(missed)"
_MIN_TEXT_COLUMN_WIDTH = 300
_MAX_COLUMN_WIDTHS = {"id": 90, "remark": 130}
_DEFAULT_MAX_COLUMN_WIDTH = 220
_MAX_DETAIL_TEXT_LENGTH = 5000
_DETAIL_COLUMNS = ("raises", "lowers", "for", "against", "remark")


class _Column(NamedTuple):
    name: str
    is_metadata: bool = False

    def get_value(self, row: PredictionRow) -> object:
        return (row.metadata if self.is_metadata else row.prediction).get(self.name)

    def format_value(self, row: PredictionRow) -> object:
        value = self.get_value(row)
        if self.is_metadata:
            return None if value is None else str(value)
        if row.is_mismatch and self.name == "gold":
            return f"{NEGATIVE_CLASS if value is None else value}  {_MISMATCH_MARKER}"
        if row.is_missed_entity and self.name == "prediction":
            return _MISSED_MARKER
        return _format_prediction_value(self.name, value)


class PredictionTable(Table):
    def __init__(self) -> None:
        super().__init__("Predictions")
        self.predictions: list[PredictionRow] = []
        """The rows in display order."""
        self._unsorted_predictions: list[PredictionRow] = []
        self._columns: list[_Column] = []
        header = self.horizontalHeader()
        header.setSectionsClickable(True)
        header.setSortIndicatorShown(True)
        header.setSortIndicatorClearable(True)
        header.sortIndicatorChanged.connect(self._sort_rows)

    def show_predictions(self, prediction_columns: list[str], rows: list[PredictionRow]) -> None:
        self.predictions = self._unsorted_predictions = rows
        metadata_columns = dict.fromkeys(_Column(name, is_metadata=True) for row in rows for name in row.metadata)
        self._columns = [
            column
            for column in (*map(_Column, prediction_columns), *metadata_columns)
            if any(column.format_value(row) not in (None, "") for row in rows)
        ]
        column_names = [column.name for column in self._columns]
        self.show_rows(column_names, _format_rows(self._columns, rows))
        header = self.horizontalHeader()
        with QSignalBlocker(header):
            header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        header.setSectionResizeMode(QHeaderView.ResizeMode.Interactive)
        self.resizeColumnsToContents()
        content_widths = [self.columnWidth(section) for section in range(len(column_names))]
        for section, name in enumerate(column_names):
            max_width = _MAX_COLUMN_WIDTHS.get(name, _DEFAULT_MAX_COLUMN_WIDTH)
            self.setColumnWidth(section, min(content_widths[section], max_width))
        if "text" in column_names:
            text_section = column_names.index("text")
            other_columns_width = header.length() - self.columnWidth(text_section)
            max_width = max(self.width() - other_columns_width - 18, _MIN_TEXT_COLUMN_WIDTH)
            self.setColumnWidth(text_section, min(content_widths[text_section], max_width))

    def _sort_rows(self, section: int, order: Qt.SortOrder) -> None:
        columns = self._columns
        self.predictions = list(self._unsorted_predictions)
        if 0 <= section < len(columns):
            is_descending = order == Qt.SortOrder.DescendingOrder
            self.predictions.sort(key=lambda row: _get_sort_key(columns[section].get_value(row)), reverse=is_descending)
        self.table_model.set_rows(list(self.table_model.headers), _format_rows(columns, self.predictions))


class PredictionDetailView(QTextEdit):
    """Shows the explanation and the text of the current row of `table`, which its cells truncate."""

    def __init__(self, table: PredictionTable) -> None:
        super().__init__(readOnly=True, tabChangesFocus=True)
        self.setAccessibleName("The chosen text")
        self.setFixedHeight(130)
        table.selectionModel().currentRowChanged.connect(
            lambda index, _: self._show_row(table.predictions[index.row()])
        )
        table.table_model.modelReset.connect(self.hide)
        self.hide()

    def _show_row(self, row: PredictionRow) -> None:
        prediction = row.prediction
        detail_lines = [
            f"<b>{name.title()}:</b> {escape(str(prediction[name]))}"
            for name in _DETAIL_COLUMNS
            if prediction.get(name)
        ]
        paragraphs = filter(None, ["\n".join(detail_lines), escape(prediction["text"][:_MAX_DETAIL_TEXT_LENGTH])])
        self.setHtml("".join(f"<p style='white-space: pre-wrap; margin: 0 0 6px'>{html}</p>" for html in paragraphs))
        self.show()


def format_legend(rows: list[PredictionRow]) -> str:
    """Return the descriptions of the interval columns, markers and flags that occur in `rows`."""
    descriptions = {
        "low, high": any("low" in row.prediction for row in rows) and "nine of ten true scores lie between them",
        _MISMATCH_MARKER: any(row.is_mismatch for row in rows) and "the label is at odds with the prediction",
        _MISSED_MARKER: any(row.is_missed_entity for row in rows)
        and "a gold entity without a prediction; it is not exported",
        **{
            flag: any(row.prediction["remark"] == flag for row in rows) and description
            for flag, description in FLAG_DESCRIPTIONS.items()
        },
    }
    return "  ·  ".join(f"{name}: {description}" for name, description in descriptions.items() if description)


def _format_rows(columns: list[_Column], rows: list[PredictionRow]) -> list[list[object]]:
    return [[column.format_value(row) for column in columns] for row in rows]


def _get_sort_key(value: object) -> tuple[float, str]:
    """Return a key that sorts a numeric `value` before all others, which are compared case-insensitively."""
    return (value, "") if isinstance(value, int | float) else (float("inf"), str(value or "").casefold())


def _format_prediction_value(column_name: str, value: object) -> object:
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None if value is None else str(value)
    if column_name == "confidence":
        return f"{value:.0%}"
    return f"{value:.2f}" if column_name in ("prediction", "low", "high") else str(value)
