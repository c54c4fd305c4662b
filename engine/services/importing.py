"""Importing document files and other project files in one transaction."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from sqlite3 import Connection

from .. import formats
from ..domain import GOLD, NULL_PROGRESS, Progress, SoftmarginError
from ..formats import ReadOption, ReadOptionError, ReadOptions, ScoreConversion
from ..storage import backups
from ..storage.importing.importer import Importer
from ..storage.importing.project_merge import LabelChoices, ProjectMapper, SourceProject
from ..storage.importing.provenance import ImportProvenance
from ..storage.importing.scales import apply_import_scale, convert_document_scores
from ..storage.importing.summary import ImportSummary
from ..storage.settings import (
    PROJECT_KEY,
    SETTINGS,
    encode_updated_settings,
    read_language,
    read_settings,
    update_detected_language,
)
from ..storage.undo_stack import Change, ChangeScope, UndoStack
from ..utils.sqlite_files import is_project


def import_files(
    history: UndoStack,
    paths: Sequence[Path],
    options: ReadOptions,
    progress: Progress = NULL_PROGRESS,
    label_choices: LabelChoices | None = None,
    authors: Mapping[Path, str] | None = None,
) -> ImportSummary:
    """Import `paths` into the database of `history`. `label_choices` and `authors` apply to project files only."""
    database = history.database
    if any(path.exists() and path.samefile(database.path) for path in paths):
        raise SoftmarginError(f"{database.path} cannot be imported into itself; choose another file.")
    project_paths = [path for path in paths if is_project(path)]
    document_paths = [path for path in paths if path not in project_paths]
    if options.as_suggestions and project_paths:
        raise ReadOptionError(
            t"{ReadOption.AS_SUGGESTIONS} does not apply to the project {project_paths[0]}; export its texts first."
        )
    if options.replace_labels or options.convert_scores == ScoreConversion.PROJECT:  # Both overwrite annotations.
        backups.create_backup(database, reason="before-import")
    summary = ImportSummary()
    with database.write_transaction() as connection:
        _apply_settings(connection, options)
        for index, path in enumerate(project_paths):
            file_options = replace(options, annotator=(authors or {}).get(path, options.annotator))
            file_progress = progress.create_subrange(index / len(paths), (index + 1) / len(paths))
            _merge_project(connection, path, file_options, label_choices or {}, summary, file_progress)
        if document_paths:
            remaining_progress = progress.create_subrange(len(project_paths) / len(paths), 1)
            _import_documents(connection, document_paths, options, summary, remaining_progress)
        update_detected_language(connection)
        summary.language = read_language(connection)
    history.notify_listeners(Change("Import", ChangeScope.ALL))
    return summary


def _apply_settings(connection: Connection, options: ReadOptions) -> None:
    """Store those of `options` that are also project settings."""
    if options.scale:
        apply_import_scale(connection, options.scale, options.convert_scores)
    if options.language is not None:
        SETTINGS.put(connection, PROJECT_KEY, encode_updated_settings(connection, language=options.language))
    if options.text_columns:
        SETTINGS.put(connection, PROJECT_KEY, encode_updated_settings(connection, text_columns=options.text_columns))


def _import_documents(
    connection: Connection, paths: list[Path], options: ReadOptions, summary: ImportSummary, progress: Progress
) -> None:
    project_scale = read_settings(connection).scale
    file_scale = options.scale or project_scale
    reader = formats.read(paths, replace(options, scale=file_scale), progress)
    importer = Importer(connection, summary, options.replace_labels)
    for path, documents in reader.iter_by_path():
        converted_documents = (convert_document_scores(document, file_scale, project_scale) for document in documents)
        if options.as_suggestions:
            importer.add_as_suggestions(converted_documents)
        else:
            importer.add_documents(converted_documents, ImportProvenance.from_file(connection, path, options.annotator))
    importer.finish_import()
    summary.notes += reader.notes
    if options.as_suggestions and not summary.suggested:
        summary.notes.append("The files have no annotations, so no suggestions were stored.")


def _merge_project(
    connection: Connection,
    path: Path,
    options: ReadOptions,
    label_choices: LabelChoices,
    summary: ImportSummary,
    progress: Progress,
) -> None:
    with SourceProject.open(path) as source:
        mapper = ProjectMapper(connection, source, label_choices, options)
        if mapper.author not in (GOLD, *summary.authors):
            summary.authors.append(mapper.author)
        documents = map(mapper.map_document, source.iter_documents(progress))
        importer = Importer(connection, summary, options.replace_labels)
        importer.add_documents(documents, ImportProvenance(mapper.author, note_revisions=source.read_note_revisions()))
        importer.finish_import()
    summary.notes += [note for note in map(str, mapper.label_matches) if note not in summary.notes]
