"""Selecting document ids by annotation status, for suggestions and team assignments."""

import heapq

from ...domain import Layer
from ..database import Database
from .filters import IS_UNFINISHED
from .pagination import query_in_batches


def list_unfinished_ids(database: Database, layer: Layer) -> list[str]:
    """Return the ids of the documents whose `layer` the project's annotator has not finished."""
    query = f"SELECT id FROM documents WHERE number {{}} AND {IS_UNFINISHED}"
    return [document_id for [document_id] in query_in_batches(database, query, layer=layer)]


def list_ids_finished_by_nobody(database: Database, layer: Layer | None) -> list[str]:
    """Return, in import order, the ids of the documents with no finished annotation set in `layer`; all for None."""
    query = """SELECT id FROM documents WHERE number {} AND NOT EXISTS (
                   SELECT 1 FROM sheets WHERE document = number AND layer = :layer AND status = 'finished')
               ORDER BY number"""
    return [document_id for [document_id] in query_in_batches(database, query, layer=layer)]


def list_recently_annotated_ids(database: Database, layer: Layer, limit: int) -> list[str]:
    """Return the ids of at most `limit` non-test documents that are annotated in `layer`, the latest revision first.

    Documents of one import are ordered by digest, because the imported file may be sorted by class.
    """
    query = """SELECT max(revision), digest, id FROM sheets JOIN documents ON number = document
               WHERE document {} AND layer = :layer AND status != 'unseen' AND split != 'test'
               GROUP BY document"""
    rows = query_in_batches(database, query, layer=layer)
    return [document_id for _, _, document_id in heapq.nlargest(limit, rows)]
