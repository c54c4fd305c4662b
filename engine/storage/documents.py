"""Reading, editing and removing a project's documents."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from sqlite3 import Connection
from typing import Any

from msgspec import DecodeError, convert, json, structs

from ..domain import NULL_PROGRESS, SPAN_LAYERS, AnnotationSet, Document, Layer, Progress, SoftmarginError, Split
from .annotation_sets import ANNOTATION_SETS, AnnotationSetCodec, compute_next_revision
from .database import Row, Table
from .imported_suggestions import IMPORTED_SUGGESTIONS
from .settings import read_settings
from .undo_stack import Change, ChangeScope, UndoStack, UndoStep

REMARKS = Table("remarks", ("document", "annotator"), ("note", "flag", "revision"))
_TEXTS = Table("texts", ("document",), ("text",))
_REMOVED_DOCUMENTS = Table("removed_documents", ("id",), ("number",))

_PAGE_SIZE = 100
_GOLD_ANNOTATOR_ID = 1
_ALL_LAYERS = tuple(Layer)
_DocumentRows = list[tuple[int, str, str, Split | None, str | None, str, str, int]]
_METADATA_DECODER = json.Decoder(dict[str, Any])
_LONG_TEXT_LENGTH = 20_000
_validation_cache: deque[object] = deque(maxlen=1)
"""The validation key of the most recently edited long document, which `edit` has already validated.

Comparing keys is fast, because the codec's cache returns the identical annotation tuples. For a text of a megabyte,
repeated validation would add 40% to the latency of a key press.
"""


class _DocumentTable(Table):
    """A table that records a revision for each change of a note or flag, including an undo, to order them in merges."""

    def put(self, connection: Connection, key: Row, row: Row | None) -> None:
        old_row = self.get(connection, key)
        if old_row and row and old_row[:2] != row[:2]:
            *_, revision = REMARKS.get(connection, (*key, _GOLD_ANNOTATOR_ID)) or (0,)
            REMARKS.put(connection, (*key, _GOLD_ANNOTATOR_ID), ("", False, compute_next_revision(revision)))
        super().put(connection, key, row)


_DOCUMENTS = _DocumentTable("documents", ("number",), ("note", "flag", "split", "id", "digest", '"group"', "metadata"))


@dataclass(frozen=True)
class DocumentStore:
    """A project's documents, available as `project.documents`. Iteration is paginated, so it does not block writers."""

    history: UndoStack

    def __len__(self) -> int:
        """Return the number of documents."""
        with self.history.database.read_transaction() as connection:
            return int(connection.execute("SELECT count(*) FROM documents").fetchone()[0])

    def __iter__(self) -> Iterator[Document]:
        """Yield all documents in import order."""
        return self.iter_where("1")

    def __getitem__(self, document_id: str) -> Document:
        """Return the document with `document_id`; raise `SoftmarginError` if it does not exist."""
        for document in self.select([document_id]):
            return document
        raise SoftmarginError(f"The project has no text with the id “{document_id}”; it may have been removed.")

    def iter_annotated(self, *layers: Layer) -> Iterator[Document]:
        """Yield the documents in which any annotator has started one of `layers`.

        Only `layers` are loaded, plus the span layers if `layers` includes relations.
        """
        condition = """EXISTS (SELECT 1 FROM sheets WHERE document = number AND status != 'unseen'
                               AND layer IN (SELECT value FROM json_each(?)))"""
        loaded_layers = (*layers, *SPAN_LAYERS) if Layer.RELATIONS in layers else layers
        return self.iter_where(condition, json.encode(layers).decode(), layers=loaded_layers)

    def sample_training_texts(self, count: int) -> list[Document]:
        """Return a pseudo-random sample of at most `count` documents of the training split, without annotations.

        The sample consists of the texts with the lowest hashes, so it is stable while the corpus is annotated.
        """
        query = """SELECT json_group_array(number)
                   FROM (SELECT number FROM documents WHERE split = ? ORDER BY digest LIMIT ?)"""
        with self.history.database.read_transaction() as connection:
            (row_ids,) = connection.execute(query, (Split.TRAIN.value, count)).fetchone()
        return list(self.iter_where("number IN (SELECT value FROM json_each(?))", row_ids, layers=()))

    def iter_where(
        self, condition: str, *parameters: object, layers: Sequence[Layer] = _ALL_LAYERS
    ) -> Iterator[Document]:
        """Yield the documents that satisfy an SQL condition, in import order. It is internal to the engine.

        Args:
            condition: An SQL expression on the table `documents`.
            parameters: The values of the placeholders in `condition`.
            layers: The layers to load.
        """
        clause = f"number > ? AND {condition} ORDER BY number LIMIT {_PAGE_SIZE}"
        last_row_id = 0
        while True:
            with self.history.database.read_transaction() as connection:
                page = read_documents(AnnotationSetCodec(connection), clause, (last_row_id, *parameters), layers)
            if not page:
                return
            yield from (document for _, document in page)
            last_row_id = page[-1][0]

    def select(self, ids: Sequence[str]) -> Iterator[Document]:
        """Yield the documents with `ids`, in that order. Unknown ids are skipped."""
        return (document for _, document in self._select_with_row_ids(ids))

    def edit(
        self,
        description: str,
        ids: str | Sequence[str],
        change: Callable[[Document], Document],
        annotator: str | None = None,
        progress: Progress = NULL_PROGRESS,
        layer: Layer | None = None,
    ) -> None:
        """Apply `change` to the current version of each document, as one transaction and one undo step.

        Relations whose source or target span is removed are removed too.

        Args:
            description: The name of the undo step.
            ids: One document id, or several. Unknown ids are skipped.
            change: Receives a document with the annotator's annotation sets as gold (`Document.select_annotator`) and
                returns the edited document. It may change those sets, the note, the flag and the split.
            annotator: The annotator whose sets are edited. The default is the project's `annotator` setting.
            progress: Receives progress reports and can cancel the edit.
            layer: The layer that the editor shows after an undo. The default is the first layer that changes.

        Raises:
            SoftmarginError: An edited document is invalid or uses an unknown label. Nothing is stored.
        """
        ids = [ids] if isinstance(ids, str) else ids
        with self.history.record_step(Change(description, ChangeScope.ANNOTATIONS, tuple(ids), layer)) as step:
            settings, codec = read_settings(step.connection), AnnotationSetCodec(step.connection)
            annotator = annotator or settings.annotator
            for index, (row_id, stored_document) in enumerate(self._select_with_row_ids(ids)):
                progress(description, index / len(ids))
                before = stored_document.select_annotator(annotator)
                after = _normalize_and_validate_edit(before, change(before))
                if after.score is not None:
                    settings.scale.validate_score(after.score)
                _put_document_fields(step, row_id, before, after)
                document = stored_document
                for annotation_set in map(after.get_annotation_set, Layer):
                    if annotation_set != before.get_annotation_set(annotation_set.layer):
                        document = document.with_correction(structs.replace(annotation_set, annotator=annotator))
                        step.change = replace(step.change, layer=step.change.layer or annotation_set.layer)
                put_annotation_sets(step, codec, row_id, stored_document, document)
                if len(document.text) > _LONG_TEXT_LENGTH:
                    _validation_cache.append(_get_validation_key(document))

    def remove(self, ids: Sequence[str], progress: Progress = NULL_PROGRESS) -> None:
        """Remove documents with their annotations, as one undo step.

        Args:
            ids: The document ids. Unknown ids are skipped.
            progress: Receives progress reports and can cancel the removal.
        """
        description = "Remove text" if len(ids) == 1 else f"Remove {len(ids):,} texts"
        change = Change(description, ChangeScope.CORPUS | ChangeScope.ANNOTATIONS, tuple(ids))
        with self.history.record_step(change) as step:
            rows = step.connection.execute(
                "SELECT id, number FROM documents WHERE id IN (SELECT value FROM json_each(?))",
                (json.encode(ids).decode(),),
            ).fetchall()
            for document_id, row_id in progress.track_items(description, rows):
                key = (row_id,)
                step.put(_REMOVED_DOCUMENTS, (document_id,), key)
                query = "SELECT document, layer, annotator FROM sheets WHERE document = ?"
                for annotation_set_key in step.connection.execute(query, key).fetchall():
                    step.put(ANNOTATION_SETS, annotation_set_key, None)
                query = "SELECT document, layer FROM imported_suggestions WHERE document = ?"
                for suggestions_key in step.connection.execute(query, key).fetchall():
                    step.put(IMPORTED_SUGGESTIONS, suggestions_key, None)
                step.put(_TEXTS, key, None)
                step.put(_DOCUMENTS, key, None)

    def _select_with_row_ids(self, ids: Sequence[str]) -> Iterator[tuple[int, Document]]:
        for start in range(0, len(ids), _PAGE_SIZE):
            page_ids = ids[start : start + _PAGE_SIZE]
            clause = f"id IN ({', '.join('?' * len(page_ids))})"
            with self.history.database.read_transaction() as connection:
                page = read_documents(AnnotationSetCodec(connection), clause, page_ids)
            entries_by_id = {document.id: (row_id, document) for row_id, document in page}
            yield from (entries_by_id[document_id] for document_id in page_ids if document_id in entries_by_id)


def read_documents(
    codec: AnnotationSetCodec, clause: str, parameters: Sequence[object], layers: Sequence[Layer] = _ALL_LAYERS
) -> list[tuple[int, Document]]:
    """Return the row id and the document, with `layers` loaded, for each row that the WHERE `clause` selects."""
    rows = codec.connection.execute(
        f"""SELECT number, text, id, split, "group", metadata, note, flag
            FROM documents JOIN texts ON texts.document = number WHERE {clause}""",
        parameters,
    ).fetchall()
    try:
        sets_by_row_id = _read_annotation_sets(codec, (row[0] for row in rows), layers)
        entries = []
        for row_id, text, document_id, split, group, metadata_json, note, flag in convert(rows, _DocumentRows):
            metadata, annotation_sets = _METADATA_DECODER.decode(metadata_json), tuple(sets_by_row_id[row_id])
            document = Document(text, document_id, split, group, metadata, note, bool(flag), annotation_sets)
            entries.append((row_id, _validate_stored_document(document)))
        return entries
    except (LookupError, TypeError, RecursionError, SoftmarginError) as error:
        raise DecodeError from error  # `Database.translate_sqlite_errors` converts it to `DamagedProjectError`.


def read_note_revisions(connection: Connection) -> dict[str, int]:
    """Return the revision of the last local edit of the note or flag, by document id."""
    query = "SELECT id, revision FROM remarks JOIN documents ON document = number WHERE annotator = ?"
    return convert(dict(connection.execute(query, (_GOLD_ANNOTATOR_ID,))), dict[str, int])


def put_annotation_sets(
    step: UndoStep, codec: AnnotationSetCodec, row_id: int, before: Document, after: Document
) -> None:
    """Write the annotation sets of `after` that differ from those of `before` to the document with `row_id`."""
    for annotation_set in after.annotation_sets:
        if annotation_set != before.get_annotation_set(annotation_set.layer, annotation_set.annotator):
            step.put(ANNOTATION_SETS, codec.encode_key(row_id, annotation_set), codec.encode_row(annotation_set))


def _normalize_and_validate_edit(before: Document, after: Document) -> Document:
    """Return `after` with the layers that differ from `before` normalized and validated."""
    changed_layers = {
        annotation_set.layer for annotation_set in after.annotation_sets if annotation_set not in before.annotation_sets
    }
    after = after.normalize_annotations(changed_layers)
    if Layer.RELATIONS not in changed_layers:
        after = after.drop_dangling_relations()
    after.validate(changed_layers - {Layer.RELATIONS})  # No dangling relation remains at this point.
    return after


def _validate_stored_document(document: Document) -> Document:
    """Validate the spans of `document`, and return it without dangling relations.

    Every read calls this function, so it omits the slower overlap check of `Document.validate`.
    """
    text_length = len(document.text)
    if text_length > _LONG_TEXT_LENGTH and _get_validation_key(document) in _validation_cache:
        return document
    for annotation_set in document.annotation_sets:
        if annotation_set.layer in SPAN_LAYERS:
            annotation_set.validate_spans(text_length)
    # Undoing a span in one window leaves a dangling relation if another window has since added one to that span.
    return document.drop_dangling_relations()


def _get_validation_key(document: Document) -> object:
    return len(document.text), {
        (annotation_set.layer, annotation_set.annotator): annotation_set.annotations
        for annotation_set in document.annotation_sets
    }


def _read_annotation_sets(
    codec: AnnotationSetCodec, row_ids: Iterable[int], layers: Sequence[Layer]
) -> dict[int, list[AnnotationSet]]:
    sets_by_row_id = defaultdict(list)
    # The unary plus disables the index on `layer`, which avoids one index lookup per layer.
    for row_id, *columns in codec.connection.execute(
        """SELECT document, layer, annotator, status, asked, annotations, CAST(revision AS INTEGER)
           FROM sheets WHERE document IN (SELECT value FROM json_each(?))
           AND +layer IN (SELECT value FROM json_each(?))""",
        (json.encode(list(row_ids)).decode(), json.encode(layers).decode()),
    ):
        sets_by_row_id[row_id].append(codec.decode_row(*columns))
    return sets_by_row_id


def _put_document_fields(step: UndoStep, row_id: int, before: Document, after: Document) -> None:
    if (after.split, after.note, after.flag) != (before.split, before.note, before.flag):
        _, _, split, *immutable_columns = _DOCUMENTS.get(step.connection, (row_id,)) or ()
        step.put(_DOCUMENTS, (row_id,), (after.note, after.flag, after.split or split, *immutable_columns))
