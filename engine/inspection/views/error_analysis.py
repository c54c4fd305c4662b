"""Error analysis views: the confusion matrix, the scatter plot, span error types, and the list of errors."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
from msgspec.structs import replace

from ...datasets.instances import NEGATIVE_CLASS
from ...datasets.tasks import TargetType
from ...domain import Document, SpanOffsets
from ...estimators.base import MISSING_INDEX
from ...metrics import compute_confusion_matrix
from ...models.predictions import Predictions
from ..charts import BarChart, Heatmap, Link, ScatterPlot
from ..context import InspectionContext, ViewRequest
from ..metric_tables import capitalize_first, format_target
from ..results import Cell, MetricValue, Note, Table, ViewOption, ViewResult
from .breakdowns import compute_group_masks, get_score_strata

ERROR_FILTERS = ("true", "predicted", "class", "column", "value")

_CORRECT, _MISSED, _SPURIOUS = "right", "missed", "spurious"
_WRONG_BOUNDARY, _WRONG_TYPE = "wrong border", "wrong type"
_ERROR_TYPE_DESCRIPTIONS = {
    _MISSED: "an entity where nothing was found",
    _SPURIOUS: "found where there is no entity",
    _WRONG_BOUNDARY: "found, but with other first or last words",
    _WRONG_TYPE: "found exactly, but as another type",
}
_MULTILABEL_NOTE = "Where a text has several classes, each that was missed is paired with each that was given wrongly."

_MAX_HEATMAP_CLASS_COUNT = 20
_MAX_SCATTER_POINT_COUNT = 3000
_LEFT_CONTEXT_LENGTH, _RIGHT_CONTEXT_LENGTH = 14, 80
_LONG_SPAN_LENGTH = 40  # A span of at least this many characters is displayed without left context.
_MAX_EXCERPT_LENGTH = 300


def build_confusion_view(context: InspectionContext, request: ViewRequest) -> ViewResult:
    results = context.results
    _, gold, predicted = _get_confusion_entries(results)
    class_count, class_names = len(results.classes), [*results.classes, NEGATIVE_CLASS]
    matrix = compute_confusion_matrix(gold, predicted, class_count)
    observed_indices = np.flatnonzero(matrix.sum(axis=0) + matrix.sum(axis=1))
    rows: list[list[Cell]] = [
        [class_names[index], *matrix[index, observed_indices].tolist()] for index in observed_indices
    ]
    headers = ["True", *(class_names[index] for index in observed_indices)]
    priorities = np.append(matrix.sum(axis=1)[:class_count], matrix.sum())  # The negative class ranks first.
    ranked_indices = observed_indices[np.argsort(-priorities[observed_indices], kind="stable")]
    plotted_indices = np.sort(ranked_indices[:_MAX_HEATMAP_CLASS_COUNT])
    intensities = matrix / np.maximum(matrix.sum(axis=1, keepdims=True), 1)
    intensities[class_count, class_count] = np.nan
    labels = [class_names[index] for index in plotted_indices]
    title_suffix = ", for the commonest classes" * (len(plotted_indices) < len(observed_indices))
    chart = Heatmap(
        labels,
        labels,
        matrix[np.ix_(plotted_indices, plotted_indices)].tolist(),
        intensities[np.ix_(plotted_indices, plotted_indices)].tolist(),
        title=f"Confusion matrix of {context.evaluation_description}{title_suffix}",
        x_title="Predicted",
        y_title="True",
        links=[
            Link("errors", {"true": gold_label, "predicted": predicted_label})
            for gold_label in labels
            for predicted_label in labels
        ],
    )
    return ViewResult(
        title="Confusion matrix",
        notes=[Note(_MULTILABEL_NOTE)] * (context.target_type is TargetType.MULTILABEL),
        charts=[chart],
        tables=[Table("True classes (rows) and predicted ones (columns)", headers, rows)],
    )


def build_scatter_view(context: InspectionContext, request: ViewRequest) -> ViewResult:
    results, scale = context.results, context.model.scale
    sample = results.take(np.random.default_rng(0).permutation(len(results))[:_MAX_SCATTER_POINT_COUNT])
    title_suffix = f" ({len(sample):,} drawn)" * (len(sample) < len(results))
    chart = ScatterPlot(
        sample.gold.tolist(),
        sample.predicted.tolist(),
        (scale.low, scale.high),
        title=f"True and predicted scores of {context.evaluation_description}{title_suffix}",
        x_title="True score",
        y_title="Predicted score",
        links=list(map(create_explanation_link, sample.document_ids)) if context.has_texts else [],
    )
    sorted_results = results.take(_argsort_by_error(results))
    table = create_prediction_table(context, "The largest errors first", sorted_results, request.limit)
    return ViewResult(title="Scatter plot", charts=[chart], tables=[table])


def build_error_types_view(context: InspectionContext, request: ViewRequest) -> ViewResult:
    results = context.results
    error_types, _ = classify_span_errors(results)
    class_indices = np.where(results.gold == MISSING_INDEX, results.predicted, results.gold)
    counts = Counter(zip(error_types.tolist(), class_indices.tolist(), strict=True))
    totals = [int((error_types == error_type).sum()) for error_type in _ERROR_TYPE_DESCRIPTIONS]
    links = [Link("errors", {"kind": error_type}) for error_type in _ERROR_TYPE_DESCRIPTIONS]
    rows: list[list[Cell]] = [
        [error_type, description, total, *(counts[error_type, index] for index in range(len(results.classes)))]
        for (error_type, description), total in zip(_ERROR_TYPE_DESCRIPTIONS.items(), totals, strict=True)
    ]
    chart_title = f"Errors on {context.evaluation_description}"
    chart = BarChart(list(_ERROR_TYPE_DESCRIPTIONS), totals, title=chart_title, x_title="Errors", links=links)
    table = Table("Errors by kind and type", ["Error", "Meaning", "All", *results.classes], rows, links, main_column=1)
    return ViewResult(title="Kinds of error", charts=[chart], tables=[table])


def get_error_options(context: InspectionContext) -> list[ViewOption]:
    choices = {"": "all errors"} | {error_type: error_type for error_type in _ERROR_TYPE_DESCRIPTIONS}
    return [ViewOption("kind", "Show", choices)] if context.target_type is TargetType.SPANS else []


def build_errors_view(context: InspectionContext, request: ViewRequest) -> ViewResult:
    """List the predictions that match the filters in `request.options`, or without filters the incorrect ones."""
    results, filters = context.results, {name: value for name, value in request.options.items() if value}
    mask, order = _compute_filter_mask(context, filters), _argsort_by_error(results)
    rows = order[mask[order]]
    filter_titles = {"kind": "errors:", "value": filters.get("column")}
    title = ", ".join(
        f"{filter_titles.get(name, name)} “{value}”" for name, value in filters.items() if name != "column"
    )
    table = create_prediction_table(context, "Worst first", results.take(rows), request.limit)
    if context.target_type is TargetType.SPANS:
        table = _add_error_type_column(context, table, rows)
    displayed_results = results.take(rows[: len(table.rows)])
    return ViewResult(
        title=capitalize_first(title or "worst errors"),
        notes=[] if len(rows) else [Note(f"There are none among the {context.evaluation_description}.")],
        tables=[table] if len(rows) else [],
        locations=list(map(context.get_location, displayed_results))
        if context.project and not context.external
        else [],
    )


def create_prediction_table(
    context: InspectionContext, title: str, predictions: Predictions, limit: int | None, from_project: bool = False
) -> Table:
    """Tabulate the first `limit` of `predictions`, with excerpts and links to their explanations.

    With `from_project`, the documents are read from the model's project even if `context` has an external corpus.
    """
    displayed_predictions = list(predictions.take(np.arange(len(predictions))[:limit]))
    document_ids = [prediction.document for prediction in displayed_predictions]
    documents = (context.get_project_documents if from_project else context.get_documents)(document_ids)
    has_confidence = context.target_type is not TargetType.REGRESSION
    rows, links = list[list[Cell]](), list[Link | None]()
    for prediction in displayed_predictions:
        document, spans = documents.get(prediction.document), (prediction.span, prediction.target)
        excerpt = format_excerpt(document, *spans) if document else None
        row: list[Cell] = [
            excerpt or f"(text {prediction.document})",
            format_target(prediction.gold),
            format_target(prediction.predicted),
        ]
        if has_confidence:
            row.append(None if prediction.confidence is None else MetricValue(prediction.confidence, True))
        rows.append(row)
        links.append(create_explanation_link(prediction.document, *spans, from_project) if document else None)
    headers = ["Text", "True", "Predicted", *["Confidence"] * has_confidence]
    return Table(title, headers, rows, links, len(predictions), document_ids=document_ids)


def create_explanation_link(
    document_id: str, span: SpanOffsets | None = None, target: SpanOffsets | None = None, from_project: bool = False
) -> Link:
    span_options = {
        name: f"{offsets[0]}-{offsets[1]}" for name, offsets in (("span", span), ("target", target)) if offsets
    }
    return Link("explanation", {"document": document_id} | span_options | ({"corpus": "own"} if from_project else {}))


def format_excerpt(document: Document, span: SpanOffsets | None, target: SpanOffsets | None = None) -> str:
    """Return the start of the text, `span` in brackets within its context, or the relation `span` → `target`."""
    text = document.text
    if span is None:
        return text[:_MAX_EXCERPT_LENGTH]
    if target:
        return f"[{text[slice(*span)]}] → [{text[slice(*target)]}]"
    start, end = span
    is_short = end - start < _LONG_SPAN_LENGTH
    left_context = text[max(0, start - _LEFT_CONTEXT_LENGTH) : start] if is_short else ""
    if start > _LEFT_CONTEXT_LENGTH:
        left_context = left_context.partition(" ")[2]
    ellipsis = "…" * (is_short and start > len(left_context))
    return f"{ellipsis}{left_context}[{text[start:end]}]{text[end : end + _RIGHT_CONTEXT_LENGTH]}"


def classify_span_errors(results: Predictions) -> tuple[np.ndarray, dict[int, int]]:
    """Return the error type of each row, and a map from each boundary error's gold row to its predicted row.

    The predicted row of a boundary error gets an empty type, so that the error is counted once.
    """
    gold, predicted, (starts, ends) = results.gold, results.predicted, results.spans[:, :2].T
    conditions = [gold == predicted, gold == MISSING_INDEX, predicted == MISSING_INDEX]
    error_types = np.select(conditions, [_CORRECT, _SPURIOUS, _MISSED], _WRONG_TYPE).astype(object)
    predicted_rows = dict[int, int]()
    unmatched_rows = np.flatnonzero((error_types == _MISSED) | (error_types == _SPURIOUS))
    active_rows = defaultdict[str, list[int]](list)  # By document id, the rows that intersect the sweep line.
    for row in unmatched_rows[np.argsort(starts[unmatched_rows], kind="stable")].tolist():
        overlapping_rows = active_rows[results.document_ids[row]]
        overlapping_rows[:] = [other_row for other_row in overlapping_rows if ends[other_row] > starts[row]]
        for other_row in overlapping_rows:
            gold_row, predicted_row = (other_row, row) if gold[row] == MISSING_INDEX else (row, other_row)
            if predicted[gold_row] == MISSING_INDEX and gold[predicted_row] == MISSING_INDEX:
                error_types[gold_row], error_types[predicted_row] = _WRONG_BOUNDARY, ""
                predicted_rows.setdefault(gold_row, predicted_row)
        overlapping_rows.append(row)
    return error_types, predicted_rows


def _add_error_type_column(context: InspectionContext, table: Table, rows: np.ndarray) -> Table:
    """Add the error type to `table`, which lists `rows` of the results, and the predicted span of boundary errors."""
    results, (error_types, predicted_rows) = context.results, classify_span_errors(context.results)
    documents, table_rows = context.get_documents(table.document_ids), []
    for (excerpt, gold, predicted, confidence), row in zip(table.rows, rows.tolist(), strict=False):
        if row in predicted_rows and (document := documents.get(results.document_ids[row])):
            prediction = next(iter(results.take([predicted_rows[row]])))
            assert prediction.span
            predicted = f"{prediction.predicted} [{document.text[slice(*prediction.span)]}]"
        table_rows.append([excerpt, error_types[row] or _WRONG_BOUNDARY, gold, predicted, confidence])
    return replace(table, headers=[table.headers[0], "Error", *table.headers[1:]], rows=table_rows)


def _compute_filter_mask(context: InspectionContext, filters: Mapping[str, str]) -> np.ndarray:
    """Return a mask of the rows of `context.results` that match `filters`, or of the errors if `filters` is empty."""
    results = context.results
    mask = np.ones(len(results), bool) if filters else _compute_error_sizes(results) > 0
    if context.target_type is TargetType.SPANS and ("kind" in filters or not filters):
        error_types, _ = classify_span_errors(results)
        mask &= error_types == filters["kind"] if filters else error_types != ""
    if "column" in filters:
        mask &= compute_group_masks(context, filters["column"]).get(filters.get("value", ""), False)
    if context.target_type is TargetType.REGRESSION:
        return mask & (np.array(get_score_strata(context)) == filters["true"]) if "true" in filters else mask
    entry_rows, *class_indices = _get_confusion_entries(results)
    gold, predicted = (np.array([*results.classes, NEGATIVE_CLASS], object)[indices] for indices in class_indices)
    entry_mask = np.ones(len(entry_rows), bool)
    for name, columns in (("true", [gold]), ("predicted", [predicted]), ("class", [gold, predicted])):
        if name in filters:
            entry_mask &= np.any([column == filters[name] for column in columns], axis=0)
    return mask & np.isin(np.arange(len(results)), entry_rows[entry_mask]) if filters else mask


def _get_confusion_entries(results: Predictions) -> Sequence[np.ndarray]:
    """Return the row index, gold class and predicted class of each entry that the confusion matrix counts."""
    if results.target_type is not TargetType.MULTILABEL:
        return np.arange(len(results)), results.gold, results.predicted
    entries = []
    for row, (gold, predicted) in enumerate(zip(results.gold, results.predicted, strict=True)):
        true_positives, false_negatives, false_positives = (
            np.flatnonzero((gold == gold_value) & (predicted == predicted_value)).tolist()
            for gold_value, predicted_value in ((1, 1), (1, 0), (0, 1))
        )
        entries += [(row, class_index, class_index) for class_index in true_positives]
        if false_negatives or false_positives:
            entries += [
                (row, gold_class, predicted_class)
                for gold_class in false_negatives or [MISSING_INDEX]
                for predicted_class in false_positives or [MISSING_INDEX]
            ]
    return list(np.array(entries, int).reshape(-1, 3).T)


def _compute_error_sizes(results: Predictions) -> np.ndarray:
    """Return the absolute error of each row for regression, and otherwise its number of incorrect classes."""
    if results.target_type is TargetType.REGRESSION:
        return np.asarray(np.abs(results.predicted - results.gold))
    is_incorrect = results.predicted != results.gold
    if results.target_type is TargetType.MULTILABEL:
        return np.asarray((is_incorrect & (results.gold != MISSING_INDEX)).sum(axis=1))
    return np.asarray(is_incorrect, int)


def _argsort_by_error(results: Predictions) -> np.ndarray:
    """Order rows by descending error size: confident errors first, and confident correct predictions last."""
    error_sizes, confidence = _compute_error_sizes(results), np.nan_to_num(results.confidence)
    return np.lexsort([np.where(error_sizes > 0, -confidence, confidence), -error_sizes])
