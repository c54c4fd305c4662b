"""The Adjudicate tab: resolves the annotators' disagreements, one document at a time."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QWidget

from ....engine.agreement.adjudication import AdjudicationStatus, get_adjudication_status
from ....engine.domain import Layer, Status
from ....engine.storage.undo_stack import Change, ChangeScope
from ....engine.utils.pluralize import format_count
from ...actions import bind_action, bind_indexed_action
from ...jobs import LatestRequest
from ...project_session import ProjectSession
from ...widgets.controls import (
    STRETCH,
    ComboBox,
    create_button,
    create_column,
    create_icon_button,
    create_label,
    create_row,
)
from ...widgets.panels import Notice, NotificationAction, create_scroll_area
from ...widgets.progress import run_modal_job
from .comparison_view import ComparisonView

type _StatusTable = dict[Layer, dict[AdjudicationStatus, list[str]]]
"""Document ids by layer and adjudication status."""


class AdjudicationTab(QWidget):
    def __init__(self, session: ProjectSession) -> None:
        super().__init__()
        self._session, self._project = session, session.project
        # A separate queue, so that the request does not wait for the slower agreement metrics.
        self._status_request = LatestRequest(session.create_queue())
        self._status_table: _StatusTable | None = None
        self._current_index = 0
        self._requested_dispute: tuple[str, Layer] | None = None
        self._edited_dispute: tuple[str, Layer] | None = None
        """The dispute that the user is editing on the Annotate page."""
        self._layer_combo = ComboBox("Layer", on_change=self._on_layer_changed)
        self._position_label = create_label(role="muted")
        team = self._project.team
        self._unanimous_button = create_button(
            "Accept what all agree on", lambda: self._adjudicate_layer(team.accept_agreed), "checks"
        )
        self._majority_button = create_button(
            "Settle by majority", lambda: self._adjudicate_layer(team.accept_majority), "scales"
        )
        self._edit_button = create_button("Edit", self._edit_agreed_annotations, "pencil-simple")
        self._notice = Notice()
        self._comparison_view = ComparisonView(self._copy_to_gold)
        toolbar = create_row(
            self._layer_combo,
            create_icon_button("caret-left", "Previous disagreement", lambda: self._step_dispute(-1)),
            create_icon_button("caret-right", "Next disagreement", lambda: self._step_dispute(1)),
            self._position_label,
            STRETCH,
            self._edit_button,
            self._majority_button,
            self._unanimous_button,
        )
        self._scroll_area = create_scroll_area(create_column(self._comparison_view))
        layout = create_column(toolbar, self._notice, self._scroll_area, spacing=12)
        layout.setContentsMargins(0, 12, 0, 0)
        self.setLayout(layout)
        self.setAccessibleName("Adjudicate")
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        bind_indexed_action(self, "accept_version", self._on_version_key)
        bind_action(self, "edit_version", self._edit_agreed_annotations)
        bind_action(self, "next_dispute", lambda: self._step_dispute(1))
        bind_action(self, "previous_dispute", lambda: self._step_dispute(-1))
        session.changed.connect(self._on_project_changed)
        self._update_widgets()

    @property
    def disputed_ids(self) -> list[str]:
        layer = self._layer_combo.value
        return self._status_table[layer][AdjudicationStatus.DISPUTED] if self._status_table and layer else []

    @property
    def current_id(self) -> str | None:
        return self.disputed_ids[self._current_index] if self.disputed_ids else None

    def open_dispute(self, document_id: str, layer: Layer) -> None:
        """Display the dispute on `layer` of `document_id`, as soon as the statuses are loaded."""
        self._requested_dispute = document_id, layer
        self._update_widgets()

    def refresh(self, change: Change | None) -> None:
        self._edited_dispute = None
        if self._status_table and change and change.scope is ChangeScope.ANNOTATIONS and len(change.document_ids) == 1:
            self._update_document_status(self._status_table, change.document_ids[0])
        else:
            self._status_request.submit_request(
                "Finding disagreements", self._project.team.standings, self._set_status_table
            )

    def _set_status_table(self, status_table: _StatusTable) -> None:
        self._status_table = status_table
        self._update_widgets()
        self.setFocus()

    def _update_document_status(self, status_table: _StatusTable, document_id: str) -> None:
        """Update `status_table` in place for `document_id` only, which avoids a scan of the corpus."""
        document = self._project.documents[document_id]
        for layer, ids_by_status in status_table.items():
            current_status = get_adjudication_status(document, layer)
            for status, document_ids in ids_by_status.items():
                if status is not current_status and document_id in document_ids:
                    document_ids.remove(document_id)
                elif status is current_status and document_id not in document_ids:
                    document_ids.insert(self._current_index, document_id)
        self._update_widgets()

    def _update_widgets(self) -> None:
        status_table = {
            layer: ids_by_status
            for layer, ids_by_status in (self._status_table or {}).items()
            if any(ids_by_status.values())
        }
        self._layer_combo.set_options(
            {
                layer: f"{layer.title()} ({len(ids_by_status[AdjudicationStatus.DISPUTED]):,})"
                for layer, ids_by_status in status_table.items()
            }
        )
        if self._requested_dispute and self._status_table:
            (requested_id, requested_layer), self._requested_dispute = self._requested_dispute, None
            self._layer_combo.set_value(requested_layer)
            if requested_id in self.disputed_ids:
                self._current_index = self.disputed_ids.index(requested_id)
        layer, disputed_count = self._layer_combo.value, len(self.disputed_ids)
        self._current_index = max(min(self._current_index, disputed_count - 1), 0)
        ids_by_status = status_table.get(layer, {status: [] for status in AdjudicationStatus})
        agreed_count = len(ids_by_status[AdjudicationStatus.AGREED])
        summary = f"{agreed_count:,} agreed · {len(ids_by_status[AdjudicationStatus.SETTLED]):,} settled"
        if document_id := self.current_id:
            summary = f"{self._current_index + 1:,} of {disputed_count:,} · text {document_id} · {summary}"
        self._position_label.setText(summary if status_table else "")
        self._layer_combo.setVisible(bool(status_table))
        self._unanimous_button.setEnabled(agreed_count > 0)
        for button in (self._majority_button, self._edit_button):
            button.setEnabled(disputed_count > 0)
        self._comparison_view.setVisible(disputed_count > 0)
        if document_id:
            self._notice.show_message("")
            self._comparison_view.show_document(self._project.documents[document_id], layer, self._project.labels.all())
        elif self._status_table is None:
            self._notice.show_message("Looking for disagreements…", "info")
        elif status_table:
            action = self._create_next_action(status_table)
            self._notice.show_message(f"No disagreement on {layer} is left.", "info", action)
        else:
            message = "No two annotators have finished the same text yet; merge their files first."
            self._notice.show_message(message, "info")

    def _create_next_action(self, status_table: _StatusTable) -> NotificationAction:
        """Return the action that opens the first dispute in `status_table` or, if there is none, exports a report."""
        for layer, ids_by_status in status_table.items():
            if disputed_ids := ids_by_status[AdjudicationStatus.DISPUTED]:
                open_dispute = partial(self._session.navigate_to, "team", document=disputed_ids[0], layer=layer)
                return f"Go on to {layer}", open_dispute
        return "Export a report", partial(self._session.trigger_action, "report")

    def _step_dispute(self, step: int) -> None:
        self._current_index += step
        self._update_widgets()

    def _edit_agreed_annotations(self) -> None:
        if self.current_id:
            self._copy_to_gold(None, Status.STARTED)

    def _copy_to_gold(self, annotator: str | None, status: Status) -> None:
        """Store the version of `annotator` (None: the agreed annotations) as gold; edit it if `status` is started."""
        document_id, layer = self.current_id, self._layer_combo.value
        assert document_id
        self.setFocus()
        self._project.team.pick(document_id, layer, annotator, status)
        if status is Status.STARTED:
            self._session.navigate_to(
                "annotate", document=document_id, layer=layer, queue=[document_id], queue_title="Adjudication"
            )
            self._edited_dispute = document_id, layer
            action = "Back to the disagreements", lambda: self._session.navigate_to("team")
            message = "Edit the gold version, and press Enter to settle it."
            self._session.notifications.show_message(message, action=action)

    def _return_from_editor(self) -> None:
        self._session.navigate_to("team")
        self._session.notifications.hide()
        self.setFocus()

    def _adjudicate_layer(self, adjudicate: Callable[..., int]) -> None:
        layer = self._layer_combo.value
        document_count = run_modal_job(self, "Settling", lambda progress: adjudicate(layer, progress=progress))
        message = f"Settled the {layer} of {format_count(document_count, 'text')} as gold."
        self._session.notifications.show_message(message)

    def _on_layer_changed(self) -> None:
        self._current_index = 0
        self._update_widgets()
        self.setFocus()

    def _on_version_key(self, key_index: int) -> None:
        annotators = self._comparison_view.annotators
        if self.current_id and key_index < len(annotators):
            self._copy_to_gold(annotators[key_index], Status.FINISHED)

    def _on_project_changed(self) -> None:
        if not self._edited_dispute:
            return
        document_id, layer = self._edited_dispute
        documents = self._project.documents.select([document_id])
        if any(get_adjudication_status(document, layer) is AdjudicationStatus.SETTLED for document in documents):
            self._edited_dispute = None
            QTimer.singleShot(0, self, self._return_from_editor)  # After the Annotate page has handled the key press.
