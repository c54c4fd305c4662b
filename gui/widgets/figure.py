"""A chart widget. A worker process renders the chart, so that matplotlib never blocks the GUI thread."""

from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, QTimer, Signal
from PySide6.QtGui import (
    QColor,
    QHideEvent,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPen,
    QPixmap,
    QResizeEvent,
    QShowEvent,
)
from PySide6.QtWidgets import QToolTip, QWidget

from ...engine.inspection.charts import Chart
from ...engine.inspection.plotting import HitRegion, RenderedChart, render_chart
from .. import theme
from ..jobs import JobQueue, LatestRequest
from .controls import format_tooltip

_RENDER_DEBOUNCE_MS = 60
_STEPS_BY_KEY: dict[int, int] = {Qt.Key.Key_Left: -1, Qt.Key.Key_Up: -1, Qt.Key.Key_Right: 1, Qt.Key.Key_Down: 1}


class FigureView(QWidget):
    """Displays `chart`. The mouse, or the arrow keys and Enter, select and activate its bars, cells and points."""

    link_activated = Signal(object)
    """Emitted with the `Link` of the activated hit region."""

    def __init__(self, queue: JobQueue, chart: Chart) -> None:
        super().__init__()
        self.chart = chart
        self.hit_regions: list[HitRegion] = []
        self._queue = queue
        self._render_request = LatestRequest(queue)
        self._pixmap = QPixmap()
        self._render_args: object = None
        """The size, the device pixel ratio and the theme of `_pixmap`."""
        self._current_region: HitRegion | None = None
        self._render_timer = QTimer(self, singleShot=True, interval=_RENDER_DEBOUNCE_MS)
        self._render_timer.timeout.connect(self._request_render)
        self.setAccessibleName(chart.title)
        self.setFixedHeight(chart.height)
        self.setMinimumWidth(280)
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)

    def get_region_rect(self, region: HitRegion) -> QRectF:
        """Return the bounding box of `region` in widget coordinates."""
        left, top, right, bottom = region.box
        width, height = self.width(), self.height()
        return QRectF(QPointF(left * width, top * height), QPointF(right * width, bottom * height))

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            if self._pixmap.isNull():
                painter.setPen(QColor(theme.get_colors().muted))
                painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter, "Drawing…")
            painter.drawPixmap(self.rect(), self._pixmap)
            if self._current_region:
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                painter.setPen(QPen(QColor(theme.get_colors().text), 1.5))
                painter.drawRoundedRect(self.get_region_rect(self._current_region), 3, 3)

    def showEvent(self, event: QShowEvent) -> None:
        self._render_timer.start()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._render_timer.start()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange:
            self._render_timer.start()

    def hideEvent(self, event: QHideEvent) -> None:
        self._render_timer.stop()
        self._render_request.cancel()

    def leaveEvent(self, event: QEvent) -> None:
        self._set_current_region(None)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._set_current_region(self._find_region(event.position()))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self._activate_region(self._find_region(event.position()))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in _STEPS_BY_KEY and self.hit_regions:
            step = _STEPS_BY_KEY[event.key()]
            index = self.hit_regions.index(self._current_region) + step if self._current_region else 0
            self._set_current_region(self.hit_regions[index % len(self.hit_regions)])
        elif event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Space):
            self._activate_region(self._current_region)
        else:
            super().keyPressEvent(event)

    def _request_render(self) -> None:
        render_args = (self.width(), self.height()), self.devicePixelRatio(), theme.get_colors() is theme.DARK
        self._render_request.cancel()
        if self.isVisible() and render_args != self._render_args:
            function = self._queue.make_graceful_worker_call(render_chart, self.chart, *render_args)
            self._render_request.submit_request(
                "Drawing", function, lambda result: self._show_chart(result, render_args)
            )

    def _show_chart(self, rendered_chart: RenderedChart, render_args: object) -> None:
        self._pixmap.loadFromData(rendered_chart.png)
        self.hit_regions, self._current_region, self._render_args = rendered_chart.hit_regions, None, render_args
        self.update()

    def _find_region(self, position: QPointF) -> HitRegion | None:
        """Return the region that contains `position`; of several, the one with the nearest center."""
        x, y = position.x() / self.width(), position.y() / self.height()
        candidates = (
            region
            for region in self.hit_regions
            if region.box[0] <= x <= region.box[2] and region.box[1] <= y <= region.box[3]
        )
        return min(
            candidates,
            key=lambda region: (self.get_region_rect(region).center() - position).manhattanLength(),
            default=None,
        )

    def _set_current_region(self, region: HitRegion | None) -> None:
        if region is self._current_region:
            return
        self._current_region = region
        self.setCursor(Qt.CursorShape.PointingHandCursor if region and region.link else Qt.CursorShape.ArrowCursor)
        self.setAccessibleDescription(region.tooltip if region else "")
        if region:
            global_center = self.mapToGlobal(self.get_region_rect(region).center().toPoint())
            QToolTip.showText(global_center, format_tooltip(region.tooltip), self)
        else:
            QToolTip.hideText()
        self.update()

    def _activate_region(self, region: HitRegion | None) -> None:
        if region and region.link:
            self.link_activated.emit(region.link)
