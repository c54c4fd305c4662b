"""Converting a model's predictions to annotations with confidences."""

import math
from collections.abc import Iterator
from statistics import NormalDist

import numpy as np

from ..datasets.instances import NEGATIVE_CLASS
from ..datasets.tasks import TargetType
from ..domain import Annotation, Category, Origin, Relation, Score, Span
from ..estimators.decision_rules import INTERVAL_COVERAGE, ClippedRegression
from ..models.model import Model
from ..models.predictions import Prediction, Predictions
from .suggestions import Suggestion


def iter_suggestions(model: Model, predictions: Predictions) -> Iterator[tuple[str, Suggestion]]:
    """Yield the document id and the suggestion for each positive prediction of `model` in `predictions`."""
    if model.target_type is TargetType.MULTILABEL:
        probabilities = compute_probabilities(model, predictions)
        for row, column in np.argwhere(predictions.predicted == 1).tolist():
            category = Category(predictions.classes[column], Origin.SUGGESTED)
            yield predictions.document_ids[row], Suggestion(category, float(probabilities[row, column]))
        return
    for prediction in predictions:
        if (value := prediction.predicted) not in (None, NEGATIVE_CLASS):
            confidence = _compute_score_confidence(model, value) if isinstance(value, float) else prediction.confidence
            yield prediction.document, Suggestion(build_annotation(model, prediction, value), confidence or 0)


def build_annotation(model: Model, prediction: Prediction, value: object) -> Annotation:
    """Return a suggested annotation with the label or score `value`, at the offsets of `prediction`."""
    if isinstance(value, float):
        return Score(model.scale.round_score(value), Origin.SUGGESTED)
    if prediction.span and prediction.target:
        return Relation(prediction.span, prediction.target, str(value), model.targets.span_layer, Origin.SUGGESTED)
    if prediction.span:
        return Span(*prediction.span, str(value), Origin.SUGGESTED)
    return Category(str(value), Origin.SUGGESTED)


def compute_probabilities(model: Model, predictions: Predictions) -> np.ndarray:
    """Return the calibrated probabilities, with a row per prediction and a column per class."""
    probabilities = model.pipeline.compute_probabilities(predictions.outputs)
    assert probabilities is not None
    return probabilities


def _compute_score_confidence(model: Model, score: float) -> float:
    """Return the probability that the true score rounds to the same scale point as the predicted `score`.

    Errors are assumed to be normal, with the variance that the model's prediction interval implies.
    """
    classifier = model.pipeline.feature_classifier
    assert classifier and isinstance(classifier.decision_rule, ClippedRegression)
    half_width = max(classifier.decision_rule.interval_half_width, 1e-9)
    distribution = NormalDist(score, half_width / NormalDist().inv_cdf((1 + INTERVAL_COVERAGE) / 2))
    scale = model.scale
    point = scale.round_score(score)
    low, high = point - scale.step / 2, point + scale.step / 2
    upper_cdf = distribution.cdf(math.inf if high > scale.high else high)
    return upper_cdf - distribution.cdf(-math.inf if low < scale.low else low)
