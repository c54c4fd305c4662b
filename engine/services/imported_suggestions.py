"""Converting imported annotations to suggestions for the current state of a document."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from operator import itemgetter

from msgspec.structs import replace

from ..active_learning.suggestions import Suggestion, format_label, get_annotation_offsets
from ..domain import Annotation, Document, Layer, Origin, Relation, Span, SpanOffsets
from ..editing.clause_boundaries import propose_clauses
from ..storage.imported_suggestions import read_imported_suggestions
from .stores import ProjectStores


def load_imported_suggestions(
    project: ProjectStores, documents: Sequence[Document], layer: Layer, span_layer: Layer | None = None
) -> dict[str, list[Suggestion]]:
    """Return the suggestions of `layer` by id, for those of `documents` that an import has covered in `layer`.

    An empty list means that the imported model found nothing. `span_layer` restricts relations to its endpoints.
    """
    sets_by_id = read_imported_suggestions(project.history.database, layer, [document.id for document in documents])
    suggestions_by_id = {}
    for document in documents:
        if annotation_set := sets_by_id.get(document.id):
            annotations = [
                replace(annotation, origin=Origin.SUGGESTED)
                for annotation in annotation_set.annotations
                if format_label(annotation)
                and not (isinstance(annotation, Relation) and span_layer not in (None, annotation.span_layer))
            ]
            if annotations and Layer.CLAUSES in (layer, span_layer):
                clauses = document.clauses or propose_clauses(document.text, project.settings.get_language())
                annotations = list(_align_to_clauses(annotations, clauses))
            unique_annotations = sorted(dict.fromkeys(annotations), key=get_annotation_offsets)
            suggestions_by_id[document.id] = [
                Suggestion(annotation, 1.0, is_imported=True) for annotation in unique_annotations
            ]
    return suggestions_by_id


def _align_to_clauses(annotations: Sequence[Annotation], clauses: Sequence[Span]) -> Iterator[Annotation]:
    """Map clause labels and relation endpoints to `clauses` by overlap, since another model segments differently."""
    spans = {annotation.offsets: annotation for annotation in annotations if isinstance(annotation, Span)}
    span_offsets, clause_offsets = sorted(spans), [clause.offsets for clause in clauses]
    for start, end in clause_offsets:
        if offsets := _find_largest_overlap((start, end), span_offsets):
            yield replace(spans[offsets], start=start, end=end)
    for annotation in annotations:
        if isinstance(annotation, Relation):
            source = _find_largest_overlap(annotation.source, clause_offsets)
            target = _find_largest_overlap(annotation.target, clause_offsets)
            if source and target and source != target:
                yield replace(annotation, source=source, target=target)


def _find_largest_overlap(offsets: SpanOffsets, candidates: Sequence[SpanOffsets]) -> SpanOffsets | None:
    """Return the element of the sorted, disjoint `candidates` that overlaps `offsets` the most, or None."""
    start, end = offsets
    first_index = bisect_right(candidates, start, key=itemgetter(1))
    overlapping = candidates[first_index : bisect_left(candidates, end, key=itemgetter(0))]
    return max(overlapping, key=lambda candidate: min(candidate[1], end) - max(candidate[0], start), default=None)
