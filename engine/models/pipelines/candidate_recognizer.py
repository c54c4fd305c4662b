"""Entity recognition by classifying candidate spans."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from msgspec import structs

from ...analysis import Analysis
from ...analysis.tokenizer import tokenize
from ...datasets.dataset import Dataset
from ...datasets.instances import NEGATIVE_CLASS, Instance
from ...datasets.negative_sampling import TOKEN_LEVEL_STRATEGIES, find_candidates, sample_training_candidates
from ...datasets.options import Negatives
from ...datasets.targets import TargetExtractor
from ...domain import SpanOffsets
from ...estimators.sequence.tagger import PredictedSpans
from ...serialization.registry import serializable
from ...utils.ragged import Segments
from ..class_renamer import Renames
from ..span_calibration import IDENTITY_CALIBRATION, SpanCalibration, apply_calibration, compose_calibrations
from ..span_predictions import reindex_labels
from ..support_vectors import MAX_SUPPORT_VECTOR_MARGIN, compute_multiclass_margins
from .base import DocumentPrediction, FeatureMatch, FeatureValues, FeatureWeights, TrainingMargins
from .entity_recognizer import EntityRecognizer
from .feature_pipeline import FeaturePipeline


@serializable("candidate finder", analyzers="analysers", out_of_domain_detector="familiarity")
@dataclass(frozen=True)
class CandidateRecognizer(EntityRecognizer):
    """Assigns an entity type or `NEGATIVE_CLASS` to each candidate that `strategy` generates."""

    strategy: Negatives
    classifier: FeaturePipeline
    calibration: SpanCalibration = IDENTITY_CALIBRATION
    """Maps the classifier's confidence in a candidate to the probability that the whole span is correct."""

    @property
    def required_assets(self) -> tuple[str, ...]:
        return self.classifier.required_assets

    @property
    def feature_classifier(self) -> FeaturePipeline:
        return self.classifier

    def predict_spans(self, instances: Sequence[Instance], analysis: Analysis) -> PredictedSpans:
        candidates = find_candidates(analysis, self.strategy)
        predictions = self.classifier.predict(candidates.to_instances(instances, self.classifier.classes))
        is_entity = np.array([name != NEGATIVE_CLASS for name in predictions.classes])[predictions.predicted]
        positives, labels = candidates.take_rows(is_entity), predictions.predicted[is_entity]
        start_mask = np.ones(len(labels), bool)
        if self.strategy in TOKEN_LEVEL_STRATEGIES:  # Adjacent tokens with the same label form one entity.
            is_adjacent = (np.diff(positives.token_indices) == 1) & (np.diff(positives.text_indices) == 0)
            start_mask[1:] = ~is_adjacent | (np.diff(labels) != 0)
        runs = Segments.from_start_mask(start_mask, np.array([0, len(start_mask)]))
        mean_confidences = runs.sum_token_values(predictions.confidence[is_entity]) / runs.sizes
        spans = PredictedSpans(
            positives.text_indices[runs.starts],
            positives.starts[runs.starts],
            positives.ends[runs.ends - 1],
            labels[runs.starts],
            apply_calibration(self.calibration, mean_confidences),
        )
        return reindex_labels(spans, predictions.classes, self.classes)

    def append_calibration(self, calibration: SpanCalibration) -> Self:
        return replace(self, calibration=compose_calibrations(self.calibration, calibration))

    def rename_labels(self, renames: Renames, targets: TargetExtractor, entity_renames: Renames) -> Self:
        classifier = self.classifier.rename_labels(renames, self.classifier.preprocessor.targets, {})
        return replace(self, classes=self._rename_classes(renames), classifier=classifier)

    def get_weights(self) -> FeatureWeights | None:
        return self.classifier.get_weights()

    def find_singletons(self, instances: Sequence[Instance]) -> Iterator[tuple[int, str]]:
        gold_candidates = [
            structs.replace(instance, span=span.offsets) for instance in instances for span in instance.spans
        ]
        return self.classifier.find_singletons(gold_candidates + self._list_candidates(instances))

    def find_feature_matches(self, instances: Sequence[Instance], column: int) -> Iterator[FeatureMatch]:
        instances_by_id = {instance.document.id: instance for instance in instances}
        for match in self.classifier.find_feature_matches(self._list_candidates(instances), column):
            text_instance = instances_by_id[match.instance.document.id]
            yield match._replace(instance=structs.replace(text_instance, span=match.instance.span))

    def compute_training_margins(self, dataset: Dataset, instances: Sequence[Instance]) -> TrainingMargins:
        analysis, negative_ratio = self._analyze_texts(instances), dataset.options.negative_ratio
        sample = sample_training_candidates(dataset, instances, analysis, negative_ratio)
        candidates = sample.to_instances(instances, dataset.classes)
        outputs = self.classifier.predict(candidates).outputs
        is_gold = np.array([candidate.target for candidate in candidates])[:, None] == np.array(self.classifier.classes)
        is_support_vector = np.where(is_gold, outputs, -outputs).min(axis=1) < MAX_SUPPORT_VECTOR_MARGIN
        margins = np.full(len(candidates), -1.0)  # A class that was added after training counts as misclassified.
        has_output = is_gold.any(axis=1)
        margins[has_output] = compute_multiclass_margins(outputs[has_output], is_gold[has_output])
        return TrainingMargins("candidates", candidates, margins, is_support_vector)

    def compute_feature_values(self, targets: TargetExtractor, pairs: Sequence[DocumentPrediction]) -> FeatureValues:
        """Explain the output of an entity's type minus the output of `NEGATIVE_CLASS`."""
        is_token_level = self.strategy in TOKEN_LEVEL_STRATEGIES
        span_groups = _tokenize_spans(pairs) if is_token_level else [[prediction.span] for _, prediction in pairs]
        instance_groups = [
            [Instance(document, span=span) for span in spans]
            for (document, _), spans in zip(pairs, span_groups, strict=True)
        ]
        return self.classifier.compute_grouped_feature_values(pairs, instance_groups, contrast_class=NEGATIVE_CLASS)

    def _list_candidates(self, instances: Sequence[Instance]) -> list[Instance]:
        return find_candidates(self._analyze_texts(instances), self.strategy).to_instances(instances, [])


def _tokenize_spans(pairs: Sequence[DocumentPrediction]) -> list[list[SpanOffsets | None]]:
    """Return the token offsets within each predicted span, relative to the start of its document."""
    spans = [prediction.span or (0, 0) for _, prediction in pairs]
    tokens = tokenize([document.text[start:end] for (document, _), (start, end) in zip(pairs, spans, strict=True)])
    offsets = np.column_stack([tokens.starts, tokens.ends]) + np.array(spans)[tokens.text_indices, :1]
    return [[(start, end) for start, end in group.tolist()] for group in np.split(offsets, tokens.indptr[1:-1])]
