"""The sentiment flow plot: one point per labeled clause, with the label's value on the y-axis."""

from collections.abc import Sequence

from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from .....engine.domain import Label, Span
from .... import theme
from ....widgets.text_view.painting import create_translucent_color

_MAX_POINT_COUNT = 36
"""For a document with more clauses, the plot displays a window around the current clause."""


class SentimentPlot(QWidget):
    clause_clicked = Signal(int)
    """Emitted with the start offset of the clicked clause."""

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Sentiment flow")
        self.setFixedHeight(56)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self._clauses: Sequence[Span] = ()
        self._labels_by_index: dict[int, Label] = {}
        self._current_index = 0

    def show_clauses(self, clauses: Sequence[Span], labels: Sequence[Label], current_index: int) -> None:
        """Plot `clauses` with the values and colors of `labels`, and highlight the clause at `current_index`."""
        start_index = max(min(current_index - _MAX_POINT_COUNT // 2, len(clauses) - _MAX_POINT_COUNT), 0)
        labels_by_name: dict[str | None, Label] = {label.name: label for label in labels}
        self._clauses = clauses[start_index : start_index + _MAX_POINT_COUNT]
        self._labels_by_index = {
            index: label for index, clause in enumerate(self._clauses) if (label := labels_by_name.get(clause.label))
        }
        self._current_index = current_index - start_index
        self.setAccessibleDescription(", ".join(label.name for label in self._labels_by_index.values()))
        self.update()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self._clauses:
            x = event.position().x()
            nearest_index = min(range(len(self._clauses)), key=lambda index: abs(self._get_point(index, 0).x() - x))
            self.clause_clicked.emit(self._clauses[nearest_index].start)

    def paintEvent(self, event: QPaintEvent) -> None:
        colors = theme.get_colors()
        markers = [(self._get_point(index, label.value), label.color) for index, label in self._labels_by_index.items()]
        radius = 4 if len(self._clauses) <= 25 else 2.5
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for value, tick_label in ((1, "+"), (0.5, ""), (0, "−")):
                y = self._get_point(0, value).y()
                painter.setPen(QPen(QColor(colors.border), 1, Qt.PenStyle.DotLine))
                painter.drawLine(QPointF(16, y), QPointF(self.width(), y))
                painter.setPen(QColor(colors.muted))
                painter.drawText(QRectF(0, y - 9, 12, 18), Qt.AlignmentFlag.AlignCenter, tick_label)
            painter.setPen(QPen(QColor(colors.muted), 1.3))
            painter.drawPolyline([point for point, _ in markers])
            painter.setPen(Qt.PenStyle.NoPen)
            if self._clauses:
                current_x = self._get_point(self._current_index, 0).x()
                painter.setBrush(create_translucent_color(colors.accent, 0.16))
                painter.drawRoundedRect(QRectF(current_x - 6, 0, 12, self.height()), 4, 4)
            for point, color in markers:
                painter.setBrush(QColor(color))
                painter.drawEllipse(point, radius, radius)

    def _get_point(self, index: int, value: float) -> QPointF:
        """Return the widget coordinates for the clause at `index` and a label `value` between 0 and 1."""
        fraction = index / (len(self._clauses) - 1) if len(self._clauses) > 1 else 0.5
        return QPointF(24 + fraction * (self.width() - 32), 8.5 + (1 - value) * (self.height() - 16))
