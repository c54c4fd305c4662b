"""Views across the models of a project: the model history, and the paired comparison of two models."""

from functools import cache

from ...datasets.tasks import TASKS
from ...domain import SoftmarginError
from ...estimators.registry import LEARNERS
from ...metrics import is_significant_improvement
from ...models.common_metric import select_common_metric
from ...models.fingerprint import get_fingerprint_scope
from ...models.model import Model
from ...models.predictions import Predictions
from ...training.train import ANNOTATED_SENTIMENT_NOTE
from ..context import InspectionContext, ViewRequest
from ..external import filter_unseen_documents
from ..metric_tables import (
    METRICS_BY_TARGET_TYPE,
    MetricEstimates,
    align_predictions,
    capitalize_first,
    compare_predictions,
    create_metric_value,
)
from ..results import Cell, Note, Table, ViewOption, ViewResult
from .breakdowns import create_metric_bar_chart

DATA_CHANGED_REMARK = "data changed since"


def build_history_view(context: InspectionContext, request: ViewRequest) -> ViewResult:
    project = context.require_project()
    compute_fingerprint = cache(project.compute_fingerprint)
    rows: list[list[Cell]] = []
    for entry in project.models.list_comparable():
        current_fingerprint = compute_fingerprint(entry.task, *get_fingerprint_scope(entry.fingerprint))
        flags = {
            DATA_CHANGED_REMARK: current_fingerprint != entry.fingerprint,
            "annotated sentiment": entry.annotated_sentiment,
            "cross-validated": entry.cross_validated and entry.score is not None,
        }
        rows.append(
            [
                entry.id,
                entry.name,
                TASKS[entry.task].title,
                LEARNERS[entry.learner].title,
                "unknown"
                if entry.score is None
                else f"{entry.metric} {create_metric_value(entry.metric, entry.score)}",
                f"{entry.created.astimezone():%Y-%m-%d %H:%M}",
                ", ".join(flag for flag, is_set in flags.items() if is_set),
            ]
        )
    headers = ["No.", "Model", "Task", "Learner", "Result", "Trained", "Remarks"]
    return ViewResult(title="History", tables=[Table("All models, the newest first", headers, rows, main_column=1)])


def get_comparison_options(context: InspectionContext) -> list[ViewOption]:
    """Offer the project's other models for the same task."""
    choices = {
        str(entry.id): entry.title
        for entry in context.require_project().models.list()
        if entry.task == context.model.task.name and entry.id != context.model_id
    }
    return [ViewOption("other", "With", choices)] if choices else []


def build_comparison_view(context: InspectionContext, request: ViewRequest) -> ViewResult:
    if "other" not in request.options:
        raise SoftmarginError("There is no other model for this task; train one with another preset or learner.")
    models, other_id = context.require_project().models, int(request.options["other"])
    titles, other_model = {entry.id: entry.title for entry in models.list()}, models.load(other_id)
    title, other_title = titles.get(context.model_id or 0, context.model.title), titles[other_id]
    other_results, results, description = _align_results(context, other_model)
    estimates, other_estimates = MetricEstimates(results), MetricEstimates(other_results)
    test_results = {
        metric: compare_predictions(metric, other_results, results)
        for metric in METRICS_BY_TARGET_TYPE[context.target_type]
    }
    rows: list[list[Cell]] = [
        [
            capitalize_first(metric),
            estimates[metric],
            other_estimates[metric],
            create_metric_value(metric, *difference),
            p_value,
        ]
        for metric, (difference, p_value) in test_results.items()
    ]
    metric = select_common_metric([context.metric, other_model.primary_metric[0].value])
    test_result = test_results[metric]
    conclusion = f"Neither is clearly better: their difference in {metric} may be chance"
    if test_result.is_significant:
        comparative = "better" if is_significant_improvement(metric, test_result) else "worse"
        conclusion = f"This model is {comparative} than “{other_title}” by {metric}"
    notes = [Note(f"{conclusion} ({_format_p_value(test_result.p_value)}, paired randomisation test).", "info")]
    if other_model.recipe.local_sentiment == "annotated":
        notes.append(Note(ANNOTATED_SENTIMENT_NOTE.replace("These results", "The other model's results"), "warning"))
        other_title += " (annotated sentiment)"
    chart = create_metric_bar_chart(
        f"{capitalize_first(metric)} on {description}",
        metric,
        [title, other_title],
        [estimates[metric], other_estimates[metric]],
    )
    table = Table(f"Side by side, on {description}", ["Metric", title, other_title, "Difference", "p"], rows)
    return ViewResult(title="Comparison", notes=notes, charts=[chart], tables=[table])


def _align_results(context: InspectionContext, other_model: Model) -> tuple[Predictions, Predictions, str]:
    """Return the predictions of `other_model` and `context.model` for their shared instances, and a description."""
    model, external = context.model, context.external
    if other_model.target_type is not model.target_type:
        raise SoftmarginError("One model is multiclass and the other multilabel; compare two models of the same type.")
    if external:
        rescaled_model = other_model.with_source_scale(external.model.targets.source_scale)
        unseen_documents = filter_unseen_documents(other_model, external.documents.values())
        other_results, results = rescaled_model.predict_labeled(unseen_documents), context.results
        source = f"of {external.name}"
    elif model.cross_validated or other_model.cross_validated:
        other_results, results, source = other_model.out_of_fold, model.out_of_fold, "that both cross-validated"
    else:
        other_results, results, source = other_model.test, model.test, "of the test set"
    other_results, results = align_predictions(other_results, results)
    if not len(results):
        raise SoftmarginError(
            "The two models share no evaluated text with the same gold label; train both on the current data."
        )
    return other_results, results, f"{results.instance_count:,} {context.unit_plural} {source}"


def _format_p_value(p_value: float) -> str:
    return "p < 0.001" if p_value < 0.001 else f"p = {p_value:.3f}"
