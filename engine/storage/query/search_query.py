"""Search syntax: every term must match a word prefix in the text, ignoring case and diacritics.

Terms are separated by whitespace or enclosed in double quotes. All other characters match literally. A term of one or
two letters matches only whole words, because nearly every text has a word with such a prefix.
"""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from functools import cache
from itertools import accumulate, takewhile

from ...domain import SpanOffsets

# Thai and Lao, Myanmar, Khmer, and Chinese and Japanese have no word separators, so each character is a token.
_UNSPACED_SCRIPTS = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2e80-\u9fff\U00020000-\U0003ffff"
_WORD_CHARACTER = rf"[^\W{_UNSPACED_SCRIPTS}]"
_SEPARATORS = r"\s\x00-\x1f\x7f"
_TOKEN_PATTERN = re.compile(rf"{_WORD_CHARACTER}+|[^{_SEPARATORS}]")
_DIACRITIC_PATTERN = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f\ufe0f]")
_TERM_PATTERN = re.compile(r'"([^"]+)"|(\S+)')
_match_word = re.compile(_WORD_CHARACTER).match
_CHUNK_LENGTH = 1000
"""Long texts are normalized in chunks: most chunks take the ASCII fast path, and other threads can run between them."""


def normalize_text(text: str) -> str:
    """Return `text` case-folded, in NFKD, without diacritics and with ASCII apostrophes."""
    if text.isascii():
        return text.lower()
    if len(text) > _CHUNK_LENGTH:
        chunks = (text[start : start + _CHUNK_LENGTH] for start in range(0, len(text), _CHUNK_LENGTH))
        return "".join(map(normalize_text, chunks))
    return _DIACRITIC_PATTERN.sub("", unicodedata.normalize("NFKD", text).casefold()).replace("’", "'")


def tokenize_text(text: str) -> list[str]:
    return _TOKEN_PATTERN.findall(normalize_text(text))


def is_prefix_phrase(phrase: list[str]) -> bool:
    """Return whether the last token of `phrase` matches as a prefix instead of as a whole word."""
    return len(phrase[-1]) > 2


def build_phrase_query(phrase: str) -> str:
    """Return a query that matches every text with `phrase`. Double quotes cannot be escaped, so they split it."""
    return " ".join(f'"{segment}"' for segment in phrase.split('"') if segment.strip())


class SearchQuery:
    """The parsed form of the user's `query`. It is falsy if it has no term."""

    def __init__(self, query: str) -> None:
        terms = (quoted_term or unquoted_term for quoted_term, unquoted_term in _TERM_PATTERN.findall(query))
        self.phrases = [phrase for term in terms if (phrase := tokenize_text(term))]
        self._patterns = [_compile_phrase(phrase) for phrase in self.phrases]

    def __bool__(self) -> bool:
        return bool(self.phrases)

    def matches_text(self, text: str) -> bool:
        """Return whether `text` contains all terms."""
        normalized_text = normalize_text(text)
        return all(pattern.search(normalized_text) for pattern in self._patterns)

    def find_offsets(self, text: str) -> list[SpanOffsets]:
        """Return the sorted offsets of each term's first match in the unnormalized `text`."""
        normalized_text = normalize_text(text) if self else ""
        matches = sorted(match.span() for pattern in self._patterns if (match := pattern.search(normalized_text)))
        if not matches or text.isascii():
            return matches
        normalized_lengths = map(cache(lambda character: len(normalize_text(character))), text)
        max_end = max(end for _, end in matches)
        offsets = list(takewhile(lambda offset: offset <= max_end, accumulate(normalized_lengths, initial=0)))
        return [
            (bisect_right(offsets, start) - 1, max(bisect_left(offsets, end), bisect_right(offsets, end) - 1))
            for start, end in matches
        ]


def _compile_phrase(phrase: list[str]) -> re.Pattern[str]:
    # The word boundary lookbehind follows its token, because a pattern with a literal prefix is searched much faster.
    token_patterns = [
        re.escape(token) + (f"(?<!{_WORD_CHARACTER}{re.escape(token)})" if _match_word(token) else "")
        for token in phrase
    ]
    is_whole_word = _match_word(phrase[-1]) and not is_prefix_phrase(phrase)
    return re.compile(f"[{_SEPARATORS}]*".join(token_patterns) + (f"(?!{_WORD_CHARACTER})" if is_whole_word else ""))
