"""The cards of the Dataset page. Each displays and edits some fields of `DatasetOptions`."""

from collections.abc import Callable
from typing import Any

from PySide6.QtWidgets import QWidget

from ....engine.datasets.options import Balancing, DatasetOptions, Negatives
from ....engine.datasets.tasks import TargetType
from ....engine.domain import SPAN_LAYERS
from ....engine.utils.pluralize import pluralize
from ...widgets.controls import STRETCH, ComboBox, create_label, create_row
from ...widgets.forms import FormLayout, SpinBox, create_check_box
from ...widgets.panels import Card, CollapsibleSection

OptionsCallback = Callable[..., object]
"""Receives the changed fields of `DatasetOptions` as keyword arguments."""

_BALANCING_TEXTS = {
    Balancing.AUTO: ("Automatic", "Weights the classes if one is rare."),
    Balancing.NONE: ("None", "Large classes have the larger say."),
    Balancing.UNDERSAMPLE: ("Undersample", "Drops instances until all classes are as small as the smallest."),
    Balancing.OVERSAMPLE: ("Oversample", "Repeats instances until all classes are as large as the largest."),
    Balancing.WEIGHTS: ("Class weights", "Keeps all instances, and makes errors on small classes cost more."),
}
"""The title and the description of each balancing method."""
_AUTO_BALANCING_DESCRIPTIONS = {
    TargetType.REGRESSION: "Leaves scores as they are, since balancing them raises the error.",
    TargetType.SPANS: "Leaves entities as they are, and tunes how readily they are found.",
}
_DEFAULT_NEGATIVE_RATIO = 3.0


class BalancingCard(Card):
    def __init__(self, update_options: OptionsCallback) -> None:
        titles = {balancing: title for balancing, (title, _) in _BALANCING_TEXTS.items()}
        self._combo: ComboBox = ComboBox("Balancing", titles, lambda: update_options(balancing=self._combo.value))
        self._description_label = create_label(role="muted", wrap=True)
        super().__init__("Balancing", self._combo, self._description_label)

    def show_options(self, options: DatasetOptions, target_type: TargetType) -> None:
        self._combo.set_value(options.balancing)
        _, description = _BALANCING_TEXTS[options.balancing]
        if options.balancing is Balancing.AUTO:
            description = _AUTO_BALANCING_DESCRIPTIONS.get(target_type, description)
        self._description_label.setText(f"{description} Test texts are never balanced.")


class NegativesCard(Card):
    def __init__(self, update_options: OptionsCallback) -> None:
        self._update_options = update_options
        titles = {source: source.capitalize() for source in Negatives}
        self._source_combo = ComboBox("Negative instances", titles, self._on_change)
        self._limit_check_box = create_check_box("At most", self._on_change)
        self._ratio_spin_box = SpinBox(
            "Negatives for each entity", _DEFAULT_NEGATIVE_RATIO, self._on_change, minimum=0.1, maximum=1000
        )
        help_text = "Examples of what is no entity. They come from finished training texts only."
        super().__init__(
            "Negative instances",
            self._source_combo,
            create_row(self._limit_check_box, self._ratio_spin_box, create_label("for each entity"), STRETCH),
            create_label(help_text, "muted", wrap=True),
        )

    def show_options(self, options: DatasetOptions) -> None:
        self._source_combo.set_value(options.negatives)
        self._limit_check_box.setChecked(options.negative_ratio is not None)
        self._ratio_spin_box.setEnabled(options.negative_ratio is not None)
        self._ratio_spin_box.set_value(options.negative_ratio or self._ratio_spin_box.value())

    def _on_change(self) -> None:
        negative_ratio = self._ratio_spin_box.value() if self._limit_check_box.isChecked() else None
        self._update_options(negatives=self._source_combo.value, negative_ratio=negative_ratio)


class RelationsCard(Card):
    def __init__(self, update_options: OptionsCallback) -> None:
        titles: dict[Any, str] = {None: "Whichever are more"}
        titles |= {layer: f"Between {pluralize(layer.spec.noun)}" for layer in SPAN_LAYERS}
        self._combo: ComboBox = ComboBox(
            "Relations to learn", titles, lambda: update_options(between=self._combo.value)
        )
        super().__init__("Relations to learn", self._combo)

    def show_options(self, options: DatasetOptions) -> None:
        self._combo.set_value(options.between)


class SplitsCard(Card):
    def __init__(self, update_options: OptionsCallback, seed_spin_box: QWidget) -> None:
        self._update_options = update_options
        method_titles = {False: "Cross-validation", True: "A validation set"}
        self._holdout_combo = ComboBox("Tune on", method_titles, self._on_change)
        self._percent_spin_box = SpinBox("Validation share in percent", 20, self._on_change, 1, 50, 5, is_integer=True)
        self._percent_spin_box.setSuffix(" %")
        self._folds_spin_box = SpinBox("Folds", 1, self._on_change, 1, 20, is_integer=True)
        self._folds_spin_box.setSpecialValueText("Auto")
        self._grouped_check_box = create_check_box("Keep each group's texts together", self._on_change)
        self._form = FormLayout(
            ("Tune on", self._holdout_combo),
            ("Share", self._percent_spin_box),
            ("Folds", self._folds_spin_box),
            ("Seed", seed_spin_box),
        )
        help_text = (
            "The project's test texts stay test texts. These choices divide the rest, evenly by class; "
            "validation texts that came with the corpus are used as they are."
        )
        help_label = create_label(help_text, "muted", wrap=True)
        super().__init__("", CollapsibleSection("Splits", help_label, self._form, self._grouped_check_box))

    def show_options(self, options: DatasetOptions) -> None:
        self._holdout_combo.set_value(options.validation_share > 0)
        self._percent_spin_box.set_value(options.validation_share * 100 or self._percent_spin_box.value())
        self._form.set_row_visible(self._percent_spin_box, options.validation_share > 0)
        self._folds_spin_box.set_value(options.folds or 1)
        self._grouped_check_box.setChecked(options.grouped)

    def _on_change(self) -> None:
        fold_count = int(self._folds_spin_box.value())
        self._update_options(
            validation_share=self._percent_spin_box.value() / 100 if self._holdout_combo.value else 0.0,
            folds=fold_count if fold_count > 1 else None,
            grouped=self._grouped_check_box.isChecked(),
        )
