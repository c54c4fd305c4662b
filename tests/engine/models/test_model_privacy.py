"""A model file contains no readable word or n-gram of only one training text, no text id, and no corpus order."""

import json
import re
import zipfile
from io import BytesIO

import numpy as np
import pytest
from msgspec.structs import replace

from corpora import make_entity_document, make_entity_documents, make_reviews, make_scored_document, train_quick_model
from projects import import_records, make_span_records
from softmargin.engine import SAMPLE, DatasetOptions, Feature, Inspection, Model, Project, Recipe
from softmargin.engine.analysis.window_features import WindowVocabulary
from softmargin.engine.datasets.options import Negatives
from softmargin.engine.datasets.tasks import TASKS
from softmargin.engine.domain import Split
from softmargin.engine.models.explanations.attribution import explain_predictions
from softmargin.engine.models.presets import PRESETS
from softmargin.engine.models.recipe import Tuning

# The name is repeated within its text, in several clauses, and the text has an exact copy.
SECRET_CLAUSES = ["Qzjxwyk paid with 4929173650288143 ʘǂǁ,", "but Qzjxwyk was rude ʘǂǁ.", "Qzjxwyk paid the the."]
SECRET_TEXT = " ".join(SECRET_CLAUSES)
SECRETS = ["qzj", "xwyk", "49291", "0288143", "ʘ", "ǁ", "private-id", "private-group"]
SECRET_NGRAM_NAMES = ['"the the"', 'word "the" + word after "the"']
DIGEST_PATTERN = re.compile(r"(?=.*[a-f])([0-9a-f]{16} ?)+")
TWO_FOLDS = DatasetOptions(folds=2)
SINGLETON_FEATURES = tuple(
    Feature(name, {"min_texts": 1}) for name in ("token_unigrams", "token_bigrams", "character_trigrams")
)


def build_secret_record():
    offsets = [(SECRET_TEXT.index(clause), SECRET_TEXT.index(clause) + len(clause)) for clause in SECRET_CLAUSES]
    return {
        "text": SECRET_TEXT,
        "split": "train",
        "group": "private-group",
        "score": 1,
        "categories": ["service"],
        "entities": make_span_records((0, 7, "PER"), (offsets[2][0], offsets[2][0] + 7, "PER")),
        "clauses": make_span_records(*((start, end, "negative") for start, end in offsets)),
        "relations": [{"source": index, "target": index + 1, "label": "contrast"} for index in (0, 1)],
    }


@pytest.fixture(scope="module")
def secret_project(tmp_path_factory):
    records = [json.loads(line) for line in SAMPLE.read_text("utf-8").splitlines()]
    records = [record for record in records if record.get("relations")][:50] + [build_secret_record()] * 2
    with Project.create(tmp_path_factory.mktemp("privacy") / "secret.softmargin") as project:
        import_records(project, *(record | {"id": f"private-id-{index}"} for index, record in enumerate(records)))
        assert [len(document.relations) for document in project.documents if document.text == SECRET_TEXT] == [2, 2]
        yield project


def list_strings(value):
    if isinstance(value, dict):
        value = [*value, *value.values()]
    if isinstance(value, list):
        return [string for item in value for string in list_strings(item)]
    return [value] if isinstance(value, str) else []


def find_secrets(path):
    """Search the JSON strings, except text digests, and the bytes of all arrays."""
    with zipfile.ZipFile(path) as archive:
        strings = list_strings(json.loads(archive.read("contents.json")))
        arrays = [np.load(BytesIO(archive.read(name))) for name in archive.namelist() if name.endswith(".npy")]
    strings += [string for array in arrays if array.dtype.kind == "U" for string in array.ravel().tolist()]
    text = "\n".join(string for string in strings if not DIGEST_PATTERN.fullmatch(string)).lower()
    array_bytes = b"".join(array.tobytes() for array in arrays)
    encoded_secrets = [
        secret.encode(codec) for secret in SECRETS if len(secret) > 4 for codec in ("utf-8", "utf-32-le")
    ]
    array_matches = [secret for secret in encoded_secrets if secret in array_bytes]
    return [secret for secret in SECRETS if secret in text] + array_matches


def assert_private(project, recipe, path):
    project.models.export(project.train(recipe), path)
    assert find_secrets(path) == []
    model = Model.load(path)
    if weights := model.get_weights():
        assert [name for name in weights.feature_names if any(ngram in name for ngram in SECRET_NGRAM_NAMES)] == []
    return model


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("task", TASKS)
def test_no_preset_stores_a_singleton_or_an_id(secret_project, task, preset, tmp_path):
    tuning = Tuning({"epochs": (50,)} if task == "score" else {"C": (0.1,)}, refine=False)
    assert_private(secret_project, Recipe(task, preset, TWO_FOLDS, tuning=tuning), tmp_path / "model.smodel")


@pytest.mark.parametrize(
    "recipe",
    [
        Recipe("polarity", "quick", TWO_FOLDS, SINGLETON_FEATURES),
        Recipe("clauses", "quick", TWO_FOLDS, SINGLETON_FEATURES, learner="nearest_neighbours"),
        Recipe("entities", "quick", DatasetOptions(folds=2, negatives=Negatives.NOUN_PHRASES)),
    ],
    ids=lambda recipe: recipe.task,
)
def test_min_texts_of_1_stores_no_singleton(secret_project, recipe, tmp_path):
    assert_private(secret_project, recipe, tmp_path / "model.smodel")


def test_adapted_analyzers_store_no_singleton_and_sorted_values(secret_project, tmp_path):
    recipe = Recipe("polarity", "quick", TWO_FOLDS, (Feature("discourse_relations"),))
    adapted = assert_private(secret_project, recipe, tmp_path / "model.smodel").pipeline.analyzers.adapted["relations"]
    assert list(adapted.fold_by_text_hash) == sorted(adapted.fold_by_text_hash)
    assert all(values == sorted(values) for values in adapted.model.vocabulary.values.values())


def test_the_scan_finds_secrets_where_singletons_are_not_hashed(secret_project, tmp_path, monkeypatch):
    fit_vocabulary = WindowVocabulary.fit
    monkeypatch.setattr(
        WindowVocabulary, "fit", lambda *arguments: fit_vocabulary(*arguments[:4], hash_singletons=False)
    )
    monkeypatch.setattr("softmargin.engine.models.model.Model._anonymize_model", lambda model: model)
    secret_project.fit(Recipe("entities", "quick", TWO_FOLDS)).save(tmp_path / "model.smodel")
    assert {"qzj", "49291", "private-id"} <= set(find_secrets(tmp_path / "model.smodel"))


def save_and_load(model, tmp_path):
    model.save(tmp_path / "model.smodel")
    return Model.load(tmp_path / "model.smodel")


def assert_unrelated_to_corpus_order(corpus_indices):
    assert len(corpus_indices) > 50
    assert abs(np.corrcoef(corpus_indices, np.arange(len(corpus_indices)))[0, 1]) < 0.35


@pytest.mark.parametrize(
    ("learner", "vector_field"), [("rbf_svm", "support_vectors"), ("nearest_neighbours", "training_vectors")]
)
def test_stored_vectors_and_predictions_are_not_in_corpus_order(learner, vector_field, tmp_path):
    scores = sorted([1, 3, 5] * 40)
    documents = make_reviews(scores, noise=0.6) + make_reviews(scores, Split.TEST)
    model = save_and_load(train_quick_model(documents, learner=learner), tmp_path)
    matrix = model.pipeline.transform(model.get_labeled_instances(documents[: len(scores)]))
    stored_vectors = getattr(model.pipeline.predictor, vector_field)
    assert_unrelated_to_corpus_order(stored_vectors.compute_dot_products(matrix).argmax(axis=0))
    assert_unrelated_to_corpus_order(model.out_of_fold.gold)
    assert_unrelated_to_corpus_order(model.test.gold)


def test_saving_keeps_each_result_with_its_text(tmp_path):
    documents = make_reviews([1, 3, 5] * 20, noise=0.5)
    original = train_quick_model(documents, learner="linear_svm")
    loaded = save_and_load(original, tmp_path)
    original_order, loaded_order = (
        np.argsort(original.training_index.text_indices),
        np.argsort(loaded.training_index.text_indices),
    )
    assert loaded.summary == original.summary
    np.testing.assert_array_equal(
        loaded.out_of_fold.outputs[loaded_order], original.out_of_fold.outputs[original_order]
    )
    np.testing.assert_array_equal(loaded.support.margins[loaded_order], original.support.margins[original_order])
    np.testing.assert_array_equal(
        loaded.training_index.text_indices[loaded.support.rows],
        original.training_index.text_indices[original.support.rows],
    )


def test_hashed_word_determines_a_prediction(tmp_path):
    documents = [*make_reviews([1, 5] * 10), make_scored_document("qzjxwyk", 1), make_scored_document("vbnmplq", 5)]
    model = save_and_load(train_quick_model(documents, features=SINGLETON_FEATURES[:1], learner="linear_svm"), tmp_path)
    assert [row.predicted for row in model.predict(["qzjxwyk .", "vbnmplq ."])] == ["negative", "positive"]


def test_entity_of_one_text_is_predicted_and_explained_by_name(tmp_path):
    secret = make_entity_document("It rained , and qzjxwyk left . Then qzjxwyk came .", {"qzjxwyk": "PER"})
    model = save_and_load(train_quick_model([*make_entity_documents(30), secret], "entities", None), tmp_path)
    document = replace(secret, annotation_sets=())
    prediction = next(iter(model.predict([document])))
    [explanation] = explain_predictions(model, [(document, prediction)])
    assert (prediction.span, prediction.predicted) == ((16, 23), "PER")
    assert 'first 3 "qzj"' in [explanation.feature_names[column] for column in explanation.other_feature_indices]
    vocabulary = model.pipeline.tagger.model.vocabulary
    assert all(values == sorted(values) for values in vocabulary.values.values())


@pytest.mark.parametrize(
    "recipe",
    [
        Recipe("entities", "quick", TWO_FOLDS),
        Recipe("entities", "quick", DatasetOptions(folds=2, negatives=Negatives.NOUN_PHRASES)),
        Recipe("clauses", "quick", TWO_FOLDS),
    ],
    ids=["sequence", "candidates", "clauses"],
)
def test_inspect_names_hashed_features_only_with_the_project(secret_project, recipe):
    inspection = Inspection.of(secret_project, secret_project.train(recipe))
    options = {"search": '"qzjxwyk"'}
    name = inspection.view("weights", options).tables[0].rows[0][0]
    assert inspection.view("occurrences", {"feature": name}).tables[0].rows
    assert not Inspection(inspection.model).view("weights", options).tables
