"""Codebooks: tables that define labels, with one row per label."""

import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from ...domain import Label, Layer, SoftmarginError
from ...utils.sqlite_files import is_project
from ..tabular.column_roles import format_columns, normalize_column_name
from ..tabular.csv_escaping import format_categories_cell
from ..tabular.json_io import Record
from ..tabular.value_parsers import parse_categories, parse_string
from . import limits
from .file_discovery import discover_files
from .options import ReadOptions
from .reader import locate_errors
from .registry import find_formats_by_suffix, get_format
from .source import Source
from .warnings import WarningCollector

CODEBOOK_COLUMNS = ("layer", "name", "description", "keywords", "color")
_REQUIRED_COLUMNS = ("layer", "name")
_FIELDS_BY_COLUMN = {column: column for column in (*CODEBOOK_COLUMNS, "parent")} | {"colour": "color"}
_LAYERS_BY_NAME = {layer.value: layer for layer in Layer if layer.spec.has_labels}


class CodebookEntry(NamedTuple):
    layer: Layer
    name: str
    fields: dict[str, Any]
    """The values of the optional `Label` fields that the row specifies."""


class Codebook(NamedTuple):
    entries: list[CodebookEntry]
    notes: list[str]
    """What was assumed or ignored."""


def read_codebook(path: Path, options: ReadOptions) -> Codebook:
    """Read the CSV, TSV or xlsx file at `path`. Of `options`, the encoding, delimiter and worksheet apply."""
    notes = WarningCollector()
    with ExitStack() as exit_stack:
        with locate_errors(path.__str__):
            if is_project(path):
                raise SoftmarginError("The file is a project, not a codebook; export its labels first.")
            if len(files := discover_files(path, exit_stack, notes)) != 1:
                raise SoftmarginError(f"A codebook is one table, but there are {len(files):,} files; choose one.")
        # The header, the delimiter and the worksheet are detected by the requested text columns.
        source = Source(files[0], replace(options, text_columns=_REQUIRED_COLUMNS), notes)
        with locate_errors(lambda: source.location):
            entries = _parse_entries(source)
    return Codebook(entries, notes.get_messages())


def iter_codebook_rows(labels: Iterable[Label]) -> Iterator[tuple[str, ...]]:
    """Yield the values of `CODEBOOK_COLUMNS` for each of `labels`, grouped by layer."""
    for label in sorted(labels, key=lambda label: list(Layer).index(label.layer)):
        yield label.layer, label.name, label.description, format_categories_cell(label.keywords), label.color


def validate_color(color: str) -> str:
    if not re.fullmatch("#[0-9a-fA-F]{6}", color):
        raise SoftmarginError(f"color must be a hex code such as #0072B2, got {color[:40]!r}.")
    return color


def _parse_entries(source: Source) -> list[CodebookEntry]:
    readers = (format.read_records for format in (*find_formats_by_suffix(source.suffix), get_format("csv")))
    entries: dict[tuple[Layer, str], CodebookEntry] = {}
    columns_by_field: dict[str, str] = {}
    for record in next(filter(None, readers))(source):
        columns_by_field = columns_by_field or _match_columns(source)
        entry = _parse_entry({field: record[column] for field, column in columns_by_field.items()}, source.notes)
        if entries.setdefault((entry.layer, entry.name.strip()), entry) is not entry:
            raise SoftmarginError(f"The {entry.layer} label “{entry.name[:40]}” occurs twice; remove one row.")
        limits.check_limit(len(entries), limits.MAX_LABEL_COUNT * len(_LAYERS_BY_NAME), "labels")
    if not entries:
        source.line = 0
        raise SoftmarginError("There are no labels; expected a header with “layer” and “name”, and a row per label.")
    return list(entries.values())


def _match_columns(source: Source) -> dict[str, str]:
    """Return the column of `source` for each codebook field that it has."""
    columns = source.layout.columns
    columns_by_field: dict[str, str] = {}
    for column in columns:
        if field := _FIELDS_BY_COLUMN.get(normalize_column_name(column)):
            columns_by_field.setdefault(field, column)
    if missing_columns := [field for field in _REQUIRED_COLUMNS if field not in columns_by_field]:
        source.line = 0
        raise SoftmarginError(f"The header lacks {format_columns(missing_columns)}; it has {format_columns(columns)}.")
    if ignored_columns := [
        column
        for index, column in enumerate(columns)
        if column not in columns_by_field.values() and any(row[index] for row in source.layout.sample_rows)
    ]:
        source.notes.add_warning(f"Ignored {{column}}: {format_columns(ignored_columns)}.", len(ignored_columns))
    return columns_by_field


def _parse_entry(record: Record, notes: WarningCollector) -> CodebookEntry:
    cells = {field: parse_string(value, field).strip() for field, value in record.items()}
    if not (layer := _LAYERS_BY_NAME.get(cells["layer"].lower())):
        raise SoftmarginError(f"layer must be one of {', '.join(_LAYERS_BY_NAME)}, got “{cells['layer'][:40]}”.")
    if not cells["name"]:
        raise SoftmarginError("name must not be empty; enter a name, or remove the row.")
    fields: dict[str, Any] = {}
    if "description" in cells:
        fields["description"] = cells["description"]
    if "keywords" in cells:
        fields["keywords"] = parse_categories(cells["keywords"]) or ()
        is_ambiguous = len(fields["keywords"]) == 1 and re.search("[,;\n]", cells["keywords"])
        notes.add_warning(
            "Read {keywords cell} without “|” as one phrase; separate keywords with “|”.", bool(is_ambiguous)
        )
    if cells.get("color"):
        fields["color"] = validate_color(cells["color"])
    notes.add_warning(
        "Ignored the parent of {label}, since label hierarchies are not supported.", bool(cells.get("parent"))
    )
    return CodebookEntry(layer, record["name"], fields)
