"""Helpers for the views that retrain the model. None of these views bases a decision on the test split."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from msgspec import structs

from ..analysis.embeddings.pretrained_models import check_model_is_trusted
from ..datasets.dataset import MIN_HELD_OUT_COUNT
from ..datasets.instances import Instance
from ..datasets.validation import get_validation_error
from ..domain import SoftmarginError, Split
from ..features import AnalyzedBatch
from ..models.model import Model
from ..models.predictions import Predictions
from ..models.recipe import Recipe, Tuning
from ..models.required_models import list_required_models
from ..training.train import prepare_training_data
from ..training.training_data import TrainingData
from .context import InspectionContext
from .results import Note

_MIN_EVALUATION_SIZE = 1000


class Holdout(NamedTuple):
    """Training data, and evaluation `instances` that are neither in the training data nor in the test split."""

    training_data: TrainingData
    instances: list[Instance]
    analyzed_batch: AnalyzedBatch
    cluster_ids: Mapping[str, int]
    """By document id, from the whole dataset, so that they are consistent across folds."""


def load_training_data(context: InspectionContext, recipe: Recipe) -> TrainingData:
    """Build and validate the training data for `recipe` from the current annotations of the project."""
    for name in list_required_models(context.model.recipe):
        check_model_is_trusted(name)
    training_data = prepare_training_data(*context.require_project().load_training_data(recipe), recipe)
    if error_message := get_validation_error(training_data.dataset):
        raise SoftmarginError(error_message)
    return training_data


def iter_holdouts(training_data: TrainingData) -> Iterator[Holdout]:
    """Yield the validation split or, if it is too small, enough folds to hold `_MIN_EVALUATION_SIZE` instances."""
    dataset = training_data.dataset
    train_only = replace(training_data, dataset=replace(dataset, validation=[], test=[]), _analyzed_splits={})
    if dataset.tunes_on_validation:
        yield Holdout(
            train_only, dataset.validation, training_data.analyze_split(Split.VALIDATION), dataset.cluster_ids
        )
        return
    for fold_index in range(dataset.count_folds_for_size(_MIN_EVALUATION_SIZE)):
        is_held_out = dataset.fold_indices == fold_index
        held_out_rows = np.flatnonzero(is_held_out)
        yield Holdout(
            train_only.select_training_rows(np.flatnonzero(~is_held_out)),
            [dataset.train[row] for row in held_out_rows],
            train_only.analyze_split(Split.TRAIN).take(held_out_rows),
            dataset.cluster_ids,
        )


def get_tuned_recipe(context: InspectionContext) -> Recipe:
    """Return the model's recipe with its grid reduced to the selected parameters, which trains several times faster."""
    recipe = context.model.recipe
    grid = {name: (value,) for name, value in context.model.parameters.items() if name in context.learner.grid}
    return structs.replace(recipe, tuning=structs.replace(recipe.tuning or Tuning(), grid=grid))


def limit_to_two_folds(training_data: TrainingData) -> TrainingData:
    """Set the fold count to 2. With a tuned recipe the folds serve only calibration, for which two suffice."""
    dataset = training_data.dataset
    return replace(training_data, dataset=replace(dataset, options=structs.replace(dataset.options, folds=2)))


def get_validation_predictions(model: Model) -> Predictions:
    """Return the held-out predictions that may be used for model selection, which excludes the test split."""
    return model.validation if len(model.validation) >= MIN_HELD_OUT_COUNT else model.out_of_fold


def get_staleness_notes(context: InspectionContext) -> list[Note]:
    return [Note("The training data has changed since the model was trained; this uses today's.")] * context.is_stale
