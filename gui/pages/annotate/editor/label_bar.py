"""The controls that apply a label or a score: a bar above the text, a popup beside the selection, and a slider."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import QRect, QRectF, QSignalBlocker, Qt
from PySide6.QtGui import QColor, QResizeEvent
from PySide6.QtWidgets import QFrame, QGraphicsDropShadowEffect, QSlider, QWidget

from .....engine.domain import Scale
from ....widgets.controls import create_label, create_row, format_tooltip
from ....widgets.shortcut_button import ShortcutButton
from ..tools.base import LabelOption

_SPACING = 6
_MAX_SLIDER_STEP_COUNT = 10_000


class LabelBar(QFrame):
    """One button per `LabelOption`, in a flow layout, followed by the button that calls `open_picker`."""

    _margin = 0

    def __init__(self, apply_label: Callable[[str], object], open_picker: Callable[[], object]) -> None:
        super().__init__()
        self._apply_label = apply_label
        self._option_buttons: list[ShortcutButton] = []
        self._visible_buttons: list[ShortcutButton] = []
        self._picker_button = ShortcutButton(open_picker)
        self._picker_button.set_content("Other…", "/")
        self._picker_button.setToolTip("Find a label by name, or add one")
        self._picker_button.setParent(self)

    def set_options(
        self, options: Sequence[LabelOption], has_picker: bool = True, suggested_title: str | None = None
    ) -> None:
        """Display `options`, and highlight the one whose title is `suggested_title`."""
        while len(self._option_buttons) < len(options):
            self._add_option_button()
        previous_captions = self._get_captions()
        for button, option in zip(self._option_buttons, options, strict=False):
            button.set_content(option.title, option.shortcut, option.color, option.is_selected)
            button.setToolTip(format_tooltip(option.tooltip))
            button.set_suggested(option.title == suggested_title)
        self._visible_buttons = self._option_buttons[: len(options)] + [self._picker_button] * has_picker
        if previous_captions != self._get_captions():
            for button in (*self._option_buttons, self._picker_button):
                button.setVisible(button in self._visible_buttons)
            self.setFixedHeight(self._layout_buttons(self.width()).height())

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.setFixedHeight(self._layout_buttons(self.width()).height())

    def _get_captions(self) -> list[tuple[str, str]]:
        return [(button.title, button.shortcut_text) for button in self._visible_buttons]

    def _add_option_button(self) -> None:
        button = ShortcutButton(partial(self._on_option_clicked, len(self._option_buttons)), outlined=True)
        button.setParent(self)
        # These two calls insert the new button directly before the picker button in the tab order.
        self.setTabOrder(self._picker_button, button)
        self.setTabOrder(button, self._picker_button)
        self._option_buttons.append(button)

    def _on_option_clicked(self, index: int) -> None:
        self._apply_label(self._option_buttons[index].title)

    def _layout_buttons(self, width: int) -> QRect:
        """Position the visible buttons in rows of at most `width` pixels, and return their bounding rectangle."""
        x = y = margin = self._margin
        bounding_rect = QRect(0, 0, 1, 1)
        for button in self._visible_buttons:
            size = button.sizeHint()
            if x > margin and x + size.width() + margin > width:
                x, y = margin, y + size.height() + _SPACING
            button.setGeometry(x, y, size.width(), size.height())
            bounding_rect |= button.geometry().adjusted(0, 0, margin, margin)
            x += size.width() + _SPACING
        return bounding_rect


class LabelPopup(LabelBar):
    """A label bar that overlays `viewport` next to the selection, to shorten the mouse movement."""

    _margin = 6

    def __init__(
        self, viewport: QWidget, apply_label: Callable[[str], object], open_picker: Callable[[], object]
    ) -> None:
        super().__init__(apply_label, open_picker)
        self._viewport = viewport
        self.setParent(viewport)
        self.setProperty("role", "info")
        self.setCursor(Qt.CursorShape.ArrowCursor)
        self.setAttribute(Qt.WidgetAttribute.WA_NoMousePropagation)
        shadow = QGraphicsDropShadowEffect(self, blurRadius=22, color=QColor(0, 0, 0, 90))
        shadow.setOffset(0, 4)
        self.setGraphicsEffect(shadow)
        self.hide()

    def show_beside(self, target_rect: QRectF) -> None:
        """Show the popup below `target_rect` if it fits there, otherwise above `target_rect` and its chip."""
        viewport_rect = self._viewport.rect()
        size = self._layout_buttons(min(viewport_rect.width() - 16, 780)).size()
        top = round(target_rect.bottom()) + 8
        if top + size.height() > viewport_rect.bottom():
            top = round(target_rect.top()) - size.height() - 22
        left = min(round(target_rect.left()) - 12, viewport_rect.right() - size.width() - 8)
        self.setFixedSize(size)
        self.move(max(left, 0), max(top, 0))
        self.show()


class ScoreSlider(QWidget):
    """The score input for a scale that has too many points for one button each."""

    def __init__(self, apply_score: Callable[[str], object]) -> None:
        super().__init__()
        self._scale = Scale()
        self._min_label, self._max_label = create_label(role="muted"), create_label(role="muted")
        self._score_label = create_label(role="title")
        self._score_label.setMinimumWidth(72)
        self._slider = QSlider(Qt.Orientation.Horizontal)
        self._slider.setTracking(False)
        self._slider.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self._slider.setAccessibleName("Score on the scale")
        self._slider.sliderMoved.connect(lambda value: self._score_label.setText(f"{self._get_score(value):g}"))
        self._slider.valueChanged.connect(lambda value: apply_score(repr(self._get_score(value))))
        self.setLayout(create_row(self._score_label, self._min_label, self._slider, self._max_label, spacing=12))

    def show_score(self, scale: Scale, score: float | None) -> None:
        self._scale = scale
        self._min_label.setText(f"{scale.low:g}")
        self._max_label.setText(f"{scale.high:g}")
        self._score_label.setText("–" if score is None else f"{score:g}")
        fraction = 0.5 if score is None else scale.normalize_score(score)
        with QSignalBlocker(self._slider):
            self._slider.setMaximum(min(scale.step_count, _MAX_SLIDER_STEP_COUNT))
            self._slider.setValue(round(self._slider.maximum() * fraction))

    def _get_score(self, slider_value: int) -> float:
        return self._scale.get_point(round(slider_value / self._slider.maximum() * self._scale.step_count))
