"""A dry run of an import: the detected layout, the first documents and summary counts."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from msgspec.structs import replace

from ...domain import NULL_PROGRESS, Document, Layer, Progress, SoftmarginError
from .messages import ReadOption, ReadOptionError
from .options import ReadOptions
from .reader import read
from .source import FileLayout

_SAMPLE_DOCUMENT_COUNT = 50
_SAMPLE_TEXT_LENGTH = 400
_LOOKUP_BATCH_SIZE = 500

DocumentLookup = Callable[[Sequence[str]], Iterable[Document]]
"""Returns the documents of a project that have the given ids."""


@dataclass
class Preview:
    layout: FileLayout = field(default_factory=FileLayout)
    """The layout of the first file, or of the file that caused the error."""
    first_documents: list[Document] = field(default_factory=list)
    """Their texts are truncated."""
    document_count: int = 0
    annotation_counts: Counter[Layer] = field(default_factory=Counter)
    duplicate_text_count: int = 0
    """Documents whose text equals that of an earlier document with another id. They are imported."""
    existing_id_count: int = 0
    """Documents whose id occurs in the project or in an earlier record. They are not added again."""
    notes: list[str] = field(default_factory=list)
    error_message: str = ""


def create_preview(
    paths: Sequence[Path],
    options: ReadOptions,
    lookup: DocumentLookup = lambda ids: (),
    max_document_count: int | None = None,
    progress: Progress = NULL_PROGRESS,
) -> Preview:
    """Read the first `max_document_count` documents of `paths`, or all, and compare them with those in `lookup`."""
    preview, reader = Preview(), read(paths, options, progress)
    accumulator = _PreviewAccumulator(preview, lookup)
    try:
        for document in islice(reader, max_document_count):
            if not preview.document_count:
                preview.layout = reader.layout
            accumulator.add_document(document)
        accumulator.look_up_pending_ids()
    except SoftmarginError as error:
        preview.layout, preview.error_message = reader.layout, str(error)
    preview.notes = reader.notes
    return preview


class _PreviewAccumulator:
    """Updates the counts of `preview`. It stores hashes instead of ids and texts, to limit memory use."""

    def __init__(self, preview: Preview, lookup: DocumentLookup) -> None:
        self._preview, self._lookup = preview, lookup
        self._text_hashes_by_id_hash: dict[int, int] = {}
        self._text_hashes: set[int] = set()
        self._pending_ids: list[str] = []

    def add_document(self, document: Document) -> None:
        preview, text_hash = self._preview, hash(document.text)
        preview.document_count += 1
        for annotation_set in document.annotation_sets:
            preview.annotation_counts[annotation_set.layer] += len(annotation_set.annotations)
        if len(preview.first_documents) < _SAMPLE_DOCUMENT_COUNT:
            preview.first_documents.append(replace(document, text=document.text[:_SAMPLE_TEXT_LENGTH]))
        if hash(document.id) in self._text_hashes_by_id_hash:
            self._count_existing_id(document)
            return
        preview.duplicate_text_count += text_hash in self._text_hashes
        self._text_hashes.add(text_hash)
        self._text_hashes_by_id_hash[hash(document.id)] = text_hash
        self._pending_ids.append(document.id)
        if len(self._pending_ids) == _LOOKUP_BATCH_SIZE:
            self.look_up_pending_ids()

    def look_up_pending_ids(self) -> None:
        for document in self._lookup(self._pending_ids):
            self._count_existing_id(document)
        self._pending_ids = []

    def _count_existing_id(self, document: Document) -> None:
        if self._text_hashes_by_id_hash[hash(document.id)] != hash(document.text):
            raise ReadOptionError(
                t"The id “{document.id}” is used by two different texts; set {ReadOption.ID_PREFIX} or another "
                t"{ReadOption.ID_COLUMN}."
            )
        self._preview.existing_id_count += 1
