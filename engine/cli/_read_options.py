"""The arguments of every command that reads corpus files."""

from argparse import ArgumentParser, Namespace, _ArgumentGroup
from dataclasses import fields

from ..domain import Scale
from ..formats import OffsetUnit, ReadOptions, get_formats, render_message


def add_read_arguments(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("reading files", "Options that are omitted are detected from the file.")
    add_argument = group.add_argument
    add_argument("--format", choices=get_formats(), metavar="FORMAT", help=f"one of {', '.join(get_formats())}")
    add_table_arguments(group)
    add_argument("--no-header", dest="header", action="store_false", help="name the table's columns 1, 2, 3 ...")
    add_argument("--text-column", dest="text_columns", action="append", metavar="NAME", help="repeat to join several")
    for role in ("id", "score", "category", "group", "split"):
        add_argument(f"--{role}-column", metavar="NAME", help=f"the {role} column, or '' for none")
    add_argument("--tag-column", type=int, metavar="NUMBER", help="the tag column of a CoNLL file")
    add_argument("--scale", metavar="LOW-HIGH", help="the range of the files' scores, such as 1-10 or 0-1/0.25")
    add_argument("--offsets", type=OffsetUnit, choices=list(OffsetUnit), help="the unit of another tool's offsets")
    add_argument("--id-prefix", default="", metavar="TEXT", help="a prefix for every id, if files use the same ids")
    add_argument("--empty-is-finished", action="store_true", help="mark texts without annotations as finished")


def add_table_arguments(group: _ArgumentGroup) -> None:
    group.add_argument("--encoding", help="such as utf-8, cp1252 or utf-16")
    group.add_argument(
        "--delimiter", metavar="CHARACTER", help="the cell delimiter of a table: one character, or 'tab'"
    )
    group.add_argument("--worksheet", metavar="NAME", help="the worksheet of a workbook")


def parse_read_options(arguments: Namespace) -> ReadOptions:
    """Build options from all `arguments` named after a `ReadOptions` field, including those that a command adds."""
    values = {field.name: getattr(arguments, field.name) for field in fields(ReadOptions) if field.name in arguments}
    values["text_columns"] = tuple(arguments.text_columns or ())
    values["scale"] = Scale.parse(arguments.scale) if arguments.scale else None
    return ReadOptions(**values)


def render_with_flags(message: object) -> str:
    """Return `str(message)` with each read option named by its command-line flag."""
    return render_message(message, lambda option: f"--{option.name.lower().replace('_', '-')}")
