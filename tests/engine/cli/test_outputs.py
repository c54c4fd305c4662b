"""No job loses a file, uses its output as input or discards a trained model."""

import sqlite3
from contextlib import closing

import pytest

from corpora import make_entity_document, make_entity_documents, make_reviews, train_quick_model
from files import read_csv_rows
from softmargin.engine import Model, Project, SoftmarginError, read, write_predictions
from softmargin.engine.services.prediction_export import predict_rows
from softmargin.engine.storage import database

TRAIN_OPTIONS = ("--task", "polarity", "--preset", "quick")
CORPUS = "text\nA superb room\n"


@pytest.fixture(scope="module")
def model():
    return train_quick_model(make_reviews([1, 3, 5] * 10))


@pytest.fixture(autouse=True)
def create_files(model, sample_project, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(database, "_BUSY_TIMEOUT_SECONDS", 0.05)
    model.save("m.smodel")
    model.recipe.save("recipe.json")
    (tmp_path / "inbox" / "nested").mkdir(parents=True)
    for name in ("inbox/a.csv", "corpus.csv", "corpus.txt", "corpus.dat", "protected.csv"):
        (tmp_path / name).write_text(CORPUS)
    (tmp_path / "corpus.json").write_text('[{"text": "A superb room"}]')
    (tmp_path / "corpus.ann").write_text("T1\tLOC 0 4\ttext\n")
    (tmp_path / "protected.csv").chmod(0o444)


def read_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("command", "expected_error"),
    [
        ("predict m.smodel inbox -o inbox/a.csv", "input directory"),
        ("predict m.smodel inbox -o inbox/out.csv", "input directory"),
        ("predict m.smodel inbox -o inbox/../inbox/nested/out.csv", "input directory"),
        ("evaluate m.smodel inbox -o inbox/out.csv", "input directory"),
        ("inspect m.smodel --on inbox -o inbox/a.csv", "input directory"),
        ("predict m.smodel corpus.ann -o corpus.txt", "read together"),
        ("predict m.smodel inbox -o corpus.txt", "is not recognized as"),
        ("predict m.smodel inbox -o protected.csv", "write-protected"),
        ("export sample.softmargin -o protected.csv", "write-protected"),
        ("export sample.softmargin --format jsonl -o m.smodel", "invalid for a corpus"),
        ("inspect m.smodel weights -o w.csv -o inbox/../w.csv", "two outputs"),
        ("inspect m.smodel recipe -o w.csv -o w.png", "no figure"),
        ("train sample.softmargin --task score -o corpus.csv", "corpus.smodel"),
        ("train sample.softmargin --task score -o X --save-recipe X", "two outputs"),
        ("train sample.softmargin --task score --save-recipe corpus.json", "is not recognized as"),
        ("train sample.softmargin --task score --save-recipe m.smodel", "m.json"),
        ("train sample.softmargin --recipe recipe.json --seed 1 --save-recipe recipe.json", "own input"),
    ],
)
def test_invalid_output_is_rejected_and_no_file_changes(softmargin, tmp_path, command, expected_error):
    files_before = read_files(tmp_path)
    outcome = softmargin(*command.split())
    assert outcome.code == 1
    assert expected_error in outcome.err
    assert read_files(tmp_path) == files_before


@pytest.mark.parametrize(
    "command",
    [
        "predict m.smodel inbox -o out.txt",
        "report sample.softmargin -o report",
        "train sample.softmargin --task polarity --preset quick -o model.bin --save-recipe saved.json",
    ],
)
def test_command_replaces_its_own_earlier_output(softmargin, command):
    assert [softmargin(*command.split()).code for _ in range(2)] == [0, 0]


def test_api_does_not_replace_an_input_or_another_file_type(model, sample_project, tmp_path):
    model_id = sample_project.models.add(model)
    with pytest.raises(SoftmarginError, match="own input"):
        write_predictions(model, read("corpus.csv"), "corpus.csv")
    with pytest.raises(SoftmarginError, match="invalid for a model"):
        sample_project.models.export(model_id, tmp_path / "corpus.csv")
    assert (tmp_path / "corpus.csv").read_text() == CORPUS


def test_numbered_outputs_use_the_next_free_name(softmargin, tmp_path):
    (tmp_path / "w-2.csv").write_text(CORPUS)
    outcome = softmargin("inspect", "m.smodel", "weights", "-o", "w.csv", "-o", "w-3.csv")
    printed_names = [line.split()[1].rstrip(":") for line in outcome.err.splitlines()]
    assert printed_names == ["w.csv", "w-4.csv", "w-3.csv", "w-3-2.csv"]
    assert (tmp_path / "w-2.csv").read_text() == CORPUS


@pytest.fixture(params=["locked", "read-only"])
def unwritable_project(request, sample_project):
    sample_project.close()
    if request.param == "read-only":
        # SQLite opens a file with a write version above 2 read-only. Unlike the mode bits, this applies to root too.
        with sample_project.path.open("r+b") as file:
            file.seek(18)
            file.write(b"\x03")
    with closing(sqlite3.connect(sample_project.path)) as connection:
        if request.param == "locked":
            connection.execute("BEGIN IMMEDIATE")
        yield sample_project.path


def test_train_writes_the_output_when_the_project_cannot_store_the_model(softmargin, unwritable_project):
    outcome = softmargin("train", unwritable_project, *TRAIN_OPTIONS, "-o", "new.smodel")
    assert outcome.code == 0
    assert "could not store the model" in outcome.err
    assert Model.load("new.smodel").summary in outcome.out


def test_train_without_an_output_fails_before_training(softmargin, unwritable_project, monkeypatch):
    monkeypatch.setattr(Project, "fit", lambda *_: pytest.fail("training started"))
    outcome = softmargin("train", unwritable_project, *TRAIN_OPTIONS)
    assert outcome.code == 1
    assert "busy" in outcome.err or "read-only" in outcome.err


def test_project_stores_the_model_when_the_output_fails(softmargin, sample_project, model, tmp_path, monkeypatch):
    def fit_and_block_output(*_):
        (tmp_path / "new.smodel").mkdir()
        return model

    monkeypatch.setattr(Project, "fit", fit_and_block_output)
    outcome = softmargin("train", sample_project.path, *TRAIN_OPTIONS, "-o", "new.smodel")
    assert (outcome.code, len(sample_project.models.list())) == (1, 1)
    assert "Kept as model 1" in outcome.err


def test_prefixed_input_column_does_not_displace_another(model, tmp_path):
    (tmp_path / "new.csv").write_text("text,prediction,input_prediction\nA superb room,first,second\n")
    write_predictions(model, read("new.csv"), "out.csv")
    (row,) = read_csv_rows(tmp_path / "out.csv")
    assert (row["input_input_prediction"], row["input_prediction"]) == ("first", "second")


def test_training_text_is_compared_with_its_current_gold_entities():
    documents = make_entity_documents(40)
    entity_model, text = train_quick_model(documents, "entities", None), documents[0].text
    rows = list(predict_rows(entity_model, [make_entity_document(text, {"Day": "PER"})], explain=True))
    assert [(row.prediction["gold"], row.is_missed_entity, row.is_mismatch) for row in rows] == [
        (None, False, True),
        (None, False, True),
        ("PER", True, True),
    ]
    assert not any(row.is_mismatch for row in predict_rows(entity_model, documents[:1]))
