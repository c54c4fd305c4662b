"""Show a model's tables and charts: all views of the Inspect page."""

from argparse import ArgumentParser, Namespace
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from ..domain import Progress, SoftmarginError
from ..inspection.results import Table
from ..project import Project
from ..services.prediction import PredictionJob
from ..utils.sqlite_files import is_project
from ._output import OUTPUT_HELP, check_output_paths, write_result
from ._read_options import add_read_arguments, parse_read_options

if TYPE_CHECKING:
    from ..services.inspection import Inspection


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("source", type=Path, metavar="SOURCE", help="a project, or a .smodel file, which has fewer views")
    add("view", nargs="?", metavar="VIEW", help="such as confusion or weights; by default, the summary and a view list")
    add("options", nargs="*", metavar="NAME=VALUE", help="the view's options, such as class=negative")
    add("--model", type=int, metavar="ID", help="a model id of the project, as `info` lists it; by default, the newest")
    add("--on", type=Path, action="append", metavar="INPUT", help="evaluate on another labelled corpus")
    add("--rows", type=int, default=20, metavar="N", help="the maximum rows to print per list; output files get all")
    add("-o", "--output", type=Path, action="append", default=[], metavar="FILE", help=OUTPUT_HELP)
    add_read_arguments(parser)


def run_command(arguments: Namespace, progress: Progress) -> None:
    input_paths, options = [arguments.source, *(arguments.on or ())], dict(map(_parse_option, arguments.options))
    check_output_paths(arguments.output, input_paths)
    max_printed_rows = max(arguments.rows, 1)
    with ExitStack() as stack:
        inspection = _load_inspection(arguments, stack, progress)
        limit = None if arguments.output else max_printed_rows
        result = inspection.view(arguments.view or "summary", options, limit, progress)
        tables = [table.truncate_rows(max_printed_rows) for table in result.tables]
        print(replace(result, tables=tables if arguments.view else [*tables, _create_view_table(inspection)]))
        write_result(result, arguments.output, input_paths)


def _load_inspection(arguments: Namespace, stack: ExitStack, progress: Progress) -> Inspection:
    from ..models.model import Model
    from ..services.inspection import Inspection

    if is_project(arguments.source):
        inspection = Inspection.of(stack.enter_context(Project.open(arguments.source)), arguments.model)
    else:
        inspection = Inspection(Model.load(arguments.source))
    if not arguments.on:
        return inspection
    job = PredictionJob(arguments.source, arguments.on, inspection.model_id, options=parse_read_options(arguments))
    return inspection.evaluate_on_input(job, progress)


def _parse_option(argument: str) -> tuple[str, str]:
    name, separator, value = argument.partition("=")
    if not separator:
        raise SoftmarginError(f"A view option must have the form NAME=VALUE, such as class=negative; got “{argument}”.")
    return name, value


def _create_view_table(inspection: Inspection) -> Table:
    """Tabulate the views other than the summary, which is the first."""
    rows = [
        [view.name, ", ".join(option.name for option in view.options), view.question.partition("?")[0] + "?"]
        for view in inspection.list_views()[1:]
    ]
    return Table("Further views", ["View", "Options", "Question"], rows)
