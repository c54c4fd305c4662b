"""Metrics as functions of additive sufficient statistics, so that resampling costs one matrix product."""

from typing import NamedTuple

import numpy as np

REGRESSION_METRICS = ("RMSE", "MAE")
"""For these metrics lower is better; for all others higher is better."""

MetricValues = dict[str, np.ndarray]


class ConfusionCounts(NamedTuple):
    """The last axis of `tp`, `fp` and `fn` has one entry per class; that of `correct` and `incorrect` has length 1."""

    tp: np.ndarray
    fp: np.ndarray
    fn: np.ndarray
    correct: np.ndarray
    incorrect: np.ndarray

    @classmethod
    def from_statistics(cls, statistics: np.ndarray) -> ConfusionCounts:
        tp, fp, fn = np.split(statistics[..., :-2], 3, axis=-1)
        return cls(tp, fp, fn, statistics[..., -2:-1], statistics[..., -1:])


def compute_metric(metric: str, gold: np.ndarray, predicted: np.ndarray) -> float:
    """Compute `metric`: accuracy, RMSE, MAE, or the micro or macro average of precision, recall or F1 ("macro-F1")."""
    return float(compute_metrics(gold, predicted)[metric])


def compute_metrics(gold: np.ndarray, predicted: np.ndarray, class_count: int = 0) -> MetricValues:
    """Compute all applicable metrics. Precision, recall, F1 and support have one value per class, NaN if undefined."""
    statistics = compute_sufficient_statistics(gold, predicted, np.zeros(len(gold), int), class_count)[0]
    return compute_regression_metrics(statistics) if is_continuous(gold) else compute_classification_metrics(statistics)


def compute_confusion_matrix(gold: np.ndarray, predicted: np.ndarray, class_count: int) -> np.ndarray:
    """Count rows by gold class (axis 0) and predicted class (axis 1). The last row and column represent no class."""
    size = class_count + 1
    cell_indices = gold.astype(int) % size * size + predicted.astype(int) % size
    return np.bincount(cell_indices, minlength=size * size).reshape(size, size)


def is_continuous(gold: np.ndarray) -> bool:
    return gold.dtype.kind == "f"


def compute_sufficient_statistics(
    gold: np.ndarray, predicted: np.ndarray, cluster_indices: np.ndarray, class_count: int = 0
) -> np.ndarray:
    """Return one row of sums per cluster, such as a text with its clauses.

    The columns are the count, absolute error and squared error for regression, and otherwise `ConfusionCounts`.
    """
    cluster_count = int(cluster_indices.max(initial=0)) + 1

    def sum_by_cluster(values: np.ndarray) -> np.ndarray:
        return np.bincount(cluster_indices, values, cluster_count)

    if is_continuous(gold):
        errors = np.abs(predicted - gold)
        return np.column_stack([sum_by_cluster(np.ones(len(gold))), sum_by_cluster(errors), sum_by_cluster(errors**2)])
    # `outcomes` holds the row and class indices of the true positives, false positives and false negatives.
    if gold.ndim == 2:
        class_count = gold.shape[1]
        outcomes = [
            np.nonzero((gold == gold_value) & (predicted == predicted_value))
            for gold_value, predicted_value in ((1, 1), (0, 1), (1, 0))
        ]
        is_correct = ((gold == predicted) | (gold < 0)).all(axis=1)
    else:
        class_count = max(class_count, int(gold.max(initial=0)) + 1, int(predicted.max(initial=0)) + 1)
        is_correct = gold == predicted
        outcomes = [
            (np.flatnonzero(mask := condition & (class_indices >= 0)), class_indices[mask])
            for condition, class_indices in ((is_correct, gold), (~is_correct, predicted), (~is_correct, gold))
        ]
    shape = cluster_count, class_count
    outcome_counts = [
        np.bincount(cluster_indices[rows] * class_count + columns, minlength=cluster_count * class_count).reshape(shape)
        for rows, columns in outcomes
    ]
    return np.column_stack([*outcome_counts, sum_by_cluster(is_correct), sum_by_cluster(~is_correct)])


def compute_regression_metrics(statistics: np.ndarray) -> MetricValues:
    row_count, absolute_error, squared_error = np.moveaxis(statistics, -1, 0)
    return {"RMSE": np.sqrt(_compute_ratio(squared_error, row_count)), "MAE": _compute_ratio(absolute_error, row_count)}


def compute_classification_metrics(statistics: np.ndarray) -> MetricValues:
    tp, fp, fn, correct, incorrect = ConfusionCounts.from_statistics(statistics)
    observed_class_count = np.maximum((tp + fp + fn > 0).sum(axis=-1), 1)
    metric_values = {"accuracy": _compute_ratio(correct, correct + incorrect)[..., 0], "support": tp + fn}
    per_class = _compute_precision_recall_f1(tp, fp, fn)
    for name, values in _compute_precision_recall_f1(tp.sum(axis=-1), fp.sum(axis=-1), fn.sum(axis=-1)).items():
        metric_values[f"micro-{name}"] = np.nan_to_num(values)
        metric_values[f"macro-{name}"] = np.nansum(per_class[name], axis=-1) / observed_class_count
    return metric_values | per_class


def _compute_precision_recall_f1(tp: np.ndarray, fp: np.ndarray, fn: np.ndarray) -> MetricValues:
    return {
        "precision": _compute_ratio(tp, tp + fp),
        "recall": _compute_ratio(tp, tp + fn),
        "F1": _compute_ratio(2 * tp, 2 * tp + fp + fn),
    }


def _compute_ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.asarray(numerator / denominator)
