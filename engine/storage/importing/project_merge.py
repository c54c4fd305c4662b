"""Mapping of another project's labels, annotators and scores to those of the target project."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from sqlite3 import Connection
from typing import NamedTuple

from msgspec import json
from msgspec.structs import replace

from ...domain import GOLD, AnnotationSet, Document, Label, Layer, Progress, Score
from ...domain.languages import AUTO
from ...formats import ReadOptions, ScoreConversion
from ..documents import DocumentStore, read_note_revisions
from ..labels import LABELS, SUCCESSORS, LabelStore, create_label_row
from ..migrations import open_database
from ..scores import has_scores
from ..settings import PROJECT_KEY, SETTINGS, Settings, SettingsStore, read_settings
from ..undo_stack import UndoStack
from .scales import apply_import_scale, check_same_range

LabelChoices = Mapping[str, str | None]
"""The target label name by source label uid. None omits the label's annotations."""


class LabelMatch(NamedTuple):
    """A source label that has no identical label in the target project."""

    label: Label
    change_type: str
    """One of "new", "renamed", "merged" and "deleted"."""
    target: str | None
    """The target label name, or None to omit the annotations. `LabelChoices` can override it."""

    def __str__(self) -> str:
        subject = f"The {self.label.layer} label “{self.label.name}”"
        if self.target is None:
            return f"{subject} is not in this project; its annotations were left out."
        if self.target == self.label.name:
            return f"{subject} was taken over."
        return f"{subject} is “{self.target}” here."


class SourceProject:
    """Read access to a project that is merged into another, such as an annotator's copy."""

    def __init__(self, history: UndoStack) -> None:
        self._history = history
        self.labels = LabelStore(history).all()
        self.settings = SettingsStore(history).get()
        with history.database.read_transaction() as connection:
            self.annotator_names: dict[str, str] = dict(connection.execute("SELECT uid, name FROM annotators"))
            self.has_scores = has_scores(connection)

    @staticmethod
    @contextmanager
    def open(path: Path) -> Iterator[SourceProject]:
        with closing(open_database(path.resolve(), read_only=True)) as database:
            yield SourceProject(UndoStack(database))

    def read_note_revisions(self) -> dict[str, int]:
        with self._history.database.read_transaction() as connection:
            return read_note_revisions(connection)

    def iter_documents(self, progress: Progress) -> Iterator[Document]:
        store = DocumentStore(self._history)
        document_count = len(store)
        for index, document in enumerate(store):
            progress("Merging", index / document_count)
            yield document

    def match_labels(self, connection: Connection) -> list[LabelMatch]:
        """Return the labels that differ from those of the target project at `connection`."""
        names_by_uid = dict(connection.execute("SELECT uid, name FROM labels"))
        existing_labels = set(connection.execute("SELECT layer, name FROM labels"))
        successors = dict(connection.execute("SELECT uid, successor FROM label_successors"))
        matches = []
        for label in self.labels:
            uid, unvisited_successors = label.uid, dict(successors)
            while uid not in names_by_uid and uid in unvisited_successors:
                uid = unvisited_successors.pop(uid)
            if uid in names_by_uid:
                if names_by_uid[uid] != label.name:
                    matches.append(LabelMatch(label, "renamed" if uid == label.uid else "merged", names_by_uid[uid]))
            elif label.uid in successors:
                matches.append(LabelMatch(label, "deleted", None))
            elif (label.layer, label.name) not in existing_labels:
                matches.append(LabelMatch(label, "new", label.name))
        return matches


class ProjectMapper:
    """Maps the documents of `source` to the target project at `connection`.

    The constructor adds the labels and annotators of `source` to the target. Its gold sets are attributed to
    `options.annotator`, if set. Scores on another scale require `options.convert_scores`.
    """

    def __init__(self, connection: Connection, source: SourceProject, choices: LabelChoices, options: ReadOptions):
        settings, self._source_scale = read_settings(connection), source.settings.scale
        if not connection.execute("SELECT 1 FROM documents").fetchone():
            language = source.settings.language if settings.language == AUTO else settings.language
            scale = settings.scale if options.convert_scores == ScoreConversion.IMPORTED else self._source_scale
            new_settings = replace(source.settings, annotator=settings.annotator, scale=scale, language=language)
            copy_labels_and_settings(connection, source.labels, new_settings)
        elif source.has_scores and options.convert_scores:
            apply_import_scale(connection, self._source_scale, options.convert_scores)
        elif source.has_scores:
            check_same_range(settings.scale, self._source_scale)
        self._target_scale = read_settings(connection).scale

        self.label_matches = [
            match._replace(target=choices.get(match.label.uid, match.target))
            for match in source.match_labels(connection)
        ]
        target_names = {match.label.uid: match.target for match in self.label_matches}
        self._label_mappings: dict[Layer, dict[str, str | None]] = {layer: {} for layer in Layer}
        for label in source.labels:
            target_name = self._label_mappings[label.layer][label.name] = target_names.get(label.uid, label.name)
            _ensure_target_label(connection, label, target_name)
            _fill_empty_fields(connection, label, target_name)
        label_rows = connection.execute("SELECT layer, name FROM labels").fetchall()
        self._target_labels = {
            layer: frozenset(name for label_layer, name in label_rows if label_layer == layer) for layer in Layer
        }

        source_annotators = source.annotator_names.items()
        connection.executemany("INSERT OR IGNORE INTO annotators (uid, name) VALUES (?, ?)", source_annotators)
        target_annotators = dict(connection.execute("SELECT uid, name FROM annotators"))
        self._annotator_mapping = {name: target_annotators.get(uid, name) for uid, name in source_annotators}
        self._annotator_mapping[GOLD] = options.annotator or GOLD
        self.author = self._annotator_mapping[source.settings.annotator]

    def map_document(self, document: Document) -> Document:
        """Return `document` with the target's labels, annotators and scale, after validating it."""
        document = replace(document, annotation_sets=tuple(map(self._map_annotation_set, document.annotation_sets)))
        if self.label_matches:  # Merged labels can create duplicates, and deleted labels dangling relations.
            document = document.normalize_annotations()
        document.validate()
        return document

    def _map_annotation_set(self, annotation_set: AnnotationSet) -> AnnotationSet:
        annotation_set = annotation_set.convert_scores(self._source_scale, self._target_scale)
        for annotation in annotation_set.annotations:
            if isinstance(annotation, Score):
                self._target_scale.validate_score(annotation.value)
        label_mapping = self._label_mappings[annotation_set.layer]
        covered_labels = {
            target_name for name, target_name in label_mapping.items() if name not in annotation_set.labels_added_later
        }
        if self.label_matches:
            annotation_set = annotation_set.map_labels(label_mapping)
        target_labels = self._target_labels[annotation_set.layer]
        return replace(
            annotation_set,
            annotator=self._annotator_mapping[annotation_set.annotator],
            labels_added_later=target_labels - covered_labels if annotation_set.is_finished else frozenset(),
        )


def copy_labels_and_settings(connection: Connection, labels: Iterable[Label], settings: Settings) -> None:
    """Replace the labels and settings of a project without documents by `labels` and `settings`."""
    connection.execute("DELETE FROM labels")
    for label in labels:
        LABELS.put(connection, *create_label_row(connection, label))
    SETTINGS.put(connection, PROJECT_KEY, (json.encode(settings).decode(),))


def _fill_empty_fields(connection: Connection, label: Label, target_name: str | None) -> None:
    """Copy the description and the keywords of the source `label` to the label `target_name`, where it has none."""
    connection.execute(
        """UPDATE labels SET description = iif(description = '', ?, description),
                             keywords = iif(keywords = '[]', ?, keywords)
           WHERE layer = ? AND name = ?""",
        (label.description, json.encode(label.keywords).decode(), label.layer, target_name),
    )


def _ensure_target_label(connection: Connection, label: Label, target_name: str | None) -> None:
    """Ensure that a label named `target_name` exists, and record it as the successor of the source `label`."""
    uid_exists = connection.execute("SELECT 1 FROM labels WHERE uid = ?", (label.uid,)).fetchone()
    target_uid_row = connection.execute(
        "SELECT uid FROM labels WHERE layer = ? AND name = ?", (label.layer, target_name)
    ).fetchone()
    if target_uid_row or not target_name:
        if not uid_exists:
            SUCCESSORS.put(connection, (label.uid,), target_uid_row or (None,))
    elif uid_exists:
        connection.execute("UPDATE labels SET name = ? WHERE uid = ?", (target_name, label.uid))
    else:
        LABELS.put(connection, *create_label_row(connection, replace(label, name=target_name)))
