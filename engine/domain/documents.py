"""A text with its metadata and annotation sets."""

from collections.abc import Container, Iterable
from enum import StrEnum
from itertools import pairwise
from operator import attrgetter
from typing import Any, cast

from msgspec import Struct
from msgspec.structs import replace

from .annotations import (
    GOLD,
    Annotation,
    AnnotationSet,
    Category,
    Relation,
    Score,
    Span,
    Status,
    deduplicate_annotations,
    trim_offsets,
)
from .errors import SoftmarginError
from .layers import SPAN_LAYERS, Layer

_get_offsets = attrgetter("start", "end")
_POSITION_GETTERS = {layer: attrgetter("start") for layer in SPAN_LAYERS} | {Layer.RELATIONS: attrgetter("source")}
"""Annotations with different positions cannot be duplicates, and positions are cheaper to compare than keys."""


class Split(StrEnum):
    """The dataset partition of a document."""

    TRAIN = "train"
    VALIDATION = "validation"
    TEST = "test"


class Document(Struct, frozen=True):
    """An immutable text with its annotations.

    The properties named after layers read the gold annotation sets. Use `select_annotator` to read another annotator's.

    Attributes:
        text: The text.
        id: The identifier, which is unique within a project.
        split: The dataset partition, or None if the import is to assign it.
        group: A key shared by documents that must be in the same split, or None.
        metadata: Additional JSON values by column name.
        note: A free-text comment.
        flag: Whether the document is flagged for review.
        annotation_sets: At most one annotation set per layer and annotator.
    """

    text: str
    id: str = ""
    split: Split | None = None
    group: str | None = None
    metadata: dict[str, Any] = {}
    note: str = ""
    flag: bool = False
    annotation_sets: tuple[AnnotationSet, ...] = ()

    def get_annotation_set(self, layer: Layer, annotator: str = GOLD) -> AnnotationSet:
        """Return the annotation set of `annotator` in `layer`, or an empty, unseen one if there is none."""
        for annotation_set in self.annotation_sets:
            if annotation_set.layer is layer and annotation_set.annotator == annotator:
                return annotation_set
        return AnnotationSet(layer, annotator=annotator)

    @property
    def entities(self) -> tuple[Span, ...]:
        """The gold entities."""
        return cast(tuple[Span, ...], self.get_annotation_set(Layer.ENTITIES).annotations)

    @property
    def clauses(self) -> tuple[Span, ...]:
        """The gold clauses."""
        return cast(tuple[Span, ...], self.get_annotation_set(Layer.CLAUSES).annotations)

    @property
    def relations(self) -> tuple[Relation, ...]:
        """The gold relations."""
        return cast(tuple[Relation, ...], self.get_annotation_set(Layer.RELATIONS).annotations)

    @property
    def categories(self) -> tuple[str, ...]:
        """The label names of the gold categories."""
        categories = cast(tuple[Category, ...], self.get_annotation_set(Layer.CATEGORIES).annotations)
        return tuple(category.label for category in categories)

    @property
    def score(self) -> float | None:
        """The gold score, or None if there is none."""
        scores = self.get_annotation_set(Layer.SCORE).annotations
        return cast(Score, scores[0]).value if scores else None

    def get_spans(self, layer: Layer) -> tuple[Span, ...]:
        """Return the gold spans of `layer`, or an empty tuple if it is not a span layer."""
        return cast(tuple[Span, ...], self.get_annotation_set(layer).annotations) if layer.spec.has_spans else ()

    def with_annotation_set(self, annotation_set: AnnotationSet) -> Document:
        """Return a copy in which `annotation_set` replaces the set with the same layer and annotator."""
        key = annotation_set.layer, annotation_set.annotator
        other_sets = (other_set for other_set in self.annotation_sets if (other_set.layer, other_set.annotator) != key)
        return replace(self, annotation_sets=(*other_sets, annotation_set))

    def with_annotations(self, layer: Layer, annotations: Iterable[Annotation]) -> Document:
        """Return a copy with `annotations` as the gold annotations of `layer`. An unseen layer becomes started."""
        annotation_set = self.get_annotation_set(layer)
        status = Status.STARTED if annotation_set.status is Status.UNSEEN else annotation_set.status
        return self.with_annotation_set(replace(annotation_set, annotations=tuple(annotations), status=status))

    def with_status(self, layer: Layer, status: Status) -> Document:
        """Return a copy with `status` as the gold status of `layer`. A finished layer covers all current labels."""
        annotation_set = self.get_annotation_set(layer)
        return self.with_annotation_set(replace(annotation_set, status=status, labels_added_later=frozenset()))

    def select_annotator(self, annotator: str) -> Document:
        """Return a copy that has only the annotation sets of `annotator`, reassigned to `GOLD`."""
        selected_sets = (
            replace(annotation_set, annotator=GOLD)
            for annotation_set in self.annotation_sets
            if annotation_set.annotator == annotator
        )
        return replace(self, annotation_sets=tuple(selected_sets))

    def with_correction(self, annotation_set: AnnotationSet) -> Document:
        """Return a copy with `annotation_set`.

        If it changes the content of a named annotator's finished set, the layer's finished gold set becomes started.
        """
        previous_set = self.get_annotation_set(annotation_set.layer, annotation_set.annotator)
        gold_set = self.get_annotation_set(annotation_set.layer)
        reopens_gold = (
            annotation_set.annotator != GOLD
            and previous_set.is_finished
            and gold_set.is_finished
            and annotation_set.annotation_keys != previous_set.annotation_keys
        )
        document = self.with_annotation_set(replace(gold_set, status=Status.STARTED)) if reopens_gold else self
        return document.with_annotation_set(annotation_set)

    def normalize_annotations(self, layers: Container[Layer] = frozenset(Layer)) -> Document:
        """Return a copy in which `layers` have sorted spans, no duplicates and no dangling relations."""
        annotation_sets = (
            self._normalize_set(annotation_set) if annotation_set.layer in layers else annotation_set
            for annotation_set in self.annotation_sets
        )
        return replace(self, annotation_sets=tuple(annotation_sets))

    def trim_spans(self) -> Document:
        """Apply `AnnotationSet.trim_spans` to every annotation set; return `self` if none changes."""
        trimmed_sets = tuple(annotation_set.trim_spans(self.text) for annotation_set in self.annotation_sets)
        return self if trimmed_sets == self.annotation_sets else replace(self, annotation_sets=trimmed_sets)

    def restore_offsets(self, layer: Layer, annotations: Iterable[Annotation]) -> tuple[Annotation, ...]:
        """Invert `trim_spans` for `annotations` of `layer`, so that they refer to this document's gold spans."""
        stored_offsets = {
            (span_layer, trim_offsets(self.text, span.offsets)): span.offsets
            for span_layer in SPAN_LAYERS
            for span in self.get_spans(span_layer)
        }

        def restore_annotation(annotation: Annotation) -> Annotation:
            match annotation:
                case Span(offsets=offsets):
                    start, end = stored_offsets.get((layer, offsets), offsets)
                    return replace(annotation, start=start, end=end)
                case Relation(source=source, target=target, span_layer=span_layer):
                    source, target = (
                        stored_offsets.get((span_layer, offsets), offsets) for offsets in (source, target)
                    )
                    return replace(annotation, source=source, target=target)
            return annotation

        return tuple(map(restore_annotation, annotations))

    def drop_dangling_relations(self) -> Document:
        """Return a copy without the relations whose source or target span does not exist."""
        return replace(self, annotation_sets=tuple(map(self._filter_relations, self.annotation_sets)))

    def validate(self, layers: Container[Layer] = frozenset(Layer)) -> None:
        """Raise `SoftmarginError` if `layers` have an invalid span, overlapping segments or a dangling relation."""
        for annotation_set in self.annotation_sets:
            layer = annotation_set.layer
            if layer not in layers:
                continue
            if layer in SPAN_LAYERS:
                annotation_set.validate_spans(len(self.text))
                if not layer.spec.allows_overlap:
                    _validate_no_overlap(annotation_set)
            elif layer is Layer.RELATIONS:
                for relation in self._find_dangling_relations(annotation_set):
                    raise SoftmarginError(
                        f"The relation “{relation.label}” does not join two {relation.span_layer}; correct its source "
                        "and target."
                    )

    def _normalize_set(self, annotation_set: AnnotationSet) -> AnnotationSet:
        annotations, get_position = list(annotation_set.annotations), _POSITION_GETTERS.get(annotation_set.layer)
        if annotation_set.layer in SPAN_LAYERS:
            annotations.sort(key=_get_offsets)
        may_have_duplicates = not get_position or len(set(map(get_position, annotations))) < len(annotations)
        unique_annotations = deduplicate_annotations(annotations) if may_have_duplicates else tuple(annotations)
        return self._filter_relations(replace(annotation_set, annotations=unique_annotations))

    def _filter_relations(self, annotation_set: AnnotationSet) -> AnnotationSet:
        """Return `annotation_set` without its dangling relations."""
        if annotation_set.layer is not Layer.RELATIONS:
            return annotation_set
        if dangling_relations := set(self._find_dangling_relations(annotation_set)):
            relations = (relation for relation in annotation_set.annotations if relation not in dangling_relations)
            return replace(annotation_set, annotations=tuple(relations))
        return annotation_set

    def _find_dangling_relations(self, annotation_set: AnnotationSet) -> list[Relation]:
        relations = cast(tuple[Relation, ...], annotation_set.annotations)
        dangling_relations = []
        for layer in set(map(attrgetter("span_layer"), relations)):
            spans = self.get_annotation_set(layer, annotation_set.annotator).annotations if layer in SPAN_LAYERS else ()
            offsets = set(map(_get_offsets, spans))
            dangling_relations += [
                relation
                for relation in relations
                if relation.span_layer is layer and not (relation.source in offsets and relation.target in offsets)
            ]
        return dangling_relations


def _validate_no_overlap(annotation_set: AnnotationSet) -> None:
    for (_, end), (start, _) in pairwise(sorted(map(_get_offsets, annotation_set.annotations))):
        if start < end:
            raise SoftmarginError(f"Two {annotation_set.layer} overlap at {start}-{end}; correct their offsets.")
