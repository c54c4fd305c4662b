"""Additive attribution of a model's output to the tokens of a text and to its other features.

For a linear model, a contribution is the weight times the feature value. For any other model it is a sampled Shapley
value: tokens and feature types are added in several random orders, and each is assigned the mean change it causes.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import batched, islice
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ...analysis.tokenizer import Tokens, tokenize
from ...estimators.base import LinearPredictor
from ...utils.ragged import concatenate_ranges, factorize
from ..model import Model
from ..pipelines.base import DocumentPrediction, FeatureValues

_SHAPLEY_BATCH_SIZE = 100
_DIMENSION_SUFFIX = re.compile(r" dimension \d+$")


class ShapleySampling(NamedTuple):
    """The cost of explaining a nonlinear model."""

    max_token_group_count: int
    """In a text with more tokens, consecutive tokens are added together."""
    permutation_count: int


THOROUGH_SAMPLING, QUICK_SAMPLING = ShapleySampling(160, 4), ShapleySampling(32, 1)


@dataclass(frozen=True)
class Explanation:
    base_value: float
    """The output for an instance without any features."""
    starts: np.ndarray
    ends: np.ndarray
    word_contributions: np.ndarray
    """One value per token, from the first to the last contributing token, since a long text may have many spans."""
    feature_names: Sequence[str]
    other_feature_indices: np.ndarray
    """The indices in `feature_names` of the features, or feature types, that have no location in the text."""
    other_contributions: np.ndarray

    @property
    def output(self) -> float:
        return self.base_value + float(self.word_contributions.sum() + self.other_contributions.sum())


class _FeatureRow(NamedTuple):
    """The nonzero entries of one matrix row, and their distribution over tokens.

    The token `token_indices[i]` accounts for `fractions[i]` of the entry `entry_indices[i]`.
    """

    row_index: int
    columns: np.ndarray
    values: np.ndarray
    token_indices: np.ndarray
    entry_indices: np.ndarray
    fractions: np.ndarray

    @property
    def unlocated_mask(self) -> np.ndarray:
        """Whether each entry belongs to no token."""
        return np.asarray(np.bincount(self.entry_indices, minlength=len(self.columns)) == 0)


class _Contributions(NamedTuple):
    base_value: float
    token_indices: np.ndarray
    token_contributions: np.ndarray
    other_indices: np.ndarray
    other_contributions: np.ndarray


_EMPTY_CONTRIBUTIONS = _Contributions(0.0, np.zeros(0, int), np.zeros(0), np.zeros(0, int), np.zeros(0))


def explain_predictions(
    model: Model, pairs: Sequence[DocumentPrediction], sampling: ShapleySampling = THOROUGH_SAMPLING
) -> Iterator[Explanation]:
    """Yield, for each prediction in `pairs`, the attribution of the predicted class's output or of the score."""
    if not pairs:
        return
    features = model.pipeline.compute_feature_values(model.targets, pairs)
    texts, text_indices = factorize([document.text for document, _ in pairs])
    tokens = tokenize(texts)
    rows = _iter_feature_rows(features, tokens, text_indices[features.prediction_indices])
    contributions: Iterator[_Contributions]
    if isinstance(features.predictor, LinearPredictor):
        names = _merge_dimension_names(features.feature_names)
        contributions = (_compute_linear_contributions(features, features.predictor, row) for row in rows)
    else:
        names, contributions = features.type_names, _iter_shapley_contributions(features, rows, sampling)
    for row_count in np.bincount(features.prediction_indices, minlength=len(pairs)).tolist():
        yield _sum_contributions(list(islice(contributions, row_count)), tokens, names)


def _merge_dimension_names(feature_names: Sequence[str]) -> Sequence[str]:
    """Give all dimensions of a vector one name, under which they are summed: a single one explains nothing."""
    return [_DIMENSION_SUFFIX.sub(" (all dimensions)", name) if name[-1:].isdigit() else name for name in feature_names]


def _sum_contributions(rows: list[_Contributions], tokens: Tokens, feature_names: Sequence[str]) -> Explanation:
    """Return the explanation of one prediction from the contributions of its matrix `rows`."""
    _, token_indices, token_contributions, other_indices, other_contributions = (
        np.hstack(column) for column in zip(_EMPTY_CONTRIBUTIONS, *rows, strict=True)
    )
    token_range = slice(token_indices.min(), token_indices.max() + 1) if len(token_indices) else slice(0, 0)
    return Explanation(
        sum(row.base_value for row in rows),
        tokens.starts[token_range],
        tokens.ends[token_range],
        np.bincount(token_indices - token_range.start, token_contributions),
        feature_names,
        other_indices,
        other_contributions,
    )


def _iter_feature_rows(features: FeatureValues, tokens: Tokens, text_indices: np.ndarray) -> Iterator[_FeatureRow]:
    """Yield each matrix row, with each feature's value divided equally among the tokens of all its occurrences."""
    matrix, occurrences = features.matrix, features.occurrences
    matrix.sort_indices()
    token_starts, token_ends = tokens.find_token_ranges(
        text_indices[occurrences.instance_indices], occurrences.starts, occurrences.ends
    )
    token_counts = np.maximum(token_ends - token_starts, 0)
    token_indices = concatenate_ranges(token_starts, token_counts)
    row_indices, columns = occurrences.instance_indices.repeat(token_counts), occurrences.columns.repeat(token_counts)
    order = np.argsort(row_indices, kind="stable")
    indptr = np.searchsorted(row_indices[order], np.arange(matrix.shape[0] + 1))
    for row_index in range(matrix.shape[0]):
        entries = slice(*matrix.indptr[row_index : row_index + 2])
        row_occurrences, row_columns = order[indptr[row_index] : indptr[row_index + 1]], matrix.indices[entries]
        entry_indices = np.searchsorted(row_columns, columns[row_occurrences])
        has_entry = np.append(row_columns, [-1])[entry_indices] == columns[row_occurrences]
        entry_indices, row_tokens = entry_indices[has_entry], token_indices[row_occurrences[has_entry]]
        fractions = 1 / np.bincount(entry_indices)[entry_indices]
        yield _FeatureRow(row_index, row_columns, matrix.data[entries], row_tokens, entry_indices, fractions)


def _compute_linear_contributions(
    features: FeatureValues, predictor: LinearPredictor, row: _FeatureRow
) -> _Contributions:
    output_weights, unlocated_mask = features.output_weights[row.row_index], row.unlocated_mask
    values = row.values.clip(0) if predictor.rectified else row.values
    contributions = values * (predictor.weights[row.columns] @ output_weights)
    return _Contributions(
        float(predictor.bias @ output_weights),
        row.token_indices,
        contributions[row.entry_indices] * row.fractions,
        row.columns[unlocated_mask],
        contributions[unlocated_mask],
    )


def _iter_shapley_contributions(
    features: FeatureValues, rows: Iterator[_FeatureRow], sampling: ShapleySampling
) -> Iterator[_Contributions]:
    for batch in batched(rows, _SHAPLEY_BATCH_SIZE, strict=False):
        samplers = [_ShapleySampler(features, row, sampling) for row in batch]
        matrices = [sampler.coalition_matrix for sampler in samplers]
        outputs = features.predictor.compute_outputs(sparse.vstack(matrices, format="csr"))
        split_indices = np.cumsum([matrix.shape[0] for matrix in matrices])[:-1]
        for sampler, row, row_outputs in zip(samplers, batch, np.split(outputs, split_indices), strict=True):
            yield sampler.compute_contributions(row_outputs @ features.output_weights[row.row_index])


class _ShapleySampler:
    """Permutation sampling for one row. The players are the token groups, followed by the unlocated feature types."""

    def __init__(self, features: FeatureValues, row: _FeatureRow, sampling: ShapleySampling) -> None:
        self._token_indices, token_inverse = np.unique(row.token_indices, return_inverse=True)
        group_size = max(1, -(-len(self._token_indices) // sampling.max_token_group_count))
        self._group_indices = np.arange(len(self._token_indices)) // group_size
        self._group_count = int(self._group_indices.max(initial=-1)) + 1
        unlocated_mask = row.unlocated_mask
        self._type_indices, type_inverse = np.unique(
            features.type_indices[row.columns[unlocated_mask]], return_inverse=True
        )
        player_count, permutation_count = self._group_count + len(self._type_indices), sampling.permutation_count
        player_values = np.zeros((player_count, len(row.columns)))
        token_values = row.values[row.entry_indices] * row.fractions
        np.add.at(player_values, (self._group_indices[token_inverse], row.entry_indices), token_values)
        player_values[self._group_count + type_inverse, np.flatnonzero(unlocated_mask)] = row.values[unlocated_mask]
        generator = np.random.default_rng(0)
        permutations = (generator.permutation(player_count) for _ in range(permutation_count))
        antithetic_permutations = [order for forward in permutations for order in (forward, forward[::-1])]
        self._permutations = np.array(antithetic_permutations[:permutation_count])
        coalitions = np.pad(player_values[self._permutations].cumsum(axis=1), ((0, 0), (1, 0), (0, 0)))
        coalitions[:, -1] = row.values  # Avoid rounding errors, since a tree may split at exactly this value.
        row_count = permutation_count * (player_count + 1)
        compact = sparse.csr_matrix(coalitions.reshape(row_count, -1 if row.columns.size else 0))
        self.coalition_matrix = sparse.csr_matrix(
            (compact.data, row.columns[compact.indices], compact.indptr), shape=(row_count, features.matrix.shape[1])
        )

    def compute_contributions(self, outputs: np.ndarray) -> _Contributions:
        """Return the Shapley values, given the value in `outputs` for each row of `coalition_matrix`."""
        marginal_contributions = np.diff(outputs.reshape(len(self._permutations), -1), axis=1)
        values = np.bincount(self._permutations.ravel(), marginal_contributions.ravel()) / len(self._permutations)
        token_values = values[self._group_indices] / np.bincount(self._group_indices)[self._group_indices]
        type_values = values[self._group_count :]
        return _Contributions(float(outputs[0]), self._token_indices, token_values, self._type_indices, type_values)
