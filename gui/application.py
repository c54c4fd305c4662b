"""The entry point of the GUI, and the configuration of its `QApplication`."""

import logging
import os
import sys
from logging.handlers import RotatingFileHandler
from pathlib import Path

from platformdirs import user_log_path
from PySide6.QtCore import QTimer
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QApplication

from ..engine.utils.paths import RESOURCES_DIRECTORY
from ..engine.utils.runtime_tuning import freeze_existing_objects, raise_gc_threshold
from . import theme
from .key_translation import KeyTranslator
from .main_window.window import MainWindow

_NO_DISPLAY_MESSAGE = "There is no display to open the window on; try 'softmargin demo FOLDER', which needs none."


def run_application(arguments: list[str]) -> int:
    """Show the main window, open or import the paths in `arguments`, and return the exit code of the event loop."""
    if sys.platform == "linux" and not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))):
        print(_NO_DISPLAY_MESSAGE, file=sys.stderr)
        return 1
    application = QApplication(sys.argv[:1])
    configure_application(application)
    _configure_logging()
    window = MainWindow()
    sys.excepthook = lambda error_type, error, traceback: window.notifications.report_error(error)
    window.show()
    QTimer.singleShot(0, lambda: window.file_menu.open_paths([Path(argument) for argument in arguments]))
    return application.exec()


def configure_application(application: QApplication) -> None:
    # The GUI thread needs the GIL for every event, so job threads must release it at this short interval.
    sys.setswitchinterval(0.0005)
    freeze_existing_objects()
    raise_gc_threshold()
    application.setOrganizationName("Softmargin")
    application.setApplicationName("Softmargin")
    application.setDesktopFileName("softmargin")
    application.setWindowIcon(QIcon(str(RESOURCES_DIRECTORY / "icons" / "softmargin.svg")))
    KeyTranslator(application)
    application.setStyle("Fusion")
    application.styleHints().colorSchemeChanged.connect(lambda _: theme.apply_theme())
    theme.apply_theme()


def _configure_logging() -> None:
    log_path = user_log_path("Softmargin", ensure_exists=True) / "softmargin.log"
    file_handler = RotatingFileHandler(log_path, maxBytes=1_000_000, backupCount=1, encoding="utf-8", delay=True)
    logging.basicConfig(format="%(asctime)s %(message)s", handlers=[file_handler, logging.StreamHandler()])
