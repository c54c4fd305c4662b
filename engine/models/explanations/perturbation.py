"""Explanations by perturbation, for models with features that have no location in the text, such as embeddings.

A clause's effect is the model's output for that clause alone. A word's effect is the change of the output when the word
is removed: from the whole text if that is short, and otherwise from its clause.
"""

from collections.abc import Sequence
from itertools import batched, chain
from typing import NamedTuple

import numpy as np

from ...analysis import Analysis
from ...analysis.tokenizer import tokenize
from ...datasets.instances import Instance
from ...domain import Document, Layer, Span
from ..model import Model
from ..pipelines.base import DocumentPrediction
from ..predictions import Prediction

MAX_SEGMENT_TOKEN_COUNT = 40
"""The words of a longer segment are not perturbed, since each costs one prediction of the segment."""

_TOKEN_BUDGET, _TRANSFORMER_TOKEN_BUDGET = 200_000, 2500
"""The number of tokens that `compute_word_effects` may predict for one text."""
_BATCH_SIZE = 5000


class Effects(NamedTuple):
    """Spans of a document's text, each with its effect on the predicted class's output or on the score."""

    starts: np.ndarray
    ends: np.ndarray
    values: np.ndarray


def needs_perturbation(model: Model) -> bool:
    """Return whether `model` predicts texts or clauses with features that additive attribution cannot locate."""
    classifier = model.pipeline.feature_classifier
    if classifier is None or model.task.unit not in ("text", "clause"):
        return False
    return not all(weighted.extractor.sparse for weighted in classifier.features.extractors)


def compute_clause_effects(model: Model, pairs: Sequence[DocumentPrediction]) -> list[Effects]:
    """Return the effects of the clauses of each prediction in `pairs`."""
    clause_offsets = find_clause_offsets(model, pairs)
    texts = [
        [document.text[start:end] for start, end in offsets.tolist()]
        for (document, _), offsets in zip(pairs, clause_offsets, strict=True)
    ]
    outputs = _compute_centered_outputs(model, texts, [prediction for _, prediction in pairs])
    return [
        Effects(offsets[:, 0], offsets[:, 1], values) for offsets, values in zip(clause_offsets, outputs, strict=True)
    ]


def compute_word_effects(model: Model, document: Document, prediction: Prediction) -> Effects:
    """Return the effects of the words of `prediction`; in a long text, of those in the most influential clauses."""
    start, end = prediction.span or (0, len(document.text))
    token_count = len(tokenize([document.text[start:end]]))
    if token_count <= MAX_SEGMENT_TOKEN_COUNT:
        return compute_segment_word_effects(model, [(document, prediction)], [(start, end)])[0]
    (clauses,) = compute_clause_effects(model, [(document, prediction)])
    order = np.argsort(-abs(clauses.values), kind="stable")
    segments = list(zip(clauses.starts[order].tolist(), clauses.ends[order].tolist(), strict=True))
    sizes = np.diff(tokenize([document.text[start:end] for start, end in segments]).indptr)
    costs = np.where(sizes <= MAX_SEGMENT_TOKEN_COUNT, sizes**2, 0)
    budget = _TRANSFORMER_TOKEN_BUDGET if model.pipeline.required_assets else _TOKEN_BUDGET
    indices = np.flatnonzero((costs > 0) & (costs.cumsum() <= budget)).tolist()
    selected_segments = [segments[index] for index in indices]
    effects = compute_segment_word_effects(model, [(document, prediction)] * len(indices), selected_segments)
    # A word changes its clause more than the whole text, in proportion to their lengths.
    scaled = [words._replace(values=words.values * len(words.values) / token_count) for words in effects]
    empty = Effects(np.zeros(0, int), np.zeros(0, int), np.zeros(0))
    starts, ends, values = map(np.concatenate, zip(empty, *scaled, strict=True))
    order = np.argsort(starts)
    return Effects(starts[order], ends[order], values[order])


def compute_segment_word_effects(
    model: Model, pairs: Sequence[DocumentPrediction], segments: Sequence[tuple[int, int]]
) -> list[Effects]:
    """Return, for each of `pairs`, the effects of the words within its entry of `segments`, predicted alone."""
    texts = [document.text[start:end] for (document, _), (start, end) in zip(pairs, segments, strict=True)]
    tokens = tokenize(texts)
    token_offsets = np.split(np.column_stack([tokens.starts, tokens.ends]), tokens.indptr[1:-1])[: len(texts)]
    variants = [
        [text, *(f"{text[:start]} {text[end:]}" for start, end in offsets.tolist())]
        for text, offsets in zip(texts, token_offsets, strict=True)
    ]
    all_outputs = _compute_centered_outputs(model, variants, [prediction for _, prediction in pairs])
    effects = []
    for (segment_start, _), offsets, outputs in zip(segments, token_offsets, all_outputs, strict=True):
        values = outputs[0] - outputs[1:]
        # Any deletion increases the weight of the remaining words. The zeros regularize the median of a short text.
        common_effect = np.median([*values, 0, 0])
        starts, ends = offsets.T + segment_start
        effects.append(Effects(starts, ends, values - common_effect))
    return effects


def find_clause_offsets(model: Model, pairs: Sequence[DocumentPrediction]) -> list[np.ndarray]:
    """Return a (start, end) row per clause for each of `pairs`: the predicted span, or the clauses of the text."""
    if model.task.has_spans:
        return [np.array([prediction.span]) for _, prediction in pairs]
    analysis = Analysis([document.text for document, _ in pairs], model.pipeline.analyzers)
    return [np.array([clause.offsets for clause in clauses], int).reshape(-1, 2) for clauses in analysis.clause_spans()]


def _compute_centered_outputs(
    model: Model, text_groups: list[list[str]], predictions: list[Prediction]
) -> list[np.ndarray]:
    """Predict the texts of each group, and center their outputs for the group's entry of `predictions`."""
    classifier = model.pipeline.feature_classifier
    assert classifier
    instances = (_create_instance(model, text) for text in chain.from_iterable(text_groups))
    matrices = (classifier.transform(batch) for batch in batched(instances, _BATCH_SIZE, strict=False))
    no_outputs = np.zeros((0, max(len(model.classes), 1)))
    outputs = np.vstack([no_outputs, *map(classifier.predictor.compute_outputs, matrices)])
    output_groups = np.split(outputs, np.cumsum(list(map(len, text_groups)), dtype=int))[:-1]
    return [
        _center_outputs(model, prediction, group) for prediction, group in zip(predictions, output_groups, strict=True)
    ]


def _create_instance(model: Model, text: str) -> Instance:
    if not model.task.has_spans:
        return Instance(Document(text))
    clause = Span(0, len(text))
    return Instance(Document(text).with_annotations(Layer.CLAUSES, [clause]), span=clause.offsets)


def _center_outputs(model: Model, prediction: Prediction, outputs: np.ndarray) -> np.ndarray:
    """Return the score minus the scale's midpoint, or the predicted classes' outputs minus the mean output."""
    if not model.classes:
        scores: np.ndarray = outputs[:, 0]
        return np.asarray(scores - (model.scale.low + model.scale.high) / 2)
    predicted = prediction.predicted if isinstance(prediction.predicted, tuple) else (prediction.predicted,)
    coefficients = np.array([name in predicted for name in model.classes], float)
    return np.asarray(outputs @ (coefficients - coefficients.mean()))
