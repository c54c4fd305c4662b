"""The view's input (`Scene` and `Focus`) and its output (`Hit`). Offsets are in code points."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from operator import attrgetter
from typing import NamedTuple

from msgspec import Struct

from ....engine.domain import PALETTE, Annotation, Document, Label, Layer, Relation, Span, SpanOffsets

_DEFAULT_COLOR = PALETTE[-1]
_ENDPOINT_GETTERS = attrgetter("source"), attrgetter("target")


class Mark(Struct, frozen=True, gc=False):
    """A highlighted span, with a chip that displays `title`."""

    start: int
    end: int
    title: str
    color: str = _DEFAULT_COLOR
    is_tentative: bool = False
    """True for a suggestion or an unlabeled segment, which is drawn with a dashed outline."""
    suffix: str = ""
    """Appended to `title` only if it fits, so that it causes no layout shift."""

    @property
    def offsets(self) -> SpanOffsets:
        return self.start, self.end


class Arc(Struct, frozen=True, gc=False):
    """An arrow between the chips of the marks with the offsets `source` and `target`."""

    source: SpanOffsets
    target: SpanOffsets
    title: str
    color: str = _DEFAULT_COLOR
    is_tentative: bool = False


@dataclass(frozen=True)
class Scene:
    text: str = ""
    marks: Sequence[Mark] = ()
    """Sorted by start."""
    arcs: Sequence[Arc] = ()
    layer: Layer | None = None
    """The layer of `marks`. Segments get one row each, other spans space above each line; None is plain text."""
    has_arc_layout: bool = False
    """Reserves space for arcs, so that the first arc causes no layout shift."""

    @property
    def has_row_layout(self) -> bool:
        return self.layer is not None and not self.layer.spec.allows_overlap

    def get_overlapping_marks(self, start: int, end: int) -> list[Mark]:
        start_index = bisect_right(self._cumulative_max_ends, start)
        end_index = bisect_left(self.marks, end, key=lambda mark: mark.start)
        return [mark for mark in self.marks[start_index:end_index] if mark.end > start]

    def get_arcs_at(self, offsets: SpanOffsets) -> list[Arc]:
        """Return the arcs whose source or target is `offsets`."""
        return [
            arc
            for key, arcs in zip(_ENDPOINT_GETTERS, self._sorted_arcs, strict=True)
            for arc in arcs[bisect_left(arcs, offsets, key=key) : bisect_right(arcs, offsets, key=key)]
        ]

    @cached_property
    def _sorted_arcs(self) -> list[list[Arc]]:
        return [sorted(self.arcs, key=key) for key in _ENDPOINT_GETTERS]

    @cached_property
    def _cumulative_max_ends(self) -> list[int]:
        return list(accumulate([mark.end for mark in self.marks], max))


@dataclass(frozen=True)
class Focus:
    """The selection, the caret and the highlighted annotations."""

    selection: SpanOffsets | None = None
    mark_offsets: SpanOffsets | None = None
    """Highlights the marks with these offsets or, in row layout, all marks within them."""
    source_offsets: SpanOffsets | None = None
    """Highlights one more mark: the source of an arc."""
    arc_offsets: tuple[SpanOffsets, SpanOffsets] | None = None
    caret: int | None = None
    handle_offsets: SpanOffsets | None = None
    """The span that has resize handles."""

    def contains_mark(self, mark: Mark, has_row_layout: bool) -> bool:
        offsets = self.mark_offsets
        if has_row_layout and offsets and offsets[0] <= mark.start and mark.end <= offsets[1]:
            return True
        return mark.offsets in (offsets, self.source_offsets)


class Hit(NamedTuple):
    """The result of a hit test at the mouse position."""

    caret_offset: int
    """The nearest boundary between two characters."""
    character_offset: int
    """The nearest character."""
    mark: Mark | None = None
    """The mark of the chip; otherwise the shortest mark at the character or, in row layout, the mark of the row."""
    is_on_chip: bool = False
    arc: Arc | None = None
    handle_index: int | None = None
    """0 for the start handle of the focused mark, 1 for its end handle."""
    by_character: bool = False
    """Whether Alt is pressed."""
    extend_selection: bool = False
    """Whether Shift is pressed."""


def build_scene(document: Document, layer: Layer, labels: Sequence[Label], span_layer: Layer | None = None) -> Scene:
    """Return the scene for the gold annotations of `layer`. With `span_layer`, `layer` holds relations on its spans."""
    mark_layer = span_layer or layer
    if not mark_layer.spec.has_spans:
        return Scene(document.text)
    mark_colors, arc_colors = _get_label_colors(labels, mark_layer), _get_label_colors(labels, layer)
    marks = [
        Mark(span.start, span.end, span.label or "", mark_colors.get(span.label, _DEFAULT_COLOR), not span.label)
        for span in document.get_spans(mark_layer)
    ]
    arcs = [
        Arc(relation.source, relation.target, relation.label, arc_colors.get(relation.label, _DEFAULT_COLOR))
        for relation in (document.relations if span_layer else ())
        if relation.span_layer is span_layer
    ]
    return Scene(document.text, marks, arcs, mark_layer, has_arc_layout=span_layer is not None)


def add_tentative_annotations(
    scene: Scene, proposals: Sequence[tuple[Annotation, str]], labels: Iterable[Label]
) -> Scene:
    """Return `scene` with the spans and relations of `proposals`, which are pairs of annotation and title suffix.

    In row layout, a proposal replaces only an unlabeled mark, because a row has one chip.
    """
    if not proposals:
        return scene
    colors = _get_label_colors(labels, Layer.RELATIONS if scene.has_arc_layout else scene.layer)
    existing_endpoints = {(arc.source, arc.target) for arc in scene.arcs}
    marks = [
        Mark(span.start, span.end, span.label, colors.get(span.label, _DEFAULT_COLOR), True, suffix)
        for span, suffix in proposals
        if isinstance(span, Span) and span.label
    ]
    arcs = [
        Arc(
            relation.source,
            relation.target,
            f"{relation.label} {suffix}".strip(),
            colors.get(relation.label, _DEFAULT_COLOR),
            is_tentative=True,
        )
        for relation, suffix in proposals
        if isinstance(relation, Relation) and (relation.source, relation.target) not in existing_endpoints
    ]
    if scene.has_row_layout:
        marks_by_offsets = {mark.offsets: mark for mark in marks}
        marks = [mark if mark.title else marks_by_offsets.get(mark.offsets, mark) for mark in scene.marks]
    else:
        marks = sorted((*scene.marks, *marks), key=lambda mark: mark.start)
    return replace(scene, marks=marks, arcs=[*scene.arcs, *arcs])


def _get_label_colors(labels: Iterable[Label], layer: Layer | None) -> dict[str | None, str]:
    return {label.name: label.color for label in labels if label.layer is layer}
