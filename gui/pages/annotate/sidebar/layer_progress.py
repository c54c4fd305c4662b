"""Progress bars with the number of finished documents per layer."""

from collections.abc import Callable

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from .....engine.domain import Document, Layer, Status
from .... import theme
from ....jobs import LatestRequest
from ....project_session import ProjectSession
from ....widgets.shortcut_button import FINISHED_COLOR, STARTED_COLOR

_ROW_HEIGHT = 19
_ALIGN_LEFT = Qt.AlignmentFlag.AlignVCenter
_ALIGN_RIGHT = Qt.AlignmentFlag.AlignVCenter | Qt.AlignmentFlag.AlignRight


class LayerProgressWidget(QWidget):
    """Counts the statuses of the corpus in the background, and updates the counts incrementally for single edits."""

    def __init__(self, session: ProjectSession, on_counts_changed: Callable[[], object]) -> None:
        super().__init__()
        self.setAccessibleName("Finished texts by layer")
        self.setFixedHeight(_ROW_HEIGHT * len(Layer))
        self.status_counts = {layer: dict.fromkeys(Status, 0) for layer in Layer}
        self.layer = Layer.ENTITIES
        self._corpus, self._on_counts_changed = session.project.corpus, on_counts_changed
        self._count_request = LatestRequest(session.view_queue)
        self._has_current_counts = False

    def request_counts(self) -> None:
        self._has_current_counts = False
        self._count_request.submit_request("Counting", lambda progress: self._corpus.count_statuses(), self._set_counts)

    def apply_document_change(self, before: Document, after: Document) -> None:
        """Update the counts for one document that changed from `before` to `after`."""
        for layer in Layer:
            old_status, new_status = before.get_annotation_set(layer).status, after.get_annotation_set(layer).status
            if old_status is new_status:
                continue
            if not self._has_current_counts:  # The running query may or may not include this change.
                self.request_counts()
                return
            self.status_counts[layer][old_status] -= 1
            self.status_counts[layer][new_status] += 1
            self._show_counts()

    def paintEvent(self, event: QPaintEvent) -> None:
        colors, font_metrics = theme.get_colors(), self.fontMetrics()
        total_count = max(sum(self.status_counts[self.layer].values()), 1)
        bar_left = max(font_metrics.horizontalAdvance(layer.title()) for layer in Layer) + 10
        max_bar_width = self.width() - bar_left - font_metrics.horizontalAdvance(f"{total_count:,}") - 10
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for index, (layer, counts) in enumerate(self.status_counts.items()):
                row_rect = QRectF(0, index * _ROW_HEIGHT, self.width(), _ROW_HEIGHT)
                finished_count = counts[Status.FINISHED]
                painter.setPen(QColor(colors.text if layer is self.layer else colors.muted))
                painter.drawText(row_rect, _ALIGN_LEFT, layer.title())
                painter.drawText(row_rect, _ALIGN_RIGHT, f"{finished_count:,}")
                painter.setPen(Qt.PenStyle.NoPen)
                for count, color in (
                    (total_count, colors.hover),
                    (finished_count + counts[Status.STARTED], STARTED_COLOR),
                    (finished_count, FINISHED_COLOR),
                ):
                    if count:
                        painter.setBrush(QColor(color))
                        bar_width = max(max_bar_width * count / total_count, 6)
                        painter.drawRoundedRect(QRectF(bar_left, row_rect.center().y() - 3, bar_width, 6), 3, 3)

    def _set_counts(self, status_counts: dict[Layer, dict[Status, int]]) -> None:
        self.status_counts, self._has_current_counts = {layer: status_counts[layer] for layer in Layer}, True
        self._show_counts()

    def _show_counts(self) -> None:
        self.setAccessibleDescription(
            ", ".join(f"{layer}: {counts[Status.FINISHED]}" for layer, counts in self.status_counts.items())
        )
        self.update()
        self._on_counts_changed()
