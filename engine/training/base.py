"""The `Trainer` protocol and its result."""

from abc import abstractmethod
from dataclasses import dataclass, field
from typing import Protocol

from ..datasets.dataset import Dataset
from ..datasets.instances import Instance
from ..datasets.preview import DatasetPreview
from ..datasets.validation import get_validation_error
from ..domain import NULL_PROGRESS, Progress
from ..models.model import ParameterValues, Trial
from ..models.pipelines.base import Pipeline
from ..models.predictions import Predictions
from ..models.recipe import Metric, Recipe
from ..models.support_vectors import SupportVectors
from .training_data import TrainingData
from .validation import validate_learner


@dataclass(frozen=True)
class FitResult[P: Pipeline]:
    pipeline: P
    parameters: ParameterValues
    metric: Metric
    trials: list[Trial]
    out_of_fold: Predictions
    held_out: list[Instance]
    """The training instances that `out_of_fold` covers."""
    support: SupportVectors | None = None
    notes: list[str] = field(default_factory=list)


class Trainer[P: Pipeline](Protocol):
    """Fits one type of pipeline, and decides which datasets and recipes are valid for it.

    An implementation subclasses this protocol, defines `fit` and has a row in `trainers.TRAINERS`. The defaults of the
    other methods describe supervised training. Every `recipe` parameter has its preset defaults applied.
    """

    @abstractmethod
    def fit(self, training_data: TrainingData, recipe: Recipe, progress: Progress) -> FitResult[P]:
        """Tune, fit and calibrate a pipeline on the training and validation splits of `training_data`."""

    def refit(self, pipeline: P, parameters: ParameterValues, training_data: TrainingData, recipe: Recipe) -> P:
        """Return a pipeline for `training_data`, reusing `parameters` and the calibration of `pipeline` if possible."""
        return self.fit(training_data, recipe, NULL_PROGRESS).pipeline

    def get_unlabeled_limit(self, recipe: Recipe) -> int:
        """Return how many unlabeled training texts a project loads into `Dataset.unlabeled` for `recipe`."""
        return 0

    def get_validation_error(self, dataset: Dataset) -> str | None:
        """Return the reason why `dataset` is insufficient for `fit`, or None."""
        return get_validation_error(dataset)

    def validate_recipe(self, recipe: Recipe, dataset: Dataset) -> None:
        """Raise `SoftmarginError` if the learner, tuning or features of `recipe` are invalid for `dataset`."""
        validate_learner(recipe, dataset)
        for feature in recipe.features or ():
            feature.build()

    def run_preflight_checks(self, recipe: Recipe, dataset: Dataset, preview: DatasetPreview) -> str | None:
        """Raise the errors of `fit` that are cheap to detect, and return its slow-training warning, if any."""
        return None
