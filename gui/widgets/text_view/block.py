"""The layout of one paragraph or row. Chips and arcs get label rows above each line, so they never cover text."""

import re
from bisect import bisect_right
from collections import defaultdict
from typing import NamedTuple

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QTextLayout, QTextLine, QTextOption

from ....engine.domain import SpanOffsets
from .chunks import TextChunk
from .layout_metrics import ARC_ROW_HEIGHT, CHIP_HEIGHT, CHIP_ROW_HEIGHT, MARGIN, LayoutMetrics
from .scene import Arc, Mark, Scene

_RTL_CHARACTER = re.compile(
    "[\u0590-\u08ff\u200f\u202b\u202e\u2067\ufb1d-\ufefc\U00010800-\U00010fff\U0001e800-\U0001efff]"
)
_LETTER = re.compile(r"[^\W\d_]")
_SPACING = 3

type _Extent = tuple[int, float, float]
"""A line index, and the left and right x-coordinates on that line."""
type _Placement = tuple[_Extent, int]
"""An extent, and the index of its label row."""
type _EndpointPlacement = tuple[int, float, int, int]
"""A line index, an x-coordinate, a chip row index and an arc row index."""


class ArcEndpoint(NamedTuple):
    tip: QPointF
    """The point at which the arc touches the chip."""
    y: float
    """The y-coordinate of the arc's horizontal segment."""


class _LabelRows:
    """The occupied horizontal intervals in each label row above one line of text."""

    def __init__(self) -> None:
        self.intervals: list[list[tuple[float, float]]] = []

    def is_free(self, row: int, left: float, right: float) -> bool:
        """Return whether no interval of `row` starts between `left` and `right`."""
        return all(start < left or right + _SPACING <= start for start, _ in self.intervals[row])

    def allocate_row(self, left: float, right: float) -> int:
        """Reserve the interval from `left` to `right` in the lowest row where it fits, and return that row's index."""
        for row, intervals in enumerate(self.intervals):
            if all(right + _SPACING <= start or end + _SPACING <= left for start, end in intervals):
                intervals.append((left, right))
                return row
        self.intervals.append([(left, right)])
        return len(self.intervals) - 1


class Block:
    """The layout of `scene.text[start:end]`. x is in viewport coordinates, and y is relative to the block's top."""

    def __init__(self, scene: Scene, start: int, end: int, metrics: LayoutMetrics) -> None:
        self.chunk, self._scene, self._metrics = TextChunk(scene.text, start, end), scene, metrics
        self.marks = scene.get_overlapping_marks(start, end)
        self.chip_rects: dict[Mark, QRectF] = {}
        self.overlines: list[tuple[Mark, QRectF]] = []
        """One line above each extent of a mark, which makes the range of nested marks visible."""
        self.arc_endpoints: dict[tuple[Arc, SpanOffsets], ArcEndpoint] = {}
        self.arc_label_rects: dict[Arc, QRectF] = {}
        self.height = 0.0
        self._line_tops: list[float] = []
        self._is_bidirectional = bool(_RTL_CHARACTER.search(self.chunk.display_text))
        self._break_lines()
        if scene.has_row_layout:
            self._layout_row()
        else:
            self._layout_paragraph()

    def get_rects(self, offsets: SpanOffsets) -> list[QRectF]:
        """Return the rectangles that cover `offsets`: one per line, or more where the text direction changes."""
        return [
            QRectF(left, self._line_tops[line_index], right - left, self._metrics.line_height)
            for line_index, left, right in self._get_extents(offsets)
        ]

    def get_caret_rect(self, offset: int) -> QRectF:
        utf16_offset = self.chunk.to_utf16_offset(offset)
        line_index = bisect_right(self._line_starts, utf16_offset) - 1
        x = _get_cursor_x(self._lines[line_index], utf16_offset)
        return QRectF(x, self._line_tops[line_index], 0, self._metrics.line_height)

    def get_handle_rects(self, offsets: SpanOffsets) -> dict[int, QRectF]:
        """Return the resize handles of `offsets` that are in this block, by index: 0 for the start, 1 for the end."""
        handle_rects = {}
        for handle_index, offset in enumerate((offsets[0], offsets[1] - 1)):
            if self.chunk.start <= offset < self.chunk.end:
                rect, *_ = self.get_rects((offset, offset + 1)) or [self.get_caret_rect(offset + handle_index)]
                is_right_edge = bool(handle_index) != bool(_RTL_CHARACTER.match(self._scene.text, offset))
                x = rect.right() + 2 if is_right_edge else rect.left() - 2
                handle_rects[handle_index] = QRectF(x, rect.top(), 0, rect.height())
        return handle_rects

    def find_offsets_at(self, point: QPointF) -> tuple[int, int]:
        """Return the offsets of the character boundary and of the character that are nearest to `point`."""
        line_index = bisect_right(self._line_tops, point.y() - self._metrics.line_height - _SPACING)
        line = self._lines[min(line_index, len(self._lines) - 1)]
        caret_offset = line.xToCursor(point.x(), QTextLine.CursorPosition.CursorBetweenCharacters)
        character_offset = line.xToCursor(point.x(), QTextLine.CursorPosition.CursorOnCharacter)
        character_offset = min(character_offset, max(line.textStart() + line.textLength() - 1, 0))
        return self.chunk.from_utf16_offset(caret_offset), self.chunk.from_utf16_offset(character_offset)

    def _break_lines(self) -> None:
        self.layout = QTextLayout(self.chunk.display_text, self._metrics.font)
        first_letter = _LETTER.search(self.chunk.display_text)
        is_rtl = first_letter and _RTL_CHARACTER.match(first_letter[0])
        alignment = Qt.AlignmentFlag.AlignRight if is_rtl else Qt.AlignmentFlag.AlignLeft
        option = QTextOption(alignment | Qt.AlignmentFlag.AlignAbsolute)
        option.setWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
        option.setTextDirection(Qt.LayoutDirection.RightToLeft if is_rtl else Qt.LayoutDirection.LeftToRight)
        option.setTabStopDistance(32)
        self.layout.setTextOption(option)
        self.layout.setCacheEnabled(True)
        self._lines: list[QTextLine] = []
        self.layout.beginLayout()
        while (line := self.layout.createLine()).isValid():
            line.setLineWidth(self._metrics.text_width)
            line.setPosition(QPointF(self._metrics.text_left, 0))
            self._lines.append(line)
        self.layout.endLayout()
        self._line_starts = [line.textStart() for line in self._lines]

    def _get_extents(self, offsets: SpanOffsets) -> list[_Extent]:
        start, end = map(self.chunk.to_utf16_offset, offsets)
        extents = []
        for line_index in range(bisect_right(self._line_starts, start) - 1, bisect_right(self._line_starts, end - 1)):
            line, line_start = self._lines[line_index], self._line_starts[line_index]
            clipped_start, clipped_end = max(start, line_start), min(end, line_start + line.textLength())
            if clipped_start < clipped_end:
                intervals = self._get_x_intervals(line, clipped_start, clipped_end)
                extents += [(line_index, left, right) for left, right in intervals]
        return extents

    def _get_x_intervals(self, line: QTextLine, start: int, end: int) -> list[tuple[float, float]]:
        """Return the horizontal intervals that cover the UTF-16 range from `start` to `end` in `line`."""
        if not self._is_bidirectional:
            return [(_get_cursor_x(line, start), _get_cursor_x(line, end))]
        intervals: list[tuple[float, float]] = []
        run_rects = (run.boundingRect() for run in line.glyphRuns(start, end - start))
        for left, right in sorted((rect.left(), rect.right()) for rect in run_rects):
            if intervals and left <= intervals[-1][1] + 1:
                left, right = intervals[-1][0], max(right, intervals.pop()[1])
            intervals.append((left, right))
        return intervals

    def _position_lines(self, top_margins: list[float]) -> None:
        """Stack the lines vertically, each with its element of `top_margins` above it."""
        line_height, ascent = self._metrics.line_height, self._metrics.font.pixelSize() * 1.08
        for line, top_margin in zip(self._lines, top_margins, strict=True):
            self._line_tops.append(self.height + top_margin)
            line.setPosition(QPointF(self._metrics.text_left, round(self._line_tops[-1] + ascent - line.ascent())))
            self.height += top_margin + line_height

    def _layout_row(self) -> None:
        metrics, chip_left = self._metrics, self._metrics.chip_column_left
        starting_marks = [mark for mark in self.marks if mark.start >= self.chunk.start]
        endpoints = [(arc, mark.offsets) for mark in starting_marks for arc in self._scene.get_arcs_at(mark.offsets)]
        extra_height = max(len(endpoints) - 2, 0) * CHIP_ROW_HEIGHT
        self._position_lines([6 + extra_height / 2] + [1.0] * (len(self._lines) - 1))
        self.height += 6 + extra_height / 2
        center_y = self._line_tops[0] + metrics.line_height / 2
        outgoing_count = sum(offsets == arc.source for arc, offsets in endpoints)
        endpoint_spacing = CHIP_ROW_HEIGHT if extra_height or outgoing_count > 1 else 12
        chip_height = max(len(endpoints) - 1, 1) * endpoint_spacing + 8
        for mark in starting_marks:
            self.chip_rects[mark] = QRectF(
                chip_left, center_y - chip_height / 2, metrics.chip_column_width, chip_height
            )
        for index, (arc, offsets) in enumerate(sorted(endpoints, key=_get_endpoint_sort_key)):
            y = center_y + (index - (len(endpoints) - 1) / 2) * endpoint_spacing
            self.arc_endpoints[arc, offsets] = ArcEndpoint(QPointF(chip_left - 2, y), y)
            if offsets == arc.source:
                width = min(metrics.get_chip_width(arc.title), chip_left - metrics.gutter_right - 14)
                self.arc_label_rects[arc] = QRectF(chip_left - 12 - width, y - CHIP_HEIGHT / 2, width, CHIP_HEIGHT)

    def _layout_paragraph(self) -> None:
        chip_rows, arc_rows = defaultdict[int, _LabelRows](_LabelRows), defaultdict[int, _LabelRows](_LabelRows)
        overlines, chips = self._allocate_chips(chip_rows)
        endpoints, arc_labels = self._allocate_arcs(chips, arc_rows)
        line_indices = range(len(self._lines))
        # Reserve one row wherever the next edit may need it, so that labeling causes no layout shift.
        reserves_arc_row = self._scene.has_arc_layout
        reserves_chip_row = bool(self._scene.layer) and not reserves_arc_row
        chip_heights = [
            max(len(chip_rows[index].intervals), reserves_chip_row) * CHIP_ROW_HEIGHT for index in line_indices
        ]
        arc_heights = [
            max(len(arc_rows[index].intervals), reserves_arc_row and chip_heights[index] > 0) * ARC_ROW_HEIGHT
            for index in line_indices
        ]
        padding = 3 if reserves_chip_row else 7
        self._position_lines(
            [
                chip_heights[index] + arc_heights[index] + padding + 8 * bool(arc_heights[index])
                for index in line_indices
            ]
        )
        self.height = self.height + 6 if self.chunk.display_text else 10

        def get_chip_bottom(line_index: int, row: int) -> float:
            return self._line_tops[line_index] - row * CHIP_ROW_HEIGHT

        def get_arc_y(line_index: int, row: int) -> float:
            return self._line_tops[line_index] - chip_heights[line_index] - 6 - (row + 0.5) * ARC_ROW_HEIGHT

        for mark, ((line_index, left, right), row) in overlines:
            self.overlines.append((mark, QRectF(left - 1, get_chip_bottom(line_index, row) - 1, right - left + 2, 2)))
        for mark, ((line_index, left, right), row) in chips.items():
            top = get_chip_bottom(line_index, row) - CHIP_HEIGHT
            self.chip_rects[mark] = QRectF(left - 1, top, right - left, CHIP_HEIGHT)
        for key, (line_index, x, chip_row, arc_row) in endpoints.items():
            tip = QPointF(x, get_chip_bottom(line_index, chip_row) - CHIP_HEIGHT)
            self.arc_endpoints[key] = ArcEndpoint(tip, get_arc_y(line_index, arc_row))
        for arc, ((line_index, left, right), row) in arc_labels.items():
            top = get_arc_y(line_index, row) - CHIP_HEIGHT / 2
            self.arc_label_rects[arc] = QRectF(left, top, right - left, CHIP_HEIGHT)

    def _allocate_chips(
        self, rows_by_line: dict[int, _LabelRows]
    ) -> tuple[list[tuple[Mark, _Placement]], dict[Mark, _Placement]]:
        """Return the placements of the overlines and of the chips. Shorter marks get rows nearer to the text."""
        metrics, overlines, chips = self._metrics, [], {}
        for mark in sorted(self.marks, key=lambda mark: mark.end - mark.start):
            needs_chip = mark.start >= self.chunk.start
            extents = self._get_extents(mark.offsets)
            if needs_chip and not extents:  # The mark covers only whitespace.
                x = _get_cursor_x(self._lines[-1], self.chunk.to_utf16_offset(mark.start))
                extents = [(len(self._lines) - 1, x, x)]
            for line_index, left, right in extents:
                chip_width = metrics.get_chip_width(mark.title) if needs_chip else 0
                chip_left = min(left, metrics.text_right + 10 - chip_width)
                row = rows_by_line[line_index].allocate_row(chip_left, max(right, chip_left + chip_width))
                overlines.append((mark, ((line_index, left, right), row)))
                if needs_chip:
                    chips[mark], needs_chip = ((line_index, chip_left, chip_left + chip_width), row), False
        for mark, ((line_index, left, right), row) in chips.items():
            if mark.suffix:
                new_right = left + metrics.get_chip_width(f"{mark.title} {mark.suffix}")
                if new_right <= metrics.text_right + MARGIN and rows_by_line[line_index].is_free(row, right, new_right):
                    chips[mark] = (line_index, left, new_right), row
        return overlines, chips

    def _allocate_arcs(
        self, chips: dict[Mark, _Placement], rows_by_line: dict[int, _LabelRows]
    ) -> tuple[dict[tuple[Arc, SpanOffsets], _EndpointPlacement], dict[Arc, _Placement]]:
        """Return the placements of the arcs' endpoints and labels.

        An arc within one line connects its two `chips` directly. Any other arc runs from each chip to the gutter.
        """
        chips_by_offsets = {mark.offsets: placement for mark, placement in chips.items()}
        arcs = dict.fromkeys(arc for offsets in chips_by_offsets for arc in self._scene.get_arcs_at(offsets))
        endpoints: dict[tuple[Arc, SpanOffsets], _EndpointPlacement] = {}
        arc_labels = {}
        for arc in sorted(arcs, key=lambda arc: abs(arc.source[0] - arc.target[0])):
            tips_by_line = defaultdict(list)
            for offsets, fraction in ((arc.source, 0.7), (arc.target, 0.3)):
                if offsets in chips_by_offsets:
                    (line_index, left, right), chip_row = chips_by_offsets[offsets]
                    tips_by_line[line_index].append((offsets, round(left + fraction * (right - left)), chip_row))
            half_width = self._metrics.get_chip_width(arc.title) / 2
            for line_index, tips in tips_by_line.items():
                x_values = [x for _, x, _ in tips]
                center_x = min(sum(x_values) / len(x_values), self._metrics.text_right - half_width)
                label_radius = half_width if tips[0][0] == arc.source else 0
                arc_left = min(*x_values, center_x - label_radius) if len(x_values) > 1 else 0
                row = rows_by_line[line_index].allocate_row(arc_left, max(*x_values, center_x + label_radius))
                endpoints |= {(arc, offsets): (line_index, float(x), chip_row, row) for offsets, x, chip_row in tips}
                if label_radius:
                    arc_labels[arc] = (line_index, center_x - half_width, center_x + half_width), row
        return endpoints, arc_labels


def _get_endpoint_sort_key(endpoint: tuple[Arc, SpanOffsets]) -> tuple[bool, int]:
    """Order a row's endpoints from the top so that arcs nest: upward arcs first, the longest arcs in the middle."""
    arc, offsets = endpoint
    opposite_offsets = arc.target if offsets == arc.source else arc.source
    return opposite_offsets > offsets, -opposite_offsets[0]


def _get_cursor_x(line: QTextLine, utf16_offset: int) -> float:
    x: float = line.cursorToX(utf16_offset)[0]  # type: ignore[index]
    return x
