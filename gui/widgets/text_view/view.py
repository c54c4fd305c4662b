"""The virtualized scroll area: only the visible blocks are laid out, and the heights of the others are estimated."""

from bisect import bisect_right
from functools import cached_property
from itertools import accumulate, pairwise

from PySide6.QtCore import QPointF, QRectF, Qt, QTimer, Signal
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QAbstractScrollArea, QFrame

from ....engine.domain import SpanOffsets
from .block import Block
from .chunks import compute_paragraph_starts, compute_row_starts
from .layout_metrics import CHIP_ROW_HEIGHT, LayoutMetrics
from .painting import ScenePainter
from .scene import Focus, Hit, Scene

_PADDING = 8
_HANDLE_HIT_MARGIN = 5
_DRAG_THRESHOLD = 4
_MAX_CACHED_BLOCK_COUNT = 200


class AnnotatedTextView(QAbstractScrollArea):
    """Displays a `Scene`. The mouse signals carry a `Hit`; points and rectangles are in viewport coordinates."""

    pressed = Signal(object)
    dragged = Signal(object)
    released = Signal(object)
    double_clicked = Signal(object)
    scrolled = Signal()

    def __init__(self, accessible_name: str) -> None:
        super().__init__()
        self.setAccessibleName(accessible_name)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.verticalScrollBar().setSingleStep(32)
        self.viewport().setMouseTracking(True)
        self.scene, self.focus, self.zoom = Scene(), Focus(), 0
        self._block_starts = [0]
        self._block_heights = [0.0]
        self._block_cache: dict[int, Block] = {}
        self._metrics = self._create_metrics()
        self._press: tuple[QPointF, Hit] | None = None
        """The content coordinates and the hit of the mouse press, while the button is down."""
        self._drag_position: QPointF | None = None
        self._drag_hit = Hit(0, 0)
        self._auto_scroll_timer = QTimer(self, interval=30)
        self._auto_scroll_timer.timeout.connect(self._auto_scroll)

    def show_scene(self, scene: Scene) -> None:
        """Display `scene`, preserving the scroll position if its text is unchanged."""
        is_same_text = scene.text == self.scene.text
        first_visible_offset = self.get_first_visible_offset() if is_same_text else 0
        old_scene, self.scene = self.scene, scene
        if is_same_text and (scene.layer, scene.has_arc_layout) == (old_scene.layer, old_scene.has_arc_layout):
            block_starts = self._compute_block_starts() if scene.has_row_layout else self._block_starts
            if block_starts == self._block_starts:
                self._block_cache.clear()
                self._update_viewport()
                return
            scroll_value = self.verticalScrollBar().value()
            self._reset_blocks(block_starts, dict(zip(self._block_starts, self._block_heights, strict=True)))
            self._scroll_to(scroll_value)
        else:
            self._reset_layout(first_visible_offset)

    def show_focus(self, focus: Focus) -> None:
        self.focus = focus
        self.viewport().update()

    def set_zoom(self, zoom: int) -> None:
        """Set the font size to `zoom` pixels above the default."""
        self.zoom = zoom
        self._reset_layout(self.get_first_visible_offset())

    def ensure_visible(self, offset: int) -> None:
        """Scroll, if necessary, so that `offset` is visible with a margin."""
        margin = min(90, self.viewport().height() / 3)
        for _ in range(2):  # The second pass corrects for newly visible blocks whose heights were estimates.
            rect = self.get_caret_rect(offset)
            if delta := min(rect.top() - margin, 0) + max(rect.bottom() + margin - self.viewport().height(), 0):
                self._scroll_to(self.verticalScrollBar().value() + delta)

    def get_caret_rect(self, offset: int) -> QRectF:
        index = bisect_right(self._block_starts, offset) - 1
        return self._get_block(index).get_caret_rect(offset).translated(0, self._get_block_top(index))

    def get_rects(self, offsets: SpanOffsets) -> list[QRectF]:
        """Return the rectangles that cover `offsets` in the visible blocks."""
        return [
            rect.translated(0, top) for top, block in self.get_visible_blocks() for rect in block.get_rects(offsets)
        ]

    def get_first_visible_offset(self) -> int:
        is_scrolled = self.verticalScrollBar().value() and self._block_cache
        return self.hit_test(QPointF(0, CHIP_ROW_HEIGHT)).caret_offset if is_scrolled else 0

    def get_visible_blocks(self) -> list[tuple[float, Block]]:
        """Return pairs of a top y-coordinate and a block, laying the blocks out if necessary."""
        blocks = []
        index = self._find_block_index(0)
        top = self._get_block_top(index)
        while index < len(self._block_starts) and top < self.viewport().height():
            blocks.append((top, self._get_block(index)))
            top, index = top + self._block_heights[index], index + 1
        return blocks

    def hit_test(self, point: QPointF) -> Hit:
        index = self._find_block_index(point.y())
        block = self._get_block(index)
        point = point - QPointF(0, self._get_block_top(index))
        hit = Hit(*block.find_offsets_at(point))
        for arc, rect in block.arc_label_rects.items():
            if rect.contains(point):
                return hit._replace(arc=arc)
        for mark, rect in block.chip_rects.items():
            if rect.contains(point):
                return hit._replace(mark=mark, is_on_chip=True)
        if self.focus.handle_offsets:
            for handle_index, rect in block.get_handle_rects(self.focus.handle_offsets).items():
                if rect.adjusted(-_HANDLE_HIT_MARGIN, 0, _HANDLE_HIT_MARGIN, 8).contains(point):
                    return hit._replace(handle_index=handle_index)
        marks_at_point = (
            mark
            for mark in block.marks
            if self.scene.has_row_layout or any(rect.contains(point) for rect in block.get_rects(mark.offsets))
        )
        return hit._replace(mark=min(marks_at_point, key=lambda mark: mark.end - mark.start, default=None))

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self.viewport()) as painter:
            scene_painter = ScenePainter(painter, self.scene, self._metrics, self.focus)
            scene_painter.paint_blocks(self.get_visible_blocks(), self.viewport().height())
            if self.scene.has_arc_layout and self._press and self._press[1].mark and self._drag_position is not None:
                scene_painter.paint_drag_arrow(self._press[0] - self._get_scroll_offset(), self._drag_position)

    def resizeEvent(self, event: QResizeEvent) -> None:
        metrics = self._create_metrics()
        if (metrics.text_left, metrics.text_width) == (self._metrics.text_left, self._metrics.text_width):
            self._update_viewport()
        else:
            self._reset_layout(self.get_first_visible_offset())

    def scrollContentsBy(self, dx: int, dy: int) -> None:
        self._update_viewport()
        self.scrolled.emit()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            hit = self._hit_test_event(event)
            self._press = event.position() + self._get_scroll_offset(), hit
            self.pressed.emit(hit)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        hit = self._hit_test_event(event)
        if not self._press:
            self.viewport().setCursor(self._get_cursor_shape(hit))
            return
        displacement = event.position() + self._get_scroll_offset() - self._press[0]
        if self._drag_position is not None or displacement.manhattanLength() > _DRAG_THRESHOLD:
            self._drag_position, self._drag_hit = event.position(), hit
            if not self._auto_scroll_timer.isActive():
                self._auto_scroll_timer.start()
            self.dragged.emit(hit)
            self.viewport().update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._press and event.button() == Qt.MouseButton.LeftButton:
            self._press = self._drag_position = None
            self._auto_scroll_timer.stop()
            self.released.emit(self._hit_test_event(event))
            self.viewport().update()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self.double_clicked.emit(self._hit_test_event(event))

    def _hit_test_event(self, event: QMouseEvent) -> Hit:
        modifiers = event.modifiers()
        return self.hit_test(event.position())._replace(
            by_character=bool(modifiers & Qt.KeyboardModifier.AltModifier),
            extend_selection=bool(modifiers & Qt.KeyboardModifier.ShiftModifier),
        )

    def _get_cursor_shape(self, hit: Hit) -> Qt.CursorShape:
        if hit.handle_index is not None:
            return Qt.CursorShape.SizeHorCursor
        if hit.is_on_chip or hit.arc or (hit.mark and self.scene.has_arc_layout):
            return Qt.CursorShape.PointingHandCursor
        is_selectable = self.scene.layer and not self.scene.has_arc_layout
        return Qt.CursorShape.IBeamCursor if is_selectable else Qt.CursorShape.ArrowCursor

    def _get_scroll_offset(self) -> QPointF:
        return QPointF(0, self.verticalScrollBar().value())

    def _auto_scroll(self) -> None:
        """Scroll while a drag is above or below the viewport."""
        if self._drag_position is not None:
            y = self._drag_position.y()
            if overshoot := min(y, 0) + max(y - self.viewport().height(), 0):
                self._scroll_to(self.verticalScrollBar().value() + overshoot / 2)
                self.dragged.emit(self.hit_test(self._drag_position)._replace(by_character=self._drag_hit.by_character))

    def _create_metrics(self) -> LayoutMetrics:
        # Always reserve the scroll bar's width, so that its appearance causes no reflow.
        view_width = self.width() - self.verticalScrollBar().sizeHint().width()
        return LayoutMetrics(self.scene, self.font(), view_width, self.zoom)

    def _compute_block_starts(self) -> list[int]:
        if self.scene.has_row_layout:
            return compute_row_starts(self.scene.text, [mark.start for mark in self.scene.marks])
        return compute_paragraph_starts(self.scene.text)

    def _reset_layout(self, first_visible_offset: int) -> None:
        self._metrics = self._create_metrics()
        self._reset_blocks(self._compute_block_starts(), heights_by_start={})
        if first_visible_offset:
            scroll_value = self.verticalScrollBar().value()
            self._scroll_to(scroll_value + self.get_caret_rect(first_visible_offset).top() - 2 * CHIP_ROW_HEIGHT)
        else:
            self._scroll_to(0)

    def _reset_blocks(self, block_starts: list[int], heights_by_start: dict[int, float]) -> None:
        """Use `block_starts`, estimating the heights that are not in `heights_by_start`."""
        characters_per_line = self._metrics.text_width / (self._metrics.font.pixelSize() * 0.5)
        has_chip_rows = self.scene.layer and not self.scene.has_row_layout
        line_spacing = self._metrics.line_height + (CHIP_ROW_HEIGHT + 5 if has_chip_rows else 7)
        self._block_starts = block_starts
        self._block_heights = [
            heights_by_start.get(start) or ((end - start) // characters_per_line + 1) * line_spacing + 5
            for start, end in pairwise([*block_starts, len(self.scene.text)])
        ]
        self._block_cache.clear()
        self._invalidate_block_tops()

    @cached_property
    def _block_tops(self) -> list[float]:
        return list(accumulate(self._block_heights, initial=_PADDING))

    def _invalidate_block_tops(self) -> None:
        self.__dict__.pop("_block_tops", None)

    def _get_block_top(self, index: int) -> float:
        return self._block_tops[index] - self.verticalScrollBar().value()

    def _find_block_index(self, y: float) -> int:
        index = bisect_right(self._block_tops, y + self.verticalScrollBar().value()) - 1
        return min(max(index, 0), len(self._block_starts) - 1)

    def _get_block(self, index: int) -> Block:
        if index not in self._block_cache:
            if len(self._block_cache) > _MAX_CACHED_BLOCK_COUNT:
                del self._block_cache[next(iter(self._block_cache))]
            end = self._block_starts[index + 1] if index + 1 < len(self._block_starts) else len(self.scene.text)
            block = self._block_cache[index] = Block(self.scene, self._block_starts[index], end, self._metrics)
            if block.height != self._block_heights[index]:
                self._block_heights[index] = block.height
                self._invalidate_block_tops()
        return self._block_cache[index]

    def _scroll_to(self, scroll_value: float) -> None:
        self._update_scroll_range()
        self.verticalScrollBar().setValue(round(scroll_value))
        self._update_viewport()

    def _update_viewport(self) -> None:
        self.get_visible_blocks()  # Replaces their estimated heights, on which the scroll range depends.
        self._update_scroll_range()
        self.viewport().update()

    def _update_scroll_range(self) -> None:
        scroll_bar, viewport_height = self.verticalScrollBar(), self.viewport().height()
        scroll_bar.setPageStep(viewport_height)
        scroll_bar.setMaximum(max(round(self._block_tops[-1]) + _PADDING - viewport_height, 0))
