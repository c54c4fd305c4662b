"""A notice that team members have annotated the open document, which would otherwise look unlabeled in gold."""

from functools import partial

from .....engine.agreement.adjudication import AdjudicationStatus, get_adjudication_status
from .....engine.agreement.votes import get_annotator_sets
from .....engine.domain import GOLD, Layer, Status
from ....widgets.panels import Notice
from ..state import AnnotationState


class AnnotatorNotice(Notice):
    def __init__(self, state: AnnotationState) -> None:
        super().__init__()
        self._state = state
        self._displayed_key: tuple[str, Layer, list[str]] | None = None

    def show_layer(self, layer: Layer) -> None:
        """Name the annotators of `layer` if its gold annotation set is unseen; otherwise hide the notice."""
        document, is_gold_annotator = self._state.stored_document, self._state.settings.annotator == GOLD
        is_gold_missing = is_gold_annotator and document.get_annotation_set(layer).status is Status.UNSEEN
        annotation_sets = get_annotator_sets(document, layer) if is_gold_missing else []
        annotators = [annotation_set.annotator for annotation_set in annotation_sets]
        if (key := (document.id, layer, annotators)) == self._displayed_key:
            return
        self._displayed_key = key
        names = ", ".join(annotators)
        if not annotators:
            self.hide()
        elif get_adjudication_status(document, layer) is AdjudicationStatus.DISPUTED:
            open_dispute = partial(self._state.session.navigate_to, "team", document=document.id, layer=layer)
            self.show_message(f"{names} disagree on this text's {layer}.", "info", ("Compare them", open_dispute))
        else:
            action = "Take as gold", partial(self._copy_to_gold, layer, annotators[0])
            self.show_message(f"This text's {layer} came from {names}. Gold has none yet.", "info", action)

    def _copy_to_gold(self, layer: Layer, annotator: str) -> None:
        self._state.session.project.team.pick(self._state.stored_document.id, layer, annotator)
        self._state.session.navigate_to("annotate")  # This returns the keyboard focus to the text view.
