import json
import zipfile

import pytest
from msgspec.structs import replace

from corpora import (
    annotate_document,
    make_categorized_document,
    make_reviews,
    make_scored_document,
    make_topic_documents,
    train_quick_model,
)
from files import read_csv_rows
from softmargin.engine.datasets.options import DatasetOptions
from softmargin.engine.domain import Document, Layer, Relation, Scale, SoftmarginError, Span, Split
from softmargin.engine.features import Feature
from softmargin.engine.models.recipe import Recipe
from softmargin.engine.services.prediction_export import iter_csv_rows, write_predictions

TRAIN = make_reviews([1, 2, 3, 4, 5] * 12, noise=0.4)


@pytest.fixture(scope="module")
def model():
    return train_quick_model(TRAIN)


def write_and_read_rows(model, documents, path):
    write_predictions(model, documents, path)
    assert path.read_bytes().startswith(b"\xef\xbb\xbf")
    return read_csv_rows(path)


def test_prediction_columns_precede_the_metadata_columns(model, tmp_path):
    text = '=superb "perfect", kind\r\nstaff'
    document = make_scored_document(text, 5, Split.TEST, id="007", metadata={"prediction": -3, "tags": ["a"]})
    (row,) = write_and_read_rows(model, [document], tmp_path / "out.csv")
    assert 0.5 < float(row["confidence"]) <= 1
    assert list(row.items()) == [
        ("id", "007"),
        ("text", f"'{text}"),
        ("prediction", "positive"),
        ("confidence", row["confidence"]),
        ("gold", "positive"),
        ("split", "test"),
        ("remark", ""),
        ("input_prediction", "-3"),
        ("tags", '["a"]'),
    ]


def test_column_that_first_occurs_after_the_header_sample_is_written(model, tmp_path):
    documents = [Document(f'"kind"\r\n{index}', str(index)) for index in range(1500)]
    documents.append(Document("rude", "last", metadata={"city": "Oslo"}))
    rows = write_and_read_rows(model, documents, tmp_path / "out.csv")
    assert [row["city"] for row in rows] == [""] * 1500 + ["Oslo"]


def test_training_texts_get_their_out_of_fold_predictions_under_any_id(model):
    rows = list(iter_csv_rows(model, [replace(document, id="same") for document in TRAIN[:9]]))
    assert {row["remark"] for row in rows} == {"out of fold"}
    confidences = [row["confidence"] for row in rows]
    assert confidences == pytest.approx(model.out_of_fold.confidence[:9], abs=1e-4)
    assert confidences != pytest.approx(model.predict(TRAIN[:9]).confidence, abs=1e-2)


def test_out_of_domain_and_empty_texts_are_flagged(model):
    texts = ["Das Zimmer war sehr sauber und das Personal freundlich.", " ", "12345 !!!", "The staff was wonderful."]
    remarks = [row["remark"] for row in iter_csv_rows(model, [Document(text, text) for text in texts])]
    assert remarks == ["unlike the training texts", "empty", "unlike the training texts", None]


def test_scores_have_an_interval_and_gold_from_another_scale():
    model = train_quick_model(TRAIN, "score").with_source_scale(Scale(0, 100))
    (row,) = iter_csv_rows(model, [make_scored_document("okay average", 75)])
    assert list(row)[2:6] == ["prediction", "low", "high", "gold"]
    assert row["low"] < row["prediction"] < row["high"]
    assert row["gold"] == 4


def test_multiple_classes_are_joined_and_every_text_gets_at_least_one():
    texts = [Document("soup menu chef swim towel dive", "both"), Document("the room", "neither")]
    both, neither = iter_csv_rows(train_quick_model(make_topic_documents(60), "categories"), texts)
    assert both["prediction"] == "food|pool"
    assert neither["prediction"]


def test_class_names_that_contain_the_separator_are_written_as_json(tmp_path):
    documents = [make_categorized_document(f"soup swim {index}", ["food|drink", "pool"]) for index in range(5)]
    documents += [make_categorized_document(f"cheap bill {index}", ["price"]) for index in range(5)]
    (row,) = write_and_read_rows(
        train_quick_model(documents, "categories"), [Document("soup swim", "new")], tmp_path / "out.csv"
    )
    assert json.loads(row["prediction"]) == ["food|drink", "pool"]


def test_annotated_clauses_are_preserved_and_raw_text_is_segmented(sample_documents):
    model = train_quick_model(sample_documents, "clauses", dataset=DatasetOptions(folds=2))
    stored_analyzers = set(model.pipeline.analyzers.pretrained)
    text = "The staff was lovely. The room was dirty."
    annotated = annotate_document(Document(text, "annotated"), Layer.CLAUSES, [Span(0, 9), Span(10, 41, "negative")])
    rows = [
        (row["id"], row["start"], row["text"], row["gold"])
        for row in iter_csv_rows(model, [annotated, Document(text, "raw")])
    ]
    assert rows == [
        ("annotated", 0, "The staff", None),
        ("annotated", 10, text[10:], "negative"),
        ("raw", 0, "The staff was lovely.", None),
        ("raw", 22, "The room was dirty.", None),
    ]
    assert set(model.pipeline.analyzers.pretrained) == stored_analyzers


def test_relations_in_raw_text_link_adjacent_clauses_in_the_majority_direction():
    def make_document(index, connective, label):
        text = f"Room {index} was nice. {connective} it was small."
        first, second = Span(0, text.index(".") + 1), Span(text.index(connective), len(text))
        endpoints = (second.offsets, first.offsets) if label == "contrast" else (first.offsets, second.offsets)
        document = annotate_document(Document(text, text), Layer.CLAUSES, [first, second])
        return annotate_document(document, Layer.RELATIONS, [Relation(*endpoints, label)])

    labels_by_connective = {"But": "contrast", "So": "cause"}
    documents = [make_document(index, *item) for index in range(6) for item in labels_by_connective.items()]
    model = train_quick_model(documents, "relations", features=(Feature("token_unigrams", part="target"),))
    rows = iter_csv_rows(model, [Document("We ate. But it rained. So we left.", "raw")])
    assert [(row["text"], row["prediction"], row["target_text"]) for row in rows] == [
        ("But it rained.", "contrast", "We ate."),
        ("But it rained.", "cause", "So we left."),
    ]


def test_model_file_contains_no_word_of_a_single_text(tmp_path):
    model = train_quick_model([*TRAIN, make_scored_document("rude staff said mallory", 1, id="secret")])
    model.save(tmp_path / "model.smodel")
    with zipfile.ZipFile(tmp_path / "model.smodel") as archive:
        contents = b"".join(map(archive.read, archive.namelist()))
    assert b"rude" in contents
    assert b"mallory" not in contents


def test_single_clause_is_explained_by_its_opinion_words(sample_project):
    texts = [Document("Great choice of hotel", "positive"), Document("Lovely staff but a filthy filthy room", "mixed")]
    positive, mixed = iter_csv_rows(sample_project.fit(Recipe("score")), texts, explain=True)
    assert "Great" in positive["raises"]
    assert "filthy" in mixed["lowers"]
    assert "Lovely" in mixed["raises"]


def test_csv_is_not_written_with_the_suffix_of_another_format(tmp_path):
    with pytest.raises(SoftmarginError, match=r"scores\.csv"):
        write_predictions(train_quick_model(TRAIN), [Document("Fine", "one")], tmp_path / "scores.XLSX")
    assert not list(tmp_path.iterdir())
