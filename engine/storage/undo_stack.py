"""Row-level undo and redo. One user action is one transaction, one undo step and one change notification."""

import sqlite3
import time
from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from enum import Flag, auto
from hashlib import blake2b
from threading import Thread
from typing import Any, NamedTuple

from msgspec import Struct, json

from ..domain import Layer, SoftmarginError
from .database import Database, Row, Table

_LONG_STRING_LENGTH = 2000
_MAX_STEP_COUNT = 1000
_RELEASE_BATCH_SIZE = 1000
_RELEASE_PAUSE_SECONDS = 0.003


class _StringDiff(NamedTuple):
    """An old string, as the lengths of the prefix and suffix that it shares with the new one, and the text between."""

    prefix_length: int
    old_infix: str
    suffix_length: int


class RowPatch(Struct, frozen=True, gc=False):
    """The data that reverts one row write. A bulk edit creates a million, so the garbage collector does not track them.

    Each key press rewrites a whole annotation set, and two full copies of a long one per step would take a gigabyte.
    Long strings are therefore stored as diffs in `before` and as hashes in `after`.
    """

    before: Row | None
    after: Row | None

    @classmethod
    def from_rows(cls, before: Row | None, after: Row | None) -> RowPatch:
        diff_row = tuple(map(_diff_value, before, after, strict=True)) if before and after else before
        return cls(diff_row, _hash_long_strings(after))

    def matches_row(self, row: Row | None) -> bool:
        """Return whether `row` equals the row that was written."""
        return _hash_long_strings(row) == self.after

    def revert_row(self, row: Row | None) -> Row | None:
        """Return the row before the write, given the written `row`."""
        return tuple(map(_restore_value, self.before, row, strict=True)) if self.before and row else self.before


def _is_long_string(value: Any) -> bool:
    return isinstance(value, str) and len(value) > _LONG_STRING_LENGTH


def _hash_long_strings(row: Row | None) -> Row | None:
    return row and tuple(hash(value) if _is_long_string(value) else value for value in row)


def _diff_value(old: Any, new: Any) -> Any:
    if not (_is_long_string(old) and _is_long_string(new)):
        return old
    min_length = min(len(old), len(new))
    prefix_length = bisect_left(range(min_length), True, key=lambda length: not old.startswith(new[: length + 1]))
    suffix_length = bisect_left(
        range(min_length - prefix_length), True, key=lambda length: not old.endswith(new[-length - 1 :])
    )
    return _StringDiff(prefix_length, old[prefix_length : len(old) - suffix_length], suffix_length)


def _restore_value(diff: Any, new: Any) -> Any:
    if not isinstance(diff, _StringDiff):
        return diff
    return new[: diff.prefix_length] + diff.old_infix + new[len(new) - diff.suffix_length :]


class ChangeScope(Flag):
    """The categories of project data that a change affects."""

    ANNOTATIONS = auto()  # Annotation sets, notes, flags and splits.
    CORPUS = auto()  # Added or removed documents.
    LABELS = auto()
    SETTINGS = auto()
    MODELS = auto()
    ALL = ANNOTATIONS | CORPUS | LABELS | SETTINGS | MODELS


@dataclass(frozen=True)
class Change:
    """A notification of a committed change, from which views refresh.

    Attributes:
        description: The name of the action, as the Edit menu shows it.
        scope: The affected categories of data.
        document_ids: The affected documents. If it is empty, any document may be affected.
        layer: The affected layer, or None.
    """

    description: str
    scope: ChangeScope
    document_ids: tuple[str, ...] = ()
    layer: Layer | None = None


class _RowWrite(Struct, frozen=True, gc=False):
    table: Table
    key: Row
    patch: RowPatch


@dataclass
class UndoStep:
    """The row writes of one action. The action may replace `change` once it knows what it affects.

    The step is reversible only while `guard_queries` return the same results as directly after it, which
    `guard_digest` records. This detects conflicts with imports, which bypass the undo stack.
    """

    connection: sqlite3.Connection
    change: Change
    writes: list[_RowWrite] = field(default_factory=list)
    guard_queries: set[str] = field(default_factory=set)
    guard_digest: bytes = b""

    def compute_guard_digest(self, connection: sqlite3.Connection) -> bytes:
        results = [connection.execute(query).fetchall() for query in sorted(self.guard_queries)]
        return blake2b(json.encode(results), digest_size=16).digest()

    def put(self, table: Table, key: Row, row: Row | None) -> None:
        """Write `row` at `key` in `table`, or delete the row if `row` is None, and record the write."""
        self.replace_row(table, key, table.get(self.connection, key), row)

    def replace_row(self, table: Table, key: Row, old_row: Row | None, new_row: Row | None) -> None:
        """Write `new_row` as `put` does, given that `old_row` is currently stored at `key`."""
        if new_row != old_row:
            table.put(self.connection, key, new_row)
            self.writes.append(_RowWrite(table, key, RowPatch.from_rows(old_row, new_row)))
            if query := table.get_guard_query(key):
                self.guard_queries.add(query)


class UndoStack:
    """The undo steps and change listeners of `database` since it was opened, available as `project.history`."""

    def __init__(self, database: Database) -> None:
        self.database = database
        self._undo_steps: deque[UndoStep] = deque(maxlen=_MAX_STEP_COUNT)
        self._redo_steps: deque[UndoStep] = deque()
        self._listeners: list[Callable[[Change], None]] = []

    def add_listener(self, listener: Callable[[Change], None]) -> None:
        """Call `listener` with the `Change` after each commit, on the committing thread."""
        self._listeners.append(listener)

    def notify_listeners(self, change: Change) -> None:
        """Call every listener with `change`."""
        for listener in self._listeners:
            listener(change)

    def close(self) -> None:
        """Close the database and discard all steps."""
        self.database.close()
        _release_steps(self._undo_steps)
        _release_steps(self._redo_steps)

    def poll_changes(self) -> None:
        """Notify the listeners if another window or command has written to the project since the previous call."""
        if self.database.poll_external_changes():
            self.notify_listeners(Change("Changed elsewhere", ChangeScope.ALL))

    @contextmanager
    def record_step(self, change: Change) -> Iterator[UndoStep]:
        """Yield a step for `change` in a write transaction. If it writes any row, push it and notify the listeners."""
        with self.database.write_transaction() as connection:
            step = UndoStep(connection, change)
            yield step
            step.guard_digest = step.compute_guard_digest(connection)
        if step.writes:
            self._undo_steps.append(step)
            _release_steps(self._redo_steps)
            self.notify_listeners(step.change)

    @property
    def next_undo(self) -> Change | None:
        """The change that `undo` would revert, or None."""
        return self._undo_steps[-1].change if self._undo_steps else None

    @property
    def next_redo(self) -> Change | None:
        """The change that `redo` would reapply, or None."""
        return self._redo_steps[-1].change if self._redo_steps else None

    def undo(self) -> Change | None:
        """Revert the latest step and return its change, or None if there is no step.

        Raises:
            SoftmarginError: Another window or an import has since changed the same data. The step is discarded.
        """
        return self._reverse_step("Undo", self._undo_steps, self._redo_steps)

    def redo(self) -> Change | None:
        """Reapply the latest undone step and return its change, or None if there is no step. It raises as `undo`."""
        return self._reverse_step("Redo", self._redo_steps, self._undo_steps)

    def _reverse_step(self, verb: str, source_steps: deque[UndoStep], target_steps: deque[UndoStep]) -> Change | None:
        if not source_steps:
            return None
        step = source_steps[-1]
        try:
            with self.database.write_transaction() as connection:
                if step.compute_guard_digest(connection) != step.guard_digest:
                    raise sqlite3.IntegrityError
                inverse_step = UndoStep(connection, step.change, guard_queries=set(step.guard_queries))
                for write in reversed(step.writes):
                    if not write.patch.matches_row(row := write.table.get(connection, write.key)):
                        raise sqlite3.IntegrityError
                    inverse_step.replace_row(write.table, write.key, row, write.patch.revert_row(row))
                inverse_step.guard_digest = inverse_step.compute_guard_digest(connection)
        except sqlite3.IntegrityError:
            source_steps.pop()
            raise SoftmarginError(
                f"Cannot {verb.lower()} “{step.change.description}”, because its data was changed again elsewhere "
                "or by an import; edit the data directly."
            ) from None
        _release_steps(deque([source_steps.pop()]))
        target_steps.append(inverse_step)
        change = replace(step.change, description=f"{verb}: {step.change.description}")
        self.notify_listeners(change)
        return change


def _release_steps(steps: deque[UndoStep]) -> None:
    """Empty `steps`, and deallocate the writes of large steps incrementally in a background thread.

    Deallocating the million writes of a bulk edit in one operation would hold the GIL for 0.3 s.
    """

    def release_writes(writes: list[_RowWrite]) -> None:
        while writes:
            del writes[-_RELEASE_BATCH_SIZE:]
            time.sleep(_RELEASE_PAUSE_SECONDS)

    while steps:
        if len(writes := steps.pop().writes) > _RELEASE_BATCH_SIZE:
            Thread(target=release_writes, args=(writes,), daemon=True).start()
