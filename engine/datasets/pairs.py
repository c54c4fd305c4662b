"""Candidate span pairs for relation classification."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from ..analysis.tokenizer import tokenize
from ..domain import Document, IntervalSet, Layer, SpanOffsets
from .instances import NEGATIVE_CLASS, Instance

_MAX_ENTITY_DISTANCE = 10  # In entities; keeps the number of pairs linear in a long list of names.


def list_adjacent_clause_pairs(document: Document) -> list[tuple[SpanOffsets, SpanOffsets]]:
    return list(pairwise(sorted(clause.offsets for clause in document.clauses)))


def generate_entity_pairs(documents: Sequence[Document]) -> Iterator[list[tuple[SpanOffsets, SpanOffsets]]]:
    """Yield, for each of `documents`, the ordered pairs of entities that share a sentence."""
    tokens = tokenize([document.text for document in documents])
    sentence_starts, indptr = tokens.starts[tokens.sentences.starts], tokens.sentences.indptr
    for index, document in enumerate(documents):
        spans_by_sentence = defaultdict(list)
        for offsets in sorted({entity.offsets for entity in document.entities}):
            spans_by_sentence[
                np.searchsorted(sentence_starts[indptr[index] : indptr[index + 1]], offsets[0], "right")
            ].append(offsets)
        yield [
            (source, target)
            for sentence_spans in spans_by_sentence.values()
            for source_index, source in enumerate(sentence_spans)
            for target in sentence_spans[
                max(0, source_index - _MAX_ENTITY_DISTANCE) : source_index + _MAX_ENTITY_DISTANCE + 1
            ]
            if source != target
        ]


def create_negative_pairs(documents: Sequence[Document]) -> list[Instance]:
    """Return the unrelated entity pairs of `documents`, which must be finished for every relation label."""
    negatives = []
    for document, pairs in zip(documents, generate_entity_pairs(documents), strict=True):
        related_pairs = {(relation.source, relation.target) for relation in document.relations}
        disputed_ranges = IntervalSet(
            document.get_annotation_set(Layer.RELATIONS).disputed_ranges
            + document.get_annotation_set(Layer.ENTITIES).disputed_ranges
        )
        negatives += [
            Instance(document, NEGATIVE_CLASS, *pair)
            for pair in pairs
            if pair not in related_pairs and not any(map(disputed_ranges.overlaps_range, pair))
        ]
    return negatives
