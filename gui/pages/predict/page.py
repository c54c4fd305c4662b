"""The Predict page: select a model and input texts, preview the first predictions, and export all as CSV."""

from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QModelIndex

from ....engine.datasets.tasks import TASKS
from ....engine.domain import SoftmarginError
from ....engine.formats import ReadOptions
from ....engine.models.prediction_flags import PredictionRow
from ....engine.services.prediction import PredictionJob
from ....engine.services.time_estimates import estimate_prediction_seconds, format_expected_time
from ....engine.storage.undo_stack import Change
from ....engine.utils.pluralize import format_count
from ...dialogs.import_dialog import ask_import_options
from ...jobs import LatestRequest
from ...notifications import create_open_path_action
from ...project_session import ProjectSession
from ...widgets.controls import STRETCH, create_button, create_label, create_row
from ...widgets.dialogs import select_output_path
from ...widgets.downloads import create_download_action
from ...widgets.drag_and_drop import FileDropFilter
from ...widgets.forms import create_check_box
from ...widgets.panels import Card, EmptyState, Notice
from ..base import Page
from ..random_sample import SAMPLE_ACTION_TITLE, open_random_sample
from .sources import InputComboBox, ModelComboBox
from .table import PredictionDetailView, PredictionTable, format_legend

PREVIEW_ROW_COUNT = 500


class PredictPage(Page):
    def __init__(self, session: ProjectSession) -> None:
        self._export_button = create_button("Export CSV", self._export_csv, "export", "primary")
        super().__init__(session, "Predict", self._export_button)
        self._preview_request = LatestRequest(session.view_queue)
        self._read_options = ReadOptions()
        self._model_combo = ModelComboBox(self.project, self._on_model_selected)
        self._input_combo = InputComboBox(self.project, self._on_input_selected)
        self._columns_button = create_button("Columns", self._edit_read_options, "columns", "quiet")
        self._explain_check_box = create_check_box("Explain each prediction", self._request_preview)
        self.summary_label = create_label(role="muted", wrap=True)
        self._sample_button = create_button(SAMPLE_ACTION_TITLE, self._open_random_sample, "highlighter-circle")
        self._notice = Notice()
        self.table = PredictionTable()
        self.table.activated.connect(self._annotate_prediction)
        controls_layout = create_row(
            create_label("Model"),
            self._model_combo,
            create_label("Texts"),
            self._input_combo,
            self._columns_button,
            self._explain_check_box,
            STRETCH,
            spacing=12,
        )
        summary_layout = create_row(self.summary_label, self._sample_button, spacing=12)
        summary_layout.setStretch(0, 1)
        self.body.addWidget(Card("", controls_layout, summary_layout))
        self.body.addWidget(self._notice)
        self._no_model_state = EmptyState(
            "export",
            "No model yet",
            "Train one, or choose a model file above.",
            ("Train a model", partial(session.navigate_to, "train")),
        )
        self.body.addWidget(self._no_model_state, 1)
        self.body.addWidget(self.table, 1)
        self._legend_label = create_label(role="muted", wrap=True)
        self.body.addWidget(self._legend_label)
        self.body.addWidget(PredictionDetailView(self.table))
        FileDropFilter(self, self._on_files_dropped)

    @property
    def job(self) -> PredictionJob | None:
        """The job that the controls specify, or None if no model is selected."""
        model = self._model_combo.value
        if model is None:
            return None
        source_path, model_id = (model, None) if isinstance(model, Path) else (self.project.path, model)
        input_paths, unlabeled_only = self._input_combo.value
        explain = self._explain_check_box.isChecked()
        return PredictionJob(source_path, input_paths, model_id, explain, self._read_options, unlabeled_only)

    def apply_arguments(self, model: int | None = None, **arguments: Any) -> None:
        previous_model = self._model_combo.value
        model_id = model or (None if isinstance(previous_model, Path) else self.session.get_view_state("model"))
        self._model_combo.set_value(model_id)
        if self._model_combo.value != previous_model:
            self._on_model_selected()

    def refresh_page(self, change: Change | None) -> None:
        self._model_combo.show_models(self.session.get_view_state("model"))
        self._request_preview()

    def _on_files_dropped(self, paths: list[Path]) -> None:
        """Select `paths` as the model or the input, instead of importing them as the main window would."""
        model_paths = [path for path in paths if path.suffix.lower() == ".smodel"]
        for model_path in model_paths:
            self._model_combo.select_file(model_path)
        if input_paths := [path for path in paths if path not in model_paths]:
            self._input_combo.select_paths(input_paths)

    def _on_model_selected(self) -> None:
        if isinstance(self._model_combo.value, int):
            self.session.set_view_state("model", self._model_combo.value)
        self._request_preview()

    def _on_input_selected(self) -> None:
        self._read_options = ReadOptions()
        self._request_preview()

    def _edit_read_options(self) -> None:
        if read_options := ask_import_options(self, list(self._input_combo.value.paths), None, "Predict"):
            self._read_options = read_options
            self._request_preview()

    def _request_preview(self) -> None:
        job, entry = self.job, self._model_combo.entry
        self._no_model_state.setVisible(not job)
        self.table.setVisible(bool(job))
        self.summary_label.setVisible(bool(job))
        self.subtitle.clear()
        self.summary_label.setText(entry.summary if entry else str(self._model_combo.value))
        self._sample_button.setVisible(entry is not None and entry.score is None)
        self._columns_button.setVisible(not self._input_combo.is_project_selected)
        self._export_button.setEnabled(bool(job))
        self._notice.show_message("")
        self._preview_request.cancel()
        self.table.show_predictions([], [])
        self._legend_label.clear()
        if job:
            function = self.session.view_queue.make_graceful_worker_call(job.predict_first_rows, PREVIEW_ROW_COUNT)
            self.subtitle.setText("Predicting…")
            self._preview_request.submit_request(
                "Predicting", function, lambda result: self._show_preview(*result), self._on_preview_failed
            )

    def _show_preview(self, column_names: list[str], rows: list[PredictionRow]) -> None:
        self.table.show_predictions(column_names, rows)
        self._legend_label.setText(format_legend(rows))
        self.subtitle.setText("A preview of the first rows; the export has them all")
        if not rows:
            self._notice.show_message("There is nothing to predict in these texts; choose others, or a file.", "info")
            return
        function = self.session.view_queue.make_graceful_worker_call(estimate_prediction_seconds, self.job)
        self._preview_request.submit_request(
            "Estimating the time", function, self._show_expected_time, self._on_preview_failed
        )

    def _show_expected_time(self, seconds: float | None) -> None:
        if seconds:
            entry = self._model_combo.entry
            action = ("Distill a fast model", partial(self._distill_model, entry.id)) if entry else None
            self._notice.show_message(format_expected_time(seconds), "info", action)

    def _distill_model(self, model_id: int) -> None:
        queue = self.session.user_queue
        self._notice.show_message("")
        queue.submit_job("Distilling", partial(self.project.distill, model_id, worker=queue.worker), self._on_distilled)

    def _on_distilled(self, model_id: int) -> None:
        action = "Predict with it", partial(self.session.navigate_to, "predict", model=model_id)
        self.session.notifications.show_message(f"The distilled model is ready as no. {model_id}.", "info", action)

    def _open_random_sample(self) -> None:
        entry = self._model_combo.entry
        assert entry
        open_random_sample(self.session, entry.task)

    def _on_preview_failed(self, error: SoftmarginError) -> None:
        self.subtitle.clear()
        self._export_button.setEnabled(False)
        download_action = create_download_action(error, self.session, self._request_preview)
        self._notice.show_message(str(error), "warning" if download_action else "error", download_action)

    def _export_csv(self) -> None:
        job, queue = self.job, self.session.user_queue
        assert job
        default_path = job.input_paths[0].with_name(f"{job.input_paths[0].stem} predictions.csv")
        if output_path := select_output_path(self, "Export Predictions", default_path, "CSV (*.csv)"):
            queue.submit_job(
                "Exporting predictions",
                partial(job.write_csv_in_worker, queue.worker, output_path),
                partial(self._on_export_succeeded, output_path),
            )

    def _on_export_succeeded(self, output_path: Path, row_count: int) -> None:
        message = f"Wrote {format_count(row_count, 'prediction')} to {output_path.name}."
        action = create_open_path_action("Show the folder", output_path.parent)
        self.session.notifications.show_message(message, "info", action)

    def _annotate_prediction(self, index: QModelIndex) -> None:
        """Open the document of the row at `index` on the Annotate page, if the input is the open project."""
        if self._input_combo.is_project_selected:
            prediction, entry = self.table.predictions[index.row()].prediction, self._model_combo.entry
            offsets = (prediction["start"], prediction["end"]) if "start" in prediction else None
            layer = entry and TASKS[entry.task].layer
            self.session.navigate_to("annotate", document=prediction["id"], layer=layer, span=offsets)
