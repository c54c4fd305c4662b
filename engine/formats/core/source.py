"""The state of one input file while it is read: its decoded text, detected layout and current line."""

import io
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import PurePosixPath
from typing import IO, Any, cast

from ...domain import NULL_PROGRESS, Progress
from . import limits
from .messages import ReadOption, ReadOptionError
from .options import ReadOptions
from .warnings import WarningCollector

_BLOCK_SIZE = 65_536


@dataclass(frozen=True)
class InputFile:
    """A file on disk or in an archive."""

    name: str
    """The name for messages."""
    path: PurePosixPath
    """Relative to the input directory or archive."""
    size: int
    open: Callable[[], IO[bytes]]
    siblings: Mapping[PurePosixPath, InputFile]
    """All files of the same input directory or archive."""


@dataclass
class FileLayout:
    """The detected structure of a file."""

    format: str = ""
    encoding: str = ""
    delimiter: str = ""
    worksheets: list[str] = field(default_factory=list)
    columns: list[str] = field(default_factory=list)
    sample_rows: list[list[str]] = field(default_factory=list)
    """The first rows of a table with truncated cells, from which the user selects columns."""
    roles: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """The columns of each role: `text`, `id`, `score`, `categories`, `group` and `split`."""


@dataclass
class Source:
    """The argument of a format's `detect` and `read` functions."""

    file: InputFile
    options: ReadOptions
    notes: WarningCollector
    progress: Progress = NULL_PROGRESS
    is_explicit: bool = True
    """Whether the user specified this file itself, as opposed to its directory or archive."""
    layout: FileLayout = field(default_factory=FileLayout)
    line: int = 0
    """The line number for error messages, or 0 for the whole file."""
    line_unit: str = "line"
    json_sample: list[dict[str, Any]] | None = None
    """The first JSON records, cached for the `detect` functions of all formats."""

    @property
    def location(self) -> str:
        return f"{self.file.name}, {self.line_unit} {self.line}" if self.line else self.file.name

    @property
    def suffix(self) -> str:
        return self.file.path.suffix.lower()

    @property
    def sanitized_path(self) -> PurePosixPath:
        """The file's path with undecodable bytes escaped, for use as an id or category."""
        return PurePosixPath(os.fsencode(self.file.path).decode(errors="backslashreplace"))

    def find_sibling(self, suffix: str) -> InputFile | None:
        """Return the file with the same stem and `suffix`, in lowercase or uppercase."""
        path, siblings = self.file.path, self.file.siblings
        return siblings.get(path.with_suffix(suffix)) or siblings.get(path.with_suffix(suffix.upper()))

    @contextmanager
    def prescan_input(self) -> Iterator[None]:
        """Suppress progress reports and warnings during a preliminary pass. Cancellation still works."""
        _ = self.encoding  # Encoding detection runs once, so its warning must not be suppressed.
        progress, notes = self.progress, self.notes
        self.progress, self.notes = Progress(cancelled=progress.cancelled), WarningCollector()
        try:
            yield
        finally:
            self.progress, self.notes = progress, notes

    def switch_file(self, file: InputFile) -> None:
        """Continue reading from `file`, for formats that store a document in two files."""
        if file.path != self.file.path:
            self.file, self.line = file, 0
            for property_name in ("encoding", "head"):
                vars(self).pop(property_name, None)

    @cached_property
    def encoding(self) -> str:
        self.layout.encoding = self.options.encoding or self._detect_encoding()
        return self.layout.encoding

    def _detect_encoding(self) -> str:
        import chardet

        # ASCII blocks do not identify an encoding, so they are skipped. UTF-16 is recognized by its many NUL bytes.
        with self.file.open() as stream:
            blocks = iter(partial(stream.read, _BLOCK_SIZE), b"")
            sample = next((block for block in blocks if not block.isascii() or block.count(0) > len(block) / 10), b"")
            sample += stream.read(_BLOCK_SIZE)
        candidates = chardet.detect_all(sample, encoding_era=chardet.EncodingEra.MODERN_WEB, prefer_superset=True)
        # Symbols such as £ match several code pages equally well. Ties go to Windows-1252, the most common one.
        best_candidate = max(
            candidates, key=lambda candidate: (candidate["confidence"], candidate["encoding"] == "Windows-1252")
        )
        if not (encoding := best_candidate["encoding"]):
            raise ReadOptionError(t"No text encoding was detected; choose another file or set {ReadOption.ENCODING}.")
        if not encoding.lower().startswith("utf"):
            self.notes.add_warning(
                t"Read {{file}} as {encoding}; if characters are wrong, set another {ReadOption.ENCODING}."
            )
        return encoding

    @contextmanager
    def _open_text(self) -> Iterator[io.TextIOWrapper]:
        encoding = self.encoding
        with self.file.open() as stream:
            try:
                text_stream = io.TextIOWrapper(stream, encoding, newline="")
            except LookupError, ValueError:
                raise ReadOptionError(t"There is no {ReadOption.ENCODING} “{encoding}”; try utf-8 or cp1252.") from None
            try:
                yield text_stream
            except UnicodeError:
                raise ReadOptionError(
                    t"The text is not valid {encoding}; set the correct {ReadOption.ENCODING}."
                ) from None

    @cached_property
    def head(self) -> str:
        """The start of the text, for format detection."""
        with self._open_text() as text_stream:
            text_stream.reconfigure(errors="replace")  # `iter_lines` reports decoding errors with their line number.
            return text_stream.read(_BLOCK_SIZE).removeprefix("\ufeff")

    def iter_lines(self) -> Iterator[str]:
        """Yield each line with its line break, and update `line`."""
        with self._open_text() as text_stream:
            lines = iter(partial(text_stream.readline, limits.MAX_RECORD_LENGTH + 1), "")
            line_number = 0
            try:
                for line_number, line in enumerate(lines, 1):
                    self.line = line_number
                    if len(line) > limits.MAX_RECORD_LENGTH:
                        raise limits.create_limit_error(limits.MAX_RECORD_LENGTH, "characters in a line")
                    if not line_number % 64 or len(line) > _BLOCK_SIZE:
                        self._report_progress(text_stream)
                    yield line.removeprefix("\ufeff")  # Concatenated files contain several byte order marks.
            except UnicodeDecodeError as error:
                self.line = line_number + 1 + error.object.count(b"\n", 0, error.start)
                raise

    def iter_blocks(self) -> Iterator[str]:
        with self._open_text() as text_stream:
            yield text_stream.read(_BLOCK_SIZE).removeprefix("\ufeff")
            for block in iter(partial(text_stream.read, 16 * _BLOCK_SIZE), ""):
                self._report_progress(text_stream)
                yield block

    def read_text(self) -> str:
        self.check_single_text_size()
        return "".join(self.iter_blocks())

    def check_single_text_size(self) -> None:
        limits.check_limit(self.file.size, limits.MAX_RECORD_LENGTH, "bytes in a file that contains one text")

    def _report_progress(self, text_stream: io.TextIOWrapper) -> None:
        self.progress("Reading", min(cast(IO[bytes], text_stream.buffer).tell() / max(self.file.size, 1), 1))
