"""Sentiment lexicons as arrays, with one lookup per distinct word instead of one per token."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress, repeat

import numpy as np

from ..serialization.registry import serializable
from ..utils.ragged import SymbolSequences

WORD_CLASSES = ("noun", "verb", "adjective", "adverb")
QUANTIZATION_STEPS, MISSING_SCORE = 200, 255
"""A sense score in [0, 1] is stored as one byte: a multiple of `1 / QUANTIZATION_STEPS`, or `MISSING_SCORE`."""

_WORD_CLASS_BY_TAG_PREFIX = {"NN": 0, "VB": 1, "JJ": 2, "RB": 3}
_INFLECTION_RULES = (
    # A suffix, its possible replacements in the lemma, and the indices of the word classes that take it.
    ("s", ("",), [0, 1]),
    ("es", ("",), [0, 1]),
    ("ies", ("y",), [0, 1]),
    ("ed", ("e", ""), [1]),
    ("ied", ("y",), [1]),
    ("ing", ("e", ""), [1]),
    ("er", ("e", ""), [2]),
    ("est", ("e", ""), [2]),
)


@dataclass(frozen=True, eq=False)
class _WordTable:
    words: list[str]
    table: np.ndarray
    """One row per entry of `words`, and a last row for out-of-vocabulary words."""

    @cached_property
    def _row_by_word(self) -> dict[str, int]:
        return dict(zip(self.words, range(len(self.words)), strict=True))

    def get_rows(self, words: Sequence[str]) -> np.ndarray:
        rows = np.fromiter(map(self._row_by_word.get, words, repeat(-1)), np.int32, len(words))
        return self.table.take(rows, axis=0)


@serializable("opinion lexicon")
class OpinionLexicon(_WordTable):
    """`table` has two columns: the VADER valence, and the polarity in Hu and Liu's word lists."""


@serializable("sense lexicon")
class SenseLexicon(_WordTable):
    """SentiWordNet. `table` has the shape (words, `WORD_CLASSES`, 4).

    The last axis is the positivity and negativity of the first sense, then those of the mean over all senses.
    """

    def get_token_scores(self, words: SymbolSequences, tags: SymbolSequences) -> np.ndarray:
        """Return the four scores of each token of `words` for the word class of its tag, or NaN if it has no entry."""
        class_indices = np.array([_WORD_CLASS_BY_TAG_PREFIX.get(tag[:2], -1) for tag in tags.names]).take(tags.ids)
        word_scores = self.get_word_scores(words.names).reshape(-1, 4)
        padded_scores = np.append(word_scores, np.full((1, 4), np.nan, np.float32), axis=0)
        rows = np.where(class_indices < 0, -1, words.ids * len(WORD_CLASSES) + class_indices)
        return np.asarray(padded_scores.take(rows, axis=0))

    def get_word_scores(self, words: Sequence[str]) -> np.ndarray:
        """Return the dequantized entries of `words`, with NaN for missing scores."""
        entries = self._get_entries(words)
        return np.where(entries == MISSING_SCORE, np.float32("nan"), entries / np.float32(QUANTIZATION_STEPS))

    def get_word_classes(self, words: Sequence[str]) -> tuple[list[str], np.ndarray]:
        """Return the names of all word class combinations, such as "noun, verb", and the index for each of `words`."""
        bits = 1 << np.arange(len(WORD_CLASSES))
        names = [", ".join(compress(WORD_CLASSES, bitmask & bits)) or "none" for bitmask in range(bits.sum() + 1)]
        return names, (self._get_entries(words)[:, :, 0] != MISSING_SCORE) @ bits

    def _get_entries(self, words: Sequence[str]) -> np.ndarray:
        """Return the rows of `words`, falling back to the lemma for word classes that the inflected form lacks."""
        entries = self.get_rows(words)
        suffixes = tuple(suffix for suffix, _, _ in _INFLECTION_RULES)
        inflected_words = [(row, word) for row, word in enumerate(words) if word.endswith(suffixes) and len(word) > 3]
        for suffix, replacements, class_indices in _INFLECTION_RULES:
            stem_by_row = {row: word[: -len(suffix)] for row, word in inflected_words if word.endswith(suffix)}
            cells = np.fromiter(stem_by_row, int)[:, None], np.array(class_indices)
            for replacement in replacements:
                lemma_entries = self.get_rows([stem + replacement for stem in stem_by_row.values()])[:, class_indices]
                current_entries: np.ndarray = entries[cells]
                is_missing: np.ndarray = current_entries == MISSING_SCORE
                current_entries = np.where(is_missing, lemma_entries, current_entries)
                entries[cells] = current_entries
        return entries
