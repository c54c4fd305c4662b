"""The check box that enables suggestions, the offer of a pretrained model, and the learning curve."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from .....engine.active_learning.suggestions import ValidationScore
from .....engine.utils.pluralize import format_count
from .... import theme
from ....actions import get_shortcut_text
from ....widgets.controls import STRETCH, create_button, create_column, create_label, create_row, format_tooltip
from ....widgets.forms import create_check_box
from ....widgets.shortcut_button import ShortcutButton
from ..suggestion_controller import SuggestionController


class ModelPanel(QWidget):
    def __init__(self, controller: SuggestionController, review_label_issues: Callable[[], object]) -> None:
        super().__init__()
        self._controller = controller
        self._check_box = create_check_box(
            "Suggest", lambda: controller.set_enabled(self._check_box.isChecked()), controller.is_enabled
        )
        self._check_box.setToolTip(
            format_tooltip("A model learns from your labels while you work, and suggests the next.")
        )
        self._check_box.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        review_button = ShortcutButton(review_label_issues)
        review_button.set_content("Check my labels", get_shortcut_text("check_labels"))
        self.plot = LearningCurvePlot()
        control_row = create_row(self._check_box, STRETCH, review_button, spacing=0)
        self._download_button = create_button(
            "Get better suggestions…", lambda: controller.offer_download(self), "sparkle", "quiet"
        )
        self._download_button.setToolTip(format_tooltip("A pretrained model, downloaded once, needs few or no labels."))
        self._download_button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self._error_label = create_label(role="muted", wrap=True)
        self.setLayout(create_column(control_row, self._download_button, self._error_label, self.plot, spacing=2))
        self._show_pretrained_status()

    def show_model(self) -> None:
        self.plot.show_curve(self._controller.learning_curve if self._controller.is_enabled else [])
        self._show_pretrained_status()

    def _show_pretrained_status(self) -> None:
        self._download_button.setVisible(bool(self._controller.offered_models))
        self._error_label.setText(error_message := self._controller.model_error)
        self._error_label.setVisible(bool(error_message))


class LearningCurvePlot(QWidget):
    """Plots the validation score against the number of labels, with the latest score beside the curve."""

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Quality against the number of labels")
        self.setToolTip(
            format_tooltip("Cross-validated on your labels. Once the line is flat, more labels add little.")
        )
        self.setFixedHeight(46)
        self.curve: Sequence[ValidationScore] = ()
        self.hide()

    def show_curve(self, curve: Sequence[ValidationScore]) -> None:
        if curve != self.curve:
            self.curve = curve
            self.setAccessibleDescription(", ".join(f"{score.value_text} at {score.label_count}" for score in curve))
            self.setVisible(bool(curve))
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self.curve:
            return
        colors, latest_score, font = theme.get_colors(), self.curve[-1], self.font()
        plot_rect, align_right = QRectF(4, 5, self.width() - 84, self.height() - 22), Qt.AlignmentFlag.AlignRight
        max_value = max(1, *(score.value for score in self.curve))
        points = [
            QPointF(
                plot_rect.left() + plot_rect.width() * score.label_count / latest_score.label_count,
                plot_rect.bottom() - plot_rect.height() * score.value / max_value,
            )
            for score in self.curve
        ]
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QColor(colors.border))
            painter.drawPolyline([plot_rect.topLeft(), plot_rect.bottomLeft(), plot_rect.bottomRight()])
            painter.setPen(QPen(QColor(colors.accent_text), 1.6))
            painter.setBrush(QColor(colors.accent_text))
            painter.drawPolyline(points)
            painter.drawEllipse(points[-1], 2.5, 2.5)
            painter.setPen(QColor(colors.text))
            painter.drawText(QRectF(0, 0, self.width(), 20), align_right, latest_score.value_text)
            font.setPixelSize(11)
            painter.setFont(font)
            painter.setPen(QColor(colors.muted))
            painter.drawText(QRectF(0, 20, self.width(), 16), align_right, latest_score.metric)
            axis_rect = QRectF(plot_rect.left(), plot_rect.bottom() + 2, plot_rect.width(), 15)
            painter.drawText(axis_rect, Qt.AlignmentFlag.AlignLeft, "0")
            painter.drawText(axis_rect, align_right, format_count(latest_score.label_count, "label"))
