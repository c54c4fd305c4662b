"""The editor of the target mapping: class names, score ranges and rescaling rules."""

from collections.abc import Callable, Sequence
from functools import partial

from msgspec.structs import replace
from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QHeaderView, QLayout, QTableWidget, QTableWidgetItem, QWidget

from ....engine.datasets.options import Mapping, Range, Rescale
from ....engine.datasets.targets import create_default_ranges
from ....engine.datasets.tasks import TargetType, Task
from ....engine.domain import Layer, Scale, SoftmarginError
from ...widgets.controls import (
    STRETCH,
    clear_layout,
    create_button,
    create_column,
    create_icon_button,
    create_label,
    create_row,
)
from ...widgets.forms import FormLayout, SpinBox, create_line_edit
from ...widgets.panels import Card, CollapsibleSection, Notice
from .option_cards import OptionsCallback

_MAX_VISIBLE_ROW_COUNT = 7


class MappingCard(Card):
    def __init__(self, update_options: OptionsCallback) -> None:
        self._update_options = update_options
        self._mapping, self._project_scale = Mapping(), Scale()
        self._displayed_state: tuple[Mapping, Task] | None = None
        self._names_table = _ClassNameTable(lambda names: self._update_mapping(names=names))
        self._ranges_layout, self._rescales_layout = create_column(), create_column()
        self._error_notice = Notice()
        self._target_scale_edit = create_line_edit("Common scale", on_change=self._on_target_scale_edited)
        self._names_group = _create_group(
            "Type a new name to rename a class, or the same for two to merge them.", self._names_table
        )
        self._ranges_group = _create_group(
            "Ranges of scores as classes. The first matching range applies. Scores in no range, "
            "or in one without a name, are left out.",
            self._ranges_layout,
            create_row(create_button("Add a range", self._add_range, "plus", "quiet"), STRETCH),
        )
        self._scales_group = _create_group(
            "To join corpora that were rated on different scales, say which texts had which.",
            self._rescales_layout,
            create_row(create_button("Add a scale", self._add_rescale, "plus", "quiet"), STRETCH),
            FormLayout(("Bring all to", self._target_scale_edit)),
        )
        self._section = CollapsibleSection(
            "Target mapping", self._names_group, self._ranges_group, self._scales_group, self._error_notice
        )
        super().__init__("", self._section)

    def show_mapping(self, mapping: Mapping, task: Task, project_scale: Scale) -> None:
        self._mapping, self._project_scale = mapping, project_scale
        self._target_scale_edit.setPlaceholderText(str(project_scale))
        if self._displayed_state == (mapping, task):  # After a user edit, rebuilding the rows would lose the focus.
            return
        self._displayed_state = mapping, task
        self._error_notice.show_message("")
        has_classes = task.target_type is not TargetType.REGRESSION
        self._names_group.setVisible(has_classes)
        self._ranges_group.setVisible(task.layer is Layer.SCORE and has_classes)
        self._scales_group.setVisible(task.layer is Layer.SCORE)
        self._target_scale_edit.setText(str(mapping.scale or ""))
        clear_layout(self._ranges_layout)
        clear_layout(self._rescales_layout)
        for index, score_range in enumerate(mapping.ranges):
            self._ranges_layout.addLayout(self._create_range_row(index, score_range))
        for index, rule in enumerate(mapping.rescale):
            self._rescales_layout.addLayout(self._create_rescale_row(index, rule))
        if mapping != Mapping():
            self._section.toggle_button.setChecked(True)

    def show_classes(self, classes: Sequence[str]) -> None:
        self._names_table.show_names(classes, self._mapping.names)

    def _update_mapping(self, keep_rows: bool = True, **fields: object) -> None:
        """Replace `fields` in the mapping. With `keep_rows`, the resulting `show_mapping` call keeps the widgets."""
        mapping = replace(self._mapping, **fields)
        if keep_rows and self._displayed_state:
            self._displayed_state = mapping, self._displayed_state[1]
        self._update_options(mapping=mapping)

    def _replace_range(self, index: int, *rules: Range) -> None:
        """Replace the range at `index` with `rules`, which may be empty."""
        ranges = self._mapping.ranges
        self._update_mapping(keep_rows=bool(rules), ranges=(*ranges[:index], *rules, *ranges[index + 1 :]))

    def _replace_rescale(self, index: int, *rules: Rescale) -> None:
        """Replace the rescaling rule at `index` with `rules`, which may be empty."""
        rescale = self._mapping.rescale
        self._update_mapping(keep_rows=bool(rules), rescale=(*rescale[:index], *rules, *rescale[index + 1 :]))

    def _create_range_row(self, index: int, score_range: Range) -> QLayout:
        def on_change() -> None:
            label = label_edit.text().strip() or None
            self._replace_range(index, Range(low_spin_box.value(), high_spin_box.value(), label))

        title = f"range {index + 1}"
        low_spin_box = SpinBox(f"Start of {title}", score_range.low, on_change)
        high_spin_box = SpinBox(f"End of {title}", score_range.high, on_change)
        for spin_box in (low_spin_box, high_spin_box):
            spin_box.setFixedWidth(72)
        label_edit = create_line_edit(f"Class of {title}", score_range.label or "", on_change, "left out")
        remove_button = create_icon_button("x", f"Remove {title}", partial(self._replace_range, index))
        return create_row(low_spin_box, create_label("to"), high_spin_box, label_edit, remove_button, spacing=4)

    def _create_rescale_row(self, index: int, rule: Rescale) -> QLayout:
        def on_change() -> None:
            if scale := self._parse_scale(scale_edit.text()):
                self._replace_rescale(index, Rescale(scale, column_edit.text(), value_edit.text()))

        title = f"scale {index + 1}"
        column_edit = create_line_edit(f"Metadata column for {title}", rule.column, on_change, "all texts")
        value_edit = create_line_edit(f"Metadata value for {title}", rule.value, on_change, "value")
        scale_edit = create_line_edit(title.capitalize(), str(rule.scale), on_change)
        remove_button = create_icon_button("x", f"Remove {title}", partial(self._replace_rescale, index))
        return create_row(
            column_edit, create_label("="), value_edit, create_label("on"), scale_edit, remove_button, spacing=4
        )

    def _add_range(self) -> None:
        ranges, scale = self._mapping.ranges, self._mapping.scale or self._project_scale
        task = self._displayed_state and self._displayed_state[1]
        if not ranges and task and (default_ranges := create_default_ranges(task.name, scale)):
            # Ranges replace the task's default classes, so the initial ranges reproduce those classes.
            self._update_mapping(keep_rows=False, ranges=default_ranges)
            return
        if ranges:
            low, high = min(ranges[-1].high + scale.step, scale.high), scale.high
        else:
            low, high = scale.low, min(scale.low + scale.step, scale.high)
        self._update_mapping(keep_rows=False, ranges=(*ranges, Range(low, high, f"class {len(ranges) + 1}")))

    def _add_rescale(self) -> None:
        self._update_mapping(keep_rows=False, rescale=(*self._mapping.rescale, Rescale(self._project_scale)))

    def _on_target_scale_edited(self) -> None:
        text = self._target_scale_edit.text().strip()
        if not text or self._parse_scale(text):
            self._update_mapping(scale=Scale.parse(text) if text else None)

    def _parse_scale(self, text: str) -> Scale | None:
        """Return the scale that `text` specifies, or display the parse error and return None."""
        self._error_notice.show_message("")
        try:
            return Scale.parse(text)
        except SoftmarginError as error:
            self._error_notice.show_message(str(error), "error")
            return None


class _ClassNameTable(QTableWidget):
    """One row per class, with its checkable source name and its editable target name. Unchecking excludes a class."""

    def __init__(self, on_change: Callable[[dict[str, str | None]], object]) -> None:
        super().__init__(0, 2)
        self._on_change = on_change
        self._target_names: dict[str, str | None] = {}
        self._classes: Sequence[str] = ()
        self.setAccessibleName("Class names")
        self.setHorizontalHeaderLabels(["Use", "As"])
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.horizontalHeader().setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        self.horizontalHeader().setHighlightSections(False)
        self.verticalHeader().hide()
        self.setSelectionMode(QTableWidget.SelectionMode.SingleSelection)
        self.setEditTriggers(self.editTriggers() | QTableWidget.EditTrigger.SelectedClicked)
        self.setTabKeyNavigation(False)
        self.itemChanged.connect(self._on_item_changed)

    def show_names(self, classes: Sequence[str], target_names: dict[str, str | None]) -> None:
        classes = list(dict.fromkeys([*classes, *target_names]))
        if (classes, target_names) == (self._classes, self._target_names):
            return
        self._classes, self._target_names = classes, target_names
        with QSignalBlocker(self):
            self.setRowCount(len(classes))
            for row_index, name in enumerate(classes):
                is_excluded = target_names.get(name, name) is None
                source_item = QTableWidgetItem(name)
                source_item.setFlags(source_item.flags() & ~Qt.ItemFlag.ItemIsEditable)
                source_item.setCheckState(Qt.CheckState.Unchecked if is_excluded else Qt.CheckState.Checked)
                self.setItem(row_index, 0, source_item)
                self.setItem(row_index, 1, QTableWidgetItem(target_names.get(name) or name))
        rows_height = min(len(classes), _MAX_VISIBLE_ROW_COUNT) * self.verticalHeader().defaultSectionSize()
        self.setFixedHeight(rows_height + self.horizontalHeader().sizeHint().height() + 2 * self.frameWidth())

    def _on_item_changed(self, item: QTableWidgetItem) -> None:
        source_item, target_item = self.item(item.row(), 0), self.item(item.row(), 1)
        assert source_item and target_item
        source_name = source_item.text()
        is_included = source_item.checkState() is Qt.CheckState.Checked
        target_name = (target_item.text().strip() or source_name) if is_included else None
        target_names = self._target_names | {source_name: target_name}
        self._target_names = {source: target for source, target in target_names.items() if source != target}
        self._on_change(self._target_names)


def _create_group(help_text: str, *items: QWidget | QLayout) -> QWidget:
    group = QWidget()
    group.setLayout(create_column(create_label(help_text, "muted", wrap=True), *items, spacing=6))
    return group
