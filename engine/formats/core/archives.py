"""Opening untrusted zip archives within size limits."""

import io
from typing import IO
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

from ...domain import SoftmarginError
from . import limits
from .source import InputFile


class ArchiveOpener:
    """Opens archives within one shared size limit, which grows with `disk_size`, the input's size in bytes."""

    def __init__(self, disk_size: int) -> None:
        size_limit = max(disk_size * limits.MAX_COMPRESSION_RATIO, limits.MAX_RECORD_LENGTH)
        self._max_uncompressed_size = min(size_limit, limits.MAX_ARCHIVE_BYTES)
        self._file_count = self._uncompressed_size = self._nested_size = 0

    def open(self, stream: IO[bytes]) -> ZipFile:
        """Open the archive in `stream`. `zipfile` never extracts more than the declared sizes, so those are checked."""
        archive = ZipFile(stream)
        members = archive.infolist()
        self._file_count += len(members)
        self._uncompressed_size += sum(member.file_size for member in members)
        limits.check_limit(self._file_count, limits.MAX_ARCHIVE_FILE_COUNT, "files in an archive")
        limits.check_limit(
            self._uncompressed_size, self._max_uncompressed_size, "uncompressed bytes for an archive of its size"
        )
        if any(member.flag_bits & 1 or member.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for member in members):
            raise SoftmarginError("The archive is encrypted or uses an unsupported compression; extract it first.")
        return archive

    def open_nested(self, file: InputFile) -> ZipFile:
        """Open the archive member `file` in memory, because each seek in a compressed stream decompresses it again."""
        self._nested_size += file.size
        limits.check_limit(self._nested_size, limits.MAX_NESTED_ARCHIVE_BYTES, "bytes of nested archives")
        with file.open() as stream:
            return self.open(io.BytesIO(stream.read()))
