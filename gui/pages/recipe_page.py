"""The base class of the Dataset and Train pages: the selected task, its stored recipe, and the dataset preview."""

from functools import partial
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from ...engine.datasets.tasks import TASKS, TargetType
from ...engine.domain import STARTER_LABELS, Layer, Progress, SoftmarginError, Split
from ...engine.models.recipe import Recipe
from ...engine.project import Project
from ...engine.storage.undo_stack import Change, ChangeScope
from ...engine.utils.pluralize import format_count
from ..jobs import LatestRequest
from ..project_session import ProjectSession
from ..widgets.controls import ComboBox
from ..widgets.forms import SpinBox
from ..widgets.panels import EmptyState
from .base import Page

if TYPE_CHECKING:
    from ...engine.datasets.preview import DatasetPreview


class RecipePage(Page):
    """Controls call `update_recipe`; subclasses display the result in `show_recipe` and `show_preview`."""

    def __init__(self, session: ProjectSession, title: str, *header_items: QWidget) -> None:
        super().__init__(session, title, *header_items)
        self.task_combo = ComboBox("Task", {name: task.title for name, task in TASKS.items()}, self._on_task_selected)
        self.seed_spin_box: SpinBox = SpinBox(
            "Seed", 0, lambda: self.update_recipe(seed=int(self.seed_spin_box.value())), 0, 2**32 - 1, is_integer=True
        )
        self.recipe = Recipe(self.task_combo.value)
        self._is_task_selected = False
        self._default_recipes: dict[str, Recipe] = {}
        """By task name; they apply until a recipe is saved."""
        self._preview_request = LatestRequest(session.view_queue, cancel_running=False)
        self._no_documents_state = EmptyState(
            "files",
            "No texts yet",
            "A model learns from your texts and their labels.",
            ("Import files", lambda: session.trigger_action("import")),
        )

    def show_recipe(self) -> None:
        """Update the controls from `recipe`."""
        raise NotImplementedError

    def show_preview(self, preview: DatasetPreview | None, error_message: str) -> None:
        """Display `preview` and `error_message`. `preview` is None if the dataset could not be built."""
        raise NotImplementedError

    def apply_arguments(self, task: str | None = None, **arguments: Any) -> None:
        if task and (task != self.recipe.task or not self._is_task_selected):
            self.session.set_view_state("task", task)
            self.refresh_page(None)

    def refresh_page(self, change: Change | None) -> None:
        task_name = self.session.get_view_state("task")
        self._is_task_selected = task_name in TASKS
        self.task_combo.set_value(task_name if self._is_task_selected else self.task_combo.value)
        self.recipe = self._load_recipe(self.task_combo.value)
        self.seed_spin_box.set_value(self.recipe.seed)
        self.show_recipe()
        if not change or change.scope is not ChangeScope.MODELS:
            self._request_preview()

    def showEvent(self, event: QShowEvent) -> None:
        """Refresh if another page has changed the task or its recipe."""
        super().showEvent(event)
        task_name = self.session.get_view_state("task")
        if task_name in TASKS and self._load_recipe(task_name) != self.recipe:
            self.refresh_page(None)

    @property
    def resolved_recipe(self) -> Recipe:
        return self.project.resolve_language(self.recipe)

    def update_recipe(self, **fields: Any) -> None:
        """Replace `fields` in the recipe, and save it."""
        if "features" in fields:  # A custom feature list keeps the language for which it was selected.
            fields["language"] = None if fields["features"] is None else self.resolved_recipe.language
        self.set_recipe(replace(self.recipe, **fields))

    def set_recipe(self, recipe: Recipe) -> None:
        self.session.set_view_state("task", recipe.task)
        self.project.models.save_recipe(recipe)
        if self.recipe != recipe:
            self.refresh_page(None)

    def open_annotate_page(self, document_id: str | None = None) -> None:
        self.session.navigate_to("annotate", document=document_id, layer=TASKS[self.recipe.task].layer)

    def _load_recipe(self, task_name: str) -> Recipe:
        return self.project.models.load_recipe(task_name, self._default_recipes.get(task_name))

    def _on_task_selected(self) -> None:
        self.apply_arguments(task=self.task_combo.value)

    def _request_preview(self) -> None:
        self.subtitle.setText("Updating…")
        function = partial(self._compute_preview, self.recipe)
        self._preview_request.submit_request("Previewing", function, self._on_preview_ready, self._on_preview_failed)

    def _compute_preview(self, recipe: Recipe, progress: Progress) -> DatasetPreview | Recipe | None:
        """Return the preview of `recipe`, or a default recipe that replaces it, or None if the project has no texts."""
        if not len(self.project.documents):
            return None
        if not self._is_task_selected and (task_name := _select_default_task(self.project)) != recipe.task:
            return Recipe(task_name)
        best_recipe = Recipe(recipe.task, "best")
        if recipe != best_recipe == self.project.models.load_recipe(recipe.task, best_recipe) and (
            are_models_downloaded(self.project.resolve_language(best_recipe))
        ):
            return best_recipe
        return self.project.preview(recipe, progress, self.session.view_queue.worker)

    def _on_preview_ready(self, result: DatasetPreview | Recipe | None) -> None:
        self.subtitle.clear()
        self.set_empty_state(None if result else self._no_documents_state)
        if isinstance(result, Recipe):
            self._default_recipes[result.task] = result
            self.task_combo.set_value(result.task)
            self.refresh_page(None)
        elif result:
            self.show_preview(result, result.validation_error or "")

    def _on_preview_failed(self, error: SoftmarginError) -> None:
        self.subtitle.clear()
        self.set_empty_state(None)
        self.show_preview(None, str(error))


def are_models_downloaded(recipe: Recipe) -> bool:
    """Return whether all pretrained models of `recipe` are on disk. Its imports are too slow for the GUI thread."""
    from ...engine.analysis.embeddings.pretrained_models import is_downloaded
    from ...engine.models.required_models import list_required_models

    try:
        return all(map(is_downloaded, list_required_models(recipe)))
    except SoftmarginError:  # For example, onnxruntime is not installed.
        return False


def _select_default_task(project: Project) -> str:
    """Return the first task of an annotated layer, else of a layer whose labels the user has defined."""
    layers = set(project.corpus.list_started_layers())
    if not layers:
        starter_labels = {replace(label, color="") for label in STARTER_LABELS}
        labels = (replace(label, color="", uid="") for label in project.labels.all())
        layers = {label.layer for label in labels if label not in starter_labels}
    layers = layers - {Layer.RELATIONS} or layers  # Relations depend on spans, so prefer another layer.
    return next(name for name, task in TASKS.items() if task.layer in layers or not layers)


def format_split_size(preview: DatasetPreview, split: Split) -> str:
    """Format the size of `split` after target mapping, and before negative sampling and balancing."""
    total_count = sum(preview.steps[1].counts.get(split, {}).values())
    return format_count(total_count, "label" if preview.target_type is TargetType.MULTILABEL else "instance")
