"""The learning curve view: the primary metric as a function of the training set size."""

import numpy as np

from ...datasets.splits import assign_stratified_group_folds
from ...datasets.tasks import TargetType
from ...domain import Progress, SoftmarginError
from ...metrics import REGRESSION_METRICS, is_significant_improvement
from ...models.predictions import Predictions
from ...models.recipe import Recipe
from ...training.train import fit_model
from ..baselines import compute_baselines, get_reference_line
from ..charts import Curve, LineChart
from ..context import InspectionContext, ViewRequest
from ..metric_tables import (
    MetricEstimates,
    align_predictions,
    capitalize_first,
    compare_predictions,
    drop_outputs,
    get_direction_suffix,
)
from ..results import MetricValue, Note, Table, ViewResult
from ..retraining import (
    Holdout,
    get_staleness_notes,
    get_tuned_recipe,
    iter_holdouts,
    limit_to_two_folds,
    load_training_data,
)

_TRAINING_FRACTIONS = (1 / 32, 1 / 16, 1 / 8, 1 / 4, 1 / 2, 1.0)
_MAX_CONCLUSIVE_INTERVAL_WIDTH = 0.05  # Absolute for percentages; relative to the metric value for errors.


def build_learning_curve_view(context: InspectionContext, request: ViewRequest) -> ViewResult:
    recipe, metric = get_tuned_recipe(context), context.metric
    holdouts = list(iter_holdouts(load_training_data(context, recipe)))
    predictions_by_size, progress_start = {}, 0.0
    for step, fraction in enumerate(_TRAINING_FRACTIONS):
        progress_end = progress_start + fraction / sum(_TRAINING_FRACTIONS)
        progress, progress_start = request.progress.create_subrange(progress_start, progress_end), progress_end
        try:
            training_size, predictions = _evaluate_step(holdouts, recipe, step, progress)
        except SoftmarginError:  # A subset may be too small to train on; the full training set must not fail.
            if fraction == 1:
                raise
        else:
            predictions_by_size[training_size] = predictions
    sizes, step_predictions = list(predictions_by_size), list(predictions_by_size.values())
    estimates = [MetricEstimates(predictions)[metric] for predictions in step_predictions]
    baselines = [] if context.target_type is TargetType.SPANS else compute_baselines(context, step_predictions[-1])
    metric_title = capitalize_first(metric)
    curve = Curve(
        f"{metric_title} with its 95% interval",
        sizes,
        [estimate.value for estimate in estimates],
        [estimate.interval or (0, 0) for estimate in estimates],
    )
    chart = LineChart(
        [curve],
        log_scale=True,
        baseline=get_reference_line(baselines, metric),
        title="Learning curve, on held-out training data",
        x_title=f"Training {context.unit_plural}",
        y_title=metric_title + get_direction_suffix(metric),
        is_percentage=metric not in REGRESSION_METRICS,
    )
    rows = list(zip(sizes, estimates, strict=True))
    return ViewResult(
        title="Learning curve",
        notes=[_describe_trend(metric, step_predictions, estimates), *get_staleness_notes(context)],
        charts=[chart],
        tables=[Table("Quality by training size", [chart.x_title, metric_title], rows, main_column=1)],
    )


def _evaluate_step(holdouts: list[Holdout], recipe: Recipe, step: int, progress: Progress) -> tuple[int, Predictions]:
    """Train on `_TRAINING_FRACTIONS[step]` of each holdout; return the mean training size and the pooled predictions.

    The subsets are nested: each step adds instances to those of the previous step.
    """
    training_sizes, holdout_predictions = [], []
    increments = np.diff([0, *_TRAINING_FRACTIONS]).tolist()
    for index, (training_data, instances, analyzed_batch, cluster_ids) in enumerate(holdouts):
        dataset = training_data.dataset
        first_steps = assign_stratified_group_folds(
            dataset.training_cluster_ids, dataset.compute_strata(dataset.train), increments, dataset.seed
        )
        subset = limit_to_two_folds(training_data.select_training_rows(np.flatnonzero(first_steps <= step)))
        model = fit_model(subset, recipe, progress.create_subrange(index / len(holdouts), (index + 1) / len(holdouts)))
        predictions = model.pipeline.predict_evaluable(
            instances, None if dataset.target_type is TargetType.SPANS else analyzed_batch
        )
        training_sizes.append(dataset.count_targets(subset.dataset.train))
        # A small subset may lack a class, so the output columns can differ between holdouts.
        holdout_predictions.append(drop_outputs(predictions.assign_clusters(cluster_ids)))
    return round(float(np.mean(training_sizes))), Predictions.concatenate(holdout_predictions)


def _describe_trend(metric: str, step_predictions: list[Predictions], estimates: list[MetricValue]) -> Note:
    """State whether more labels would help, from a paired test between the last two steps."""
    if len(step_predictions) < 2:
        return Note("There are too few labels for a curve, so more will almost surely help.", "info")
    test_result = compare_predictions(metric, *align_predictions(*step_predictions[-2:]))
    previous, last = estimates[-2:]
    change = f"The last doubling of the labels took {metric} from {previous.value_text} to {last.value_text}"
    if is_significant_improvement(metric, test_result):
        return Note(f"More labels would help. {change}.", "info")
    interval_width = test_result.difference.high - test_result.difference.low
    if interval_width > _MAX_CONCLUSIVE_INTERVAL_WIDTH * (1 if last.is_percentage else last.value):
        return Note(f"There are too few labels to tell, so label more. {change}, which may be chance.", "info")
    return Note(f"Twice the labels would gain little; try other features. {change}, which may be chance.", "info")
