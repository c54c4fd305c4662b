"""Assigning a project's documents to annotators, and writing a project file for each annotator."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from random import Random
from typing import NamedTuple
from uuid import uuid4

from msgspec.structs import replace

from ..domain import GOLD, Document, Progress, SoftmarginError
from ..storage.annotators import AnnotatorStore, insert_assignment
from ..storage.importing.importer import Importer
from ..storage.importing.project_merge import copy_labels_and_settings
from ..storage.importing.provenance import ImportProvenance
from ..storage.importing.summary import ImportSummary
from ..storage.migrations import create_database
from ..storage.undo_stack import Change, ChangeScope
from ..utils.atomic_write import atomic_write
from .stores import ProjectStores

_MAX_FILE_NAME_LENGTH = 80


class Assignment(NamedTuple):
    overlap_ids: list[str]
    """The documents that all annotators get."""
    document_ids_by_annotator: dict[str, list[str]]
    """Each list includes `overlap_ids`, and is in project order so that annotators cannot identify the overlap."""


def compute_assignment_sizes(document_count: int, annotators: Sequence[str], overlap: float) -> tuple[int, int]:
    """Validate the arguments; return the size of the overlap and the maximum document count per annotator."""
    file_names = {_sanitize_file_name(name).strip().casefold() for name in annotators} - {"", GOLD}
    if not annotators or len(file_names) < len(annotators):
        raise SoftmarginError(f"Each annotator needs a unique, non-empty name other than “{GOLD}”.")
    if not 0 <= overlap <= 1:
        raise SoftmarginError(f"The overlap must be a fraction from 0 to 1, got {overlap:g}.")
    overlap_count = round(overlap * document_count)
    if not overlap_count and document_count < len(annotators):
        raise SoftmarginError("There are fewer texts than annotators; import more, or choose an overlap.")
    return overlap_count, overlap_count + math.ceil((document_count - overlap_count) / len(annotators))


def assign_documents(
    document_ids: Sequence[str], annotators: Sequence[str], overlap: float, seed: int = 0
) -> Assignment:
    """Assign a random fraction `overlap` of `document_ids` to all `annotators`, and the others round-robin."""
    overlap_count, _ = compute_assignment_sizes(len(document_ids), annotators, overlap)
    shuffled_ids = Random(seed).sample(document_ids, len(document_ids))
    overlap_ids, remaining_ids = shuffled_ids[:overlap_count], shuffled_ids[overlap_count:]
    ids_by_annotator = {}
    for index, name in enumerate(annotators):
        assigned_ids = {*overlap_ids, *remaining_ids[index :: len(annotators)]}
        ids_by_annotator[name] = [document_id for document_id in document_ids if document_id in assigned_ids]
    return Assignment(overlap_ids, ids_by_annotator)


def write_assignment_files(
    project: ProjectStores, assignment: Assignment, output_directory: Path, progress: Progress
) -> list[Path]:
    """Write one project file per annotator to `output_directory`, or none on any error; return their paths."""
    output_paths = {
        name: output_directory / f"{project.path.stem} - {_sanitize_file_name(name)}{project.path.suffix}"
        for name in assignment.document_ids_by_annotator
    }
    for path in output_paths.values():
        if path.exists():
            raise SoftmarginError(f"{path} exists already and may hold someone's work; choose another directory.")
    output_directory.mkdir(parents=True, exist_ok=True)
    existing_uids = AnnotatorStore(project.history).get_uids()
    uids = {name: existing_uids.get(name) or uuid4().hex for name in output_paths}
    with ExitStack() as pending_writes:
        for name, path in progress.track_items("Sharing out", list(output_paths.items())):
            temporary_path = pending_writes.enter_context(atomic_write(path))
            _write_annotator_file(project, temporary_path, name, uids[name], assignment, progress)
        with project.history.database.write_transaction() as connection:
            insert_assignment(connection, uids, assignment.overlap_ids)
    project.history.notify_listeners(Change("Share out", ChangeScope.SETTINGS))
    return list(output_paths.values())


def _write_annotator_file(
    project: ProjectStores, path: Path, annotator: str, uid: str, assignment: Assignment, progress: Progress
) -> None:
    def iter_assigned_documents() -> Iterator[Document]:
        for document in project.documents.select(assignment.document_ids_by_annotator[annotator]):
            progress.raise_if_cancelled()
            annotation_sets = tuple(
                annotation_set for annotation_set in document.annotation_sets if annotation_set.annotator == annotator
            )
            yield replace(document, annotation_sets=annotation_sets, note="", flag=False)

    # Language detection on a subset of the documents could differ, and with it the annotators' clause boundaries.
    settings = replace(project.settings.get(), annotator=annotator, language=project.settings.get_language())
    with closing(create_database(path.resolve())) as database, database.write_transaction() as connection:
        insert_assignment(connection, {annotator: uid}, assignment.overlap_ids)
        copy_labels_and_settings(connection, project.labels.all(), settings)
        importer = Importer(connection, ImportSummary())
        importer.add_documents(iter_assigned_documents(), ImportProvenance())
        importer.finish_import()


def _sanitize_file_name(name: str) -> str:
    return re.sub(r"[^\w .-]", "_", name)[:_MAX_FILE_NAME_LENGTH]
