"""Kernel support vector machines. The binary problems of all classes share one precomputed kernel matrix."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ..datasets.tasks import TargetType
from ..serialization.registry import serializable
from .base import (
    CLASS_KINDS,
    REGRESSION_TARGET_TYPES,
    SVR_EPSILON,
    Hyperparameters,
    Hyperplane,
    Learner,
    Matrix,
    SparseRows,
    TrainingSet,
    argsort_by_content,
    compute_squared_norms,
    split_into_chunks,
)

_ROWS_PER_CHUNK = 200


@serializable("kernel")
@dataclass(frozen=True)
class Kernel:
    """`(1 + γ x·y) ^ degree` or, if `degree` is `None`, the radial basis function `exp(-γ |x - y|²)`."""

    gamma: float
    degree: int | None = None

    def __call__(
        self, dot_products: np.ndarray, x_squared_norms: np.ndarray, y_squared_norms: np.ndarray
    ) -> np.ndarray:
        """Return the kernel matrix of the vectors x and y, given their `dot_products` and squared norms."""
        if self.degree is None:
            squared_distances = (x_squared_norms[:, None] + y_squared_norms - 2 * dot_products).clip(0)
            return np.asarray(np.exp(-self.gamma * squared_distances))
        return np.asarray((1 + self.gamma * dot_products) ** self.degree)


@serializable("kernel machine", support_vectors="vectors")
@dataclass(frozen=True)
class KernelMachine:
    """Predicts a weighted sum of the `kernel` values with the `support_vectors`."""

    kernel: Kernel
    support_vectors: SparseRows
    coefficients: np.ndarray
    """The dual coefficients, of shape (support vectors, outputs)."""
    bias: np.ndarray

    def compute_outputs(self, matrix: Matrix) -> np.ndarray:
        chunks = split_into_chunks(matrix, len(self.coefficients))
        return np.vstack([self._compute_kernel_matrix(chunk) @ self.coefficients + self.bias for chunk in chunks])

    def _compute_kernel_matrix(self, matrix: Matrix) -> np.ndarray:
        dot_products = self.support_vectors.compute_dot_products(matrix)
        return self.kernel(dot_products, compute_squared_norms(matrix), self.support_vectors.squared_norms)


def fit_polynomial_svm(training_set: TrainingSet, parameters: Hyperparameters) -> KernelMachine:
    return _fit_kernel_machine(training_set, Kernel(parameters["gamma"], int(parameters["degree"])), parameters["C"])


def fit_rbf_svm(training_set: TrainingSet, parameters: Hyperparameters) -> KernelMachine:
    return _fit_kernel_machine(training_set, Kernel(parameters["gamma"]), parameters["C"])


def _fit_kernel_machine(training_set: TrainingSet, kernel: Kernel, cost: float) -> KernelMachine:
    from sklearn.svm import SVC, SVR

    row_count, squared_norms = len(training_set.targets), compute_squared_norms(training_set.matrix)
    kernel_matrix = np.empty((row_count, row_count))
    for start in range(0, row_count, _ROWS_PER_CHUNK):
        chunk = slice(start, start + _ROWS_PER_CHUNK)
        kernel_matrix[chunk] = kernel(
            training_set.gram_matrix[chunk].astype(float), squared_norms[chunk], squared_norms
        )

    def fit_dual(estimator: Any, targets: np.ndarray, sample_weights: np.ndarray) -> Hyperplane:
        rows = np.flatnonzero(sample_weights)
        submatrix = kernel_matrix if len(rows) == row_count else kernel_matrix[np.ix_(rows, rows)]
        estimator.fit(submatrix, targets[rows], sample_weights[rows])
        return np.bincount(rows[estimator.support_], estimator.dual_coef_[0], row_count), estimator.intercept_

    if training_set.target_type is TargetType.REGRESSION:
        svr = SVR(kernel="precomputed", C=cost, epsilon=SVR_EPSILON)
        hyperplane = fit_dual(svr, training_set.targets[:, 0], training_set.sample_weights[:, 0])
        dual = training_set.build_linear_predictor([hyperplane])
    else:
        dual = training_set.planes(lambda *args: fit_dual(SVC(kernel="precomputed", C=cost), *args), row_count)
    order = argsort_by_content(training_set.matrix)
    support_indices = order[dual.weights[order].any(axis=1)]
    support_vectors = SparseRows.from_matrix(training_set.matrix[support_indices])
    return KernelMachine(kernel, support_vectors, dual.weights[support_indices], dual.bias)


_GRID = {"C": (0.1, 1.0, 10.0, 100.0), "gamma": (0.01, 0.1, 1.0)}
_create_learner = partial(Learner, has_margin=True, slow_instance_count=2000, max_instance_count=10_000)

LEARNERS = (
    _create_learner("polynomial_svm", "Polynomial SVM", CLASS_KINDS, fit_polynomial_svm, _GRID | {"degree": (2,)}),
    _create_learner("rbf_svm", "RBF SVM", CLASS_KINDS, fit_rbf_svm, _GRID),
    _create_learner("rbf_svr", "RBF support vector regression", REGRESSION_TARGET_TYPES, fit_rbf_svm, _GRID),
)
