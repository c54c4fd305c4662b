"""The stores of a project file and the reads that combine them. Services depend on this class, not on `Project`."""

from collections.abc import Callable, Iterable
from contextlib import closing
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from ..agreement.consensus import resolve_gold_annotations
from ..datasets.tasks import get_task
from ..domain import Document, Label, Layer, Progress, ProgressIterable, Scale
from ..models.recipe import Recipe
from ..storage.documents import DocumentStore
from ..storage.labels import LabelStore
from ..storage.migrations import open_database
from ..storage.models import ModelStore
from ..storage.query.corpus import Corpus
from ..storage.settings import SettingsStore
from ..storage.undo_stack import UndoStack

if TYPE_CHECKING:
    from ..utils.worker_process import WorkerProcess

PathName = str | PathLike[str]


class ProjectStores:
    """The stores of one open project file. They share the database and the undo stack of `history`."""

    def __init__(self, history: UndoStack) -> None:
        self.history = history
        self.path = history.database.path
        self.documents = DocumentStore(history)
        self.labels = LabelStore(history)
        self.settings = SettingsStore(history)
        self.corpus = Corpus(history)
        self.models = ModelStore(history)

    @classmethod
    def open(cls, path: PathName) -> Self:
        """Open an existing project.

        Args:
            path: The `.softmargin` file.

        Returns:
            The open project. Use it as a context manager, or call `close`.
        """
        return cls(UndoStack(open_database(Path(path).resolve())))

    def close(self) -> None:
        """Close the database connections and discard the undo history."""
        self.history.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception_info: object) -> None:
        self.close()

    def load_gold_documents(self, *layers: Layer) -> list[Document]:
        """Load the annotated documents, with the annotators' work resolved to gold annotations.

        Args:
            layers: The layers to load; all layers by default.

        Returns:
            The documents that are started or finished in at least one of `layers`, restricted to those layers.
        """
        return resolve_gold_annotations(self.documents.iter_annotated(*(layers or Layer)))

    def stream_documents(self, stage: str, progress: Progress) -> Iterable[Document]:
        """Iterate over all documents without holding them in memory.

        Args:
            stage: The stage name to report.
            progress: Receives the fraction of the documents consumed, and can cancel the iteration.

        Returns:
            The documents in import order.
        """
        return ProgressIterable(self.documents, stage, progress)

    def load_training_data(
        self, recipe: Recipe, with_analysis: bool = True
    ) -> tuple[list[Document], list[Label], Scale]:
        """Load the inputs of training.

        Args:
            recipe: Determines the layers to load.
            with_analysis: Whether to also load labeled clauses and relations if `recipe` adapts the analysis to them.

        Returns:
            The gold documents with any unlabeled ones that the recipe's trainer uses, the labels and the score scale.
        """
        from ..models.presets import apply_preset_defaults, uses_adapted_analysis
        from ..training.trainers import select_trainer

        with_clauses = recipe.needs_clause_labels or (with_analysis and uses_adapted_analysis(recipe))
        layers = get_task(recipe.task).get_input_layers(with_clauses)
        documents = self.load_gold_documents(*layers)
        if unlabeled_limit := select_trainer(recipe).get_unlabeled_limit(apply_preset_defaults(recipe)):
            loaded_ids = {document.id for document in documents}
            sample = self.documents.sample_training_texts(unlabeled_limit)
            documents += [document for document in sample if document.id not in loaded_ids]
        return documents, self.labels.all(), self.settings.get().scale

    def resolve_language(self, recipe: Recipe) -> Recipe:
        """Determine the language that training in this project uses.

        Args:
            recipe: A recipe, with or without a language.

        Returns:
            A copy of `recipe` whose `language` is set.
        """
        from ..models.presets import resolve_language

        return resolve_language(recipe, self.settings.get_language())

    def compute_fingerprint(self, task: str, with_analysis: bool, with_codebook: bool = False) -> str:
        """Hash the current training data, to detect that a model is out of date.

        Args:
            task: The name of the task.
            with_analysis: Whether to include the layers that the analysis is adapted to.
            with_codebook: Whether to include the label definitions, as for a recipe with a prior.

        Returns:
            A value to compare with `Model.fingerprint`.
        """
        from ..models.fingerprint import compute_fingerprint

        documents = self.load_gold_documents(*get_task(task).get_input_layers(with_analysis))
        return compute_fingerprint(documents, task, with_analysis, self.labels.all() if with_codebook else None)

    def run_in_worker[T](
        self, worker: WorkerProcess | None, function: Callable[..., T], *arguments: Any, progress: Progress
    ) -> T:
        """Call `function(project, *arguments, progress=progress)`.

        Args:
            worker: The process to run in, which opens the project file itself; None runs in the calling thread.
            function: A picklable function.
            arguments: Its picklable positional arguments after the project.
            progress: Receives progress reports, and can cancel the call.

        Returns:
            The return value of `function`.
        """
        if not worker:
            return function(self, *arguments, progress=progress)
        result: T = worker.run(
            _call_with_reopened_project, type(self), self.path, function, *arguments, progress=progress
        )
        return result


def _call_with_reopened_project[T](
    project_type: type[ProjectStores], path: Path, function: Callable[..., T], *arguments: Any, progress: Progress
) -> T:
    with closing(open_database(path)) as database:
        return function(project_type(UndoStack(database)), *arguments, progress=progress)
