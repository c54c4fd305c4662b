"""The margins view: the distribution of an SVM's margins on its training instances, and its support vectors."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from ...datasets.tasks import TargetType
from ...domain import SoftmarginError
from ...models.support_vectors import SupportVectors
from ...utils.batching import iter_batches
from ..charts import Histogram
from ..context import InspectionContext, ViewRequest
from ..results import Cell, Note, SummaryStatistic, Table, ViewResult
from ..retraining import get_staleness_notes, load_training_data
from .error_analysis import create_prediction_table, format_excerpt

_BIN_COUNT = 40
_MAX_CHARACTER_COUNT = 500_000
_TABLE_TITLE = "The support vectors, the strongest first"
_ONE_VS_REST_NOTE = (
    "This model stores only one-vs-rest margins, which can be negative for a correctly classified instance. "
    "Train it again to see the margins between classes."
)
_ORDINAL_NOTE = "This SVM predicts how high a class stands and cuts that into classes, so its margin is a tube."


def has_margins(context: InspectionContext) -> bool:
    """Return whether the model stores its margins, or is a span model whose margins the project lets it compute."""
    is_span_svm = context.target_type is TargetType.SPANS and context.learner.has_margin
    has_training_margins = context.model.support is not None or (is_span_svm and context.project is not None)
    return has_training_margins and len(context.model.out_of_fold) > 0


def build_margins_view(context: InspectionContext, request: ViewRequest) -> ViewResult:
    model, support = context.model, context.model.support
    if support is None:
        return _build_span_margins_view(context, request.limit)
    notes = []
    if support.multiclass_margins is not None:
        rows_by_margin = support.rows[np.argsort(support.multiclass_margins[support.rows], kind="stable")]
        support = SupportVectors(rows_by_margin, support.multiclass_margins, support.margin_widths, is_regression=False)
    elif context.target_type is TargetType.MULTICLASS and not support.is_regression and len(model.classes) > 2:
        notes.append(Note(_ONE_VS_REST_NOTE))
    predictions = model.out_of_fold.take(support.rows)
    table = create_prediction_table(context, _TABLE_TITLE, predictions, request.limit, from_project=True)
    rows = [[*row[:2], margin] for row, margin in zip(table.rows, support.margins[support.rows].tolist(), strict=False)]
    tables = [replace(table, headers=[*table.headers[:2], "Off by" if support.is_regression else "Margin"], rows=rows)]
    if not support.is_regression:
        width_rows = list(zip(model.classes, support.margin_widths.tolist(), strict=True))
        tables.append(Table("The margin of each class against the rest", ["Class", "Width, 2 / |w|"], width_rows))
    elif context.target_type is not TargetType.REGRESSION:
        notes.append(Note(_ORDINAL_NOTE))
    return replace(_summarize_margins(support, context.unit_plural), notes=notes, tables=tables)


def _summarize_margins(support: SupportVectors, unit_plural: str) -> ViewResult:
    """Return a result with the statistics and the histogram of `support`. Non-finite margins are ignored."""
    has_margin = np.isfinite(support.margins)
    is_support_vector = np.isin(np.arange(len(has_margin)), support.rows)
    reference_lines: dict[str, Sequence[float]]
    if support.is_regression:
        width = float(support.margin_widths[0])
        reference_lines = {"edges of the tube": [-width / 2, width / 2]}
        x_title = "The SVM's output minus the true value"
        margin_statistic = SummaryStatistic("Width of the tube", f"{width:.3f}", "errors within it cost nothing")
    else:
        reference_lines = {"margin": [1.0], "decision boundary": [0.0]}
        x_title = "How far on the right side of the boundary, in margins"
        margin_statistic = SummaryStatistic(
            "Beyond the boundary", f"{(support.margins < 0).sum():,}", "on the wrong side of a class boundary"
        )
    bin_edges = np.histogram_bin_edges(np.hstack([support.margins[has_margin], *reference_lines.values()]), _BIN_COUNT)
    stacked_counts: dict[str, Sequence[int]] = {
        label: np.histogram(support.margins[has_margin & mask], bin_edges)[0].tolist()
        for label, mask in (("support vectors", is_support_vector), ("others", ~is_support_vector))
    }
    chart = Histogram(
        bin_edges.tolist(),
        stacked_counts,
        reference_lines,
        title=f"Margins of the training {unit_plural}",
        x_title=x_title,
        y_title=unit_plural.title(),
    )
    count_statistic = SummaryStatistic(
        "Support vectors",
        f"{len(support.rows):,}",
        f"{is_support_vector.sum() / has_margin.sum():.0%} of the training {unit_plural}",
    )
    return ViewResult(title="Margins", statistics=[count_statistic, margin_statistic], charts=[chart])


def _build_span_margins_view(context: InspectionContext, limit: int | None) -> ViewResult:
    """Compute the margins from the project's first training texts, since a span model stores none for its tokens."""
    pipeline, dataset = context.model.pipeline, load_training_data(context, context.model.recipe).dataset
    text_count = len(next(iter_batches((instance.document for instance in dataset.train), _MAX_CHARACTER_COUNT)))
    training_margins = pipeline.compute_training_margins(dataset, dataset.train[:text_count])
    if training_margins is None:
        raise SoftmarginError("The pipeline of this model does not compute margins; choose another view.")
    unit_plural, instances, margins, is_support_vector = training_margins
    support_rows = np.flatnonzero(is_support_vector)[np.argsort(margins[is_support_vector], kind="stable")]
    rows, document_ids = list[list[Cell]](), []
    for row in support_rows[:limit].tolist():
        instance = instances[row]
        excerpt = format_excerpt(instance.document, instance.span)
        rows.append([excerpt, pipeline.get_output_title(str(instance.target)), float(margins[row])])
        document_ids.append(instance.document.id)
    table = Table(_TABLE_TITLE, ["Text", "True", "Margin"], rows, (), len(support_rows), document_ids=document_ids)
    notes = [Note(f"These are of the first {text_count:,} training texts.")] * (text_count < len(dataset.train))
    result = _summarize_margins(SupportVectors(support_rows, margins, np.zeros(0), is_regression=False), unit_plural)
    return replace(result, notes=notes + get_staleness_notes(context), tables=[table])
