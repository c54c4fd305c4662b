"""Print a summary of a project: texts, splits, labels, annotators and models."""

from argparse import ArgumentParser, Namespace
from dataclasses import asdict

from msgspec import json

from ..domain import Progress
from ..project import Project
from ..services.report.builder import build_corpus_tables


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("project", metavar="PROJECT", help="a .softmargin file")
    parser.add_argument("--json", action="store_true", help="print the summary as JSON")


def run_command(arguments: Namespace, progress: Progress) -> None:
    with Project.open(arguments.project) as project:
        statistics, models = project.corpus.statistics(progress), project.models.list_comparable()
        scale, annotators = project.settings.get().scale, project.team.list_annotators()
        language = project.settings.get_language()
    if arguments.json:
        summary = asdict(statistics) | {
            "labels": {
                layer: {name: usage._asdict() for name, usage in usages.items()}
                for layer, usages in statistics.labels.items()
            },
            "scores": {f"{score_count.point:g}": score_count.texts for score_count in statistics.scores},
            "scale": scale,
            "language": language,
            "annotators": annotators,
            "models": models,
        }
        print(json.format(json.encode(summary)).decode())
        return
    print(f"Texts: {statistics.texts:,}", f"Scale: {scale}", f"Language: {language}", sep="\n")
    if annotators:
        print(f"Annotators: {', '.join(annotators)}")
    for table in build_corpus_tables(statistics):
        print(f"\n{table}")
    for model in models:
        print(f"\nModel {model.id}: {model.name}. {model.summary}")
