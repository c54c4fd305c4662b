"""Conversion between table rows and records, shared by CSV, TSV and xlsx."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple

import msgspec

from ...domain import Document
from ..core import limits
from ..core.messages import ReadOption, ReadOptionError
from ..core.options import ReadOptions
from ..core.source import Source
from ..core.warnings import WarningCollector
from . import json_io
from .column_roles import get_column_role, normalize_column_name
from .csv_escaping import format_categories_cell
from .json_io import Record
from .records import NATIVE_KEYS, encode_document

Row = list[str]
SAMPLE_ROW_COUNT = 40
EXPORT_DESCRIPTION = "A row for each text, for spreadsheets. Spans, relations and annotators go into cells as JSON."
_LEADING_COLUMNS = ("id", "text", "score", "categories", "split", "group")
_JSON_COLUMNS = NATIVE_KEYS - {"note", "copied_from"}
_JSON_PREFIXES = ('[{"', '["', '{"', "[]")


class HeaderScore(NamedTuple):
    """The evidence that a row is the header. Scores compare lexicographically, so the strongest criterion is first."""

    has_requested_columns: bool = False
    """The row names all columns of the `text_columns` option, which is not empty."""
    has_text_column: bool = False
    role_count: int = -1
    has_consistent_columns: bool = False
    """The row has several cells, and most rows below it have as many."""
    matches_row_length: bool = False
    has_several_names: bool = False


def find_header(rows: Sequence[Row], options: ReadOptions) -> tuple[HeaderScore, int]:
    """Return the score and index of the most likely header among `rows`. Title rows may precede it."""
    text_columns = {normalize_column_name(name) for name in options.text_columns}
    nonempty_counts = [sum(bool(cell.strip()) for cell in row) for row in rows]

    def score_row(index: int) -> HeaderScore:
        row, nonempty_count = rows[index], nonempty_counts[index]
        counts_above = [count for count in nonempty_counts[:index] if count]
        names = [cell for cell in row if len(cell) < 100]
        roles = {"text" if normalize_column_name(name) in text_columns else get_column_role(name) for name in names}
        roles.discard(None)
        # Title rows have fewer cells than the header. This rejects a data row that contains a name such as "review".
        if not nonempty_count or (len(roles) < 2 and counts_above and max(counts_above) >= max(nonempty_count, 2)):
            return HeaderScore()
        rows_below = zip(rows[index + 1 :], nonempty_counts[index + 1 :], strict=True)
        lengths_below = [len(other_row) for other_row, count in rows_below if count]
        if counts_above and not lengths_below:
            return HeaderScore()
        matches_length = 2 * lengths_below.count(len(row)) >= len(lengths_below)
        has_requested_columns = bool(text_columns) and text_columns <= set(map(normalize_column_name, names))
        return HeaderScore(
            has_requested_columns,
            "text" in roles,
            len(roles),
            matches_length and len(row) > 1,
            matches_length,
            nonempty_count > 1,
        )

    candidates = [(score_row(index), index) for index in range(min(len(rows), SAMPLE_ROW_COUNT // 2))]
    return max(candidates, key=lambda candidate: candidate[0], default=(HeaderScore(), 0))


def iter_records(source: Source, numbered_rows: Iterator[tuple[int, Row]], is_ragged: bool = False) -> Iterator[Record]:
    """Yield a record for each of `numbered_rows` below the header. If `is_ragged`, rows omit trailing empty cells."""
    numbered_rows = ((line, row) for line, row in numbered_rows if any(map(str.strip, row)))
    sample_rows = list(iter_sample_rows(numbered_rows))
    if not sample_rows:
        return
    if is_ragged:
        width = max(len(row) for _, row in sample_rows)
        sample_rows = [(line, row + [""] * (width - len(row))) for line, row in sample_rows]
        numbered_rows = ((line, row + [""] * (width - len(row))) for line, row in numbered_rows)
    if source.options.header:
        _, header_index = find_header([row for _, row in sample_rows], source.options)
        source.notes.add_warning("Left out {row} above the header.", header_index)
        (source.line, header), sample_rows = sample_rows[header_index], sample_rows[header_index + 1 :]
    else:
        header = [str(index + 1) for index in range(len(sample_rows[0][1]))]
    limits.check_limit(len(header), limits.MAX_COLUMN_COUNT, "columns")
    columns = source.layout.columns = _create_unique_names(header)
    source.layout.sample_rows = [
        [cell[:100] for cell in (row + [""] * len(columns))[: len(columns)]] for _, row in sample_rows
    ]
    unnamed_columns = [column for column, cell in zip(columns, header, strict=True) if not cell.strip()]
    json_columns = [column for column in columns if column in _JSON_COLUMNS]
    for source.line, row in chain(sample_rows, numbered_rows):
        if row == header and source.options.header:
            source.notes.add_warning("Left out {repeated header}.")
            continue
        if len(row) != len(columns):
            row = _resize_row(row, len(columns), source.notes)
        record: Record = dict(zip(columns, row, strict=True))
        for column in unnamed_columns:
            if not record[column]:
                del record[column]
        for column in json_columns:
            _decode_json_cell(record, column)
        yield record


def iter_sample_rows(numbered_rows: Iterator[tuple[int, Row]]) -> Iterator[tuple[int, Row]]:
    """Yield the first `SAMPLE_ROW_COUNT` of `numbered_rows`, or fewer if their total length exceeds the limit."""
    total_length = 0
    for line, row in islice(numbered_rows, SAMPLE_ROW_COUNT):
        yield line, row
        if (total_length := total_length + sum(map(len, row))) > limits.MAX_RECORD_LENGTH:
            return


def _create_unique_names(header: Row) -> list[str]:
    columns: dict[str, None] = {}
    duplicate_counts: Counter[str] = Counter()
    for column_number, cell in enumerate(header, 1):
        column = base_name = cell.strip() or f"column {column_number}"
        while column in columns:
            duplicate_counts[base_name] += 1
            column = f"{base_name} ({duplicate_counts[base_name] + 1})"
        columns[column] = None
    return list(columns)


def _resize_row(row: Row, column_count: int, notes: WarningCollector) -> Row:
    """Pad or truncate `row` to `column_count` cells. Only empty cells may be dropped."""
    if any(map(str.strip, row[column_count:])):
        raise ReadOptionError(
            t"The row has {len(row)} cells, but the header has {column_count}; quote the cells that contain the "
            t"delimiter, or set another {ReadOption.DELIMITER}."
        )
    notes.add_warning("Took the missing last cells of {short row} to be empty.", len(row) < column_count)
    return (row + [""] * column_count)[:column_count]


def _decode_json_cell(record: Record, column: str) -> None:
    """Decode `record[column]` in place if it is JSON, as which exports write structured values; drop it if empty."""
    cell = record[column]
    if not cell:
        del record[column]
    elif cell.startswith(_JSON_PREFIXES) or (column == "flag" and cell == "true"):
        record[column] = json_io.parse_json(cell)


def create_table(documents: Iterable[Document], notes: WarningCollector) -> tuple[list[str], Iterator[list[Any]]]:
    """Return the header and a lazy iterator of the rows. Each takes one pass over `documents`."""
    keys: Record = {}
    for document in documents:
        keys |= encode_document(document)
    columns = [key for key in _LEADING_COLUMNS if key in keys or key == "text"]
    columns += [key for key in keys if key not in _LEADING_COLUMNS]
    limits.check_limit(len(columns), limits.MAX_COLUMN_COUNT, "columns")
    return columns, (_encode_row(encode_document(document), columns, notes) for document in documents)


def _encode_row(record: Record, columns: list[str], notes: WarningCollector) -> list[Any]:
    if labels := record.get("categories"):
        record["categories"] = format_categories_cell(labels)
    for key, value in record.items():
        if not isinstance(value, str):
            if key not in _LEADING_COLUMNS and key not in NATIVE_KEYS:
                notes.add_warning("Wrote {metadata value} of another type as text.")
            if isinstance(value, list | dict | bool):
                record[key] = msgspec.json.encode(value).decode()
    return [record.get(column) for column in columns]
