"""Learners that produce a `LinearPredictor`."""

import math
import threading
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from ..datasets.tasks import TargetType
from .base import (
    CLASS_KINDS,
    REGRESSION_TARGET_TYPES,
    SVR_EPSILON,
    Hyperparameters,
    Hyperplane,
    Learner,
    LinearPredictor,
    Matrix,
    TrainingSet,
    compute_squared_norms,
)

DUAL_SOLVER_LOCK = threading.Lock()
"""liblinear's dual solvers share one global random state, so concurrent fits would be nondeterministic."""

_PRIMAL_TOLERANCE, _DUAL_TOLERANCE = 5e-3, 0.05
_MAX_MERGED_RATE = 5e-3
_MIN_PASS_COUNT = 20


def fit_linear_svm(training_set: TrainingSet, parameters: Hyperparameters) -> LinearPredictor:
    matrix = training_set.matrix
    return training_set.planes(partial(_fit_binary_svm, matrix, parameters["C"]), matrix.shape[1])


def fit_relevance_svm(training_set: TrainingSet, parameters: Hyperparameters) -> LinearPredictor:
    """Fit one SVM per class, with the features weighted by their relevance frequency (Lan et al., 2009)."""
    matrix, occurrences = training_set.matrix, (training_set.matrix > 0).T.astype(float)

    def fit_binary(targets: np.ndarray, sample_weights: np.ndarray) -> Hyperplane:
        positive_counts, negative_counts = (
            occurrences @ ((targets == target) & (sample_weights > 0)) for target in (1, 0)
        )
        factors = np.log2(2 + positive_counts / np.maximum(negative_counts, 1))
        weighted_data = matrix.data * factors[matrix.indices]
        weighted_matrix = type(matrix)((weighted_data, matrix.indices, matrix.indptr), matrix.shape)
        weights, bias = _fit_binary_svm(weighted_matrix, parameters["C"], targets, sample_weights)
        return weights * factors, bias

    hyperplanes = training_set.fit_one_vs_rest(fit_binary, lambda bias: (np.zeros(matrix.shape[1]), bias))
    return training_set.build_linear_predictor(hyperplanes)


def _fit_binary_svm(matrix: Matrix, cost: float, targets: np.ndarray, sample_weights: np.ndarray) -> Hyperplane:
    """Use the primal solver. It needs no `DUAL_SOLVER_LOCK`, and threading offsets the dual solver's higher speed."""
    from sklearn.svm import LinearSVC

    svm = LinearSVC(C=cost, dual=False, tol=_PRIMAL_TOLERANCE, random_state=0).fit(matrix, targets, sample_weights)
    return svm.coef_, svm.intercept_


def fit_linear_svr(training_set: TrainingSet, parameters: Hyperparameters) -> LinearPredictor:
    """Fit one SVR per output with the dual solver, which is four times as fast as the primal one for regression."""
    from sklearn.svm import LinearSVR

    options = {"epsilon": SVR_EPSILON, "loss": "squared_epsilon_insensitive", "dual": True, "tol": _DUAL_TOLERANCE}

    def fit_output(targets: np.ndarray) -> Hyperplane:
        svr = LinearSVR(C=parameters["C"], random_state=training_set.seed, **options)
        with DUAL_SOLVER_LOCK:
            svr.fit(training_set.matrix, targets, training_set.sample_weights[:, 0].copy())
        return svr.coef_, svr.intercept_

    return training_set.build_linear_predictor([fit_output(targets) for targets in training_set.targets.T])


def compute_sgd_pass_count(rate: float, epoch_count: int) -> int:
    """Return the number of passes that is equivalent to `epoch_count` epochs at the learning `rate`.

    Far below `_MAX_MERGED_RATE`, fewer passes at a proportionally higher rate give the same model.
    """
    return min(epoch_count, max(math.ceil(round(epoch_count * rate / _MAX_MERGED_RATE, 9)), _MIN_PASS_COUNT))


def fit_sgd(training_set: TrainingSet, parameters: Hyperparameters) -> LinearPredictor:
    from sklearn.linear_model import SGDRegressor

    pass_count = compute_sgd_pass_count(parameters["rate"], int(parameters["epochs"]))
    rate = parameters["rate"] * (parameters["epochs"] / pass_count)
    # An update that overshoots its instance's target can cause divergence, so the sample weights are capped.
    max_weights = 1 / (rate * (compute_squared_norms(training_set.matrix) + 1))
    sample_weights = np.minimum(training_set.sample_weights[:, 0], max_weights)
    sgd = SGDRegressor(
        alpha=parameters["regularisation"],
        learning_rate="constant",
        eta0=rate,
        max_iter=pass_count,
        tol=None,
        average=max(1, pass_count * len(sample_weights) // 2),  # Averaging the second half reduces the update noise.
        random_state=training_set.seed,
    )
    sgd.fit(training_set.matrix, training_set.targets[:, 0], sample_weight=sample_weights)
    return training_set.build_linear_predictor([(sgd.coef_, sgd.intercept_)])


def fit_ridge(training_set: TrainingSet, parameters: Hyperparameters) -> LinearPredictor:
    from sklearn.linear_model import Ridge

    ridge = Ridge(parameters["regularisation"], solver="sparse_cg")
    ridge.fit(training_set.matrix, training_set.targets[:, 0], training_set.sample_weights[:, 0])
    return training_set.build_linear_predictor([(ridge.coef_, ridge.intercept_)])


def fit_naive_bayes(training_set: TrainingSet, parameters: Hyperparameters) -> LinearPredictor:
    from sklearn.naive_bayes import MultinomialNB

    counts = training_set.matrix.maximum(0)

    def fit_log_probabilities(targets: np.ndarray, sample_weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        estimator = MultinomialNB(alpha=parameters["smoothing"]).fit(counts, targets, sample_weights)
        return estimator.feature_log_prob_, estimator.class_log_prior_

    return replace(_fit_discriminant(training_set, fit_log_probabilities), rectified=True)


def fit_rocchio(training_set: TrainingSet, parameters: Hyperparameters) -> LinearPredictor:
    """Fit a nearest centroid classifier. scikit-learn's densifies the matrix, which is too large for text features."""

    def fit_centroids(targets: np.ndarray, sample_weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        class_weights = (targets[:, None] == np.unique(targets)) * sample_weights[:, None]
        centroids = (training_set.matrix.T @ (class_weights / class_weights.sum(axis=0))).T
        return 2 * centroids, -(centroids**2).sum(axis=1)

    return _fit_discriminant(training_set, fit_centroids)


def _fit_discriminant(
    training_set: TrainingSet, fit_scores: Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]
) -> LinearPredictor:
    """Build a predictor from `fit_scores(targets, sample_weights)`, which returns weights and a bias per present class.

    For multilabel targets, each output is the difference between the scores of a class and of its complement.
    """

    def fit_binary(targets: np.ndarray, sample_weights: np.ndarray) -> Hyperplane:
        weights, biases = fit_scores(targets, sample_weights)
        return weights[1] - weights[0], biases[1] - biases[0]

    if training_set.target_type is TargetType.MULTILABEL:
        return training_set.planes(fit_binary, training_set.matrix.shape[1])
    weights, biases = fit_scores(training_set.class_indices, training_set.sample_weights[:, 0])
    centered_predictor = LinearPredictor((weights - weights.mean(axis=0)).T.astype(np.float32), biases - biases.mean())
    return training_set.expand_to_all_classes(centered_predictor)


_NAIVE_BAYES_GRID = {"smoothing": (0.001, 0.01, 0.1, 1.0)}
_SGD_GRID = {"regularisation": (1e-5, 1e-4, 1e-3, 1e-2), "rate": (0.01, 0.05, 0.2), "epochs": (5, 10, 20, 50, 100)}
_RIDGE_GRID = {"regularisation": (0.01, 0.1, 1.0, 10.0)}
_create_svm_learner = partial(Learner, grid={"C": (0.01, 0.1, 1.0, 10.0)}, refined_parameter="C", has_margin=True)

LEARNERS = (
    _create_svm_learner("linear_svm", "Linear SVM", CLASS_KINDS, fit_linear_svm),
    _create_svm_learner(
        "ordinal_svm", "SVM for ordered classes", (TargetType.MULTICLASS,), fit_linear_svr, ordinal=True
    ),
    _create_svm_learner("relevance_svm", "Linear SVM with relevance weights", CLASS_KINDS, fit_relevance_svm),
    Learner("naive_bayes", "Naive Bayes", CLASS_KINDS, fit_naive_bayes, _NAIVE_BAYES_GRID, "smoothing"),
    Learner("rocchio", "Rocchio", CLASS_KINDS, fit_rocchio),
    Learner("sgd", "SGD linear regression", REGRESSION_TARGET_TYPES, fit_sgd, _SGD_GRID, "regularisation"),
    _create_svm_learner("svr", "Support vector regression", REGRESSION_TARGET_TYPES, fit_linear_svr),
    Learner("ridge", "Ridge", REGRESSION_TARGET_TYPES, fit_ridge, _RIDGE_GRID, "regularisation"),
)
