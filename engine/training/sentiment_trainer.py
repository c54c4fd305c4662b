"""Training of scores, stars, polarity and clause sentiment from a pretrained prior, with any number of labels."""

import dataclasses
from collections import defaultdict
from statistics import mean

import numpy as np
from msgspec.structs import replace

from ..datasets.dataset import Dataset
from ..datasets.targets import TargetExtractor
from ..datasets.tasks import TargetType
from ..datasets.validation import get_validation_error
from ..domain import NULL_PROGRESS, Category, Document, Label, Layer, Progress, Scale, Score, Split
from ..estimators.registry import get_learner
from ..features import FeatureUnion
from ..features.keywords import split_keywords
from ..features.sentiment import SENTIMENT_TYPE_NAMES
from ..models.model import ParameterValues
from ..models.out_of_domain import OutOfDomainDetector
from ..models.pipelines.feature_pipeline import FeaturePipeline
from ..models.recipe import Recipe, Tuning
from .base import FitResult
from .feature_trainer import FeatureTrainer, fit_feature_pipeline, refit_feature_pipeline
from .grid_search import resolve_tuning_metric
from .sentiment_prior import SentimentPrior
from .training_data import TrainingData
from .validation import warn_slow_training

_TASKS = ("score", "stars", "polarity", "clauses")
_LEARNERS = ("sgd", "svr", "ridge", "linear_svm", "ordinal_svm")
_MAX_SCALE_STEP_COUNT = 100
_COMPLETE_LABEL_COUNT = 200  # With as many labels, a class without instances is taken to be unused.


def has_sentiment_prior(recipe: Recipe) -> bool:
    """Return whether `SentimentTrainer` supports `recipe`, which must have its preset defaults applied."""
    has_sentiment_type = any(feature.type in SENTIMENT_TYPE_NAMES for feature in recipe.features or ())
    return bool(recipe.prior) and has_sentiment_type and recipe.task in _TASKS and recipe.learner in _LEARNERS


class SentimentTrainer(FeatureTrainer):
    """Predicts with the prior alone until the labels suffice for supervised training, and then corrects it."""

    def fit(self, training_data: TrainingData, recipe: Recipe, progress: Progress) -> FitResult[FeaturePipeline]:
        if not _has_prior(training_data.dataset):
            return super().fit(training_data, recipe, progress)
        training_data, recipe, prior = _add_prior(training_data, recipe)
        if get_validation_error(training_data.dataset):
            return _fit_prior_only(training_data, recipe, prior, progress)
        warn_slow_training(recipe, training_data.dataset.balanced_size)
        return fit_feature_pipeline(training_data, recipe, progress, prior)

    def refit(
        self, pipeline: FeaturePipeline, parameters: ParameterValues, training_data: TrainingData, recipe: Recipe
    ) -> FeaturePipeline:
        prior_data, prior_recipe, prior = _add_prior(training_data, recipe)
        dataset = prior_data.dataset
        if not parameters or dataset.classes != pipeline.classes or get_validation_error(dataset):
            return self.fit(training_data, recipe, NULL_PROGRESS).pipeline
        if not _has_prior(training_data.dataset):
            return super().refit(pipeline, parameters, training_data, recipe)
        return refit_feature_pipeline(pipeline, parameters, prior_data, prior_recipe, prior)

    def get_validation_error(self, dataset: Dataset) -> str | None:
        return None if _has_prior(dataset) else get_validation_error(dataset)


def _has_prior(dataset: Dataset) -> bool:
    """Return whether sentiment or keywords distinguish the targets of `dataset`."""
    if dataset.target_type is TargetType.REGRESSION:
        return True
    classes = _list_prior_classes(dataset)
    if not get_validation_error(dataset):  # Unused labels, such as the starter labels, are then no evidence.
        classes = [label for label in classes if label.name in dataset.class_counts]
    has_keywords = len(classes) > 1 and any(label.keywords for label in classes)
    return has_keywords or len({label.value for label in classes}) > 1


def _list_prior_classes(dataset: Dataset) -> list[Label]:
    """Return one label per class of the prior, with the class's mean rank as `value` and all its keywords."""
    labels_by_name = defaultdict(list)
    for label in _list_ranked_labels(dataset):
        labels_by_name[label.name].append(label)
    is_complete = len(dataset.train) >= _COMPLETE_LABEL_COUNT and not get_validation_error(dataset)
    return [
        replace(
            labels[0],
            value=mean(label.value for label in labels),
            keywords=tuple(keyword for label in labels for keyword in label.keywords),
        )
        for name, labels in labels_by_name.items()
        if name in dataset.class_counts or not is_complete
    ]


def _list_ranked_labels(dataset: Dataset) -> list[Label]:
    """Return the clause labels, else the polarity categories, else the scale points, with class names and ranks."""
    if dataset.target_type is TargetType.REGRESSION:
        return []
    if dataset.task.layer is Layer.CLAUSES:
        return dataset.labels
    scale, mapping = dataset.target_extractor.scale, replace(dataset.target_extractor.mapping, rescale=())
    extractor = replace(dataset.target_extractor, source_scale=scale, mapping=mapping)

    def classify_annotation(extractor: TargetExtractor, label: Label, annotation: Category | Score) -> list[Label]:
        instances = extractor.extract_instances([Document("").with_annotations(label.layer, [annotation])])
        return [replace(label, name=instance.target, value=instance.rank) for instance in instances]

    name_extractor = replace(extractor, mapping=replace(mapping, names={}))  # `dataset.labels` are mapped already.
    categories = [
        category
        for label in dataset.labels
        for category in classify_annotation(name_extractor, label, Category(label.name))
    ]
    if len({category.name for category in categories}) > 1:
        return categories
    scores = np.linspace(*scale.bounds, min(max(scale.step_count, 1), _MAX_SCALE_STEP_COUNT) + 1).tolist()
    return [point for score in scores for point in classify_annotation(extractor, Label(Layer.SCORE, ""), Score(score))]


def _add_prior(training_data: TrainingData, recipe: Recipe) -> tuple[TrainingData, Recipe, SentimentPrior]:
    """Return `training_data` with the prior's classes, `recipe` with the prior's features, and the prior."""
    classes = _list_prior_classes(training_data.dataset)
    dataset = dataclasses.replace(training_data.dataset, prior_classes={label.name: label.value for label in classes})
    scale = Scale(0, 1) if dataset.task.layer is Layer.CLAUSES else dataset.target_extractor.scale
    ranks = {instance.target: instance.rank for instance in dataset.train} | dataset.prior_classes
    ratings = [0.5 if (rank := ranks[name]) is None else scale.normalize_score(rank) for name in dataset.classes]
    features = recipe.features or ()
    prior = SentimentPrior(
        tuple(feature for feature in features if feature.type in SENTIMENT_TYPE_NAMES),
        tuple(feature for feature in features if feature.type not in SENTIMENT_TYPE_NAMES),
        {
            keyword: dataset.classes.index(label.name)
            for label in classes
            for keyword in split_keywords(",".join(label.keywords))
        },
        scale,
        np.array(ratings),
        get_learner(recipe.task, recipe.learner).ordinal,
    )
    return dataclasses.replace(training_data, dataset=dataset), replace(recipe, features=prior.features), prior


def _fit_prior_only(
    training_data: TrainingData, recipe: Recipe, prior: SentimentPrior, progress: Progress
) -> FitResult[FeaturePipeline]:
    """Return the pipeline of `prior`. It uses no label, so its predictions for the training split are out-of-fold."""
    dataset, batch = training_data.dataset, training_data.analyze_split(Split.TRAIN)
    prior = dataclasses.replace(prior, other_features=())
    features, matrix = FeatureUnion.fit(prior.features, batch, progress=progress)
    pipeline = FeaturePipeline(
        dataset.target_type,
        dataset.classes,
        training_data.preprocessor,
        features,
        prior.predictor.compose_with(prior.thresholds) if prior.ordinal else prior.predictor,
        prior.decision_rule,
        OutOfDomainDetector([], 0.0),
    )
    metric = resolve_tuning_metric(dataset, get_learner(recipe.task, recipe.learner), recipe.tuning or Tuning())
    return FitResult(pipeline, {}, metric, [], pipeline.predict_from_matrix(dataset.train, matrix), dataset.train)
