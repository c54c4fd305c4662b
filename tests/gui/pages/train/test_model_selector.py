"""The choice of the pretrained model on the Train page, and the confirmation of its download."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from qt_driver import click_button, find_widget, get_visible_text, select_option
from softmargin.engine.analysis.embeddings.hub_checkpoint import HubCheckpoint
from softmargin.engine.domain import SoftmarginError
from softmargin.engine.features import Feature
from softmargin.engine.models.recipe import Recipe
from softmargin.engine.models.required_models import list_required_models

TINY_MODEL = Path(__file__).parents[3] / "engine" / "analysis" / "embeddings" / "reference" / "bert-sequences"


@pytest.fixture
def page(synchronous_worker, open_page, sample_project, wait_until_idle):
    sample_project.models.save_recipe(Recipe("polarity", "quick", features=(Feature("encoder"),)))
    page = open_page(sample_project, "train", task="polarity")
    wait_until_idle()
    return page


def test_download_requires_confirmation_and_its_failure_is_shown(
    page, window, monkeypatch, dialog_responder, wait_until_idle
):
    requested_repositories, questions = [], []

    def fail_download(model, progress):
        requested_repositories.append(model.repository)
        raise SoftmarginError("There is no connection.")

    def enter_hub_id(dialog):
        assert not dialog.accept_button.isEnabled()
        find_widget(dialog, "Model id").setText(" example/biomedical ")
        click_button(dialog, "Use Model")

    def decline_download(dialog):
        questions.append(get_visible_text(dialog))
        dialog.reject()

    monkeypatch.setattr(HubCheckpoint, "fetch_details", lambda model: replace(model, megabytes=440, license="mit"))
    monkeypatch.setattr(HubCheckpoint, "download", fail_download)
    dialog_responder(enter_hub_id)
    select_option(page, "Pretrained model", "From Hugging Face")
    wait_until_idle()
    dialog_responder(decline_download)
    click_button(page, "Train")
    wait_until_idle()
    assert "example/biomedical (440 MB, mit licence)" in questions[0] and requested_repositories == []
    dialog_responder(lambda dialog: click_button(dialog, "Download"))
    click_button(page, "Train")
    wait_until_idle()
    assert requested_repositories == ["example/biomedical"] and page.project.models.list() == []
    assert "There is no connection." in get_visible_text(window)


def test_training_starts_after_the_download(page, monkeypatch, dialog_responder, wait_until_idle, tmp_path):
    def copy_tiny_model(model, progress):
        snapshot = tmp_path / f"models--{model.repository.replace('/', '--')}" / "snapshots" / model.revision
        return snapshot if snapshot.exists() else shutil.copytree(TINY_MODEL, snapshot)

    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(HubCheckpoint, "download", copy_tiny_model)
    select_option(page, "Pretrained model", "e5-small-v2")
    wait_until_idle()
    dialog_responder(lambda dialog: click_button(dialog, "Download"))
    click_button(page, "Train")
    wait_until_idle()
    [entry] = page.project.models.list()
    assert list_required_models(page.project.models.load(entry.id).recipe) == ["intfloat/e5-small-v2"]


def test_directory_may_contain_safetensors_or_onnx(page, dialog_responder, tmp_path):
    dialog_responder(TINY_MODEL)
    select_option(page, "Pretrained model", "From a folder")
    assert list_required_models(page.recipe) == [str(TINY_MODEL)]
    for filename in ("tokenizer.json", "model.onnx"):
        (tmp_path / filename).touch()
    dialog_responder(tmp_path)
    select_option(page, "Pretrained model", "From a folder")
    assert (page.recipe.features, page.recipe.model) == ((Feature("encoder", {"folder": str(tmp_path)}),), "")
