import json

import pandas as pd
import pytest

from softmargin.benchmarks.context import BenchmarkContext
from softmargin.benchmarks.targets.baseline_comparison import score_predictions
from softmargin.benchmarks.targets.crash_recovery import WORKLOADS, measure_crash_recovery
from softmargin.benchmarks.targets.few_shot import compare_setfit_speed, sample_labels


def test_measurements_are_compared_with_their_targets_and_logged(tmp_path, capsys):
    context = BenchmarkContext(tmp_path, log_path=tmp_path / "measurements.jsonl")
    context.report_measurement("accuracy", 71.9, minimum=72)
    context.report_measurement("seconds", 2, {"MB": 1234.5}, maximum=2)
    context.report_measurement("no target", 1)
    assert [measurement.meets_target for measurement in context.measurements] == [False, True, None]
    assert capsys.readouterr().out.splitlines()[:2] == [
        "FAIL  accuracy: 71.9 (at least 72)",
        "ok    seconds: 2 (at most 2, MB 1,234)",
    ]
    assert [json.loads(line)["value"] for line in context.log_path.read_text().splitlines()] == [71.9, 2, 1]


def test_polarity_predictions_are_matched_to_gold_scores_by_id():
    rows = pd.DataFrame({"id": ["b", "a"], "prediction": ["neutral", "negative"]})
    assert score_predictions("polarity", rows, [{"id": "a", "score": 1}, {"id": "b", "score": 5}]) == 50


@pytest.mark.parametrize("label_count", [0, 2])
def test_categories_are_sampled_per_class_from_single_label_records(label_count):
    categories = [["a"]] * 10 + [["b"]] * 4 + [["a", "b"]] * 10
    records = [{"id": index, "text": "text", "categories": names} for index, names in enumerate(categories)]
    sample = sample_labels("categories", records, label_count, seed=0)
    sampled_categories = sorted(record["categories"] for record in sample if "categories" in record)
    assert sampled_categories == [["a"]] * label_count + [["b"]] * label_count
    assert sorted(record["id"] for record in sample) == list(range(len(records)))


def test_scores_are_sampled_by_total_count_and_seed():
    records = [{"id": index, "text": "text", "score": index % 5 + 1} for index in range(30)]
    sample = sample_labels("score", records, 7, seed=0)
    assert (len(sample), sum("score" in record for record in sample)) == (30, 7)
    assert sample == sample_labels("score", records, 7, seed=0) != sample_labels("score", records, 7, seed=1)


def test_the_setfit_comparison_is_skipped_without_an_interpreter(tmp_path, monkeypatch, capsys):
    monkeypatch.delenv("SETFIT_PYTHON", raising=False)
    context = BenchmarkContext(tmp_path)
    compare_setfit_speed(context)
    assert "SETFIT_PYTHON" in capsys.readouterr().out
    assert not context.measurements


def test_a_project_is_intact_after_a_crash_in_each_workload(tmp_path):
    context = BenchmarkContext(tmp_path, temporary_directory=tmp_path)
    measure_crash_recovery(context, crash_count=len(WORKLOADS))
    [measurement] = context.measurements
    assert (measurement.value, measurement.meets_target) == (len(WORKLOADS), True)
