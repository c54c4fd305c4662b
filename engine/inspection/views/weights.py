"""Views of a linear model's feature weights, and of the texts in which a feature occurs."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from ...agreement.consensus import resolve_gold_annotations
from ...analysis.hashing import is_bucket_name, resolve_names
from ...datasets.instances import Instance
from ...datasets.tasks import TargetType
from ...domain import IntervalSet, Progress, SoftmarginError
from ...models.pipelines.base import FeatureMatch, FeatureWeights
from ...utils.batching import iter_batches
from ..charts import BarChart, Link
from ..context import InspectionContext, ViewRequest
from ..metric_tables import format_target
from ..results import AnnotationLocation, Cell, MetricValue, Note, Table, ViewOption, ViewResult
from .error_analysis import create_explanation_link, format_excerpt

_CLAUSE_SENTIMENT_NOTE = (
    "This model also reads each clause's sentiment, which a word's own weight only corrects; so its sign may surprise."
)
_BAR_COUNT_PER_SIGN = 8
_TARGET_MATCH_COUNT = 50  # With a row limit, the search stops after the batch that reaches this count.
_BATCH_CHARACTER_COUNT = 400_000


def get_weight_options(context: InspectionContext) -> list[ViewOption]:
    weights = _require_weights(context)
    output_names, feature_types = weights.output_names, dict.fromkeys(weights.feature_types)
    if output_names[0] == "O":  # The first choice is the default, and the outside tag is the least informative.
        output_names = output_names[1:] + output_names[:1]
    options = []
    if len(output_names) > 1:
        titles = {name: context.model.pipeline.get_output_title(name) for name in output_names}
        options.append(ViewOption("class", "Class", titles))
    if len(feature_types) > 1:
        options.append(ViewOption("type", "Feature type", {"": "all"} | {name: name for name in feature_types}))
    return [*options, ViewOption("search", "Search features")]


def build_weights_view(context: InspectionContext, request: ViewRequest) -> ViewResult:
    weights, options = _require_weights(context), request.options
    feature_names, feature_types = (
        _get_feature_names(context, request.progress),
        np.array(weights.feature_types, object),
    )
    output_name = options.get("class", weights.output_names[0])
    values = weights.values[weights.output_names.index(output_name)]
    mask = values != 0
    if options.get("type"):
        mask &= feature_types == options["type"]
    if query := options["search"].strip().casefold():
        mask &= [query in name.casefold() for name in feature_names]
    ranked_columns = np.flatnonzero(mask)[np.argsort(-np.abs(values[mask]), kind="stable")]
    if not len(ranked_columns):
        return ViewResult(title="Weights", notes=[Note("No feature with a weight matches.")])
    chart_columns = [
        *ranked_columns[values[ranked_columns] > 0][:_BAR_COUNT_PER_SIGN],
        *ranked_columns[values[ranked_columns] < 0][:_BAR_COUNT_PER_SIGN][::-1],
    ]
    table_columns = ranked_columns[: request.limit].tolist()
    output_title = "the score"
    if context.target_type is not TargetType.REGRESSION:
        output_title = f"“{context.model.pipeline.get_output_title(output_name)}”"

    def create_links(columns: Sequence[int]) -> list[Link]:
        return [Link("occurrences", {"feature": feature_names[column]}) for column in columns if context.project]

    chart = BarChart(
        [feature_names[column] for column in chart_columns],
        values[chart_columns].tolist(),
        title=f"The highest and lowest weights for {output_title}",
        x_title="Weight",
        links=create_links(chart_columns),
    )
    table = Table(
        f"Weights for {output_title}, the strongest first",
        ["Feature", "Type", "Weight"],
        [[feature_names[column], feature_types[column], float(values[column])] for column in table_columns],
        create_links(table_columns),
        len(ranked_columns),
    )
    return ViewResult(
        title="Weights",
        notes=[Note(_CLAUSE_SENTIMENT_NOTE)] * context.model.uses_clause_sentiment,
        charts=[chart],
        tables=[table, _create_feature_type_table(feature_names, feature_types, values, output_title)],
    )


def build_occurrences_view(context: InspectionContext, request: ViewRequest) -> ViewResult:
    feature_names, feature_name = _get_feature_names(context, request.progress), request.options.get("feature", "")
    if feature_name not in feature_names:
        raise SoftmarginError(f"The model has no feature {feature_name}; use a name from the weights view.")
    model, documents, column = context.model, context.require_project().documents, feature_names.index(feature_name)
    matches, searched_count, title = list[FeatureMatch](), 0, "Highest values first"
    annotated_documents = documents.iter_annotated(*model.task.layers, *model.task.analysis_layers)
    for batch in iter_batches(annotated_documents, _BATCH_CHARACTER_COUNT):
        if len(matches) >= _TARGET_MATCH_COUNT and request.limit is not None:
            title += f", in the first {searched_count:,} texts"
            break
        request.progress("Searching", searched_count / len(documents))
        instances = model.get_labeled_instances(resolve_gold_annotations(batch))
        matches += model.pipeline.find_feature_matches(instances, column)
        searched_count += len(batch)
    if not matches:
        return ViewResult(title=feature_name, notes=[Note("It occurs in none of the labelled texts.")])
    rows, links, locations = list[list[Cell]](), list[Link | None](), []
    for instance, value, offsets in sorted(matches, key=lambda match: -match.value)[: request.limit]:
        document = instance.document
        rows.append([format_excerpt(document, offsets), _format_gold(instance), value])
        link = create_explanation_link(document.id, instance.span, instance.target_span, from_project=True)
        links.append(None if context.target_type is TargetType.SPANS else link)
        locations.append(AnnotationLocation(document.id, model.task.layer, instance.span or offsets))
    document_ids = [location.document_id for location in locations]
    table = Table(title, ["Text", "True", "Value"], rows, links, len(matches), document_ids=document_ids)
    return ViewResult(title=feature_name, tables=[table], locations=locations)


def _require_weights(context: InspectionContext) -> FeatureWeights:
    assert context.weights
    return context.weights


def _get_feature_names(context: InspectionContext, progress: Progress) -> list[str]:
    """Return the feature names, with hash buckets named after their features in the project's training texts."""
    model, feature_names = context.model, _require_weights(context).feature_names
    if context.project is None or not any(map(is_bucket_name, feature_names)):
        return feature_names
    if not context.resolved_feature_names:
        documents = context.project.load_gold_documents(*model.task.layers)
        is_trained = model.training_index.find_text_indices([document.text for document in documents]) >= 0
        batches = list(iter_batches(compress(documents, is_trained), _BATCH_CHARACTER_COUNT))
        singletons = (
            singleton
            for batch in progress.track_items("Naming rare features", batches)
            for singleton in model.pipeline.find_singletons(model.get_labeled_instances(batch))
        )
        context.resolved_feature_names[:] = resolve_names(feature_names, singletons)
    return context.resolved_feature_names


def _create_feature_type_table(
    feature_names: list[str], feature_types: np.ndarray, values: np.ndarray, output_title: str
) -> Table:
    """Tabulate each feature type's fraction of the squared norm of the weight vector `values`."""
    rows: list[list[Cell]] = []
    for feature_type in dict.fromkeys(feature_types.tolist()):
        columns = np.flatnonzero(feature_types == feature_type)
        fraction = float((values[columns] ** 2).sum() / (values**2).sum())
        top_column = columns[np.abs(values[columns]).argmax()]
        rows.append([feature_type, len(columns), MetricValue(fraction, True), feature_names[top_column]])
    headers = ["Feature type", "Features", "Share of squared weights", "Strongest feature"]
    return Table(f"Weights for {output_title} by feature type", headers, rows, main_column=3)


def _format_gold(instance: Instance) -> str:
    """Format the target of `instance`; if that is a tuple of spans, the labels of those that overlap its span."""
    target = instance.target
    if isinstance(target, tuple):
        interval = IntervalSet([instance.span] if instance.span else [])
        return format_target(tuple(str(span.label) for span in target if interval.overlaps_range(span.offsets)))
    return format_target(tuple(sorted(target)) if isinstance(target, frozenset) else target)
