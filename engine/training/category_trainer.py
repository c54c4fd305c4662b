"""Training of categories from few labels or none, by self-training from the label definitions."""

from dataclasses import dataclass, replace

import numpy as np

from ..datasets.dataset import MIN_HELD_OUT_COUNT, Dataset
from ..datasets.preview import DatasetPreview
from ..datasets.tasks import TargetType
from ..datasets.validation import get_validation_error
from ..domain import NULL_PROGRESS, Progress
from ..estimators.decision_rules import (
    ArgmaxRule,
    Calibration,
    DecisionRule,
    ThresholdRule,
    compute_log_softmax,
)
from ..estimators.registry import get_learner
from ..estimators.self_training import SelfTrainingSet, compute_score_deviation
from ..models.model import ParameterValues
from ..models.out_of_domain import OutOfDomainDetector
from ..models.pipelines.feature_pipeline import FeaturePipeline
from ..models.predictions import Predictions, encode_gold
from ..models.recipe import Metric, Recipe, Tuning
from ..utils.parallel import map_in_threads
from .base import FitResult
from .calibration import Calibrator
from .category_priors import CategoryPrior, add_prior_classes
from .feature_trainer import FeatureTrainer
from .grid_search import resolve_tuning_metric
from .training_data import TrainingData

_MIN_SUPERVISED_LABEL_COUNT = 500
_MIN_SUPERVISED_LABELS_PER_CLASS = 30
_DEFAULT_STANDARDIZED_SLOPE = 1.5  # Without labels, the mean confidence is then near the typical accuracy.
_LOG_SLOPE_DEVIATION = 0.4
_DEFAULT_LABELS_PER_TEXT, _DEFAULT_PSEUDO_COUNT = 1.2, 4


@dataclass(frozen=True)
class CategoryTrainer(FeatureTrainer):
    """Self-trains from `prior` while labels are few, and is a `FeatureTrainer` otherwise.

    A self-trained model has no tuned hyperparameters, since few labels cannot select them.
    """

    prior: CategoryPrior

    def fit(self, training_data: TrainingData, recipe: Recipe, progress: Progress) -> FitResult[FeaturePipeline]:
        if not self._uses_prior(training_data.dataset):
            return super().fit(training_data, recipe, progress)
        dataset = add_prior_classes(training_data.dataset)
        pipeline, training_set = self._fit_pipeline(training_data, recipe, progress.create_subrange(0, 0.9))
        metric = resolve_tuning_metric(dataset, get_learner(recipe.task, recipe.learner), recipe.tuning or Tuning())
        outputs = _compute_held_out_outputs(training_set, dataset, progress.create_subrange(0.9, 1))
        gold = encode_gold(dataset.target_type, dataset.classes, dataset.train)

        def calibrate_rule(rows: np.ndarray | slice) -> DecisionRule:
            return _calibrate_rule(pipeline.decision_rule, outputs[rows], gold[rows], dataset, metric)

        decision = pipeline.decision_rule.decide_outputs(outputs)
        for is_held_out in _list_fold_masks(dataset):
            fold_decision = calibrate_rule(~is_held_out).decide_outputs(outputs[is_held_out])
            for column, values in zip(decision, fold_decision, strict=True):
                column[is_held_out] = values
        out_of_fold = Predictions.from_decision(dataset.target_type, dataset.classes, dataset.train, outputs, decision)
        note = (
            f"With {len(dataset.train):,} labelled texts, the model is self-trained from the categories' "
            f"{self.prior.source} on {training_set.unlabeled.shape[0]:,} unlabelled texts, without tuning or balancing."
        )
        calibrated_pipeline = replace(pipeline, decision_rule=calibrate_rule(slice(None)))
        return FitResult(calibrated_pipeline, {}, metric, [], out_of_fold, dataset.train, notes=[note])

    def refit(
        self, pipeline: FeaturePipeline, parameters: ParameterValues, training_data: TrainingData, recipe: Recipe
    ) -> FeaturePipeline:
        dataset, was_self_trained = training_data.dataset, not parameters
        uses_prior = self._uses_prior(dataset)
        if not uses_prior and not was_self_trained:
            return super().refit(pipeline, parameters, training_data, recipe)
        if uses_prior and was_self_trained and pipeline.classes == add_prior_classes(dataset).classes:
            refitted_pipeline, _ = self._fit_pipeline(training_data, recipe, NULL_PROGRESS)
            return replace(refitted_pipeline, decision_rule=pipeline.decision_rule)
        return self.fit(training_data, recipe, NULL_PROGRESS).pipeline

    def get_unlabeled_limit(self, recipe: Recipe) -> int:
        return self.prior.max_unlabeled_count

    def get_validation_error(self, dataset: Dataset) -> str | None:
        if self._uses_prior(dataset):
            return None
        error_message = get_validation_error(dataset)
        return error_message and f"{error_message} {self.prior.error_hint}"

    def run_preflight_checks(self, recipe: Recipe, dataset: Dataset, preview: DatasetPreview) -> str | None:
        return None if self._uses_prior(dataset) else super().run_preflight_checks(recipe, dataset, preview)

    def _uses_prior(self, dataset: Dataset) -> bool:
        if not self.prior.is_applicable(dataset):
            return False
        class_count = len(add_prior_classes(dataset).classes)
        min_supervised_count = max(_MIN_SUPERVISED_LABEL_COUNT, _MIN_SUPERVISED_LABELS_PER_CLASS * class_count)
        has_alternatives = class_count > 1 or (class_count == 1 and not all(item.labels for item in dataset.train))
        return has_alternatives and len(dataset.train) < min_supervised_count

    def _fit_pipeline(
        self, training_data: TrainingData, recipe: Recipe, progress: Progress
    ) -> tuple[FeaturePipeline, SelfTrainingSet]:
        """Return a pipeline whose decision rule uses no held-out labels, and its training set."""
        dataset, preprocessor = add_prior_classes(training_data.dataset), training_data.preprocessor
        fitted = self.prior.fit_features(dataset, preprocessor, recipe, progress)
        training_set, batch = fitted.training_set, fitted.batch
        predictor = training_set.fit_svm()
        rule = _build_default_rule(predictor.compute_outputs(training_set.stack_rows()), dataset)
        detector = OutOfDomainDetector.fit(batch.analysis.tokens.words, batch.text_ids)
        pipeline = FeaturePipeline(
            dataset.target_type, dataset.classes, preprocessor, fitted.features, predictor, rule, detector
        )
        return pipeline, training_set


def _list_fold_masks(dataset: Dataset) -> list[np.ndarray]:
    """Return a mask of the held-out training instances per fold."""
    return [dataset.fold_indices == index for index in range(dataset.fold_count)] if dataset.train else []


def _compute_held_out_outputs(training_set: SelfTrainingSet, dataset: Dataset, progress: Progress) -> np.ndarray:
    """Return the outputs for each labeled row from an SVM whose pseudo-labels and weights exclude the row's fold."""

    def predict_fold(is_held_out: np.ndarray) -> np.ndarray:
        fold = replace(training_set, labeled=training_set.labeled[~is_held_out], gold=training_set.gold[~is_held_out])
        return fold.fit_svm().compute_outputs(training_set.labeled[is_held_out])

    outputs, fold_masks = np.zeros(training_set.gold.shape), _list_fold_masks(dataset)
    for index, fold_outputs in enumerate(map_in_threads(predict_fold, fold_masks)):
        outputs[fold_masks[index]] = fold_outputs
        progress("Cross-validating", (index + 1) / len(fold_masks))
    return outputs


def _build_default_rule(outputs: np.ndarray, dataset: Dataset) -> DecisionRule:
    """Return a decision rule that fits the distribution of the training rows' `outputs`, without held-out labels."""
    if dataset.target_type is TargetType.MULTICLASS:
        zeros = np.zeros(len(dataset.classes))
        return ArgmaxRule(zeros, Calibration(_DEFAULT_STANDARDIZED_SLOPE / compute_score_deviation(outputs), zeros))
    label_count = dataset.class_counts.total() + _DEFAULT_LABELS_PER_TEXT * _DEFAULT_PSEUDO_COUNT
    positive_fraction = label_count / (len(dataset.train) + _DEFAULT_PSEUDO_COUNT) / len(dataset.classes)
    quantile = float(np.quantile(outputs, 1 - min(positive_fraction, 0.5)))
    threshold = max(quantile, quantile / 2)  # A negative quantile can lie among clear negatives.
    slope = _DEFAULT_STANDARDIZED_SLOPE / compute_score_deviation(outputs.reshape(1, -1))
    at_least_one = all(instance.labels for instance in dataset.train)
    return ThresholdRule(threshold, at_least_one, Calibration(slope, np.array([0, -threshold * slope])))


def _calibrate_rule(
    default_rule: DecisionRule, outputs: np.ndarray, gold: np.ndarray, dataset: Dataset, metric: Metric
) -> DecisionRule:
    """Return `default_rule` adapted to the held-out `outputs` and their `gold` values, which may be few or none."""
    if isinstance(default_rule, ArgmaxRule):
        # The maximum a posteriori slope under a log-normal prior around the default.
        z_scores = np.linspace(-4, 4, 41)
        slopes = default_rule.calibration.slope * np.exp(_LOG_SLOPE_DEVIATION * z_scores)
        log_likelihoods = [compute_log_softmax(outputs * slope)[np.arange(len(gold)), gold].sum() for slope in slopes]
        best_slope = float(slopes[np.argmax(log_likelihoods - z_scores**2 / 2)])
        return replace(default_rule, calibration=replace(default_rule.calibration, slope=best_slope))
    if min((gold == 1).sum(), (gold == 0).sum()) < MIN_HELD_OUT_COUNT:
        return default_rule
    return Calibrator(dataset.target_type, len(dataset.classes), dataset.target_extractor.scale, metric).fit(
        outputs, gold
    )
