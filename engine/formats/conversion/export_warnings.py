"""Warnings about the data that a lossy export format cannot store."""

import re
from collections.abc import Collection, Iterable, Iterator
from functools import reduce

from msgspec.structs import replace

from ...domain import GOLD, Document, Layer, Origin, Relation
from ...utils.pluralize import pluralize
from ..core.warnings import WarningCollector
from ..tabular.annotation_fields import is_started


def report_losses(
    documents: Iterable[Document], notes: WarningCollector, supported_fields: Collection[str]
) -> Iterator[Document]:
    """Yield `documents` for export, and add a warning to `notes` for all data outside `supported_fields`.

    `supported_fields` contains the layers and document fields that the format stores, and "status" if it stores that.
    """
    for document in (_promote_sole_annotator(document, notes) for document in documents):
        for field in ("split", "group", "metadata", "note", "flag"):
            if field not in supported_fields and getattr(document, field):
                notes.add_warning(f"Left out the {field} of {{text}}.")
        for annotation_set in document.annotation_sets:
            count, is_finished = len(annotation_set.annotations), annotation_set.is_finished
            if annotation_set.annotator != GOLD:
                notes.add_warning("Left out {annotation} by annotators; only gold annotations are written.", count)
            elif annotation_set.layer not in supported_fields:
                notes.add_warning(f"Left out {{{annotation_set.layer.spec.noun}}}.", count)
            else:
                if "status" not in supported_fields:
                    notes.add_warning("Could not mark {unfinished layer} as such.", bool(count) and not is_finished)
                    notes.add_warning("Could not mark {empty layer} as finished.", not count and is_finished)
                notes.add_warning(
                    "Could not record which labels were added later for {finished layer}.",
                    bool(annotation_set.labels_added_later),
                )
                accepted_count = sum(annotation.origin is Origin.SUGGESTED for annotation in annotation_set.annotations)
                notes.add_warning("Could not mark {accepted suggestion} as such.", accepted_count)
        if Layer.RELATIONS in supported_fields:
            for relation in document.relations:
                if relation.span_layer not in supported_fields:
                    notes.add_warning(f"Left out {{relation}} between {pluralize(relation.span_layer.spec.noun)}.")
        yield document


def get_entity_relations(document: Document) -> list[Relation]:
    return [relation for relation in document.relations if relation.span_layer is Layer.ENTITIES]


def replace_label_whitespace(label: str, notes: WarningCollector) -> str:
    """Return `label` with underscores instead of whitespace, and add a warning to `notes` if it changed."""
    new_label = re.sub(r"\s", "_", label)
    notes.add_warning("Replaced spaces with underscores in the label of {annotation}.", new_label != label)
    return new_label


def _promote_sole_annotator(document: Document, notes: WarningCollector) -> Document:
    """Make a finished annotation set gold if it is the only one of its layer, as training does.

    Outside a team's overlap each text has one annotator, so it is never adjudicated.
    """
    finished_sets = [
        annotation_set
        for annotation_set in document.annotation_sets
        if annotation_set.annotator != GOLD and annotation_set.is_finished
    ]
    layers = [annotation_set.layer for annotation_set in finished_sets]
    sole_sets = [
        annotation_set
        for annotation_set in finished_sets
        if layers.count(annotation_set.layer) == 1 and not is_started(document.get_annotation_set(annotation_set.layer))
    ]
    if not sole_sets:
        return document
    notes.add_warning("Wrote the work of its only annotator as gold for {text}.")
    other_sets = tuple(annotation_set for annotation_set in document.annotation_sets if annotation_set not in sole_sets)
    gold_sets = (replace(annotation_set, annotator=GOLD) for annotation_set in sole_sets)
    merged_document = reduce(Document.with_annotation_set, gold_sets, replace(document, annotation_sets=other_sets))
    normalized_document = merged_document.normalize_annotations({Layer.RELATIONS})
    dropped_count = len(merged_document.relations) - len(normalized_document.relations)
    notes.add_warning("Left out {relation} between spans that are not gold.", dropped_count)
    return normalized_document
