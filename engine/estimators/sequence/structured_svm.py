"""A structured SVM: a sentence's gold tags must outscore every other valid tag sequence by their Hamming distance.

It is optimized by averaged minibatch subgradient descent on the hinge loss, as in Pegasos.

scikit-learn has no structured SVM. A per-token `LinearSVC` is about as accurate, but it solves four binary problems per
label, which takes several times as long with many labels or with dense encoder vectors.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from ...analysis.window_classifier import DISABLED_CLASS_BIAS
from ...domain import Progress
from ...utils.ragged import take_groups
from .decoding import decode_spans, find_candidate_tokens, group_contiguous_tokens
from .tagger import build_tag_similarity_matrix
from .vectorizer import TokenVectors

_TOKENS_PER_BATCH = 600
_MIN_BATCH_COUNT = 12
_DAMPING_FREQUENCY = 1 / 200  # The fraction of tokens above which a feature's learning rate decreases markedly.
_PRIOR_DAMPING_TOKEN_COUNT = 2500  # Above it, the learning rate of the prior's columns decreases in proportion.
_DROPOUT_RATE = 0.3  # Dropout shifts weight to context features, which unseen names depend on.
_VECTOR_NORM = 4.0  # Gives a token's vector about the same influence as its sparse features.


class _Batch(NamedTuple):
    token_indices: np.ndarray
    indptr: np.ndarray


@dataclass(frozen=True)
class TrainingSequences:
    """Training tokens, grouped into sentences by `indptr`."""

    indptr: np.ndarray
    feature_indices: np.ndarray
    """An array of shape (templates, tokens). The index `feature_count` denotes an out-of-vocabulary feature."""
    feature_count: int
    vectors: TokenVectors | None
    vector_rows: np.ndarray
    """The row of each token in `vectors`."""
    prior_weights: np.ndarray
    """Fixed weights of the last columns of `vectors`, to which the learned weights are added."""
    tags: np.ndarray
    token_weights: np.ndarray
    """The cost of an error at each token, which is 0 if its tag is unknown."""
    negative_mask: np.ndarray
    """An array of shape (tokens, labels): whether a tag of that label can be a negative example for that token."""

    def iter_batches(self, rng: np.random.Generator) -> Iterator[_Batch]:
        order = rng.permutation(len(self.indptr) - 1)
        batch_count = min(len(order), max(_MIN_BATCH_COUNT, len(self.tags) // _TOKENS_PER_BATCH))
        for sentence_indices in np.array_split(order, batch_count):
            yield _Batch(*take_groups(self.indptr, sentence_indices))


class Solution(NamedTuple):
    """The averaged weights, before multiplication by the tag similarity matrix."""

    weights: np.ndarray
    vector_weights: np.ndarray | None


def fit_structured_svm(
    sequences: TrainingSequences, cost: float, epoch_count: int, seed: int, progress: Progress
) -> Solution:
    """Run `epoch_count` epochs over `sequences`, with `cost` as the SVM's C."""
    rng = np.random.default_rng(seed)
    batches = list(sequences.iter_batches(rng))
    order = np.concatenate([rng.permutation(len(batches)) for _ in range(epoch_count)])
    # The weights at a step are the sum of all previous subgradients, times `cost / (1 + elapsed epochs)`.
    scales = (cost / (1 + np.arange(len(order)) / len(batches))).astype(np.float32)
    is_averaged = np.arange(len(order)) >= len(order) // 3
    averaging_factors = np.cumsum((scales * is_averaged / is_averaged.sum())[::-1], dtype=np.float32)[::-1]
    optimizer = _Optimizer(sequences, rng)
    with threadpool_limits(1):  # The matrix products are too small to offset the synchronization overhead.
        for step in progress.track_items("Learning entities", range(len(order))):
            optimizer.update_weights(batches[order[step]], scales[step], averaging_factors[step])
    vector_weights = None if sequences.vectors is None else optimizer.averaged_vector_weights * _VECTOR_NORM
    return Solution(optimizer.averaged_weights[:-1], vector_weights)


class _Optimizer:
    def __init__(self, sequences: TrainingSequences, rng: np.random.Generator) -> None:
        self._sequences, self._rng = sequences, rng
        self._label_count = sequences.negative_mask.shape[1]
        self._tag_similarity = build_tag_similarity_matrix(self._label_count)
        tag_count, row_count = len(self._tag_similarity), sequences.feature_count + 1
        # A frequent feature is updated many times per batch, so an undamped learning rate would overshoot.
        feature_counts = np.asarray(sum(np.bincount(row, minlength=row_count) for row in sequences.feature_indices))
        damping = 1 + feature_counts / (_DAMPING_FREQUENCY * len(sequences.tags))
        self._learning_rates = (damping**-0.5).astype(np.float32)
        self._learning_rates[-1] = 0
        dimension = 0 if sequences.vectors is None else sequences.vectors.shape[1]
        # The prior's column for O is close to 1 for most tokens, so it overshoots like a frequent feature.
        self._vector_learning_rates = np.ones((dimension, 1), np.float32)
        prior_start = dimension - len(sequences.prior_weights)
        self._vector_learning_rates[prior_start:] = min(1, _PRIOR_DAMPING_TOKEN_COUNT / len(sequences.tags))
        self._update_sums, self.averaged_weights = np.zeros((2, row_count, tag_count), np.float32)
        self._vector_update_sums, self.averaged_vector_weights = np.zeros((2, dimension, tag_count), np.float32)

    def update_weights(self, batch: _Batch, scale: np.float32, averaging_factor: np.float32) -> None:
        """Apply the subgradient of `batch`.

        `scale` converts the update sums to the current weights. `averaging_factor` is the coefficient of this update in
        the average over all later weights.
        """
        tag_count = len(self._tag_similarity)
        feature_indices, dimension_scales = self._sample_dropout(batch)
        vectors, prior_weights = self._read_vectors(batch), self._sequences.prior_weights
        raw_scores = vectors @ (self._vector_update_sums * dimension_scales)
        for row in feature_indices:
            raw_scores += self._update_sums.take(row, axis=0)
        scores = raw_scores @ (self._tag_similarity * (scale / (1 - _DROPOUT_RATE)))
        if len(prior_weights):
            scores += vectors[:, -len(prior_weights) :] @ prior_weights
        gold_tags = self._sequences.tags[batch.token_indices]
        token_weights = self._sequences.token_weights[batch.token_indices]
        predicted_tags = self._decode_loss_augmented(batch, scores, gold_tags, token_weights > 0)
        errors = np.flatnonzero((predicted_tags != gold_tags) & (token_weights > 0))
        tokens, tags = np.tile(errors, 2), np.append(gold_tags[errors], predicted_tags[errors])
        signed_weights = np.append(token_weights[errors], -token_weights[errors]) / np.float32(1 - _DROPOUT_RATE)

        flat_indices = (feature_indices[:, tokens].astype(np.int64) * tag_count + tags).ravel()
        updates = (self._learning_rates.take(feature_indices[:, tokens]) * signed_weights).ravel()
        np.add.at(self._update_sums.ravel(), flat_indices, updates)
        np.add.at(self.averaged_weights.ravel(), flat_indices, updates * averaging_factor)
        vector_update = vectors[tokens].T @ ((tags[:, None] == np.arange(tag_count)) * signed_weights[:, None])
        vector_update *= dimension_scales * self._vector_learning_rates
        self._vector_update_sums += vector_update
        self.averaged_vector_weights += vector_update * averaging_factor

    def _sample_dropout(self, batch: _Batch) -> tuple[np.ndarray, np.ndarray]:
        """Return the feature indices of `batch` without random templates, and scales that drop random dimensions."""
        feature_indices = self._sequences.feature_indices.take(batch.token_indices, axis=1)
        feature_indices = feature_indices[self._rng.random(len(feature_indices)) > _DROPOUT_RATE]
        keep_mask = self._rng.random((len(self._vector_update_sums), 1)) > _DROPOUT_RATE
        return feature_indices, keep_mask * np.float32(_VECTOR_NORM)

    def _read_vectors(self, batch: _Batch) -> np.ndarray:
        if self._sequences.vectors is None:
            return np.zeros((len(batch.token_indices), 0), np.float32)
        return self._sequences.vectors[self._sequences.vector_rows[batch.token_indices]]

    def _decode_loss_augmented(
        self, batch: _Batch, scores: np.ndarray, gold_tags: np.ndarray, supervised_mask: np.ndarray
    ) -> np.ndarray:
        """Return the valid tag sequence that maximizes `scores` plus the Hamming loss within `supervised_mask`."""
        scores[np.arange(len(gold_tags)), gold_tags] -= supervised_mask
        gains = scores[:, 1:] - scores[:, :1]
        if not (negative_mask := self._sequences.negative_mask[batch.token_indices]).all():
            gains[~np.tile(negative_mask, 4)] = DISABLED_CLASS_BIAS
        candidates = find_candidate_tokens(gains.max(axis=1))
        spans = decode_spans(gains[candidates], group_contiguous_tokens(candidates, batch.indptr))
        rows, span_tags = spans.encode_tags(self._label_count)
        tags = np.zeros(len(gold_tags), np.int64)
        tags[candidates[rows]] = span_tags
        return tags
