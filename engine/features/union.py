"""Fitting and scaling several feature types, and concatenating their columns."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from scipy import sparse

from ..domain import NULL_PROGRESS, Progress, SoftmarginError
from ..serialization.registry import serializable
from . import registry  # noqa: F401  (Importing registers every feature type for deserialization.)
from .base import FeatureType, Matrix, Occurrences
from .batch import AnalyzedBatch
from .config import Feature, prefix_with_part
from .scaling import FeatureScaler

_MAX_REPEAT_COUNT = 3
_MAX_DENSE_COLUMN_COUNT = 10_000


@serializable("feature block", extractor="type", scaler="scaling")
@dataclass(frozen=True)
class WeightedExtractor:
    """A fitted feature type that reads `part` of each instance, with a `scaler` to the norm `weight`."""

    extractor: FeatureType
    part: str
    weight: float
    scaler: FeatureScaler

    def __post_init__(self) -> None:
        self.extractor.validate()  # The parameters in an untrusted model file could request any amount of memory.

    @classmethod
    def fit(
        cls, feature: Feature, instances: AnalyzedBatch, targets: Any, progress: Progress
    ) -> tuple[WeightedExtractor, Matrix]:
        """Fit `feature` on `instances` and `targets`, and return it with its scaled training matrix."""
        extractor = feature.build()
        batch = instances.select_part(feature.part, progress)
        batch.hash_singletons = True
        values = extractor.fit_transform(batch, targets)
        _validate_implementation(extractor, values, len(instances))
        if extractor.prescaled:
            scaler = FeatureScaler(None, np.full(values.shape[1], feature.weight), None)
        else:
            scaler = FeatureScaler.fit(values, feature.weight, extractor.columns_comparable)
        return cls(extractor, feature.part, feature.weight, scaler), scaler.transform(values)

    def transform(self, instances: AnalyzedBatch, progress: Progress) -> Matrix:
        return self.scaler.transform(self.extractor.transform(instances.select_part(self.part, progress)))

    @property
    def feature(self) -> Feature:
        return Feature(self.extractor.name, self.extractor.get_params(), self.weight, self.part)

    @property
    def title(self) -> str:
        return prefix_with_part(self.part, self.extractor.title)


@serializable("feature set", extractors="blocks")
@dataclass(frozen=True)
class FeatureUnion:
    """The concatenated columns of `extractors`. Rows have a norm near 1, which suits SGD and an SVM with C near 1."""

    extractors: list[WeightedExtractor]

    def __post_init__(self) -> None:
        """Enforce size limits, so that an untrusted model file cannot exhaust the memory."""
        repeat_counts = Counter((weighted.extractor.name, weighted.part) for weighted in self.extractors)
        (name, part), repeat_count = max(repeat_counts.items(), key=lambda entry: entry[1])
        if repeat_count > _MAX_REPEAT_COUNT:
            raise SoftmarginError(
                f"The feature type {name} is listed more than {_MAX_REPEAT_COUNT} times for the part “{part}”; "
                "remove the extra entries."
            )
        dense_extractors = (weighted.extractor for weighted in self.extractors if not weighted.extractor.sparse)
        if (dense_count := sum(len(extractor.names()) for extractor in dense_extractors)) > _MAX_DENSE_COLUMN_COUNT:
            raise SoftmarginError(
                f"There are {dense_count:,} dense features; select feature types with at most "
                f"{_MAX_DENSE_COLUMN_COUNT:,} in total."
            )

    @classmethod
    def fit(
        cls,
        features: Sequence[Feature],
        instances: AnalyzedBatch,
        targets: Any = None,
        progress: Progress = NULL_PROGRESS,
    ) -> tuple[FeatureUnion, sparse.csr_matrix]:
        """Fit `features` on `instances` and `targets`, and return the union with its training matrix."""
        if not features:
            raise SoftmarginError("No feature type is selected; choose at least one.")
        subranges = _split_progress([feature.build() for feature in features], progress)
        results = [
            WeightedExtractor.fit(feature, instances, targets, subrange)
            for feature, subrange in zip(features, subranges, strict=True)
        ]
        union = cls([weighted for weighted, _ in results])
        if not union.column_count:
            raise SoftmarginError("No feature is frequent enough in these texts; label more or lower the thresholds.")
        return union, union._concatenate_columns([matrix for _, matrix in results])

    def transform(self, instances: AnalyzedBatch, progress: Progress = NULL_PROGRESS) -> sparse.csr_matrix:
        subranges = _split_progress([weighted.extractor for weighted in self.extractors], progress)
        matrices = [
            weighted.transform(instances, subrange)
            for weighted, subrange in zip(self.extractors, subranges, strict=True)
        ]
        return self._concatenate_columns(matrices)

    @cached_property
    def names(self) -> list[str]:
        return [
            prefix_with_part(weighted.part, name) for weighted in self.extractors for name in weighted.extractor.names()
        ]

    @property
    def slices(self) -> list[slice]:
        """The columns of each of `extractors`."""
        indptr = accumulate((len(weighted.scaler.factors) for weighted in self.extractors), initial=0)
        return [slice(start, end) for start, end in pairwise(indptr)]

    @property
    def column_count(self) -> int:
        return int(self.slices[-1].stop)

    @property
    def extractor_indices(self) -> np.ndarray:
        """For each column, its index in `extractors`."""
        return np.repeat(np.arange(len(self.extractors)), [columns.stop - columns.start for columns in self.slices])

    def find_occurrences(self, instances: AnalyzedBatch) -> Occurrences:
        """Return the document offsets of the word features in `instances`."""
        occurrence_sets = []
        for weighted, columns in zip(self.extractors, self.slices, strict=True):
            occurrences = weighted.extractor.find_occurrences(instances.select_part(weighted.part))
            occurrence_sets.append(occurrences._replace(columns=occurrences.columns + columns.start))
        return Occurrences.concatenate(occurrence_sets)

    def find_singletons(self, instances: AnalyzedBatch) -> Iterator[tuple[int, str]]:
        """Yield the column and the unhashed name of each hashed feature of `instances`."""
        for weighted, columns in zip(self.extractors, self.slices, strict=True):
            for column, name in weighted.extractor.find_singletons(instances.select_part(weighted.part)):
                yield columns.start + column, prefix_with_part(weighted.part, name)

    def _concatenate_columns(self, matrices: list[Matrix]) -> sparse.csr_matrix:
        result = sparse.hstack([sparse.csr_matrix(matrix) for matrix in matrices], format="csr", dtype=float)
        result.data /= np.linalg.norm([weighted.weight for weighted in self.extractors])
        return result


def _validate_implementation(extractor: FeatureType, values: Matrix, row_count: int) -> None:
    """Reject errors in a plug-in `extractor` that would otherwise cause a corrupt model or mislabeled weights."""
    field_names = {field.name for field in fields(extractor)}
    if undeclared_names := [name for name in vars(extractor) if name.endswith("_") and name not in field_names]:
        raise SoftmarginError(
            f"The attribute “{undeclared_names[0]}” of {extractor.title} would not be saved; declare it as a field of "
            "the class."
        )
    if not extractor.sparse and np.shape(values) != (expected_shape := (row_count, len(extractor.names()))):
        raise SoftmarginError(
            f"{extractor.title} returns values of shape {np.shape(values)}; expected {expected_shape}, with one row "
            "per text and one column per name."
        )


def _split_progress(extractors: list[FeatureType], progress: Progress) -> Iterator[Progress]:
    """Yield a subrange of `progress` per extractor, proportional to its `relative_cost`, and report its start."""
    cumulative_costs = list(accumulate((extractor.relative_cost for extractor in extractors), initial=0))
    total_cost = cumulative_costs[-1]
    for start, end in pairwise(cumulative_costs):
        progress("Computing features", start / total_cost)
        yield progress.create_subrange(start / total_cost, end / total_cost)
