"""The base class of the editor tools."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from .....engine.active_learning.suggestions import (
    Suggestion,
    accept_suggestions,
    format_label,
    get_annotation_offsets,
)
from .....engine.domain import Annotation, Document, Layer, SpanOffsets
from .....engine.editing.edits import apply_proposed_clauses
from ....actions import get_digit_shortcut
from ....widgets.label_descriptions import describe_label
from ....widgets.text_view import AnnotatedTextView, Focus, Hit, Scene, build_scene
from ..state import AnnotationState

MAX_OPTION_COUNT = 10
_SCROLL_STEP_PIXELS = 96

type Handler = Callable[..., None]


class Command(NamedTuple):
    """A button below the text that triggers an action of `ACTIONS`."""

    action: str
    title: str
    is_enabled: bool = True


class LabelOption(NamedTuple):
    """A button above the text that applies a label or a score."""

    title: str
    shortcut: str = ""
    color: str = ""
    is_selected: bool = False
    tooltip: str = ""


class Tool:
    """Handles the keyboard and mouse input for `layer`: holds the focus in the text, and edits through `state`.

    In all methods, `direction` is -1 for backward and 1 for forward.
    """

    accept_all_title = "Accept all"

    def __init__(self, layer: Layer, state: AnnotationState, view: AnnotatedTextView) -> None:
        self.layer, self.state, self.view = layer, state, view
        self.scroll_target: int | None = None
        """The offset that the next refresh scrolls into view."""
        self.is_popup_requested = False
        """Whether the next refresh shows the label popup, which follows a mouse selection."""
        self.suggestions: list[Suggestion] = []
        self.reset_state()

    @property
    def segment_layer(self) -> Layer | None:
        """The layer of segments that the tool works on, if any. Proposed clauses fill it while it is empty."""
        return None

    @property
    def document(self) -> Document:
        segment_layer = self.segment_layer
        return self.state.get_segmented_document(segment_layer) if segment_layer else self.state.document

    @property
    def focused_suggestion(self) -> Suggestion | None:
        focused_offsets = self.get_focused_offsets() if self.suggestions else ()
        for suggestion in self.suggestions:
            if get_annotation_offsets(suggestion.annotation) == focused_offsets:
                return suggestion
        return None

    def get_handlers(self) -> dict[str, Handler]:
        """Return the handler of each supported action: those of `ACTIONS`, and the mouse events."""
        return {
            "apply_label": self.apply_label,
            "enter_digit": self.on_digit_key,
            "accept_suggestion": self.accept_suggestion,
            "accept_all_suggestions": self.accept_all_suggestions,
            "reject_suggestion": self.reject_suggestion,
            "move_by_line": self.move_by_line,
            "move_to_boundary": self.move_to_boundary,
            "mouse_press": self.on_mouse_press,
            "mouse_drag": self.on_mouse_drag,
            "mouse_release": self.on_mouse_release,
            "double_click": self.on_double_click,
        }

    def get_focused_offsets(self) -> tuple[SpanOffsets, ...]:
        """Return the focus in the format of `get_annotation_offsets`."""
        return ()

    def focus_annotation(self, annotation: Annotation) -> None:
        """Move the focus to the suggested `annotation`."""

    def reset_state(self) -> None:
        """Reset the focus for a newly opened document."""

    def on_document_changed(self, changed_offsets: SpanOffsets | None) -> None:
        """Adapt the focus to the changed document. `changed_offsets` locates an undo or an external change."""

    def build_scene(self) -> Scene:
        return build_scene(self.document, self.layer, self.state.labels)

    def decorate_scene(self, scene: Scene) -> Scene:
        """Return `scene` with the elements that depend on the focus."""
        return scene

    def get_focus(self) -> Focus:
        return Focus()

    def get_hint(self) -> str:
        """Return the instruction that is displayed below the text."""
        raise NotImplementedError

    def get_commands(self) -> list[Command]:
        return []

    def get_focused_labels(self) -> set[str | None]:
        """Return the labels of the annotations in focus."""
        return set()

    def get_label_options(self) -> list[LabelOption]:
        """Return the options for the labels that have a shortcut or are in focus."""
        focused_labels = self.get_focused_labels()
        return [
            LabelOption(
                label.name, get_digit_shortcut(index), label.color, label.name in focused_labels, describe_label(label)
            )
            for index, label in enumerate(self.state.get_labels(self.layer))
            if index < MAX_OPTION_COUNT or label.name in focused_labels
        ]

    def apply_label(self, label_name: str) -> None:
        """Apply the `LabelOption` whose title is `label_name` to the focus."""
        raise NotImplementedError

    def on_digit_key(self, key_index: int) -> None:
        labels = self.state.get_labels(self.layer)
        if key_index < len(labels):
            self.apply_label(labels[key_index].name)

    def accept_suggestion(self) -> None:
        """Accept the focused suggestion, if any, and focus the next. A suggestion is never accepted without focus."""
        focused_offsets = self.get_focused_offsets()
        if suggestion := self.focused_suggestion:
            self._apply_suggestions([suggestion], f"Accept the suggestion {format_label(suggestion.annotation)}")
        self.focus_next_suggestion(focused_offsets)

    def accept_all_suggestions(self) -> None:
        if self.suggestions:
            self._apply_suggestions(self.suggestions, "Accept all suggestions")

    def reject_suggestion(self) -> None:
        if suggestion := self.focused_suggestion:
            self.state.reject_suggestion(self.layer, suggestion.annotation)
            self.focus_next_suggestion(get_annotation_offsets(suggestion.annotation))

    def focus_next_suggestion(self, start_offsets: tuple[SpanOffsets, ...]) -> None:
        """Focus the first suggestion at or after `start_offsets`, wrapping around at the end of the text."""

        def get_sort_key(suggestion: Suggestion) -> tuple[bool, tuple[SpanOffsets, ...]]:
            offsets = get_annotation_offsets(suggestion.annotation)
            return offsets < start_offsets, offsets

        if self.suggestions:
            self.focus_annotation(min(self.suggestions, key=get_sort_key).annotation)

    def move_by_line(self, direction: int) -> None:
        scroll_bar = self.view.verticalScrollBar()
        scroll_bar.setValue(scroll_bar.value() + _SCROLL_STEP_PIXELS * direction)

    def move_to_boundary(self, direction: int) -> None:
        """Move to the start or the end of the text, depending on `direction`."""
        self.scroll_target = len(self.document.text) if direction > 0 else 0

    def on_mouse_press(self, hit: Hit) -> None: ...

    def on_mouse_drag(self, hit: Hit) -> None: ...

    def on_mouse_release(self, hit: Hit) -> None: ...

    def on_double_click(self, hit: Hit) -> None: ...

    def edit_document(self, description: str, edit: Callable[[Document], Document], label_count: int = 0) -> None:
        """Call `AnnotationState.edit_document` for `layer`, storing any proposed segments in the same undo step."""
        segment_layer, displayed_document = self.segment_layer, self.document
        has_proposed_segments = displayed_document is not self.state.document

        def apply_edit(document: Document) -> Document:
            if segment_layer and has_proposed_segments:
                document = apply_proposed_clauses(document, displayed_document.get_spans(segment_layer), segment_layer)
            return edit(document)

        self.state.edit_document(description, self.layer, apply_edit, label_count)

    def _apply_suggestions(self, suggestions: Sequence[Suggestion], description: str) -> None:
        annotations, multilabel = [suggestion.annotation for suggestion in suggestions], self.state.settings.multilabel
        self.edit_document(
            description,
            lambda document: accept_suggestions(document, self.layer, annotations, multilabel),
            len(annotations),
        )
