"""The controls for a view's options."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QLineEdit, QPlainTextEdit, QSizePolicy, QWidget

from ....engine.inspection.results import ViewOption
from ...widgets.controls import STRETCH, ComboBox, create_column, create_label, create_row

_DEBOUNCE_MS = 250


class OptionsBar(QWidget):
    changed = Signal()

    def __init__(self, options: Sequence[ViewOption], initial_values: dict[str, str]) -> None:
        super().__init__()
        self._value_getters: dict[str, Callable[[], str]] = {}
        self._debounce_timer = QTimer(self, singleShot=True, interval=_DEBOUNCE_MS)
        self._debounce_timer.timeout.connect(self.changed)
        self.row_layout = create_row(spacing=8)
        layout = create_column(self.row_layout)
        for option in options:
            control = self._create_control(option, initial_values.get(option.name, ""))
            if option.multiline:
                layout.addWidget(control)
            else:
                labels = [create_label(option.title, "muted")] if option.choices else []
                self.row_layout.addLayout(create_row(*labels, control))
        self.row_layout.addLayout(create_row(STRETCH), 1)
        self.setLayout(layout)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)

    @property
    def values(self) -> dict[str, str]:
        return {name: get_value() for name, get_value in self._value_getters.items()}

    def _create_control(self, option: ViewOption, value: str) -> QWidget:
        if option.choices:
            combo_box = ComboBox(option.title, option.choices, self.changed.emit)
            combo_box.set_value(value)
            combo_box.setMaximumWidth(340)
            combo_box.setMinimumWidth(min(combo_box.sizeHint().width(), 100))
            self._value_getters[option.name] = lambda: str(combo_box.value)
            return combo_box
        text_edit: QPlainTextEdit | QLineEdit
        if option.multiline:
            text_edit = QPlainTextEdit(value, tabChangesFocus=True)
            text_edit.setFixedHeight(84)
            self._value_getters[option.name] = text_edit.toPlainText
        else:
            text_edit = QLineEdit(value)
            self._value_getters[option.name] = text_edit.text
        text_edit.setAccessibleName(option.title)
        text_edit.setPlaceholderText(option.title)
        text_edit.textChanged.connect(lambda *_: self._debounce_timer.start())
        return text_edit
