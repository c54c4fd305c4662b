"""Measure the default preset on all hotel reviews, through the command line."""

from itertools import cycle, islice
from pathlib import Path

from ..context import BenchmarkContext, write_records
from ..processes import run_softmargin
from .baseline_comparison import read_predictions, score_predictions

CORPUS_FILE = "hotel-reviews.csv"


def measure_default_preset(context: BenchmarkContext) -> None:
    split = "validation" if context.use_validation else "test"
    test = [row | {"score": int(row["score"])} for row in context.read_csv(CORPUS_FILE) if row["split"] == split]
    for task, metric, target in (("score", "RMSE", {"maximum": 0.8}), ("polarity", "accuracy", {"minimum": 77.0})):
        model_path, seconds = _import_and_train(context, task)
        output_path = model_path.with_suffix(".csv")
        usage = run_softmargin("predict", model_path, context.corpora_directory / CORPUS_FILE, "-o", output_path)
        score = score_predictions(task, read_predictions(output_path), test)
        context.report_measurement(f"{task} {metric}", score, {}, **target)
        context.report_measurement(f"{task}: seconds to import, train and predict", seconds + usage.seconds, maximum=30)


def measure_prediction_memory(context: BenchmarkContext) -> None:
    model_path, _ = _import_and_train(context, "polarity")
    reviews = enumerate(islice(cycle(context.read_csv(CORPUS_FILE)), 1_000_000))
    records = ({"text": f"{review['text']} Review {index}."} for index, review in reviews)
    input_path = write_records(context.temporary_directory / "unlabeled.jsonl", records)
    usage = run_softmargin("predict", model_path, input_path, "-o", input_path.with_suffix(".csv"))
    details = {"seconds": usage.seconds}
    context.report_measurement("MB to predict a million reviews", usage.megabytes, details, maximum=1000)


def _import_and_train(context: BenchmarkContext, task: str) -> tuple[Path, float]:
    """Return the model's path, and the total seconds of both commands."""
    project_path = context.temporary_directory / f"{task}.softmargin"
    model_path = project_path.with_suffix(".smodel")
    import_usage = run_softmargin("import", project_path, context.corpora_directory / CORPUS_FILE)
    train_usage = run_softmargin("train", project_path, "--task", task, "-o", model_path)
    return model_path, import_usage.seconds + train_usage.seconds
