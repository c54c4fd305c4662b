"""The k-nearest neighbors classifier."""

from dataclasses import dataclass

import numpy as np

from ..datasets.tasks import TargetType
from ..serialization.registry import serializable
from .base import (
    CLASS_KINDS,
    Hyperparameters,
    Learner,
    Matrix,
    SparseRows,
    TrainingSet,
    argsort_by_content,
    split_into_chunks,
)


@serializable("neighbours", training_vectors="vectors", vote_weights="votes")
@dataclass(frozen=True)
class NearestNeighbors:
    """Predicts the weighted vote fraction of each class among the `k` nearest `training_vectors`."""

    k: int
    training_vectors: SparseRows
    targets: np.ndarray
    """Binary indicators of shape (training vectors, classes)."""
    vote_weights: np.ndarray
    """The weight of each element of `targets`."""

    def compute_outputs(self, matrix: Matrix) -> np.ndarray:
        chunks = split_into_chunks(matrix, max(len(self.targets), self.k * self.targets.shape[1]))
        return np.vstack([self._compute_vote_fractions(chunk) for chunk in chunks])

    def _compute_vote_fractions(self, matrix: Matrix) -> np.ndarray:
        # Squared distances without the query's squared norm, which does not affect the ranking.
        distances = self.training_vectors.squared_norms - 2 * self.training_vectors.compute_dot_products(matrix)
        neighbor_indices = np.argpartition(distances, self.k - 1, axis=1)[:, : self.k]
        weights = self.vote_weights[neighbor_indices]
        votes = (weights * self.targets[neighbor_indices]).sum(axis=1)
        return np.asarray(votes / np.maximum(weights.sum(axis=1), 1e-12))


def fit_nearest_neighbors(training_set: TrainingSet, parameters: Hyperparameters) -> NearestNeighbors:
    k = min(int(parameters["k"]), len(training_set.targets))
    weights = training_set.sample_weights
    if training_set.target_type is TargetType.MULTILABEL:
        # A rare label's weight would let one neighbor decide the vote. The threshold already favors rare labels.
        weights = weights > 0
    order = argsort_by_content(training_set.matrix)
    vectors = SparseRows.from_matrix(training_set.matrix[order])
    return NearestNeighbors(k, vectors, training_set.targets[order], weights[order].astype(np.float32))


LEARNERS = (
    Learner(
        "nearest_neighbours",
        "k nearest neighbours",
        CLASS_KINDS,
        fit_nearest_neighbors,
        {"k": (1, 5, 15, 45)},
        slow_instance_count=5000,
        max_instance_count=50_000,
    ),
)
