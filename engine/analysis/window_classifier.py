"""The linear classifier over window features, used for tags, phrases, clauses, sentiment, relations and entities."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..domain import SoftmarginError
from ..serialization.registry import serializable
from .window_features import AttributeSource, WindowFeatureExtractor, WindowVocabulary

DISABLED_CLASS_BIAS = -1000.0
"""The bias of a class that must never be predicted."""

_MAX_CLASS_COUNT = 1001
_MAX_TEMPLATE_COUNT = 200
_MAX_WEIGHT_COUNT = 250_000_000
_ITEMS_PER_CHUNK = 32_768
_SCORES_PER_BLOCK = 65_536  # Keeps the score accumulator in the CPU cache.


@serializable("window model", vocabulary="windows", flat_indices="places")
@dataclass(frozen=True, eq=False)
class WindowModel:
    """A linear classifier with a sparse weight matrix, of which only the nonzero `values` are stored."""

    vocabulary: WindowVocabulary
    classes: Sequence[str]
    flat_indices: np.ndarray
    """The indices of `values` in the flattened `weights`."""
    values: np.ndarray
    bias: np.ndarray

    def __post_init__(self) -> None:
        """Limit the size of the dense weights, because a small untrusted model file can declare any shape."""
        class_count, template_count = len(self.classes), len(self.vocabulary.templates)
        if (
            class_count > _MAX_CLASS_COUNT
            or template_count > _MAX_TEMPLATE_COUNT
            or class_count * len(self.vocabulary) > _MAX_WEIGHT_COUNT
        ):
            raise SoftmarginError(
                f"The model has too many weights ({class_count:,} classes, {len(self.vocabulary):,} features, "
                f"{template_count:,} templates); merge some labels or use fewer texts."
            )

    @classmethod
    def from_dense_weights(
        cls,
        vocabulary: WindowVocabulary,
        classes: Sequence[str],
        weights: np.ndarray,
        bias: np.ndarray,
        min_weight: float,
    ) -> WindowModel:
        """Prune the `weights` whose magnitude is below `min_weight`, and the features that have none left."""
        weight_mask = np.abs(weights) >= min_weight
        feature_mask = weight_mask.any(axis=1)
        flat_indices = np.flatnonzero(weight_mask[feature_mask]).astype(np.uint32)
        values = weights[weight_mask].astype(np.float16)
        return cls(vocabulary.select_features(feature_mask), classes, flat_indices, values, bias.astype(np.float32))

    @cached_property
    def weights(self) -> np.ndarray:
        return self.build_dense_weights()

    def release_dense_weights(self) -> None:
        """Free the cached `weights`. The next access rebuilds them in a few milliseconds."""
        vars(self).pop("weights", None)

    def build_dense_weights(self) -> np.ndarray:
        """Return an array of shape (features + 1, classes), whose last row is zero for out-of-vocabulary features."""
        weights = np.zeros((len(self.vocabulary) + 1, len(self.classes)), np.float32)
        weights.put(self.flat_indices, self.values)
        return weights

    def compute_scores(self, source: AttributeSource) -> np.ndarray:
        """Return the class scores of each item of `source`."""
        return WindowScorer(self.vocabulary, self.weights, self.bias, source).map_scores(lambda scores, _: scores)

    def predict(self, source: AttributeSource) -> np.ndarray:
        """Return the class index of each item of `source`."""
        scorer = WindowScorer(self.vocabulary, self.weights, self.bias, source)
        return scorer.map_scores(lambda scores, _: scores.argmax(axis=1).astype(np.int32))


class WindowScorer:
    """Applies `weights` to one `source`. Templates that depend only on a token's type are summed once per type."""

    def __init__(
        self, vocabulary: WindowVocabulary, weights: np.ndarray, bias: np.ndarray, source: AttributeSource
    ) -> None:
        self._weights, self._bias, self._item_count = weights, bias, int(source.indptr[-1])
        self._extractor = WindowFeatureExtractor(vocabulary, source)
        self._type_scores_by_offset: dict[int, np.ndarray] = {}
        self._item_templates: list[str] = []
        for template in vocabulary.templates:
            if type_features := self._extractor.get_type_features(template):
                offset, feature_indices = type_features
                previous_scores = self._type_scores_by_offset.get(offset, 0)
                self._type_scores_by_offset[offset] = weights.take(feature_indices, axis=0) + previous_scores
            else:
                self._item_templates.append(template)

    def map_scores(
        self, reduce: Callable[[np.ndarray, np.ndarray], np.ndarray], item_indices: np.ndarray | None = None
    ) -> np.ndarray:
        """Concatenate `reduce(scores, indices)` over blocks of `item_indices`, which default to all items.

        The full score matrix is never materialized.
        """
        item_indices = np.arange(self._item_count) if item_indices is None else item_indices
        chunk_starts = range(0, max(len(item_indices), 1), _ITEMS_PER_CHUNK)
        chunks = (item_indices[start : start + _ITEMS_PER_CHUNK] for start in chunk_starts)
        return np.concatenate([reduce(*block) for chunk in chunks for block in self._score_blocks(chunk)])

    def _score_blocks(self, item_indices: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        lookups = [
            (type_scores, self._extractor.get_type_ids(offset, item_indices))
            for offset, type_scores in self._type_scores_by_offset.items()
        ]
        lookups += [
            (self._weights, self._extractor.get_feature_indices(template, item_indices))
            for template in self._item_templates
        ]
        block_size = _SCORES_PER_BLOCK // len(self._bias)
        for start in range(0, max(len(item_indices), 1), block_size):
            block = slice(start, start + block_size)
            scores = np.tile(self._bias, (len(item_indices[block]), 1))
            for table, rows in lookups:
                scores += table.take(rows[block], axis=0)
            yield scores, item_indices[block]
