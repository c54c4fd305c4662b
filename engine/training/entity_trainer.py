"""The base class of the trainers of entity recognizers, which are evaluated on unsegmented held-out texts."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from ..analysis import Analysis
from ..datasets.dataset import Dataset
from ..datasets.instances import Instance
from ..datasets.preview import DatasetPreview
from ..domain import Progress, Split
from ..estimators.base import MISSING_INDEX
from ..models.out_of_domain import OutOfDomainDetector
from ..models.pipelines.entity_recognizer import EntityRecognizer
from ..models.recipe import Recipe
from ..models.span_calibration import SpanCalibration, apply_calibration, fit_span_calibration
from ..utils.ragged import factorize
from .base import FitResult, Trainer
from .training_data import TrainingData
from .validation import check_training_size

_MIN_HELD_OUT_ENTITY_COUNT = 2000  # Once the folds hold out as many, no further folds are fitted.


class EntityTrainer[R: EntityRecognizer](Trainer[R]):
    @abstractmethod
    def fit_uncalibrated(self, training_data: TrainingData, recipe: Recipe, progress: Progress) -> FitResult[R]:
        """Return the recognizer and its out-of-fold predictions before span calibration."""

    def fit(self, training_data: TrainingData, recipe: Recipe, progress: Progress) -> FitResult[R]:
        """Calibrate the recognizer on the spans of all folds, and each fold's confidences on the other folds."""
        result, dataset = self.fit_uncalibrated(training_data, recipe, progress), training_data.dataset
        predictions = result.out_of_fold
        document_ids = (instance.document.id for instance in dataset.train)
        fold_by_document = dict(zip(document_ids, dataset.fold_indices.tolist(), strict=True))
        row_folds = np.array([fold_by_document[document_id] for document_id in predictions.document_ids], int)
        is_predicted, is_correct = predictions.predicted != MISSING_INDEX, predictions.predicted == predictions.gold

        def fit_on_rows(mask: np.ndarray) -> SpanCalibration:
            return fit_span_calibration(predictions.confidence[mask], is_correct[mask])

        calibration, confidence = fit_on_rows(is_predicted), predictions.confidence.copy()
        fold_indices = np.unique(row_folds)
        for fold_index in fold_indices:
            in_fold = row_folds == fold_index
            # A large corpus has a single held-out fold, whose thousands of spans two parameters cannot overfit.
            fold_calibration = fit_on_rows(is_predicted & ~in_fold) if len(fold_indices) > 1 else calibration
            confidence[in_fold] = apply_calibration(fold_calibration, confidence[in_fold])
        out_of_fold = replace(predictions, confidence=confidence, outputs=confidence[:, None])
        return replace(result, pipeline=result.pipeline.append_calibration(calibration), out_of_fold=out_of_fold)

    def run_preflight_checks(self, recipe: Recipe, dataset: Dataset, preview: DatasetPreview) -> str | None:
        return check_training_size(recipe, sum(preview.steps[-1].counts[Split.TRAIN].values()))


def get_fold_masks(dataset: Dataset) -> list[np.ndarray]:
    """Return the mask of the held-out training texts for each fold that evaluation needs."""
    fold_count = dataset.fold_count
    if not dataset.options.folds:
        fold_count = dataset.count_folds_for_size(_MIN_HELD_OUT_ENTITY_COUNT)
    return [dataset.fold_indices == fold_index for fold_index in range(fold_count)]


def select_held_out_instances(instances: Sequence[Instance], fold_masks: list[np.ndarray]) -> list[Instance]:
    """Return the finished `instances` that any of `fold_masks` holds out."""
    held_out = compress(instances, np.any(fold_masks, axis=0))
    return [instance for instance in held_out if instance.entity_annotation_set.is_finished]


def fit_out_of_domain_detector(analysis: Analysis, training_count: int) -> OutOfDomainDetector:
    """Fit the detector on the training texts, which are the first `training_count` texts of `analysis`."""
    words = analysis.tokens.words
    indptr = words.indptr[: training_count + 1]
    _, text_ids = factorize(analysis.texts[:training_count])
    return OutOfDomainDetector.fit(replace(words, ids=words.ids[: indptr[-1]], indptr=indptr), text_ids)
