from softmargin.engine.utils.paths import SAMPLE


def test_inspect_output_matches_the_api(get_inspection, softmargin, tmp_path):
    inspection = get_inspection("polarity")
    table_path, chart_path = tmp_path / "weights.csv", tmp_path / "weights.svg"
    arguments = inspection.project.path, "weights", "class=positive", "--model", inspection.model_id
    outcome = softmargin("inspect", *arguments, "--rows", 3, "-o", table_path, "-o", chart_path)
    assert outcome.out == f"{inspection.view('weights', {'class': 'positive'}, limit=3)}\n"
    assert len(table_path.read_text("utf-8").splitlines()) > 500
    assert (tmp_path / "weights-2.csv").exists()
    assert "<svg" in chart_path.read_text("utf-8")


def test_model_file_is_inspected_and_evaluated(get_inspection, softmargin, tmp_path):
    inspection, model_path = get_inspection("polarity"), tmp_path / "model.smodel"
    inspection.model.save(model_path)
    expected_line = f"Accuracy: {inspection.model.primary_metric[1]:.1%}"
    assert expected_line in softmargin("inspect", model_path).out
    assert expected_line in softmargin("evaluate", model_path, SAMPLE).out
    assert "hotel-reviews.jsonl" in softmargin("inspect", model_path, "errors", "true=nothing", "--on", SAMPLE).out
    outcome = softmargin("inspect", model_path, "history")
    assert outcome.code == 1
    assert "name its project" in outcome.err


def test_invalid_arguments_produce_an_error_message(softmargin, sample_file, tmp_path):
    assert "train one first" in softmargin("inspect", sample_file).err
    assert "NAME=VALUE" in softmargin("inspect", sample_file, "weights", "negative").err
    assert ".csv" in softmargin("inspect", sample_file, "-o", tmp_path / "out.docx").err
