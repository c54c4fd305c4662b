"""Another model's annotations, which are stored apart from the annotation sets and offered as suggestions.

A row refers to labels by uid, which is resolved on read. Renaming, merging or deleting a label thus rewrites no row.
"""

from collections import defaultdict
from collections.abc import Sequence
from sqlite3 import Connection

from msgspec import json

from ..domain import AnnotationSet, Layer, Scale
from .annotation_sets import AnnotationSetCodec, decode_annotations
from .database import Database, Row, Table
from .label_renames import find_label_renames
from .settings import read_settings

IMPORTED_SUGGESTIONS = Table("imported_suggestions", ("document", "layer"), ("annotations", "label_uids"))
_STORED_SCALE = Scale(0, 1)
"""Scores are stored as fractions of the scale, so they remain valid when the project's scale changes."""


def write_imported_suggestions(codec: AnnotationSetCodec, entries: Sequence[tuple[str, AnnotationSet]]) -> set[int]:
    """Store each set in `entries` for its document id, replacing that layer's suggestions; return the label ids."""
    connection = codec.connection
    scale = read_settings(connection).scale
    encoded_entries = []
    for document_id, annotation_set in entries:
        annotations = annotation_set.convert_scores(scale, _STORED_SCALE).annotations
        encoded_entries.append(
            (document_id, annotation_set.layer, codec.encode_annotations(annotation_set.layer, annotations))
        )
    uids_by_id = dict(connection.execute("SELECT number, uid FROM labels"))  # Encoding may have inserted labels.
    used_label_ids: set[int] = set()
    for document_id, layer, records in encoded_entries:
        label_uids = {label_id: uids_by_id[label_id] for label_id, *_ in records if label_id}
        used_label_ids.update(label_uids)
        connection.execute(
            "INSERT OR REPLACE INTO imported_suggestions SELECT number, ?, ?, ? FROM documents WHERE id = ?",
            (layer, json.encode(records).decode(), json.encode(label_uids).decode(), document_id),
        )
    return used_label_ids


def read_imported_suggestions(database: Database, layer: Layer, ids: Sequence[str]) -> dict[str, AnnotationSet]:
    """Return the imported annotations of `layer` for those of the document `ids` that have a set, even an empty one.

    They have the current label names and scale. An annotation whose label was deleted has the label None.
    """
    with database.read_transaction() as connection:
        rows = connection.execute(
            """SELECT id, annotations, label_uids FROM documents CROSS JOIN imported_suggestions ON document = number
               WHERE layer = ? AND id IN (SELECT value FROM json_each(?))""",
            (layer, json.encode(ids).decode()),
        ).fetchall()
        if not rows:
            return {}
        label_names, scale = _resolve_label_names(connection, layer, rows), read_settings(connection).scale
        return {
            document_id: AnnotationSet(layer, decode_annotations(layer, annotations_json, label_names)).convert_scores(
                _STORED_SCALE, scale
            )
            for document_id, annotations_json, _ in rows
        }


def _resolve_label_names(connection: Connection, layer: Layer, rows: list[Row]) -> dict[int | None, str | None]:
    """Return the current name, or None, for each label id that `rows` use."""
    uids_by_id: dict[int, str] = {}
    for *_, label_uids_json in rows:
        uids_by_id |= json.decode(label_uids_json, type=dict[int, str])
    names_by_uid = find_label_renames(connection, {layer: {uid: uid for uid in uids_by_id.values()}}).get(layer, {})
    return defaultdict(lambda: None, {label_id: names_by_uid.get(uid) for label_id, uid in uids_by_id.items()})
