"""Writing CSV cells that are safe against formula injection in spreadsheets."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

import msgspec

from . import value_parsers

_FORMULA_FIRST_CHARACTERS = frozenset("=+-@\t\r'")
_FORMULA_PREFIX = re.compile(r"'*[=+\-@\t\r]")  # Leading apostrophes match too, which makes the escaping reversible.
_NEGATIVE_NUMBER = re.compile(r"-\d+(\.\d+)?([eE][-+]?\d+)?")


def _escape_cell(cell: object) -> object:
    """Prepend an apostrophe to `cell` if a spreadsheet would evaluate it as a formula. Numbers are unchanged."""
    if (
        isinstance(cell, str)
        and cell[:1] in _FORMULA_FIRST_CHARACTERS
        and _FORMULA_PREFIX.match(cell)
        and not _NEGATIVE_NUMBER.fullmatch(cell)
    ):
        return "'" + cell
    return cell


def unescape_cell(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and _FORMULA_PREFIX.match(cell) else cell


def format_categories_cell(labels: Sequence[str]) -> str:
    """Join `labels` with `|`, or encode them as a JSON list if the joined form would not round-trip."""
    cell = "|".join(labels)
    if not labels or value_parsers.parse_categories(cell) == tuple(labels):
        return cell
    return msgspec.json.encode(labels).decode()


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Iterable[object]], delimiter: str = ",") -> None:
    """Write `header` and `rows` to `path`, not atomically, as UTF-8 with a BOM for Excel. None is an empty cell."""
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        file.writelines(line + "\r\n" for line in iter_csv_lines(header, rows, delimiter))


def iter_csv_lines(header: Sequence[str], rows: Iterable[Iterable[object]], delimiter: str = ",") -> Iterator[str]:
    """Yield `header` and each of `rows` as a CSV record without a line terminator."""

    def format_cell(cell: object) -> str:  # `csv.writer` is three times slower on long texts.
        text = "" if cell is None else str(_escape_cell(cell))
        if delimiter in text or '"' in text or "\n" in text or "\r" in text:
            return '"' + text.replace('"', '""') + '"'
        return text

    return (delimiter.join(map(format_cell, row)) or '""' for row in chain([header], rows))
