"""Previewing an import into an existing or a new project."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..domain import NULL_PROGRESS, Progress, Scale
from ..formats import Preview, ReadOptions, create_preview
from ..storage.importing.scales import check_import_scale
from ..utils.sqlite_files import is_project
from .stores import ProjectStores


def preview_import(
    project_path: Path | None,
    input_paths: Sequence[Path],
    options: ReadOptions,
    max_document_count: int | None = None,
    progress: Progress = NULL_PROGRESS,
) -> Preview:
    """Preview importing `input_paths` into the project at `project_path`, or into a new project if that is None.

    Project files among `input_paths` are skipped, because no read option affects how they are merged.
    """
    paths = [path for path in input_paths if not is_project(path)]
    if project_path is None:
        options = replace(options, scale=options.scale or Scale())
        return create_preview(paths, options, max_document_count=max_document_count, progress=progress)
    with ProjectStores.open(project_path) as project:
        if options.scale:
            with project.history.database.read_transaction() as connection:
                check_import_scale(connection, options.scale, options.convert_scores)
        options = replace(options, scale=options.scale or project.settings.get().scale)
        return create_preview(paths, options, project.documents.select, max_document_count, progress)
