"""The handlers of the File menu: creating, opening, importing into, exporting and restoring projects."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from ...engine.project import PROJECT_SUFFIX, Project, import_into
from ...engine.storage import backups
from ...engine.storage.database import DamagedProjectError
from ...engine.utils.paths import SAMPLE
from ...engine.utils.sqlite_files import is_project
from .. import recent_projects
from ..dialogs.restore_dialog import ask_backup, format_backup_time
from ..notifications import create_open_path_action
from ..widgets import dialogs
from ..widgets.progress import run_modal_job
from .project_window import ProjectWindow

_PROJECT_NAME_FILTER = f"Softmargin projects (*{PROJECT_SUFFIX})"


class FileMenu:
    def __init__(self, window: ProjectWindow) -> None:
        self._window = window
        self.handlers: dict[str, Callable[[], object]] = {
            "new": self._create_project,
            "open": self._select_project,
            "sample": self._open_sample,
            "import": self._select_import_files,
            "import_folder": self._select_import_directory,
            "export": self._export_corpus,
            "report": self._export_report,
            "save_copy": self._save_copy,
            "restore": lambda: self._restore_backup(window.project.path),
            "close": window.close_project,
            "quit": window.close,
        }

    def open_project(self, path: Path) -> None:
        try:
            self._window.show_project(Project.open(path))
        except DamagedProjectError:
            self._restore_backup(path, is_damaged=True)

    def open_paths(self, paths: list[Path], is_import: bool = False) -> None:
        """Open, merge or import `paths`.

        Project files are merged into the open project if there are several or `is_import` is set; otherwise the first
        is opened. All other files are imported.
        """
        are_projects = bool(paths) and all(path.suffix == PROJECT_SUFFIX or is_project(path) for path in paths)
        if are_projects and self._window.project_view and (is_import or len(paths) > 1):
            self._window.navigate_to("team", merge=paths)
        elif are_projects:
            self.open_project(paths[0])
        elif paths:
            self._import_paths(paths)

    def _create_project(self) -> None:
        default_path = recent_projects.get_default_directory() / f"Untitled{PROJECT_SUFFIX}"
        if path := self._select_new_project_path(default_path, "Open It"):
            if not path.exists():
                Project.create(path).close()
            self.open_project(path)

    def _select_project(self) -> None:
        directory = recent_projects.get_default_directory()
        if path := dialogs.select_file(self._window, "Open Project", directory, _PROJECT_NAME_FILTER):
            self.open_project(path)

    def _open_sample(self) -> None:
        path = recent_projects.get_documents_directory() / "Softmargin" / f"Sample hotel reviews{PROJECT_SUFFIX}"
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            run_modal_job(self._window, "Preparing the sample", partial(import_into, path, SAMPLE, None))
        self.open_project(path)

    def _select_import_files(self) -> None:
        paths = dialogs.select_files(self._window, "Import Files", recent_projects.get_default_directory())
        self.open_paths(paths, is_import=True)

    def _select_import_directory(self) -> None:
        initial_directory = recent_projects.get_default_directory()
        if directory := dialogs.select_directory(self._window, "Import a Folder", initial_directory):
            self._import_paths([directory])

    def _import_paths(self, paths: list[Path]) -> None:
        from ..dialogs.import_dialog import ImportDialog

        window = self._window
        project = window.session.project if window.session else None
        dialog = ImportDialog(window, paths, project)
        if not dialog.run_modal():
            return
        options, displayed_notes = dialog.options_panel.get_options(), dialog.displayed_notes
        if project:
            summary = run_modal_job(window, "Importing", partial(project.import_files, paths, options))
        elif path := self._select_new_project_path(paths[0].with_suffix(PROJECT_SUFFIX), "Import Into It"):
            summary = run_modal_job(window, "Importing", partial(import_into, path, paths, options))
            self.open_project(path)
        else:
            return
        summary.notes = [note for note in summary.notes if note not in displayed_notes]
        started_layers = window.session and run_modal_job(
            window, "Counting", lambda _: window.project.corpus.list_started_layers()
        )
        train_action = ("Train a model", partial(window.navigate_to, "train")) if started_layers else None
        severity = "warning" if summary.warnings else "info"
        window.notifications.show_message(str(summary), severity, train_action)

    def _export_corpus(self) -> None:
        from ..dialogs.export_dialog import ask_export_target

        window = self._window
        if export_target := ask_export_target(window, window.project):
            output_path, format_name = export_target
            warnings = run_modal_job(window, "Exporting", partial(window.project.export, output_path, format_name))
            message = " ".join([f"Exported {output_path.name}.", *warnings])
            action = create_open_path_action("Show the folder", output_path.parent)
            window.notifications.show_message(message, "warning" if warnings else "info", action)

    def _export_report(self) -> None:
        from ..dialogs.report_dialog import export_report

        if self._window.session:
            export_report(self._window, self._window.session)

    def _save_copy(self) -> None:
        window, project = self._window, self._window.project
        default_path = project.path.with_stem(f"{project.path.stem} copy")
        if output_path := dialogs.select_output_path(window, "Save a Copy", default_path, _PROJECT_NAME_FILTER):
            run_modal_job(window, "Saving a copy", partial(project.save_copy, output_path))
            open_action = "Open it", partial(self.open_project, output_path)
            window.notifications.show_message(f"Saved {output_path.name}.", action=open_action)

    def _restore_backup(self, project_path: Path, is_damaged: bool = False) -> None:
        backup = ask_backup(self._window, project_path, is_damaged)
        if backup and self._window.close_project():
            run_modal_job(self._window, "Restoring", lambda progress: backups.restore_backup(project_path, backup))
            self.open_project(project_path)
            self._window.notifications.show_message(f"Restored the backup of {format_backup_time(backup)}.")

    def _select_new_project_path(self, default_path: Path, use_existing_text: str) -> Path | None:
        """Ask for the path of a new project, and return None if the user cancels.

        A project is never overwritten. For an existing path, the user either confirms with the button
        `use_existing_text` or selects another path.
        """
        while path := dialogs.select_output_path(
            self._window, "Name the New Project", default_path, _PROJECT_NAME_FILTER, confirm_overwrite=False
        ):
            if not path.exists() or dialogs.ask_confirmation(
                self._window, "The Name Is Taken", f"{path.name} exists already.", use_existing_text
            ):
                return path
        return None
