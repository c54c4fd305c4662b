"""A linear predictor on pretrained sentiment columns, and the shrinkage of learners and calibrators toward it."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from ..analysis import POLARITIES
from ..datasets.tasks import TargetType
from ..domain import Scale
from ..estimators.base import Hyperparameters, Learner, LinearPredictor, TrainingSet
from ..estimators.decision_rules import ArgmaxRule, Calibration, ClippedRegression, DecisionRule
from ..features import Feature
from ..features.sentiment import SENTIMENT_COLUMN_MEANS, compute_polarity_memberships
from .calibration import Calibrator

_RATING_ERROR = 0.22  # the typical RMSE of a pretrained rating, as a fraction of the scale
_INTERVAL_Z_SCORE = 1.645  # the normal quantile for `INTERVAL_COVERAGE`
_POLARITY_ERROR = 1.4  # the typical norm of the error of the one-vs-rest outputs, which range from -1 to 1
_POLARITY_SLOPE = 1.25  # Maps a pretrained probability of 0.9 to a confidence of 0.8.
_PRIOR_LABEL_COUNT = 100  # the number of labels that a prior with its typical error is worth
_MAX_MAJORITY_RATIO = 4
_KEYWORD_FEATURE_WEIGHT = 0.5
_KEYWORD_GAIN = 2.0  # the range of a one-vs-rest output, so that a keyword outweighs the sentiment


@dataclass(frozen=True)
class SentimentPrior:
    """The weighted mean of `sentiment_features`, shifted toward the class of each keyword that occurs."""

    sentiment_features: tuple[Feature, ...]
    other_features: tuple[Feature, ...]
    """The features that only the learner uses."""
    keyword_classes: dict[str, int]
    """The class index of each entry of `split_keywords`."""
    scale: Scale
    class_ratings: np.ndarray
    """The rating of each class, from 0 to 1. It is empty for scores."""
    ordinal: bool

    @property
    def features(self) -> tuple[Feature, ...]:
        """All features of the pipeline. Those of the prior come first, so that their column indices are fixed."""
        keywords = Feature("keywords", {"keywords": ",".join(self.keyword_classes)}, _KEYWORD_FEATURE_WEIGHT)
        return *self.sentiment_features, *[keywords] * bool(self.keyword_classes), *self.other_features

    @cached_property
    def predictor(self) -> LinearPredictor:
        """The prior on the leading columns, with the outputs that the learner has."""
        norm = np.linalg.norm([feature.weight for feature in self.features])
        weights = [feature.weight for feature in self.sentiment_features]
        summation = np.tile(np.eye(len(SENTIMENT_COLUMN_MEANS)), (len(weights), 1))
        mean = LinearPredictor(summation * norm / sum(weights), SENTIMENT_COLUMN_MEANS)
        sentiment = mean.compose_with(self._build_output_layer())
        keyword_weights = self._compute_keyword_shifts() * norm / _KEYWORD_FEATURE_WEIGHT
        return LinearPredictor(np.vstack([sentiment.weights, keyword_weights], dtype=np.float32), sentiment.bias)

    @cached_property
    def thresholds(self) -> LinearPredictor:
        """Maps the outputs of an ordinal learner to class logits, assuming normal errors of the rating."""
        slopes, biases = self._compute_class_logits()
        score_slopes = slopes / (self.scale.high - self.scale.low)
        return LinearPredictor(np.array([score_slopes, np.zeros_like(slopes)]), biases - score_slopes * self.scale.low)

    @cached_property
    def decision_rule(self) -> DecisionRule:
        if not len(self.class_ratings):
            low, high = self.scale.bounds
            return ClippedRegression(low, high, _INTERVAL_Z_SCORE * _RATING_ERROR * (high - low))
        zeros = np.zeros(len(self.class_ratings))
        return ArgmaxRule(zeros, Calibration(1.0 if self.ordinal else _POLARITY_SLOPE, zeros))

    def wrap_learner(self, learner: Learner) -> Learner:
        return replace(learner, fit=partial(self._fit_residual, learner))

    def wrap_calibrator(self, calibrator: Calibrator) -> Calibrator:
        return _ShrunkCalibrator(**vars(calibrator), prior=self)

    def _build_output_layer(self) -> LinearPredictor:
        """Return the map from the rating and the polarity probabilities to the outputs."""
        is_rating = np.eye(len(SENTIMENT_COLUMN_MEANS))[0]
        if self.ordinal or not len(self.class_ratings):
            is_score = np.eye(1 + self.ordinal)[0]
            weights = np.outer(is_rating, is_score) * (self.scale.high - self.scale.low)
            return LinearPredictor(weights, is_score * self.scale.low)
        if len(set(self.class_ratings.tolist())) > len(POLARITIES):
            slopes, biases = self._compute_class_logits()
            return LinearPredictor(np.outer(is_rating, slopes) / _POLARITY_SLOPE, biases / _POLARITY_SLOPE)
        memberships = compute_polarity_memberships(self.class_ratings).T
        weights = np.pad(2 * memberships, ((1, 0), (0, 0)))
        return LinearPredictor(weights, np.full(len(self.class_ratings), -1.0))

    def _compute_keyword_shifts(self) -> np.ndarray:
        """Return the change of the outputs for each keyword: a rating shift if `ordinal`, else a gain of its class."""
        class_indices = list(self.keyword_classes.values())
        if self.ordinal:
            deviations = self.class_ratings[class_indices] - 0.5
            return np.outer(deviations, [self.scale.high - self.scale.low, 0])
        return np.asarray(_KEYWORD_GAIN * np.eye(max(len(self.class_ratings), 1))[class_indices])

    def _compute_class_logits(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the slopes and biases of the class logits as functions of the rating; the nearest class is highest."""
        deviations = self.class_ratings - 0.5
        slopes = deviations / _RATING_ERROR**2
        return slopes, -slopes * (deviations + 1) / 2

    def _fit_residual(
        self, learner: Learner, training_set: TrainingSet, parameters: Hyperparameters
    ) -> LinearPredictor:
        """Return the prior plus a fitted correction, whose weight grows with the prior's errors on `training_set`."""
        padding = (0, training_set.matrix.shape[1] - len(self.predictor.weights)), (0, 0)
        prior = LinearPredictor(np.pad(self.predictor.weights, padding), self.predictor.bias)
        prior_outputs = prior.compute_outputs(training_set.matrix)
        if training_set.target_type is TargetType.REGRESSION:
            gold = training_set.targets * training_set.target_scales + training_set.target_means
            typical_error = _RATING_ERROR * (self.scale.high - self.scale.low)
            # The prior's slope is fitted first, because the learner's regularization would keep it near 1.
            residuals, deviations = gold - prior_outputs, prior_outputs - prior_outputs.mean(axis=0)
            slope = 1 + float(np.vdot(deviations, residuals) / (np.vdot(deviations, deviations) + typical_error**2))
            correction = learner.fit(_replace_targets(training_set, gold - slope * prior_outputs), parameters)
            assert isinstance(correction, LinearPredictor)
            weights, bias = slope * prior.weights + correction.weights, slope * prior.bias + correction.bias
            fitted, errors = LinearPredictor(weights, bias), residuals[:, 0] / typical_error
            strata = gold[:, 0]
        else:  # The hinge loss has no offset term, so the correction is the difference from an ordinary SVM.
            svm = learner.fit(training_set, parameters)
            assert isinstance(svm, LinearPredictor)
            fitted, strata = svm, training_set.class_indices
            residuals = 2 * training_set.targets - 1 - prior_outputs.clip(-1, 1)
            errors = np.linalg.norm(residuals, axis=1) / _POLARITY_ERROR
        # Labels count more where the prior errs more than usual, so an unsuitable prior is soon overruled.
        label_count = _count_effective_labels(strata) * float(np.mean(errors**2)) ** 2
        return _interpolate_predictors(prior, fitted, _compute_fitted_fraction(label_count))


@dataclass(frozen=True)
class _ShrunkCalibrator(Calibrator):
    """Interpolates between the calibration of `prior` and the fitted one."""

    prior: SentimentPrior

    def fit(self, outputs: np.ndarray, gold: np.ndarray) -> DecisionRule:
        prior_rule, rule = self.prior.decision_rule, super().fit(outputs, gold)
        interpolate = partial(_interpolate_values, fraction=self._compute_fraction(gold))
        if isinstance(rule, ClippedRegression):
            assert isinstance(prior_rule, ClippedRegression)
            half_width = interpolate(prior_rule.interval_half_width, rule.interval_half_width)
            return replace(rule, interval_half_width=half_width)
        assert isinstance(rule, ArgmaxRule) and isinstance(prior_rule, ArgmaxRule)
        slope = interpolate(prior_rule.calibration.slope, rule.calibration.slope)
        biases = interpolate(prior_rule.calibration.biases, rule.calibration.biases)
        # Offsets are interpolated as logits, because they diverge as a fitted slope approaches 0.
        offsets = interpolate(prior_rule.offsets, rule.offsets * rule.calibration.slope) / slope
        return ArgmaxRule(offsets, Calibration(slope, biases))

    def fit_ordinal_thresholds(self, outputs: np.ndarray, gold: np.ndarray) -> LinearPredictor:
        thresholds = super().fit_ordinal_thresholds(outputs, gold)
        return _interpolate_predictors(self.prior.thresholds, thresholds, self._compute_fraction(gold))

    @staticmethod
    def _compute_fraction(gold: np.ndarray) -> float:
        return _compute_fitted_fraction(_count_effective_labels(gold))


def _replace_targets(training_set: TrainingSet, targets: np.ndarray) -> TrainingSet:
    """Return the regression `training_set` with the unstandardized `targets`."""
    means, scales = np.average(targets, 0, training_set.sample_weights), np.maximum(targets.std(axis=0), 1e-9)
    return replace(training_set, targets=(targets - means) / scales, target_means=means, target_scales=scales)


def _count_effective_labels(targets: np.ndarray) -> int:
    """Return the number of `targets`, with the most frequent value capped relative to the count of all others.

    Labels of mostly one value may result from the annotation order, and would only shift all predictions toward it.
    """
    _, counts = np.unique(targets.round(6), return_counts=True)
    minority_count = len(targets) - int(counts.max(initial=0))
    return min(len(targets), minority_count * (1 + _MAX_MAJORITY_RATIO))


def _compute_fitted_fraction(label_count: float) -> float:
    """Return the weight of a fit on `label_count` labels; the prior has the remaining weight."""
    return 1 - math.exp(-label_count / _PRIOR_LABEL_COUNT)


def _interpolate_values[T: (float, np.ndarray)](start: T, end: T, fraction: float) -> T:
    interpolated: T = start + (end - start) * fraction
    return interpolated


def _interpolate_predictors(start: LinearPredictor, end: LinearPredictor, fraction: float) -> LinearPredictor:
    weights = _interpolate_values(start.weights, end.weights, fraction).astype(np.float32)
    return LinearPredictor(weights, _interpolate_values(start.bias, end.bias, fraction))
