"""The list of a model's views, with a heading for each group."""

from collections.abc import Sequence
from itertools import groupby

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QListWidget, QListWidgetItem

from ....engine.inspection.results import ViewDescriptor


class ViewList(QListWidget):
    def __init__(self, preferred_view_name: str | None) -> None:
        super().__init__()
        self.preferred_view_name = preferred_view_name
        """The view that `set_views` selects if it is available."""
        self._views_by_row: list[ViewDescriptor | None] = []
        """`None` for a heading row."""
        self.setAccessibleName("Views")
        self.setFixedWidth(176)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

    @property
    def selected_view(self) -> ViewDescriptor | None:
        return self._views_by_row[self.currentRow()] if self.currentRow() >= 0 else None

    def set_views(self, views: Sequence[ViewDescriptor]) -> None:
        with QSignalBlocker(self):
            self.clear()
            self._views_by_row = []
            for group, group_views in groupby(views, lambda view: view.group):
                self._add_heading(group)
                for view in group_views:
                    self._views_by_row.append(view)
                    self.addItem(view.title)
            self.select_view(self.preferred_view_name)

    def select_view(self, name: str | None) -> None:
        """Select the view `name`, or the first view if it is not listed."""
        names = [view and view.name for view in self._views_by_row]
        self.setCurrentRow(names.index(name) if name and name in names else 1)

    def _add_heading(self, title: str) -> None:
        item, font = QListWidgetItem(title.upper()), self.font()
        font.setPointSizeF(font.pointSizeF() * 0.8)
        font.setBold(True)
        item.setFont(font)
        item.setFlags(Qt.ItemFlag.NoItemFlags)
        item.setTextAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignBottom)
        self._views_by_row.append(None)
        self.addItem(item)
