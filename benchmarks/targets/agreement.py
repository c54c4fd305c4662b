"""Time `softmargin agreement` on 10,000 texts, each finished by five annotators."""

import random

from softmargin.engine import SAMPLE

from ..baselines import read_records
from ..context import BenchmarkContext, Record, write_records
from ..processes import run_softmargin

TEXT_COUNT, ANNOTATORS = 10_000, "ABCDE"
SPAN_LABELS = {"entities": ["PER", "LOC", "ORG"], "clauses": ["negative", "neutral", "positive"]}


def measure_speed(context: BenchmarkContext) -> None:
    rng = random.Random(context.seed)
    reviews = rng.choices([review for review in read_records(SAMPLE) if "score" in review], k=TEXT_COUNT)
    for layers in (["score"], ["categories"], ["entities"], ["clauses"], ["score", "entities", "clauses"]):
        records = (
            {"id": str(index), "text": review["text"]}
            | {"annotators": {name: {layer: _add_noise(review, layer, rng) for layer in layers} for name in ANNOTATORS}}
            for index, review in enumerate(reviews)
        )
        project_path = context.temporary_directory / f"{'-'.join(layers)}.softmargin"
        run_softmargin("import", project_path, write_records(context.temporary_directory / "team.jsonl", records))
        usage = run_softmargin("agreement", project_path, "--json")
        context.report_measurement(f"seconds for {', '.join(layers)}", usage.seconds, maximum=3)


def _add_noise(review: Record, layer: str, rng: random.Random) -> object:
    """Return the annotations of `review` in `layer`, each randomized or dropped with probability 0.1."""
    if layer == "score":
        return review[layer] if rng.random() > 0.1 else rng.randint(1, 5)
    if layer == "categories":
        return [name for name in review[layer] if rng.random() > 0.1]
    return [span if rng.random() > 0.1 else span | {"label": rng.choice(SPAN_LABELS[layer])} for span in review[layer]]
