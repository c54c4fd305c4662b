"""The dialog for a project's scale, multilabel setting, language and guidelines."""

from functools import partial

from PySide6.QtGui import QTextCursor
from PySide6.QtWidgets import QPlainTextEdit, QWidget

from ...engine.domain import Scale, SoftmarginError
from ...engine.project import Project
from ..widgets.controls import STRETCH, ComboBox, create_label, create_row
from ..widgets.dialogs import Dialog
from ..widgets.forms import SpinBox
from ..widgets.language import create_language_combo_box
from ..widgets.panels import Notice
from ..widgets.progress import run_modal_job


def edit_settings(parent: QWidget, project: Project) -> None:
    _SettingsDialog(parent, project).run_modal()


class _SettingsDialog(Dialog):
    def __init__(self, parent: QWidget, project: Project) -> None:
        self._settings_store, settings = project.settings, project.settings.get()
        self._min_score_box = SpinBox("Lowest score", settings.scale.low)
        self._max_score_box = SpinBox("Highest score", settings.scale.high)
        self._step_box = SpinBox("Step", settings.scale.step, minimum=0)
        self._convert_box = ComboBox("Existing scores", {False: "Keep their values", True: "Convert to the new range"})
        self._error_notice = Notice()
        self._multilabel_box = ComboBox(
            "Categories of a text", {True: "Any number for a text", False: "One for a text"}
        )
        self._multilabel_box.set_value(settings.multilabel)
        self._language_box = create_language_combo_box(project.settings)
        self._guidelines_edit = QPlainTextEdit(settings.guidelines, tabChangesFocus=True)
        self._guidelines_edit.setAccessibleName("Guidelines")
        self._guidelines_edit.setPlaceholderText("What counts as which label? This stands beside the text in Annotate.")
        super().__init__(
            parent,
            "Scale and Guidelines",
            create_label("Scores", "heading"),
            create_row(
                create_label("From"),
                self._min_score_box,
                create_label("to"),
                self._max_score_box,
                create_label("in steps of"),
                self._step_box,
                STRETCH,
            ),
            create_row(create_label("Existing scores"), self._convert_box, STRETCH),
            self._error_notice,
            create_label("Categories", "heading"),
            create_row(self._multilabel_box, STRETCH),
            create_label("Language", "heading"),
            create_row(self._language_box, STRETCH),
            create_label("Guidelines", "heading"),
            self._guidelines_edit,
            accept_text="Apply",
        )
        self.resize(600, 500)
        self._guidelines_edit.moveCursor(QTextCursor.MoveOperation.End)
        self._guidelines_edit.setFocus()

    def accept(self) -> None:
        """Store the settings and close the dialog, or show the validation error and stay open."""
        changes = {"multilabel": self._multilabel_box.value, "language": self._language_box.value}
        if self._guidelines_edit.document().isModified():
            changes["guidelines"] = self._guidelines_edit.toPlainText()
        try:
            scale = Scale(self._min_score_box.value(), self._max_score_box.value(), self._step_box.value())
            if self._convert_box.value:
                run_modal_job(self, "Converting scores", partial(self._settings_store.convert_scale, scale, **changes))
            else:
                self._settings_store.update(scale=scale, **changes)
        except SoftmarginError as error:
            self._error_notice.show_message(str(error), "error")
        else:
            super().accept()
