"""The controls that mark layers as finished, so that training treats their annotations as complete."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from .....engine.domain import Layer, Status
from .....engine.editing import edits
from ....actions import get_shortcut_text
from ....widgets.controls import create_button, create_row, format_tooltip
from ....widgets.shortcut_button import ShortcutButton
from .editor import Editor

_STATUS_TITLES = {Status.UNSEEN: "Not started", Status.STARTED: "Not finished", Status.FINISHED: "Finished"}


class CompletionBar(QWidget):
    """Displays the status of the current layer, and the button that finishes it and calls `advance_queue`."""

    def __init__(self, editor: Editor, advance_queue: Callable[[], object]) -> None:
        super().__init__()
        self._editor, self._state, self._advance_queue = editor, editor.state, advance_queue
        self._status_button = ShortcutButton(self.toggle_finished)
        self._finish_button = create_button("Finish and next", self.finish_and_advance, "key-return", "primary")
        self._finish_button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setLayout(create_row(self._status_button, self._finish_button))
        editor.refreshed.connect(self._update_buttons)

    def finish_and_advance(self) -> None:
        if self._finish_layers(self._get_layers_to_finish()):
            self._advance_queue()

    def toggle_finished(self) -> None:
        layer = self._editor.tool.layer
        annotation_set = self._state.document.get_annotation_set(layer)
        if annotation_set.is_finished and not annotation_set.labels_added_later:
            self._state.edit_document(f"Reopen {layer}", layer, partial(edits.reopen_layer, layer=layer))
            self._state.edited_layers.discard(layer)  # Reopened on purpose: do not finish it implicitly, or warn.
        else:
            self._finish_layers([layer])
        self._editor.show_document()

    def warn_if_unfinished(self) -> None:
        """Show a message if the open document has edited, unfinished layers. Call it before opening another one."""
        if not (unfinished_layers := self._state.get_unfinished_edited_layers()):
            return
        action = None
        if layers := self._get_reviewed_layers():
            description, edit = f"Finish {_format_layers(layers)}", partial(edits.finish_layers, layers=layers)
            finish_layers = partial(
                self._state.session.project.documents.edit, description, self._state.document.id, edit
            )
            action = "Finish it" if layers == unfinished_layers else description, finish_layers
        message = (
            f"The text you left is unfinished in {_format_layers(unfinished_layers)}, so training learns less from it."
        )
        self._editor.show_message(message, action)

    def _get_layers_to_finish(self) -> list[Layer]:
        """Return the current layer and the reviewed layers, in the order of `Layer`."""
        reviewed_layers = self._get_reviewed_layers()
        return [layer for layer in Layer if layer is self._editor.tool.layer or layer in reviewed_layers]

    def _get_reviewed_layers(self) -> list[Layer]:
        """Return the edited, unfinished layers without pending suggestions, which finishing would make negatives."""
        state = self._state
        return [
            layer
            for layer in state.get_unfinished_edited_layers()
            if not state.suggestion_controller.has_pending_suggestions(state.document, layer)
        ]

    def _finish_layers(self, layers: list[Layer]) -> bool:
        """Mark `layers` as finished, and return whether that was possible: the score layer requires a score."""
        if Layer.SCORE in layers and self._state.document.score is None:
            next_shortcut = get_shortcut_text("step_document", 1)
            self._editor.show_message(f"Give this text a score first, or skip it with {next_shortcut}.")
            return False
        self._editor.tool.edit_document(f"Finish {_format_layers(layers)}", partial(edits.finish_layers, layers=layers))
        return True

    def _update_buttons(self) -> None:
        annotation_set = self._state.document.get_annotation_set(self._editor.tool.layer)
        if annotation_set.labels_added_later:
            title, status = "Finished before a new label", Status.STARTED
        else:
            title, status = _STATUS_TITLES[annotation_set.status], annotation_set.status
        self._status_button.set_content(title, get_shortcut_text("toggle_finished"), status=status)
        layers = self._get_layers_to_finish()
        self._finish_button.setText(
            " Finish and next" if len(layers) == 1 else f" Finish {len(layers)} layers and next"
        )
        self._finish_button.setToolTip(
            format_tooltip(f"Enter: finish {_format_layers(layers)}, so that training can rely on this text.")
        )


def _format_layers(layers: Sequence[Layer]) -> str:
    """Return `layers` as an English list, such as "entities, clauses and score"."""
    return " and ".join(filter(None, (", ".join(layers[:-1]), layers[-1])))
