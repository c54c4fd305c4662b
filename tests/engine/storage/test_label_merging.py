"""Label operations that must not change the dataset, and labels that have no negative instance."""

import random

import pytest
from msgspec.structs import replace

from corpora import (
    annotate_document,
    make_categorized_document,
    make_entity_document,
    make_entity_documents,
    make_topic_documents,
)
from projects import import_records, make_span_records, snapshot_project
from softmargin.engine.datasets.instances import NEGATIVE_CLASS
from softmargin.engine.datasets.options import DatasetOptions, Mapping
from softmargin.engine.datasets.validation import get_validation_error
from softmargin.engine.domain import Document, Layer, Relation, Scale, Span
from softmargin.engine.models.recipe import Recipe
from softmargin.engine.project import Project
from softmargin.engine.training.train import build_recipe_dataset, train_model

LAYERS = [Layer.CATEGORIES, Layer.ENTITIES, Layer.CLAUSES, Layer.RELATIONS]


def populate_project(project, seed, layer):
    """Import finished and unfinished texts in two batches. The label “late” does not exist in the first."""
    rng = random.Random(seed)
    for batch_index, names in enumerate([["first", "second"], ["first", "second", "late"]]):
        records = []
        for index in range(30):
            name = rng.choice(names)
            entities = make_span_records((0, 3, name), (8, 11, rng.choice(names)))
            relation = {"source": 0, "target": 1, "label": name, "between": "entities"}
            annotations = {
                Layer.CATEGORIES: {"categories": rng.sample(names, rng.randint(0, 2))},
                Layer.RELATIONS: {"entities": entities, "relations": [relation]},
            }.get(layer, {layer.value: entities})
            annotations["unfinished"] = [layer.value] if rng.random() < 0.3 else []
            filler = " ".join(f"w{rng.randrange(500)}" for _ in range(5))
            records.append({"id": f"{batch_index}-{index}", "text": f"Ida met Tom {filler}", **annotations})
        import_records(project, *records)


def describe_dataset(project, layer, names=None):
    recipe = Recipe(layer.value, "quick", DatasetOptions(Mapping(names=names or {})))
    dataset = build_recipe_dataset(*project.load_training_data(recipe), recipe)
    assert dataset.train
    return {
        split: [
            (
                instance.document.id,
                instance.target,
                instance.span,
                instance.target_span,
                instance.rank,
                instance.unknown_labels.intersection(dataset.classes),
            )
            for instance in instances
        ]
        for split, instances in dataset.splits.items()
    }


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("layer", LAYERS)
def test_rename_merge_undo_redo_and_export_preserve_the_dataset(project, tmp_path, layer, seed):
    populate_project(project, seed, layer)
    name = ["first", "second", "late"][seed]
    original_dataset, expected = describe_dataset(project, layer), describe_dataset(project, layer, {name: "new"})
    original_snapshot = snapshot_project(project)

    project.labels.update(layer, name, name="new")
    assert describe_dataset(project, layer) == expected
    project.history.undo()

    project.labels.add(layer, "new")
    assert describe_dataset(project, layer) == original_dataset
    assert describe_dataset(project, layer, {name: "new"}) == expected
    project.labels.merge(layer, name, "new")
    assert describe_dataset(project, layer) == expected

    project.history.undo()
    project.history.undo()
    assert snapshot_project(project) == original_snapshot
    project.history.redo()
    project.history.redo()
    assert describe_dataset(project, layer) == expected

    project.export(tmp_path / "export.jsonl")
    with Project.create(tmp_path / "copy.softmargin") as imported_project:
        imported_project.import_files(tmp_path / "export.jsonl")
        assert describe_dataset(imported_project, layer) == expected


@pytest.mark.parametrize("layer", LAYERS)
def test_merging_used_labels_equals_mapping_them_in_either_direction(project, layer):
    populate_project(project, 0, layer)
    expected = describe_dataset(project, layer, {"first": "both", "late": "both"})
    for source, target in [("first", "late"), ("late", "first")]:
        project.labels.merge(layer, source, target)
        assert describe_dataset(project, layer, {target: "both"}) == expected
        project.history.undo()


@pytest.mark.parametrize("layer", [Layer.CATEGORIES, Layer.ENTITIES])
def test_merge_into_a_new_label_gives_the_model_of_a_rename(project, layer):
    populate_project(project, 0, layer)
    recipe, texts = Recipe(layer.value, "quick"), [document.text for document in project.documents]
    project.labels.update(layer, "first", name="new")
    expected = list(project.fit(recipe).predict(texts))
    project.history.undo()
    project.labels.add(layer, "new")
    project.labels.merge(layer, "first", "new")
    assert list(project.fit(recipe).predict(texts)) == expected


def test_a_new_clause_label_inherits_the_sentiment_value(project):
    project.labels.add(Layer.CLAUSES, "praise")
    project.labels.merge(Layer.CLAUSES, "positive", "praise")
    assert project.labels.of(Layer.CLAUSES)[-1].value == 1


def set_label_added_later(document, layer, name):
    return document.with_annotation_set(
        replace(document.get_annotation_set(layer), labels_added_later=frozenset({name}))
    )


def test_a_category_without_negatives_is_not_predicted():
    documents = [set_label_added_later(document, Layer.CATEGORIES, "late") for document in make_topic_documents(60)]
    documents += [make_categorized_document(f"delayed by {hours} hours", ["late"]) for hours in range(10)]
    model = train_model(documents, (), Scale(), Recipe("categories", "quick"))
    assert model.classes and "late" not in model.results.classes
    assert any("no negative training instance" in note and "“late”" in note for note in model.notes)


def test_an_entity_label_without_negatives_is_not_predicted():
    documents = [set_label_added_later(document, Layer.ENTITIES, "DAY") for document in make_entity_documents(30)]
    documents += [
        make_entity_document(f"Come on Monday at {hour}.", {"Monday": "DAY"}, finished=False) for hour in range(5)
    ]
    model = train_model(documents, (), Scale(), Recipe("entities", "quick"))
    assert model.classes == ["LOC", "PER"]
    assert any("“DAY”" in note for note in model.notes)


def test_entity_relations_without_negative_pairs_are_rejected():
    documents = []
    for index in range(8):
        document = annotate_document(
            Document(f"Ida met Tom {index}", str(index)), Layer.ENTITIES, [Span(0, 3, "PER"), Span(8, 11, "PER")]
        )
        relation = Relation((0, 3), (8, 11), ["first", "late"][index % 2], Layer.ENTITIES)
        documents.append(
            set_label_added_later(annotate_document(document, Layer.RELATIONS, [relation]), Layer.RELATIONS, "late")
        )
    dataset = build_recipe_dataset(documents, (), Scale(), Recipe("relations", "quick"))
    assert NEGATIVE_CLASS not in dataset.class_counts and "no pair is a negative" in get_validation_error(dataset)
