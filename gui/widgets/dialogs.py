"""The base class for modal dialogs, and wrappers of the native file dialogs."""

from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QFileDialog, QLayout, QWidget

from .controls import create_column, create_label, escape_mnemonics


class Dialog(QDialog):
    """Shows `items` above an `accept_text` button and Cancel. Without `accept_text`, the only button is Close."""

    def __init__(self, parent: QWidget, title: str, *items: QWidget | QLayout | None, accept_text: str = "") -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setMinimumWidth(520)
        self.button_box = QDialogButtonBox()
        button_role = QDialogButtonBox.ButtonRole
        self.button_box.addButton("Cancel" if accept_text else "Close", button_role.RejectRole).setAutoDefault(False)
        if accept_text:
            self.accept_button = self.button_box.addButton(escape_mnemonics(accept_text), button_role.AcceptRole)
        for button in self.button_box.buttons():
            button.setAccessibleName(button.text())
        self.button_box.accepted.connect(self.accept)
        self.button_box.rejected.connect(self.reject)
        self.body = create_column(*items, spacing=12)
        layout = create_column(self.body, self.button_box, spacing=16)
        layout.setContentsMargins(20, 18, 20, 16)
        self.setLayout(layout)
        if accept_text:  # Qt keeps the default button only if it is set after the button is added to the dialog.
            self.accept_button.setDefault(True)

    def showEvent(self, event: QShowEvent) -> None:
        """Focus the first input widget, even if it was added after the button box."""
        super().showEvent(event)
        for widget in self.findChildren(QWidget):
            is_focusable = widget.isVisible() and widget.isEnabled() and widget.focusPolicy() & Qt.FocusPolicy.TabFocus
            if is_focusable and not self.focusWidget() and not self.button_box.isAncestorOf(widget):
                widget.setFocus()

    def run_modal(self) -> bool:
        """Return whether the user accepts the dialog. Its widgets are deleted on return to the event loop."""
        is_accepted = self.exec() == QDialog.DialogCode.Accepted
        self.deleteLater()
        return is_accepted


def ask_confirmation(parent: QWidget, title: str, question: str, accept_text: str) -> bool:
    return Dialog(parent, title, create_label(question, wrap=True), accept_text=accept_text).run_modal()


def select_files(parent: QWidget, title: str, directory: Path, name_filter: str = "") -> list[Path]:
    return [Path(name) for name in QFileDialog.getOpenFileNames(parent, title, str(directory), name_filter)[0]]


def select_file(parent: QWidget, title: str, directory: Path, name_filter: str = "") -> Path | None:
    file_name = QFileDialog.getOpenFileName(parent, title, str(directory), name_filter)[0]
    return Path(file_name) if file_name else None


def select_directory(parent: QWidget, title: str, directory: Path) -> Path | None:
    directory_name = QFileDialog.getExistingDirectory(parent, title, str(directory))
    return Path(directory_name) if directory_name else None


def select_output_path(
    parent: QWidget, title: str, default_path: Path, name_filter: str = "", confirm_overwrite: bool = True
) -> Path | None:
    """Show a save dialog that starts at `default_path`, and return None if the user cancels.

    A name without a suffix gets the suffix of the selected name filter before the overwrite confirmation.
    """
    dialog = QFileDialog(parent, title, str(default_path), name_filter)
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setOption(QFileDialog.Option.DontConfirmOverwrite, not confirm_overwrite)
    dialog.setDefaultSuffix(default_path.suffix)
    dialog.filterSelected.connect(lambda pattern: dialog.setDefaultSuffix(pattern.rpartition(".")[2].rstrip(")")))
    output_path = Path(dialog.selectedFiles()[0]) if dialog.exec() else None
    dialog.deleteLater()
    return output_path
