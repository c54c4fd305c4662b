"""The margins and the support vectors of a support vector machine."""

from dataclasses import dataclass, replace

import numpy as np

from ..datasets.tasks import TargetType
from ..estimators.base import SVR_EPSILON, LinearPredictor, Predictor, TrainingSet
from ..estimators.kernel import KernelMachine
from ..serialization.registry import serializable

_SOLVER_TOLERANCE = 1e-3
MAX_SUPPORT_VECTOR_MARGIN = 1 + _SOLVER_TOLERANCE


@serializable("support", margin_widths="widths", is_regression="regression")
@dataclass(frozen=True)
class SupportVectors:
    rows: np.ndarray
    """The row indices of the support vectors in the model's `out_of_fold`, in descending order of slack."""
    margins: np.ndarray
    """For each training instance, its minimum margin over the classes: below 1 inside, below 0 misclassified.

    For regression, its output minus its target. NaN for an instance that undersampling excluded.
    """
    margin_widths: np.ndarray
    """For each class, the margin width 2 / |w|. For regression, the width of the epsilon-insensitive tube."""
    is_regression: bool
    multiclass_margins: np.ndarray | None = None
    """`compute_multiclass_margins` for each training instance; None unless single-label, and in format 1."""

    def permute_instances(self, order: np.ndarray) -> SupportVectors:
        """Return a copy for the training instances permuted by `order`."""
        multiclass_margins = None if self.multiclass_margins is None else self.multiclass_margins[order]
        rows = np.argsort(order)[self.rows]
        return replace(self, rows=rows, margins=self.margins[order], multiclass_margins=multiclass_margins)


def compute_multiclass_margins(outputs: np.ndarray, is_gold: np.ndarray) -> np.ndarray:
    """Return half the difference between the gold class's output and the highest other output of each row.

    It is negative if another class has the highest output. One-vs-rest margins cannot show that, because strong
    regularization makes all outputs negative.
    """
    return np.asarray((outputs[is_gold] - np.where(is_gold, -np.inf, outputs).max(axis=1)) / 2)


def compute_support_vectors(training_set: TrainingSet, predictor: Predictor, instance_count: int) -> SupportVectors:
    """Return the margins of `predictor` on `training_set`, which was sampled from `instance_count` instances."""
    outputs, source_indices = predictor.compute_outputs(training_set.matrix), training_set.source_indices
    is_regression = training_set.target_type is TargetType.REGRESSION
    margins = np.full(instance_count, np.nan)
    if is_regression:
        scores = training_set.targets * training_set.target_scales + training_set.target_means
        margins[source_indices] = (outputs - scores)[:, 0]
        target_scale = np.ravel(training_set.target_scales)[:1]
        margin_widths = 2 * SVR_EPSILON * target_scale
        slack = abs(margins) / target_scale - SVR_EPSILON
    else:
        signed_outputs = outputs * (2 * training_set.targets - 1)
        margins[source_indices] = np.fmin.reduce(np.where(training_set.sample_weights > 0, signed_outputs, np.nan), 1)
        margin_widths = 2 / np.maximum(_compute_weight_norms(predictor), 1e-9)
        slack = 1 - margins
    rows = np.flatnonzero(slack > -_SOLVER_TOLERANCE)
    multiclass_margins = None
    if training_set.target_type is TargetType.MULTICLASS:
        multiclass_margins = np.full(instance_count, np.nan)
        multiclass_margins[source_indices] = compute_multiclass_margins(outputs, training_set.targets == 1)
    sorted_rows = rows[np.argsort(-slack[rows], kind="stable")]
    return SupportVectors(sorted_rows, margins, margin_widths, is_regression, multiclass_margins)


def _compute_weight_norms(predictor: Predictor) -> np.ndarray:
    """Return the norm of each output's weight vector, in the feature space of the kernel."""
    if isinstance(predictor, KernelMachine):
        products = predictor.compute_outputs(predictor.support_vectors.matrix) - predictor.bias
        return np.asarray(np.sqrt(abs((predictor.coefficients * products).sum(axis=0))))
    assert isinstance(predictor, LinearPredictor)
    return np.asarray(np.linalg.norm(predictor.weights, axis=0))
