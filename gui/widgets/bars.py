"""A horizontal bar chart of counts, painted with QPainter so that it does not delay the opening of a page."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from .. import theme

BAR_ROW_HEIGHT = 22
"""The height of a bar including its spacing, in pixels."""

_ALIGN_VCENTER = Qt.AlignmentFlag.AlignVCenter


class Bar(NamedTuple):
    title: str
    size: int
    color: str = ""
    value: Any = None
    """The argument of `BarChart.bar_activated` for this bar."""


class BarChart(QWidget):
    """Shows the title, the bar and the count in one row per bar. A click, Space or Return activates a bar."""

    bar_activated = Signal(object)

    def __init__(self, accessible_name: str) -> None:
        super().__init__()
        self.setAccessibleName(accessible_name)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.bars: Sequence[Bar] = ()
        self._total = 0
        self._selected_value: Any = None
        self._current_index = 0

    def show_bars(self, bars: Sequence[Bar], total: int = 0) -> None:
        """Display `bars`. A full-length bar represents `total`, or the largest size if that is greater."""
        self._total = total
        self.bars, self._current_index = bars, min(self._current_index, max(len(bars) - 1, 0))
        self.setAccessibleDescription(", ".join(f"{bar.title}: {bar.size}" for bar in bars))
        self.setFixedHeight(BAR_ROW_HEIGHT * len(bars))
        self.update()

    def set_selected_value(self, value: Any) -> None:
        self._selected_value = value
        self.update()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._current_index = int(event.position().y() // BAR_ROW_HEIGHT)
        self._activate_current_bar()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Up, Qt.Key.Key_Down) and self.bars:
            step = 1 if event.key() == Qt.Key.Key_Down else -1
            self._current_index = (self._current_index + step) % len(self.bars)
            self.update()
        elif event.key() in (Qt.Key.Key_Space, Qt.Key.Key_Return):
            self._activate_current_bar()
        else:
            super().keyPressEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self.bars:
            return
        colors, font_metrics = theme.get_colors(), self.fontMetrics()
        max_size = max(max(bar.size for bar in self.bars), self._total, 1)
        max_title_width = max(font_metrics.horizontalAdvance(bar.title) for bar in self.bars)
        title_width = min(max(max_title_width + 2, 64), self.width() * 2 // 5)
        max_bar_width = self.width() - title_width - max(font_metrics.horizontalAdvance(f"{max_size:,}"), 40) - 26
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for index, bar in enumerate(self.bars):
                row_rect = QRectF(0.5, index * BAR_ROW_HEIGHT + 0.5, self.width() - 1, BAR_ROW_HEIGHT - 1)
                has_focus = self.hasFocus() and index == self._current_index
                painter.setPen(QColor(colors.accent if has_focus else "transparent"))
                painter.setBrush(QColor(colors.accent_soft if bar.value == self._selected_value else "transparent"))
                painter.drawRoundedRect(row_rect, 5, 5)
                painter.setPen(Qt.PenStyle.NoPen)
                painter.setBrush(QColor(bar.color or colors.accent))
                if bar.size:
                    bar_width = max(max_bar_width * bar.size / max_size, 2)
                    painter.drawRoundedRect(QRectF(title_width + 12, row_rect.center().y() - 4, bar_width, 8), 2, 2)
                row_rect.adjust(4, 0, -4, 0)
                painter.setPen(QColor(colors.text))
                elided_title = font_metrics.elidedText(bar.title, Qt.TextElideMode.ElideRight, title_width)
                painter.drawText(row_rect, _ALIGN_VCENTER, elided_title)
                painter.setPen(QColor(colors.muted))
                painter.drawText(row_rect, _ALIGN_VCENTER | Qt.AlignmentFlag.AlignRight, f"{bar.size:,}")

    def _activate_current_bar(self) -> None:
        if 0 <= self._current_index < len(self.bars):
            self.bar_activated.emit(self.bars[self._current_index].value)
