"""Models of one task are listed with the same metric."""

import json

import pytest

from softmargin.engine.datasets.options import Balancing, DatasetOptions
from softmargin.engine.metrics import compute_metric
from softmargin.engine.models.recipe import Recipe
from softmargin.engine.services.inspection import Inspection
from softmargin.engine.services.report.builder import write_report


@pytest.fixture(params=["current", "format 1"])
def project(request, sample_project):
    """Model 1 is tuned for accuracy, and model 2 for macro-F1."""
    for balancing in (Balancing.NONE, Balancing.WEIGHTS):
        sample_project.train(Recipe("polarity", "quick", DatasetOptions(balancing=balancing, folds=2)))
    if request.param == "format 1":
        with sample_project.history.database.write_transaction() as connection:
            connection.execute("UPDATE models SET facts = json_remove(facts, '$.results')")
    assert [entry.metric for entry in sample_project.models.list()] == ["macro-F1", "accuracy"]
    return sample_project


def test_all_listings_use_macro_f1(project, softmargin, tmp_path):
    results = [project.models.load(model_id).results for model_id in (2, 1)]
    expected = [f"{compute_metric('macro-F1', rows.gold, rows.predicted):.1%}" for rows in results]
    history_rows = Inspection.of(project).view("history").tables[0].rows
    assert [row[4] for row in history_rows] == [f"macro-F1 {score}" for score in expected]
    assert "macro-F1" in Inspection.of(project, 1).view("compare", {"other": "2"}).notes[0].text
    write_report(project, tmp_path / "report.html", [1, 2])
    assert (tmp_path / "report.html").read_text("utf-8").count('"muted">Macro-F1</span>') == 2
    assert all(f"Macro-F1 {score}" in softmargin("info", project.path).out for score in expected)
    assert {entry["metric"] for entry in json.loads(softmargin("info", project.path, "--json").out)["models"]} == {
        "macro-F1"
    }
    assert project.models.list_comparable([1])[0].metric == "accuracy"
