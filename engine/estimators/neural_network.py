"""A multilayer perceptron with one hidden ReLU layer."""

from dataclasses import dataclass

import numpy as np

from ..datasets.tasks import TargetType
from ..domain import SoftmarginError
from ..serialization.registry import serializable
from .base import CLASS_KINDS, Hyperparameters, Learner, LinearPredictor, Matrix, TrainingSet, split_into_chunks

_MAX_INPUT_COUNT = 20_000  # Each step updates every weight, so an unbounded vocabulary would take quadratic time.


@serializable("network", hidden_layer="hidden", output_layer="last")
@dataclass(frozen=True)
class NeuralNetwork:
    hidden_layer: LinearPredictor
    output_layer: LinearPredictor

    def compute_outputs(self, matrix: Matrix) -> np.ndarray:
        chunks = split_into_chunks(matrix, len(self.hidden_layer.bias))
        activations = (np.maximum(self.hidden_layer.compute_outputs(chunk), 0) for chunk in chunks)
        return np.vstack(list(map(self.output_layer.compute_outputs, activations)))


def fit_neural_network(training_set: TrainingSet, parameters: Hyperparameters) -> NeuralNetwork:
    from sklearn.neural_network import MLPClassifier

    matrix, sample_weights = training_set.matrix, training_set.sample_weights
    is_multilabel, unit_count = training_set.target_type is TargetType.MULTILABEL, int(parameters["units"])
    rows = np.flatnonzero(sample_weights.all(axis=1))
    if not len(rows):
        raise SoftmarginError(
            "The neural network needs texts that are annotated for every class; finish some, and do not undersample."
        )
    estimator = MLPClassifier(
        (unit_count,),
        alpha=parameters["regularisation"],
        learning_rate_init=0.01,
        max_iter=int(parameters["epochs"]),
        batch_size=min(200, max(1, len(rows) // 10)),
        random_state=training_set.seed,
    )
    targets = training_set.targets if is_multilabel else training_set.class_indices
    columns = _select_frequent_columns(matrix, _MAX_INPUT_COUNT)
    estimator.fit(matrix[rows][:, columns].astype(np.float32), targets[rows], sample_weights[rows].mean(axis=1))
    hidden_weights = np.zeros((matrix.shape[1], unit_count), np.float32)
    hidden_weights[columns] = estimator.coefs_[0]
    hidden_layer = LinearPredictor(hidden_weights, estimator.intercepts_[0])
    output_layer = LinearPredictor(estimator.coefs_[1], estimator.intercepts_[1])
    if is_multilabel:
        return NeuralNetwork(hidden_layer, output_layer)
    class_count = int(training_set.targets.any(axis=0).sum())
    # Center the outputs, so that they sum to 0. Two classes share one output unit, which this splits.
    centering = np.array([[-0.5, 0.5]]) if class_count == 2 else np.eye(class_count) - 1 / class_count
    centered_layer = LinearPredictor(output_layer.weights @ centering, output_layer.bias @ centering)
    return NeuralNetwork(hidden_layer, training_set.expand_to_all_classes(centered_layer))


def _select_frequent_columns(matrix: Matrix, max_count: int) -> np.ndarray:
    """Return the sorted indices of the `max_count` columns of `matrix` with the most nonzero values."""
    return np.sort(np.argsort(-np.bincount(matrix.indices, minlength=matrix.shape[1]), kind="stable")[:max_count])


_GRID = {"units": (32,), "epochs": (15,), "regularisation": (1e-4, 1e-2)}

LEARNERS = (
    Learner("neural_network", "Neural network", CLASS_KINDS, fit_neural_network, _GRID, slow_instance_count=2000),
)
