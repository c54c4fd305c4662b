"""Write a project's texts and annotations to a file.

JSON Lines is lossless. For other formats, the command lists the data that they cannot represent.
"""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..domain import Progress
from ..formats import get_writable_formats
from ..project import Project
from ..utils.pluralize import format_count


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("project", type=Path, metavar="PROJECT", help="a .softmargin file")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="FILE", help="the file to write")
    parser.add_argument("--format", choices=get_writable_formats(), help="by default, inferred from the suffix")


def run_command(arguments: Namespace, progress: Progress) -> None:
    with Project.open(arguments.project) as project:
        warnings = project.export(arguments.output, arguments.format, progress)
        document_count = len(project.documents)
    print(f"Exported {format_count(document_count, 'text')} to {arguments.output}.")
    for warning in warnings:
        print(warning, file=sys.stderr)
