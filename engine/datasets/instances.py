"""The unit of training and prediction: a text, a span or a pair of spans."""

from collections.abc import Sequence

from msgspec import Struct, field
from msgspec.structs import replace

from ..domain import AnnotationSet, Document, Layer, Span, SpanOffsets

NEGATIVE_CLASS = "(none)"
"""The class of negative instances."""

Target = str | float | frozenset[str] | tuple[Span, ...] | None
"""A class, a score, a set of classes or a text's entities, depending on `TargetType`; None if it is unknown."""


class Instance(Struct, frozen=True):
    document: Document
    target: Target = None
    span: SpanOffsets | None = None
    """A clause, a candidate entity, or a relation's source."""
    target_span: SpanOffsets | None = field(default=None, name="other")
    """A relation's target."""
    rank: float | None = None
    """The value by which classes are ordered: a text's score, or a clause's polarity."""
    unknown_labels: frozenset[str] = field(default=frozenset(), name="unasked")
    """Classes whose absence from `target` is not a negative."""

    @property
    def spans(self) -> tuple[Span, ...]:
        return self.target if isinstance(self.target, tuple) else ()

    @property
    def entity_annotation_set(self) -> AnnotationSet:
        """The document's entity annotation set after the label mapping."""
        return replace(
            self.document.get_annotation_set(Layer.ENTITIES),
            annotations=self.spans,
            labels_added_later=self.unknown_labels,
        )

    @property
    def labels(self) -> Sequence[str]:
        """The class names in `target`, with one entry per span."""
        match self.target:
            case str():
                return [self.target]
            case frozenset():
                return sorted(self.target)
            case tuple():
                return [str(span.label) for span in self.target]
        return []
