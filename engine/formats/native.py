"""Softmargin's lossless JSON Lines, and any JSON file of flat records."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from ..domain import Document
from .core.registry import Format
from .core.source import Source
from .core.warnings import WarningCollector
from .tabular import json_io
from .tabular.records import encode_document, read_documents

_EXPORT_DESCRIPTION = "Loses nothing: every annotator's work, with its status, origins and notes."


def _read_documents(source: Source) -> Iterator[Document]:
    sample_keys = (key for record in json_io.get_sample_records(source) for key in record)
    return read_documents(source, json_io.iter_records(source), sample_keys)


def _write_lines(documents: Iterable[Document], path: Path, notes: WarningCollector) -> None:
    json_io.write_lines(path, map(encode_document, documents))


def _write_array(documents: Iterable[Document], path: Path, notes: WarningCollector) -> None:
    with path.open("wb") as file:
        file.write(b"[")
        for index, document in enumerate(documents):
            file.write((b",\n" if index else b"\n") + json_io.encode_json(encode_document(document)))
        file.write(b"\n]\n")


FORMATS = (
    Format(
        "jsonl",
        "JSON Lines",
        tuple(suffix for suffix in json_io.SUFFIXES if suffix != ".json"),
        _read_documents,
        _write_lines,
        json_io.is_json,
        export_description=_EXPORT_DESCRIPTION,
    ),
    Format("json", "JSON", (".json",), _read_documents, _write_array, export_description=_EXPORT_DESCRIPTION),
)
