"""Kill a subprocess at a random time while it annotates, imports, trains or exports, and verify its files.

The subprocess runs a workload in a loop, and prints each result after it has been displayed or returned. Afterwards the
project must be intact and contain every printed result, and imports and output files must be atomic.
"""

import json
import os
import random
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
import traceback
from contextlib import closing
from itertools import count, cycle, islice
from pathlib import Path
from typing import Any

from softmargin.engine.domain import Layer
from softmargin.engine.formats import ReadOptions
from softmargin.engine.models.recipe import Recipe
from softmargin.engine.project import Project, import_into
from softmargin.engine.utils.paths import SAMPLE

from ..context import BenchmarkContext, write_records

BATCH_SIZE = 2000


def _print_result(result: object) -> None:
    print(json.dumps(result), flush=True)


def _run_annotation_loop(project: Project) -> None:
    from ..driver import WindowDriver

    driver = WindowDriver()
    driver.window.show_project(project)
    for document_id in cycle([document.id for document in project.documents]):
        score = random.randint(1, 5)
        driver.window.navigate_to("annotate", document=document_id, layer=Layer.SCORE)
        _print_result([document_id, None])
        driver.press_keys(str(score))
        driver.window.repaint()
        _print_result([document_id, score])


def _run_import_loop(project: Project) -> None:
    for iteration in count():
        project.import_files(project.path.parents[1] / "batch.jsonl", ReadOptions(id_prefix=f"{iteration}-"))
        _print_result(len(project.documents))


def _run_training_loop(project: Project) -> None:
    while True:
        model_id = project.train(Recipe("polarity", "quick"))
        project.models.export(model_id, project.path.with_name("out.smodel"))
        _print_result(model_id)


def _run_export_loop(project: Project) -> None:
    while True:
        project.export(project.path.with_name("out.jsonl"))
        _print_result(len(project.documents))


WORKLOADS = {
    "annotate": _run_annotation_loop,
    "import": _run_import_loop,
    "train": _run_training_loop,
    "export": _run_export_loop,
}


def _verify_project(workload: str, path: Path, results: list[Any], initial_count: int) -> None:
    with Project.open(path) as project:
        documents = {document.id: document for document in project.documents}
        if workload == "annotate":
            expected_scores = {document_id: score for document_id, score in results if score is not None}
            last_id, last_score = results[-1]
            if last_score is None:  # the key press that was in progress may or may not have been committed
                expected_scores.pop(last_id, None)
            assert all(documents[document_id].score == score for document_id, score in expected_scores.items())
        elif workload == "import":
            assert len(documents) in (results[-1], results[-1] + BATCH_SIZE)
            assert (len(documents) - initial_count) % BATCH_SIZE == 0
        elif workload == "train":
            from softmargin.engine.models.model import Model

            assert {entry.id for entry in project.models.list()} >= set(results)
            project.models.load(project.models.list()[0].id)
            Model.load(path.with_name("out.smodel"))
        else:
            records = [json.loads(line) for line in path.with_name("out.jsonl").read_bytes().splitlines()]
            assert len(records) == initial_count
    with closing(sqlite3.connect(path)) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert not connection.execute("PRAGMA foreign_key_check").fetchall()


def _run_and_kill(workload: str, path: Path, delay_seconds: float) -> list[Any]:
    """Run `workload` in a subprocess, kill it `delay_seconds` after its first result, and return its results."""
    environment = os.environ | {"QT_QPA_PLATFORM": "offscreen", "XDG_CONFIG_HOME": str(path.parent)}
    command = [sys.executable, "-m", __name__, workload, str(path)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment, text=True) as process:
        assert process.stdout
        first_line = process.stdout.readline()
        time.sleep(delay_seconds)
        assert process.poll() is None, f"the {workload} subprocess exited before it was killed"
        process.kill()
        return [json.loads(line) for line in (first_line, *process.stdout) if line.endswith("\n")]


def measure_crash_recovery(context: BenchmarkContext, crash_count: int = 200) -> None:
    rng, recovered_count, journal_count = random.Random(context.seed), 0, 0
    template_path = context.temporary_directory / "template.softmargin"
    initial_count = import_into(template_path, SAMPLE).added
    batch = ({"text": f"Review {index} " * 40, "score": 1 + index % 5} for index in range(BATCH_SIZE))
    write_records(context.temporary_directory / "batch.jsonl", batch)
    for workload in islice(cycle(WORKLOADS), crash_count):
        with tempfile.TemporaryDirectory(dir=context.temporary_directory) as directory:
            path = Path(shutil.copy(template_path, directory))
            results = _run_and_kill(workload, path, rng.uniform(0.05, 0.6))
            journal_count += Path(f"{path}-journal").exists()
            try:
                _verify_project(workload, path, results, initial_count)
                recovered_count += 1
            except Exception:
                traceback.print_exc()
    details = {"inside a transaction": journal_count}
    context.report_measurement("crashes that left the project intact", recovered_count, details, minimum=crash_count)


if __name__ == "__main__":  # the subprocess of _run_and_kill
    WORKLOADS[sys.argv[1]](Project.open(sys.argv[2]))
