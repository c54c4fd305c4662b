"""The combo boxes for the model and the input texts. Their last items open a file dialog."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from ....engine.project import Project
from ....engine.storage.models import ModelEntry
from ...widgets.controls import ComboBox
from ...widgets.dialogs import select_directory, select_file, select_files

_BROWSE_FILE = "file"
_BROWSE_DIRECTORY = "directory"


class PredictionInput(NamedTuple):
    paths: tuple[Path, ...]
    """Input files or directories, or the path of the open project."""
    unlabeled_only: bool = False


class _BrowsableComboBox(ComboBox):
    """A combo box whose string values open a file dialog. Cancelling the dialog keeps the previous value."""

    def __init__(self, accessible_name: str, project: Project, on_change: Callable[[], object]) -> None:
        super().__init__(accessible_name, on_change=self._on_item_selected)
        self._project, self._on_change = project, on_change
        self._committed_value: Any = None
        self.setMinimumWidth(200)
        self.setMaximumWidth(360)

    def set_value(self, value: Any) -> None:
        super().set_value(value)
        self._committed_value = self.value

    def _browse_files(self, mode: str) -> None:
        """Open the file dialog for `mode`, which is `_BROWSE_FILE` or `_BROWSE_DIRECTORY`."""
        raise NotImplementedError

    def _on_item_selected(self) -> None:
        selected_value = self.value
        if isinstance(selected_value, str):
            self.set_value(self._committed_value)
            self._browse_files(selected_value)
        else:
            self._committed_value = selected_value
            self._on_change()


class ModelComboBox(_BrowsableComboBox):
    """Its value is the id of a model in `project`, the path of a model file, or None if there is neither."""

    def __init__(self, project: Project, on_change: Callable[[], object]) -> None:
        super().__init__("Model", project, on_change)
        self._model_paths: list[Path] = []
        self._entries_by_id: dict[int, ModelEntry] = {}

    @property
    def entry(self) -> ModelEntry | None:
        return self._entries_by_id.get(self.value)

    def show_models(self, preferred_model: int | Path | None) -> None:
        """List the models and select `preferred_model`. A selected file is replaced only by another file."""
        entries, selected_model = self._project.models.list(), self.value
        self._entries_by_id = {entry.id: entry for entry in entries}
        options: dict[Any, str] = {entry.id: entry.title for entry in entries}
        options |= {path: path.name for path in self._model_paths}
        self.set_options((options or {None: "None yet"}) | {_BROWSE_FILE: "A model file…"})
        keep_selection = isinstance(selected_model, Path) and not isinstance(preferred_model, Path)
        self.set_value(selected_model if keep_selection else preferred_model)

    def select_file(self, path: Path) -> None:
        self._model_paths.append(path)
        self.show_models(path)
        self._on_change()

    def _browse_files(self, mode: str) -> None:
        if path := select_file(self, "Open a Model", self._project.path.parent, "Softmargin models (*.smodel)"):
            self.select_file(path)


class InputComboBox(_BrowsableComboBox):
    """Its value is a `PredictionInput`."""

    def __init__(self, project: Project, on_change: Callable[[], object]) -> None:
        super().__init__("Texts", project, on_change)
        self._set_paths((project.path,))

    @property
    def is_project_selected(self) -> bool:
        return bool(self.value.paths == (self._project.path,))

    def select_paths(self, paths: list[Path]) -> None:
        self._set_paths(tuple(paths))
        self._on_change()

    def _browse_files(self, mode: str) -> None:
        initial_directory = self._project.path.parent
        if mode == _BROWSE_FILE:
            paths = select_files(self, "Texts to Predict", initial_directory)
        else:
            paths = [directory] if (directory := select_directory(self, "Texts to Predict", initial_directory)) else []
        if paths:
            self.select_paths(paths)

    def _set_paths(self, paths: tuple[Path, ...]) -> None:
        project_paths = (self._project.path,)
        options: dict[Any, str] = {
            PredictionInput(project_paths): "This project's",
            PredictionInput(project_paths, unlabeled_only=True): "Only its unlabelled ones",
        }
        options.setdefault(PredictionInput(paths), paths[0].name if len(paths) == 1 else f"{len(paths):,} files")
        self.set_options(options | {_BROWSE_FILE: "From a file…", _BROWSE_DIRECTORY: "From a folder…"})
        self.set_value(PredictionInput(paths))
