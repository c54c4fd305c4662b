"""The inputs of a view: a model, its evaluation results, and access to the evaluated documents."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..agreement.consensus import resolve_gold_annotations
from ..datasets.duplicates import SignatureCache
from ..datasets.tasks import TargetType
from ..domain import NULL_PROGRESS, Document, Progress, SoftmarginError
from ..estimators.registry import LEARNERS, Learner
from ..models.fingerprint import compute_text_digests, get_fingerprint_scope
from ..models.model import Model
from ..models.pipelines.base import FeatureWeights
from ..models.predictions import Prediction, Predictions
from .external import ExternalEvaluation
from .project_reader import ProjectReader
from .results import AnnotationLocation


class ViewRequest(NamedTuple):
    options: Mapping[str, str]
    limit: int | None = None
    """The maximum row count of tables that list instances or features."""
    progress: Progress = NULL_PROGRESS


@dataclass(frozen=True)
class InspectionContext:
    model: Model
    project: ProjectReader | None = None
    """The project in which `model` was trained. A model stores no texts, so fewer views apply without it."""
    model_id: int | None = None
    """The id of `model` in `project`."""
    external: ExternalEvaluation | None = None
    """If set, its results replace those on the model's held-out data."""
    common_metric: str | None = None
    """Overrides the primary metric of `model` where it is shown beside other models."""
    resolved_feature_names: list[str] = field(default_factory=list, init=False, repr=False, compare=False)
    """A cache that the weights view fills, because naming the hash buckets takes a pass over the training texts."""

    @cached_property
    def results(self) -> Predictions:
        """The predictions that the views evaluate."""
        if self.external:
            return self.external.results
        results = self.model.results
        if self.project is None or not np.array_equal(results.cluster_ids, compute_text_digests(results.document_ids)):
            return results
        # A format 1 model stores no clusters, so they come from the documents that the project still has.
        stored_ids = dict(zip(results.document_ids, results.cluster_ids.tolist(), strict=True))
        documents = list(self.get_project_documents(stored_ids).values())
        return results.assign_clusters(stored_ids | SignatureCache().map_cluster_ids(documents))

    @property
    def target_type(self) -> TargetType:
        return self.model.target_type

    @property
    def learner(self) -> Learner:
        return LEARNERS[str(self.model.recipe.learner)]

    @cached_property
    def metric(self) -> str:
        """The name of the primary metric."""
        return self.common_metric or self.model.primary_metric[0].value

    @property
    def unit_plural(self) -> str:
        return self.model.task.unit_plural

    @property
    def evaluation_description(self) -> str:
        """The size and source of the evaluation data, such as "120 texts of reviews.csv"."""
        if self.external:
            return f"{self.results.instance_count:,} {self.unit_plural} of {self.external.name}"
        return self.model.evaluation_description

    @property
    def has_texts(self) -> bool:
        return self.project is not None or self.external is not None

    @cached_property
    def weights(self) -> FeatureWeights | None:
        return self.model.pipeline.get_weights()

    @cached_property
    def is_stale(self) -> bool:
        """Whether the project's training data has changed since the model was trained."""
        if self.project is None:
            return False
        fingerprint = self.model.fingerprint
        return (
            self.project.compute_fingerprint(self.model.task.name, *get_fingerprint_scope(fingerprint)) != fingerprint
        )

    @cached_property
    def result_documents(self) -> dict[str, Document]:
        return self.get_documents(self.results.document_ids)

    def get_documents(self, document_ids: Iterable[str]) -> dict[str, Document]:
        """Return, by id, at least those of `document_ids` that still exist in the evaluation corpus."""
        return self.external.documents if self.external else self.get_project_documents(document_ids)

    def get_project_documents(self, document_ids: Iterable[str]) -> dict[str, Document]:
        """Return, by id and with gold annotations, those of `document_ids` that still exist in the project."""
        if self.project is None:
            return {}
        documents = self.project.documents.select(list(dict.fromkeys(document_ids)))
        return {document.id: document for document in resolve_gold_annotations(documents)}

    def get_location(self, prediction: Prediction) -> AnnotationLocation:
        return AnnotationLocation(prediction.document, self.model.task.layer, prediction.span)

    def require_project(self) -> ProjectReader:
        if self.project is None:
            raise SoftmarginError("A model file holds no texts; specify the project in which the model was trained.")
        return self.project
