"""The Check My Labels dialog: resolves each suspected label error with one key press."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QWidget

from ....engine.active_learning.suggestions import LabelIssue, format_label, get_annotation_offsets
from ....engine.domain import Layer, Relation, SoftmarginError
from ...actions import bind_action, get_shortcut_text
from ...widgets.controls import STRETCH, create_column, create_label, create_row
from ...widgets.dialogs import Dialog
from ...widgets.panels import Card
from ...widgets.progress import run_modal_job
from ...widgets.shortcut_button import ShortcutButton
from ...widgets.tables import Table
from ...widgets.text_view import AnnotatedTextView, Focus, add_tentative_annotations, build_scene
from .state import AnnotationState

_MAX_ISSUE_COUNT = 500


def review_label_issues(parent: QWidget, state: AnnotationState, layer: Layer) -> None:
    """Find the label issues of `layer`, and open the dialog if there are any."""
    find_issues = partial(state.suggestion_controller.find_label_issues, layer)
    if issues := run_modal_job(parent, "Checking your labels", find_issues):
        LabelReviewDialog(parent, state, issues[:_MAX_ISSUE_COUNT]).run_modal()
    else:
        state.session.notifications.show_message(f"None of your labels in {layer} looks doubtful.")


class LabelReviewDialog(Dialog):
    def __init__(self, parent: QWidget, state: AnnotationState, issues: Sequence[LabelIssue]) -> None:
        self._state, self._project, self._issues = state, state.session.project, issues
        self._undoable_indices: list[int] = []
        documents = self._project.documents.select([issue.document for issue in issues])
        texts = {document.id: document.text for document in documents}
        self._rows = [[_format_excerpt(issue, texts[issue.document]), *_format_labels(issue), ""] for issue in issues]
        self._table, self._view = Table("Doubtful labels"), AnnotatedTextView("Text")
        self._table.show_rows(("Words", "Yours", "Proposed", "Answered"), self._rows)
        self._table.setFixedWidth(400)
        self._heading_label = create_label(role="heading", wrap=True)
        self._reason_label = create_label(role="muted", wrap=True)
        service = self._project.assistant
        actions: dict[str, tuple[str, Callable[[], object]]] = {
            "keep_label": ("Keep mine", partial(self._resolve_issue, service.keep, "kept")),
            "accept_proposal": ("Take the proposal", partial(self._resolve_issue, service.correct, "changed")),
            "open_label_issue": ("Edit the text", self._open_in_editor),
            "undo": ("Undo", self._undo_resolution),
        }
        self._buttons = {name: ShortcutButton(handler, outlined=True) for name, (_, handler) in actions.items()}
        button_row = create_row(*self._buttons.values(), STRETCH)
        detail_layout = create_column(self._heading_label, self._reason_label, Card("", self._view), button_row)
        detail_layout.setStretch(2, 1)
        super().__init__(parent, "Check My Labels", create_row(self._table, detail_layout, spacing=16))
        self.resize(1180, 600)
        for name, (title, handler) in actions.items():
            self._buttons[name].set_content(title, get_shortcut_text(name))
            bind_action(self, name, handler).setAutoRepeat(False)
        self._view.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self._table.selectionModel().currentRowChanged.connect(lambda: self._show_current_issue())
        self._table.selectRow(0)
        self._table.setFocus()

    @property
    def _current_index(self) -> int:
        return self._table.currentIndex().row()

    def _resolve_issue(self, resolve: Callable[[LabelIssue], object], resolution: str) -> None:
        index, previous_undo_step = self._current_index, self._project.history.next_undo
        if self._rows[index][-1]:
            return
        try:
            resolve(self._issues[index])
        except SoftmarginError as error:
            self._reason_label.setText(str(error))
            return
        if self._project.history.next_undo is not previous_undo_step:
            self._undoable_indices.append(index)
        self._set_resolution(index, resolution, next_index=min(index + 1, len(self._issues) - 1))

    def _undo_resolution(self) -> None:
        if self._undoable_indices:
            self._project.history.undo()
            index = self._undoable_indices.pop()
            self._set_resolution(index, "", next_index=index)

    def _open_in_editor(self) -> None:
        issue = self._issues[self._current_index]
        self.reject()
        offsets = get_annotation_offsets((issue.given or issue.proposed)[0])
        last_offsets = offsets[-1] if offsets else None
        self._state.session.navigate_to("annotate", document=issue.document, layer=issue.layer, span=last_offsets)

    def _set_resolution(self, index: int, resolution: str, next_index: int) -> None:
        self._rows[index][-1] = resolution
        self._table.viewport().update()
        self._table.selectRow(next_index)
        self._show_current_issue()

    def _show_current_issue(self) -> None:
        index, labels = self._current_index, self._state.labels
        issue, (_, current_labels, proposed_labels, resolution) = self._issues[index], self._rows[index]
        document = self._project.documents[issue.document].select_annotator(self._state.settings.annotator)
        annotation = issue.primary_annotation
        offsets = get_annotation_offsets(annotation)
        span_layer = annotation.span_layer if isinstance(annotation, Relation) else None
        scene = build_scene(document, issue.layer, labels, span_layer)
        proposals = [] if resolution else [(proposal, "") for proposal in issue.proposed]
        self._view.show_scene(add_tentative_annotations(scene, proposals, labels))
        self._view.show_focus(Focus(mark_offsets=offsets[0], source_offsets=offsets[-1]) if offsets else Focus())
        # Scroll after the layout pass, when the view has its final size.
        QTimer.singleShot(0, self, partial(self._view.ensure_visible, offsets[0][0] if offsets else 0))
        self._heading_label.setText(
            f"{index + 1:,} of {len(self._issues):,}: you gave {current_labels}; the proposal is {proposed_labels}."
        )
        self._reason_label.setText(f"{resolution.title()}." if resolution else f"{issue.reason} Text: {issue.document}")
        self._buttons["undo"].setEnabled(bool(self._undoable_indices))
        for name in ("keep_label", "accept_proposal"):
            self._buttons[name].setEnabled(not resolution)


def _format_labels(issue: LabelIssue) -> tuple[str, str]:
    """Return the current and the proposed labels of `issue`, for display."""
    current_labels, proposed_labels = (
        ", ".join(map(format_label, annotations)) or "nothing" for annotations in (issue.given, issue.proposed)
    )
    return current_labels, "other borders" if proposed_labels == current_labels else proposed_labels


def _format_excerpt(issue: LabelIssue, text: str) -> str:
    """Return the substrings of `text` that `issue` refers to, or all of `text` for a document-level label."""
    return " → ".join(text[start:end] for start, end in get_annotation_offsets(issue.primary_annotation)) or text
