"""Argumentation features: a review as a sequence of clause sentiments that are linked by discourse relations."""

from dataclasses import field
from itertools import groupby, product
from typing import Any

import numpy as np

from ..analysis import POLARITIES
from ..utils.ragged import average_groups, get_group_indices
from .base import FeatureType, feature_type, setting
from .batch import AnalyzedBatch

_NEUTRAL_VALUE = 0.5
_TRANSITION_NAMES = [f"({left}, {right})" for left, right in product(POLARITIES, repeat=2)]


def _resample_flows(flow: np.ndarray, indptr: np.ndarray, length: int) -> np.ndarray:
    """Linearly interpolate each text's slice of `flow` at `length` positions. A text without clauses is neutral."""
    if not len(flow):
        return np.full((len(indptr) - 1, length), _NEUTRAL_VALUE)
    clause_counts = np.diff(indptr)[:, None]
    positions = np.linspace(0, 1, length) * np.maximum(clause_counts - 1, 0)
    floor_indices = np.minimum(indptr[:-1, None] + positions.astype(int), len(flow) - 1)
    values = flow[floor_indices] + positions % 1 * np.diff(flow, append=0)[floor_indices]
    return np.asarray(np.where(clause_counts, values, _NEUTRAL_VALUE))


@feature_type("local_sentiment")
class LocalSentiment(FeatureType):
    title, family, english_only = "Local sentiment distribution", "Argumentation", True
    description = "How often each clause sentiment and each change of it occurs, its average, and its course."

    length: int = setting(default=30, title="Positions in the flow", low=2, high=200)
    graded: bool = setting(default=False, title="Count an uncertain clause in part")

    def values(self, instances: AnalyzedBatch) -> np.ndarray:
        values = instances.compute_cached(_compute_local_sentiment, self.length, self.graded)
        return np.take(values, instances.rows, axis=0)

    def names(self) -> list[str]:
        return [
            *(f"share of {polarity} clauses" for polarity in POLARITIES),
            *(f"local sentiment change {transition}" for transition in _TRANSITION_NAMES),
            "average local sentiment",
            "first local sentiment",
            *(f"local sentiment at position {position} of {self.length}" for position in range(2, self.length)),
            "last local sentiment",
        ]


def _compute_local_sentiment(instances: AnalyzedBatch, length: int, graded: bool) -> np.ndarray:
    analysis, polarity_count = instances.analysis, len(POLARITIES)
    indptr, left_clauses = analysis.clauses.indptr, analysis.pair_left_clauses
    probabilities = analysis.sentiment_probabilities if graded else np.eye(polarity_count)[analysis.polarities.ids]
    is_one_hot = probabilities.max(axis=1) == 1  # Includes annotated clauses, which keep the value of their label.
    flow = np.where(is_one_hot, analysis.sentiment_flow, probabilities @ np.linspace(0, 1, polarity_count))
    transitions = probabilities[left_clauses, :, None] * probabilities[left_clauses + 1, None, :]
    return np.column_stack(
        [
            average_groups(probabilities, indptr),
            average_groups(transitions.reshape(-1, len(_TRANSITION_NAMES)), analysis.pair_indptr),
            average_groups(flow, indptr, empty_value=_NEUTRAL_VALUE),
            _resample_flows(flow, indptr, length),
        ]
    )


@feature_type("discourse_relations")
class DiscourseRelations(FeatureType):
    title, family, english_only = "Discourse relation distribution", "Argumentation", True
    description = "How often each relation joins neighbouring clauses, alone and with their two sentiments."

    min_share: float = setting(default=0.05, title="Least share of training texts", low=0.0, high=1.0)

    names_: list[str] = field(default_factory=list)

    def learn(self, instances: AnalyzedBatch, targets: Any) -> None:
        columns = instances.compute_cached(_compute_relation_frequencies)
        min_text_count = max(round(self.min_share * len(instances), 9), 1)
        self.names_ = sorted(
            name for name, column in columns.items() if np.count_nonzero(column[instances.rows]) >= min_text_count
        )

    def values(self, instances: AnalyzedBatch) -> np.ndarray:
        columns, zeros = instances.compute_cached(_compute_relation_frequencies), np.zeros(len(instances.analysis))
        selected_columns = [columns.get(name, zeros)[instances.rows] for name in self.names_]
        return np.reshape(selected_columns, (len(self.names_), len(instances))).T

    def names(self) -> list[str]:
        return self.names_


def _compute_relation_frequencies(instances: AnalyzedBatch) -> dict[str, np.ndarray]:
    """Return the relative frequency per text of each relation, in total and for each sentiment transition."""
    analysis = instances.analysis
    relations, polarity_ids, left_clauses = analysis.relations, analysis.polarities.ids, analysis.pair_left_clauses
    shape = len(relations.names), len(_TRANSITION_NAMES), len(analysis)
    transition_ids = polarity_ids[left_clauses].astype(int) * len(POLARITIES) + polarity_ids[left_clauses + 1]
    flat_indices = np.ravel_multi_index((relations.ids, transition_ids, get_group_indices(relations.indptr)), shape)
    counts = np.bincount(flat_indices, minlength=np.prod(shape)).reshape(shape)
    frequencies = counts / np.maximum(np.diff(relations.indptr), 1)
    columns = {}
    for relation, transition_columns in zip(relations.names, frequencies, strict=True):
        columns[f"{relation} relations"] = transition_columns.sum(axis=0)
        for transition, column in zip(_TRANSITION_NAMES, transition_columns, strict=True):
            columns[relation + transition] = column
    return columns


@feature_type("flow_patterns")
class FlowPatterns(FeatureType):
    title, family, english_only = "Sentiment flow patterns", "Argumentation", True
    description = "How similar the text's sentiment flow is to each of the typical flows of the training texts."

    patterns: int = setting(default=42, title="Most patterns", low=1, high=500)
    length: int = setting(default=30, title="Positions in the flow", low=2, high=200)

    patterns_: np.ndarray = field(default_factory=lambda: np.zeros((0, 0)))

    def learn(self, instances: AnalyzedBatch, targets: Any) -> None:
        """Set `patterns_` to the k-means centroids of the flows, rounded to the three polarities."""
        from sklearn.cluster import KMeans
        from threadpoolctl import threadpool_limits

        flows, counts = np.unique(self._get_flows(instances).round(3), axis=0, return_counts=True)
        kmeans = KMeans(min(self.patterns, len(flows)), max_iter=30, random_state=0)
        with threadpool_limits(1, "openmp"):  # The folds are already fitted in parallel.
            kmeans.fit(flows, sample_weight=counts)
        self.patterns_ = np.unique(np.abs(np.round(kmeans.cluster_centers_ * 2) / 2), axis=0)

    def values(self, instances: AnalyzedBatch) -> np.ndarray:
        flows = self._get_flows(instances)
        return np.column_stack([1 - np.abs(flows - pattern).mean(axis=1) for pattern in self.patterns_])

    def names(self) -> list[str]:
        return [f"flow pattern ({', '.join(_format_run_lengths(pattern))})" for pattern in self.patterns_]

    def _get_flows(self, instances: AnalyzedBatch) -> np.ndarray:
        return np.take(instances.compute_cached(_compute_flows, self.length), instances.rows, axis=0)


def _compute_flows(instances: AnalyzedBatch, length: int) -> np.ndarray:
    return _resample_flows(instances.analysis.sentiment_flow, instances.analysis.clauses.indptr, length)


def _format_run_lengths(pattern: np.ndarray) -> list[str]:
    return [f"{len(list(run))}× {POLARITIES[round(value * 2)]}" for value, run in groupby(pattern.tolist())]
