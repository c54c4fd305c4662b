"""The dataset preview: the class counts after each processing step, and a sample of instances."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from PySide6.QtCore import QModelIndex, QSignalBlocker, Qt
from PySide6.QtWidgets import QTabBar, QWidget

from ....engine.domain import Split
from ...widgets.bars import BAR_ROW_HEIGHT, Bar, BarChart
from ...widgets.controls import STRETCH, clear_layout, create_column, create_label, create_row
from ...widgets.panels import Card, create_scroll_area
from ...widgets.tables import Table
from ..recipe_page import format_split_size

if TYPE_CHECKING:
    from ....engine.datasets.preview import DatasetPreview, PreviewExample, PreviewStep

_MAX_VISIBLE_BAR_COUNT = 7
_MAX_CONTEXT_LENGTH = 40


class PreviewPane(QWidget):
    def __init__(self, open_document: Callable[[str], object]) -> None:
        super().__init__()
        self.preview: DatasetPreview | None = None
        self._open_document = open_document
        self._selected_class: str | None = None
        self._examples: list[PreviewExample] = []
        self._split_tabs = QTabBar(expanding=False)
        self._split_tabs.setAccessibleName("Split")
        for split in Split:
            self._split_tabs.addTab(split.title())
        self._split_tabs.currentChanged.connect(lambda _: self._show_steps())
        self._steps_layout = create_row(spacing=10)
        self._excluded_label = create_label(role="muted", wrap=True)
        self._heading_label = create_label(role="heading")
        self._table = Table("Instances")
        self._table.activated.connect(self._on_example_activated)
        hint_label = create_label("A sample; double-click one to open its text", "muted")
        header_layout = create_row(self._heading_label, STRETCH, hint_label)
        layout = create_column(
            self._split_tabs, self._steps_layout, self._excluded_label, header_layout, self._table, spacing=10
        )
        layout.setStretchFactor(self._table, 1)
        self.setLayout(layout)

    def show_preview(self, preview: DatasetPreview) -> None:
        self.preview, self._selected_class = preview, None
        with QSignalBlocker(self._split_tabs):
            for index, split in enumerate(Split):
                is_visible = split is not Split.VALIDATION or bool(preview.steps[1].counts[split])
                self._split_tabs.setTabText(index, f"{split.title()}: {format_split_size(preview, split)}")
                self._split_tabs.setTabVisible(index, is_visible)
        reasons = "; ".join(f"{reason} ({count:,})" for reason, count in preview.excluded_counts.items() if count)
        self._excluded_label.setText(f"Left out: {reasons}.")
        self._excluded_label.setVisible(bool(reasons))
        self._show_steps()
        self._show_examples()

    def _show_steps(self) -> None:
        clear_layout(self._steps_layout)
        for index, step in enumerate(self.preview.steps if self.preview else ()):
            card = self._create_step_card(index, step)
            self._steps_layout.addWidget(card, 1)
            card.show()  # The layout would defer this by one frame, in which the table would move up.

    def _create_step_card(self, step_index: int, step: PreviewStep) -> Card:
        assert self.preview
        split = list(Split)[self._split_tabs.currentIndex()]
        counts = step.counts.get(split, {})
        ranks = {name: rank for rank, name in enumerate(self.preview.classes)}
        # If the chart scrolls, the largest classes are listed first, unless the class names are numeric.
        if len(counts) > _MAX_VISIBLE_BAR_COUNT and not all(map(str.isdigit, counts)):
            mapped_counts = self.preview.steps[1].counts[Split.TRAIN]
            ranks = {name: -mapped_counts.get(name, counts[name]) for name in counts}
        class_names = sorted(counts, key=lambda name: ranks.get(name, -1))
        chart = BarChart(f"Classes: {step.title}")
        chart.show_bars([Bar(name, counts[name], value=name) for name in class_names])
        chart.bar_activated.connect(self._toggle_class_filter)
        content = chart if counts else create_label("No instances", "muted")
        scroll_area = create_scroll_area(create_column(content, STRETCH, spacing=0))
        scroll_area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        max_class_count = max(len(other_step.counts.get(split, ())) for other_step in self.preview.steps)
        scroll_area.setFixedHeight(BAR_ROW_HEIGHT * min(max(max_class_count, 1), _MAX_VISIBLE_BAR_COUNT))
        card = Card(f"{step_index + 1}. {step.title}", scroll_area)
        card.body.setContentsMargins(12, 12, 12, 10)
        return card

    def _toggle_class_filter(self, class_name: str) -> None:
        assert self.preview
        is_selectable = class_name != self._selected_class and class_name in self.preview.classes
        self._selected_class = class_name if is_selectable else None
        for chart in self.findChildren(BarChart):
            chart.set_selected_value(self._selected_class)
        self._show_examples()

    def _show_examples(self) -> None:
        assert self.preview
        class_name = self._selected_class
        self._examples = [example for example in self.preview.examples if class_name in (None, *example.labels)]
        self._heading_label.setText("Training instances" + (f" of “{class_name}”" if class_name else ""))
        headers = ["Target", "Text"]
        rows = [[", ".join(example.labels), example.text] for example in self._examples]
        if any(example.left_context or example.right_context for example in self._examples):
            headers = ["Target", "Instance", "In its text"]
            rows = [[*row, _format_with_context(example)] for row, example in zip(rows, self._examples, strict=True)]
        self._table.show_rows(headers, rows, stretch_column=len(headers) - 1)

    def _on_example_activated(self, index: QModelIndex) -> None:
        self._open_document(self._examples[index.row()].document_id)


def _format_with_context(example: PreviewExample) -> str:
    left_context, right_context = example.left_context, example.right_context
    if len(left_context) > _MAX_CONTEXT_LENGTH:
        left_context = f"…{left_context[-_MAX_CONTEXT_LENGTH:]}"
    if len(right_context) > _MAX_CONTEXT_LENGTH:
        right_context = f"{right_context[:_MAX_CONTEXT_LENGTH]}…"
    return f"{left_context}[{example.text}]{right_context}"
