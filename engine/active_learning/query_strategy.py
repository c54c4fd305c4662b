"""Selecting the documents to annotate next: by uncertainty, or by how well they represent the others."""

from collections import defaultdict
from collections.abc import Sequence
from random import Random

import numpy as np

from ..analysis import Analysis, AnalysisComponents
from ..datasets.tasks import TargetType
from ..domain import Document, Split
from ..features import AnalyzedBatch, Feature, FeatureUnion
from ..models.model import Model
from .predicted_annotations import compute_probabilities

NGRAM_FEATURES = (Feature("token_unigrams", {"min_texts": 1}),)
"""The features by which texts are compared without a pretrained model."""

_EXPLORATION_FRACTION = 0.25
"""The fraction of training documents selected at random. They expose the model's confident errors."""

_LENGTH_SMOOTHING = 100  # Characters added to each text length, so that normalization does not favor very short texts.
_UNWEIGHTED_LABELS_PER_CLASS = 2
_UNCERTAINTY_RANK_SCALE = 0.15  # A text's weight decays by the factor e over this fraction of the uncertainty ranking.
_MIN_DENSE_FRACTION = 0.1


def select_by_uncertainty(
    model: Model,
    shuffled_pool: Sequence[Document],
    count: int,
    rng: Random,
    candidates: Sequence[Document] | None = None,
) -> list[Document]:
    """Return the first `count` documents of `shuffled_pool`, with most replaced by the most uncertain `candidates`.

    Test documents and a random `_EXPLORATION_FRACTION` of the others keep their index. By default, the candidates
    are the pool's other documents.
    """
    if candidates is None:
        candidates = [document for document in shuffled_pool if document.split is not Split.TEST]
    uncertainty_by_id = compute_uncertainty(model, candidates)
    ranking = sorted(candidates, key=lambda document: -uncertainty_by_id[document.id])
    return merge_ranking(shuffled_pool[:count], ranking, rng, _EXPLORATION_FRACTION)


def merge_ranking(
    random_sample: Sequence[Document], ranking: Sequence[Document], rng: Random, exploration_fraction: float = 0
) -> list[Document]:
    """Replace the documents of `random_sample` by `ranking`, except test documents and `exploration_fraction`."""
    fixed_documents = {
        index: document
        for index, document in enumerate(random_sample)
        if document.split is Split.TEST or rng.random() < exploration_fraction
    }
    fixed_ids = {document.id for document in fixed_documents.values()}
    documents_by_id = {document.id: document for document in (*ranking, *random_sample)}
    replacements = (document for document in documents_by_id.values() if document.id not in fixed_ids)
    return [fixed_documents.get(index) or next(replacements) for index in range(len(random_sample))]


def select_representatives(
    candidates: Sequence[Document],
    labeled: Sequence[Document],
    count: int,
    features: Sequence[Feature],
    language: str,
    model: Model | None = None,
) -> list[Document]:
    """Return the `count` `candidates` that most raise the candidates' cosine to their nearest labeled text.

    This is greedy facility location on `features`. Like k-means, it selects cluster centers, but it extends the
    existing labels and needs no number of clusters. Once `model` has a few labels per class, its uncertain
    candidates weigh more.
    """
    if not candidates:
        return []
    weights = np.ones(len(candidates), np.float32)
    if model and len(labeled) >= _UNWEIGHTED_LABELS_PER_CLASS * len(model.classes):
        uncertainty_by_id = compute_uncertainty(model, candidates)
        order = np.argsort([-uncertainty_by_id[document.id] for document in candidates], kind="stable")
        weights[order] = np.exp(-np.linspace(0, 1, len(candidates)) / _UNCERTAINTY_RANK_SCALE)
    similarities = _compute_cosines([*candidates, *labeled], len(candidates), features, language)
    similarities, labeled_similarities = np.split(similarities, [len(candidates)])
    coverage = labeled_similarities.max(axis=0, initial=0)
    indices: list[int] = []
    for _ in range(min(count, len(candidates))):
        improvements = np.maximum(similarities - coverage, 0)
        gains = improvements @ weights
        gains[indices] = -1
        indices.append(int(gains.argmax()))
        coverage += improvements[indices[-1]]
    return [candidates[index] for index in indices]


def compute_uncertainty(model: Model, documents: Sequence[Document]) -> dict[str, float]:
    """Return the uncertainty of `model` by document id. For span tasks, it is normalized by the text length."""
    predictions = model.predict(documents)
    if model.target_type is TargetType.REGRESSION:
        # A regressor has no per-instance confidence, so proximity to the midpoint of the scale is the proxy.
        uncertainties = -abs(predictions.predicted - (model.scale.low + model.scale.high) / 2)
    elif model.target_type is TargetType.MULTICLASS and not model.task.has_spans:
        probabilities = np.sort(compute_probabilities(model, predictions), axis=1)
        uncertainties = probabilities[:, -2] / probabilities[:, -1]
    else:
        uncertainties = np.nan_to_num(1 - predictions.confidence)
    uncertainty_by_id: dict[str, float] = defaultdict(float)
    for document_id, uncertainty in zip(predictions.document_ids, uncertainties.tolist(), strict=True):
        uncertainty_by_id[document_id] += uncertainty
    if model.task.has_spans:
        for document in documents:
            uncertainty_by_id[document.id] /= len(document.text) + _LENGTH_SMOOTHING
    return uncertainty_by_id


def _compute_cosines(
    documents: Sequence[Document], column_count: int, features: Sequence[Feature], language: str
) -> np.ndarray:
    """Return the cosines between all `documents` (rows) and the first `column_count` of them (columns)."""
    analysis = Analysis([document.text for document in documents], AnalysisComponents(language=language))
    matrix = FeatureUnion.fit(features, AnalyzedBatch(analysis))[1].astype(np.float32)
    norms = np.sqrt(np.asarray(matrix.multiply(matrix).sum(axis=1))).clip(1e-6)
    if matrix.nnz > _MIN_DENSE_FRACTION * np.prod(matrix.shape):
        vectors = matrix.toarray()
        products = vectors @ vectors[:column_count].T
    else:
        products = (matrix @ matrix[:column_count].T).toarray()
    return np.asarray(products / norms / norms[:column_count].T)
