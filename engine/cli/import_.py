"""Import files, directories or zip archives into a project, which is created if needed.

The import is one transaction. Texts that the project already has are not added again.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..domain import Progress
from ..formats import ScoreConversion
from ..project import import_into
from ._read_options import add_read_arguments, parse_read_options, render_with_flags


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("project", type=Path, metavar="PROJECT", help="such as reviews.softmargin")
    parser.add_argument("files", type=Path, nargs="+", metavar="FILE", help="texts, or projects to merge")
    parser.add_argument("--annotator", metavar="NAME", help="the annotator of the files; by default, they are gold")
    parser.add_argument("--replace-labels", action="store_true", help="let the files replace the project's labels")
    parser.add_argument(
        "--as-suggestions", action="store_true", help="store the files' annotations as suggestions, not as labels"
    )
    parser.add_argument("--language", help="set the project's language: an ISO 639-1 code, mixed, or auto to detect it")
    parser.add_argument(
        "--convert-scores",
        type=ScoreConversion,
        choices=list(ScoreConversion),
        help="if the scales differ: convert the imported scores to the project's scale, or the project's to theirs",
    )
    add_read_arguments(parser)


def run_command(arguments: Namespace, progress: Progress) -> None:
    summary = import_into(arguments.project, arguments.files, parse_read_options(arguments), progress)
    print(render_with_flags(summary))
