"""The sidebar's cards: progress, the sentiment plot, the guidelines, and the note and flag of the open document."""

from collections.abc import Callable

from msgspec.structs import replace
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLayout, QWidget

from .....engine.domain import Layer, Status
from .....engine.utils.pluralize import format_count
from .... import theme
from ....actions import get_shortcut_text
from ....widgets.controls import (
    STRETCH,
    create_button,
    create_column,
    create_icon_button,
    create_label,
    create_row,
    format_tooltip,
)
from ....widgets.label_descriptions import LabelDescriptionList
from ....widgets.panels import Card, create_scroll_area
from ....widgets.shortcut_button import STARTED_COLOR, ShortcutButton
from ..state import AnnotationState
from .layer_progress import LayerProgressWidget
from .model_panel import ModelPanel
from .note import NoteEditor
from .sentiment_plot import SentimentPlot

_WIDTH = 284
_FLAG_COLOR = "#D55E00"
_GUIDELINES_PLACEHOLDER = "Write down how you decide the hard cases, and it stays in sight here."


class Sidebar(QWidget):
    def __init__(
        self,
        state: AnnotationState,
        open_started_queue: Callable[[], object],
        review_label_issues: Callable[[], object],
    ) -> None:
        super().__init__()
        self._state = state
        self.layer_progress = LayerProgressWidget(state.session, self._update_started_button)
        self._rate_label = create_label(role="muted")
        self._started_button = create_button("Go through the unfinished texts", open_started_queue, role="quiet")
        self._started_button.setIcon(theme.get_icon("circle-half", STARTED_COLOR))
        self._started_button.setToolTip(format_tooltip("Training learns what is not there only from finished texts."))
        self._started_button.hide()
        self.model_panel = ModelPanel(state.suggestion_controller, review_label_issues)
        self.sentiment_plot = SentimentPlot()
        self._sentiment_card = _create_card("Sentiment flow", self.sentiment_plot)
        self._guidelines_label = create_label(wrap=True)
        self._description_list = LabelDescriptionList()
        guidelines_area = create_scroll_area(create_column(self._description_list, self._guidelines_label, STRETCH))
        guidelines_area.setAccessibleName("Guidelines")
        guidelines_area.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        guidelines_area.setMinimumHeight(24)
        edit_button = create_icon_button(
            "pencil-simple", "Edit the guidelines", lambda: state.session.trigger_action("settings")
        )
        self._id_label = create_label(role="muted")
        self._flag_button = ShortcutButton(self.toggle_flag)
        self.note_editor = NoteEditor(state)
        progress_header = create_row(create_label("Finished", "heading"), STRETCH, self._rate_label)
        cards = create_column(
            _create_card("", progress_header, self.layer_progress, self._started_button, self.model_panel),
            self._sentiment_card,
            _create_card("", create_row(create_label("Guidelines", "heading"), STRETCH, edit_button), guidelines_area),
            _create_card("", create_row(self._id_label, STRETCH, self._flag_button), self.note_editor),
            spacing=8,
        )
        cards.setStretch(2, 1)
        for button in (edit_button, self._started_button):
            button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setLayout(create_column(create_scroll_area(cards)))
        self.setFixedWidth(_WIDTH)

    def show_guidelines(self) -> None:
        guidelines = self._state.settings.guidelines
        self._guidelines_label.setText(guidelines or _GUIDELINES_PLACEHOLDER)
        self._guidelines_label.setEnabled(bool(guidelines))
        self._description_list.show_labels(self._state.get_labels(self.layer_progress.layer))

    def show_layer(self, layer: Layer) -> None:
        self.layer_progress.layer = layer
        self.layer_progress.update()
        self._sentiment_card.setVisible(layer is Layer.CLAUSES)
        self.show_guidelines()
        self._update_started_button()

    def show_document(self) -> None:
        document = self._state.document
        self._id_label.setText(self.fontMetrics().elidedText(document.id, Qt.TextElideMode.ElideMiddle, _WIDTH - 140))
        title, color = ("Flagged", _FLAG_COLOR) if document.flag else ("Flag", "")
        self._flag_button.set_content(title, get_shortcut_text("toggle_flag"), color, document.flag)
        self.note_editor.show_note()
        self._update_started_button()

    def show_labeling_rate(self) -> None:
        rate = self._state.labeling_rate
        if labels_per_minute := rate.labels_per_minute:
            self._rate_label.setText(f"{labels_per_minute:,.0f} labels a minute")
        else:
            self._rate_label.setText(format_count(rate.label_count, "label") if rate.label_count else "")

    def toggle_flag(self) -> None:
        is_flagged = not self._state.document.flag
        description = "Flag the text" if is_flagged else "Take off the flag"
        self._state.edit_document(description, None, lambda document: replace(document, flag=is_flagged))

    def _update_started_button(self) -> None:
        """Display the number of started documents in the current layer, excluding the open document."""
        layer = self.layer_progress.layer
        started_count = self.layer_progress.status_counts[layer][Status.STARTED]
        started_count -= self._state.document.get_annotation_set(layer).status is Status.STARTED
        self._started_button.setText(f"{format_count(started_count, 'text')} left unfinished")
        self._started_button.setVisible(started_count > 0)


def _create_card(title: str, *items: QWidget | QLayout) -> Card:
    card = Card(title, *items)
    card.body.setContentsMargins(14, 10, 14, 12)
    card.body.setSpacing(6)
    return card
