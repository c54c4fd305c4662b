"""A table widget whose rows link to other views."""

from PySide6.QtCore import QModelIndex, Qt, Signal
from PySide6.QtWidgets import QHeaderView

from ....engine.inspection import results
from ...widgets.tables import Table

VISIBLE_ROW_COUNT = 12
"""The height in rows of a table that scrolls vertically."""

_MAX_UNSCROLLED_ROW_COUNT = 24
_MIN_MAIN_COLUMN_WIDTH = 150
_MIN_HEIGHT = 200


class LinkedTable(Table):
    link_activated = Signal(object)

    def __init__(self, table: results.Table) -> None:
        super().__init__(table.title)
        self.table = table
        self.show_rows(table.headers, table.rows, table.main_column)
        header, main_column = self.horizontalHeader(), table.main_column
        header.setSectionResizeMode(QHeaderView.ResizeMode.Interactive)
        self._preferred_widths = [header.sectionSize(column) for column in range(header.count())]
        self._preferred_widths[main_column] = max(
            self.sizeHintForColumn(main_column), header.sectionSizeHint(main_column)
        )
        self.fit_height(
            _MAX_UNSCROLLED_ROW_COUNT if len(table.rows) <= _MAX_UNSCROLLED_ROW_COUNT else VISIBLE_ROW_COUNT
        )
        self._content_height = self.height()
        self.horizontalScrollBar().rangeChanged.connect(self._reserve_scroll_bar_height)
        header.geometriesChanged.connect(self._resize_columns)
        if table.links:
            self.viewport().setCursor(Qt.CursorShape.PointingHandCursor)
            self.clicked.connect(self._activate_link)
            self.activated.connect(self._activate_link)

    def fill_pane(self) -> None:
        """Replace the fixed height by an expanding one, for a long table that is the only content of its pane."""
        self.horizontalScrollBar().rangeChanged.disconnect(self._reserve_scroll_bar_height)
        self.setMinimumHeight(_MIN_HEIGHT)
        self.setMaximumHeight(self.screen().size().height())

    def _resize_columns(self) -> None:
        """Give free width to the main column up to its preferred width, and distribute the remainder evenly.

        If the viewport is too narrow for `_MIN_MAIN_COLUMN_WIDTH`, the table scrolls horizontally.
        """
        widths, main_column = list(self._preferred_widths), self.table.main_column
        available_width = self.viewport().width() - sum(widths) + widths[main_column]
        widths[main_column] = min(widths[main_column], max(available_width, _MIN_MAIN_COLUMN_WIDTH))
        padding = max(self.viewport().width() - sum(widths), 0) // len(widths)
        for column, width in enumerate(widths):
            self.horizontalHeader().resizeSection(column, width + padding)

    def _reserve_scroll_bar_height(self, _: int, scroll_range: int) -> None:
        scroll_bar_height = self.horizontalScrollBar().sizeHint().height() if scroll_range else 0
        self.setFixedHeight(self._content_height + scroll_bar_height)

    def _activate_link(self, index: QModelIndex) -> None:
        if link := self.table.links[index.row()]:
            self.link_activated.emit(link)
