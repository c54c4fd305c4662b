"""Connections, transactions, row access and error translation for a project file."""

import os
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from sqlite3 import Connection
from typing import Any

import msgspec

from ..domain import SoftmarginError
from ..utils.sqlite_files import build_sqlite_uri

_BUSY_TIMEOUT_SECONDS = 5
_BACKUP_STEP_PAGE_COUNT = 256
_BACKUP_PAUSE_SECONDS = 0.002
# A commit survives a power failure only if the journal's deletion is synced (EXTRA) and, on macOS, the drive's write
# cache is flushed (fullfsync).
WRITE_PRAGMAS = "PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON"
_CONNECTION_PRAGMAS = f"PRAGMA foreign_keys = ON; PRAGMA trusted_schema = OFF; {WRITE_PRAGMAS}"
# Only the writer uses the large page cache, for imports. A full scan would fill it without benefit.
_SMALL_CACHE_PRAGMA = "PRAGMA cache_size = -2000"
_LARGE_CACHE_PRAGMA = "PRAGMA cache_size = -30000"
_IS_ORPHANED = "document NOT IN (SELECT number FROM documents)"

Row = tuple[Any, ...]


@dataclass(frozen=True)
class Table:
    """Single-row access to the table `name` by its `key` columns. The undo stack requires only this interface."""

    name: str
    key: tuple[str, ...]
    columns: tuple[str, ...]

    def get(self, connection: Connection, key: Row) -> Row | None:
        """Return the values of `columns` in the row at `key`, or None if it does not exist."""
        row: Row | None = connection.execute(self._select_query, key).fetchone()
        return row

    def put(self, connection: Connection, key: Row, row: Row | None) -> None:
        """Insert or update the row at `key`, or delete it if `row` is None."""
        if row is None:
            connection.execute(f"DELETE FROM {self.name} WHERE {self._key_condition}", key)
            return
        column_names = self.key + self.columns
        connection.execute(
            f"INSERT INTO {self.name} ({', '.join(column_names)}) VALUES ({', '.join('?' * len(column_names))}) "
            f"ON CONFLICT ({', '.join(self.key)}) "
            f"DO UPDATE SET {', '.join(f'{name} = excluded.{name}' for name in self.columns)}",
            key + row,
        )

    def get_guard_query(self, key: Row) -> str | None:
        """Return a query for the state that the meaning of the row at `key` depends on; see `UndoStep`."""
        return None

    @cached_property
    def _select_query(self) -> str:
        return f"SELECT {', '.join(self.columns)} FROM {self.name} WHERE {self._key_condition}"

    @cached_property
    def _key_condition(self) -> str:
        return " AND ".join(f"{name} = ?" for name in self.key)


class DamagedProjectError(SoftmarginError):
    """The project file is corrupt. The GUI handles this error by offering to restore a backup."""

    @staticmethod
    def from_path(path: Path) -> DamagedProjectError:
        return DamagedProjectError(f"{path} is damaged; open it in the window to restore a backup.")


class ReadOnlyProjectError(SoftmarginError):
    @staticmethod
    def from_path(path: Path) -> ReadOnlyProjectError:
        return ReadOnlyProjectError(f"{path} or its directory is read-only; copy it to a writable directory.")


class Database:
    """Thread-safe access to the file at `path`, with a read connection per thread and one locked write connection."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._readers: dict[int, Connection] = {}
        self._write_lock = threading.RLock()
        self._writer_thread_id: int | None = None
        self._compatibility_script = ""
        with self.translate_sqlite_errors():
            self.writer = self._open_connection(_LARGE_CACHE_PRAGMA)
            try:
                self._data_version = self._read_data_version()
            except BaseException:
                self.writer.close()
                raise

    @contextmanager
    def read_transaction(self) -> Iterator[Connection]:
        """Yield a connection with a consistent snapshot. Keep the block short, because a reader blocks all writers."""
        thread_id = threading.get_ident()
        with self.translate_sqlite_errors():
            if thread_id != self._writer_thread_id and thread_id not in self._readers:
                self._readers[thread_id] = self._open_connection(_SMALL_CACHE_PRAGMA)
            connection = self.writer if thread_id == self._writer_thread_id else self._readers[thread_id]
            with _ensure_transaction(connection, "BEGIN"):
                yield connection

    @contextmanager
    def write_transaction(self) -> Iterator[Connection]:
        """Yield the write connection. The block is committed atomically, or rolled back if it raises."""
        if self._compatibility_script:
            raise ReadOnlyProjectError.from_path(self.path)
        if not self._write_lock.acquire(timeout=_BUSY_TIMEOUT_SECONDS):
            raise self._create_busy_error()
        outer_thread_id, self._writer_thread_id = self._writer_thread_id, threading.get_ident()
        try:
            with self.translate_sqlite_errors(), _ensure_transaction(self.writer, "BEGIN IMMEDIATE"):
                yield self.writer
        finally:
            self._writer_thread_id = outer_thread_id
            self._write_lock.release()

    def is_writable(self) -> bool:
        """Return whether the file and its directory permit writes, without modifying the file."""
        try:
            with self.write_transaction() as connection:
                connection.execute("PRAGMA user_version = 0")  # SQLite checks on the first write, not on BEGIN.
                connection.rollback()
        except ReadOnlyProjectError:
            return False
        return True

    def set_read_only(self, compatibility_script: str) -> None:
        """Refuse all writes, and run `compatibility_script` on each read connection, including future ones."""
        self._compatibility_script = compatibility_script
        self._close_readers()

    def copy_into(self, target_connection: Connection, on_step: Callable[[float], None]) -> None:
        """Copy the database to `target_connection`, calling `on_step` with the completed fraction after each step.

        The source is the write connection, so edits between steps are included. With any other source connection,
        SQLite would restart the copy after each edit.
        """

        def yield_write_lock(status: int, remaining_page_count: int, page_count: int) -> None:
            self._write_lock.release()
            try:
                time.sleep(_BACKUP_PAUSE_SECONDS)
                on_step(1 - remaining_page_count / max(page_count, 1))
            finally:
                self._write_lock.acquire()

        with self._write_lock:
            self.writer.execute(_SMALL_CACHE_PRAGMA)
            try:
                self.writer.backup(
                    target_connection,
                    pages=_BACKUP_STEP_PAGE_COUNT,
                    progress=yield_write_lock,
                    sleep=_BACKUP_PAUSE_SECONDS,
                )
            finally:
                self.writer.execute(_LARGE_CACHE_PRAGMA)

    @property
    def has_active_writer(self) -> bool:
        """Whether any thread or process is writing. Background writes should wait while it is true."""
        return self._writer_thread_id is not None or Path(f"{self.path}-journal").exists()

    def poll_external_changes(self) -> bool:
        """Return whether another connection has committed since the previous call, without blocking."""
        if not self._write_lock.acquire(blocking=False):
            return False
        try:
            self.writer.execute("PRAGMA busy_timeout = 0")
            previous_version, self._data_version = self._data_version, self._read_data_version()
            return previous_version != self._data_version
        except sqlite3.DatabaseError:  # The file is locked, or the next edit will report the error.
            return False
        finally:
            self.writer.execute(f"PRAGMA busy_timeout = {_BUSY_TIMEOUT_SECONDS * 1000}")
            self._write_lock.release()

    def close(self) -> None:
        """Purge orphaned rows if this instance has written, and close all connections. It is idempotent."""
        # A failed purge is retried by a later instance. ProgrammingError means that the connection is already closed.
        with suppress(SoftmarginError, sqlite3.ProgrammingError):
            if self.writer.total_changes and self._needs_purge():
                with self.write_transaction() as connection:
                    purge_orphaned_rows(connection)
        self.writer.close()
        self._close_readers()

    @contextmanager
    def translate_sqlite_errors(self) -> Iterator[None]:
        """Convert SQLite, decoding and encoding errors that have a known cause to `SoftmarginError`."""
        try:
            yield
        except msgspec.DecodeError as error:
            raise DamagedProjectError.from_path(self.path) from error
        except UnicodeEncodeError as error:
            raise SoftmarginError(
                "A name or note contains an invalid Unicode character; remove it and try again."
            ) from error
        except sqlite3.Error as error:
            # These errors have no specific result code.
            if str(error).startswith(("malformed JSON", "Could not decode", "JSON cannot hold")):
                raise DamagedProjectError.from_path(self.path) from error
            if translated_error := self._translate_error_code(getattr(error, "sqlite_errorcode", 0)):
                raise translated_error from error
            raise

    def _open_connection(self, cache_pragma: str) -> Connection:
        connection = sqlite3.connect(
            build_sqlite_uri(self.path, "mode=rw"),
            timeout=_BUSY_TIMEOUT_SECONDS,
            isolation_level=None,
            check_same_thread=False,
            uri=True,
        )
        try:
            connection.executescript(f"{_CONNECTION_PRAGMAS}; {cache_pragma}; {self._compatibility_script}")
        except BaseException:
            connection.close()  # On Windows, an open handle prevents replacing a damaged file with its backup.
            raise
        return connection

    def _close_readers(self) -> None:
        while self._readers:
            self._readers.popitem()[1].close()

    def _needs_purge(self) -> bool:
        with self.read_transaction() as connection:
            return _has_orphaned_rows(connection, "remarks") or _has_orphaned_rows(connection, "searchable")

    def _read_data_version(self) -> int:
        return int(self.writer.execute("PRAGMA data_version").fetchone()[0])

    def _create_busy_error(self) -> SoftmarginError:
        return SoftmarginError(f"Another window or job is busy with {self.path}; try again when it has finished.")

    def _translate_error_code(self, error_code: int) -> SoftmarginError | None:
        if not self.path.exists() or error_code == sqlite3.SQLITE_READONLY_DBMOVED:
            return SoftmarginError(f"{self.path} was moved or deleted; restore it, or use File > Save a Copy.")
        match error_code & 0xFF:
            case sqlite3.SQLITE_CORRUPT | sqlite3.SQLITE_NOTADB:
                return DamagedProjectError.from_path(self.path)
            case sqlite3.SQLITE_BUSY:
                return self._create_busy_error()
            case sqlite3.SQLITE_FULL | sqlite3.SQLITE_IOERR:
                return SoftmarginError(f"The disk of {self.path} is full or failing; free disk space and try again.")
            case sqlite3.SQLITE_CANTOPEN if not os.access(self.path, os.R_OK):
                return SoftmarginError(f"{self.path} is not readable; check its permissions.")
            case sqlite3.SQLITE_READONLY | sqlite3.SQLITE_CANTOPEN:
                return ReadOnlyProjectError.from_path(self.path)
        return None


def purge_orphaned_rows(connection: Connection) -> None:
    """Delete the notes and index entries of removed documents, which are retained for undo while a project is open.

    The full-text index cannot securely delete a single document, so it is cleared, and rebuilt on demand.
    """
    connection.execute(f"DELETE FROM remarks WHERE {_IS_ORPHANED}")
    if _has_orphaned_rows(connection, "searchable"):
        connection.execute("INSERT INTO search (search) VALUES ('delete-all')")
        connection.execute("DELETE FROM searchable")


def _has_orphaned_rows(connection: Connection, table_name: str) -> bool:
    return connection.execute(f"SELECT 1 FROM {table_name} WHERE {_IS_ORPHANED}").fetchone() is not None


@contextmanager
def _ensure_transaction(connection: Connection, begin_statement: str) -> Iterator[None]:
    """Join the open transaction of `connection`, or run the block in a new one."""
    if connection.in_transaction:
        yield
        return
    connection.execute(begin_statement)
    try:
        yield
        connection.commit()
    finally:
        connection.rollback()
