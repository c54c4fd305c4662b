"""Annotations and annotation sets. Offsets count code points, and end offsets are exclusive."""

from collections.abc import Mapping
from enum import StrEnum
from typing import cast

from msgspec import Struct, field
from msgspec.structs import astuple, replace

from .errors import SoftmarginError
from .layers import AnnotationType, Layer
from .scale import Scale

GOLD = "gold"
"""The annotator name of the gold standard, and the default annotator of a single-user project."""


class Status(StrEnum):
    """The completion status of an annotation set."""

    UNSEEN = "unseen"
    STARTED = "started"
    FINISHED = "finished"


class Origin(StrEnum):
    """How an annotation was created: manually, by an import, or by accepting a suggestion."""

    TYPED = "typed"
    IMPORTED = "imported"
    SUGGESTED = "suggested"


SpanOffsets = tuple[int, int]
"""The start and end offsets of a span."""


class Span(Struct, frozen=True, gc=False):
    """A range of a text, such as an entity or a clause.

    Attributes:
        start: The offset of the first code point.
        end: The offset after the last code point.
        label: The label name. It is None only for a segment, such as a clause, that is not labeled yet.
        origin: How the annotation was created.
    """

    start: int
    end: int
    label: str | None = None
    origin: Origin = Origin.TYPED

    @property
    def offsets(self) -> SpanOffsets:
        """The tuple `(start, end)`."""
        return self.start, self.end


class Relation(Struct, frozen=True, gc=False):
    """A directed, labeled link between two spans of one layer.

    Attributes:
        source: The offsets of the source span.
        target: The offsets of the target span.
        label: The label name.
        span_layer: The layer that contains both spans.
        origin: How the annotation was created.
    """

    source: SpanOffsets
    target: SpanOffsets
    label: str
    span_layer: Layer = field(default=Layer.CLAUSES, name="between")
    origin: Origin = Origin.TYPED


class Score(Struct, frozen=True, gc=False):
    """A numeric rating of a whole document.

    Attributes:
        value: The score, on the project's scale.
        origin: How the annotation was created.
    """

    value: float
    origin: Origin = Origin.TYPED


class Category(Struct, frozen=True, gc=False):
    """A label of a whole document.

    Attributes:
        label: The label name.
        origin: How the annotation was created.
    """

    label: str
    origin: Origin = Origin.TYPED


Annotation = Span | Relation | Score | Category


class AnnotationSet(Struct, frozen=True, gc=False):
    """One annotator's annotations in one layer of one document. It is the unit of undo and merge.

    Attributes:
        layer: The layer of the annotations.
        annotations: The annotations, all of the type that `layer` requires.
        status: The completion status.
        annotator: The annotator's name.
        revision: Increases with every edit in a project; 0 if the set is unchanged since its import.
        labels_added_later: Labels that were added after the set was finished. It provides no negatives for them.
        disputed_ranges: Ranges on which annotators disagree, which training excludes. They are derived, not stored.
    """

    layer: Layer
    annotations: tuple[Annotation, ...] = ()
    status: Status = Status.UNSEEN
    annotator: str = GOLD
    revision: int = 0
    labels_added_later: frozenset[str] = frozenset()
    disputed_ranges: tuple[SpanOffsets, ...] = ()

    @property
    def is_finished(self) -> bool:
        """Whether `status` is `Status.FINISHED`."""
        return self.status is Status.FINISHED

    @property
    def annotation_keys(self) -> frozenset[tuple[object, ...]]:
        """The content of the set, independent of the order and origin of its annotations."""
        return frozenset(map(get_annotation_key, self.annotations))

    def validate_spans(self, text_length: int) -> None:
        """Raise `SoftmarginError` if a span is empty, ends after `text_length`, or lacks a required label.

        The set must belong to a span layer.
        """
        spec = self.layer.spec
        is_label_optional = spec.annotation_type is AnnotationType.SEGMENT
        for span in cast(tuple[Span, ...], self.annotations):
            if not 0 <= span.start < span.end <= text_length:
                raise SoftmarginError(
                    f"The span {span.start}-{span.end} is empty or lies outside its text of {text_length} "
                    "characters; correct its offsets."
                )
            if not (is_label_optional or span.label):
                raise SoftmarginError(f"The {spec.noun} at {span.start}-{span.end} has no label; assign one.")

    def map_labels(self, names: Mapping[str, str | None]) -> AnnotationSet:
        """Return a copy in which each label that is a key of `names` is replaced by its value.

        The value None removes the label's annotations. A segment instead keeps its boundaries and loses its label,
        which resets the status to `Status.STARTED`.
        """
        if not self.layer.spec.has_labels:
            return self
        annotations = [
            replace(annotation, label=names[annotation.label])
            if annotation.label and annotation.label in names
            else annotation
            for annotation in cast(tuple[Span | Relation | Category, ...], self.annotations)
        ]
        labeled_annotations = tuple(annotation for annotation in annotations if annotation.label)
        if self.layer.spec.annotation_type is not AnnotationType.SEGMENT:
            return replace(self, annotations=labeled_annotations)
        previous_label_count = sum(cast(Span, segment).label is not None for segment in self.annotations)
        status = Status.STARTED if len(labeled_annotations) < previous_label_count else self.status
        return replace(self, annotations=tuple(annotations), status=status)

    def convert_scores(self, source: Scale, target: Scale) -> AnnotationSet:
        """Return a copy with its score mapped from `source` to `target`, or `self` if the layer has no scores."""
        if self.layer.spec.annotation_type is not AnnotationType.SCORE:
            return self
        scores = cast(tuple[Score, ...], self.annotations)
        converted_scores = (replace(score, value=source.convert_score(score.value, target)) for score in scores)
        return replace(self, annotations=tuple(converted_scores))

    def trim_spans(self, text: str) -> AnnotationSet:
        """Remove leading and trailing whitespace of `text` from spans and relation endpoints.

        Whitespace-only spans and their relations are dropped, and annotations that become equal are deduplicated.
        Return `self` if there is nothing to trim.
        """
        spec = self.layer.spec
        if spec.has_spans:
            spans = cast(tuple[Span, ...], self.annotations)
            ranges = [(span.start, span.end) for span in spans]
        elif spec.annotation_type is AnnotationType.RELATION:
            relations = cast(tuple[Relation, ...], self.annotations)
            ranges = [offsets for relation in relations for offsets in (relation.source, relation.target)]
        else:
            return self
        if not any(text[start : start + 1].isspace() or text[end - 1 : end].isspace() for start, end in ranges):
            return self
        trimmed_annotations: list[Annotation]
        if spec.has_spans:
            trimmed_spans = (
                replace(span, start=offsets[0], end=offsets[1])
                for span in spans
                if (offsets := trim_offsets(text, span.offsets))
            )
            trimmed_annotations = [*sorted(trimmed_spans, key=lambda span: span.offsets)]
        else:
            trimmed_annotations = [
                replace(relation, source=source, target=target)
                for relation in relations
                if (source := trim_offsets(text, relation.source)) and (target := trim_offsets(text, relation.target))
            ]
        return replace(self, annotations=deduplicate_annotations(trimmed_annotations))


def trim_offsets(text: str, offsets: SpanOffsets) -> SpanOffsets | None:
    """Return `offsets` without the leading and trailing whitespace in `text`, or None if only whitespace is covered."""
    substring = text[slice(*offsets)]
    start = offsets[0] + len(substring) - len(substring.lstrip())
    length = len(substring.strip())
    return (start, start + length) if length else None


def get_annotation_key(annotation: Annotation) -> tuple[object, ...]:
    """Return the field values of `annotation` except `origin`, which is the last field of every annotation type."""
    return astuple(annotation)[:-1]


def deduplicate_annotations(annotations: list[Annotation]) -> tuple[Annotation, ...]:
    """Return `annotations` with one per key: the last duplicate, at the index of the first."""
    return tuple({get_annotation_key(annotation): annotation for annotation in annotations}.values())
