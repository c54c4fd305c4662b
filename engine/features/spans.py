"""Features of short spans and of span pairs."""

from collections.abc import Sequence
from dataclasses import field
from typing import Any

import numpy as np

from ..analysis.token_patterns import compute_word_shapes
from ..utils.ragged import SymbolSequences, factorize, sizes_to_indptr
from .base import FeatureType, feature_type
from .batch import AnalyzedBatch
from .ngrams import Ngrams, SymbolExtractor

_EDGE_POSITIONS = {"first word": 0, "second word": 1, "last but one word": -2, "last word": -1}


def _extract_edge_words(instances: AnalyzedBatch) -> SymbolSequences:
    """Return one symbol per combination of edge position and word."""
    words, positions = instances.analysis.tokens.words, np.array(list(_EDGE_POSITIONS.values()))
    edge_names, edge_count = list(_EDGE_POSITIONS), len(_EDGE_POSITIONS)
    starts, ends = words.indptr[:-1, None], words.indptr[1:, None]
    token_indices = np.where(positions >= 0, starts, ends) + positions
    is_in_text = (starts <= token_indices) & (token_indices < ends)
    token_codes = words.ids[token_indices[is_in_text]] * edge_count + is_in_text.nonzero()[1]
    codes, ids = np.unique(token_codes, return_inverse=True)
    names = [f'{edge_names[code % edge_count]} "{words.names[code // edge_count]}"' for code in codes.tolist()]
    return SymbolSequences(names, ids, sizes_to_indptr(is_in_text.sum(axis=1)))


@feature_type("edge_words")
class EdgeWords(Ngrams):
    title, family, column_prefix = "Edge words", "Spans", "edge word"
    description = "The first two and the last two tokens, where words such as “because” and “but” stand."

    def get_symbol_extractor(self) -> SymbolExtractor:
        return _extract_edge_words

    def format_names(self, symbols: Sequence[str], ngrams: np.ndarray) -> list[str]:
        return [symbols[symbol_id] for symbol_id in ngrams[:, 0].tolist()]


def _extract_word_shapes(instances: AnalyzedBatch) -> SymbolSequences:
    tokens = instances.analysis.tokens
    names, ids = factorize(compute_word_shapes(tokens.types))
    return SymbolSequences(names, ids.take(tokens.ids), tokens.indptr)


@feature_type("word_shapes")
class WordShapes(Ngrams):
    title, family, column_prefix = "Word shapes", "Spans", "word shape"
    description = "The pattern of capitals, small letters and digits in each token, by which unknown names show."

    def get_symbol_extractor(self) -> SymbolExtractor:
        return _extract_word_shapes


@feature_type("pair_facts")
class PairAttributes(FeatureType):
    title, family = "Direction and span types", "Spans"
    description = "For a relation: whether its source comes first, and the labels of its two entities."

    facts_: list[list[str]] = field(default_factory=list)
    """The attribute name and the value of each one-hot column."""

    def learn(self, instances: AnalyzedBatch, targets: Any) -> None:
        attributes = instances.categorical_attributes.items()
        self.facts_ = [[name, value] for name, values in attributes for value in np.unique(values).tolist() if value]

    def values(self, instances: AnalyzedBatch) -> np.ndarray:
        indicators = np.array([instances.categorical_attributes[name] == value for name, value in self.facts_], float)
        return indicators.reshape(len(self.facts_), len(instances)).T

    def names(self) -> list[str]:
        return [f"{name} {value}" for name, value in self.facts_]
