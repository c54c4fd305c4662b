"""The class distributions beside the document table. Activating a bar toggles the corresponding filter."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from ....engine.domain import Label, Layer, Status
from ....engine.storage.query.statistics import Statistics
from ...widgets.bars import Bar, BarChart
from ...widgets.controls import STRETCH, ComboBox, create_column, create_label, create_row
from ...widgets.panels import Card, create_scroll_area
from .filters import FilterBar

_MAX_BAR_COUNT = 8


class _ChartSection(QWidget):
    """A titled bar chart whose selected bar is synchronized with `combo_box` of `filter_bar`."""

    def __init__(self, title: str, filter_bar: FilterBar, combo_box: ComboBox) -> None:
        super().__init__()
        self._caption_label = create_label(role="muted")
        self._chart = BarChart(f"{title} distribution")
        self._chart.bar_activated.connect(partial(filter_bar.toggle_value, combo_box))
        filter_bar.changed.connect(lambda: self._chart.set_selected_value(combo_box.value))
        header_layout = create_row(create_label(title, "heading"), STRETCH, self._caption_label)
        header_layout.setContentsMargins(4, 0, 4, 0)
        self.setLayout(create_column(header_layout, self._chart, spacing=4))
        self.hide()

    def show_bars(self, bars: Sequence[Bar], caption: str = "", total: int = 0) -> None:
        self._chart.show_bars(bars, total)
        self._caption_label.setText(caption)
        self.setVisible(any(bar.size for bar in bars))


class CorpusOverview(QWidget):
    def __init__(self, filter_bar: FilterBar) -> None:
        super().__init__()
        self._status_section = _ChartSection("Finished", filter_bar, filter_bar.status_combo)
        self._score_section = _ChartSection("Score", filter_bar, filter_bar.score_combo)
        self._label_sections = {
            layer: _ChartSection(layer.title(), filter_bar, filter_bar.label_combo)
            for layer in Layer
            if layer.spec.has_labels
        }
        self._split_section = _ChartSection("Split", filter_bar, filter_bar.split_combo)
        sections = self._status_section, self._score_section, *self._label_sections.values(), self._split_section
        card = Card("", *sections, STRETCH)
        card.body.setContentsMargins(12, 12, 12, 12)
        card.body.setSpacing(14)
        scroll_area = create_scroll_area(create_column(card))
        scroll_area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setLayout(create_column(scroll_area))
        self.setFixedWidth(264)

    def show_statistics(self, statistics: Statistics, labels: Sequence[Label]) -> None:
        status_bars = [
            Bar(layer.title(), statistics.statuses[layer][Status.FINISHED], value=(layer, Status.FINISHED))
            for layer in get_started_layers(statistics)
        ]
        self._status_section.show_bars(status_bars, f"of {statistics.texts:,}", statistics.texts)
        score_bars = [
            Bar(f"{score_bin.point:.4g}", score_bin.texts, value=(score_bin.low, score_bin.high))
            for score_bin in statistics.scores
        ]
        self._score_section.show_bars(score_bars)
        label_colors = {(label.layer, label.name): label.color for label in labels}
        for layer, section in self._label_sections.items():
            label_bars = [
                Bar(name, usage.annotations, label_colors.get((layer, name), ""), (layer, name))
                for name, usage in statistics.labels[layer].items()
            ]
            if len(label_bars) > _MAX_BAR_COUNT:
                largest_bars = sorted(label_bars, key=lambda bar: -bar.size)[:_MAX_BAR_COUNT]
                section.show_bars(largest_bars, f"top {_MAX_BAR_COUNT} of {len(label_bars):,}")
            else:
                section.show_bars(label_bars)
        split_bars = [Bar(split.title(), count, value=split) for split, count in statistics.splits.items() if count]
        self._split_section.show_bars(split_bars)


def get_started_layers(statistics: Statistics) -> list[Layer]:
    """Return the layers in which `statistics` counts at least one started or finished document."""
    return [layer for layer, counts in statistics.statuses.items() if counts[Status.UNSEEN] < statistics.texts]
