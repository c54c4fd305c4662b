"""The Corpus page: search documents, view the label distributions, and open the results on the Annotate page."""

from contextlib import closing, suppress
from functools import partial
from typing import Any

from PySide6.QtCore import QModelIndex, Qt, Signal
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QStackedWidget

from ....engine.domain import Label, Layer, Progress, SoftmarginError
from ....engine.storage.query.statistics import Statistics
from ....engine.storage.undo_stack import Change, ChangeScope
from ....engine.utils.pluralize import format_count
from ...actions import bind_action
from ...jobs import LatestRequest
from ...project_session import ProjectSession
from ...widgets.controls import create_button, create_row
from ...widgets.panels import EmptyState
from ...widgets.progress import run_modal_job
from ..base import Page
from .delegate import create_columns
from .filters import FilterBar
from .overview import CorpusOverview, get_started_layers
from .table_model import CellsById, read_rows
from .table_view import DocumentTable

_MAX_METADATA_COLUMN_COUNT = 30


class CorpusPage(Page):
    change_scopes = ChangeScope.ALL & ~ChangeScope.MODELS
    results_changed = Signal()
    """Emitted when the table shows the result of a search, a filter or a sort."""

    def __init__(self, session: ProjectSession) -> None:
        self._remove_button = create_button("Remove", self._remove_selected_documents, "trash")
        self._annotate_button = create_button("Annotate", self._annotate_results, "highlighter-circle", "primary")
        import_files = partial(session.trigger_action, "import")
        super().__init__(
            session,
            "Corpus",
            self._remove_button,
            create_button("Labels", partial(session.trigger_action, "labels"), "tag"),
            create_button("Import", import_files, "plus"),
            self._annotate_button,
        )
        # Dedicated queues, so that a search never waits for statistics, indexing or the jobs of another page.
        search_queue = session.create_queue(high_priority=True)
        self._background_queue = session.create_queue()
        self._results_request = LatestRequest(search_queue)
        self._metadata_request = LatestRequest(search_queue)
        self._statistics_request = LatestRequest(self._background_queue)
        self._index_request = LatestRequest(self._background_queue)
        self._columns = create_columns([], [])
        self.is_search_complete = True
        """False while the table lists only the first matches of a search."""
        self.filter_bar = FilterBar()
        self.table = DocumentTable(self.project.corpus, search_queue)
        self._overview = CorpusOverview(self.filter_bar)
        self._no_documents_state = EmptyState(
            "files", "No texts yet", "Import a file or a folder, or drop one here.", ("Import files", import_files)
        )
        self._no_documents_state.add_action_button(("Import a folder", lambda: session.trigger_action("import_folder")))
        self._no_matches_state = EmptyState(
            "magnifying-glass",
            "No text matches",
            "Try fewer words or filters.",
            ("Show all texts", self.filter_bar.clear_filters),
        )
        self._results_stack = QStackedWidget()
        self._results_stack.addWidget(self.table)
        self._results_stack.addWidget(self._no_matches_state)
        self.body.addWidget(self.filter_bar)
        self.body.addLayout(create_row(self._results_stack, self._overview, spacing=12), 1)
        self.setFocusProxy(self.table)
        self._connect_signals()

    def apply_arguments(self, search: bool = False, **arguments: Any) -> None:
        if search:
            self.filter_bar.search_edit.setFocus()
            self.filter_bar.search_edit.selectAll()

    def refresh_page(self, change: Change | None) -> None:
        self._request_results()
        self._index_request.cancel()
        corpus, label_store = self.project.corpus, self.project.labels
        self._statistics_request.submit_request(
            "Counting",
            lambda progress: (corpus.statistics(progress), label_store.all()),
            lambda result: self._show_statistics(*result),
        )
        self._request_index_update()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._request_index_update()

    def hideEvent(self, event: QHideEvent) -> None:
        """Cancel indexing, so that it does not compete with annotation for the database's write lock."""
        self._index_request.cancel()

    def _connect_signals(self) -> None:
        self.filter_bar.changed.connect(self._on_query_changed)
        self.filter_bar.column_selected.connect(self._request_metadata_values)
        self.filter_bar.search_edit.returnPressed.connect(self.table.setFocus)
        self.table.order_changed.connect(self._on_query_changed)
        self.table.activated.connect(self._annotate_results)
        self.table.selectionModel().selectionChanged.connect(self._update_buttons)
        self.table.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self.table.addAction("Annotate", self._annotate_results)
        bind_action(self.table, "remove_texts", self._remove_selected_documents).setText("Remove")
        self._update_buttons()

    def _on_query_changed(self) -> None:
        self._request_results(is_new_query=True)

    def _request_results(self, is_new_query: bool = False) -> None:
        """Query the matching documents. With `is_new_query` and a stale search index, show a partial result first."""
        corpus, current_filter = self.project.corpus, self.filter_bar.filter
        order, columns = self.table.order, self._columns
        top_row = 0 if is_new_query else max(self.table.rowAt(0), 0)

        def query_documents(progress: Progress) -> tuple[list[str], CellsById, int, bool]:
            is_partial = is_new_query and bool(current_filter.search) and corpus.index.is_stale
            document_ids = corpus.ids(current_filter, order, progress, is_partial)
            rows = read_rows(corpus, document_ids, top_row, columns, current_filter.search)
            return document_ids, rows, len(self.project.documents), not is_partial

        def show_results(result: tuple[list[str], CellsById, int, bool]) -> None:
            document_ids, rows, total_count, self.is_search_complete = result
            self.table.show_documents(document_ids, columns, rows, current_filter.search)
            if is_new_query:
                self.table.scrollToTop()
            self._show_match_count(total_count)
            self.results_changed.emit()
            if not self.is_search_complete:
                self._request_results()

        self._results_request.submit_request("Listing texts", query_documents, show_results)

    def _show_match_count(self, total_count: int) -> None:
        match_count = len(self.table.document_ids)
        count_text = f"{match_count:,} of " * (match_count != total_count) + format_count(total_count, "text")
        self.subtitle.setText(count_text if self.is_search_complete else f"{count_text} so far; still searching…")
        has_no_matches = self.is_search_complete and not match_count
        self._results_stack.setCurrentWidget(self._no_matches_state if has_no_matches else self.table)
        self.set_empty_state(None if total_count else self._no_documents_state)
        self._update_buttons()

    def _show_statistics(self, statistics: Statistics, labels: list[Label]) -> None:
        self.filter_bar.update_options(statistics)
        self._overview.show_statistics(statistics, labels)
        columns = create_columns(get_started_layers(statistics), statistics.columns[:_MAX_METADATA_COLUMN_COUNT])
        if columns != self._columns:
            self._columns = columns
            self._request_results()

    def _request_metadata_values(self, column_name: str) -> None:
        corpus = self.project.corpus
        self._metadata_request.submit_request(
            "Counting",
            lambda progress: corpus.count_values(column_name, progress=progress),
            self.filter_bar.set_metadata_values,
        )

    def _request_index_update(self) -> None:
        def update_index(progress: Progress) -> None:
            # A read-only or locked project is searched without the index.
            with suppress(SoftmarginError), closing(self._background_queue.worker) as worker:
                self.project.corpus.index.update(progress, worker)

        self._index_request.submit_request("Indexing", update_index, lambda _: None)

    def _update_buttons(self) -> None:
        self._remove_button.setEnabled(self.table.selectionModel().hasSelection())
        self._annotate_button.setEnabled(bool(self.table.document_ids) and self.is_search_complete)
        self._annotate_button.setText("Annotate these" if self.filter_bar.description else "Annotate")

    def _annotate_results(self, index: QModelIndex | None = None) -> None:
        """Open the Annotate page with the listed documents as its queue, starting at `index` or at the selection."""
        document_ids = self.table.document_ids
        if not document_ids:
            return
        current_filter, queue_title = self.filter_bar.filter, self.filter_bar.description
        if not self.is_search_complete:
            queue_title += " (first matches)"
        is_default_queue = not queue_title and self.table.horizontalHeader().sortIndicatorSection() < 0
        if index:
            start_ids = [document_ids[index.row()]]
        else:
            start_ids = self.table.selected_ids or ([] if is_default_queue else [document_ids[0]])
        layer_filter = current_filter.status or current_filter.label
        self.session.navigate_to(
            "annotate",
            document=start_ids[0] if start_ids else None,
            layer=layer_filter[0] if layer_filter else Layer.SCORE if current_filter.scores else None,
            queue=None if is_default_queue else list(document_ids),
            queue_title=queue_title or "All texts, sorted",
        )

    def _remove_selected_documents(self) -> None:
        if document_ids := self.table.selected_ids:
            run_modal_job(self, "Removing texts", partial(self.project.documents.remove, document_ids))
            removal_change = self.project.history.next_undo

            def undo_removal() -> None:
                if self.project.history.next_undo is not removal_change:
                    raise SoftmarginError("The removal is not the latest change; use Edit > Undo to revert each step.")
                self.session.trigger_action("undo")

            message = f"Removed {format_count(len(document_ids), 'text')}."
            self.session.notifications.show_message(message, "info", ("Undo", undo_removal))
