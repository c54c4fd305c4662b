"""The errors that prevent training on a dataset, and the warnings that do not."""

from collections import Counter

import numpy as np

from ..domain import Layer
from .balancing import compute_balanced_counts
from .dataset import MIN_HELD_OUT_COUNT, Dataset
from .instances import NEGATIVE_CLASS
from .options import Balancing
from .tasks import TargetType

_MIN_SCORE_COUNT = 4
_MIN_CLASS_SIZE = 5
_REMEDIES = {
    Layer.SCORE: "give some texts a score",
    Layer.CATEGORIES: "give some texts a category",
    Layer.CLAUSES: "give some clauses a label",
    Layer.RELATIONS: "draw some relations",
    Layer.ENTITIES: "mark some entities",
}


def get_validation_error(dataset: Dataset) -> str | None:
    """Return a sentence that names what `dataset` lacks for training, or None."""
    task, counts = dataset.task, dataset.class_counts
    split_clause = " outside the test and validation sets" if dataset.test or dataset.validation else ""
    if not dataset.train or (dataset.target_type is not TargetType.REGRESSION and not set(counts) - {NEGATIVE_CLASS}):
        mapping_clause = (
            " that the mapping keeps" if dataset.options.mapping.names or dataset.options.mapping.ranges else ""
        )
        return (
            f"No text{split_clause} has labels for {task.name}{mapping_clause}; "
            f"{_REMEDIES[task.layer]}, or choose another task."
        )
    if dataset.target_type is TargetType.REGRESSION:
        if len(dataset.train) < _MIN_SCORE_COUNT:
            return (
                f"Training needs {_MIN_SCORE_COUNT} texts with a score{split_clause} "
                f"and has {len(dataset.train)}; score more."
            )
        if len({instance.target for instance in dataset.train}) == 1:
            return f"All training texts have the score {dataset.train[0].target:g}; add texts with other scores."
    elif dataset.target_type is TargetType.SPANS:
        if not any(_has_known_class(instance.unknown_labels, counts) for instance in dataset.train):
            return "No training text is finished, so nothing shows what is no entity; finish some texts."
        if sum(bool(instance.target) for instance in dataset.train) < 2:
            return "Only one training text has entities; mark some in another."
    elif dataset.target_type is TargetType.MULTILABEL:
        if not any(set(counts) - instance.unknown_labels - set(instance.labels) for instance in dataset.train):
            return "No finished training text lacks any of the classes; finish some with other categories."
    elif _lacks_unrelated_pairs(dataset):
        return "No training text is finished for every relation label, so no pair is a negative; finish some texts."
    elif len(counts) == 1:
        return f"All training instances are “{next(iter(counts))}”; label some of another class."
    elif sum(count > 1 for count in counts.values()) < 2:
        return (
            f"Training needs two classes with two instances each{split_clause} "
            f"and has {_format_counts(counts)}; label more."
        )
    if not dataset.training_cluster_ids.any():
        return "All training texts are the same, so none can be held out to check the model; label another text."
    return None


def get_cross_validation_note(dataset: Dataset) -> str | None:
    if not dataset.is_cross_validated:
        return None
    return (
        f"Results are cross-validated on the training texts until the test set has {MIN_HELD_OUT_COUNT} labelled "
        f"{dataset.task.unit_plural}; it has {dataset.count_targets(dataset.test)}."
    )


def list_dataset_warnings(dataset: Dataset) -> list[str]:
    warnings = []
    if dataset.target_extractor.span_layer is Layer.ENTITIES:
        warnings.append("This model relates entities that are marked already, so it finds nothing in raw text.")
    if excluded_labels := dataset.target_extractor.excluded_labels:
        names = ", ".join(f"“{name}”" for name in excluded_labels)
        warnings.append(
            f"Labels with no negative training instance are neither learned nor evaluated: {names}. "
            "Finish some texts that do not have them."
        )
    if small_classes := Counter(
        {
            name: count
            for name, count in dataset.class_counts.items()
            if count < _MIN_CLASS_SIZE and name not in dataset.prior_classes
        }
    ):
        warnings.append(
            f"Some classes have too few training instances to be learned well: {_format_counts(small_classes)}."
        )
    if unseen_classes := Counter(
        label for instance in dataset.test for label in instance.labels if label not in dataset.classes
    ):
        warnings.append(
            f"Some test classes have no training instance and are never predicted: {_format_counts(unseen_classes)}."
        )
    if (
        dataset.balancing is Balancing.UNDERSAMPLE
        and dataset.target_type is TargetType.MULTICLASS
        and dataset.class_counts
    ):
        counts = np.array(list(dataset.class_counts.values()))
        if (retained_fraction := compute_balanced_counts(counts, Balancing.UNDERSAMPLE).sum() / counts.sum()) < 0.5:
            warnings.append(
                f"Undersampling keeps {retained_fraction:.0%} of the training instances; class weights would keep all."
            )
    return warnings


def _lacks_unrelated_pairs(dataset: Dataset) -> bool:
    """Whether a relation label that was added after the texts were finished has removed all negative pairs."""
    return (
        dataset.target_extractor.span_layer is Layer.ENTITIES
        and NEGATIVE_CLASS not in dataset.class_counts
        and all(
            instance.document.get_annotation_set(Layer.RELATIONS).labels_added_later.intersection(
                dataset.target_extractor.layer_labels
            )
            for instance in dataset.train
        )
    )


def _has_known_class(unknown_labels: frozenset[str], classes: Counter[str]) -> bool:
    return not unknown_labels.issuperset(classes)


def _format_counts(counts: Counter[str], max_count: int = 6) -> str:
    text = ", ".join(f"“{name}” ({count})" for name, count in counts.most_common(max_count))
    return text + (f" and {len(counts) - max_count} more" if len(counts) > max_count else "")
