"""Detection of texts whose vocabulary differs from that of the training texts, such as texts in another language."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from ..serialization.registry import serializable
from ..utils.ragged import SymbolSequences

_MAX_COMMON_WORD_COUNT = 5000
_SAMPLE_SIZE = 2000


@serializable("familiarity", expected_coverage="usual_share")
@dataclass(frozen=True)
class OutOfDomainDetector:
    common_words: list[str]
    expected_coverage: float
    """The expected fraction of an in-domain text's words that are in `common_words`."""

    @classmethod
    def fit(cls, words: SymbolSequences, text_ids: np.ndarray) -> OutOfDomainDetector:
        """Fit on `words`, whose sequences come from the texts `text_ids`. A word of only one text is not stored."""
        sample = slice(None, None, max(1, len(text_ids) // _SAMPLE_SIZE))
        count_matrix, text_ids = _build_count_matrix(words)[sample], text_ids[sample]
        membership = csr_array((np.ones(len(text_ids), np.float32), (text_ids, np.arange(len(text_ids)))))
        alphabetic_mask = _compute_alphabetic_mask(words)
        document_frequencies = (membership @ count_matrix > 0).sum(axis=0) * alphabetic_mask
        common_ids = sorted(
            np.flatnonzero(document_frequencies > 1).tolist(),
            key=lambda word_id: (-document_frequencies[word_id], words.names[word_id]),
        )[:_MAX_COMMON_WORD_COUNT]
        # Leave-one-out estimate: a word of exactly two texts would not be common without either of them.
        coverage_mask = np.zeros(len(document_frequencies))
        coverage_mask[common_ids] = document_frequencies[common_ids] > 2
        coverage = (count_matrix @ coverage_mask).sum() / max((count_matrix @ alphabetic_mask).sum(), 1)
        return cls(sorted(words.names[word_id] for word_id in common_ids), float(coverage))

    def predict(self, words: SymbolSequences) -> np.ndarray:
        """Return whether each text has no words, or a coverage significantly below half of `expected_coverage`."""
        count_matrix = _build_count_matrix(words)
        common_mask = np.fromiter(map(self._common_word_set.__contains__, words.names), np.float32, len(words.names))
        common_counts, word_counts = count_matrix @ common_mask, count_matrix @ _compute_alphabetic_mask(words)
        return np.asarray(common_counts + np.sqrt(word_counts) / 2 <= word_counts * self.expected_coverage / 2)

    @cached_property
    def _common_word_set(self) -> frozenset[str]:
        return frozenset(self.common_words)


def _build_count_matrix(words: SymbolSequences) -> csr_array:
    """Return the word counts, with one row per sequence and one column per entry of `words.names`."""
    ones = np.ones(len(words.ids), np.float32)
    return csr_array((ones, words.ids, words.indptr), shape=(len(words.indptr) - 1, len(words.names)))


def _compute_alphabetic_mask(words: SymbolSequences) -> np.ndarray:
    return np.fromiter((name[:1].isalpha() for name in words.names), np.float32, len(words.names))
