"""Fitting of decision rules and probability calibrations on a predictor's held-out outputs."""

from dataclasses import dataclass, replace

import numpy as np

from ..datasets.tasks import TargetType
from ..domain import Scale
from ..estimators.base import MISSING_INDEX, LinearPredictor
from ..estimators.decision_rules import (
    INTERVAL_COVERAGE,
    ArgmaxRule,
    Calibration,
    ClippedRegression,
    DecisionRule,
    ThresholdRule,
    compute_log_softmax,
    to_binary_logits,
)
from ..metrics.scores import compute_metric
from ..models.recipe import Metric

# Both searches take the first of equally good values.
_LOGIT_ADJUSTMENTS = (0.5, 0.75, 0.25, 1.0, 0.0)  # 0 keeps the class priors, and 1 makes them uniform.
_LABEL_COUNT_RATIOS = (1.0, 0.95, 1.05, 0.9, 1.1, 0.8, 1.2, 0.7, 1.4)  # predicted labels per gold label
_MIN_THRESHOLD_SEARCH_LABEL_COUNT = 100
_MAX_CALIBRATION_SAMPLE_SIZE = 200_000


@dataclass(frozen=True)
class Calibrator:
    target_type: TargetType
    class_count: int
    scale: Scale
    metric: Metric

    def fit(self, outputs: np.ndarray, gold: np.ndarray) -> DecisionRule:
        """Return the decision rule that optimizes `metric` for the held-out `outputs` and their `gold` values."""
        if self.target_type is TargetType.REGRESSION:
            return self._fit_regression_rule(outputs, gold)
        if self.target_type is TargetType.MULTILABEL:
            return self._fit_threshold_rule(outputs, gold)
        return self._fit_argmax_rule(*self._filter_trained_classes(outputs, gold))

    def fit_ordinal_thresholds(self, outputs: np.ndarray, gold: np.ndarray) -> LinearPredictor:
        """Return linear boundaries between ordered classes. `outputs` has the rank and its distance from the midpoint.

        They lie where the most probable class changes, which has less variance than maximizing the accuracy.
        """
        ranks = np.linspace(-1.5, 1.5, self.class_count)
        prior_slopes = np.array([ranks, (abs(ranks) - abs(ranks).mean()) / 2])
        outputs, gold = self._filter_trained_classes(outputs, gold)
        slopes, biases = _fit_logistic_regression(outputs, gold, self.class_count, prior_slopes, prior_precision=3.0)
        return LinearPredictor(slopes, biases)

    def _filter_trained_classes(self, outputs: np.ndarray, gold: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Drop the validation instances whose class does not occur in the training split."""
        mask = gold < self.class_count
        return outputs[mask], gold[mask]

    def _fit_argmax_rule(self, outputs: np.ndarray, gold: np.ndarray) -> ArgmaxRule:
        calibration = _fit_calibration(outputs, gold)
        unadjusted_rule = ArgmaxRule(np.zeros(self.class_count), calibration)
        if self.metric is not Metric.MACRO_F1:
            return unadjusted_rule
        log_counts = np.log(np.bincount(gold, minlength=self.class_count) + 1.0)
        offset_vectors = (
            (calibration.biases - factor * log_counts) / calibration.slope for factor in _LOGIT_ADJUSTMENTS
        )
        rules = [*(ArgmaxRule(offsets - offsets.mean(), calibration) for offsets in offset_vectors), unadjusted_rule]
        return max(
            rules, key=lambda rule: compute_signed_score(self.metric, gold, rule.decide_outputs(outputs).predicted)
        )

    def _fit_regression_rule(self, outputs: np.ndarray, gold: np.ndarray) -> ClippedRegression:
        errors = np.sort(abs(outputs[:, 0].clip(self.scale.low, self.scale.high) - gold))
        # The finite-sample quantile of conformal prediction, which widens the interval for a small sample.
        rank = min(int(np.ceil(INTERVAL_COVERAGE * (len(errors) + 1))), len(errors))
        return ClippedRegression(self.scale.low, self.scale.high, float(errors[rank - 1]))

    def _fit_threshold_rule(self, outputs: np.ndarray, gold: np.ndarray) -> ThresholdRule:
        values, indicators = outputs[gold != MISSING_INDEX], gold[gold != MISSING_INDEX]
        stride = -(-len(values) // _MAX_CALIBRATION_SAMPLE_SIZE) or 1
        sample = np.argsort(values, kind="stable")[::stride]
        calibration = _fit_calibration(to_binary_logits(values[sample]), indicators[sample])
        base_rule = ThresholdRule(0.0, bool((gold == 1).any(axis=1).all()), calibration)
        searches_threshold = indicators.sum() >= _MIN_THRESHOLD_SEARCH_LABEL_COUNT
        ratios = np.array(_LABEL_COUNT_RATIOS if searches_threshold else _LABEL_COUNT_RATIOS[:1])
        thresholds = np.quantile(values, (1 - indicators.mean() * ratios).clip(0, 1))
        thresholds = np.append(thresholds, thresholds - 1e-9)  # Trees have many tied outputs; evaluate both sides.
        rules = (replace(base_rule, threshold=threshold) for threshold in thresholds.tolist())
        return max(rules, key=lambda rule: compute_signed_score(self.metric, gold, rule.select_labels(outputs)))


def compute_signed_score(metric: Metric, gold: np.ndarray, predicted: np.ndarray) -> float:
    """Return the value of `metric`, negated for an error metric, so that higher is always better."""
    return compute_metric(metric, gold, predicted) * (-1 if metric.is_error else 1)


def _fit_calibration(outputs: np.ndarray, gold: np.ndarray) -> Calibration:
    slope, biases = _fit_logistic_regression(outputs, gold, outputs.shape[1], np.array(0.0), prior_precision=0.3)
    return Calibration(float(slope), biases)


def _fit_logistic_regression(
    outputs: np.ndarray, gold: np.ndarray, class_count: int, prior_slopes: np.ndarray, prior_precision: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the slopes and biases of a multinomial logistic regression of `gold` on `outputs`.

    `prior_slopes` has one value per output and class, or is a scalar for one shared slope. A Gaussian prior around it,
    with `prior_precision`, keeps a small sample from giving overconfident or inverted probabilities.
    """
    from scipy.optimize import minimize

    has_shared_slope, row_count = not prior_slopes.ndim, max(len(gold), 1)
    means = outputs.sum(axis=0) / row_count
    scales = np.sqrt(((outputs - means) ** 2).sum(axis=0) / row_count)
    scales = np.maximum(scales.mean() if has_shared_slope else scales, 1e-9)
    standardized, one_hot_gold = (outputs - means) / scales, np.eye(class_count)[gold]
    prior_parameters = np.append(prior_slopes, np.zeros(class_count))

    def split_parameters(parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return parameters[:-class_count].reshape(prior_slopes.shape), parameters[-class_count:]

    def compute_loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        slopes, biases = split_parameters(parameters)
        log_probabilities = compute_log_softmax(np.dot(standardized, slopes) + biases)
        residuals, deviation = np.exp(log_probabilities) - one_hot_gold, parameters - prior_parameters
        slope_gradient = np.vdot(standardized, residuals) if has_shared_slope else standardized.T @ residuals
        gradient = np.append(slope_gradient, residuals.sum(axis=0)) + prior_precision * deviation
        loss = prior_precision * deviation @ deviation / 2 - np.vdot(log_probabilities, one_hot_gold)
        return loss / row_count, gradient / row_count

    bounds = [(1e-3 if has_shared_slope else None, None)] * prior_slopes.size + [(None, None)] * class_count
    solution = minimize(compute_loss, prior_parameters, jac=True, bounds=bounds, method="L-BFGS-B")
    slopes, biases = split_parameters(solution.x)
    slopes = (slopes.T / scales).T
    return slopes, biases - np.dot(means, slopes)
