"""Reading validated documents from paths in any format."""

import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from hashlib import sha256
from os import PathLike
from pathlib import Path
from typing import cast
from zipfile import BadZipFile

from msgspec.structs import replace

from ...domain import GOLD, NULL_PROGRESS, Document, Layer, Progress, Scale, Score, SoftmarginError
from ...utils.sqlite_files import is_project
from ..tabular.records import merge_annotation_sets
from . import limits
from .file_discovery import discover_files, drop_duplicate_files, infer_split
from .messages import SCALE_REMEDY, OptionMessage, ReadOption, ReadOptionError, prefix_error
from .options import ReadOptions
from .registry import Format, find_formats_by_suffix, get_format, get_formats
from .source import FileLayout, InputFile, Source
from .warnings import WarningCollector

StrPath = str | PathLike[str]
_DEFAULT_OPTIONS = ReadOptions()


def read(
    paths: StrPath | Iterable[StrPath], options: ReadOptions = _DEFAULT_OPTIONS, progress: Progress = NULL_PROGRESS
) -> DocumentReader:
    """Stream the documents of corpus files.

    Args:
        paths: One or more paths of files, directories or zip archives.
        options: How to read the files. By default, their format and columns are detected.
        progress: Receives the completed fraction, and can cancel the reading.

    Returns:
        An iterable of documents, which opens no file before it is iterated. Iteration raises `SoftmarginError`, with
        the file and line, for invalid input. Afterwards, its `notes` list what was assumed or skipped.
    """
    input_paths = [paths] if isinstance(paths, str | PathLike) else paths
    return DocumentReader([Path(path) for path in input_paths], options, progress)


class DocumentReader:
    """An iterable of the documents in `paths`. Each iteration reads the files again."""

    def __init__(self, paths: list[Path], options: ReadOptions, progress: Progress) -> None:
        self.paths, self.options, self._progress = paths, options, progress
        self._notes = WarningCollector()
        self._source: Source | None = None

    @property
    def notes(self) -> list[str]:
        """Messages about what the latest iteration assumed or skipped."""
        return self._notes.get_messages()

    @property
    def layout(self) -> FileLayout:
        """The detected layout of the latest file, even if reading it failed."""
        return self._source.layout if self._source else FileLayout()

    def __iter__(self) -> Iterator[Document]:
        for _, documents in self.iter_by_path():
            yield from documents

    def iter_by_path(self) -> Iterator[tuple[Path, Iterator[Document]]]:
        """Yield each path with its documents, which the caller must exhaust before advancing to the next path."""
        self._notes = WarningCollector()
        for index, path in enumerate(self.paths):
            path_progress = self._progress.create_subrange(index / len(self.paths), (index + 1) / len(self.paths))
            yield path, self._read_path(path, path_progress)
        self._progress("Reading", 1)

    def _read_path(self, path: Path, progress: Progress) -> Iterator[Document]:
        digest_counts: Counter[int] = Counter()
        has_documents = False
        with ExitStack() as exit_stack:
            with locate_errors(path.__str__):
                if is_project(path):
                    raise SoftmarginError("The file is a project, not a corpus file; export its texts first.")
                files = drop_duplicate_files(discover_files(path, exit_stack, self._notes), self._notes)
            exit_stack.callback(files.clear)  # Otherwise this list frees all files at once, while holding the GIL.
            total_size, read_size = sum(file.size for file in files) or 1, 0
            for file in files:
                file_progress = progress.create_subrange(read_size / total_size, (read_size + file.size) / total_size)
                file_progress("Reading", 0)
                for document in self._read_file(file, file.name == str(path), digest_counts, file_progress):
                    has_documents = True
                    yield document
                read_size += file.size
        if not has_documents:
            raise ReadOptionError(
                OptionMessage(f"{path} contains no texts; choose another file.", *(t" {note}" for note in self.notes))
            )

    def _read_file(
        self, file: InputFile, is_explicit: bool, digest_counts: Counter[int], progress: Progress
    ) -> Iterator[Document]:
        source = Source(file, self.options, self._notes, progress, is_explicit)
        previous_source, self._source = self._source, source
        with locate_errors(lambda: source.location):
            format = _detect_format(source)
            if format is None:
                self._source = previous_source
                return
            source.layout.format, source.line = format.name, 0
            split = infer_split(file) if self.options.split_column is None else None
            for document in format.read(source):
                if split and not document.split:
                    document = replace(document, split=split)
                if self.options.keep_empty_texts or (document.text and not document.text.isspace()):
                    yield _assign_id(self._prepare_document(document), digest_counts, self.options.id_prefix)
                else:
                    self._notes.add_warning("Left out {record} without text.")

    def _prepare_document(self, document: Document) -> Document:
        """Apply the `annotator` option to `document`, and validate its length, annotations and scores."""
        limits.check_limit(len(document.text), limits.MAX_TEXT_LENGTH, "characters in a text")
        if not document.annotation_sets:
            return document
        if annotator := self.options.annotator:
            document = _reassign_gold_sets(document, annotator)
        document.validate()
        if scale := self.options.scale:
            for annotation_set in document.annotation_sets:
                if annotation_set.layer is Layer.SCORE and annotation_set.annotations:
                    _check_score(cast(Score, annotation_set.annotations[0]).value, scale)
        return document


def _check_score(score: float, scale: Scale) -> None:
    if score not in scale:
        raise ReadOptionError(
            t"The score {score:g} is outside the scale {scale}; {SCALE_REMEDY}, or set another "
            t"{ReadOption.SCORE_COLUMN}."
        )


def _detect_format(source: Source) -> Format | None:
    """Return the format of `source`, or None to skip an unrecognized file of a directory or archive.

    An explicitly named file is never skipped: an unrecognized one is an error.
    """
    if source.options.format:
        requested_format = get_format(source.options.format)
        if source.is_explicit or source.suffix in requested_format.suffixes:
            return requested_format
    else:
        candidates = find_formats_by_suffix(source.suffix)
        if source.is_explicit and not candidates:
            candidates = find_formats_by_suffix("")
        if format := next((format for format in candidates if format.detect(source)), None):
            return format
    if source.is_explicit:
        raise ReadOptionError(
            t"The format is not recognized; set {ReadOption.FORMAT} to one of {', '.join(get_formats())}."
        )
    source.notes.add_warning(f"Left out {{file}} of another type ({source.suffix or 'no suffix'}).")
    return None


def _reassign_gold_sets(document: Document, annotator: str) -> Document:
    """Return `document` with its gold annotation sets assigned to `annotator`."""
    for annotation_set in document.annotation_sets:
        if annotation_set.annotator == GOLD != annotator:
            other_sets = tuple(other_set for other_set in document.annotation_sets if other_set is not annotation_set)
            document = merge_annotation_sets(
                replace(document, annotation_sets=other_sets), [replace(annotation_set, annotator=annotator)]
            )
    return document


def _assign_id(document: Document, digest_counts: Counter[int], prefix: str) -> Document:
    """Prepend `prefix` to the id of `document`. A missing id is the text's digest, numbered if the text repeats."""
    if document.id:
        return replace(document, id=prefix + document.id) if prefix else document
    digest = int.from_bytes(sha256(document.text.encode()).digest()[:8])
    count = digest_counts[digest] = digest_counts.get(digest, 0) + 1
    return replace(document, id=f"{prefix}{digest:016x}" if count == 1 else f"{prefix}{digest:016x}-{count}")


@contextmanager
def locate_errors(get_location: Callable[[], str]) -> Iterator[None]:
    """Re-raise each read error as a `SoftmarginError` that starts with `get_location()`."""
    try:
        yield
    except SoftmarginError as error:
        raise prefix_error(get_location(), error) from None
    except OSError as error:
        reason = error.strerror or error
        raise SoftmarginError(f"{get_location()}: The file cannot be read ({reason}); check the file.") from None
    except (BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeError) as error:
        raise SoftmarginError(f"{get_location()}: The file is damaged ({error}); get a new copy.") from None
