"""Corpus-wide queries in short read transactions, because a reader blocks all writers."""

from collections.abc import Iterator

from ...domain import NULL_PROGRESS, Progress
from ..database import Database, Row
from .filters import read_annotator_id

_BATCH_SIZE = 2000


def query_in_batches(
    database: Database, query: str, progress: Progress = NULL_PROGRESS, **parameters: object
) -> Iterator[Row]:
    """Run `query` once per range of document row ids, and yield the rows of all runs.

    `{}` in `query` is replaced by the range's BETWEEN predicate. `:annotator_id` is bound in addition to `parameters`.
    """
    with database.read_transaction() as connection:
        [max_row_id] = connection.execute("SELECT coalesce(max(number), 0) FROM documents").fetchone()
        parameters["annotator_id"] = read_annotator_id(connection)
    query = query.format(f"BETWEEN :first_row_id AND :first_row_id + {_BATCH_SIZE - 1}")
    for first_row_id in range(1, max_row_id + 1, _BATCH_SIZE):
        progress.raise_if_cancelled()
        with database.read_transaction() as connection:
            rows = connection.execute(query, parameters | {"first_row_id": first_row_id}).fetchall()
        yield from rows
