import subprocess
import sys

import numpy as np
import pytest

from files import round_trip_archive
from softmargin.engine.analysis import Analysis, segment_clauses
from softmargin.engine.analysis.sentiment import SENTIMENT_FEATURE_NAMES
from softmargin.engine.domain import Span

REVIEW = "We arrived on Monday. The staff were very friendly, but the room was not clean."
TEXTS = [REVIEW, "", "房间很好。👍", "We stayed there to see the castle, which was closed.", " \n", "?"]


def collect_results(analysis, text_index):
    """Return the symbols, the clause spans and the numeric results of one text."""
    tokens = slice(*analysis.indptr[text_index : text_index + 2])
    clauses = slice(*analysis.clauses.indptr[text_index : text_index + 2])
    sequences = analysis.tags, analysis.phrase_types, analysis.polarities, analysis.relations
    arrays = (
        analysis.sense_scores[tokens],
        analysis.opinion_scores[tokens],
        analysis.sentiment_features[clauses],
        analysis.sentiment_flow[clauses],
    )
    symbols = [sequence.of(text_index) for sequence in sequences]
    return symbols, analysis.clause_spans()[text_index], np.concatenate(arrays, axis=None)


def assert_results_equal(actual, expected):
    assert actual[:2] == expected[:2]
    np.testing.assert_allclose(actual[2], expected[2], atol=1e-5)


def test_predicts_tags_and_phrases():
    analysis = Analysis(["The old hotel has a pool on the roof."])
    assert analysis.tags.of(0) == ["DT", "JJ", "NN", "VBZ", "DT", "NN", "IN", "DT", "NN", "."]
    assert analysis.phrase_types.of(0) == ["NP", "VP", "NP", "PP", "NP"]
    assert analysis.phrases.sizes.tolist() == [3, 1, 2, 1, 2]


def test_predicts_clauses_and_their_sentiment():
    assert [REVIEW[span.start : span.end] for span in segment_clauses(REVIEW)] == [
        "We arrived on Monday.",
        "The staff were very friendly,",
        "but the room was not clean.",
    ]
    analysis = Analysis([REVIEW])
    assert analysis.polarities.of(0) == ["neutral", "positive", "negative"]
    assert analysis.sentiment_flow.tolist() == [0.5, 1, 0]
    assert analysis.sentiment_features.shape == (3, len(SENTIMENT_FEATURE_NAMES))
    np.testing.assert_allclose(analysis.sentiment_probabilities.sum(axis=1), 1, atol=1e-6)


@pytest.mark.parametrize(
    "expected_clauses",
    [
        ["My husband and I stayed there."],
        ["... - Great view! - :)", "We left."],
        ["It was fine,", "but when we came back,", "the room was cold."],
        ["?! ..."],
        ["Never Again!"],
        ["Disappointing", "I stayed for two nights."],
    ],
)
def test_segmentation_merges_fragments_into_clauses(expected_clauses):
    text = " ".join(expected_clauses)
    assert [text[span.start : span.end] for span in segment_clauses(text)] == expected_clauses


def test_relations_link_adjacent_clauses_within_a_text():
    analysis = Analysis(["We went there to see the castle, which was closed.", "Fine.", "He said that it rained."])
    assert [analysis.relations.of(index) for index in range(3)] == [["purpose", "elaboration"], [], ["attribution"]]
    assert analysis.pair_left_clauses.tolist() == [0, 1, 4]
    assert len(analysis.relations.names) == 14


def test_lexicon_lookup_uses_word_class_and_lemma():
    analysis = Analysis(["She loved the dirty rooms"])
    assert np.isnan(analysis.sense_scores[:, 0]).tolist() == [True, False, True, False, False]
    assert analysis.sense_scores[1, 0] > analysis.sense_scores[1, 1]
    assert analysis.sense_scores[3, 1] > analysis.sense_scores[3, 0]
    assert np.sign(analysis.opinion_scores).tolist() == [[0, 0], [1, 1], [0, 0], [-1, -1], [0, 0]]


def test_results_are_independent_of_batching_and_selection():
    batch = Analysis(TEXTS)
    expected_results = [collect_results(batch, index) for index in range(len(TEXTS))]
    text_indices = [3, 1, 0, 3]
    subset = batch.select_texts(text_indices)
    assert {"tag_ids", "clauses", "sentiment_features", "relation_ids"} <= vars(subset).keys()
    for subset_index, text_index in enumerate(text_indices):
        assert_results_equal(collect_results(subset, subset_index), expected_results[text_index])
    for text, expected in zip(TEXTS, expected_results, strict=True):
        assert_results_equal(collect_results(Analysis([text]), 0), expected)


def test_results_are_independent_of_chunking(monkeypatch):
    texts, clauses = TEXTS * 2, [[Span(0, 10), Span(11, 30)], *[None] * 11]
    unchunked, chunked = Analysis(texts, clauses=clauses), Analysis(texts, clauses=clauses)
    expected_results = [collect_results(unchunked, index) for index in range(len(texts))]
    monkeypatch.setattr("softmargin.engine.analysis.pipeline._TOKENS_PER_CHUNK", 15)
    for index, expected in enumerate(expected_results):
        assert_results_equal(collect_results(chunked, index), expected)
    assert unchunked._attribute_cache and not chunked._attribute_cache


@pytest.mark.parametrize("texts", [[], [""]])
def test_input_without_tokens_gives_empty_results(texts):
    analysis = Analysis(texts)
    results = analysis.phrases, analysis.sentiment_flow, analysis.relations.ids, analysis.sense_scores
    assert list(map(len, results)) == [0, 0, 0, 0]


def test_annotated_clauses_keep_their_offsets():
    annotated_clauses = [Span(1, 6), Span(6, 7), Span(12, 14)]
    analysis = Analysis([REVIEW, "lovely view at", "unmarked"], clauses=[None, annotated_clauses, []])
    assert analysis.clause_spans() == [segment_clauses(REVIEW), annotated_clauses, []]
    assert len(analysis.relations.of(1)) == len(analysis.polarities.of(1)) - 1 == 2


def test_annotated_sentiment_overrides_the_prediction():
    labels = ["awful", "mixed", None]
    clauses = [[Span(*span.offsets, label) for span, label in zip(segment_clauses(REVIEW), labels, strict=True)]]
    analysis = Analysis([REVIEW], clauses=clauses, label_values={"awful": 0.0, "mixed": 0.4})
    assert analysis.sentiment_flow.tolist() == [0, 0.4, 0]
    assert analysis.polarities.of(0) == ["negative", "neutral", "negative"]
    assert Analysis([REVIEW], clauses=clauses).sentiment_flow.tolist() == [0.5, 1, 0]


def test_serialized_components_contain_the_used_models_and_need_no_resource_file(monkeypatch):
    analysis = Analysis([REVIEW])
    expected_tags = analysis.tags.of(0)
    components = round_trip_archive(analysis.components)
    monkeypatch.delattr("softmargin.engine.analysis.components._load_pretrained")
    assert components.pretrained.keys() == {"tags", "senses"}
    assert Analysis([REVIEW], components).tags.of(0) == expected_tags


def test_segmentation_imports_no_slow_library():
    script = """
import sys
from softmargin.engine.analysis import segment_clauses
segment_clauses("It works.")
print(*sys.modules)
"""
    modules = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"sklearn", "scipy", "pandas", "nltk"} & set(modules)
