"""The quality note and the intervals of the views, for clustered texts and labels with few examples."""

import random

import numpy as np
import pytest
from msgspec.structs import replace

from corpora import (
    FILLER_WORDS,
    UNIGRAM_FEATURES,
    make_categorized_document,
    make_entity_documents,
    make_reviews,
    train_quick_model,
)
from softmargin.engine.datasets.options import DatasetOptions, Mapping
from softmargin.engine.domain import Label, Layer, Scale, Split
from softmargin.engine.inspection.plotting import export_image
from softmargin.engine.models.recipe import Recipe
from softmargin.engine.services.inspection import Inspection
from softmargin.engine.training.train import train_model


def make_documents(labels, split):
    generator = random.Random(split)
    return [
        make_categorized_document(
            " ".join([f"is{label} " * 3, *generator.choices(FILLER_WORDS, k=6), f"{split}{index}"]), [label], split
        )
        for index, label in enumerate(labels)
    ]


def get_quality_note(documents, label_names, task="categories", layer=Layer.CATEGORIES, **options):
    labels = [Label(layer, name, "#0072B2") for name in label_names]
    recipe = Recipe(task, "quick", DatasetOptions(**options), features=None if task == "entities" else UNIGRAM_FEATURES)
    return Inspection(train_model(documents, labels, Scale(), recipe)).view("summary").notes[0].text


def test_categories_without_examples_prevent_a_favorable_quality_note():
    documents = make_documents(("abcdefgh" * 4)[:30], Split.TRAIN)
    quality_note = get_quality_note(documents, "abcdefghijklmnopqrst")
    assert quality_note.startswith("Too few examples to evaluate 20 of the 20 labels.")
    assert "No training examples: “i”, “j”, “k” and 9 more." in quality_note


@pytest.mark.parametrize(("train_count", "test_count"), [(0, 0), (2, 6), (10, 0)])
def test_the_quality_note_excludes_a_label_with_too_few_examples(train_count, test_count):
    documents = make_documents("abc" * 20 + "d" * train_count, Split.TRAIN)
    documents += make_documents("abc" * 40 + "d" * test_count, Split.TEST)
    quality_note = get_quality_note(documents, "abcd")
    assert "except for 1 of the 4 labels" in quality_note
    assert quality_note.endswith("examples: “d”.")


def test_an_ignored_label_does_not_affect_the_quality_note():
    documents = make_documents("abc" * 20, Split.TRAIN) + make_documents("abc" * 40, Split.TEST)
    assert get_quality_note(documents, "abcd", mapping=Mapping(names={"d": None})).startswith(
        "Reliable on texts like these."
    )


@pytest.mark.parametrize("task", ["score", "stars", "polarity"])
def test_quality_note_lists_scores_without_examples(task):
    documents = make_reviews([1, 5] * 30, noise=0) + make_reviews([1, 5] * 30, Split.TEST, noise=0)
    quality_note = get_quality_note(documents, [], task)
    expected = "“2”, “3”, “4”" if task == "stars" else "“neutral”"
    assert quality_note.endswith(f"No training examples: {expected}.")


def test_entity_types_without_examples_prevent_a_favorable_quality_note():
    quality_note = get_quality_note(
        make_entity_documents(60), ["PER", "LOC", "ORG", "DATE"], "entities", Layer.ENTITIES
    )
    assert quality_note.startswith("Too few examples to evaluate 2 of the 4 labels.")


@pytest.mark.parametrize("task", ["polarity", "score"])
def test_single_group_test_set_gives_an_uninformative_interval(task):
    test_documents = [replace(document, group="hotel") for document in make_reviews([1, 3, 5] * 30, Split.TEST)]
    inspection = Inspection(train_quick_model(make_reviews([1, 3, 5] * 20) + test_documents, task))
    summary = inspection.view("summary")
    assert summary.notes[0].text.startswith("Do not rely")
    assert summary.tables[0].rows[0][1].interval == (0, np.inf if task == "score" else 1)
    assert export_image(inspection.view("scores" if task == "score" else "classes").charts[0])
