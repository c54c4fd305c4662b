"""Run Softmargin's benchmarks. The exit code is 1 if a measurement misses its target."""

import argparse
import os
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from . import lecture_tables
from .context import INTERFACES, SIZES, BenchmarkContext
from .grid import cases
from .targets import (
    agreement,
    analysis,
    baseline_comparison,
    crash_recovery,
    end_to_end,
    few_shot,
    import_export,
    input_limits,
    skewed_ratings,
    suggestions,
    window,
)

CASES_BY_GROUP: dict[str, dict[str, Callable[[BenchmarkContext], None]]] = {
    "targets": {
        "window": window.measure_window,
        "suggestion-delay": suggestions.measure_latency,
        "speed-quick": baseline_comparison.compare_quick_speed,
        "speed-lecture": baseline_comparison.compare_lecture_speed,
        "speed-entities": baseline_comparison.compare_entity_speed,
        "speed-few-shot": few_shot.compare_setfit_speed,
        "end-to-end": end_to_end.measure_default_preset,
        "agreement": agreement.measure_speed,
        "limits": input_limits.measure_rejection_time,
        "speed-files": import_export.measure_speed,
        "reviews": baseline_comparison.compare_review_quality,
        "few-labels": baseline_comparison.compare_label_efficiency,
        "few-shot-categories": partial(few_shot.measure_quality, task="categories"),
        "few-shot-scores": partial(few_shot.measure_quality, task="score"),
        "few-shot-entities": partial(few_shot.measure_quality, task="entities"),
        "clauses": baseline_comparison.compare_clause_quality,
        "entities": baseline_comparison.compare_entity_quality,
        "topics": baseline_comparison.compare_topic_quality,
        "skewed-ratings": skewed_ratings.measure_minority_class,
        "analysis": analysis.measure_analyzers,
        "keys-saved": suggestions.measure_key_presses,
        "learning-order": suggestions.compare_query_strategies,
        "few-shot-order": suggestions.compare_few_shot_order,
        "label-check": suggestions.measure_label_issue_detection,
        "exports": import_export.check_external_exports,
        "crash-recovery": crash_recovery.measure_crash_recovery,
        "million": end_to_end.measure_prediction_memory,
    },
    "grid": {
        "grid-formats": cases.measure_formats,
        "grid-tasks": cases.measure_tasks,
        "grid-presets": cases.measure_presets,
        "grid-learners": cases.measure_learners,
        "grid-views": cases.measure_views,
        "grid-pages": cases.measure_pages,
    },
    "lecture": {
        "lecture-hotels": lecture_tables.print_hotel_tables,
        "lecture-reuters": lecture_tables.print_reuters_table,
    },
}
CASES = {name: case for group in CASES_BY_GROUP.values() for name, case in group.items()}


def _build_parser() -> argparse.ArgumentParser:
    listing = "\n".join(f"{group}: {' '.join(names)}" for group, names in CASES_BY_GROUP.items())
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__, epilog=listing)
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    add_argument = parser.add_argument
    add_argument("corpora_directory", type=Path, metavar="CORPORA", help="the directory of the public corpora")
    add_argument("cases", nargs="*", default=["targets", "grid"], help="cases or groups, as listed below")
    add_argument("-o", "--record", dest="log_path", type=Path, help="append each measurement to this JSON Lines file")
    add_argument("--grid-table", dest="grid_csv_path", type=Path, help="write the grid's results to this CSV file")
    add_argument("--seed", type=int, default=0, help="the random seed of the samples and generated texts")
    add_argument("--validation", dest="use_validation", action="store_true", help="evaluate on validation data")
    add_argument("--sizes", nargs="+", choices=SIZES, default=SIZES, help="the corpus sizes of the grid")
    add_argument("--interfaces", nargs="+", choices=INTERFACES, default=INTERFACES, help="the interfaces of the grid")
    add_argument("--timeout", type=float, default=300, help="the time limit of a grid step, in seconds")
    return parser


def _run_case(name: str, context: BenchmarkContext) -> None:
    print(f"\n{name}", flush=True)
    with TemporaryDirectory() as directory:
        os.environ.update({f"XDG_{category}_HOME": directory for category in ("CACHE", "CONFIG", "STATE")})
        context = replace(context, case_name=name, temporary_directory=Path(directory))
        try:
            CASES[name](context)
        except Exception:  # a run takes hours, so one failure must not abort the remaining cases
            context.report_failure(name)


def main() -> int:
    parser = _build_parser()
    options = vars(parser.parse_args())
    case_names = [name for argument in options.pop("cases") for name in CASES_BY_GROUP.get(argument, [argument])]
    if unknown_names := set(case_names) - set(CASES):
        parser.error(f"unknown cases: {', '.join(unknown_names)}")
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    os.environ.setdefault("HF_HOME", str(Path.home() / ".cache/huggingface"))  # all other caches start cold
    context = BenchmarkContext(**options)
    for name in case_names:
        _run_case(name, context)
    failures = [measurement for measurement in context.measurements if measurement.meets_target is False]
    target_count = sum(measurement.meets_target is not None for measurement in context.measurements)
    print(f"\n{target_count - len(failures)} of {target_count} targets met", *failures, sep="\n")
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main())
