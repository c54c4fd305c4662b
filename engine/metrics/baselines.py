"""Baseline predictions that use only the training labels, and neither the texts nor the test labels."""

import numpy as np

from .scores import is_continuous

_RANDOM_PREDICTION_COUNT = 20


def predict_constant_baseline(training_gold: np.ndarray, row_count: int) -> np.ndarray:
    """Return `row_count` copies of the mean of `training_gold`, or for classes of its most frequent row."""
    if is_continuous(training_gold):
        return np.full(row_count, training_gold.mean())
    targets = training_gold.clip(0) if training_gold.ndim == 2 else training_gold
    unique_targets, counts = np.unique(targets, axis=0, return_counts=True)
    return np.repeat(unique_targets[[counts.argmax()]], row_count, axis=0)


def predict_random_baseline(training_gold: np.ndarray, gold: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return gold and predicted arrays whose metrics are the expected values for a random predictor.

    Each row of `gold` is paired with every possible prediction, which removes the sampling noise. Classes are uniform,
    and scores are evenly spaced over the range of `training_gold`. Label sets are sampled from `training_gold`.
    """
    if is_continuous(training_gold):
        fractions = (np.arange(_RANDOM_PREDICTION_COUNT) + 0.5) / _RANDOM_PREDICTION_COUNT
        predictions = training_gold.min() + fractions * np.ptp(training_gold)
    elif training_gold.ndim == 1:
        predictions = np.unique(training_gold)
    else:
        sampled_rows = np.random.default_rng(0).integers(len(training_gold), size=len(gold) * _RANDOM_PREDICTION_COUNT)
        return np.repeat(gold, _RANDOM_PREDICTION_COUNT, axis=0), training_gold.clip(0)[sampled_rows]
    return np.repeat(gold, len(predictions)), np.tile(predictions, len(gold))
