"""Platt scaling of entity confidences, regularized so that it is stable on a few held-out spans."""

import numpy as np

SpanCalibration = tuple[float, float]
"""The slope and intercept of a linear map of log-odds."""

IDENTITY_CALIBRATION = (1.0, 0.0)
_PRIOR_PRECISIONS = np.array([4.0, 0.25])  # of a Gaussian prior on slope and intercept, centered on the identity
_MIN_SLOPE = 0.05  # preserves the ranking of the spans
_EPSILON = 1e-9


def fit_span_calibration(confidences: np.ndarray, is_correct: np.ndarray) -> SpanCalibration:
    """Return the maximum a posteriori estimate, which is the identity if `confidences` is empty."""
    from scipy.optimize import minimize

    design_matrix = np.column_stack([_compute_log_odds(confidences), np.ones(len(confidences))])

    def compute_loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        log_odds, deviation = design_matrix @ parameters, parameters - IDENTITY_CALIBRATION
        loss = (np.logaddexp(0, log_odds) - is_correct * log_odds).sum() + _PRIOR_PRECISIONS @ deviation**2 / 2
        return loss, (_compute_sigmoid(log_odds) - is_correct) @ design_matrix + _PRIOR_PRECISIONS * deviation

    slope, intercept = minimize(
        compute_loss, IDENTITY_CALIBRATION, jac=True, bounds=[(_MIN_SLOPE, None), (None, None)]
    ).x
    return float(slope), float(intercept)


def apply_calibration(calibration: SpanCalibration, confidences: np.ndarray) -> np.ndarray:
    slope, intercept = calibration
    return _compute_sigmoid(slope * _compute_log_odds(confidences) + intercept)


def compose_calibrations(inner: SpanCalibration, outer: SpanCalibration) -> SpanCalibration:
    return outer[0] * inner[0], outer[0] * inner[1] + outer[1]


def _compute_log_odds(probabilities: np.ndarray) -> np.ndarray:
    clipped = probabilities.astype(float).clip(_EPSILON, 1 - _EPSILON)
    odds: np.ndarray = clipped / (1 - clipped)
    return np.asarray(np.log(odds))


def _compute_sigmoid(log_odds: np.ndarray) -> np.ndarray:
    return np.asarray(0.5 + np.tanh(log_odds / 2) / 2)
