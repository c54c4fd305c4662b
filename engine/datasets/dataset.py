"""A task's instances, split into training, validation and test sets."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress

import numpy as np
from msgspec import structs

from ..domain import Document, Label, Origin, Scale, Split
from ..utils.ragged import factorize
from .balancing import compute_balanced_counts, has_rare_class
from .duplicates import SignatureCache, find_duplicate_clusters, find_near_duplicates, join_groups
from .instances import Instance
from .options import Balancing, DatasetOptions
from .splits import assign_stratified_group_folds, compute_score_strata, sample_negative_indices
from .targets import TargetExtractor
from .tasks import TASKS, TargetType, Task

MIN_HELD_OUT_COUNT = 20
"""With fewer test or validation instances, metrics are too noisy and cross-validation is used instead."""

DUPLICATE_TEST_TEXTS = "test texts with a near-duplicate among the training or validation texts"
DUPLICATE_VALIDATION_TEXTS = "validation texts with a near-duplicate among the training texts"
SUGGESTED_TEST_TEXTS = "test texts with labels accepted from suggestions"

_MIN_SIZE_FOR_THREE_FOLDS = 3000
_MIN_CLUSTER_COUNT = 3


@dataclass(frozen=True)
class Dataset:
    """For entities, an instance is a whole text."""

    target_extractor: TargetExtractor
    options: DatasetOptions
    seed: int
    train: list[Instance]
    validation: list[Instance] = field(default_factory=list)
    test: list[Instance] = field(default_factory=list)
    excluded_counts: Counter[str] = field(default_factory=Counter)
    signature_cache: SignatureCache = field(default_factory=SignatureCache, compare=False)
    labels: list[Label] = field(default_factory=list)
    """The labels of the task's layers that the mapping keeps, under their mapped names, which may repeat."""
    unlabeled: list[Document] = field(default_factory=list)
    """The documents of the training split that have no instance."""
    prior_classes: dict[str, float | None] = field(default_factory=dict)
    """Classes that a prior can predict without training instances, with their rank if they are ordered."""

    @property
    def task(self) -> Task:
        return TASKS[self.target_extractor.task]

    @property
    def target_type(self) -> TargetType:
        return self.target_extractor.target_type

    @property
    def splits(self) -> dict[Split, list[Instance]]:
        return {Split.TRAIN: self.train, Split.VALIDATION: self.validation, Split.TEST: self.test}

    @cached_property
    def class_counts(self) -> Counter[str]:
        return Counter(label for instance in self.train for label in instance.labels)

    @cached_property
    def classes(self) -> list[str]:
        """The classes of the training instances and of the prior, in ascending order of rank and then by name."""
        return sorted(
            {*self.class_counts, *self.prior_classes}, key=lambda name: (self._class_ranks.get(name, 0), name)
        )

    @property
    def is_ordered(self) -> bool:
        return self.target_type is TargetType.MULTICLASS and len(set(self._class_ranks.values())) == len(self.classes)

    @property
    def has_rare_class(self) -> bool:
        return has_rare_class(np.array(list(self.class_counts.values())))

    @property
    def balancing(self) -> Balancing:
        """The balancing in effect. Scores are balanced only on request, since that raises the error on real ratings."""
        if self.options.balancing is not Balancing.AUTO:
            return self.options.balancing
        uses_weights = self.target_type is TargetType.MULTILABEL or (
            self.target_type is TargetType.MULTICLASS and self.has_rare_class
        )
        return Balancing.WEIGHTS if uses_weights else Balancing.NONE

    @property
    def balanced_size(self) -> int:
        """The number of training instances after balancing."""
        if self.target_type is TargetType.MULTILABEL or self.balancing is Balancing.WEIGHTS:
            return len(self.train)
        return int(
            compute_balanced_counts(
                np.array(list(Counter(self.compute_strata(self.train)).values())), self.balancing
            ).sum()
        )

    @cached_property
    def training_cluster_ids(self) -> np.ndarray:
        """The cluster id of each training instance. No fold divides a cluster.

        With fewer than `_MIN_CLUSTER_COUNT` clusters, groups are ignored, and then all duplicates but exact ones.
        The spans of a single text form a cluster each.
        """
        documents = [instance.document for instance in self.train]
        duplicate_ids = find_duplicate_clusters(self.signature_cache.get_signatures(documents))
        cluster_ids = join_groups(
            duplicate_ids, [document.group if self.options.grouped else None for document in documents]
        )
        if cluster_ids.max(initial=0) + 1 < _MIN_CLUSTER_COUNT:
            cluster_ids = join_groups(duplicate_ids, [None] * len(documents))
        if cluster_ids.max(initial=0) + 1 < _MIN_CLUSTER_COUNT:
            cluster_ids = factorize(document.text for document in documents)[1]
        return cluster_ids if cluster_ids.any() or not self.task.has_spans else np.arange(len(cluster_ids))

    @cached_property
    def cluster_ids(self) -> dict[str, int]:
        """The cluster of each document id, in all splits: the sampling unit of intervals and significance tests."""
        documents = {
            instance.document.id: instance.document for instances in self.splits.values() for instance in instances
        }
        return self.signature_cache.map_cluster_ids(list(documents.values()))

    @cached_property
    def fold_indices(self) -> np.ndarray:
        """The index of the fold that holds out each training instance."""
        fold_count = min(
            self.options.folds or (3 if len(self.train) >= _MIN_SIZE_FOR_THREE_FOLDS else 5),
            int(self.training_cluster_ids.max()) + 1,
        )
        return assign_stratified_group_folds(
            self.training_cluster_ids, self.compute_strata(self.train), [1 / fold_count] * fold_count, self.seed
        )

    @property
    def fold_count(self) -> int:
        return int(self.fold_indices.max()) + 1

    def count_folds_for_size(self, target_count: int) -> int:
        """Return how many folds hold `target_count` targets together; all folds if the dataset is smaller."""
        return min(self.fold_count, math.ceil(target_count * self.fold_count / self.count_targets(self.train)))

    @property
    def tunes_on_validation(self) -> bool:
        return self.count_targets(self.validation) >= (1 if self.options.validation_share else MIN_HELD_OUT_COUNT)

    @property
    def is_cross_validated(self) -> bool:
        return self.count_targets(self.test) < MIN_HELD_OUT_COUNT

    def count_targets(self, instances: Sequence[Instance]) -> int:
        """Return the number of targets in `instances`: spans for entities, otherwise instances."""
        return (
            sum(len(instance.labels) for instance in instances)
            if self.target_type is TargetType.SPANS
            else len(instances)
        )

    def compute_strata(self, instances: Sequence[Instance]) -> list[Hashable]:
        """Return the stratum of each of `instances`: its rarest class, or its rounded score."""
        if self.target_type is TargetType.REGRESSION:
            return list(
                compute_score_strata(self.target_extractor.scale, (instance.rank or 0 for instance in instances))
            )
        return [min(instance.labels, key=self.class_counts.__getitem__, default="") for instance in instances]

    @cached_property
    def _class_ranks(self) -> dict[str, float]:
        """The mean `rank` of each class's training instances."""
        ranks = defaultdict(list)
        for instance in self.train:
            if instance.rank is not None and isinstance(instance.target, str):
                ranks[instance.target].append(instance.rank)
        prior_ranks = {name: rank for name, rank in self.prior_classes.items() if rank is not None}
        return prior_ranks | {name: round(sum(values) / len(values), 9) for name, values in ranks.items()}


def build_dataset(
    documents: Sequence[Document],
    labels: Sequence[Label],
    scale: Scale,
    task: str,
    options: DatasetOptions,
    seed: int = 0,
) -> Dataset:
    """Extract the instances of `task` from `documents`, and exclude held-out texts that would bias the metrics."""
    extractor = TargetExtractor.from_corpus(task, options, documents, labels, scale)
    excluded_counts: Counter[str] = Counter()
    splits: dict[Split, list[Instance]] = {}
    signature_cache = SignatureCache()
    seen_documents: list[Document] = []  # The documents of the preceding splits that fitting or tuning reads.
    for split in (Split.TRAIN, Split.VALIDATION, Split.TEST):
        split_documents = [document for document in documents if (document.split or Split.TRAIN) is split]
        positives, negatives = (
            extractor.extract_instances(split_documents, excluded_counts),
            extractor.extract_negatives(split_documents),
        )
        negative_indices = sample_negative_indices(
            len(negatives), len(positives), options.negative_ratio if split is Split.TRAIN else None, seed
        )
        instances = positives + [negatives[row] for row in negative_indices]
        if split is Split.TRAIN:
            # Adapted components also learn from training texts that have clause labels only.
            seen_documents += filter(_has_clause_labels, split_documents) if TASKS[task].analysis_layers else []
        else:
            reasons = _find_exclusions(_list_documents(instances), split, TASKS[task], seen_documents, signature_cache)
            excluded_counts.update(reasons.values())
            instances = [instance for instance in instances if id(instance.document) not in reasons]
        seen_documents += _list_documents(instances)
        splits[split] = instances
    train, validation, test = splits.values()
    labeled_ids = {instance.document.id for instance in train}
    dataset = Dataset(
        *(extractor, options, seed, train, validation, test, excluded_counts, signature_cache),
        labels=[
            structs.replace(label, name=name)
            for label in labels
            if label.layer in TASKS[task].layers and (name := extractor.map_label(label.name))
        ],
        unlabeled=[
            document
            for document in documents
            if (document.split or Split.TRAIN) is Split.TRAIN and document.id not in labeled_ids
        ],
    )
    needs_validation_split = options.validation_share and dataset.train and not dataset.validation
    return _split_off_validation(dataset) if needs_validation_split else dataset


def has_suggested_labels(document: Document, task: Task) -> bool:
    """Whether a label for `task` was accepted from a suggestion. Such a label is biased toward the model."""
    annotations = (annotation for layer in task.layers for annotation in document.get_annotation_set(layer).annotations)
    return any(annotation.origin is Origin.SUGGESTED for annotation in annotations)


def _has_clause_labels(document: Document) -> bool:
    return bool(document.relations) or any(clause.label for clause in document.clauses)


def _list_documents(instances: Sequence[Instance]) -> list[Document]:
    return list({id(instance.document): instance.document for instance in instances}.values())


def _find_exclusions(
    documents: list[Document], split: Split, task: Task, seen_documents: list[Document], cache: SignatureCache
) -> dict[int, str]:
    """Return the reason for each of the held-out `documents` that must not be scored, keyed by `id(document)`."""
    is_duplicate = find_near_duplicates(cache.get_signatures(documents), cache.get_signatures(seen_documents))
    reason = DUPLICATE_TEST_TEXTS if split is Split.TEST else DUPLICATE_VALIDATION_TEXTS
    reasons = {id(document): reason for document in compress(documents, is_duplicate)}
    if split is Split.TEST:
        suggested = (document for document in documents if has_suggested_labels(document, task))
        reasons |= dict.fromkeys(map(id, suggested), SUGGESTED_TEST_TEXTS)
    return reasons


def _split_off_validation(dataset: Dataset) -> Dataset:
    fraction = dataset.options.validation_share
    fold_indices = assign_stratified_group_folds(
        dataset.training_cluster_ids, dataset.compute_strata(dataset.train), [1 - fraction, fraction], dataset.seed
    )
    train, validation = (
        [dataset.train[row] for row in np.flatnonzero(fold_indices == fold_index)] for fold_index in (0, 1)
    )
    return replace(dataset, train=train, validation=validation)
