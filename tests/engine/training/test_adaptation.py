import random

import numpy as np
import pytest
from msgspec.structs import replace

from corpora import annotate_document, make_reviews
from files import round_trip_archive
from softmargin.engine.analysis import Analysis
from softmargin.engine.analysis.cross_fitting import hash_text
from softmargin.engine.domain import Document, Layer, Relation, Span, Split
from softmargin.engine.training.analyzers import adaptation
from softmargin.engine.training.analyzers.adaptation import fit_adapted_analyzers

CLAUSE_VALUES = {"bad": 0.0, "good": 1.0}
LABELS_BY_WORD = {"zorp": "good", "blick": "bad"}  # Neither word is in the pretrained model's vocabulary.


def make_review(index, first_word, second_word):
    left, right = f"Room {index} was {first_word}.", f"It felt {second_word}."
    text = f"{left} {right}"
    clauses = (
        Span(0, len(left), LABELS_BY_WORD[first_word]),
        Span(len(left) + 1, len(text), LABELS_BY_WORD[second_word]),
    )
    relation = Relation(clauses[1].offsets, clauses[0].offsets, "praise" if second_word == "zorp" else "blame")
    document = Document(text, split=Split.TRAIN).with_annotations(Layer.CLAUSES, clauses)
    return document.with_annotations(Layer.RELATIONS, [relation])


@pytest.fixture(scope="module")
def documents():
    rng = random.Random(0)
    return [make_review(index, *rng.choices(list(LABELS_BY_WORD), k=2)) for index in range(100)]


@pytest.fixture(scope="module")
def adapted_analyzers(documents):
    return fit_adapted_analyzers(documents, CLAUSE_VALUES)


def test_adapted_analyzers_learn_new_words_and_survive_serialization(adapted_analyzers):
    text = make_review(777, "zorp", "blick").text
    analysis = Analysis([text], round_trip_archive(adapted_analyzers))
    assert analysis.polarities.of(0) == ["positive", "negative"] != Analysis([text]).polarities.of(0)
    assert analysis.relations.of(0) == ["blame"]


def test_labels_of_a_text_do_not_leak_into_its_analysis(documents, adapted_analyzers):
    first, *others = documents
    flipped_clauses = [replace(span, label="bad" if span.label == "good" else "good") for span in first.clauses]
    refitted = fit_adapted_analyzers([first.with_annotations(Layer.CLAUSES, flipped_clauses), *others], CLAUSE_VALUES)
    before, after = (
        Analysis([first.text, "It was zorp."], analyzers).sentiment_probabilities
        for analyzers in (adapted_analyzers, refitted)
    )
    np.testing.assert_array_equal(before[:2], after[:2])
    assert not np.array_equal(before[2], after[2])


def test_test_split_labels_do_not_count_toward_the_minimum(documents):
    test_documents = [replace(document, split=Split.TEST) for document in documents]
    assert not fit_adapted_analyzers(documents[:20] + test_documents, CLAUSE_VALUES).adapted


def test_documents_are_sampled_above_the_maximum_clause_count(documents, monkeypatch):
    monkeypatch.setattr(adaptation, "_MAX_CLAUSE_COUNT", 150)
    assert len(fit_adapted_analyzers(documents, CLAUSE_VALUES).adapted["sentiment"].fold_by_text_hash) == 75


def test_near_duplicates_share_a_fold():
    originals = [
        annotate_document(replace(document, text=f"{word} {document.id}"), Layer.CLAUSES, [Span(0, 4, word)])
        for document, word in zip(make_reviews([3] * 60), ["zorp", "blik"] * 30, strict=True)
    ]
    copies = [replace(document, text=f"{document.text}!") for document in originals]
    model = fit_adapted_analyzers(originals + copies, {"zorp": 1.0, "blik": 0.0}).adapted["sentiment"]
    original_folds, copy_folds = (
        [model.fold_by_text_hash[hash_text(document.text)] for document in subset] for subset in (originals, copies)
    )
    assert original_folds == copy_folds and len(set(original_folds)) == 5
