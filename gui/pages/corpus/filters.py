"""The search field and the filter controls above the document table."""

from collections.abc import Callable, Mapping
from typing import Any

from PySide6.QtCore import QSignalBlocker, QTimer, Signal
from PySide6.QtWidgets import QComboBox, QLineEdit, QWidget

from ....engine.domain import Layer, Split, Status
from ....engine.storage.query.filters import Filter
from ....engine.storage.query.statistics import Statistics
from ... import theme
from ...widgets.controls import ComboBox, create_button, create_icon_button, create_row, format_tooltip

_DEBOUNCE_MS = 120


class FilterBar(QWidget):
    changed = Signal()
    column_selected = Signal(str)
    """Emitted with the name of a metadata column. The receiver passes its values to `set_metadata_values`."""

    def __init__(self) -> None:
        super().__init__()
        self._debounce_timer = QTimer(self, singleShot=True, interval=_DEBOUNCE_MS)
        self._debounce_timer.timeout.connect(self.changed)
        self.search_edit = QLineEdit(placeholderText="Search", clearButtonEnabled=True)
        self.search_edit.setAccessibleName("Search the texts")
        self.search_edit.setToolTip(format_tooltip("Finds texts with all these words. Put a phrase in double quotes."))
        self.search_edit.addAction(theme.get_icon("magnifying-glass"), QLineEdit.ActionPosition.LeadingPosition)
        self.search_edit.setMinimumWidth(150)
        self.search_edit.textEdited.connect(lambda _: self._debounce_timer.start())
        self.search_edit.returnPressed.connect(self.changed)
        self.changed.connect(self._debounce_timer.stop)
        status_options = {(layer, status): f"{layer.title()}: {status}" for layer in Layer for status in Status}
        self.status_combo = _create_combo_box("Status", {None: "Any status", **status_options}, self.changed.emit, 13)
        self.label_combo = _create_combo_box("Label", {None: "Any label"}, self.changed.emit, 10)
        self.score_combo = _create_combo_box("Score", {None: "Any score"}, self.changed.emit, 7)
        split_options = {split: split.title() for split in Split}
        self.split_combo = _create_combo_box("Split", {None: "Any split", **split_options}, self.changed.emit, 7)
        self.column_combo = _create_combo_box("Metadata column", {None: "Any metadata"}, self._on_column_selected, 9)
        self.value_combo = _create_combo_box("Metadata value", {}, self._debounce_timer.start, 8)
        self.value_combo.setEditable(True)
        self.value_combo.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
        self.value_combo.editTextChanged.connect(lambda _: self._debounce_timer.start())
        self.flagged_button = create_button("Flagged", self.changed.emit, "flag")
        self.flagged_button.setCheckable(True)
        self._clear_button = create_icon_button("x", "Clear the filters", self.clear_filters)
        self._combos = self.status_combo, self.label_combo, self.score_combo, self.split_combo, self.column_combo
        layout = create_row(self.search_edit, *self._combos, self.value_combo, self.flagged_button, self._clear_button)
        layout.setStretch(0, 1)
        self.setLayout(layout)
        for widget in (self.column_combo, self.value_combo, self._clear_button):
            widget.hide()
        self.changed.connect(lambda: self._clear_button.setVisible(self.filter != Filter()))

    @property
    def filter(self) -> Filter:
        column_name, value = self.column_combo.value, self.value_combo.currentText()
        return Filter(
            search=self.search_edit.text().strip(),
            status=self.status_combo.value,
            label=self.label_combo.value,
            scores=self.score_combo.value,
            split=self.split_combo.value,
            flagged=self.flagged_button.isChecked(),
            metadata=(column_name, value) if column_name is not None and value else None,
        )

    @property
    def description(self) -> str:
        """A comma-separated summary of the active filters, or "" if there are none."""
        current_filter = self.filter
        return ", ".join(
            [f"“{current_filter.search}”"] * bool(current_filter.search)
            + [combo_box.currentText() for combo_box in self._combos[:-1] if combo_box.value]
            + ["flagged"] * current_filter.flagged
            + ([": ".join(current_filter.metadata)] if current_filter.metadata else [])
        )

    def update_options(self, statistics: Statistics) -> None:
        """List the labels, scores and metadata columns of `statistics`, and emit `changed` if that resets a filter."""
        previous_filter = self.filter
        label_options = {
            (layer, name): f"{name} ({layer})" for layer, usages in statistics.labels.items() for name in usages
        }
        _set_options_if_changed(self.label_combo, {None: "Any label", **label_options})
        score_options = {
            (score_bin.low, score_bin.high): f"Score {score_bin.point:.4g}" for score_bin in statistics.scores
        }
        _set_options_if_changed(self.score_combo, {None: "Any score", **score_options})
        column_options = {name: name for name in statistics.columns}
        _set_options_if_changed(self.column_combo, {None: "Any metadata", **column_options})
        self.column_combo.setVisible(bool(statistics.columns))
        self.value_combo.setVisible(self.column_combo.value is not None)
        if self.filter != previous_filter:
            self.changed.emit()

    def set_metadata_values(self, value_counts: Mapping[str, int]) -> None:
        _set_options_if_changed(self.value_combo, {value: value for value in value_counts})
        self.changed.emit()

    def toggle_value(self, combo_box: ComboBox, value: Any) -> None:
        """Select `value` in `combo_box`, or reset `combo_box` if `value` is already selected."""
        combo_box.set_value(None if combo_box.value == value else value)
        self.changed.emit()

    def clear_filters(self) -> None:
        self.search_edit.clear()
        self.flagged_button.setChecked(False)
        for combo_box in self._combos:
            combo_box.set_value(None)
        self._on_column_selected()

    def _on_column_selected(self) -> None:
        with QSignalBlocker(self.value_combo):
            self.value_combo.set_options({})
        self.value_combo.setVisible(self.column_combo.value is not None)
        if self.column_combo.value is None:
            self.changed.emit()
        else:
            self.column_selected.emit(self.column_combo.value)


def _create_combo_box(
    accessible_name: str, options: Mapping[Any, str], on_change: Callable[[], object], character_count: int
) -> ComboBox:
    """Create a combo box that is `character_count` characters wide, regardless of the length of its items."""
    combo_box = ComboBox(accessible_name, options, on_change)
    combo_box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    combo_box.setMinimumContentsLength(character_count)
    combo_box.setMaxVisibleItems(20)
    combo_box.view().setMinimumWidth(220)
    return combo_box


def _set_options_if_changed(combo_box: ComboBox, options: Mapping[Any, str]) -> None:
    if [combo_box.itemText(index) for index in range(combo_box.count())] != list(options.values()):
        combo_box.set_options(options)
