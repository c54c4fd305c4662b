import logging
import sys
import threading

import pytest
from PySide6.QtCore import QSettings
from PySide6.QtWidgets import QApplication

from qt_driver import DialogResponder
from softmargin.engine.domain import NULL_PROGRESS, Cancelled, SoftmarginError
from softmargin.engine.project import Project
from softmargin.engine.utils.worker_process import WorkerProcess
from softmargin.gui import recent_projects
from softmargin.gui.application import configure_application
from softmargin.gui.main_window.window import MainWindow
from softmargin.gui.pages import recipe_page

IDLE_TIMEOUT_MS = 120_000


@pytest.fixture(scope="session", autouse=True)
def application(qapp, tmp_path_factory):
    QSettings.setDefaultFormat(QSettings.Format.IniFormat)
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(tmp_path_factory.mktemp("settings")))
    configure_application(qapp)


@pytest.fixture
def window(qtbot, monkeypatch, tmp_path, caplog):
    """Yield the main window. A user error is displayed as in the application; a bug or a leak fails the test."""
    QSettings().clear()
    QSettings().setValue("suggestions", False)  # Their worker process would slow down every test.
    monkeypatch.setattr(recent_projects, "get_documents_directory", lambda: tmp_path)
    monkeypatch.setattr(recipe_page, "are_models_downloaded", lambda recipe: False)  # Independent of the hub cache.
    existing_threads = set(threading.enumerate())
    window = MainWindow()
    pytest_excepthook = sys.excepthook

    def handle_exception(error_type, error, traceback):
        if isinstance(error, SoftmarginError | Cancelled | OSError):
            window.notifications.report_error(error)
        else:
            pytest_excepthook(error_type, error, traceback)

    monkeypatch.setattr(sys, "excepthook", handle_exception)
    window.resize(1366, 730)
    with qtbot.waitActive(window):
        window.show()
        window.activateWindow()
    yield window
    if window.session:
        for job in window.session.user_queue.jobs:
            job.cancel()
        qtbot.waitUntil(lambda: not window.session.user_queue.jobs)
    window.close()
    window.deleteLater()
    new_threads = set(threading.enumerate()) - existing_threads
    assert not [widget for widget in QApplication.topLevelWidgets() if widget.isVisible()]
    assert not [thread for thread in new_threads if "ThreadPoolExecutor" in thread.name]
    assert not [record for record in caplog.get_records("call") if record.levelno >= logging.ERROR]


@pytest.fixture
def synchronous_worker(monkeypatch):
    """Run worker calls on the calling thread, so that tests of controls avoid the startup time of a process."""
    monkeypatch.setattr(
        WorkerProcess, "run", lambda _, function, *args, progress=NULL_PROGRESS: function(*args, progress=progress)
    )


@pytest.fixture
def wait_until_idle(qtbot, window):
    """Return a function that processes events until the session has no jobs."""

    def wait_for_jobs():
        qtbot.wait(1)
        qtbot.waitUntil(lambda: not (window.session and window.session.is_busy), timeout=IDLE_TIMEOUT_MS)
        qtbot.wait(1)  # Widgets that the last job added to a layout are shown in the next event loop iteration.

    return wait_for_jobs


@pytest.fixture
def open_page(window, wait_until_idle):
    """Return a function that shows a page. The window reopens the project, so edit it through `window.project`."""

    def show_page(project, page_name, **arguments):
        if not window.project_view or window.project.path != project.path:
            project.settings.save_view_state({"page": page_name})
            window.show_project(Project.open(project.path))
        window.navigate_to(page_name, **arguments)
        wait_until_idle()
        return window.project_view.get_page(page_name)

    return show_page


@pytest.fixture
def dialog_responder(window):
    responder = DialogResponder()
    yield responder
    responder.timer.stop()
    assert not responder.pending_responses, "an expected dialog was not opened"
