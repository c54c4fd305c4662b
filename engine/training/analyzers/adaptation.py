"""Adaptation of the pretrained clause sentiment and relation models to the user's labels."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from ...analysis import POLARITIES, Analysis, AnalysisComponents
from ...analysis.cross_fitting import CrossFittedModel, hash_text
from ...analysis.relations import ClausePairs
from ...analysis.sentiment import SentimentModel, discretize_flow
from ...datasets.duplicates import SignatureCache
from ...domain import Document, IntervalSet, Layer, Span, Split
from ...domain.languages import ENGLISH
from ...models.preprocessor import sort_clauses
from ...utils.parallel import map_in_threads
from ...utils.ragged import get_group_indices

_MIN_LABEL_COUNT = 100  # labeled clauses, or relations between adjacent clauses
_MAX_CLAUSE_COUNT = 20_000  # Each model is fitted once per fold, and once on all folds.
_FOLD_COUNT = 5

_OptionalLabels = list[str | None]


def fit_adapted_analyzers(
    documents: Sequence[Document], clause_values: Mapping[str, float], seed: int = 0, language: str = ENGLISH
) -> AnalysisComponents:
    """Return the pretrained analyzers, replaced by models fitted on `documents` where those perform better.

    `clause_values` maps each clause label to its value in the sentiment flow. Validation and test texts are ignored.
    """
    analyzers = AnalysisComponents(language=language)
    documents = _sample_documents(
        [document for document in documents if document.split in (None, Split.TRAIN) and document.clauses], seed
    )
    clause_lists = list(map(sort_clauses, documents))
    analysis = Analysis([document.text for document in documents], analyzers, clause_lists)
    polarities: _OptionalLabels = []
    relations: _OptionalLabels = []
    for document, clauses in zip(documents, clause_lists, strict=True):
        polarities += _list_polarities(document, clauses, clause_values)
        relations += _list_relation_labels(document, clauses)
    fold_indices = _assign_folds(documents, seed)
    models = {}
    if _count_labels(polarities) >= _MIN_LABEL_COUNT:
        models["sentiment"] = _adapt_sentiment(analysis, polarities, fold_indices)
    if _count_labels(relations) >= _MIN_LABEL_COUNT:
        models["relations"] = _adapt_relations(analysis, relations, fold_indices)
    analyzers.adapted.update({name: model for name, model in models.items() if model})
    return analyzers


def _sample_documents(documents: list[Document], seed: int) -> list[Document]:
    """Return a random subset of `documents`, in their original order, with about `_MAX_CLAUSE_COUNT` clauses."""
    order = np.random.default_rng(seed).permutation(len(documents))
    cumulative_counts = np.cumsum([len(documents[index].clauses) for index in order.tolist()])
    sample_size = np.searchsorted(cumulative_counts, _MAX_CLAUSE_COUNT) + 1
    return [documents[index] for index in sorted(order[:sample_size].tolist())]


def _count_labels(labels: _OptionalLabels) -> int:
    return len(labels) - labels.count(None)


def _list_polarities(document: Document, clauses: list[Span], clause_values: Mapping[str, float]) -> _OptionalLabels:
    """Return the polarity of each of `clauses`, or None if it is unlabeled or disputed."""
    disputed_ranges = IntervalSet(document.get_annotation_set(Layer.CLAUSES).disputed_ranges)
    return [
        POLARITIES[discretize_flow(np.array(clause_values[clause.label]))]
        if clause.label and clause.label in clause_values and not disputed_ranges.overlaps_range(clause.offsets)
        else None
        for clause in clauses
    ]


def _list_relation_labels(document: Document, clauses: list[Span]) -> _OptionalLabels:
    """Return the relation label of each adjacent pair of `clauses`, in either direction, or None."""
    labels = {
        frozenset((relation.source, relation.target)): relation.label
        for relation in document.relations
        if relation.span_layer is Layer.CLAUSES
    }
    return [labels.get(frozenset((left.offsets, right.offsets))) for left, right in pairwise(clauses)]


def _assign_folds(documents: list[Document], seed: int) -> np.ndarray:
    """Return the fold index of each document, which is equal within a group or a near-duplicate cluster."""
    cluster_ids = SignatureCache().compute_cluster_ids(documents)
    return np.asarray(
        np.random.default_rng(seed).permutation(cluster_ids.max(initial=-1) + 1).take(cluster_ids) % _FOLD_COUNT
    )


def _adapt_sentiment(
    analysis: Analysis, polarities: _OptionalLabels, fold_indices: np.ndarray
) -> CrossFittedModel | None:
    """Return a model of `polarities` if its out-of-fold macro-F1 exceeds that of the pretrained model."""
    from sklearn.metrics import f1_score

    from .clause_models import fit_sentiment

    def compute_macro_f1(probabilities: np.ndarray) -> float:
        pairs = zip(polarities, probabilities.argmax(1), strict=True)
        labeled_pairs = [(gold, POLARITIES[predicted_index]) for gold, predicted_index in pairs if gold]
        return float(f1_score(*zip(*labeled_pairs, strict=True), average="macro"))

    indptr = analysis.clauses.indptr
    model = _cross_fit_model(partial(fit_sentiment, analysis), polarities, analysis, indptr, fold_indices)
    if model is None:
        return None
    probabilities = model.predict_out_of_fold(SentimentModel.predict_proba, analysis, indptr)
    return model if compute_macro_f1(probabilities) > compute_macro_f1(analysis.sentiment_probabilities) else None


def _adapt_relations(analysis: Analysis, labels: _OptionalLabels, fold_indices: np.ndarray) -> CrossFittedModel | None:
    """Return a model of `labels`. The pretrained model has other relation types, so the two are not compared."""
    from .clause_models import fit_relations

    fit_model = partial(fit_relations, ClausePairs(analysis), relation_types=sorted(filter(None, set(labels))))
    return _cross_fit_model(fit_model, labels, analysis, analysis.pair_indptr, fold_indices)


def _cross_fit_model(
    fit_model: Callable[[_OptionalLabels], Any],
    labels: _OptionalLabels,
    analysis: Analysis,
    indptr: np.ndarray,
    fold_indices: np.ndarray,
) -> CrossFittedModel | None:
    """Call `fit_model` on all `labels`, and without each fold; return None if that leaves fewer than two classes.

    `indptr` delimits the labels of each text, and `fold_indices` has one value per text.
    """
    label_folds = fold_indices[get_group_indices(indptr)].tolist()
    fold_labels = [
        [None if label_fold == fold_index else label for label, label_fold in zip(labels, label_folds, strict=True)]
        for fold_index in range(_FOLD_COUNT)
    ]
    if any(len(set(training_labels) - {None}) < 2 for training_labels in fold_labels):
        return None
    model, *fold_models = map_in_threads(fit_model, [labels, *fold_labels])
    fold_by_text_hash = dict(zip(map(hash_text, analysis.texts), fold_indices.tolist(), strict=True))
    return CrossFittedModel(model, fold_models, fold_by_text_hash)
