"""The editor of the learner and its hyperparameter grid, generated from the registry `LEARNERS`."""

from collections.abc import Callable, Sequence
from functools import partial

from msgspec.structs import replace
from PySide6.QtWidgets import QLineEdit, QWidget

from ....engine.estimators.registry import LEARNERS, list_learners
from ....engine.models.recipe import Metric, Recipe, Tuning
from ...widgets.controls import ComboBox, clear_layout, create_column, create_label
from ...widgets.forms import FormLayout, create_check_box, create_line_edit
from ...widgets.panels import Notice


class LearnerEditor(QWidget):
    def __init__(self, update_recipe: Callable[..., object]) -> None:
        """Create the editor. `update_recipe` receives the changed fields of `Recipe` as keyword arguments."""
        super().__init__()
        self._update_recipe = update_recipe
        self._tuning = Tuning()
        self._learner_name = ""
        self._grid_edits: dict[str, QLineEdit] = {}
        self._learner_combo: ComboBox = ComboBox(
            "Learner", on_change=lambda: update_recipe(learner=self._learner_combo.value, tuning=None)
        )
        self._metric_combo: ComboBox = ComboBox(
            "Tune for", on_change=lambda: self._update_tuning(metric=self._metric_combo.value)
        )
        self._refine_check_box = create_check_box("Then search finely around the best value", self._on_refine_toggled)
        self._limits_label = create_label(role="muted", wrap=True)
        self._grid_layout = create_column()
        self._error_notice = Notice()
        form = FormLayout(("Learner", self._learner_combo), ("Tune for", self._metric_combo))
        self.setLayout(
            create_column(form, self._limits_label, self._grid_layout, self._error_notice, self._refine_check_box)
        )
        self.setMaximumWidth(560)

    def show_recipe(self, recipe: Recipe, effective_recipe: Recipe) -> None:
        """Display `recipe`. `effective_recipe` is `recipe` with the defaults of its preset applied."""
        self._tuning = effective_recipe.tuning or Tuning()
        self._error_notice.show_message("")
        self._show_learner(recipe, effective_recipe.learner or "")

    def show_resolved_learner(self, recipe: Recipe, learner_name: str, metrics: Sequence[Metric]) -> None:
        """Display the values that depend on the dataset: the preset's `learner_name` and the applicable `metrics`."""
        if learner_name and learner_name != self._learner_name:
            self._show_learner(recipe, learner_name)
        metric_titles = {metric: str(metric) for metric in filter(None, [*metrics, self._tuning.metric])}
        self._metric_combo.set_options({None: "What suits the dataset"} | metric_titles)
        self._metric_combo.set_value(self._tuning.metric)

    def _show_learner(self, recipe: Recipe, learner_name: str) -> None:
        learner = LEARNERS.get(learner_name)
        default_title = "The preset's" + (f": {learner.title}" if learner and not recipe.learner else "")
        learner_titles = {candidate.name: candidate.title for candidate in list_learners(recipe.task)}
        self._learner_combo.set_options({None: default_title} | learner_titles)
        self._learner_combo.set_value(recipe.learner)
        if not learner:
            return
        slow_count, max_count = learner.slow_instance_count, learner.max_instance_count
        slow_text = f"Slow from {slow_count:,} training instances. " if slow_count else ""
        self._limits_label.setText(slow_text + (f"Takes at most {max_count:,}." if max_count else ""))
        self._limits_label.setVisible(bool(self._limits_label.text()))
        self._refine_check_box.setChecked(self._tuning.refine)
        self._refine_check_box.setVisible(bool(learner.refined_parameter))
        if learner.name != self._learner_name:
            self._learner_name = learner.name
            self._create_grid_edits(list(learner.grid))
        for parameter_name, values in {**learner.grid, **self._tuning.grid}.items():
            if parameter_name in self._grid_edits and not self._grid_edits[parameter_name].isModified():
                self._grid_edits[parameter_name].setText(", ".join(f"{value:g}" for value in values))

    def _create_grid_edits(self, parameter_names: list[str]) -> None:
        clear_layout(self._grid_layout)
        self._grid_edits = {
            name: create_line_edit(f"Values of {name}", on_change=partial(self._on_grid_edited, name))
            for name in parameter_names
        }
        if parameter_names:
            help_text = "Values to try, with commas between them. One value fixes it."
            self._grid_layout.addWidget(create_label(help_text, "muted"))
            self._grid_layout.addLayout(FormLayout(*self._grid_edits.items()))

    def _on_grid_edited(self, parameter_name: str) -> None:
        text = self._grid_edits[parameter_name].text()
        try:
            values = tuple(map(float, text.replace(",", " ").split()))
        except ValueError:
            message = f"The values of {parameter_name} must be a list of numbers such as 0.1, 1, 10; got “{text}”."
            self._error_notice.show_message(message, "error")
            return
        grid = {name: grid_values for name, grid_values in self._tuning.grid.items() if name != parameter_name}
        if values:
            grid[parameter_name] = values
        # Store the learner too: the grid is specific to it, and the preset may resolve to another learner later.
        self._update_recipe(learner=self._learner_name, tuning=replace(self._tuning, grid=grid))

    def _on_refine_toggled(self) -> None:
        self._update_tuning(refine=self._refine_check_box.isChecked())

    def _update_tuning(self, **fields: object) -> None:
        self._update_recipe(tuning=replace(self._tuning, **fields))
