"""Backups of a project, stored in a sibling directory."""

import os
import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from ..domain import NULL_PROGRESS, Progress, SoftmarginError
from ..utils.atomic_write import atomic_write, create_temporary_path
from ..utils.durability import sync_directory, sync_file
from .database import WRITE_PRAGMAS, DamagedProjectError, Database, purge_orphaned_rows

MAX_ROUTINE_BACKUP_COUNT = 5
"""Backups with any other reason are not rotated; they remain until the user deletes them."""

_ROUTINE_REASON = "routine"
_TIMESTAMP_FORMAT = "%Y%m%dT%H%M%S.%f%z"


class Backup(NamedTuple):
    created: datetime
    reason: str
    path: Path


def list_backups(project_path: Path) -> list[Backup]:
    """Return the backups of the project at `project_path`, newest first."""
    backups = []
    for path in _get_backup_directory(project_path).glob("[0-9]*Z *.softmargin"):
        timestamp, reason = path.stem.split(" ", 1)
        try:
            backups.append(Backup(datetime.strptime(timestamp, _TIMESTAMP_FORMAT), reason, path))
        except ValueError:
            continue  # The user created this file.
    return sorted(backups, reverse=True)


def create_backup(database: Database, progress: Progress = NULL_PROGRESS, reason: str = _ROUTINE_REASON) -> None:
    """Back up `database`. A routine backup is skipped if the file is unmodified since the previous one."""
    is_routine = reason == _ROUTINE_REASON
    routine_backups = [backup for backup in list_backups(database.path) if backup.reason == _ROUTINE_REASON]
    if is_routine and routine_backups and routine_backups[0].created.timestamp() > database.path.stat().st_mtime:
        return
    copy_database(database, _create_backup_path(database.path, reason), progress)
    if is_routine:
        for backup in routine_backups[MAX_ROUTINE_BACKUP_COUNT - 1 :]:
            backup.path.unlink(missing_ok=True)


def copy_database(database: Database, target_path: Path, progress: Progress = NULL_PROGRESS) -> None:
    """Copy `database` to `target_path` with an integrity check, so that a damaged copy never evicts a valid backup."""
    with atomic_write(target_path) as temporary_path, database.translate_sqlite_errors():
        # Use the project's permissions, plus read and write access for the owner.
        temporary_path.touch(database.path.stat().st_mode & 0o666 | 0o600 if database.path.exists() else 0o600)
        with temporary_path.open("r+b") as file, closing(sqlite3.connect(temporary_path)) as target_connection:

            def on_step(fraction: float) -> None:
                os.fsync(file.fileno())  # Sync incrementally: one large flush would block concurrent edits.
                progress("Copying the project", fraction)

            target_connection.executescript(WRITE_PRAGMAS)
            database.copy_into(target_connection, on_step)
            if target_connection.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok":
                raise DamagedProjectError.from_path(database.path)
            with target_connection:
                purge_orphaned_rows(target_connection)


def restore_backup(project_path: Path, backup: Backup) -> None:
    """Replace the closed project at `project_path` with `backup`, and keep the replaced file as another backup."""
    with create_temporary_path(project_path) as temporary_path:
        temporary_path.touch(backup.path.stat().st_mode & 0o666 | 0o600)
        shutil.copyfile(backup.path, temporary_path)
        sync_file(temporary_path)
        replaced_path = _create_backup_path(project_path, "replaced")
        # A hot journal belongs to the replaced file, and would corrupt the restored one.
        for suffix in ("-journal", ""):
            if (old_path := Path(f"{project_path}{suffix}")).exists():
                old_path.replace(f"{replaced_path}{suffix}")
        temporary_path.replace(project_path)
        sync_directory(project_path.parent)


def _get_backup_directory(project_path: Path) -> Path:
    return project_path.with_name(f"{project_path.name}.backups")


def _create_backup_path(project_path: Path, reason: str) -> Path:
    directory = _get_backup_directory(project_path)
    try:
        directory.mkdir(exist_ok=True)
    except OSError as error:
        raise SoftmarginError(
            f"Cannot create the backup directory {directory} ({error.strerror}); move the project to a writable "
            "directory."
        ) from error
    return directory / f"{datetime.now(UTC):%Y%m%dT%H%M%S.%f}Z {reason}.softmargin"
