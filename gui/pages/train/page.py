"""The Train page: the task, the preset and the Train button, above the training runs and the advanced options."""

from functools import partial
from typing import TYPE_CHECKING

from ....engine.datasets.tasks import TASKS
from ....engine.domain import Progress, SoftmarginError, Split
from ....engine.models.presets import PRESETS, apply_preset_defaults
from ....engine.models.recipe import Recipe
from ....engine.models.required_models import list_required_models
from ....engine.services.time_estimates import estimate_training_seconds
from ...project_session import ProjectSession
from ...widgets.controls import STRETCH, ComboBox, create_button, create_column, create_label, create_row
from ...widgets.dialogs import ask_confirmation
from ...widgets.downloads import request_downloads
from ...widgets.panels import Card, Notice, create_scroll_area
from ..recipe_page import RecipePage, format_split_size
from .runs import TrainingRunsPanel

if TYPE_CHECKING:
    from ....engine.datasets.preview import DatasetPreview
    from .advanced_options import AdvancedOptions


class TrainPage(RecipePage):
    def __init__(self, session: ProjectSession) -> None:
        super().__init__(session, "Train")
        self._last_validation: tuple[Recipe, str | None] | None = None
        """The recipe of the latest preview, if it is valid for the corpus, and its slow-training warning."""
        self._requested_recipe: Recipe | None = None
        """The recipe to train as soon as its preview has validated it."""
        self._preset_combo: ComboBox = ComboBox(
            "Preset", {name: name.title() for name in PRESETS}, lambda: self._reset_to_preset(self._preset_combo.value)
        )
        self._fields_layout = create_row(spacing=20)
        self._task_description_label = create_label(role="muted", wrap=True)
        self._preset_description_label = create_label(role="muted", wrap=True)
        self._split_sizes_label = create_label(role="muted", wrap=True)
        self._train_button = create_button("Train", self._on_train_clicked, "play-fill", "primary")
        self._train_button.setMinimumSize(150, 38)
        self._overrides_notice, self._error_notice, self._warning_notice = Notice(), Notice(), Notice()
        self._runs_panel = TrainingRunsPanel(session)
        self._advanced_options: AdvancedOptions | None = None
        self._advanced_layout = create_column()
        self.body.addWidget(self._create_main_card())  # Outside the scroll area, so the Train button stays visible.
        content = create_column(self._runs_panel, self._advanced_layout, self._overrides_notice, STRETCH, spacing=10)
        self.body.addWidget(create_scroll_area(content), 1)
        self.setFocusProxy(self.task_combo)
        session.view_queue.submit_job("Loading", _import_advanced_options, self._add_advanced_options)

    def show_recipe(self) -> None:
        recipe = self.recipe
        self._preset_combo.set_value(recipe.preset)
        self._task_description_label.setText(f"Predicts {TASKS[recipe.task].description}")
        self._preset_description_label.setText(PRESETS[recipe.preset])
        overrides = {"feature types": recipe.features, "learner": recipe.learner, "tuning": recipe.tuning}
        override_titles = ", ".join(title for title, value in overrides.items() if value is not None)
        message = override_titles and f"Your own choices replace the preset's: {override_titles}."
        reset_action = "Back to the preset", partial(self._reset_to_preset, recipe.preset)
        self._overrides_notice.show_message(message, "info", reset_action)
        if self._advanced_options:
            self._advanced_options.show_recipe(apply_preset_defaults(self.resolved_recipe))
        self._runs_panel.show_models()

    def show_preview(self, preview: DatasetPreview | None, error_message: str) -> None:
        self._last_validation, warnings = None, []
        if preview and not error_message:
            self._last_validation = self.recipe, preview.slow_training_warning
            warnings = list(dict.fromkeys(filter(None, [preview.slow_training_warning, *preview.warnings])))
        self._train_button.setEnabled(not error_message)
        annotate_action = ("Annotate", self.open_annotate_page) if preview else None
        self._error_notice.show_message(error_message, "warning", annotate_action)
        self._warning_notice.show_message("\n".join(warnings))
        self._split_sizes_label.setText(_format_split_sizes(preview) if preview else "")
        if preview and self._advanced_options:
            self._advanced_options.show_preview(preview)
        requested_recipe, self._requested_recipe = self._requested_recipe, None
        self._train_button.setText("Train")
        if self._last_validation and requested_recipe == self.recipe:
            self._start_training(*self._last_validation)

    def _create_main_card(self) -> Card:
        for title, combo_box, description_label in (
            ("Task", self.task_combo, self._task_description_label),
            ("Preset", self._preset_combo, self._preset_description_label),
        ):
            field = create_column(create_label(title, "heading"), combo_box, description_label, STRETCH, spacing=6)
            self._fields_layout.addLayout(field, 1)
        open_dataset_page = partial(self.session.navigate_to, "dataset")
        dataset_button = create_button("See the dataset", open_dataset_page, "funnel", "quiet")
        button_layout = create_row(self._train_button, self._split_sizes_label, dataset_button, spacing=14)
        button_layout.setStretch(1, 1)
        return Card("", self._fields_layout, button_layout, self._error_notice, self._warning_notice)

    def _add_advanced_options(self, widget_class: type[AdvancedOptions]) -> None:
        self._advanced_options = widget_class(self)
        self._advanced_layout.addWidget(self._advanced_options)
        self._fields_layout.addWidget(self._advanced_options.encoder_field, 1)
        self.setTabOrder(self._preset_combo, self._advanced_options.encoder_field)
        self.show_recipe()

    def _reset_to_preset(self, preset: str) -> None:
        self.update_recipe(preset=preset, features=None, learner=None, tuning=None, model="")

    def _on_train_clicked(self) -> None:
        """Start training. A recipe that may be slow waits for its preview, so that the warning precedes training."""
        self._train_button.setFocus()  # Commits the text of the field that is being edited.
        if self._last_validation and self._last_validation[0] == self.recipe:
            self._start_training(*self._last_validation)
        elif self._advanced_options and self._is_task_selected and not self._advanced_options.may_be_slow:
            self._start_training(self.recipe, None)
        else:
            self._requested_recipe = self.recipe
            self._train_button.setText("Checking…")

    def _start_training(self, recipe: Recipe, slow_warning: str | None) -> None:
        if recipe in self._runs_panel.pending_recipes:  # For example, after a double click.
            return
        if slow_warning and not ask_confirmation(self, "This Will Be Slow", slow_warning, "Train Anyway"):
            return
        names = list_required_models(self.project.resolve_language(recipe))
        request_downloads(self, self.session, names, partial(self._submit_training, recipe))

    def _submit_training(self, recipe: Recipe) -> None:
        if recipe in self._runs_panel.pending_recipes:  # Train was clicked again during the download.
            return
        project, queue = self.project, self.session.user_queue

        def train_model(progress: Progress) -> int:
            estimate = partial(project.run_in_worker, queue.worker, estimate_training_seconds, recipe)
            if seconds := estimate(progress=progress.create_subrange(0, 0)):
                self._runs_panel.time_estimated.emit(seconds)
            return project.train(recipe, progress, queue.worker)

        self.session.set_view_state("task", recipe.task)
        self._runs_panel.error_notice.show_message("")
        title = f"Training: {TASKS[recipe.task].title}, {recipe.preset}"
        job = queue.submit_job(title, train_model, self._on_training_succeeded, self._on_training_failed)
        self._runs_panel.add_job(recipe, job)

    def _on_training_succeeded(self, model_id: int) -> None:
        self.session.set_view_state("model", model_id)
        if not self.isVisible():
            entry = next(entry for entry in self.project.models.list() if entry.id == model_id)
            inspect_action = "Inspect", partial(self.session.navigate_to, "inspect", model=model_id)
            self.session.notifications.show_message(f"{entry.title}: {entry.summary}", "info", inspect_action)

    def _on_training_failed(self, error: SoftmarginError) -> None:
        notice = self._runs_panel.error_notice if self.isVisible() else self.session.notifications
        notice.show_message(str(error), "error")


def _import_advanced_options(progress: Progress) -> type[AdvancedOptions]:
    """Import `AdvancedOptions` as a job, because the learner and feature registries are too slow for the GUI thread."""
    from .advanced_options import AdvancedOptions

    return AdvancedOptions


def _format_split_sizes(preview: DatasetPreview) -> str:
    nonempty_splits = (split for split in Split if preview.steps[-1].counts.get(split))
    sizes = "  ·  ".join(f"{split.title()}: {format_split_size(preview, split)}" for split in nonempty_splits)
    return "\n".join(filter(None, [sizes, None if preview.validation_error else preview.evaluation_note]))
