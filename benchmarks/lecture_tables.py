"""Print the lecture's tables as Softmargin measures them, in Markdown.

The hotel reviews are sampled to `SPLIT_SIZES`, the size of the lecture's corpus.
"""

import numpy as np
import pandas as pd

from softmargin.engine import Inspection, Project, Recipe, Tuning
from softmargin.engine.inspection.results import Table, format_cell
from softmargin.engine.metrics import compute_metrics

from .context import BenchmarkContext

SPLIT_SIZES = {"train": 900, "validation": 600, "test": 600}
REUTERS_LEARNERS: dict[str, tuple[str, dict[str, tuple[float, ...]]]] = {
    "Naive Bayes": ("naive_bayes", {}),
    "Rocchio": ("rocchio", {}),
    "k nearest neighbours": ("nearest_neighbours", {}),
    "Linear SVM, C 0.5": ("linear_svm", {"C": (0.5,)}),
    "Linear SVM, C 1": ("linear_svm", {"C": (1.0,)}),
    "Decision trees": ("decision_tree", {"leaf size": (5,)}),
    "RBF SVM": ("rbf_svm", {"C": (10.0,), "gamma": (0.1, 1.0)}),
}
"""The lecture's learners. Some have a reduced hyperparameter grid, since 90 topics make every fit slow."""


def print_hotel_tables(context: BenchmarkContext) -> None:
    reviews = pd.DataFrame(context.read_csv("hotel-reviews.csv"))
    split_samples = (
        reviews[reviews.split == split].groupby("score").sample(size // 5, random_state=context.seed)
        for split, size in SPLIT_SIZES.items()
    )
    pd.concat(split_samples).to_csv(sample_path := context.temporary_directory / "sample.csv", index=False)
    with Project.create(context.temporary_directory / "hotels.softmargin") as project:
        project.import_files(sample_path)
        _print_ablation_tables(project, "polarity", "standard", "specific")
        for task in ("stars", "score"):
            _print_ablation_tables(project, task, "specific")


def print_reuters_table(context: BenchmarkContext) -> None:
    rows = []
    with Project.create(context.temporary_directory / "reuters.softmargin") as project:
        project.import_files(context.corpora_directory / "reuters.jsonl")
        for title, (learner, grid) in REUTERS_LEARNERS.items():
            test = project.fit(Recipe("categories", "lecture", learner=learner, tuning=Tuning(grid, refine=False))).test
            metrics = compute_metrics(test.gold, test.predicted)
            top_indices = np.argsort(metrics["support"])[::-1][:10]
            f1_scores = (*metrics["F1"][top_indices], metrics["micro-F1"])
            rows.append([title, *(f"{100 * f1:.1f}" for f1 in f1_scores)])
    print(_format_markdown(Table("", ["Learner", *(test.classes[index] for index in top_indices), "Micro-F1"], rows)))


def _print_ablation_tables(project: Project, task: str, *feature_groups: str) -> None:
    inspection = Inspection.of(project, project.train(Recipe(task, "lecture")))
    for feature_group in feature_groups:
        table = inspection.view("feature-types", {"types": feature_group}).tables[0]
        print(f"\n{task}, {feature_group} feature types\n\n{_format_markdown(table)}", flush=True)


def _format_markdown(table: Table) -> str:
    rows = [table.headers, ["---"] * len(table.headers), *(map(format_cell, row) for row in table.rows)]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)
