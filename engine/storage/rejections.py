"""Rejected suggestions, which are not proposed again."""

from collections.abc import Callable
from dataclasses import dataclass

from msgspec import json

from ..active_learning.suggestions import format_label, get_annotation_offsets
from ..domain import Annotation, Layer, Score
from .annotation_sets import AnnotationSetCodec
from .database import Row, Table
from .undo_stack import Change, ChangeScope, UndoStack

_REJECTIONS = Table("rejections", ("document", "label", "place"), ("layer",))
_SCORE_LABEL_ID = 0  # All scores share one key, so rejecting one rejects every score for the document.


@dataclass(frozen=True)
class RejectionStore:
    history: UndoStack

    def add_rejection(self, description: str, document_id: str, layer: Layer, annotation: Annotation) -> None:
        """Record that `annotation` is rejected in the document `document_id`, as the undo step `description`."""
        with self.history.record_step(Change(description, ChangeScope.ANNOTATIONS, (document_id,), layer)) as step:
            if row := step.connection.execute("SELECT number FROM documents WHERE id = ?", (document_id,)).fetchone():
                key = _encode_key(AnnotationSetCodec(step.connection), layer, annotation)
                step.put(_REJECTIONS, (*row, *key), (layer,))

    def load_filter(self, layer: Layer, document_id: str | None = None) -> Callable[[str, Annotation], bool]:
        """Return a predicate on a document id and an annotation of `layer`: its label exists and it is not rejected.

        With `document_id`, only that document's rejections are loaded.
        """
        query = "SELECT id, label, place FROM rejections JOIN documents ON number = document"
        with self.history.database.read_transaction() as connection:
            codec = AnnotationSetCodec(connection)
            if document_id is None:
                rejected_keys = set(connection.execute(query))
            else:
                rejected_keys = set(connection.execute(f"{query} WHERE id = ?", (document_id,)))

        def is_allowed(document_id: str, annotation: Annotation) -> bool:
            label_exists = isinstance(annotation, Score) or annotation.label in codec.label_ids[layer]
            return label_exists and (document_id, *_encode_key(codec, layer, annotation)) not in rejected_keys

        return is_allowed


def _encode_key(codec: AnnotationSetCodec, layer: Layer, annotation: Annotation) -> Row:
    label_id = _SCORE_LABEL_ID if isinstance(annotation, Score) else codec.get_label_id(layer, format_label(annotation))
    return label_id, json.encode(get_annotation_offsets(annotation)).decode()
