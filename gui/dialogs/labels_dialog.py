"""The dialog that edits a project's labels. Each change is stored immediately."""

from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtGui import QColor
from PySide6.QtWidgets import QColorDialog, QDialogButtonBox, QMenu, QPushButton, QTabBar, QWidget

from ...engine.domain import PALETTE, Label, Layer, Progress, SoftmarginError
from ...engine.domain.layers import AnnotationType
from ...engine.storage.labels import CodebookSummary, LabelUsage
from ...engine.utils.pluralize import format_count, pluralize
from ..jobs import LatestRequest
from ..project_session import ProjectSession
from ..widgets.controls import STRETCH, ComboBox, create_button, create_column, create_label, create_row
from ..widgets.dialogs import Dialog, ask_confirmation, select_file, select_output_path
from ..widgets.forms import SpinBox, create_line_edit
from ..widgets.panels import Notice
from ..widgets.progress import run_modal_job
from .label_fields import LabelFieldsPanel
from .label_table import LabelTable, create_color_icon

_LABELED_LAYERS = [layer for layer in Layer if layer.spec.has_labels]
_COLOR_NAMES = ("Blue", "Orange", "Green", "Pink", "Sky blue", "Red", "Olive", "Purple", "Grey")


def edit_labels(parent: QWidget, session: ProjectSession) -> None:
    _LabelsDialog(parent, session).run_modal()


class _LabelsDialog(Dialog):
    def __init__(self, parent: QWidget, session: ProjectSession) -> None:
        self._session, self._label_store = session, session.project.labels
        self._usage: dict[str, LabelUsage] = {}
        self._tab_bar = QTabBar(expanding=False)
        self._tab_bar.setAccessibleName("Layer")
        for layer in _LABELED_LAYERS:
            self._tab_bar.addTab(layer.title())
        active_layer = session.get_view_state("layer")  # The layer that is selected on the Annotate page.
        self._tab_bar.setCurrentIndex(_LABELED_LAYERS.index(active_layer) if active_layer in _LABELED_LAYERS else 0)
        self._table = LabelTable()
        self._new_label_edit = create_line_edit("New label", placeholder="New label")
        self._status_notice, self._review_notice = Notice(), Notice()
        self._unchecked_ids_request = LatestRequest(session.view_queue)
        self._action_panel = self._create_action_panel()
        add_row = create_row(self._new_label_edit, create_button("Add", self._add_label, "plus"))
        content = create_row(create_column(self._table, add_row), self._action_panel, spacing=12)
        self._fields_panel = LabelFieldsPanel(self._save_fields)
        notices = self._status_notice, self._review_notice
        super().__init__(parent, "Labels", self._tab_bar, content, self._fields_panel, *notices)
        for button in (
            create_button("Import codebook…", self._import_codebook),
            create_button("Export codebook…", self._export_codebook),
        ):
            self.button_box.addButton(button, QDialogButtonBox.ButtonRole.ResetRole)
        self.finished.connect(self._unchecked_ids_request.cancel)
        self.resize(700, 600)
        self._tab_bar.currentChanged.connect(lambda _: self._reload_labels())
        self._table.renamed.connect(lambda label, name: self._update_label(label, name=name))
        self._table.itemSelectionChanged.connect(self._on_selection_changed)
        self._new_label_edit.returnPressed.connect(self._add_label)
        self._reload_labels()
        self._new_label_edit.setFocus()

    def reject(self) -> None:
        """Close the dialog, unless saving the edited fields fails and the error has to be shown."""
        if self._fields_panel.commit_fields():
            super().reject()

    @property
    def _selected_layer(self) -> Layer:
        return _LABELED_LAYERS[self._tab_bar.currentIndex()]

    @property
    def _selected_label(self) -> Label:
        return self._table.labels[self._table.currentRow()]

    def _create_action_panel(self) -> QWidget:
        def show_color_menu() -> None:
            color_menu.popup(color_button.mapToGlobal(color_button.rect().bottomLeft()))

        color_button: QPushButton = create_button("Colour", show_color_menu, "palette", "quiet")
        color_menu: QMenu = QMenu(color_button)
        for name, color in zip(_COLOR_NAMES, PALETTE, strict=True):
            color_menu.addAction(create_color_icon(color), name, partial(self._update_label, color=color))
        color_menu.addAction("Other…", self._select_custom_color)
        self._polarity_box = SpinBox("Height in the sentiment flow", 0, self._on_polarity_changed, 0, 1, 0.25)
        polarity_caption = create_label("Sentiment, from 0 (negative) to 1 (positive)", "muted", True)
        self._polarity_panel = QWidget()
        self._polarity_panel.setLayout(create_column(polarity_caption, self._polarity_box))
        self._merge_button = create_button("Merge into…", self._merge_label, "git-merge", "quiet")
        panel = QWidget()
        panel.setFixedWidth(156)
        panel.setLayout(
            create_column(
                create_button("Rename", self._table.edit_current_name, "pencil-simple", "quiet"),
                color_button,
                create_button("Move up", partial(self._move_label, -1), "arrow-up", "quiet"),
                create_button("Move down", partial(self._move_label, 1), "arrow-down", "quiet"),
                self._merge_button,
                create_button("Delete…", self._delete_label, "trash", "quiet"),
                STRETCH,
                self._polarity_panel,
                spacing=2,
            )
        )
        return panel

    def _reload_labels(self, selected_name: str = "") -> None:
        self._status_notice.show_message("")
        self._fields_panel.commit_fields()
        layer = self._selected_layer
        self._usage = run_modal_job(self, "Counting", lambda _: self._label_store.usage(layer))
        self._table.set_labels(self._label_store.of(self._selected_layer), self._usage, selected_name)
        self._action_panel.setEnabled(bool(self._usage))
        self._merge_button.setEnabled(len(self._usage) > 1)
        self._polarity_panel.setVisible(self._selected_layer is Layer.CLAUSES)
        self._on_selection_changed()

    def _on_selection_changed(self) -> None:
        self._review_notice.show_message("")
        self._unchecked_ids_request.cancel()
        self._fields_panel.commit_fields()
        self._fields_panel.show_label(self._selected_label if self._table.currentRow() >= 0 else None)
        if self._table.currentRow() >= 0:
            label, corpus = self._selected_label, self._session.project.corpus
            self._polarity_box.set_value(label.value)
            self._unchecked_ids_request.submit_request(
                "Counting",
                lambda _: corpus.find_finished_before_label(label.layer, label.name),
                partial(self._show_review_notice, label),
            )

    def _show_review_notice(self, label: Label, document_ids: list[str]) -> None:
        """Offer a review of `document_ids`, the documents that were finished before `label` was added."""
        if document_ids:
            count_text = format_count(len(document_ids), "text")
            message = f"Finished before “{label.name}” existed, and so not checked for it: {count_text}."
            start_review = partial(self._start_review, label, document_ids)
            self._review_notice.show_message(message, "info", ("Go through them", start_review))

    def _start_review(self, label: Label, document_ids: list[str]) -> None:
        self.reject()
        title = f"Finished before “{label.name}”"
        self._session.navigate_to(
            "annotate", document=document_ids[0], layer=label.layer, queue=document_ids, queue_title=title
        )

    def _apply_change(self, change: Callable[[Progress], object], name_to_select: str) -> bool:
        """Run `change` and select `name_to_select`. If it fails, show the error and return False."""
        self._fields_panel.commit_fields()
        previous_name = self._selected_label.name if self._table.labels else ""
        try:
            run_modal_job(self, "Changing labels", change)
        except SoftmarginError as error:
            self._reload_labels(previous_name)
            self._status_notice.show_message(str(error), "error")
            return False
        self._reload_labels(name_to_select.strip())
        return True

    def _add_label(self) -> None:
        layer, name = self._selected_layer, self._new_label_edit.text()
        if self._apply_change(lambda _: self._label_store.add(layer, name), name):
            self._new_label_edit.clear()

    def _update_label(self, label: Label | None = None, /, **changes: str | float) -> None:
        """Apply `changes` to the fields of `label`, by default the selected label."""
        label = label or self._selected_label
        new_name = str(changes.get("name", label.name))
        self._apply_change(lambda _: self._label_store.update(label.layer, label.name, **changes), new_name)

    def _save_fields(self, label: Label, changes: dict[str, Any]) -> bool:
        """Store `changes` without rebuilding the table, in which a click may be selecting another row."""
        try:
            self._label_store.update(label.layer, label.name, **changes)
        except SoftmarginError as error:
            self._status_notice.show_message(str(error), "error")
            return False
        self._status_notice.show_message("")  # Its Undo button would now revert this edit.
        labels_by_uid = {stored_label.uid: stored_label for stored_label in self._label_store.of(label.layer)}
        self._table.labels = [labels_by_uid.get(row_label.uid, row_label) for row_label in self._table.labels]
        return True

    def _import_codebook(self) -> None:
        name_filter = "Tables (*.csv *.tsv *.txt *.xlsx);;All files (*)"
        if path := select_file(self, "Import Codebook", self._session.project.path.parent, name_filter):
            summaries: list[CodebookSummary] = []
            if self._apply_change(lambda _: summaries.append(self._label_store.import_codebook(path)), ""):
                self._status_notice.show_message(str(summaries[0]), "info")

    def _export_codebook(self) -> None:
        self._fields_panel.commit_fields()
        project_path = self._session.project.path
        default_path = project_path.with_name(f"{project_path.stem} codebook.csv")
        if path := select_output_path(self, "Export Codebook", default_path, "CSV (*.csv)"):
            self._label_store.export_codebook(path)
            self._status_notice.show_message(f"Wrote {path}.", "info")

    def _on_polarity_changed(self) -> None:
        self._update_label(value=self._polarity_box.value())

    def _select_custom_color(self) -> None:
        color = QColorDialog.getColor(QColor(self._selected_label.color), self, "Colour")
        if color.isValid():
            self._update_label(color=color.name())

    def _move_label(self, row_offset: int) -> None:
        moved_label = self._selected_label
        names = [label.name for label in self._table.labels if label.uid != moved_label.uid]
        names.insert(max(self._table.currentRow() + row_offset, 0), moved_label.name)
        self._apply_change(lambda _: self._label_store.reorder(moved_label.layer, names), moved_label.name)

    def _merge_label(self) -> None:
        label = self._selected_label
        target_box = ComboBox(
            "Merge into", {other.name: other.name for other in self._table.labels if other.uid != label.uid}
        )
        question = f"“{label.name}” has {self._format_usage(label)}. Give them this label instead:"
        if Dialog(self, "Merge Labels", create_label(question, wrap=True), target_box, accept_text="Merge").run_modal():
            target_name = target_box.value
            self._apply_removal(partial(self._label_store.merge, label.layer, label.name, target_name), target_name)

    def _delete_label(self) -> None:
        label = self._selected_label
        consequence = (
            f"Those {pluralize(label.layer.spec.noun)} keep their borders."
            if label.layer.spec.annotation_type is AnnotationType.SEGMENT
            else "They are deleted with it."
        )
        question = f"“{label.name}” has {self._format_usage(label)}. {consequence}"
        if not self._usage[label.name].annotations or ask_confirmation(self, "Delete a Label", question, "Delete"):
            self._apply_removal(partial(self._label_store.delete, label.layer, label.name), "")

    def _apply_removal(self, change: Callable[[Progress], object], name_to_select: str) -> None:
        """Run `change`, which removes the selected label, and offer to undo it."""
        undo_stack, removed_name = self._session.project.history, self._selected_label.name
        if self._apply_change(change, name_to_select):
            undo_removal = partial(self._apply_change, lambda _: undo_stack.undo(), removed_name)
            self._status_notice.show_message(f"“{removed_name}” is gone.", "info", ("Undo", undo_removal))

    def _format_usage(self, label: Label) -> str:
        annotation_count, document_count = self._usage[label.name]
        return f"{format_count(annotation_count, 'annotation')} in {format_count(document_count, 'text')}"
