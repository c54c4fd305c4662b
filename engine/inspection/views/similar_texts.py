"""The labeled training instances that are most similar to an explained one, in the model's feature space."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from ...datasets.instances import Instance
from ...domain import Document, Split
from ...estimators.base import Matrix
from ...models.model import Model
from ...models.predictions import Prediction
from ..context import InspectionContext
from ..results import Cell, MetricValue, Table
from .error_analysis import create_explanation_link, format_excerpt

_ROW_COUNT = 5
_MAX_CANDIDATE_COUNT = 3000


class _Candidates(NamedTuple):
    instances: list[Instance]
    matrix: Matrix
    is_sample: bool


_candidates_by_model: WeakKeyDictionary[Model, _Candidates] = WeakKeyDictionary()
"""Computing the features of the training instances is too slow to repeat for each typed text."""


def create_similar_text_tables(context: InspectionContext, document: Document, prediction: Prediction) -> list[Table]:
    """Tabulate the training instances nearest to `prediction` by cosine, if the project is available."""
    model = context.model
    classifier = model.pipeline.feature_classifier
    if context.project is None or classifier is None or model.task.unit == "entity":
        return []
    if model not in _candidates_by_model:
        _candidates_by_model[model] = _load_candidates(context)
    instances, matrix, is_sample = _candidates_by_model[model]
    if not instances:
        return []
    query = model.pipeline.compute_feature_values(model.targets, [(document, prediction)]).matrix
    similarities = (_normalize_rows(matrix) @ _normalize_rows(query).T).toarray().ravel()
    rows, links = list[list[Cell]](), []
    for index in np.argsort(-similarities, kind="stable").tolist():
        instance = instances[index]
        if len(rows) == _ROW_COUNT or similarities[index] <= 0:
            break
        if instance.document.id != document.id:
            spans = instance.span, instance.target_span
            label = f"{instance.target:g}" if isinstance(instance.target, float) else ", ".join(instance.labels)
            rows.append([format_excerpt(instance.document, *spans), label, MetricValue(similarities[index], False)])
            links.append(create_explanation_link(instance.document.id, *spans, from_project=True))
    title = f"The most similar labelled {context.unit_plural}" + f" among {len(instances):,}" * is_sample
    return [Table(title, ["Text", "Label", "Similarity"], rows, links)] if rows else []


def _load_candidates(context: InspectionContext) -> _Candidates:
    """Return the labeled instances of the training split; of a large corpus, an evenly spaced sample."""
    model = context.model
    classifier = model.pipeline.feature_classifier
    assert classifier
    documents = context.require_project().load_gold_documents(*model.task.layers)
    instances = model.targets.extract_instances(document for document in documents if document.split is Split.TRAIN)
    step = max(1, -(-len(instances) // _MAX_CANDIDATE_COUNT))
    sample = instances[::step]
    return _Candidates(sample, classifier.transform(sample) if sample else None, step > 1)


def _normalize_rows(matrix: Matrix) -> Matrix:
    norms = np.sqrt(np.asarray(matrix.multiply(matrix).sum(axis=1)).reshape(-1, 1))
    return matrix.multiply(1 / norms.clip(1e-12)).tocsr()
