"""Splits a text into chunks for layout, and maps its code point offsets to Qt's UTF-16 offsets within a chunk."""

from collections.abc import Iterator

from ....engine.editing.word_boundaries import WordBoundaries
from ....engine.utils.text_offsets import Utf16Converter

MAX_CHUNK_LENGTH = 4000
_MAX_PARAGRAPH_COUNT = 5000
_WORD_JOINER, _LINE_SEPARATOR = "\u2060", "\u2028"
_DISPLAY_REPLACEMENTS = {
    **dict.fromkeys([*range(0x20), *range(0x7F, 0xA0), 0xFFFC, 0xFFFE, 0xFFFF], "\ufffd"),
    **dict.fromkeys(map(ord, "\n\r\v\f\x85\u2029"), _LINE_SEPARATOR),
    0x09: "\t",
    0xFEFF: _WORD_JOINER,
}


class TextChunk:
    """`text[start:end]` as passed to Qt. Replacements are one-to-one, so that only UTF-16 shifts the offsets."""

    def __init__(self, text: str, start: int, end: int) -> None:
        self.start, self.end = start, end
        substring = text[start:end].rstrip().replace("\r\n", _WORD_JOINER + "\n")
        self.display_text = substring.translate(_DISPLAY_REPLACEMENTS)
        self._converter = Utf16Converter(self.display_text)

    def to_utf16_offset(self, offset: int) -> int:
        """Map the code point `offset` in the whole text to the nearest UTF-16 offset in `display_text`."""
        return self._converter.to_utf16(min(max(offset - self.start, 0), len(self.display_text)))

    def from_utf16_offset(self, utf16_offset: int) -> int:
        """Map `utf16_offset` in `display_text` to a code point offset in the whole text."""
        return self.start + self._converter.from_utf16(utf16_offset)


def compute_paragraph_starts(text: str) -> list[int]:
    """Return the start offsets of the chunks of `text`: one per line, but at most about `_MAX_PARAGRAPH_COUNT`."""
    min_length = min(len(text) // _MAX_PARAGRAPH_COUNT, MAX_CHUNK_LENGTH // 2)
    starts = [0]
    while True:
        start = starts[-1]
        end = text.find("\n", start + min_length, start + MAX_CHUNK_LENGTH) + 1 or _find_chunk_end(
            text, start, len(text)
        )
        if end >= len(text):
            return starts
        starts.append(end)


def compute_row_starts(text: str, segment_starts: list[int]) -> list[int]:
    """Return the start offsets of the chunks of `text` if each element of `segment_starts` begins a row."""
    starts = sorted({0, *segment_starts[1:]})
    split_offsets = [
        offset
        for start, end in zip(starts, [*starts[1:], len(text)], strict=True)
        if end - start > MAX_CHUNK_LENGTH
        for offset in _iter_split_offsets(text, start, end)
    ]
    return sorted(starts + split_offsets)


def _iter_split_offsets(text: str, start: int, end: int) -> Iterator[int]:
    while (start := _find_chunk_end(text, start, end)) < end:
        yield start


def _find_chunk_end(text: str, start: int, end: int) -> int:
    """Return the end of a chunk within `MAX_CHUNK_LENGTH`, preferring sentence, word, then grapheme boundaries."""
    max_end = start + MAX_CHUNK_LENGTH
    if end <= max_end:
        return end
    for separator in (". ", "。", " "):
        if (offset := text.rfind(separator, start + MAX_CHUNK_LENGTH // 2, max_end)) >= 0:
            return offset + len(separator)
    grapheme = WordBoundaries(text, by_character=True).find_next(max_end)
    return min(grapheme[0], max_end) if grapheme else max_end
