"""The editor of feature types and their parameters, generated from the registry `FEATURE_TYPES`."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from msgspec.structs import replace
from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QWidget

from ....engine.features import FEATURE_TYPES, Feature, ParameterSpec
from ...widgets.controls import STRETCH, ComboBox, clear_layout, create_column, create_label, create_row
from ...widgets.forms import FormLayout, SpinBox, create_check_box, create_line_edit

_ENGLISH_ONLY_TEXT = "made for English"
_TYPE_NAME_ROLE = Qt.ItemDataRole.UserRole
_PART_TITLES = {
    "text": "The instance itself",
    "previous": "What comes before it",
    "next": "What comes after it",
    "source": "The relation's source",
    "target": "The relation's target",
    "between": "What stands between them",
}
"""The title of each value of `Feature.part`."""


class FeatureEditor(QWidget):
    def __init__(self, on_change: Callable[[tuple[Feature, ...]], object]) -> None:
        super().__init__()
        self._on_change = on_change
        self._features: tuple[Feature, ...] = ()
        self._part_combo = ComboBox("Take features from", on_change=self._update_controls)
        self._type_list = QListWidget()
        self._type_list.setAccessibleName("Feature types")
        self._type_list.setFixedSize(380, 320)
        self._items_by_type: dict[str, QListWidgetItem] = {}
        self._populate_type_list()
        self._type_list.itemChanged.connect(self._on_item_toggled)
        self._type_list.currentItemChanged.connect(lambda *_: self._show_details())
        self._details_layout = create_column()
        layout = create_row(
            create_column(self._part_combo, self._type_list), create_column(self._details_layout, STRETCH), spacing=20
        )
        layout.setStretch(1, 1)
        self.setLayout(layout)

    def show_features(self, features: tuple[Feature, ...], feature_parts: Sequence[str]) -> None:
        """Display `features`. `feature_parts` lists the values of `Feature.part` that the task allows."""
        previous_part = self._part_combo.value
        self._part_combo.set_options({name: _PART_TITLES.get(name, name) for name in feature_parts})
        self._part_combo.setVisible(len(feature_parts) > 1)
        # After a user edit the controls are up to date, and rebuilding them would lose the focus.
        if (features, previous_part) != (self._features, self._part_combo.value):
            self._features = features
            self._update_controls()

    def _populate_type_list(self) -> None:
        """Add the feature types by family, in descending order of the count of language-independent types."""
        family_sizes = Counter(extractor.family for extractor in FEATURE_TYPES.values() if not extractor.english_only)
        family_sizes.update({extractor.family: 0 for extractor in FEATURE_TYPES.values()})
        for family, _ in family_sizes.most_common():
            QListWidgetItem(family, self._type_list).setFlags(Qt.ItemFlag.NoItemFlags)
            for type_name, extractor in FEATURE_TYPES.items():
                if extractor.family == family:
                    title = extractor.title + f"  ({_ENGLISH_ONLY_TEXT})" * extractor.english_only
                    self._items_by_type[type_name] = QListWidgetItem(title, self._type_list)
                    self._items_by_type[type_name].setData(_TYPE_NAME_ROLE, type_name)
        self._type_list.setCurrentRow(1)

    def _find_features(self, type_name: str) -> list[Feature]:
        """Return the features of type `type_name` that have the selected `Feature.part`."""
        key = type_name, self._part_combo.value
        return [feature for feature in self._features if (feature.type, feature.part) == key]

    def _update_controls(self) -> None:
        with QSignalBlocker(self._type_list):
            for type_name, item in self._items_by_type.items():
                item.setCheckState(Qt.CheckState.Checked if self._find_features(type_name) else Qt.CheckState.Unchecked)
        self._show_details()

    def _show_details(self) -> None:
        clear_layout(self._details_layout)
        type_name = self._type_list.currentItem().data(_TYPE_NAME_ROLE)
        extractor, features = FEATURE_TYPES[type_name], self._find_features(type_name)
        badges = [create_label(_ENGLISH_ONLY_TEXT, "key")] if extractor.english_only else []
        self._details_layout.addLayout(create_row(create_label(extractor.title, "heading"), *badges, STRETCH))
        self._details_layout.addWidget(create_label(extractor.description, "muted", wrap=True))
        for feature in features:
            form = FormLayout(*self._create_form_rows(self._features.index(feature)))
            self._details_layout.addLayout(create_row(form, STRETCH))
        if not features:
            self._details_layout.addWidget(create_label("Tick it to use it.", "muted"))

    def _create_form_rows(self, feature_index: int) -> list[tuple[str, QWidget]]:
        feature = self._features[feature_index]
        parameter_rows = [
            _create_parameter_row(
                spec,
                feature.parameters.get(spec.name, spec.default),
                partial(self._set_parameter, feature_index, spec.name),
            )
            for spec in FEATURE_TYPES[feature.type].get_parameter_specs()
        ]

        def on_weight_changed() -> None:
            self._update_feature(feature_index, weight=weight_spin_box.value())

        weight_title = "Weight beside the other types"
        weight_spin_box = SpinBox(weight_title, feature.weight, on_weight_changed, 0.01, 1000, 0.1)
        return [*parameter_rows, (weight_title, weight_spin_box)]

    def _on_item_toggled(self, item: QListWidgetItem) -> None:
        type_name = item.data(_TYPE_NAME_ROLE)
        if item.checkState() is Qt.CheckState.Checked:
            self._features = (*self._features, Feature(type_name, part=self._part_combo.value))
        else:
            removed_features = self._find_features(type_name)
            self._features = tuple(feature for feature in self._features if feature not in removed_features)
        self._type_list.setCurrentItem(item)
        self._show_details()
        self._on_change(self._features)

    def _set_parameter(self, feature_index: int, name: str, value: Any) -> None:
        self._update_feature(feature_index, parameters=self._features[feature_index].parameters | {name: value})

    def _update_feature(self, feature_index: int, **fields: Any) -> None:
        features = list(self._features)
        features[feature_index] = replace(features[feature_index], **fields)
        self._features = tuple(features)
        self._on_change(self._features)


def _create_parameter_row(spec: ParameterSpec, value: Any, on_change: Callable[[Any], object]) -> tuple[str, QWidget]:
    """Return the title and the control for the parameter `spec`, initialized to `value`."""
    title = spec.title
    if isinstance(spec.default, bool):
        check_box = create_check_box(title, checked=value)
        check_box.clicked.connect(on_change)
        return "", check_box
    if spec.choices:
        options = {choice: choice for choice in spec.choices}
        combo_box: ComboBox = ComboBox(title, options, lambda: on_change(combo_box.value))
        combo_box.set_value(value)
        return title, combo_box
    if isinstance(spec.default, int | float):
        is_integer = isinstance(spec.default, int)
        minimum, maximum = (-1e9, 1e9) if spec.low is None or spec.high is None else (spec.low, spec.high)
        step = 0.01 if not is_integer and maximum - minimum <= 1 else 1
        spin_box = SpinBox(title, value, None, minimum, maximum, step, is_integer)
        spin_box.valueChanged.connect(lambda new_value: on_change(int(new_value) if is_integer else new_value))
        return title, spin_box
    line_edit = create_line_edit(title, str(value), lambda: on_change(line_edit.text()))
    line_edit.setMinimumWidth(260)
    return title, line_edit
