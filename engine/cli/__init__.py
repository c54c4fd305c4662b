"""The commands. Each public module is one: it defines `add_arguments` and `run_command`; its docstring is the help."""

import argparse
import io
import os
import pkgutil
import sys
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path
from typing import Any

from ..domain import Cancelled, SoftmarginError
from ..utils.runtime_tuning import raise_gc_threshold
from ._progress import show_terminal_progress
from ._read_options import render_with_flags

_MODULE_BY_COMMAND = {
    module.name.rstrip("_"): module.name for module in pkgutil.iter_modules(__path__) if module.name[0] != "_"
}
_OPTIONS_PLACEHOLDER = argparse.Action([], "OPTIONS", nargs="?", metavar="OPTIONS")


def is_command(arguments: list[str]) -> bool:
    """Return False if `arguments` is empty or a single path. A word that names no file counts as a mistyped command."""
    if len(arguments) != 1:
        return bool(arguments)
    [argument] = arguments
    is_unknown_word = argument.isalpha() and not Path(argument).exists()
    return argument in _MODULE_BY_COMMAND or argument.startswith("-") or is_unknown_word


def run_command(arguments: list[str]) -> int:
    """Parse `arguments`, run the command, and return the exit code."""
    raise_gc_threshold()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # On Windows, pipes and files default to the ANSI code page.
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    # Import only the requested command's module, to reduce the start-up time.
    command_names = [arguments[0]] if arguments[0] in _MODULE_BY_COMMAND else list(_MODULE_BY_COMMAND)
    parsed_arguments = _build_parser(command_names).parse_args(arguments)
    try:
        with show_terminal_progress() as progress:
            parsed_arguments.run_command(parsed_arguments, progress)
        sys.stdout.flush()
    except BrokenPipeError:  # The reading process, such as `head`, has closed the pipe.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except SoftmarginError as error:
        print(render_with_flags(error), file=sys.stderr)
        return 1
    except OSError as error:
        print(SoftmarginError.from_os_error(error), file=sys.stderr)
        return 1
    except Cancelled, KeyboardInterrupt:
        print("Cancelled.", file=sys.stderr)
        return 130
    return 0


class _ShortUsageFormatter(argparse.HelpFormatter):
    """Limits the usage line to positional and required arguments, since the options are listed below it."""

    def add_usage(self, usage: str | None, actions: Iterable[argparse.Action], *args: Any) -> None:
        required_actions = [action for action in actions if action.required or not action.option_strings]
        super().add_usage(usage, [*required_actions, _OPTIONS_PLACEHOLDER], *args)


def _build_parser(command_names: list[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="softmargin",
        usage="%(prog)s [PROJECT]\n       %(prog)s COMMAND ...",
        description="Annotate a corpus, train models on it and see why they decide as they do. "
        "With no command, or just a project, it opens the window.",
        epilog="To begin: softmargin demo FOLDER. For a command's options: softmargin COMMAND --help.",
    )
    if len(command_names) > 1:  # Reading the package metadata is too slow to do for every command.
        from importlib.metadata import version

        parser.add_argument("--version", action="version", version=f"%(prog)s {version('softmargin')}")
    subparsers = parser.add_subparsers(title="commands", prog=parser.prog, metavar="COMMAND", required=True)
    for name in command_names:
        module = import_module(f".{_MODULE_BY_COMMAND[name]}", __name__)
        summary = (module.__doc__ or "").partition("\n")[0]
        subparser = subparsers.add_parser(
            name, help=summary, description=module.__doc__, formatter_class=_ShortUsageFormatter
        )
        module.add_arguments(subparser)
        subparser.set_defaults(run_command=module.run_command)
    return parser
