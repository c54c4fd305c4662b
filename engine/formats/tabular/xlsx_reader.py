"""Streaming the cells of an untrusted Excel workbook as strings, in constant memory.

openpyxl and calamine load all shared strings into memory, and calamine a whole worksheet of any declared size.
"""

import posixpath
import re
from array import array
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime, time
from functools import cached_property, lru_cache
from typing import IO, NamedTuple
from xml.parsers import expat
from zipfile import ZipFile

from ...domain import SoftmarginError
from ..core import limits
from . import value_parsers

ESCAPE_PATTERN = re.compile(r"_x(00[0-9A-Fa-f]{2}|FFF[EF])_")
"""XML cannot contain control characters, so Excel escapes them, as in `_x000D_`."""

_Element = tuple[str, dict[str, str], str]
"""The local name, the attributes, and the concatenated text of the value elements inside."""

_BLOCK_SIZE = 131_072
_VALUE_TAGS = ("v", "t")
_PHONETIC_TAG = "rPh"


class Worksheet(NamedTuple):
    title: str
    is_visible: bool
    member_name: str


class Workbook:
    """The workbook in `archive`, a file of `file_size` bytes. `temporary_file` stores its shared strings.

    A damaged workbook raises LookupError, ValueError or ExpatError.
    """

    def __init__(self, archive: ZipFile, file_size: int, temporary_file: IO[bytes]) -> None:
        self._archive, self._scanner = archive, _XmlScanner(archive, file_size)
        [self._main_member] = self._find_related_members("", "officeDocument").values()
        members_by_id, worksheets = self._find_related_members(self._main_member, "worksheet"), {}
        self._uses_1904_epoch = False
        for tag, attributes, _ in self._scan_metadata(self._main_member, {"workbookPr", "sheet"}, "sheets"):
            if tag == "workbookPr":
                self._uses_1904_epoch = attributes.get("date1904") in ("1", "true")
            for key, value in attributes.items():
                if key.endswith(":id") and value in members_by_id:
                    member_name, is_visible = members_by_id[value], attributes.get("state", "visible") == "visible"
                    worksheets[member_name] = Worksheet(attributes["name"], is_visible, member_name)
        self.worksheets = list(worksheets.values())
        string_members = self._find_related_members(self._main_member, "sharedStrings").values()
        strings = (text for member in string_members for *_, text in self._scanner.iter_elements(member, {"si"}))
        self._shared_strings = _SharedStrings(strings, temporary_file)

    def iter_rows(self, worksheet: Worksheet, on_progress: Callable[[float], None]) -> Iterator[tuple[int, list[str]]]:
        """Yield the number and the cells of each row of `worksheet`, without trailing empty cells."""
        row_number = row_length = 0
        cells: list[str] = []
        elements = self._scanner.iter_elements(worksheet.member_name, {"c", "row"}, "sheetData", on_progress)
        for tag, attributes, text in elements:
            if tag == "row":
                row_number = int(attributes.get("r", row_number + 1))
                yield row_number, cells
                cells, row_length = [], 0
                continue
            # A few bytes can refer to a distant column or a long shared string, so the limits apply to each cell.
            if "r" in attributes:
                cells += [""] * (_parse_column_index(attributes["r"].rstrip("0123456789")) - len(cells))
            cells.append(value := text and self._format_value(text, attributes))
            row_length += len(value)
            if row_length > limits.MAX_RECORD_LENGTH or len(cells) > limits.MAX_COLUMN_COUNT:
                limits.check_limit(row_length, limits.MAX_RECORD_LENGTH, "characters in a row")
                raise limits.create_limit_error(limits.MAX_COLUMN_COUNT, "columns")

    def _format_value(self, text: str, attributes: dict[str, str]) -> str:
        match attributes.get("t", "n"):
            case "n":
                return self._format_number(text, int(attributes.get("s", 0)))
            case "b":
                return str(text == "1")
            case "s":
                text = self._shared_strings[int(text)]
        return ESCAPE_PATTERN.sub(lambda match: chr(int(match[1], 16)), text) if "_x" in text else text

    def _format_number(self, text: str, style_index: int) -> str:
        """Format the number in `text`, which is a date in days if the style at `style_index` has a date format."""
        if style_index and style_index in self._date_style_indices:
            from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel

            with suppress(OverflowError):
                value = from_excel(float(text), MAC_EPOCH if self._uses_1904_epoch else WINDOWS_EPOCH)
                return str(value.date() if isinstance(value, datetime) and value.time() == time() else value)
        return text if text.lstrip("-").isdigit() else value_parsers.parse_string(float(text), "cell")

    @cached_property
    def _date_style_indices(self) -> set[int]:
        from openpyxl.styles.numbers import BUILTIN_FORMATS, is_date_format

        is_date_by_format_id = {format_id: is_date_format(code) for format_id, code in BUILTIN_FORMATS.items()}
        date_style_mask: list[bool] = []
        for member_name in self._find_related_members(self._main_member, "styles").values():
            for tag, attributes, _ in self._scan_metadata(member_name, {"numFmt", "xf", "cellStyleXfs"}, "cellXfs"):
                format_id = int(attributes.get("numFmtId", 0))
                if tag == "numFmt":
                    is_date_by_format_id[format_id] = is_date_format(attributes["formatCode"][:255])
                elif tag == "xf":
                    date_style_mask.append(is_date_by_format_id.get(format_id, False))
                else:  # The preceding elements were named styles, which the style indices of cells exclude.
                    date_style_mask = []
        return {index for index, is_date in enumerate(date_style_mask) if is_date}

    def _find_related_members(self, member_name: str, relationship_type: str) -> dict[str, str]:
        """Return the targets of the relationships of `member_name` with `relationship_type`, by relationship id."""
        directory, file_name = posixpath.split(member_name)
        relationships = self._scan_metadata(posixpath.join(directory, "_rels", f"{file_name}.rels"), {"Relationship"})
        return {
            attributes["Id"]: posixpath.normpath(posixpath.join(directory, attributes["Target"])).lstrip("/")
            for _, attributes, _ in relationships
            if attributes["Type"].endswith(f"/{relationship_type}")
        }

    def _scan_metadata(self, member_name: str, tags: set[str], stop_tag: str = "") -> Iterator[_Element]:
        """Scan a member that describes the workbook's structure. Its size is limited, since it stays in memory."""
        size = self._archive.getinfo(member_name).file_size
        limits.check_limit(size, limits.MAX_RECORD_LENGTH, "bytes of styles, worksheet names or relationships")
        return self._scanner.iter_elements(member_name, tags, stop_tag)


class _XmlScanner:
    """Parses the XML members of `archive` within one shared tag limit, which grows with `file_size`."""

    def __init__(self, archive: ZipFile, file_size: int) -> None:
        self._archive = archive
        self._max_tag_count = max(file_size * limits.MAX_XML_TAGS_PER_BYTE, limits.BASE_XML_TAG_LIMIT)
        self._tag_count = 0

    def iter_elements(
        self,
        member_name: str,
        tags: set[str],
        stop_tag: str = "",
        on_progress: Callable[[float], None] = lambda fraction: None,
    ) -> Iterator[_Element]:
        """Yield the elements of `member_name` that have one of `tags`, in end-tag order, until `stop_tag` ends."""
        collector, member_size = _ElementCollector(tags | {stop_tag}), self._archive.getinfo(member_name).file_size
        gap_size = 0
        with self._archive.open(member_name) as stream:
            while block := stream.read(_BLOCK_SIZE):
                on_progress(stream.tell() / member_size)
                self._tag_count += block.count(b"<")
                limits.check_limit(self._tag_count, self._max_tag_count, "XML tags for a workbook of its size")
                elements = collector.feed(block, is_last=stream.tell() == member_size)
                gap_size = 0 if elements else gap_size + len(block)
                limits.check_limit(gap_size, limits.MAX_XML_GAP_BYTES, "bytes of XML in one cell, or between two")
                for element in elements:
                    if element[0] == stop_tag:
                        return
                    yield element


class _ElementCollector:
    """An incremental XML parser that collects the elements with one of `tags`."""

    def __init__(self, tags: set[str]) -> None:
        self._tags = tags
        self._element_stack: list[tuple[str, dict[str, str]]] = [("", {})]
        self._text_chunks: list[str] = []
        self._elements: list[_Element] = []
        self._interned_names: dict[str, str] = {}
        self._parser = parser = expat.ParserCreate(intern=self._interned_names)
        parser.buffer_text = True
        parser.StartElementHandler, parser.EndElementHandler = self._on_start_tag, self._on_end_tag
        parser.CharacterDataHandler, parser.StartDoctypeDeclHandler = self._on_text, _reject_dtd

    def feed(self, block: bytes, is_last: bool) -> list[_Element]:
        """Parse `block`, and return the collected elements that end in it."""
        self._elements = []
        self._parser.Parse(block, is_last)
        limits.check_limit(len(self._element_stack), limits.MAX_NESTING_DEPTH, "levels of nesting")
        # expat retains every name that it has parsed.
        names_length = sum(map(len, self._interned_names))
        limits.check_limit(names_length, limits.MAX_XML_NAMES_LENGTH, "characters of distinct XML names")
        return self._elements

    def _on_start_tag(self, tag: str, attributes: dict[str, str]) -> None:
        self._element_stack.append((tag.rpartition(":")[2] if ":" in tag else tag, attributes))

    def _on_text(self, text: str) -> None:
        if self._element_stack[-1][0] in _VALUE_TAGS and self._element_stack[-2][0] != _PHONETIC_TAG:
            self._text_chunks.append(text)

    def _on_end_tag(self, _: str) -> None:
        tag, attributes = self._element_stack.pop()
        if tag in self._tags:
            self._elements.append((tag, attributes, "".join(self._text_chunks)))
            self._text_chunks.clear()


def _reject_dtd(*declaration: object) -> None:
    raise SoftmarginError("The workbook declares a DTD, which is not allowed; save it again.")


class _SharedStrings:
    """The string table to which cells refer by index. It consumes `strings` lazily, into `temporary_file`."""

    def __init__(self, strings: Iterator[str], temporary_file: IO[bytes]) -> None:
        self._remaining_strings, self._file = strings, temporary_file
        self._offsets = array("q", [0])

    def __getitem__(self, index: int) -> str:
        limits.check_limit(index, limits.MAX_SHARED_STRING_COUNT, "distinct strings in a workbook")
        offsets, file = self._offsets, self._file
        if 0 <= index < len(offsets) - 1:
            file.seek(offsets[index])
            return file.read(offsets[index + 1] - offsets[index]).decode()
        file.seek(offsets[-1])
        for text in self._remaining_strings:
            offsets.append(offsets[-1] + file.write(text.encode()))
            if index == len(offsets) - 2:
                return text
        raise IndexError(index)


@lru_cache(maxsize=limits.MAX_COLUMN_COUNT)
def _parse_column_index(letters: str) -> int:
    """Return the 0-based index of the column named by `letters`, such as 26 for "AA"."""
    if not re.fullmatch("[A-Z]{1,3}", letters):
        raise ValueError(letters)
    return sum((ord(letter) - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters))) - 1
