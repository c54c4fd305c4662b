"""Stratified group folds, and the sampling of negative instances."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from functools import cache

import numpy as np

from ..domain import Scale

_MAX_STRATUM_STEP_COUNT = 10


def compute_score_strata(scale: Scale, scores: Iterable[float]) -> list[str]:
    """Return each of `scores` rounded to a point of `scale`, or to one of 11 points if the scale has more."""
    coarse_scale = Scale(
        scale.low, scale.high, (scale.high - scale.low) / max(1, min(scale.step_count, _MAX_STRATUM_STEP_COUNT))
    )
    return list(map(cache(lambda score: f"{coarse_scale.round_score(score):g}"), scores))


def sample_negative_indices(negative_count: int, positive_count: int, ratio: float | None, seed: int) -> np.ndarray:
    """Return the sorted indices of a random sample of at most `ratio` negatives per positive; None keeps all."""
    if ratio is None:
        return np.arange(negative_count)
    return np.sort(np.random.default_rng(seed).permutation(negative_count)[: max(1, round(ratio * positive_count))])


def assign_stratified_group_folds(
    group_ids: np.ndarray, strata: Sequence[Hashable], fold_fractions: Sequence[float], seed: int
) -> np.ndarray:
    """Return the fold index of each instance, keeping each of `group_ids` in one fold.

    Groups are assigned in descending order of size, each to the fold in which its `strata` are most under-represented
    relative to `fold_fractions`. `seed` orders groups of equal size.
    """
    stratum_sizes = Counter(strata)
    group_counts: dict[int, Counter[Hashable]] = defaultdict(Counter)
    for group_id, stratum in zip(group_ids.tolist(), strata, strict=True):
        group_counts[group_id][stratum] += 1
    shuffled_ids = np.random.default_rng(seed).permutation(list(group_counts)).tolist()
    fold_counts: list[Counter[Hashable]] = [Counter() for _ in fold_fractions]
    fold_sizes = [0] * len(fold_fractions)
    group_folds = np.zeros(max(group_counts) + 1, int)
    for group_id in sorted(shuffled_ids, key=lambda group_id: -group_counts[group_id].total()):
        counts = group_counts[group_id]
        fill_ratios = [
            sum(count * (fold[stratum] + count / 2) / stratum_sizes[stratum] ** 2 for stratum, count in counts.items())
            / fraction
            for fold, fraction in zip(fold_counts, fold_fractions, strict=True)
        ]
        # Empty folds take priority, so that none stays empty if there are enough groups.
        group_folds[group_id] = fold_index = min(
            range(len(fold_fractions)), key=lambda fold: (fold_sizes[fold] > 0, fill_ratios[fold], fold_sizes[fold])
        )
        fold_counts[fold_index].update(counts)
        fold_sizes[fold_index] += counts.total()
    return np.asarray(group_folds.take(group_ids))
