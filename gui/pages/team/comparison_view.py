"""A side-by-side comparison of the annotators' versions of one document."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from textwrap import shorten

from msgspec import structs
from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QScrollBar, QSizePolicy, QWidget

from ....engine.agreement.adjudication import get_compared_sets
from ....engine.agreement.votes import Votes
from ....engine.domain import GOLD, Document, Label, Layer, Relation, Span, SpanOffsets, Status
from ....engine.domain.layers import AnnotationType
from ...widgets.controls import (
    STRETCH,
    clear_layout,
    create_button,
    create_column,
    create_icon_button,
    create_label,
    create_row,
)
from ...widgets.panels import Card
from ...widgets.text_view import AnnotatedTextView, Mark, Scene, build_scene

_MAX_EXCERPT_LENGTH = 110
_MIN_VIEW_WIDTH = 300
_AGREED_COLOR = "#B4BAC4"


class ComparisonView(QWidget):
    def __init__(self, copy_to_gold: Callable[[str, Status], object]) -> None:
        """`copy_to_gold` receives an annotator, and `Status.FINISHED` to accept or `Status.STARTED` to edit."""
        super().__init__()
        self._copy_to_gold = copy_to_gold
        self.annotators: list[str] = []
        """In the order of their shortcuts."""
        self._body = create_column(spacing=12)
        self.setLayout(self._body)

    def show_document(self, document: Document, layer: Layer, labels: list[Label]) -> None:
        clear_layout(self._body)
        document = document.trim_spans()
        votes = Votes(get_compared_sets(document, layer))
        self.annotators = [annotation_set.annotator for annotation_set in votes.annotation_sets]
        versions = {annotator: document.select_annotator(annotator) for annotator in self.annotators}
        if layer.spec.has_spans:
            views = [
                _create_text_view(f"Version of {annotator}", _build_vote_scene(version, layer, labels, votes))
                for annotator, version in versions.items()
            ]
            _synchronize_scrolling(views)
            QTimer.singleShot(0, views[0], partial(_scroll_to_first_dispute, views, votes))
            widgets: list[QWidget] = list(views)
        else:
            widgets = [_create_summary_label(version, layer, votes) for version in versions.values()]
        card_row = create_row(spacing=12)
        for index, (annotator, widget) in enumerate(zip(self.annotators, widgets, strict=True)):
            card_row.addWidget(self._create_card(str(index + 1), annotator, widget), 1)
        self._body.addLayout(card_row)
        if not layer.spec.has_spans:
            self._body.addWidget(Card("", _create_text_view("The text", Scene(document.text))), 1)

    def _create_card(self, shortcut_text: str, annotator: str, widget: QWidget) -> Card:
        accept_button = create_button("Take", partial(self._copy_to_gold, annotator, Status.FINISHED), "check")
        accept_button.setAccessibleName(f"Take the version of {annotator}")
        edit_button = create_icon_button(
            "pencil-simple",
            f"Edit the version of {annotator} as gold",
            partial(self._copy_to_gold, annotator, Status.STARTED),
        )
        heading = create_label("Gold so far" if annotator == GOLD else annotator, "heading")
        header = create_row(create_label(shortcut_text, "key"), heading, STRETCH, edit_button, accept_button)
        card = Card("", header, widget)
        card.setMinimumWidth(_MIN_VIEW_WIDTH if isinstance(widget, AnnotatedTextView) else 0)
        return card


def _create_text_view(accessible_name: str, scene: Scene) -> AnnotatedTextView:
    view = AnnotatedTextView(accessible_name)
    view.set_zoom(-2)
    view.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    view.show_scene(scene)
    return view


def _create_summary_label(document: Document, layer: Layer, votes: Votes) -> QWidget:
    """Describe `layer` of `document` as text. This includes relations, whose arcs are too wide for a narrow card."""
    match layer.spec.annotation_type:
        case AnnotationType.RELATION:
            disputed_keys = {
                (relation.source, relation.target, relation.label)
                for relation in votes.disputed_annotations
                if isinstance(relation, Relation)
            }
            descriptions = [
                f"“{_get_excerpt(document, relation.source)}”\n"
                f"→ {relation.label} → “{_get_excerpt(document, relation.target)}”"
                for relation in document.relations
                if (relation.source, relation.target, relation.label) in disputed_keys
            ]
            label = create_label("\n\n".join(descriptions) or "None of the disputed relations", wrap=True)
        case AnnotationType.CATEGORY:
            label = create_label(", ".join(document.categories) or "none", "title", wrap=True)
        case _:
            label = create_label("none" if document.score is None else f"{document.score:g}", "title")
    label.setAlignment(Qt.AlignmentFlag.AlignTop)
    label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.MinimumExpanding)
    return label


def _get_excerpt(document: Document, offsets: SpanOffsets) -> str:
    return shorten(document.text[slice(*offsets)], _MAX_EXCERPT_LENGTH, placeholder="…")


def _build_vote_scene(document: Document, layer: Layer, labels: list[Label], votes: Votes) -> Scene:
    """Return the scene of `layer`, in which disputed spans display their vote counts and agreed spans are gray."""
    vote_ratios = {
        (span.offsets, span.label or ""): f"{votes.votes_for[span]}/{len(votes.annotation_sets)}"
        for span in votes.disputed_annotations
        if isinstance(span, Span)
    }

    def style_mark(mark: Mark) -> Mark:
        if vote_ratio := vote_ratios.get((mark.offsets, mark.title)):
            return structs.replace(mark, title=f"{vote_ratio} {mark.title}")
        return structs.replace(mark, color=_AGREED_COLOR)

    scene = build_scene(document, layer, labels)
    return replace(scene, marks=list(map(style_mark, scene.marks)))


def _scroll_to_first_dispute(views: list[AnnotatedTextView], votes: Votes) -> None:
    offset = min((span.start for span in votes.disputed_annotations if isinstance(span, Span)), default=0)
    for view in views:
        view.ensure_visible(offset)


def _synchronize_scrolling(views: list[AnnotatedTextView]) -> None:
    scroll_bars = [view.verticalScrollBar() for view in views]

    def copy_position(source_bar: QScrollBar, action: int) -> None:
        for scroll_bar in scroll_bars:
            if scroll_bar is not source_bar:
                scroll_bar.setValue(source_bar.sliderPosition())

    for scroll_bar in scroll_bars:
        scroll_bar.actionTriggered.connect(partial(copy_position, scroll_bar))
