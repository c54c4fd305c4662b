"""Form controls. Only user input calls `on_change`, so that displaying a value never writes it back."""

from collections.abc import Callable

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QValidator, QWheelEvent
from PySide6.QtWidgets import QCheckBox, QDoubleSpinBox, QGridLayout, QLayout, QLineEdit, QWidget

from .controls import create_label, escape_mnemonics

_ChangeCallback = Callable[[], object] | None


class SpinBox(QDoubleSpinBox):
    """A spin box that displays its value without trailing zeros."""

    def __init__(
        self,
        accessible_name: str,
        value: float = 0,
        on_change: _ChangeCallback = None,
        minimum: float = -1e9,
        maximum: float = 1e9,
        step: float = 1,
        is_integer: bool = False,
    ) -> None:
        super().__init__(decimals=0 if is_integer else 6, minimum=minimum, maximum=maximum, singleStep=step)
        self.setKeyboardTracking(False)
        self.setValue(value)
        self.setAccessibleName(accessible_name)
        self.setFixedWidth(104)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        if on_change:
            self.valueChanged.connect(lambda _: on_change())

    def set_value(self, value: float) -> None:
        with QSignalBlocker(self):
            self.setValue(value)

    def textFromValue(self, value: float) -> str:
        text = super().textFromValue(value)
        return text.rstrip("0").rstrip(self.locale().decimalPoint()) if self.decimals() else text

    def validate(self, text: str, position: int) -> tuple[QValidator.State, str, int]:
        """Accept "." and "," as the decimal separator. Qt would drop the group separator, and parse "3,5" as 35."""
        separator = self.locale().decimalPoint()
        return super().validate(
            text.replace(".", separator).replace(",", separator) if self.decimals() else text, position
        )

    def wheelEvent(self, event: QWheelEvent) -> None:
        """Ignore `event` without keyboard focus, so that scrolling the page does not change the value."""
        if self.hasFocus():
            super().wheelEvent(event)
        else:
            event.ignore()


def create_check_box(text: str, on_change: _ChangeCallback = None, checked: bool = False) -> QCheckBox:
    check_box = QCheckBox(escape_mnemonics(text))
    check_box.setAccessibleName(text)
    check_box.setChecked(checked)
    if on_change:
        check_box.clicked.connect(lambda: on_change())
    return check_box


def create_line_edit(
    accessible_name: str, text: str = "", on_change: _ChangeCallback = None, placeholder: str = ""
) -> QLineEdit:
    """Create a line edit that calls `on_change` when editing finishes with modified text."""
    line_edit = QLineEdit(text, placeholderText=placeholder)
    line_edit.setAccessibleName(accessible_name)

    def on_editing_finished() -> None:
        if on_change and line_edit.isModified():
            line_edit.setModified(False)
            on_change()

    line_edit.editingFinished.connect(on_editing_finished)
    return line_edit


class FormLayout(QGridLayout):
    """A two-column layout of `rows`, each a title and a field."""

    def __init__(self, *rows: tuple[str, QWidget | QLayout]) -> None:
        super().__init__()
        self.setContentsMargins(0, 0, 0, 0)
        self.setHorizontalSpacing(14)
        self.setVerticalSpacing(8)
        self.setColumnStretch(1, 1)
        self._labels_by_field = {field: create_label(title) for title, field in rows}
        for row_index, (field, label) in enumerate(self._labels_by_field.items()):
            self.addWidget(label, row_index, 0)
            if isinstance(field, QLayout):
                self.addLayout(field, row_index, 1)
            else:
                self.addWidget(field, row_index, 1)
            if isinstance(field, SpinBox):
                self.setAlignment(field, Qt.AlignmentFlag.AlignLeft)

    def set_row_visible(self, field: QWidget, is_visible: bool) -> None:
        field.setVisible(is_visible)
        self._labels_by_field[field].setVisible(is_visible)
