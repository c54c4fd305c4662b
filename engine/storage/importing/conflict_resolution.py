"""Conflict resolution for imported documents that already exist, and for the annotations of named annotators."""

import math
from collections.abc import Iterator, Sequence

from ...domain import GOLD, AnnotationSet, Document, Layer, Status
from ...formats import ReadOption, ReadOptionError
from ..annotation_sets import ANNOTATION_SETS
from ..database import Row
from ..documents import REMARKS, read_documents
from ..settings import read_settings
from .encoding import ImportCodec
from .provenance import ImportProvenance
from .summary import ImportOutcome


class ConflictResolver:
    """Merges one batch of documents with unique ids into the project.

    For a remote annotator, the annotation set with the highest revision wins. The sets of the local annotators (gold
    and the project's annotator) are overwritten only with `replace_labels`.

    Call `record_initial_revisions` for each new document, `merge_documents` for the others, and then `flush`.
    """

    def __init__(self, codec: ImportCodec, provenance: ImportProvenance, replace_labels: bool) -> None:
        self._codec, self._connection = codec, codec.connection
        self._provenance, self._replace_labels = provenance, replace_labels
        self._local_annotators = {GOLD, read_settings(self._connection).annotator}
        self._received_revisions: dict[Row, int] = {}
        self._pending_inserts: list[tuple[int, AnnotationSet]] = []

    def record_initial_revisions(self, row_id: int, document: Document) -> None:
        """Record the revisions of remote annotators in the new `document`, so that no older file overwrites them."""
        for annotation_set in document.annotation_sets:
            if annotation_set.annotator not in self._local_annotators:
                self._record_revision(row_id, annotation_set, AnnotationSet(annotation_set.layer))
        if self._provenance.author not in self._local_annotators:
            self._merge_remote_note(row_id, document, Document(""))

    def merge_documents(self, documents: Sequence[Document]) -> Iterator[tuple[ImportOutcome, str]]:
        """Merge `documents` into their stored versions, and yield each outcome with its document id."""
        documents_by_id = {document.id: document for document in documents}
        clause = f"id IN ({', '.join('?' * len(documents_by_id))})"
        stored_entries = read_documents(self._codec, clause, list(documents_by_id))
        received_rows = self._connection.execute(
            f"SELECT * FROM received WHERE document IN ({', '.join('?' * len(stored_entries))})",
            [row_id for row_id, _ in stored_entries],
        )
        self._received_revisions |= {row[:-1]: row[-1] for row in received_rows}
        for row_id, stored_document in stored_entries:
            outcomes = self._merge_document(row_id, documents_by_id[stored_document.id], stored_document)
            yield from ((outcome, stored_document.id) for outcome in outcomes)

    def flush_writes(self) -> None:
        """Write the buffered annotation sets and revisions."""
        self._codec.insert_annotation_sets(self._pending_inserts)
        self._connection.executemany(
            "INSERT OR REPLACE INTO received VALUES (?, ?, ?, ?)",
            ((*key, revision) for key, revision in self._received_revisions.items()),
        )

    def _merge_document(self, row_id: int, document: Document, stored_document: Document) -> set[ImportOutcome]:
        if stored_document.text != document.text:
            raise ReadOptionError(
                t"The id “{document.id}” is used by two different texts; import each file with a different "
                t"{ReadOption.ID_PREFIX}, or set another {ReadOption.ID_COLUMN}."
            )
        outcomes = set(self._merge_annotation_sets(row_id, document, stored_document))
        if self._provenance.author not in self._local_annotators:
            self._merge_remote_note(row_id, document, stored_document)
        else:
            note = (document.note if self._replace_labels else "") or stored_document.note or document.note
            self._write_note(row_id, stored_document, note, document.flag)
            if document.note not in note:
                outcomes.add("other_note")
        if document.split and stored_document.split and document.split != stored_document.split:
            outcomes.add("other_split")
        return outcomes

    def _merge_annotation_sets(
        self, row_id: int, document: Document, stored_document: Document
    ) -> Iterator[ImportOutcome]:
        merged_document = stored_document
        for new_set in document.annotation_sets:
            old_set = stored_document.get_annotation_set(new_set.layer, new_set.annotator)
            is_local = new_set.annotator in self._local_annotators
            has_priority = _can_fill(new_set, old_set) if is_local else self._record_revision(row_id, new_set, old_set)
            if not _has_changes(new_set, old_set) or (is_local and new_set.status is Status.UNSEEN):
                continue
            if has_priority or self._replace_labels:
                merged_document = merged_document.with_correction(new_set)
                yield "updated"
            else:
                yield "conflicting" if is_local else "outdated"
        if merged_document is not stored_document:
            merged_document = merged_document.normalize_annotations({Layer.RELATIONS})
            yield from self._write_annotation_sets(row_id, merged_document, stored_document)

    def _write_annotation_sets(
        self, row_id: int, merged_document: Document, stored_document: Document
    ) -> Iterator[ImportOutcome]:
        old_sets = {(old_set.layer, old_set.annotator): old_set for old_set in stored_document.annotation_sets}
        for new_set in merged_document.annotation_sets:
            old_set = old_sets.get((new_set.layer, new_set.annotator))
            if old_set is None:
                self._pending_inserts.append((row_id, new_set))
            elif new_set != old_set:
                key, row = self._codec.encode_key(row_id, new_set), self._codec.encode_row(new_set)
                ANNOTATION_SETS.put(self._connection, key, row, new_set.revision)
                if new_set.annotator == GOLD and old_set.is_finished and not new_set.is_finished:
                    yield "reopened"

    def _record_revision(self, row_id: int, new_set: AnnotationSet, old_set: AnnotationSet) -> bool:
        """Record the revision of a remote annotator's `new_set`, and return whether it supersedes `old_set`."""
        key, revision = self._codec.encode_key(row_id, new_set), self._provenance.get_revision(new_set)
        max_revision = self._received_revisions.get(key, old_set.revision or -math.inf)
        if revision > max_revision:
            self._received_revisions[key] = revision
        # A set from a third party's project loses a tie, because its labels may have been deleted or merged there.
        is_forwarded = new_set.revision and new_set.annotator != self._provenance.author
        return bool(revision > max_revision if is_forwarded else revision >= max_revision)

    def _merge_remote_note(self, row_id: int, document: Document, stored_document: Document) -> None:
        """Append the note of `document` to the stored note as "author: note", replacing that author's previous note."""
        author, revision = self._provenance.author, self._provenance.get_note_revision(document)
        if not revision:
            return
        key = row_id, self._codec.get_annotator_id(author)
        old_note, old_flag, old_revision = REMARKS.get(self._connection, key) or ("", False, 0)
        if revision < old_revision:
            return
        REMARKS.put(self._connection, key, (document.note, document.flag, revision))
        merged_note = stored_document.note
        if document.note != old_note:
            other_notes = f"\n{merged_note}\n".replace(f"\n{author}: {old_note}\n", "\n", 1).strip("\n")
            merged_note = "\n".join(filter(None, (other_notes, document.note and f"{author}: {document.note}")))
        self._write_note(row_id, stored_document, merged_note, document.flag and not old_flag)

    def _write_note(self, row_id: int, stored_document: Document, note: str, set_flag: bool) -> None:
        if note != stored_document.note or (set_flag and not stored_document.flag):
            self._connection.execute(
                "UPDATE documents SET note = ?, flag = ? WHERE number = ?",
                (note, stored_document.flag or set_flag, row_id),
            )


def _can_fill(new_set: AnnotationSet, old_set: AnnotationSet) -> bool:
    """Return whether `old_set` is unseen, unless `new_set` is from a project copy that predates a local deletion."""
    return old_set.status is Status.UNSEEN and not 0 < new_set.revision < old_set.revision


def _has_changes(new_set: AnnotationSet, old_set: AnnotationSet) -> bool:
    # Only a project file, whose sets have revisions, reliably records `labels_added_later`.
    has_reliable_label_set = new_set.revision > 0 and new_set.annotator != GOLD and new_set.is_finished
    if has_reliable_label_set and new_set.labels_added_later != old_set.labels_added_later:
        return True
    if new_set.status is not old_set.status:
        return True
    return new_set.annotations != old_set.annotations and new_set.annotation_keys != old_set.annotation_keys
