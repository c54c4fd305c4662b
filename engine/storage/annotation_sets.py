"""Rows of the `sheets` table, one per annotation set. They refer to labels by id, so a rename changes no row."""

import time
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from operator import attrgetter
from sqlite3 import Connection
from typing import Any
from uuid import uuid4

from msgspec import Struct, json

from ..domain import (
    SPAN_LAYERS,
    Annotation,
    AnnotationSet,
    AnnotationType,
    Category,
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
from .database import Row, Table


class _LabelField(Struct, array_like=True, gc=False):
    """The first field of an encoded annotation of any type. The decoder skips the other fields."""

    label_id: int | None


_MIN_CACHED_JSON_LENGTH = 20_000
_UNSEEN_ROW = (Status.UNSEEN, None, None, "[]")
# A dictionary lookup is ten times faster than calling the enum class.
_LAYERS = {layer.value: layer for layer in Layer}
_STATUSES = {status.value: status for status in Status}
_UNLABELED_LAYERS = frozenset(layer for layer in Layer if not layer.spec.has_labels)
_LABEL_DECODER = json.Decoder(list[_LabelField])
_SCORE_DECODER = json.Decoder(list[tuple[None, Origin, float]])
_CATEGORY_DECODER = json.Decoder(list[tuple[int, Origin]])
_SPAN_DECODER = json.Decoder(list[tuple[int | None, Origin, int, int]])
_RELATION_DECODER = json.Decoder(list[tuple[int, Origin, SpanOffsets, SpanOffsets, Layer]])

_SCALE_BOUNDS_QUERY = f"""
    SELECT coalesce(max(json_extract(value, '$.scale.low')), {Scale().low}),
           coalesce(max(json_extract(value, '$.scale.high')), {Scale().high})
    FROM settings WHERE name = 'project'"""

INSERT_LABEL_USES = "INSERT INTO label_uses VALUES (?, ?, ?, ?)"
RECEIVED = Table("received", ("document", "layer", "annotator"), ("revision",))


def compute_next_revision(previous_revision: int) -> int:
    """Return the Unix time in milliseconds, but at least `previous_revision + 1`.

    With timestamps as revisions, the later of two edits in different copies of a project wins a merge.
    """
    return max(previous_revision + 1, time.time_ns() // 1_000_000)


class _AnnotationSetTable(Table):
    """A table in which every write, including an undo, increases the revision and updates `label_uses`.

    A set that was received from its annotator's file keeps its revision. Otherwise, a local label merge would
    supersede a correction that the annotator has made in the meantime.
    """

    def get(self, connection: Connection, key: Row) -> Row | None:
        row = super().get(connection, key)
        return None if row == _UNSEEN_ROW else row

    def get_guard_query(self, key: Row) -> str | None:
        return _SCALE_BOUNDS_QUERY if key[1] == Layer.SCORE else None

    def put(self, connection: Connection, key: Row, row: Row | None, revision: int | None = None) -> None:
        query = f"SELECT annotations, revision FROM sheets WHERE {self._key_condition}"
        old_annotations_json, old_revision = connection.execute(query, key).fetchone() or ("[]", 0)
        if revision is None:
            revision = old_revision if RECEIVED.get(connection, key) else compute_next_revision(old_revision)
        row = row or _UNSEEN_ROW
        connection.execute("INSERT OR REPLACE INTO sheets VALUES (?, ?, ?, ?, ?, ?, ?, ?)", (*key, *row, revision))
        connection.executemany(
            "DELETE FROM label_uses WHERE label = ? AND document = ? AND annotator = ?",
            (usage_row[:3] for usage_row in count_label_uses(key, old_annotations_json)),
        )
        connection.executemany(INSERT_LABEL_USES, count_label_uses(key, row[-1]))


ANNOTATION_SETS = _AnnotationSetTable(
    "sheets", ("document", "layer", "annotator"), ("status", "asked", "score", "annotations")
)


def count_label_uses(key: Row, annotations_json: str) -> Iterator[Row]:
    """Yield the rows of `label_uses` for the annotation set with `key` and `annotations_json`."""
    row_id, layer, annotator_id = key
    if annotations_json != "[]" and layer not in _UNLABELED_LAYERS:
        counts = Counter([annotation.label_id for annotation in _LABEL_DECODER.decode(annotations_json)])
        yield from ((label_id, row_id, annotator_id, count) for label_id, count in counts.items() if label_id)


class AnnotationSetCodec:
    """Converts between annotation sets and rows. It caches ids, so it is valid for one transaction of `connection`."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.label_ids: dict[Layer, dict[str, int]] = {layer: {} for layer in Layer}
        self._label_names: dict[int | None, Any] = {None: None}
        for label_id, layer, name in connection.execute("SELECT number, layer, name FROM labels"):
            self.label_ids[_LAYERS[layer]][name] = label_id
            self._label_names[label_id] = name
        self._annotator_names: dict[int, str] = dict(connection.execute("SELECT number, name FROM annotators"))
        self._annotator_ids = {name: annotator_id for annotator_id, name in self._annotator_names.items()}
        self._labels_added_later: dict[tuple[Layer, int], frozenset[str]] = {}
        self._label_set_ids: dict[tuple[Layer, frozenset[str]], int] = {}

    def encode_key(self, row_id: int, annotation_set: AnnotationSet) -> Row:
        """Return the primary key of `annotation_set` in the document with `row_id`."""
        return row_id, annotation_set.layer.value, self.get_annotator_id(annotation_set.annotator)

    def encode_row(self, annotation_set: AnnotationSet) -> Row | None:
        """Return the values of `ANNOTATION_SETS.columns` for `annotation_set`, or None if it is unseen and empty."""
        layer, annotations = annotation_set.layer, annotation_set.annotations
        if annotation_set.status is Status.UNSEEN and not annotations:
            return None
        label_set_id = None
        if annotation_set.is_finished and layer not in _UNLABELED_LAYERS:
            cache_key = layer, annotation_set.labels_added_later
            if cache_key not in self._label_set_ids:
                self._label_set_ids[cache_key] = self.get_label_set_id(*cache_key)
            label_set_id = self._label_set_ids[cache_key]
        if layer in SPAN_LAYERS:  # Imported spans may be in any order.
            annotations = tuple(sorted(annotations, key=attrgetter("start", "end")))
        records = self.encode_annotations(layer, annotations)
        annotations_json = json.encode(records).decode()
        if len(annotations_json) >= _MIN_CACHED_JSON_LENGTH:
            _get_cache_entry(layer, annotations_json, *self._label_names.items())[:] = [annotations]
        score = records[0][2] if records and layer is Layer.SCORE else None
        return annotation_set.status.value, label_set_id, score, annotations_json

    def decode_row(
        self,
        layer_name: str,
        annotator_id: int,
        status: str,
        label_set_id: int | None,
        annotations_json: str,
        revision: int,
    ) -> AnnotationSet:
        """Return the annotation set with these column values."""
        layer = _LAYERS[layer_name]
        is_cacheable = len(annotations_json) >= _MIN_CACHED_JSON_LENGTH
        cache_entry = _get_cache_entry(layer, annotations_json, *self._label_names.items()) if is_cacheable else []
        if not cache_entry:
            cache_entry.append(decode_annotations(layer, annotations_json, self._label_names))
        labels_added_later = self._get_labels_added_later(layer, label_set_id) if label_set_id else frozenset()
        annotator = self._annotator_names[annotator_id]
        return AnnotationSet(layer, cache_entry[0], _STATUSES[status], annotator, revision, labels_added_later)

    def get_label_id(self, layer: Layer, name: str) -> int:
        """Return the id of the label `name` in `layer`; raise `SoftmarginError` if it does not exist."""
        if name not in self.label_ids[layer]:
            raise SoftmarginError(f"There is no label “{name}” for {layer}; add it first.")
        return self.label_ids[layer][name]

    def get_label_set_id(self, layer: Layer, labels_added_later: frozenset[str]) -> int:
        """Return the id of the set of all labels of `layer` except `labels_added_later`, inserting it if it is new."""
        members_json = self.encode_label_set(layer, labels_added_later)
        row = self.connection.execute("SELECT number FROM label_sets WHERE members = ?", (members_json,)).fetchone()
        return int(row[0]) if row else self.insert_label_set(members_json)

    def encode_label_set(self, layer: Layer, labels_added_later: frozenset[str]) -> str:
        """Return the sorted ids of all labels of `layer` except `labels_added_later`, as a JSON array."""
        label_ids = (label_id for name, label_id in self.label_ids[layer].items() if name not in labels_added_later)
        return json.encode(sorted(label_ids)).decode()

    def insert_label_set(self, members_json: str) -> int:
        """Insert a label set with `members_json` and return its id."""
        return int(self.connection.execute("INSERT INTO label_sets VALUES (NULL, ?)", (members_json,)).lastrowid or 0)

    def get_annotator_id(self, name: str) -> int:
        """Return the id of the annotator `name`, inserting the annotator if the name is new."""
        if name not in self._annotator_ids:
            cursor = self.connection.execute("INSERT INTO annotators VALUES (NULL, ?, ?)", (uuid4().hex, name))
            annotator_id = self._annotator_ids[name] = int(cursor.lastrowid or 0)
            self._annotator_names[annotator_id] = name
        return self._annotator_ids[name]

    def encode_annotations(self, layer: Layer, annotations: tuple[Any, ...]) -> list[Row]:
        """Return a tuple per annotation: its label id, its origin, and the fields of its annotation type."""
        annotation_type = layer.spec.annotation_type
        if annotation_type is AnnotationType.SCORE:
            return [(None, score.origin, float(score.value)) for score in annotations]
        names = {annotation.label for annotation in annotations}
        label_ids = {name: self.get_label_id(layer, name) for name in names if name}
        if annotation_type is AnnotationType.CATEGORY:
            return [(label_ids.get(category.label), category.origin) for category in annotations]
        if annotation_type is AnnotationType.RELATION:
            return [
                (label_ids.get(relation.label), relation.origin, relation.source, relation.target, relation.span_layer)
                for relation in annotations
            ]
        return [(label_ids.get(span.label), span.origin, span.start, span.end) for span in annotations]

    def _get_labels_added_later(self, layer: Layer, label_set_id: int) -> frozenset[str]:
        if (layer, label_set_id) not in self._labels_added_later:
            query = "SELECT members FROM label_sets WHERE number = ?"
            [members_json] = self.connection.execute(query, (label_set_id,)).fetchone()
            member_ids = json.decode(members_json, type=set[int])
            self._labels_added_later[layer, label_set_id] = frozenset(
                name for name, label_id in self.label_ids[layer].items() if label_id not in member_ids
            )
        return self._labels_added_later[layer, label_set_id]


def decode_annotations(
    layer: Layer, annotations_json: str, label_names: dict[int | None, Any]
) -> tuple[Annotation, ...]:
    match layer.spec.annotation_type:
        case AnnotationType.SCORE:
            return tuple(Score(value, origin) for _, origin, value in _SCORE_DECODER.decode(annotations_json))
        case AnnotationType.CATEGORY:
            return tuple(
                Category(label_names[label_id], origin)
                for label_id, origin in _CATEGORY_DECODER.decode(annotations_json)
            )
        case AnnotationType.RELATION:
            return tuple(
                Relation(source, target, label_names[label_id], span_layer, origin)
                for label_id, origin, source, target, span_layer in _RELATION_DECODER.decode(annotations_json)
            )
    records = _SPAN_DECODER.decode(annotations_json)
    return tuple([Span(start, end, label_names[label_id], origin) for label_id, origin, start, end in records])


@lru_cache(len(Layer))
def _get_cache_entry(
    layer: Layer, annotations_json: str, *label_names: tuple[int | None, str]
) -> list[tuple[Annotation, ...]]:
    """Return a list that caches the decoded `annotations_json`. It is empty until a reader or writer fills it.

    Each edit reads all annotation sets of a document twice and changes only one. For a text of a megabyte, repeated
    decoding would add a third to the latency of a key press.
    """
    return []
