"""Label coverage: which labels have enough training and test examples to estimate their metrics."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from ...datasets.targets import TargetExtractor
from ...datasets.tasks import TASKS, TargetType
from ...domain import Layer, Scale
from ...models.predictions import Predictions
from ..context import InspectionContext

MIN_EXAMPLE_COUNT = 5
"""Independent examples per label: the texts of one group or duplicate cluster count as one."""


class LabelCoverage(NamedTuple):
    """For regression, the labels are the negative, neutral and positive ranges of the scale."""

    label_count: int
    untrained_labels: list[str]
    """The labels that the model has learned neither from a training example nor from a prior."""
    rare_labels: list[str]
    """The other labels with fewer than `MIN_EXAMPLE_COUNT` examples in the results or, without a prior, in training."""

    @property
    def uncovered_count(self) -> int:
        return len(self.untrained_labels) + len(self.rare_labels)


def compute_label_coverage(context: InspectionContext) -> LabelCoverage:
    model = context.model
    training_counts, test_counts = (_count_clusters(rows, model.scale) for rows in (model.out_of_fold, context.results))
    # A class that was merged after training is in `model.classes`, but not among the classes of the results.
    classes = [name for name in model.classes if name in model.out_of_fold.classes]
    defined_labels = _list_defined_labels(model.targets)
    score_ranges = defined_labels if model.has_prior else list(training_counts)
    trained_labels = score_ranges if model.target_type is TargetType.REGRESSION else classes
    labels = list(dict.fromkeys([*trained_labels, *test_counts, *defined_labels]))
    # For a large entity corpus, `out_of_fold` covers only a fraction of the training texts.
    covered_fraction = min(1, model.out_of_fold.instance_count / max(1, model.split_sizes["train"]))
    min_training_count = 0 if model.has_prior else MIN_EXAMPLE_COUNT * covered_fraction
    rare_labels = [
        label
        for label in trained_labels
        if training_counts.get(label, 0) < min_training_count or test_counts.get(label, 0) < MIN_EXAMPLE_COUNT
    ]
    return LabelCoverage(len(labels), [label for label in labels if label not in trained_labels], rare_labels)


def _count_clusters(predictions: Predictions, scale: Scale) -> dict[str, int]:
    """Count the clusters in which each gold label occurs."""
    cluster_ids = defaultdict[str, set[int]](set)
    for row, cluster_id in zip(predictions, predictions.cluster_ids.tolist(), strict=True):
        gold = scale.get_polarity(row.gold) if isinstance(row.gold, float) else row.gold
        for label in (gold,) if isinstance(gold, str) else gold or ():
            cluster_ids[label].add(cluster_id)
    return {label: len(ids) for label, ids in cluster_ids.items()}


def _list_defined_labels(targets: TargetExtractor) -> list[str]:
    """Return the labels that the scale or the label scheme defines, after the recipe's mapping."""
    scale, ranges = targets.scale, targets.mapping.ranges
    if targets.target_type is TargetType.REGRESSION:
        return list(dict.fromkeys(map(scale.get_polarity, scale.points)))
    labels: Sequence[str | None] = targets.layer_labels
    if TASKS[targets.task].layer is Layer.SCORE:
        get_label = scale.get_polarity if targets.task == "polarity" else "{:g}".format
        labels = [score_range.label for score_range in ranges] or list(map(get_label, scale.points))
    return list(filter(None, map(targets.map_label, labels)))
