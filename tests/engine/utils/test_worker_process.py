import os
import subprocess
import sys
from contextlib import closing

import psutil
import pytest

from softmargin.engine.domain import Cancelled, Progress, SoftmarginError
from softmargin.engine.utils.worker_process import WorkerProcess

JOBS_SOURCE = """
import os, signal, time
def get_pid(progress):
    progress("Working", 0.5)
    return os.getpid()
def sleep_without_checking(progress):
    progress(str(os.getpid()), 0)
    time.sleep(60)
def exit_abruptly(progress):
    os._exit(9)
def send_sigkill(progress):
    os.kill(os.getpid(), signal.SIGKILL)
def get_priority(progress):
    import psutil
    return int(psutil.Process().nice())
def write_stderr(progress):
    import sys
    print("warning", file=sys.stderr, flush=True)
    return "written"
def raise_memory_error(progress):
    raise MemoryError
def print_and_return(progress):
    print("noise", flush=True)
    return "x" * 3_000_000
def divide_by_zero(progress):
    return 1 / 0
"""


@pytest.fixture
def jobs(tmp_path, monkeypatch):
    (tmp_path / "jobs_for_tests.py").write_text(JOBS_SOURCE)
    monkeypatch.syspath_prepend(tmp_path)
    return __import__("jobs_for_tests")


@pytest.fixture
def worker():
    with closing(WorkerProcess()) as worker:
        yield worker


def test_worker_reports_progress_and_is_reused(worker, jobs):
    reports = []
    worker_pid = worker.run(jobs.get_pid, progress=Progress(lambda *report: reports.append(report)))
    assert reports == [("Working", 0.5)]
    assert worker.run(jobs.get_pid) == worker_pid != os.getpid()


def test_cancellation_kills_a_job_that_never_checks_for_it(worker, jobs):
    pids = []
    with pytest.raises(Cancelled):
        worker.run(
            jobs.sleep_without_checking,
            progress=Progress(lambda stage, fraction: pids.append(int(stage)), lambda: bool(pids)),
        )
    assert not psutil.pid_exists(pids[0])
    assert worker.run(jobs.get_pid) != pids[0]


def test_errors_propagate_and_leave_the_worker_usable(worker, jobs):
    for job, expected_message in ((jobs.exit_abruptly, "exit code 9"), (jobs.raise_memory_error, "memory")):
        with pytest.raises(SoftmarginError, match=expected_message):
            worker.run(job)
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        worker.run(jobs.divide_by_zero)
    assert worker.run(jobs.get_pid)


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX signals")
def test_sigkill_is_reported_as_out_of_memory(worker, jobs):
    with pytest.raises(SoftmarginError, match="memory"):
        worker.run(jobs.send_sigkill)


def test_startup_failure_is_reported_with_its_exit_code(worker, jobs, tmp_path):
    (tmp_path / "psutil.py").write_text("raise SystemExit(7)")
    with pytest.raises(SoftmarginError, match="exit code 7"):
        worker.run(jobs.get_pid, "larger than the pipe buffer" * 100_000)


def test_worker_runs_at_lower_priority(worker, jobs):
    expected = psutil.BELOW_NORMAL_PRIORITY_CLASS if sys.platform == "win32" else min(os.nice(0) + 10, 19)
    assert worker.run(jobs.get_priority) == expected


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX niceness")
def test_worker_never_raises_its_inherited_priority(jobs, tmp_path):
    script = f"""
import os, jobs_for_tests as jobs
from {WorkerProcess.__module__} import WorkerProcess
os.nice(15)
print(WorkerProcess().run(jobs.get_priority))"""
    assert int(subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path)) >= 19


def test_worker_runs_without_standard_streams(worker, jobs, monkeypatch, capfd):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", None)
        patch.setattr(sys, "stderr", None)
        assert worker.run(jobs.write_stderr) == "written"
    assert capfd.readouterr().err == ""


def test_job_output_does_not_corrupt_the_result(worker, jobs):
    assert worker.run(jobs.print_and_return) == "x" * 3_000_000


def test_worker_exits_with_a_parent_that_never_closed_it(jobs, tmp_path):
    script = f"""
import os, jobs_for_tests as jobs
from {WorkerProcess.__module__} import WorkerProcess
worker = WorkerProcess()
print(worker.run(jobs.get_pid), flush=True)
os._exit(0)"""
    # The worker inherits its parent's standard error, so this returns only after both have exited.
    result = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, timeout=30, check=True)
    assert int(result.stdout) and not result.stderr
