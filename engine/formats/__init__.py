"""Corpus readers and writers. Each module in this package defines formats; the subpackages hold their shared code."""

from .core.messages import OptionMessage, ReadOption, ReadOptionError, render_message
from .core.options import OffsetUnit, ReadOptions, ScoreConversion
from .core.preview import Preview, create_preview
from .core.reader import DocumentReader, read
from .core.registry import Format, get_formats, get_writable_formats
from .core.source import FileLayout
from .core.writer import write_documents
from .tabular.csv_escaping import format_categories_cell, write_csv

__all__ = [
    "DocumentReader",
    "FileLayout",
    "Format",
    "OffsetUnit",
    "OptionMessage",
    "Preview",
    "ReadOption",
    "ReadOptionError",
    "ReadOptions",
    "ScoreConversion",
    "create_preview",
    "format_categories_cell",
    "get_formats",
    "get_writable_formats",
    "read",
    "render_message",
    "write_csv",
    "write_documents",
]
