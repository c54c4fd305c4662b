"""Conversion between code point offsets, which the engine uses, and the UTF-16 offsets of Qt and other tools."""

import re
from bisect import bisect_left

_ASTRAL_CHARACTER = re.compile("[\U00010000-\U0010ffff]")


def find_astral_offsets(text: str) -> list[int]:
    """Return the code point offsets of the characters in `text` that take two UTF-16 code units, such as emoji."""
    return [] if text.isascii() else [match.start() for match in _ASTRAL_CHARACTER.finditer(text)]


class Utf16Converter:
    """Converts the offsets of one text. An offset outside the text maps to an offset outside the text."""

    def __init__(self, text: str) -> None:
        self._astral_offsets = find_astral_offsets(text)
        self._astral_utf16_offsets = [offset + index for index, offset in enumerate(self._astral_offsets)]

    def to_utf16(self, offset: int) -> int:
        """Return the UTF-16 offset of the code point offset `offset`."""
        return offset + bisect_left(self._astral_offsets, offset)

    def from_utf16(self, utf16_offset: int) -> int:
        """Return the code point offset of `utf16_offset`."""
        return utf16_offset - bisect_left(self._astral_utf16_offsets, utf16_offset)
