"""Suggestions from a model that starts from its preset's prior, and is trained on the project's annotations.

Cross-validation takes several fits, so it is repeated only when the label count has changed substantially. In between,
the model is refitted once per update and keeps its calibration.
"""

from collections.abc import Sequence
from typing import NamedTuple

from ...datasets.dataset import Dataset
from ...datasets.tasks import TASKS, TargetType
from ...datasets.validation import get_validation_error
from ...domain import Document, Label, SoftmarginError
from ...models.model import Model
from ...models.recipe import Recipe
from ...training.train import fit_model, prepare_training_data, refit_model
from ...training.trainers import select_trainer
from ...training.training_data import TrainingData
from ...utils.runtime_tuning import import_sklearn_without_pandas
from ..predicted_annotations import iter_suggestions
from ..recipes import build_suggestion_recipe
from ..suggestions import ValidationScore
from .base import ProviderContext, SuggestionPairs, SuggestionProvider

_REVALIDATION_FRACTION = 0.2
_MIN_REVALIDATION_CHANGE = 3
_MIN_LABEL_COUNT_FOR_COMPARISON = 100  # Fewer labels cannot show that this model outperforms another provider.


class _DatasetSummary(NamedTuple):
    labels: list[Label]
    classes: list[str]
    """The classes that have training instances."""


class TrainedModelProvider(SuggestionProvider):
    def __init__(self) -> None:
        self.model: Model | None = None
        self.validation_score: ValidationScore | None = None
        self._label_count = self._validated_label_count = 0
        self._validated_dataset: _DatasetSummary | None = None

    @property
    def is_ready(self) -> bool:
        return self.model is not None

    @property
    def needs_revalidation(self) -> bool:
        """Whether the label count has changed enough since the last cross-validation to repeat it."""
        min_change = max(_REVALIDATION_FRACTION * self._validated_label_count, _MIN_REVALIDATION_CHANGE)
        return self.is_ready and abs(self._label_count - self._validated_label_count) >= min_change

    def update(self, context: ProviderContext) -> None:
        previous_model, previous_score = self.model, self.validation_score
        self.model = self.validation_score = None
        if context.layer not in TASKS:
            return
        data, recipe = _prepare_training(context)
        self._label_count = data.dataset.count_targets(data.dataset.train)
        if select_trainer(recipe).get_validation_error(data.dataset) or (
            context.has_ready_provider and self._label_count < _MIN_LABEL_COUNT_FOR_COMPARISON
        ):
            return
        import_sklearn_without_pandas()
        if previous_model and self._can_reuse_calibration(previous_model, data.dataset, recipe):
            self.model, self.validation_score = refit_model(previous_model, data), previous_score
            return
        try:
            self._fit_model(data, recipe)
        except SoftmarginError:
            # Whether a prior covers any label may be known only once its model is loaded.
            if not get_validation_error(data.dataset):
                raise

    def cross_validate(self, context: ProviderContext) -> None:
        """Train on the `context` of the last update with cross-validation, which renews the score and calibration."""
        self._fit_model(*_prepare_training(context))

    def suggest(self, documents: Sequence[Document]) -> SuggestionPairs:
        assert self.model
        return iter_suggestions(self.model, self.model.predict(documents))

    def suggest_held_out(self, documents: Sequence[Document]) -> SuggestionPairs:
        """Return the out-of-fold predictions of the last cross-validation."""
        assert self.model
        return iter_suggestions(self.model, self.model.out_of_fold)

    def _fit_model(self, data: TrainingData, recipe: Recipe) -> None:
        self.model = fit_model(data, recipe)
        self._validated_label_count = self._label_count
        is_supervised = not get_validation_error(data.dataset)
        self._validated_dataset = _DatasetSummary(data.dataset.labels, data.dataset.classes) if is_supervised else None
        has_score = is_supervised and self.model.out_of_fold
        self.validation_score = ValidationScore(self._label_count, *self.model.primary_metric) if has_score else None

    def _can_reuse_calibration(self, model: Model, dataset: Dataset, recipe: Recipe) -> bool:
        """Return whether the decision rule of `model` remains valid after a refit on `dataset` with `recipe`."""
        extractor, validated = dataset.target_extractor, self._validated_dataset
        if not validated or get_validation_error(dataset):
            return False
        # A class that a prior already predicts may gain its first instance.
        has_same_classes = model.classes == dataset.classes or (
            validated.labels == dataset.labels and set(validated.classes) <= set(dataset.classes) < set(model.classes)
        )
        return (
            model.recipe == recipe
            and (model.target_type, model.scale) == (dataset.target_type, extractor.scale)
            # Only a multiclass rule has parameters per class.
            and (has_same_classes or dataset.target_type is not TargetType.MULTICLASS)
            # A document with only excluded labels has no class, but the old rule may always select at least one.
            and model.targets.excluded_labels == extractor.excluded_labels
        )


def _prepare_training(context: ProviderContext) -> tuple[TrainingData, Recipe]:
    """Return the inputs of `fit_model`. They are not cached, because the analysis is much larger than the model."""
    recipe = build_suggestion_recipe(
        context.layer, context.documents, context.language, context.span_layer, context.use_pretrained
    )
    documents = [*context.documents, *context.unlabeled[: select_trainer(recipe).get_unlabeled_limit(recipe)]]
    return prepare_training_data(documents, context.labels, context.scale, recipe), recipe
