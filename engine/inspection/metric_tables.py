"""Metrics of `Predictions` as table cells, and the paired comparison of two `Predictions`."""

from dataclasses import replace

import numpy as np

from ..datasets.instances import NEGATIVE_CLASS
from ..datasets.tasks import TargetType
from ..estimators.base import MISSING_INDEX
from ..metrics import REGRESSION_METRICS, PairedTestResult, compute_confidence_intervals, run_paired_test
from ..metrics.comparison import merge_clusters, pair_instance_rows, pair_span_rows
from ..models.predictions import Predictions, TargetValue
from .results import MetricValue

_MACRO_METRICS = ("macro-F1", "macro-precision", "macro-recall")
_MICRO_METRICS = ("micro-F1", "micro-precision", "micro-recall")
METRICS_BY_TARGET_TYPE = {
    TargetType.REGRESSION: REGRESSION_METRICS,
    TargetType.MULTICLASS: ("accuracy", *_MACRO_METRICS, *_MICRO_METRICS),
    TargetType.MULTILABEL: (*_MICRO_METRICS, *_MACRO_METRICS, "accuracy"),
    TargetType.SPANS: (*_MICRO_METRICS, *_MACRO_METRICS),
}


class MetricEstimates:
    """The metrics of `predictions` with their confidence intervals, indexed by metric name."""

    def __init__(self, predictions: Predictions) -> None:
        self._estimates = compute_confidence_intervals(
            predictions.gold, predictions.predicted, predictions.cluster_ids, len(predictions.classes)
        )

    def __getitem__(self, metric: str) -> MetricValue:
        return create_metric_value(metric, *self._estimates[metric].tolist())

    def get_class_metric(self, metric: str, class_index: int) -> MetricValue:
        return create_metric_value(metric, *self._estimates[metric][:, class_index].tolist())

    @property
    def supports(self) -> list[int]:
        """The number of gold instances of each class."""
        return [round(support) for support in self._estimates["support"][0].tolist()]


def create_metric_value(metric: str, value: float, low: float | None = None, high: float | None = None) -> MetricValue:
    """Return `value` as a cell in the unit of `metric`, with the confidence interval [`low`, `high`] if given."""
    return MetricValue(value, metric not in REGRESSION_METRICS, None if low is None or high is None else (low, high))


def get_direction_suffix(metric: str) -> str:
    """Return the suffix that marks a caption of `metric` if lower values are better, else an empty string."""
    return "; lower is better" if metric in REGRESSION_METRICS else ""


def capitalize_first(text: str) -> str:
    """Capitalize the first character and, unlike `str.capitalize`, leave the others unchanged."""
    return text[0].upper() + text[1:]


def format_target(value: TargetValue) -> str:
    if isinstance(value, float):
        return f"{round(value, 2):g}"
    return (" | ".join(value) if isinstance(value, tuple) else value) or NEGATIVE_CLASS


def drop_outputs(predictions: Predictions) -> Predictions:
    """Remove the decision function values, so that predictions with different classes can be concatenated."""
    return replace(predictions, outputs=predictions.outputs[:, :0])


def align_predictions(first: Predictions, second: Predictions) -> tuple[Predictions, Predictions]:
    """Restrict both to the instances that they share with the same gold label, in the same row and class order.

    A span that only one side predicted gets a row without a predicted class on the other side.
    """
    combined = Predictions.concatenate([drop_outputs(first), drop_outputs(second)])
    # The two sides may be clustered differently: format 1 models and baselines have one cluster per document.
    combined = replace(combined, cluster_ids=merge_clusters(combined.document_ids, combined.cluster_ids))
    columns = combined.document_ids, combined.spans, combined.gold
    if combined.target_type is not TargetType.SPANS:
        row_pairs = pair_instance_rows(*columns, len(first))
        return combined.take(row_pairs[:, 0]), combined.take(row_pairs[:, 1])
    row_pairs = pair_span_rows(*columns, len(first))
    template = combined.take(row_pairs.max(axis=1))
    first, second = (
        replace(template, predicted=np.where(rows < 0, MISSING_INDEX, combined.predicted[rows])) for rows in row_pairs.T
    )
    return first, second


def compare_predictions(metric: str, first: Predictions, second: Predictions) -> PairedTestResult:
    """Test the difference in `metric` between `first` and `second`, which must be aligned by `align_predictions`."""
    return run_paired_test(metric, first.gold, first.predicted, second.predicted, first.cluster_ids)
