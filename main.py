"""The entry point: runs a command if the arguments name one, and otherwise opens the window."""

import sys

from softmargin.engine import cli
from softmargin.engine.utils.runtime_tuning import freeze_existing_objects


def main() -> int:
    arguments = sys.argv[1:]
    if cli.is_command(arguments):
        exit_code = cli.run_command(arguments)
        freeze_existing_objects()  # Skips the collection at interpreter shutdown.
        return exit_code
    return open_window()


def open_window() -> int:
    """Run the GUI. This is also the entry point of `softmargin-gui`, which has no standard streams on Windows."""
    from softmargin.gui.application import run_application

    return run_application(sys.argv[1:])


if __name__ == "__main__":
    sys.exit(main())
