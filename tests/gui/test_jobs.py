import threading
import time
from contextlib import closing

import psutil
import pytest

from softmargin.engine.domain import SoftmarginError
from softmargin.gui import jobs
from workers import start_slowly


@pytest.fixture
def queue(qapp):
    with closing(jobs.JobQueue(qapp)) as job_queue:
        yield job_queue


def test_idle_worker_process_exits(qapp, qtbot, monkeypatch):
    monkeypatch.setattr(jobs, "_IDLE_TIMEOUT_MS", 10)
    existing_processes = set(psutil.Process().children())
    with closing(jobs.JobQueue(qapp)) as queue:
        queue.worker.run("anything".format)
        [process] = set(psutil.Process().children()) - existing_processes
        queue.submit_job("Nothing", lambda _: None)
        qtbot.waitUntil(lambda: not process.is_running())


def test_close_does_not_wait_for_graceful_worker_call(qapp, qtbot, tmp_path):
    queue, marker_path = jobs.JobQueue(qapp), tmp_path / "finished"
    job = queue.submit_job("Warming up", queue.make_graceful_worker_call(start_slowly, marker_path))
    qtbot.waitUntil(lambda: job.stage == "Starting")
    queue.close()
    assert not marker_path.exists()


def test_job_is_throttled_while_event_loop_lags(queue, qtbot, monkeypatch):
    monkeypatch.setattr(jobs, "_MAX_THROTTLE_LAG_SECONDS", 60)
    lag_event, resume_event = threading.Event(), threading.Event()

    def run_job(progress):
        lag_event.wait()
        progress.raise_if_cancelled()
        resume_event.set()

    queue.submit_job("Working", run_job)
    time.sleep(0.05)
    lag_event.set()
    was_throttled = not resume_event.wait(0.05)
    qtbot.waitUntil(resume_event.is_set)
    assert was_throttled


@pytest.mark.parametrize(("cancel_running", "expected_completed"), [(True, [2]), (False, [0, 2])])
def test_latest_request_delivers_only_last_result(queue, qtbot, cancel_running, expected_completed):
    request = jobs.LatestRequest(queue, cancel_running)
    start_event, release_event = threading.Event(), threading.Event()
    completed, results = [], []

    def submit_job(index):
        def run_job(progress):
            start_event.set()
            release_event.wait()
            progress.raise_if_cancelled()
            completed.append(index)
            return index

        request.submit_request("Working", run_job, results.append)

    submit_job(0)
    qtbot.waitUntil(start_event.is_set)
    submit_job(1)
    submit_job(2)
    release_event.set()
    qtbot.waitUntil(lambda: not queue.jobs)
    assert (completed, results) == (expected_completed, [2])


@pytest.mark.parametrize(
    ("error", "expected_message", "is_logged"),
    [
        (SoftmarginError("Invalid input."), "Invalid input.", False),
        (PermissionError(13, "Permission denied", "corpus.csv"), "corpus.csv", False),
        (KeyError("internal"), "has been logged", True),
    ],
)
def test_error_callback_receives_user_error(queue, qtbot, caplog, error, expected_message, is_logged):
    def raise_error(progress):
        raise error

    errors = []
    queue.submit_job("Failing", raise_error, on_error=errors.append)
    qtbot.waitUntil(lambda: not queue.jobs)
    [user_error] = errors
    assert isinstance(user_error, SoftmarginError)
    assert expected_message in str(user_error)
    assert bool(caplog.records) == is_logged
