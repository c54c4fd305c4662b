"""The widget that lays out a `ViewResult` as notices and cards."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QLayout, QWidget

from ....engine.inspection.charts import BarChart, Chart
from ....engine.inspection.results import Note, SummaryStatistic, ViewResult
from ...jobs import JobQueue
from ...widgets.controls import create_column, create_icon_button, create_label, create_row
from ...widgets.figure import FigureView
from ...widgets.panels import Card, Notice
from .highlighted_text import HighlightedTextView
from .table import VISIBLE_ROW_COUNT, LinkedTable


class ResultView(QWidget):
    link_activated = Signal(object)
    chart_save_requested = Signal(object)
    table_save_requested = Signal(int)

    def __init__(self, queue: JobQueue, result: ViewResult) -> None:
        super().__init__()
        self._queue = queue
        table_views = [LinkedTable(table) for table in result.tables]
        layout = create_column(spacing=10)
        self.setLayout(layout)
        for note in result.notes:
            _add_note(layout, note)
        if result.statistics:
            layout.addLayout(create_row(*map(_create_statistic_card, result.statistics), spacing=10))
        if result.highlighted_text:
            layout.addWidget(HighlightedTextView(result.highlighted_text))
        chart_cards = [self._create_chart_card(chart) for chart in result.charts]
        table_cards = [self._create_table_card(index, table_view) for index, table_view in enumerate(table_views)]
        # The tables hold the values of a leading bar chart, so they follow it directly, before any other charts.
        table_position = 1 if result.charts and isinstance(result.charts[0], BarChart) else len(chart_cards)
        for card in (*chart_cards[:table_position], *table_cards, *chart_cards[table_position:]):
            layout.addWidget(card)
        if len(table_views) == 1 and not result.charts and len(result.tables[0].rows) > VISIBLE_ROW_COUNT:
            table_views[0].fill_pane()
        else:
            layout.addStretch(1)

    def _create_chart_card(self, chart: Chart) -> Card:
        figure_view = FigureView(self._queue, chart)
        figure_view.link_activated.connect(self.link_activated)
        return _create_card(chart.title, "figure", partial(self.chart_save_requested.emit, chart), figure_view)

    def _create_table_card(self, table_index: int, table_view: LinkedTable) -> Card:
        table_view.link_activated.connect(self.link_activated)
        on_save = partial(self.table_save_requested.emit, table_index)
        return _create_card(table_view.table.caption, "table", on_save, table_view)


def _create_card(title: str, content_noun: str, on_save: Callable[[], None], content: QWidget) -> Card:
    header_layout = create_row(
        create_label(title, "heading", wrap=True),
        create_icon_button("download-simple", f"Save the {content_noun}: {title}", on_save),
    )
    header_layout.setStretch(0, 1)
    card = Card("", header_layout, content)
    card.body.setContentsMargins(14, 8, 10, 10)
    card.body.setSpacing(2)
    return card


def _add_note(layout: QLayout, note: Note) -> None:
    if note.level == "plain":
        layout.addWidget(create_label(note.text, "muted", wrap=True))
    else:
        layout.addWidget(notice := Notice())  # Showing a notice before it has a parent would open a top-level window.
        notice.show_message(note.text, note.level)


def _create_statistic_card(statistic: SummaryStatistic) -> Card:
    card = Card(
        "",
        create_label(statistic.title, "muted"),
        create_label(statistic.value, "title", wrap=True),
        create_label(statistic.detail, "muted", wrap=True),
    )
    card.body.setSpacing(2)
    card.body.setAlignment(Qt.AlignmentFlag.AlignTop)
    card.body.setContentsMargins(14, 10, 14, 10)
    return card
