import pytest
from PySide6.QtCore import Qt

from corpora import make_reviews
from qt_driver import click_button, get_visible_text, select_option
from softmargin.engine.domain import Document, Layer, Split
from softmargin.engine.formats import write_documents
from softmargin.engine.models.recipe import Recipe
from softmargin.gui.pages import recipe_page
from softmargin.gui.pages.predict import page as predict_page
from softmargin.gui.pages.train import page as train_page

pytestmark = pytest.mark.usefixtures("synchronous_worker")


@pytest.fixture
def unlabeled_project(project, tmp_path):
    reviews = make_reviews([1, 3, 5] * 10) + make_reviews([1, 5] * 3, Split.TEST)
    write_documents([Document(review.text, review.id, review.split) for review in reviews], tmp_path / "texts.jsonl")
    project.import_files(tmp_path / "texts.jsonl")
    return project


@pytest.mark.parametrize("page_name", ["train", "inspect", "predict"])
def test_model_of_unknown_quality_offers_random_test_texts(
    unlabeled_project, open_page, window, wait_until_idle, page_name
):
    click_button(open_page(unlabeled_project, "train"), "Train")
    wait_until_idle()
    page = open_page(unlabeled_project, page_name)
    assert "Quality unknown" in get_visible_text(page)
    click_button(page, "Label a random sample")
    annotate_page = window.project_view.get_page("annotate")
    assert annotate_page.isVisible()
    assert sorted(annotate_page.queue.document_ids) == [f"test-{index}" for index in range(6)]


def test_defined_categories_select_the_task(unlabeled_project, open_page):
    unlabeled_project.labels.add(Layer.CATEGORIES, "parking")
    assert open_page(unlabeled_project, "train").recipe == Recipe("categories")


def test_best_is_the_default_once_downloaded_unless_a_recipe_is_saved(
    unlabeled_project, open_page, monkeypatch, wait_until_idle
):
    monkeypatch.setattr(recipe_page, "are_models_downloaded", lambda recipe: recipe.task != "stars")
    page = open_page(unlabeled_project, "train", task="score")
    assert page.recipe.preset == "best"
    select_option(page, "Preset", "Standard")
    wait_until_idle()
    assert page.recipe.preset == "standard"
    assert open_page(unlabeled_project, "train", task="stars").recipe.preset == "standard"


def test_expected_training_time_shows_while_the_job_runs(unlabeled_project, open_page, monkeypatch, wait_until_idle):
    monkeypatch.setattr(train_page, "estimate_training_seconds", lambda *_, progress: 600)
    page, visible_texts = open_page(unlabeled_project, "train"), []
    page._runs_panel.time_estimated.connect(
        lambda: visible_texts.append(get_visible_text(page)), Qt.ConnectionType.QueuedConnection
    )
    click_button(page, "Train")
    wait_until_idle()
    assert "about 10 minutes" in visible_texts[0]
    assert "about 10 minutes" not in get_visible_text(page)


def test_slow_prediction_offers_distillation(unlabeled_project, open_page, monkeypatch, wait_until_idle):
    monkeypatch.setattr(predict_page, "estimate_prediction_seconds", lambda job, progress: 600)
    unlabeled_project.train(Recipe("score"))
    page = open_page(unlabeled_project, "predict")
    assert "about 10 minutes" in get_visible_text(page)
    click_button(page, "Distill a fast model")
    wait_until_idle()
    assert page.project.models.list()[0].name == "Score, standard, distilled"
