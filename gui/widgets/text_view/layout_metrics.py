"""The fonts and pixel dimensions that all blocks of a scene share."""

from PySide6.QtGui import QFont, QFontMetricsF

from .scene import Scene

CHIP_HEIGHT = 16
"""A chip is the rounded rectangle that displays a label."""
CHIP_ROW_HEIGHT = CHIP_HEIGHT + 2
ARC_ROW_HEIGHT = CHIP_HEIGHT + 3
GUTTER_COLUMN_WIDTH = 9
"""The distance between the vertical segments of arcs."""
GUTTER_COLUMN_COUNT = 6
MARGIN = 14

_CHIP_PADDING = 6
_MAX_CHIP_WIDTH = 130
_CHIP_COLUMN_WIDTH = 92
_ARC_LABEL_COLUMN_WIDTH = 132
_MAX_LINE_WIDTH_EM = 52  # About 100 characters.


class LayoutMetrics:
    """The columns, from the left: the gutter for arcs; in row layout, the arc labels and the chips; the text."""

    def __init__(self, scene: Scene, font: QFont, view_width: int, zoom: int) -> None:
        self.font, self.chip_font = QFont(font), QFont(font)
        font_size = (17 if view_width < 1200 else 19) + zoom - scene.has_row_layout
        self.font.setPixelSize(font_size)
        self.chip_font.setPixelSize(11)
        self.chip_font.setWeight(QFont.Weight.DemiBold)
        self.chip_font_metrics = QFontMetricsF(self.chip_font)
        self.line_height = round(font_size * 1.45)
        self.chip_column_width = _CHIP_COLUMN_WIDTH
        gutter_width = GUTTER_COLUMN_WIDTH * GUTTER_COLUMN_COUNT if scene.has_arc_layout else 0
        arc_label_width = _ARC_LABEL_COLUMN_WIDTH if scene.has_arc_layout and scene.has_row_layout else 0
        text_indent = gutter_width + arc_label_width + (_CHIP_COLUMN_WIDTH + 12 if scene.has_row_layout else 0)
        self.text_width = max(min(view_width - 2 * MARGIN - text_indent, font_size * _MAX_LINE_WIDTH_EM), 120)
        left_margin = max((view_width - self.text_width - text_indent) // 2, MARGIN)
        self.gutter_right = left_margin + gutter_width
        self.chip_column_left = self.gutter_right + arc_label_width
        self.text_left = left_margin + text_indent
        self.text_right = self.text_left + self.text_width

    def get_chip_width(self, title: str) -> float:
        return min(round(self.chip_font_metrics.horizontalAdvance(title)) + 2 * _CHIP_PADDING, _MAX_CHIP_WIDTH)
