import json
from pathlib import Path


def test_demo_writes_models_predictions_and_plots_but_overwrites_nothing(softmargin, tmp_path):
    file_names = {Path(line).name for line in softmargin("demo", tmp_path).out.splitlines()}
    assert file_names >= {
        "sample.softmargin",
        "score.smodel",
        "score-scatter.png",
        "entities-predictions.csv",
        "report.html",
    }
    assert "Model 4: Entities" in softmargin("info", tmp_path / "sample.softmargin").out
    assert "not empty" in softmargin("demo", tmp_path).err


def test_info_prints_json(softmargin, sample_project):
    summary = json.loads(softmargin("info", sample_project.path, "--json").out)
    assert (summary["texts"], summary["scores"]["5"], summary["statuses"]["score"]["finished"]) == (180, 30, 150)
