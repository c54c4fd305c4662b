"""Validation of a job's output paths against each other, the job's inputs and the existing files."""

import os
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from ...domain import SoftmarginError
from ...utils.atomic_write import check_output_path
from .registry import find_formats_by_suffix, get_formats

_SIGNATURE_BYTE_COUNT = 1024
_BRAT_SUFFIXES = {".ann", ".txt"}


@dataclass(frozen=True)
class FileType:
    """A type of output file. A suffix that belongs only to other types is invalid for it."""

    description: str
    suffixes: tuple[str, ...]
    """The suffixes that identify the type: an existing file with one of them may be replaced."""
    signature: bytes | None = None
    """A regular expression that the start of any other existing file must match to be replaced."""
    shared_suffixes: tuple[str, ...] = ()
    """Valid suffixes that other types use too."""


MODEL = FileType("a model", (".smodel",), rb"PK\x03\x04.{26}version")
RECIPE = FileType("a recipe", (), rb'\{\s*"task": "\w+",\s*"preset":', (".json", ".txt"))
REPORT = FileType("an HTML report", (".html", ".htm"), rb"(?i)\s*<!doctype html>")
CHART = FileType("a chart", (".png", ".svg", ".pdf"))
TABLE = FileType("a CSV table", (".csv",), shared_suffixes=(".txt",))
PREDICTIONS = FileType("a CSV table of predictions", (".csv",), rb"\xef\xbb\xbfid,text,prediction,", (".txt",))
_RESERVED_SUFFIXES = {".softmargin", *MODEL.suffixes, *REPORT.suffixes, *CHART.suffixes}


def check_outputs(outputs: Iterable[tuple[Path, FileType | None]], input_paths: Sequence[Path] = ()) -> None:
    """Raise `SoftmarginError` unless all `outputs` can be written without losing a file or changing an input.

    Each output is a path and its type; the type None denotes a corpus in any export format.
    """
    path_keys = set()
    for path, file_type in outputs:
        check_output_path(path, input_paths)
        if (path_key := _get_path_key(path)) in path_keys:
            raise SoftmarginError(f"{path} is specified for two outputs; give each output its own file name.")
        path_keys.add(path_key)
        for input_path in input_paths:
            _check_outside_input(path, input_path)
        if file_type:
            _check_suffix(path, file_type)
            _check_existing_file(path, file_type)
        elif path.suffix.lower() in _RESERVED_SUFFIXES:
            raise SoftmarginError(f"The suffix of {path} is invalid for a corpus; use the export format's suffix.")


def find_free_path(path: Path, reserved_paths: Collection[Path] = ()) -> Path:
    """Return `path` with the lowest of -2, -3, ... after its stem that neither exists nor is in `reserved_paths`."""
    reserved_keys = set(map(_get_path_key, reserved_paths))
    candidates = (path.with_stem(f"{path.stem}-{index}") for index in count(2))
    return next(
        candidate
        for candidate in candidates
        if not os.path.lexists(candidate) and _get_path_key(candidate) not in reserved_keys
    )


def _get_path_key(path: Path) -> str:
    """Return a key that is equal for two paths of one file, on case-insensitive file systems too."""
    return str(path.resolve()).casefold()


def _check_outside_input(path: Path, input_path: Path) -> None:
    """Reject a `path` that reading `input_path` includes: a file in that directory, or brat's companion file."""
    suffix = path.suffix.lower()
    if input_path.is_dir():
        if find_formats_by_suffix(suffix) and any(map(input_path.samefile, path.resolve().parents)):
            raise SoftmarginError(
                f"{path} is inside the input directory {input_path}, whose files are read as input; "
                "choose a path outside it."
            )
    elif {suffix, input_path.suffix.lower()} == _BRAT_SUFFIXES and _get_path_key(path) == _get_path_key(
        input_path.with_suffix(path.suffix)
    ):
        raise SoftmarginError(f"{path} is read together with the input {input_path}; choose another name.")


def _check_suffix(path: Path, file_type: FileType) -> None:
    suffix, valid_suffixes = path.suffix.lower(), file_type.suffixes + file_type.shared_suffixes
    corpus_suffixes = {corpus_suffix for format in get_formats().values() for corpus_suffix in format.suffixes}
    if suffix and suffix not in valid_suffixes and suffix in _RESERVED_SUFFIXES | corpus_suffixes:
        raise SoftmarginError(
            f"The suffix of {path} is invalid for {file_type.description}; "
            f"name the file {path.stem}{valid_suffixes[0]}."
        )


def _check_existing_file(path: Path, file_type: FileType) -> None:
    if path.suffix.lower() in file_type.suffixes or not path.exists():
        return
    with path.open("rb") as file:
        header = file.read(_SIGNATURE_BYTE_COUNT)
    if header and not (file_type.signature and re.match(file_type.signature, header, re.DOTALL)):
        raise SoftmarginError(
            f"{path} exists and is not recognized as {file_type.description}; choose another name, or delete the file."
        )
