"""Scores, stars, polarity and clause sentiment from few labels or none."""

import numpy as np
import pytest
from msgspec.structs import replace

from corpora import annotate_document, make_categorized_document, make_reviews, make_scored_document
from files import read_csv_rows, round_trip_archive
from projects import import_records, write_json_lines
from softmargin.engine.datasets.options import DatasetOptions, Mapping, Range
from softmargin.engine.domain import STARTER_LABELS, Document, Label, Layer, Scale, SoftmarginError, Span, Split
from softmargin.engine.features import Feature
from softmargin.engine.features.sentiment import parse_class_ratings
from softmargin.engine.models.recipe import Recipe
from softmargin.engine.models.required_models import list_required_models
from softmargin.engine.training.train import prepare_training_data, refit_model, train_model

NEGATIVE = "The soup was cold, the waiter was rude and the table was dirty. A horrible evening."
NEUTRAL = "We arrived on Tuesday by train."
POSITIVE = "The pasta was delicious and the staff were wonderful. We loved this excellent place."
TEXTS = [NEGATIVE, NEUTRAL, POSITIVE]
POLARITIES = ["negative", "neutral", "positive"]


def train_on(documents, task, labels=STARTER_LABELS, scale=None, **recipe):
    return train_model(documents, labels, scale or Scale(), Recipe(task, **recipe))


def predict_values(model, texts=TEXTS):
    return [prediction.predicted for prediction in model.predict(texts)]


def make_clause_document(text, label=None):
    return annotate_document(Document(text, text), Layer.CLAUSES, [Span(0, len(text), label)])


def compute_rmse(model):
    return np.sqrt(np.mean((model.test.predicted - model.test.gold) ** 2))


@pytest.mark.parametrize("scale", [Scale(), Scale(0, 100), Scale(-2, 2, 0.5)])
def test_scores_without_labels_follow_the_scale(scale):
    model = train_on([], "score", scale=scale)
    negative, neutral, positive = map(scale.normalize_score, predict_values(model))
    assert 0 <= negative < 0.2 and 0.35 < neutral < 0.65 and 0.8 < positive <= 1
    (prediction,) = model.predict([NEUTRAL])
    assert 0.5 < np.ptp(prediction.interval) / (scale.high - scale.low) < 1
    assert predict_values(round_trip_archive(model)) == predict_values(model)


@pytest.mark.parametrize(
    ("task", "scale", "expected"),
    [
        ("polarity", Scale(), POLARITIES),
        ("polarity", Scale(0, 1, 0.001), POLARITIES),
        ("stars", Scale(), ["1", "3", "5"]),
        ("stars", Scale(-1, 1), ["-1", "0", "1"]),
    ],
)
def test_classes_without_labels_come_from_the_scale(task, scale, expected):
    predictions = list(train_on([], task, scale=scale).predict(TEXTS))
    assert [prediction.predicted for prediction in predictions] == expected
    assert all(0.3 < prediction.confidence < 0.97 for prediction in predictions)


def test_classes_without_labels_follow_the_mapping():
    mapping = Mapping(scale=Scale(0, 10), ranges=(Range(0, 5, "low"), Range(5, 10, "high")))
    model = train_on([], "polarity", dataset=DatasetOptions(mapping))
    assert predict_values(model, [NEGATIVE, POSITIVE]) == ["low", "high"]


def test_polarity_categories_define_the_classes_and_keywords():
    labels = [Label(Layer.CATEGORIES, "POS", keywords=("Tuesday",)), Label(Layer.CATEGORIES, "NEG", keywords=("bus",))]
    model = train_on([make_categorized_document(POSITIVE, ["POS"])], "polarity", labels)
    assert model.pipeline.classes == ["negative", "positive"]
    texts = [*TEXTS, "We arrived by bus."]
    assert predict_values(model, texts) == ["negative", "positive", "positive", "negative"]


@pytest.mark.parametrize("values", [(0, 0.5, 1), (0.1, 0.3, 0.5, 0.7, 0.9)])
def test_clause_labels_are_matched_by_their_values(values):
    labels = [Label(Layer.CLAUSES, f"value {value}", value=value) for value in values]
    predicted = predict_values(train_on([], "clauses", labels), list(map(make_clause_document, TEXTS)))
    assert predicted == [labels[0].name, "value 0.5", labels[-1].name]


def test_clause_keywords_match_whole_phrases_outside_negations():
    labels = [*STARTER_LABELS, Label(Layer.CLAUSES, "request", keywords=("Please send", "refund"))]
    model = round_trip_archive(train_on([], "clauses", labels))
    texts = ["PLEASE SEND the form.", "I want a refund.", "I do not want a refund.", "They refunded it, please", "send"]
    predicted = predict_values(model, list(map(make_clause_document, texts)))
    assert [name == "request" for name in predicted] == [True, True, False, False, False]


def test_clause_labels_without_polarity_get_no_prior():
    labels = [Label(Layer.CLAUSES, "claim"), Label(Layer.CLAUSES, "premise")]
    with pytest.raises(SoftmarginError, match="give some clauses a label"):
        train_on([], "clauses", labels)
    documents = [
        make_clause_document(f"{opening} {topic}", name)
        for topic in ("taxes rise", "we left", "prices fall soon", "nobody voted")
        for opening, name in (("Therefore", "claim"), ("Because", "premise"))
    ]
    assert train_on(documents, "clauses", [*STARTER_LABELS, *labels]).pipeline.classes == ["claim", "premise"]


@pytest.mark.parametrize("scores", [[5], [5] * 50, [5] * 49 + [4], [1, 2, 3, 4, 5], [1, 2, 3, 4, 5] * 10])
def test_few_or_one_sided_labels_do_not_worsen_the_prior(scores):
    test_documents = make_reviews([1, 2, 3, 4, 5] * 20, Split.TEST)
    model = train_on(make_reviews(scores) + test_documents, "score")
    assert compute_rmse(model) < compute_rmse(train_on(test_documents, "score")) * 1.02
    assert len(model.out_of_fold) == len(scores)


@pytest.mark.parametrize("scores", [[5] * 6, [3, 3, 5, 5, 5, 5]])
def test_classes_without_instances_are_still_predicted(scores):
    assert predict_values(train_on(make_reviews(scores), "polarity")) == POLARITIES


def test_labels_overrule_an_unsuitable_prior():
    documents = make_reviews([1, 2, 3, 4, 5] * 10) + make_reviews([1, 2, 3, 4, 5] * 20, Split.TEST)
    inverted = [make_scored_document(document.text, 6 - document.score, document.split) for document in documents]
    assert compute_rmse(train_on(inverted, "score")) < compute_rmse(train_on(inverted, "score", prior=False)) * 1.15


def test_refit_follows_the_labels_from_none_to_many():
    def refit_on(model, count):
        documents = [
            make_scored_document(f"{word} {index} {index * 7}", score)
            for index in range(count)
            for word, score in (("zorp", 1), ("blick", 5))
        ]
        return refit_model(model, prepare_training_data(documents, [], Scale(), model.recipe))

    model = train_on([], "score")
    assert np.ptp(predict_values(model, ["zorp", "blick"])) < 0.1
    for initial_model in (model, train_on(make_reviews([1, 5] * 3), "score")):
        low, high = predict_values(refit_on(initial_model, 30), ["zorp", "blick"])
        assert low < 2 and high > 4


def test_order_of_the_features_does_not_change_the_prior():
    model = train_on(make_reviews([1, 5] * 3), "score")
    reordered = train_model(
        make_reviews([1, 5] * 3), [], Scale(), replace(model.recipe, features=model.recipe.features[::-1])
    )
    assert predict_values(reordered) == pytest.approx(predict_values(model), abs=0.01)


@pytest.mark.parametrize("recipe", [{"preset": "quick"}, {"language": "de"}, {"preset": "best", "language": "fi"}])
def test_recipe_without_a_prior_needs_labels(recipe):
    with pytest.raises(SoftmarginError, match="give some texts a score"):
        train_on([], "score", **recipe)


@pytest.mark.parametrize(("language", "expected"), [("en", "sentiment"), ("es", "sentiment"), ("fi", "MiniLM")])
def test_best_needs_one_model(language, expected):
    (name,) = list_required_models(Recipe("score", "best", language=language))
    assert expected in name


def test_class_names_are_parsed_as_ratings():
    assert parse_class_ratings(["1 star", "3 stars", "2 stars"]).tolist() == [0, 1, 0.5]
    assert parse_class_ratings(["POSITIVE", "Very Negative", "neutral", "very_positive"]).tolist() == [0.75, 0, 0.5, 1]
    with pytest.raises(SoftmarginError, match="this model has LABEL_0, LABEL_1"):
        parse_class_ratings(["LABEL_0", "LABEL_1"])


def test_empty_text_and_empty_keywords_give_neutral_features():
    assert not Feature("lexicon_sentiment").build().fit_transform([""]).any()
    assert Feature("keywords", {"keywords": " ,"}).build().fit_transform(TEXTS).shape == (3, 0)


def test_commands_train_and_predict_without_labels(project, softmargin, tmp_path):
    records = [{"id": str(index), "text": text} for index, text in enumerate(TEXTS)]
    import_records(project, *records)
    model_path, output_path = tmp_path / "model.smodel", tmp_path / "output.csv"
    input_path = write_json_lines(tmp_path / "input.jsonl", records)
    assert softmargin("train", project.path, "--task", "polarity", "-o", model_path).code == 0
    assert softmargin("predict", model_path, input_path, "-o", output_path).code == 0
    assert [row["prediction"] for row in read_csv_rows(output_path)] == POLARITIES


def test_best_rates_spanish_texts_with_the_sentiment_model():
    pytest.importorskip("onnxruntime")
    texts = ["Una película horrible.", "No está mal, pero es normal.", "Una película maravillosa."]
    examples = {"Muy aburrida.": 2, "Pésima.": 1, "Bastante buena.": 4, "Una obra maestra.": 5}
    for documents in ([], [make_scored_document(text, score) for text, score in examples.items()]):
        model = round_trip_archive(train_on(documents, "score", preset="best", language="es"))
        assert predict_values(model, texts) == pytest.approx([1, 3, 5], abs=0.6)
