"""The panel of running and pending training jobs, and of the latest trained models."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from ....engine.models.recipe import Recipe
from ....engine.services.time_estimates import format_expected_time
from ....engine.storage.models import ModelEntry
from ...jobs import Job, LatestRequest
from ...project_session import ProjectSession
from ...widgets.controls import clear_layout, create_button, create_column, create_label, create_row
from ...widgets.panels import Card, Notice
from ...widgets.progress import JobProgressWidget
from ..random_sample import SAMPLE_ACTION_TITLE, open_random_sample

_MAX_MODEL_COUNT = 3


class TrainingRunsPanel(QWidget):
    time_estimated = Signal(float)
    """A job's thread emits its expected duration in seconds."""

    def __init__(self, session: ProjectSession) -> None:
        super().__init__()
        self._session = session
        self._models_request = LatestRequest(session.view_queue)
        self.pending_recipes: list[Recipe] = []
        """The recipes of the running and the queued jobs."""
        self._jobs_layout, self._models_layout = create_column(), create_column(spacing=10)
        self._time_label = create_label(role="muted", wrap=True)
        self._time_label.hide()
        self._jobs_card = Card("", self._jobs_layout, self._time_label)
        self._jobs_card.hide()
        self.time_estimated.connect(self._show_expected_time)
        self.error_notice = Notice()
        self._models_card = Card("Latest models", self._models_layout)
        self.setLayout(create_column(self._jobs_card, self.error_notice, self._models_card, spacing=10))

    def add_job(self, recipe: Recipe, job: Job) -> None:
        """Display the progress of `job`, which trains `recipe`, until it finishes."""
        self.pending_recipes.append(recipe)
        progress_widget = JobProgressWidget(job)
        self._jobs_layout.addWidget(progress_widget)
        self._jobs_card.show()
        job.finished.connect(partial(self._remove_job, recipe, progress_widget))

    def _show_expected_time(self, seconds: float) -> None:
        self._time_label.setText(format_expected_time(seconds))
        self._time_label.show()

    def show_models(self) -> None:
        model_store = self._session.project.models
        self._models_request.submit_request(
            "Listing models", lambda _: model_store.list_comparable()[:_MAX_MODEL_COUNT], self._show_entries
        )

    def _show_entries(self, entries: Sequence[ModelEntry]) -> None:
        clear_layout(self._models_layout)
        for entry in entries:
            navigate_to = partial(self._session.navigate_to, model=entry.id)
            title_label = create_label(entry.title, wrap=True)
            summary_label = create_label(entry.summary, "muted", wrap=True)
            row_layout = create_row(
                create_column(title_label, summary_label, spacing=0),
                create_button("Inspect", partial(navigate_to, "inspect"), "chart-bar"),
                create_button("Predict", partial(navigate_to, "predict"), "export"),
                spacing=10,
            )
            if entry.score is None:
                open_sample = partial(open_random_sample, self._session, entry.task)
                row_layout.insertWidget(1, create_button(SAMPLE_ACTION_TITLE, open_sample, "highlighter-circle"))
            row_layout.setStretch(0, 1)
            self._models_layout.addLayout(row_layout)
        self._models_card.setVisible(bool(entries))

    def _remove_job(self, recipe: Recipe, progress_widget: JobProgressWidget) -> None:
        self.pending_recipes.remove(recipe)
        self._time_label.hide()
        self._jobs_layout.removeWidget(progress_widget)
        progress_widget.hide()
        progress_widget.deleteLater()
        self._jobs_card.setVisible(bool(self._jobs_layout.count()))
