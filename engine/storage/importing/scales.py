"""Reconciling the scale of imported scores with the scale of the project."""

from sqlite3 import Connection

from msgspec.structs import replace

from ...domain import Document, Scale
from ...formats import ReadOption, ReadOptionError, ScoreConversion
from ..scores import convert_stored_scores, has_scores
from ..settings import PROJECT_KEY, SETTINGS, encode_updated_settings, read_settings
from ..undo_stack import Change, ChangeScope, UndoStep


def check_import_scale(connection: Connection, file_scale: Scale, conversion: ScoreConversion | None) -> None:
    """Raise if importing on `file_scale` would reinterpret the project's scores."""
    if conversion is None and has_scores(connection):
        check_same_range(read_settings(connection).scale, file_scale)


def check_same_range(project_scale: Scale, file_scale: Scale) -> None:
    if project_scale.bounds != file_scale.bounds:
        raise ReadOptionError(
            t"The project's scale is {project_scale}, but the imported scores are on {file_scale}; set "
            t"{ReadOption.CONVERT_SCORES} to “imported” to convert those to {project_scale}, or to “project” to "
            t"convert the project's scores to {file_scale}."
        )


def apply_import_scale(connection: Connection, file_scale: Scale, conversion: ScoreConversion | None) -> None:
    """Make `file_scale` the project's scale and convert its scores, unless the imported scores are to be converted."""
    check_import_scale(connection, file_scale, conversion)
    if conversion == ScoreConversion.IMPORTED:
        return
    if conversion == ScoreConversion.PROJECT:
        step = UndoStep(connection, Change("Import", ChangeScope.ALL))  # It is not pushed: imports cannot be undone.
        convert_stored_scores(step, read_settings(connection).scale, file_scale)
    SETTINGS.put(connection, PROJECT_KEY, encode_updated_settings(connection, scale=file_scale))


def convert_document_scores(document: Document, source: Scale, target: Scale) -> Document:
    if source.bounds == target.bounds:
        return document
    return replace(
        document,
        annotation_sets=tuple(
            annotation_set.convert_scores(source, target) for annotation_set in document.annotation_sets
        ),
    )
