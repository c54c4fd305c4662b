"""Cluster-robust 95% confidence intervals for all metrics."""

import numpy as np

from .jackknife import (
    ALPHA,
    ClusterIds,
    compute_effective_counts,
    compute_jackknife_variance,
    compute_t_quantile,
    encode_cluster_ids,
)
from .scores import (
    MetricValues,
    compute_classification_metrics,
    compute_regression_metrics,
    compute_sufficient_statistics,
    is_continuous,
)


def compute_confidence_intervals(
    gold: np.ndarray, predicted: np.ndarray, cluster_ids: ClusterIds = None, class_count: int = 0
) -> MetricValues:
    """Return the metrics of `compute_metrics`, each with a first axis for the value, lower bound and upper bound.

    With one effective cluster, the interval is the metric's whole range: [0, 1], or [0, inf] for an error.
    """
    is_regression = is_continuous(gold)
    statistics = compute_sufficient_statistics(gold, predicted, encode_cluster_ids(cluster_ids, len(gold)), class_count)
    compute_values = compute_regression_metrics if is_regression else compute_classification_metrics
    compute_bounds = _compute_error_bounds if is_regression else _compute_proportion_bounds
    totals = statistics.sum(axis=0)
    estimates, replicates = compute_values(totals), compute_values(totals - statistics)
    for metric, value in estimates.items():
        low = high = value
        if metric != "support":
            variance = compute_jackknife_variance(replicates[metric])
            low, high = compute_bounds(value, variance, *compute_effective_counts(metric, statistics, is_regression))
        estimates[metric] = np.stack([value, np.minimum(low, value), np.maximum(high, value)])
    return estimates


def _compute_proportion_bounds(
    value: np.ndarray, variance: np.ndarray, row_count: np.ndarray, cluster_count: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return Jeffreys' interval on the effective sample size, with the correction of Korn and Graubard (1998)."""
    from scipy.special import betaincinv

    # The second terms add one pseudo-error, so that at a value of 0 or 1 each cluster counts as one observation.
    design_effect = (row_count**2 * variance + row_count / cluster_count) / (row_count * value * (1 - value) + 1)
    correction = compute_t_quantile(np.maximum(row_count, cluster_count)) / compute_t_quantile(cluster_count)
    sample_size = row_count / design_effect * correction**2
    shape = sample_size * value + 0.5, sample_size * (1 - value) + 0.5
    low, high = betaincinv(*shape, ALPHA / 2), betaincinv(*shape, 1 - ALPHA / 2)
    return np.where(cluster_count < 2, 0, low), np.where(cluster_count < 2, 1, high)


def _compute_error_bounds(
    value: np.ndarray, variance: np.ndarray, row_count: np.ndarray, cluster_count: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return a t-interval for the square root of the error, whose distribution is less skewed, squared again."""
    if cluster_count < 2:
        return np.array(0.0), np.array(np.inf)
    # The second term adds half a pseudo-cluster with twice the error, because few clusters often miss the upper tail.
    relative_variance = variance / max(float(value) ** 2, 1e-24) + 0.5 / cluster_count**2
    relative_width = compute_t_quantile(cluster_count) * np.sqrt(relative_variance) / 2
    return value * np.maximum(1 - relative_width, 0) ** 2, value * (1 + relative_width) ** 2
