"""Renames and merges of a project's labels propagate to its models."""

from dataclasses import replace

import pytest

from corpora import (
    UNIGRAM_FEATURES,
    annotate_document,
    make_categorized_document,
    make_entity_documents,
    make_topic_documents,
)
from files import read_csv_rows
from softmargin.engine import (
    DatasetOptions,
    Inspection,
    Layer,
    Mapping,
    Model,
    Recipe,
    Relation,
)
from softmargin.engine.datasets.options import Negatives
from softmargin.engine.domain import Split
from softmargin.engine.formats import write_documents
from softmargin.engine.services.prediction_export import predict_rows


def train_model(project, documents, task, features=UNIGRAM_FEATURES, **options):
    write_documents(documents, path := project.path.with_name("corpus.jsonl"))
    project.import_files(path)
    return project.train(Recipe(task, "quick", DatasetOptions(folds=2, **options), features=features))


def make_topic_corpus(max_label_count=1):
    return make_topic_documents(60, max_topic_count=max_label_count) + make_topic_documents(
        60, Split.TEST, max_topic_count=max_label_count
    )


def predict_labels(project, model_id):
    """Return the predicted labels, after checking that they match the gold labels."""
    rows = list(predict_rows(project.models.load(model_id), project.documents))
    assert not any(row.is_mismatch for row in rows)
    assert all(row.prediction["gold"] for row in rows)
    return {label for row in rows for label in row.prediction["prediction"].split("|")}


def check_views(project, model_id):
    inspection = Inspection.of(project, model_id)
    assert inspection.model.primary_metric[1] == 1
    for outline in inspection.list_views():
        if not outline.retrains and outline.name not in ("compare", "try"):
            assert "(merged into" not in str(inspection.view(outline.name)) or outline.name in (
                "recipe",
                "margins",
                "weights",
            )
    for prediction in list(inspection.results)[:6]:
        span_option = {"span": "{}-{}".format(*prediction.span)} if prediction.span else {}
        assert inspection.view("explanation", {"document": prediction.document, **span_option}).highlighted_text


@pytest.mark.parametrize("max_label_count", [1, 2])
def test_rename_merge_and_undo_propagate_to_a_category_model(project, max_label_count):
    model_id = train_model(project, make_topic_corpus(max_label_count), "categories")
    project.labels.update(Layer.CATEGORIES, "pool", name="spa")
    assert predict_labels(project, model_id) == {"food", "spa", "price"}
    project.labels.merge(Layer.CATEGORIES, "food", "spa")
    assert predict_labels(project, model_id) == {"spa", "price"}
    assert set(project.models.load(model_id).classes) == {"spa", "food (merged into spa)", "price"}
    check_views(project, model_id)
    project.history.undo()
    project.history.undo()
    assert predict_labels(project, model_id) == {"food", "pool", "price"}


def test_labels_are_resolved_by_uid_when_names_are_swapped(project):
    model_id = train_model(project, make_topic_corpus(), "categories")
    for old_name, new_name in (("pool", "temporary"), ("food", "pool"), ("temporary", "food")):
        project.labels.update(Layer.CATEGORIES, old_name, name=new_name)
    assert predict_labels(project, model_id) == {"food", "pool", "price"}


def test_renames_propagate_to_the_recipe_mapping(project):
    model_id = train_model(project, make_topic_corpus(), "categories", mapping=Mapping(names={"pool": "food"}))
    project.labels.update(Layer.CATEGORIES, "pool", name="spa")
    project.labels.update(Layer.CATEGORIES, "food", name="amenities")
    assert predict_labels(project, model_id) == {"amenities", "price"}
    assert project.models.load(model_id).recipe.dataset.mapping.names == {"spa": "amenities"}


def test_a_renamed_polarity_category_keeps_its_gold_label(project):
    examples = (("superb", "positive"), ("awful", "negative"))
    documents = [
        make_categorized_document(f"{word} {word} {index}", [label]) for word, label in examples for index in range(20)
    ]
    model_id = train_model(project, documents, "polarity")
    project.labels.update(Layer.CATEGORIES, "positive", name="praise")
    assert predict_labels(project, model_id) == {"positive", "negative"}


@pytest.mark.parametrize("negatives", [Negatives.TOKENS, Negatives.CONTENT_WORDS])
def test_rename_and_merge_propagate_to_an_entity_model(project, negatives):
    model_id = train_model(
        project,
        make_entity_documents(120) + make_entity_documents(40, Split.TEST),
        "entities",
        None,
        negatives=negatives,
    )
    project.labels.update(Layer.ENTITIES, "PER", name="name")
    assert predict_labels(project, model_id) == {"name", "LOC"}
    project.labels.merge(Layer.ENTITIES, "LOC", "name")
    assert predict_labels(project, model_id) == {"name"}
    check_views(project, model_id)


def test_relation_features_read_renamed_entity_labels(project):
    documents = [
        annotate_document(
            document, Layer.RELATIONS, [Relation(*(span.offsets for span in document.entities), "in", Layer.ENTITIES)]
        )
        for document in make_entity_documents(40)
    ]
    model_id = train_model(project, documents, "relations", None)
    expected_outputs = project.models.load(model_id).predict(list(project.documents)).outputs
    project.labels.update(Layer.ENTITIES, "PER", name="name")
    assert (project.models.load(model_id).predict(list(project.documents)).outputs == expected_outputs).all()


def test_a_model_file_applies_project_renames_and_accepts_old_label_names(project, softmargin, tmp_path):
    model_id = train_model(project, make_topic_corpus(), "categories")
    project.models.export(model_id, model_path := tmp_path / "before.smodel")
    project.labels.merge(Layer.CATEGORIES, "food", "pool")
    project.labels.update(Layer.CATEGORIES, "pool", name="spa")
    softmargin("predict", model_path, project.path, "-o", tmp_path / "out.csv")
    pairs = {(row["prediction"], row["gold"]) for row in read_csv_rows(tmp_path / "out.csv")}
    assert pairs == {("spa", "spa"), ("price", "price")}
    project.models.export(model_id, tmp_path / "after.smodel")
    assert "spa" in Model.load(tmp_path / "after.smodel").classes
    for model_name, input_path in (
        ("before", project.path),
        ("after", project.path),
        ("after", tmp_path / "corpus.jsonl"),
    ):
        assert "Accuracy: 100.0%" in softmargin("evaluate", tmp_path / f"{model_name}.smodel", input_path).out


def test_renames_propagate_to_a_format_1_model_without_label_uids(project):
    trained_model = project.models.load(train_model(project, make_topic_corpus(), "categories"))
    model_id = project.models.add(replace(trained_model, label_uids={}))
    project.labels.update(Layer.CATEGORIES, "pool", name="spa")
    project.labels.merge(Layer.CATEGORIES, "food", "spa")
    assert predict_labels(project, model_id) == {"spa", "price"}
    project.history.undo()
    project.history.undo()
    assert predict_labels(project, model_id) == {"food", "pool", "price"}
