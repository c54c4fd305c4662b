"""Prodigy's JSON Lines. Each row is one answer, so several rows may refer to the same text."""

from collections.abc import Iterator

from msgspec import Struct, field
from msgspec.structs import replace

from ..domain import AnnotationSet, Document, Layer, Status
from .conversion.annotations import (
    RawRelation,
    RawSpan,
    assign_annotators,
    create_annotation_set,
    create_categories,
    group_records,
    resolve_annotations,
)
from .core.options import OffsetUnit
from .core.registry import DetectionPriority, Format
from .core.source import Source
from .tabular import json_io
from .tabular.json_io import Record, convert_to_type
from .tabular.records import RecordReader, merge_annotation_sets


class _Span(Struct):
    start: int
    end: int
    label: str | None = None
    text: str | None = None

    @property
    def key(self) -> tuple[int, int]:
        return self.start, self.end


class _Relation(Struct):
    head_span: _Span
    child_span: _Span
    label: str = ""


class _Row(Struct):
    answer: str | None = None
    spans: list[_Span] | None = None
    relations: list[_Relation] | None = None
    label: str | None = None
    accept: list[str | int] | None = None
    view: str | None = field(name="_view_id", default=None)
    annotator: str | None = field(name="_annotator_id", default=None)
    session: str | None = field(name="_session_id", default=None)

    @property
    def is_binary_decision(self) -> bool:
        """Whether the row accepts or rejects a single category."""
        return bool(self.label) and not self.spans and self.answer in ("accept", "reject")


_INTERNAL_KEYS = {*_Row.__struct_fields__, "tokens", "options", "config", "priority"}
_SINGLE_SPAN_VIEWS = ("ner", "spans")  # These views confirm one span, and leave the rest of the text unannotated.


def _detect_format(source: Source) -> bool:
    return any(
        "_input_hash" in record
        or record.get("answer") in ("accept", "reject", "ignore")
        or json_io.first_item_has_key(record.get("spans"), "token_start")
        for record in json_io.get_sample_records(source)
    )


def _read_documents(source: Source) -> Iterator[Document]:
    with source.prescan_input():
        all_rows = map(_parse_row, json_io.iter_records(source))
        binary_labels = frozenset(row.label or "" for row in all_rows if row.is_binary_decision)
    # Prodigy's `score` is a model's confidence, not an annotation.
    reader = RecordReader(source, is_native=False, explicit_only_roles=["score", "categories"])
    for records in group_records(source, json_io.iter_records, lambda record: str(record.get("text") or record)):
        fields = {key: value for key, value in records[0].items() if key not in _INTERNAL_KEYS and key[:1] != "_"}
        metadata = fields.pop("meta") if isinstance(fields.get("meta"), dict) else {}
        document = reader.read(fields)
        rows_by_annotator: dict[str, list[_Row]] = {}
        for row in map(_parse_row, records):
            if row.answer == "accept" or row.is_binary_decision:
                rows_by_annotator.setdefault(row.annotator or row.session or "unnamed", []).append(row)
            else:
                source.notes.add_warning(
                    "Took no labels from {row} whose answer is to ignore or reject, or is missing."
                )
        sets_by_annotator = {
            annotator: list(_iter_annotation_sets(source, document.text, rows, binary_labels))
            for annotator, rows in rows_by_annotator.items()
        }
        document = replace(document, metadata=metadata | document.metadata)
        yield merge_annotation_sets(document, assign_annotators(source, sets_by_annotator))


def _parse_row(record: Record) -> _Row:
    return convert_to_type(record, _Row, "Prodigy row")


def _iter_annotation_sets(
    source: Source, text: str, rows: list[_Row], binary_labels: frozenset[str]
) -> Iterator[AnnotationSet]:
    """Yield the sets for one annotator's `rows`. `binary_labels` are the labels of all binary decisions in the file."""
    accepted_rows = [row for row in rows if row.answer == "accept"]
    span_rows = [row for row in accepted_rows if row.spans is not None or row.relations or row.view == "ner_manual"]
    complete_rows = [
        row for row in span_rows if row.view not in _SINGLE_SPAN_VIEWS and (row.spans or not row.is_binary_decision)
    ]
    if complete_rows or any(row.spans for row in span_rows):
        status = Status.FINISHED if complete_rows else Status.STARTED
        yield from _iter_span_sets(source, text, complete_rows[-1:] or span_rows, status)
    decisions = {row.label or "": row.answer == "accept" for row in rows if row.is_binary_decision}
    if choices := [row.accept for row in accepted_rows if row.accept is not None]:
        categories = create_categories([str(label) for label in choices[-1]])
        yield create_annotation_set(source, Layer.CATEGORIES, categories, status=Status.FINISHED)
    elif decisions:
        categories = create_categories([label for label, is_accepted in decisions.items() if is_accepted])
        undecided_labels = binary_labels.difference(decisions)
        yield AnnotationSet(Layer.CATEGORIES, tuple(categories), Status.FINISHED, labels_added_later=undecided_labels)


def _iter_span_sets(source: Source, text: str, rows: list[_Row], status: Status) -> Iterator[AnnotationSet]:
    input_spans = [span for row in rows for span in row.spans or ()]
    raw_spans = [RawSpan(span.start, span.end, span.label, span.key, span.text) for span in input_spans if span.label]
    source.notes.add_warning("Left out {span} without a label.", len(input_spans) - len(raw_spans))
    raw_relations = [
        RawRelation(relation.head_span.key, relation.child_span.key, relation.label)
        for row in rows
        for relation in row.relations or ()
    ]
    spans, relations = resolve_annotations(source, text, raw_spans, raw_relations, OffsetUnit.CODE_POINTS)
    yield create_annotation_set(source, Layer.ENTITIES, spans, status=status)
    if any(row.relations is not None for row in rows):
        yield create_annotation_set(source, Layer.RELATIONS, relations, status=status)


FORMATS = (
    Format(
        "prodigy",
        "Prodigy",
        json_io.SUFFIXES,
        _read_documents,
        detect=_detect_format,
        priority=DetectionPriority.SIGNATURE,
    ),
)
