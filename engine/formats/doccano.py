"""doccano's JSON Lines with spans, relations and categories, and its CSV with categories."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from ..domain import SPAN_LAYERS, AnnotationSet, Document, Layer, SoftmarginError
from ..utils.text_offsets import Utf16Converter
from . import delimited
from .conversion.annotations import (
    RawRelation,
    RawSpan,
    assign_annotators,
    create_annotation_set,
    create_categories,
    resolve_annotations,
)
from .conversion.export_warnings import get_entity_relations, report_losses
from .core.options import OffsetUnit
from .core.registry import DetectionPriority, Format
from .core.source import Source
from .core.warnings import WarningCollector
from .tabular import json_io, value_parsers
from .tabular.annotation_fields import index_spans_by_offsets
from .tabular.json_io import Record, convert_to_type
from .tabular.records import RecordReader, is_reserved_key, merge_annotation_sets


class _Entity(Struct):
    label: str | int
    start_offset: int | None = None
    end_offset: int | None = None
    id: int | str | None = None
    user: int | str | None = None


class _Relation(Struct):
    from_id: int | str
    to_id: int | str
    type: str = ""


_Annotation = tuple[int, int, str | int] | _Entity | str | int
_ANNOTATION_KEYS = ("label", "labels", "entities", "cats", "annotations")
_INTERNAL_KEYS = ("Comments", "annotation_approver")
_NATIVE_ONLY_KEYS = (Layer.CATEGORIES, *(layer for layer in SPAN_LAYERS if layer not in _ANNOTATION_KEYS))
_EXPORTED_FIELDS = (Layer.ENTITIES, Layer.RELATIONS, Layer.CATEGORIES, Layer.SCORE, "split", "group", "metadata")


def _detect_format(source: Source) -> bool:
    if source.suffix == ".csv":
        return delimited.has_columns(source, "id", "text", "label", "Comments")
    records = json_io.get_sample_records(source)
    return any(map(_is_doccano_record, records)) and not any(map(_is_native_record, records))


def _is_doccano_record(record: Record) -> bool:
    list_keys = {key for key in _ANNOTATION_KEYS if isinstance(record.get(key), list)}
    return bool(
        list_keys & {"label", "labels", "cats"}
        or (list_keys and not record.keys().isdisjoint(_INTERNAL_KEYS))
        or any(_is_span(record[key][0]) for key in list_keys if record[key])
    )


def _is_native_record(record: Record) -> bool:
    has_native_key = not record.keys().isdisjoint(_NATIVE_ONLY_KEYS)
    return has_native_key or json_io.first_item_has_key(record.get("entities"), "start")


def _is_span(annotation: object) -> bool:
    return isinstance(annotation, list) or (isinstance(annotation, dict) and "start_offset" in annotation)


def _read_documents(source: Source) -> Iterator[Document]:
    with source.prescan_input():  # An empty list does not reveal the project type, so all records determine the layers.
        layers = {layer for record in _iter_records(source) for layer in _iter_layers(record)}
    file_annotator = _infer_file_annotator(source)
    reader = RecordReader(source, is_native=False, explicit_only_roles=["categories"])
    for record in _iter_records(source):
        if "annotations" in record:
            source.notes.add_warning("Named the labels of {text} by their numbers, since the file has no names.")
        values = [value for key in _ANNOTATION_KEYS for value in _ensure_list(record.pop(key, None))]
        annotations = convert_to_type(values, list[_Annotation], "doccano record")
        relations = convert_to_type(record.pop("relations", None) or [], list[_Relation], "doccano relation")
        source.notes.add_warning("Left out {comment}.", len(_ensure_list(record.get("Comments"))))
        fields = {key: value for key, value in record.items() if key not in _INTERNAL_KEYS and value != {}}
        if "text" not in fields and "data" in fields:
            fields["text"] = fields.pop("data")
        document = reader.read(fields)
        annotations_by_user: dict[str, list[_Annotation]] = {}
        for annotation in annotations:
            annotations_by_user.setdefault(f"annotator {getattr(annotation, 'user', None)}", []).append(annotation)
        sets_by_user = {
            user: _create_annotation_sets(source, document.text, user_annotations, relations, layers)
            for user, user_annotations in (annotations_by_user or {"": []}).items()
        }
        annotation_sets = assign_annotators(source, sets_by_user)
        if file_annotator:
            annotation_sets = [replace(annotation_set, annotator=file_annotator) for annotation_set in annotation_sets]
        yield merge_annotation_sets(document, annotation_sets)


def _iter_records(source: Source) -> Iterator[Record]:
    if source.suffix != ".csv":
        return json_io.iter_records(source)
    return (
        record | {"label": list(filter(None, record.get("label", "").split("#"))), "Comments": []}
        for record in delimited.iter_records(source)
    )


def _infer_file_annotator(source: Source) -> str | None:
    """Return the stem of `source` if it belongs to a team export, which has one file with all texts for each user."""
    file = source.file
    siblings = (
        other for other in file.siblings.values() if other is not file and other.path.suffix == file.path.suffix
    )
    if not (sibling := next(siblings, None)) or sibling.path.parent != file.path.parent:
        return None
    first_entry, sibling_entry = (
        _read_first_id_and_text(Source(input_file, source.options, WarningCollector()))
        for input_file in (file, sibling)
    )
    if first_entry is None or first_entry != sibling_entry:
        return None
    source.notes.add_warning("Kept {file} of doccano's users under their names, and not as gold.")
    return source.sanitized_path.stem


def _read_first_id_and_text(source: Source) -> tuple[object, object] | None:
    with suppress(SoftmarginError):  # The error is reported when that file is read.
        for record in _iter_records(source):
            return (record["id"], record.get("text")) if "id" in record else None
    return None


def _ensure_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _iter_layers(record: Record) -> Iterator[Layer]:
    for key in _ANNOTATION_KEYS:
        for annotation in _ensure_list(record.get(key)):
            yield Layer.ENTITIES if _is_span(annotation) else Layer.CATEGORIES
    if record.get("relations"):
        yield Layer.RELATIONS


def _create_annotation_sets(
    source: Source, text: str, annotations: list[_Annotation], relation_records: list[_Relation], layers: set[Layer]
) -> list[AnnotationSet]:
    raw_spans, labels = [], []
    for annotation in annotations:
        if isinstance(annotation, tuple):
            raw_spans.append(RawSpan(annotation[0], annotation[1], str(annotation[2])))
        elif isinstance(annotation, _Entity) and annotation.start_offset is not None:
            end = annotation.end_offset or 0
            raw_spans.append(RawSpan(annotation.start_offset, end, str(annotation.label), annotation.id))
        else:
            labels.append(value_parsers.parse_string(getattr(annotation, "label", annotation), "category"))
    raw_relations = [RawRelation(record.from_id, record.to_id, record.type) for record in relation_records]
    spans, relations = resolve_annotations(
        source, text, raw_spans, raw_relations, OffsetUnit.UTF16, is_unit_fixed=False
    )
    annotations_by_layer: dict[Layer, Any] = {
        Layer.ENTITIES: spans,
        Layer.RELATIONS: relations,
        Layer.CATEGORIES: create_categories(labels),
    }
    return [
        create_annotation_set(source, layer, layer_annotations)
        for layer, layer_annotations in annotations_by_layer.items()
        if layer in layers
    ]


def _write_documents(documents: Iterable[Document], path: Path, notes: WarningCollector) -> None:
    """Write `documents` with one record schema, as a doccano project requires. A first pass selects the schema."""
    has_spans = has_relations = False
    for document in report_losses(documents, WarningCollector(), _EXPORTED_FIELDS):
        has_spans = has_spans or bool(document.entities)
        has_relations = has_relations or bool(get_entity_relations(document))
    records = (
        _encode_document(document, has_spans, has_relations, notes)
        for document in report_losses(documents, notes, _EXPORTED_FIELDS)
    )
    json_io.write_lines(path, records)


def _encode_document(document: Document, has_spans: bool, has_relations: bool, notes: WarningCollector) -> Record:
    record: Record = {"id": document.id, "text": document.text}
    to_utf16 = Utf16Converter(document.text).to_utf16
    span_tuples = [(to_utf16(span.start), to_utf16(span.end), span.label) for span in document.entities]
    if has_relations:
        span_ids = index_spans_by_offsets(document.entities)
        record["entities"] = [
            {"id": index, "label": label, "start_offset": start, "end_offset": end}
            for index, (start, end, label) in enumerate(span_tuples)
        ]
        record["relations"] = [
            {
                "id": index,
                "from_id": span_ids[relation.source],
                "to_id": span_ids[relation.target],
                "type": relation.label,
            }
            for index, relation in enumerate(get_entity_relations(document))
        ]
    else:
        record["label"] = span_tuples if has_spans else document.categories
    if has_spans and document.categories:
        record["cats"] = document.categories
    optional_fields = {"split": document.split, "group": document.group, "score": document.score}
    record |= {key: value for key, value in optional_fields.items() if value is not None}
    metadata = {key: value for key, value in document.metadata.items() if not is_reserved_key(key)}
    notes.add_warning("Left out {metadata value} with a reserved name.", len(document.metadata) - len(metadata))
    return record | metadata | {"Comments": []}


FORMATS = (
    Format(
        "doccano",
        "doccano",
        (*json_io.SUFFIXES, ".csv"),
        _read_documents,
        _write_documents,
        _detect_format,
        DetectionPriority.STRUCTURE,
        "Gold entities, the relations between them, categories and scores.",
        pass_count=2,
    ),
)
