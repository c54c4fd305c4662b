"""The learner and predictor interfaces, the training set, and the building blocks that several algorithms share."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from scipy.sparse import csr_array

from ..datasets.balancing import balance_classes
from ..datasets.options import Balancing
from ..datasets.tasks import TargetType
from ..serialization.registry import serializable

MISSING_INDEX = -1
"""The sentinel for a missing class index or offset."""

Matrix = Any
"""A scipy CSR matrix of shape (instances, features)."""

Hyperparameters = Mapping[str, float]

type Hyperplane = tuple[np.ndarray, float]
"""A weight vector and a bias."""

CLASS_KINDS = (TargetType.MULTICLASS, TargetType.MULTILABEL, TargetType.SPANS)
"""The target types of a classifier."""
REGRESSION_TARGET_TYPES = (TargetType.REGRESSION,)
SVR_EPSILON = 0.1
"""The half-width of the epsilon-insensitive loss, in standard deviations of the target."""

_MAX_CHUNK_ELEMENT_COUNT = 4_000_000


class Predictor(Protocol):
    def compute_outputs(self, matrix: Matrix) -> np.ndarray:
        """Return one row per row of `matrix`, with one column per class or a single column for regression."""


@serializable("sparse rows", indptr="bounds", indices="columns", column_count="width")
@dataclass(frozen=True)
class SparseRows:
    """A serializable CSR matrix, for the training instances that a predictor stores."""

    values: np.ndarray
    indices: np.ndarray
    indptr: np.ndarray
    column_count: int

    @classmethod
    def from_matrix(cls, matrix: Matrix) -> SparseRows:
        return cls(matrix.data, matrix.indices, matrix.indptr, matrix.shape[1])

    @cached_property
    def matrix(self) -> Matrix:
        matrix = csr_array((self.values, self.indices, self.indptr), shape=(len(self.indptr) - 1, self.column_count))
        matrix.check_format()  # scipy's products do not check bounds, and a model file's indices are untrusted.
        return matrix

    def compute_dot_products(self, matrix: Matrix) -> np.ndarray:
        """Return `matrix @ self.matrix.T` as a dense array."""
        is_dense_column, dense_block, sparse_block = self._transposed_blocks
        products: np.ndarray = matrix[:, is_dense_column].toarray() @ dense_block
        products += (matrix[:, ~is_dense_column] @ sparse_block).toarray()
        return products

    @cached_property
    def _transposed_blocks(self) -> tuple[np.ndarray, np.ndarray, Matrix]:
        """A mask of the columns that are over 10% nonzero, those columns transposed, and the others transposed.

        Multiplying the former as a dense array is many times faster.
        """
        is_dense_column = np.bincount(self.matrix.indices, minlength=self.column_count) > self.matrix.shape[0] / 10
        return is_dense_column, self.matrix[:, is_dense_column].toarray().T, self.matrix[:, ~is_dense_column].T.tocsr()

    @cached_property
    def squared_norms(self) -> np.ndarray:
        return compute_squared_norms(self.matrix)


def argsort_by_content(matrix: Matrix) -> np.ndarray:
    """Return a row order that depends only on the values of `matrix`, so that stored rows hide the corpus order."""
    return np.argsort(matrix @ np.random.default_rng(0).random(matrix.shape[1]), kind="stable")


def compute_squared_norms(matrix: Matrix) -> np.ndarray:
    return np.asarray(matrix.power(2).sum(axis=1)).ravel()


def split_into_chunks(matrix: Matrix, result_column_count: int) -> list[Matrix]:
    """Split the rows of `matrix`, so that a dense result with `result_column_count` columns per chunk stays small."""
    chunk_size = max(1, _MAX_CHUNK_ELEMENT_COUNT // max(result_column_count, 1))
    return [matrix[start : start + chunk_size] for start in range(0, max(matrix.shape[0], 1), chunk_size)]


@serializable("linear")
@dataclass(frozen=True)
class LinearPredictor:
    weights: np.ndarray
    """An array of shape (features, outputs)."""
    bias: np.ndarray
    rectified: bool = False
    """Whether negative feature values are clipped to 0, as naive Bayes requires."""

    def transform_inputs(self, matrix: Matrix) -> Matrix:
        """Return the values of `matrix` as they are multiplied by `weights`."""
        return matrix.maximum(0) if self.rectified else matrix

    def compute_outputs(self, matrix: Matrix) -> np.ndarray:
        outputs: np.ndarray = self.transform_inputs(matrix) @ self._float64_weights + self.bias
        return outputs

    def compose_with(self, next_layer: LinearPredictor) -> LinearPredictor:
        """Return a predictor that is equivalent to applying `next_layer` to the outputs of this one."""
        weights = (self.weights @ next_layer.weights).astype(np.float32)
        return LinearPredictor(weights, next_layer.compute_outputs(self.bias), self.rectified)

    @cached_property
    def _float64_weights(self) -> np.ndarray:
        return np.ascontiguousarray(self.weights, np.float64)


@dataclass(frozen=True)
class TrainingSet:
    """Balanced training instances. `targets` and `sample_weights` have the shape (instances, outputs)."""

    target_type: TargetType
    matrix: Matrix
    source_indices: np.ndarray
    """The index of each row before balancing."""
    targets: np.ndarray
    """Binary class indicators, or standardized regression targets."""
    sample_weights: np.ndarray
    seed: int
    target_means: np.ndarray | float = 0.0
    target_scales: np.ndarray | float = 1.0

    @classmethod
    def from_multiclass(
        cls, matrix: Matrix, gold: np.ndarray, class_count: int, balancing: Balancing, seed: int
    ) -> TrainingSet:
        """Create a training set from `gold`, which has one class index per row of `matrix`."""
        rows, weights = balance_classes(gold, balancing, seed)
        targets = (gold[rows, None] == np.arange(class_count)).astype(np.int8)
        return cls(TargetType.MULTICLASS, matrix[rows], rows, targets, np.tile(weights[:, None], class_count), seed)

    @classmethod
    def from_multilabel(cls, matrix: Matrix, gold: np.ndarray, balancing: Balancing, seed: int) -> TrainingSet:
        """Create a training set from `gold`, which has 1, 0 or `MISSING_INDEX` per instance and class.

        Each class is balanced separately against the rest, so resampling and missing labels are encoded as weights.
        """
        sample_weights = np.zeros(gold.shape)
        for column, labels in enumerate(gold.T):
            if len(labeled_rows := np.flatnonzero(labels != MISSING_INDEX)):
                rows, weights = balance_classes(labels[labeled_rows], balancing, seed)
                sample_weights[:, column] = np.bincount(labeled_rows[rows], weights, len(gold))
        targets = (gold == 1).astype(np.int8)
        return cls(TargetType.MULTILABEL, matrix, np.arange(len(gold)), targets, sample_weights, seed)

    @classmethod
    def from_regression(
        cls, matrix: Matrix, gold: np.ndarray, strata: np.ndarray, balancing: Balancing, seed: int
    ) -> TrainingSet:
        """Create a training set from `gold`, which has the shape (instances, outputs). It is balanced by `strata`."""
        rows, weights = balance_classes(strata, balancing, seed)
        targets = gold[rows]
        means, scales = np.average(targets, 0, weights), np.maximum(targets.std(axis=0), 1e-9)
        sample_weights = np.tile(weights[:, None], gold.shape[1])
        standardized_targets = (targets - means) / scales
        return cls(TargetType.REGRESSION, matrix[rows], rows, standardized_targets, sample_weights, seed, means, scales)

    @property
    def class_indices(self) -> np.ndarray:
        """The class of each row of a multiclass training set."""
        return np.asarray(self.targets.argmax(axis=1))

    @cached_property
    def gram_matrix(self) -> np.ndarray:
        """The dot products of all pairs of rows. They dominate a kernel fit and are independent of its parameters."""
        rows = SparseRows.from_matrix(self.matrix)
        chunks = split_into_chunks(self.matrix, len(self.source_indices))
        return np.vstack([rows.compute_dot_products(chunk).astype(np.float32) for chunk in chunks])

    def expand_to_all_classes(self, predictor: LinearPredictor) -> LinearPredictor:
        """Add the constant output -1 for each class without instances, as can occur in a fold.

        `predictor` has one output per present class. Its outputs sum to 0, so an added class is never predicted.
        """
        is_present = np.asarray(self.targets.any(axis=0))
        weights, bias = np.zeros((len(predictor.weights), len(is_present)), np.float32), np.full(len(is_present), -1.0)
        weights[:, is_present], bias[is_present] = predictor.weights, predictor.bias
        return LinearPredictor(weights, bias)

    def fit_one_vs_rest[T](
        self, fit_binary: Callable[[np.ndarray, np.ndarray], T], create_constant: Callable[[float], T]
    ) -> list[T]:
        """Return `fit_binary(targets, sample_weights)` for each output.

        An output with only positive or only negative instances gets `create_constant(1.0)` or `create_constant(-1.0)`.
        """
        results = []
        for targets, sample_weights in zip(self.targets.T, self.sample_weights.T, strict=True):
            present_targets = np.unique(targets[sample_weights > 0])
            if len(present_targets) == 2:
                results.append(fit_binary(targets, sample_weights.copy()))
            else:
                results.append(create_constant(1.0 if present_targets.any() else -1.0))
        return results

    def planes(self, fit_binary: Callable[[np.ndarray, np.ndarray], Hyperplane], feature_count: int) -> LinearPredictor:
        """Fit one hyperplane per class against the rest. Two exclusive classes share one fit.

        Args:
            fit_binary: Takes binary targets and sample weights, and returns a weight vector and a bias.
            feature_count: The length of the weight vectors.

        Returns:
            The predictor with one output per class.
        """
        if self.target_type is TargetType.MULTICLASS and self.targets.shape[1] == 2 and self.targets.any(axis=0).all():
            weights, bias = fit_binary(self.targets[:, 1], self.sample_weights[:, 1].copy())
            return self.build_linear_predictor([(-weights, -bias), (weights, bias)])
        hyperplanes = self.fit_one_vs_rest(fit_binary, lambda bias: (np.zeros(feature_count), bias))
        return self.build_linear_predictor(hyperplanes)

    def build_linear_predictor(self, hyperplanes: Sequence[Hyperplane]) -> LinearPredictor:
        """Return the predictor with one output per entry of `hyperplanes`, undoing the target standardization."""
        weight_matrix = np.column_stack([weights.ravel() for weights, _ in hyperplanes]) * self.target_scales
        biases = np.hstack([bias for _, bias in hyperplanes]) * self.target_scales + self.target_means
        return LinearPredictor(weight_matrix.astype(np.float32), biases)


@dataclass(frozen=True)
class Learner:
    """A learning algorithm. A module of this package registers it by listing it in `LEARNERS`."""

    name: str
    """The name in recipes and on the command line."""
    title: str
    target_types: tuple[TargetType, ...]
    fit: Callable[[TrainingSet, Hyperparameters], Predictor]
    """Must be deterministic, also when several fits run in concurrent threads."""
    grid: Mapping[str, tuple[float, ...]] = field(default_factory=dict)
    """The values of each hyperparameter that tuning tries. `int` values restrict a hyperparameter to integers."""
    refined_parameter: str | None = None
    """The hyperparameter that gets a finer search around its best order of magnitude."""
    ordinal: bool = False
    """Whether it regresses an instance's rank and extremity, which fitted thresholds map to ordered classes."""
    has_margin: bool = False
    slow_instance_count: int | None = None
    """The number of training instances from which training counts as slow."""
    max_instance_count: int | None = None
    """The maximum number of training instances."""
