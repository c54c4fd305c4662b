"""Count the key presses that an error-free annotator needs to label a text, with and without suggestions."""

from collections.abc import Sequence
from itertools import pairwise

from softmargin.engine.active_learning.suggestions import Suggestion, format_label, get_annotation_offsets
from softmargin.engine.domain import Annotation, Document, Layer, Score, SpanOffsets
from softmargin.engine.domain.annotations import get_annotation_key
from softmargin.engine.editing.word_boundaries import WordBoundaries


def count_key_presses(
    document: Document, layer: Layer, suggestions: Sequence[Suggestion], shortcut_labels: set[str]
) -> int:
    """Return the key presses for `layer` of `document`, including the final Enter.

    A label in `shortcut_labels` takes one digit; any other takes /, two letters and Enter.
    """
    gold = {get_annotation_key(annotation): annotation for annotation in document.get_annotation_set(layer).annotations}
    suggested = {get_annotation_key(suggestion.annotation): suggestion.annotation for suggestion in suggestions}

    def count_label_keys(annotation: Annotation) -> int:
        return 1 if format_label(annotation) in shortcut_labels or isinstance(annotation, Score) else 4

    missing = [annotation for key, annotation in gold.items() if key not in suggested]
    if layer is Layer.SCORE:
        return 2 if missing else 1  # Shift+A also opens the next text
    if layer is Layer.CATEGORIES:
        manual_count = sum(map(count_label_keys, gold.values()))
        review_count = _count_review_keys([key in gold for key in suggested])
        return 1 + min(manual_count, sum(map(count_label_keys, missing)) + review_count)
    if layer is Layer.ENTITIES:
        # Selecting an entity takes one key press per word. A suggestion already has the focus.
        relabeled = set(map(get_annotation_offsets, missing)) & set(map(get_annotation_offsets, suggested.values()))
        entry_count = sum(
            _count_words(document, entity) * (get_annotation_offsets(entity) not in relabeled)
            + count_label_keys(entity)
            for entity in missing
        )
        is_correct = [
            key in gold for key, entity in suggested.items() if get_annotation_offsets(entity) not in relabeled
        ]
        return 1 + entry_count + _count_review_keys(is_correct)
    # Clauses and relations are visited in order, until all remaining suggestions are correct.
    key_counts = {get_annotation_offsets(annotation): count_label_keys(annotation) for annotation in missing}
    if layer is Layer.RELATIONS:  # reversing the default direction takes an arrow key, then Shift and an arrow key
        suggested_sources = {get_annotation_offsets(relation): key[0] for key, relation in suggested.items()}
        for relation in missing:
            offsets = get_annotation_offsets(relation)
            key_counts[offsets] += 2 * (get_annotation_key(relation)[0] != suggested_sources.get(offsets, offsets[1]))
    correct_offsets = {get_annotation_offsets(annotation) for key, annotation in suggested.items() if key in gold}
    clause_offsets = [clause.offsets for clause in document.clauses]
    positions: list[tuple[SpanOffsets, ...]] = (
        [*pairwise(clause_offsets)] if layer is Layer.RELATIONS else [*zip(clause_offsets)]
    )
    gold_offsets = set(map(get_annotation_offsets, gold.values()))
    manual_count = max((index + 1 for index, offsets in enumerate(positions) if offsets in gold_offsets), default=0)
    step_count = min(manual_count, _count_review_keys([offsets in correct_offsets for offsets in positions]))
    return 1 + step_count + sum(key_count - 1 for key_count in key_counts.values())


def _count_review_keys(is_correct: list[bool]) -> int:
    """Count one key press per suggestion up to the last incorrect one, and Shift+A to accept any remaining ones."""
    reviewed_count = max((index + 1 for index, correct in enumerate(is_correct) if not correct), default=0)
    return reviewed_count + (reviewed_count < len(is_correct))


def _count_words(document: Document, entity: Annotation) -> int:
    [(offset, end)], boundaries, word_count = get_annotation_offsets(entity), WordBoundaries(document.text), 0
    while (word := boundaries.find_next(offset)) and word[0] < end:
        offset, word_count = word[1], word_count + 1
    return word_count
