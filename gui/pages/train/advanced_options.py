"""The collapsible sections of the Train page: the recipe fields that override the preset, and recipe files."""

from typing import TYPE_CHECKING

from PySide6.QtWidgets import QWidget

from ....engine.datasets.tasks import TASKS, TargetType
from ....engine.models.presets import apply_preset_defaults
from ....engine.models.recipe import Metric, Recipe
from ....engine.training.validation import may_be_slow
from ....engine.utils.atomic_write import check_output_path
from ...widgets.controls import STRETCH, ComboBox, create_button, create_column, create_label, create_row
from ...widgets.dialogs import select_file, select_output_path
from ...widgets.forms import FormLayout, create_check_box
from ...widgets.panels import Card, CollapsibleSection
from ..recipe_page import RecipePage
from .encoder import EncoderField
from .features import FeatureEditor
from .learner import LearnerEditor

if TYPE_CHECKING:
    from ....engine.datasets.preview import DatasetPreview

_RECIPE_NAME_FILTER = "Recipes (*.json)"
_SENTIMENT_SOURCE_TITLES = {
    "predicted": "Predicted, as in new texts",
    "annotated": "As annotated, to see what could be gained",
}
_SEQUENCE_LABELER_HINT = (
    "With every token as a negative and the linear SVM, entities are found by a labeller with features of its own. "
    "Of those below it takes only the encoder."
)


class AdvancedOptions(QWidget):
    def __init__(self, page: RecipePage) -> None:
        super().__init__()
        self._page = page
        self.encoder_field = EncoderField(page.update_recipe)
        """Not in this widget's layout: the page adds it beside the preset."""
        self._feature_editor = FeatureEditor(lambda features: page.update_recipe(features=features, model=""))
        self._labeler_hint_label = create_label(_SEQUENCE_LABELER_HINT, "muted", wrap=True)
        self._learner_editor = LearnerEditor(page.update_recipe)
        self._sentiment_combo = ComboBox(
            "Clause sentiment in features", _SENTIMENT_SOURCE_TITLES, self._on_sentiment_changed
        )
        self._annotated_only_check_box = create_check_box(
            "Only texts whose clauses are all labelled", self._on_sentiment_changed
        )
        self._form = FormLayout(
            ("Seed", page.seed_spin_box),
            ("Clause sentiment", self._sentiment_combo),
            ("", self._annotated_only_check_box),
        )
        file_buttons_layout = create_row(
            create_button("Save the recipe", self._save_recipe, "floppy-disk"),
            create_button("Load a recipe", self._load_recipe, "folder-open"),
            create_label("A recipe holds the dataset, features, learner, tuning and seed.", "muted"),
            STRETCH,
        )
        sections = (
            CollapsibleSection("Feature types", self._labeler_hint_label, self._feature_editor),
            CollapsibleSection("Learner and tuning", self._learner_editor),
            CollapsibleSection(
                "Seed, sentiment and recipe files", create_row(self._form, STRETCH), file_buttons_layout
            ),
        )
        self.setLayout(create_column(Card("", *sections)))

    def show_recipe(self, effective_recipe: Recipe) -> None:
        """Display `effective_recipe`, which is the page's recipe with the defaults of its preset applied."""
        task = TASKS[effective_recipe.task]
        self._feature_editor.show_features(effective_recipe.features or (), task.feature_parts)
        self.encoder_field.show_features(effective_recipe.features or ())
        self._labeler_hint_label.setVisible(task.target_type is TargetType.SPANS)
        self._learner_editor.show_recipe(self._page.recipe, effective_recipe)
        self._sentiment_combo.set_value(effective_recipe.local_sentiment)
        self._annotated_only_check_box.setChecked(effective_recipe.annotated_only)
        for field in (self._sentiment_combo, self._annotated_only_check_box):
            self._form.set_row_visible(field, not task.has_spans)

    @property
    def may_be_slow(self) -> bool:
        return may_be_slow(apply_preset_defaults(self._page.resolved_recipe))

    def show_preview(self, preview: DatasetPreview) -> None:
        metrics = [Metric(name) for name in preview.metrics]
        self._learner_editor.show_resolved_learner(self._page.recipe, preview.learner, metrics)

    def _on_sentiment_changed(self) -> None:
        self._page.update_recipe(
            local_sentiment=self._sentiment_combo.value, annotated_only=self._annotated_only_check_box.isChecked()
        )

    def _save_recipe(self) -> None:
        recipe, project_path = self._page.recipe, self._page.project.path
        default_path = project_path.with_name(f"{project_path.stem} {recipe.task} recipe.json")
        if output_path := select_output_path(self, "Save the Recipe", default_path, _RECIPE_NAME_FILTER):
            check_output_path(output_path)
            recipe.save(output_path)
            self._page.session.notifications.show_message(f"Saved {output_path.name}.")

    def _load_recipe(self) -> None:
        if path := select_file(self, "Load a Recipe", self._page.project.path.parent, _RECIPE_NAME_FILTER):
            recipe = Recipe.load(path)
            for feature in apply_preset_defaults(recipe).features or ():
                feature.build()  # Raises for an invalid feature, which the editor could not display.
            self._page.set_recipe(recipe)
            self._page.session.notifications.show_message(f"Loaded {path.name}.")
