"""Conversion of instances to the analyzed batch that feature types read."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby

import numpy as np

from ..analysis import Analysis, AnalysisComponents
from ..datasets.instances import Instance
from ..datasets.targets import TargetExtractor
from ..datasets.tasks import TASKS, TargetType
from ..domain import Document, Layer, Span, SpanOffsets
from ..features import AnalyzedBatch
from ..serialization.registry import serializable

_CONTEXT_CHARACTER_COUNT = 40  # the search range for the words before and after a candidate entity
_LAST_WORD_PATTERN, _FIRST_WORD_PATTERN = re.compile(r"\S*\s*\Z"), re.compile(r"\s*\S*")

_SpanContext = tuple[list[SpanOffsets], list[int]]
"""A sequence of spans of one text, and the index of each instance in that sequence."""


@serializable("preprocessing", analyzers="analysers")
@dataclass(frozen=True)
class Preprocessor:
    targets: TargetExtractor
    analyzers: AnalysisComponents
    annotated_sentiment: bool = False
    """Whether the annotated clause labels replace the predicted clause sentiment."""
    entity_names: dict[str, str] = field(default_factory=dict)
    """For each renamed entity label, its name at training time, which the features of a relation use."""

    def analyze_instances(self, instances: Sequence[Instance]) -> AnalyzedBatch:
        """Return a batch with one row per instance. Consecutive `instances` of one document share its analysis."""
        unit = TASKS[self.targets.task].unit
        if unit == "text" or self.targets.target_type is TargetType.SPANS:
            return self._analyze_documents([instance.document for instance in instances])
        groups = [list(group) for _, group in groupby(instances, lambda instance: id(instance.document))]
        texts = [group[0].document.text for group in groups]
        if unit == "relation":
            return AnalyzedBatch.from_pairs(texts, [self._get_span_pairs(group) for group in groups], self.analyzers)
        contexts = list(map(_get_clause_context if unit == "clause" else _get_word_context, groups))
        indptr = np.cumsum([0, *(len(spans) for spans, _ in contexts)])
        rows = [start + index for start, (_, indices) in zip(indptr, contexts, strict=False) for index in indices]
        return AnalyzedBatch.from_spans(texts, [spans for spans, _ in contexts], self.analyzers).take(rows)

    def _analyze_documents(self, documents: list[Document]) -> AnalyzedBatch:
        texts = [document.text for document in documents]
        if self.annotated_sentiment:
            clauses = [sort_clauses(document) or None for document in documents]
            analysis = Analysis(texts, self.analyzers, clauses, self.targets.clause_values)
        else:
            analysis = Analysis(texts, self.analyzers)
        return AnalyzedBatch(analysis, self.targets.scale)

    def _get_span_pairs(self, instances: list[Instance]) -> list[tuple[Span, Span]]:
        """Return the source and target of each of `instances`, which are the relations of one document."""
        pairs = [
            (instance.span, instance.target_span) for instance in instances if instance.span and instance.target_span
        ]
        layer, document = self.targets.span_layer, instances[0].document
        if layer is Layer.CLAUSES:  # Use the reading order, since the direction is unknown in unannotated text.
            return [(Span(*min(pair)), Span(*max(pair))) for pair in pairs]
        annotation_set = document.get_annotation_set(layer).map_labels(self.entity_names)
        spans = {span.offsets: span for span in annotation_set.annotations if isinstance(span, Span)}
        return [(spans[source], spans[target]) for source, target in pairs]


def sort_clauses(document: Document) -> list[Span]:
    """Return the clauses of `document` in reading order."""
    return sorted(document.clauses, key=lambda clause: clause.offsets)


def _get_clause_context(instances: list[Instance]) -> _SpanContext:
    """Return all clauses of the document of `instances`."""
    spans = [clause.offsets for clause in sort_clauses(instances[0].document)]
    indices: dict[SpanOffsets | None, int] = {span: index for index, span in enumerate(spans)}
    return spans, [indices[instance.span] for instance in instances]


def _get_word_context(instances: list[Instance]) -> _SpanContext:
    """Return the previous word, the span and the next word of each candidate entity in `instances`."""
    text, spans = instances[0].document.text, []
    for start, end in (instance.span for instance in instances if instance.span):
        previous_word = _LAST_WORD_PATTERN.search(text, max(0, start - _CONTEXT_CHARACTER_COUNT), start)
        next_word = _FIRST_WORD_PATTERN.match(text, end, end + _CONTEXT_CHARACTER_COUNT)
        assert previous_word and next_word
        spans += [previous_word.span(), (start, end), next_word.span()]
    return spans, list(range(1, len(spans), 3))
