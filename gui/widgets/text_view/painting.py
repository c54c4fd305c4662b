"""Paints marks, chips, arcs and the focus."""

from collections.abc import Sequence

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPen

from ....engine.domain import SpanOffsets
from ... import theme
from .block import ArcEndpoint, Block
from .layout_metrics import GUTTER_COLUMN_COUNT, GUTTER_COLUMN_WIDTH, LayoutMetrics
from .scene import Arc, Focus, Scene

_CORNER_RADIUS = 6
_OFFSCREEN_DISTANCE = 10_000


def create_translucent_color(color: str, alpha: float) -> QColor:
    """Return `color` with the opacity `alpha`, between 0 and 1."""
    translucent_color = QColor(color)
    translucent_color.setAlphaF(alpha)
    return translucent_color


def get_contrasting_color(background_color: str) -> QColor:
    """Return near-black or white, whichever has more contrast with `background_color`."""
    color = QColor(background_color)
    luminance = 0.2126 * color.redF() ** 2.2 + 0.7152 * color.greenF() ** 2.2 + 0.0722 * color.blueF() ** 2.2
    return QColor("#10141B" if luminance > 0.27 else "#FFFFFF")


class ScenePainter:
    """Paints `scene` for one paint event."""

    def __init__(self, painter: QPainter, scene: Scene, metrics: LayoutMetrics, focus: Focus) -> None:
        self._painter, self._scene, self._metrics, self._focus = painter, scene, metrics, focus
        self._colors = theme.get_colors()
        self._mark_alpha = 0.17 if self._colors is theme.LIGHT else 0.28
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setFont(metrics.chip_font)

    def paint_blocks(self, blocks: Sequence[tuple[float, Block]], viewport_height: int) -> None:
        """Paint `blocks`, which are pairs of a top y-coordinate and a block, and then their arcs."""
        for top, block in blocks:
            self._painter.save()
            self._painter.translate(0, top)
            self._paint_block(block, QRectF(0, -top, _OFFSCREEN_DISTANCE, viewport_height))
            self._painter.restore()
        if self._scene.arcs:
            self._paint_arcs(blocks)

    def paint_drag_arrow(self, start: QPointF, end: QPointF) -> None:
        """Paint the arrow for an arc that is being dragged from `start` to `end`."""
        self._painter.setPen(QPen(QColor(self._colors.accent_text), 1.5, Qt.PenStyle.DashLine))
        self._painter.drawLine(start, end)
        self._paint_arrowhead(start, end, QColor(self._colors.accent_text))

    def _paint_block(self, block: Block, clip_rect: QRectF) -> None:
        focus, metrics, colors, has_row_layout = self._focus, self._metrics, self._colors, self._scene.has_row_layout
        accent = QColor(colors.accent_text)
        focused_marks = [mark for mark in block.marks if focus.contains_mark(mark, has_row_layout)]
        if focused_marks and has_row_layout:
            left = metrics.chip_column_left - 6
            row_rect = QRectF(left, 1, metrics.text_right + 8 - left, block.height - 2)
            self._paint_rect(row_rect, create_translucent_color(colors.accent, 0.07), QPen(accent, 1.5), 8)
        for mark in block.marks:
            fill = create_translucent_color(mark.color, self._mark_alpha * (0.3 if mark.is_tentative else 1))
            for rect in block.get_rects(mark.offsets):
                self._paint_rect(rect.adjusted(-1, 0, 1, 0), fill)
        for mark, rect in block.overlines:
            self._paint_rect(rect, create_translucent_color(mark.color, 0.4 if mark.is_tentative else 1), radius=1)
        if focus.selection:
            for rect in block.get_rects(focus.selection):
                fill = create_translucent_color(colors.accent, 0.25)
                self._paint_rect(rect.adjusted(-2, 0, 2, 0), fill, QPen(accent, 1))
        if not has_row_layout:
            for rect in (rect for mark in focused_marks for rect in block.get_rects(mark.offsets)):
                self._paint_rect(rect.adjusted(-2, 0, 2, 0), None, QPen(accent, 2))
        self._painter.setPen(QColor(colors.text))
        block.layout.draw(self._painter, QPointF(), [], clip_rect)
        for mark, rect in block.chip_rects.items():
            if rect.intersects(clip_rect):
                full_title = f"{mark.title} {mark.suffix}"
                title = (
                    full_title if mark.suffix and metrics.get_chip_width(full_title) <= rect.width() + 6 else mark.title
                )
                self._paint_chip(rect, title, mark.color, is_filled=not mark.is_tentative, is_dashed=mark.is_tentative)
        for rect in block.get_handle_rects(focus.handle_offsets).values() if focus.handle_offsets else ():
            self._paint_rect(QRectF(rect.x() - 2, rect.top() - 2, 4, rect.height() + 4), accent, radius=2)
            self._paint_rect(QRectF(rect.x() - 4, rect.bottom() - 1, 8, 8), accent)
        if focus.caret is not None and block.chunk.start <= focus.caret < block.chunk.end:
            self._paint_rect(block.get_caret_rect(focus.caret).adjusted(-3.5, -2, -1, 2), accent, radius=1)

    def _paint_arcs(self, blocks: Sequence[tuple[float, Block]]) -> None:
        endpoints = {
            key: ArcEndpoint(endpoint.tip + QPointF(0, top), endpoint.y + top)
            for top, block in blocks
            for key, endpoint in block.arc_endpoints.items()
        }
        gutter_columns: list[list[tuple[float, float]]] = [[] for _ in range(GUTTER_COLUMN_COUNT)]
        routes = []
        for arc in dict.fromkeys(arc for arc, _ in endpoints):
            source, target = (
                endpoints.get((arc, offsets)) or self._get_offscreen_endpoint(arc, offsets)
                for offsets in (arc.source, arc.target)
            )
            routes.append((arc, source, target))
        for arc, source, target in sorted(routes, key=lambda route: abs(route[1].y - route[2].y)):
            points = [source.tip, QPointF(source.tip.x(), source.y), QPointF(target.tip.x(), target.y), target.tip]
            if source.y != target.y:
                column_index = _allocate_gutter_column(gutter_columns, source.y, target.y)
                x = self._metrics.gutter_right - GUTTER_COLUMN_WIDTH * (column_index + 0.5)
                points[2:2] = [QPointF(x, source.y), QPointF(x, target.y)]
            self._paint_arc_path(arc, points)
        for top, block in blocks:
            for arc, rect in block.arc_label_rects.items():
                self._paint_chip(rect.translated(0, top), arc.title, arc.color, self._is_focused(arc), arc.is_tentative)

    def _get_offscreen_endpoint(self, arc: Arc, offsets: SpanOffsets) -> ArcEndpoint:
        y = -_OFFSCREEN_DISTANCE if offsets == min(arc.source, arc.target) else _OFFSCREEN_DISTANCE
        return ArcEndpoint(QPointF(self._metrics.gutter_right, y), y)

    def _is_focused(self, arc: Arc) -> bool:
        return (arc.source, arc.target) == self._focus.arc_offsets and not arc.is_tentative

    def _paint_arc_path(self, arc: Arc, points: list[QPointF]) -> None:
        points = [point for index, point in enumerate(points) if not index or point != points[index - 1]]
        path = QPainterPath(points[0])
        for previous_point, corner, next_point in zip(points, points[1:], points[2:], strict=False):
            path.lineTo(_move_toward(corner, previous_point, _CORNER_RADIUS))
            path.quadTo(corner, _move_toward(corner, next_point, _CORNER_RADIUS))
        path.lineTo(_move_toward(points[-1], points[-2], 3))
        style = Qt.PenStyle.DashLine if arc.is_tentative else Qt.PenStyle.SolidLine
        self._painter.strokePath(path, QPen(QColor(arc.color), 2.5 if self._is_focused(arc) else 1.5, style))
        self._paint_arrowhead(points[-2], points[-1], QColor(arc.color))

    def _paint_arrowhead(self, start: QPointF, tip: QPointF, color: QColor) -> None:
        axis = _normalize_vector(start - tip) * 7
        normal = QPointF(axis.y(), -axis.x()) * 0.55
        self._painter.setPen(Qt.PenStyle.NoPen)
        self._painter.setBrush(color)
        self._painter.drawPolygon([tip, tip + axis + normal, tip + axis - normal])

    def _paint_chip(self, rect: QRectF, title: str, color: str, is_filled: bool, is_dashed: bool) -> None:
        if is_filled:
            self._paint_rect(rect, QColor(color))
        else:
            pen = QPen(QColor(color), 1, Qt.PenStyle.DashLine if is_dashed else Qt.PenStyle.SolidLine)
            self._paint_rect(rect.adjusted(0.5, 0.5, -0.5, -0.5), QColor(self._colors.surface), pen)
        self._painter.setPen(get_contrasting_color(color) if is_filled else QColor(self._colors.text))
        elided_title = self._metrics.chip_font_metrics.elidedText(title, Qt.TextElideMode.ElideRight, rect.width() - 6)
        self._painter.drawText(rect, Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextSingleLine, elided_title)

    def _paint_rect(self, rect: QRectF, fill: QColor | None, pen: QPen | None = None, radius: float = 4) -> None:
        self._painter.setPen(Qt.PenStyle.NoPen if pen is None else pen)
        self._painter.setBrush(Qt.BrushStyle.NoBrush if fill is None else fill)
        self._painter.drawRoundedRect(rect, radius, radius)


def _allocate_gutter_column(columns: list[list[tuple[float, float]]], source_y: float, target_y: float) -> int:
    """Add the interval between `source_y` and `target_y` to the column with the fewest overlaps; return its index."""
    top, bottom = sorted((source_y, target_y))
    overlap_counts = [sum(top <= end and start <= bottom for start, end in intervals) for intervals in columns]
    column_index = overlap_counts.index(min(overlap_counts))
    columns[column_index].append((top, bottom))
    return column_index


def _move_toward(point: QPointF, target: QPointF, distance: float) -> QPointF:
    """Return `point` moved by `distance` toward `target`, but at most halfway."""
    return point + _normalize_vector(target - point) * min(distance, (target - point).manhattanLength() / 2)


def _normalize_vector(vector: QPointF) -> QPointF:
    return vector / float(abs(complex(vector.x(), vector.y())) or 1)
