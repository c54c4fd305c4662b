"""The toolbar of the history view."""

from collections.abc import Callable

from PySide6.QtWidgets import QWidget

from ....engine.services.inspection_worker import save_model
from ....engine.storage.models import ModelEntry
from ...widgets.controls import create_button, create_row
from ...widgets.dialogs import Dialog, ask_confirmation
from ...widgets.forms import FormLayout, create_line_edit
from .pane import ViewPane


class ModelToolbar(QWidget):
    """Buttons that act on the selected model, initially `inspected_entry`. The callbacks receive its id."""

    def __init__(
        self,
        pane: ViewPane,
        inspected_entry: ModelEntry,
        on_inspect: Callable[[int], None],
        on_compare: Callable[[int], None],
    ) -> None:
        super().__init__()
        self._pane, self._model_store = pane, pane.session.project.models
        self._inspected_entry = self._selected_entry = inspected_entry
        self._compare_button = create_button("Compare", lambda: on_compare(self._selected_entry.id), "scales")
        self.setLayout(
            create_row(
                create_button("Inspect", lambda: on_inspect(self._selected_entry.id), "chart-bar"),
                self._compare_button,
                create_button("Rename…", self._rename_model, "pencil-simple"),
                create_button("Save as a file…", self._save_model, "download-simple"),
                create_button("Delete…", self._delete_model, "trash"),
            )
        )
        self.select_model(inspected_entry)

    def select_model(self, entry: ModelEntry) -> None:
        self._selected_entry = entry
        self._compare_button.setEnabled(
            entry.id != self._inspected_entry.id and entry.task == self._inspected_entry.task
        )

    def _rename_model(self) -> None:
        entry = self._selected_entry
        name_edit = create_line_edit("Name", entry.name)
        name_edit.selectAll()
        if Dialog(self._pane, "Rename the Model", FormLayout(("Name", name_edit)), accept_text="Rename").run_modal():
            self._model_store.rename(entry.id, name_edit.text())

    def _save_model(self) -> None:
        pane, entry = self._pane, self._selected_entry
        if output_path := pane.ask_output_path("Save the Model", entry.name, "smodel", "Softmargin models (*.smodel)"):
            pane.save_in_worker(output_path, save_model, pane.session.project.path, entry.id)

    def _delete_model(self) -> None:
        entry = self._selected_entry
        question = f"Delete “{entry.title}” with its results? Texts and labels stay."
        if ask_confirmation(self._pane, "Delete the Model", question, "Delete"):
            self._model_store.remove(entry.id)
