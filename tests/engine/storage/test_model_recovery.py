import sqlite3
from contextlib import closing

import pytest

from softmargin.engine import Model, Progress, Recipe, SoftmarginError
from softmargin.engine.storage import database


@pytest.fixture
def other_connection(sample_project, monkeypatch):
    monkeypatch.setattr(database, "_BUSY_TIMEOUT_SECONDS", 0.05)
    with closing(sqlite3.connect(sample_project.path)) as connection:
        yield connection


def test_training_on_a_locked_project_does_not_start(sample_project, other_connection):
    other_connection.execute("BEGIN IMMEDIATE")
    with pytest.raises(SoftmarginError, match="busy"):
        sample_project.train(Recipe("polarity", "quick"), Progress(lambda *_: pytest.fail("training started")))


def test_a_lock_during_training_saves_the_model_to_a_new_file(sample_project, other_connection, tmp_path):
    def lock_project(*_):
        if not other_connection.in_transaction:
            other_connection.execute("BEGIN EXCLUSIVE")

    (tmp_path / "sample.smodel").write_text("earlier model")
    with pytest.raises(SoftmarginError, match=r"saved as .*sample-2\.smodel"):
        sample_project.train(Recipe("polarity", "quick"), Progress(lock_project))
    assert Model.load(tmp_path / "sample-2.smodel").task.name == "polarity"
    assert (tmp_path / "sample.smodel").read_text() == "earlier model"


def test_a_model_or_recipe_does_not_replace_a_corpus(sample_project, tmp_path):
    (corpus_path := tmp_path / "corpus.json").write_text('[{"text": "Fine"}]')
    model = sample_project.fit(Recipe("polarity", "quick"))
    for save in (model.save, model.recipe.save):
        with pytest.raises(SoftmarginError, match=r"corpus\.json"):
            save(corpus_path)
    assert corpus_path.read_text() == '[{"text": "Fine"}]'
