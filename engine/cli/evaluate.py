"""Evaluate a model on another labeled corpus, excluding the texts that it was trained on."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from msgspec.structs import replace

from ..domain import Progress
from ..services.prediction import PredictionJob
from ._output import OUTPUT_HELP, check_output_paths, write_result
from ._read_options import add_read_arguments, parse_read_options


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL", help="a .smodel file")
    add("inputs", type=Path, nargs="+", metavar="INPUT", help="a project, or files and directories")
    add("-o", "--output", type=Path, action="append", default=[], metavar="FILE", help=OUTPUT_HELP)
    add_read_arguments(parser)


def run_command(arguments: Namespace, progress: Progress) -> None:
    from ..models.model import Model
    from ..services.inspection import Inspection

    input_paths = [arguments.model, *arguments.inputs]
    check_output_paths(arguments.output, input_paths)
    job = PredictionJob(arguments.model, arguments.inputs, options=parse_read_options(arguments))
    inspection = Inspection(Model.load(arguments.model)).evaluate_on_input(job, progress)
    summary = inspection.view("summary")
    breakdown = inspection.view("classes" if inspection.model.classes else "scores")
    result = replace(summary, charts=breakdown.charts, tables=[*summary.tables, *breakdown.tables])
    print(result)
    write_result(result, arguments.output, input_paths)
