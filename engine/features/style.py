"""Stylometric features, which are largely independent of the topic."""

from typing import Any

import numpy as np

from ..utils.ragged import SymbolSequences, compact_ids, sizes_to_indptr
from .base import FeatureType, feature_type, setting
from .batch import AnalyzedBatch
from .ngrams import Ngrams, SymbolExtractor

_RATIO_UNITS = (
    ("token", "text"),
    ("clause", "text"),
    ("sentence", "text"),
    ("token", "clause"),
    ("token", "sentence"),
    ("clause", "sentence"),
)


def _extract_tags(instances: AnalyzedBatch) -> SymbolSequences:
    return instances.analysis.tags


def _extract_phrase_types(instances: AnalyzedBatch) -> SymbolSequences:
    return instances.analysis.phrase_types


def _extract_characters(instances: AnalyzedBatch) -> SymbolSequences:
    texts = [" ".join(text.lower().split()) for text in instances.analysis.texts]
    code_points, ids = compact_ids(np.frombuffer("".join(texts).encode("utf-32-le", "surrogatepass"), np.int32))
    return SymbolSequences(list(map(chr, code_points)), ids, sizes_to_indptr(list(map(len, texts))))


class _TagNgrams(Ngrams):
    family, english_only = "Style", True

    def get_symbol_extractor(self) -> SymbolExtractor:
        return _extract_tags


class _PhraseNgrams(Ngrams):
    family, english_only = "Style", True

    def get_symbol_extractor(self) -> SymbolExtractor:
        return _extract_phrase_types


@feature_type("pos_unigrams")
class PosUnigrams(_TagNgrams):
    title, column_prefix = "Part-of-speech unigrams", "POS unigram"
    description = "Penn Treebank tags, such as JJ for an adjective."


@feature_type("pos_bigrams")
class PosBigrams(_TagNgrams):
    title, column_prefix, n = "Part-of-speech bigrams", "POS bigram", 2
    description = "Two tags in a row, such as RB JJ for “very clean”."


@feature_type("pos_trigrams")
class PosTrigrams(_TagNgrams):
    title, column_prefix, n = "Part-of-speech trigrams", "POS trigram", 3
    description = "Three tags in a row, such as DT JJ NN for “a quiet room”."


@feature_type("phrase_unigrams")
class PhraseUnigrams(_PhraseNgrams):
    title, column_prefix = "Phrase unigrams", "phrase unigram"
    description = "Phrase types, such as NP for a noun phrase."


@feature_type("phrase_bigrams")
class PhraseBigrams(_PhraseNgrams):
    title, column_prefix, n = "Phrase bigrams", "phrase bigram", 2
    description = "Two phrase types in a row, such as NP VP for “the staff smiled”."


@feature_type("phrase_trigrams")
class PhraseTrigrams(_PhraseNgrams):
    title, column_prefix, n = "Phrase trigrams", "phrase trigram", 3
    description = "Three phrase types in a row, such as NP VP NP for “we loved the view”."


@feature_type("character_trigrams")
class CharacterTrigrams(Ngrams):
    title, family, column_prefix, n, separator = "Character trigrams", "Style", "character trigram", 3, ""
    description = "Three characters in a row. They see through endings and typing slips in any language."

    def get_symbol_extractor(self) -> SymbolExtractor:
        return _extract_characters


@feature_type("function_words")
class FunctionWords(Ngrams):
    title, family, column_prefix = "Function words", "Style", "function word"
    description = "The most frequent words of the training texts."

    max_features: int = setting(default=100, title="Number of words", low=1, high=10_000)

    def select_ngrams(self, ngrams: np.ndarray, instances: AnalyzedBatch, targets: Any) -> np.ndarray:
        return self.get_word_mask(ngrams, self.get_table(instances))


@feature_type("lexical_statistics")
class LexicalStatistics(FeatureType):
    title, family, english_only = "Lexical statistics", "Style", True
    description = "How many tokens, clauses and sentences a text has, and how long they are."

    def values(self, instances: AnalyzedBatch) -> np.ndarray:
        analysis = instances.analysis
        counts = {
            "text": np.ones(len(analysis)),
            "token": np.diff(analysis.tokens.indptr),
            "clause": np.diff(analysis.clauses.indptr),
            "sentence": np.diff(analysis.sentences.indptr),
        }
        ratios = [counts[numerator] / np.maximum(counts[denominator], 1) for numerator, denominator in _RATIO_UNITS]
        return np.take(np.column_stack(ratios), instances.rows, axis=0)

    def names(self) -> list[str]:
        return [f"{numerator}s per {denominator}" for numerator, denominator in _RATIO_UNITS]
