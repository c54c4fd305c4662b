"""Removal of the document ids and the corpus order from predictions that are exported with a model."""

from dataclasses import replace

import numpy as np

from ..utils.ragged import factorize
from .fingerprint import compute_text_digests
from .predictions import Predictions


def anonymize_predictions(predictions: Predictions, id_prefix: str) -> tuple[Predictions, np.ndarray]:
    """Return the permuted `predictions` with document ids "<id_prefix>-1" and so on, and the row permutation."""
    order = _compute_row_order(predictions)
    predictions = predictions.take(order)
    _, document_indices = factorize(predictions.document_ids)
    _, cluster_indices = factorize(map(str, predictions.cluster_ids.tolist()))
    document_ids = [f"{id_prefix}-{index + 1}" for index in document_indices.tolist()]
    return replace(predictions, document_ids=document_ids, cluster_ids=cluster_indices.astype(np.int64)), order


def _compute_row_order(predictions: Predictions) -> np.ndarray:
    """Return a permutation that keeps each text's rows together and sorts the texts by a digest of their values.

    A seeded shuffle, or a digest of guessable ids, could be inverted.
    """
    document_ids, document_indices = factorize(predictions.document_ids)
    values = np.column_stack([predictions.outputs, predictions.spans, predictions.gold])
    digests = np.zeros(len(document_ids), np.int64)
    np.add.at(digests, document_indices, compute_text_digests(row.tobytes().hex() for row in values))
    return np.lexsort((document_indices, digests[document_indices]))
