"""Storage of a project's label definitions."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from sqlite3 import Connection
from typing import Any, NamedTuple
from uuid import uuid4

from msgspec import json
from msgspec.structs import replace

from ..domain import NULL_PROGRESS, PALETTE, STARTER_LABELS, Label, Layer, Progress, SoftmarginError
from ..formats import OptionMessage, ReadOptions, write_csv
from ..formats.core.codebook import CODEBOOK_COLUMNS, CodebookEntry, iter_codebook_rows, read_codebook, validate_color
from ..formats.core.limits import MAX_LABEL_COUNT
from ..formats.core.outputs import TABLE, check_outputs
from ..utils.atomic_write import atomic_write
from ..utils.pluralize import format_count
from .annotation_sets import AnnotationSetCodec
from .database import Row, Table
from .documents import put_annotation_sets, read_documents
from .label_renames import record_initial_label_uids
from .undo_stack import Change, ChangeScope, UndoStack, UndoStep

LABELS = Table(
    "labels", ("number",), ("uid", "layer", "name", "colour", "value", "description", "keywords", "position")
)
SUCCESSORS = Table("label_successors", ("uid",), ("successor",))
_LABEL_SETS = Table("label_sets", ("number",), ("members",))


class LabelUsage(NamedTuple):
    """The number of annotations and the number of documents that use a label."""

    annotations: int = 0
    documents: int = 0


@dataclass
class CodebookSummary:
    """The result of importing a codebook.

    Attributes:
        added: The number of new labels.
        updated: The number of existing labels that changed.
        removed: The number of unused starter labels that were removed.
        notes: What was assumed or ignored in the file.
    """

    added: int = 0
    updated: int = 0
    removed: int = 0
    notes: Sequence[str] = ()

    def __str__(self) -> str:
        sentences = [f"Added {format_count(self.added, 'label')} and updated {self.updated:,}."]
        sentences += [f"Removed {format_count(self.removed, 'unused starter label')}."] * bool(self.removed)
        return OptionMessage(" ".join(sentences), *(t" {note}" for note in self.notes))


@dataclass(frozen=True)
class LabelStore:
    """A project's labels, available as `project.labels`. Each change is one undo step."""

    history: UndoStack

    def all(self) -> list[Label]:
        """Return the labels of all layers, in display order."""
        with self.history.database.read_transaction() as connection:
            return list(read_labels(connection).values())

    def of(self, layer: Layer) -> list[Label]:
        """Return the labels of `layer` in display order, which determines their numeric shortcuts."""
        return [label for label in self.all() if label.layer is layer]

    def usage(self, layer: Layer) -> dict[str, LabelUsage]:
        """Return the usage counts of each label of `layer` by name, over all annotators."""
        with self.history.database.read_transaction() as connection:
            rows = connection.execute(
                """SELECT name, coalesce(sum(count), 0), count(DISTINCT document)
                   FROM labels LEFT JOIN label_uses ON label = number
                   WHERE layer = ? GROUP BY number ORDER BY position""",
                (layer,),
            )
            return {name: LabelUsage(*counts) for name, *counts in rows}

    def add(self, layer: Layer, name: str, **fields: Any) -> None:
        """Append a label with the least used palette color.

        Args:
            layer: The layer of the label.
            name: A non-empty name that is unused in `layer`. Surrounding whitespace is removed.
            fields: Values for `description`, `keywords`, `color` or `value`; see `Label`.
        """
        with self.history.record_step(Change(f"Add label “{name}”", ChangeScope.LABELS, layer=layer)) as step:
            color = next(generate_colors(step.connection, layer))
            label = Label.from_name(layer, self._validate_new_name(layer, name), color)
            step.put(LABELS, *create_label_row(step.connection, _replace_fields(label, fields)))

    def update(self, layer: Layer, label: str, /, **changes: Any) -> None:
        """Change fields of a label. Its annotations follow a rename.

        Args:
            layer: The layer of the label.
            label: The current name of the label.
            changes: New values for `name`, `description`, `keywords`, `color` or `value`; see `Label`.
        """
        with self.history.record_step(Change(f"Change label “{label}”", ChangeScope.LABELS, layer=layer)) as step:
            label_id = AnnotationSetCodec(step.connection).get_label_id(layer, label)
            updated_label = _replace_fields(read_labels(step.connection)[label_id], changes)
            name = label
            if label not in (updated_label.name, updated_label.name.strip()):
                name = self._validate_new_name(layer, updated_label.name)
                record_initial_label_uids(step)
            _put_label(step, label_id, replace(updated_label, name=name))

    def reorder(self, layer: Layer, names: Sequence[str]) -> None:
        """Set the display order of a layer's labels.

        Args:
            layer: The layer of the labels.
            names: The names of all its labels, in the new order.
        """
        with self.history.record_step(Change("Reorder labels", ChangeScope.LABELS, layer=layer)) as step:
            _reorder_labels(step, layer, names)

    def import_codebook(self, file: str | PathLike[str], options: ReadOptions | None = None) -> CodebookSummary:
        """Add and update the labels that a codebook defines. On any error, nothing changes.

        Args:
            file: A CSV, TSV or xlsx table with the columns `layer` and `name`, and optionally `description`,
                `keywords` (joined by `|`) and `color`.
            options: The encoding, delimiter and worksheet; by default, they are detected.

        Returns:
            The counts of what changed, and any notes.
        """
        codebook = read_codebook(Path(file), options or ReadOptions())
        summary = CodebookSummary(notes=codebook.notes)
        with self.history.record_step(Change("Import codebook", ChangeScope.LABELS)) as step:
            for layer in Layer:
                if entries := [entry for entry in codebook.entries if entry.layer is layer]:
                    _apply_codebook_entries(step, layer, entries, summary)
        return summary

    def export_codebook(self, target: str | PathLike[str]) -> None:
        """Write all labels as a codebook.

        Args:
            target: The path of the CSV file. An existing file is replaced atomically.
        """
        check_outputs([(Path(target), TABLE)])
        with atomic_write(Path(target)) as temporary_path:
            write_csv(temporary_path, CODEBOOK_COLUMNS, iter_codebook_rows(self.all()))

    def merge(self, layer: Layer, name: str, into: str, progress: Progress = NULL_PROGRESS) -> None:
        """Merge one label into another. An annotation set that was finished for either is finished for the result.

        The result has the keywords of both labels, and the description of `name` if `into` has none.

        Args:
            layer: The layer of both labels.
            name: The label to remove.
            into: The existing label that receives its annotations.
            progress: Receives progress reports and can cancel the merge.
        """
        if name != into:
            self._replace_label(f"Merge label “{name}” into “{into}”", layer, name, into, progress)

    def delete(self, layer: Layer, name: str, progress: Progress = NULL_PROGRESS) -> None:
        """Delete a label and its annotations. A segment, such as a clause, keeps its boundaries.

        Args:
            layer: The layer of the label.
            name: The label to delete.
            progress: Receives progress reports and can cancel the deletion.
        """
        self._replace_label(f"Delete label “{name}”", layer, name, None, progress)

    def _replace_label(
        self, description: str, layer: Layer, old_name: str, new_name: str | None, progress: Progress
    ) -> None:
        change = Change(description, ChangeScope.LABELS | ChangeScope.ANNOTATIONS, layer=layer)
        with self.history.record_step(change) as step:
            connection, codec = step.connection, AnnotationSetCodec(step.connection)
            label_id = codec.get_label_id(layer, old_name)
            successor_row = _read_uid_row(connection, codec.get_label_id(layer, new_name)) if new_name else (None,)
            step.put(SUCCESSORS, _read_uid_row(connection, label_id), successor_row)
            if new_name:
                record_initial_label_uids(step)
                _transfer_label_state(step, layer, label_id, codec.get_label_id(layer, new_name))
            cursor = connection.execute("SELECT DISTINCT document FROM label_uses WHERE label = ?", (label_id,))
            for [row_id] in progress.track_items(description, cursor.fetchall()):
                _relabel_document(step, codec, row_id, layer, {old_name: new_name})
            step.put(LABELS, (label_id,), None)

    def _validate_new_name(self, layer: Layer, name: str) -> str:
        """Return `name` stripped; raise `SoftmarginError` if it is empty or already used in `layer`."""
        name = name.strip()
        if not name:
            raise SoftmarginError("A label name must not be empty; enter a name.")
        if any(label.name == name for label in self.of(layer)):
            raise SoftmarginError(f"There is a label “{name}” already; choose another name, or merge the two labels.")
        return name


def read_labels(connection: Connection) -> dict[int, Label]:
    """Return all labels by row id, in display order."""
    rows = connection.execute(f"SELECT number, {', '.join(LABELS.columns)} FROM labels ORDER BY position, number")
    return {
        label_id: Label(Layer(layer), name, color, value, uid, description, json.decode(keywords, type=tuple[str, ...]))
        for label_id, uid, layer, name, color, value, description, keywords, _ in rows
    }


def find_starter_label_ids(connection: Connection, layer: Layer) -> list[int]:
    """Return the row ids of the labels of `layer` if they are its starter labels, all unused and undescribed."""
    labels = {label_id: label for label_id, label in read_labels(connection).items() if label.layer is layer}
    if {label.name for label in labels.values()} != {label.name for label in STARTER_LABELS if label.layer is layer}:
        return []
    [is_used] = connection.execute(
        """SELECT EXISTS (SELECT 1 FROM labels CROSS JOIN label_uses ON label = number WHERE layer = :layer)
               OR EXISTS (SELECT 1 FROM imported_suggestions WHERE layer = :layer AND label_uids != '{}')""",
        {"layer": layer},
    ).fetchone()
    return [] if is_used or any(label.description or label.keywords for label in labels.values()) else list(labels)


def generate_colors(connection: Connection, layer: Layer) -> Iterator[str]:
    """Yield the least used palette color of `layer` for each new label, with a single query."""
    counts = Counter(color for [color] in connection.execute("SELECT colour FROM labels WHERE layer = ?", (layer,)))
    while True:
        color = min(PALETTE, key=counts.__getitem__)
        counts[color] += 1
        yield color


def create_label_row(connection: Connection, label: Label) -> tuple[Row, Row]:
    """Return the key and the row that append `label` to `LABELS`, at the last position."""
    [label_id] = connection.execute(
        "SELECT coalesce(max(seq), 0) + 1 FROM sqlite_sequence WHERE name = 'labels'"
    ).fetchone()
    return (label_id,), _encode_label(replace(label, uid=label.uid or uuid4().hex), position=label_id)


def _encode_label(label: Label, position: int) -> Row:
    keywords_json = json.encode(label.keywords).decode()
    return label.uid, label.layer, label.name, label.color, label.value, label.description, keywords_json, position


def _put_label(step: UndoStep, label_id: int, label: Label) -> None:
    """Replace the existing label with `label_id` by `label`, at the same position."""
    *_, position = LABELS.get(step.connection, (label_id,)) or ()
    step.put(LABELS, (label_id,), _encode_label(label, position))


def _replace_fields(label: Label, fields: dict[str, Any]) -> Label:
    """Return `label` with `fields` validated and applied. Whitespace is normalized; repeated keywords are dropped."""
    updated_label = replace(label, **fields)
    if isinstance(updated_label.keywords, str):
        raise SoftmarginError(f"keywords must be a sequence of strings, got the string {updated_label.keywords!r}.")
    return replace(
        label,
        name=updated_label.name,
        color=validate_color(updated_label.color),
        value=updated_label.value,
        description="\n".join(updated_label.description.strip().splitlines()),
        keywords=_normalize_keywords(updated_label.keywords),
    )


def _normalize_keywords(keywords: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, (" ".join(keyword.split()) for keyword in keywords))))


def _reorder_labels(step: UndoStep, layer: Layer, names: Iterable[str]) -> None:
    codec = AnnotationSetCodec(step.connection)
    for position, name in enumerate(names):
        key = (codec.get_label_id(layer, name),)
        step.put(LABELS, key, (*(LABELS.get(step.connection, key) or ())[:-1], position))


def _apply_codebook_entries(
    step: UndoStep, layer: Layer, entries: Sequence[CodebookEntry], summary: CodebookSummary
) -> None:
    """Write `entries` to `layer` and count them in `summary`. If they list all its labels, they also set the order."""
    connection = step.connection
    labels = {label_id: label for label_id, label in read_labels(connection).items() if label.layer is layer}
    label_ids = {label.name: label_id for label_id, label in labels.items()}
    # An exact match takes precedence, because a corpus file can create a name with surrounding whitespace.
    fields_by_name = {name if name in label_ids else name.strip(): fields for _, name, fields in entries}
    for label_id in find_starter_label_ids(connection, layer):
        if labels[label_id].name not in fields_by_name:
            step.put(LABELS, (label_ids.pop(labels[label_id].name),), None)
            summary.removed += 1
    names = list(label_ids | fields_by_name)
    if len(names) > MAX_LABEL_COUNT:
        raise SoftmarginError(
            f"A layer may have at most {MAX_LABEL_COUNT:,} labels; {layer} would have {len(names):,}."
        )
    colors = generate_colors(connection, layer)
    for name, fields in fields_by_name.items():
        if name not in label_ids:
            label = _replace_fields(Label.from_name(layer, name, next(colors)), fields)
            step.put(LABELS, *create_label_row(connection, label))
            summary.added += 1
        elif (label := _replace_fields(labels[label_ids[name]], fields)) != labels[label_ids[name]]:
            _put_label(step, label_ids[name], label)
            summary.updated += 1
    if len(names) == len(fields_by_name) and names != list(fields_by_name):
        _reorder_labels(step, layer, fields_by_name)


def _read_uid_row(connection: Connection, label_id: int) -> Row:
    return (LABELS.get(connection, (label_id,)) or ())[:1]


def _transfer_label_state(step: UndoStep, layer: Layer, source_id: int, target_id: int) -> None:
    """Add `target_id` to every label set that contains `source_id`, and merge their descriptions and keywords.

    A new target (no annotation, in no label set, default value) also takes the value of the source, as in a rename.
    """
    connection = step.connection
    is_new = not connection.execute("SELECT 1 FROM label_uses WHERE label = ?", (target_id,)).fetchone()
    for label_set_id, members_json in connection.execute("SELECT number, members FROM label_sets").fetchall():
        member_ids = json.decode(members_json, type=set[int])
        if target_id in member_ids:
            is_new = False
        elif source_id in member_ids:
            step.put(_LABEL_SETS, (label_set_id,), (json.encode(sorted({*member_ids, target_id})).decode(),))
    labels = read_labels(connection)
    source, target = labels[source_id], labels[target_id]
    merged_label = replace(
        target,
        value=source.value if is_new and target.value == Label(layer, "").value else target.value,
        description=target.description or source.description,
        keywords=_normalize_keywords(target.keywords + source.keywords),
    )
    _put_label(step, target_id, merged_label)


def _relabel_document(
    step: UndoStep, codec: AnnotationSetCodec, row_id: int, layer: Layer, names: dict[str, str | None]
) -> None:
    [(_, document)] = read_documents(codec, "number = ?", (row_id,))
    annotation_sets = tuple(
        annotation_set.map_labels(names) if annotation_set.layer is layer else annotation_set
        for annotation_set in document.annotation_sets
    )
    relabeled_document = replace(document, annotation_sets=annotation_sets).normalize_annotations()
    put_annotation_sets(step, codec, row_id, document, relabeled_document)
