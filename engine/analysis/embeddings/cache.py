"""A persistent least-recently-used cache of encoder vectors, keyed by a hash of the text."""

import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from platformdirs import user_cache_path

_SCHEMA = """
    PRAGMA synchronous = NORMAL;
    CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, used REAL NOT NULL, value BLOB NOT NULL);
    CREATE INDEX IF NOT EXISTS by_use ON vectors (used);
"""
_SIZE_QUERY = """
    SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size
"""
_EVICT_QUERY = "DELETE FROM vectors WHERE rowid IN (SELECT rowid FROM vectors ORDER BY used LIMIT 16)"


@dataclass(frozen=True)
class VectorCache:
    """Database errors are suppressed: a full, locked, corrupt or read-only cache only causes cache misses."""

    path: Path = field(default_factory=lambda: user_cache_path("softmargin") / "vectors.sqlite")
    max_bytes: int = 2_000_000_000

    def get_vectors(self, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        """Return the cached entries among `keys`, and update their access time."""
        entries: dict[bytes, bytes] = {}
        with suppress(sqlite3.Error, OSError), self._open_transaction() as connection:
            query = f"UPDATE vectors SET used = ? WHERE key IN ({','.join('?' * len(keys))}) RETURNING key, value"
            entries.update(connection.execute(query, [time.time(), *keys]))
        return entries

    def put_vectors(self, entries: dict[bytes, bytes]) -> None:
        """Insert `entries`, then evict the least recently used ones until the size is at most `max_bytes`."""
        with suppress(sqlite3.Error, OSError), self._open_transaction() as connection:
            rows = [(key, time.time(), value) for key, value in entries.items()]
            connection.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?, ?)", rows)
            while connection.execute(_SIZE_QUERY).fetchone()[0] > self.max_bytes:
                if not connection.execute(_EVICT_QUERY).rowcount:
                    break

    @contextmanager
    def _open_transaction(self) -> Iterator[sqlite3.Connection]:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(self.path, timeout=1)) as connection, connection:
            connection.executescript(_SCHEMA)
            yield connection
