"""Whitespace at span edges does not affect training, evaluation or agreement."""

from itertools import product

import pytest

from corpora import annotate_document
from projects import finish_layer, import_records, set_entities, write_json_lines
from softmargin.engine.agreement.adjudication import AdjudicationStatus
from softmargin.engine.datasets.dataset import build_dataset
from softmargin.engine.datasets.options import DatasetOptions
from softmargin.engine.domain import Document, Layer, Relation, Scale, Span
from softmargin.engine.models.recipe import Recipe
from softmargin.engine.training.train import train_model

TEXT = "Ida likes\u00a0Rome  today"
EXACT_OFFSETS = [(0, 3), (10, 14)]
PADDED_OFFSETS = [(0, 4), (9, 16)]


def create_doccano_records(left_padding, right_padding):
    names = ["Ida Roos", "Tom Vik", "Lea Sand", "Max Orn", "Una Falk", "Kai Lund"]
    endings = ["for lunch.", "by phone.", "after work.", "last week.", "to dinner.", "once more."]
    return [
        {"text": f"They asked {name} {ending}", "label": [[11 - left_padding, 11 + len(name) + right_padding, "PER"]]}
        for name, ending in product(names, endings)
    ]


def create_document(layer, span_offsets):
    document = annotate_document(Document(TEXT, "a"), layer, [Span(*offsets, "X") for offsets in span_offsets])
    return annotate_document(document, Layer.RELATIONS, [Relation(*span_offsets[:2], "cause", layer)])


@pytest.mark.parametrize("padding", [(0, 1), (1, 0), (1, 1)])
def test_imported_spans_with_whitespace_give_full_f1_and_are_stored_unchanged(project, tmp_path, padding):
    records = create_doccano_records(*padding)
    project.import_files(write_json_lines(tmp_path / "doccano.jsonl", records))
    assert project.fit(Recipe("entities", "quick")).primary_metric[1] > 0.9
    assert list(next(iter(project.documents)).entities[0].offsets) == records[0]["label"][0][:2]


def test_documents_passed_to_train_model_and_predict_labeled_are_trimmed():
    documents = [
        annotate_document(Document(record["text"], str(index)), Layer.ENTITIES, [Span(*record["label"][0])])
        for index, record in enumerate(create_doccano_records(1, 1))
    ]
    model = train_model(documents, (), Scale(), Recipe("entities", "quick"))
    assert model.primary_metric[1] > 0.9
    for predictions in (model.predict_labeled(documents), model.predict(documents)):
        assert [(row.gold, row.predicted) for row in predictions] == [("PER", "PER")] * len(documents)


@pytest.mark.parametrize(
    ("task", "layer"),
    [
        ("entities", Layer.ENTITIES),
        ("clauses", Layer.CLAUSES),
        ("relations", Layer.ENTITIES),
        ("relations", Layer.CLAUSES),
    ],
)
def test_padded_duplicate_and_blank_spans_give_the_same_instances(task, layer):
    exact, padded = (
        build_dataset([create_document(layer, span_offsets)], (), Scale(), task, DatasetOptions()).train
        for span_offsets in (EXACT_OFFSETS, [*PADDED_OFFSETS, (0, 3), (14, 16)])
    )
    assert exact and padded == exact


def test_annotators_who_differ_only_in_whitespace_agree(project):
    import_records(project, {"id": "a", "text": TEXT})
    for annotator, span_offsets in {"Ann": EXACT_OFFSETS, "Bob": PADDED_OFFSETS}.items():
        set_entities(project, "a", *((*offsets, "PER") for offsets in span_offsets), annotator=annotator)
        finish_layer(project, "a", Layer.RELATIONS, [Relation(*span_offsets, "cause", Layer.ENTITIES)], annotator)
    layers = (Layer.ENTITIES, Layer.RELATIONS)
    agreement, standings = project.team.agreement(), project.team.standings()
    for layer in layers:
        assert agreement[layer].overall.values["exact_f1"] == 1
        assert standings[layer][AdjudicationStatus.AGREED] == ["a"]
    assert [span.offsets for span in project.load_gold_documents()[0].entities] == EXACT_OFFSETS
    project.team.pick("a", Layer.RELATIONS, "Bob")
    gold = project.documents["a"]
    assert (
        [span.offsets for span in gold.entities]
        == [gold.relations[0].source, gold.relations[0].target]
        == EXACT_OFFSETS
    )
