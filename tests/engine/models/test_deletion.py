"""Deleting an explanation's top words must change the prediction much more than deleting random words."""

import numpy as np
import pytest

from softmargin.engine import Inspection, Recipe
from softmargin.engine.domain import Split

DELETED_WORD_COUNT = 3


def compute_margins(model, texts, class_name):
    outputs = model.predict(texts).outputs
    return outputs[:, model.classes.index(class_name)] - outputs.mean(axis=1)


def delete_spans(text, spans):
    for start, end in sorted(spans, reverse=True):
        text = text[:start] + text[end:]
    return text


@pytest.mark.parametrize("preset", ["quick", "standard", "lecture", "best"])
def test_top_words_move_the_prediction_more_than_random_words(sample_project, preset):
    # `best` is tested on categories, whose pretrained model is small.
    model = sample_project.fit(Recipe("categories" if preset == "best" else "polarity", preset))
    documents = [document for document in sample_project.documents if document.split is Split.TEST][:8]
    rng, top_changes, random_changes = np.random.default_rng(0), [], []
    for text in (" ".join(document.text.split()[:25]) for document in documents):
        class_name = model.classes[model.predict([text]).outputs[0].argmax()]
        words = Inspection(model).view("explanation", {"text": text, "class": class_name}).highlighted_text
        ranked_spans = [(start, end) for start, end, _ in sorted(words.word_contributions, key=lambda word: -word[2])]
        rankings = [ranked_spans, *(rng.permutation(ranked_spans).tolist() for _ in range(5))]
        variants = [delete_spans(text, spans[:DELETED_WORD_COUNT]) for spans in rankings]
        margin, top_margin, *random_margins = compute_margins(model, [text, *variants], class_name)
        top_changes.append(margin - top_margin)
        random_changes.append(margin - np.mean(random_margins))
    assert np.mean(top_changes) > 3 * abs(np.mean(random_changes))


def test_an_opinion_word_outranks_function_words(sample_project):
    inspection = Inspection(sample_project.fit(Recipe("score")))
    text = "The waiter and the manager were rude."
    start, end, effect = min(
        inspection.view("try", {"text": text}).highlighted_text.word_contributions, key=lambda word: word[2]
    )
    assert (text[start:end], effect < 0) == ("rude", True)


def test_similar_texts_are_labeled_training_texts_and_need_the_project(sample_project):
    model_id = sample_project.train(Recipe("score", "quick"))
    document = next(
        document for document in sample_project.documents if document.split is Split.TRAIN and document.score
    )

    def find_tables(inspection):
        tables = inspection.view("try", {"text": f"{document.text} Really."}).tables
        return [table for table in tables if "similar" in table.title]

    (table,) = find_tables(Inspection.of(sample_project, model_id))
    document_ids = [link.options["document"] for link in table.links]
    assert (document_ids[0], table.rows[0][1]) == (document.id, f"{document.score:g}")
    assert {sample_project.documents[document_id].split for document_id in document_ids} == {Split.TRAIN}
    assert not find_tables(Inspection(sample_project.models.load(model_id)))


def test_texts_without_short_clauses_or_with_many_are_explained(sample_project):
    inspection = Inspection(sample_project.fit(Recipe("score")))
    for text in ["😀", "word " * 300, "It was loud. " * 400]:
        assert inspection.view("try", {"text": text}).highlighted_text.text == text[:5000]
