"""Window features as a sparse matrix. This is separate from `window_features` so that analysis does not load scipy."""

import numpy as np
from scipy import sparse

from ..utils.ragged import sizes_to_indptr
from .window_features import AttributeSource, WindowFeatureExtractor, WindowVocabulary


def build_window_matrix(
    vocabulary: WindowVocabulary, source: AttributeSource, item_indices: np.ndarray
) -> sparse.csr_matrix:
    """Return a binary matrix with one row per entry of `item_indices` and one column per feature of `vocabulary`."""
    feature_indices = WindowFeatureExtractor(vocabulary, source).build_feature_table(item_indices).T
    is_in_vocabulary = feature_indices < len(vocabulary)
    indptr = sizes_to_indptr(is_in_vocabulary.sum(axis=1))
    shape = len(item_indices), len(vocabulary)
    return sparse.csr_matrix((np.ones(indptr[-1]), feature_indices[is_in_vocabulary], indptr), shape)
