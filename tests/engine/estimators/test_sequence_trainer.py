import random

import numpy as np
import pytest
from msgspec.structs import replace

from files import round_trip_archive
from softmargin.engine.analysis import Analysis
from softmargin.engine.analysis.tokenizer import tokenize
from softmargin.engine.domain import AnnotationSet, Cancelled, Layer, Progress, SoftmarginError, Span, Status
from softmargin.engine.estimators.sequence.decoding import list_tag_names
from softmargin.engine.estimators.sequence.targets import TokenTargets
from softmargin.engine.estimators.sequence.trainer import fit_tagger

UNSEEN_TEXT = "Then Zora Quill moved to Narnia for good."
EXPECTED_ENTITIES = [("Zora Quill", "PER"), ("Narnia", "LOC")]


def make_annotation_set(*spans, status=Status.FINISHED):
    return AnnotationSet(Layer.ENTITIES, tuple(Span(*span) for span in spans), status)


def make_corpus(text_count):
    rng, texts, annotation_sets = random.Random(0), [], []

    def generate_name():
        return "".join(rng.choices("aeioubdklmnrst", k=5)).title()

    for _ in range(text_count):
        person, location = " ".join(generate_name() for _ in range(rng.randint(1, 3))), generate_name()
        text = f"{rng.choice(['Then', 'Today'])} {person} {rng.choice(['moved', 'went'])} to {location} for good."
        texts.append(text)
        entities = (person, "PER"), (location, "LOC")
        spans = [(text.index(name), text.index(name) + len(name), label) for name, label in entities]
        annotation_sets.append(make_annotation_set(*spans))
    return Analysis(texts), annotation_sets


def predict_entities(text, tagger, *vectors):
    spans = tagger.predict_spans(Analysis([text]), vectors)
    return [(text[start:end], tagger.labels[label]) for _, start, end, label, _ in zip(*spans, strict=True)]


def fit_small_tagger(*args, **kwargs):
    return fit_tagger(*args, token_budget=3000, **kwargs)


@pytest.fixture(scope="module")
def fit_result():
    return fit_small_tagger(*make_corpus(60), np.arange(60) % 4 == 0)


def test_tagger_recognizes_unseen_names(fit_result):
    tagger = fit_result.tagger
    assert predict_entities(UNSEEN_TEXT, tagger) == EXPECTED_ENTITIES
    assert predict_entities("", tagger) == predict_entities("for good", tagger) == []
    assert all(0.5 < confidence < 1 for confidence in tagger.predict_spans(Analysis([UNSEEN_TEXT])).confidences)


def test_tuning_reports_its_trials_and_the_held_out_spans(fit_result):
    assert {(cost, bias): score for cost, bias, score in fit_result.trials}[fit_result.cost, fit_result.bias] == 1
    assert fit_result.held_out_spans.text_indices.tolist() == np.repeat(np.arange(0, 60, 4), 2).tolist()


def test_weights_correspond_to_feature_names(fit_result):
    tagger = fit_result.tagger
    weights = tagger.weights[tagger.get_feature_names().index('word before "to"')]
    assert tagger.tags[weights.argmax()] == "U-LOC"


def test_serialization_preserves_predictions(fit_result):
    expected = fit_result.tagger.predict_spans(Analysis([UNSEEN_TEXT]))
    actual = round_trip_archive(fit_result.tagger).predict_spans(Analysis([UNSEEN_TEXT]))
    np.testing.assert_array_equal(actual, expected)


def test_held_out_labels_do_not_affect_the_weights_without_refit():
    (analysis, correct_sets), held_out = make_corpus(20), np.arange(20) < 5
    mislabeled_sets = [make_annotation_set((0, 4, "LOC"))] * 5 + correct_sets[5:]
    expected, actual = (
        fit_small_tagger(analysis, annotation_sets, held_out, costs=[0.1], refit=False).tagger.weights
        for annotation_sets in (correct_sets, mislabeled_sets)
    )
    np.testing.assert_array_equal(actual, expected)


def test_overlapping_and_misaligned_spans_are_counted():
    tokens = tokenize(["Bank of Rome branch, Londoners"])
    spans = (8, 12, "LOC"), (0, 12, "ORG"), (8, 19, "LOC"), (21, 27, "LOC"), (20, 21, "LOC")
    targets = TokenTargets.from_annotations(tokens, [make_annotation_set(*spans)])
    tags = np.take(list_tag_names(targets.labels), targets.tags).tolist()
    assert tags == ["B-ORG", "I-ORG", "L-ORG", "O", "O", "U-LOC"]
    assert targets.supervised_mask.tolist() == [True, True, True, False, True, True]
    assert (targets.overlap_count, targets.misaligned_count) == (2, 2)


@pytest.mark.parametrize(
    ("get_changes", "expected"),
    [
        (lambda person: {}, EXPECTED_ENTITIES[:1]),
        (lambda person: {"status": Status.STARTED}, EXPECTED_ENTITIES),
        (lambda person: {"labels_added_later": frozenset({"LOC"})}, EXPECTED_ENTITIES),
        (lambda person: {"disputed_ranges": ((person.end + 9, 99),)}, EXPECTED_ENTITIES),
    ],
    ids=["finished", "unfinished", "label added later", "disputed"],
)
def test_only_exhaustively_annotated_tokens_are_negatives(get_changes, expected):
    analysis, annotation_sets = make_corpus(80)
    for index in range(12, 80):
        person, _location = annotation_sets[index].annotations
        annotation_sets[index] = replace(annotation_sets[index], annotations=(person,), **get_changes(person))
    assert predict_entities(UNSEEN_TEXT, fit_small_tagger(analysis, annotation_sets).tagger) == expected


def test_tokens_with_zero_weight_are_ignored():
    analysis, annotation_sets = make_corpus(60)
    annotation_sets[15:] = [make_annotation_set()] * 45
    tagger = fit_small_tagger(analysis, annotation_sets, weights=analysis.tokens.text_indices < 15).tagger
    assert predict_entities(UNSEEN_TEXT, tagger) == EXPECTED_ENTITIES


def test_token_vectors_disambiguate_identical_texts():
    entity_indices = np.arange(40) % 3
    annotation_sets = [make_annotation_set((2 * index, 2 * index + 1, "X")) for index in entity_indices]
    vectors = np.eye(2)[np.eye(3, dtype=int)[entity_indices].ravel()]
    tagger = fit_small_tagger(Analysis(["a b c"] * 40), annotation_sets, vectors=vectors).tagger
    for index, word in enumerate("abc"):
        assert predict_entities("a b c", tagger, np.eye(2)[np.eye(3, dtype=int)[index]]) == [(word, "X")]


@pytest.mark.parametrize(
    "annotation_set", [make_annotation_set(), make_annotation_set((0, 3, "PER"), status=Status.STARTED)]
)
def test_training_requires_an_entity_and_a_finished_text(annotation_set):
    with pytest.raises(SoftmarginError, match="finish"):
        fit_small_tagger(Analysis(["Tim left"]), [annotation_set])


def test_training_can_be_cancelled():
    with pytest.raises(Cancelled):
        fit_small_tagger(*make_corpus(5), progress=Progress(cancelled=lambda: True))
