"""Coverage of the 95% intervals and size of the significance test, by seeded simulation."""

import numpy as np
import pytest

from softmargin.engine.metrics import compute_confidence_intervals, compute_metrics, run_paired_test

TRIAL_COUNT = 300
MIN_COVERAGE = 0.92  # allows for the standard error of the simulation, 0.013
SCENARIOS = {
    "independent texts": ([1] * 100, 3),
    "30 texts in 40 copies": ([40] * 30, 0.01),
    "10 groups": ([50] * 10, 3),
    "4 groups": ([50] * 4, 3),
    "unequal groups": ([300, 100, 50, 20, 20, 10, 5, 5, 2, 1, 1, 1], 3),
}
"""The cluster sizes, and the concentration of the beta distribution of the clusters' error rates."""


def simulate_predictions(generator, sizes, concentration, is_regression=False):
    cluster_ids = np.repeat(np.arange(len(sizes)), sizes)
    error_rates = generator.beta(0.3 * concentration, 0.7 * concentration, len(sizes))[cluster_ids]
    gold = generator.integers(3, size=len(cluster_ids))
    if is_regression:
        return gold * 1.0, gold + generator.normal(0, 0.5 + error_rates), cluster_ids
    return gold, (gold + (generator.random(len(gold)) < error_rates)) % 3, cluster_ids


@pytest.mark.parametrize("metrics", [("accuracy", "macro-F1", "recall"), ("RMSE", "MAE")])
@pytest.mark.parametrize("scenario", SCENARIOS)
def test_intervals_cover_the_population_value(scenario, metrics):
    generator, (sizes, concentration) = np.random.default_rng(0), SCENARIOS[scenario]
    is_regression = "RMSE" in metrics
    expected = compute_metrics(*simulate_predictions(generator, [1] * 200_000, concentration, is_regression)[:2])
    trials = [
        compute_confidence_intervals(*simulate_predictions(generator, sizes, concentration, is_regression))
        for _ in range(TRIAL_COUNT)
    ]
    for metric in metrics:
        _, low, high = np.stack([trial[metric] for trial in trials], axis=1)
        coverage = ((low <= expected[metric]) & (expected[metric] <= high)).mean()
        assert coverage >= MIN_COVERAGE, metric
        if len(sizes) >= 30:
            assert coverage < 0.995, metric


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_equally_accurate_models_rarely_differ_significantly(scenario):
    generator, rejection_count = np.random.default_rng(0), 0
    for _ in range(100):
        gold, predicted, cluster_ids = simulate_predictions(generator, *SCENARIOS[scenario])
        other_gold, other_predicted, _ = simulate_predictions(generator, *SCENARIOS[scenario])
        second = np.where(other_gold == other_predicted, gold, (gold + 1) % 3)
        rejection_count += run_paired_test("accuracy", gold, predicted, second, cluster_ids).is_significant
    assert rejection_count <= 9


def test_single_cluster_gives_uninformative_intervals():
    gold, cluster_ids = np.arange(200) % 2, np.zeros(200, int)
    for metric in ("accuracy", "macro-F1", "micro-recall"):
        assert compute_confidence_intervals(gold, gold, cluster_ids)[metric].tolist() == [1, 0, 1]
    assert compute_confidence_intervals(gold * 1.0, gold + 0.5, cluster_ids)["RMSE"].tolist() == [0.5, 0, np.inf]
    assert run_paired_test("accuracy", gold, 1 - gold, gold, cluster_ids) == ((1, -np.inf, np.inf), 1)


def test_class_within_one_cluster_has_an_uninformative_interval():
    gold = np.repeat([0, 1], [500, 40])
    _, low, _ = compute_confidence_intervals(gold, gold, np.minimum(np.arange(540), 500))["recall"]
    assert low[0] > 0.99
    assert low[1] == 0
