"""The `Pipeline` protocol, and the values that its optional methods return."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol, Self

import numpy as np

from ...analysis import AnalysisComponents
from ...datasets.dataset import Dataset
from ...datasets.instances import Instance
from ...datasets.targets import TargetExtractor
from ...domain import Document, SoftmarginError, SpanOffsets
from ...estimators.base import Matrix, Predictor
from ...estimators.decision_rules import DecisionRule
from ...features import AnalyzedBatch, FeatureUnion
from ...features.base import Occurrences
from ..class_renamer import Renames
from ..predictions import Prediction, Predictions
from ..preprocessor import Preprocessor

DocumentPrediction = tuple[Document, Prediction]


class FeatureWeights(NamedTuple):
    """The coefficients of a linear model."""

    feature_names: list[str]
    feature_types: list[str]
    """The title of each feature's type."""
    output_names: list[str]
    values: np.ndarray
    """The weight matrix, with one row per output and one column per feature."""
    bias: np.ndarray


class FeatureValues(NamedTuple):
    """The feature matrix of some predictions: one row per prediction, or per token of a token-level entity."""

    predictor: Predictor
    matrix: Matrix
    prediction_indices: np.ndarray
    """The index of each row's prediction, in ascending order."""
    output_weights: np.ndarray
    """For each row, the coefficient of each output of `predictor` in the value to explain."""
    occurrences: Occurrences
    feature_names: Sequence[str]
    type_indices: np.ndarray
    """The index of each feature's type in `type_names`."""
    type_names: Sequence[str]


class FeatureMatch(NamedTuple):
    """An instance in which a feature is nonzero."""

    instance: Instance
    value: float
    offsets: SpanOffsets | None
    """The first occurrence of the feature; the instance's span if the feature has no location."""


class TrainingMargins(NamedTuple):
    """The multiclass margins of the tokens or candidates of some training texts."""

    unit_plural: str
    instances: list[Instance]
    margins: np.ndarray
    is_support_vector: np.ndarray


class FeatureClassifier(Protocol):
    """The stages of a pipeline that maps instances to a matrix of the recipe's feature types and predicts from it."""

    @property
    def preprocessor(self) -> Preprocessor: ...

    @property
    def features(self) -> FeatureUnion: ...

    @property
    def predictor(self) -> Predictor: ...

    @property
    def decision_rule(self) -> DecisionRule: ...

    def transform(self, instances: Sequence[Instance]) -> Matrix: ...

    def predict_from_matrix(self, instances: Sequence[Instance], matrix: Matrix) -> Predictions: ...


class Pipeline(Protocol):
    """The fitted part of a model, which maps instances to predictions.

    An implementation is a frozen `@serializable` dataclass that subclasses this protocol and defines its abstract
    methods. The defaults of the other methods describe a pipeline without downloads, weights or explanations.
    """

    classes: list[str]
    """The class of each output; empty for regression."""
    analyzers: AnalysisComponents

    @abstractmethod
    def predict(self, instances: Sequence[Instance], batch: AnalyzedBatch | None = None) -> Predictions:
        """Return the predictions for `instances`. `batch` is their analysis, if the caller has computed it."""

    @abstractmethod
    def rename_labels(self, renames: Renames, targets: TargetExtractor, entity_renames: Renames) -> Self:
        """Return a copy with `renames` applied to the classes and `entity_renames` to entity labels in the input.

        `targets` is the model's target extractor after the renames.
        """

    @property
    def required_assets(self) -> tuple[str, ...]:
        """The checksums of the pretrained files that `predict` loads and that the model file does not contain."""
        return ()

    @property
    def feature_classifier(self) -> FeatureClassifier | None:
        """The component that uses the recipe's feature types, if there is one."""
        return None

    def predict_evaluable(self, instances: Sequence[Instance], batch: AnalyzedBatch | None = None) -> Predictions:
        """Return the rows of `predict` that the annotations of the labeled `instances` confirm or refute."""
        return self.predict(instances, batch)

    def compute_probabilities(self, outputs: np.ndarray) -> np.ndarray | None:
        """Return the probability of each class for each row of `outputs`, or None for scores and spans."""
        return None

    def get_output_title(self, output_name: str) -> str:
        """Return the display name of `output_name`, a class or an entry of `FeatureWeights.output_names`."""
        return output_name

    def get_weights(self) -> FeatureWeights | None:
        """Return the coefficients, or None if the pipeline is not linear."""
        return None

    def find_singletons(self, instances: Sequence[Instance]) -> Iterable[tuple[int, str]]:
        """Return the column and the readable name of each hashed feature that occurs in `instances`."""
        return ()

    def find_feature_matches(self, instances: Sequence[Instance], column: int) -> Iterable[FeatureMatch]:
        """Return the `instances`, or their tokens or candidates, in which the feature `column` is nonzero."""
        return ()

    def compute_training_margins(self, dataset: Dataset, instances: Sequence[Instance]) -> TrainingMargins | None:
        """Return the margins within `instances`, which are training texts of `dataset`.

        Only entity recognizers compute them, since their training units are too many for `Model.support`.
        """
        return None

    def compute_feature_values(self, targets: TargetExtractor, pairs: Sequence[DocumentPrediction]) -> FeatureValues:
        """Return the features that explain the predictions in `pairs`. `targets` is the model's target extractor."""
        raise SoftmarginError("This model does not support explanations; predict without them.")
