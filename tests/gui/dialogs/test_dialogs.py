"""The import and export dialogs."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from qt_driver import click_button, find_unnamed_controls, find_widget, get_visible_text, select_option
from softmargin.engine.formats import read
from softmargin.gui.dialogs.export_dialog import ask_export_target
from softmargin.gui.dialogs.import_dialog import ask_import_options


def enter_text(dialog, widget_name, text):
    QTest.keyClicks(find_widget(dialog, widget_name), text)
    QTest.keyClick(find_widget(dialog, widget_name), Qt.Key.Key_Return)


@pytest.fixture
def wait_for_text(qtbot):
    return lambda dialog, text: qtbot.waitUntil(lambda: text in get_visible_text(dialog), timeout=30_000)


def test_undetected_options_can_be_set(window, dialog_responder, wait_for_text, project, tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("Title;Opinion;Points;Hotel\nWow;<b>Lovely</b>;9;Ritz\nWow;<b>Lovely</b>;8;Inn\n")

    def set_options(dialog):
        wait_for_text(dialog, "name it with “Text column”")
        assert not dialog.accept_button.isEnabled() and not find_unnamed_controls(dialog)
        assert dialog.table.table_model.rows[0] == ["Wow", "<b>Lovely</b>", "9", "Ritz"]
        assert find_widget(dialog, "Delimiter").currentText() == "Automatic: Semicolon"
        for widget_name, column in [("Text column", "Title"), ("Joined with", "Opinion"), ("Group column", "Hotel")]:
            select_option(dialog, widget_name, column)
        select_option(dialog, "Score column", "Points")
        wait_for_text(dialog, "outside the scale")
        enter_text(dialog, "Scale", "1-10")
        wait_for_text(dialog, "2 texts with 2 scores. Repeats of an earlier text, which are kept: 1.")
        assert dialog.table.table_model.rows[0] == ["Wow\n<b>Lovely</b>", "9", "Ritz"]
        enter_text(dialog, "Annotator", "Ann")

    dialog_responder(set_options)
    project.import_files(path, ask_import_options(window, [path], project))
    rows = [(document.text, document.group, document.select_annotator("Ann").score) for document in project.documents]
    assert rows == [("Wow\n<b>Lovely</b>", "Ritz", 9), ("Wow\n<b>Lovely</b>", "Inn", 8)]


def test_long_file_is_counted_and_compared_with_the_project(window, dialog_responder, wait_for_text, project, tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("text\nReview 7\n")
    project.import_files(path)
    path.write_text("text\n" + "".join(f"Review {index}\n" for index in range(1200)))

    def check_counts(dialog):
        wait_for_text(dialog, "1,200 texts with no labels. Already there, and not added again: 1.")
        click_button(dialog, "Cancel")

    dialog_responder(check_counts)
    assert ask_import_options(window, [path], project) is None


def test_export_asks_for_a_format_and_a_path(window, dialog_responder, sample_project, tmp_path):
    def select_format(dialog):
        assert "Loses nothing" in get_visible_text(dialog)
        select_option(dialog, "Format", "doccano")
        assert "Loses nothing" not in get_visible_text(dialog)
        click_button(dialog, "Choose a file…")

    dialog_responder(select_format, tmp_path / "out")
    output_path, format = ask_export_target(window, sample_project)
    sample_project.export(output_path, format)
    reader = read(tmp_path / "out.jsonl")
    assert len(list(reader)) == len(sample_project.documents) and reader.layout.format == "doccano"


def test_notes_are_not_repeated_after_the_import(window, open_page, dialog_responder, wait_for_text, project, tmp_path):
    (tmp_path / "a.csv").write_text("Review,Rating\nFine,4\n")

    def accept_import(dialog):
        wait_for_text(dialog, "Took the text from “Review”; to take another, set “Text column”.")
        click_button(dialog, "Import")

    open_page(project, "corpus")
    dialog_responder(accept_import)
    window.file_menu.open_paths([tmp_path / "a.csv"])
    assert "Imported 1 new text." in get_visible_text(window.notifications)
    assert "Took" not in get_visible_text(window.notifications)
