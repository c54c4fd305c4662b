"""Whole-word search for a phrase, to label all of its occurrences in one edit."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import regex

from ..domain import Document, Layer, Span, SpanOffsets
from .edits import add_spans
from .word_boundaries import WordBoundaries

_CONTEXT_LENGTH = 60


class Occurrence(NamedTuple):
    document_id: str
    offsets: SpanOffsets
    left_context: str
    text: str
    right_context: str
    overlapping_label: str
    """The label of the first span that overlaps the occurrence, or an empty string."""


def find_occurrences(
    documents: Iterable[Document], phrase: str, label: str, layer: Layer = Layer.ENTITIES
) -> Iterator[Occurrence]:
    """Yield the occurrences of `phrase` that do not have `label` in `layer`, ignoring case and spacing."""
    pattern = regex.compile(r"\s+".join(map(regex.escape, phrase.split())), regex.IGNORECASE)
    for document in documents:
        text, boundaries = document.text, WordBoundaries(document.text)
        for match in pattern.finditer(text):
            start, end = offsets = match.span()
            overlapping_spans = [span for span in document.get_spans(layer) if span.start < end and start < span.end]
            is_labeled = any((span.offsets, span.label) == (offsets, label) for span in overlapping_spans)
            if not is_labeled and boundaries.snap_range(start, end) == offsets:
                left_context = text[max(start - _CONTEXT_LENGTH, 0) : start]
                right_context = text[end : end + _CONTEXT_LENGTH]
                overlapping_label = (overlapping_spans[0].label or "") if overlapping_spans else ""
                yield Occurrence(document.id, offsets, left_context, match[0], right_context, overlapping_label)


def is_selected_by_default(occurrence: Occurrence, phrase: str) -> bool:
    """Return whether `occurrence` matches `phrase` case-sensitively and overlaps no span."""
    return occurrence.text.split() == phrase.split() and not occurrence.overlapping_label


def create_labeling_edit(
    occurrences: Iterable[Occurrence], label: str, layer: Layer
) -> tuple[list[str], Callable[[Document], Document]]:
    """Return the document ids and the function for `DocumentStore.edit` that give `occurrences` `label` in `layer`."""
    spans_by_id = defaultdict(list)
    for occurrence in occurrences:
        spans_by_id[occurrence.document_id].append(Span(*occurrence.offsets, label))
    return list(spans_by_id), lambda document: add_spans(document, spans_by_id[document.id], layer)
