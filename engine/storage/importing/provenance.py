"""The author and revisions of an imported file, which make the result independent of the import order."""

import hashlib
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from sqlite3 import Connection

from ...domain import GOLD, AnnotationSet, Document
from ..database import Table

_SEEN_FILES = Table("seen_files", ("digest",), ("revision",))
_INDIRECT_REVISION_OFFSET = 2**61


@dataclass(frozen=True)
class ImportProvenance:
    """The source of imported annotations.

    Attributes:
        author: The annotator who wrote the file.
        get_timestamp: Returns the revision of data that has none. In a project file, that is the data that has not
            been edited since its import.
        note_revisions: The revision of the last edit of the note or flag by document id, if the file records it.
    """

    author: str = GOLD
    get_timestamp: Callable[[], int] = lambda: 1
    note_revisions: Mapping[str, int] = field(default_factory=dict)

    @classmethod
    def from_file(cls, connection: Connection, path: Path, author: str | None) -> ImportProvenance:
        return cls(author or GOLD, cache(lambda: _record_file_timestamp(connection, path)))

    def get_revision(self, annotation_set: AnnotationSet) -> int:
        """Return the revision of `annotation_set`, or else one derived from the file's timestamp.

        A team export can be much newer than its annotations, so a set in another author's file ranks below all files
        of the set's annotator.
        """
        offset = 0 if annotation_set.annotator == self.author else _INDIRECT_REVISION_OFFSET
        return annotation_set.revision or self.get_timestamp() - offset

    def get_note_revision(self, document: Document) -> int:
        """Return the revision of the note and flag of `document`. 0 means no information, and keeps an earlier note."""
        return self.note_revisions.get(document.id) or (self.get_timestamp() if document.note or document.flag else 0)


def _record_file_timestamp(connection: Connection, root_path: Path) -> int:
    """Return the modification time of the file or directory at `root_path` in milliseconds, as revisions count.

    The time is stored by content hash, so identical content keeps the time of its first import.
    """
    # The directory may contain the project, and closing a descriptor of that file would release SQLite's POSIX locks.
    descendants = (path for path in root_path.rglob("*") if ".softmargin" not in str(path.relative_to(root_path)))
    digest, max_mtime_ns = hashlib.sha256(), 0
    for path in filter(Path.is_file, (root_path, *sorted(path for path in descendants if not path.is_symlink()))):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
        max_mtime_ns = max(max_mtime_ns, path.stat().st_mtime_ns)
    key = (digest.hexdigest(),)
    [timestamp] = _SEEN_FILES.get(connection, key) or (min(max_mtime_ns, time.time_ns()) // 1_000_000,)
    _SEEN_FILES.put(connection, key, (timestamp,))
    return int(timestamp)
