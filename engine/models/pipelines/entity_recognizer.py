"""The base class of the pipelines that predict entity spans in raw text."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from ...analysis import Analysis, AnalysisComponents
from ...datasets.instances import Instance
from ...estimators.sequence.tagger import PredictedSpans
from ...features import AnalyzedBatch
from ..class_renamer import Renames
from ..out_of_domain import OutOfDomainDetector
from ..predictions import Predictions
from ..span_calibration import SpanCalibration
from ..span_predictions import build_span_predictions, filter_evaluable_predictions
from .base import Pipeline


@dataclass(frozen=True)
class EntityRecognizer(Pipeline):
    """A pipeline whose instances are whole texts, and whose predictions have one row per predicted or gold span."""

    classes: list[str]
    analyzers: AnalysisComponents
    out_of_domain_detector: OutOfDomainDetector

    @abstractmethod
    def predict_spans(self, instances: Sequence[Instance], analysis: Analysis) -> PredictedSpans:
        """Return the entities in `instances`, with labels that index `classes`. `analysis` is that of their texts."""

    @abstractmethod
    def append_calibration(self, calibration: SpanCalibration) -> Self:
        """Return a copy that applies `calibration` to the confidences of this recognizer."""

    def predict(self, instances: Sequence[Instance], batch: AnalyzedBatch | None = None) -> Predictions:
        analysis = batch.analysis if batch else self._analyze_texts(instances)
        is_out_of_domain = self.out_of_domain_detector.predict(analysis.tokens.words)
        spans = self.predict_spans(instances, analysis)
        return build_span_predictions(self.classes, instances, spans, is_out_of_domain)

    def predict_evaluable(self, instances: Sequence[Instance], batch: AnalyzedBatch | None = None) -> Predictions:
        return filter_evaluable_predictions(self.predict(instances, batch), instances)

    def _analyze_texts(self, instances: Sequence[Instance]) -> Analysis:
        return Analysis([instance.document.text for instance in instances], self.analyzers)

    def _rename_classes(self, renames: Renames) -> list[str]:
        return list(dict.fromkeys(renames.get(name, name) for name in self.classes))
