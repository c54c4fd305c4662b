"""Measure the preset `best` with no labels or few, on the corpora and targets of `few-shot/targets.json`."""

import json
import os
from collections import Counter
from pathlib import Path
from random import Random
from statistics import fmean

from ..context import BenchmarkContext, Record
from .baseline_comparison import (
    SETFIT_PYTHON_VARIABLE,
    Splits,
    compare_speed,
    evaluate_system,
    load_review_splits,
    load_splits,
    remove_labels,
    train_and_predict,
)

SAMPLE_COUNT = 3


def measure_quality(context: BenchmarkContext, task: str) -> None:
    """Compare the mean score over `SAMPLE_COUNT` label samples with each target of `task`."""
    for entry in _read_targets(context, task):
        train, test = _load_corpus(context, entry["corpus"])
        label_names = _list_label_names(task, train)
        for key, target in entry["targets"].items():
            label_count = int(key)
            # With no labels or all of them, each seed selects the same labels.
            seeds = range(context.seed, context.seed + (SAMPLE_COUNT if 0 < label_count < len(train) else 1))
            score = fmean(
                evaluate_system("best", task, sample_labels(task, train, label_count, seed), test, label_names)
                for seed in seeds
            )
            metric, bound = ("RMSE", "maximum") if task == "score" else ("F1", "minimum")
            unit = "labels per class" if task == "categories" else "labeled texts"
            title = f"{Path(entry['corpus']).name} {metric}, {label_count} {unit}"
            context.report_measurement(title, score, **{bound: target})


def compare_setfit_speed(context: BenchmarkContext) -> None:
    """Time `best` and SetFit on the first categories corpus, with 8 labels per class."""
    if not os.environ.get(SETFIT_PYTHON_VARIABLE):
        print(f"Skipped, because {SETFIT_PYTHON_VARIABLE} does not name the interpreter of an environment with setfit.")
        return
    task = "categories"
    train, test = _load_corpus(context, _read_targets(context, task)[0]["corpus"])
    warmup_train = sample_labels(task, train[:100], 2, seed=0)
    for system in ("best", "setfit"):  # Download the models before the timed runs.
        train_and_predict(system, task, warmup_train, test[:5])
    compare_speed(context, "best", "setfit", task, (sample_labels(task, train, 8, context.seed), test), 0, (10, 2))


def sample_labels(task: str, records: list[Record], label_count: int, seed: int) -> list[Record]:
    """Return `records` shuffled, with the labels removed from all but `label_count` of them.

    For the task `categories`, `label_count` applies per class, and only records with one category keep their label.
    """
    stratum_counts: Counter[tuple[str, ...]] = Counter()
    sample = []
    for record in Random(seed).sample(records, len(records)):
        stratum = tuple(record["categories"]) if task == "categories" else (task,)
        stratum_counts[stratum] += 1
        is_labeled = len(stratum) == 1 and stratum_counts[stratum] <= label_count
        sample.append(record if is_labeled else remove_labels(record))
    return sample


def _read_targets(context: BenchmarkContext, task: str) -> list[Record]:
    return list(json.loads((context.corpora_directory / "few-shot/targets.json").read_bytes())[task])


def _load_corpus(context: BenchmarkContext, name: str) -> Splits:
    if name == "hotel-reviews":
        return load_review_splits(context, train_size=900, test_size=1000)
    return load_splits(context, context.corpora_directory / f"{name}.jsonl")


def _list_label_names(task: str, records: list[Record]) -> list[str]:
    match task:
        case "categories":
            return sorted({name for record in records for name in record["categories"]})
        case "entities":
            return sorted({entity["label"] for record in records for entity in record["entities"]})
        case _:
            return []
