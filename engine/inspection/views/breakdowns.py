"""Views that break the metrics down by class, by gold score or by a metadata column."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from ...datasets.splits import compute_score_strata
from ...datasets.tasks import TargetType
from ...domain import Document
from ...metrics import REGRESSION_METRICS
from ..baselines import compute_baselines
from ..charts import BarChart, Link
from ..context import InspectionContext, ViewRequest
from ..metric_tables import MetricEstimates, capitalize_first, get_direction_suffix
from ..results import Cell, MetricValue, Table, ViewOption, ViewResult

_LENGTH_COLUMN = "length in words"
_MAX_BAR_COUNT = 20
_MAX_GROUP_COUNT = 40
_MAX_DISCRETE_VALUE_COUNT = 12  # A numeric column with more distinct values is binned into quintiles.
_MISSING_GROUP, _REMAINDER_GROUP = "(blank)", "(all others)"


def build_classes_view(context: InspectionContext, request: ViewRequest) -> ViewResult:
    results = context.results
    estimates, baselines = MetricEstimates(results), compute_baselines(context, results)
    supports, class_indices = estimates.supports, list(range(len(results.classes)))
    if len(class_indices) > _MAX_BAR_COUNT:
        class_indices.sort(key=lambda index: -supports[index])
    metrics, class_names = ("precision", "recall", "F1"), [results.classes[index] for index in class_indices]
    rows: list[list[Cell]] = []
    for class_name, index in zip(class_names, class_indices, strict=True):
        cells = [estimates.get_class_metric(metric, index) for metric in metrics]
        cells += [baseline.get_metric("F1", index) for baseline in baselines]
        rows.append([class_name, supports[index], *cells])
    for average in ("macro", "micro"):
        cells = [estimates[f"{average}-{metric}"] for metric in metrics]
        cells += [baseline.get_metric(f"{average}-F1") for baseline in baselines]
        rows.append([f"{average.title()} average", sum(supports), *cells])
    headers = ["Class", context.unit_plural.title(), *map(capitalize_first, metrics)]
    headers += [f"{baseline.title} F1" for baseline in baselines]
    links = [Link("errors", {"class": class_name}) for class_name in class_names]
    f1_scores = [estimates.get_class_metric("F1", index) for index in class_indices]
    return ViewResult(
        title="Classes",
        charts=[create_metric_bar_chart("F1 by class", "F1", class_names, f1_scores, links)],
        tables=[Table(f"By class, on {context.evaluation_description}", headers, rows, [*links, None, None])],
    )


def build_scores_view(context: InspectionContext, request: ViewRequest) -> ViewResult:
    strata = np.array(get_score_strata(context))
    group_masks = {stratum: strata == stratum for stratum in sorted(set(strata.tolist()), key=float)}
    links = [Link("errors", {"true": stratum}) for stratum in group_masks]
    return _build_grouped_view(context, "True scores", "true score", group_masks, links)


def get_score_strata(context: InspectionContext) -> list[str]:
    """Return the stratum name of the gold score in each row of `context.results`."""
    return compute_score_strata(context.model.scale, context.results.gold.tolist())


def get_column_options(context: InspectionContext) -> list[ViewOption]:
    documents = context.result_documents.values()
    columns = [*(column for document in documents for column in document.metadata), _LENGTH_COLUMN]
    if any(document.group for document in documents):
        columns.append("group")
    return [ViewOption("column", "Column", {column: column for column in columns})]


def build_breakdown_view(context: InspectionContext, request: ViewRequest) -> ViewResult:
    column = request.options["column"]
    group_masks = compute_group_masks(context, column)
    links = [Link("errors", {"column": column, "value": group_name}) for group_name in group_masks]
    return _build_grouped_view(context, "Breakdown", column, group_masks, links)


def compute_group_masks(context: InspectionContext, column: str) -> dict[str, np.ndarray]:
    """Return a mask over the rows of `context.results` for each value of `column`, or each quintile of its values."""
    values_by_id = {
        document_id: _get_column_value(document, column) for document_id, document in context.result_documents.items()
    }
    values = np.array(
        [values_by_id.get(document_id, _MISSING_GROUP) for document_id in context.results.document_ids], object
    )
    value_counts = Counter(values.tolist())
    numeric_values = None if column == "group" else _parse_floats(values)  # Group ids are nominal, even if numeric.
    if numeric_values is not None and len(value_counts) > _MAX_DISCRETE_VALUE_COUNT:
        quintiles = np.searchsorted(np.nanquantile(numeric_values, [0.2, 0.4, 0.6, 0.8]), numeric_values)
        group_masks = {
            f"{numeric_values[mask].min():.10g} to {numeric_values[mask].max():.10g}": mask
            for quintile in range(5)
            if (mask := (quintiles == quintile) & ~np.isnan(numeric_values)).any()
        }
        return group_masks | ({_MISSING_GROUP: values == _MISSING_GROUP} if _MISSING_GROUP in value_counts else {})
    group_masks = {value: values == value for value, _ in value_counts.most_common(_MAX_GROUP_COUNT)}
    if numeric_values is not None:
        group_masks = dict(sorted(group_masks.items(), key=lambda item: _get_sort_key(numeric_values, item[1])))
    if len(value_counts) > _MAX_GROUP_COUNT:
        group_masks[_REMAINDER_GROUP] = ~np.any(list(group_masks.values()), axis=0)
    return group_masks


def create_metric_bar_chart(
    title: str,
    metric: str,
    names: Sequence[str],
    metric_values: Sequence[MetricValue],
    links: Sequence[Link] = (),
    baseline: tuple[str, float] | None = None,
) -> BarChart:
    """Chart the first `_MAX_BAR_COUNT` of `metric_values` with their confidence intervals."""
    displayed_values = metric_values[:_MAX_BAR_COUNT]
    return BarChart(
        names[:_MAX_BAR_COUNT],
        [estimate.value for estimate in displayed_values],
        [estimate.interval or (estimate.value, estimate.value) for estimate in displayed_values],
        baseline,
        title=title + f" (the first {_MAX_BAR_COUNT})" * (len(metric_values) > _MAX_BAR_COUNT),
        x_title=f"{capitalize_first(metric)} with its 95% interval{get_direction_suffix(metric)}",
        is_percentage=metric not in REGRESSION_METRICS,
        links=links[:_MAX_BAR_COUNT],
    )


def _build_grouped_view(
    context: InspectionContext, title: str, column: str, group_masks: dict[str, np.ndarray], links: list[Link]
) -> ViewResult:
    primary_metric, metrics = context.metric, _get_table_metrics(context)
    headers = [capitalize_first(column), context.unit_plural.title(), *map(capitalize_first, metrics)]
    rows, bar_values = list[list[Cell]](), []
    for group_name, mask in group_masks.items():
        group_results = context.results.take(mask)
        estimates = MetricEstimates(group_results)
        baselines = [] if context.target_type is TargetType.SPANS else compute_baselines(context, group_results)
        cells = [estimates[metric] for metric in metrics]
        cells += [baseline.get_metric(primary_metric) for baseline in baselines]
        rows.append([group_name, group_results.instance_count, *cells])
        bar_values.append(estimates[primary_metric])
        headers[2 + len(metrics) :] = [f"{baseline.title} baseline" for baseline in baselines]
    overall_line = "all together", MetricEstimates(context.results)[primary_metric].value
    chart_title = f"{capitalize_first(primary_metric)} by {column}"
    return ViewResult(
        title=title,
        charts=[
            create_metric_bar_chart(chart_title, primary_metric, list(group_masks), bar_values, links, overall_line)
        ],
        tables=[Table(f"By {column}, on {context.evaluation_description}", headers, rows, links)],
    )


def _get_table_metrics(context: InspectionContext) -> Sequence[str]:
    if context.target_type is TargetType.REGRESSION:
        return REGRESSION_METRICS
    if context.target_type is TargetType.MULTICLASS:
        return "accuracy", "macro-F1"
    return "micro-F1", "micro-precision", "micro-recall"


def _get_column_value(document: Document, column: str) -> str:
    """Return the value of `column` as text. Metadata takes precedence over the computed length and group columns."""
    default = len(document.text.split()) if column == _LENGTH_COLUMN else document.group if column == "group" else None
    value = document.metadata.get(column, default)
    return _MISSING_GROUP if value is None or value == "" else str(value)


def _parse_floats(values: np.ndarray) -> np.ndarray | None:
    """Return `values` as floats with NaN where missing, or `None` if the column is not numeric."""
    try:
        numeric_values = np.where(values == _MISSING_GROUP, "nan", values).astype(float)
    except ValueError:
        return None
    return numeric_values if np.isfinite(numeric_values).any() else None


def _get_sort_key(values: np.ndarray, mask: np.ndarray) -> float:
    """Return the first of `values` under `mask`, or infinity if it is NaN."""
    value = float(values[mask.argmax()])
    return np.inf if np.isnan(value) else value
