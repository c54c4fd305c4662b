"""Read the public corpora with their gold labels, for fitting and evaluating the pretrained models."""

import csv
import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from softmargin.engine.analysis import POLARITIES, Analysis, AnalysisComponents
from softmargin.engine.analysis.tokenizer import tokenize
from softmargin.engine.domain import Span

_CLAUSE_LABELS_PATH = Path(__file__).with_name("review_clauses.tsv")


class DiscourseCorpus(NamedTuple):
    analysis: Analysis
    """The analysis with the gold clauses."""
    relations: list[str | None]
    """The relation label of each pair of adjacent clauses, or None."""


def analyze_pretokenized(texts: Iterable[Iterable[str]], components: AnalysisComponents | None = None) -> Analysis:
    """Return an analysis whose tokens are the words of `texts`."""
    analysis = Analysis([" ".join(words) for words in texts], components)
    analysis.tokens = tokenize(analysis.texts, whitespace_only=True)
    return analysis


def read_records(path: Path) -> list[dict[str, Any]]:
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def analyze_with_gold_clauses(records: list[dict[str, Any]], components: AnalysisComponents | None = None) -> Analysis:
    clauses = [[Span(clause["start"], clause["end"]) for clause in record["clauses"]] for record in records]
    return Analysis([record["text"] for record in records], components, clauses)


def get_coarse_label(relation: str) -> str:
    return relation.split("-")[0]


def read_gum(
    directory: Path, splits: set[str], components: AnalysisComponents | None = None, *, fine: bool = False
) -> DiscourseCorpus:
    """Read the openly licensed texts of `splits`, with labels like `causal`, or `causal-result-backward` if `fine`."""
    records = read_records(directory / "gum-discourse.jsonl")
    records = [record for record in records if record["open_licence"] and record["split"] in splits]
    relations: list[str | None] = []
    for record in records:
        labels = {}
        for relation in record["relations"]:
            source, target = relation["source"], relation["target"]
            label = f"{relation['label']}-{'forward' if source < target else 'backward'}"
            labels[min(source, target)] = label if fine else get_coarse_label(label)
        relations += map(labels.get, range(len(record["clauses"]) - 1))
    return DiscourseCorpus(analyze_with_gold_clauses(records, components), relations)


def read_cebab(directory: Path) -> tuple[list[str], np.ndarray]:
    """Return the texts outside the test split, and their ratings scaled to [-1, 1]."""
    with (directory / "cebab.csv").open(encoding="utf-8", newline="") as lines:
        rows = [row for row in csv.DictReader(lines) if row["split"] != "test"]
    return [row["text"] for row in rows], np.array([(float(row["score"]) - 3) / 2 for row in rows])


def read_review_clauses(directory: Path) -> list[list[tuple[str, str]]]:
    """Return the (text, polarity) pairs of the clauses of each EWT review in `review_clauses.tsv`."""
    documents = (directory / "ewt-train.conllu").read_text(encoding="utf-8").split("# newdoc id = ")
    texts = {document.split("\n", 1)[0]: " ".join(re.findall("# text = (.*)", document)) for document in documents}
    rows = [line.split("\t") for line in _CLAUSE_LABELS_PATH.read_text().splitlines() if not line.startswith("#")]
    return [
        [
            (texts[document_id][int(start) : int(end)], POLARITIES["-0+".index(sign)])
            for start, end, sign in re.findall(r"(\d+)-(\d+):(.)", clauses)
        ]
        for document_id, clauses in rows
    ]
