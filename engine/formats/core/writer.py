"""Writing documents to a file atomically, in any writable format."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from zipfile import ZipFile

from ...domain import NULL_PROGRESS, Document, Progress, ProgressIterable, SoftmarginError
from ...utils.atomic_write import atomic_write, create_temporary_path
from .messages import ReadOption, ReadOptionError
from .outputs import check_outputs
from .registry import Format, get_format, get_writable_formats
from .warnings import WarningCollector


def write_documents(
    documents: Iterable[Document],
    path: str | PathLike[str],
    format: str | None = None,
    progress: Progress = NULL_PROGRESS,
) -> list[str]:
    """Write `documents` to `path`, and return warnings about the data that the format cannot store.

    `documents` must support being iterated twice. Without `format`, the suffix of `path` selects the format.
    """
    path = Path(path)
    output_format = get_format(format) if format else _infer_format(path)
    if not (output_format and output_format.write):
        reason = (
            f"{output_format.title} cannot be written"
            if output_format
            else f"The format cannot be inferred from the name {path.name}"
        )
        raise ReadOptionError(t"{reason}; set {ReadOption.FORMAT} to one of {', '.join(get_writable_formats())}.")
    check_outputs([(path, None)])
    notes = WarningCollector()
    is_directory = output_format.suffixes[0] == ".zip" != path.suffix.lower()
    with (_extract_on_exit if is_directory else atomic_write)(path) as temporary_path:
        tracked_documents = ProgressIterable(documents, "Exporting", progress, output_format.pass_count)
        output_format.write(tracked_documents, temporary_path, notes)
    return notes.get_messages()


def _infer_format(path: Path) -> Format | None:
    """Return the most general writable format whose export suffix is that of `path`."""
    candidates = [format for format in get_writable_formats().values() if format.suffixes[0] == path.suffix.lower()]
    return max(candidates, key=lambda format: format.priority, default=None)


@contextmanager
def _extract_on_exit(output_directory: Path) -> Iterator[Path]:
    """Yield a temporary archive path, and on exit extract that archive atomically as `output_directory`."""
    if output_directory.exists():
        raise SoftmarginError(f"{output_directory} exists already; specify a new directory or a .zip file.")
    with create_temporary_path(output_directory) as temporary_directory:
        archive_path, extraction_directory = temporary_directory / "files.zip", temporary_directory / "files"
        extraction_directory.mkdir(parents=True)
        yield archive_path
        with ZipFile(archive_path) as archive:
            archive.extractall(extraction_directory)
        extraction_directory.rename(output_directory)
