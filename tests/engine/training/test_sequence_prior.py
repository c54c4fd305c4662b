"""Entity recognition from keywords and from the default pretrained tagger, with no annotations and with few."""

import json
from pathlib import Path

import numpy as np
import pytest
from msgspec import structs

from corpora import make_entity_document, make_entity_documents
from files import read_csv_rows
from softmargin.engine.analysis import token_chunks
from softmargin.engine.datasets.instances import Instance
from softmargin.engine.domain import Document, Label, Layer, Scale, SoftmarginError
from softmargin.engine.estimators.sequence import vectorizer
from softmargin.engine.estimators.sequence.prior import build_prior
from softmargin.engine.models.model import Model
from softmargin.engine.models.recipe import Recipe
from softmargin.engine.models.renaming import rename_labels
from softmargin.engine.training import sequence_prior_trainer
from softmargin.engine.training.train import prepare_training_data, preview_training, refit_model, train_model

STANDARD, BEST = Recipe("entities"), Recipe("entities", "best")
TEXT = "Angela Brown ate onion soup in New York. She works for Siemens."


def make_label(name, *keywords, description=""):
    return Label(Layer.ENTITIES, name, description=description, keywords=keywords)


DISH = make_label("Dish", "soup", "onion soup", "BLT")
LABELS = [make_label("Person"), make_label("Place"), DISH]
TEXT_ENTITIES = [("Angela Brown", "Person"), ("onion soup", "Dish"), ("New York", "Place")]


def predict_entities(model, text):
    return [(text[slice(*prediction.span)], prediction.predicted) for prediction in model.predict([text])]


@pytest.fixture(scope="module")
def zero_shot_model():
    return train_model([], LABELS, Scale(), BEST)


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (
            [make_label("misc"), make_label("ORGANISATION"), make_label("person_name")],
            ["misc", "ORGANISATION", "person_name"],
        ),
        ([make_label("Company"), make_label("Organization")], [None, "Organization", None]),
        (
            [make_label("Who", description="The name of a person."), make_label("Firm", "company")],
            [None, "Firm", "Who"],
        ),
        ([make_label("Job", description="What a person does"), make_label("Site", "company", "plant")], [None] * 3),
    ],
)
def test_labels_match_types_only_by_synonyms(labels, expected):
    assert build_prior(labels, ["MISC", "ORG", "PER"])[0].type_labels == expected


def test_annotated_label_takes_precedence():
    assert build_prior([make_label("PER"), make_label("People")], ["PER"], {"People"})[0].type_labels == ["People"]


def test_keyword_that_names_the_type_is_not_matched():
    assert build_prior([make_label("Firm", "company")], ["ORG"])[1] is None


def test_keywords_match_longest_whole_word_phrases():
    model = train_model([], LABELS, Scale(), STANDARD)
    entities = predict_entities(model, "Onion  Soup, soups, a blt, a BLT and soup soup. An onion")
    assert entities == [(phrase, "Dish") for phrase in ("Onion  Soup", "BLT", "soup", "soup")]
    assert not model.predict(["onion", "", "cake"])
    assert any("“Person”, “Place”" in note for note in model.notes)


@pytest.mark.parametrize("recipe", [STANDARD, BEST])
def test_missing_prior_error_asks_for_keywords(recipe, zero_shot_model):
    labels = [make_label("Dish")]
    assert "keywords" in preview_training([], labels, Scale(), recipe).validation_error
    with pytest.raises(SoftmarginError, match="keywords"):
        train_model([], labels, Scale(), recipe)


def test_standard_without_keywords_equals_supervised_model():
    documents = make_entity_documents(12)
    models = [train_model(documents, [], Scale(), Recipe("entities", prior=prior)) for prior in (True, False)]
    np.testing.assert_array_equal(*(model.get_weights().values for model in models))


def test_keywords_remain_after_training_on_other_labels():
    model = train_model(make_entity_documents(12), [DISH], Scale(), STANDARD)
    assert predict_entities(model, "Omar works in Oslo as a soup cook.") == [
        ("Omar", "PER"),
        ("Oslo", "LOC"),
        ("soup", "Dish"),
    ]


def test_zero_shot_model_predicts_matching_types_and_keywords(zero_shot_model, tmp_path):
    zero_shot_model.save(tmp_path / "model")
    model = Model.load(tmp_path / "model")
    assert predict_entities(model, TEXT) == TEXT_ENTITIES
    assert all(0.5 < prediction.confidence < 0.99 for prediction in model.predict([TEXT]))


def test_weights_name_the_prior_under_renamed_labels(zero_shot_model):
    weights = rename_labels(zero_shot_model, {Layer.ENTITIES: {"Dish": "Food"}}).get_weights()
    for tag, expected in (("U-Person", "pretrained tag U-PER"), ("B-Food", "keyword tag B-Food")):
        assert weights.feature_names[weights.values[weights.output_names.index(tag)].argmax()] == expected


def test_predictions_do_not_depend_on_chunk_size(zero_shot_model, monkeypatch):
    texts = [TEXT, "", f"{TEXT}\n{TEXT}"]
    expected = zero_shot_model.predict(texts)
    monkeypatch.setattr(token_chunks, "TOKENS_PER_CHUNK", 3)
    predictions = zero_shot_model.predict(texts)
    np.testing.assert_array_equal(predictions.spans, expected.spans)
    np.testing.assert_allclose(predictions.confidence, expected.confidence, atol=1e-5)


FEW_SHOT_DOCUMENTS = [
    make_entity_document("Tom Hill plays the violin.", {"Tom Hill": "Person", "violin": "Instrument"}),
    make_entity_document("She bought a guitar last week.", {"guitar": "Instrument"}),
    make_entity_document("The piano was out of tune.", {"piano": "Instrument"}),
    make_entity_document("It rained all day.", {}),
    make_entity_document("Nobody heard the trumpet.", {"trumpet": "Instrument"}),
]


@pytest.mark.parametrize("max_in_memory_count", [0, 10**9])
def test_few_annotations_add_a_label_and_keep_the_prior(max_in_memory_count, monkeypatch):
    monkeypatch.setattr(vectorizer, "_MAX_IN_MEMORY_VALUE_COUNT", max_in_memory_count)
    model = train_model(FEW_SHOT_DOCUMENTS, LABELS, Scale(), BEST)
    assert set(predict_entities(model, TEXT)) >= set(TEXT_ENTITIES)
    assert predict_entities(model, "He plays the guitar.") == [("guitar", "Instrument")]


def test_refit_reads_new_annotations_and_keywords(zero_shot_model):
    labels = [*LABELS[:2], structs.replace(DISH, keywords=("soup",))]
    model = refit_model(zero_shot_model, prepare_training_data(FEW_SHOT_DOCUMENTS, labels, Scale(), BEST))
    assert ("soup", "Dish") in predict_entities(model, TEXT)
    assert predict_entities(model, "He plays the guitar.") == [("guitar", "Instrument")]


def test_large_corpus_is_sampled(monkeypatch):
    monkeypatch.setattr(sequence_prior_trainer, "MAX_CHARACTER_COUNT", 110)
    model = train_model(FEW_SHOT_DOCUMENTS, LABELS, Scale(), BEST)
    assert any("4 of 5 texts" in note for note in model.notes)


def test_feature_matches_locate_keywords(zero_shot_model):
    column = zero_shot_model.get_weights().feature_names.index("keyword tag B-Dish")
    matches = zero_shot_model.pipeline.find_feature_matches([Instance(Document(TEXT, "1"))], column)
    assert [TEXT[slice(*match.offsets)] for match in matches] == ["onion"]


def test_model_without_token_head_has_keywords_as_its_only_prior():
    directory = Path(__file__).parents[1] / "analysis/embeddings/reference/bert-sequences"
    model = train_model([], LABELS, Scale(), Recipe("entities", "best", model=str(directory)))
    assert predict_entities(model, TEXT) == [("onion soup", "Dish")]


@pytest.mark.parametrize(("preset", "expected"), [("standard", ["Dish"]), ("best", ["Person", "Dish"])])
def test_commands_train_and_predict_without_annotations(preset, expected, softmargin, tmp_path):
    texts, codebook, project, model, output = (
        tmp_path / name for name in ("texts.jsonl", "codebook.csv", "p.softmargin", "m.smodel", "out.csv")
    )
    texts.write_text(json.dumps({"text": TEXT}))
    codebook.write_text("layer,name,keywords\nentities,Person,\nentities,Dish,onion soup\n")
    for arguments in (
        ("import", project, texts),
        ("labels", project, codebook),
        ("train", project, "--task", "entities", "--preset", preset, "-o", model),
        ("predict", model, texts, "-o", output, "--explain"),
    ):
        outcome = softmargin(*arguments)
        assert outcome.code == 0, outcome
    assert [row["prediction"] for row in read_csv_rows(output)] == expected
