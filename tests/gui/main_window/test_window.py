import threading

import pytest
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

from projects import import_records, set_score
from qt_driver import click_button, drop_files, find_unnamed_controls, get_visible_text, press_keys
from softmargin.engine.domain import Cancelled, SoftmarginError
from softmargin.gui import theme
from softmargin.gui.dialogs.shortcuts import ShortcutsDialog
from softmargin.gui.jobs import LatestRequest
from softmargin.gui.main_window.project_view import PAGES
from softmargin.gui.widgets.panels import EmptyState
from softmargin.gui.widgets.progress import PROGRESS_DELAY_MS, run_modal_job

pytestmark = pytest.mark.usefixtures("synchronous_worker")


def run_until_cancelled(progress):
    while True:
        progress("Working", 0.5)
        threading.Event().wait(0.01)


def test_new_project_does_not_overwrite_existing_project(window, sample_project, dialog_responder):
    dialog_responder(sample_project.path, lambda dialog: click_button(dialog, "Open It"))
    click_button(window, "New project")
    assert len(window.project.documents) == 180


def test_page_scrolls_in_small_window(window, open_page, sample_project, wait_until_idle):
    page = open_page(sample_project, "annotate")
    assert page.visibleRegion().boundingRect() == page.rect()
    window.resize(800, 450)
    wait_until_idle()
    assert window.width() == 800 < page.width()


def test_sample_opens_on_annotate_page_and_restores_last_page(window):
    assert find_unnamed_controls(window) == []
    click_button(window, "Try the sample")
    assert (window.project_view.current_page_name, len(window.project.documents)) == ("annotate", 180)
    press_keys("Ctrl+1", "Ctrl+W")
    click_button(window, "Sample hotel reviews")
    assert window.project_view.current_page_name == "corpus"


@pytest.mark.parametrize("page_name", PAGES)
def test_page_of_empty_project_shows_action_button(window, dialog_responder, wait_until_idle, tmp_path, page_name):
    dialog_responder(tmp_path / "new")
    click_button(window, "New project")
    window.navigate_to(page_name)
    wait_until_idle()
    assert window.project.path.name == "new.softmargin"
    assert any(state.isVisible() and state.button.isEnabled() for state in window.findChildren(EmptyState))
    assert find_unnamed_controls(window) == []


def test_dropped_project_is_opened(window, project, qtbot):
    drop_files(window, project.path)
    qtbot.waitUntil(lambda: window.windowTitle().startswith("empty"))


def test_opening_invalid_project_file_shows_error(window, dialog_responder, tmp_path):
    (tmp_path / "<b>.softmargin").write_text("notes")
    dialog_responder(tmp_path / "<b>.softmargin")
    click_button(window, "Open project")
    assert "<b>.softmargin is not a Softmargin project" in get_visible_text(window.notifications)


def test_damaged_project_is_restored_from_backup(window, project, dialog_responder):
    import_records(project, {"id": "a", "text": "Fine", "score": 4})
    project.create_backup()
    project.close()
    project.path.write_bytes(b"\0" * 5000)
    dialog_responder(lambda dialog: click_button(dialog, "Restore"))
    window.file_menu.open_project(project.path)
    assert window.project.documents["a"].score == 4


def test_edit_through_another_connection_refreshes_page(open_page, project, qtbot):
    import_records(project, {"id": "a", "text": "Fine"})
    page = open_page(project, "annotate")
    set_score(project, "a", 2)
    qtbot.waitUntil(lambda: page.state.document.score == 2)


def test_status_bar_shows_and_cancels_job(window, open_page, project, qtbot):
    open_page(project, "corpus")
    job = window.session.user_queue.submit_job("Training", run_until_cancelled)
    qtbot.waitUntil(lambda: "Working" in get_visible_text(window.statusBar()))
    with qtbot.assertNotEmitted(job.failed), qtbot.waitSignal(job.finished):
        click_button(window.statusBar(), "Cancel")
    assert not window.statusBar().isVisible()


def test_closing_with_running_job_requires_confirmation(window, open_page, project, dialog_responder):
    open_page(project, "corpus")
    window.session.user_queue.submit_job("Training", run_until_cancelled)
    dialog_responder(
        lambda dialog: click_button(dialog, "Cancel"), lambda dialog: click_button(dialog, "Stop It and Close")
    )
    assert [window.close_project(), window.close_project()] == [False, True]


def test_stale_result_is_discarded(window, open_page, project, wait_until_idle):
    open_page(project, "corpus")
    results, request = [], LatestRequest(window.session.view_queue)
    for value in ("old", "new"):
        request.submit_request("Loading", lambda progress, value=value: value, results.append)
    wait_until_idle()
    assert results == ["new"]


def test_modal_job_returns_result_or_raises(window):
    def raise_error(progress):
        raise SoftmarginError("Invalid input.")

    assert run_modal_job(window, "Counting", lambda progress: {1: (2,)}) == {1: (2,)}
    with pytest.raises(SoftmarginError):
        run_modal_job(window, "Counting", raise_error)
    QTimer.singleShot(PROGRESS_DELAY_MS + 200, lambda: click_button(QApplication.activeModalWidget(), "Cancel"))
    with pytest.raises(Cancelled):
        run_modal_job(window, "Counting", run_until_cancelled)


def test_actions_switch_theme_and_show_shortcuts(window):
    window.trigger_action("dark")
    assert theme.get_colors() is theme.DARK
    window.trigger_action("light")
    assert theme.get_colors() is theme.LIGHT
    press_keys("F1")
    dialog = window.findChild(ShortcutsDialog)
    assert "Ctrl+Shift+Z" in get_visible_text(dialog)
    dialog.close()
