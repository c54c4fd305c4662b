"""Chance-corrected agreement coefficients. Equal rating rows are aggregated, so cost is independent of item count."""

from collections import Counter
from collections.abc import Callable, Hashable, Mapping
from itertools import accumulate
from typing import Any

from nltk.metrics import AnnotationTask, binary_distance, interval_distance
from sklearn.metrics import cohen_kappa_score

from .results import NO_COMMON_ITEMS_REASON

Ratings = Mapping[tuple[Hashable | None, ...], int]
"""The item count of each rating row. A row has one entry per annotator, which is None for a missing rating."""


class UndefinedMetricError(Exception):
    """A metric is undefined for the given ratings. The message is the reason."""


def compute_cohen_kappa(ratings: Ratings) -> float:
    """Return Cohen's κ for the `ratings` of two annotators, over the items that both rated."""
    rows = _select_comparable_rows(ratings)
    codes = {value: code for code, value in enumerate(_count_values(rows))}
    first_codes, second_codes = zip(*([codes[value] for value in row] for row in rows), strict=True)
    return float(cohen_kappa_score(first_codes, second_codes, sample_weight=list(rows.values())))


def compute_fleiss_kappa(ratings: Ratings) -> float:
    """Return Fleiss' κ over the items with the most frequent number of ratings, since it requires a fixed number."""
    rows = _select_comparable_rows(ratings)
    item_counts: Counter[int] = Counter()
    for row, count in rows.items():
        item_counts[len(row)] += count
    rater_count = max(item_counts, key=lambda row_length: (item_counts[row_length], row_length))
    # Nominal alpha is the same ratio, with its chance term sampled without replacement.
    alpha = compute_krippendorff_alpha({row: count for row, count in rows.items() if len(row) == rater_count})
    rating_count = rater_count * item_counts[rater_count]
    return 1 - (1 - alpha) * rating_count / (rating_count - 1)


def compute_krippendorff_alpha(ratings: Ratings, level: str = "nominal") -> float:
    """Return Krippendorff's α at the `level` "nominal", "ordinal" or "interval". Ratings may be missing."""
    rows = _select_comparable_rows(ratings)
    value_counts = _count_values(rows)
    compute_disagreement = AnnotationTask(distance=_build_distance_function(level, value_counts)).Disagreement
    observed_sum = sum(compute_disagreement(Counter(row)) * len(row) * count for row, count in rows.items())
    return float(1 - observed_sum / value_counts.total() / compute_disagreement(value_counts))


def count_comparable_items(ratings: Ratings) -> int:
    """Return the number of items with at least two ratings."""
    return sum(count for row, count in ratings.items() if len(row) - row.count(None) > 1)


def _select_comparable_rows(ratings: Ratings) -> Ratings:
    """Return the rows with at least two ratings, without their None entries; raise if no coefficient is defined."""
    rows: Counter[tuple[Hashable, ...]] = Counter()
    for row, count in ratings.items():
        if len(values := tuple(value for value in row if value is not None)) > 1:
            rows[values] += count
    if not rows:
        raise UndefinedMetricError(NO_COMMON_ITEMS_REASON)
    if len(_count_values(rows)) == 1:
        raise UndefinedMetricError("only one class was used, so chance alone explains the agreement")
    return rows


def _count_values(rows: Ratings) -> Counter[Any]:
    value_counts: Counter[Any] = Counter()
    for row, count in rows.items():
        for value in row:
            value_counts[value] += count
    return value_counts


def _build_distance_function(level: str, value_counts: Counter[Any]) -> Callable[[Any, Any], float]:
    if level != "ordinal":
        distance: Callable[[Any, Any], float] = interval_distance if level == "interval" else binary_distance
        return distance
    values = sorted(value_counts)
    max_ranks = accumulate(value_counts[value] for value in values)
    mid_ranks = {value: rank - value_counts[value] / 2 for value, rank in zip(values, max_ranks, strict=True)}
    return lambda first, second: interval_distance(mid_ranks[first], mid_ranks[second])
