"""Models of each released format predict as they did, and models of the current format survive a round trip."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from corpora import annotate_document, make_scored_document
from files import serialize_to_buffer
from softmargin.engine import Feature, Inspection, Model, Project, Recipe
from softmargin.engine.domain import Category, Layer, Split
from softmargin.engine.estimators.sequence.keywords import KeywordMatcher
from softmargin.engine.features import AnalyzedBatch, FeatureUnion
from softmargin.engine.features.registry import FEATURE_TYPES
from softmargin.engine.models.fingerprint import get_fingerprint_scope
from softmargin.engine.serialization.archive import read_archive
from softmargin.engine.serialization.registry import CLASSES_BY_TAG
from stored_formats import NEW_TEXTS, list_stored_types, summarize_predictions

FIXTURE_DIRECTORY = Path(__file__).parents[2] / "fixtures" / "format-1"
EXPECTED_MODELS = json.loads((FIXTURE_DIRECTORY / "models.json").read_bytes())
SYNTHETIC_MODEL_FILES = sorted(Path(__file__).with_name("format-1").glob("*.smodel"))
SYNTHETIC_TEST_DOCUMENTS = [
    annotate_document(make_scored_document(text, score, Split.TEST), Layer.CATEGORIES, [Category(topic)])
    for text, score, topic in [
        ("The chef was kind, and the soup superb!", 5, "food"),
        ("A filthy towel; rude staff.", 1, "pool"),
        ("Okay for the fee, and we didn't swim.", 3, "price"),
    ]
]


@pytest.fixture(scope="module")
def released_project(tmp_path_factory):
    path = shutil.copy(FIXTURE_DIRECTORY / "project.softmargin", tmp_path_factory.mktemp("released"))
    with Project.open(path) as project:
        yield project


@pytest.fixture(scope="module")
def retrained_models(released_project):
    """The released recipes, trained by the current code on the released project."""
    return {
        name: released_project.fit(Recipe.from_json(json.dumps(expected["recipe"])))
        for name, expected in EXPECTED_MODELS.items()
    }


def load_released_model(name):
    return Model.load(FIXTURE_DIRECTORY / f"{name}.smodel")


def predict_fixture_texts(model, project):
    return summarize_predictions(model.predict([*NEW_TEXTS, project.documents["r004"]]))


def assert_same_predictions(actual_rows, expected_rows, tolerance):
    assert len(actual_rows) == len(expected_rows) > 0
    for actual, expected in zip(actual_rows, expected_rows, strict=True):
        assert actual == {field: pytest.approx(value, abs=tolerance) for field, value in expected.items()}


def is_json_subset(subset, superset):
    if isinstance(subset, dict):
        return all(key in superset and is_json_subset(value, superset[key]) for key, value in subset.items())
    return subset == superset


def test_the_fixtures_contain_all_59_types_of_format_1():
    released_types = set(json.loads((FIXTURE_DIRECTORY / "types.json").read_bytes())["types"])
    stored_types = set().union(*(list_stored_types(FIXTURE_DIRECTORY / f"{name}.smodel") for name in EXPECTED_MODELS))
    assert len(released_types) == 59
    assert stored_types == released_types


@pytest.mark.parametrize("name", EXPECTED_MODELS)
def test_a_released_model_predicts_as_before(name, released_project):
    model, expected = load_released_model(name), EXPECTED_MODELS[name]
    tolerance = 0.02 if model.recipe.uses_encoder else 1e-5  # the quantized encoder's output depends on the CPU
    assert model.classes == expected["classes"]
    assert_same_predictions(predict_fixture_texts(model, released_project), expected["predictions"], tolerance)


@pytest.mark.parametrize("name", EXPECTED_MODELS)
def test_a_released_model_matches_its_training_data(name, released_project):
    model = load_released_model(name)
    assert model.fingerprint == EXPECTED_MODELS[name]["fingerprint"]
    with_analysis, _ = get_fingerprint_scope(model.fingerprint)
    assert released_project.compute_fingerprint(model.task.name, with_analysis) == model.fingerprint


def test_the_model_in_the_released_project_can_be_inspected(released_project):
    [entry] = released_project.models.list()
    rows = predict_fixture_texts(released_project.models.load(entry.id), released_project)
    assert_same_predictions(rows, EXPECTED_MODELS["polarity-mapped"]["predictions"], 1e-5)
    assert Inspection.of(released_project, entry.id).view("weights").tables[0].rows


@pytest.mark.parametrize("path", SYNTHETIC_MODEL_FILES, ids=lambda path: path.stem)
def test_a_released_model_reproduces_its_stored_test_predictions(path):
    model = Model.load(path)
    actual, expected = model.predict_labeled(SYNTHETIC_TEST_DOCUMENTS), model.test
    assert len(actual) == len(SYNTHETIC_TEST_DOCUMENTS)
    for column in ("outputs", "predicted", "confidence", "intervals"):
        assert getattr(actual, column) == pytest.approx(getattr(expected, column), abs=1e-5, nan_ok=True)


@pytest.mark.parametrize("name", EXPECTED_MODELS)
def test_a_released_recipe_keeps_its_settings(name, retrained_models):
    model, expected = retrained_models[name], EXPECTED_MODELS[name]
    assert is_json_subset(expected["recipe"], json.loads(model.recipe.to_json()))
    assert model.classes == expected["classes"]


@pytest.mark.parametrize("name", ["polarity-mapped", "score-kernel", "stars-neighbours"])
def test_a_released_recipe_with_fixed_parameters_gives_the_same_outputs(name, retrained_models):
    actual, expected = retrained_models[name], load_released_model(name)
    assert actual.pipeline.features.names == expected.pipeline.features.names
    np.testing.assert_allclose(actual.predict(NEW_TEXTS).outputs, expected.predict(NEW_TEXTS).outputs, atol=0.02)


def test_every_registered_type_survives_a_round_trip_or_is_in_a_released_model(retrained_models, released_project):
    """A new `@serializable` class that no released recipe produces needs a separate round trip here."""
    covered_types = set(json.loads((FIXTURE_DIRECTORY / "types.json").read_bytes())["types"])
    for model in retrained_models.values():
        archive_file = serialize_to_buffer(model)
        actual_rows = predict_fixture_texts(Model.load(archive_file), released_project)
        assert_same_predictions(actual_rows, predict_fixture_texts(model, released_project), 1e-6)
        covered_types |= list_stored_types(archive_file)

    matcher = KeywordMatcher(["Dish"], [["onion soup"]])
    assert read_archive(serialize_to_buffer(matcher)) == matcher
    covered_types |= list_stored_types(serialize_to_buffer(matcher))

    builtin_types = {name for name, cls in CLASSES_BY_TAG.items() if cls.__module__.startswith("softmargin.engine.")}
    instances = AnalyzedBatch.from_texts(NEW_TEXTS * 2)
    for name in FEATURE_TYPES:
        if f"feature type {name}" in builtin_types - covered_types:
            features = [Feature("token_unigrams"), Feature(name)]
            feature_union, expected = FeatureUnion.fit(features, instances, np.arange(len(instances)) % 2)
            archive_file = serialize_to_buffer(feature_union)
            np.testing.assert_allclose(read_archive(archive_file).transform(instances).toarray(), expected.toarray())
            covered_types |= list_stored_types(archive_file)
    assert builtin_types <= covered_types
