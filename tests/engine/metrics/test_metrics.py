import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from softmargin.engine.metrics import (
    compute_confidence_intervals,
    compute_confusion_matrix,
    compute_metric,
    compute_metrics,
    predict_constant_baseline,
    predict_random_baseline,
    run_paired_test,
)


def make_noisy_predictions(shape, class_count, copy_probability=0.6, seed=0):
    generator = np.random.default_rng(seed)
    gold = generator.integers(class_count, size=shape)
    return gold, np.where(generator.random(shape) < copy_probability, gold, generator.integers(class_count, size=shape))


@pytest.mark.parametrize(("shape", "class_count"), [(200, 4), (6, 5), ((200, 5), 2)])
def test_classification_metrics_match_scikit_learn(shape, class_count):
    gold, predicted = make_noisy_predictions(shape, class_count)
    result = compute_metrics(gold, predicted)
    assert result["accuracy"] == pytest.approx(metrics.accuracy_score(gold, predicted))
    for average in ("micro", "macro"):
        expected = metrics.precision_recall_fscore_support(gold, predicted, average=average, zero_division=0)[:3]
        assert [result[f"{average}-{name}"] for name in ("precision", "recall", "F1")] == pytest.approx(expected)


def test_regression_metrics_match_scikit_learn():
    gold, predicted = np.array([1.0, 2, 5]), np.array([2.0, 2, 3])
    assert compute_metric("MAE", gold, predicted) == 1
    assert compute_metric("RMSE", gold, predicted) == pytest.approx(metrics.root_mean_squared_error(gold, predicted))


def test_missed_and_spurious_spans_count_against_recall_and_precision():
    gold, predicted = np.array([0, 0, 1, -1, -1]), np.array([0, -1, 1, 1, 0])
    assert compute_metric("micro-precision", gold, predicted) == 2 / 4
    assert compute_metric("micro-recall", gold, predicted) == 2 / 3
    assert compute_confusion_matrix(gold, predicted, 2).tolist() == [[1, 0, 1], [0, 1, 0], [1, 1, 0]]


def test_unannotated_class_is_ignored():
    gold, predicted = np.array([[1, -1], [0, 1]]), np.array([[1, 1], [0, 1]])
    assert compute_metric("accuracy", gold, predicted) == compute_metric("micro-F1", gold, predicted) == 1


@pytest.mark.parametrize(("correct_count", "row_count"), [(10, 10), (70, 100), (4000, 5000)])
def test_accuracy_interval_matches_jeffreys_interval(correct_count, row_count):
    value, *interval = compute_confidence_intervals(
        np.zeros(row_count, int), (np.arange(row_count) >= correct_count).astype(int)
    )["accuracy"]
    assert value == correct_count / row_count
    expected = stats.beta(correct_count + 0.5, row_count - correct_count + 0.5).interval(0.95)
    assert interval == pytest.approx(expected, abs=0.1 * (expected[1] - expected[0]))


def test_classes_that_are_never_predicted_do_not_widen_the_interval():
    gold = np.arange(400) % 10
    assert compute_confidence_intervals(gold, np.zeros(400, int))["macro-precision"][2] < 0.02


def test_repeated_rows_within_a_cluster_do_not_narrow_the_interval():
    gold, predicted = make_noisy_predictions(50, 2)
    independent_interval = compute_confidence_intervals(gold, predicted)["accuracy"]
    clustered_interval = compute_confidence_intervals(gold.repeat(20), predicted.repeat(20), np.arange(50).repeat(20))[
        "accuracy"
    ]
    assert clustered_interval == pytest.approx(independent_interval, abs=0.02)


def test_the_paired_test_agrees_with_the_sign_test():
    gold = np.zeros(100, int)
    first, second = gold.copy(), gold.copy()
    first[:14], second[14:19] = 1, 1
    result = run_paired_test("accuracy", gold, first, second)
    assert result.difference.low < result.difference.value == pytest.approx(0.09)
    assert result.p_value == pytest.approx(stats.binomtest(5, 19).pvalue, abs=0.015)
    assert run_paired_test("accuracy", gold, first, first).p_value == 1
    assert run_paired_test("RMSE", gold * 1.0, gold + 1.0, gold + 0.5).is_significant


def test_baselines_match_the_lecture_values():
    scores = np.arange(1.0, 6).repeat(20)
    baseline_metrics = compute_metrics(scores, predict_constant_baseline(scores, len(scores)))
    assert (baseline_metrics["MAE"], baseline_metrics["RMSE"]) == pytest.approx((1.20, 1.41), abs=0.005)
    training_gold, gold = np.array([0, 1, 2, 2]), np.array([0, 0, 0, 2])
    assert compute_metric("accuracy", *predict_random_baseline(training_gold, gold)) == pytest.approx(1 / 3)
    assert predict_constant_baseline(training_gold, 2).tolist() == [2, 2]
    assert predict_constant_baseline(np.array([[1, 0], [0, 1], [-1, 1]]), 1).tolist() == [[0, 1]]


@pytest.mark.parametrize("error_count", [2, 12])
def test_difference_interval_contains_zero_unless_significant(error_count):
    gold = np.zeros(48, int)
    result = run_paired_test("accuracy", gold, gold, (np.arange(48) < error_count).astype(int))
    assert result.is_significant == (error_count == 12) == (result.difference.high < 0)
