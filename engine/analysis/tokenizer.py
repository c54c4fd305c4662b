"""Batch tokenization into flat arrays."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np
from numpy.typing import DTypeLike

from ..utils.ragged import (
    Segments,
    SymbolSequences,
    compact_ids,
    concatenate_ranges,
    factorize,
    get_group_indices,
    sizes_to_indptr,
    take_groups,
)
from .token_patterns import TOKEN_PATTERN, normalize_token

_IS_SPACE = np.array([chr(code_point).isspace() for code_point in range(0x3002)])  # U+3000 is the last whitespace.
_TERMINATORS = frozenset(".!?…。！？؟।")
_CLOSING_PUNCTUATION = frozenset(")]}”’»」』）")
_QUOTES = frozenset("\"'")


@dataclass(frozen=True, eq=False)
class Tokens:
    """The tokens of `texts`, of which text `i` has `indptr[i]:indptr[i + 1]`.

    Lexical properties are computed once per type, not once per token.
    """

    texts: Sequence[str]
    types: list[str]
    """The distinct token strings, case-sensitive."""
    ids: np.ndarray
    """For each token, its index in `types`."""
    indptr: np.ndarray

    def __len__(self) -> int:
        return len(self.ids)

    def get_tokens(self, text_index: int) -> list[str]:
        return SymbolSequences(self.types, self.ids, self.indptr).of(text_index)

    def map_types(self, function: Callable[[str], object], dtype: DTypeLike = bool) -> np.ndarray:
        """Return `function(token)` for each token as an array of `dtype`, calling it once per type."""
        return np.asarray(np.fromiter(map(function, self.types), dtype, len(self.types)).take(self.ids))

    @cached_property
    def lowercase_types(self) -> tuple[list[str], np.ndarray]:
        """The distinct lowercase strings, and for each of `types` its index among them."""
        return factorize(map(normalize_token, self.types))

    @cached_property
    def words(self) -> SymbolSequences:
        """The tokens in lowercase."""
        names, ids = self.lowercase_types
        return SymbolSequences(names, ids.take(self.ids), self.indptr)

    @cached_property
    def text_indices(self) -> np.ndarray:
        """For each token, the index of its text."""
        return get_group_indices(self.indptr)

    @cached_property
    def lengths(self) -> np.ndarray:
        return self.map_types(len, np.int32)

    @cached_property
    def starts(self) -> np.ndarray:
        """For each token, its character offset in its text."""
        starts: np.ndarray = (self._global_starts - self._text_offsets[self.text_indices]).astype(np.int32)
        return starts

    @cached_property
    def ends(self) -> np.ndarray:
        ends: np.ndarray = self.starts + self.lengths
        return ends

    @cached_property
    def has_no_leading_space(self) -> np.ndarray:
        """Whether each token starts where the previous one ends."""
        mask = np.zeros(len(self), bool)
        mask[1:] = np.diff(self._global_starts) == self.lengths[:-1]
        return mask

    @cached_property
    def sentences(self) -> Segments:
        """English sentences, split after a terminator and its closing punctuation, and at `line_starts`."""
        is_terminator = self.map_types(_TERMINATORS.issuperset)
        is_closing_quote = self.map_types(_QUOTES.__contains__) & self.has_no_leading_space
        is_closing = self.map_types(_CLOSING_PUNCTUATION.__contains__) | is_closing_quote
        is_separator_or_emoticon = self.map_types(lambda token: token in ",;" or (token[0] in ":;" and len(token) > 1))
        is_trailing = is_terminator | is_closing | is_separator_or_emoticon
        is_trailing[self.indptr[:-1][np.diff(self.indptr) > 0]] = False
        last_non_closing = np.maximum.accumulate(np.where(is_closing & is_trailing, 0, np.arange(len(self))))
        start_mask = np.zeros(len(self), bool)
        start_mask[1:] = is_terminator[last_non_closing[:-1]] & ~is_trailing[1:]
        return Segments.from_start_mask(start_mask | self.line_starts, self.indptr)

    @property
    def line_starts(self) -> np.ndarray:
        """Whether each token follows a blank line, or follows a line break and does not start in lowercase."""
        newline_offsets = np.flatnonzero(self._get_code_points() == ord("\n"))
        next_tokens = np.searchsorted(self._global_starts, newline_offsets)
        newline_counts = np.bincount(next_tokens, minlength=len(self) + 1)[:-1]
        return np.asarray(newline_counts > self.map_types(lambda token: token[0].islower()))

    def find_token_ranges(
        self, text_indices: np.ndarray, starts: np.ndarray, ends: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the half-open ranges of the tokens that overlap the character ranges `starts:ends` of those texts."""
        text_offsets = self._text_offsets[text_indices]
        token_starts = np.searchsorted(self._global_starts + self.lengths, text_offsets + starts, "right")
        return token_starts, np.searchsorted(self._global_starts, text_offsets + ends)

    def select_texts(self, text_indices: np.ndarray) -> Tokens:
        """Return the tokens of the texts at `text_indices`, without the unused types."""
        token_indices, indptr = take_groups(self.indptr, text_indices)
        used_type_ids, ids = compact_ids(self.ids[token_indices])
        texts = [self.texts[index] for index in text_indices]
        return Tokens(texts, [self.types[type_id] for type_id in used_type_ids], ids, indptr)

    def _get_code_points(self) -> np.ndarray:
        """Return the code points of `texts`, joined by spaces."""
        return np.frombuffer(" ".join(self.texts).encode("utf-32-le", "surrogatepass"), np.uint32)

    @cached_property
    def _text_offsets(self) -> np.ndarray:
        """Each text's offset in the joined texts."""
        return sizes_to_indptr([len(text) + 1 for text in self.texts])

    @cached_property
    def _global_starts(self) -> np.ndarray:
        """Each token's offset in the joined texts. The tokens contain all non-whitespace characters, in order."""
        non_space_offsets = np.flatnonzero(~_IS_SPACE.take(self._get_code_points(), mode="clip"))
        return np.asarray(non_space_offsets.take(sizes_to_indptr(self.lengths)[:-1]))


def tokenize(texts: Sequence[str], *, whitespace_only: bool = False) -> Tokens:
    """Split `texts` at whitespace and then, unless `whitespace_only`, with `TOKEN_PATTERN`.

    The pattern is the slow step, so it runs once per distinct whitespace-delimited chunk.
    """
    chunk_counts: list[int] = []

    def split_texts() -> Iterator[list[str]]:
        for text in texts:
            text_chunks = text.split()
            chunk_counts.append(len(text_chunks))
            yield text_chunks

    chunks, chunk_ids = factorize(chain.from_iterable(split_texts()))
    if whitespace_only or not chunks:
        return Tokens(texts, chunks, chunk_ids, sizes_to_indptr(chunk_counts))
    # With the default of `concurrent`, every match releases and reacquires the GIL.
    matches = TOKEN_PATTERN.findall(f" {' '.join(chunks)} ", concurrent=False)
    (_space, *types), match_ids = factorize(matches)
    space_indices = np.flatnonzero(match_ids == 0)
    token_counts = (np.diff(space_indices) - 1).take(chunk_ids)
    ids = (match_ids - 1).take(concatenate_ranges(space_indices.take(chunk_ids) + 1, token_counts))
    return Tokens(texts, types, ids, sizes_to_indptr(token_counts)[sizes_to_indptr(chunk_counts)])
