"""Validation of a recipe's learner against a dataset, and warnings about slow training."""

import warnings

from ..datasets.dataset import Dataset
from ..datasets.tasks import MAX_CLASS_COUNT
from ..domain import SoftmarginError
from ..estimators.linear import compute_sgd_pass_count
from ..estimators.registry import get_learner
from ..models.recipe import Recipe, SlowTrainingWarning, Tuning
from .grid_search import resolve_grid, resolve_tuning_metric

_SLOW_UPDATE_COUNT = 5_000_000  # passes times instances


def validate_learner(recipe: Recipe, dataset: Dataset) -> None:
    """Raise `SoftmarginError` if the learner or the tuning of `recipe` is invalid for `dataset`."""
    if (class_count := len(dataset.classes)) > MAX_CLASS_COUNT:
        raise SoftmarginError(f"There are {class_count:,} classes; merge them to at most {MAX_CLASS_COUNT:,}.")
    learner, tuning = get_learner(recipe.task, recipe.learner), recipe.tuning or Tuning()
    if learner.ordinal and not dataset.is_ordered:
        raise SoftmarginError(
            f"{learner.title} needs ordered classes, but two classes have the same rank; choose the linear SVM."
        )
    resolve_grid(learner, tuning)
    resolve_tuning_metric(dataset, learner, tuning)


def may_be_slow(recipe: Recipe) -> bool:
    """Return whether `check_training_size` can warn for `recipe`, which must have its preset defaults applied."""
    learner = get_learner(recipe.task, recipe.learner)
    return bool(learner.slow_instance_count) or "epochs" in (recipe.tuning or Tuning()).grid


def check_training_size(recipe: Recipe, instance_count: int) -> str | None:
    """Return a warning if fitting `instance_count` instances will be slow; raise above the learner's maximum."""
    learner = get_learner(recipe.task, recipe.learner)
    if learner.max_instance_count and instance_count > learner.max_instance_count:
        raise SoftmarginError(
            f"{learner.title} takes at most {learner.max_instance_count:,} training instances "
            f"and there are {instance_count:,}; choose a linear learner or fewer instances."
        )
    if learner.slow_instance_count and instance_count >= learner.slow_instance_count:
        return f"{learner.title} will be slow on {instance_count:,} instances; a linear learner takes seconds."
    tuning = recipe.tuning or Tuning()
    grid = resolve_grid(learner, tuning)
    epoch_count = int(max(grid.get("epochs", (0,))))
    pass_count = compute_sgd_pass_count(max(grid["rate"]), epoch_count) if "rate" in grid else epoch_count
    if pass_count * instance_count > _SLOW_UPDATE_COUNT and "epochs" in tuning.grid:
        return (
            f"{epoch_count:,} epochs over {instance_count:,} instances will be slow; "
            "use fewer epochs with a higher learning rate."
        )
    return None


def warn_slow_training(recipe: Recipe, instance_count: int) -> None:
    """Issue the result of `check_training_size` as a `SlowTrainingWarning`."""
    if message := check_training_size(recipe, instance_count):
        warnings.warn(message, SlowTrainingWarning, stacklevel=2)
