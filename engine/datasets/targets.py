"""Extraction of instances and targets from annotations, identical for training, testing and evaluation."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from msgspec import Struct, field
from msgspec.structs import replace

from ..domain import SPAN_LAYERS, AnnotationSet, Document, IntervalSet, Label, Layer, Scale, Split, Status
from ..domain.scale import NEUTRAL_FRACTIONS
from ..serialization.registry import serializable
from .instances import Instance
from .options import DatasetOptions, Mapping, Range
from .pairs import create_negative_pairs
from .tasks import TASKS, TargetType

_UNLABELED_REASON = "texts without labels for this task"
_IGNORED_REASON = "labels that the mapping ignores"
_DISPUTED_REASONS = {
    **dict.fromkeys(Layer, "texts that the annotators dispute"),
    **dict.fromkeys(SPAN_LAYERS, "sentences that the annotators dispute"),
    Layer.RELATIONS: "relations that the annotators dispute",
}
_UNLABELED_CLAUSE_REASON = "clauses without a label"

_MAX_DEFAULT_RANGE_STEPS = 20
_POLARITY_RANKS = {"negative": 0.0, "neutral": 0.5, "positive": 1.0}
_POLARITY_NAMES = {spelling: name for name in _POLARITY_RANKS for spelling in (name, name[:3], f"very {name}")}

_Extraction = Iterator[Instance | str]
"""Yields instances, and the reason for each excluded annotation."""


@serializable("targets")
class TargetExtractor(Struct, frozen=True):
    task: str
    target_type: TargetType = field(name="kind")
    mapping: Mapping
    source_scale: Scale
    span_layer: Layer = field(default=Layer.CLAUSES, name="between")
    layer_labels: tuple[str, ...] = ()
    """The labels of the task's layer (for relations, those in use). All are unknown in an unfinished text."""
    clause_values: dict[str, float] = {}
    excluded_labels: tuple[str, ...] = ()
    """Mapped labels that have no negative training instance. They are neither learned nor evaluated."""

    @classmethod
    def from_corpus(
        cls, task: str, options: DatasetOptions, documents: Sequence[Document], labels: Sequence[Label], scale: Scale
    ) -> TargetExtractor:
        """Return the extractor for `task` on `documents`. Test documents do not affect it."""
        non_test_documents = [document for document in documents if document.split is not Split.TEST]
        layer = TASKS[task].layer
        label_names = {label.name for label in labels if label.layer is layer and layer is not Layer.RELATIONS}
        if layer in (Layer.CATEGORIES, Layer.ENTITIES, Layer.RELATIONS):
            label_names |= {
                getattr(annotation, "label", "")
                for document in non_test_documents
                for annotation in document.get_annotation_set(layer).annotations
            }
        clause_values = {label.name: label.value for label in labels if label.layer is Layer.CLAUSES}
        span_layer = (
            (options.between or _find_most_frequent_span_layer(non_test_documents))
            if layer is Layer.RELATIONS
            else Layer.CLAUSES
        )
        extractor = cls(
            task, TASKS[task].target_type, options.mapping, scale, span_layer, tuple(sorted(label_names)), clause_values
        )
        if layer is Layer.CATEGORIES:
            multilabel_extractor = replace(extractor, target_type=TargetType.MULTILABEL)
            if options.multilabel or any(
                len(instance.labels) != 1 for instance in multilabel_extractor.extract_instances(non_test_documents)
            ):
                extractor = multilabel_extractor
        if extractor.target_type in (TargetType.MULTILABEL, TargetType.SPANS):
            training_instances = extractor.extract_instances(
                document for document in non_test_documents if document.split is not Split.VALIDATION
            )
            extractor = replace(
                extractor, excluded_labels=_find_labels_without_negatives(training_instances, extractor.target_type)
            )
        return extractor

    @property
    def scale(self) -> Scale:
        return self.mapping.scale or self.source_scale

    def extract_instances(
        self, documents: Iterable[Document], excluded_counts: Counter[str] | None = None
    ) -> list[Instance]:
        """Return the labeled instances of `documents`, and add each exclusion to `excluded_counts` by reason."""
        extract, layer = _EXTRACTORS[self.task], TASKS[self.task].layer
        instances, reasons = [], []
        for document in map(Document.trim_spans, documents):
            disputes = [_DISPUTED_REASONS[layer]] * len(document.get_annotation_set(layer).disputed_ranges)
            for result in [*disputes, *extract(self, document)] or [_UNLABELED_REASON]:
                if isinstance(result, str):
                    reasons.append(result)
                else:
                    instances.append(result)
        if excluded_counts is not None:
            excluded_counts.update(reasons)
        return instances

    def extract_with_negatives(self, documents: Sequence[Document]) -> list[Instance]:
        """Return the labeled and the negative instances of `documents`, on which a model is evaluated."""
        return self.extract_instances(documents) + self.extract_negatives(documents)

    def extract_negatives(self, documents: Sequence[Document]) -> list[Instance]:
        """Return the unrelated entity pairs of `documents`. Adjacent clauses always count as related."""
        if self.task != "relations" or self.span_layer is not Layer.ENTITIES:
            return []
        labels = self._map_labels(self.layer_labels)
        return create_negative_pairs(
            [
                document.trim_spans()
                for document in documents
                if (annotation_set := document.get_annotation_set(Layer.RELATIONS)).is_finished
                and labels.isdisjoint(self._get_unknown_labels(annotation_set))
            ]
        )

    def map_label(self, name: str | None) -> str | None:
        return None if name is None else self.mapping.names.get(name, name)

    def _extract_score(self, document: Document) -> _Extraction:
        if (score := self._get_rescaled_score(document)) is not None:
            yield Instance(document, score, rank=score)

    def _extract_stars(self, document: Document) -> _Extraction:
        if (score := self._get_rescaled_score(document)) is not None:
            yield self._create_score_class_instance(document, score, f"{self.scale.round_score(score):g}")

    def _extract_polarity(self, document: Document) -> _Extraction:
        spellings = ((self.map_label(name) or "").lower().replace("_", " ") for name in document.categories)
        polarities = {_POLARITY_NAMES[spelling] for spelling in spellings if spelling in _POLARITY_NAMES}
        score = self._get_rescaled_score(document)
        if len(polarities) == 1 and (score is None or not self.mapping.ranges):
            (name,) = polarities
            yield self._assign_class(
                Instance(document, rank=_interpolate_score(self.scale, _POLARITY_RANKS[name])), name
            )
        elif score is not None:
            yield self._create_score_class_instance(document, score, self.scale.get_polarity(score))

    def _extract_categories(self, document: Document) -> _Extraction:
        annotation_set = document.get_annotation_set(Layer.CATEGORIES)
        names = self._map_labels(document.categories)
        if annotation_set.disputed_ranges:
            return
        if annotation_set.annotations and not names:
            yield _IGNORED_REASON
        elif self.target_type is TargetType.MULTILABEL and (names or annotation_set.is_finished):
            yield Instance(
                document,
                names.difference(self.excluded_labels),
                unknown_labels=self._get_unknown_labels(annotation_set) - names,
            )
        elif names:
            yield Instance(document, "|".join(sorted(names)))

    def _extract_clauses(self, document: Document) -> _Extraction:
        disputed_ranges = IntervalSet(document.get_annotation_set(Layer.CLAUSES).disputed_ranges)
        for clause in document.clauses:
            if disputed_ranges.overlaps_range(clause.offsets):
                continue
            if clause.label is None:
                yield _UNLABELED_CLAUSE_REASON
            else:
                instance = Instance(document, span=clause.offsets, rank=self.clause_values.get(clause.label))
                yield self._assign_class(instance, clause.label)

    def _extract_relations(self, document: Document) -> _Extraction:
        for relation in document.relations:
            if relation.span_layer is not self.span_layer:
                yield f"relations between {relation.span_layer}"
            else:
                yield self._assign_class(
                    Instance(document, span=relation.source, target_span=relation.target), relation.label
                )

    def _extract_entities(self, document: Document) -> _Extraction:
        annotation_set = document.get_annotation_set(Layer.ENTITIES)
        spans, disputed_ranges = {}, IntervalSet(annotation_set.disputed_ranges)
        for span in document.entities:
            name = self.map_label(span.label)
            if disputed_ranges.overlaps_range(span.offsets):
                continue
            if name is None:
                yield _IGNORED_REASON
            elif name not in self.excluded_labels:
                spans[span.offsets, name] = replace(span, label=name)
        if spans or annotation_set.is_finished:
            yield Instance(document, tuple(spans.values()), unknown_labels=self._get_unknown_labels(annotation_set))

    def _get_rescaled_score(self, document: Document) -> float | None:
        score, source = document.score, self.source_scale
        if score is None:
            return None
        for rule in self.mapping.rescale:
            if not rule.column or str(document.metadata.get(rule.column, "")) == rule.value:
                source = rule.scale
                source.validate_score(score)
                break
        return source.convert_score(score, self.scale)

    def _create_score_class_instance(self, document: Document, score: float, default_class: str) -> Instance | str:
        matching_labels = (
            score_range.label for score_range in self.mapping.ranges if score_range.low <= score <= score_range.high
        )
        name = next(matching_labels, None) if self.mapping.ranges else default_class
        return self._assign_class(Instance(document, rank=score), name)

    def _assign_class(self, instance: Instance, name: str | None) -> Instance | str:
        mapped_name = self.map_label(name)
        return _IGNORED_REASON if mapped_name is None else replace(instance, target=mapped_name)

    def _map_labels(self, names: Iterable[str]) -> frozenset[str]:
        return frozenset(filter(None, map(self.map_label, names)))

    def _get_unknown_labels(self, annotation_set: AnnotationSet) -> frozenset[str]:
        """Return the mapped labels whose absence from `annotation_set` is not a negative.

        A merged class is unknown only if all of its source labels are, as after `LabelStore.merge`.
        """
        if annotation_set.status is not Status.FINISHED:
            return self._map_labels(self.layer_labels)
        if not (annotation_set.labels_added_later and self.mapping.names):
            return annotation_set.labels_added_later
        return self._map_labels(annotation_set.labels_added_later) - self._map_labels(
            set(self.layer_labels) - annotation_set.labels_added_later
        )


def create_default_ranges(task: str, scale: Scale) -> tuple[Range, ...]:
    """Return ranges that give the classes of `task` without ranges; none for `stars` on a scale with many steps.

    Adjacent ranges share a bound, which belongs to the earlier one.
    """
    if task == "polarity":
        low, high = (_interpolate_score(scale, fraction) for fraction in NEUTRAL_FRACTIONS)
        return Range(low, high, "neutral"), Range(scale.low, low, "negative"), Range(high, scale.high, "positive")
    if scale.step_count > _MAX_DEFAULT_RANGE_STEPS:
        return ()
    points = scale.points[::-1]
    boundaries = [scale.high, *(round(point - scale.step / 2, 9) for point in points[:-1]), scale.low]
    return tuple(
        Range(low, high, f"{point:g}") for point, (high, low) in zip(points, pairwise(boundaries), strict=True)
    )


_EXTRACTORS = {
    "score": TargetExtractor._extract_score,
    "stars": TargetExtractor._extract_stars,
    "polarity": TargetExtractor._extract_polarity,
    "categories": TargetExtractor._extract_categories,
    "clauses": TargetExtractor._extract_clauses,
    "relations": TargetExtractor._extract_relations,
    "entities": TargetExtractor._extract_entities,
}
"""The method that extracts a document's instances, by task name."""


def _find_labels_without_negatives(instances: Sequence[Instance], target_type: TargetType) -> tuple[str, ...]:
    """Return the labels that no instance is a negative for, unless that is all of them (a validation error)."""
    labels = {label for instance in instances for label in instance.labels}
    remaining = set(labels)
    for instance in instances:
        # A text with an entity is also a source of negatives for its label: the other tokens.
        remaining &= instance.unknown_labels.union(instance.labels if target_type is TargetType.MULTILABEL else ())
    return () if remaining == labels else tuple(sorted(remaining))


def _interpolate_score(scale: Scale, fraction: float) -> float:
    return round(scale.low + fraction * (scale.high - scale.low), 9)


def _find_most_frequent_span_layer(documents: Iterable[Document]) -> Layer:
    counts = Counter(relation.span_layer for document in documents for relation in document.relations)
    return Layer.ENTITIES if counts[Layer.ENTITIES] > counts[Layer.CLAUSES] else Layer.CLAUSES
