"""Semi-supervised classification: soft pseudo-labels for unlabeled rows, and a linear SVM that learns from them."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from .base import LinearPredictor, Matrix
from .decision_rules import compute_log_softmax

_EM_ITERATION_COUNT = 2
_EM_UNLABELED_WEIGHT = 0.15
_COVARIANCE_SHRINKAGE = 0.7
_INVERSE_TEMPERATURE = 5.0  # Applies to standardized scores.
_BALANCING_STRENGTH = 0.7  # 0 ignores the expected class fractions, and 1 enforces them.
_BALANCING_ITERATION_COUNT = 20
_CLASS_PSEUDO_COUNT = 4
_SVM_COST = 0.2
_SVM_UNLABELED_WEIGHT = 0.3
_SVM_ITERATION_COUNT = 30
_EPSILON = 1e-9


@dataclass(frozen=True)
class SelfTrainingSet:
    """Feature matrices with rows of about unit norm. All are float32, and either all dense or all sparse."""

    prototypes: Matrix
    """One row per class, derived from its definition."""
    labeled: Matrix
    gold: np.ndarray
    """1, 0 or `MISSING_INDEX` per row of `labeled` and class."""
    unlabeled: Matrix
    prototype_weight: float = 1.0
    """The sample weight of a prototype, relative to that of one labeled row."""

    def fit_svm(self) -> LinearPredictor:
        """Fit one SVM per class on the prototypes, the labeled rows and the pseudo-labeled rows."""
        class_count = self.gold.shape[1]
        gold = np.vstack([np.eye(class_count), self.gold])
        probabilities = self._compute_pseudo_labels()
        row_weights = _SVM_UNLABELED_WEIGHT * probabilities.max(axis=1, keepdims=True)
        probabilities = probabilities[:, :class_count]
        # Negatives outnumber positives by the class count; the factor compensates for part of that.
        positive_weights = np.vstack([gold == 1, row_weights * probabilities]) * class_count**0.5
        negative_weights = np.vstack([gold == 0, row_weights * (1 - probabilities)])
        positive_weights[:class_count] *= self.prototype_weight
        return fit_soft_label_svm(self.stack_rows(), positive_weights, negative_weights, _SVM_COST)

    def stack_rows(self) -> Matrix:
        return _stack_rows(self.prototypes, self.labeled, self.unlabeled)

    def _compute_pseudo_labels(self) -> np.ndarray:
        """Return the class probabilities of `unlabeled`, plus a column for no class if a labeled row has none.

        They start from the cosine to each class's centroid. Dense rows then refine them by expectation maximization
        with linear discriminant analysis, which sparse rows have too many columns for.
        """
        memberships = np.vstack([self.prototype_weight * np.eye(self.gold.shape[1]), self.gold == 1])
        has_no_class = np.append(np.zeros(self.gold.shape[1], bool), ~self.gold.any(axis=1))
        if has_no_class.any():
            memberships = np.column_stack([memberships, has_no_class])
        if not self.unlabeled.shape[0]:
            return memberships[:0]
        memberships = memberships.astype(np.float32)
        counts = memberships.sum(axis=0)
        label_counts = memberships[self.gold.shape[1] :].sum(axis=0)
        smoothed_counts = label_counts + _CLASS_PSEUDO_COUNT
        fractions = smoothed_counts / smoothed_counts.sum()
        sums = _stack_rows(self.prototypes, self.labeled).T @ memberships
        # Without centering, sparse rows would resemble the classes with the most labels through their common words.
        mean_row = np.asarray(self.unlabeled.mean(axis=0)).ravel()
        sums -= np.outer(mean_row, label_counts)
        centroids = sums / np.linalg.norm(sums, axis=0).clip(_EPSILON)
        probabilities = _compute_balanced_probabilities(self.unlabeled @ centroids, fractions)
        if sparse.issparse(self.unlabeled):
            return probabilities
        second_moments = self.unlabeled.T @ self.unlabeled
        for _ in range(_EM_ITERATION_COUNT):
            soft_sums, soft_counts = self.unlabeled.T @ probabilities, probabilities.sum(axis=0) + _EPSILON
            means = (sums + _EM_UNLABELED_WEIGHT * soft_sums) / (counts + _EM_UNLABELED_WEIGHT * soft_counts)
            scatter = second_moments - (soft_sums / soft_counts) @ soft_sums.T
            weights = _solve_shrunk(scatter, means)
            biases = -(means * weights).sum(axis=0) / 2
            probabilities = _compute_balanced_probabilities(self.unlabeled @ weights + biases, fractions)
        return probabilities


def fit_soft_label_svm(
    matrix: Matrix, positive_weights: np.ndarray, negative_weights: np.ndarray, cost: float
) -> LinearPredictor:
    """Fit an L2-regularized SVM with the squared hinge loss for each column of the weights, which have a row per row.

    A row can be both a positive and a negative. `LinearSVC` would need a copy of each row and a fit per class for that;
    here all classes share each matrix product. The bias is not regularized.
    """
    from scipy.optimize import minimize

    positive_costs, negative_costs = (np.float32(cost * weights) for weights in (positive_weights, negative_weights))
    initial_parameters = np.zeros((matrix.shape[1] + 1, positive_weights.shape[1]))
    positive_totals, negative_totals = positive_weights.sum(axis=0), negative_weights.sum(axis=0)
    initial_parameters[-1] = (positive_totals - negative_totals) / (positive_totals + negative_totals)

    def split_parameters(parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rows = parameters.reshape(initial_parameters.shape).astype(np.float32)
        return rows[:-1], rows[-1]

    def compute_loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        weights, biases = split_parameters(parameters)
        outputs = matrix @ weights + biases
        positive_slacks, negative_slacks = (1 - outputs).clip(0), (1 + outputs).clip(0)
        positive_terms, negative_terms = positive_costs * positive_slacks, negative_costs * negative_slacks
        hinge_loss = np.vdot(positive_terms, positive_slacks) + np.vdot(negative_terms, negative_slacks)
        output_gradient = 2 * (negative_terms - positive_terms)
        gradient = np.append(weights + matrix.T @ output_gradient, output_gradient.sum(axis=0))
        return float(np.vdot(weights, weights) / 2 + hinge_loss), gradient.astype(float)

    options = {"maxiter": _SVM_ITERATION_COUNT, "maxcor": 5}
    solution = minimize(compute_loss, initial_parameters.ravel(), jac=True, method="L-BFGS-B", options=options)
    weights, biases = split_parameters(solution.x)
    return LinearPredictor(weights, biases.astype(float))


def compute_score_deviation(scores: np.ndarray) -> float:
    """Return the positive root mean square deviation of `scores` from the means of their rows."""
    return max(float(scores.var(axis=1).mean()) ** 0.5, _EPSILON)


def _compute_balanced_probabilities(scores: np.ndarray, fractions: np.ndarray) -> np.ndarray:
    """Return the softmax of `scores`, with class factors that move the column means toward `fractions` (Sinkhorn)."""
    logits = scores.astype(float) * _INVERSE_TEMPERATURE / compute_score_deviation(scores)
    kernel, factors = np.exp(compute_log_softmax(logits)), np.ones(len(fractions))
    for _ in range(_BALANCING_ITERATION_COUNT):
        inverse_row_sums = 1 / (kernel @ factors)
        column_means = inverse_row_sums @ kernel / len(kernel)
        factors = (fractions / column_means.clip(_EPSILON)) ** _BALANCING_STRENGTH
    kernel *= factors
    kernel /= kernel.sum(axis=1, keepdims=True)
    kernel[kernel < _EPSILON] = 0  # Subnormal float32 values would slow down the matrix products.
    probabilities: np.ndarray = kernel.astype(np.float32)
    return probabilities


def _solve_shrunk(scatter: np.ndarray, means: np.ndarray) -> np.ndarray:
    """Return the discriminant directions for `means`, with `scatter` shrunk toward a multiple of the identity."""
    mean_variance = max(float(scatter.diagonal().mean()), 1e-6)
    covariance = scatter * ((1 - _COVARIANCE_SHRINKAGE) / mean_variance)
    covariance[np.diag_indices_from(covariance)] += _COVARIANCE_SHRINKAGE
    return np.asarray(np.linalg.solve(covariance, means))


def _stack_rows(*matrices: Matrix) -> Matrix:
    return sparse.vstack(matrices, format="csr") if sparse.issparse(matrices[0]) else np.vstack(matrices)
