"""The entry points of training: from documents and a recipe to a model or a dataset preview."""

import dataclasses
import platform
from collections import Counter
from collections.abc import Sequence
from importlib.metadata import version

from msgspec.structs import replace

from ..analysis import AnalysisComponents
from ..datasets.dataset import MIN_HELD_OUT_COUNT, Dataset, build_dataset
from ..datasets.preview import DatasetPreview, build_preview
from ..datasets.tasks import TASKS
from ..datasets.validation import get_cross_validation_note, list_dataset_warnings
from ..domain import NULL_PROGRESS, Document, Label, Layer, Progress, Scale, SoftmarginError, Split
from ..domain.languages import ENGLISH
from ..estimators.registry import get_learner
from ..models.fingerprint import compute_fingerprint
from ..models.model import SMOKE_TEST_TEXT, Model
from ..models.pipelines.base import Pipeline
from ..models.predictions import Predictions
from ..models.preprocessor import Preprocessor
from ..models.presets import apply_preset_defaults, uses_adapted_analysis
from ..models.recipe import Recipe
from ..models.training_index import TrainingTextIndex
from ..utils.parallel import limit_blas_threads
from .analyzers.adaptation import fit_adapted_analyzers
from .base import FitResult
from .grid_search import get_tuning_metrics
from .trainers import select_trainer
from .training_data import TrainingData

ANNOTATED_SENTIMENT_NOTE = (
    "These results use annotated local sentiment, which new texts lack; they show what better analysis would give."
)

_TOO_FEW_LABELS_NOTE = "Training needs no labels, but there are too few to measure the model's quality."
_UNLABELED_CLAUSES_REASON = "texts whose clauses are not all labelled"


def train_model(
    documents: Sequence[Document],
    labels: Sequence[Label],
    scale: Scale,
    recipe: Recipe,
    progress: Progress = NULL_PROGRESS,
) -> Model:
    """Train a model. `documents` without a split are training texts; the test split is used only for evaluation."""
    progress("Building the dataset", 0)
    training_data = prepare_training_data(documents, labels, scale, recipe)
    return fit_model(training_data, recipe, progress.create_subrange(0.02, 1))


def prepare_training_data(
    documents: Sequence[Document], labels: Sequence[Label], scale: Scale, recipe: Recipe
) -> TrainingData:
    """Return the input of `fit_model`, which can be reused with other features, learners or fewer instances."""
    dataset = build_recipe_dataset(documents, labels, scale, recipe)
    adapts_analysis = uses_adapted_analysis(recipe) and not select_trainer(recipe).get_validation_error(dataset)
    language, targets = recipe.language or ENGLISH, dataset.target_extractor
    analyzers = AnalysisComponents(language=language)
    if adapts_analysis:
        with limit_blas_threads():
            analyzers = fit_adapted_analyzers(documents, targets.clause_values, recipe.seed, language)
    preprocessor = Preprocessor(targets, analyzers, recipe.local_sentiment == "annotated")
    codebook = labels if apply_preset_defaults(recipe).prior else None
    fingerprint = compute_fingerprint(documents, recipe.task, adapts_analysis or recipe.needs_clause_labels, codebook)
    return TrainingData(dataset, preprocessor, fingerprint)


def fit_model(training_data: TrainingData, recipe: Recipe, progress: Progress = NULL_PROGRESS) -> Model:
    """Fit a pipeline with the trainer for `recipe`, and evaluate it on the validation and test splits."""
    dataset, trainer = training_data.dataset, select_trainer(recipe)
    if error_message := trainer.get_validation_error(dataset):
        raise SoftmarginError(error_message)
    recipe = _resolve_recipe(recipe, dataset)
    trainer.validate_recipe(recipe, dataset)
    with limit_blas_threads():
        result = trainer.fit(training_data, recipe, progress.create_subrange(0, 0.92))
    return build_model(training_data, recipe, result, progress.create_subrange(0.92, 1), _has_prior(recipe, dataset))


def build_model(
    training_data: TrainingData, recipe: Recipe, result: FitResult[Pipeline], progress: Progress, has_prior: bool
) -> Model:
    """Evaluate `result` on the validation and test splits. With `has_prior`, its classes need no training instances."""
    dataset = training_data.dataset

    def predict_split(split: Split) -> Predictions:
        batch = training_data.analyze_split(split)
        predictions: Predictions = result.pipeline.predict_evaluable(dataset.splits[split], batch)
        return predictions.assign_clusters(dataset.cluster_ids)

    splits = progress.track_items("Testing", (Split.VALIDATION, Split.TEST))
    validation, test = map(predict_split, splits)
    prior_classes = dict.fromkeys(result.pipeline.classes if has_prior else ())
    is_measurable = result.out_of_fold.instance_count >= MIN_HELD_OUT_COUNT
    cross_validation_note = get_cross_validation_note(dataset) if is_measurable else None
    model = Model(
        recipe=recipe,
        targets=dataset.target_extractor,
        pipeline=result.pipeline,
        parameters=result.parameters,
        metric=result.metric,
        trials=result.trials,
        support=result.support,
        out_of_fold=result.out_of_fold.assign_clusters(dataset.cluster_ids),
        validation=validation,
        test=test,
        cross_validated=dataset.is_cross_validated,
        training_index=TrainingTextIndex.from_dataset(dataset, result.held_out, result.out_of_fold),
        split_sizes={split.value: dataset.count_targets(instances) for split, instances in dataset.splits.items()},
        excluded_counts=dict(dataset.excluded_counts),
        notes=[
            *_list_recipe_notes(recipe),
            *result.notes,
            *filter(None, [cross_validation_note]),
            *list_dataset_warnings(dataclasses.replace(dataset, prior_classes=prior_classes)),
        ],
        fingerprint=training_data.fingerprint,
        versions=_get_library_versions(recipe),
        reversed_relation_labels=_find_reversed_relation_labels(dataset),
    )
    model.predict([SMOKE_TEST_TEXT])  # Load the analyzers that only unannotated text needs, so that they are saved.
    return model


def refit_model(model: Model, training_data: TrainingData) -> Model:
    """Return `model` with its pipeline refitted on `training_data`; its tuning and evaluation are not updated."""
    with limit_blas_threads():
        pipeline = select_trainer(model.recipe).refit(model.pipeline, model.parameters, training_data, model.recipe)
    return dataclasses.replace(model, targets=training_data.dataset.target_extractor, pipeline=pipeline)


def preview_training(
    documents: Sequence[Document], labels: Sequence[Label], scale: Scale, recipe: Recipe
) -> DatasetPreview:
    """Return a summary of the dataset that `train_model` would use, with its errors and warnings."""
    dataset = build_recipe_dataset(documents, labels, scale, recipe)
    preview = build_preview(dataset, documents)
    preview = replace(preview, warnings=_list_recipe_notes(recipe) + preview.warnings)
    try:
        trainer, recipe = select_trainer(recipe), _resolve_recipe(recipe, dataset)
        learner = get_learner(recipe.task, recipe.learner)
        preview = replace(
            preview,
            learner=learner.name,
            metrics=list(get_tuning_metrics(dataset.target_type, learner)),
            validation_error=trainer.get_validation_error(dataset),
        )
        if _has_prior(recipe, dataset):
            preview = _adapt_preview_to_prior(preview, dataset)
        if preview.validation_error:
            return preview
        trainer.validate_recipe(recipe, dataset)
        return replace(preview, slow_training_warning=trainer.run_preflight_checks(recipe, dataset, preview))
    except SoftmarginError as error:
        return replace(preview, validation_error=str(error))


def build_recipe_dataset(
    documents: Sequence[Document], labels: Sequence[Label], scale: Scale, recipe: Recipe
) -> Dataset:
    """Return the dataset for `recipe`. If the ids of `documents` are not unique, each gets its index as a suffix."""
    if len({document.id for document in documents}) < len(documents):
        documents = [replace(document, id=f"{document.id}#{index}") for index, document in enumerate(documents)]
    selected_documents = documents
    if recipe.needs_clause_labels:
        if TASKS[recipe.task].has_spans:
            raise SoftmarginError(f"Annotated local sentiment is for whole texts, not {recipe.task}; disable it.")
        selected_documents = list(filter(_has_all_clause_labels, documents))
        if not selected_documents:
            raise SoftmarginError("No text has a label on every clause; label some, or use predicted local sentiment.")
    dataset = build_dataset(selected_documents, labels, scale, recipe.task, recipe.dataset, recipe.seed)
    if excluded_count := len(documents) - len(selected_documents):
        dataset.excluded_counts[_UNLABELED_CLAUSES_REASON] = excluded_count
    return dataset


def _resolve_recipe(recipe: Recipe, dataset: Dataset) -> Recipe:
    return apply_preset_defaults(recipe, dataset.is_ordered or not dataset.train)


def _has_prior(recipe: Recipe, dataset: Dataset) -> bool:
    """Return whether the trainer for `recipe` could fit `dataset` without its training instances."""
    unlabeled = [*dataset.unlabeled, *(instance.document for instance in dataset.train)]
    return not select_trainer(recipe).get_validation_error(dataclasses.replace(dataset, train=[], unlabeled=unlabeled))


def _adapt_preview_to_prior(preview: DatasetPreview, dataset: Dataset) -> DatasetPreview:
    """Drop the warnings about classes with few instances; which classes a prior predicts is known after training."""
    prior_warnings = list_dataset_warnings(dataclasses.replace(dataset, prior_classes=dict.fromkeys(preview.classes)))
    obsolete_warnings = set(list_dataset_warnings(dataset)) - set(prior_warnings)
    preview = replace(preview, warnings=[warning for warning in preview.warnings if warning not in obsolete_warnings])
    if dataset.is_cross_validated and dataset.count_targets(dataset.train) < MIN_HELD_OUT_COUNT:
        return replace(preview, evaluation_note=_TOO_FEW_LABELS_NOTE)
    return preview


def _has_all_clause_labels(document: Document) -> bool:
    annotation_set = document.get_annotation_set(Layer.CLAUSES)
    return (
        annotation_set.is_finished
        and not annotation_set.disputed_ranges
        and bool(document.clauses)
        and all(clause.label for clause in document.clauses)
    )


def _list_recipe_notes(recipe: Recipe) -> list[str]:
    return [ANNOTATED_SENTIMENT_NOTE] if recipe.local_sentiment == "annotated" else []


def _find_reversed_relation_labels(dataset: Dataset) -> list[str]:
    """Return the labels of the clause relations whose source follows the target in most training instances."""
    if dataset.target_extractor.span_layer is not Layer.CLAUSES:
        return []
    reversed_counts = Counter(
        instance.target
        for instance in dataset.train
        if instance.span and instance.target_span and instance.span > instance.target_span
    )
    return [name for name in dataset.classes if reversed_counts[name] > dataset.class_counts[name] / 2]


def _get_library_versions(recipe: Recipe) -> dict[str, str]:
    libraries = ["softmargin", "scikit-learn", "numpy", "scipy", *["onnxruntime"] * recipe.uses_encoder]
    return {name: version(name) for name in libraries} | {"Python": platform.python_version()}
