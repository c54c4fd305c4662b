"""Views that explain one prediction, for a document of the corpus or for a text that the user enters."""

import re
from collections import defaultdict
from collections.abc import Mapping

import numpy as np
from msgspec.structs import replace

from ...datasets.instances import NEGATIVE_CLASS
from ...datasets.tasks import TargetType
from ...domain import Document, Layer, SoftmarginError, Span, SpanOffsets
from ...domain.layers import AnnotationType
from ...models.explanations.attribution import Explanation, explain_predictions
from ...models.explanations.perturbation import Effects, compute_word_effects, needs_perturbation
from ...models.explanations.top_phrases import find_top_phrases
from ...models.predictions import Prediction, Predictions
from ..charts import Link
from ..context import InspectionContext, ViewRequest
from ..metric_tables import format_target
from ..results import Cell, HighlightedText, MetricValue, Note, SummaryStatistic, Table, ViewOption, ViewResult
from .error_analysis import create_explanation_link, format_excerpt
from .similar_texts import create_similar_text_tables

EXPLANATION_FILTERS = ("document", "corpus", "text", "span", "target", "class")

_INLINE_SPAN_PATTERN = re.compile(r"\[([^\[\]]+)\](\w+)")
_MAX_HIGHLIGHTED_LENGTH = 5000
_MAX_ROW_COUNT = 10


def get_text_options(context: InspectionContext) -> list[ViewOption]:
    hint = ", marking entities like this: [Tim]PER works at [Apple]ORG" if _get_input_span_layer(context) else ""
    return [ViewOption("text", f"Type or paste a text{hint}", multiline=True)]


def build_input_text_view(context: InspectionContext, request: ViewRequest) -> ViewResult:
    """Explain the prediction for the option `text` or, for a task with spans, list the predicted spans."""
    text = request.options["text"]
    if not text.strip():
        return ViewResult(title="Try a text")
    if not context.model.task.has_spans:
        return replace(build_explanation_view(context, request), title="Try a text")
    document = _parse_input_text(context, text)
    predictions = [
        prediction
        for prediction in context.model.predict([document])
        if prediction.predicted not in (None, NEGATIVE_CLASS)
    ]
    if not predictions:
        return ViewResult(title="Try a text", notes=[Note(f"The model finds no {context.unit_plural} in this text.")])
    rows, links = list[list[Cell]](), []
    for prediction in predictions[: request.limit]:
        spans, confidence = (prediction.span, prediction.target), MetricValue(prediction.confidence or 0, True)
        rows.append([format_excerpt(document, *spans), format_target(prediction.predicted), confidence])
        links.append(Link("explanation", create_explanation_link("", *spans).options | {"text": text}))
    headers = ["Text", "Predicted", "Confidence"]
    table = Table(f"The {context.unit_plural} in this text", headers, rows, links, len(predictions))
    return ViewResult(title="Try a text", tables=[table])


def build_explanation_view(context: InspectionContext, request: ViewRequest) -> ViewResult:
    options, model = request.options, context.model
    document = _get_document(context, options)
    predictions = (context.external.model if context.external else model).predict([document])
    prediction = _find_prediction(context, document, list(predictions), options)
    explained_class = _select_explained_class(context, prediction, options.get("class"))
    explained_prediction = replace(prediction, predicted=explained_class)
    (explanation,) = explain_predictions(model, [(document, explained_prediction)])
    if context.target_type is TargetType.REGRESSION:
        output_name, legend_labels = "the score", ("raises the score", "lowers the score")
    else:
        output_name = f"“{format_target(explained_class)}”"
        legend_labels = f"for {output_name}", f"against {output_name}"
    focus_spans = [span for span in (prediction.span, prediction.target) if span]
    uses_perturbation = needs_perturbation(model)
    word_effects = (
        compute_word_effects(model, document, explained_prediction)
        if uses_perturbation
        else Effects(explanation.starts, explanation.ends, explanation.word_contributions)
    )
    highlighted_text = _highlight_text(document.text, word_effects, focus_spans, legend_labels)
    notes = []
    if predictions.is_out_of_domain.size and predictions.is_out_of_domain.all():
        notes.append(Note("This text is unlike the training texts, so the prediction says little.", "warning"))
    if options.get("document") and model.training_index.find_text_indices([document.text])[0] >= 0:
        notes.append(Note("This explains the final model, which was trained on this text."))
    if uses_perturbation and highlighted_text.word_contributions:
        notes.append(Note("Colours show how much the output changes when a word is removed."))
    if len(highlighted_text.text) < len(document.text):
        notes.append(Note("Only a part of this long text is shown; the sums cover all of it."))
    is_in_project = options.get("document") and (options.get("corpus") == "own" or not context.external)
    return ViewResult(
        title="Explanation",
        notes=notes,
        statistics=_create_statistics(prediction, _find_out_of_fold(context, prediction) if is_in_project else None),
        highlighted_text=highlighted_text,
        tables=[
            *_create_clause_tables(context, document, explained_prediction if explained_class else prediction),
            *_create_word_tables(document, word_effects),
            *create_similar_text_tables(context, document, prediction),
            _create_contribution_table(output_name, explanation),
            *_create_class_tables(context, prediction, predictions, options),
        ],
        locations=[context.get_location(prediction)] if is_in_project else [],
    )


def _get_input_span_layer(context: InspectionContext) -> Layer | None:
    """Return the layer whose spans the user must mark in an input text, if the model predicts relations between them.

    Segments need no markup, because the analysis finds them.
    """
    if context.model.task.unit != "relation":
        return None
    layer = context.model.targets.span_layer
    return layer if layer.spec.annotation_type is AnnotationType.SPAN else None


def _parse_input_text(context: InspectionContext, text: str) -> Document:
    """Create a document from `text`, converting markup such as `[Tim]PER` to spans if the model needs them."""
    if not (layer := _get_input_span_layer(context)):
        return Document(text, "typed")
    segments, plain_text, spans = _INLINE_SPAN_PATTERN.split(text), "", []
    for prefix, phrase, label in zip(segments[::3], segments[1::3], segments[2::3], strict=False):
        plain_text += prefix + phrase
        spans.append(Span(len(plain_text) - len(phrase), len(plain_text), label))
    return Document(plain_text + segments[-1], "typed").with_annotations(layer, spans)


def _get_document(context: InspectionContext, options: Mapping[str, str]) -> Document:
    if options.get("text"):
        return _parse_input_text(context, options["text"])
    document_id = options.get("document", "")
    get_documents = context.get_project_documents if options.get("corpus") == "own" else context.get_documents
    documents = get_documents([document_id])
    if document_id not in documents:
        raise SoftmarginError(f"There is no text with the id “{document_id}”; it may have been removed.")
    return documents[document_id]


def _find_prediction(
    context: InspectionContext, document: Document, predictions: list[Prediction], options: Mapping[str, str]
) -> Prediction:
    """Return the prediction at the offsets in the options `span` and `target`."""
    requested_spans = {_parse_offsets(options.get(name)) for name in ("span", "target")}
    if context.target_type is TargetType.SPANS:  # A fold's model may have predicted a span that the final one misses.
        predictions += _get_out_of_fold_predictions(context, document.id)
    for prediction in predictions:
        if {prediction.span, prediction.target} == requested_spans:
            return prediction
    raise SoftmarginError(
        "The model has no prediction at these offsets; set span to the offsets of a predicted span, as in span=0-12."
    )


def _parse_offsets(text: str | None) -> SpanOffsets | None:
    match = re.fullmatch(r"(\d{1,12})-(\d{1,12})", text or "")
    return (int(match[1]), int(match[2])) if match else None


def _select_explained_class(
    context: InspectionContext, prediction: Prediction, requested_class: str | None
) -> str | None:
    """Return the first class of the model among `requested_class`, the predicted classes and the gold classes."""
    classes = context.model.classes
    if requested_class and requested_class not in classes:
        raise SoftmarginError(
            f"The model has no class “{requested_class}”; choose one of {', '.join(classes) or 'none'}."
        )
    candidate_groups = (
        value if isinstance(value, tuple) else (value,)
        for value in (requested_class, prediction.predicted, prediction.gold)
    )
    return next((str(name) for group in (*candidate_groups, classes) for name in group if name in classes), None)


def _find_out_of_fold(context: InspectionContext, prediction: Prediction) -> Prediction | None:
    """Return the out-of-fold prediction for the instance of `prediction`, which is what the other views report."""
    for candidate in _get_out_of_fold_predictions(context, prediction.document):
        if (candidate.span, candidate.target) == (prediction.span, prediction.target):
            return candidate
    return None


def _get_out_of_fold_predictions(context: InspectionContext, document_id: str) -> Predictions:
    out_of_fold = context.model.out_of_fold
    return out_of_fold.take(np.array([row_id == document_id for row_id in out_of_fold.document_ids], bool))


def _create_statistics(prediction: Prediction, out_of_fold: Prediction | None) -> list[SummaryStatistic]:
    detail = "" if prediction.confidence is None else f"{prediction.confidence:.0%} sure"
    if prediction.interval:
        detail = "likely {:.1f} to {:.1f}".format(*prediction.interval)
    statistics = [SummaryStatistic("Predicted", format_target(prediction.predicted), detail)]
    if out_of_fold:
        statistics.append(SummaryStatistic("Held out", format_target(out_of_fold.predicted), "as in the results"))
    if prediction.gold is not None:
        statistics.append(SummaryStatistic("True", format_target(prediction.gold)))
    return statistics


def _create_clause_tables(context: InspectionContext, document: Document, prediction: Prediction) -> list[Table]:
    """Tabulate the top phrases of a model that is explained by perturbation."""
    if not needs_perturbation(context.model):
        return []
    (phrases_by_direction,) = find_top_phrases(context.model, [(document, prediction)])
    rows = [
        (phrase, direction)
        for direction, phrases in zip(context.model.explanation_columns, phrases_by_direction, strict=True)
        for phrase in phrases.split(" | ")
        if phrase
    ]
    if context.target_type is TargetType.REGRESSION:
        title, direction_header = "What raises and lowers the score", "Effect"
    else:
        title, direction_header = f"What speaks for and against “{format_target(prediction.predicted)}”", "Speaks"
    return [Table(title, ["Phrase", direction_header], rows)] if rows else []


def _highlight_text(
    text: str, word_effects: Effects, focus_spans: list[SpanOffsets], legend_labels: tuple[str, str]
) -> HighlightedText:
    """Highlight a window of at most `_MAX_HIGHLIGHTED_LENGTH` characters that includes the first of `focus_spans`."""
    window_start = 0
    if focus_spans and len(text) > _MAX_HIGHLIGHTED_LENGTH:
        window_start = max(0, min(focus_spans)[0] - _MAX_HIGHLIGHTED_LENGTH // 5)
    window_end = min(window_start + _MAX_HIGHLIGHTED_LENGTH, len(text))
    starts, ends, contributions = word_effects
    mask = (contributions != 0) & (starts >= window_start) & (ends <= window_end)
    word_contributions = zip(
        (starts[mask] - window_start).tolist(),
        (ends[mask] - window_start).tolist(),
        contributions[mask].tolist(),
        strict=True,
    )
    window_spans = [
        (start - window_start, min(end, window_end) - window_start) for start, end in focus_spans if start < window_end
    ]
    return HighlightedText(text[window_start:window_end], list(word_contributions), window_spans, legend_labels)


def _create_contribution_table(output_name: str, explanation: Explanation) -> Table:
    """Decompose the model output into the base value, the words and the features that belong to no word."""
    feature_names = [explanation.feature_names[index] for index in explanation.other_feature_indices.tolist()]
    ranked = _rank_contributions(feature_names, explanation.other_contributions)
    rows = [
        ("Starting value", explanation.base_value),
        ("The word features together", float(explanation.word_contributions.sum())),
        *ranked[:_MAX_ROW_COUNT],
    ]
    if remainder := ranked[_MAX_ROW_COUNT:]:
        rows.append((f"{len(remainder):,} further features", sum(contribution for _, contribution in remainder)))
    rows.append(("Sum: the model's output", explanation.output))
    return Table(f"How the output for {output_name} adds up", ["Part", "Adds"], rows)


def _create_word_tables(document: Document, word_effects: Effects) -> list[Table]:
    offsets = zip(word_effects.starts.tolist(), word_effects.ends.tolist(), strict=True)
    words = [document.text[start:end].lower() for start, end in offsets]
    rows = _rank_contributions(words, word_effects.values)[:_MAX_ROW_COUNT]
    return [Table("The strongest words", ["Word", "Adds"], rows)] if rows else []


def _rank_contributions(names: list[str], contributions: np.ndarray) -> list[tuple[str, float]]:
    """Sum `contributions` by name, and return the nonzero sums by descending absolute value."""
    totals = defaultdict[str, float](float)
    for name, contribution in zip(names, contributions.tolist(), strict=True):
        totals[name] += contribution
    return sorted(((name, total) for name, total in totals.items() if total), key=lambda item: -abs(item[1]))


def _create_class_tables(
    context: InspectionContext, prediction: Prediction, predictions: Predictions, options: Mapping[str, str]
) -> list[Table]:
    """Tabulate the highest class outputs for `prediction`, each linked to the explanation for that class."""
    if context.target_type not in (TargetType.MULTICLASS, TargetType.MULTILABEL):
        return []
    outputs, classes = predictions.outputs[list(predictions).index(prediction)], context.model.classes
    class_indices = np.argsort(-outputs)[:_MAX_ROW_COUNT].tolist()
    rows = [(classes[index], float(outputs[index])) for index in class_indices]
    links = [Link("explanation", {**options, "class": classes[index]}) for index in class_indices]
    return [Table("The output for each class", ["Class", "Output"], rows, links)]
