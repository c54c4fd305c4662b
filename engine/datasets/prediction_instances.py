"""The instances to predict for a list of documents, labeled or not."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from ..analysis import Analysis, AnalysisComponents
from ..domain import Document, Layer, SpanOffsets
from .instances import Instance
from .pairs import generate_entity_pairs, list_adjacent_clause_pairs
from .targets import TargetExtractor
from .tasks import TASKS

_InstanceOffsets = tuple[SpanOffsets, SpanOffsets | None]


def build_prediction_instances(
    extractor: TargetExtractor, documents: Sequence[Document], components: AnalysisComponents
) -> list[Instance]:
    """Return all instances of `documents`, with targets where they are annotated.

    Annotated clauses are used as they are; `components` segments the documents that have none.
    """
    unit = TASKS[extractor.task].unit
    documents = [document.trim_spans() for document in documents]
    if unit in ("text", "entity"):
        return [_create_text_instance(extractor, document) for document in documents]
    uses_clauses = extractor.span_layer is Layer.CLAUSES
    documents = _add_predicted_clauses(documents, components) if uses_clauses else documents
    labeled_by_document = defaultdict(list)
    for instance in extractor.extract_with_negatives(documents):
        labeled_by_document[id(instance.document)].append(instance)
    instances = []
    for document, all_offsets in zip(documents, _list_instance_offsets(unit, uses_clauses, documents), strict=True):
        labeled = labeled_by_document[id(document)]
        labeled_offsets = {(instance.span, instance.target_span) for instance in labeled}
        if uses_clauses:  # Two clauses have at most one relation, in either direction.
            labeled_offsets |= {(target_span, span) for span, target_span in labeled_offsets}
        unlabeled = [Instance(document, None, *offsets) for offsets in all_offsets if offsets not in labeled_offsets]
        instances += sorted(labeled + unlabeled, key=lambda instance: (instance.span, instance.target_span))
    return instances


def _create_text_instance(extractor: TargetExtractor, document: Document) -> Instance:
    labeled = extractor.extract_instances([document]) if document.annotation_sets else []
    return labeled[0] if labeled else Instance(document)


def _add_predicted_clauses(documents: Sequence[Document], components: AnalysisComponents) -> list[Document]:
    predicted_clauses = iter(
        Analysis([document.text for document in documents if not document.clauses], components).clause_spans()
    )
    return [
        document if document.clauses else document.with_annotations(Layer.CLAUSES, next(predicted_clauses))
        for document in documents
    ]


def _list_instance_offsets(
    unit: str, uses_clauses: bool, documents: Sequence[Document]
) -> Iterable[Sequence[_InstanceOffsets]]:
    if unit == "clause":
        return ([(clause.offsets, None) for clause in document.clauses] for document in documents)
    return map(list_adjacent_clause_pairs, documents) if uses_clauses else generate_entity_pairs(documents)
