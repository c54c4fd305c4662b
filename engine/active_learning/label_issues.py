"""Finding probable label errors."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, zip_longest

import numpy as np

from ..datasets.instances import NEGATIVE_CLASS
from ..datasets.tasks import TASKS, TargetType
from ..datasets.validation import get_validation_error
from ..domain import (
    NULL_PROGRESS,
    Category,
    Document,
    Label,
    Layer,
    Origin,
    Progress,
    Scale,
    Score,
    SoftmarginError,
    Span,
)
from ..domain.languages import ENGLISH
from ..models.model import Model
from ..training.train import fit_model, prepare_training_data
from .predicted_annotations import build_annotation, compute_probabilities
from .recipes import build_suggestion_recipe, select_training_documents
from .suggestions import LabelIssue, format_confidence, get_annotation_offsets

_ScoredIssues = Iterator[tuple[float, LabelIssue]]
"""Issues, each with a score that is higher for more probable errors."""

_MIN_CONFIDENCE = 0.5


def find_label_issues(
    documents: Sequence[Document],
    labels: Sequence[Label],
    scale: Scale,
    layer: Layer,
    progress: Progress = NULL_PROGRESS,
    language: str = ENGLISH,
) -> list[LabelIssue]:
    """Return the issues in `layer`, alternating between inconsistently labeled phrases and out-of-fold errors.

    Test documents are skipped, because correcting them toward the model's predictions would inflate its test score.
    """
    documents = select_training_documents(documents, layer)
    inconsistencies = _sort_by_score(_find_inconsistent_phrases(documents, layer)) if layer.spec.has_spans else []
    if layer not in TASKS:
        return inconsistencies
    recipe = build_suggestion_recipe(layer, documents, language)
    data = prepare_training_data(documents, labels, scale, recipe)
    if message := get_validation_error(data.dataset):
        if inconsistencies:
            return inconsistencies
        raise SoftmarginError(message)
    model = fit_model(data, recipe, progress)
    documents_by_id = {document.id: document for document in documents}
    model_issues = _sort_by_score(_ISSUE_FINDERS[model.target_type](model, documents_by_id))
    unique_issues: dict[object, LabelIssue] = {}
    for issue in filter(None, chain.from_iterable(zip_longest(inconsistencies, model_issues))):
        annotation = issue.primary_annotation
        unique_issues.setdefault((issue.document, get_annotation_offsets(annotation) or annotation), issue)
    return [_restore_offsets(issue, documents_by_id[issue.document]) for issue in unique_issues.values()]


def _restore_offsets(issue: LabelIssue, document: Document) -> LabelIssue:
    """Map the trimmed offsets in `issue` back to those stored in `document`, which a correction must match."""
    given, proposed = (
        document.restore_offsets(issue.layer, annotations) for annotations in (issue.given, issue.proposed)
    )
    return LabelIssue(issue.document, issue.layer, given, proposed, issue.reason)


def _sort_by_score(scored_issues: _ScoredIssues) -> list[LabelIssue]:
    return [issue for _, issue in sorted(scored_issues, key=lambda pair: -pair[0])]


def _format_reason(confidence: float) -> str:
    return f"A model that had not seen this text is {format_confidence(confidence)} sure."


def _find_multiclass_issues(model: Model, documents_by_id: dict[str, Document]) -> _ScoredIssues:
    errors = model.out_of_fold.take(model.out_of_fold.predicted != model.out_of_fold.gold)
    gold_probabilities = compute_probabilities(model, errors)[np.arange(len(errors)), errors.gold]
    for prediction, gold_probability in zip(errors, gold_probabilities.tolist(), strict=True):
        if (confidence := prediction.confidence or 0) > max(gold_probability, _MIN_CONFIDENCE):
            given, proposed = (
                () if label == NEGATIVE_CLASS else (build_annotation(model, prediction, label),)
                for label in (prediction.gold, prediction.predicted)
            )
            issue = LabelIssue(prediction.document, model.task.layer, given, proposed, _format_reason(confidence))
            yield confidence / (gold_probability + 1e-9), issue


def _find_multilabel_issues(model: Model, documents_by_id: dict[str, Document]) -> _ScoredIssues:
    predictions = model.out_of_fold
    probabilities = compute_probabilities(model, predictions)
    error_probabilities = np.select([predictions.gold == 1, predictions.gold == 0], [1 - probabilities, probabilities])
    is_issue = (error_probabilities > _MIN_CONFIDENCE) & (predictions.gold != predictions.predicted)
    for row, column in np.argwhere(is_issue).tolist():
        categories = (Category(predictions.classes[column], Origin.SUGGESTED),)
        given, proposed = (categories, ()) if predictions.gold[row, column] else ((), categories)
        confidence = float(error_probabilities[row, column])
        reason = _format_reason(confidence)
        yield confidence, LabelIssue(predictions.document_ids[row], model.task.layer, given, proposed, reason)


def _find_regression_issues(model: Model, documents_by_id: dict[str, Document]) -> _ScoredIssues:
    for prediction in model.out_of_fold:
        assert isinstance(prediction.gold, float) and isinstance(prediction.predicted, float) and prediction.interval
        error, (low, high) = abs(prediction.gold - prediction.predicted), prediction.interval
        if error > model.scale.step and not low <= prediction.gold <= high:
            reason = f"A model that had not seen this text expects {low:.1f} to {high:.1f}."
            given, proposed = Score(prediction.gold), build_annotation(model, prediction, prediction.predicted)
            yield error, LabelIssue(prediction.document, model.task.layer, (given,), (proposed,), reason)


def _find_span_issues(model: Model, documents_by_id: dict[str, Document]) -> _ScoredIssues:
    """Yield confident false positives. False negatives are ignored, because the model misses many correct spans."""
    layer = model.task.layer
    for prediction in model.out_of_fold:
        confidence = prediction.confidence or 0
        if prediction.span and prediction.predicted != prediction.gold and confidence > _MIN_CONFIDENCE:
            start, end = prediction.span
            spans = documents_by_id[prediction.document].get_spans(layer)
            given = tuple(span for span in spans if span.start < end and start < span.end)
            proposed = build_annotation(model, prediction, prediction.predicted)
            yield confidence, LabelIssue(prediction.document, layer, given, (proposed,), _format_reason(confidence))


_ISSUE_FINDERS: dict[TargetType, Callable[[Model, dict[str, Document]], _ScoredIssues]] = {
    TargetType.MULTICLASS: _find_multiclass_issues,
    TargetType.MULTILABEL: _find_multilabel_issues,
    TargetType.REGRESSION: _find_regression_issues,
    TargetType.SPANS: _find_span_issues,
}


def _find_inconsistent_phrases(documents: Sequence[Document], layer: Layer) -> _ScoredIssues:
    """Yield the spans whose label differs from the most frequent label of the same normalized phrase."""
    occurrences_by_phrase = defaultdict(list)
    for document in documents:
        for span in document.get_spans(layer):
            if span.label:
                phrase = " ".join(document.text[span.start : span.end].casefold().split())
                occurrences_by_phrase[phrase].append((document.id, span))
    for occurrences in occurrences_by_phrase.values():
        [(majority_label, count)] = Counter(span.label for _, span in occurrences).most_common(1)
        reason = f"The same phrase is {majority_label} in {count:,} of its {len(occurrences):,} occurrences."
        for document_id, span in occurrences:
            if span.label != majority_label:
                proposed = Span(*span.offsets, majority_label, Origin.SUGGESTED)
                yield count / (len(occurrences) + 1), LabelIssue(document_id, layer, (span,), (proposed,), reason)
