"""The pipeline for classes and scores: preprocessor, feature union, predictor and decision rule."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Self

import numpy as np
from scipy.sparse import csr_matrix

from ...analysis import AnalysisComponents
from ...analysis.hashing import resolve_names
from ...datasets.instances import Instance
from ...datasets.prediction_instances import build_prediction_instances
from ...datasets.targets import TargetExtractor
from ...datasets.tasks import MAX_CLASS_COUNT, TargetType
from ...domain import Document, SoftmarginError, SpanOffsets
from ...domain.annotations import trim_offsets
from ...estimators.base import LinearPredictor, Matrix, Predictor
from ...estimators.decision_rules import ArgmaxRule, DecisionRule, ThresholdRule
from ...features import AnalyzedBatch, FeatureUnion
from ...features.model_settings import UsesPretrainedModel
from ...serialization.registry import serializable
from ..class_renamer import ClassRenamer, Renames, rename_keys
from ..out_of_domain import OutOfDomainDetector
from ..predictions import Prediction, Predictions
from ..preprocessor import Preprocessor
from .base import DocumentPrediction, FeatureMatch, FeatureValues, FeatureWeights, Pipeline


@serializable(
    "pipeline",
    target_type="kind",
    preprocessor="preprocessing",
    decision_rule="decider",
    out_of_domain_detector="familiarity",
)
@dataclass(frozen=True)
class FeaturePipeline(Pipeline):
    target_type: TargetType
    classes: list[str]
    preprocessor: Preprocessor
    features: FeatureUnion
    predictor: Predictor
    decision_rule: DecisionRule
    out_of_domain_detector: OutOfDomainDetector
    merged_classes: dict[str, str] = field(default_factory=dict)
    """For each class that was merged after training, the class that is predicted instead."""

    def __post_init__(self) -> None:
        """Validate the output count, since an untrusted model file could declare any number."""
        _, output_count = self.predictor.compute_outputs(csr_matrix((0, self.features.column_count))).shape
        if output_count != self._output_count or output_count > MAX_CLASS_COUNT + 1:
            raise ValueError(
                f"predictor returns {output_count} outputs; expected {self._output_count} "
                f"(one per class) and at most {MAX_CLASS_COUNT + 1}."
            )

    @property
    def analyzers(self) -> AnalysisComponents:  # type: ignore[override]
        return self.preprocessor.analyzers

    @property
    def required_assets(self) -> tuple[str, ...]:
        extractors = (weighted.extractor for weighted in self.features.extractors)
        return tuple({extractor.checksum for extractor in extractors if isinstance(extractor, UsesPretrainedModel)})

    @property
    def feature_classifier(self) -> Self:
        return self

    @property
    def _output_count(self) -> int:
        return max(len(self.classes), 1)

    @property
    def _type_titles(self) -> list[str]:
        return [weighted.title for weighted in self.features.extractors]

    def transform(self, instances: Sequence[Instance]) -> Matrix:
        return self.features.transform(self.preprocessor.analyze_instances(instances))

    def predict(self, instances: Sequence[Instance], batch: AnalyzedBatch | None = None) -> Predictions:
        batch = batch or self.preprocessor.analyze_instances(instances)
        is_out_of_domain = self.out_of_domain_detector.predict(batch.analysis.tokens.words)[batch.rows]
        predictions = self.predict_from_matrix(instances, self.features.transform(batch))
        return replace(predictions, is_out_of_domain=is_out_of_domain)

    def predict_from_matrix(self, instances: Sequence[Instance], matrix: Matrix) -> Predictions:
        outputs = self.predictor.compute_outputs(matrix)
        decision = self.decision_rule.decide_outputs(outputs)
        predictions = Predictions.from_decision(self.target_type, self.classes, instances, outputs, decision)
        return predictions.rename_classes(self.merged_classes)

    def compute_probabilities(self, outputs: np.ndarray) -> np.ndarray | None:
        rule = self.decision_rule
        return rule.compute_probabilities(outputs) if isinstance(rule, ArgmaxRule | ThresholdRule) else None

    def rename_labels(self, renames: Renames, targets: TargetExtractor, entity_renames: Renames) -> Self:
        renamer = ClassRenamer(self.classes, renames)
        previous_merges = {column: renamer.get_name(name) for column, name in self.merged_classes.items()}
        entity_names = {name: name for name in entity_renames} | self.preprocessor.entity_names
        preprocessor = replace(
            self.preprocessor, targets=targets, entity_names=rename_keys(entity_names, entity_renames)
        )
        return replace(
            self,
            classes=list(map(renamer.get_column_name, self.classes)),
            merged_classes=previous_merges | renamer.merged_classes,
            preprocessor=preprocessor,
        )

    def get_weights(self) -> FeatureWeights | None:
        predictor, titles = self.predictor, self._type_titles
        if not isinstance(predictor, LinearPredictor):
            return None
        feature_types = [titles[index] for index in self.features.extractor_indices.tolist()]
        output_names = self.classes or ["score"]
        return FeatureWeights(self.features.names, feature_types, output_names, predictor.weights.T, predictor.bias)

    def find_singletons(self, instances: Sequence[Instance]) -> Iterator[tuple[int, str]]:
        return self.features.find_singletons(self.preprocessor.analyze_instances(instances))

    def find_feature_matches(self, instances: Sequence[Instance], column: int) -> Iterator[FeatureMatch]:
        """Compute only the feature type that `column` belongs to."""
        extractor_index = self.features.extractor_indices[column]
        weighted = self.features.extractors[extractor_index]
        local_column = column - self.features.slices[extractor_index].start
        batch = self.preprocessor.analyze_instances(instances).select_part(weighted.part)
        values = csr_matrix(weighted.extractor.transform(batch))[:, [local_column]].toarray().ravel()
        occurrences = weighted.extractor.find_occurrences(batch)
        reversed_arrays = (
            array[occurrences.columns == local_column][::-1].tolist()
            for array in (occurrences.instance_indices, occurrences.starts, occurrences.ends)
        )
        first_offsets = {row: (start, end) for row, start, end in zip(*reversed_arrays, strict=True)}
        for row in np.flatnonzero(values).tolist():
            yield FeatureMatch(instances[row], float(values[row]), first_offsets.get(row, instances[row].span))

    def compute_feature_values(self, targets: TargetExtractor, pairs: Sequence[DocumentPrediction]) -> FeatureValues:
        documents = list({document.id: document for document, _ in pairs}.values())
        instances_by_key = {
            (instance.document.id, frozenset((instance.span, instance.target_span))): instance
            for instance in build_prediction_instances(targets, documents, self.analyzers)
        }
        try:
            instance_groups = [
                [instances_by_key[document.id, _trim_prediction_offsets(document, prediction)]]
                for document, prediction in pairs
            ]
        except KeyError:
            raise SoftmarginError("The span has changed since the model was trained; train it again.") from None
        return self.compute_grouped_feature_values(pairs, instance_groups)

    def compute_grouped_feature_values(
        self, pairs: Sequence[DocumentPrediction], instance_groups: list[list[Instance]], contrast_class: str = ""
    ) -> FeatureValues:
        """Return the features of `instance_groups`, which has the instances of each prediction in `pairs`.

        The value to explain is the output of the predicted classes minus the output of `contrast_class`.
        """
        batch, features = self.preprocessor.analyze_instances(list(chain.from_iterable(instance_groups))), self.features
        output_weights = np.ones((len(pairs), self._output_count))
        if self.classes:
            for row, (_, prediction) in zip(output_weights, pairs, strict=True):
                predicted = prediction.predicted if isinstance(prediction.predicted, tuple) else (prediction.predicted,)
                row[:] = [(name in predicted) - (name == contrast_class) for name in self.classes]
        prediction_indices = np.repeat(np.arange(len(pairs)), list(map(len, instance_groups)))
        return FeatureValues(
            self.predictor,
            features.transform(batch),
            prediction_indices,
            output_weights[prediction_indices],
            features.find_occurrences(batch),
            resolve_names(features.names, features.find_singletons(batch)),
            features.extractor_indices,
            self._type_titles,
        )


def _trim_prediction_offsets(document: Document, prediction: Prediction) -> frozenset[SpanOffsets | None]:
    """Return the spans of `prediction` without leading and trailing whitespace, which format 1 models may store."""
    return frozenset(span and trim_offsets(document.text, span) for span in (prediction.span, prediction.target))
