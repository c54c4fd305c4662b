"""The full-text index. Imports do not update it, and a search scans unindexed documents sequentially."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from msgspec import json

from ...domain import NULL_PROGRESS, Progress
from ..database import Database
from .search_query import SearchQuery, is_prefix_phrase, tokenize_text

if TYPE_CHECKING:
    from ...utils.worker_process import WorkerProcess

MIN_INDEXING_DOCUMENT_COUNT = 1000
"""A sequential scan of fewer documents has no noticeable latency."""

_PAGE_SIZE = 200
_PARTIAL_SCAN_LIMIT = 3000
"""The maximum number of unindexed documents that a partial search scans."""
_POLL_INTERVAL_SECONDS = 0.05


@dataclass(frozen=True)
class SearchIndex:
    database: Database

    def update(self, progress: Progress = NULL_PROGRESS, worker: WorkerProcess | None = None) -> None:
        """Index the new documents in short transactions, so that edits are not delayed. Cancelling keeps the commits.

        If `worker` is set, it tokenizes the texts, which avoids contention with this process's other threads.
        """
        row_ids = self._list_unindexed_row_ids()
        if len(row_ids) < MIN_INDEXING_DOCUMENT_COUNT:
            return
        for page in self._iter_pages(row_ids, "Indexing", progress):
            rows = worker.run(_tokenize_page, page) if worker else _tokenize_page(page)
            while self.database.has_active_writer:
                progress.raise_if_cancelled()
                time.sleep(_POLL_INTERVAL_SECONDS)
            with self.database.write_transaction() as connection:
                for row_id, tokens in rows:
                    # Another process may have indexed the document in the meantime.
                    if connection.execute("INSERT OR IGNORE INTO searchable VALUES (?)", (row_id,)).rowcount:
                        connection.execute("INSERT INTO search (rowid, words) VALUES (?, ?)", (row_id, tokens))

    @property
    def is_stale(self) -> bool:
        """Whether so many documents are unindexed that a complete search has noticeable latency."""
        with self.database.read_transaction() as connection:  # Documents are indexed in row id order.
            query = "SELECT (SELECT max(number) FROM documents), (SELECT max(document) FROM searchable)"
            max_row_id, max_indexed_row_id = connection.execute(query).fetchone()
        return bool((max_row_id or 0) - (max_indexed_row_id or 0) > _PARTIAL_SCAN_LIMIT)

    def find_matches(
        self, query: SearchQuery, progress: Progress = NULL_PROGRESS, allow_partial: bool = False
    ) -> list[int]:
        """Return the row ids of the documents that match `query`, possibly including removed documents.

        With `allow_partial`, only a limited number of unindexed documents is scanned.
        """
        # Scan before querying the index, so that a concurrently indexed document is returned twice instead of missed.
        pages = self._iter_pages(
            self._list_unindexed_row_ids(_PARTIAL_SCAN_LIMIT if allow_partial else -1), "Searching", progress
        )
        scanned_row_ids = [row_id for page in pages for row_id, text in page if query.matches_text(text)]
        fts_query = " ".join(map(_format_fts_phrase, query.phrases))
        return scanned_row_ids + self._fetch_row_ids("SELECT json_group_array(rowid) FROM search(?)", fts_query)

    def _list_unindexed_row_ids(self, limit: int = -1) -> list[int]:
        return self._fetch_row_ids(
            """SELECT json_group_array(number)
               FROM (SELECT number FROM documents EXCEPT SELECT document FROM searchable ORDER BY 1 LIMIT ?)""",
            limit,
        )

    def _iter_pages(self, row_ids: list[int], stage: str, progress: Progress) -> Iterator[list[tuple[int, str]]]:
        for start in progress.track_items(stage, range(0, len(row_ids), _PAGE_SIZE)):
            with self.database.read_transaction() as connection:
                page = connection.execute(
                    "SELECT document, text FROM texts WHERE document IN (SELECT value FROM json_each(?))",
                    (json.encode(row_ids[start : start + _PAGE_SIZE]).decode(),),
                ).fetchall()
            yield page

    def _fetch_row_ids(self, query: str, *parameters: object) -> list[int]:
        with self.database.read_transaction() as connection:
            return json.decode(connection.execute(query, parameters).fetchone()[0], type=list[int])


def _format_fts_phrase(phrase: list[str]) -> str:
    return '"{}"'.format(" ".join(phrase).replace('"', '""')) + " *" * is_prefix_phrase(phrase)


def _tokenize_page(page: list[tuple[int, str]], progress: Progress = NULL_PROGRESS) -> list[tuple[int, str]]:
    return [(row_id, " ".join(tokenize_text(text))) for row_id, text in page]
