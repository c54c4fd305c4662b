"""Training of a `CandidateRecognizer`."""

from dataclasses import replace
from itertools import compress

from msgspec import structs

from ..analysis import Analysis
from ..datasets.dataset import Dataset
from ..datasets.instances import NEGATIVE_CLASS
from ..datasets.negative_sampling import sample_training_candidates
from ..datasets.preview import NO_NEGATIVES_WARNING
from ..datasets.tasks import TargetType
from ..domain import NULL_PROGRESS, Progress, SoftmarginError
from ..models.pipelines.candidate_recognizer import CandidateRecognizer
from ..models.pipelines.feature_pipeline import FeaturePipeline
from ..models.predictions import Predictions
from ..models.preprocessor import Preprocessor
from ..models.recipe import Metric, Recipe, Tuning
from .base import FitResult
from .entity_trainer import EntityTrainer, fit_out_of_domain_detector, get_fold_masks, select_held_out_instances
from .feature_trainer import fit_feature_pipeline
from .training_data import TrainingData
from .validation import warn_slow_training


class CandidateTrainer(EntityTrainer[CandidateRecognizer]):
    def fit_uncalibrated(
        self, training_data: TrainingData, recipe: Recipe, progress: Progress
    ) -> FitResult[CandidateRecognizer]:
        dataset, analyzers = training_data.dataset, training_data.preprocessor.analyzers
        analysis = Analysis([instance.document.text for instance in dataset.train], analyzers)
        detector = fit_out_of_domain_detector(analysis, len(dataset.train))
        candidates, fold_masks = _build_candidate_dataset(dataset, analysis), get_fold_masks(dataset)
        warn_slow_training(recipe, candidates.balanced_size)

        def fit_classifier(subset: Dataset, tuning: Tuning, fit_progress: Progress) -> FitResult[FeaturePipeline]:
            if error_message := self.get_validation_error(subset):
                raise SoftmarginError(error_message)
            classifier_recipe = structs.replace(recipe, tuning=structs.replace(tuning, metric=Metric.MACRO_F1))
            classifier_data = TrainingData(subset, Preprocessor(subset.target_extractor, analyzers))
            return fit_feature_pipeline(classifier_data, classifier_recipe, fit_progress)

        result = fit_classifier(candidates, recipe.tuning or Tuning(), progress.create_subrange(0, 0.6))
        strategy = dataset.options.negatives
        recognizer = CandidateRecognizer(dataset.classes, analyzers, detector, strategy, result.pipeline)
        fixed_tuning = Tuning({name: (value,) for name, value in result.parameters.items()})
        fold_options, fold_predictions = structs.replace(candidates.options, folds=2), []
        for fold_mask in progress.create_subrange(0.6, 1).track_items("Cross-validating", fold_masks):
            instances = list(compress(dataset.train, fold_mask))
            held_out_ids = {instance.document.id for instance in instances}
            fold_train = [candidate for candidate in candidates.train if candidate.document.id not in held_out_ids]
            fold_dataset = replace(candidates, train=fold_train, validation=[], options=fold_options)
            classifier = fit_classifier(fold_dataset, fixed_tuning, NULL_PROGRESS).pipeline
            fold_predictions.append(replace(recognizer, classifier=classifier).predict_evaluable(instances))
        return FitResult(
            recognizer,
            result.parameters,
            result.metric,
            result.trials,
            Predictions.concatenate(fold_predictions),
            select_held_out_instances(dataset.train, fold_masks),
            notes=[] if NEGATIVE_CLASS in candidates.classes else [NO_NEGATIVES_WARNING],
        )


def _build_candidate_dataset(dataset: Dataset, analysis: Analysis) -> Dataset:
    """Return a multiclass dataset with one instance per candidate. `analysis` is that of the training texts."""
    train = sample_training_candidates(dataset, dataset.train, analysis, dataset.options.negative_ratio)
    validation_analysis = Analysis([instance.document.text for instance in dataset.validation], analysis.components)
    validation = sample_training_candidates(dataset, dataset.validation, validation_analysis, None)
    return Dataset(
        structs.replace(dataset.target_extractor, target_type=TargetType.MULTICLASS),
        structs.replace(dataset.options, balancing=dataset.balancing),
        dataset.seed,
        train.to_instances(dataset.train, dataset.classes),
        validation.to_instances(dataset.validation, dataset.classes),
    )
