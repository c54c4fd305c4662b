"""Deriving gold annotation sets from the annotators' sets, which are never modified."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from enum import StrEnum
from functools import reduce
from typing import cast

from msgspec.structs import replace

from ..domain import GOLD, AnnotationSet, Document, IntervalSet, Layer, Relation, SoftmarginError, Span, Status
from ..domain.annotations import get_annotation_key
from ..domain.layers import AnnotationType
from .votes import Votes, get_annotator_sets

AdjudicationRule = Callable[[Document, Layer], AnnotationSet | None]
"""Returns the gold set for a layer of a document, or None if the rule does not decide it."""


class AdjudicationStatus(StrEnum):
    SETTLED = "settled"
    AGREED = "agreed"
    DISPUTED = "disputed"


def get_compared_sets(document: Document, layer: Layer) -> list[AnnotationSet]:
    """Return the annotators' finished sets of `layer`, followed by the gold set unless that is unseen."""
    gold_set = document.get_annotation_set(layer)
    gold_sets = [] if gold_set.status is Status.UNSEEN else [gold_set.trim_spans(document.text)]
    return get_annotator_sets(document, layer) + gold_sets


def get_adjudication_status(document: Document, layer: Layer) -> AdjudicationStatus | None:
    """Return the status of `layer` in `document`; None if it has fewer than two annotation sets to compare."""
    annotation_sets = get_compared_sets(document, layer)
    if len(annotation_sets) < 2:
        return None
    if document.get_annotation_set(layer).is_finished:
        return AdjudicationStatus.SETTLED
    return AdjudicationStatus.DISPUTED if Votes(annotation_sets).disputed_annotations else AdjudicationStatus.AGREED


def get_agreed_annotations(document: Document, layer: Layer) -> AnnotationSet:
    """Return the initial set for manual adjudication: the gold set unless it is unseen, else the agreed annotations.

    Disputed segments keep the first annotator's boundaries and lose their labels.
    """
    if (gold_set := document.get_annotation_set(layer)).status is not Status.UNSEEN:
        return gold_set
    votes = Votes(get_annotator_sets(document, layer))
    if layer.spec.annotation_type is not AnnotationType.SEGMENT:
        return votes.build_gold_set(votes.agreed_annotations)
    agreed_keys = set(map(get_annotation_key, votes.agreed_annotations))
    segments = cast(tuple[Span, ...], votes.annotation_sets[0].annotations)
    return votes.build_gold_set(
        [span if get_annotation_key(span) in agreed_keys else replace(span, label=None) for span in segments]
    )


def resolve_unanimous(document: Document, layer: Layer) -> AnnotationSet | None:
    """Return the agreed annotations of `layer` if none is disputed, else None."""
    if get_adjudication_status(document, layer) is not AdjudicationStatus.AGREED:
        return None
    return get_agreed_annotations(document, layer)


def resolve_by_majority(document: Document, layer: Layer) -> AnnotationSet | None:
    """Return the annotations of a disputed `layer` that have more votes for than against.

    Return None if a vote is tied, or if a majority annotated an item but no variant of it has a majority.
    """
    if (
        get_adjudication_status(document, layer) is not AdjudicationStatus.DISPUTED
        or document.get_annotation_set(layer).status is not Status.UNSEEN
    ):
        return None
    votes = Votes(get_annotator_sets(document, layer))
    margins = {
        annotation: vote_count - votes.count_votes_against(annotation)
        for annotation, vote_count in votes.votes_for.items()
    }
    if 0 in margins.values():
        return None
    majority_set = votes.build_gold_set([annotation for annotation, margin in margins.items() if margin > 0])
    return None if _drops_majority_item(majority_set, votes) else majority_set


def _drops_majority_item(majority_set: AnnotationSet, votes: Votes) -> bool:
    """Return whether `majority_set` lacks an item that a majority annotated, making it a false negative instance."""
    majority_threshold = len(votes.annotation_sets) / 2
    if not majority_set.layer.spec.has_spans:
        nonempty_count = sum(bool(annotation_set.annotations) for annotation_set in votes.annotation_sets)
        return not majority_set.annotations and nonempty_count > majority_threshold
    majority_intervals, *annotator_intervals = (
        IntervalSet(cast(Span, span).offsets for span in annotation_set.annotations)
        for annotation_set in (majority_set, *votes.annotation_sets)
    )
    return any(
        sum(intervals.overlaps_range(span.offsets) for intervals in annotator_intervals) > majority_threshold
        for span in cast(list[Span], votes.disputed_annotations)
        if not majority_intervals.overlaps_range(span.offsets)
    )


def adjudicate_layers(document: Document, rule: AdjudicationRule, layers: Iterable[Layer]) -> Document | None:
    """Return the gold document after applying `rule` to each of `layers`; None if `rule` decides none of them."""
    gold_document = None
    for layer in layers:
        if annotation_set := rule(document, layer):
            with suppress(SoftmarginError):  # Relations are skipped until their spans are gold.
                gold_document = build_gold_document(document, annotation_set)
                document = reduce(Document.with_annotation_set, gold_document.annotation_sets, document)
    return gold_document


def build_gold_document(
    document: Document, annotation_set: AnnotationSet, status: Status = Status.FINISHED
) -> Document:
    """Return `document` with only its gold sets, in which `annotation_set` replaces the set of its layer.

    If relations refer to a span layer that has no gold spans, the spans are copied from an annotator.
    """
    layer = annotation_set.layer
    has_relations = layer.spec.annotation_type is AnnotationType.RELATION
    if layer.spec.has_spans or has_relations:  # Relation endpoints must equal the offsets of their spans.
        document, annotation_set = document.trim_spans(), annotation_set.trim_spans(document.text)
    gold_set = replace(annotation_set, annotator=GOLD, status=status)
    gold_document = document.select_annotator(GOLD).with_annotation_set(gold_set)
    if not has_relations:
        return gold_document
    relations = cast(tuple[Relation, ...], annotation_set.annotations)
    for span_layer in {relation.span_layer for relation in relations}:
        endpoints = {
            offsets
            for relation in relations
            if relation.span_layer is span_layer
            for offsets in (relation.source, relation.target)
        }
        if not gold_document.get_spans(span_layer):
            candidates = (
                document.select_annotator(annotator_set.annotator).get_spans(span_layer)
                for annotator_set in get_annotator_sets(document, layer)
            )
            matches = (spans for spans in candidates if endpoints <= {span.offsets for span in spans})
            gold_document = gold_document.with_annotations(span_layer, next(matches, ()))
        if not endpoints <= {span.offsets for span in gold_document.get_spans(span_layer)}:
            raise SoftmarginError(
                f"These relations connect {span_layer} that are not gold; adjudicate or edit the {span_layer} first."
            )
    return gold_document
