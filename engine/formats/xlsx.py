"""Excel workbooks."""

import re
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from html import escape
from io import BytesIO
from itertools import chain, islice
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO
from xml.parsers.expat import ExpatError
from zipfile import ZIP64_LIMIT, ZIP_DEFLATED, ZipFile

from ..domain import Document, SoftmarginError
from .core import limits
from .core.archives import ArchiveOpener
from .core.messages import ReadOption, ReadOptionError
from .core.registry import Format
from .core.source import Source
from .core.warnings import WarningCollector
from .tabular.json_io import Record
from .tabular.records import read_documents
from .tabular.rows import (
    EXPORT_DESCRIPTION,
    HeaderScore,
    Row,
    create_table,
    find_header,
    iter_records,
    iter_sample_rows,
)
from .tabular.xlsx_reader import ESCAPE_PATTERN, Workbook, Worksheet

_MAX_IN_MEMORY_STRING_BYTES = 50_000_000
_MAX_ROW_COUNT = 1_048_576
_MAX_CELL_LENGTH = 32_767
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]")
_ESCAPE_START = re.compile(rf"(?={ESCAPE_PATTERN.pattern[:-1]})_")
"""The underscore of literal text that would be read back as an escape sequence."""
_WORKSHEET_MEMBER = "xl/worksheets/sheet1.xml"
_WORKSHEET_START = '<worksheet xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"><sheetData>'
_WORKSHEET_END = "</sheetData></worksheet>"
_ROW_BATCH_SIZE = 1000


def _read_documents(source: Source) -> Iterator[Document]:
    return read_documents(source, _read_records(source))


def _read_records(source: Source) -> Iterator[Record]:
    source.line_unit = "row"
    with source.file.open() as stream, SpooledTemporaryFile(_MAX_IN_MEMORY_STRING_BYTES) as temporary_file:
        with _translate_parse_errors():
            workbook = Workbook(ArchiveOpener(source.file.size).open(stream), source.file.size, temporary_file)
        rows = _iter_rows(source, workbook, _select_worksheet(source, workbook))
        yield from iter_records(source, rows, is_ragged=True)


def _select_worksheet(source: Source, workbook: Workbook) -> Worksheet:
    worksheets = workbook.worksheets
    source.layout.worksheets = [worksheet.title for worksheet in worksheets]
    if requested_title := source.options.worksheet:
        candidates = [worksheet for worksheet in worksheets if worksheet.title == requested_title]
    else:
        visible_worksheets = [worksheet for worksheet in worksheets if worksheet.is_visible]
        scores = [(worksheet, _score_header(source, workbook, worksheet)) for worksheet in visible_worksheets]
        candidates = (
            [worksheet for worksheet, score in scores if score.has_requested_columns]
            or [worksheet for worksheet, score in scores if score.has_text_column]
            or visible_worksheets[:1]
        )
    if len(candidates) != 1:
        titles = ", ".join(f"“{worksheet.title}”" for worksheet in candidates or worksheets)
        raise ReadOptionError(
            t"The worksheet to read cannot be determined; set {ReadOption.WORKSHEET} to one of {titles}."
        )
    [worksheet] = candidates
    source.notes.add_warning(
        t"Read only the sheet “{worksheet.title}” of {{workbook}}; {ReadOption.WORKSHEET} names another.",
        len(worksheets) > 1,
    )
    return worksheet


def _score_header(source: Source, workbook: Workbook, worksheet: Worksheet) -> HeaderScore:
    sample_rows = [row for _, row in iter_sample_rows(_iter_rows(source, workbook, worksheet))]
    return find_header(sample_rows, source.options)[0]


def _iter_rows(source: Source, workbook: Workbook, worksheet: Worksheet) -> Iterator[tuple[int, Row]]:
    max_size, total_size = max(source.file.size * limits.MAX_COMPRESSION_RATIO, limits.MAX_RECORD_LENGTH), 0
    with _translate_parse_errors():
        for row_number, row in workbook.iter_rows(worksheet, partial(source.progress, "Reading")):
            total_size += len(row) + sum(map(len, row))
            limits.check_limit(total_size, max_size, "cells and characters for a workbook of its size")
            yield row_number, row


@contextmanager
def _translate_parse_errors() -> Iterator[None]:
    try:
        yield
    except ExpatError, LookupError, ValueError:
        raise SoftmarginError("The file is damaged or not an Excel workbook; save it again as .xlsx or .csv.") from None


def _write_documents(documents: Iterable[Document], path: Path, notes: WarningCollector) -> None:
    """Write the rows' XML into an empty openpyxl workbook. openpyxl and XlsxWriter write rows several times slower."""
    import openpyxl

    empty_workbook = openpyxl.Workbook()
    empty_workbook.active.title = "Texts"
    empty_workbook.save(template_buffer := BytesIO())
    row_elements = _format_rows(*create_table(documents, notes), notes)
    with ZipFile(template_buffer) as template, ZipFile(path, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for member_name in template.namelist():
            if member_name != _WORKSHEET_MEMBER:
                archive.writestr(member_name, template.read(member_name))
        with archive.open(_WORKSHEET_MEMBER, "w") as stream:
            _write_chunks(chain([_WORKSHEET_START], row_elements, [_WORKSHEET_END]), stream)


def _write_chunks(chunks: Iterator[str], stream: IO[bytes]) -> None:
    """Write `chunks` to `stream` in a thread, so that compression, a third of the time, overlaps with formatting."""
    total_size = 0
    with ThreadPoolExecutor(1) as executor:
        pending_write = executor.submit(stream.write, b"")
        while block := b"".join(map(str.encode, islice(chunks, _ROW_BATCH_SIZE))):
            if (total_size := total_size + len(block)) > ZIP64_LIMIT:
                raise SoftmarginError("A worksheet is limited to 2 GB; export to CSV or JSON Lines.")
            pending_write.result()
            pending_write = executor.submit(stream.write, block)
        pending_write.result()


def _format_rows(header: Row, rows: Iterable[Sequence[object]], notes: WarningCollector) -> Iterator[str]:
    from openpyxl.utils import get_column_letter

    column_letters = [get_column_letter(index + 1) for index in range(len(header))]
    for row_number, row in enumerate(chain([header], (row for row in rows if _is_within_cell_limit(row, notes))), 1):
        if row_number > _MAX_ROW_COUNT:
            raise SoftmarginError(f"A worksheet is limited to {_MAX_ROW_COUNT:,} rows; export to CSV or JSON Lines.")
        cells = [
            _format_cell(f"{letter}{row_number}", value) for letter, value in zip(column_letters, row, strict=True)
        ]
        yield f'<row r="{row_number}">{"".join(cells)}</row>'


def _is_within_cell_limit(row: Sequence[object], notes: WarningCollector) -> bool:
    """Return whether all cells of `row` fit in Excel; otherwise add a warning to `notes`."""
    for value in row:
        if isinstance(value, str) and len(value) > _MAX_CELL_LENGTH:
            notes.add_warning(f"Left out {{text}} exceeding the limit of {_MAX_CELL_LENGTH:,} characters per cell.")
            return False
    return True


def _format_cell(reference: str, value: object) -> str:
    """Return the XML of the cell at `reference`. Text is an inline string, which is never evaluated as a formula."""
    if not isinstance(value, str):
        return "" if value is None else f'<c r="{reference}"><v>{value}</v></c>'
    if "_x" in value:
        value = _ESCAPE_START.sub(_escape_character, value)
    if not value.isprintable():
        value = _CONTROL_CHARACTER.sub(_escape_character, value)
    return f'<c r="{reference}" t="inlineStr"><is><t xml:space="preserve">{escape(value, quote=False)}</t></is></c>'


def _escape_character(match: re.Match[str]) -> str:
    return f"_x{ord(match[0]):04X}_"


FORMATS = (
    Format(
        "xlsx",
        "Excel workbook",
        (".xlsx", ".xlsm"),
        _read_documents,
        _write_documents,
        export_description=EXPORT_DESCRIPTION,
        pass_count=2,
        read_records=_read_records,
    ),
)
