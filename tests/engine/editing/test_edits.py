import pytest

from softmargin.engine.domain import Category, Document, Layer, Relation, Scale, Score, Span, Status
from softmargin.engine.editing import edits, score_input
from softmargin.engine.editing.occurrences import find_occurrences, is_selected_by_default

TEXT = "Tim was kind, but it rained all day. We left."
FIRST_CLAUSE, SECOND_CLAUSE, THIRD_CLAUSE = (0, 13), (14, 36), (37, 45)


@pytest.fixture
def review_document():
    clauses = [Span(*FIRST_CLAUSE, "positive"), Span(*SECOND_CLAUSE, "negative"), Span(*THIRD_CLAUSE, "negative")]
    document = edits.apply_proposed_clauses(Document(TEXT), clauses)
    return edits.set_relation(
        edits.set_relation(document, Relation(SECOND_CLAUSE, FIRST_CLAUSE, "contrast")),
        Relation(THIRD_CLAUSE, SECOND_CLAUSE, "cause"),
    )


def get_status(document, layer):
    return document.get_annotation_set(layer).status


def test_labeling_the_last_segment_finishes_the_layer():
    document = edits.apply_proposed_clauses(
        Document(TEXT), [Span(*FIRST_CLAUSE), Span(*SECOND_CLAUSE), Span(*THIRD_CLAUSE)]
    )
    document = edits.label_segments(document, (0, 36), "neutral", Layer.CLAUSES)
    assert get_status(document, Layer.CLAUSES) is Status.STARTED
    assert (
        get_status(edits.label_segments(document, THIRD_CLAUSE, "neutral", Layer.CLAUSES), Layer.CLAUSES)
        is Status.FINISHED
    )


def test_split_keeps_the_label_and_relations_on_the_left_segment_and_reopens_the_layer(review_document):
    edited = edits.split_segment(review_document, 28).normalize_annotations()
    assert edited.clauses[1:3] == (Span(14, 27, "negative"), Span(28, 36))
    assert edited.relations == (Relation((14, 27), FIRST_CLAUSE, "contrast"), Relation(THIRD_CLAUSE, (14, 27), "cause"))
    assert get_status(edited, Layer.CLAUSES) is Status.STARTED
    assert edits.split_segment(review_document, 14) == review_document


def test_split_outside_any_segment_creates_a_segment():
    document = edits.apply_proposed_clauses(Document(TEXT), [Span(*THIRD_CLAUSE)])
    assert edits.split_segment(document, 14).clauses == (Span(*SECOND_CLAUSE), Span(*THIRD_CLAUSE))


def test_merge_keeps_a_common_label_and_external_relations(review_document):
    merged = edits.merge_segments(review_document, (14, 45)).normalize_annotations()
    assert merged.clauses == (Span(*FIRST_CLAUSE, "positive"), Span(14, 45, "negative"))
    assert merged.relations == (Relation((14, 45), FIRST_CLAUSE, "contrast"),)
    assert edits.merge_segments(review_document, (0, 36)).clauses[0] == Span(0, 36)


def test_set_relation_keeps_one_relation_per_direction(review_document):
    edited = edits.set_relation(
        edits.set_relation(review_document, Relation(SECOND_CLAUSE, FIRST_CLAUSE, "cause")),
        Relation(FIRST_CLAUSE, SECOND_CLAUSE, "sequence"),
    )
    assert [relation.label for relation in edited.relations] == ["cause", "cause", "sequence"]


def test_replace_span_updates_relation_endpoints():
    source_span, target_span = Span(0, 3, "PER"), Span(37, 39, "PER")
    document = edits.set_relation(
        edits.add_spans(Document(TEXT), [source_span, target_span], Layer.ENTITIES),
        Relation((0, 3), (37, 39), "x", Layer.ENTITIES),
    )
    assert edits.replace_span(
        document, source_span, Span(0, 7, "PER"), Layer.ENTITIES
    ).normalize_annotations().relations[0].source == (
        0,
        7,
    )


def test_a_score_or_a_single_label_category_finishes_its_layer():
    document = edits.toggle_category(edits.set_score(Document(TEXT), Score(4)), Category("room"), multilabel=False)
    document = edits.toggle_category(document, Category("food"), multilabel=False)
    assert document.categories == ("food",)
    assert get_status(document, Layer.SCORE) is get_status(document, Layer.CATEGORIES) is Status.FINISHED
    assert get_status(edits.set_score(document, None), Layer.SCORE) is Status.UNSEEN


@pytest.mark.parametrize(
    ("scale", "keys", "expected"),
    [
        ("1-5", "34", 4),
        ("1-5", "9", None),
        ("1-5/0.5", "3.5", 3.5),
        ("1-10", "0", 10),
        ("1-10", "30", 10),
        ("0-10", "10", 10),
        ("0-10", "0", 0),
        ("0-100", "75", 75),
        ("10-100", "7", None),
        ("10-100", "70", 70),
        ("-2-2", "1-2", -2),
        ("0-1/0.25", "0.25", 0.25),
        ("0-1/0.25", "1.5", None),
    ],
)
def test_parse_score_key(scale, keys, expected):
    input_buffer = ""
    for key in keys:
        input_buffer, score = score_input.parse_score_key(input_buffer, key, Scale.parse(scale))
    assert score == expected


def test_find_occurrences_matches_whole_words_without_the_label():
    text = "New York, new york, New\nYork, New Yorker, New York Times, New York"
    document = edits.add_spans(Document(text), [Span(0, 8, "LOC"), Span(42, 56, "ORG")], Layer.ENTITIES)
    occurrences = list(find_occurrences([document], "New York", "LOC"))
    assert [(occurrence.offsets[0], is_selected_by_default(occurrence, "New York")) for occurrence in occurrences] == [
        (10, False),
        (20, True),
        (42, False),
        (58, True),
    ]
    assert [occurrence.offsets for occurrence in find_occurrences([Document("我爱北京天安门")], "北京", "LOC")] == [
        (2, 4)
    ]
