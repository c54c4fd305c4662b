"""On a platform without an onnxruntime wheel, the `best` preset is rejected before any download."""

import sys

import pytest

from qt_driver import click_button, get_visible_text
from softmargin.engine.analysis.embeddings.model_hub import HubEncoder
from softmargin.engine.domain import SoftmarginError
from softmargin.engine.models.recipe import Recipe

EXPECTED_MESSAGE = "needs onnxruntime, which is not installed"


@pytest.fixture(autouse=True)
def remove_onnxruntime(monkeypatch, synchronous_worker, tmp_path):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(HubEncoder, "_download_file", lambda *_: pytest.fail("A download was started."))


@pytest.mark.parametrize("task", ["polarity", "entities"])
def test_api_rejects_best_preset(sample_project, task):
    with pytest.raises(SoftmarginError, match=EXPECTED_MESSAGE):
        sample_project.train(Recipe(task, "best"))


def test_cli_rejects_best_preset_and_trains_standard(sample_project, softmargin):
    train_command = "train", sample_project.path, "--task", "polarity"
    for command in ((*train_command, "--preset", "best"), ("encoder", "english")):
        result = softmargin(*command)
        assert result.code != 0 and EXPECTED_MESSAGE in result.err
    assert softmargin(*train_command).code == 0


def test_window_rejects_best_preset_without_download_prompt(sample_project, open_page, window, wait_until_idle, qtbot):
    page = open_page(sample_project, "train", task="polarity")
    page.update_recipe(preset="best")
    wait_until_idle()
    click_button(page, "Train")
    qtbot.waitUntil(lambda: EXPECTED_MESSAGE in get_visible_text(window))
