"""Import a codebook into a project, or print the project's labels as CSV.

A codebook is a CSV, TSV or xlsx table with the columns layer and name, and optionally description, keywords (joined
by |) and color. Importing it adds new labels and updates existing ones.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..domain import Progress
from ..formats import ReadOptions
from ..formats.core.codebook import CODEBOOK_COLUMNS, iter_codebook_rows
from ..formats.tabular.csv_escaping import iter_csv_lines
from ..project import Project
from ._read_options import add_table_arguments, render_with_flags


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("project", type=Path, metavar="PROJECT", help="a .softmargin file")
    parser.add_argument("file", type=Path, nargs="?", metavar="FILE", help="the codebook to import")
    add_table_arguments(parser.add_argument_group("reading the file", "Options that are omitted are detected."))


def run_command(arguments: Namespace, progress: Progress) -> None:
    with Project.open(arguments.project) as project:
        if arguments.file:
            options = ReadOptions(
                encoding=arguments.encoding, delimiter=arguments.delimiter, worksheet=arguments.worksheet
            )
            print(render_with_flags(project.labels.import_codebook(arguments.file, options)))
        else:
            print(*iter_csv_lines(CODEBOOK_COLUMNS, iter_codebook_rows(project.labels.all())), sep="\n")
