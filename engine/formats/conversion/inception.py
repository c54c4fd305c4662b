"""Code shared by the two formats of INCEpTION: WebAnno TSV and UIMA XMI."""

from collections.abc import Iterable, Sequence

from ...domain import GOLD, AnnotationSet, Document, Layer
from ..core.options import OffsetUnit
from ..core.source import Source
from .annotations import RawRelation, RawSpan, create_annotation_set, resolve_annotations

_LABEL_FEATURES = ("value", "label", "entity", "type", "category")


def is_linguistic_layer(type_name: str) -> bool:
    """Return whether `type_name` is a built-in layer other than named entities, such as tokens or dependencies."""
    return "dkpro.core" in type_name and not type_name.endswith("NamedEntity")


def find_label_feature(features: Sequence[str]) -> str | None:
    """Return the element of `features` that most likely contains the label."""
    preferred_features = (feature for name in _LABEL_FEATURES for feature in features if feature.lower() == name)
    return next(preferred_features, next((feature for feature in features if feature != "identifier"), None))


def get_span_label(source: Source, value: str | None, type_name: str) -> str:
    """Return `value`, or the unqualified `type_name` if `value` is empty."""
    source.notes.add_warning("Named {span} without a label after the layer.", not value)
    return value or type_name.rpartition(".")[2]


def create_document(
    source: Source,
    text: str,
    raw_spans: list[RawSpan],
    raw_relations: list[RawRelation],
    extra_sets: Iterable[AnnotationSet] = (),
) -> Document:
    """Return the document of `source`, with its id and annotator taken from the file's path.

    A project export contains annotation/DOCUMENT/ANNOTATOR.xmi and curation/DOCUMENT/CURATION_USER.xmi.
    """
    path = source.sanitized_path
    stage = path.parent.parent.name
    document_id = path.parent.name if stage in ("annotation", "curation") else str(path.with_suffix(""))
    annotator = path.stem if stage == "annotation" else GOLD
    source.notes.add_warning("Kept {file} by single annotators under their names, and not as gold.", annotator != GOLD)
    nonempty_spans = [raw_span for raw_span in raw_spans if raw_span.start != raw_span.end]
    source.notes.add_warning("Left out {zero-width span}.", len(raw_spans) - len(nonempty_spans))
    spans, relations = resolve_annotations(source, text, nonempty_spans, raw_relations, OffsetUnit.UTF16)
    entity_set = create_annotation_set(source, Layer.ENTITIES, spans, annotator)
    relation_set = create_annotation_set(source, Layer.RELATIONS, relations, annotator)
    return Document(text, document_id, annotation_sets=(entity_set, relation_set, *extra_sets))
