"""Suggestions and label issues as plain values, and the edits that apply them. Neither is stored until accepted."""

from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import NamedTuple, cast

from msgspec import Struct
from msgspec.structs import replace

from ..domain import (
    SPAN_LAYERS,
    Annotation,
    Category,
    Document,
    Layer,
    Relation,
    Score,
    SoftmarginError,
    Span,
    SpanOffsets,
)
from ..domain.annotations import get_annotation_key
from ..domain.layers import AnnotationType
from ..editing import edits
from ..models.recipe import Metric

_MAX_DISPLAYED_CONFIDENCE = 0.99


class Suggestion(Struct, frozen=True):
    annotation: Annotation
    """Its origin is `Origin.SUGGESTED`, so it can be stored unchanged."""
    confidence: float
    is_imported: bool = False
    """Whether it comes from another model's file, in which case `confidence` is unknown and not displayed."""

    @property
    def confidence_text(self) -> str:
        return "imported" if self.is_imported else format_confidence(self.confidence)

    @property
    def title(self) -> str:
        return f"{format_label(self.annotation)} ({self.confidence_text}{'' if self.is_imported else ' sure'})"


class QueryStrategy(StrEnum):
    """How the next document to annotate is selected. The values are stored in the project's view state."""

    REPRESENTATIVE = "representative"
    UNCERTAINTY = "learning"
    RANDOM = "random"
    IMPORT_ORDER = "import"

    @classmethod
    def get_default(cls, layer: Layer) -> QueryStrategy:
        """Return the strategy that outperforms `RANDOM` for `layer` in the benchmarks, or else `RANDOM`."""
        return {Layer.CATEGORIES: cls.REPRESENTATIVE, Layer.RELATIONS: cls.UNCERTAINTY}.get(layer, cls.RANDOM)

    @property
    def ranks_documents(self) -> bool:
        return self in (QueryStrategy.REPRESENTATIVE, QueryStrategy.UNCERTAINTY)


class ValidationScore(NamedTuple):
    """The cross-validated `value` of `metric` for a model trained on `label_count` labels."""

    label_count: int
    metric: str
    value: float

    @property
    def value_text(self) -> str:
        return f"{self.value:.2f}" if Metric(self.metric).is_error else f"{self.value:.0%}"


class LabelIssue(Struct, frozen=True):
    """A probable label error.

    Attributes:
        document: The id of the document.
        layer: The layer of the annotations.
        given: The current annotations; empty if an annotation is missing.
        proposed: Their replacement; empty if they should be removed.
        reason: An explanation for the user.
    """

    document: str
    layer: Layer
    given: tuple[Annotation, ...]
    proposed: tuple[Annotation, ...]
    reason: str

    @property
    def primary_annotation(self) -> Annotation:
        """The annotation that identifies this issue."""
        return (self.proposed or self.given)[0]


def format_confidence(confidence: float) -> str:
    """Format `confidence` as a percentage below 100, so that no prediction appears certain."""
    return f"{min(confidence, _MAX_DISPLAYED_CONFIDENCE):.0%}"


def format_label(annotation: Annotation) -> str:
    """Return the label or the score of `annotation`; an empty string for an unlabeled segment."""
    return f"{annotation.value:g}" if isinstance(annotation, Score) else annotation.label or ""


def get_annotation_offsets(annotation: Annotation) -> tuple[SpanOffsets, ...]:
    """Return the offsets of a span, or the sorted endpoints of a relation; empty for a document-level annotation."""
    if isinstance(annotation, Relation):
        return tuple(sorted((annotation.source, annotation.target)))
    return (annotation.offsets,) if isinstance(annotation, Span) else ()


def filter_pending_suggestions(suggestions: Iterable[Suggestion], document: Document, layer: Layer) -> list[Suggestion]:
    """Return the `suggestions` that still apply to `document` and do not conflict with its annotations in `layer`."""
    annotation_set = document.get_annotation_set(layer)
    if annotation_set.is_finished:
        return []
    spans = document.get_spans(layer) if layer.spec.has_spans else ()
    unlabeled_offsets = {span.offsets for span in spans if not span.label}
    endpoints = {span_layer: {span.offsets for span in document.get_spans(span_layer)} for span_layer in SPAN_LAYERS}
    annotated_offsets = set(map(get_annotation_offsets, annotation_set.annotations))

    def is_pending(annotation: Annotation) -> bool:
        match annotation:
            case Span() if layer.spec.annotation_type is AnnotationType.SEGMENT:
                return annotation.offsets in unlabeled_offsets
            case Span():
                return not any(span.start < annotation.end and annotation.start < span.end for span in spans)
            case Relation():
                offsets = get_annotation_offsets(annotation)
                return endpoints[annotation.span_layer].issuperset(offsets) and offsets not in annotated_offsets
            case Category():
                return annotation.label not in map(format_label, annotation_set.annotations)
        return not annotation_set.annotations

    return [suggestion for suggestion in suggestions if is_pending(suggestion.annotation)]


def accept_suggestions(
    document: Document, layer: Layer, annotations: Sequence[Annotation], multilabel: bool = True
) -> Document:
    """Add `annotations` to `layer` like manual edits. Unless `multilabel`, only the first category is set."""
    if layer.spec.annotation_type is AnnotationType.SEGMENT:
        return edits.replace_segments(document, cast(Sequence[Span], annotations), layer)
    match annotations:
        case [Score() as score]:
            return edits.set_score(document, score)
        case [Category() as category, *_] if not multilabel:
            return edits.toggle_category(document, category, multilabel)
    return document.with_annotations(layer, (*document.get_annotation_set(layer).annotations, *annotations))


def apply_correction(document: Document, issue: LabelIssue) -> Document:
    """Replace `issue.given` by `issue.proposed` in `document`, preserving the status of the annotation set."""
    annotation_set = document.get_annotation_set(issue.layer)
    given_keys = set(map(get_annotation_key, issue.given))
    if not given_keys <= annotation_set.annotation_keys:
        raise SoftmarginError("This label has been changed since it was checked; continue with the next issue.")
    match issue.given, issue.proposed:
        case [_], [Span() as new_span] if issue.layer.spec.annotation_type is AnnotationType.SPAN:
            # `replace_span` also moves the endpoints of the span's relations.
            old_span = next(span for span in document.get_spans(issue.layer) if get_annotation_key(span) in given_keys)
            return edits.replace_span(document, old_span, new_span, issue.layer)
    remaining_annotations = (
        annotation for annotation in annotation_set.annotations if get_annotation_key(annotation) not in given_keys
    )
    return document.with_annotation_set(replace(annotation_set, annotations=(*remaining_annotations, *issue.proposed)))
