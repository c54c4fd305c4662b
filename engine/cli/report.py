"""Write one HTML file on a project's corpus, annotation, agreement and models."""

import sys
from argparse import ArgumentParser, Namespace

from ..domain import Progress
from ..project import Project


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("project", metavar="PROJECT", help="a .softmargin file")
    parser.add_argument("-o", "--output", required=True, metavar="REPORT.html", help="the file to write")
    parser.add_argument(
        "--model", type=int, action="append", metavar="ID", help="an id from `info`; default: each task's latest"
    )


def run_command(arguments: Namespace, progress: Progress) -> None:
    from ..services.report.builder import write_report

    with Project.open(arguments.project) as project:
        write_report(project, arguments.output, arguments.model, progress)
    print(f"Wrote {arguments.output}.", file=sys.stderr)
