"""The results of views as plain data, which the GUI, the command line and the report each render."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from ..domain import Layer, SpanOffsets
from ..formats import write_csv
from ..formats.core.outputs import TABLE, check_outputs
from ..utils.atomic_write import atomic_write
from .charts import Chart, Link

_MAX_CELL_WIDTH = 80


class MetricValue(Struct, frozen=True):
    """The value of a metric, optionally with its 95% confidence interval."""

    value: float
    is_percentage: bool
    interval: tuple[float, float] | None = None

    def __str__(self) -> str:
        return self.value_text + (f" ({self.interval_text})" if self.interval and not math.isnan(self.value) else "")

    @property
    def value_text(self) -> str:
        return "–" if math.isnan(self.value) else self._format_number(self.value) + "%" * self.is_percentage

    @property
    def interval_text(self) -> str:
        return " to ".join(map(self._format_number, self.interval or ()))

    def _format_number(self, value: float) -> str:
        return f"{100 * value:.1f}" if self.is_percentage else f"{value:.3f}"


Cell = str | int | float | MetricValue | None


class Table(Struct, frozen=True):
    title: str
    headers: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    links: Sequence[Link | None] = ()
    """One per row."""
    total_row_count: int = 0
    """The row count before the view's `limit` was applied, or 0 for a table that is never truncated."""
    main_column: int = 0
    """The index of the column with the longest text."""
    document_ids: Sequence[str] = ()
    """The document id of each row, if rows are texts. CSV and terminal output show it as the first column."""

    @property
    def is_truncated(self) -> bool:
        return self.total_row_count > len(self.rows)

    @property
    def caption(self) -> str:
        suffix = f" (the first {len(self.rows):,} of {self.total_row_count:,})" if self.is_truncated else ""
        return self.title + suffix

    def truncate_rows(self, limit: int) -> Table:
        """Return the first `limit` rows, or the whole table if it has no `total_row_count`."""
        if not self.total_row_count:
            return self
        return replace(self, rows=self.rows[:limit], links=self.links[:limit], document_ids=self.document_ids[:limit])

    def save(self, path: str | Path) -> None:
        """Write the table as CSV, with unformatted numbers and one column for each bound of an interval.

        Args:
            path: The output file. An existing file is replaced atomically.
        """
        if self.document_ids:
            self._prepend_id_column().save(path)
            return
        column_suffixes = [
            ("", " low", " high") if any(isinstance(cell, MetricValue) and cell.interval for cell in cells) else ("",)
            for cells in self._iter_columns()
        ]
        headers = [
            header + suffix
            for header, suffixes in zip(self.headers, column_suffixes, strict=True)
            for suffix in suffixes
        ]
        rows = (
            [
                value
                for cell, suffixes in zip(row, column_suffixes, strict=True)
                for value in _get_csv_values(cell)[: len(suffixes)]
            ]
            for row in self.rows
        )
        check_outputs([(Path(path), TABLE)])
        with atomic_write(Path(path)) as temporary_path:
            write_csv(temporary_path, headers, rows)

    def __str__(self) -> str:
        if self.document_ids:
            return str(self._prepend_id_column())
        columns = []
        for header, cells in zip(self.headers, self._iter_columns(), strict=True):
            texts = [_truncate_text(sanitize_line(format_cell(cell))) for cell in (header, *cells)]
            justify = str.rjust if any(isinstance(cell, int | float) for cell in cells) else str.ljust
            width = max(map(len, texts))
            columns.append([justify(text, width) for text in texts])
        lines = ("  ".join(row).rstrip() for row in zip(*columns, strict=True))
        return "\n".join([sanitize_line(self.caption), *lines])

    def _prepend_id_column(self) -> Table:
        rows = [[document_id, *row] for document_id, row in zip(self.document_ids, self.rows, strict=True)]
        return replace(self, headers=["Id", *self.headers], rows=rows, document_ids=())

    def _iter_columns(self) -> Iterator[list[Cell]]:
        return ([row[column] for row in self.rows] for column in range(len(self.headers)))


class Note(Struct, frozen=True):
    text: str
    level: Literal["plain", "info", "warning"] = "plain"


class SummaryStatistic(Struct, frozen=True):
    """A formatted value that is displayed prominently above the charts and tables."""

    title: str
    value: str
    detail: str = ""


class HighlightedText(Struct, frozen=True):
    """A text whose words are colored by their contribution to a prediction."""

    text: str
    word_contributions: Sequence[tuple[int, int, float]] = ()
    """The start offset, end offset and contribution of each word, sorted by offset."""
    focus_spans: Sequence[SpanOffsets] = ()
    """The spans of the explained instance; empty if it is the whole text."""
    legend_labels: tuple[str, str] = ("for", "against")
    """The labels for positive and for negative contributions."""


class AnnotationLocation(Struct, frozen=True):
    """The location in the project at which an instance is annotated."""

    document_id: str
    layer: Layer
    span: SpanOffsets | None = None


class ViewResult(Struct, frozen=True, kw_only=True):
    """The content of a view. `str` formats everything but the charts for a terminal."""

    title: str
    notes: Sequence[Note] = ()
    statistics: Sequence[SummaryStatistic] = ()
    highlighted_text: HighlightedText | None = None
    charts: Sequence[Chart] = ()
    tables: Sequence[Table] = ()
    locations: Sequence[AnnotationLocation] = ()
    """The locations of the listed instances, if they belong to the model's project."""

    def __str__(self) -> str:
        lines = [self.title, *(note.text for note in self.notes)]
        lines += [
            f"{statistic.title}: {statistic.value}" + (f" ({statistic.detail})" if statistic.detail else "")
            for statistic in self.statistics
        ]
        lines += [self.highlighted_text.text] if self.highlighted_text else []
        return "\n\n".join(["\n".join(map(sanitize_line, lines)), *map(str, self.tables)])


class ViewOption(Struct, frozen=True):
    """A parameter of a view that the user sets."""

    name: str
    title: str
    choices: dict[str, str] = {}
    """The title of each allowed value; the first is the default. If empty, the option takes any text."""
    multiline: bool = False


class ViewDescriptor(Struct, frozen=True):
    """The metadata of a view, with the options that it has for one model."""

    name: str
    title: str
    group: str
    question: str
    options: Sequence[ViewOption]
    retrains: bool


def format_cell(cell: object) -> str:
    if isinstance(cell, float):
        return f"{cell:,.3f}"
    return f"{cell:,}" if isinstance(cell, int) else "" if cell is None else str(cell)


def sanitize_line(text: str) -> str:
    """Collapse whitespace to single spaces, and remove control characters, which a terminal would interpret."""
    return "".join(filter(str.isprintable, " ".join(text.split())))


def _truncate_text(text: str) -> str:
    return text if len(text) <= _MAX_CELL_WIDTH else text[: _MAX_CELL_WIDTH - 1] + "…"


def _get_csv_values(cell: Cell) -> list[object]:
    """Return the value, lower bound and upper bound of `cell`, each `None` if it is missing."""
    if not isinstance(cell, MetricValue):
        return [cell, None, None]
    values = (cell.value, *(cell.interval or (math.nan, math.nan)))
    return [None if math.isnan(value) else round(value, 6) for value in values]
