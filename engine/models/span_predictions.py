"""Alignment of predicted entity spans with gold spans."""

from collections.abc import Sequence

import numpy as np

from ..datasets.instances import Instance
from ..datasets.tasks import TargetType
from ..domain import IntervalSet
from ..estimators.base import MISSING_INDEX
from ..estimators.sequence.tagger import PredictedSpans
from .predictions import Prediction, Predictions, append_gold_classes

# The columns of a span table are the text index, the start, the end, the predicted class and the gold class.
_PREDICTED_COLUMN, _GOLD_COLUMN = 3, 4


def reindex_labels(spans: PredictedSpans, labels: Sequence[str], classes: Sequence[str]) -> PredictedSpans:
    """Return `spans`, whose labels index `labels`, with labels that index `classes`."""
    class_indices = np.array([classes.index(name) if name in classes else MISSING_INDEX for name in labels], int)
    return spans._replace(labels=class_indices[spans.labels])


def build_span_predictions(
    classes: list[str], instances: Sequence[Instance], spans: PredictedSpans, is_out_of_domain: np.ndarray
) -> Predictions:
    """Return one row per entry of `spans` and per gold span of `instances`; spans with equal offsets share a row.

    `is_out_of_domain` has one value per instance.
    """
    classes = append_gold_classes(classes, instances)
    class_indices: dict[str | None, int] = {name: index for index, name in enumerate(classes)}
    predicted_count = len(spans.text_indices)
    table = np.column_stack(
        [spans.text_indices, spans.starts, spans.ends, spans.labels, np.full(predicted_count, MISSING_INDEX)]
    )
    gold_spans = [
        (text_index, *span.offsets, class_indices[span.label])
        for text_index, instance in enumerate(instances)
        for span in instance.spans
    ]
    table = np.vstack([table, _match_gold_spans(table, gold_spans)]).astype(int)
    confidence = np.append(spans.confidences, np.full(len(table) - predicted_count, np.nan))
    order = np.lexsort(table.T[2::-1])
    (text_indices, starts, ends, predicted, gold), confidence = table[order].T, confidence[order]
    return Predictions(
        TargetType.SPANS,
        classes,
        [instances[text_index].document.id for text_index in text_indices.tolist()],
        np.column_stack([starts, ends, np.full((len(table), 2), MISSING_INDEX)]).astype(np.int32),
        gold.copy(),
        predicted.copy(),
        confidence,
        confidence[:, None],
        np.full((len(table), 2), np.nan),
        is_out_of_domain[text_indices],
    )


def _match_gold_spans(table: np.ndarray, gold_spans: list[tuple[int, int, int, int]]) -> np.ndarray:
    """Write the class of each gold span to the row of `table` with its offsets; return rows for the unmatched ones."""
    row_indices = {tuple(row[:3]): index for index, row in enumerate(table.tolist())} if gold_spans else {}

    def is_mispredicted(span: tuple[int, int, int, int]) -> bool:
        return bool(span[:3] not in row_indices or table[row_indices[span[:3]], _PREDICTED_COLUMN] != span[3])

    missed_rows = []
    # Of several gold labels on one span, the predicted one is matched first.
    for *location, class_index in sorted(gold_spans, key=is_mispredicted):
        if (row_index := row_indices.pop(tuple(location), None)) is None:
            missed_rows.append((*location, MISSING_INDEX, class_index))
        else:
            table[row_index, _GOLD_COLUMN] = class_index
    return np.array(missed_rows, int).reshape(-1, table.shape[1])


def filter_evaluable_predictions(predictions: Predictions, instances: Sequence[Instance]) -> Predictions:
    """Return the rows of the finished `instances`, except predicted spans that their annotations cannot refute."""
    finished = {instance.document.id: instance for instance in instances if instance.entity_annotation_set.is_finished}
    disputed_ranges = {
        document_id: IntervalSet(instance.entity_annotation_set.disputed_ranges)
        for document_id, instance in finished.items()
    }

    def is_evaluable(prediction: Prediction) -> bool:
        instance = finished.get(prediction.document)
        if instance is None or prediction.gold is not None:
            return instance is not None
        is_disputed = prediction.span and disputed_ranges[prediction.document].overlaps_range(prediction.span)
        return prediction.predicted not in instance.unknown_labels and not is_disputed

    return predictions.take(np.fromiter(map(is_evaluable, predictions), bool))
