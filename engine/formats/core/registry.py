"""The `Format` interface, and the registry of all formats."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from importlib.util import resolve_name
from pathlib import Path
from typing import Any

from ...domain import Document, SoftmarginError
from ...utils.plugins import import_submodules
from .source import Source
from .warnings import WarningCollector


class DetectionPriority(IntEnum):
    """Of the formats that detect a file, the one with the lowest value reads it."""

    SIGNATURE = 0  # The content names the format, or has keys that are specific to one tool.
    STRUCTURE = 1  # The content has the structure of the format.
    SUFFIX = 2  # Detection relies mostly on the file suffix.
    FALLBACK = 3


@dataclass(frozen=True)
class Format:
    name: str
    title: str
    suffixes: tuple[str, ...]
    """The suffixes of the format's files. Exports use the first."""
    read: Callable[[Source], Iterator[Document]]
    write: Callable[[Iterable[Document], Path, WarningCollector], None] | None = None
    detect: Callable[[Source], bool] = lambda source: True
    """Called only for files with one of `suffixes`, or with a suffix that no format declares."""
    priority: DetectionPriority = DetectionPriority.SUFFIX
    export_description: str = ""
    """What an export preserves, for the export dialog."""
    pass_count: int = 1
    """The number of times that `write` iterates over the documents."""
    read_records: Callable[[Source], Iterator[dict[str, Any]]] | None = None
    """For a table format, yields each row by column name."""


@cache
def get_formats() -> dict[str, Format]:
    """Return the `FORMATS` of all top-level modules of the formats package by name, sorted by title."""
    modules = import_submodules(resolve_name("..", __package__))
    formats = (format for module in modules for format in module.FORMATS)
    return {format.name: format for format in sorted(formats, key=lambda format: format.title.casefold())}


def get_writable_formats() -> dict[str, Format]:
    return {name: format for name, format in get_formats().items() if format.write}


def get_format(name: str) -> Format:
    if name not in get_formats():
        raise SoftmarginError(f"There is no format “{name}”; choose one of {', '.join(get_formats())}.")
    return get_formats()[name]


def find_formats_by_suffix(suffix: str) -> list[Format]:
    """Return the formats that declare `suffix`, in order of detection priority."""
    matches = (format for format in get_formats().values() if suffix in format.suffixes)
    return sorted(matches, key=lambda format: format.priority)
