"""Flushing files and directory entries to storage, so that they survive a power failure."""

import os
import sys
from contextlib import suppress
from pathlib import Path


def sync_file(path: Path) -> None:
    """Flush the contents of the writable file at `path`."""
    with path.open("r+b") as file:
        _sync_descriptor(file.fileno())


def sync_directory(path: Path) -> None:
    """Flush renames in the directory at `path`. Errors are ignored: Windows and some file systems do not support it."""
    with suppress(OSError):
        descriptor = os.open(path, os.O_RDONLY)
        try:
            _sync_descriptor(descriptor)
        finally:
            os.close(descriptor)


def _sync_descriptor(descriptor: int) -> None:
    os.fsync(descriptor)
    if sys.platform == "darwin":  # On macOS, fsync does not flush the drive's write cache.
        import fcntl

        with suppress(OSError):  # Network file systems do not support F_FULLFSYNC.
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
