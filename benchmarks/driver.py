"""Drive the real window with Qt events, and measure its latency."""

import sys
import time
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from PySide6.QtCore import QEventLoop, QTimer, qInstallMessageHandler
from PySide6.QtWidgets import QApplication, QWidget

from softmargin.engine import Project
from softmargin.gui.application import configure_application
from softmargin.gui.main_window.window import MainWindow
from softmargin.gui.project_session import ProjectSession
from softmargin.gui.widgets.panels import Notice
from softmargin.tests.helpers import qt_driver


class Timing(NamedTuple):
    seconds: float
    max_stall_seconds: float
    """The longest wall-clock interval in which the event loop was blocked."""
    max_cpu_seconds: float
    """The most CPU time in one such interval. The rest of a stall is a wait for a lock, the disk or a core."""


class WindowDriver:
    click_button = staticmethod(qt_driver.click_button)
    find_widget = staticmethod(qt_driver.find_widget)
    press_keys = staticmethod(qt_driver.press_keys)
    select_option = staticmethod(qt_driver.select_option)

    def __init__(self) -> None:
        qInstallMessageHandler(lambda *message: None)  # the offscreen platform logs a warning for every dialog
        configure_application(QApplication([]))
        self.window = MainWindow()
        self.window.resize(1366, 730)
        self.window.show()
        self.window.activateWindow()
        self.answer_dialogs = qt_driver.DialogResponder()
        self._errors: list[BaseException] = []
        sys.excepthook = lambda error_type, error, traceback: self._errors.append(error)
        self._timestamps: list[tuple[float, float]] = []
        self._sampling_timer = QTimer(interval=5)
        self._sampling_timer.timeout.connect(self._record_timestamp)

    @property
    def session(self) -> ProjectSession:
        assert self.window.session, "no project is open"
        return self.window.session

    def open_project(self, path: Path) -> None:
        self.window.show_project(Project.open(path))

    def open_page(self, name: str, **arguments: object) -> Any:
        self.window.navigate_to(name, **arguments)
        assert self.window.project_view
        return self.window.project_view.get_page(name)

    def get_notice_text(self, parent: QWidget) -> str:
        """Return the messages of the visible notices in `parent`."""
        return " ".join(notice.message_label.text() for notice in parent.findChildren(Notice) if notice.isVisible())

    def process_events(self, milliseconds: int = 15) -> None:
        """Run the event loop for `milliseconds`, then raise the last uncaught exception of a slot, if any."""
        loop = QEventLoop()
        QTimer.singleShot(milliseconds, loop.quit)
        loop.exec()
        if self._errors:
            raise self._errors.pop()

    def wait_until(self, condition: Callable[[], object]) -> None:
        while not condition():
            self.process_events(2)

    def wait_until_idle(self) -> None:
        """Wait until no job is running and the last job has not started another."""

        def is_idle() -> bool:
            return not (self.window.session and self.window.session.is_busy)

        while True:
            self.wait_until(is_idle)
            self.process_events(5)
            if is_idle():
                return

    def measure_action(self, action: Callable[[], object]) -> Timing:
        """Time `action` until its result is painted."""
        self._timestamps.clear()
        self._record_timestamp()
        self._sampling_timer.start()
        action()
        for _ in range(2):  # a layout change is painted in the second iteration
            QApplication.processEvents()
        self._sampling_timer.stop()
        self._record_timestamp()
        self.process_events(0)
        wall_times, cpu_times = zip(*self._timestamps, strict=True)
        max_intervals = (max(end - start for start, end in pairwise(times)) for times in (wall_times, cpu_times))
        return Timing(wall_times[-1] - wall_times[0], *max_intervals)

    def _record_timestamp(self) -> None:
        self._timestamps.append((time.perf_counter(), time.thread_time()))
