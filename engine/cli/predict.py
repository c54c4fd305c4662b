"""Write a model's predictions for a project, or for any importable files, as CSV."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..domain import Progress
from ..services.prediction import PredictionJob
from ..services.time_estimates import estimate_prediction_seconds, format_expected_time
from ..utils.pluralize import format_count
from ._read_options import add_read_arguments, parse_read_options

_DISTILLATION_HINT = "`softmargin train PROJECT --distill MODEL_ID` derives a much faster model."


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help="a .smodel file, as `train -o` writes it")
    parser.add_argument("inputs", type=Path, nargs="+", metavar="INPUT", help="a project, or files and directories")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="OUT.csv", help="the file to write")
    parser.add_argument("--explain", action="store_true", help="add the strongest phrases for and against")
    parser.add_argument("--unlabelled", action="store_true", help="skip a project's texts that have labels")
    add_read_arguments(parser)


def run_command(arguments: Namespace, progress: Progress) -> None:
    options = parse_read_options(arguments)
    job = PredictionJob(
        arguments.model,
        arguments.inputs,
        explain=arguments.explain,
        unlabeled_only=arguments.unlabelled,
        options=options,
    )
    if seconds := estimate_prediction_seconds(job, progress.create_subrange(0, 0)):
        print(format_expected_time(seconds), _DISTILLATION_HINT, file=sys.stderr)
    row_count = job.write_csv(arguments.output, progress)
    print(f"Wrote {format_count(row_count, 'prediction')} to {arguments.output}.", file=sys.stderr)
