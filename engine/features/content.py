"""Content features: token n-grams and subsets of the vocabulary."""

from typing import Any

import numpy as np

from ..domain import Scale
from ..utils.ragged import SymbolSequences, concatenate_ranges, sizes_to_indptr
from .base import feature_type, setting
from .batch import AnalyzedBatch
from .ngrams import Ngrams, SymbolExtractor

_OPENING_TOKEN_COUNT = 12


@feature_type("token_unigrams")
class TokenUnigrams(Ngrams):
    title, family, column_prefix = "Token unigrams", "Content", "token unigram"
    description = "Single words and punctuation marks, in lower case: the bag of words."


@feature_type("token_bigrams")
class TokenBigrams(Ngrams):
    title, family, column_prefix = "Token bigrams", "Content", "token bigram"
    description = "Two tokens in a row, such as “not clean”."
    n = 2


@feature_type("token_trigrams")
class TokenTrigrams(Ngrams):
    title, family, column_prefix = "Token trigrams", "Content", "token trigram"
    description = "Three tokens in a row, such as “would stay again”."
    n = 3


@feature_type("opening_words")
class OpeningWords(Ngrams):
    title, family, column_prefix = "Opening words", "Content", "opening word"
    description = f"The first {_OPENING_TOKEN_COUNT} tokens, where a title or the topic usually stands."

    def get_symbol_extractor(self) -> SymbolExtractor:
        return _extract_opening_words


def _extract_opening_words(instances: AnalyzedBatch) -> SymbolSequences:
    words = instances.analysis.tokens.words
    token_counts = np.minimum(np.diff(words.indptr), _OPENING_TOKEN_COUNT)
    ids = words.ids[concatenate_ranges(words.indptr[:-1], token_counts)]
    return SymbolSequences(words.names, ids, sizes_to_indptr(token_counts))


@feature_type("core_vocabulary")
class CoreVocabulary(Ngrams):
    title, family, column_prefix = "Core vocabulary", "Content", "core word"
    description = "Words that are several times as frequent in one class as in every other. Scores count by polarity."
    requires_targets = True

    ratio: float = setting(default=3.0, title="Times as frequent", low=1.0, high=100.0)

    def select_ngrams(self, ngrams: np.ndarray, instances: AnalyzedBatch, targets: Any) -> np.ndarray:
        table, indicators = self.get_table(instances), _build_class_indicators(targets, instances.scale)
        counts = table.get_counts(ngrams, instances.rows).T @ indicators
        # Absolute counts would assign nearly every word to the largest class.
        frequencies = counts / np.maximum(table.row_totals[instances.rows] @ indicators, 1)
        *_, second_highest, highest = np.sort(np.column_stack([np.zeros(len(frequencies)), frequencies])).T
        is_discriminative = (highest > second_highest) & (highest >= self.ratio * second_highest * (1 - 1e-9))
        return np.asarray(is_discriminative & self.get_word_mask(ngrams, table))


def _build_class_indicators(targets: np.ndarray, scale: Scale | None) -> np.ndarray:
    """Return `targets` as a binary matrix of shape (instances, classes). Scores become their polarity on `scale`."""
    if targets.ndim == 2:
        return targets.astype(float)
    if targets.dtype.kind == "f" and np.ptp(targets):
        scale = scale or Scale(targets.min(), targets.max())
        targets = np.array([scale.get_polarity(score) for score in targets.tolist()])
    return np.asarray(targets[:, None] == np.unique(targets), float)
