"""Reading the formats of other annotation tools."""

import json
from pathlib import Path

import pytest

from softmargin.engine.domain import Layer, Status
from softmargin.engine.formats import OffsetUnit

INPUT_DIRECTORY = Path(__file__).parent / "inputs"
TEXT = "😀 Ada left Oslo today"
EXPECTED_ENTITIES = [("Ada", "PER"), ("Oslo", "LOC")]
EXPECTED_RELATIONS = [("Ada", "left", "Oslo")]


def list_relations(document):
    return [
        (document.text[slice(*relation.source)], relation.label, document.text[slice(*relation.target)])
        for relation in document.relations
    ]


def make_label_studio_region(region_id, start, end, quote, label):
    return {"id": region_id, "type": "labels", "value": {"start": start, "end": end, "text": quote, "labels": [label]}}


@pytest.mark.parametrize(
    "record",
    [
        {"text": TEXT, "label": [[3, 6, "PER"], [12, 16, "LOC"]]},
        {"text": TEXT, "labels": [[2, 5, "PER"], [11, 15, "LOC"]]},  # Uploaded with code point offsets.
        {"data": TEXT, "entities": [[3, 6, "PER"], [12, 16, "LOC"]], "cats": ["travel"]},
    ],
)
def test_doccano_spans(write_file, read_file, list_entities, record):
    [document], _ = read_file(write_file("a.jsonl", [record]))
    assert list_entities(document) == EXPECTED_ENTITIES


def test_doccano_grapheme_offsets(write_file, read_file, list_entities):
    path = write_file("a.jsonl", [{"text": "👩‍🍳 Ada", "label": [[2, 5, "PER"]]}])
    [document], _ = read_file(path, offsets=OffsetUnit.GRAPHEMES)
    assert list_entities(document) == [("Ada", "PER")]


def test_doccano_empty_lists_are_finished_only_with_empty_is_finished(write_file, read_file):
    path = write_file("a.jsonl", [{"text": "Untouched", "label": []}, {"text": "Ada", "label": [[0, 3, "PER"]]}])
    [document, _], notes = read_file(path)
    [annotation_set] = document.annotation_sets
    assert (annotation_set.layer, annotation_set.status) == (Layer.ENTITIES, Status.UNSEEN)
    assert "1 text without entities" in notes
    [document, _], _ = read_file(path, empty_is_finished=True)
    assert document.get_annotation_set(Layer.ENTITIES).is_finished


def test_doccano_user_files_become_annotators(write_file, project, tmp_path):
    for name, spans in {"ann": [[3, 6, "PER"]], "bob": [[3, 6, "LOC"]]}.items():
        write_file(f"team/{name}.jsonl", [{"id": 1, "text": TEXT, "label": spans}])
    summary = project.import_files(tmp_path / "team")
    labels = {
        name: project.documents["1"].select_annotator(name).entities[0].label for name in project.team.list_annotators()
    }
    assert labels == {"ann": "PER", "bob": "LOC"} and not summary.conflicting


def test_doccano_files_with_different_documents_are_gold(write_file, read_file, tmp_path):
    for name in ("first", "second"):
        write_file(f"in/{name}.jsonl", [{"id": name, "text": TEXT, "label": [[3, 6, "PER"]]}])
    assert [len(document.entities) for document in read_file(tmp_path / "in")[0]] == [1, 1]


@pytest.mark.parametrize("format", ["doccano", "conll", "brat"])
def test_sole_annotator_is_exported_as_gold(write_file, read_file, list_entities, project, tmp_path, format):
    ada, oslo = ({"entities": [{"start": start, "end": end, "label": "PER"}]} for start, end in ((2, 5), (11, 15)))
    records = [
        {"id": "alone", "text": TEXT, "score": 4, "annotators": {"Ann": ada}},
        {"id": "disputed", "text": TEXT, "annotators": {"Ann": ada, "Bob": oslo}},
        {"id": "overruled", "text": TEXT, "entities": [], "annotators": {"Ann": ada}},
    ]
    project.import_files(write_file("a.jsonl", records))
    notes = " ".join(project.export(tmp_path / "out", format))
    assert [list_entities(document) for document in read_file(tmp_path / "out")[0]] == [[("Ada", "PER")], [], []]
    assert "as gold for 1 text" in notes and "Left out 3 annotations" in notes


def test_doccano_categories(write_file, read_file):
    for path in (
        write_file("a.jsonl", [{"id": 1, "text": "Fine", "label": ["a", "b"], "Comments": []}]),
        write_file("a.csv", "id,text,label,Comments\n1,Fine,a#b,\n"),
    ):
        [document], _ = read_file(path)
        assert document.categories == ("a", "b")


@pytest.mark.parametrize(("offset_shift", "key"), [(0, "annotations"), (1, "completions")])
def test_label_studio_offset_unit_is_detected(write_file, read_file, list_entities, offset_shift, key):
    results = [
        make_label_studio_region("a", 2 + offset_shift, 5 + offset_shift, "Ada", "PER"),
        make_label_studio_region("b", 11 + offset_shift, 15 + offset_shift, "Oslo", "LOC"),
        {"type": "relation", "from_id": "b", "to_id": "a", "direction": "left", "labels": ["left"]},
        {"type": "choices", "value": {"choices": ["travel"]}},
        {"type": "rating", "value": {"rating": 4}},
    ]
    task = {"id": 1, "data": {"story": TEXT}, key: [{"result": results}]}
    [document], _ = read_file(write_file("a.json", json.dumps([task])))
    assert (list_entities(document), list_relations(document)) == (EXPECTED_ENTITIES, EXPECTED_RELATIONS)
    assert (document.categories, document.score) == (("travel",), 4)


def test_label_studio_imports_only_submitted_annotations(write_file, read_file):
    results = [make_label_studio_region("a", 0, 3, "Ada", "PER")]
    task_fields = [
        {"annotations": [{"result": results, "was_cancelled": True}], "predictions": [{"result": results}]},
        {"annotations": [{"result": results, "was_cancelled": True}, {"result": []}]},
        {"annotations": [{"result": results, "completed_by": 1}, {"result": [], "completed_by": 2}]},
    ]
    tasks = [{"data": {"text": "Ada", "label": "uploaded"}} | fields for fields in task_fields]
    [skipped_document, empty_document, team_document], _ = read_file(write_file("a.json", json.dumps(tasks)))
    assert not skipped_document.annotation_sets
    assert empty_document.get_annotation_set(Layer.ENTITIES).is_finished and not empty_document.entities
    annotation_counts = [
        (annotation_set.annotator, len(annotation_set.annotations)) for annotation_set in team_document.annotation_sets
    ]
    assert annotation_counts == [("annotator 1", 1), ("annotator 2", 0)]


def test_label_studio_span_that_differs_from_its_quote_is_rejected(write_file, get_read_error):
    region = make_label_studio_region("a", 4, 8, "Ada", "PER")
    task = {"data": {"text": "Ada left"}, "annotations": [{"result": [region]}]}
    assert "`offsets`" in get_read_error(write_file("a.json", json.dumps([task])))


def test_label_studio_flat_records(write_file, read_file):
    spans = [{"start": 0, "end": 3, "text": "Ada", "labels": ["PER"]}]
    records = [
        {"id": 1, "text": "Ada", "annotator": 1, "annotation_id": 1, "ner": spans, "mood": {"choices": ["a", "b"]}},
        {"id": 2, "text": "Untouched"},
        {"id": 1, "text": "Ada", "annotator": 2, "annotation_id": 2, "mood": "a"},
    ]
    [unannotated_document, team_document], _ = read_file(write_file("a.json", json.dumps(records)))
    first_document, second_document = map(team_document.select_annotator, ("annotator 1", "annotator 2"))
    assert (len(first_document.entities), first_document.categories) == (1, ("a", "b"))
    assert (second_document.entities, second_document.categories) == ((), ("a",))
    assert not unannotated_document.annotation_sets


def test_category_column_selects_a_label_studio_choice_field(write_file, read_file):
    path = write_file("a.csv", "annotation_id,annotator,id,story,mood\n1,1,1,Fine,glad\n")
    _, notes = read_file(path, text_columns=("story",))
    assert "`category_column`" in notes
    [document], _ = read_file(path, category_column="mood")
    assert document.categories == ("glad",)


def test_prodigy_spans(write_file, read_file, list_entities):
    ada, oslo = {"start": 2, "end": 5, "label": "PER"}, {"start": 11, "end": 15, "label": "LOC"}
    relations = [{"head": 1, "child": 3, "head_span": ada, "child_span": oslo, "label": "left"}]
    rows = [
        {"text": TEXT, "spans": [ada, oslo], "relations": relations, "answer": "accept"},
        {"text": "A wrong one", "spans": [ada], "answer": "reject"},
        {"text": "A confirmed one", "spans": [ada], "answer": "accept", "_view_id": "ner"},
    ]
    [accepted_document, rejected_document, single_span_document], _ = read_file(write_file("a.jsonl", rows))
    assert list_entities(accepted_document) == EXPECTED_ENTITIES
    assert list_relations(accepted_document) == EXPECTED_RELATIONS
    assert rejected_document.annotation_sets == ()
    assert single_span_document.get_annotation_set(Layer.ENTITIES).status is Status.STARTED


def test_prodigy_binary_decision_applies_only_to_its_label(write_file, read_file):
    decisions = [("One", "a", "accept"), ("Two", "a", "reject"), ("Three", "a", "ignore"), ("One", "b", "reject")]
    rows = [{"text": text, "label": label, "answer": answer, "score": 0.5} for text, label, answer in decisions]
    [rejected_document, ignored_document, accepted_document], _ = read_file(write_file("a.jsonl", rows))
    assert (accepted_document.categories, accepted_document.score) == (("a",), None)
    assert accepted_document.get_annotation_set(Layer.CATEGORIES).labels_added_later == set()
    rejected_set = rejected_document.get_annotation_set(Layer.CATEGORIES)
    assert rejected_set.is_finished and rejected_set.labels_added_later == {"b"}
    assert not rejected_document.categories and not ignored_document.annotation_sets


def test_brat_spans_events_and_relations(write_file, read_file, list_entities, get_read_error, tmp_path):
    standoff = "T1\tPER 2 5\tAda\nT2\tGo 6 10;16 21\tleft today\nE1\tGo:T2\nR1\tdoes Arg1:T1 Arg2:E1\t\nA1\tSure E1\n"
    assert ".txt" in get_read_error(write_file("in/a.ann", standoff))
    write_file("in/a.txt", TEXT)
    [document], notes = read_file(tmp_path / "in")
    assert list_entities(document) == [("Ada", "PER"), ("left Oslo today", "Go")]
    assert list_relations(document) == [("Ada", "does", "left Oslo today")]
    assert all(phrase in notes for phrase in ("1 discontinuous span", "1 event", "1 attribute"))


@pytest.mark.parametrize(
    "tags",
    [
        "I-PER B-PER O I-LOC I-LOC",
        "B-PER B-PER O B-LOC I-LOC",
        "U-PER U-PER O B-LOC L-LOC",
        "S-PER S-PER O B-LOC E-LOC",
    ],
)
def test_conll_tagging_schemes(write_file, read_file, list_entities, tags):
    tokens = ["Ada", "#", "left", "New", "York"]
    lines = [f"{token} NN B-NP {tag}\n" for token, tag in zip(tokens, tags.split(), strict=True)]
    documents, _ = read_file(write_file("train.txt", f"-DOCSTART- -X- O O\n\n{''.join(lines)}\n" * 2))
    assert list_entities(documents[0]) == [("Ada", "PER"), ("#", "PER"), ("New York", "LOC")]
    assert len({document.group for document in documents}) == 2


def test_webanno_stacked_spans_and_relations(read_file, list_entities):
    [document], notes = read_file(INPUT_DIRECTORY / "stacked.tsv")
    assert list_entities(document) == [("Ada", "A_B"), ("New York", "LOC"), ("New Yorker", "PER")]
    assert list_relations(document) == [("Ada", "left", "New York")] and "POS" in notes


def test_xmi_entities_and_relations(read_file, list_entities):
    [document], _ = read_file(INPUT_DIRECTORY / "named.xmi")
    assert (list_entities(document), list_relations(document)) == (EXPECTED_ENTITIES, EXPECTED_RELATIONS)


def test_inception_project_export(write_file, read_file, tmp_path):
    for name in ("annotation/a.txt/ann.xmi", "annotation/a.txt/INITIAL_CAS.xmi", "curation/a.txt/CURATION_USER.xmi"):
        write_file(f"in/{name}", (INPUT_DIRECTORY / "named.xmi").read_bytes())
    write_file("in/exportedproject.json", "{}")
    write_file("in/source/a.txt", TEXT)
    documents, _ = read_file(tmp_path / "in")
    annotators = [(document.id, document.annotation_sets[0].annotator) for document in documents]
    assert annotators == [("a.txt", "ann"), ("a.txt", "gold")]


def test_arguana_corpus(write_file, read_file, list_entities, tmp_path):
    xmi = (
        '<xmi:XMI xmlns:xmi="http://www.omg.org/XMI" xmlns:cas="http:///uima/cas.ecore" '
        'xmlns:a="http:///de/aitools/ie/uima/type/arguana.ecore">'
        '<a:Opinion begin="12" end="22" polarity="negative"/><a:Fact begin="0" end="11"/>'
        '<a:ProductFeature begin="12" end="16"/><a:Sentiment score="2.0"/>'
        f'<cas:Sofa xmi:id="1" sofaString="{TEXT}"/></xmi:XMI>'
    )
    write_file("in/complete/1.xmi", xmi)
    write_file("in/split/training/1.xmi", xmi)
    [document], _ = read_file(tmp_path / "in")
    clauses = [(TEXT[clause.start : clause.end], clause.label) for clause in document.clauses]
    assert clauses == [("😀 Ada left", "neutral"), ("Oslo today", "negative")]
    assert (list_entities(document), document.score, document.split) == ([("Oslo", "ProductFeature")], 2, "train")
