"""A model's predictions for instances, together with their gold values."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from msgspec import Struct

from ..datasets.instances import Instance
from ..datasets.tasks import TargetType
from ..domain import SpanOffsets
from ..estimators.base import MISSING_INDEX
from ..estimators.decision_rules import Decision
from ..serialization.registry import serializable
from .fingerprint import compute_text_digests

TargetValue = str | float | tuple[str, ...] | None
_MISSING_SPAN = (MISSING_INDEX, MISSING_INDEX)


class Prediction(Struct, frozen=True, gc=False):
    """One row of `Predictions`, with class names instead of indices."""

    document: str
    """The document id."""
    predicted: TargetValue
    """A class, a tuple of classes or a score; None for a gold entity that was not predicted."""
    gold: TargetValue
    """The annotated value, or None if there is none."""
    confidence: float | None
    """The calibrated probability that `predicted` is correct; None for a score."""
    interval: tuple[float, float] | None
    """The prediction interval of a score."""
    span: SpanOffsets | None
    """The offsets of a clause, an entity, or a relation's source."""
    target: SpanOffsets | None
    """The offsets of a relation's target."""


@serializable("predictions", target_type="kind", document_ids="documents", is_out_of_domain="unlike")
@dataclass(frozen=True)
class Predictions:
    """A table of arrays with one row per instance. The encoding of `gold` and `predicted` depends on `target_type`:

    - `MULTICLASS`: an index into `classes`; gold is `MISSING_INDEX` where unknown.
    - `MULTILABEL`: one indicator column per class; gold is `MISSING_INDEX` where that class was not annotated.
    - `REGRESSION`: the score; gold is NaN where unknown.
    - `SPANS`: an index for each gold or predicted span; `MISSING_INDEX` in the array that lacks the span.
    """

    target_type: TargetType
    classes: list[str]
    """The model's classes, followed by those that occur only in `gold`."""
    document_ids: list[str]
    spans: np.ndarray
    """The start and end of the span, then those of a relation's target; `MISSING_INDEX` where there is none."""
    gold: np.ndarray
    predicted: np.ndarray
    confidence: np.ndarray
    """The calibrated probability that the prediction is correct; NaN for scores and missed spans."""
    outputs: np.ndarray
    """The predictor's decision values: one column per class, or a single column for scores and spans."""
    intervals: np.ndarray
    """The lower and upper bound of a score's prediction interval; NaN for other target types."""
    is_out_of_domain: np.ndarray
    """Whether the text is empty or its vocabulary differs from that of the training texts."""
    cluster_ids: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))
    """One integer per row, equal for rows whose texts share a group or a near-duplicate cluster. The values are not
    consecutive. Without `assign_clusters`, as in format 1 models, each document is its own cluster."""

    def __post_init__(self) -> None:
        if not len(self.cluster_ids):
            # Digests, unlike indices, stay distinct when `concatenate` joins batches.
            object.__setattr__(self, "cluster_ids", compute_text_digests(self.document_ids))

    @classmethod
    def from_decision(
        cls,
        target_type: TargetType,
        classes: list[str],
        instances: Sequence[Instance],
        outputs: np.ndarray,
        decision: Decision,
    ) -> Predictions:
        """Return one row per instance. `target_type` must not be `SPANS`."""
        classes, predicted = append_gold_classes(classes, instances), decision.predicted
        if target_type is TargetType.MULTILABEL:
            predicted = np.pad(predicted, ((0, 0), (0, len(classes) - predicted.shape[1])))
        spans = [
            (*(instance.span or _MISSING_SPAN), *(instance.target_span or _MISSING_SPAN)) for instance in instances
        ]
        return cls(
            target_type,
            classes,
            [instance.document.id for instance in instances],
            np.array(spans, np.int32).reshape(-1, 4),
            encode_gold(target_type, classes, instances),
            predicted,
            decision.confidence,
            outputs,
            decision.intervals,
            np.zeros(len(instances), bool),
        )

    @staticmethod
    def concatenate(batches: Sequence[Predictions]) -> Predictions:
        """Return the rows of `batches`, which come from one model but may differ in their gold-only classes."""
        classes = list(dict.fromkeys(name for batch in batches for name in batch.classes))
        batches = [batch.reindex_classes(classes) for batch in batches]
        arrays = [batch._get_arrays() for batch in batches]
        columns: dict[str, Any] = {name: np.concatenate([by_name[name] for by_name in arrays]) for name in arrays[0]}
        document_ids = [document_id for batch in batches for document_id in batch.document_ids]
        return replace(batches[0], document_ids=document_ids, **columns)

    def __len__(self) -> int:
        return len(self.document_ids)

    def __iter__(self) -> Iterator[Prediction]:
        columns = (self.confidence.tolist(), self.intervals.tolist(), self.spans.tolist())
        for document_id, predicted, gold, confidence, (low, high), (start, end, *target) in zip(
            self.document_ids,
            self._decode_values(self.predicted),
            self._decode_values(self.gold),
            *columns,
            strict=True,
        ):
            yield Prediction(
                document_id,
                predicted,
                gold,
                _nan_to_none(confidence),
                None if _nan_to_none(low) is None else (low, high),
                None if start == MISSING_INDEX else (start, end),
                None if target[0] == MISSING_INDEX else (target[0], target[1]),
            )

    @property
    def instance_count(self) -> int:
        """The number of rows, excluding predicted spans without a gold span."""
        return int((self.gold != MISSING_INDEX).sum()) if self.target_type is TargetType.SPANS else len(self)

    def assign_clusters(self, cluster_ids: Mapping[str, int]) -> Predictions:
        """Return a copy whose rows have the values of `cluster_ids`, which is keyed by document id."""
        row_cluster_ids = [cluster_ids[document_id] for document_id in self.document_ids]
        return replace(self, cluster_ids=np.array(row_cluster_ids, np.int64))

    def take(self, rows: np.ndarray | Sequence[int]) -> Predictions:
        """Return the selected `rows`, which are indices or a boolean mask."""
        indices = np.arange(len(self))[rows]
        columns = {name: array[indices] for name, array in self._get_arrays().items()}
        return replace(self, document_ids=[self.document_ids[index] for index in indices.tolist()], **columns)

    def reindex_classes(self, classes: list[str]) -> Predictions:
        """Return a copy whose `gold` and `predicted` refer to `classes`, a superset of `self.classes`."""
        if classes == self.classes:
            return self
        indices = np.array([*map(classes.index, self.classes), MISSING_INDEX])
        if self.target_type is not TargetType.MULTILABEL:
            return replace(self, classes=classes, gold=indices[self.gold], predicted=indices[self.predicted])
        gold, predicted = np.zeros((2, len(self), len(classes)), np.int8)
        gold[self.gold.max(axis=1) == MISSING_INDEX] = MISSING_INDEX
        gold[:, indices[:-1]], predicted[:, indices[:-1]] = self.gold, self.predicted
        return replace(self, classes=classes, gold=gold, predicted=predicted)

    def rename_classes(self, renames: Mapping[str, str]) -> Predictions:
        """Return a copy with `renames` applied, which merges classes with one new name. `outputs` is unchanged."""
        if not renames:
            return self
        new_names = [renames.get(name, name) for name in self.classes]
        classes = list(dict.fromkeys(new_names))
        indices = np.array([*map(classes.index, new_names), MISSING_INDEX])

        def merge_values(values: np.ndarray) -> np.ndarray:
            if self.target_type is not TargetType.MULTILABEL:
                return np.asarray(indices[values])
            groups = (values[:, indices[:-1] == index] for index in range(len(classes)))
            return np.column_stack([np.where(group.max(axis=1) == 1, 1, group.min(axis=1)) for group in groups])

        return replace(self, classes=classes, gold=merge_values(self.gold), predicted=merge_values(self.predicted))

    def _get_arrays(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}

    def _decode_values(self, values: np.ndarray) -> list[TargetValue]:
        """Convert `values`, which is `gold` or `predicted`, to class names or scores."""
        if self.target_type is TargetType.REGRESSION:
            return [_nan_to_none(score) for score in values.tolist()]
        if self.target_type is TargetType.MULTILABEL:
            return [
                None if row.max() == MISSING_INDEX else tuple(self.classes[index] for index in np.flatnonzero(row == 1))
                for row in values
            ]
        return [None if index == MISSING_INDEX else self.classes[index] for index in values.tolist()]


def append_gold_classes(classes: list[str], instances: Sequence[Instance]) -> list[str]:
    """Return `classes`, followed by the other labels of `instances` in sorted order."""
    gold_classes = {label for instance in instances if instance.target for label in instance.labels}
    return classes + sorted(gold_classes.difference(classes))


def encode_gold(target_type: TargetType, classes: list[str], instances: Sequence[Instance]) -> np.ndarray:
    """Encode the targets of `instances` as in `Predictions.gold`. An unlisted class gets the index `len(classes)`."""
    if target_type is TargetType.REGRESSION:
        return np.array([instance.target for instance in instances], float)
    class_indices: dict[object, int] = {name: index for index, name in enumerate(classes)}
    if target_type is TargetType.MULTICLASS:
        class_indices[None] = MISSING_INDEX
        return np.array([class_indices.get(instance.target, len(classes)) for instance in instances], int)
    gold = np.full((len(instances), len(classes)), MISSING_INDEX, np.int8)
    for row, instance in zip(gold, instances, strict=True):
        if instance.target is not None:
            row[:] = 0
            row[[class_indices[name] for name in instance.unknown_labels if name in class_indices]] = MISSING_INDEX
            row[[class_indices[name] for name in instance.labels if name in class_indices]] = 1
    return gold


def _nan_to_none(value: float) -> float | None:
    return value if value == value else None
