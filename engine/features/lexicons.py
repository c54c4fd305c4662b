"""Sentiment features from the lexicons and the clause sentiment model."""

from typing import Any

import numpy as np

from ..analysis import POLARITIES
from ..analysis.sentiment import SENTIMENT_FEATURE_NAMES
from ..utils.ragged import average_groups
from .base import FeatureType, feature_type, setting
from .batch import AnalyzedBatch
from .ngrams import Ngrams


@feature_type("sentiment_scores")
class SentimentScores(FeatureType):
    title, family, english_only = "Sentiment scores", "Content", True
    description = "The mean positivity, negativity and objectivity in SentiWordNet, of first and of average senses."

    def values(self, instances: AnalyzedBatch) -> np.ndarray:
        return np.take(instances.compute_cached(_compute_mean_sense_scores), instances.rows, axis=0)

    def names(self) -> list[str]:
        scores = ("positivity", "negativity", "objectivity")
        return [f"SentiWordNet {score} of {senses} senses" for senses in ("first", "average") for score in scores]


def _compute_mean_sense_scores(instances: AnalyzedBatch) -> np.ndarray:
    scores = instances.analysis.sense_scores
    scored_tokens = np.flatnonzero(~np.isnan(scores[:, 0]))
    indptr = np.searchsorted(scored_tokens, instances.analysis.tokens.indptr)
    first_sense, all_senses = np.hsplit(average_groups(scores[scored_tokens], indptr), 2)
    return np.column_stack([first_sense, 1 - first_sense.sum(axis=1), all_senses, 1 - all_senses.sum(axis=1)])


@feature_type("sentiment_words")
class SentimentWords(Ngrams):
    title, family, column_prefix, english_only = "Sentiment words", "Content", "sentiment word", True
    description = "The words that SentiWordNet calls subjective, as the training texts use them."

    subjectivity: float = setting(default=0.125, title="Least positivity plus negativity", low=0.01, high=1.0)

    def select_ngrams(self, ngrams: np.ndarray, instances: AnalyzedBatch, targets: Any) -> np.ndarray:
        tokens = instances.analysis.tokens
        training_mask = np.isin(tokens.text_indices, instances.rows)
        word_ids: np.ndarray = tokens.words.ids[training_mask]
        scores: np.ndarray = instances.analysis.sense_scores[training_mask]
        subjectivities: np.ndarray = scores[:, 2:4].sum(axis=1)
        subjectivities = np.nan_to_num(subjectivities)
        candidate_ids: np.ndarray = ngrams[:, 0]
        score_sums: np.ndarray = np.bincount(word_ids, subjectivities).take(candidate_ids)
        counts: np.ndarray = np.bincount(word_ids).take(candidate_ids)
        return np.asarray(score_sums >= self.subjectivity * counts)


@feature_type("opinion_scores")
class OpinionScores(FeatureType):
    title, family, english_only = "Opinion scores", "Content", True
    description = "What the clause sentiment model and the opinion lexicons say, averaged over the clauses."

    def values(self, instances: AnalyzedBatch) -> np.ndarray:
        return np.take(instances.compute_cached(_compute_mean_opinion_scores), instances.rows, axis=0)

    def names(self) -> list[str]:
        return [
            *(f"chance of a {polarity} clause" for polarity in POLARITIES),
            *(f"clause evidence: {name}" for name in SENTIMENT_FEATURE_NAMES),
        ]


def _compute_mean_opinion_scores(instances: AnalyzedBatch) -> np.ndarray:
    analysis, indptr = instances.clauses_in_context
    return average_groups(np.column_stack([analysis.sentiment_probabilities, analysis.sentiment_features]), indptr)
