"""Listing the files of an input path (a file, directory or zip archive), and interpreting the directory structure.

Archives are never extracted to disk.
"""

import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from functools import partial
from pathlib import Path, PurePosixPath
from zipfile import ZipFile

from ...domain import SoftmarginError, Split
from ..tabular.value_parsers import SPLITS_BY_NAME
from . import limits
from .archives import ArchiveOpener
from .source import InputFile
from .warnings import WarningCollector

_FileIndex = dict[PurePosixPath, InputFile]


def discover_files(path: Path, exit_stack: ExitStack, notes: WarningCollector) -> list[InputFile]:
    """Return the files of `path`, with each archive replaced by its members. `exit_stack` closes the archives."""
    if path.is_dir():
        files = _list_directory(path, _create_file_index(exit_stack), notes)
    elif path.is_file():
        files = [_LazyFileIndex(path.parent)[PurePosixPath(path.name)]]
    else:
        raise SoftmarginError("There is no such file or directory; check the path.")
    opener = ArchiveOpener(sum(file.size for file in files))
    return list(_expand_archives(files, opener, exit_stack, depth=0))


def infer_split(file: InputFile) -> Split | None:
    """Return the split named by a parent directory of `file`, such as train/ or dev/."""
    directory_names = map(str.lower, file.path.parent.parts)
    return next((SPLITS_BY_NAME[name] for name in directory_names if name in SPLITS_BY_NAME), None)


def drop_duplicate_files(files: list[InputFile], notes: WarningCollector) -> list[InputFile]:
    """Return `files` without redundant copies.

    An INCEpTION project stores each text in several states, and ArguAna stores each in both complete/ and split/.
    """
    if any(file.path.name == "exportedproject.json" for file in files):
        unique_files = [
            file
            for file in files
            if file.path.parent.parent.name in ("annotation", "curation") and file.path.stem != "INITIAL_CAS"
        ]
        notes.add_warning(
            "Left out {file} of an INCEpTION project outside annotation/ and curation/.", len(files) - len(unique_files)
        )
        return unique_files
    redundant_directories = {
        parent.with_name("complete") for file in files for parent in _get_xmi_parents(file) if parent.name == "split"
    }
    unique_files = [file for file in files if redundant_directories.isdisjoint(_get_xmi_parents(file))]
    notes.add_warning("Left out {file} in complete/, since split/ has the same texts.", len(files) - len(unique_files))
    return unique_files


class _LazyFileIndex(Mapping[PurePosixPath, InputFile]):
    """The siblings of an explicitly named file. It supports lookups, but does not list `directory`."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory

    def __getitem__(self, relative_path: PurePosixPath) -> InputFile:
        if not (self._directory / relative_path).is_file():
            raise KeyError(relative_path)
        return _create_disk_file(self._directory / relative_path, relative_path, self)

    def __iter__(self) -> Iterator[PurePosixPath]:
        return iter(())

    def __len__(self) -> int:
        return 0


def _create_file_index(exit_stack: ExitStack) -> _FileIndex:
    """Return an empty index that `exit_stack` clears, because the index and its files form reference cycles."""
    file_index: _FileIndex = {}

    def clear_index() -> None:
        while file_index:  # Unlike `dict.clear`, a loop lets other threads acquire the GIL.
            file_index.popitem()

    exit_stack.callback(clear_index)
    return file_index


def _create_disk_file(
    path: Path, relative_path: PurePosixPath, siblings: Mapping[PurePosixPath, InputFile]
) -> InputFile:
    return InputFile(str(path), relative_path, path.stat().st_size, lambda: path.open("rb"), siblings)


def _list_directory(directory: Path, file_index: _FileIndex, notes: WarningCollector) -> list[InputFile]:
    for path in sorted(directory.rglob("*")):
        relative_path = PurePosixPath(*path.relative_to(directory).parts)
        if _is_hidden(relative_path):
            continue
        if path.is_symlink():
            notes.add_warning("Left out {symbolic link}, since a link can point outside the directory.")
        elif path.is_dir() and not os.access(path, os.R_OK | os.X_OK):
            raise SoftmarginError(f"The subdirectory {relative_path} is not readable; check its permissions.")
        elif path.is_file():
            file_index[relative_path] = _create_disk_file(path, relative_path, file_index)
    return list(file_index.values())


def _expand_archives(
    files: list[InputFile], opener: ArchiveOpener, exit_stack: ExitStack, depth: int
) -> Iterator[InputFile]:
    for file in files:
        if file.path.suffix.lower() == ".zip":
            limits.check_limit(depth + 1, limits.MAX_ARCHIVE_DEPTH, "levels of nested archives")
            archive = opener.open_nested(file) if depth else opener.open(exit_stack.enter_context(file.open()))
            members = _list_archive(file, archive, _create_file_index(exit_stack))
            yield from _expand_archives(members, opener, exit_stack, depth + 1)
        else:
            yield file


def _list_archive(archive_file: InputFile, archive: ZipFile, file_index: _FileIndex) -> list[InputFile]:
    entries = {PurePosixPath(member.filename.replace("\\", "/").lstrip("/")): member for member in archive.infolist()}
    members = {
        path: member for path, member in entries.items() if path.name and not (member.is_dir() or _is_hidden(path))
    }
    # A single root directory is stripped, so that a zipped directory yields the same paths as the directory itself.
    has_single_root = len({path.parts[0] for path in members}) == 1 and all(len(path.parts) > 1 for path in members)
    for path, member in sorted(members.items()):
        relative_path = archive_file.path.parent.joinpath(*path.parts[has_single_root:])
        file_index[relative_path] = InputFile(
            f"{archive_file.name}/{path}", relative_path, member.file_size, partial(archive.open, member), file_index
        )
    return list(file_index.values())


def _is_hidden(path: PurePosixPath) -> bool:
    return any(name.startswith((".", "~$", "__MACOSX")) and name != ".." for name in path.parts)


def _get_xmi_parents(file: InputFile) -> list[PurePosixPath]:
    return list(file.path.parents) if file.path.suffix == ".xmi" else []
