"""The page header: one tab per layer with its status in the open document, and the queue navigation."""

from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QWidget

from ....engine.active_learning.suggestions import QueryStrategy
from ....engine.domain import Document, Layer
from ...actions import get_shortcut_text
from ...widgets.controls import (
    STRETCH,
    ComboBox,
    create_button,
    create_icon_button,
    create_label,
    create_row,
    escape_mnemonics,
    format_tooltip,
)
from ...widgets.shortcut_button import ShortcutButton
from .document_queue import DocumentQueue

_MAX_QUEUE_TITLE_WIDTH = 170
_STRATEGY_TITLES = {
    QueryStrategy.REPRESENTATIVE: "Next: representative",
    QueryStrategy.UNCERTAINTY: "Next: most to learn",
    QueryStrategy.RANDOM: "Next: at random",
    QueryStrategy.IMPORT_ORDER: "Next: as imported",
}


class Header(QWidget):
    layer_selected = Signal(object)
    step_requested = Signal(int)
    next_unfinished_requested = Signal()
    leave_queue_requested = Signal()
    strategy_selected = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self._layer_tabs = {layer: ShortcutButton(partial(self.layer_selected.emit, layer)) for layer in Layer}
        self._leave_button = create_button("Leave this queue", self.leave_queue_requested.emit, "x", "quiet")
        self._strategy_combo: ComboBox = ComboBox(
            "Order of the texts", _STRATEGY_TITLES, lambda: self.strategy_selected.emit(self._strategy_combo.value)
        )
        self._strategy_combo.setToolTip(
            format_tooltip("Which text Enter opens next. Each layer has an order of its own.")
        )
        self._strategy_combo.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self._position_label = create_label(role="muted")
        self._step_buttons = {
            -1: create_icon_button("caret-left", "Previous text", partial(self.step_requested.emit, -1)),
            1: create_icon_button("caret-right", "Next text", partial(self.step_requested.emit, 1)),
        }
        unfinished_button = create_icon_button(
            "caret-double-right", "Next unfinished text", self.next_unfinished_requested.emit
        )
        shortcuts = {
            self._step_buttons[-1]: get_shortcut_text("step_document", 0),
            self._step_buttons[1]: get_shortcut_text("step_document", 1),
            unfinished_button: get_shortcut_text("open_next_unfinished"),
        }
        for button, shortcut in shortcuts.items():
            button.setToolTip(format_tooltip(f"{button.accessibleName()} ({shortcut})"))
            button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        queue_controls = self._leave_button, self._strategy_combo, self._position_label, *shortcuts.keys()
        self.setLayout(create_row(*self._layer_tabs.values(), STRETCH, *queue_controls, spacing=3))

    def show_state(
        self, document: Document, current_layer: Layer, queue: DocumentQueue, strategy: QueryStrategy | None
    ) -> None:
        """Display the layer statuses of `document` and the position in `queue`. A `strategy` of None is hidden."""
        self._strategy_combo.set_value(strategy)
        self._strategy_combo.setVisible(bool(strategy) and not queue.title)
        for layer, tab in self._layer_tabs.items():
            status = document.get_annotation_set(layer).status
            tab.set_content(layer.title(), get_shortcut_text(f"layer_{layer}"), "", layer is current_layer, status)
        self._position_label.setText(f"{queue.current_index + 1:,} of {len(queue.document_ids):,} ")
        for step, button in self._step_buttons.items():
            button.setEnabled(queue.can_step(step))
        elided_title = self.fontMetrics().elidedText(queue.title, Qt.TextElideMode.ElideRight, _MAX_QUEUE_TITLE_WIDTH)
        self._leave_button.setText(escape_mnemonics(elided_title))
        self._leave_button.setToolTip(format_tooltip(f"Going through: {queue.title}. Click to go back to all texts."))
        self._leave_button.setVisible(bool(queue.title))
