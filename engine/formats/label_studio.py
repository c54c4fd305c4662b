"""Label Studio's full JSON, and its JSON-MIN and CSV, which have one flat record for each annotation."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct, field

from ..domain import GOLD, AnnotationSet, Document, Layer, Origin, Score, Status
from . import delimited
from .conversion.annotations import (
    RawRelation,
    RawSpan,
    assign_annotators,
    create_annotation_set,
    create_categories,
    group_records,
    resolve_annotations,
)
from .core.messages import ReadOption
from .core.options import OffsetUnit
from .core.registry import DetectionPriority, Format
from .core.source import Source
from .tabular import json_io, value_parsers
from .tabular.column_roles import get_column_role
from .tabular.json_io import Record, convert_to_type, first_item_has_key
from .tabular.records import RecordReader, merge_annotation_sets

_TABLE_SUFFIXES = (".csv", ".tsv")
_INTERNAL_KEYS = {"annotation_id", "annotator", "lead_time", "created_at", "updated_at", "agreement"}
_DOCUMENT_LEVEL_LAYERS = {"choices": Layer.CATEGORIES, "rating": Layer.SCORE, "relation": Layer.RELATIONS}


class _Value(Struct):
    start: int | str | None = None  # An XPath if the text is HTML.
    end: int | str | None = None
    text: Any = None
    labels: list[str] = []
    choices: list[str] = []
    rating: float | None = None


class _Result(Struct):
    type: str
    id: str | int | None = None
    from_name: str = ""
    value: _Value = field(default_factory=_Value)
    from_id: str | int | None = None
    to_id: str | int | None = None
    direction: str = "right"
    labels: list[str] | None = None

    @property
    def layer(self) -> Layer | None:
        if self.type == "labels":
            return Layer.ENTITIES
        return _DOCUMENT_LEVEL_LAYERS.get(self.type) if self.value.start is None else None


class _Annotation(Struct):
    result: list[_Result] = []
    completed_by: Any = None
    was_cancelled: bool | None = False
    skipped: bool | None = False
    ground_truth: bool | None = False

    @property
    def annotator(self) -> str:
        user = self.completed_by
        name = str(user.get("email") or user.get("id") if isinstance(user, dict) else user or "unnamed")
        return GOLD if self.ground_truth else f"annotator {name}" if name.isdigit() else name


class _Task(Struct):
    data: Record
    id: int | str | None = None
    annotations: list[_Annotation] = []
    completions: list[_Annotation] = []

    @property
    def submissions(self) -> list[_Annotation]:
        annotations = self.annotations + self.completions
        return [annotation for annotation in annotations if not (annotation.was_cancelled or annotation.skipped)]


def _detect_format(source: Source) -> bool:
    if source.suffix in _TABLE_SUFFIXES:
        return delimited.has_columns(source, "annotation_id", "annotator")
    return any(
        (isinstance(record.get("data"), dict) and "text" not in record)
        or {"annotation_id", "annotator"} <= record.keys()
        for record in json_io.get_sample_records(source)
    )


def _read_documents(source: Source) -> Iterator[Document]:
    # A submission covers every control of the project, including unused ones, so a first pass collects the controls.
    with source.prescan_input():
        controls = {
            (result.layer, result.from_name)
            for task in _iter_tasks(source)
            for submission in task.submissions
            for result in submission.result
        }
    source.notes.add_warning(
        t"Found no annotations in {{file}}; {ReadOption.CATEGORY_COLUMN} names a field of choices.", not controls
    )
    # A category or rating in a task's data was uploaded with the text, and is no annotation.
    reader = RecordReader(source, is_native=False, explicit_only_roles=["score", "categories"])
    for task in _iter_tasks(source):
        document = reader.read(_normalize_text_key(source, {"id": task.id} | task.data))
        submissions = task.submissions
        source.notes.add_warning(
            "Left out {skipped annotation}.", len(task.annotations + task.completions) - len(submissions)
        )
        source.notes.add_warning("Took {text} without a submitted annotation as not yet annotated.", not submissions)
        sets_by_annotator = {
            submission.annotator: list(_iter_annotation_sets(source, document.text, submission.result, controls))
            for submission in submissions
        }
        source.notes.add_warning(
            "Left out {earlier annotation} by the same annotator.", len(submissions) - len(sets_by_annotator)
        )
        document = merge_annotation_sets(document, assign_annotators(source, sets_by_annotator))
        # In a single annotator's file, a layer without annotations retracts those of an earlier import.
        is_annotator_file = source.options.annotator and len(sets_by_annotator) < 2
        retractable_layers = {layer for layer, _ in controls if layer and is_annotator_file}
        yield merge_annotation_sets(document, map(AnnotationSet, retractable_layers))


def _normalize_text_key(source: Source, data: Record) -> Record:
    """Rename the only string field of `data` to "text", because a project may give the text any key."""
    string_keys = [key for key, value in data.items() if isinstance(value, str) and key != "id"]
    if len(string_keys) == 1 and not (source.options.text_columns or "text" in map(get_column_role, data)):
        data["text"] = data.pop(string_keys[0])
    return data


def _iter_annotation_sets(
    source: Source, text: str, results: list[_Result], controls: set[tuple[Layer | None, str]]
) -> Iterator[AnnotationSet]:
    results_by_layer: dict[Layer | None, list[_Result]] = {layer: [] for layer in (*Layer, None)}
    for result in results:
        results_by_layer[result.layer].append(result)
    source.notes.add_warning(
        "Left out {result} other than spans, relations, choices and ratings.", len(results_by_layer[None])
    )
    raw_spans = [span for result in results_by_layer[Layer.ENTITIES] for span in _parse_spans(source, result)]
    raw_relations = [
        relation for result in results_by_layer[Layer.RELATIONS] for relation in _parse_relations(source, result)
    ]
    spans, relations = resolve_annotations(
        source, text, raw_spans, raw_relations, OffsetUnit.CODE_POINTS, is_unit_fixed=False
    )
    control_layers = [layer for layer, _ in controls]
    needs_prefix = control_layers.count(Layer.CATEGORIES) > 1  # A choice such as "yes" differs between controls.
    labels = [
        f"{result.from_name}: {choice}" if needs_prefix else choice
        for result in results_by_layer[Layer.CATEGORIES]
        for choice in result.value.choices
    ]
    scores = [
        Score(score, Origin.IMPORTED)
        for result in results_by_layer[Layer.SCORE]
        if (score := value_parsers.parse_score(result.value.rating, None))
    ]
    if control_layers.count(Layer.SCORE) > 1:
        source.notes.add_warning("Left out {rating}, since the project has several rating controls.", len(scores))
    elif scores:
        yield create_annotation_set(source, Layer.SCORE, scores[:1])
    annotations_by_layer: dict[Layer, Any] = {
        Layer.ENTITIES: spans,
        Layer.RELATIONS: relations,
        Layer.CATEGORIES: create_categories(labels),
    }
    for layer, annotations in annotations_by_layer.items():
        if layer in control_layers:
            yield create_annotation_set(source, layer, annotations, status=Status.FINISHED)


def _parse_spans(source: Source, result: _Result) -> list[RawSpan]:
    value = result.value
    start, end = convert_to_type((value.start, value.end), tuple[int, int], "span of plain text")
    source.notes.add_warning("Left out {span} without a label.", not value.labels)
    quote = value.text if isinstance(value.text, str) else None
    return [RawSpan(start, end, label, result.id, quote) for label in value.labels]


def _parse_relations(source: Source, result: _Result) -> list[RawRelation]:
    label, *other_labels = result.labels or [""]
    source.notes.add_warning("Kept only the first type of {relation} with several.", bool(other_labels))
    source.notes.add_warning("Split {bidirectional relation} into one for each direction.", result.direction == "bi")
    forward = RawRelation(result.from_id, result.to_id, label)
    backward = RawRelation(result.to_id, result.from_id, label)
    return {"left": [backward], "bi": [forward, backward]}.get(result.direction, [forward])


def _iter_tasks(source: Source) -> Iterator[_Task]:
    is_full_json = source.suffix not in _TABLE_SUFFIXES and any(
        isinstance(record.get("data"), dict) for record in json_io.get_sample_records(source)
    )
    records = json_io.iter_records(source) if is_full_json else _unflatten_tasks(source)
    return (convert_to_type(record, _Task, "Label Studio task") for record in records)


def _unflatten_tasks(source: Source) -> Iterator[Record]:
    """Convert the flat records of `source` to tasks of the full JSON format."""
    with source.prescan_input():
        control_types = {
            key: control_type
            for record in _iter_flat_records(source)
            for key, value in record.items()
            if (control_type := _infer_control_type(source, key, value))
        }
    for records in group_records(source, _iter_flat_records, lambda record: str(record.get("id") or record)):
        annotations = [
            _unflatten_annotation(record, control_types) for record in records if record.get("annotation_id")
        ]
        data = {
            key: value for key, value in records[0].items() if key not in _INTERNAL_KEYS and key not in control_types
        }
        if category_column := source.options.category_column:
            data[category_column] = None  # It is read as a control, but role assignment requires the column to exist.
        yield {"data": data, "annotations": annotations}


def _iter_flat_records(source: Source) -> Iterator[Record]:
    if source.suffix not in _TABLE_SUFFIXES:
        yield from json_io.iter_records(source)
        return
    for record in delimited.iter_records(source):
        json_keys = (key for key, cell in record.items() if str(cell).startswith(('[{"', '{"choices"')))
        yield record | {key: json_io.parse_json(record[key]) for key in json_keys if isinstance(record[key], str)}


def _infer_control_type(source: Source, key: str, value: object) -> str | None:
    """Return the type of the control that produced `value`. A single choice is a string, identified only by `key`."""
    if first_item_has_key(value, "start"):
        return "labels"
    if first_item_has_key(value, "rating"):
        return "rating"
    if source.options.category_column is not None:
        return "choices" if key == source.options.category_column else None
    is_choice_key = get_column_role(key) == "categories" or key in ("choice", "choices", "intent")
    is_single_choice = is_choice_key and isinstance(value, str) and value
    return "choices" if is_single_choice or (isinstance(value, dict) and "choices" in value) else None


def _unflatten_annotation(record: Record, control_types: dict[str, str]) -> Record:
    results = []
    for key, control_type in control_types.items():
        if value := record.get(key):
            items = value if isinstance(value, list) else [value if isinstance(value, dict) else {"choices": [value]}]
            results += [{"type": control_type, "from_name": key, "value": item} for item in items]
    return {"result": results, "completed_by": record.get("annotator")}


FORMATS = (
    Format(
        "label-studio",
        "Label Studio",
        (*json_io.SUFFIXES, *_TABLE_SUFFIXES),
        _read_documents,
        detect=_detect_format,
        priority=DetectionPriority.SIGNATURE,
    ),
)
