"""The fitted sequence tagger, which scores the BILOU tags of each token and decodes the best valid spans."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...analysis.protocols import TokenAnalysis
from ...analysis.window_classifier import WindowModel, WindowScorer
from ...serialization.registry import serializable
from ...utils.ragged import sizes_to_indptr
from .decoding import TokenSpans, decode_spans, find_candidate_tokens, group_contiguous_tokens

_MAX_QUANTIZED_SUM = 32_000  # Below the int16 maximum of 32,767, to allow for rounding.


class PredictedSpans(NamedTuple):
    """Parallel arrays with one entry per span, sorted by text and character offset."""

    text_indices: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    labels: np.ndarray
    confidences: np.ndarray


def build_tag_similarity_matrix(label_count: int) -> np.ndarray:
    """Return the weight-sharing matrix of shape (tags, tags), based on equal labels and equal BILU prefixes."""
    labels = np.append([-1], np.tile(np.arange(label_count), 4))
    prefixes = np.append([-1], np.repeat(np.arange(4), label_count))
    same_label, same_prefix = ((ids[:, None] == ids).astype(np.float32) for ids in (labels, prefixes))
    similarities: np.ndarray = (same_label + same_prefix + same_label * same_prefix) / 3
    return similarities


@serializable("span labeller")
@dataclass(frozen=True, eq=False)
class SequenceTagger:
    """A linear BILOU tagger. Its methods require `vectors`, in chunks of consecutive tokens, if its fit had them."""

    labels: Sequence[str]
    model: WindowModel
    """The tag weights before multiplication by the tag similarity matrix, when they are still sparse."""
    vector_weights: np.ndarray | None
    """The corresponding weights of the token vectors."""
    calibration: tuple[float, float]
    """The slope and the intercept that map a span's margin to the log-odds that it is correct."""

    def __post_init__(self) -> None:
        if len(self.tags) != (expected_count := 4 * len(self.labels) + 1):
            raise ValueError(f"model has {len(self.tags)} tags; expected {expected_count} (O and four per label).")

    @property
    def tags(self) -> Sequence[str]:
        return self.model.classes

    def get_feature_names(self) -> list[str]:
        return self.model.vocabulary.get_feature_names()

    @property
    def weights(self) -> np.ndarray:
        """The effective weights, of shape (features, tags)."""
        quantized_weights, scale = self._quantized_weights
        return np.asarray(quantized_weights[:-1] * scale)

    @cached_property
    def _quantized_weights(self) -> tuple[np.ndarray, np.float32]:
        """The weights in int16, which halves the summation time, and a scale at which no token's sum overflows."""
        weights = self.model.build_dense_weights() @ build_tag_similarity_matrix(len(self.labels))
        template_weights = np.split(weights, np.cumsum([len(keys) for keys in self.model.vocabulary.keys]))
        max_sum = sum(abs(block).max(initial=0) for block in template_weights)
        scale = np.float32(max(max_sum, 1e-6) / _MAX_QUANTIZED_SUM)
        return (weights / scale).round().astype(np.int16), scale

    def predict_spans(self, analysis: TokenAnalysis, vectors: Iterable[np.ndarray] = ()) -> PredictedSpans:
        """Return the spans in `analysis`, with character offsets and calibrated confidences."""
        spans, margins = self.decode_spans(analysis, vectors)
        tokens, (slope, intercept) = analysis.tokens, self.calibration
        confidences = 0.5 + np.tanh((slope * margins + intercept) / 2) / 2
        starts, ends = tokens.starts[spans.starts], tokens.ends[spans.ends - 1]
        return PredictedSpans(tokens.text_indices[spans.starts], starts, ends, spans.labels, confidences)

    def decode_spans(self, analysis: TokenAnalysis, vectors: Iterable[np.ndarray]) -> tuple[TokenSpans, np.ndarray]:
        """Return the token spans and their margins: the mean score gap between a tag and its best alternative."""
        candidates, gains = self.score_candidates(analysis, vectors)
        spans = decode_spans(gains, group_contiguous_tokens(candidates, analysis.indptr))
        rows, tags = spans.encode_tags(len(self.labels))
        alternative_gains = gains[rows]
        tag_gains = alternative_gains[np.arange(len(rows)), tags - 1]
        alternative_gains[np.arange(len(rows)), tags - 1] = 0  # The gain of O replaces the predicted tag's.
        prefix_sums = np.append([0], np.cumsum(tag_gains - alternative_gains.max(axis=1), dtype=float))
        lengths = spans.ends - spans.starts
        return spans.remap_tokens(candidates), np.diff(prefix_sums[sizes_to_indptr(lengths)]) / lengths

    def score_candidates(self, analysis: TokenAnalysis, vectors: Iterable[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """Return the indices of the tokens that can be in a span, and the gains of their tags over O."""
        quantized_weights, scale = self._quantized_weights
        scorer = WindowScorer(self.model.vocabulary, quantized_weights, np.zeros(len(self.tags), np.int16), analysis)
        vector_scores = None
        if self.vector_weights is not None:
            vector_weights = self.vector_weights @ build_tag_similarity_matrix(len(self.labels))
            vector_scores = np.vstack([vector_weights[:0], *(chunk @ vector_weights for chunk in vectors)])

        def compute_scores(quantized_sums: np.ndarray, token_indices: np.ndarray) -> np.ndarray:
            scores: np.ndarray = quantized_sums * scale + self.model.bias
            if vector_scores is not None:
                scores += vector_scores[token_indices]
            return scores

        def compute_max_gains(quantized_sums: np.ndarray, token_indices: np.ndarray) -> np.ndarray:
            scores = compute_scores(quantized_sums, token_indices)
            return np.asarray(scores[:, 1:].max(axis=1) - scores[:, 0])

        candidates = find_candidate_tokens(scorer.map_scores(compute_max_gains))
        scores = scorer.map_scores(compute_scores, candidates)
        return candidates, scores[:, 1:] - scores[:, :1]
