"""Training of a linear SVM that classifies each item by the features of its context window."""

import warnings
from collections.abc import Sequence

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from ...analysis.window_classifier import DISABLED_CLASS_BIAS, WindowModel
from ...analysis.window_features import AttributeSource, WindowVocabulary
from ...analysis.window_matrix import build_window_matrix
from ...estimators.linear import DUAL_SOLVER_LOCK
from ...utils.ragged import Segments, concatenate_ranges, sizes_to_indptr

MIN_WEIGHT = 0.01
"""The pruning threshold. Smaller weights rarely change a prediction, and account for most of a model's size."""


def build_pooled_matrix(vocabulary: WindowVocabulary, source: AttributeSource, segments: Segments) -> sparse.csr_matrix:
    """Return one row of features per segment, pooled as in `analysis.sentiment.pool_segments`."""
    items, sizes = concatenate_ranges(segments.starts, segments.sizes), segments.sizes
    weights = np.repeat(np.maximum(sizes, 1) ** -0.5, sizes)
    pooling = sparse.csr_matrix((weights, np.arange(len(items)), sizes_to_indptr(sizes)), (len(segments), len(items)))
    return pooling @ build_window_matrix(vocabulary, source, items)


def fit_window_model(
    source: AttributeSource,
    templates: Sequence[str],
    labels: Sequence[str | None],
    cost: float,
    *,
    min_count: int = 2,
    min_weight: float = MIN_WEIGHT,
    classes: Sequence[str] | None = None,
    hash_singletons: bool = False,
) -> WindowModel:
    """Fit on the items of `source` whose entry in `labels` is not None. Set `hash_singletons` for a user's texts."""
    items = np.flatnonzero([label is not None for label in labels])
    vocabulary = WindowVocabulary.fit(source, templates, items, min_count, hash_singletons)
    svm = LinearSVC(C=cost, dual=True, tol=0.1, random_state=0)
    matrix = build_window_matrix(vocabulary, source, items)
    with DUAL_SOLVER_LOCK, warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        svm.fit(matrix, [labels[item] for item in items.tolist()])
    classes = classes or svm.classes_.tolist()
    return WindowModel.from_dense_weights(vocabulary, classes, *extract_class_weights(svm, classes), min_weight)


def extract_class_weights(
    model: LinearSVC | LogisticRegression, classes: Sequence[str]
) -> tuple[np.ndarray, np.ndarray]:
    """Return a weight column and a bias for each of `classes`. One that `model` lacks is never predicted."""
    factors = np.array([-0.5, 0.5]) if len(model.classes_) == 2 else 1  # A binary model stores only the difference.
    weights, bias = np.zeros((model.n_features_in_, len(classes))), np.full(len(classes), DISABLED_CLASS_BIAS)
    fitted_columns = [classes.index(name) for name in model.classes_]
    weights[:, fitted_columns], bias[fitted_columns] = model.coef_.T * factors, model.intercept_ * factors
    return weights, bias
