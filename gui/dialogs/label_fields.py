"""The editors of a label's description and keywords."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QEvent, QObject
from PySide6.QtWidgets import QPlainTextEdit, QSizePolicy, QWidget

from ...engine.domain import Label
from ..widgets.controls import create_column, create_label, create_row


class LabelFieldsPanel(QWidget):
    """Calls `save` with the label and its modified fields when an editor loses the focus, and on `commit`."""

    def __init__(self, save: Callable[[Label, dict[str, Any]], bool]) -> None:
        super().__init__()
        self._save = save
        self._label: Label | None = None
        self._description_edit = self._create_editor("Description", "What the label means, in a sentence")
        self._keywords_edit = self._create_editor("Keywords", "One word or phrase per line")
        description_column, keywords_column = (
            create_column(create_label(editor.accessibleName(), "muted"), editor, spacing=4)
            for editor in (self._description_edit, self._keywords_edit)
        )
        layout = create_row(description_column, keywords_column, spacing=12)
        layout.setStretch(0, 2)
        layout.setStretch(1, 1)
        self.setLayout(layout)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)

    def show_label(self, label: Label | None) -> None:
        """Show the fields of `label`. Call `commit` first, because pending edits are discarded."""
        self._label = label
        self._description_edit.setPlainText(label.description if label else "")
        self._keywords_edit.setPlainText("\n".join(label.keywords) if label else "")
        self.setEnabled(label is not None)

    def commit_fields(self) -> bool:
        """Save the modified fields, and return False if that fails."""
        changes: dict[str, Any] = {}
        if self._description_edit.document().isModified():
            changes["description"] = self._description_edit.toPlainText()
        if self._keywords_edit.document().isModified():
            changes["keywords"] = self._keywords_edit.toPlainText().splitlines()
        for editor in (self._description_edit, self._keywords_edit):
            editor.document().setModified(False)
        return self._save(self._label, changes) if self._label and changes else True

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.FocusOut:
            self.commit_fields()
        return False

    def _create_editor(self, name: str, placeholder: str) -> QPlainTextEdit:
        editor = QPlainTextEdit(tabChangesFocus=True, placeholderText=placeholder)
        editor.setAccessibleName(name)
        editor.setFixedHeight(84)
        editor.installEventFilter(self)
        return editor
