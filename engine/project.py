"""The `Project` class, through which the window, the commands and the Python API access a project."""

from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Self

from . import formats
from .domain import NULL_PROGRESS, Progress, SoftmarginError
from .formats import ReadOptions
from .models.recipe import Recipe
from .services.distillation import distill_stored_model
from .services.importing import import_files
from .services.stores import PathName, ProjectStores
from .services.suggestions import SuggestionService
from .services.team import TeamService
from .storage import backups
from .storage.importing.summary import ImportSummary
from .storage.migrations import create_database
from .storage.models import SerializedModel
from .storage.undo_stack import UndoStack
from .utils.atomic_write import atomic_write, check_output_path

if TYPE_CHECKING:  # These modules are slow to import, so only the functions that need them import them at run time.
    from .datasets.preview import DatasetPreview
    from .models.model import Model
    from .utils.worker_process import WorkerProcess

PathNames = PathName | Iterable[PathName]

PROJECT_SUFFIX = ".softmargin"


class Project(ProjectStores):
    """An open project file; obtain one from `open` or `create`. It is thread-safe, and commits every change at once.

    Attributes:
        path: The absolute path of the project file.
        documents: The texts and their annotations.
        labels: The labels of all layers.
        settings: The score scale, the guidelines and the language.
        history: The undo stack.
        corpus: Search, filters and statistics.
        models: The stored models.
        assistant: Suggestions and label checks.
        team: Assignment, merging, agreement and adjudication.
    """

    def __init__(self, history: UndoStack) -> None:
        super().__init__(history)
        self.assistant = SuggestionService(self)
        self.team = TeamService(self)

    @classmethod
    def create(cls, path: PathName) -> Self:
        """Create an empty project.

        Args:
            path: The `.softmargin` file to create. It must not exist.

        Returns:
            The open project. Use it as a context manager, or call `close`.
        """
        with _create_atomically(Path(path)):
            pass
        return cls.open(path)

    def import_files(
        self, files: PathNames, options: ReadOptions | None = None, progress: Progress = NULL_PROGRESS
    ) -> ImportSummary:
        """Import texts and annotations in one transaction: on any error, nothing is imported.

        Args:
            files: One or more files, directories, zip archives or other projects.
            options: How to read `files`; by default, the format and the columns are detected.
            progress: Receives progress reports, and can cancel the import.

        Returns:
            The counts of what was added or changed, and any warnings.
        """
        return import_files(self.history, _to_paths(files), options or ReadOptions(), progress)

    def export(self, target: PathName, format: str | None = None, progress: Progress = NULL_PROGRESS) -> list[str]:
        """Write all documents to a file.

        Args:
            target: The output path. An existing file is replaced atomically.
            format: The name of the format; by default, it is inferred from the suffix of `target`.
            progress: Receives progress reports, and can cancel the export.

        Returns:
            Warnings about the data that the format cannot represent.
        """
        check_output_path(Path(target))
        return formats.write_documents(self.documents, Path(target), format, progress)

    def preview(
        self, recipe: Recipe, progress: Progress = NULL_PROGRESS, worker: WorkerProcess | None = None
    ) -> DatasetPreview:
        """Build the dataset of a recipe without training.

        Args:
            recipe: The task and the dataset options.
            progress: Receives progress reports, and can cancel the call.
            worker: The process to run in; by default, the calling thread.

        Returns:
            The instance counts after each step, with the warnings and the validation error, if any.
        """
        return self.run_in_worker(worker, _build_preview, recipe, progress=progress)

    def train(self, recipe: Recipe, progress: Progress = NULL_PROGRESS, worker: WorkerProcess | None = None) -> int:
        """Train a model and store it in the project.

        Args:
            recipe: The task, dataset options, features, learner and tuning.
            progress: Receives progress reports, and can cancel the training.
            worker: The process to train in, which only reads the project; by default, the calling thread.

        Returns:
            The id of the model, for `models.load`.
        """
        self.models.check_writable()
        return self.models.add_or_save(self.run_in_worker(worker, _fit_and_serialize, recipe, progress=progress))

    def fit(self, recipe: Recipe, progress: Progress = NULL_PROGRESS) -> Model:
        """Train a model without storing it.

        Args:
            recipe: The task, dataset options, features, learner and tuning.
            progress: Receives progress reports, and can cancel the training.

        Returns:
            The trained model.
        """
        from .training.train import train_model

        recipe = self.resolve_language(recipe)
        # Read before training: a lock that another process takes meanwhile must not discard the model.
        text_columns, label_uids = tuple(self.settings.get().text_columns), self.models.get_label_uids()
        model = train_model(*self.load_training_data(recipe), recipe, progress)
        return replace(model, text_columns=text_columns, label_uids=label_uids)

    def distill(self, model_id: int, progress: Progress = NULL_PROGRESS, worker: WorkerProcess | None = None) -> int:
        """Train and store a fast `standard` model on the labels and on a model's predictions for unlabeled texts.

        Args:
            model_id: The id of the slow model, which predicts at most 10,000 texts of the training split.
            progress: Receives progress reports, and can cancel the training.
            worker: The process to train in, which only reads the project; by default, the calling thread.

        Returns:
            The id of the new model. Only labeled test texts measure its quality.
        """
        self.models.check_writable()
        return self.models.add_or_save(self.run_in_worker(worker, _distill_and_serialize, model_id, progress=progress))

    def create_backup(self, progress: Progress = NULL_PROGRESS) -> None:
        """Add a rotating backup next to the project file, unless the project is unchanged since the latest one.

        Args:
            progress: Receives progress reports, and can cancel the backup.
        """
        backups.create_backup(self.history.database, progress)

    def save_copy(self, target: PathName, progress: Progress = NULL_PROGRESS) -> None:
        """Write a consistent copy of the project file.

        Args:
            target: The output path. It must not be an existing project.
            progress: Receives progress reports, and can cancel the copy.
        """
        backups.copy_database(self.history.database, Path(target), progress)


def import_into(
    path: PathName, files: PathNames, options: ReadOptions | None = None, progress: Progress = NULL_PROGRESS
) -> ImportSummary:
    """Import files into a project, creating the project if necessary.

    Args:
        path: The `.softmargin` file. If it does not exist, it is created only if the import succeeds.
        files: One or more files, directories, zip archives or other projects.
        options: How to read `files`; by default, the format and the columns are detected.
        progress: Receives progress reports, and can cancel the import.

    Returns:
        The counts of what was added or changed, and any warnings.
    """
    with Project.open(path) if Path(path).exists() else _create_atomically(Path(path)) as project:
        return project.import_files(files, options, progress)


def _build_preview(project: Project, recipe: Recipe, progress: Progress) -> DatasetPreview:
    from .training.train import preview_training

    progress("Building the dataset", 0)
    recipe = project.resolve_language(recipe)
    return preview_training(*project.load_training_data(recipe, with_analysis=False), recipe)


def _fit_and_serialize(project: Project, recipe: Recipe, progress: Progress) -> SerializedModel:
    return SerializedModel.from_model(project.fit(recipe, progress))


def _distill_and_serialize(project: Project, model_id: int, progress: Progress) -> SerializedModel:
    return SerializedModel.from_model(distill_stored_model(project, model_id, progress))


@contextmanager
def _create_atomically(path: Path) -> Iterator[Project]:
    """Yield a new project in a temporary file, which is renamed to `path` if the block succeeds."""
    if path.exists():
        raise SoftmarginError(f"{path} exists already; open it, or choose another name.")
    with atomic_write(path) as temporary_path, closing(create_database(temporary_path.resolve())) as database:
        yield Project(UndoStack(database))


def _to_paths(files: PathNames) -> list[Path]:
    return [Path(files)] if isinstance(files, str | PathLike) else [Path(file) for file in files]
