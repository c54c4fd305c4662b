"""The Annotators tab: the number of finished documents per annotator and layer."""

from PySide6.QtWidgets import QWidget

from ....engine.domain import GOLD
from ....engine.storage.undo_stack import Change
from ...jobs import LatestRequest
from ...project_session import ProjectSession
from ...widgets.controls import STRETCH, create_button, create_column, create_label, create_row
from ...widgets.dialogs import Dialog
from ...widgets.forms import create_line_edit
from ...widgets.panels import Card
from ...widgets.tables import Table


class MembersTab(QWidget):
    def __init__(self, session: ProjectSession) -> None:
        super().__init__()
        self._team = session.project.team
        self._count_request = LatestRequest(session.view_queue)
        self.table = Table("Finished texts by annotator")
        self.table.doubleClicked.connect(self._rename_annotator)
        self._rename_button = create_button("Rename", self._rename_annotator, "pencil-simple")
        self.table.selectionModel().currentRowChanged.connect(
            lambda: self._rename_button.setEnabled(bool(self._selected_annotator))
        )
        hint = "As of the files that you have merged. Gold is what has been settled, or labelled here."
        footer = create_row(create_label(hint, "muted"), STRETCH, self._rename_button)
        layout = create_column(Card("Finished texts", self.table, footer), STRETCH)
        layout.setContentsMargins(0, 12, 0, 0)
        self.setLayout(layout)

    def refresh(self, change: Change | None) -> None:
        self._count_request.submit_request(
            "Counting", lambda progress: self._team.build_finished_table(), self._show_counts
        )

    @property
    def _selected_annotator(self) -> str | None:
        """None if no row or the gold row is selected."""
        index = self.table.currentIndex()
        annotator = str(self.table.table_model.rows[index.row()][0]) if index.isValid() else GOLD
        return None if annotator == GOLD else annotator

    def _show_counts(self, headers_and_rows: tuple[list[str], list[list[str | int]]]) -> None:
        self.table.show_rows(*headers_and_rows)
        self.table.fit_height()
        self._rename_button.setEnabled(False)

    def _rename_annotator(self) -> None:
        if old_name := self._selected_annotator:
            name_edit = create_line_edit("Name", old_name)
            dialog = Dialog(self, "Rename Annotator", name_edit, accept_text="Rename")
            if dialog.run_modal() and name_edit.text() != old_name:
                self._team.rename_annotator(old_name, name_edit.text())
