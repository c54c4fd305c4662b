"""Projects of every released format open without loss. Add fixtures for a new format; never modify existing ones."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from projects import set_score
from softmargin.engine.active_learning.suggestions import Suggestion
from softmargin.engine.domain import Layer, Origin, Relation, Scale, Span, Split, Status
from softmargin.engine.project import Project
from softmargin.engine.storage.query.filters import Filter
from stored_formats import summarize_project

FIXTURE_DIRECTORY = Path(__file__).parents[2] / "fixtures" / "format-1"


@pytest.fixture(params=[1])
def released_project(request, tmp_path):
    with Project.open(shutil.copy(Path(__file__).with_name(f"format-{request.param}.softmargin"), tmp_path)) as project:
        yield project


def test_all_layers_are_loaded(released_project):
    document = released_project.documents["full"]
    assert (len(released_project.documents), document.text, document.split) == (
        25,
        "Zoë 😀 loved Oslo, but it rained.",
        Split.TRAIN,
    )
    assert (document.group, document.metadata, document.note, document.flag) == (
        "trip",
        {"year": 2020},
        "Ann: Irony?",
        True,
    )
    assert document.entities == (Span(0, 3, "PER", Origin.IMPORTED), Span(12, 16, "LOC", Origin.SUGGESTED))
    assert [(clause.offsets, clause.label) for clause in document.clauses] == [
        ((0, 17), "positive"),
        ((18, 32), "negative"),
    ]
    assert document.relations == (Relation((18, 32), (0, 17), "contrast", origin=Origin.IMPORTED),)
    assert (document.score, document.categories, document.get_annotation_set(Layer.CATEGORIES).status) == (
        7.5,
        ("location",),
        Status.STARTED,
    )
    assert document.get_annotation_set(Layer.ENTITIES).labels_added_later == {"Weather"}
    assert (released_project.settings.get().scale, released_project.settings.get().guidelines) == (
        Scale(1, 10),
        "Mark names.",
    )


def test_annotators_and_overlap_are_loaded(released_project):
    assert {
        name: released_project.documents["full"].select_annotator(name).score
        for name in released_project.team.list_annotators()
    } == {
        "Ann": 8,
        "Bob": 7,
    }
    assert released_project.team.is_in_overlap("full")


def test_the_stored_model_predicts(released_project):
    [entry] = released_project.models.list()
    predictions = released_project.models.load(entry.id).predict(["A lovely room.", "A dirty room."])
    assert [predictions.classes[index] for index in predictions.predicted] == ["positive", "negative"]


def test_the_project_can_be_edited_and_searched(released_project):
    set_score(released_project, "full", 2)
    assert released_project.documents["full"].score == 2 and released_project.corpus.ids(Filter(search="oslo")) == [
        "full"
    ]


@pytest.fixture
def complete_project(tmp_path):
    with Project.open(shutil.copy(FIXTURE_DIRECTORY / "project.softmargin", tmp_path)) as project:
        yield project


def count_table_rows(path):
    """The contentless FTS5 table `search` cannot be scanned; its shadow tables are counted instead."""
    with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as connection:
        tables = connection.execute("SELECT name FROM sqlite_schema WHERE type = 'table' AND name != 'search'")
        return {name: connection.execute(f"SELECT count(*) FROM {name}").fetchone()[0] for [name] in tables.fetchall()}


def test_every_table_of_the_fixture_has_rows_and_keeps_them(complete_project):
    released_counts = count_table_rows(FIXTURE_DIRECTORY / "project.softmargin")
    current_counts = count_table_rows(complete_project.path)
    assert len(released_counts) == 22
    assert [name for name, row_count in released_counts.items() if not 0 < row_count <= current_counts[name]] == []


def test_the_contents_and_fingerprints_are_unchanged(complete_project):
    assert summarize_project(complete_project) == json.loads((FIXTURE_DIRECTORY / "project.json").read_bytes())


def test_rejections_recipes_and_the_search_index_keep_their_meaning(complete_project):
    rejected_suggestion, other_suggestion = (Suggestion(Span(0, end, "PER"), 0.9) for end in (2, 8))
    assert complete_project.assistant.filter_rejected(
        "r001", Layer.ENTITIES, [rejected_suggestion, other_suggestion]
    ) == [other_suggestion]
    recipe = complete_project.models.load_recipe("polarity")
    assert (recipe.learner, recipe.dataset.mapping.names) == ("linear_svm", {"neutral": None})
    assert "r001" in complete_project.corpus.ids(Filter(search="lisbon"))
