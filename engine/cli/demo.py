"""Write the sample project, trained models, their predictions and plots, and a report to a directory."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..domain import Progress, SoftmarginError
from ..models.recipe import Recipe
from ..project import PROJECT_SUFFIX, Project, import_into
from ..services.prediction import PredictionJob
from ..utils.paths import SAMPLE

_VIEW_BY_TASK = {"score": "scatter", "polarity": "confusion", "clauses": "confusion", "entities": "error-kinds"}
"""The tasks to train, each with the view whose chart is saved."""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("output_directory", type=Path, metavar="FOLDER", help="a new or empty directory")


def run_command(arguments: Namespace, progress: Progress) -> None:
    from ..services.report.builder import write_report

    output_directory: Path = arguments.output_directory
    output_directory.mkdir(parents=True, exist_ok=True)
    if any(not path.name.startswith(".") for path in output_directory.iterdir()):
        raise SoftmarginError(f"{output_directory} is not empty; choose a new directory, so that no file is replaced.")
    project_path = output_directory / f"sample{PROJECT_SUFFIX}"
    import_into(project_path, SAMPLE)
    with Project.open(project_path) as project:
        for task in progress.create_subrange(0, 0.8).track_items("Training", list(_VIEW_BY_TASK)):
            _write_task_outputs(project, task, output_directory)
        write_report(project, output_directory / "report.html", progress=progress.create_subrange(0.8, 1))
    print(*sorted(output_directory.glob("[!.]*")), sep="\n")


def _write_task_outputs(project: Project, task: str, output_directory: Path) -> None:
    """Train a model for `task`, and write it, its predictions and two charts to `output_directory`."""
    from ..inspection.plotting import save_chart
    from ..services.inspection import Inspection

    model_id = project.train(Recipe(task))
    project.models.export(model_id, output_directory / f"{task}.smodel")
    PredictionJob(project.path, [project.path], model_id).write_csv(output_directory / f"{task}-predictions.csv")
    inspection = Inspection.of(project, model_id)
    for view_name in (_VIEW_BY_TASK[task], "weights"):
        save_chart(inspection.view(view_name).charts[0], output_directory / f"{task}-{view_name}.png")
