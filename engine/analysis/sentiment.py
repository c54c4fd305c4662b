"""Clause sentiment in two stages: features pooled from token valences, then a classifier on those features."""

from dataclasses import dataclass

import numpy as np

from ..serialization.registry import serializable
from ..utils.ragged import Segments, get_group_indices
from .protocols import ClauseAnalysis
from .window_classifier import WindowModel

POLARITIES = ("negative", "neutral", "positive")
SENTIMENT_FEATURE_NAMES = (
    "valence",
    "strength of valence",
    "praise",
    "complaint",
    "has a positive word",
    "has a negative word",
    "length",
    "valence of the sentence",
    "valence of the clause before",
    "valence of the clause after",
    "valence of the other clauses",
)
_NEUTRAL_PSEUDO_COUNT = 3  # Shrinks the mean valence toward 0, because it is unreliable for texts with few clauses.


def discretize_flow(flow: np.ndarray) -> np.ndarray:
    """Return the index of the nearest of `POLARITIES` for each sentiment value in `flow`."""
    return np.select([flow < 0.25, flow > 0.75], [0, 2], 1)


def pool_segments(segments: Segments, values: np.ndarray) -> np.ndarray:
    """Sum the token `values` in each of `segments`, and divide by the square root of its length.

    Unlike the mean, this preserves the effect of one strong word in a long clause.
    """
    divisors = np.sqrt(np.maximum(segments.sizes, 1), dtype=np.float32)[:, None]
    pooled_values: np.ndarray = segments.sum_token_values(values) / divisors
    return pooled_values


def compute_sentiment_features(analysis: ClauseAnalysis) -> np.ndarray:
    """Return a matrix with one row per clause and the columns `SENTIMENT_FEATURE_NAMES`."""
    clauses, sentences = analysis.clauses, analysis.sentences
    token_valences = analysis.components["valence"].compute_scores(analysis)
    token_polarities = analysis.opinion_scores[:, 1] * (1 - 2 * analysis.get_attribute("negation").ids)
    valences = np.tanh(pool_segments(clauses, token_valences)[:, 0])
    sentence_valences = np.append([0], np.tanh(pool_segments(sentences, token_valences)))
    text_indices, left_clauses = get_group_indices(clauses.indptr), analysis.pair_left_clauses
    previous_valences, next_valences = np.zeros((2, len(clauses)))
    previous_valences[left_clauses + 1] = valences[left_clauses]
    next_valences[left_clauses] = valences[left_clauses + 1]
    context_sums = np.bincount(text_indices, valences)[text_indices] - valences
    context_counts = np.diff(clauses.indptr)[text_indices] - 1
    columns = (
        valences,
        np.abs(valences),
        np.tanh(clauses.sum_token_values(np.maximum(token_valences, 0)) / 2),
        np.tanh(clauses.sum_token_values(np.maximum(-token_valences, 0)) / 2),
        clauses.sum_token_values(token_polarities > 0) > 0,
        clauses.sum_token_values(token_polarities < 0) > 0,
        np.log1p(np.minimum(clauses.sizes, 40)) / 4,
        sentence_valences[np.searchsorted(sentences.starts, clauses.starts, "right")] * (clauses.sizes > 0),
        previous_valences,
        next_valences,
        context_sums / (context_counts + _NEUTRAL_PSEUDO_COUNT),
    )
    return np.column_stack(columns).astype(np.float32)


@serializable("clause sentiment", word_model="words")
@dataclass(frozen=True, eq=False)
class SentimentModel:
    """A multinomial logistic regression over the sentiment features and the words of a clause."""

    weights: np.ndarray
    bias: np.ndarray
    word_model: WindowModel

    def predict_proba(self, analysis: ClauseAnalysis) -> np.ndarray:
        """Return the probabilities of `POLARITIES` for each clause of `analysis`."""
        feature_logits = analysis.sentiment_features @ self.weights
        logits = feature_logits + pool_segments(analysis.clauses, self.word_model.compute_scores(analysis)) + self.bias
        exponentials = np.exp(logits - logits.max(axis=1, keepdims=True), dtype=np.float32)
        probabilities: np.ndarray = exponentials / exponentials.sum(axis=1, keepdims=True)
        return probabilities
