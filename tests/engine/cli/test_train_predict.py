import subprocess
import sys
from dataclasses import replace

import pytest

from files import read_csv_rows
from softmargin.engine.datasets.options import DatasetOptions
from softmargin.engine.estimators.registry import LEARNERS
from softmargin.engine.formats import ReadOptions
from softmargin.engine.models.recipe import Recipe
from softmargin.engine.project import import_into


@pytest.fixture
def model_path(softmargin, sample_project, tmp_path):
    Recipe("polarity", "quick", DatasetOptions(folds=2)).save(recipe_path := tmp_path / "recipe.json")
    outcome = softmargin("train", sample_project.path, "--recipe", recipe_path, "-o", tmp_path / "model.smodel")
    assert outcome.code == 0
    assert "always guessing" in outcome.out
    return tmp_path / "model.smodel"


def test_project_is_predicted_with_its_gold_labels(softmargin, sample_project, model_path, tmp_path):
    assert softmargin("predict", model_path, sample_project.path, "-o", tmp_path / "out.csv", "--explain").code == 0
    rows = read_csv_rows(tmp_path / "out.csv")
    assert [row["id"] for row in rows] == [document.id for document in sample_project.documents]
    assert all((row["remark"] == "out of fold") == bool(row["gold"] and row["split"] == "train") for row in rows)
    assert sum(bool(row["for"]) for row in rows) > len(rows) * 0.9
    assert len(sample_project.models.list()) == 1


def test_saved_recipe_reproduces_the_model_file(softmargin, sample_project, tmp_path):
    first_path, second_path, recipe_path = (tmp_path / name for name in ("1.smodel", "2.smodel", "recipe.json"))
    options = ("--task", "score", "--preset", "quick", "--learner", "ridge", "--balancing", "undersample", "--seed", 3)
    assert softmargin("train", sample_project.path, *options, "-o", first_path, "--save-recipe", recipe_path).code == 0
    assert softmargin("train", sample_project.path, "--recipe", recipe_path, "-o", second_path).code == 0
    assert first_path.read_bytes() == second_path.read_bytes()


def test_predict_reads_the_text_columns_used_in_training(softmargin, tmp_path):
    lines = [f"{head},the room {index},{score}" for index in range(5) for head, score in (("Great", 5), ("Awful", 1))]
    (tmp_path / "old.csv").write_text("\n".join(["head,body,score", *lines]))
    import_into(tmp_path / "p.softmargin", tmp_path / "old.csv", ReadOptions(text_columns=("head", "body")))
    softmargin("train", tmp_path / "p.softmargin", "--task", "stars", "--preset", "quick", "-o", tmp_path / "m.smodel")
    for content in ("head,body\nAwful,the room", "text\nAwful room"):
        (tmp_path / "new.csv").write_text(content)
        assert softmargin("predict", tmp_path / "m.smodel", tmp_path / "new.csv", "-o", tmp_path / "out.csv").code == 0
        assert [(row["text"][:5], row["prediction"]) for row in read_csv_rows(tmp_path / "out.csv")] == [("Awful", "1")]


def test_invalid_input_prints_one_error_line_and_writes_nothing(softmargin, sample_project, model_path, tmp_path):
    project_path, output_path, input_path = sample_project.path, tmp_path / "out.csv", tmp_path / "texts.csv"
    input_path.write_text("text,score\nFine,9\n")
    for arguments, expected_error in [
        (("train", project_path), "--task"),
        (("train", project_path, "--recipe", input_path), "no valid recipe"),
        (("train", project_path, "--task", "score", "--recipe", tmp_path / "recipe.json"), "for polarity, not score"),
        (("train", project_path, "--task", "score", "-o", project_path), "never overwritten"),
        (("predict", input_path, project_path, "-o", output_path), "no Softmargin model"),
        (("predict", tmp_path / "missing.smodel", project_path, "-o", output_path), "check the path"),
        (("predict", model_path, input_path, "-o", input_path), "own input"),
        (("predict", model_path, input_path, "-o", model_path), "own input"),
        (("predict", model_path, input_path, "-o", output_path), "--scale"),
    ]:
        exit_code, stdout, stderr = softmargin(*arguments)
        assert (exit_code, stdout, stderr.count("\n")) == (1, "", 1)
        assert expected_error in stderr
    assert not output_path.exists()


def test_slow_learner_prints_a_warning(softmargin, sample_project, monkeypatch):
    monkeypatch.setitem(LEARNERS, "rocchio", replace(LEARNERS["rocchio"], slow_instance_count=100))
    outcome = softmargin("train", sample_project.path, "--task", "stars", "--preset", "quick", "--learner", "rocchio")
    assert outcome.err.startswith("Rocchio will be slow")


def test_labels_of_a_single_annotator_are_gold(softmargin, model_path, tmp_path):
    (tmp_path / "ann.jsonl").write_text('{"text": "Dirty room", "annotators": {"ann": {"score": 1}}}')
    softmargin("predict", model_path, tmp_path / "ann.jsonl", "-o", tmp_path / "out.csv")
    assert [row["gold"] for row in read_csv_rows(tmp_path / "out.csv")] == ["negative"]


def test_linear_model_predicts_without_importing_slow_libraries(model_path, tmp_path):
    (tmp_path / "new.csv").write_text("text\nLovely staff\n")
    program = (
        "import sys; from softmargin.engine import cli; assert cli.run_command(sys.argv[1:]) == 0; "
        "print(*{'sklearn', 'pandas', 'nltk', 'matplotlib', 'PySide6', 'joblib'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", program, "predict", model_path, tmp_path / "new.csv", "-o", tmp_path / "out.csv"]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout.split() == []


def test_predict_can_skip_labeled_documents(softmargin, sample_project, tmp_path):
    sample_project.fit(Recipe("score", "quick")).save(model_path := tmp_path / "score.smodel")
    outcome = softmargin("predict", model_path, sample_project.path, "-o", tmp_path / "new.csv", "--unlabelled")
    unlabeled_count = sum(document.score is None for document in sample_project.documents)
    assert 0 < unlabeled_count < len(sample_project.documents)
    assert f"Wrote {unlabeled_count} predictions" in outcome.err
