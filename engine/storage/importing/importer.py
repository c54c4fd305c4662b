"""Insertion of documents into a project, within one transaction."""

from collections.abc import Iterable
from sqlite3 import Connection

from msgspec import json
from msgspec.structs import replace

from ...domain import GOLD, AnnotationSet, Document, Layer, SoftmarginError
from ...utils.batching import iter_batches
from ..database import Row
from .conflict_resolution import ConflictResolver
from .encoding import ImportCodec
from .provenance import ImportProvenance
from .split_assignment import assign_splits, compute_digest
from .summary import ImportSummary

_BATCH_CHARACTER_COUNT = 1_000_000


class Importer:
    """Imports through `connection` and counts in `summary`. Call `add_documents` once per file, and then `finish`."""

    def __init__(self, connection: Connection, summary: ImportSummary, replace_labels: bool = False) -> None:
        self._connection, self._summary, self._replace_labels = connection, summary, replace_labels
        self._codec = ImportCodec(connection)

    def add_documents(self, documents: Iterable[Document], provenance: ImportProvenance) -> None:
        """Insert the `documents` that are new, and merge the others according to `provenance`."""
        for batch in iter_batches(documents, _BATCH_CHARACTER_COUNT):
            existing_ids = self._find_ids("documents", batch)
            # A plain import restores removed documents; a named annotator's file does not.
            is_plain_import = provenance.author == GOLD
            removed_ids = set() if is_plain_import else self._find_ids("removed_documents", batch) - existing_ids
            new_documents = [
                document for document in batch if document.id not in existing_ids and document.id not in removed_ids
            ]
            existing_documents = [document for document in batch if document.id in existing_ids]
            resolver = ConflictResolver(self._codec, provenance, self._replace_labels)
            for row_id, document in self._insert_documents(new_documents):
                resolver.record_initial_revisions(row_id, document)
            for outcome, document_id in resolver.merge_documents(existing_documents):
                self._summary.record_outcome(outcome, [document_id])
            resolver.flush_writes()
            self._summary.record_outcome("added", [document.id for document in new_documents])
            self._summary.record_outcome("known", existing_ids)
            self._summary.record_outcome("removed", removed_ids)

    def add_as_suggestions(self, documents: Iterable[Document]) -> None:
        """Add or match the texts of `documents`, and store their annotations as suggestions."""
        for batch in iter_batches(documents, _BATCH_CHARACTER_COUNT):
            self.add_documents((replace(document, annotation_sets=()) for document in batch), ImportProvenance())
            entries = [
                (document.id, annotation_set)
                for document in batch
                for annotation_set in _select_suggested_sets(document)
            ]
            self._codec.insert_suggestions(entries)
            self._summary.record_outcome("suggested", {document_id for document_id, _ in entries})

    def finish_import(self) -> None:
        """Finalize the label sets, and assign a split to each document that has none."""
        self._codec.finish_import()
        assign_splits(self._connection)

    def _find_ids(self, table_name: str, batch: list[Document]) -> set[str]:
        """Return the ids of `batch` that occur in the table `table_name`."""
        query = f"SELECT id FROM {table_name} WHERE id IN ({', '.join('?' * len(batch))})"
        return {document_id for [document_id] in self._connection.execute(query, [document.id for document in batch])}

    def _insert_documents(self, documents: list[Document]) -> list[tuple[int, Document]]:
        """Insert `documents`, and return each with its row id."""
        connection = self._connection
        [max_row_id] = connection.execute(
            "SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = 'documents'"
        ).fetchone()
        entries = list(enumerate(documents, max_row_id + 1))
        connection.executemany(
            "INSERT INTO documents VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            ((row_id, *_encode_document(document)) for row_id, document in entries),
        )
        connection.executemany(
            "INSERT INTO texts VALUES (?, ?)", ((row_id, document.text) for row_id, document in entries)
        )
        self._codec.insert_annotation_sets(
            (row_id, annotation_set) for row_id, document in entries for annotation_set in document.annotation_sets
        )
        return entries


def _select_suggested_sets(document: Document) -> Iterable[AnnotationSet]:
    """Return one annotation set per annotated layer of `document`: the gold set, or else the first annotator's."""
    sets_by_layer: dict[Layer, AnnotationSet] = {}
    for annotation_set in sorted(document.annotation_sets, key=lambda candidate: candidate.annotator != GOLD):
        if annotation_set.annotations or annotation_set.is_finished:
            sets_by_layer.setdefault(annotation_set.layer, annotation_set)
    return sets_by_layer.values()


def _encode_document(document: Document) -> Row:
    if "\0" in document.id:  # SQLite's JSON functions truncate at NUL, so the id could match another document.
        raise SoftmarginError(f"The id {document.id[:40]!r} contains a NUL character; remove it from the file.")
    digest, metadata_json = compute_digest(document.text), json.encode(document.metadata).decode()
    return document.id, digest, document.split, document.group, document.note, document.flag, metadata_json
