"""Compare the commands with `baselines.py`. Both predict on unlabeled test texts, and this module scores the output."""

import os
import random
import re
import sys
from collections.abc import Sequence, Set
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import pandas as pd
from sklearn.metrics import f1_score

from .. import baselines
from ..context import BenchmarkContext, Record, write_records
from ..processes import ResourceUsage, run_command, run_softmargin

Splits = tuple[list[Record], list[Record]]
"""The training records and the test records."""

SETFIT_PYTHON_VARIABLE = "SETFIT_PYTHON"
"""The environment variable that names the interpreter of the baseline `setfit`."""


class RunResult(NamedTuple):
    predictions: pd.DataFrame
    train_usage: ResourceUsage
    predict_usage: ResourceUsage


def compare_review_quality(context: BenchmarkContext) -> None:
    """Train on 900 reviews, the size of the lecture's training set."""
    splits = load_review_splits(context, 900)
    for task, margins in (("polarity", (1, 2.5)), ("stars", (1, 3))):
        baseline = evaluate_system("tfidf", task, *splits)
        for preset, margin in zip(("standard", "best"), margins, strict=True):
            score = evaluate_system(preset, task, *splits)
            title = f"{task} accuracy, {preset}"
            context.report_measurement(title, score, {"baseline": baseline}, minimum=baseline + margin)
    baseline = evaluate_system("tfidf", "score", *splits)
    for preset, ratio in (("standard", 0.93), ("best", 0.88)):
        rmse = evaluate_system(preset, "score", *splits)
        context.report_measurement(f"score RMSE, {preset}", rmse, {"baseline": baseline}, maximum=baseline * ratio)


def compare_label_efficiency(context: BenchmarkContext) -> None:
    """Require `best` to match the baseline with a fraction of its training data."""
    baseline = evaluate_system("tfidf", "score", *load_review_splits(context, 900))
    rmse = evaluate_system("best", "score", *load_review_splits(context, 200))
    context.report_measurement("score RMSE, best on 200 labels, baseline on 900", rmse, maximum=baseline)
    for path in _list_entity_corpora(context):
        train, test = load_splits(context, path)
        train = random.Random(context.seed).sample(train, min(1000, len(train)))
        baseline = evaluate_system("crf", "entities", train, test)
        score = evaluate_system("best", "entities", train[:400], test)
        context.report_measurement(f"{path.stem} F1, best on 400 texts, baseline on 1000", score, minimum=baseline)


def compare_clause_quality(context: BenchmarkContext) -> None:
    """Compare the macro-F1 of clause sentiment in five-fold cross-validation, grouped by review."""
    records = baselines.read_records(next(context.corpora_directory.glob("spot-*.jsonl")))
    random.Random(context.seed + context.use_validation).shuffle(records)
    folds = [
        ([record for index, record in enumerate(records) if index % 5 != fold], records[fold::5]) for fold in range(5)
    ]

    def cross_validate(system: str) -> float:
        predictions = pd.concat(train_and_predict(system, "clauses", *fold).predictions for fold in folds)
        return score_predictions("clauses", predictions, records)

    baseline = cross_validate("tfidf")
    for preset, margin in (("standard", 10), ("best", 14)):
        title = f"clause macro-F1, {preset}"
        context.report_measurement(title, cross_validate(preset), {"baseline": baseline}, minimum=baseline + margin)


def compare_entity_quality(context: BenchmarkContext) -> None:
    """Compare the exact-span F1; `best` must reduce the baseline's error by 10%."""
    for path in _list_entity_corpora(context):
        splits = load_splits(context, path)
        baseline = evaluate_system("crf", "entities", *splits)
        for preset, margin in (("standard", 1), ("best", (100 - baseline) / 10)):
            score = evaluate_system(preset, "entities", *splits)
            title = f"{path.stem} F1, {preset}"
            context.report_measurement(title, score, {"baseline": baseline}, minimum=baseline + margin)


def compare_topic_quality(context: BenchmarkContext) -> None:
    """Compare the micro-F1 on Reuters-21578; the lecture's best result is 87.5."""
    splits = load_splits(context, context.corpora_directory / "reuters.jsonl")
    score, baseline = (evaluate_system(system, "categories", *splits) for system in ("standard", "tfidf"))
    context.report_measurement("Reuters micro-F1, standard", score, {"baseline": baseline}, minimum=88.5)


def compare_lecture_speed(context: BenchmarkContext) -> None:
    # Without a match, NLTK uses its default search path.
    for directory in context.corpora_directory.resolve().parent.glob("*/nltk_data"):
        os.environ.setdefault("NLTK_DATA", str(directory))
    compare_speed(context, "lecture", "nltk", "polarity", load_review_splits(context), 20_000, (4, 10))


def compare_quick_speed(context: BenchmarkContext) -> None:
    compare_speed(context, "quick", "tfidf", "polarity", load_review_splits(context), 100_000, (2, 2))


def compare_entity_speed(context: BenchmarkContext) -> None:
    corpora = [load_splits(context, path) for path in _list_entity_corpora(context)]
    train, test = ([record for records in split for record in records] for split in zip(*corpora, strict=True))
    compare_speed(context, "standard", "crf", "entities", (train, test), 10_000, (2, 5))


def compare_speed(
    context: BenchmarkContext,
    preset: str,
    baseline_name: str,
    task: str,
    splits: Splits,
    generated_count: int,
    min_speedups: tuple[int, int],
) -> None:
    """Time both systems on the test texts and `generated_count` generated ones.

    `min_speedups` are the targets for training and prediction. The timed model may score one point below the baseline.
    """
    train, test = splits
    inputs = _generate_reviews(context, generated_count) + test if generated_count else test
    test_ids = {record["id"] for record in test}
    baseline_run, preset_run = (train_and_predict(system, task, train, inputs) for system in (baseline_name, preset))
    predicted_count = preset_run.predictions.id.nunique()
    if predicted_count < (generated_count / 2 if task == "entities" else len(inputs)):
        raise RuntimeError(f"{task}, {preset}: predictions for only {predicted_count} of {len(inputs)} texts")
    steps = zip(("import and train", "predict"), preset_run[1:], baseline_run[1:], min_speedups, strict=True)
    for step, usage, baseline_usage, min_speedup in steps:
        details = {"baseline": baseline_usage.seconds, "speedup": baseline_usage.seconds / usage.seconds}
        details |= {"MB": usage.megabytes, "baseline MB": baseline_usage.megabytes}
        title = f"{task}, {preset}: seconds to {step}"
        context.report_measurement(title, usage.seconds, details, maximum=baseline_usage.seconds / min_speedup)
    score, baseline = (
        score_predictions(task, run.predictions[run.predictions.id.isin(test_ids)], test)
        for run in (preset_run, baseline_run)
    )
    title = f"{task}, {preset}: quality of the timed model"
    context.report_measurement(title, score, {"baseline": baseline}, minimum=baseline - 1)


def train_and_predict(
    system: str, task: str, train: list[Record], test: list[Record], label_names: Sequence[str] = ()
) -> RunResult:
    """Train `system`, which is the name of a baseline or a preset, on `train`, and predict `test`.

    A preset also receives `label_names` as a codebook for the layer that is named after `task`.
    """
    with TemporaryDirectory() as directory:
        model_path, output_path = Path(directory, "model.smodel"), Path(directory, "predictions.csv")
        train_path = write_records(Path(directory, "train.jsonl"), (record | {"split": "train"} for record in train))
        test_path = write_records(Path(directory, "test.jsonl"), map(remove_labels, test))
        if system in baselines.BASELINES:
            interpreter = os.environ[SETFIT_PYTHON_VARIABLE] if system == "setfit" else sys.executable
            script = interpreter, baselines.__file__
            train_usage = run_command(*script, "train", system, task, train_path, model_path)
            predict_usage = run_command(*script, "predict", system, task, model_path, test_path, output_path)
        else:
            project_path = Path(directory, "project.softmargin")
            usages = [run_softmargin("import", project_path, train_path)]
            if label_names:
                codebook_path = _write_codebook(Path(directory, "codebook.csv"), task, label_names)
                usages.append(run_softmargin("labels", project_path, codebook_path))
            usages.append(run_softmargin("train", project_path, "--task", task, "--preset", system, "-o", model_path))
            train_usage = ResourceUsage(
                sum(usage.seconds for usage in usages), max(usage.megabytes for usage in usages)
            )
            predict_usage = run_softmargin("predict", model_path, test_path, "-o", output_path)
        return RunResult(read_predictions(output_path), train_usage, predict_usage)


def _write_codebook(path: Path, layer: str, label_names: Sequence[str]) -> Path:
    pd.DataFrame({"layer": layer, "name": label_names}).to_csv(path, index=False)
    return path


def remove_labels(record: Record) -> Record:
    clauses = [{"start": clause["start"], "end": clause["end"]} for clause in record.get("clauses", ())]
    return {"id": record["id"], "text": record["text"]} | ({"clauses": clauses} if clauses else {})


def evaluate_system(
    system: str, task: str, train: list[Record], test: list[Record], label_names: Sequence[str] = ()
) -> float:
    return score_predictions(task, train_and_predict(system, task, train, test, label_names).predictions, test)


def read_predictions(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, dtype=str, na_filter=False, encoding="utf-8-sig")


def compute_set_f1(predicted: Set[object], gold: Set[object]) -> float:
    return 200 * len(predicted & gold) / (len(predicted) + len(gold))


def score_predictions(task: str, rows: pd.DataFrame, test: list[Record]) -> float:
    """Return the RMSE of `rows` for the task `score`; otherwise the accuracy or F1, in percent."""
    if task == "entities":
        spans = zip(rows.id, rows.start.astype(int), rows.end.astype(int), rows.prediction, strict=True)
        gold_spans = {
            (record["id"], span["start"], span["end"], span["label"]) for record in test for span in record["entities"]
        }
        return compute_set_f1(set(spans), gold_spans)
    if task == "categories":
        cells = zip(rows.id, rows.prediction, strict=True)
        categories = {(record_id, name) for record_id, names in cells for name in names.split("|") if name}
        return compute_set_f1(categories, {(record["id"], name) for record in test for name in record["categories"]})
    if task == "clauses":
        labels = dict(zip(zip(rows.id, rows.start.astype(int), strict=True), rows.prediction, strict=True))
        pairs = [(span["label"], labels[record["id"], span["start"]]) for record in test for span in record["clauses"]]
        return float(100 * f1_score(*zip(*pairs, strict=True), average="macro"))
    gold = pd.Series({record["id"]: record["score"] for record in test})
    predicted = rows.set_index("id").prediction.loc[gold.index]
    if task == "polarity":
        return float(100 * (predicted == gold.map(baselines.get_polarity)).mean())
    if task == "stars":
        return float(100 * (predicted.astype(float) == gold).mean())
    return float(((predicted.astype(float) - gold) ** 2).mean() ** 0.5)


def load_review_splits(
    context: BenchmarkContext, train_size: int | None = None, test_size: int | None = None
) -> Splits:
    """Return the hotel reviews; `train_size` and `test_size` sample their split to equally many of each score."""
    path = context.corpora_directory / "hotel-reviews.csv"
    reviews = pd.read_csv(path, dtype={"id": str, "group": str}, na_filter=False)

    def sample_split(split: str, size: int | None) -> list[Record]:
        rows = reviews[reviews.split == split]
        if size:
            rows = rows.groupby("score").sample(size // 5, random_state=context.seed).sample(frac=1, random_state=0)
        return list(rows.to_dict("records"))

    test_split = "validation" if context.use_validation else "test"
    return sample_split("train", train_size), sample_split(test_split, test_size)


def load_splits(context: BenchmarkContext, path: Path) -> Splits:
    records = [record | {"id": f"{path.stem}-{record['id']}"} for record in baselines.read_records(path)]
    train, test = ([record for record in records if record["split"] == split] for split in ("train", "test"))
    train_size = len(train) * 4 // 5
    return (train[:train_size], train[train_size:]) if context.use_validation else (train, test)


def _list_entity_corpora(context: BenchmarkContext) -> list[Path]:
    paths = sorted(context.corpora_directory.glob("*.jsonl"))
    return [path for path in paths if "entities" in baselines.read_records(path)[0]]


def _generate_reviews(context: BenchmarkContext, review_count: int) -> list[Record]:
    """Return reviews of 12 sampled training sentences, each with one word replaced to avoid duplicates."""
    train, _ = load_review_splits(context)
    sentences = [
        words
        for review in train
        for sentence in re.split(r"(?<=[.!?]) +", review["text"])
        if (words := sentence.split())
    ]
    rng = random.Random(context.seed)

    def sample_sentence() -> str:
        words = rng.choice(sentences).copy()
        words[rng.randrange(len(words))] = rng.choice(rng.choice(sentences))
        return " ".join(words)

    return [
        {"id": f"n{index}", "text": " ".join(sample_sentence() for _ in range(12))} for index in range(review_count)
    ]
