"""The list of recently opened projects, and the initial directories of file dialogs."""

from pathlib import Path

from PySide6.QtCore import QSettings, QStandardPaths

_MAX_PROJECT_COUNT = 6


def get_recent_projects() -> list[Path]:
    """Return the paths of the recent projects that still exist, the most recent first."""
    stored_paths = QSettings().value("recent", [], list)
    assert isinstance(stored_paths, list)
    return [path for path in map(Path, stored_paths) if path.exists()]


def add_recent_project(project_path: Path) -> None:
    other_paths = (path for path in get_recent_projects() if path != project_path)
    QSettings().setValue("recent", [str(path) for path in (project_path, *other_paths)][:_MAX_PROJECT_COUNT])


def get_documents_directory() -> Path:
    return Path(QStandardPaths.writableLocation(QStandardPaths.StandardLocation.DocumentsLocation))


def get_default_directory() -> Path:
    """Return the directory of the most recent project, or the home directory if there is none."""
    return next((path.parent for path in get_recent_projects()), Path.home())
