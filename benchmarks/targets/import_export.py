"""Measure the `import` and `export` commands."""

import csv
import re
from itertools import chain, cycle, islice
from pathlib import Path

from softmargin.engine import formats

from ..baselines import read_records
from ..context import BenchmarkContext, write_records
from ..processes import ResourceUsage, run_softmargin

REVIEW_COUNT = 100_000
_COUNT_ROW_PATTERN = re.compile(r"^\| `(\S+?)`.*?\| (\d+) \| (\d+) \| (\d+) \|", re.MULTILINE)


def check_external_exports(context: BenchmarkContext) -> None:
    """Import other tools' files from `../exports`, and compare the counts with the table in its README."""
    directory = context.corpora_directory.resolve().parent / "exports"
    rows, mismatches = _COUNT_ROW_PATTERN.findall((directory / "README.md").read_text()), {}
    for index, (file_name, *expected_counts) in enumerate(rows):
        project_path = context.temporary_directory / f"{index}.softmargin"
        run_softmargin("import", project_path, directory / file_name)
        run_softmargin("export", project_path, "-o", output_path := project_path.with_suffix(".jsonl"))
        records = read_records(output_path)
        annotation_counts = (sum(len(record.get(key, ())) for record in records) for key in ("entities", "relations"))
        actual_counts = len(records), *annotation_counts
        if actual_counts != tuple(map(int, expected_counts)):
            mismatches[file_name] = str(actual_counts)
    match_count = len(rows) - len(mismatches)
    context.report_measurement("files with the expected counts", match_count, mismatches, minimum=max(len(rows), 1))


def measure_speed(context: BenchmarkContext) -> None:
    reviews = context.read_csv("hotel-reviews.csv")
    for suffix in ("csv", "jsonl", "xlsx"):
        path = context.temporary_directory / f"reviews.{suffix}"
        usages = [_measure_round_trip(reviews, row_count, path) for row_count in (REVIEW_COUNT, 10 * REVIEW_COUNT)]
        for command, max_seconds, small_usage, large_usage in zip(("import", "export"), (10, 5), *usages, strict=True):
            title = f"seconds to {command} 100,000 as {suffix}"
            context.report_measurement(title, small_usage.seconds, {"MB": small_usage.megabytes}, maximum=max_seconds)
            time_ratio = large_usage.seconds / small_usage.seconds
            context.report_measurement("  times as long for a million", time_ratio, maximum=12)
            context.report_measurement("  MB for a million", large_usage.megabytes, maximum=500)


def _measure_round_trip(
    reviews: list[dict[str, str]], row_count: int, path: Path
) -> tuple[ResourceUsage, ResourceUsage]:
    """Import and export `row_count` texts in the worst case: distinct, without splits, and with ids only in XLSX."""
    header = ("text", "score")
    repeated_reviews = enumerate(islice(cycle(reviews), row_count))
    rows = ((f"{review['text']} ({index})", int(review["score"])) for index, review in repeated_reviews)
    if path.suffix == ".jsonl":
        write_records(path, (dict(zip(header, row, strict=True)) for row in rows))
    else:
        with (csv_path := path.with_suffix(".csv")).open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(chain([header], rows))
        if path != csv_path:
            formats.write_documents(list(formats.read(csv_path)), path)
    project_path = path.with_suffix(".softmargin")
    usages = run_softmargin("import", project_path, path), run_softmargin("export", project_path, "-o", path)
    project_path.unlink()
    path.unlink()
    return usages
