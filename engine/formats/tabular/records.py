"""Conversion between records and documents."""

from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache
from typing import Any

from ...domain import GOLD, AnnotationSet, Document, Layer, SoftmarginError
from ..core import limits
from ..core.messages import ReadOption, ReadOptionError
from ..core.source import Source
from . import column_roles, value_parsers
from .annotation_fields import (
    ANNOTATION_KEYS,
    create_document_level_sets,
    decode_annotation_sets,
    encode_annotation_sets,
    is_started,
)
from .json_io import Record, check_nesting, convert_to_type

_DOCUMENT_KEY_TYPES = {"note": str, "flag": bool, "metadata": dict, "annotators": dict, "copied_from": str}
"""Keys that are native if their value has this type, and metadata otherwise."""
NATIVE_KEYS = ANNOTATION_KEYS | _DOCUMENT_KEY_TYPES.keys()
_SIGNATURE_KEYS = {
    "Comments",
    "annotation_approver",
    "annotation_id",
    "annotations",
    "answer",
    "cats",
    "data",
    "spans",
    "_input_hash",
}
"""Keys by which the formats of other tools are detected."""
_SINGLE_COLUMN_ROLES = ("id", "split", "group", "score", "categories")


def read_documents(source: Source, records: Iterable[Record], columns: Iterable[str] = ()) -> Iterator[Document]:
    """Convert native `records` to documents. `columns` are the keys known in advance; a record may add others."""
    reader = RecordReader(source)
    if initial_columns := dict.fromkeys(columns):
        reader.add_columns(initial_columns)
    return map(reader.read_with_retractions if source.options.annotator else reader.read, records)


def merge_annotation_sets(document: Document, annotation_sets: Iterable[AnnotationSet]) -> Document:
    """Add `annotation_sets` to `document`. An unstarted set does not replace one read from a selected column."""
    for new_set in annotation_sets:
        if is_started(new_set) or not is_started(document.get_annotation_set(new_set.layer, new_set.annotator)):
            document = document.with_annotation_set(new_set)
    return document


class RecordReader:
    """Converts the records of `source` to documents.

    For another tool's records `is_native` is false, and `NATIVE_KEYS` are read as metadata. The columns of
    `explicit_only_roles` are never inferred from their names.
    """

    def __init__(self, source: Source, is_native: bool = True, explicit_only_roles: Iterable[str] = ()) -> None:
        self._source, self._options = source, source.options
        self._native_keys = NATIVE_KEYS if is_native else frozenset()
        self._columns: set[str] = set()
        source.layout.roles.update(dict.fromkeys(explicit_only_roles, ()))

    def add_columns(self, columns: Collection[str]) -> None:
        """Register `columns`, and assign the roles that are still unassigned."""
        self._columns.update(columns)
        limits.check_limit(len(self._columns), limits.MAX_COLUMN_COUNT, "columns or keys")
        roles = column_roles.assign_roles(self._source, columns)
        self._text_columns = roles["text"]
        self._role_columns = [next(iter(roles.get(role, ())), None) for role in _SINGLE_COLUMN_ROLES]
        self._assigned_columns = {column for role_columns in roles.values() for column in role_columns}

    def read(self, record: dict[Any, Any]) -> Document:
        if not (record and self._columns.issuperset(record)):
            self.add_columns(record)
        document_id, split, group, score, labels = map(record.get, self._role_columns)
        text = self._read_text(record)
        document_id = value_parsers.parse_string(document_id, "id").strip()
        group = value_parsers.parse_string(group, "group").strip() or None
        split = None if split is None else value_parsers.parse_split(split)
        labels = None if labels is None else value_parsers.parse_categories(labels)
        if labels is None and self._options.empty_is_finished and self._role_columns[-1]:
            labels = ()
        metadata = {key: value for key, value in record.items() if key not in self._assigned_columns}
        if self._native_keys.isdisjoint(metadata):
            if metadata:
                check_nesting(metadata.values())
            annotation_sets = create_document_level_sets(value_parsers.parse_score(score, self._options.scale), labels)
            return Document(text, document_id, split, group, metadata, annotation_sets=annotation_sets)
        document_fields = {
            key: metadata.pop(key)
            for key, expected_type in _DOCUMENT_KEY_TYPES.items()
            if isinstance(metadata.get(key), expected_type)
        }
        # A scalar under a key such as "relations" or "finished" is an unrelated column, and stays metadata.
        annotation_fields = {
            key: metadata.pop(key)
            for key in ANNOTATION_KEYS.intersection(metadata)
            if not isinstance(metadata[key], str | bool | int | float)
        }
        annotation_fields |= {"score": score, "categories": labels}
        annotation_sets = self._read_annotation_sets(text, annotation_fields, document_fields)
        metadata |= document_fields.get("metadata", {})
        check_nesting(metadata.values())
        note, flag = document_fields.get("note", ""), document_fields.get("flag", False)
        return Document(text, document_id, split, group, metadata, note, flag, annotation_sets)

    def read_with_retractions(self, record: Record) -> Document:
        """Read `record` from an annotator's file, where an empty score or category retracts an earlier import's."""
        document = self.read(record)
        layer_columns = zip((Layer.SCORE, Layer.CATEGORIES), self._role_columns[-2:], strict=True)
        empty_sets = (AnnotationSet(layer) for layer, column in layer_columns if column in record)
        return merge_annotation_sets(document, empty_sets)

    def _read_text(self, record: Record) -> str:
        columns = self._text_columns
        if len(columns) == 1 and type(text := record.get(columns[0])) is str:
            return text
        if record.keys().isdisjoint(columns):
            raise ReadOptionError(t"The record has no “{columns[0]}”; add it or set another {ReadOption.TEXT_COLUMN}.")
        return "\n".join(filter(None, (value_parsers.parse_string(record.get(column), "text") for column in columns)))

    def _read_annotation_sets(
        self, text: str, annotation_fields: Record, document_fields: Record
    ) -> tuple[AnnotationSet, ...]:
        scale, copied_from = self._options.scale, document_fields.get("copied_from")
        records_by_annotator = convert_to_type(
            document_fields.get("annotators", {}), dict[str, Record], "table of annotators"
        )
        if self._options.annotator:
            records_by_annotator.pop(copied_from or "", None)
        gold_sets = (
            [] if copied_from in records_by_annotator else decode_annotation_sets(text, annotation_fields, scale)
        )
        if not records_by_annotator:
            return tuple(gold_sets)
        if "" in records_by_annotator:
            raise SoftmarginError("An annotator's name in “annotators” is empty; enter a name.")
        annotator_sets = (
            annotation_set
            for annotator, record in records_by_annotator.items()
            for annotation_set in decode_annotation_sets(text, record, scale, annotator)
        )
        sets_by_key = {
            (annotation_set.annotator, annotation_set.layer): annotation_set
            for annotation_set in (*gold_sets, *annotator_sets)
        }
        return tuple(sets_by_key.values())


def encode_document(document: Document) -> Record:
    """Return the native record of `document`."""
    record: Record = {"id": document.id, "text": document.text} if document.id else {"text": document.text}
    if document.split:
        record["split"] = document.split.value
    if document.group:
        record["group"] = document.group
    record |= _encode_all_annotators(document.annotation_sets)
    if document.note:
        record["note"] = document.note
    if document.flag:
        record["flag"] = True
    for key, value in document.metadata.items():
        (record.setdefault("metadata", {}) if is_reserved_key(key) else record)[key] = value
    return record


@lru_cache(maxsize=64)
def _encode_all_annotators(annotation_sets: tuple[AnnotationSet, ...]) -> Record:
    """Encode `annotation_sets`. Cached, because documents with only a score or category have few distinct sets."""
    document = Document("", annotation_sets=annotation_sets)
    record = encode_annotation_sets(document)
    annotators = dict.fromkeys(
        annotation_set.annotator
        for annotation_set in annotation_sets
        if annotation_set.annotator != GOLD and is_started(annotation_set)
    )
    if annotators:
        records_by_annotator = {annotator: encode_annotation_sets(document, annotator) for annotator in annotators}
        if len(annotators) == 1 and not record:
            [(annotator, annotator_record)] = records_by_annotator.items()
            record = annotator_record | {"copied_from": annotator}
        record["annotators"] = records_by_annotator
    return record


@lru_cache(maxsize=1024)
def is_reserved_key(key: str) -> bool:
    """Return whether metadata under `key` would be read back as something other than metadata."""
    return key in NATIVE_KEYS or key in _SIGNATURE_KEYS or column_roles.get_column_role(key) is not None
