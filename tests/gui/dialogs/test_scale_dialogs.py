"""Score conversion in the import, merge and settings dialogs."""

import pytest

from projects import import_records, write_json_lines
from qt_driver import click_button, find_widget, get_visible_text, replace_text, select_option
from softmargin.engine.domain import Scale
from softmargin.engine.project import Project
from softmargin.gui.dialogs.import_dialog import ask_import_options
from softmargin.gui.pages.team.merging import merge_files


@pytest.fixture
def scored_project(project, open_page):
    import_records(project, {"text": "Great", "score": 5})
    return open_page(project, "corpus").project


def get_scores(project):
    return [document.score for document in project.documents]


def test_the_import_dialog_requires_a_conversion(window, dialog_responder, qtbot, scored_project, tmp_path):
    path = write_json_lines(tmp_path / "ten.jsonl", [{"text": "Okay", "score": 5.5}])

    def select_conversion(dialog):
        replace_text(dialog, "Scale", "1-10")
        qtbot.waitUntil(lambda: "set “Convert scores”" in get_visible_text(dialog), timeout=30_000)
        assert not dialog.accept_button.isEnabled()
        select_option(dialog, "Convert scores", "Imported scores")
        qtbot.waitUntil(dialog.accept_button.isEnabled, timeout=30_000)
        dialog.accept()

    dialog_responder(select_conversion)
    scored_project.import_files(path, ask_import_options(window, [path], scored_project))
    assert get_scores(scored_project) == [5, 3]


def test_the_merge_dialog_requires_a_conversion(window, dialog_responder, scored_project, tmp_path):
    with Project.create(tmp_path / "ten.softmargin") as other_project:
        import_records(other_project, {"text": "Poor", "score": 4}, scale=Scale(1, 10))

    def select_conversion(dialog):
        assert not dialog.accept_button.isEnabled()
        find_widget(dialog, "Annotator of ten.softmargin").clear()
        select_option(dialog, "Convert scores", "Project scores")
        click_button(dialog, "Merge")

    dialog_responder(select_conversion)
    merge_files(window, window.session, [other_project.path])
    assert get_scores(scored_project) == [10, 4]


def test_the_settings_dialog_converts_scores_as_one_undo_step(window, dialog_responder, scored_project):
    def convert_scores(dialog):
        find_widget(dialog, "Highest score").setValue(10)
        select_option(dialog, "Existing scores", "Convert")
        click_button(dialog, "Apply")

    dialog_responder(convert_scores)
    window.trigger_action("settings")
    assert get_scores(scored_project) == [10]
    scored_project.history.undo()
    assert (scored_project.settings.get().scale, get_scores(scored_project)) == (Scale(), [5])
