"""The editor for the note of the open document."""

from msgspec.structs import replace
from PySide6.QtCore import QSignalBlocker, QTimer
from PySide6.QtGui import QFocusEvent
from PySide6.QtWidgets import QPlainTextEdit

from ....actions import get_shortcut_text
from ..state import AnnotationState

_SAVE_DELAY_MS = 1000


class NoteEditor(QPlainTextEdit):
    """Saves the note `_SAVE_DELAY_MS` after the last key press, on focus loss, and before the document is closed."""

    def __init__(self, state: AnnotationState) -> None:
        placeholder = f"A note on this text ({get_shortcut_text('edit_note')})"
        super().__init__(placeholderText=placeholder, tabChangesFocus=True)
        self.setAccessibleName("Note")
        self.setFixedHeight(48)
        self._state = state
        self._saved_id_and_note = "", ""
        self._save_timer = QTimer(self, singleShot=True, interval=_SAVE_DELAY_MS)
        self._save_timer.timeout.connect(self.save_note)
        self.textChanged.connect(self._save_timer.start)
        state.session.closing.connect(self.save_note)

    def show_note(self) -> None:
        document = self._state.document
        if (document.id, document.note) != self._saved_id_and_note:
            self._saved_id_and_note = document.id, document.note
            with QSignalBlocker(self):
                self.setPlainText(document.note)

    def save_note(self) -> None:
        if self.document().isModified():
            note = self.document().toRawText().replace("\u2029", "\n")
            self._saved_id_and_note = self._state.document.id, note
            self._state.edit_document("Change the note", None, lambda document: replace(document, note=note))
            self.document().setModified(False)

    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        self.save_note()
