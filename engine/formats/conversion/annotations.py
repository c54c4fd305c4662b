"""Conversion of another tool's spans, relations and categories to annotation sets."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from msgspec.structs import replace

from ...domain import GOLD, Annotation, AnnotationSet, Category, Layer, Origin, Relation, Span, Status
from ...utils.text_offsets import Utf16Converter, find_astral_offsets
from ..core.messages import ReadOption, ReadOptionError
from ..core.options import OffsetUnit
from ..core.source import Source
from ..tabular.json_io import Record

_DEFAULT_RELATION_LABEL = "related"


class RawSpan(NamedTuple):
    """A span with offsets in the tool's unit. Relations refer to it by `key`; `quote` is its text in the file."""

    start: int
    end: int
    label: str
    key: Hashable = None
    quote: str | None = None


class RawRelation(NamedTuple):
    """A relation between the spans with the keys `source` and `target`."""

    source: Hashable
    target: Hashable
    label: str


def resolve_annotations(
    source: Source,
    text: str,
    raw_spans: Sequence[RawSpan],
    raw_relations: Sequence[RawRelation],
    unit: OffsetUnit,
    is_unit_fixed: bool = True,
) -> tuple[list[Span], list[Relation]]:
    """Convert `raw_spans` and `raw_relations` to entities and relations with code point offsets into `text`.

    If `is_unit_fixed` is false, the tool's offset unit varies, and `unit` is only the default for detecting it.
    """
    explicit_unit = source.options.offsets
    actual_unit = explicit_unit or (unit if is_unit_fixed else _detect_offset_unit(source, text, raw_spans, unit))
    convert_offset = _create_offset_converter(text, actual_unit)
    spans = [
        Span(convert_offset(raw_span.start), convert_offset(raw_span.end), raw_span.label, Origin.IMPORTED)
        for raw_span in raw_spans
    ]
    for raw_span, span in zip(raw_spans, spans, strict=True):
        if raw_span.quote is None or _matches_quote(raw_span.quote, text[span.start : span.end]):
            continue
        if not (explicit_unit or is_unit_fixed):
            raise ReadOptionError(
                t"The span {raw_span.start}-{raw_span.end} quotes “{raw_span.quote[:40]}” but covers "
                t"“{text[span.start : span.end][:40]}”; correct it, or set {ReadOption.OFFSETS} to their unit to use "
                t"the offsets anyway."
            )
        source.notes.add_warning("Used the offsets of {span} whose quoted text differs.")
    offsets_by_key = {raw_span.key: span.offsets for raw_span, span in zip(raw_spans, spans, strict=True)}
    valid_relations = [
        relation
        for relation in raw_relations
        if relation.source in offsets_by_key and relation.target in offsets_by_key
    ]
    source.notes.add_warning(
        "Left out {relation} with an endpoint that is no span.", len(raw_relations) - len(valid_relations)
    )
    source.notes.add_warning(
        f"Gave the type “{_DEFAULT_RELATION_LABEL}” to {{relation}} without one.",
        sum(not relation.label for relation in valid_relations),
    )
    relations = [
        Relation(
            offsets_by_key[relation.source],
            offsets_by_key[relation.target],
            relation.label or _DEFAULT_RELATION_LABEL,
            Layer.ENTITIES,
            Origin.IMPORTED,
        )
        for relation in valid_relations
    ]
    return spans, relations


def create_annotation_set(
    source: Source, layer: Layer, annotations: Sequence[Annotation], annotator: str = GOLD, status: Status | None = None
) -> AnnotationSet:
    """Return a set of the distinct `annotations`.

    Without an explicit `status`, an empty set is unseen, because the text may not have been annotated yet.
    """
    unique_annotations = tuple(dict.fromkeys(annotations))
    source.notes.add_warning("Left out {duplicate annotation}.", len(annotations) - len(unique_annotations))
    if status is None:
        status = Status.FINISHED if unique_annotations or source.options.empty_is_finished else Status.UNSEEN
        if status is Status.UNSEEN and layer is not Layer.RELATIONS:  # Most corpora have no relations.
            source.notes.add_warning(
                t"Took {{text}} without {layer} as not yet annotated; if there are none to find, set "
                t"{ReadOption.EMPTY_IS_FINISHED}."
            )
    return AnnotationSet(layer, unique_annotations, status, annotator)


def create_categories(labels: Sequence[str]) -> list[Category]:
    return [Category(label, Origin.IMPORTED) for label in labels if label]


def group_records(
    source: Source, read_records: Callable[[Source], Iterable[Record]], get_key: Callable[[Record], Hashable]
) -> Iterator[list[Record]]:
    """Yield the lists of records with equal `get_key`, for files that repeat a text for each annotator or answer.

    A first pass finds the last record of each key, so that only incomplete groups stay in memory.
    """
    with source.prescan_input():
        last_indices = {hash(get_key(record)): index for index, record in enumerate(read_records(source))}
    pending_groups: dict[Hashable, list[Record]] = {}
    for index, record in enumerate(read_records(source)):
        key = get_key(record)
        pending_groups.setdefault(key, []).append(record)
        if last_indices.get(hash(key)) == index:
            yield pending_groups.pop(key)
    yield from pending_groups.values()


def assign_annotators(source: Source, sets_by_annotator: Mapping[str, Sequence[AnnotationSet]]) -> list[AnnotationSet]:
    """Return the sets of a single annotator as gold, and those of several under their names, for adjudication."""
    if len(sets_by_annotator) < 2:
        return list(chain.from_iterable(sets_by_annotator.values()))
    if GOLD not in sets_by_annotator:
        source.notes.add_warning("Kept each annotator's work apart, and not as gold, in {text} with several.")
    return [
        replace(annotation_set, annotator=annotator)
        for annotator, annotation_sets in sets_by_annotator.items()
        for annotation_set in annotation_sets
    ]


def _create_offset_converter(text: str, unit: OffsetUnit) -> Callable[[int], int]:
    """Return a function from offsets in `unit` to code point offsets. An offset outside `text` stays outside it."""
    if unit is OffsetUnit.GRAPHEMES:
        import regex

        boundaries = [0, *(match.end() for match in regex.finditer(r"\X", text))]
        return lambda offset: boundaries[offset] if 0 <= offset < len(boundaries) else -1
    return Utf16Converter(text).from_utf16 if unit is OffsetUnit.UTF16 else lambda offset: offset


def _detect_offset_unit(
    source: Source, text: str, raw_spans: Sequence[RawSpan], default_unit: OffsetUnit
) -> OffsetUnit:
    """Return `default_unit`, unless another unit better matches the quotes or, without quotes, word boundaries."""
    has_quotes = any(raw_span.quote is not None for raw_span in raw_spans)
    if not (has_quotes or find_astral_offsets(text)):
        return default_unit

    def compute_total_penalty(unit: OffsetUnit) -> int:
        convert_offset = _create_offset_converter(text, unit)
        return sum(_compute_penalty(text, raw_span, convert_offset) for raw_span in raw_spans)

    if not compute_total_penalty(default_unit):
        return default_unit
    candidates = [default_unit, OffsetUnit.CODE_POINTS, OffsetUnit.UTF16, *[OffsetUnit.GRAPHEMES] * has_quotes]
    best_unit = min(candidates, key=compute_total_penalty)
    source.notes.add_warning(
        t"Read the offsets in {{text}} as {best_unit}, which match better; {ReadOption.OFFSETS} overrides the unit.",
        best_unit != default_unit,
    )
    return best_unit


def _compute_penalty(text: str, raw_span: RawSpan, convert_offset: Callable[[int], int]) -> int:
    """Return how implausible `raw_span` is in `text` under `convert_offset`; 0 is a perfect match."""
    start, end = convert_offset(raw_span.start), convert_offset(raw_span.end)
    if not 0 <= start < end <= len(text):
        return 100
    if raw_span.quote is not None:
        return 10 * (not _matches_quote(raw_span.quote, text[start:end])) + (raw_span.quote != text[start:end])
    # Only a boundary inside a word is penalized, because annotators often select surrounding whitespace.
    return sum(0 < offset < len(text) and text[offset - 1 : offset + 1].isalnum() for offset in (start, end))


def _matches_quote(quote: str, span_text: str) -> bool:
    """Compare `quote` with `span_text`, ignoring whitespace and escaped line breaks, on which tools differ."""
    return quote == span_text or _remove_whitespace(quote) == _remove_whitespace(span_text)


def _remove_whitespace(text: str) -> str:
    return "".join(text.replace("\\n", "").split())
