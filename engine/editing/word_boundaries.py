"""Word and grapheme boundaries near an offset. Only a bounded window is tokenized, so the text length is irrelevant."""

from collections.abc import Iterator
from dataclasses import dataclass

import regex

from ..domain import SpanOffsets

_WINDOW_RADIUS = 200
_NON_SPACE = regex.compile(r"[^\s\x1c-\x1f]")
_NON_SPACE_REVERSE = regex.compile(r"(?r)[^\s\x1c-\x1f]")
_NON_SPACE_RUN = regex.compile(r"[^\s\x1c-\x1f]*")
_NON_SPACE_RUN_REVERSE = regex.compile(r"(?r)[^\s\x1c-\x1f]*")
_CAPITALIZED_WORDS = regex.compile(r"\b\p{Lu}[\p{L}\p{M}]+(?P<next_word>[ -]\p{Lu}[\p{L}\p{M}]+)*")
_SENTENCE_START = regex.compile(r"(?r)[.!?\n]\W{0,5}")
_GRAPHEME = regex.compile(r"\X")


@dataclass(frozen=True)
class WordBoundaries:
    """The words of `text`: the tokens used in training or, if `by_character` is true, grapheme clusters."""

    text: str
    by_character: bool = False

    def find_next(self, offset: int) -> SpanOffsets | None:
        """Return the first word that ends after `offset`."""
        match = _NON_SPACE.search(self.text, offset)
        return self._find_word_at(match.start()) if match else None

    def find_previous(self, offset: int) -> SpanOffsets | None:
        """Return the last word that starts before `offset`."""
        match = _NON_SPACE_REVERSE.search(self.text, 0, offset)
        return self._find_word_at(match.start()) if match else None

    def snap_range(self, first_offset: int, second_offset: int) -> SpanOffsets | None:
        """Return the range of the words that overlap the range between two offsets, or None if it is blank."""
        start, end = sorted((first_offset, second_offset))
        first_word, last_word = self.find_next(start), self.find_previous(end)
        if first_word and last_word and start < end and first_word[0] < end and last_word[1] > start:
            return first_word[0], last_word[1]
        return None

    def find_next_name(self, offset: int) -> SpanOffsets | None:
        """Return the first run of capitalized words from `offset`, skipping single words that start a sentence."""
        for match in _CAPITALIZED_WORDS.finditer(self.text, offset):
            if match["next_word"] or (match.start() and not _SENTENCE_START.match(self.text, 0, match.start())):
                return self.snap_range(*match.span())
        return None

    def _find_word_at(self, offset: int) -> SpanOffsets:
        start = _NON_SPACE_RUN_REVERSE.match(self.text, max(offset - _WINDOW_RADIUS, 0), offset).start()
        end = _NON_SPACE_RUN.match(self.text, offset, offset + _WINDOW_RADIUS).end()
        for word_end in self._iter_word_ends(start, end):
            if word_end > offset:
                return start, word_end
            start = word_end
        return start, end

    def _iter_word_ends(self, start: int, end: int) -> Iterator[int]:
        window = self.text[start:end]
        grapheme_ends = [start + match.end() for match in _GRAPHEME.finditer(window)]
        if self.by_character:
            return iter(grapheme_ends)
        from ..analysis.token_patterns import TOKEN_PATTERN  # Deferred: importing numpy would slow GUI startup.

        token_ends = {start + match.end() - 1 for match in TOKEN_PATTERN.finditer(f" {window} ")}
        return (grapheme_end for grapheme_end in grapheme_ends if grapheme_end in token_ends)
