import numpy as np
import pytest

from softmargin.engine.analysis import Analysis
from softmargin.engine.domain import Document, Layer, Scale, Score
from softmargin.engine.models.explanations.attribution import QUICK_SAMPLING, THOROUGH_SAMPLING, explain_predictions
from softmargin.engine.models.explanations.top_phrases import find_top_phrases
from softmargin.engine.models.recipe import Recipe
from softmargin.engine.training.train import train_model

TEXTS = ["Tim was kind, but the room in Paris was dirty. Never again!", "Lovely, lovely stay", "", "zzz 😀"]
DOCUMENTS = [Document(text, str(index)) for index, text in enumerate(TEXTS)]


def pair_with_documents(predictions):
    return [(DOCUMENTS[int(prediction.document)], prediction) for prediction in predictions]


def sort_by_polarity(model, cells):
    """Return the negative and the positive phrases among the explanation `cells` of a negative review."""
    cells_by_column = dict(zip(model.explanation_columns, cells, strict=True))
    columns = ("lowers", "raises") if model.task.name == "score" else ("for", "against")
    return [cells_by_column[column] for column in columns]


@pytest.mark.parametrize("sampling", [THOROUGH_SAMPLING, QUICK_SAMPLING])
@pytest.mark.parametrize(
    ("task", "learner"),
    [("score", None), ("polarity", None), ("polarity", "rbf_svm"), ("polarity", "naive_bayes"), ("relations", None)],
)
def test_contributions_sum_to_the_output(get_inspection, task, learner, sampling):
    model = get_inspection(task, learner).model
    predictions = model.predict(DOCUMENTS)
    expected = predictions.outputs[np.arange(len(predictions)), predictions.predicted if model.classes else 0]
    explanations = explain_predictions(model, pair_with_documents(predictions), sampling)
    assert [explanation.output for explanation in explanations] == pytest.approx(expected, abs=1e-5)


def test_entity_contributions_sum_to_the_score_difference_from_the_outside_tag(get_inspection):
    model = get_inspection("entities").model
    (document, prediction), *_ = pair_with_documents(model.predict(DOCUMENTS[:1]))
    (explanation,) = explain_predictions(model, [(document, prediction)])
    tagger, analysis = model.pipeline.tagger, Analysis([document.text], model.pipeline.analyzers)
    token_indices, scores = tagger.score_candidates(analysis, None)
    (row,) = np.flatnonzero(analysis.tokens.starts[token_indices] == prediction.span[0])
    column = tagger.tags.index(f"U-{prediction.predicted}") - 1
    assert explanation.output == pytest.approx(scores[row, column], abs=1e-3)


@pytest.mark.parametrize(("task", "learner"), [("score", "ridge"), ("polarity", "linear_svm"), ("polarity", "rbf_svm")])
def test_phrases_are_grouped_by_the_sign_of_their_contribution(task, learner):
    opinions = [("very lovely", 5), ("not clean", 1), ("fine staff", 5), ("bad smell", 1)] * 8
    documents = [
        Document(f"Room {index} was {phrase} today", str(index)).with_annotations(Layer.SCORE, [Score(score)])
        for index, (phrase, score) in enumerate(opinions)
    ]
    model = train_model(documents, [], Scale(), Recipe(task, "quick", learner=learner))
    document = Document("It was not clean and had a bad smell, but it was very lovely outside", "0")
    negative, positive = sort_by_polarity(model, *find_top_phrases(model, [(document, *model.predict([document]))]))
    assert "not clean" in negative
    assert "bad smell" in negative
    assert "very lovely" in positive
    assert "lovely" not in negative


@pytest.mark.parametrize("task", ["score", "polarity"])
def test_model_with_clause_sentiment_is_explained_by_clauses(sample_project, task):
    model = sample_project.fit(Recipe(task))
    texts = ["The room was filthy. The staff were rude. The bed was awful. The view was wonderful.", "Awful bed", ""]
    documents = [Document(text, str(index)) for index, text in enumerate(texts)]
    mixed, short, empty = find_top_phrases(model, list(zip(documents, model.predict(documents), strict=True)))
    negative, positive = sort_by_polarity(model, mixed)
    assert set(negative.split(" | ")) == {"The room was filthy", "The staff were rude", "The bed was awful"}
    assert positive == "The view was wonderful"
    assert any(short)
    assert empty == ("", "")


def test_span_explanation_size_is_independent_of_the_text_length(get_inspection):
    model, document = get_inspection("relations").model, Document("It rained, so we stayed in. " * 50, "0")
    pairs = [(document, prediction) for prediction in model.predict([document])]
    explanations = list(explain_predictions(model, pairs))
    assert len(explanations) >= 49
    assert max(len(explanation.word_contributions) for explanation in explanations) < 20
