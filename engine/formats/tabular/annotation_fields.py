"""Conversion between one annotator's annotation sets and the keys of a native record."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, defstruct, field
from msgspec.structs import fields

from ...domain import (
    GOLD,
    SPAN_LAYERS,
    Annotation,
    AnnotationSet,
    Category,
    Document,
    Layer,
    Origin,
    Relation,
    Scale,
    Score,
    SoftmarginError,
    Span,
    SpanOffsets,
    Status,
)
from . import value_parsers
from .json_io import Record, convert_to_type

_SpanIndices = dict[Layer, dict[SpanOffsets, int]]


class _SpanRecord(Struct):
    start: int
    end: int
    label: str | int | None = None
    origin: Origin = Origin.IMPORTED
    text: str | None = None


class _RelationRecord(Struct):
    source: Annotated[int, Meta(ge=0)]
    target: Annotated[int, Meta(ge=0)]
    label: Annotated[str, Meta(min_length=1)]
    span_layer: Layer = field(name="between", default=Layer.CLAUSES)
    origin: Origin = Origin.IMPORTED


class _CommonFields(Struct):
    relations: list[_RelationRecord] | None = None
    unfinished: list[Layer] = []
    finished: list[Literal["score"]] = []
    """Marks a text that was deliberately left without a score, which `null` cannot express."""
    labels_added_later: dict[Layer, frozenset[str]] = field(name="unasked", default={})
    origins: dict[Layer, list[Origin]] = {}
    """The origins of the score and the categories, which are stored as plain values."""


_AnnotationFields: type[_CommonFields] = defstruct(  # type: ignore[assignment]
    "_AnnotationFields",
    [(layer.value, list[_SpanRecord] | None, None) for layer in SPAN_LAYERS],
    bases=(_CommonFields,),
)
"""The common fields, and one list of spans for each span layer."""

ANNOTATION_KEYS = frozenset(field_info.encode_name for field_info in fields(_AnnotationFields))


@lru_cache(maxsize=4096)
def create_document_level_sets(score: float | None, labels: tuple[str, ...] | None) -> tuple[AnnotationSet, ...]:
    """Return a finished set for `score` and one for the category `labels`, each unless it is None.

    Most corpora have few distinct combinations, so the cache lets their documents share the sets.
    """
    score_sets = (
        () if score is None else (AnnotationSet(Layer.SCORE, (Score(score, Origin.IMPORTED),), Status.FINISHED),)
    )
    if labels is None:
        return score_sets
    categories = tuple(Category(label, Origin.IMPORTED) for label in labels)
    return (*score_sets, AnnotationSet(Layer.CATEGORIES, categories, Status.FINISHED))


def decode_annotation_sets(
    text: str, record: Record, scale: Scale | None, annotator: str = GOLD
) -> list[AnnotationSet]:
    """Return an annotation set of `annotator` for each layer that is present in `record`."""
    present_values = {key: value for key, value in record.items() if value is not None}
    parsed = convert_to_type(present_values, _AnnotationFields, "Softmargin record")
    annotations_by_layer: dict[Layer, list[Any]] = {}
    for layer in SPAN_LAYERS:
        if (span_records := getattr(parsed, layer)) is not None:
            annotations_by_layer[layer] = [_decode_span(span_record, text) for span_record in span_records]
    if parsed.relations is not None:
        annotations_by_layer[Layer.RELATIONS] = [
            _decode_relation(relation_record, annotations_by_layer) for relation_record in parsed.relations
        ]
    if (score := value_parsers.parse_score(record.get("score"), scale)) is not None:
        annotations_by_layer[Layer.SCORE] = [Score(score, _get_origin(parsed, Layer.SCORE, 0))]
    elif parsed.finished or Layer.SCORE in parsed.unfinished:
        annotations_by_layer[Layer.SCORE] = []
    if (labels := value_parsers.parse_categories(record.get("categories"))) is not None:
        annotations_by_layer[Layer.CATEGORIES] = [
            Category(label, _get_origin(parsed, Layer.CATEGORIES, index)) for index, label in enumerate(labels)
        ]
    return [
        AnnotationSet(
            layer,
            tuple(dict.fromkeys(annotations)),
            Status.STARTED if layer in parsed.unfinished else Status.FINISHED,
            annotator,
            labels_added_later=parsed.labels_added_later.get(layer, frozenset()),
        )
        for layer, annotations in annotations_by_layer.items()
    ]


def _decode_span(record: _SpanRecord, text: str) -> Span:
    if record.text is not None and record.text != text[record.start : record.end]:
        raise SoftmarginError(
            f"The span {record.start}-{record.end} does not cover its quoted text “{record.text[:40]}”; give its "
            "offsets in code points."
        )
    return Span(record.start, record.end, value_parsers.parse_string(record.label, "label") or None, record.origin)


def _decode_relation(record: _RelationRecord, annotations_by_layer: dict[Layer, list[Any]]) -> Relation:
    span_layer = record.span_layer
    if span_layer not in SPAN_LAYERS:
        raise SoftmarginError(f"“between” must be one of {', '.join(SPAN_LAYERS)}, got “{span_layer}”.")
    spans = annotations_by_layer.get(span_layer, [])
    if max(record.source, record.target) >= len(spans):
        raise SoftmarginError(
            f"The relation “{record.label}” has an index out of range for the text's {len(spans)} {span_layer}; "
            "correct its “source”, “target” or “between”."
        )
    return Relation(spans[record.source].offsets, spans[record.target].offsets, record.label, span_layer, record.origin)


def _get_origin(parsed: _CommonFields, layer: Layer, index: int) -> Origin:
    origins = parsed.origins.get(layer, ())
    return origins[index] if index < len(origins) else Origin.IMPORTED


def is_started(annotation_set: AnnotationSet) -> bool:
    """Return whether `annotation_set` has annotations or a status other than unseen."""
    return annotation_set.status is not Status.UNSEEN or bool(annotation_set.annotations)


def encode_annotation_sets(document: Document, annotator: str = GOLD) -> Record:
    """Return the record keys for the started annotation sets of `annotator` in `document`."""
    record: Record = {}
    for annotation_set in document.annotation_sets:
        if annotation_set.annotator != annotator or not is_started(annotation_set):
            continue
        key, annotations = annotation_set.layer.value, annotation_set.annotations
        record[key] = _encode_annotations(annotation_set, document)
        if not annotation_set.is_finished:
            record.setdefault("unfinished", []).append(key)
        elif record[key] is None:
            record["finished"] = [key]
        if annotation_set.labels_added_later:
            record.setdefault("unasked", {})[key] = sorted(annotation_set.labels_added_later)
        if key in ("score", "categories") and any(
            annotation.origin is not Origin.IMPORTED for annotation in annotations
        ):
            record.setdefault("origins", {})[key] = [annotation.origin for annotation in annotations]
    return record


def index_spans_by_offsets(spans: Iterable[Span]) -> dict[SpanOffsets, int]:
    """Map each pair of offsets to the index of the first of `spans` that has it."""
    return {span.offsets: index for index, span in reversed(list(enumerate(spans)))}


def _encode_annotations(annotation_set: AnnotationSet, document: Document) -> object:
    span_indices: _SpanIndices = {}
    if annotation_set.layer is Layer.RELATIONS:
        annotator_document = document.select_annotator(annotation_set.annotator)
        span_indices = {layer: index_spans_by_offsets(annotator_document.get_spans(layer)) for layer in SPAN_LAYERS}
    values = [_encode_annotation(annotation, span_indices) for annotation in annotation_set.annotations]
    return next(iter(values), None) if annotation_set.layer is Layer.SCORE else values


def _encode_annotation(annotation: Annotation, span_indices: _SpanIndices) -> object:
    record: Record
    match annotation:
        case Score(value=score):
            return int(score) if score == int(score) else score
        case Category(label=label):
            return label
        case Span(start, end, span_label):
            record = {"start": start, "end": end} | ({"label": span_label} if span_label else {})
        case Relation(source, target, label, span_layer):
            indices = span_indices[span_layer]
            record = {"source": indices[source], "target": indices[target], "label": label}
            if span_layer is not Layer.CLAUSES:
                record["between"] = span_layer
    return record if annotation.origin is Origin.IMPORTED else record | {"origin": annotation.origin}
