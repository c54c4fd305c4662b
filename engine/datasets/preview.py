"""The preview of a dataset: class counts after each preprocessing step, and example instances."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from ..analysis import Analysis
from ..domain import Document, Split
from .balancing import compute_balanced_counts
from .dataset import Dataset
from .instances import NEGATIVE_CLASS, Instance
from .negative_sampling import TOKEN_LEVEL_STRATEGIES, sample_training_candidates
from .options import Balancing, Mapping, Negatives
from .tasks import TargetType
from .validation import get_cross_validation_note, get_validation_error, list_dataset_warnings

NO_NEGATIVES_WARNING = (
    "There are no negative instances, so this model can only tell entity types apart: "
    "in raw text it gives every candidate a type."
)

_MAX_EXAMPLE_COUNT = 60
_CONTEXT_LENGTH = 60
_MAX_EXAMPLE_LENGTH = 400

Counts = dict[str, int]


class PreviewStep(Struct, frozen=True):
    title: str
    counts: dict[Split, Counts]


class PreviewExample(Struct, frozen=True):
    document_id: str
    labels: list[str]
    """The instance's classes, or its score."""
    left_context: str
    text: str
    right_context: str


class DatasetPreview(Struct, frozen=True):
    target_type: TargetType
    classes: list[str]
    """The classes of the last step, in order. Scores are rounded to the points of the scale."""
    source_classes: list[str]
    """The classes that `Mapping.names` can rename."""
    steps: list[PreviewStep]
    excluded_counts: Counts
    examples: list[PreviewExample]
    balancing: Balancing
    evaluation_note: str | None
    """Describes the evaluation if it does not use the test set."""
    warnings: list[str]
    validation_error: str | None
    """The reason why training cannot start."""
    learner: str = ""
    metrics: list[str] = []
    """The metrics by which `learner` can be tuned on this dataset."""
    slow_training_warning: str | None = None
    """The reason why training will be slow."""


def build_preview(dataset: Dataset, documents: Sequence[Document]) -> DatasetPreview:
    """Return the preview of `dataset`, which was built from `documents`."""
    mapped_counts = {split: _count_classes(dataset, instances) for split, instances in dataset.splits.items()}
    steps = [
        PreviewStep("Annotated", _count_annotations(dataset, documents)),
        PreviewStep("Mapped and split", mapped_counts),
    ]
    warnings, examples, training_counts = list_dataset_warnings(dataset), dataset.train, mapped_counts[Split.TRAIN]
    if dataset.target_type is TargetType.SPANS:
        training_counts, examples = _sample_candidates(dataset)
        title_suffix = " (by word)" if dataset.options.negatives in TOKEN_LEVEL_STRATEGIES else ""
        steps.append(PreviewStep(f"With negatives{title_suffix}", mapped_counts | {Split.TRAIN: training_counts}))
        if (
            dataset.train
            and not training_counts.get(NEGATIVE_CLASS)
            and dataset.options.negatives is not Negatives.TOKENS
        ):
            warnings.append(NO_NEGATIVES_WARNING)
    if dataset.balancing is not Balancing.NONE:
        title = "Weighted" if dataset.balancing is Balancing.WEIGHTS else "Balanced"
        steps.append(PreviewStep(title, mapped_counts | {Split.TRAIN: _balance_counts(dataset, training_counts)}))
    counted_classes = {name for counts in steps[-1].counts.values() for name in counts}
    classes = (
        sorted(counted_classes, key=float)
        if dataset.target_type is TargetType.REGRESSION
        else dataset.classes + sorted(counted_classes - set(dataset.classes))
    )
    unmapped_extractor = replace(
        dataset.target_extractor, mapping=replace(dataset.options.mapping, names={}), target_type=TargetType.MULTILABEL
    )
    source_classes = sorted(
        {label for instance in unmapped_extractor.extract_instances(documents) for label in instance.labels}
    )
    excluded_counts, validation_error = dict(dataset.excluded_counts), get_validation_error(dataset)
    sampled_examples, evaluation_note = _sample_examples(dataset, examples), get_cross_validation_note(dataset)
    return DatasetPreview(
        dataset.target_type,
        classes,
        source_classes,
        steps,
        excluded_counts,
        sampled_examples,
        dataset.balancing,
        evaluation_note,
        warnings,
        validation_error,
    )


def _count_classes(dataset: Dataset, instances: Sequence[Instance]) -> Counts:
    if dataset.target_type is TargetType.REGRESSION:
        return dict(
            sorted(Counter(map(str, dataset.compute_strata(instances))).items(), key=lambda item: float(item[0]))
        )
    return dict(sorted(Counter(label for instance in instances for label in instance.labels).items()))


def _count_annotations(dataset: Dataset, documents: Sequence[Document]) -> dict[Split, Counts]:
    """Count the labels before any mapping. Scores are counted as scale points, also for `polarity`."""
    unmapped_extractor = replace(dataset.target_extractor, mapping=Mapping())
    score_extractor = (
        replace(unmapped_extractor, task="stars") if dataset.task.name in ("score", "polarity") else unmapped_extractor
    )
    counts: dict[Split, Counter[str]] = {split: Counter() for split in Split}
    for document in documents:
        for instance in (unmapped_extractor if document.score is None else score_extractor).extract_instances(
            [document]
        ):
            counts[document.split or Split.TRAIN].update(instance.labels)
    return {split: dict(sorted(split_counts.items())) for split, split_counts in counts.items()}


def _sample_candidates(dataset: Dataset) -> tuple[Counts, list[Instance]]:
    """Return the class counts of the entity candidates, and all positives with a sample of the negatives."""
    analysis = Analysis([instance.document.text for instance in dataset.train])
    candidates = sample_training_candidates(dataset, dataset.train, analysis, dataset.options.negative_ratio)
    class_names = [*dataset.classes, NEGATIVE_CLASS]
    counts = dict(
        zip(class_names, np.bincount(candidates.class_indices, minlength=len(class_names)).tolist(), strict=True)
    )
    negatives = np.random.default_rng(dataset.seed).permutation(
        np.flatnonzero(candidates.class_indices == len(class_names) - 1)
    )
    positives = [
        Instance(instance.document, span.label, span.offsets) for instance in dataset.train for span in instance.spans
    ]
    return counts, positives + candidates.take_rows(negatives[:_MAX_EXAMPLE_COUNT]).to_instances(
        dataset.train, dataset.classes
    )


def _balance_counts(dataset: Dataset, counts: Counts) -> Counts:
    if dataset.target_type is TargetType.MULTILABEL:  # Each class is balanced one-vs-rest.
        known_counts = len(dataset.train) - np.array(
            [sum(name in instance.unknown_labels for instance in dataset.train) for name in counts]
        )
        binary_counts = (
            np.array([count, total - count]) for count, total in zip(counts.values(), known_counts, strict=True)
        )
        return {
            name: int(compute_balanced_counts(pair, dataset.balancing)[0])
            for name, pair in zip(counts, binary_counts, strict=True)
        }
    return dict(
        zip(counts, compute_balanced_counts(np.array(list(counts.values())), dataset.balancing).tolist(), strict=True)
    )


def _sample_examples(dataset: Dataset, instances: Sequence[Instance]) -> list[PreviewExample]:
    """Return a random sample of `instances` that alternates between the classes."""
    shuffled = [instances[row] for row in np.random.default_rng(dataset.seed).permutation(len(instances)).tolist()]
    occurrence_numbers = _compute_occurrence_ranks(dataset.compute_strata(shuffled))
    return [
        _create_example(shuffled[row]) for row in np.argsort(occurrence_numbers, kind="stable")[:_MAX_EXAMPLE_COUNT]
    ]


def _compute_occurrence_ranks(items: Iterable[object]) -> list[int]:
    """Return, for each of `items`, how many equal items precede it, plus 1."""
    counts: Counter[object] = Counter()
    occurrence_numbers = []
    for item in items:
        counts[item] += 1
        occurrence_numbers.append(counts[item])
    return occurrence_numbers


def _create_example(instance: Instance) -> PreviewExample:
    text = instance.document.text
    labels = (
        [f"{instance.target:g}"] if isinstance(instance.target, float) else list(instance.labels) or [NEGATIVE_CLASS]
    )
    first_span, last_span = sorted(
        [instance.span or (0, len(text)), instance.target_span or instance.span or (0, len(text))]
    )
    excerpt = text[slice(*first_span)]
    if instance.target_span:
        excerpt += f" {'→' if first_span == instance.span else '←'} {text[slice(*last_span)]}"
    excerpt = excerpt if len(excerpt) <= _MAX_EXAMPLE_LENGTH else excerpt[:_MAX_EXAMPLE_LENGTH] + "…"
    left_context, right_context = (
        text[max(0, first_span[0] - _CONTEXT_LENGTH) : first_span[0]],
        text[last_span[1] : last_span[1] + _CONTEXT_LENGTH],
    )
    return PreviewExample(instance.document.id, labels, left_context, excerpt, right_context)
