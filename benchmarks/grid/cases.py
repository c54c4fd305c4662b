"""The cases of the grid. Each varies one parameter, and leaves the others at their defaults."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

from softmargin.engine import Inspection, Project, Recipe, import_into
from softmargin.engine.datasets.tasks import TASKS
from softmargin.engine.estimators.registry import LEARNERS, list_learners
from softmargin.engine.formats import get_formats
from softmargin.engine.models.presets import PRESETS

from ..context import INTERFACES, MEGABYTE, BenchmarkContext, write_records
from .inputs import generate_records, write_in_format
from .page_actions import PAGE_ACTIONS
from .runner import StepRunner
from .steps import ExportStep, ImportStep, PredictStep, ReportStep, TrainStep, ViewStep


def measure_formats(context: BenchmarkContext) -> None:
    for size in context.sizes:
        records = generate_records(context, size, "known")
        paths = {name: write_in_format(records, name, context.temporary_directory) for name in get_formats()}
        for runner in _iter_runners(context, [size]):
            for name, file_format in get_formats().items():
                if file_format.write:
                    runner.measure_step(f"export {name}", ExportStep(runner.directory / paths[name].name, name))
            for name, path in paths.items():
                runner.project_path = runner.directory / f"{name}.softmargin"
                Project.create(runner.project_path).close()
                runner.measure_step(f"import {name}", ImportStep(path, name))


def measure_tasks(context: BenchmarkContext) -> None:
    for runner in _iter_runners(context, context.sizes):
        for task in TASKS:
            _train_and_predict(runner, task, Recipe(task), explain=True)


def measure_presets(context: BenchmarkContext) -> None:
    for runner in _iter_runners(context, context.sizes):
        for task in ("polarity", "entities"):
            for preset in (name for name in PRESETS if name != Recipe(task).preset):
                _train_and_predict(runner, f"{task}, {preset}", Recipe(task, preset))


def measure_learners(context: BenchmarkContext) -> None:
    for runner in _iter_runners(context, context.sizes):
        for name, learner in LEARNERS.items():
            task = next(task for task in ("polarity", "score") if learner in list_learners(task))
            _train_and_predict(runner, f"{task}, quick, {name}", Recipe(task, "quick", learner=name))


def measure_views(context: BenchmarkContext) -> None:
    """Measure each view once, on the first model that supports it."""
    for runner in _iter_runners(context, context.sizes):
        measured_views: set[str] = set()
        runner.measure_step("train a comparison model", TrainStep(Recipe("polarity", "quick", learner="rocchio")))
        for task in ("polarity", "score", "entities"):
            if runner.measure_step(f"train {task}, quick", TrainStep(Recipe(task, "quick"))):
                with Project.open(runner.project_path) as project:
                    view_names = [view.name for view in Inspection.of(project).list_views()]
                for name in (name for name in view_names if name not in measured_views):
                    runner.measure_step(f"view {name}", ViewStep(name))
                measured_views.update(view_names)
        runner.measure_step("write the report", ReportStep(runner.directory / "report.html"))


def measure_pages(context: BenchmarkContext) -> None:
    for runner in _iter_runners(context, context.sizes, ["window"]):
        for name, action in PAGE_ACTIONS.items():
            runner.measure_window_action(name, action)


def _iter_runners(
    context: BenchmarkContext, sizes: Sequence[str], supported_interfaces: Sequence[str] = INTERFACES
) -> Iterator[StepRunner]:
    """Yield a runner per size and interface, each with a copy of a labeled project that opens on the Predict page."""
    directory = context.temporary_directory
    for size in sizes:
        project_path = directory / f"{size}.softmargin"
        import_into(project_path, write_records(directory / "labeled.jsonl", generate_records(context, size, "known")))
        with Project.open(project_path) as project:
            project.settings.save_view_state({"page": "predict"})
        new_records = generate_records(context, size, "new")[: 1 if size == MEGABYTE else None]
        write_records(_get_unlabeled_path(context), ({"text": record["text"]} for record in new_records))
        for interface in (name for name in context.interfaces if name in supported_interfaces):
            with closing(StepRunner(context, size, interface)) as runner:
                shutil.copy(project_path, runner.project_path)
                os.sync()  # otherwise the first commit waits until the copy is flushed to disk
                yield runner


def _get_unlabeled_path(context: BenchmarkContext) -> Path:
    return context.temporary_directory / "unlabeled.jsonl"


def _train_and_predict(runner: StepRunner, name: str, recipe: Recipe, explain: bool = False) -> None:
    if not runner.measure_step(f"train {name}", TrainStep(recipe)):
        return
    model_path, output_path = runner.directory / "latest.smodel", runner.directory / "predictions.csv"
    with Project.open(runner.project_path) as project:
        project.models.export(project.models.list()[0].id, model_path)
    for operation in ("predict", "explain")[: 1 + explain]:
        step = PredictStep(model_path, _get_unlabeled_path(runner.context), output_path, operation == "explain")
        runner.measure_step(f"{operation} {name}", step)
        output_path.unlink(missing_ok=True)
