import numpy as np
import pytest
from scipy import sparse

from softmargin.engine.analysis import Analysis
from softmargin.engine.domain import Scale, Span
from softmargin.engine.features import FEATURE_TYPES, AnalyzedBatch
from softmargin.engine.utils.ragged import SymbolSequences

LABEL_VALUES = {"negative": 0.0, "neutral": 0.5, "positive": 1.0, "mixed": 0.4}
LECTURE_FLOW = "neutral positive positive neutral negative"


def make_annotated_batch(*flows):
    """Return a batch with one text per entry of `flows`, which is a space-separated list of clause labels."""
    clauses = [[Span(3 * index, 3 * index + 2, label) for index, label in enumerate(flow.split())] for flow in flows]
    texts = ["a. " * len(spans) for spans in clauses]
    return AnalyzedBatch(Analysis(texts, clauses=clauses, label_values=LABEL_VALUES))


def extract_features(type_name, texts, y=None, **parameters):
    """Fit the feature type on `texts`, and return one dictionary of values by feature name per text."""
    extractor = FEATURE_TYPES[type_name](**parameters)
    rows = sparse.csr_matrix(extractor.fit_transform(texts, y)).toarray()
    return [dict(zip(extractor.get_feature_names_out(), row, strict=True)) for row in rows]


def get_flow_values(row, length):
    inner_names = [f"local sentiment at position {position} of {length}" for position in range(2, length)]
    return [row[name] for name in ("first local sentiment", *inner_names, "last local sentiment")]


def get_nonzero_names(row):
    return {name for name, value in row.items() if value}


def test_local_sentiment_has_no_duplicate_columns():
    instances = make_annotated_batch(
        LECTURE_FLOW, "positive", "negative mixed positive", "negative negative neutral", "mixed positive"
    )
    rows = extract_features("local_sentiment", instances, length=3)
    columns = [tuple(row[name] for row in rows) for name in rows[0] if "change" not in name]
    assert len(set(columns)) == len(columns)


def test_local_sentiment_matches_the_lecture_example():
    [row] = extract_features("local_sentiment", make_annotated_batch(LECTURE_FLOW), length=9)
    assert [row[f"share of {name} clauses"] for name in ("positive", "neutral", "negative")] == [0.4, 0.4, 0.2]
    assert row["local sentiment change (neutral, positive)"] == 0.25
    assert row["local sentiment change (negative, neutral)"] == 0
    assert [row[f"{prefix} local sentiment"] for prefix in ("average", "first", "last")] == [0.6, 0.5, 0]
    assert get_flow_values(row, 9) == [0.5, 0.75, 1, 1, 1, 0.75, 0.5, 0.25, 0]


@pytest.mark.parametrize("graded", [False, True])
def test_flows_are_interpolated_per_text_from_the_label_values(graded):
    instances = make_annotated_batch("positive", "", "mixed negative")
    flows = [get_flow_values(row, 3) for row in extract_features("local_sentiment", instances, length=3, graded=graded)]
    np.testing.assert_allclose(flows, [[1, 1, 1], [0.5, 0.5, 0.5], [0.4, 0.2, 0]], atol=1e-6)


def test_discourse_relations_match_the_lecture_example(monkeypatch):
    instances = make_annotated_batch(LECTURE_FLOW)
    names = ["background", "elaboration", "contrast", "cause"]
    monkeypatch.setattr(Analysis, "relations", SymbolSequences(names, np.array([0, 1, 1, 2]), np.array([0, 4])))
    assert extract_features("discourse_relations", instances) == [
        {
            "background relations": 0.25,
            "elaboration relations": 0.5,
            "contrast relations": 0.25,
            "background(neutral, positive)": 0.25,
            "elaboration(positive, positive)": 0.25,
            "elaboration(positive, neutral)": 0.25,
            "contrast(neutral, negative)": 0.25,
        }
    ]


def test_flow_patterns_are_the_centroids_of_the_training_flows():
    instances = make_annotated_batch(*["positive negative"] * 3, *["negative"] * 3)
    assert extract_features("flow_patterns", instances, length=3)[0] == {
        "flow pattern (1× positive, 1× neutral, 1× negative)": 1,
        "flow pattern (3× negative)": 0.5,
    }


def test_core_words_are_three_times_as_frequent_in_one_polarity_as_in_every_other():
    texts = ["dirty dirty dirty ok ok room !", "dirty ok room so so so so", "super room ok so so so so"]
    row, *_ = extract_features("core_vocabulary", texts, [1.0, 3.0, 5.0], min_texts=1)
    assert set(row) == {'core word "dirty"', 'core word "super"'}


def test_core_vocabulary_uses_the_scale_and_normalizes_by_class_size():
    instances = AnalyzedBatch(Analysis(["room fine"] * 4 + ["room fine", "room awful"]), Scale(1, 10))
    row, *_ = extract_features("core_vocabulary", instances, [8.0, 8.0, 9.0, 9.0, 10.0, 4.0], min_texts=1)
    assert set(row) == {'core word "fine"', 'core word "awful"'}


def test_core_vocabulary_supports_multilabel_targets():
    row, *_ = extract_features("core_vocabulary", ["wheat news", "oil news"], [[1, 0], [0, 1]], min_texts=1)
    assert set(row) == {'core word "wheat"', 'core word "oil"'}


def test_sentiment_scores_and_words_use_sentiwordnet():
    texts = ["The table was excellent.", "The table was horrible.", "xqzv"]
    positive_row, negative_row, unknown_row = extract_features("sentiment_scores", texts)
    for senses in ("first", "average"):
        positivity, negativity, objectivity = (
            f"SentiWordNet {score} of {senses} senses" for score in ("positivity", "negativity", "objectivity")
        )
        assert positive_row[positivity] > negative_row[positivity]
        assert negative_row[negativity] > positive_row[negativity]
        assert positive_row[positivity] + positive_row[negativity] + positive_row[objectivity] == pytest.approx(1)
        assert unknown_row[objectivity] == 1
    row, *_ = extract_features("sentiment_words", texts, min_texts=1)
    assert set(row) == {'sentiment word "excellent"', 'sentiment word "horrible"'}


def test_opinion_scores_separate_positive_from_negative_texts():
    texts = ["The staff were wonderful.", "The staff were rude."]
    positive_row, negative_row = extract_features("opinion_scores", texts)
    assert positive_row["chance of a positive clause"] > 0.5 > negative_row["chance of a positive clause"]


@pytest.mark.parametrize(
    ("type_name", "feature_name", "expected_frequency"),
    [
        ("pos_unigrams", 'POS unigram "DT"', 2 / 7),
        ("pos_bigrams", 'POS bigram "DT NN"', 1 / 6),
        ("pos_trigrams", 'POS trigram "DT JJ NN"', 1 / 5),
        ("phrase_unigrams", 'phrase unigram "NP"', 2 / 3),
        ("phrase_bigrams", 'phrase bigram "NP VP"', 1 / 2),
        ("phrase_trigrams", 'phrase trigram "NP VP NP"', 1),
    ],
)
def test_tag_and_phrase_ngram_frequencies(type_name, feature_name, expected_frequency):
    [row] = extract_features(type_name, ["The room had a large bed."], min_texts=1, weighting="distribution")
    assert row[feature_name] == pytest.approx(expected_frequency)


def test_function_words_are_the_most_frequent_words():
    row, _ = extract_features("function_words", ["the the a b , , , ,", "the a b a c , ,"], max_features=2)
    assert set(row) == {'function word "the"', 'function word "a"'}


def test_lexical_statistics_count_tokens_clauses_and_sentences():
    analysis = Analysis(["We came, we slept. We left."], clauses=[[Span(0, 8), Span(9, 18), Span(19, 27)]])
    assert extract_features("lexical_statistics", AnalyzedBatch(analysis)) == [
        {
            "tokens per text": 9,
            "clauses per text": 3,
            "sentences per text": 2,
            "tokens per clause": 3,
            "tokens per sentence": 4.5,
            "clauses per sentence": 1.5,
        }
    ]


def test_opening_words_count_the_first_twelve_tokens():
    [row] = extract_features("opening_words", ["Wheat " + "up " * 11 + "later"], min_texts=1, weighting="count")
    assert row == {'opening word "wheat"': 1, 'opening word "up"': 11}


def test_word_shapes_separate_proper_from_common_nouns():
    rows = extract_features("word_shapes", ["Cupertino", "Nairobi", "kitchen"], min_texts=1)
    assert rows[0] == rows[1] != rows[2]


def test_edge_words_are_the_first_two_and_last_two_tokens():
    rows = extract_features("edge_words", ["Because it rained hard", "no", ""], min_texts=1, weighting="count")
    assert list(map(get_nonzero_names, rows)) == [
        {'first word "because"', 'second word "it"', 'last but one word "rained"', 'last word "hard"'},
        {'first word "no"', 'last word "no"'},
        set(),
    ]


def test_pair_instances_expose_their_parts_direction_and_labels():
    person, organization = Span(0, 3, "PER"), Span(13, 18, "ORG")
    pairs = [(person, organization), (organization, person)]
    instances = AnalyzedBatch.from_pairs(["", "Tim works at Apple."], [[], pairs])
    assert instances.texts == ["Tim works at Apple"] * 2
    assert [instances.take([1]).select_part(part).texts for part in ("source", "between", "target")] == [
        ["Apple"],
        [" works at "],
        ["Tim"],
    ]
    _, reversed_row = extract_features("pair_facts", instances)
    assert get_nonzero_names(reversed_row) == {"source comes second", "source is ORG", "target is PER"}


def test_span_neighbors_do_not_cross_text_boundaries():
    instances = AnalyzedBatch.from_spans(["a b", "c"], [[(0, 1), (2, 3)], [(0, 1)]])
    assert [instances.select_part(part).texts for part in ("previous", "text", "next")] == [
        ["", "a", ""],
        ["a", "b", "c"],
        ["b", "", ""],
    ]


def test_opinion_scores_of_a_clause_depend_on_its_document_context():
    texts = ["We had the soup. It was awful.", "We had the soup. It was wonderful."]
    instances = AnalyzedBatch.from_spans(texts, [[(0, 16), (17, len(text))] for text in texts])
    negative_context, positive_context = extract_features("opinion_scores", instances.take([0, 2]))
    assert negative_context["chance of a negative clause"] > positive_context["chance of a negative clause"]
    assert not any(extract_features("opinion_scores", instances.select_part("previous"))[0].values())
