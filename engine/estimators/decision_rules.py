"""Rules that map a predictor's outputs to predictions with confidences or intervals."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from ..serialization.registry import serializable

INTERVAL_COVERAGE = 0.9
"""The nominal fraction of gold scores that lie within their prediction intervals."""


class Decision(NamedTuple):
    """Arrays with one row per instance. `confidence` is NaN for regression, and `intervals` for classification."""

    predicted: np.ndarray
    confidence: np.ndarray
    intervals: np.ndarray

    @classmethod
    def from_classes(cls, predicted: np.ndarray, confidence: np.ndarray) -> Decision:
        return cls(predicted, confidence, np.full((len(predicted), 2), np.nan))


class DecisionRule(Protocol):
    def decide_outputs(self, outputs: np.ndarray) -> Decision: ...


@serializable("calibration")
@dataclass(frozen=True)
class Calibration:
    """Maps per-class outputs to probabilities by `softmax(outputs * slope + biases)`."""

    slope: float
    biases: np.ndarray

    def compute_probabilities(self, outputs: np.ndarray) -> np.ndarray:
        return np.asarray(np.exp(compute_log_softmax(outputs * self.slope + self.biases)))


@serializable("highest output")
@dataclass(frozen=True)
class ArgmaxRule:
    """Predicts the class with the highest output after adding `offsets`, which favor rare classes."""

    offsets: np.ndarray
    calibration: Calibration

    def compute_probabilities(self, outputs: np.ndarray) -> np.ndarray:
        return self.calibration.compute_probabilities(outputs)

    def decide_outputs(self, outputs: np.ndarray) -> Decision:
        predicted = (outputs + self.offsets).argmax(axis=1)
        return Decision.from_classes(predicted, self.compute_probabilities(outputs)[np.arange(len(outputs)), predicted])


@serializable("threshold")
@dataclass(frozen=True)
class ThresholdRule:
    """Predicts every class whose output exceeds `threshold`. The confidence is that of the exact label set."""

    threshold: float
    at_least_one: bool
    """Whether the class with the highest output is always predicted."""
    calibration: Calibration
    """A binary calibration that all classes share."""

    def select_labels(self, outputs: np.ndarray) -> np.ndarray:
        """Return the binary indicator matrix of the classes predicted from `outputs`."""
        label_mask = outputs > self.threshold
        if self.at_least_one:
            label_mask[np.arange(len(outputs)), outputs.argmax(axis=1)] = True
        return label_mask.astype(np.int8)

    def compute_probabilities(self, outputs: np.ndarray) -> np.ndarray:
        return self.calibration.compute_probabilities(to_binary_logits(outputs))[:, 1].reshape(outputs.shape)

    def decide_outputs(self, outputs: np.ndarray) -> Decision:
        predicted, probabilities = self.select_labels(outputs), self.compute_probabilities(outputs)
        confidence = np.where(predicted, probabilities, 1 - probabilities).prod(axis=1)
        if self.at_least_one:  # Condition on a nonempty label set.
            complements: np.ndarray = 1 - probabilities
            nonempty_probability: np.ndarray = 1 - complements.prod(axis=1)
            confidence /= nonempty_probability.clip(1e-12)
        return Decision.from_classes(predicted, confidence.clip(0, 1))


@serializable("bounded", interval_half_width="reach")
@dataclass(frozen=True)
class ClippedRegression:
    """Predicts the output clipped to `[low, high]`, with an interval estimated from held-out residuals."""

    low: float
    high: float
    interval_half_width: float

    def decide_outputs(self, outputs: np.ndarray) -> Decision:
        scores = outputs[:, 0].clip(self.low, self.high)
        intervals = np.add.outer(scores, [-self.interval_half_width, self.interval_half_width])
        return Decision(scores, np.full(len(scores), np.nan), intervals.clip(self.low, self.high))


def compute_log_softmax(logits: np.ndarray) -> np.ndarray:
    shifted_logits = logits - logits.max(axis=1, keepdims=True)
    return np.asarray(shifted_logits - np.log(np.exp(shifted_logits).sum(axis=1, keepdims=True)))


def to_binary_logits(outputs: np.ndarray) -> np.ndarray:
    """Return one row `(0, output)` per element of `outputs`: the logits of the negative and the positive class."""
    return np.outer(outputs, [0.0, 1.0])
