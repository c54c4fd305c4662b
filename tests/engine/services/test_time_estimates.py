from itertools import count

import pytest

from softmargin.engine.domain import Document
from softmargin.engine.features import Feature
from softmargin.engine.models.recipe import Recipe
from softmargin.engine.services import time_estimates
from softmargin.engine.services.time_estimates import estimate_seconds, format_expected_time


def iter_documents(document_count):
    return (Document("word " * 20, str(index)) for index in range(document_count))


@pytest.mark.parametrize(
    ("document_count", "seconds_per_document", "expected"), [(2000, 0.5, 995.5), (2000, 0.01, None), (100, 9, None)]
)
def test_estimate_extrapolates_from_a_sample_and_omits_loading(
    monkeypatch, document_count, seconds_per_document, expected
):
    processed = []
    monkeypatch.setattr(
        time_estimates, "perf_counter", lambda: 60 * bool(processed) + len(processed) * seconds_per_document
    )
    assert estimate_seconds(processed.extend, iter_documents(document_count)) == expected
    assert len(processed) < document_count / 5


@pytest.mark.parametrize(("seconds", "expected"), [(43, "40 seconds"), (610, "10 minutes"), (9000, "2.5 hours")])
def test_expected_time_has_a_suitable_unit(seconds, expected):
    assert f"about {expected} " in format_expected_time(seconds)


def test_commands_print_the_expected_time_only_for_pretrained_models(sample_project, softmargin, monkeypatch, tmp_path):
    sample_project.documents.remove(sample_project.corpus.ids()[20:])
    monkeypatch.setattr(time_estimates, "perf_counter", count(step=1000).__next__)
    monkeypatch.setattr(time_estimates, "_MIN_CHARACTER_COUNT", 0)
    recipe_path, model_path = tmp_path / "recipe.json", tmp_path / "model.smodel"
    for feature_type, expected in (("embedding", True), ("token_unigrams", False)):
        Recipe("score", features=(Feature(feature_type),)).save(recipe_path)
        training = softmargin("train", sample_project.path, "--recipe", recipe_path, "-o", model_path)
        prediction = softmargin("predict", model_path, sample_project.path, "-o", tmp_path / "predictions.csv")
        assert (training.code, prediction.code) == (0, 0), training.err + prediction.err
        assert ("needs about" in training.err) is expected
        assert ("--distill" in prediction.err) is expected
