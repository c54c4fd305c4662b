"""A button that displays its keyboard shortcut."""

from collections.abc import Callable

from PySide6.QtCore import QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QFont, QFontMetrics, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QAbstractButton, QSizePolicy

from ...engine.domain import Status
from .. import theme
from .text_view.painting import create_translucent_color, get_contrasting_color

FINISHED_COLOR, STARTED_COLOR = "#009E73", "#E69F00"

_HEIGHT = 32
_KEYCAP_SIZE = 18
_PADDING = 7
_MAX_TITLE_WIDTH = 170
_STATUS_ICON_WIDTH = 20
_CENTERED_TEXT_FLAGS = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextSingleLine


class ShortcutButton(QAbstractButton):
    """A click calls `on_click` without taking the keyboard focus. Only `set_content` changes `is_selected`."""

    def __init__(self, on_click: Callable[[], object], outlined: bool = False) -> None:
        super().__init__()
        self.title = self.shortcut_text = self.color = ""
        self.is_selected = self._is_suggested = False
        self.status: Status | None = None
        self._is_outlined = outlined
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        self.setAttribute(Qt.WidgetAttribute.WA_Hover)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.clicked.connect(lambda: on_click())

    def set_content(
        self, title: str, shortcut_text: str, color: str = "", is_selected: bool = False, status: Status | None = None
    ) -> None:
        """Display `title`, a keycap in `color` with `shortcut_text`, and an icon for `status`."""
        needs_resize = (title, shortcut_text, color) != (self.title, self.shortcut_text, self.color)
        if not needs_resize and (is_selected, status) == (self.is_selected, self.status):
            return
        self.title, self.shortcut_text, self.color = title, shortcut_text, color
        self.is_selected, self.status = is_selected, status
        self.setAccessibleName(title)
        descriptions = shortcut_text and f"key {shortcut_text}", "chosen" * is_selected, status
        self.setAccessibleDescription(", ".join(filter(None, descriptions)))
        if needs_resize:
            self.updateGeometry()
        self.update()

    def set_suggested(self, is_suggested: bool) -> None:
        """Draw a dashed border while `is_suggested` is true."""
        if is_suggested != self._is_suggested:
            self._is_suggested = is_suggested
            self.update()

    def sizeHint(self) -> QSize:
        title_width = min(self.fontMetrics().horizontalAdvance(self.title) + 4, _MAX_TITLE_WIDTH)
        width = self._get_title_left() + title_width + _PADDING + (_STATUS_ICON_WIDTH if self.status else 0)
        return QSize(max(width, 48), _HEIGHT)

    def paintEvent(self, event: QPaintEvent) -> None:
        colors = theme.get_colors()
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setOpacity(1 if self.isEnabled() else 0.45)
            self._paint_background(painter, colors)
            left, right = self._get_title_left(), self.width() - _PADDING - (_STATUS_ICON_WIDTH if self.status else 0)
            painter.setPen(QColor(colors.accent_text if self.is_selected and not self.color else colors.text))
            title = self.fontMetrics().elidedText(self.title, Qt.TextElideMode.ElideRight, right - left)
            painter.drawText(QRectF(left, 0, right - left, _HEIGHT), _CENTERED_TEXT_FLAGS, title)
            if self.status:
                _paint_status_icon(painter, QRectF(right + 5, _HEIGHT / 2 - 7, 14, 14), self.status)
            if self.shortcut_text or self.color:
                self._paint_keycap(painter, colors)

    def _paint_background(self, painter: QPainter, colors: theme.ColorScheme) -> None:
        highlight_color = self.color or colors.accent
        if self.hasFocus():
            painter.setPen(QPen(QColor(colors.accent_text), 2, Qt.PenStyle.DotLine))
        elif self._is_suggested:
            painter.setPen(QPen(QColor(highlight_color), 1.5, Qt.PenStyle.DashLine))
        elif self._is_outlined:
            painter.setPen(QPen(QColor(highlight_color), 2) if self.is_selected else QPen(QColor(colors.border), 1))
        else:
            painter.setPen(Qt.PenStyle.NoPen)
        if self.is_selected:
            painter.setBrush(create_translucent_color(self.color, 0.2) if self.color else QColor(colors.accent_soft))
        elif self.underMouse() and self.isEnabled():
            painter.setBrush(QColor(colors.hover))
        elif self._is_outlined:
            painter.setBrush(QColor(colors.surface))
        inset = painter.pen().widthF() / 2
        painter.drawRoundedRect(QRectF(self.rect()).adjusted(inset, inset, -inset, -inset), 7, 7)

    def _paint_keycap(self, painter: QPainter, colors: theme.ColorScheme) -> None:
        rect = QRectF(_PADDING, (_HEIGHT - _KEYCAP_SIZE) / 2, self._get_keycap_width(), _KEYCAP_SIZE)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(self.color) if self.color else create_translucent_color(colors.muted, 0.16))
        painter.drawRoundedRect(rect, 4, 4)
        painter.setFont(self._get_keycap_font())
        painter.setPen(get_contrasting_color(self.color) if self.color else QColor(colors.muted))
        painter.drawText(rect, _CENTERED_TEXT_FLAGS, self.shortcut_text)

    def _get_keycap_font(self) -> QFont:
        font = self.font()
        font.setPixelSize(11)
        font.setWeight(QFont.Weight.DemiBold)
        return font

    def _get_keycap_width(self) -> int:
        return max(QFontMetrics(self._get_keycap_font()).horizontalAdvance(self.shortcut_text) + 10, _KEYCAP_SIZE)

    def _get_title_left(self) -> int:
        return _PADDING + (self._get_keycap_width() + 5 if self.shortcut_text or self.color else 0)


def _paint_status_icon(painter: QPainter, rect: QRectF, status: Status) -> None:
    """Paint `status` in `rect`: a dotted circle if unseen, a half-filled one if started, a check mark if finished."""
    status_colors = {
        Status.UNSEEN: theme.get_colors().muted,
        Status.STARTED: STARTED_COLOR,
        Status.FINISHED: FINISHED_COLOR,
    }
    color = QColor(status_colors[status])
    painter.setPen(QPen(color, 1.3, Qt.PenStyle.DotLine if status is Status.UNSEEN else Qt.PenStyle.SolidLine))
    painter.setBrush(color if status is Status.FINISHED else Qt.BrushStyle.NoBrush)
    painter.drawEllipse(rect.adjusted(1, 1, -1, -1))
    if status is Status.STARTED:
        painter.setBrush(color)
        painter.drawChord(rect.adjusted(1, 1, -1, -1), 90 * 16, 180 * 16)
    elif status is Status.FINISHED:
        painter.setPen(QPen(QColor("white"), 1.6))
        painter.drawPolyline([rect.center() + QPointF(x, y) for x, y in ((-3, 0), (-1, 2.3), (3, -2.3))])
