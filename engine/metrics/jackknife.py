"""Variance estimation for rows that are correlated within clusters.

Variances come from the delete-one-cluster jackknife, and quantiles from Student's t on the effective cluster count.
"""

from collections.abc import Sequence

import numpy as np

from .scores import ConfusionCounts

ALPHA = 0.05
"""The significance level of the tests; confidence intervals have the level `1 - ALPHA`."""

type ClusterIds = Sequence[str] | np.ndarray | None
"""The cluster id of each row. With `None`, all rows are independent."""

_MAX_CLUSTER_COUNT = 1000  # Further clusters are pooled at random, which preserves the variance of the sums.


def encode_cluster_ids(cluster_ids: ClusterIds, row_count: int) -> np.ndarray:
    """Return the cluster index of each row, below `_MAX_CLUSTER_COUNT`."""
    indices = np.arange(row_count) if cluster_ids is None else np.unique(cluster_ids, return_inverse=True)[1]
    permutation = np.random.default_rng(0).permutation(int(indices.max(initial=0)) + 1)
    return np.asarray(permutation[indices] % _MAX_CLUSTER_COUNT)


def compute_effective_counts(metric: str, statistics: np.ndarray, is_regression: bool) -> tuple[np.ndarray, np.ndarray]:
    """Return Kish's effective number of rows and of clusters (at least 1) in the denominator of `metric`."""
    if is_regression:
        sizes = statistics[:, :1]
    elif metric == "accuracy":
        sizes = statistics[:, -2:].sum(axis=1, keepdims=True)
    else:
        tp, fp, fn, _, _ = ConfusionCounts.from_statistics(statistics)
        average, _, name = metric.rpartition("-")
        sizes = {"precision": tp + fp, "recall": tp + fn, "F1": tp + (fp + fn) / 2}[name]
        if average == "micro":
            sizes = sizes.sum(axis=1, keepdims=True)
    row_counts = sizes.sum(axis=0)
    weights = sizes / np.maximum(row_counts, 1e-12)
    if metric not in ("precision", "recall", "F1"):  # The other metrics are a mean over the columns of `sizes`.
        inverse_counts = 1 / row_counts[row_counts > 0]
        row_counts = np.asarray(len(inverse_counts) ** 2 / max(inverse_counts.sum(), 1e-12))
        weights = weights.sum(axis=1)
    cluster_counts = weights.sum(axis=0) ** 2 / np.maximum((weights**2).sum(axis=0), 1e-12)
    return row_counts, np.maximum(cluster_counts.round(), 1)


def compute_jackknife_variance(replicates: np.ndarray) -> np.ndarray:
    """Estimate the variance of a metric from `replicates`, its values with one cluster deleted at a time."""
    return np.asarray((len(replicates) - 1) * np.nan_to_num(replicates).var(axis=0))


def compute_t_quantile(observation_count: np.ndarray) -> np.ndarray:
    """Return the two-sided critical value of Student's t with `observation_count - 1` degrees of freedom."""
    from scipy.special import stdtrit

    return np.asarray(stdtrit(np.maximum(observation_count - 1, 1), 1 - ALPHA / 2))
