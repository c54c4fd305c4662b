"""The editor card: the label bar, the text view, and a hint with commands. It routes input to the current tool."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QApplication, QFrame, QSizePolicy, QWidget

from .....engine.active_learning.suggestions import Suggestion, format_label
from .....engine.domain import Layer, SpanOffsets
from ....actions import bind_action, bind_indexed_action, get_shortcut_text
from ....key_translation import ACCEPTS_MINUS
from ....widgets.controls import STRETCH, create_column, create_label, create_row
from ....widgets.panels import Card, NotificationAction
from ....widgets.shortcut_button import ShortcutButton
from ....widgets.text_view import AnnotatedTextView, Scene, add_tentative_annotations
from ..state import AnnotationState
from ..tools import TOOL_CLASSES
from ..tools.base import Command
from ..tools.document_labels import ScoreTool
from ..tools.relations import RelationTool
from .label_bar import LabelBar, LabelPopup, ScoreSlider
from .label_picker import LabelPickerDialog
from .suggestion_bar import SUGGESTION_ACTIONS, SuggestionBar

_TOOL_SPECIFIC_ACTIONS = (
    "select_next_name",
    "label_all_occurrences",
    "split_segment",
    "merge_segments",
    "start_relation",
    "delete_annotation",
)
"""Enabled only for the tools that handle them, because several share a shortcut."""
_DIRECTIONAL_ACTIONS = (
    "move_by_word",
    "move_by_character",
    "move_by_line",
    "move_to_boundary",
    "move_to_span",
    "select_by_word",
    "select_by_line",
    "select_by_character",
    "move_span_start",
    "move_span_end",
)
"""Actions with two shortcuts: backward and forward."""
_MAX_COMMAND_COUNT = 3
_MAX_ACCESSIBLE_TEXT_LENGTH = 500
_ZOOM_RANGE = range(-4, 17)


class Editor(Card):
    refreshed = Signal()
    """Emitted after the widgets have been updated, for example after each key press and click."""
    label_added = Signal(str)
    document_completed = Signal()
    """Emitted when the open document needs no further input."""

    def __init__(self, state: AnnotationState, shortcut_scope: QWidget) -> None:
        """Create the editor. Label shortcuts work anywhere in `shortcut_scope`, navigation keys only in `view`."""
        super().__init__("")
        self.state = state
        self.view = AnnotatedTextView("Text")
        self._tools = {layer: TOOL_CLASSES[layer.spec.annotation_type](layer, state, self.view) for layer in Layer}
        self.tool = self._tools[Layer.ENTITIES]
        self._scene = Scene()
        apply_label = partial(self.dispatch_action, "apply_label")
        self._label_bar, self._score_slider = LabelBar(apply_label, self._pick_label), ScoreSlider(apply_label)
        self._label_popup = LabelPopup(self.view.viewport(), apply_label, self._pick_label)
        self._suggestion_bar = SuggestionBar(self._dispatch_suggestion_action)
        self._hint_label = create_label(role="muted")
        self._hint_label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self._hint_label.setIndent(7)
        self._commands: list[Command] = []
        self._command_buttons = [
            ShortcutButton(partial(self._run_command, index)) for index in range(_MAX_COMMAND_COUNT)
        ]
        self.footer_layout = create_row(*self._command_buttons, STRETCH, spacing=4)
        self._build_layout()
        self._bind_input(shortcut_scope)
        self.view.set_zoom(state.session.get_view_state("zoom") or 0)

    def on_document_opened(self) -> None:
        for tool in self._tools.values():
            tool.reset_state()
        self.view.verticalScrollBar().setValue(0)
        self.show_document(self.state.find_change_since_last_visit(self.tool.layer))

    def set_layer(self, layer: Layer) -> None:
        self.tool = self._tools[layer]
        handlers = self.tool.get_handlers()
        for name, action in self._tool_specific_actions.items():
            action.setEnabled(name in handlers)

    def switch_span_layer(self) -> None:
        """In the relation layer, switch to the relations between the spans of the next span layer."""
        if isinstance(self.tool, RelationTool):
            self.tool.switch_span_layer()
            self.show_document()

    def update_scene(self, changed_offsets: SpanOffsets | None = None) -> None:
        """Rebuild the scene from the open document, without refreshing the widgets; focus `changed_offsets`, if any."""
        self._build_scene(self._get_suggestions(), changed_offsets)

    def show_document(self, changed_offsets: SpanOffsets | None = None) -> None:
        """Call `update_scene` with `changed_offsets`, and refresh the widgets."""
        self.update_scene(changed_offsets)
        self._refresh_widgets()

    def show_suggestions(self) -> None:
        """Display suggestions that arrived asynchronously, preserving the scroll position and the label popup."""
        scroll_bar = self.view.verticalScrollBar()
        self.tool.is_popup_requested, scroll_value = self._label_popup.isVisible(), scroll_bar.value()
        if (suggestions := self._get_suggestions()) != self.tool.suggestions:
            self._build_scene(suggestions)
        self._refresh_widgets()
        scroll_bar.setValue(scroll_value)

    def dispatch_action(self, action_name: str, *arguments: object) -> None:
        """Call the current tool's handler for `action_name` with `arguments`, if there is one; refresh the widgets."""
        if handler := self.tool.get_handlers().get(action_name):
            self.tool.is_popup_requested = False
            try:
                handler(*arguments)
            finally:
                self._refresh_widgets()

    def show_message(self, text: str, action: NotificationAction | None = None) -> None:
        """Show `text` as a notification. Triggering `action` returns the keyboard focus to `view`."""
        notifications = self.state.session.notifications

        def trigger_action(callback: Callable[[], object]) -> None:
            notifications.hide()
            self.view.setFocus()
            callback()

        notifications.show_message(text, "info", action and (action[0], partial(trigger_action, action[1])))

    def _build_layout(self) -> None:
        header = create_column(self._label_bar, self._score_slider)
        footer = create_column(self._hint_label, self.footer_layout, spacing=4)
        header.setContentsMargins(14, 10, 14, 10)
        footer.setContentsMargins(10, 8, 12, 10)
        self.body.setContentsMargins(0, 0, 0, 0)
        self.body.setSpacing(0)
        items = header, _create_separator(), self.view, _create_separator(), self._suggestion_bar, footer
        self.body.addLayout(create_column(*items, spacing=0))

    def _bind_input(self, shortcut_scope: QWidget) -> None:
        view = self.view
        view.pressed.connect(partial(self.dispatch_action, "mouse_press"))
        view.dragged.connect(partial(self.dispatch_action, "mouse_drag"))
        view.released.connect(partial(self.dispatch_action, "mouse_release"))
        view.double_clicked.connect(partial(self.dispatch_action, "double_click"))
        view.scrolled.connect(self._label_popup.hide)
        self._tool_specific_actions = {
            name: bind_action(view, name, partial(self.dispatch_action, name)) for name in _TOOL_SPECIFIC_ACTIONS
        }
        bind_action(view, "copy", self._copy_selection)
        for name in _DIRECTIONAL_ACTIONS:
            bind_indexed_action(view, name, partial(self._dispatch_directional_action, name))
        for name in ("enter_digit", "enter_score_symbol"):
            bind_indexed_action(shortcut_scope, name, partial(self.dispatch_action, name))
        for name in SUGGESTION_ACTIONS:
            bind_action(shortcut_scope, name, partial(self._dispatch_suggestion_action, name)).setAutoRepeat(False)
        bind_indexed_action(shortcut_scope, "zoom", self._step_zoom)
        bind_action(shortcut_scope, "find_label", self._pick_label)

    def _get_suggestions(self) -> list[Suggestion]:
        tool = self.tool
        span_layer = tool.span_layer if isinstance(tool, RelationTool) else None
        return self.state.suggestion_controller.get_suggestions(tool.document, tool.layer, span_layer)

    def _build_scene(self, suggestions: list[Suggestion], changed_offsets: SpanOffsets | None = None) -> None:
        tool = self.tool
        tool.suggestions = suggestions
        tool.on_document_changed(changed_offsets)
        proposals = [(suggestion.annotation, suggestion.confidence_text) for suggestion in suggestions]
        self._scene = add_tentative_annotations(tool.build_scene(), proposals, self.state.labels)

    def _refresh_widgets(self) -> None:
        tool, view, controller = self.tool, self.view, self.state.suggestion_controller
        if (scene := tool.decorate_scene(self._scene)) is not view.scene:
            view.show_scene(scene)
        view.show_focus(tool.get_focus())
        if tool.scroll_target is not None:
            view.ensure_visible(tool.scroll_target)
            tool.scroll_target = None
        self._refresh_label_options()
        self._suggestion_bar.setVisible(controller.is_enabled)
        self._suggestion_bar.show_suggestions(tool, controller.status_message)
        self._hint_label.setText(tool.get_hint())
        start, end = view.focus.selection or view.focus.mark_offsets or (0, 0)
        focused_text = scene.text[start:end][:_MAX_ACCESSIBLE_TEXT_LENGTH]
        view.setAccessibleDescription(", ".join([focused_text, *filter(None, tool.get_focused_labels())]))
        self._commands = tool.get_commands()
        for index, button in enumerate(self._command_buttons):
            button.setVisible(index < len(self._commands))
        for button, command in zip(self._command_buttons, self._commands, strict=False):
            button.set_content(command.title, get_shortcut_text(command.action))
            button.setEnabled(command.is_enabled)
        self.refreshed.emit()

    def _refresh_label_options(self) -> None:
        tool, focus, scale = self.tool, self.view.focus, self.state.settings.scale
        options, suggestion = tool.get_label_options(), tool.focused_suggestion
        is_score_tool = isinstance(tool, ScoreTool)
        uses_slider = is_score_tool and not options
        suggested_title = format_label(suggestion.annotation) if suggestion else None
        self._label_bar.set_options(options, tool.layer.spec.has_labels, suggested_title)
        self._label_bar.setVisible(not uses_slider)
        self.view.setProperty(ACCEPTS_MINUS, is_score_tool and scale.low < 0)
        self._score_slider.setVisible(uses_slider)
        if uses_slider:
            self._score_slider.show_score(scale, self.state.document.score)
        offsets = focus.selection or focus.mark_offsets
        if tool.is_popup_requested and offsets and (rects := self.view.get_rects(offsets)):
            self._label_popup.set_options(options)
            self._label_popup.show_beside(rects[-1])
        else:
            self._label_popup.hide()
        tool.is_popup_requested = False

    def _dispatch_suggestion_action(self, action_name: str) -> None:
        completes_document = (
            action_name == "accept_all_suggestions" and isinstance(self.tool, ScoreTool) and self.tool.suggestions
        )
        self.dispatch_action(action_name)
        if completes_document:
            self.document_completed.emit()

    def _dispatch_directional_action(self, action_name: str, key_index: int) -> None:
        self.dispatch_action(action_name, 1 if key_index else -1)

    def _run_command(self, index: int) -> None:
        action_name = self._commands[index].action
        if action_name == f"layer_{self.tool.layer}":
            self.switch_span_layer()
        else:
            self.dispatch_action(action_name)

    def _step_zoom(self, key_index: int) -> None:
        if (zoom := self.view.zoom + (1 if key_index else -1)) in _ZOOM_RANGE:
            self.view.set_zoom(zoom)
            self.state.session.set_view_state("zoom", zoom)

    def _copy_selection(self) -> None:
        focus, text = self.view.focus, self.state.document.text
        start, end = focus.selection or focus.mark_offsets or (0, len(text))
        QApplication.clipboard().setText(text[start:end])

    def _pick_label(self) -> None:
        """Apply the label that the user selects in `LabelPickerDialog`, adding it to the project if it is new."""
        layer = self.tool.layer
        labels = self.state.get_labels(layer)
        if layer.spec.has_labels and (label_name := LabelPickerDialog(self, labels).get_label_name()):
            is_new = all(label.name != label_name for label in labels)
            if is_new:
                self.state.session.project.labels.add(layer, label_name)
            self.dispatch_action("apply_label", label_name)
            if is_new:
                self.label_added.emit(label_name)


def _create_separator() -> QFrame:
    separator = QFrame()
    separator.setProperty("role", "card")  # At a height of one pixel, only the card's border is visible.
    separator.setFixedHeight(1)
    return separator
