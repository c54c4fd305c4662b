"""Resolving a team's work for training: the gold set if it is finished, else the undisputed annotations."""

from collections.abc import Iterable, Sequence
from typing import cast

from msgspec.structs import replace

from ..domain import GOLD, AnnotationSet, Document, IntervalSet, Layer, Relation, Span, SpanOffsets, Status
from ..domain.layers import AnnotationType
from .votes import Votes, get_annotator_sets


def resolve_gold_annotations(documents: Iterable[Document]) -> list[Document]:
    """Return `documents` with only gold annotation sets, whose `disputed_ranges` record what was excluded."""
    gold_documents = [_resolve_document(document.trim_spans()) for document in documents]
    disputed_documents = {
        index: document
        for index, document in enumerate(gold_documents)
        if any(map(_has_disputed_spans, document.annotation_sets))
    }
    sentences_per_document = _split_sentences([document.text for document in disputed_documents.values()])
    for (index, document), sentences in zip(disputed_documents.items(), sentences_per_document, strict=True):
        annotation_sets = tuple(
            _exclude_disputed_sentences(annotation_set, sentences) for annotation_set in document.annotation_sets
        )
        gold_documents[index] = replace(document, annotation_sets=annotation_sets).normalize_annotations()
    return gold_documents


def _resolve_document(document: Document) -> Document:
    if all(annotation_set.annotator == GOLD for annotation_set in document.annotation_sets):
        return document
    gold_sets = tuple(_resolve_layer(document, layer) for layer in Layer)
    return replace(document, annotation_sets=gold_sets).normalize_annotations()


def _resolve_layer(document: Document, layer: Layer) -> AnnotationSet:
    gold_set = document.get_annotation_set(layer)
    annotator_sets = get_annotator_sets(document, layer)
    if not annotator_sets and gold_set.status is Status.UNSEEN:
        annotator_sets = get_annotator_sets(document, layer, Status.STARTED)
    if gold_set.is_finished or not annotator_sets:
        return gold_set
    votes = Votes(annotator_sets)
    agreed_set = votes.build_gold_set(votes.agreed_annotations)
    if not (disputed := votes.disputed_annotations):
        return agreed_set
    if layer.spec.has_spans:
        return replace(agreed_set, disputed_ranges=tuple(cast(Span, span).offsets for span in disputed))
    if layer.spec.annotation_type is AnnotationType.RELATION:
        return replace(agreed_set, disputed_ranges=tuple(cast(Relation, relation).source for relation in disputed))
    return AnnotationSet(layer, status=Status.STARTED, disputed_ranges=((0, len(document.text)),))


def _has_disputed_spans(annotation_set: AnnotationSet) -> bool:
    return bool(annotation_set.disputed_ranges) and annotation_set.layer.spec.has_spans


def _exclude_disputed_sentences(annotation_set: AnnotationSet, sentences: list[SpanOffsets]) -> AnnotationSet:
    """Expand the disputed ranges to whole `sentences`, so that no disputed span can become a negative instance."""
    if not _has_disputed_spans(annotation_set):
        return annotation_set
    spans = cast(tuple[Span, ...], annotation_set.annotations)
    disputed_intervals = IntervalSet(annotation_set.disputed_ranges)
    excluded_sentences = tuple(
        sentence
        for group in _group_sentences(sentences, IntervalSet(span.offsets for span in spans))
        if any(map(disputed_intervals.overlaps_range, group))
        for sentence in group
    )
    excluded_intervals = IntervalSet(excluded_sentences)
    remaining_spans = tuple(span for span in spans if not excluded_intervals.overlaps_range(span.offsets))
    # A segmentation with gaps is incomplete, so it cannot remain finished.
    is_segmentation = annotation_set.layer.spec.annotation_type is AnnotationType.SEGMENT
    status = Status.STARTED if is_segmentation else annotation_set.status
    return replace(annotation_set, annotations=remaining_spans, status=status, disputed_ranges=excluded_sentences)


def _group_sentences(sentences: list[SpanOffsets], spans: IntervalSet) -> list[list[SpanOffsets]]:
    """Group consecutive `sentences` whose boundary one of `spans` crosses. A group is excluded only as a whole."""
    groups: list[list[SpanOffsets]] = []
    for start, end in sentences:
        if groups and spans.crosses_gap(groups[-1][-1][1], start):
            groups[-1].append((start, end))
        else:
            groups.append([(start, end)])
    return groups


def _split_sentences(texts: Sequence[str]) -> list[list[SpanOffsets]]:
    if not texts:
        return []
    from ..analysis.tokenizer import tokenize

    tokens = tokenize(texts)
    sentences = tokens.sentences
    offsets = list(zip(tokens.starts[sentences.starts].tolist(), tokens.ends[sentences.ends - 1].tolist(), strict=True))
    return [offsets[sentences.indptr[index] : sentences.indptr[index + 1]] for index in range(len(texts))]
