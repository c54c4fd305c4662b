"""Measure annotating and browsing in the real window, with default settings, on 100,000 texts with a million spans."""

import math
import os
import re
import statistics
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import cycle, islice
from multiprocessing import get_context
from pathlib import Path

import psutil

from softmargin.engine import Layer, Project, Recipe

from ..context import BenchmarkContext, Measurement, Record, write_records
from ..driver import WindowDriver
from ..grid.page_actions import iter_filter_actions, iter_sort_actions, run_corpus_query, submit_search
from ..processes import measure_usage, run_command, run_softmargin

TEXT_COUNT, VISITED_TEXT_COUNT, TRAINING_SECONDS = 100_000, 200, 25
SEARCH_QUERIES = ("breakfast", "the", "t", "didn't", "café", '"the room was"', "clean quiet friendly", ":)")

# Runs the real entry point, and exits when the text has been painted and the event loop is idle.
STARTUP_SCRIPT = """
import os
from PySide6.QtCore import QTimer
from softmargin.gui.widgets.text_view.view import AnnotatedTextView
from softmargin.main import main
original_paint_event = AnnotatedTextView.paintEvent
def paint_and_exit(view, event):
    original_paint_event(view, event)
    if view.scene.text:
        QTimer.singleShot(0, lambda: os._exit(0))
AnnotatedTextView.paintEvent = paint_and_exit
main()
"""


def measure_window(context: BenchmarkContext) -> None:
    project_path = context.temporary_directory / "large.softmargin"
    run_softmargin(
        "import", project_path, write_records(project_path.with_suffix(".jsonl"), _generate_records(context))
    )
    os.sync()  # otherwise the first commit waits until the import is flushed to disk
    for name, scenario, max_megabytes in (
        ("browse", _measure_browsing, 400),
        ("annotate", _measure_annotation, 400),
        ("annotate while training", _measure_annotation_while_training, None),
    ):
        # A spawned process inherits none of this process's memory.
        with ProcessPoolExecutor(1, get_context("spawn")) as executor, measure_usage() as usage:
            future = executor.submit(scenario, replace(context, measurements=[]), project_path)
            context.measurements.extend(future.result())
        context.report_measurement(f"peak MB of all processes to {name}", usage.megabytes, maximum=max_megabytes)
    startup_times = [run_command(sys.executable, "-c", STARTUP_SCRIPT, project_path).seconds for _ in range(5)]
    _report_latency(context, "start to a usable window", startup_times, 1000)


def _generate_records(context: BenchmarkContext) -> Iterator[Record]:
    reviews = context.read_csv("hotel-reviews.csv")
    spans = [{"start": start, "end": start + 2, "label": ("PER", "LOC", "ORG")[start % 3]} for start in range(0, 20, 2)]
    for index, review in enumerate(islice(cycle(reviews), TEXT_COUNT)):
        record = {"text": f"{review['text']} This was visit {index}.", "group": review["group"], "city": index % 40}
        yield record | {"score": float(review["score"]), "entities": spans, "categories": [("room", "food")[index % 2]]}
    long_text = "\n".join(review["text"] for review in reviews[:100])
    word_offsets = [match.span() for match in re.finditer(r"\S+", long_text)][:5000]
    spans = [{"start": start, "end": end, "label": "LOC"} for start, end in word_offsets[::10]]
    yield {"id": "long", "text": long_text[: word_offsets[-1][1]], "entities": spans}


def _report_latency(context: BenchmarkContext, title: str, latencies: Sequence[float], max_ms: int) -> None:
    """Report the 99th percentile of `latencies` (in seconds), which is the maximum for fewer than 100 samples."""
    latencies_ms = sorted(1000 * seconds for seconds in latencies)
    details = {"median": statistics.median(latencies_ms), "slowest": latencies_ms[-1], "samples": len(latencies)}
    percentile_99 = latencies_ms[math.ceil(0.99 * len(latencies)) - 1]
    context.report_measurement(f"ms to {title}", percentile_99, details, maximum=max_ms)


def _open_window(project_path: Path, page_name: str) -> WindowDriver:
    with Project.open(project_path) as project:
        project.settings.save_view_state({"page": page_name})
    driver = WindowDriver()
    driver.open_project(project_path)
    return driver


def _measure_browsing(context: BenchmarkContext, project_path: Path) -> list[Measurement]:
    driver = _open_window(project_path, "corpus")
    page = driver.open_page("corpus")

    def measure_query(action: Callable[[], object]) -> float:
        return driver.measure_action(partial(run_corpus_query, driver, action)).seconds

    measure_query(lambda: None)
    driver.process_events(1000)
    first_latency = measure_query(partial(submit_search, driver, "staff"))
    _report_latency(context, "show the first matches before the index is built", [first_latency], 200)
    timing = driver.measure_action(partial(driver.wait_until, lambda: page.is_search_complete))
    context.report_measurement("  ms more to all matches", 1000 * timing.seconds)
    for title, actions in (
        ("search", [partial(submit_search, driver, query) for query in SEARCH_QUERIES]),
        ("filter", iter_filter_actions(page)),
        ("sort", iter_sort_actions(page)),
    ):
        latencies = []
        for action in actions:
            driver.wait_until_idle()
            latencies.append(measure_query(action))
        _report_latency(context, title, latencies, 200)
    driver.window.close()
    return context.measurements


def _measure_annotation(context: BenchmarkContext, project_path: Path) -> list[Measurement]:
    driver = _open_window(project_path, "annotate")
    driver.process_events(1500)  # the time that a user takes to read the first text
    label_latencies, navigation_latencies = [], []
    for _ in range(VISITED_TEXT_COUNT):
        for keys in ("E End 1", "Left 2", "C 3", "1", "R 2", "T 2", "S Del 4"):
            label_latencies += _measure_edit(driver, *keys.split())
        _measure_key_press(driver, "E")
        navigation_latencies.append(_measure_key_press(driver, "Return"))
    _report_latency(context, "store and paint a label", label_latencies, 30)
    _report_latency(context, "finish and open the next text", navigation_latencies, 30)
    _measure_key_press(driver, "C")
    navigation_latencies = [_measure_key_press(driver, "PgDown") for _ in range(VISITED_TEXT_COUNT)]
    _report_latency(context, "open the next text in clauses", navigation_latencies, 30)
    _measure_long_text(context, driver)
    driver.wait_until_idle()
    driver.process_events(1000)
    megabytes = [process.memory_info().rss / 1e6 for process in (psutil.Process(), *psutil.Process().children(True))]
    details = {"window process": megabytes[0]}
    context.report_measurement("MB of all processes when idle", sum(megabytes), details, maximum=400)
    driver.window.close()
    return context.measurements


def _measure_long_text(context: BenchmarkContext, driver: WindowDriver) -> None:
    latencies = []
    for _ in range(5):
        _open_unfinished_review(driver)
        latencies.append(driver.measure_action(partial(driver.open_page, "annotate", document="long")).seconds)
    _report_latency(context, "open 5,000 words with 500 spans", latencies, 100)
    latencies = [seconds for _ in range(20) for seconds in _measure_edit(driver, "Right", "1")]
    _report_latency(context, "mark an entity in that text", latencies, 30)
    _measure_key_press(driver, "C")
    driver.wait_until_idle()
    latencies = [seconds for _ in range(20) for seconds in _measure_edit(driver, "1")]
    _report_latency(context, "label a clause in that text", latencies, 30)


def _measure_annotation_while_training(context: BenchmarkContext, project_path: Path) -> list[Measurement]:
    driver = _open_window(project_path, "annotate")
    _open_unfinished_review(driver)
    queue, project = driver.session.user_queue, driver.window.project
    job = queue.submit_job("Training", lambda progress: project.train(Recipe("polarity"), progress, queue.worker))
    latencies, deadline = [], time.monotonic() + TRAINING_SECONDS
    while queue.jobs and time.monotonic() < deadline:
        latencies += [*_measure_edit(driver, "E", "End", "1"), _measure_key_press(driver, "Return")]
    _report_latency(context, "handle a key press while training", latencies, 50)
    assert queue.jobs, "the training ended before it could be cancelled"
    job.cancel()
    timing = driver.measure_action(partial(driver.wait_until, lambda: not queue.jobs))
    _report_latency(context, "cancel that training", [timing.seconds], 1000)
    driver.window.close()
    return context.measurements


def _open_unfinished_review(driver: WindowDriver) -> None:
    corpus = driver.window.project.corpus
    driver.open_page("annotate", document=corpus.find_next_unfinished(Layer.RELATIONS, corpus.ids()), layer="entities")
    driver.process_events()


def _measure_key_press(driver: WindowDriver, key: str) -> float:
    seconds = driver.measure_action(partial(driver.press_keys, key)).seconds
    driver.process_events()
    return seconds


def _measure_edit(driver: WindowDriver, *keys: str) -> list[float]:
    """Press `keys`, and return the latency of the last; [] if it changed nothing, as for a relation in one clause."""
    for key in keys[:-1]:
        _measure_key_press(driver, key)
    history = driver.window.project.history
    previous_undo, seconds = history.next_undo, _measure_key_press(driver, keys[-1])
    return [] if history.next_undo is previous_undo else [seconds]
