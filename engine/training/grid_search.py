"""Grid search over a learner's hyperparameters."""

import math
from collections.abc import Callable, Sequence
from itertools import product

from ..datasets.dataset import Dataset
from ..datasets.options import Balancing
from ..datasets.tasks import TargetType
from ..domain import Progress, SoftmarginError
from ..estimators.registry import Learner
from ..models.model import ParameterValues, Trial
from ..models.recipe import Metric, Tuning

_REFINEMENT_FACTORS = (0.3, 3.0)
_MAX_PARAMETER_VALUE = 1_000_000
_MAX_CANDIDATE_COUNT = 1000
_METRICS_BY_TARGET_TYPE = {
    TargetType.MULTICLASS: (Metric.ACCURACY, Metric.MACRO_F1, Metric.MICRO_F1),
    TargetType.MULTILABEL: (Metric.MICRO_F1, Metric.MACRO_F1, Metric.ACCURACY),
    TargetType.REGRESSION: (Metric.RMSE, Metric.MAE),
    TargetType.SPANS: (Metric.MICRO_F1,),
}


def get_tuning_metrics(target_type: TargetType, learner: Learner) -> tuple[Metric, ...]:
    """Return the metrics that tuning can optimize. For an ordinal `learner` they include the error of the rank."""
    rank_metrics = _METRICS_BY_TARGET_TYPE[TargetType.REGRESSION] if learner.ordinal else ()
    return _METRICS_BY_TARGET_TYPE[target_type] + rank_metrics


def resolve_tuning_metric(dataset: Dataset, learner: Learner, tuning: Tuning) -> Metric:
    """Return the validated `tuning.metric`, or the default metric for `dataset` and `learner`."""
    metrics = get_tuning_metrics(dataset.target_type, learner)
    if tuning.metric and tuning.metric not in metrics:
        raise SoftmarginError(f"This task cannot be tuned by {tuning.metric}; choose from {', '.join(metrics)}.")
    if tuning.metric:
        return tuning.metric
    if dataset.target_type is TargetType.MULTICLASS and dataset.balancing is not Balancing.NONE:
        return Metric.MACRO_F1
    return Metric.RMSE if learner.ordinal else metrics[0]  # RMSE has far less variance across folds than accuracy.


def resolve_grid(learner: Learner, tuning: Tuning) -> dict[str, tuple[float, ...]]:
    """Return the sorted values of each hyperparameter: those of the validated `tuning.grid`, else of `learner`."""
    for name, values in tuning.grid.items():
        if name not in learner.grid:
            parameter_names = ", ".join(learner.grid) or "none"
            raise SoftmarginError(f"{learner.title} has no parameter “{name}”; it has {parameter_names}.")
        is_integer = isinstance(learner.grid[name][0], int)
        is_valid = all(0 < value <= _MAX_PARAMETER_VALUE and not (is_integer and value % 1) for value in values)
        if not values or not is_valid:
            raise SoftmarginError(
                f"{name} cannot take these values; give {'integers' if is_integer else 'numbers'} "
                f"greater than 0 and at most {_MAX_PARAMETER_VALUE:,}."
            )
    grid = {name: tuple(sorted(set(map(float, values)))) for name, values in {**learner.grid, **tuning.grid}.items()}
    if (candidate_count := math.prod(map(len, grid.values()))) > _MAX_CANDIDATE_COUNT:
        raise SoftmarginError(
            f"The tuning grid has {candidate_count:,} combinations; reduce it to at most {_MAX_CANDIDATE_COUNT:,}."
        )
    return grid


def search_grid(
    learner: Learner,
    tuning: Tuning,
    score_candidates: Callable[[Sequence[ParameterValues], Progress], list[float]],
    progress: Progress,
) -> list[Trial]:
    """Return each evaluated candidate with its value of `score_candidates`, which is maximized.

    Up to two free hyperparameters are searched jointly, and more by coordinate search. The trials are sorted by their
    distance from the grid's center, so that ties avoid the extreme values, at which models degenerate.
    """
    grid = resolve_grid(learner, tuning)
    free_names = [name for name, values in grid.items() if len(values) > 1]
    rounds = [free_names] if len(free_names) <= 2 else [[name] for name in free_names]
    refined_names = [
        name for name in free_names if tuning.refine and name == learner.refined_parameter and [name] in rounds
    ]
    round_sizes = [math.prod(len(grid[name]) for name in names) for names in rounds]
    total_count = sum(round_sizes) + len(_REFINEMENT_FACTORS) * len(refined_names)
    best = center = {name: values[len(values) // 2] for name, values in grid.items()}
    trials: list[Trial] = []
    completed_count = 0

    def compute_center_distance(trial: Trial) -> float:
        return sum(abs(math.log(value / center[name])) for name, value in trial.parameters.items())

    def evaluate_updates(updates: list[ParameterValues]) -> ParameterValues:
        """Evaluate the new candidates `best | update`, and return the best hyperparameters so far."""
        nonlocal completed_count
        candidates = [best | update for update in updates if all(best | update != trial.parameters for trial in trials)]
        start_fraction, completed_count = completed_count / total_count, completed_count + len(updates)
        scores = score_candidates(candidates, progress.create_subrange(start_fraction, completed_count / total_count))
        trials.extend(map(Trial, candidates, scores, strict=True))
        trials.sort(key=compute_center_distance)
        return max(trials, key=lambda trial: trial.score).parameters

    for names in rounds:
        combinations = product(*(grid[name] for name in names))
        best = evaluate_updates([dict(zip(names, values, strict=True)) for values in combinations])
        for name in set(names).intersection(refined_names):
            best = evaluate_updates([{name: float(f"{best[name] * factor:.3g}")} for factor in _REFINEMENT_FACTORS])
    return trials
