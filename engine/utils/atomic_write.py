"""Atomic file writes: a failed or cancelled job leaves an existing output file unchanged."""

import glob
import os
import shutil
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from ..domain import SoftmarginError
from .durability import sync_directory, sync_file
from .sqlite_files import is_project

_NAME_SUFFIX_LENGTH = 18  # Short enough for any file system, and gives all rotating backups the same suffix.


def check_output_path(path: Path, input_paths: Iterable[Path] = ()) -> None:
    """Raise `SoftmarginError` if `path` cannot be written, or is a project or one of `input_paths`."""
    if not path.parent.is_dir():
        raise SoftmarginError(f"The directory {path.parent} does not exist; create it or choose another.")
    if sys.platform == "win32" and os.path.isreserved(path):
        raise SoftmarginError(f"{path} is a reserved name or contains a character that Windows forbids; rename it.")
    if path.is_dir():
        raise SoftmarginError(f"{path} is a directory; name a file.")
    if path.is_symlink() or (path.exists() and not path.is_file()):
        raise SoftmarginError(f"{path} is a link, pipe or device, which writing would replace; name a plain file.")
    if is_project(path):
        raise SoftmarginError(f"{path} is a project and is never overwritten; choose another name.")
    if os.path.lexists(journal_path := f"{path}-journal"):  # SQLite would replay the journal into a new project.
        raise SoftmarginError(
            f"{journal_path} belongs to an earlier project; move it next to that project, or choose another name."
        )
    if path.exists() and any(input_path.exists() and path.samefile(input_path) for input_path in input_paths):
        raise SoftmarginError(f"{path} is this job's own input; choose another name.")
    # The mode bits are checked separately because os.access() ignores them for root.
    if path.exists() and not (os.access(path, os.W_OK) and path.stat().st_mode & stat.S_IWUSR):
        raise SoftmarginError(f"{path} is write-protected; choose another name, or make the file writable.")
    if not os.access(path.parent, os.W_OK):
        raise SoftmarginError(f"The directory {path.parent} is read-only; choose another for {path.name}.")


@contextmanager
def atomic_write(output_path: Path) -> Iterator[Path]:
    """Yield a temporary path, which is flushed and renamed to `output_path` if the block raises no exception."""
    check_output_path(output_path)
    with create_temporary_path(output_path) as temporary_path:
        yield temporary_path
        sync_file(temporary_path)
        check_output_path(output_path)
        if output_path.exists():
            shutil.copymode(output_path, temporary_path)
        temporary_path.replace(output_path)
        sync_directory(output_path.parent)


@contextmanager
def create_temporary_path(output_path: Path) -> Iterator[Path]:
    """Yield a hidden sibling of `output_path`; the file or directory at that path is deleted after the block."""
    name_suffix = output_path.name[-_NAME_SUFFIX_LENGTH:]
    _delete_orphaned_paths(output_path.parent, name_suffix)
    temporary_path = output_path.with_name(f".draft-{os.getpid()}-{uuid4().hex[:8]}-{name_suffix}")
    try:
        yield temporary_path
    except SoftmarginError as error:
        error.args = (str(error).replace(temporary_path.name, output_path.name),)
        raise
    except OSError as error:
        raise SoftmarginError(
            f"Cannot write {output_path} ({error.strerror}); free disk space or choose another path."
        ) from None
    finally:
        _delete_path(temporary_path)


def _delete_orphaned_paths(directory: Path, name_suffix: str) -> None:
    """Delete the temporary paths ending in `name_suffix` whose process was killed before it could delete them."""
    for temporary_path in directory.glob(f".draft-*-{glob.escape(name_suffix)}"):
        import psutil

        if (pid := temporary_path.name.split("-")[1]).isdecimal() and not psutil.pid_exists(int(pid)):
            _delete_path(temporary_path)


def _delete_path(temporary_path: Path) -> None:
    shutil.rmtree(temporary_path, ignore_errors=True)
    for path in (temporary_path, Path(f"{temporary_path}-journal")):
        with suppress(OSError):
            path.unlink()
