"""Training of a `FeaturePipeline`. Tuning, calibration and out-of-fold predictions share the held-out outputs."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Protocol

import numpy as np

from ..analysis import AnalysisComponents
from ..datasets.dataset import Dataset
from ..datasets.instances import Instance
from ..datasets.preview import DatasetPreview
from ..domain import NULL_PROGRESS, Progress, SoftmarginError, Split
from ..estimators.base import Learner, LinearPredictor, Predictor
from ..estimators.decision_rules import Decision, DecisionRule
from ..estimators.registry import get_learner
from ..features import Feature
from ..models.model import ParameterValues, Trial
from ..models.out_of_domain import OutOfDomainDetector
from ..models.pipelines.feature_pipeline import FeaturePipeline
from ..models.predictions import Predictions, encode_gold
from ..models.preprocessor import Preprocessor
from ..models.recipe import Recipe, Tuning
from ..models.support_vectors import compute_support_vectors
from ..utils.parallel import map_in_threads
from .base import FitResult, Trainer
from .calibration import Calibrator, compute_signed_score
from .cross_validation import Fold, FoldBuilder, fit_features
from .grid_search import resolve_tuning_metric, search_grid
from .training_data import TrainingData
from .validation import check_training_size, warn_slow_training

_MIN_TUNING_INSTANCE_COUNT = 1500  # Once the folds hold out as many, the rest use only the best hyperparameters.
_VALIDATION_SAMPLE_SIZE = 100


class Prior(Protocol):
    """A pretrained predictor toward which fitting and calibration are regularized."""

    def wrap_learner(self, learner: Learner) -> Learner: ...

    def wrap_calibrator(self, calibrator: Calibrator) -> Calibrator: ...


class FeatureTrainer(Trainer[FeaturePipeline]):
    def fit(self, training_data: TrainingData, recipe: Recipe, progress: Progress) -> FitResult[FeaturePipeline]:
        warn_slow_training(recipe, training_data.dataset.balanced_size)
        return fit_feature_pipeline(training_data, recipe, progress)

    def refit(
        self, pipeline: FeaturePipeline, parameters: ParameterValues, training_data: TrainingData, recipe: Recipe
    ) -> FeaturePipeline:
        return refit_feature_pipeline(pipeline, parameters, training_data, recipe)

    def run_preflight_checks(self, recipe: Recipe, dataset: Dataset, preview: DatasetPreview) -> str | None:
        _validate_feature_thresholds(recipe.features or (), dataset)
        return check_training_size(recipe, dataset.balanced_size)


def fit_feature_pipeline(
    training_data: TrainingData, recipe: Recipe, progress: Progress, prior: Prior | None = None
) -> FitResult[FeaturePipeline]:
    """Tune, fit and calibrate a pipeline. `recipe` must have its preset defaults applied."""
    with _ignore_sklearn_warnings():
        return _TrainingRun(training_data, recipe, prior).fit_pipeline(progress)


def refit_feature_pipeline(
    pipeline: FeaturePipeline,
    parameters: ParameterValues,
    training_data: TrainingData,
    recipe: Recipe,
    prior: Prior | None = None,
) -> FeaturePipeline:
    """Return `pipeline` with its features and predictor fitted on `training_data`."""
    learner = _build_learner(recipe, prior)
    if learner.ordinal:  # Its thresholds are part of the predictor, and need held-out outputs.
        return fit_feature_pipeline(training_data, recipe, NULL_PROGRESS, prior).pipeline
    fold_builder = FoldBuilder(training_data, recipe.features or (), ordinal=False)
    with _ignore_sklearn_warnings():
        features, full_fold = fold_builder.build_full_fold(NULL_PROGRESS)
        predictor = learner.fit(full_fold.training_set, parameters)
    classes, preprocessor = training_data.dataset.classes, training_data.preprocessor
    return replace(pipeline, classes=classes, preprocessor=preprocessor, features=features, predictor=predictor)


def _build_learner(recipe: Recipe, prior: Prior | None) -> Learner:
    learner = get_learner(recipe.task, recipe.learner)
    return prior.wrap_learner(learner) if prior else learner


@contextmanager
def _ignore_sklearn_warnings() -> Iterator[None]:
    """Suppress convergence warnings, since such hyperparameters are evaluated by their held-out scores."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="sklearn")
        yield


def _validate_feature_thresholds(features: Sequence[Feature], dataset: Dataset) -> None:
    """Raise `SoftmarginError` if no feature reaches the frequency thresholds, which only sparse types have."""
    if not all(feature.build().sparse for feature in features):
        return

    def fit_on_instances(instances: list[Instance]) -> None:
        batch = Preprocessor(dataset.target_extractor, AnalysisComponents()).analyze_instances(instances)
        fit_features(features, batch, encode_gold(dataset.target_type, dataset.classes, instances))

    try:
        fit_on_instances(dataset.train[:_VALIDATION_SAMPLE_SIZE])  # A sample usually suffices.
    except SoftmarginError:
        fit_on_instances(dataset.train)


class _TrainingRun:
    def __init__(self, training_data: TrainingData, recipe: Recipe, prior: Prior | None) -> None:
        self._training_data = training_data
        self._dataset = dataset = training_data.dataset
        self._learner, self._tuning = _build_learner(recipe, prior), recipe.tuning or Tuning()
        self._metric = resolve_tuning_metric(dataset, self._learner, self._tuning)
        self._fold_builder = FoldBuilder(training_data, recipe.features or (), self._learner.ordinal)
        scale = dataset.target_extractor.scale
        calibrator = Calibrator(dataset.target_type, len(dataset.classes), scale, self._metric)
        self._calibrator = prior.wrap_calibrator(calibrator) if prior else calibrator

    def fit_pipeline(self, progress: Progress) -> FitResult[FeaturePipeline]:
        dataset = self._dataset
        features, full_fold = self._fold_builder.build_full_fold(progress.create_subrange(0, 0.35))
        folds = _map_with_progress(
            self._fold_builder.build_fold, dataset.fold_count, "Making folds", progress.create_subrange(0.35, 0.45)
        )
        if dataset.tunes_on_validation:
            tuning_folds = [full_fold]
        else:
            tuning_folds = folds[: dataset.count_folds_for_size(_MIN_TUNING_INSTANCE_COUNT)]

        def score_candidates(candidates: Sequence[ParameterValues], search_progress: Progress) -> list[float]:
            jobs = [(fold, parameters) for parameters in reversed(candidates) for fold in tuning_folds]
            self._fit_folds(jobs, search_progress, is_tuning=True)
            return [self._compute_score(parameters, tuning_folds) for parameters in candidates]

        trials = search_grid(self._learner, self._tuning, score_candidates, progress.create_subrange(0.45, 0.8))
        best_parameters = max(trials, key=lambda trial: trial.score).parameters
        remaining_folds = [full_fold, *(fold for fold in folds if fold not in tuning_folds)]
        final_jobs = [(fold, best_parameters) for fold in remaining_folds]
        predictor = self._fit_folds(final_jobs, progress.create_subrange(0.8, 0.97))
        assert predictor
        progress("Calibrating", 0.97)
        support = None
        if self._learner.has_margin:
            support = compute_support_vectors(full_fold.training_set, predictor, len(dataset.train))
        thresholds, decision_rule = self._fit_calibration(best_parameters, [full_fold, *folds])
        if thresholds and isinstance(predictor, LinearPredictor):
            predictor = predictor.compose_with(thresholds)
        batch, preprocessor = self._training_data.analyze_split(Split.TRAIN), self._training_data.preprocessor
        detector = OutOfDomainDetector.fit(batch.analysis.tokens.words, batch.text_ids)
        fold_candidates = [trial.parameters for trial in trials] if tuning_folds == folds else [best_parameters]
        return FitResult(
            FeaturePipeline(
                dataset.target_type, dataset.classes, preprocessor, features, predictor, decision_rule, detector
            ),
            best_parameters,
            self._metric,
            [Trial(trial.parameters, abs(trial.score)) for trial in trials],
            self._predict_out_of_fold(fold_candidates, folds),
            dataset.train,
            support,
        )

    def _fit_folds(
        self, jobs: Sequence[tuple[Fold, ParameterValues]], progress: Progress, is_tuning: bool = False
    ) -> Predictor | None:
        """Fit each of `jobs`, store its held-out outputs in its fold, and return the predictor of the first job."""

        def fit_job(index: int) -> Predictor | None:
            fold, parameters = jobs[index]
            # A training set's caches serve the next candidate. After tuning, a copy releases them immediately.
            training_set = fold.training_set if is_tuning else replace(fold.training_set)
            predictor = self._learner.fit(training_set, parameters)
            fold.outputs[str(parameters)] = predictor.compute_outputs(fold.held_out_matrix)
            return None if index else predictor

        return next(iter(_map_with_progress(fit_job, len(jobs), "Tuning" if is_tuning else "Fitting", progress)), None)

    def _fit_calibration(
        self, parameters: ParameterValues, folds: Sequence[Fold]
    ) -> tuple[LinearPredictor | None, DecisionRule]:
        """Return the ordinal thresholds, if any, and the decision rule, fitted on the held-out outputs of `folds`."""
        outputs, gold = _concatenate_held_out(parameters, folds)
        thresholds = self._calibrator.fit_ordinal_thresholds(outputs, gold) if self._learner.ordinal else None
        return thresholds, self._calibrator.fit(thresholds.compute_outputs(outputs) if thresholds else outputs, gold)

    def _apply_decision_rule(
        self, parameters: ParameterValues, calibration_folds: Sequence[Fold], outputs: np.ndarray
    ) -> tuple[np.ndarray, Decision]:
        """Return the final outputs and the decision for `outputs`, calibrated on `calibration_folds`."""
        thresholds, decision_rule = self._fit_calibration(parameters, calibration_folds)
        outputs = thresholds.compute_outputs(outputs) if thresholds else outputs
        return outputs, decision_rule.decide_outputs(outputs)

    def _compute_score(self, parameters: ParameterValues, folds: Sequence[Fold]) -> float:
        """Return the signed score of `parameters` on the held-out instances of `folds`."""
        outputs, gold = _concatenate_held_out(parameters, folds)
        if self._learner.ordinal and self._metric.is_error:
            ranks = np.concatenate([fold.ranks for fold in folds])
            return compute_signed_score(self._metric, ranks[~np.isnan(ranks)], outputs[~np.isnan(ranks), 0])
        _, decision = self._apply_decision_rule(parameters, folds, outputs)
        return compute_signed_score(self._metric, gold, decision.predicted)

    def _predict_out_of_fold(self, candidates: list[ParameterValues], folds: list[Fold]) -> Predictions:
        """Predict each fold with the hyperparameters and the calibration that the other `folds` select.

        Otherwise the metrics of a small corpus would be optimistically biased.
        """
        fold_results = []
        for fold in folds:
            other_folds = [other for other in folds if other is not fold]
            parameters = candidates[0]
            if len(candidates) > 1:
                parameters = max(candidates, key=partial(self._compute_score, folds=other_folds))
            outputs, decision = self._apply_decision_rule(parameters, other_folds, fold.outputs[str(parameters)])
            fold_results.append((outputs, *decision))
        dataset = self._dataset
        order = np.argsort(np.argsort(dataset.fold_indices, kind="stable"))
        outputs, *columns = (np.concatenate(column)[order] for column in zip(*fold_results, strict=True))
        decision = Decision(*columns)
        return Predictions.from_decision(dataset.target_type, dataset.classes, dataset.train, outputs, decision)


def _map_with_progress[T](function: Callable[[int], T], count: int, stage: str, progress: Progress) -> list[T]:
    """Return `function(index)` for each index below `count`, computed in threads."""
    progress(stage, 0)
    results = []
    for result in map_in_threads(function, range(count)):
        results.append(result)
        progress(stage, len(results) / count)
    return results


def _concatenate_held_out(parameters: ParameterValues, folds: Sequence[Fold]) -> tuple[np.ndarray, np.ndarray]:
    """Return the held-out outputs for `parameters` and the gold values of all `folds`."""
    return np.vstack([fold.outputs[str(parameters)] for fold in folds]), np.concatenate([fold.gold for fold in folds])
