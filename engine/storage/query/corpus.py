"""Read-only queries on all documents of a project."""

from collections.abc import Sequence

from msgspec import json
from msgspec.structs import replace

from ...domain import GOLD, NULL_PROGRESS, Document, Layer, Progress, Status
from ...editing.occurrences import Occurrence, find_occurrences
from ..documents import DocumentStore
from ..settings import SettingsStore
from ..undo_stack import UndoStack
from .filters import IS_UNFINISHED, Filter, Order, list_ids, read_annotator_id
from .search_index import SearchIndex
from .search_query import SearchQuery, build_phrase_query
from .statistics import Statistics, StatisticsQuery

_NO_FILTER = Filter()
_IMPORT_ORDER = Order()
_DOCUMENT_PAGE_SIZE = 200
_ID_PAGE_SIZE = 2000


class Corpus:
    """Search, filtering and statistics on the database of `history`, available as `project.corpus`.

    "The annotator" is the project's `annotator` setting. See `filters` for which annotation sets are visible.
    """

    def __init__(self, history: UndoStack) -> None:
        self._history = history
        self._database = history.database
        self.index = SearchIndex(history.database)

    def ids(
        self,
        filter: Filter = _NO_FILTER,
        order: Order = _IMPORT_ORDER,
        progress: Progress = NULL_PROGRESS,
        allow_partial: bool = False,
    ) -> list[str]:
        """Return the ids of the matching documents.

        Args:
            filter: The conditions that a document must satisfy. By default, all documents match.
            order: The sort order. The default is the import order.
            progress: Receives progress reports and can cancel the search.
            allow_partial: Whether to return quickly while `index.is_stale`, by omitting later unindexed documents.
        """
        query = SearchQuery(filter.search)
        matching_row_ids = self.index.find_matches(query, progress, allow_partial) if query else None
        with self._database.read_transaction() as connection:
            return list_ids(connection, filter, order, matching_row_ids)

    def get_display_documents(self, ids: Sequence[str]) -> list[Document]:
        """Return the documents with `ids`, with their visible annotation sets reassigned to `GOLD`."""
        annotator = SettingsStore(self._history).get().annotator
        return [
            _select_first_started_sets(document) if annotator == GOLD else document.select_annotator(annotator)
            for document in DocumentStore(self._history).select(ids)
        ]

    def statistics(self, progress: Progress = NULL_PROGRESS) -> Statistics:
        """Return counts of the documents and their visible annotations. `progress` can cancel the query."""
        return StatisticsQuery(self._database, progress).compute_statistics()

    def count_values(self, column: str, limit: int = 500, progress: Progress = NULL_PROGRESS) -> dict[str, int]:
        """Return the document count of the most frequent values of a metadata column, in descending order.

        Args:
            column: The name of the column.
            limit: The maximum number of values.
            progress: Can cancel the query.
        """
        return StatisticsQuery(self._database, progress).count_values(column, limit)

    def count_statuses(self) -> dict[Layer, dict[Status, int]]:
        """Return the annotator's document count by layer and status."""
        return StatisticsQuery(self._database).count_statuses("annotator = :annotator_id")

    def list_started_layers(self) -> list[Layer]:
        """Return the layers in which any annotator has started or finished a document."""
        statuses = StatisticsQuery(self._database).count_statuses("1")
        return [layer for layer, counts in statuses.items() if counts[Status.STARTED] or counts[Status.FINISHED]]

    def find_first_unfinished(self, layer: Layer, limit: int) -> str | None:
        """Return the first id among the first `limit` documents whose `layer` the annotator has not finished."""
        query = f"""SELECT id FROM (SELECT id, number FROM documents ORDER BY number LIMIT :limit)
                    WHERE {IS_UNFINISHED} LIMIT 1"""
        with self._database.read_transaction() as connection:
            parameters = {"limit": limit, "layer": layer, "annotator_id": read_annotator_id(connection)}
            row = connection.execute(query, parameters).fetchone()
        return str(row[0]) if row else None

    def find_next_unfinished(self, layer: Layer, ids: Sequence[str]) -> str | None:
        """Return the first of `ids` whose `layer` the annotator has not finished, or None."""
        query = f"""SELECT documents.id
                    FROM json_each(:ids) AS candidates CROSS JOIN documents ON documents.id = candidates.value
                    WHERE {IS_UNFINISHED} LIMIT 1"""
        for start in range(0, len(ids), _ID_PAGE_SIZE):
            ids_json = json.encode(ids[start : start + _ID_PAGE_SIZE]).decode()
            with self._database.read_transaction() as connection:
                parameters = {"ids": ids_json, "layer": layer, "annotator_id": read_annotator_id(connection)}
                if row := connection.execute(query, parameters).fetchone():
                    return str(row[0])
        return None

    def find_occurrences(
        self, phrase: str, label: str, progress: Progress = NULL_PROGRESS, layer: Layer = Layer.ENTITIES
    ) -> list[Occurrence]:
        """Return the occurrences of a phrase that the annotator has not yet annotated with a label.

        Args:
            phrase: The text to search for.
            label: The label name.
            progress: Receives progress reports and can cancel the search.
            layer: The span layer of the label.
        """
        annotator, store = SettingsStore(self._history).get().annotator, DocumentStore(self._history)
        ids = self.ids(Filter(build_phrase_query(phrase)), progress=progress.create_subrange(0, 0.3))
        occurrences: list[Occurrence] = []
        for start in progress.create_subrange(0.3, 1).track_items("Reading", range(0, len(ids), _DOCUMENT_PAGE_SIZE)):
            page = store.select(ids[start : start + _DOCUMENT_PAGE_SIZE])
            occurrences += find_occurrences(
                (document.select_annotator(annotator) for document in page), phrase, label, layer
            )
        return occurrences

    def find_finished_before_label(self, layer: Layer, label: str) -> list[str]:
        """Return the ids of the documents whose `layer` the annotator finished before `label` was added."""
        return self.ids(Filter(finished_before=(layer, label)))


def _select_first_started_sets(document: Document) -> Document:
    """Keep the first started or finished set of each layer, as gold. The store orders them by annotator, gold first."""
    sets_by_layer = {
        annotation_set.layer: annotation_set
        for annotation_set in reversed(document.annotation_sets)
        if annotation_set.status is not Status.UNSEEN
    }
    gold_sets = (replace(annotation_set, annotator=GOLD) for annotation_set in sets_by_layer.values())
    return replace(document, annotation_sets=tuple(gold_sets))
