"""Reading native and flat JSON records."""

import json

import pytest

from softmargin.engine.domain import Layer, Origin, Status

CLAUSES = [{"start": 0, "end": 2}, {"start": 3, "end": 5, "label": "positive"}]


def make_relation_records(**fields):
    return [{"text": "Oh my", "clauses": CLAUSES, "relations": [{"source": 0, "target": 1, "label": "x"} | fields]}]


def test_absent_layer_is_unseen_and_present_layer_is_finished_by_default(write_file, read_file):
    record = {"text": "Oh my", "entities": [], "clauses": CLAUSES, "unfinished": ["clauses"], "hotel": {"a": 1}}
    [document], _ = read_file(write_file("a.jsonl", [record]))
    statuses = [document.get_annotation_set(layer).status for layer in (Layer.ENTITIES, Layer.CLAUSES, Layer.SCORE)]
    assert statuses == [Status.FINISHED, Status.STARTED, Status.UNSEEN]
    assert [(clause.label, clause.origin) for clause in document.clauses] == [
        (None, Origin.IMPORTED),
        ("positive", Origin.IMPORTED),
    ]
    assert document.metadata == {"hotel": {"a": 1}}


def test_roles_are_assigned_to_keys_that_first_occur_after_the_sample(write_file, read_file):
    records = [{"review": "Bare"}] * 300 + [{"review": "Fine", "stars": 4, "label": 1}]
    documents, notes = read_file(write_file("a.jsonl", records))
    assert (documents[-1].score, documents[-1].categories) == (4, ("1",)) and "“stars”" in notes


def test_nan_is_a_missing_score(write_file, read_file):
    [document], _ = read_file(write_file("a.jsonl", [{"text": "Fine", "score": float("nan")}]))
    assert document.score is None


@pytest.mark.parametrize("indent", [None, 2])
def test_array_larger_than_the_read_buffer(write_file, read_file, indent):
    texts = [f"{index} {'é]' * 500}" for index in range(400)]
    documents, _ = read_file(write_file("a.json", json.dumps([{"text": text} for text in texts], indent=indent)))
    assert [document.text for document in documents] == texts


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        ('[\n{"text": "a"},\n{"text": "b"}\n', "truncated"),
        ('[\n{"text": "a"},\n{"text" "b"}\n]', "line 3"),
        ('{"text": "a"}\n{"title": "b"}\n', "line 2"),
        ('{"text": "a"}\n[1]\n', "line 2"),
        ('{"text": "half \\ud83d"}', "surrogate"),
        (make_relation_records(target=2), "out of range"),
        (make_relation_records(source=-1), "source"),
        (make_relation_records(between="score"), "“between” must be one of"),
        ([{"text": "😀 Oslo!", "entities": [{"start": 3, "end": 7, "label": "L", "text": "Oslo"}]}], "code points"),
        ([{"text": "Fine", "score": True}], "not a valid score"),
        ([{"text": "Fine", "score": float("inf")}], "not a valid score"),
    ],
)
def test_invalid_json_is_rejected(write_file, get_read_error, content, expected_message):
    assert expected_message in get_read_error(write_file("a.json", content))
