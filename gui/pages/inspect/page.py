"""The Inspect page: a model selector, the list of views, the selected view, and the details pane."""

from pathlib import Path
from typing import Any

from PySide6.QtWidgets import QSplitter, QTableView

from ....engine.domain import SoftmarginError
from ....engine.formats import ReadOptions
from ....engine.inspection.charts import Link
from ....engine.inspection.results import ViewDescriptor, ViewResult
from ....engine.services.inspection_worker import InspectionKey, list_views, preload_matplotlib
from ....engine.storage.models import ModelEntry
from ....engine.storage.undo_stack import Change
from ....engine.utils.sqlite_files import is_project
from ...dialogs.import_dialog import ask_import_options
from ...jobs import LatestRequest
from ...project_session import ProjectSession
from ...widgets.controls import ComboBox, clear_layout, create_button, create_label, create_row
from ...widgets.dialogs import select_file
from ...widgets.downloads import create_download_action
from ...widgets.panels import EmptyState
from ..base import Page
from ..random_sample import SAMPLE_ACTION_TITLE, open_random_sample
from .details import DetailsPane
from .history import ModelToolbar
from .main_pane import MainPane
from .view_list import ViewList

_HISTORY_VIEW = "history"
_HELD_OUT_ITEM, _EXTERNAL_ITEM, _BROWSE_ITEM = range(3)


class InspectPage(Page):
    def __init__(self, session: ProjectSession) -> None:
        model_combo = ComboBox("Model", on_change=self._on_model_selected)
        corpus_combo = ComboBox("Measured on", on_change=self._on_corpus_selected)
        predict_button = create_button(
            "Predict", lambda: session.navigate_to("predict", model=model_combo.value), "export"
        )
        predict_button.setAccessibleName("Predict with this model")
        sample_button = create_button(
            SAMPLE_ACTION_TITLE,
            lambda: open_random_sample(session, self._model_entries[model_combo.value].task),
            "highlighter-circle",
        )
        corpus_label = create_label("measured on", "muted")
        super().__init__(session, "Inspect", model_combo, corpus_label, corpus_combo, sample_button, predict_button)
        model_combo.setMaximumWidth(420)
        corpus_combo.setMaximumWidth(240)
        self._model_combo, self._corpus_combo, self._sample_button = model_combo, corpus_combo, sample_button
        self._model_entries: dict[int, ModelEntry] = {}
        self._external_corpus: tuple[Path, ReadOptions] | None = None
        self._revision = 0
        self._is_loading = False
        self._model_toolbar: ModelToolbar | None = None
        self._queue = session.create_queue()
        self._view_list_request = LatestRequest(self._queue)
        self._view_list = ViewList(session.get_view_state("view"))
        self._view_list.currentRowChanged.connect(lambda _: self._show_selected_view())
        self.main, self.details = MainPane(session, self._queue), DetailsPane(session, self._queue)
        self.main.link_activated.connect(self._on_link_activated)
        self.main.result_displayed.connect(self._connect_history_selection)
        self.main.options_changed.connect(self.details.close_pane)
        splitter = QSplitter(childrenCollapsible=False, handleWidth=16)
        splitter.addWidget(self.main)
        splitter.addWidget(self.details)
        splitter.setSizes([1000, 1000])
        self.body.addLayout(create_row(self._view_list, splitter, spacing=16), 1)
        self._empty_state = EmptyState(
            "chart-bar",
            "No model to inspect yet",
            "Train one, and this page shows how far it can be trusted, where it errs, and why it decides as it does.",
            ("Go to Train", lambda: session.navigate_to("train")),
        )
        self.setFocusProxy(self._view_list)

    def refresh_page(self, change: Change | None) -> None:
        self._revision += 1
        previous_entries, previous_model_id = self._model_entries, self._model_combo.value
        self._model_entries = {entry.id: entry for entry in self.project.models.list()}
        self.set_empty_state(None if self._model_entries else self._empty_state)
        self._model_combo.set_options({entry.id: entry.title for entry in self._model_entries.values()})
        self._model_combo.set_value(self.session.get_view_state("model"))
        is_model_changed = self._model_combo.value != previous_model_id
        if is_model_changed:
            self._external_corpus = None
        # An open details pane is not reloaded, so that the error list is unchanged after the user corrects a text.
        if is_model_changed or self._model_entries != previous_entries or self.details.isHidden():
            self._load_views()

    def apply_arguments(self, model: int | None = None, view: str = "", **arguments: Any) -> None:
        if model in self._model_entries:
            self._select_model(model, view)

    @property
    def _inspection_key(self) -> InspectionKey:
        return InspectionKey(self.project.path, self._model_combo.value, self._revision, self._external_corpus)

    def _select_model(self, model_id: int, view_name: str = "") -> None:
        self._model_combo.set_value(model_id)
        self._view_list.preferred_view_name = view_name
        self._on_model_selected()

    def _show_comparison(self, other_model_id: int) -> None:
        self.main.set_view_options(Link("compare", {"other": str(other_model_id)}))
        self._view_list.select_view("compare")

    def _on_model_selected(self) -> None:
        self.session.set_view_state("model", self._model_combo.value)
        self._external_corpus = None
        self._load_views()

    def _on_corpus_selected(self) -> None:
        if self._corpus_combo.value == _HELD_OUT_ITEM:
            self._external_corpus = None
        elif path := select_file(self, "Measure on Another Labelled Corpus", self.project.path.parent):
            options = ReadOptions() if is_project(path) else ask_import_options(self, [path], None, "Measure")
            self._external_corpus = (path, options) if options else self._external_corpus
        self._load_views()

    def _load_views(self) -> None:
        external_item = {_EXTERNAL_ITEM: self._external_corpus[0].name} if self._external_corpus else {}
        self._corpus_combo.set_options(
            {_HELD_OUT_ITEM: "its held-out texts", **external_item, _BROWSE_ITEM: "another corpus…"}
        )
        self._corpus_combo.set_value(_EXTERNAL_ITEM if self._external_corpus else _HELD_OUT_ITEM)
        self._view_list_request.cancel()
        self.details.close_pane()
        self.main.clear_content()
        if self._model_entries:
            self._sample_button.setVisible(self._model_entries[self._model_combo.value].score is None)
            self._is_loading = True
            worker_call = self._queue.make_graceful_worker_call(list_views, self._inspection_key)
            self.main.show_progress(
                self._view_list_request.submit_request(
                    "Opening the model", worker_call, self._on_views_loaded, self._on_load_failed
                )
            )

    def _on_views_loaded(self, views: list[ViewDescriptor]) -> None:
        self._is_loading = False
        self._view_list.set_views(views)
        self._show_selected_view()
        self._queue.submit_job("Preparing to draw", self._queue.make_graceful_worker_call(preload_matplotlib))

    def _on_load_failed(self, error: SoftmarginError) -> None:
        """Fall back from an external corpus to the held-out data, unless a download can resolve `error`."""
        if self._external_corpus and not create_download_action(error, self.session, self._load_views):
            self._external_corpus = None
            self.session.notifications.report_error(error)
            self._load_views()
        else:
            self._view_list.set_views([])
            self.main.title_label.clear()
            clear_layout(self.main.controls_layout)
            self.main.show_error(error, self._load_views)

    def _show_selected_view(self) -> None:
        if view := self._view_list.selected_view:
            self.session.set_view_state("view", view.name)
            self._view_list.preferred_view_name = view.name
        if view and not self._is_loading:
            self.details.close_pane()
            self._model_toolbar = None
            if view.name == _HISTORY_VIEW:
                entry = self._model_entries[self._model_combo.value]
                self._model_toolbar = ModelToolbar(self.main, entry, self._select_model, self._show_comparison)
            self.main.show_view(self._inspection_key, view, *filter(None, [self._model_toolbar]))

    def _connect_history_selection(self, result: ViewResult) -> None:
        """Connect the history table, whose rows are in the order of `_model_entries`, to the model toolbar."""
        tables, toolbar = self.main.findChildren(QTableView), self._model_toolbar
        if toolbar and tables:
            entries = list(self._model_entries.values())
            tables[-1].selectionModel().currentRowChanged.connect(
                lambda index, _: toolbar.select_model(entries[index.row()])
            )
            tables[-1].selectRow(list(self._model_entries).index(self._model_combo.value))

    def _on_link_activated(self, link: Link) -> None:
        self.details.open_link(self._inspection_key, link)
