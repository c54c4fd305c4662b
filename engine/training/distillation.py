"""Distillation of a slow model into a `standard` one, which learns from its predictions for unlabeled texts."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np
from msgspec import structs

from ..datasets.dataset import Dataset
from ..datasets.duplicates import find_near_duplicates
from ..datasets.instances import Instance
from ..datasets.tasks import TargetType
from ..datasets.validation import get_validation_error
from ..domain import Document, Label, Layer, Progress, Scale, SoftmarginError, Span, Status
from ..estimators.decision_rules import ArgmaxRule, ClippedRegression, ThresholdRule
from ..estimators.registry import get_learner
from ..models.model import Model
from ..models.pipelines.base import Pipeline
from ..models.pipelines.feature_pipeline import FeaturePipeline
from ..models.predictions import Predictions
from ..models.presets import apply_preset_defaults
from ..models.recipe import Recipe
from ..utils.batching import iter_batches, limit_total_characters
from ..utils.parallel import limit_blas_threads
from .base import FitResult
from .calibration import Calibrator
from .train import build_model, prepare_training_data
from .trainers import select_trainer
from .training_data import TrainingData

MAX_TEXT_COUNT = 10_000
_MAX_CHARACTER_COUNT = 5_000_000
_MIN_TEXT_COUNT = 20


def build_student_recipe(teacher: Model) -> Recipe:
    """Return the `standard` recipe for the task and the dataset options of `teacher`.

    Only scores keep their prior. For classes it could add ones that `teacher` lacks, and it expects ranks on the scale.
    """
    recipe = teacher.recipe
    student = Recipe(recipe.task, dataset=recipe.dataset, seed=recipe.seed, language=recipe.language)
    student = apply_preset_defaults(student, get_learner(recipe.task, recipe.learner).ordinal)
    return structs.replace(student, prior=teacher.target_type is TargetType.REGRESSION)


def distill_model(
    teacher: Model,
    documents: Sequence[Document],
    labels: Sequence[Label],
    scale: Scale,
    unlabeled: Sequence[Document],
    progress: Progress,
) -> Model:
    """Train on the gold labels of `documents`, and on the predictions of `teacher` for the training texts `unlabeled`.

    Only the test split evaluates the result. Cross-validation would be biased, since `teacher` has seen every fold.
    """
    recipe = build_student_recipe(teacher)
    gold_data = prepare_training_data(documents, labels, scale, recipe)
    dataset = gold_data.dataset
    if (dataset.target_type, dataset.target_extractor.scale) != (teacher.target_type, teacher.scale) or (
        set(dataset.classes) - set(teacher.classes)
    ):
        raise SoftmarginError("The classes or the scale have changed since the model was trained; train it again.")
    texts = _select_texts(dataset, unlabeled)
    batches = list(iter_batches(texts, teacher.max_batch_characters))
    instances, prediction_batches = list[Instance](), list[Predictions]()
    for batch in progress.create_subrange(0, 0.85).track_items("Predicting unlabelled texts", batches):
        batch_instances = teacher.build_instances(batch)
        prediction_batches.append(teacher.predict_instances(batch_instances))
        instances += _iter_pseudo_labeled(batch_instances, prediction_batches[-1])
    student_dataset = replace(dataset, train=_assign_ranks([*dataset.train, *instances], teacher))
    if not instances or get_validation_error(student_dataset):
        raise SoftmarginError("The model's predictions for the unlabelled texts are too uniform to learn from.")
    with limit_blas_threads():
        result = select_trainer(recipe).fit(
            TrainingData(student_dataset, gold_data.preprocessor), recipe, progress.create_subrange(0.85, 0.98)
        )
    pipeline = _recalibrate_pipeline(result, teacher, Predictions.concatenate(prediction_batches))
    note = f"Distilled from the predictions of “{teacher.title}” for {len(texts):,} unlabelled texts."
    result = FitResult(pipeline, result.parameters, result.metric, [], pipeline.predict([]), [], notes=[note])
    model = build_model(gold_data, recipe, result, progress.create_subrange(0.98, 1), has_prior=True)
    return replace(model, is_distilled=True, fingerprint=teacher.fingerprint)


def _select_texts(dataset: Dataset, unlabeled: Sequence[Document]) -> list[Document]:
    """Return a bounded subset of `unlabeled`, without the near-duplicates of a labeled text of any split."""
    labeled = {instance.document.id: instance.document for split in dataset.splits.values() for instance in split}
    signatures = map(dataset.signature_cache.get_signatures, (unlabeled, list(labeled.values())))
    distinct_texts = list(compress(unlabeled, ~find_near_duplicates(*signatures)))
    order = np.random.default_rng(dataset.seed).permutation(len(distinct_texts)).tolist()
    texts = limit_total_characters((distinct_texts[index] for index in order), _MAX_CHARACTER_COUNT)
    if len(texts) < _MIN_TEXT_COUNT:
        raise SoftmarginError(
            f"Distillation needs {_MIN_TEXT_COUNT} unlabelled training texts and has {len(texts)}; import more."
        )
    return texts


def _iter_pseudo_labeled(instances: list[Instance], predictions: Predictions) -> Iterator[Instance]:
    """Yield each of `instances` with its prediction as its target."""
    if predictions.target_type is TargetType.SPANS:
        spans: dict[str, list[Span]] = {instance.document.id: [] for instance in instances}
        for row in predictions:
            assert row.span
            spans[row.document].append(Span(*row.span, str(row.predicted)))
        for instance in instances:
            document = instance.document.with_annotations(Layer.ENTITIES, spans[instance.document.id])
            yield Instance(document.with_status(Layer.ENTITIES, Status.FINISHED), tuple(spans[document.id]))
        return
    for instance, row in zip(instances, predictions, strict=True):
        target = frozenset(row.predicted) if isinstance(row.predicted, tuple) else row.predicted
        yield structs.replace(instance, target=target, span=row.span, target_span=row.target)


def _assign_ranks(instances: list[Instance], teacher: Model) -> list[Instance]:
    """Rank a score by its value, and an ordered class by its index in `teacher`, since a predicted one has no score."""
    ranks: dict[object, int] = {name: index for index, name in enumerate(teacher.classes) if teacher.task.is_ordered}
    return [
        structs.replace(item, rank=item.target if isinstance(item.target, float) else ranks.get(item.target))
        for item in instances
    ]


def _recalibrate_pipeline(result: FitResult[Pipeline], teacher: Model, teacher_predictions: Predictions) -> Pipeline:
    """Add the uncertainty of `teacher` to a pipeline whose calibration measures only the agreement with `teacher`."""
    pipeline, teacher_classifier = result.pipeline, teacher.pipeline.feature_classifier
    if not (isinstance(pipeline, FeaturePipeline) and teacher_classifier):
        return pipeline
    rule, teacher_rule = pipeline.decision_rule, teacher_classifier.decision_rule
    if isinstance(rule, ClippedRegression) and isinstance(teacher_rule, ClippedRegression):
        half_width = float(np.hypot(rule.interval_half_width, teacher_rule.interval_half_width))
        return replace(pipeline, decision_rule=replace(rule, interval_half_width=half_width))
    assert isinstance(rule, ArgmaxRule | ThresholdRule) and isinstance(teacher_rule, ArgmaxRule | ThresholdRule)
    # Calibrate on targets that are sampled from the probabilities of `teacher`. Its rows are the last ones.
    probabilities = teacher_rule.compute_probabilities(teacher_predictions.outputs)
    probabilities = probabilities[:, list(map(teacher.classes.index, pipeline.classes))]
    rng = np.random.default_rng(teacher.recipe.seed)
    if isinstance(rule, ThresholdRule):
        targets = rng.binomial(1, probabilities)
    else:
        targets = np.argmax(probabilities / rng.exponential(size=probabilities.shape), axis=1)
    calibrator = Calibrator(pipeline.target_type, len(pipeline.classes), teacher.scale, result.metric)
    sampled_rule = calibrator.fit(result.out_of_fold.outputs[-len(targets) :], targets)
    assert isinstance(sampled_rule, ArgmaxRule | ThresholdRule)
    return replace(pipeline, decision_rule=replace(rule, calibration=sampled_rule.calibration))
