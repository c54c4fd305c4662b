"""Decision trees and random forests."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..datasets.tasks import TargetType
from ..domain import SoftmarginError
from ..serialization.registry import serializable
from .base import CLASS_KINDS, Hyperparameters, Learner, Matrix, TrainingSet, split_into_chunks

_MAX_VOTES_PER_INSTANCE = 10_000_000


@serializable("forest")
@dataclass(frozen=True)
class Forest:
    """The nodes of all trees in flat arrays. The output is the mean `values` of the leaves that an instance reaches."""

    roots: np.ndarray
    features: np.ndarray
    thresholds: np.ndarray
    children: np.ndarray
    """For each node, its children for values up to and above its threshold. A leaf's entries are at most its index."""
    values: np.ndarray

    def __post_init__(self) -> None:
        tree_count, class_count = len(self.roots), self.values.shape[1]
        if tree_count * class_count > _MAX_VOTES_PER_INSTANCE:
            raise SoftmarginError(
                f"The forest has too many trees ({tree_count:,}) for {class_count:,} classes; reduce “trees”."
            )

    def compute_outputs(self, matrix: Matrix) -> np.ndarray:
        used_features, node_columns = np.unique(self.features, return_inverse=True)
        vote_count = len(self.roots) * self.values.shape[1]
        chunks = split_into_chunks(matrix[:, used_features], max(len(used_features), vote_count))
        # scikit-learn's trees compare feature values in float32.
        return np.vstack([self._traverse_trees(chunk.astype(np.float32).toarray(), node_columns) for chunk in chunks])

    def _traverse_trees(self, rows: np.ndarray, node_columns: np.ndarray) -> np.ndarray:
        """Return the mean leaf values of `rows`. `node_columns` is the column of `rows` that each node tests."""
        nodes = np.tile(self.roots, len(rows))
        active_paths = np.arange(len(nodes))
        while len(active_paths):
            current_nodes = nodes[active_paths]
            feature_values = rows[active_paths // len(self.roots), node_columns[current_nodes]]
            next_nodes = self.children[current_nodes, (feature_values > self.thresholds[current_nodes]).astype(int)]
            is_internal = next_nodes > current_nodes
            active_paths = active_paths[is_internal]
            nodes[active_paths] = next_nodes[is_internal]
        means: np.ndarray = self.values[nodes.reshape(len(rows), len(self.roots))].mean(axis=1, dtype=float)
        return means


@serializable("forests")
@dataclass(frozen=True)
class OneVsRestForest:
    """One forest per output."""

    forests: list[Forest]

    def compute_outputs(self, matrix: Matrix) -> np.ndarray:
        return np.hstack([forest.compute_outputs(matrix) for forest in self.forests])


def fit_decision_tree(training_set: TrainingSet, parameters: Hyperparameters) -> Forest | OneVsRestForest:
    from sklearn.tree import DecisionTreeClassifier

    def fit_trees(targets: np.ndarray, sample_weights: np.ndarray) -> list[Any]:
        tree = DecisionTreeClassifier(min_samples_leaf=int(parameters["leaf size"]), random_state=training_set.seed)
        return [tree.fit(training_set.matrix, targets, sample_weights)]

    return _build_predictor(training_set, fit_trees)


def fit_random_forest(training_set: TrainingSet, parameters: Hyperparameters) -> Forest | OneVsRestForest:
    from sklearn.ensemble import RandomForestClassifier

    def fit_trees(targets: np.ndarray, sample_weights: np.ndarray) -> list[Any]:
        forest = RandomForestClassifier(
            int(parameters["trees"]), min_samples_leaf=int(parameters["leaf size"]), random_state=training_set.seed
        )
        return list(forest.fit(training_set.matrix, targets, sample_weights).estimators_)

    return _build_predictor(training_set, fit_trees)


def _build_predictor(
    training_set: TrainingSet, fit_trees: Callable[[np.ndarray, np.ndarray], list[Any]]
) -> Forest | OneVsRestForest:
    """Call `fit_trees(targets, sample_weights)` once for multiclass targets, and once per class for multilabel ones."""
    if training_set.target_type is TargetType.MULTICLASS:
        class_to_output = np.eye(training_set.targets.shape[1])[training_set.targets.any(axis=0)]
        return _convert_trees(fit_trees(training_set.class_indices, training_set.sample_weights[:, 0]), class_to_output)

    def fit_binary(targets: np.ndarray, sample_weights: np.ndarray) -> Forest:
        return _convert_trees(fit_trees(targets, sample_weights), np.array([[0], [1]]))

    return OneVsRestForest(training_set.fit_one_vs_rest(fit_binary, _create_constant_forest))


def _convert_trees(estimators: list[Any], class_to_output: np.ndarray) -> Forest:
    """Convert scikit-learn's `estimators`. The matrix `class_to_output` maps their classes to the output columns."""
    trees = [estimator.tree_ for estimator in estimators]
    roots = np.cumsum([0] + [tree.node_count for tree in trees[:-1]])
    children = [
        np.column_stack([tree.children_left, tree.children_right]) + root
        for tree, root in zip(trees, roots, strict=True)
    ]
    return Forest(
        roots,
        np.concatenate([tree.feature for tree in trees]).clip(0).astype(np.int32),
        np.concatenate([tree.threshold for tree in trees]),
        np.concatenate(children).astype(np.int32),
        np.concatenate([tree.value[:, 0] @ class_to_output for tree in trees]).astype(np.float32),
    )


def _create_constant_forest(sign: float) -> Forest:
    """Return a single leaf whose output is 1 if `sign` is 1, and 0 if it is -1."""
    return Forest(np.zeros(1, int), np.zeros(1, int), np.zeros(1), np.zeros((1, 2), int), np.full((1, 1), max(sign, 0)))


_TREE_GRID = {"leaf size": (1, 5, 20)}
_FOREST_GRID = {"trees": (100,), "leaf size": (1, 3)}

LEARNERS = (
    Learner("decision_tree", "Decision tree", CLASS_KINDS, fit_decision_tree, _TREE_GRID, slow_instance_count=5000),
    Learner("random_forest", "Random forest", CLASS_KINDS, fit_random_forest, _FOREST_GRID, slow_instance_count=2000),
)
