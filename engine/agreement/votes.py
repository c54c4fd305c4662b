"""Counting the annotators' votes on the annotations of one layer of one document."""

from collections import Counter
from collections.abc import Sequence

from ..domain import GOLD, Annotation, AnnotationSet, Document, Layer, Status
from ..domain.annotations import get_annotation_key


def get_annotator_sets(document: Document, layer: Layer, status: Status = Status.FINISHED) -> list[AnnotationSet]:
    """Return the non-gold annotation sets of `layer` that have `status`, with trimmed spans, sorted by annotator."""
    trimmed_sets = (
        annotation_set.trim_spans(document.text)
        for annotation_set in document.annotation_sets
        if annotation_set.layer is layer and annotation_set.annotator != GOLD and annotation_set.status is status
    )
    return sorted(trimmed_sets, key=lambda annotation_set: annotation_set.annotator)


def get_label(annotation: Annotation) -> str | None:
    """Return the label of `annotation`; None for a score or an unlabeled segment."""
    return getattr(annotation, "label", None)


class Votes:
    """The votes for and against each annotation. An annotator abstains on labels that were added after finishing."""

    def __init__(self, annotation_sets: Sequence[AnnotationSet]) -> None:
        self.annotation_sets = annotation_sets
        annotations_by_key = {
            get_annotation_key(annotation): annotation
            for annotation_set in annotation_sets
            for annotation in annotation_set.annotations
        }
        key_counts = Counter(key for annotation_set in annotation_sets for key in annotation_set.annotation_keys)
        self.votes_for = {annotation: key_counts[key] for key, annotation in annotations_by_key.items()}

    def count_votes_against(self, annotation: Annotation) -> int:
        label = get_label(annotation)
        voter_count = sum(label not in annotation_set.labels_added_later for annotation_set in self.annotation_sets)
        return max(voter_count - self.votes_for[annotation], 0)

    @property
    def agreed_annotations(self) -> list[Annotation]:
        """The annotations with no vote against them."""
        return [annotation for annotation in self.votes_for if not self.count_votes_against(annotation)]

    @property
    def disputed_annotations(self) -> list[Annotation]:
        """The annotations with at least one vote against them."""
        return [annotation for annotation in self.votes_for if self.count_votes_against(annotation)]

    def build_gold_set(self, annotations: Sequence[Annotation]) -> AnnotationSet:
        """Return a gold set of `annotations`, which covers every label that was available to any of the voters."""
        first_set = self.annotation_sets[0]
        labels_added_later = frozenset.intersection(
            *(annotation_set.labels_added_later for annotation_set in self.annotation_sets)
        )
        return AnnotationSet(
            first_set.layer, tuple(annotations), first_set.status, labels_added_later=labels_added_later
        )
