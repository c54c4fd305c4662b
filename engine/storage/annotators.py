"""The annotators of a project, and the overlap: the documents that are assigned to all of them."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from sqlite3 import Connection

from msgspec import convert

from ..domain import GOLD, Document, Layer
from .database import Table
from .documents import DocumentStore
from .settings import PROJECT_KEY, SETTINGS, encode_updated_settings, read_settings
from .undo_stack import Change, ChangeScope, UndoStack

_ANNOTATORS = Table("annotators", ("number",), ("uid", "name"))
_HAS_MULTIPLE_SETS = """EXISTS (SELECT 1 FROM sheets WHERE document = number AND status != 'unseen'
                                GROUP BY layer HAVING count(*) > 1)"""


@dataclass(frozen=True)
class AnnotatorStore:
    history: UndoStack

    def get_uids(self) -> dict[str, str]:
        """Return the uid of each annotator by name, gold included."""
        with self.history.database.read_transaction() as connection:
            return dict(connection.execute("SELECT name, uid FROM annotators"))

    def list_names(self) -> list[str]:
        """Return the sorted names of the annotators, without gold."""
        return sorted(self.get_uids().keys() - {GOLD})

    def count_finished_documents(self) -> dict[str, dict[Layer, int]]:
        """Return the number of finished documents per layer, for each annotator and for gold."""
        counts = {name: dict.fromkeys(Layer, 0) for name in (*self.list_names(), GOLD)}
        with self.history.database.read_transaction() as connection:
            rows = connection.execute(
                """SELECT name, layer, count(*) FROM sheets JOIN annotators ON annotator = number
                   WHERE status = 'finished' GROUP BY annotator, layer"""
            ).fetchall()
            for name, layer, count in convert(rows, list[tuple[str, Layer, int]]):
                counts[name][layer] = count
        return counts

    def is_in_overlap(self, document_id: str) -> bool:
        with self.history.database.read_transaction() as connection:
            return connection.execute("SELECT 1 FROM overlap WHERE id = ?", (document_id,)).fetchone() is not None

    def iter_comparable_documents(self) -> Iterator[Document]:
        """Yield the documents that have at least two started or finished annotation sets in one layer."""
        yield from DocumentStore(self.history).iter_where(_HAS_MULTIPLE_SETS)

    def rename_annotator(self, old_name: str, new_name: str) -> None:
        """Rename the existing annotator `old_name`, in the settings too, as one undo step."""
        change = Change(f"Rename “{old_name}”", ChangeScope.ANNOTATIONS | ChangeScope.SETTINGS)
        with self.history.record_step(change) as step:
            query = "SELECT number, uid FROM annotators WHERE name = ?"
            row_id, uid = step.connection.execute(query, (old_name,)).fetchone()
            step.put(_ANNOTATORS, (row_id,), (uid, new_name))
            if read_settings(step.connection).annotator == old_name:
                step.put(SETTINGS, PROJECT_KEY, encode_updated_settings(step.connection, annotator=new_name))


def insert_assignment(connection: Connection, uids: Mapping[str, str], overlap_ids: Iterable[str]) -> None:
    """Add the annotators in `uids`, which maps names to uids, and the documents `overlap_ids` to the overlap."""
    connection.executemany("INSERT OR IGNORE INTO annotators (name, uid) VALUES (?, ?)", uids.items())
    connection.executemany("INSERT OR IGNORE INTO overlap VALUES (?)", zip(overlap_ids))
