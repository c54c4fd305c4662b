"""Grouping documents by their total length, to bound the time and memory of text analysis."""

from collections.abc import Iterable, Iterator

from ..domain import Document

_OVERHEAD_PER_DOCUMENT = 200  # In characters. It bounds the size of a batch of very short documents.


def iter_batches(documents: Iterable[Document], max_characters: int) -> Iterator[list[Document]]:
    """Yield `documents` in batches that end once they reach `max_characters`.

    A repeated id starts a new batch, so that each prediction can be traced to its document.
    """
    batch: dict[str, Document] = {}
    character_count = 0
    for document in documents:
        if character_count >= max_characters or document.id in batch:
            yield list(batch.values())
            batch, character_count = {}, 0
        batch[document.id] = document
        character_count += len(document.text) + _OVERHEAD_PER_DOCUMENT
    if batch:
        yield list(batch.values())


def limit_total_characters(documents: Iterable[Document], max_characters: int) -> list[Document]:
    """Select `documents` in order, skipping each one that would raise the total length above `max_characters`."""
    selected_documents, remaining_characters = [], max_characters
    for document in documents:
        if len(document.text) <= remaining_characters:
            selected_documents.append(document)
            remaining_characters -= len(document.text)
    return selected_documents
