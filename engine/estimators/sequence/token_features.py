"""The sequence tagger as a per-token linear model with named features, for inspection and explanations."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np
from scipy import sparse

from ...analysis import Analysis
from ...analysis.window_matrix import build_window_matrix
from ..base import LinearPredictor, Matrix
from .tagger import SequenceTagger, build_tag_similarity_matrix
from .vectorizer import TokenVectorizer

_GROUP_BY_ATTRIBUTE = {
    "word": "Words",
    "spelling": "Words",
    "first": "Beginnings and endings",
    "last": "Beginnings and endings",
    "shape": "Shapes",
    "tag": "Parts of speech",
}
_OTHER_GROUP, _COMBINATION_GROUP = "Other properties", "Combinations"


@dataclass(frozen=True)
class TokenFeatures:
    """The window features of `tagger`, followed by the columns of `vectorizer`."""

    tagger: SequenceTagger
    vectorizer: TokenVectorizer

    @cached_property
    def linear_predictor(self) -> LinearPredictor:
        tagger = self.tagger
        weight_blocks = [tagger.weights]
        if tagger.vector_weights is not None:
            weight_blocks.append(tagger.vector_weights @ build_tag_similarity_matrix(len(tagger.labels)))
        return LinearPredictor(np.vstack(weight_blocks), tagger.model.bias)

    @property
    def names(self) -> list[str]:
        return self.tagger.get_feature_names() + list(chain.from_iterable(self.vectorizer.names_by_group.values()))

    @property
    def group_names(self) -> list[str]:
        """The name of each feature's group, such as "Shapes"."""
        sizes = [(_get_group_name(template), size) for template, size in self._template_sizes]
        sizes += [(group, len(names)) for group, names in self.vectorizer.names_by_group.items()]
        return [group for group, size in sizes for _ in range(size)]

    @property
    def word_offset_ranges(self) -> np.ndarray:
        """For each feature, the first and last token offset of its words, or the empty range (1, 0) if it has none."""
        offset_ranges = [_get_word_offset_range(template) for template, _ in self._template_sizes]
        sizes = [size for _, size in self._template_sizes]
        return np.repeat([*offset_ranges, (1, 0)], [*sizes, self.vectorizer.dimension], axis=0)

    def find_singletons(self, analysis: Analysis, token_indices: np.ndarray) -> Iterator[tuple[int, str]]:
        """Yield the column and the unhashed name of each hashed feature at `token_indices`."""
        return self.tagger.model.vocabulary.find_singletons(analysis, token_indices)

    def build_matrix(self, analysis: Analysis, token_indices: np.ndarray) -> Matrix:
        """Return the feature matrix with one row per entry of `token_indices`."""
        window_matrix = build_window_matrix(self.tagger.model.vocabulary, analysis, token_indices)
        if not (self.vectorizer.dimension and len(token_indices)):
            return sparse.hstack(
                [window_matrix, sparse.csr_matrix((len(token_indices), self.vectorizer.dimension))], "csr"
            )
        unique_indices, rows = np.unique(token_indices, return_inverse=True)
        blocks, start = [], 0
        for chunk in self.vectorizer.iter_chunks(analysis.tokens):
            first_row, end_row = np.searchsorted(unique_indices, [start, start + len(chunk)])
            blocks.append(sparse.csr_matrix(chunk[unique_indices[first_row:end_row] - start]))
            start += len(chunk)
        return sparse.hstack([window_matrix, sparse.vstack(blocks, "csr")[rows]], "csr")

    def multiply_matrix(self, analysis: Analysis, weights: np.ndarray) -> np.ndarray:
        """Return the feature matrix of all tokens times `weights`, without materializing its dense columns."""
        window_matrix = build_window_matrix(self.tagger.model.vocabulary, analysis, np.arange(len(analysis.tokens)))
        window_weights, vector_weights = np.split(weights, [window_matrix.shape[1]])
        products: np.ndarray = window_matrix @ window_weights
        if vector_weights.any() and len(products):
            products += np.concatenate(
                [chunk @ vector_weights for chunk in self.vectorizer.iter_chunks(analysis.tokens)]
            )
        return products

    @property
    def _template_sizes(self) -> list[tuple[str, int]]:
        """Each template with its feature count."""
        vocabulary = self.tagger.model.vocabulary
        return list(zip(vocabulary.templates, map(len, vocabulary.keys), strict=True))


def _get_group_name(template: str) -> str:
    groups = {_GROUP_BY_ATTRIBUTE.get(name, _OTHER_GROUP) for name in re.findall(r"([a-z]+)\S*@", template)}
    return groups.pop() if len(groups) == 1 else _COMBINATION_GROUP


def _get_word_offset_range(template: str) -> tuple[int, int]:
    offsets = [int(offset) for offset in re.findall(r"@(\S+)", template)]
    return (min(offsets), max(offsets)) if _get_group_name(template) == _GROUP_BY_ATTRIBUTE["word"] else (1, 0)
