"""CSV and TSV, with detection of the delimiter, the header row and the quoting convention."""

import csv
import io
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from ..domain import Document, SoftmarginError
from .core import limits
from .core.messages import ReadOption, ReadOptionError
from .core.registry import Format
from .core.source import Source
from .core.warnings import WarningCollector
from .tabular import rows as table_rows
from .tabular.csv_escaping import unescape_cell, write_csv
from .tabular.json_io import Record
from .tabular.records import read_documents
from .tabular.rows import EXPORT_DESCRIPTION, SAMPLE_ROW_COUNT, Row, create_table, find_header

_DELIMITERS = ",;\t|"
_NO_DELIMITER = "\x1f"
csv.field_size_limit(limits.MAX_TEXT_LENGTH)


class _QuotingError(SoftmarginError):
    """A row violates the CSV quoting rules."""


def iter_records(source: Source) -> Iterator[Record]:
    return table_rows.iter_records(source, _iter_rows(source))


def has_columns(source: Source, *names: str) -> bool:
    """Return whether the header of `source` contains all `names`. A substring test skips most header searches."""
    return all(name in source.head for name in names) and set(names) <= set(_read_header(source))


def _read_header(source: Source) -> Row:
    rows = _read_sample_rows(source, _detect_delimiter(source))
    return rows[find_header(rows, source.options)[1]] if rows else []


def _read_documents(source: Source) -> Iterator[Document]:
    return read_documents(source, iter_records(source))


def _is_table(source: Source) -> bool:
    """Return whether `source` is a .csv file, or has a header of several columns that includes a text column."""
    if source.suffix == ".csv":
        return True
    if len(source.head.splitlines()) < 2:  # Skips the header search for most files in a directory of texts.
        return False
    rows = _read_sample_rows(source, _detect_delimiter(source))
    header_score, _ = find_header(rows, source.options)
    return len(rows) > 1 and header_score.has_text_column and header_score.has_consistent_columns


def _read_sample_rows(source: Source, delimiter: str) -> list[Row]:
    rows: list[Row] = []
    with suppress(csv.Error):
        rows.extend(islice(csv.reader(io.StringIO(source.head, newline=""), delimiter=delimiter), SAMPLE_ROW_COUNT))
    return rows


def _detect_delimiter(source: Source) -> str:
    """Return the `delimiter` option, or else the delimiter with the best header score.

    `csv.Sniffer` fails on title rows and on prose.
    """
    if delimiter := source.options.delimiter:
        delimiter = "\t" if delimiter in ("tab", "\\t") else delimiter
        if len(delimiter) != 1 or delimiter in '"\r\n':
            raise ReadOptionError(t"“{delimiter}” is not a valid {ReadOption.DELIMITER}; use one character, or “tab”.")
        return delimiter
    candidates = ("\t" if source.suffix in (".tsv", ".tab") else "") + _DELIMITERS
    return max(candidates, key=lambda candidate: find_header(_read_sample_rows(source, candidate), source.options)[0])


def _iter_rows(source: Source) -> Iterator[tuple[int, Row]]:
    delimiter = source.layout.delimiter = _detect_delimiter(source)
    header = _read_header(source)
    if source.options.header and len(header) == 1:  # In a single column, a comma belongs to the text.
        delimiter = _NO_DELIMITER
    with source.prescan_input():
        has_literal_quotes = delimiter in ("\t", _NO_DELIMITER) and _has_literal_quotes(source, delimiter)
    source.notes.add_warning(
        "Kept the quotation marks in {file} as part of the text, since they enclose no cells.", has_literal_quotes
    )
    rows = _BoundedCsvReader(source, delimiter).iter_rows(
        quoting=csv.QUOTE_NONE if has_literal_quotes else csv.QUOTE_MINIMAL,
        skipinitialspace=len(header) > 1 and all(name.startswith(" ") for name in header[1:]),
    )
    return ((line, [unescape_cell(cell) if cell[:1] == "'" else cell for cell in row]) for line, row in rows)


class _BoundedCsvReader:
    """A `csv.reader` that raises an error before a row grows beyond the size limits."""

    def __init__(self, source: Source, delimiter: str) -> None:
        self._source, self._delimiter = source, delimiter
        self._row_length = self._cell_count = 0

    def iter_rows(self, **dialect: Any) -> Iterator[tuple[int, Row]]:
        """Yield each row with the number of its first line."""
        reader = csv.reader(self._iter_lines(), delimiter=self._delimiter, strict=True, **dialect)
        line_number = 1
        try:
            for row in reader:
                limits.check_limit(len(row), limits.MAX_COLUMN_COUNT, "columns")
                yield line_number, row
                line_number, self._row_length, self._cell_count = reader.line_num + 1, 0, 0
        except csv.Error as error:
            self._source.line = line_number
            if "limit" in str(error):
                unit = "characters in a cell (is a quotation mark unclosed?)"
                raise limits.create_limit_error(limits.MAX_TEXT_LENGTH, unit) from None
            raise _QuotingError(
                "A quotation mark is unclosed or occurs in the middle of a cell; close it, or double it inside a cell."
            ) from None

    def _iter_lines(self) -> Iterator[str]:
        for line in self._source.iter_lines():
            self._row_length += len(line)
            if self._row_length > limits.MAX_VALUE_COUNT:
                self._cell_count += line.count(self._delimiter)
                limits.check_limit(self._cell_count, limits.MAX_VALUE_COUNT, "cells in a row")
                limits.check_limit(self._row_length, limits.MAX_RECORD_LENGTH, "characters in a row")
            yield line


def _has_literal_quotes(source: Source, delimiter: str) -> bool:
    """Return whether the quotation marks in `source` are text rather than CSV quoting.

    Spreadsheets quote tab-separated cells, but most scripts do not, so a text may start with a quotation mark.
    """
    try:
        row_count = sum(1 for _ in _BoundedCsvReader(source, delimiter).iter_rows())
    except _QuotingError:
        row_count = 0
    if row_count == source.line:
        return False
    delimiter_counts = {line.count(delimiter) for line in source.iter_lines() if not line.isspace()}
    return len(delimiter_counts) == 1 and (not row_count or delimiter_counts != {0})


def _write_documents(delimiter: str, documents: Iterable[Document], path: Path, notes: WarningCollector) -> None:
    write_csv(path, *create_table(documents, notes), delimiter)


FORMATS = (
    Format(
        "csv",
        "CSV",
        (".csv", ".txt", ""),
        _read_documents,
        partial(_write_documents, ","),
        _is_table,
        export_description=EXPORT_DESCRIPTION,
        pass_count=2,
        read_records=iter_records,
    ),
    Format(
        "tsv",
        "TSV",
        (".tsv", ".tab"),
        _read_documents,
        partial(_write_documents, "\t"),
        export_description=EXPORT_DESCRIPTION,
        pass_count=2,
        read_records=iter_records,
    ),
)
