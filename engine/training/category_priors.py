"""The priors for categories. Each maps the label definitions and the texts to one feature space."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from ..analysis.embeddings.transformer import MAX_TEXT_SUBWORDS
from ..datasets.dataset import Dataset
from ..datasets.instances import Instance
from ..datasets.tasks import TargetType
from ..domain import STARTER_LABELS, Document, Label, Layer, Progress
from ..estimators.base import Matrix
from ..estimators.self_training import SelfTrainingSet
from ..features import AnalyzedBatch, FeatureUnion
from ..models.fingerprint import compute_text_digests
from ..models.predictions import encode_gold
from ..models.preprocessor import Preprocessor
from ..models.recipe import Recipe

_STARTER_NAMES = {label.name for label in STARTER_LABELS if label.layer is Layer.CATEGORIES}
_MAX_LABELS_PER_UNUSED_CLASS = 5  # With more labels per class, a class without instances is rare or obsolete.
_MIN_UNLABELED_PER_CLASS = 50
_KEYWORD_WEIGHT = 4.0  # A list of keywords is more specific than the words of one text.
_SUBWORD_BUDGET = 30_000
_CHARACTERS_PER_SUBWORD = 4


@dataclass(frozen=True)
class PriorFeatures:
    features: FeatureUnion
    training_set: SelfTrainingSet
    batch: AnalyzedBatch
    """The labeled and the unlabeled texts, followed by the label definitions."""


class CategoryPrior(Protocol):
    max_unlabeled_count: int
    source: str
    """The label fields that the prior reads, as named in a model's notes."""
    error_hint: str
    """The sentence appended to the validation error if the prior does not apply."""

    def is_applicable(self, dataset: Dataset) -> bool: ...

    def fit_features(
        self, dataset: Dataset, preprocessor: Preprocessor, recipe: Recipe, progress: Progress
    ) -> PriorFeatures:
        """Fit features on the training split of `dataset` without reading its labels, so that folds can share them."""


class EmbeddingPrior(CategoryPrior):
    """Represents a class by the embedding of its name, description and keywords."""

    max_unlabeled_count = 4000
    source = "names, descriptions and keywords"
    error_hint = "Training without labels needs at least two categories."

    def is_applicable(self, dataset: Dataset) -> bool:
        return True

    def fit_features(
        self, dataset: Dataset, preprocessor: Preprocessor, recipe: Recipe, progress: Progress
    ) -> PriorFeatures:
        documents = _sample_documents(dataset.unlabeled, self.max_unlabeled_count)
        subword_counts = [
            min(len(document.text) / _CHARACTERS_PER_SUBWORD, MAX_TEXT_SUBWORDS) for document in documents
        ]
        count_within_budget = int(np.searchsorted(np.cumsum(subword_counts), _SUBWORD_BUDGET))
        documents = documents[: max(count_within_budget, _MIN_UNLABELED_PER_CLASS * len(dataset.classes))]
        definitions = [_describe_label(label) for label in _merge_labels(dataset)]
        batch = _analyze_texts(preprocessor, dataset, documents, definitions)
        embeddings = [feature for feature in recipe.features or () if feature.type == "embedding"]
        features, matrix = FeatureUnion.fit(embeddings, batch, progress=progress)
        training_set = _split_rows(matrix.toarray(), dataset, len(documents))
        prototypes = training_set.prototypes
        if len(prototypes) > 1:  # Definitions share a style that texts lack, so they are centered separately.
            prototypes = prototypes - prototypes.mean(axis=0)
            prototypes /= np.linalg.norm(prototypes, axis=1, keepdims=True).clip(1e-6)
        return PriorFeatures(features, replace(training_set, prototypes=prototypes), batch)


class KeywordPrior(CategoryPrior):
    """Represents a class by the n-grams of its name and keywords."""

    max_unlabeled_count = 2000
    source = "names and keywords"
    error_hint = "To train without labels, give the categories keywords or choose the preset “best”."

    def is_applicable(self, dataset: Dataset) -> bool:
        return any(label.keywords for label in dataset.labels)

    def fit_features(
        self, dataset: Dataset, preprocessor: Preprocessor, recipe: Recipe, progress: Progress
    ) -> PriorFeatures:
        documents = _sample_documents(dataset.unlabeled, self.max_unlabeled_count)
        definitions = [" ".join([_get_readable_name(label), *label.keywords]) for label in _merge_labels(dataset)]
        # A second occurrence gives each keyword a separate column, even if no text contains it.
        batch = _analyze_texts(preprocessor, dataset, documents, [*definitions, " ".join(definitions)])
        unsupervised_features = [feature for feature in recipe.features or () if not feature.build().requires_targets]
        features, matrix = FeatureUnion.fit(unsupervised_features, batch, progress=progress)
        training_set = _split_rows(matrix[:-1], dataset, len(documents))
        return PriorFeatures(features, replace(training_set, prototype_weight=_KEYWORD_WEIGHT), batch)


def add_prior_classes(dataset: Dataset) -> Dataset:
    """Return `dataset` with the labels that have no training instance as classes, except the obsolete ones.

    A label without a description and keywords is obsolete if many texts are labeled, or if it belongs to the complete
    and unused set of starter labels while other labels exist.
    """
    names = {label.name for label in dataset.labels} - set(dataset.target_extractor.excluded_labels)
    defined_names = {label.name for label in dataset.labels if label.description or label.keywords}
    if names > _STARTER_NAMES and _STARTER_NAMES.isdisjoint({*defined_names, *dataset.class_counts}):
        names -= _STARTER_NAMES
    if len(dataset.train) > _MAX_LABELS_PER_UNUSED_CLASS * len(names):
        names &= defined_names
    return replace(dataset, prior_classes=dict.fromkeys(names))


def _merge_labels(dataset: Dataset) -> list[Label]:
    """Return one label per class of `dataset`, with the descriptions and keywords of all labels mapped to it."""
    groups = {name: [label for label in dataset.labels if label.name == name] for name in dataset.classes}
    return [
        Label(
            Layer.CATEGORIES,
            name,
            description=" ".join(label.description for label in labels).strip(),
            keywords=tuple(keyword for label in labels for keyword in label.keywords),
        )
        for name, labels in groups.items()
    ]


def _get_readable_name(label: Label) -> str:
    return label.name.replace("_", " ")


def _describe_label(label: Label) -> str:
    return ": ".join(filter(None, [_get_readable_name(label), label.description, ", ".join(label.keywords)]))


def _sample_documents(documents: Sequence[Document], max_count: int) -> list[Document]:
    """Return the `documents` with the lowest digests, a sample that is independent of the corpus order."""
    order = np.argsort(compute_text_digests(document.text for document in documents), kind="stable")
    return [documents[index] for index in order[:max_count].tolist()]


def _analyze_texts(
    preprocessor: Preprocessor, dataset: Dataset, unlabeled: list[Document], definitions: list[str]
) -> AnalyzedBatch:
    documents = [*unlabeled, *(Document(text) for text in definitions)]
    return preprocessor.analyze_instances([*dataset.train, *map(Instance, documents)])


def _split_rows(matrix: Matrix, dataset: Dataset, unlabeled_count: int) -> SelfTrainingSet:
    """Split `matrix`, whose rows are the training instances, the unlabeled texts and the classes."""
    gold = encode_gold(dataset.target_type, dataset.classes, dataset.train)
    if dataset.target_type is TargetType.MULTICLASS:
        gold = np.eye(len(dataset.classes), dtype=np.int8)[gold]
    matrix, start, end = matrix.astype(np.float32), len(gold), len(gold) + unlabeled_count
    return SelfTrainingSet(matrix[end:], matrix[:start], gold, matrix[start:end])
