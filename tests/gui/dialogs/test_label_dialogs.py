"""The label and settings dialogs."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLineEdit, QMenu, QTableWidget

from qt_driver import click_button, find_unnamed_controls, find_widget, get_visible_text, select_option
from softmargin.engine.domain import PALETTE, Layer, Scale
from softmargin.gui.dialogs import labels_dialog


@pytest.fixture
def run_dialog(window, open_page, sample_project, dialog_responder):
    """Return a function that triggers `action` and calls `interact` on its dialog, which it then closes.

    Each of `nested_responses` answers one dialog that `interact` opens.
    """
    open_page(sample_project, "corpus")

    def trigger_dialog(action, interact, *nested_responses):
        def interact_and_close(dialog):
            interact(dialog)
            if dialog.isVisible():
                dialog.reject()

        dialog_responder(interact_and_close, *nested_responses)
        window.trigger_action(action)

    return trigger_dialog


def get_entity_label_names(window):
    return [label.name for label in window.project.labels.of(Layer.ENTITIES)]


def add_label(dialog, name):
    line_edit = find_widget(dialog, "New label")
    line_edit.setText(name)
    QTest.keyClick(line_edit, Qt.Key.Key_Return)


def test_rename_recolor_and_reorder(window, run_dialog, qtbot):
    def edit_label(dialog):
        table = find_widget(dialog, "Labels", QTableWidget)
        click_button(dialog, "Rename")
        QTest.keyClicks(table.findChild(QLineEdit), "<b>&Guest\r")
        qtbot.waitUntil(lambda: table.labels[0].name == "<b>&Guest")
        dialog.findChild(QMenu).actions()[3].trigger()
        click_button(dialog, "Move down")
        assert find_unnamed_controls(dialog) == []

    run_dialog("labels", edit_label)
    assert get_entity_label_names(window) == ["LOC", "<b>&Guest", "ORG"]
    assert window.project.labels.of(Layer.ENTITIES)[1].color == PALETTE[3]


def test_rename_committed_by_clicking_another_row_applies_to_the_edited_label(window, run_dialog, qtbot):
    def rename_label(dialog):
        table = find_widget(dialog, "Labels", QTableWidget)
        click_button(dialog, "Rename")
        QTest.keyClicks(table.findChild(QLineEdit), "Guest")
        other_row_center = table.visualItemRect(table.item(2, 0)).center()
        QTest.mouseClick(table.viewport(), Qt.MouseButton.LeftButton, pos=other_row_center)
        qtbot.waitUntil(lambda: "Guest" in [label.name for label in table.labels])

    run_dialog("labels", rename_label)
    assert get_entity_label_names(window) == ["Guest", "LOC", "ORG"]


def test_new_label_offers_a_review_of_previously_finished_documents(window, run_dialog, wait_until_idle):
    navigation_calls = []
    window.session.navigate_to = lambda page, **arguments: navigation_calls.append(arguments)

    def add_labels(dialog):
        add_label(dialog, "PER")
        assert "There is a label “PER” already" in get_visible_text(dialog)
        add_label(dialog, "DATE")
        wait_until_idle()
        assert "“DATE” existed, and so not checked for it: 150 texts" in get_visible_text(dialog)
        QApplication.processEvents()
        click_button(dialog, "Go through them")

    run_dialog("labels", add_labels)
    assert [(len(arguments["queue"]), arguments["layer"]) for arguments in navigation_calls] == [(150, Layer.ENTITIES)]


def test_merging_moves_the_annotations(window, run_dialog):
    old_usage = window.project.labels.usage(Layer.ENTITIES)

    def confirm_merge(dialog):
        select_option(dialog, "Merge into", "ORG")
        click_button(dialog, "Merge")

    run_dialog("labels", lambda dialog: click_button(dialog, "Merge into…"), confirm_merge)
    new_usage = window.project.labels.usage(Layer.ENTITIES)
    assert list(new_usage) == ["LOC", "ORG"]
    assert new_usage["ORG"].annotations == old_usage["ORG"].annotations + old_usage["PER"].annotations


def test_deletion_shows_the_usage_and_can_be_undone(window, run_dialog):
    old_usage = window.project.labels.usage(Layer.ENTITIES)

    def confirm_deletion(dialog):
        assert "{} annotations in {} texts".format(*old_usage["PER"]) in get_visible_text(dialog)
        click_button(dialog, "Delete")

    def delete_and_undo(dialog):
        click_button(dialog, "Delete…")
        assert get_entity_label_names(window) == ["LOC", "ORG"]
        QApplication.processEvents()
        click_button(dialog, "Undo")

    run_dialog("labels", delete_and_undo, confirm_deletion)
    assert window.project.labels.usage(Layer.ENTITIES) == old_usage


def test_clause_label_polarity_is_editable(window, run_dialog):
    def increase_polarity(dialog):
        find_widget(dialog, "Layer").setCurrentIndex(1)
        find_widget(dialog, "Height in the sentiment flow").stepUp()

    run_dialog("labels", increase_polarity)
    assert window.project.labels.of(Layer.CLAUSES)[0].value == 0.25


def test_settings_reject_a_scale_that_excludes_scores_and_keep_the_input(window, run_dialog):
    def edit_settings(dialog):
        QTest.keyClicks(find_widget(dialog, "Guidelines"), "Names <b>only</b>")
        select_option(dialog, "Categories of a text", "One")
        find_widget(dialog, "Highest score").setValue(4)
        click_button(dialog, "Apply")
        assert "has a score of 5" in get_visible_text(dialog)
        assert find_unnamed_controls(dialog) == []
        find_widget(dialog, "Highest score").setValue(10)
        find_widget(dialog, "Step").setValue(0.5)
        click_button(dialog, "Apply")

    run_dialog("settings", edit_settings)
    settings = window.project.settings.get()
    assert (settings.scale, settings.guidelines, settings.multilabel) == (Scale(1, 10, 0.5), "Names <b>only</b>", False)


def test_fields_are_saved_for_the_edited_label_on_selecting_another_and_on_closing(window, run_dialog):
    def edit_fields(dialog):
        QTest.keyClicks(find_widget(dialog, "Description"), "A person")
        table = find_widget(dialog, "Labels", QTableWidget)
        table.selectRow(1)
        assert find_widget(dialog, "Description").toPlainText() == ""
        table.selectRow(0)
        assert find_widget(dialog, "Description").toPlainText() == "A person"
        table.selectRow(1)
        find_widget(dialog, "Keywords").insertPlainText("Oslo\nWashington, D.C.\n")

    run_dialog("labels", edit_fields)
    fields = [(label.description, label.keywords) for label in window.project.labels.of(Layer.ENTITIES)]
    assert fields == [("A person", ()), ("", ("Oslo", "Washington, D.C.")), ("", ())]


def test_a_codebook_is_exported_and_imported(window, run_dialog, monkeypatch, tmp_path):
    path = tmp_path / "codebook.csv"
    for function_name in ("select_file", "select_output_path"):
        monkeypatch.setattr(labels_dialog, function_name, lambda *_: path)

    def export_and_import(dialog):
        click_button(dialog, "Export codebook…")
        path.write_bytes(path.read_bytes().replace(b"PER,,", b"PER,A person,") + b"entities,DATE,,,\r\n")
        click_button(dialog, "Import codebook…")
        assert "Added 1 label and updated 1." in get_visible_text(dialog)
        assert find_widget(dialog, "Description").toPlainText() == "A person"
        path.write_text("layer,name\nentity,TIME\n")
        click_button(dialog, "Import codebook…")
        assert "line 2: layer must be one of" in get_visible_text(dialog)

    run_dialog("labels", export_and_import)
    assert get_entity_label_names(window) == ["PER", "LOC", "ORG", "DATE"]
