"""Applying a model to a project or to files."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from .. import formats
from ..agreement.consensus import resolve_gold_annotations
from ..domain import GOLD, NULL_PROGRESS, Document, Progress, SoftmarginError
from ..formats import ReadOptions
from ..formats.core.outputs import PREDICTIONS, check_outputs
from ..models.prediction_flags import PredictionRow
from ..utils.atomic_write import atomic_write
from ..utils.sqlite_files import is_project
from .stores import ProjectStores

if TYPE_CHECKING:
    from ..models.model import Model
    from ..utils.worker_process import WorkerProcess

_STAGE = "Predicting"
_MAX_SLOW_PREVIEW_SIZE = 20  # In documents, for a model that runs a pretrained model.


@dataclass(frozen=True)
class PredictionJob:
    """A model and its input. All fields are picklable, so the job can run in a worker process."""

    model_path: Path
    """A `.smodel` file, or the project that stores the model `model_id`."""
    input_paths: Sequence[Path]
    """One project, or any importable files."""
    model_id: int | None = None
    explain: bool = False
    options: ReadOptions = field(default_factory=ReadOptions)
    unlabeled_only: bool = False
    """Whether to skip a project's documents that have labels for the model's task."""

    def write_csv(self, output_path: Path, progress: Progress = NULL_PROGRESS) -> int:
        """Write the predictions to `output_path`, and return the row count."""
        from .prediction_export import write_predictions

        self._check_output_path(output_path)
        with self.open_inputs(progress) as (model, documents):
            return write_predictions(model, documents, output_path, self.explain)

    def write_csv_in_worker(self, worker: WorkerProcess, output_path: Path, progress: Progress = NULL_PROGRESS) -> int:
        """Run `write_csv` in `worker`.

        A killed worker cannot delete its partial output, so it writes to a directory that this process deletes.
        """
        self._check_output_path(output_path)
        with (
            atomic_write(output_path) as temporary_path,
            TemporaryDirectory(prefix=".", dir=output_path.parent) as temporary_directory,
        ):
            worker_output_path = Path(temporary_directory, output_path.name)
            row_count: int = worker.run(self.write_csv, worker_output_path, progress=progress)
            worker_output_path.replace(temporary_path)
        return row_count

    def predict_first_rows(
        self, limit: int, progress: Progress = NULL_PROGRESS
    ) -> tuple[list[str], list[PredictionRow]]:
        """Return the prediction columns and at most `limit` rows, from at most `limit` documents."""
        from .prediction_export import get_prediction_columns, predict_rows

        with self.open_inputs(progress) as (model, documents):
            document_limit = min(limit, _MAX_SLOW_PREVIEW_SIZE) if model.pipeline.required_assets else limit
            rows = list(predict_rows(model, islice(documents, document_limit), self.explain))[:limit]
        return get_prediction_columns(model, self.explain), rows

    @contextmanager
    def open_inputs(self, progress: Progress = NULL_PROGRESS) -> Iterator[tuple[Model, Iterable[Document]]]:
        """Yield the model, set to the score scale of the input, and a stream of the input documents."""
        model = self.apply_label_renames(self.model)
        if self._is_project_input:
            with ProjectStores.open(self.input_paths[0]) as project:
                model = model.with_source_scale(project.settings.get().scale)
                documents = _iter_with_gold(project.stream_documents(_STAGE, progress))
                if self.unlabeled_only:
                    documents = (document for document in documents if not model.targets.extract_instances([document]))
                yield model, documents
        else:
            scale = self.options.scale or model.targets.source_scale
            options = self._apply_text_columns(model, replace(self.options, scale=scale, keep_empty_texts=True))
            reader = formats.read(self.input_paths, options, progress.with_stage(_STAGE))
            yield model.with_source_scale(scale), _iter_with_gold(reader)

    def apply_label_renames(self, model: Model) -> Model:
        """Return `model` with the current label names of the input, if that is the project it was trained in."""
        if not self._is_project_input:
            return model
        with ProjectStores.open(self.input_paths[0]) as project:
            return project.models.apply_label_renames(model)

    @property
    def _is_project_input(self) -> bool:
        return len(self.input_paths) == 1 and is_project(self.input_paths[0])

    def _check_output_path(self, output_path: Path) -> None:
        check_outputs([(output_path, PREDICTIONS)], [self.model_path, *self.input_paths])

    @cached_property
    def model(self) -> Model:
        """The stored model, which is loaded on first use."""
        from ..models.model import Model

        if self.model_id is None:
            return Model.load(self.model_path)
        with ProjectStores.open(self.model_path) as project:
            return project.models.load(self.model_id)

    def _apply_text_columns(self, model: Model, options: ReadOptions) -> ReadOptions:
        """Return `options` with the text columns of `model`, if `options` names none and the input has them."""
        if model.text_columns and not options.text_columns:
            candidate_options = replace(options, text_columns=model.text_columns)
            with suppress(SoftmarginError):
                next(iter(formats.read(self.input_paths, candidate_options)))
                return candidate_options
        return options


def _iter_with_gold(documents: Iterable[Document]) -> Iterator[Document]:
    """Yield `documents` with the annotators' work resolved to gold annotations, as in training."""
    for document in documents:
        has_annotators = any(annotation_set.annotator != GOLD for annotation_set in document.annotation_sets)
        yield resolve_gold_annotations([document])[0] if has_annotators else document
