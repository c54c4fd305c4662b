"""The importance view: the loss in the primary metric when the columns of one feature type are shuffled."""

import numpy as np
from scipy import sparse

from ...analysis import Analysis
from ...datasets.instances import Instance
from ...datasets.negative_sampling import sample_training_candidates
from ...datasets.tasks import TargetType
from ...domain import Progress
from ...estimators.base import Matrix
from ...metrics import REGRESSION_METRICS
from ...models.model import Model
from ...models.pipelines.base import FeatureClassifier
from ...models.predictions import Predictions
from ...training.train import fit_model
from ..charts import BarChart
from ..context import InspectionContext, ViewRequest
from ..metric_tables import capitalize_first, compare_predictions, create_metric_value, drop_outputs
from ..results import MetricValue, Table, ViewResult
from ..retraining import (
    Holdout,
    get_staleness_notes,
    get_tuned_recipe,
    iter_holdouts,
    limit_to_two_folds,
    load_training_data,
)

_REPEAT_COUNT = 5
_TRAINING_PROGRESS_FRACTION = 0.6


def build_importance_view(context: InspectionContext, request: ViewRequest) -> ViewResult:
    recipe = get_tuned_recipe(context)
    training_data = load_training_data(context, recipe)
    holdouts, predictions_by_holdout = list(iter_holdouts(training_data)), []
    # The inspected model can be reused only if it was not trained on the holdout.
    needs_retraining = not training_data.dataset.tunes_on_validation or context.is_stale
    for index, holdout in enumerate(holdouts):
        progress, model = (
            request.progress.create_subrange(index / len(holdouts), (index + 1) / len(holdouts)),
            context.model,
        )
        if needs_retraining:
            training_progress = progress.create_subrange(0, _TRAINING_PROGRESS_FRACTION)
            model = fit_model(limit_to_two_folds(holdout.training_data), recipe, training_progress)
            progress = progress.create_subrange(_TRAINING_PROGRESS_FRACTION, 1)
        classifier = _require_classifier(model)
        variants = _predict_permutations(classifier, *_transform_holdout(context, classifier, holdout), progress)
        predictions_by_holdout.append([predictions.assign_clusters(holdout.cluster_ids) for predictions in variants])
    original, *permutations = map(Predictions.concatenate, zip(*predictions_by_holdout, strict=True))
    metric = "macro-F1" if context.target_type is TargetType.SPANS else context.metric
    features = _require_classifier(context.model).features
    rows = [
        (extractor.title, columns.stop - columns.start, _compute_importance(metric, original, permuted))
        for extractor, columns, permuted in zip(features.extractors, features.slices, permutations, strict=True)
    ]
    rows.sort(key=lambda row: -row[2].value)
    importance_header = f"{metric} gained" if metric in REGRESSION_METRICS else f"{capitalize_first(metric)} lost"
    chart = BarChart(
        [title for title, _, _ in rows],
        [importance.value for _, _, importance in rows],
        [importance.interval or (0, 0) for _, _, importance in rows],
        title="Permutation importance, on held-out training data",
        x_title=f"{importance_header} by shuffling, with its 95% interval",
        is_percentage=metric not in REGRESSION_METRICS,
    )
    table = Table("Importance by feature type", ["Feature type", "Features", importance_header], rows)
    return ViewResult(title="Importance", notes=get_staleness_notes(context), charts=[chart], tables=[table])


def _require_classifier(model: Model) -> FeatureClassifier:
    classifier = model.pipeline.feature_classifier
    assert classifier
    return classifier


def _transform_holdout(
    context: InspectionContext, classifier: FeatureClassifier, holdout: Holdout
) -> tuple[list[Instance], Matrix]:
    """Return the instances of `holdout`, or for spans their candidates, with their feature matrix."""
    instances = holdout.instances
    if context.target_type is TargetType.SPANS:
        dataset = holdout.training_data.dataset
        analysis = Analysis([instance.document.text for instance in instances], classifier.preprocessor.analyzers)
        candidates = sample_training_candidates(dataset, instances, analysis, None)
        instances = candidates.to_instances(instances, dataset.classes)
    elif classifier.preprocessor is holdout.training_data.preprocessor:
        return instances, classifier.features.transform(holdout.analyzed_batch)
    return instances, classifier.transform(instances)


def _predict_permutations(
    classifier: FeatureClassifier, instances: list[Instance], matrix: Matrix, progress: Progress
) -> list[Predictions]:
    """Return the predictions for `matrix`, followed by those with each feature type's rows shuffled.

    Each element holds `instances` `_REPEAT_COUNT` times, once per permutation.
    """
    generator = np.random.default_rng(0)
    variants = [[classifier.predict_from_matrix(instances, matrix)] * _REPEAT_COUNT]
    for columns in progress.track_items("Shuffling", classifier.features.slices):
        left, block, right = matrix[:, : columns.start], matrix[:, columns], matrix[:, columns.stop :]
        permuted_matrices = (
            sparse.hstack([left, block[generator.permutation(len(instances))], right], "csr")
            for _ in range(_REPEAT_COUNT)
        )
        variants.append([classifier.predict_from_matrix(instances, permuted) for permuted in permuted_matrices])
    return [Predictions.concatenate(list(map(drop_outputs, repeats))) for repeats in variants]


def _compute_importance(metric: str, original: Predictions, permuted: Predictions) -> MetricValue:
    """Return the difference in `metric`, signed such that it is positive if `permuted` is worse than `original`."""
    first, second = (original, permuted) if metric in REGRESSION_METRICS else (permuted, original)
    return create_metric_value(metric, *compare_predictions(metric, first, second).difference)
