"""Print the inter-annotator agreement per layer, label and pair of annotators."""

from argparse import ArgumentParser, Namespace
from contextlib import closing

from msgspec import json

from ..domain import Progress
from ..inspection.results import Table
from ..project import Project
from ..utils.worker_process import WorkerProcess


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("project", metavar="PROJECT", help="a .softmargin file")
    parser.add_argument("--json", action="store_true", help="print the metrics as JSON")


def run_command(arguments: Namespace, progress: Progress) -> None:
    with Project.open(arguments.project) as project, closing(WorkerProcess()) as worker:
        agreement_by_layer = project.team.agreement(progress, worker)
    if arguments.json:
        print(json.format(json.encode(agreement_by_layer)).decode())
        return
    for layer, agreement in agreement_by_layer.items():
        print(f"{layer.title()}: {agreement.summary}")
        if agreement.texts:
            print(Table(agreement.method, *agreement.build_table()), *agreement.undefined_reasons, sep="\n")
        print()
