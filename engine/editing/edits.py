"""Pure edits: each function takes a document and returns the edited copy, for use with `DocumentStore.edit`.

An edit that completes a layer (a score, the single category, the label of the last segment) also marks it finished.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import cast

from msgspec.structs import replace

from ..domain import Annotation, Category, Document, Layer, Relation, Score, Span, SpanOffsets, Status

_get_start = attrgetter("start")


def add_spans(document: Document, spans: Iterable[Span], layer: Layer) -> Document:
    """Add `spans` to the span layer `layer`."""
    return document.with_annotations(layer, (*document.get_spans(layer), *spans))


def remove_annotations(document: Document, annotations: Iterable[Annotation], layer: Layer) -> Document:
    """Remove `annotations` from `layer`. An unfinished layer that becomes empty is reset to unseen."""
    annotation_set, removed = document.get_annotation_set(layer), set(annotations)
    remaining = [annotation for annotation in annotation_set.annotations if annotation not in removed]
    if remaining or annotation_set.is_finished:
        return document.with_annotations(layer, remaining)
    return clear_layer(document, layer)


def replace_span(document: Document, old_span: Span, new_span: Span, layer: Layer) -> Document:
    """Replace `old_span` with `new_span` in `layer`, and reattach its relations to `new_span`."""
    spans = (new_span if span == old_span else span for span in document.get_spans(layer))
    return _remap_relations(document.with_annotations(layer, spans), layer, {old_span.offsets: new_span.offsets})


def apply_proposed_clauses(document: Document, clauses: Sequence[Span], layer: Layer = Layer.CLAUSES) -> Document:
    """Use `clauses` as the segments of `layer`, unless that layer already has segments."""
    return document if document.get_spans(layer) or not clauses else _update_segments(document, layer, [], clauses)


def label_segments(document: Document, offsets: SpanOffsets, label: str | None, layer: Layer) -> Document:
    """Set the label of every segment of `layer` within `offsets` to `label`; None clears it."""
    segments = get_spans_within(document.get_spans(layer), offsets)
    return _update_segments(document, layer, segments, [Span(*segment.offsets, label) for segment in segments])


def replace_segments(document: Document, segments: Iterable[Span], layer: Layer) -> Document:
    """Replace each segment of `layer` with the element of `segments` that has the same offsets, if there is one."""
    replacements = {segment.offsets: segment for segment in segments}
    existing_segments = document.get_spans(layer)
    replaced = [
        segment
        for offsets in replacements
        for segment in get_spans_within(existing_segments, offsets)
        if segment.offsets == offsets
    ]
    return _update_segments(document, layer, replaced, [replacements[segment.offsets] for segment in replaced])


def split_segment(document: Document, offset: int, layer: Layer = Layer.CLAUSES) -> Document:
    """Start a new segment of `layer` at `offset`, even if no segment covers it.

    The left segment keeps the label and the relations.
    """
    segments = document.get_spans(layer)
    next_index = bisect_right(segments, offset, key=_get_start)
    if next_index and offset < (segment := segments[next_index - 1]).end:
        left_segment = replace(segment, end=segment.start + len(document.text[segment.start : offset].rstrip()))
        if left_segment.start == left_segment.end:
            return document
        edited = _update_segments(document, layer, [segment], [left_segment, Span(offset, segment.end)])
        return _remap_relations(edited, layer, {segment.offsets: left_segment.offsets})
    end = segments[next_index].start if next_index < len(segments) else None
    length = len(document.text[offset:end].rstrip())
    return _update_segments(document, layer, [], [Span(offset, offset + length)]) if length else document


def merge_segments(document: Document, offsets: SpanOffsets, layer: Layer = Layer.CLAUSES) -> Document:
    """Merge the segments of `layer` within `offsets`. The result keeps their label unless the labels differ."""
    segments = get_spans_within(document.get_spans(layer), offsets)
    if len(segments) < 2:
        return document
    labels = {segment.label for segment in segments} - {None}
    merged = Span(segments[0].start, segments[-1].end, labels.pop() if len(labels) == 1 else None)
    edited = _update_segments(document, layer, segments, [merged])
    return _remap_relations(edited, layer, {segment.offsets: merged.offsets for segment in segments})


def set_relation(document: Document, relation: Relation) -> Document:
    """Add `relation`, replacing any relation with the same source, target and span layer."""
    other_relations = (
        existing
        for existing in document.relations
        if existing.source != relation.source
        or (existing.target, existing.span_layer) != (relation.target, relation.span_layer)
    )
    return document.with_annotations(Layer.RELATIONS, (*other_relations, relation))


def set_score(document: Document, score: Score | None) -> Document:
    """Set the document's score to `score`; None clears it."""
    return _set_single_annotation(document, Layer.SCORE, score)


def toggle_category(document: Document, category: Category, multilabel: bool) -> Document:
    """Add `category`, or remove it if it is present. Unless `multilabel` is true, it replaces the other categories."""
    categories = cast(tuple[Category, ...], document.get_annotation_set(Layer.CATEGORIES).annotations)
    matches = [existing for existing in categories if existing.label == category.label]
    if not multilabel:
        is_only_category = len(matches) == len(categories) == 1
        return _set_single_annotation(document, Layer.CATEGORIES, None if is_only_category else category)
    if matches:
        return remove_annotations(document, matches, Layer.CATEGORIES)
    return document.with_annotations(Layer.CATEGORIES, (*categories, category))


def clear_layer(document: Document, layer: Layer) -> Document:
    """Remove all annotations of `layer`, and reset its status to unseen."""
    return _set_single_annotation(document, layer, None)


def finish_layers(document: Document, layers: Iterable[Layer]) -> Document:
    """Mark `layers` as finished."""
    for layer in layers:
        document = document.with_status(layer, Status.FINISHED)
    return document


def reopen_layer(document: Document, layer: Layer) -> Document:
    """Mark `layer` as started, or as unseen if it has no annotations."""
    has_annotations = bool(document.get_annotation_set(layer).annotations)
    return document.with_status(layer, Status.STARTED if has_annotations else Status.UNSEEN)


def get_spans_within(spans: Sequence[Span], offsets: SpanOffsets) -> list[Span]:
    """Return the elements of `spans` that `offsets` contains. `spans` must be sorted by start, as stored spans are."""
    start_index, end_index = (bisect_left(spans, offset, key=_get_start) for offset in offsets)
    return [span for span in spans[start_index:end_index] if span.end <= offsets[1]]


def find_first_difference(before: Document, after: Document, layer: Layer) -> SpanOffsets | None:
    """Return the offsets of the first span or relation source of `layer` that differs between `before` and `after`."""
    old_annotations = before.get_annotation_set(layer).annotations
    new_annotations = after.get_annotation_set(layer).annotations
    differences = () if old_annotations == new_annotations else set(old_annotations) ^ set(new_annotations)
    changed_offsets = (
        annotation.source if isinstance(annotation, Relation) else annotation.offsets
        for annotation in differences
        if isinstance(annotation, Relation | Span)
    )
    return min(changed_offsets, default=None)


def _set_single_annotation(document: Document, layer: Layer, annotation: Annotation | None) -> Document:
    status = Status.FINISHED if annotation else Status.UNSEEN
    return document.with_annotations(layer, [annotation] if annotation else []).with_status(layer, status)


def _update_segments(document: Document, layer: Layer, removed: Iterable[Span], added: Iterable[Span]) -> Document:
    """Replace `removed` with `added`, and update the status of `layer` if it becomes complete or incomplete."""
    old_segments, removed_starts = document.get_spans(layer), set(map(_get_start, removed))
    remaining = (segment for segment in old_segments if segment.start not in removed_starts)
    segments = sorted([*remaining, *added], key=_get_start)
    was_complete = bool(old_segments) and all(segment.label for segment in old_segments)
    is_complete = all(segment.label for segment in segments)
    edited = document.with_annotations(layer, segments)
    if is_complete == was_complete:
        return edited
    return edited.with_status(layer, Status.FINISHED if is_complete else Status.STARTED)


def _remap_relations(document: Document, span_layer: Layer, offset_map: dict[SpanOffsets, SpanOffsets]) -> Document:
    """Map the endpoints of the relations on `span_layer` through `offset_map`, and drop the resulting self-loops."""
    if not any(relation.source in offset_map or relation.target in offset_map for relation in document.relations):
        return document
    remapped = (
        replace(
            relation,
            source=offset_map.get(relation.source, relation.source),
            target=offset_map.get(relation.target, relation.target),
        )
        if relation.span_layer is span_layer and (relation.source in offset_map or relation.target in offset_map)
        else relation
        for relation in document.relations
    )
    return document.with_annotations(
        Layer.RELATIONS, (relation for relation in remapped if relation.source != relation.target)
    )
