"""Construction of the cross-validation folds: a training set and a held-out feature matrix each."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ..datasets.tasks import TargetType
from ..domain import NULL_PROGRESS, Progress, Split
from ..estimators.base import Matrix, TrainingSet
from ..features import AnalyzedBatch, Feature, FeatureUnion
from ..models.predictions import encode_gold
from .training_data import TrainingData


@dataclass(eq=False)
class Fold:
    """A training set and its held-out instances, which affect neither the fitted features nor the balancing."""

    training_set: TrainingSet
    held_out_matrix: Matrix
    gold: np.ndarray
    ranks: np.ndarray
    outputs: dict[str, np.ndarray] = field(default_factory=dict)
    """The outputs for the held-out instances, keyed by the string form of the hyperparameters."""


@dataclass(frozen=True)
class FoldBuilder:
    training_data: TrainingData
    features: tuple[Feature, ...]
    ordinal: bool

    def build_full_fold(self, progress: Progress) -> tuple[FeatureUnion, Fold]:
        """Return the fold that trains on all training instances, and holds out the validation split if it is used."""
        dataset = self.training_data.dataset
        rows = np.arange(len(dataset.train))
        features, training_set = self._build_training_set(rows, progress.create_subrange(0, 0.75))
        if not dataset.tunes_on_validation:
            gold, ranks = self._training_targets
            return features, Fold(training_set, training_set.matrix[:0], gold[:0], ranks[:0])
        batch = self.training_data.analyze_split(Split.VALIDATION)
        matrix = features.transform(batch, progress.create_subrange(0.75, 1))
        return features, Fold(training_set, matrix, *self._encode_targets(Split.VALIDATION))

    def build_fold(self, fold_index: int) -> Fold:
        """Return the fold that holds out the training instances assigned to `fold_index`."""
        is_held_out = self.training_data.dataset.fold_indices == fold_index
        features, training_set = self._build_training_set(np.flatnonzero(~is_held_out), NULL_PROGRESS)
        matrix = features.transform(self.training_data.analyze_split(Split.TRAIN).take(np.flatnonzero(is_held_out)))
        # Scale to the total weight of the full fold, so that equal hyperparameters regularize both equally.
        training_set = replace(training_set, sample_weights=training_set.sample_weights / (~is_held_out).mean())
        gold, ranks = self._training_targets
        return Fold(training_set, matrix, gold[is_held_out], ranks[is_held_out])

    def _build_training_set(self, rows: np.ndarray, progress: Progress) -> tuple[FeatureUnion, TrainingSet]:
        dataset = self.training_data.dataset
        gold, ranks = (values[rows] for values in self._training_targets)
        batch = self.training_data.analyze_split(Split.TRAIN).take(rows)
        features, matrix = fit_features(self.features, batch, gold, progress)
        balancing, seed = dataset.balancing, dataset.seed
        if dataset.target_type is TargetType.REGRESSION:
            strata = np.array(dataset.compute_strata(dataset.train))[rows]
            return features, TrainingSet.from_regression(matrix, gold[:, None], strata, balancing, seed)
        if dataset.target_type is TargetType.MULTILABEL:
            return features, TrainingSet.from_multilabel(matrix, gold, balancing, seed)
        if self.ordinal:
            # Words such as "okay" indicate the middle classes, which a linear function of the rank cannot express.
            midpoint_distances = abs(ranks - (ranks.min() + ranks.max()) / 2)
            targets = np.column_stack([ranks, midpoint_distances])
            return features, TrainingSet.from_regression(matrix, targets, gold, balancing, seed)
        return features, TrainingSet.from_multiclass(matrix, gold, len(dataset.classes), balancing, seed)

    @cached_property
    def _training_targets(self) -> tuple[np.ndarray, np.ndarray]:
        return self._encode_targets(Split.TRAIN)

    def _encode_targets(self, split: Split) -> tuple[np.ndarray, np.ndarray]:
        """Return the gold values and the ranks of the instances of `split`."""
        dataset = self.training_data.dataset
        instances = dataset.splits[split]
        ranks = np.array([instance.rank for instance in instances], float)
        return encode_gold(dataset.target_type, dataset.classes, instances), ranks


def fit_features(
    features: Sequence[Feature], batch: AnalyzedBatch, gold: np.ndarray, progress: Progress = NULL_PROGRESS
) -> tuple[FeatureUnion, Matrix]:
    """Return `features` fitted on `batch`, and its matrix. Unknown multilabel entries of `gold` count as negative."""
    return FeatureUnion.fit(features, batch, gold.clip(0) if gold.ndim > 1 else gold, progress)
