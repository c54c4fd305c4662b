"""Paired comparison of two sets of predictions: row alignment and the significance test."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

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
    REGRESSION_METRICS,
    compute_classification_metrics,
    compute_regression_metrics,
    compute_sufficient_statistics,
    is_continuous,
)

_PERMUTATION_COUNT = 2000


class Estimate(NamedTuple):
    """A point estimate with its 95% confidence interval."""

    value: float
    low: float
    high: float


class PairedTestResult(NamedTuple):
    difference: Estimate
    """The metric of the second predictions minus that of the first."""
    p_value: float
    """Two-sided."""

    @property
    def is_significant(self) -> bool:
        return self.p_value < ALPHA


def run_paired_test(
    metric: str, gold: np.ndarray, first: np.ndarray, second: np.ndarray, cluster_ids: ClusterIds = None
) -> PairedTestResult:
    """Compare two predictions of the same rows by a paired permutation test over clusters and a jackknife t-test.

    The more conservative result is returned, so the interval excludes 0 exactly if the difference is significant.
    With one effective cluster, the p-value is 1 and the interval is unbounded.
    """
    from scipy.special import stdtr

    is_regression, cluster_indices = is_continuous(gold), encode_cluster_ids(cluster_ids, len(gold))
    class_count = 0 if is_regression else int(max(first.max(initial=0), second.max(initial=0))) + 1
    first_sums, second_sums = (
        compute_sufficient_statistics(gold, predicted, cluster_indices, class_count) for predicted in (first, second)
    )
    compute_values = compute_regression_metrics if is_regression else compute_classification_metrics

    def compute_difference(first_change: np.ndarray | float, second_change: np.ndarray | float) -> np.ndarray:
        first_value = compute_values(first_sums.sum(axis=0) + first_change)[metric]
        return np.asarray(compute_values(second_sums.sum(axis=0) + second_change)[metric] - first_value)

    value = float(compute_difference(0, 0))
    _, cluster_count = compute_effective_counts(metric, first_sums + second_sums, is_regression)
    if cluster_count < 2:
        return PairedTestResult(Estimate(value, -np.inf, np.inf), 1.0)
    swap_masks = np.random.default_rng(0).integers(2, size=(_PERMUTATION_COUNT, len(first_sums)))
    swapped_sums = swap_masks @ (second_sums - first_sums)
    null_values = np.sort(abs(compute_difference(swapped_sums, -swapped_sums)))
    standard_error = max(np.sqrt(compute_jackknife_variance(compute_difference(-first_sums, -second_sums))), 1e-12)
    p_value = max(
        ((null_values >= abs(value) - 1e-12).sum() + 1) / (_PERMUTATION_COUNT + 1),
        2 * stdtr(cluster_count - 1, -abs(value) / standard_error),
    )
    critical_value = null_values[int((1 - ALPHA) * _PERMUTATION_COUNT)]
    half_width = float(max(critical_value, compute_t_quantile(cluster_count) * standard_error))
    return PairedTestResult(Estimate(value, value - half_width, value + half_width), float(p_value))


def is_significant_improvement(metric: str, test_result: PairedTestResult) -> bool:
    """Return whether the second predictions of `test_result` are significantly better by `metric` than the first."""
    return test_result.is_significant and (test_result.difference.value < 0) == (metric in REGRESSION_METRICS)


def merge_clusters(document_ids: Sequence[str], cluster_ids: np.ndarray) -> np.ndarray:
    """Return a new cluster id for each row, such that clusters that share a document are merged."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    documents, clusters = (np.unique(ids, return_inverse=True)[1] for ids in (document_ids, cluster_ids))
    row_count = len(document_ids)
    graph = coo_array((np.ones(row_count), (documents, row_count + clusters)), shape=(2 * row_count, 2 * row_count))
    return np.asarray(connected_components(graph, directed=False)[1][documents], np.int64)


def pair_instance_rows(
    document_ids: Sequence[str], spans: np.ndarray, gold: np.ndarray, first_row_count: int
) -> np.ndarray:
    """Return the index pairs of rows with the same document id, spans and gold label, with shape (pair count, 2).

    The arrays hold the `first_row_count` rows of the first predictions, followed by those of the second.
    """
    first_rows, second_rows = (
        {(document_ids[row], *spans[row].tolist(), gold[row].tobytes()): row for row in rows}
        for rows in (range(first_row_count), range(first_row_count, len(gold)))
    )
    pairs = [(row, second_rows[key]) for key, row in first_rows.items() if key in second_rows]
    return np.array(pairs, int).reshape(-1, 2)


def pair_span_rows(
    document_ids: Sequence[str], spans: np.ndarray, gold: np.ndarray, first_row_count: int
) -> np.ndarray:
    """Pair rows as `pair_instance_rows` does, within the documents whose gold spans are equal on both sides.

    For a span that only one side predicted, the index of the other side is -1.
    """
    keys = [(document_id, *span[:2]) for document_id, span in zip(document_ids, spans.tolist(), strict=True)]
    gold_spans: list[dict[str, set[object]]] = [defaultdict(set), defaultdict(set)]
    for row in np.flatnonzero(gold >= 0).tolist():
        gold_spans[row >= first_row_count][document_ids[row]].add((keys[row], gold[row]))
    pairs: dict[object, list[int]] = {}
    for row, (key, gold_class) in enumerate(zip(keys, gold.tolist(), strict=True)):
        if gold_spans[0][document_ids[row]] == gold_spans[1][document_ids[row]]:
            pairs.setdefault((key, gold_class), [-1, -1])[row >= first_row_count] = row
    return np.array(list(pairs.values()), int).reshape(-1, 2)
