"""Creation, validation and migration of project files."""

import re
import sqlite3
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, convert

from ..domain import GOLD, STARTER_LABELS, Layer, SoftmarginError
from ..utils.sqlite_files import is_project
from . import backups
from .database import DamagedProjectError, Database
from .labels import LABELS, create_label_row, read_labels
from .schema_versions import MIGRATIONS, build_schema_script, get_format_version
from .settings import read_settings

_APPLICATION_ID = int.from_bytes(b"SfMg")
_RowId = Annotated[int, Meta(ge=0, le=50_000_000)]  # Bounded, because batched queries iterate over the whole id range.
_ROW_TYPES_BY_QUERY: dict[str, Any] = {
    "SELECT number, uid, layer, name, colour, value, description, keywords FROM labels": list[
        tuple[_RowId, str, Layer, str, Annotated[str, Meta(pattern="^#[0-9a-fA-F]{6}$")], float, str, str]
    ],
    "SELECT number, uid, name FROM annotators": list[tuple[_RowId, str, str]],
    "SELECT seq FROM sqlite_sequence UNION ALL SELECT coalesce(max(number), 0) FROM documents": list[tuple[_RowId]],
}


def create_database(path: Path) -> Database:
    """Create a project file at `path`, with the current schema and the starter labels."""
    path.touch()
    database = Database(path)
    with database.translate_sqlite_errors():
        database.writer.executescript(
            f"BEGIN; {build_schema_script(get_format_version())} PRAGMA application_id = {_APPLICATION_ID}; "
            f"PRAGMA user_version = {get_format_version()}; COMMIT"
        )
    with database.write_transaction() as connection:
        for label in STARTER_LABELS:
            LABELS.put(connection, *create_label_row(connection, label))
    return database


def open_database(path: Path, read_only: bool = False) -> Database:
    """Open and validate the project file at `path`.

    A file of an older format is backed up and migrated. With `read_only`, or if it is write-protected, it is left
    unmodified and read through the migrations' compatibility views.
    """
    if not path.exists():
        raise SoftmarginError(f"There is no project at {path}; check the path, or import texts to create it.")
    if not is_project(path):
        raise DamagedProjectError.from_path(path) if backups.list_backups(path) else _create_file_type_error(path)
    database = Database(path)
    try:
        if (version := _validate_schema(database)) < get_format_version():
            if read_only or not database.is_writable():
                database.set_read_only("".join(step.compatibility_script for step in MIGRATIONS[version - 1 :]))
            else:
                _migrate_database(database, version)
        with database.read_transaction() as connection:
            if not _has_valid_lookup_tables(connection):
                raise DamagedProjectError.from_path(path)
    except BaseException:
        database.close()
        raise
    return database


def _validate_schema(database: Database) -> int:
    """Check that `database` has exactly the schema of its format, and return the format version."""
    with database.read_transaction() as connection:
        if connection.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
            raise _create_file_type_error(database.path)
        if _is_truncated(connection, database.path):
            raise DamagedProjectError.from_path(database.path)
        version = _read_file_version(connection)
        if version > get_format_version():
            raise SoftmarginError(f"{database.path} was written by a newer Softmargin; upgrade to open it.")
        if version < 1 or _read_schema(connection) != _build_expected_schema(version):
            raise DamagedProjectError.from_path(database.path)
    return version


def _migrate_database(database: Database, version: int) -> None:
    backups.create_backup(database, reason=f"format-{version}")
    with database.write_transaction() as connection:
        # The version is read again, because another process may have migrated the file during the backup.
        for migration in MIGRATIONS[_read_file_version(connection) - 1 :]:
            for statement in migration.statements:
                connection.execute(statement)
        connection.execute(f"PRAGMA user_version = {get_format_version()}")


def _is_truncated(connection: sqlite3.Connection, path: Path) -> bool:
    """Return whether the file at `path` ends inside its last page; SQLite detects only the loss of whole pages.

    `connection` must be in a read transaction, which has rolled back any hot journal and excludes writers.
    """
    page_count, page_size = (connection.execute(f"PRAGMA {name}").fetchone()[0] for name in ("page_count", "page_size"))
    return path.stat().st_size < int(page_count * page_size)


def _has_valid_lookup_tables(connection: sqlite3.Connection) -> bool:
    """Validate the small tables that all other code trusts. Documents and annotation sets are validated on read."""
    read_settings(connection)
    for query, row_type in _ROW_TYPES_BY_QUERY.items():
        convert(connection.execute(query).fetchall(), row_type)
    read_labels(connection)
    return connection.execute("SELECT name FROM annotators WHERE number = 1").fetchall() == [(GOLD,)]


def _create_file_type_error(path: Path) -> SoftmarginError:
    return SoftmarginError(f"{path} is not a Softmargin project; choose a .softmargin file, or import this one.")


def _read_file_version(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def _read_schema(connection: sqlite3.Connection) -> set[tuple[str, str]]:
    """Return the type and the normalized SQL of each schema object.

    Comparing full definitions rejects unexpected generated columns, constraints and virtual tables.
    """
    rows = connection.execute("SELECT type, sql FROM sqlite_master WHERE sql IS NOT NULL")
    definitions = {(object_type, re.sub(r"""--.*|[\s"']""", "", str(sql))) for object_type, sql in rows}
    return definitions - {("table", "CREATETABLEsqlite_stat1(tbl,idx,stat)")}  # ANALYZE in another tool creates it.


@cache
def _build_expected_schema(version: int) -> set[tuple[str, str]]:
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.executescript(build_schema_script(version))
        return _read_schema(connection)
