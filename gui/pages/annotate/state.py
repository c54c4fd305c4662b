"""The open document, with the project data that is needed to display and edit it."""

import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple

from PySide6.QtCore import QObject, QSignalBlocker, Signal

from ....engine.domain import Annotation, Document, Label, Layer, Span, SpanOffsets, Status
from ....engine.editing.edits import apply_proposed_clauses, find_first_difference
from ....engine.storage.settings import Settings
from ...project_session import ProjectSession
from .clause_prefetcher import ClausePrefetcher
from .labeling_rate import LabelingRate
from .suggestion_controller import SuggestionController

_MAX_RECENT_DOCUMENT_COUNT = 30


class DocumentChange(NamedTuple):
    previous_document: Document
    layer: Layer | None
    is_local: bool
    """True for `AnnotationState.edit_document`; false for undo, redo and changes from other views or processes."""


class AnnotationState(QObject):
    document_changed = Signal(object)
    """Emitted with a `DocumentChange`, once per change of the open document."""
    clauses_ready = Signal()
    """Emitted when the background segmentation of a long document has finished."""

    def __init__(self, parent: QObject, session: ProjectSession) -> None:
        super().__init__(parent)
        self.session, self._project = session, session.project
        self.stored_document = Document("")
        """The open document with the annotation sets of all annotators."""
        self.document = self.stored_document
        """The open document with only the annotation sets of the project's annotator."""
        self.labels: list[Label] = []
        self.settings = Settings()
        self.labeling_rate = LabelingRate()
        self.suggestion_controller = SuggestionController(self, session)
        self.edited_layers: set[Layer] = set()
        """The layers edited since the document was opened."""
        self._recent_documents: deque[Document] = deque(maxlen=_MAX_RECENT_DOCUMENT_COUNT)
        self._proposed_clauses: Sequence[Span] | None = None
        self._segmented_documents: dict[Layer, Document] = {}
        self._clause_prefetcher = ClausePrefetcher(self, session)
        self._clause_prefetcher.finished.connect(self._on_clauses_ready)

    def reload_labels_and_settings(self) -> None:
        """Read the labels and settings. Suggestions depend on the labels, the scale and the language."""
        previous_codebook = self.labels, self.settings.scale
        self.labels, self.settings = self._project.labels.all(), self._project.settings.get()
        if (self.labels, self.settings.scale) != previous_codebook:
            self.suggestion_controller.discard_suggestions()
        if (language := self._project.settings.get_language()) != self._clause_prefetcher.language:
            self._clause_prefetcher.language = language
            self._clause_prefetcher.prefetch_clauses(())
            self._proposed_clauses, self._segmented_documents = None, {}
            self.suggestion_controller.discard_suggestions()

    def load_document(self, document_id: str) -> None:
        """Read `document_id` from the project, and make it the open document."""
        self.stored_document = self._project.documents[document_id]
        document = self.stored_document.select_annotator(self.settings.annotator)
        if document.id != self.document.id:
            self._recent_documents.appendleft(self.document)
            controller = self.suggestion_controller
            prefetch_ids = document.id, *controller.prefetch_ids[:1], *controller.upcoming_ids[:2]
            needs_clauses = self._proposed_clauses is not None  # Assume the same as for the previous document.
            self._clause_prefetcher.prefetch_clauses(prefetch_ids if needs_clauses else ())
            self._proposed_clauses, self.edited_layers = None, set()
        self.document, self._segmented_documents = document, {}

    def reload_document(self, changed_layer: Layer | None) -> None:
        """Read the open document again after a change to `changed_layer` (None if unknown); emit `document_changed`."""
        previous_document = self.document
        self.load_document(previous_document.id)
        self.document_changed.emit(DocumentChange(previous_document, changed_layer, is_local=False))

    def find_change_since_last_visit(self, layer: Layer) -> SpanOffsets | None:
        """Return the first offsets at which `layer` changed since the document was last open, for example by undo."""
        snapshot = next((document for document in self._recent_documents if document.id == self.document.id), None)
        return find_first_difference(snapshot, self.document, layer) if snapshot else None

    def get_labels(self, layer: Layer) -> list[Label]:
        return [label for label in self.labels if label.layer is layer]

    def get_segmented_document(self, layer: Layer = Layer.CLAUSES) -> Document:
        """Return the open document, with the proposed clauses as the segments of `layer` if it has none.

        The proposed clauses are stored only with the first edit.
        """
        if not self.document.get_spans(layer) and self._proposed_clauses is None:
            self._proposed_clauses = self._clause_prefetcher.get_clauses(self.document.text)
        if layer not in self._segmented_documents:
            clauses = self._proposed_clauses or ()
            self._segmented_documents[layer] = apply_proposed_clauses(self.document, clauses, layer)
        return self._segmented_documents[layer]

    def get_unfinished_edited_layers(self) -> list[Layer]:
        """Return the layers of `edited_layers` whose status is `Status.STARTED`, in the order of `Layer`."""
        return [
            layer
            for layer in Layer
            if layer in self.edited_layers and self.document.get_annotation_set(layer).status is Status.STARTED
        ]

    def edit_document(
        self, description: str, layer: Layer | None, edit: Callable[[Document], Document], label_count: int = 0
    ) -> None:
        """Apply `edit` to the open document as the undo step `description`.

        `label_count` is the number of labels that the edit assigns, for the labeling rate.
        """
        previous_document = self.document
        with QSignalBlocker(self):  # The commit triggers `reload_document`, which would report an external change.
            self._project.documents.edit(description, previous_document.id, edit, layer=layer)
        if self.document is not previous_document:
            self.document_changed.emit(DocumentChange(previous_document, layer, is_local=True))
        if layer:
            self.edited_layers.add(layer)
        if label_count:
            self.labeling_rate.record_labels(time.monotonic(), label_count)

    def reject_suggestion(self, layer: Layer, annotation: Annotation) -> None:
        self._project.assistant.reject_suggestion(self.document.id, layer, annotation)

    def _on_clauses_ready(self, clauses: Sequence[Span]) -> None:
        self._proposed_clauses, self._segmented_documents = clauses, {}
        self.clauses_ready.emit()
