"""Identifying SQLite files and addressing them by URI."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path
from urllib.parse import quote

from ..domain import SoftmarginError


def build_sqlite_uri(path: Path, query: str) -> str:
    """Return the SQLite URI of `path` with the parameters in `query`, such as "mode=rw".

    The native path is percent-encoded in full, separators included, so SQLite decodes exactly that path.
    `Path.as_uri` would make the server of a UNC path the URI's authority, which SQLite rejects.
    """
    return f"file:{quote(os.fsencode(path.absolute()), safe='')}?{query}"


def is_project(path: Path) -> bool:
    """Return whether `path` is an SQLite database, intact or corrupt; raise `SoftmarginError` if it is unreadable.

    SQLite reads the header, because closing another descriptor of the file would release this process's POSIX locks.
    """
    if not path.is_file() or not path.stat().st_size:
        return False
    try:
        with closing(sqlite3.connect(build_sqlite_uri(path, "immutable=1"), uri=True)) as connection:
            connection.execute("PRAGMA user_version")
    except sqlite3.DatabaseError as error:
        match error.sqlite_errorcode & 0xFF:
            case sqlite3.SQLITE_NOTADB:
                return False
            case sqlite3.SQLITE_CORRUPT:
                return True
            case sqlite3.SQLITE_CANTOPEN if not os.access(path, os.R_OK):
                raise SoftmarginError(f"You may not read {path}; check its permissions.") from None
        raise SoftmarginError(
            f"Cannot read {path} ({error}); check that its drive is connected and that no other program has locked it."
        ) from error
    return True
