"""Predictions as table rows and as CSV, computed in batches by worker processes."""

import json
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, compress, islice
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from ..datasets.instances import NEGATIVE_CLASS, Instance
from ..datasets.tasks import TargetType
from ..domain import Document, IntervalSet
from ..formats import DocumentReader, format_categories_cell, write_csv
from ..formats.core.outputs import PREDICTIONS, check_outputs
from ..models.model import Model
from ..models.prediction_flags import EMPTY, OUT_OF_DOMAIN, OUT_OF_FOLD, TRAINED_ON, PredictionRow
from ..models.predictions import Prediction, Predictions, TargetValue
from ..utils.atomic_write import atomic_write
from ..utils.batching import iter_batches
from ..utils.parallel import map_in_processes

Row = dict[str, Any]

_HEADER_SAMPLE_SIZE = 1000  # The first rows determine the header; a later new column costs a second pass.


def write_predictions(
    model: Model, documents: Iterable[Document], path: str | PathLike[str], explain: bool = False
) -> int:
    """Write a CSV file with one row per predicted text, clause, relation or entity.

    The prediction columns are followed by the metadata of each document. A training text of `model` gets its
    out-of-fold prediction. The file is replaced atomically.

    Args:
        model: The trained model.
        documents: The documents to predict, such as `project.documents` or the result of `read`. They are streamed.
        path: The output file.
        explain: Whether to add two columns with the phrases that contribute most for and against each prediction.

    Returns:
        The number of rows, excluding the header.

    Raises:
        SoftmarginError: `path` is not writable, is one of the input files, or is a file of another type.
    """
    check_outputs([(Path(path), PREDICTIONS)], documents.paths if isinstance(documents, DocumentReader) else ())
    rows = iter_csv_rows(model, documents, explain)
    first_rows = list(islice(rows, _HEADER_SAMPLE_SIZE))
    header = list(dict.fromkeys(chain(get_prediction_columns(model, explain), *first_rows)))
    row_count, first_row_by_column = 0, dict.fromkeys(header, 0)

    def iter_row_cells() -> Iterator[Iterable[object]]:
        nonlocal row_count
        for row in chain(first_rows, rows):
            if not row.keys() <= first_row_by_column.keys():
                first_row_by_column.update({name: row_count for name in row if name not in first_row_by_column})
            row_count += 1
            yield map(row.get, first_row_by_column)

    with atomic_write(Path(path)) as temporary_path:
        write_csv(temporary_path, header, iter_row_cells())
        if len(first_row_by_column) > len(header):
            _pad_csv_rows(temporary_path, first_row_by_column)
    return row_count


def get_prediction_columns(model: Model, explain: bool = False) -> list[str]:
    """Return the names of the columns that precede the input's metadata."""
    uncertainty_columns = ["low", "high"] if model.target_type is TargetType.REGRESSION else ["confidence"]
    span_columns = ["start", "end"] * model.task.has_spans
    span_columns += ["target_start", "target_end", "target_text"] * (model.task.unit == "relation")
    last_columns = ["remark", *model.explanation_columns * explain]
    return ["id", "text", "prediction", *uncertainty_columns, "gold", "split", *span_columns, *last_columns]


def predict_rows(model: Model, documents: Iterable[Document], explain: bool = False) -> Iterator[PredictionRow]:
    """Yield a row per text or span, missed entities included. A training text gets its out-of-fold prediction."""
    batches = iter_batches(documents, model.max_batch_characters)
    if model.pipeline.required_assets:  # One copy of a pretrained model uses all cores through threads.
        return chain.from_iterable(_predict_batch((model, explain), batch) for batch in batches)
    return chain.from_iterable(map_in_processes(_predict_batch, batches, (model, explain)))


def iter_csv_rows(model: Model, documents: Iterable[Document], explain: bool = False) -> Iterator[Row]:
    """Yield the rows that `write_predictions` writes."""
    return (
        row.prediction | row.metadata for row in predict_rows(model, documents, explain) if not row.is_missed_entity
    )


def _pad_csv_rows(path: Path, first_row_by_column: dict[str, int]) -> None:
    """Rewrite `path` with the full header, and with empty cells for the columns that first occur after a row."""
    with atomic_write(path) as temporary_path:
        write_csv(temporary_path, list(first_row_by_column), ())
        with path.open("rb") as input_file, temporary_path.open("ab") as output_file:
            first_rows = list(first_row_by_column.values())
            for row_index, record in enumerate(islice(_iter_csv_records(input_file), 1, None)):
                missing_count = len(first_rows) - bisect(first_rows, row_index)
                output_file.write(record.removesuffix(b"\r\n") + b"," * missing_count + b"\r\n")


def _iter_csv_records(lines: Iterable[bytes]) -> Iterator[bytes]:
    """Join the `lines` within a quoted cell. The csv module is not used, since it limits the size of a cell."""
    record_lines, quote_count = [], 0
    for line in lines:
        record_lines.append(line)
        quote_count += line.count(b'"')
        if quote_count % 2 == 0:
            yield b"".join(record_lines)
            record_lines.clear()


def _predict_batch(shared_arguments: tuple[Model, bool], documents: list[Document]) -> list[PredictionRow]:
    model, explain = shared_arguments
    instances = model.build_instances(documents)
    predictions = model.predict_instances(instances)
    out_of_domain_ids = _find_out_of_domain_ids(model, predictions)
    predictions_by_id = defaultdict(list)
    for prediction in predictions:
        predictions_by_id[prediction.document].append(prediction)
    columns = get_prediction_columns(model, explain)
    text_indices = model.training_index.find_text_indices([document.text for document in documents])
    stored_by_text_index = _get_out_of_fold_predictions(model, text_indices)
    instances_by_id = {instance.document.id: instance for instance in instances}
    rows, explainable_pairs = [], []
    for document, text_index in zip(documents, text_indices.tolist(), strict=True):
        metadata, current = _build_metadata_cells(document, columns), predictions_by_id[document.id]
        if text_index < 0:
            flag = EMPTY if not document.text.strip() else OUT_OF_DOMAIN if document.id in out_of_domain_ids else None
            flagged_predictions = [(prediction, flag) for prediction in current]
        else:
            stored = stored_by_text_index.get(text_index)
            flagged_predictions = _substitute_out_of_fold(model.target_type, current, stored)
        for prediction, flag in flagged_predictions:
            if prediction.target and prediction.predicted == NEGATIVE_CLASS:
                continue
            is_mismatch = _is_mismatch(prediction, instances_by_id[document.id])
            rows.append(PredictionRow(_build_prediction_cells(document, prediction, flag), metadata, is_mismatch))
            if prediction.predicted is not None:
                explainable_pairs.append((document, prediction))
    if explain:
        from ..models.explanations.top_phrases import find_top_phrases

        predicted_rows = (row for row in rows if not row.is_missed_entity)
        for row, phrases in zip(predicted_rows, find_top_phrases(model, explainable_pairs), strict=True):
            row.prediction.update(zip(model.explanation_columns, phrases, strict=True))
    return rows


def _find_out_of_domain_ids(model: Model, predictions: Predictions) -> set[str]:
    """Return the ids of the out-of-domain documents. One clause is too short to decide that, so all must agree."""
    document_ids = set(compress(predictions.document_ids, predictions.is_out_of_domain.tolist()))
    if model.task.unit in ("clause", "relation"):
        document_ids -= set(compress(predictions.document_ids, (~predictions.is_out_of_domain).tolist()))
    return document_ids


def _is_mismatch(prediction: Prediction, instance: Instance) -> bool:
    """Return whether the gold labels contradict `prediction`. `instance` is any instance of its document."""
    gold, predicted = prediction.gold, prediction.predicted
    if gold is None:
        if not (prediction.span and isinstance(instance.target, tuple)):
            return False
        annotation_set = instance.entity_annotation_set
        return (
            annotation_set.is_finished
            and predicted not in annotation_set.labels_added_later
            and not IntervalSet(annotation_set.disputed_ranges).overlaps_range(prediction.span)
        )
    if prediction.interval and isinstance(gold, float):
        return not prediction.interval[0] <= gold <= prediction.interval[1]
    if isinstance(gold, tuple) and isinstance(predicted, tuple):
        return set(gold) != set(predicted) - instance.unknown_labels
    return gold != predicted


def _get_out_of_fold_predictions(model: Model, text_indices: np.ndarray) -> dict[int, list[Prediction]]:
    """Return the stored predictions by text index, for the `text_indices` of texts that were held out in a fold."""
    index, training_indices = model.training_index, text_indices[text_indices >= 0]
    held_out_indices = training_indices[index.has_out_of_fold[training_indices]].tolist()
    predictions: dict[int, list[Prediction]] = {text_index: [] for text_index in held_out_indices}
    rows = np.flatnonzero(np.isin(index.text_indices, list(predictions)))
    for text_index, prediction in zip(index.text_indices[rows].tolist(), model.out_of_fold.take(rows), strict=True):
        predictions[text_index].append(prediction)
    return predictions


def _substitute_out_of_fold(
    target_type: TargetType, current: list[Prediction], stored: list[Prediction] | None
) -> list[tuple[Prediction, str | None]]:
    """Return the flagged predictions for a training text: `stored` where available, with the gold of `current`."""
    if stored is None:
        return [(prediction, TRAINED_ON) for prediction in current]
    if target_type is TargetType.SPANS:
        return [(prediction, OUT_OF_FOLD) for prediction in _match_gold_entities(stored, current)]
    stored_by_spans = {(prediction.span, prediction.target): prediction for prediction in stored}

    def substitute_prediction(prediction: Prediction) -> tuple[Prediction, str | None]:
        spans = prediction.span, prediction.target
        match = stored_by_spans.get(spans) or stored_by_spans.get(spans[::-1])
        return (replace(match, gold=prediction.gold), OUT_OF_FOLD) if match else (prediction, TRAINED_ON)

    return list(map(substitute_prediction, current))


def _match_gold_entities(stored: list[Prediction], current: list[Prediction]) -> list[Prediction]:
    """Return the spans predicted in `stored` with the gold labels of `current`, and a row per missed entity."""
    predicted_by_span = {row.span: replace(row, gold=None) for row in stored if row.predicted is not None}
    missed_entities = []
    gold_rows = [row for row in current if row.gold is not None]
    # Of several gold labels on one span, the predicted one is matched first.
    predicted_labels = {span: row.predicted for span, row in predicted_by_span.items()}
    for row in sorted(gold_rows, key=lambda row: predicted_labels.get(row.span) != row.gold):
        if (match := predicted_by_span.get(row.span)) and match.gold is None:
            predicted_by_span[row.span] = replace(match, gold=row.gold)
        else:
            missed_entities.append(replace(row, predicted=None, confidence=None))
    return sorted([*predicted_by_span.values(), *missed_entities], key=lambda row: row.span or ())


def _build_prediction_cells(document: Document, prediction: Prediction, flag: str | None) -> Row:
    text, span, target = document.text, prediction.span, prediction.target
    row: Row = {
        "id": document.id,
        "text": text[slice(*span)] if span else text,
        "prediction": _format_cell(prediction.predicted),
    }
    if prediction.interval:
        row["low"], row["high"] = map(_format_cell, prediction.interval)
    else:
        row["confidence"] = _format_cell(prediction.confidence)
    row["gold"], row["split"] = _format_cell(prediction.gold), document.split and document.split.value
    if span:
        row["start"], row["end"] = span
    if target:
        row["target_start"], row["target_end"], row["target_text"] = *target, text[slice(*target)]
    row["remark"] = flag
    return row


def _format_cell(value: TargetValue) -> object:
    if isinstance(value, float):
        return int(value) if value.is_integer() else round(value, 4)
    return format_categories_cell(value) if isinstance(value, tuple) else value


def _build_metadata_cells(document: Document, reserved_names: Sequence[str]) -> Row:
    """Return the group, note and metadata of `document`. A name that is already in use gets the prefix `input_`."""
    cells: Row = {name: value for name, value in (("group", document.group), ("note", document.note)) if value}
    for input_name, value in document.metadata.items():
        name = input_name
        while name in reserved_names or name in cells or (name != input_name and name in document.metadata):
            name = f"input_{name}"
        cells[name] = json.dumps(value, ensure_ascii=False) if isinstance(value, dict | list) else value
    return cells
