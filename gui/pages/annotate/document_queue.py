"""The ordered list of documents to annotate, with the index of the open one."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field


@dataclass
class DocumentQueue:
    document_ids: list[str] = field(default_factory=list)
    title: str = ""
    """Empty if the queue is the whole corpus."""
    current_index: int = 0

    @property
    def current_id(self) -> str | None:
        return self.document_ids[self.current_index] if self.document_ids else None

    def set_current(self, document_id: str | None) -> bool:
        """Make `document_id` current, and return whether the queue contains it."""
        if (index := self._find_index(document_id)) is not None:
            self.current_index = index
        return index is not None

    def can_step(self, step: int) -> bool:
        """Return whether `current_index + step` is a valid index."""
        return 0 <= self.current_index + step < len(self.document_ids)

    def move_after_current(self, document_id: str) -> None:
        """Move `document_id` directly after the current document, if the queue contains it."""
        if (index := self._find_index(document_id)) is not None and index != self.current_index:
            self.current_index -= index < self.current_index
            self.document_ids.insert(self.current_index + 1, self.document_ids.pop(index))

    def get_other_ids(self) -> list[str]:
        """Return the ids after the current document, followed by the ids before it."""
        return [*self.document_ids[self.current_index + 1 :], *self.document_ids[: self.current_index]]

    def sync_with_corpus(self, corpus_ids: Sequence[str]) -> None:
        """Update the queue to `corpus_ids`. If the current document was removed, its successor becomes current."""
        existing_ids = set(corpus_ids) if self.document_ids else set()
        successor_id = next(filter(existing_ids.__contains__, self.document_ids[self.current_index :]), None)
        self.document_ids = list(filter(existing_ids.__contains__, self.document_ids) if self.title else corpus_ids)
        if not self.set_current(successor_id):
            self.current_index = max(min(self.current_index, len(self.document_ids) - 1), 0)

    def _find_index(self, document_id: str | None) -> int | None:
        """Return the index of `document_id`. The search starts next to `current_index`, where most matches are."""
        if document_id:
            start_index = max(self.current_index - 1, 0)
            for index_range in ((start_index, len(self.document_ids)), (0, start_index)):
                with suppress(ValueError):
                    return self.document_ids.index(document_id, *index_range)
        return None
