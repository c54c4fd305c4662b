"""The dialog that previews an import and asks for its read options."""

from contextlib import closing
from functools import partial
from pathlib import Path

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QWidget

from ...engine.domain import SPAN_LAYERS, Document, Layer, SoftmarginError
from ...engine.formats import Preview, ReadOptions
from ...engine.project import Project
from ...engine.services.import_preview import preview_import
from ...engine.utils.pluralize import format_count
from ..jobs import Job, JobQueue, LatestRequest
from ..widgets.controls import create_column, create_label, create_row
from ..widgets.dialogs import Dialog
from ..widgets.option_labels import render_with_labels
from ..widgets.panels import Notice, create_scroll_area
from ..widgets.tables import Table
from .import_options import ReadOptionsPanel

_SAMPLE_DOCUMENT_COUNT = 200
"""Documents read in a thread. A longer input is then counted in a worker process, to keep the window responsive."""
_INITIAL_DELAY_MS = 50
"""Lets the dialog paint before the first preview, because reading a long text holds the GIL."""
_MAX_NOTE_COUNT = 6
_LAYER_ORDER = (Layer.SCORE, Layer.CATEGORIES, *SPAN_LAYERS, Layer.RELATIONS)


def ask_import_options(
    parent: QWidget, paths: list[Path], project: Project | None, action_text: str = "Import"
) -> ReadOptions | None:
    """Return the options for reading `paths` without importing them, or None if the user cancels."""
    dialog = ImportDialog(parent, paths, project, action_text)
    dialog.options_panel.as_suggestions_box.hide()
    return dialog.options_panel.get_options() if dialog.run_modal() else None


class ImportDialog(Dialog):
    def __init__(
        self, parent: QWidget, paths: list[Path], project: Project | None, action_text: str = "Import"
    ) -> None:
        """`action_text` is the window title and the text of the accept button."""
        super().__init__(parent, action_text, accept_text=action_text)
        self._queue = JobQueue(self)
        self._preview_request = LatestRequest(self._queue)
        self._paths, self._project_path = paths, project.path if project else None
        self._is_preview_pending, self._is_accept_pending = True, False
        self.displayed_notes: list[str] = []
        self.options_panel = ReadOptionsPanel(project.settings.get().scale if project else None, self._request_preview)
        self.options_panel.setContentsMargins(0, 0, 14, 0)
        self.summary_label = create_label("Reading…", wrap=True)
        self._notes_label = create_label(role="muted", wrap=True)
        self._error_notice, self.table = Notice(), Table("First texts")
        sidebar = create_scroll_area(create_column(self.options_panel))
        sidebar.setFixedWidth(384)
        title = paths[0].name if len(paths) == 1 else f"{paths[0].name} and {len(paths) - 1:,} more"
        heading = create_label(title, "heading", wrap=True)
        preview_layout = create_column(
            heading, self.summary_label, self._error_notice, self.table, self._notes_label, spacing=10
        )
        preview_layout.setStretchFactor(self.table, 1)
        self.body.addLayout(create_row(sidebar, preview_layout, spacing=8))
        self.resize(1100, 700)
        QTimer.singleShot(_INITIAL_DELAY_MS, self, self._request_preview)

    def run_modal(self) -> bool:
        with closing(self._queue):
            return super().run_modal()

    def accept(self) -> None:
        """Accept the dialog, but only after a pending preview has validated the latest options."""
        self._is_accept_pending = self._is_preview_pending and self.accept_button.isEnabled()
        if self.accept_button.isEnabled() and not self._is_preview_pending:
            super().accept()

    def _request_preview(self) -> None:
        if not self.isVisible():  # The initial timer can fire after the dialog and its queue have closed.
            return
        self._preview_request.cancel()
        self._is_preview_pending = True
        try:
            options = self.options_panel.get_options()
        except SoftmarginError as error:
            self._on_error(error)
            return
        self.summary_label.setText("Reading…")
        read_sample = partial(preview_import, self._project_path, self._paths, options, _SAMPLE_DOCUMENT_COUNT)
        self._preview_request.submit_request(
            "Previewing", read_sample, partial(self._on_sample_read, options), self._on_error
        )

    def _on_sample_read(self, options: ReadOptions, preview: Preview) -> None:
        layout = preview.layout
        self.options_panel.set_file_layout(layout)
        if preview.error_message and layout.sample_rows:
            self.table.show_rows(layout.columns, layout.sample_rows, stretch_column=len(layout.columns) - 1)
        else:
            has_ids = bool(layout.roles.get("id"))  # Generated ids are uninformative.
            self.table.show_rows(*_create_table(preview.first_documents, has_ids), stretch_column=int(has_ids))
        self._show_summary(preview)
        if preview.document_count == _SAMPLE_DOCUMENT_COUNT and not preview.error_message:
            self.summary_label.setText("Counting the texts…")
            count_documents = self._queue.make_worker_call(preview_import, self._project_path, self._paths, options)
            job = self._preview_request.submit_request("Counting", count_documents, self._show_summary, self._on_error)
            job.progress_changed.connect(partial(self._show_progress, job))

    def _show_progress(self, job: Job) -> None:
        if not job.is_cancelled:
            self.summary_label.setText(f"Counting the texts… {job.completed_fraction:.0%}")

    def _show_summary(self, preview: Preview) -> None:
        summary = "It cannot be read like this." if preview.error_message else _format_summary(preview)
        self.summary_label.setText(summary)
        self._error_notice.show_message(preview.error_message, "error")
        self.displayed_notes = preview.notes[:_MAX_NOTE_COUNT]
        lines = list(map(render_with_labels, self.displayed_notes))
        if hidden_count := len(preview.notes) - len(lines):
            lines.append(f"And {hidden_count} more.")
        self._notes_label.setText("\n".join(lines))
        self.accept_button.setEnabled(not preview.error_message)
        self._is_preview_pending = False
        if self._is_accept_pending:
            self.accept()

    def _on_error(self, error: Exception) -> None:
        if not isinstance(error, SoftmarginError):
            raise error
        self._show_summary(Preview(error_message=str(error)))


def _format_summary(preview: Preview) -> str:
    if not preview.document_count:
        return "The texts and annotations of the project will be merged in."
    layer_counts = [
        format_count(count, layer.spec.noun) for layer in _LAYER_ORDER if (count := preview.annotation_counts[layer])
    ]
    sentences = [f"{format_count(preview.document_count, 'text')} with {', '.join(layer_counts) or 'no labels'}."]
    if preview.existing_id_count:
        sentences.append(f"Already there, and not added again: {preview.existing_id_count:,}.")
    if preview.duplicate_text_count:
        sentences.append(f"Repeats of an earlier text, which are kept: {preview.duplicate_text_count:,}.")
    return " ".join(sentences if len(sentences) > 1 else [*sentences, "No duplicates."])


def _create_table(documents: list[Document], has_ids: bool) -> tuple[list[str], list[list[object]]]:
    """Return the headers and rows for `documents`, omitting empty columns."""
    rows = [_format_cells(document) for document in documents]
    _, text_header, *optional_headers = _format_cells(Document(""))
    nonempty_headers = [header for header in optional_headers if any(row[header] for row in rows)]
    headers = ["Id"] * has_ids + [text_header, *nonempty_headers]
    return headers, [[row[header] for header in headers] for row in rows]


def _format_cells(document: Document) -> dict[str, object]:
    """Return the cells of `document` by header, with the annotations of its first annotator."""
    if document.annotation_sets:
        document = document.select_annotator(document.annotation_sets[0].annotator)
    return {
        "Id": document.id if len(document.id) < 13 else f"{document.id[:10]}…",
        "Text": document.text,
        "Score": "" if document.score is None else f"{document.score:g}",
        "Categories": ", ".join(document.categories),
        **{layer.title(): _format_spans(document, layer) for layer in SPAN_LAYERS},
        "Relations": len(document.relations) or None,
        "Group": document.group,
        "Split": document.split,
    }


def _format_spans(document: Document, layer: Layer) -> object:
    """Return the first spans of `layer` within the truncated text, or the span count for a layer of segments."""
    spans = document.get_spans(layer)
    if not layer.spec.allows_overlap:
        return len(spans) or None
    visible_spans = (span for span in spans[:3] if span.end <= len(document.text))
    return ", ".join(f"{document.text[span.start : span.end]} ({span.label})" for span in visible_spans)
