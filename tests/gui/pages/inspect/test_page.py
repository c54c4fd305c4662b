import subprocess
import sys

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLineEdit, QPlainTextEdit, QTableView, QTextBrowser

from qt_driver import click_button, click_item, find_unnamed_controls, find_widget, get_visible_text, select_option
from softmargin.engine.models.model import Model
from softmargin.engine.models.recipe import Recipe
from softmargin.gui.widgets.figure import FigureView

LEFT_BUTTON = Qt.MouseButton.LeftButton


@pytest.fixture
def page(sample_project, open_page):
    sample_project.train(Recipe("polarity", "quick", learner="rocchio"))
    return open_page(sample_project, "inspect", model=sample_project.train(Recipe("polarity", "quick")))


@pytest.fixture
def show_view(page, wait_until_idle):
    def select_view(title):
        click_item(page, "Views", title)
        wait_until_idle()
        assert not find_unnamed_controls(page)

    return select_view


def find_visible_child(parent, widget_type):
    return next(widget for widget in parent.findChildren(widget_type) if widget.isVisible())


def click_row(parent, row):
    table = find_visible_child(parent, QTableView)
    QTest.mouseClick(table.viewport(), LEFT_BUTTON, pos=table.visualRect(table.model().index(row, 0)).center())


def test_empty_state_links_to_the_train_page(sample_project, open_page, window):
    click_button(open_page(sample_project, "inspect"), "Go to Train")
    assert window.project_view.get_page("train").isVisible()


def test_input_text_exports_and_navigation_from_confusion_matrix_to_annotate_page(
    page, show_view, wait_until_idle, qtbot, window, dialog_responder, tmp_path
):
    assert "of 100 texts right" in get_visible_text(page)
    show_view("Try a text")
    find_visible_child(page, QPlainTextEdit).setPlainText("<b>Lovely</b> & clean")
    qtbot.waitUntil(lambda: bool(page.main.result.highlighted_text), timeout=60_000)
    wait_until_idle()
    assert "<b>Lovely</b> & clean" in find_visible_child(page, QTextBrowser).toPlainText()

    show_view("Weights")
    dialog_responder(tmp_path / "weights.csv", tmp_path / "weights.svg")
    click_button(page, f"Save the table: {page.main.result.tables[0].caption}")
    click_button(page, f"Save the figure: {page.main.result.charts[0].title}")
    wait_until_idle()
    assert (
        len((tmp_path / "weights.csv").read_text("utf-8").splitlines())
        == page.main.result.tables[0].total_row_count + 1
    )
    assert "<svg" in (tmp_path / "weights.svg").read_text("utf-8")

    show_view("Confusion matrix")
    figure_view = find_visible_child(page, FigureView)
    qtbot.waitUntil(lambda: bool(figure_view.hit_regions), timeout=60_000)
    QTest.mouseClick(
        figure_view, LEFT_BUTTON, pos=figure_view.get_region_rect(figure_view.hit_regions[-1]).center().toPoint()
    )
    wait_until_idle()
    (error_table,) = page.details.result.tables
    assert len(error_table.rows) == figure_view.chart.values[-1][-1]
    click_row(page.details, 1)
    wait_until_idle()
    assert (
        page.project.documents[error_table.document_ids[1]].text[:20]
        in find_visible_child(page.details, QTextBrowser).toPlainText()
    )
    assert not find_unnamed_controls(page)
    with qtbot.waitSignal(window.session.page_requested) as blocker:
        click_button(page.details, "Open in Annotate")
    assert (blocker.args[0], blocker.args[1]["document"]) == ("annotate", error_table.document_ids[1])


def test_retraining_external_corpus_and_model_history(
    page, show_view, wait_until_idle, qtbot, dialog_responder, tmp_path, sample_file
):
    show_view("Importance")
    click_button(page, "Run")
    qtbot.waitUntil(
        lambda: get_visible_text(page.main).count("Importance") == 2
    )  # The pane's title and the job's title.
    click_button(page.main, "Cancel")
    wait_until_idle()
    assert page.main.result is None
    click_button(page, "Run")
    wait_until_idle()
    assert page.main.result.tables[0].rows[0][0].startswith("Token")

    show_view("Summary")
    dialog_responder(sample_file)
    select_option(page, "Measured on", "another corpus")
    wait_until_idle()
    assert "sample.softmargin" in page.main.result.tables[0].title

    show_view("History")
    click_row(page.main, 1)
    click_button(page, "Compare")
    wait_until_idle()
    assert "paired randomisation test" in get_visible_text(page)

    show_view("History")
    click_row(page.main, 1)
    dialog_responder(
        tmp_path / "old.smodel",
        lambda dialog: (find_widget(dialog, "Name", QLineEdit).setText("<i>Old"), dialog.accept()),
    )
    click_button(page, "Save as a file…")
    click_button(page, "Rename…")
    wait_until_idle()
    assert Model.load(tmp_path / "old.smodel").recipe.learner == "rocchio"
    assert page.main.result.tables[0].rows[1][1] == "<i>Old"
    dialog_responder(lambda dialog: dialog.accept())
    click_button(page, "Delete…")
    wait_until_idle()
    assert [row[1] for row in page.main.result.tables[0].rows] == ["<i>Old"]


def test_importing_the_page_does_not_import_slow_libraries():
    code = (
        "import sys, softmargin.gui.pages.inspect.page; print(*{'matplotlib', 'sklearn', 'scipy'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "\n"
