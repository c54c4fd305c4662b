import pytest

from softmargin.engine.domain import Cancelled, Progress
from softmargin.engine.models.recipe import Recipe
from softmargin.engine.services.prediction import PredictionJob
from softmargin.engine.utils.worker_process import WorkerProcess


def test_cancelled_export_preserves_the_old_output_and_leaves_no_temporary_file(sample_project, tmp_path):
    model_path, input_path, output_directory = tmp_path / "model.smodel", tmp_path / "input.csv", tmp_path / "results"
    sample_project.fit(Recipe("polarity", "quick")).save(model_path)
    input_path.write_text("text\n" + "".join(f"Stay {index} was {'fine ' * 100}\n" for index in range(20_000)))
    output_directory.mkdir()
    (output_directory / "out.csv").write_text("old content")
    job = PredictionJob(model_path, [input_path])
    cancel_once_writing = Progress(cancelled=lambda: len(list(output_directory.rglob("*.csv"))) > 1)
    with pytest.raises(Cancelled):
        job.write_csv_in_worker(WorkerProcess(), output_directory / "out.csv", cancel_once_writing)
    assert [path.read_text() for path in output_directory.iterdir()] == ["old content"]
