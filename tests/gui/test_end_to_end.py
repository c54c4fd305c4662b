"""End-to-end tests of the window with real events and worker processes: import, annotate, train, inspect, export."""

import itertools

import pytest

from files import read_csv_rows
from qt_driver import MouseDriver, click_button, click_item, get_visible_text, press_keys, select_option
from softmargin.engine.project import Project
from softmargin.gui.widgets.figure import FigureView

SCORES_BY_ADJECTIVE = {"wonderful": 5, "lovely": 4, "dirty": 2, "horrible": 1}
REVIEWS = [
    (name, adjective, f"We met {name} at the desk. The room was {adjective}.")
    for name, adjective in itertools.product(("Ada", "Bruno", "Carla", "Dev", "Elif", "Femi"), SCORES_BY_ADJECTIVE)
]
UNSEEN_TEXT = "We met Greta at the desk. The room was wonderful."


def annotate_entity(page, name, adjective):
    MouseDriver(page).double_click(name)
    press_keys("1", "Return")


def annotate_clauses(page, name, adjective):
    MouseDriver(page).click(name)
    press_keys("2", "3" if SCORES_BY_ADJECTIVE[adjective] > 3 else "1", "Return")


def annotate_score(page, name, adjective):
    click_button(page, str(SCORES_BY_ADJECTIVE[adjective]))
    press_keys("Return")


def assert_entity_predictions(rows):
    assert [(row["text"], row["prediction"]) for row in rows] == [("Greta", "PER")]


def assert_clause_predictions(rows):
    assert [row["prediction"] for row in rows] == ["neutral", "positive"]


def assert_score_predictions(rows):
    assert float(rows[0]["prediction"]) > 3.5


@pytest.mark.parametrize(
    ("shortcut", "annotate_review", "task_title", "plot_title", "assert_predictions"),
    [
        ("E", annotate_entity, "Entities", "Confusion matrix", assert_entity_predictions),
        ("C", annotate_clauses, "Clause sentiment", "Confusion matrix", assert_clause_predictions),
        ("S", annotate_score, "Score", "Scatter plot", assert_score_predictions),
    ],
)
def test_workflow_from_import_to_predictions(
    window,
    qtbot,
    dialog_responder,
    wait_until_idle,
    tmp_path,
    shortcut,
    annotate_review,
    task_title,
    plot_title,
    assert_predictions,
):
    (tmp_path / "reviews.csv").write_text("\n".join(["text", *(text for *_, text in REVIEWS)]))
    (tmp_path / "new.csv").write_text(f"text\n{UNSEEN_TEXT}")

    def confirm_import(dialog):
        qtbot.waitUntil(dialog.accept_button.isEnabled, timeout=30_000)
        click_button(dialog, "Import")

    dialog_responder(tmp_path / "reviews.csv", confirm_import, tmp_path / "reviews.softmargin")
    click_button(window, "Choose files")
    wait_until_idle()
    page = window.project_view.get_page("annotate")
    assert page.isVisible()
    press_keys(shortcut)
    for name, adjective, text in REVIEWS:
        qtbot.waitUntil(lambda text=text: page.editor.view.scene.text == text)
        annotate_review(page, name, adjective)
    with Project.open(tmp_path / "reviews.softmargin") as reopened_project:
        assert len(reopened_project.load_gold_documents()) == len(REVIEWS)

    click_button(window, "Train")
    wait_until_idle()
    select_option(window, "Task", task_title)
    wait_until_idle()
    click_button(window.project_view.get_page("train"), "Train")
    wait_until_idle()

    press_keys("Ctrl+5")
    wait_until_idle()
    assert "Summary" in get_visible_text(window)
    for view_title in (plot_title, "Weights"):
        click_item(window, "Views", view_title)
        qtbot.waitUntil(
            lambda: any(figure.isVisible() and figure.hit_regions for figure in window.findChildren(FigureView)),
            timeout=60_000,
        )

    press_keys("Ctrl+6")
    dialog_responder(tmp_path / "new.csv", tmp_path / "out.csv")
    select_option(window, "Texts", "From a file")
    wait_until_idle()
    click_button(window, "Export CSV")
    wait_until_idle()
    assert_predictions(read_csv_rows(tmp_path / "out.csv"))
