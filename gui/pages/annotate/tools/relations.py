"""The tool for relations: draws labeled arcs between the spans of one layer."""

from bisect import bisect_left
from dataclasses import replace

from .....engine.active_learning.suggestions import get_annotation_offsets
from .....engine.domain import SPAN_LAYERS, Annotation, Layer, Relation, SpanOffsets
from .....engine.editing import edits
from .....engine.utils.pluralize import pluralize
from ....widgets.text_view import AnnotatedTextView, Arc, Focus, Hit, Scene, build_scene
from ..state import AnnotationState
from .base import Command, Handler, Tool

_SPAN_LAYER_KEY = "between"


class RelationTool(Tool):
    """The focused arc runs from the selected source to the current span, or else from the current span backward."""

    def __init__(self, layer: Layer, state: AnnotationState, view: AnnotatedTextView) -> None:
        stored_layer = state.session.get_view_state(_SPAN_LAYER_KEY)
        self.span_layer = Layer(stored_layer) if stored_layer in SPAN_LAYERS else Layer.CLAUSES
        super().__init__(layer, state, view)

    def reset_state(self) -> None:
        self._current_offsets: SpanOffsets | None = None
        self._source_offsets: SpanOffsets | None = None
        self._span_offsets: list[SpanOffsets] = []
        self._unlabeled_arc: tuple[SpanOffsets, SpanOffsets] | None = None
        self._press_hit, self._is_dragging = Hit(0, 0), False
        span_layers = {relation.span_layer for relation in self.state.document.relations}
        if span_layers and self.span_layer not in span_layers:
            self.span_layer = span_layers.pop()

    @property
    def segment_layer(self) -> Layer | None:
        return None if self.span_layer.spec.allows_overlap else self.span_layer

    @property
    def focused_endpoints(self) -> tuple[SpanOffsets, SpanOffsets] | None:
        """The source and the target of the relation that `apply_label` would create."""
        if not self._current_offsets or self._current_offsets == self._source_offsets:
            return None
        if self._source_offsets:
            return self._source_offsets, self._current_offsets
        index = bisect_left(self._span_offsets, self._current_offsets)
        return (self._current_offsets, self._span_offsets[index - 1]) if index else None

    def get_handlers(self) -> dict[str, Handler]:
        return super().get_handlers() | {
            "delete_annotation": self.delete_relation,
            "start_relation": self.toggle_source,
            "cancel": self.clear_source,
            "move_by_word": self.move_to_span,
            "move_by_line": self.move_to_span,
            "select_by_word": self.extend_arc,
            "select_by_line": self.extend_arc,
        }

    def get_focused_offsets(self) -> tuple[SpanOffsets, ...]:
        return tuple(sorted(self.focused_endpoints or ()))

    def focus_annotation(self, annotation: Annotation) -> None:
        assert isinstance(annotation, Relation)
        self._source_offsets, self._current_offsets = None, max(annotation.source, annotation.target)
        if self.get_focused_offsets() != get_annotation_offsets(annotation):
            self._source_offsets, self._current_offsets = annotation.source, annotation.target
        self.scroll_target = self._current_offsets[0]

    def on_document_changed(self, changed_offsets: SpanOffsets | None) -> None:
        spans = self.document.get_spans(self.span_layer)
        self._span_offsets = list(dict.fromkeys([(span.start, span.end) for span in spans]))
        if changed_offsets and changed_offsets in self._span_offsets:
            self._current_offsets, self._source_offsets, self.scroll_target = changed_offsets, None, changed_offsets[0]
        if self._current_offsets not in self._span_offsets:  # Start at the second span, which has a predecessor.
            self._current_offsets = self._span_offsets[:2][-1] if self._span_offsets else None
        if self._source_offsets not in self._span_offsets:
            self._source_offsets = None

    def build_scene(self) -> Scene:
        return build_scene(self.document, self.layer, self.state.labels, self.span_layer)

    def decorate_scene(self, scene: Scene) -> Scene:
        if not self._is_dragging:  # During a drag, a change of arcs could move the text under the pointer.
            has_arc = self._get_focused_relations() or self.focused_suggestion
            self._unlabeled_arc = None if has_arc else self.focused_endpoints
        if not self._unlabeled_arc:
            return scene
        return replace(scene, arcs=[*scene.arcs, Arc(*self._unlabeled_arc, "type?", is_tentative=True)])

    def get_focus(self) -> Focus:
        return Focus(
            mark_offsets=self._current_offsets, source_offsets=self._source_offsets, arc_offsets=self.focused_endpoints
        )

    def get_hint(self) -> str:
        if len(self._span_offsets) < 2:
            plural_noun, count_text = pluralize(self.span_layer.spec.noun), "one" if self._span_offsets else "none"
            return f"A relation joins two {plural_noun}, and this text has {count_text} so far."
        if self._source_offsets and not self.focused_endpoints:
            return "Now move to where the arc should point, or click there."
        if self._get_focused_relations():
            return "A digit changes this relation's type."
        return "A digit gives the dashed arc its type. For another arc, drag from one to the other or use Shift+arrows."

    def get_commands(self) -> list[Command]:
        return [
            Command(f"layer_{self.layer}", f"Between {pluralize(self._get_next_span_layer().spec.noun)}"),
            Command("start_relation", "Start here", len(self._span_offsets) > 1),
            Command("delete_annotation", "Delete", bool(self._get_focused_relations())),
        ]

    def get_focused_labels(self) -> set[str | None]:
        return {relation.label for relation in self._get_focused_relations()}

    def apply_label(self, label_name: str) -> None:
        if not (endpoints := self.focused_endpoints):
            return
        suggestion = None if self._source_offsets else self.focused_suggestion
        if suggestion and isinstance(suggestion.annotation, Relation):  # Keep the suggested direction.
            endpoints = suggestion.annotation.source, suggestion.annotation.target
        relation = Relation(*endpoints, label_name, self.span_layer)
        self.edit_document(
            f"Relate as {label_name}", lambda document: edits.set_relation(document, relation), label_count=1
        )
        if self._source_offsets:
            self.clear_source()
        else:
            self.move_to_span(1)

    def delete_relation(self) -> None:
        if relations := self._get_focused_relations():
            self.edit_document(
                f"Delete {relations[0].label}",
                lambda document: edits.remove_annotations(document, relations, self.layer),
            )

    def switch_span_layer(self) -> None:
        """Set `span_layer` to the next element of `SPAN_LAYERS`, cyclically."""
        self.span_layer, self._current_offsets, self._source_offsets = self._get_next_span_layer(), None, None
        self.state.session.set_view_state(_SPAN_LAYER_KEY, self.span_layer)

    def toggle_source(self) -> None:
        self._source_offsets = None if self._source_offsets == self._current_offsets else self._current_offsets

    def clear_source(self) -> None:
        self._source_offsets = None

    def move_to_span(self, direction: int) -> None:
        if self._current_offsets:
            index = bisect_left(self._span_offsets, self._current_offsets) + direction
            self._current_offsets = self._span_offsets[min(max(index, 0), len(self._span_offsets) - 1)]
            self.scroll_target = self._current_offsets[0]

    def extend_arc(self, direction: int) -> None:
        """Move the target in `direction`; the current span becomes the source if none is selected."""
        self._source_offsets = self._source_offsets or self._current_offsets
        self.move_to_span(direction)

    def move_to_boundary(self, direction: int) -> None:
        self.move_to_span(direction * len(self._span_offsets))

    def on_mouse_press(self, hit: Hit) -> None:
        if hit.arc:
            self._source_offsets, self._current_offsets = hit.arc.source, hit.arc.target
        elif hit.mark:
            is_target = hit.extend_selection or self._source_offsets == self._current_offsets
            self._source_offsets = (self._source_offsets or self._current_offsets) if is_target else None
            self._current_offsets = hit.mark.offsets
        self._press_hit = hit
        self._is_dragging = bool(hit.mark)

    def on_mouse_drag(self, hit: Hit) -> None:
        if self._press_hit.mark and hit.mark:
            self._source_offsets, self._current_offsets = self._press_hit.mark.offsets, hit.mark.offsets

    def on_mouse_release(self, hit: Hit) -> None:
        self._is_dragging = False
        pressed_item = self._press_hit.arc or self._press_hit.mark
        self.is_popup_requested = bool(self._source_offsets and self.focused_endpoints and pressed_item)

    def _get_focused_relations(self) -> list[Relation]:
        source, target = self.focused_endpoints or (None, None)
        outgoing = [relation for relation in self.document.relations if relation.source == source]
        return [
            relation for relation in outgoing if relation.target == target and relation.span_layer is self.span_layer
        ]

    def _get_next_span_layer(self) -> Layer:
        return SPAN_LAYERS[(SPAN_LAYERS.index(self.span_layer) + 1) % len(SPAN_LAYERS)]
