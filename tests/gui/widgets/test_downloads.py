"""A model whose encoder is not cached: no download starts before the user confirms it."""

import pytest
from PySide6.QtCore import Qt

from qt_driver import click_button, find_widget, get_visible_text
from softmargin.engine.analysis.embeddings.model_hub import ENCODERS, HubEncoder, MissingEncoderError
from softmargin.engine.models.recipe import Recipe
from softmargin.engine.services.prediction import PredictionJob

ENCODER = ENCODERS["english"]


@pytest.fixture
def downloads(synchronous_worker, monkeypatch, sample_project):
    """Train a `quick` model, patch it to require `ENCODER`, and return the list of downloaded encoders."""
    downloaded_encoders, predict_first_rows = [], PredictionJob.predict_first_rows
    sample_project.train(Recipe("polarity", "quick"))

    def predict_if_downloaded(*args, **kwargs):
        if not downloaded_encoders:
            raise MissingEncoderError(ENCODER)
        return predict_first_rows(*args, **kwargs)

    monkeypatch.setattr(PredictionJob, "predict_first_rows", predict_if_downloaded)
    monkeypatch.setattr("softmargin.engine.inspection.retraining.list_required_models", lambda _: [ENCODER.name])
    monkeypatch.setattr(HubEncoder, "is_downloaded", lambda _: bool(downloaded_encoders))
    monkeypatch.setattr(HubEncoder, "download", lambda encoder, progress: downloaded_encoders.append(encoder))
    return downloaded_encoders


def test_prediction_requires_download_confirmation(downloads, open_page, sample_project, wait_until_idle):
    page = open_page(sample_project, "predict")
    assert "24 MB" in get_visible_text(page)
    assert (downloads, page.table.predictions, find_widget(page, "Export CSV").isEnabled()) == ([], [], False)
    click_button(page, "Download")
    wait_until_idle()
    assert (downloads, len(page.table.predictions)) == ([ENCODER], 180)


def test_retraining_view_requires_download_confirmation(downloads, open_page, sample_project, wait_until_idle):
    page = open_page(sample_project, "inspect")
    view_list = find_widget(page, "Views")
    view_list.setCurrentItem(*view_list.findItems("Learning curve", Qt.MatchFlag.MatchExactly))
    wait_until_idle()
    click_button(page, "Run")
    wait_until_idle()
    assert (downloads, page.main.result) == ([], None)
    click_button(page, "Download")
    wait_until_idle()
    assert downloads == [ENCODER]
    assert "24 MB" not in get_visible_text(page)
