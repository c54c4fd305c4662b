"""The sufficient statistics of all agreement metrics, accumulated in one pass over the documents."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, NamedTuple

from ..domain import AnnotationSet, Document, Layer
from ..domain.layers import AnnotationType
from .votes import get_annotator_sets, get_label

RatingRow = tuple[Hashable | None, ...]
"""One rating per annotator; None where it is missing."""

_ItemKey = tuple[Any, str | None]
"""The offsets and the label of a span or relation."""


class MatchPattern(NamedTuple):
    """How the annotators treated a span or relation. Each integer is a bit mask over annotator indices."""

    label: str | None
    finished_by: int
    annotated_by: int
    overlapped_by: int


class AgreementCounts:
    """The counts for one layer, over the documents that at least two of `annotators` finished."""

    def __init__(self, layer: Layer, annotators: Sequence[str]) -> None:
        self.layer = layer
        self.annotators = annotators
        self.text_counts: Counter[int] = Counter()
        """Keyed by the bit mask of the annotators who finished the document."""
        self.ratings: Counter[RatingRow] = Counter()
        """The classes assigned to documents, or to spans and relations with equal offsets."""
        self.pattern_counts: Counter[tuple[str | None, int, int, int]] = Counter()
        """Keyed by the fields of `MatchPattern`. Segments are matched by their offsets only."""
        self._annotator_indices = {name: index for index, name in enumerate(annotators)}

    def add_document(self, document: Document) -> None:
        annotation_sets = get_annotator_sets(document, self.layer)
        if len(annotation_sets) < 2:
            return
        finished_by = sum(1 << self._annotator_indices[annotation_set.annotator] for annotation_set in annotation_sets)
        self.text_counts[finished_by] += 1
        # A label that was not available to every annotator cannot be compared on this document.
        ignored_labels = frozenset[str]().union(
            *(annotation_set.labels_added_later for annotation_set in annotation_sets)
        )
        if self.layer.spec.annotation_type in (AnnotationType.SCORE, AnnotationType.CATEGORY):
            self._add_document_ratings(annotation_sets, ignored_labels)
        else:
            self._add_item_ratings(annotation_sets, finished_by, ignored_labels)

    def _add_document_ratings(self, annotation_sets: list[AnnotationSet], ignored_labels: frozenset[str]) -> None:
        row: list[Hashable | None] = [None] * len(self.annotators)
        for annotation_set in annotation_sets:
            index = self._annotator_indices[annotation_set.annotator]
            annotations: Any = annotation_set.annotations
            if self.layer.spec.has_labels:
                row[index] = frozenset(map(get_label, annotations)) - ignored_labels
            elif annotations:
                row[index] = annotations[0].value
        self.ratings[tuple(row)] += 1

    def _add_item_ratings(
        self, annotation_sets: list[AnnotationSet], finished_by: int, ignored_labels: frozenset[str]
    ) -> None:
        has_spans = self.layer.spec.has_spans
        matches_labels = self.layer.spec.annotation_type is not AnnotationType.SEGMENT
        rows: dict[Any, list[Hashable | None]] = defaultdict(lambda: [None] * len(self.annotators))
        annotator_masks: dict[_ItemKey, int] = defaultdict(int)
        for annotation_set in annotation_sets:
            index = self._annotator_indices[annotation_set.annotator]
            items: Any = annotation_set.annotations
            for item in items:
                if item.label not in ignored_labels:
                    offsets = (item.start, item.end) if has_spans else (item.source, item.target, item.span_layer)
                    rows[offsets][index] = item.label
                    annotator_masks[offsets, item.label if matches_labels else None] |= 1 << index
        self.ratings.update(map(tuple, rows.values()))
        overlap_masks = _compute_overlap_masks(annotator_masks) if has_spans else annotator_masks
        self.pattern_counts.update(
            (key[1], finished_by, annotated_by, overlap_masks[key]) for key, annotated_by in annotator_masks.items()
        )


def _compute_overlap_masks(annotator_masks: dict[_ItemKey, int]) -> dict[_ItemKey, int]:
    """Return, for each span, the bit mask of the annotators who have an overlapping span with the same label."""
    overlap_masks = dict(annotator_masks)
    active_keys: Iterable[_ItemKey] = ()
    for key in sorted(annotator_masks, key=lambda key: key[0]):
        (start, _), label = key
        overlapping_keys = [active_key for active_key in active_keys if active_key[0][1] > start]
        for other_key in overlapping_keys:
            if other_key[1] == label:
                overlap_masks[key] |= annotator_masks[other_key]
                overlap_masks[other_key] |= annotator_masks[key]
        active_keys = [*overlapping_keys, key]
    return overlap_masks
