"""Storage of trained models, their results, and the most recently selected recipe of each task."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from io import BytesIO
from pathlib import Path
from tempfile import mkdtemp
from typing import TYPE_CHECKING, NamedTuple

from msgspec import Struct, convert, json, structs

from ..domain import SoftmarginError
from ..formats.core.outputs import MODEL, check_outputs, find_free_path
from ..models.common_metric import select_common_metric
from ..models.recipe import Recipe
from .database import Table
from .label_renames import LabelTable, find_label_renames, read_label_uids
from .undo_stack import Change, ChangeScope, UndoStack

if TYPE_CHECKING:
    from ..models.model import Model

_MODELS = Table("models", ("number",), ("name", "created", "facts", "archive"))
_RECIPES = Table("recipes", ("task",), ("recipe",))

MetricResults = dict[str, tuple[float | None, str]]
"""The score and the summary for each metric by which a model can be compared."""


class ModelEntry(Struct, frozen=True):
    """The metadata of a stored model, which is available without loading the model.

    Attributes:
        id: The model id, which is unique within the project.
        name: The display name.
        created: The time at which the model was stored.
        task: The task name of its recipe.
        preset: The preset name of its recipe.
        learner: The learner name of its recipe.
        metric: The name of the metric that `score` measures.
        score: The value of `metric`, or None if the model has too few labels to measure it.
        summary: A sentence that compares the result with the baseline.
        cross_validated: Whether the result is from cross-validation.
        annotated_sentiment: Whether the model reads annotated clause sentiment instead of predicting it.
        fingerprint: The digest of the training data.
        results: The results by metric name. It is empty for models that version 0.1.0 stored.
    """

    id: int
    name: str
    created: datetime
    task: str
    preset: str
    learner: str
    metric: str
    score: float | None
    summary: str
    cross_validated: bool
    annotated_sentiment: bool
    fingerprint: str
    results: MetricResults = {}

    @property
    def title(self) -> str:
        """The name with the id, because names are not unique."""
        return f"{self.name} (no. {self.id})"


class SerializedModel(NamedTuple):
    """A model as plain values, which a process without numpy can store."""

    name: str
    metadata_json: str
    archive: bytes

    @classmethod
    def from_model(cls, model: Model) -> SerializedModel:
        from ..serialization.archive import write_archive

        recipe, (metric, _), archive = model.recipe, model.primary_metric, BytesIO()
        score, summary = model.summarize_metric(metric)
        write_archive(archive, model)
        metadata = {
            "task": recipe.task,
            "preset": recipe.preset,
            "learner": recipe.learner,
            "metric": metric,
            "score": score,
            "summary": summary,
            "cross_validated": model.cross_validated,
            "annotated_sentiment": recipe.local_sentiment == "annotated",
            "fingerprint": model.fingerprint,
            "results": _compute_results(model),
        }
        return cls(model.title, json.encode(metadata).decode(), archive.getvalue())

    def save(self, path: Path) -> None:
        """Write the model to `path` as a `.smodel` file. Unlike `archive`, the file has no text ids."""
        from ..serialization.archive import read_archive

        check_outputs([(path, MODEL)])
        read_archive(BytesIO(self.archive)).save(path)


def _compute_results(model: Model) -> MetricResults:
    return {metric.value: model.summarize_metric(metric) for metric in model.comparison_metrics}


@dataclass(frozen=True)
class ModelStore:
    """A project's trained models, available as `project.models`."""

    history: UndoStack
    _results_cache: dict[tuple[int, datetime], MetricResults] = field(default_factory=dict, compare=False)

    def check_writable(self) -> None:
        """Raise `SoftmarginError` if the project is read-only or locked."""
        with self.history.database.write_transaction() as connection:
            # SQLite detects a read-only file or directory on the first write, not on BEGIN.
            connection.execute("INSERT INTO models VALUES (NULL, '', '', '', x'')")
            connection.rollback()

    def add_or_save(self, model: SerializedModel) -> int:
        """Add `model` and return its id. On failure, save it to a new file and raise an error that names the file."""
        try:
            return self.add(model)
        except SoftmarginError as error:
            path = self._save_recovery_file(model)
            raise SoftmarginError(
                f"The project could not store the model, so it was saved as {path}. {error}"
            ) from error

    def add(self, model: Model | SerializedModel) -> int:
        """Store `model` and return its id. This creates no undo step."""
        serialized_model = model if isinstance(model, SerializedModel) else SerializedModel.from_model(model)
        created = datetime.now(UTC).isoformat(timespec="seconds")
        with self.history.database.write_transaction() as connection:
            query = "INSERT INTO models VALUES (NULL, ?, ?, ?, ?) RETURNING number"
            name, metadata_json, archive = serialized_model
            [model_id] = connection.execute(query, (name, created, metadata_json, archive)).fetchone()
        self.history.notify_listeners(Change("Train", ChangeScope.MODELS))
        return int(model_id)

    def list(self) -> list[ModelEntry]:
        """Return the entries of all models, newest first."""
        with self.history.database.read_transaction() as connection:
            rows = connection.execute("SELECT number, name, created, facts FROM models ORDER BY number DESC")
            return [
                convert(
                    json.decode(metadata_json, type=dict) | {"id": model_id, "name": name, "created": created},
                    ModelEntry,
                )
                for model_id, name, created, metadata_json in rows
            ]

    def list_comparable(self, model_ids: Sequence[int] | None = None) -> Sequence[ModelEntry]:
        """Return the entries with `model_ids`, or all, on one metric per task. It may load models without `results`."""
        entries = [entry for entry in self.list() if model_ids is None or entry.id in model_ids]
        return [
            self._convert_entry(
                entry, select_common_metric(other.metric for other in entries if other.task == entry.task)
            )
            for entry in entries
        ]

    def _convert_entry(self, entry: ModelEntry, metric: str) -> ModelEntry:
        if entry.metric == metric:
            return entry
        cache_key = entry.id, entry.created
        if not entry.results and cache_key not in self._results_cache:
            self._results_cache[cache_key] = _compute_results(self.load(entry.id))
        score, summary = (entry.results or self._results_cache[cache_key])[metric]
        return structs.replace(entry, metric=metric, score=score, summary=summary)

    def get_latest(self, task: str) -> ModelEntry | None:
        """Return the entry of the newest model for the task named `task`, or None."""
        return next((entry for entry in self.list() if entry.task == task), None)

    def list_latest_ids(self) -> Sequence[int]:
        """Return the id of each task's newest model, in training order."""
        return sorted({entry.task: entry.id for entry in reversed(self.list())}.values())

    def load(self, model_id: int) -> Model:
        """Return the model with `model_id`, with the labels' current names."""
        from ..models.model import Model

        return self.apply_label_renames(Model.load(BytesIO(self._read_row(model_id)[-1])))

    def get_label_uids(self) -> LabelTable:
        """Return the value of `Model.label_uids` for a model that is trained now."""
        with self.history.database.read_transaction() as connection:
            return read_label_uids(connection)

    def apply_label_renames(self, model: Model) -> Model:
        """Return `model` with the renames and merges of this project's labels since its training."""
        from ..models.renaming import rename_labels

        with self.history.database.read_transaction() as connection:
            renamed_model = rename_labels(model, find_label_renames(connection, model.label_uids))
            return model if renamed_model is model else replace(renamed_model, label_uids=read_label_uids(connection))

    def export(self, model_id: int, path: Path) -> None:
        """Write a model to a file, with the labels' current names.

        Args:
            model_id: The id of the model.
            path: The path of the `.smodel` file.
        """
        check_outputs([(Path(path), MODEL)])
        self.load(model_id).save(path)

    def rename(self, model_id: int, name: str) -> None:
        """Rename a model, as one undo step.

        Args:
            model_id: The id of the model.
            name: The new, non-empty name.
        """
        if not name.strip():
            raise SoftmarginError("A model name must not be empty; enter a name.")
        with self.history.record_step(Change("Rename model", ChangeScope.MODELS)) as step:
            step.put(_MODELS, (model_id,), (name.strip(), *self._read_row(model_id)[1:]))

    def remove(self, model_id: int) -> None:
        """Delete the model with `model_id`, as one undo step."""
        with self.history.record_step(Change("Delete model", ChangeScope.MODELS)) as step:
            step.put(_MODELS, (model_id,), None)

    def load_recipe(self, task: str, default: Recipe | None = None) -> Recipe:
        """Return the saved recipe of the task named `task`, else `default`, else its `standard` recipe."""
        with self.history.database.read_transaction() as connection:
            row = _RECIPES.get(connection, (task,))
        return Recipe.from_json(row[0]) if row else default or Recipe(task)

    def save_recipe(self, recipe: Recipe) -> None:
        """Store `recipe` as the current recipe of its task. It is form state, so this creates no undo step."""
        with self.history.database.write_transaction() as connection:
            _RECIPES.put(connection, (recipe.task,), (recipe.to_json(),))

    def _save_recovery_file(self, model: SerializedModel) -> Path:
        """Save `model` in the project's directory or, if that is not writable, in a new temporary directory."""
        path = self.history.database.path.with_suffix(MODEL.suffixes[0])
        if os.path.lexists(path):
            path = find_free_path(path)
        try:
            model.save(path)
        except SoftmarginError:
            path = Path(mkdtemp(prefix="softmargin-"), path.name)
            model.save(path)
        return path

    def _read_row(self, model_id: int) -> tuple[str, str, str, bytes]:
        with self.history.database.read_transaction() as connection:
            row = _MODELS.get(connection, (model_id,))
        if not row:
            raise SoftmarginError(f"The project has no model {model_id}; choose another or train one.")
        name, created, metadata_json, archive = row
        return name, created, metadata_json, archive
