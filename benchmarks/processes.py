"""Run subprocesses, and measure their time and memory."""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psutil

SOFTMARGIN_EXECUTABLE = Path(sys.executable).with_name("softmargin")
_SAMPLING_INTERVAL_SECONDS = 0.05


@dataclass
class ResourceUsage:
    seconds: float = 0.0
    megabytes: float = 0.0
    cpu_seconds: float = 0.0


def list_descendants() -> list[psutil.Process]:
    """Return the descendants of this process, except the resource tracker of `multiprocessing`."""
    descendants = []
    for child in psutil.Process().children():
        with suppress(psutil.NoSuchProcess):
            if not any("resource_tracker" in argument for argument in child.cmdline()):
                descendants += [child, *child.children(recursive=True)]
    return descendants


def kill_processes(processes: Iterable[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


@contextmanager
def measure_usage() -> Iterator[ResourceUsage]:
    """Measure the wall-clock time, and the peak resident memory and CPU time summed over all descendants."""
    usage, stop_event = ResourceUsage(), threading.Event()
    cpu_seconds_by_pid: dict[int, float] = {}

    def record_sample() -> None:
        resident_bytes = 0
        for process in list_descendants():
            with suppress(psutil.NoSuchProcess):
                resident_bytes += process.memory_info().rss
                cpu_seconds_by_pid[process.pid] = sum(process.cpu_times()[:2])
        usage.megabytes = max(usage.megabytes, resident_bytes / 1e6)

    def sample_until_stopped() -> None:
        while not stop_event.wait(_SAMPLING_INTERVAL_SECONDS):
            record_sample()

    record_sample()
    sampler = threading.Thread(target=sample_until_stopped)
    sampler.start()
    start_time, initial_cpu_seconds = time.perf_counter(), sum(cpu_seconds_by_pid.values())
    try:
        yield usage
    finally:
        usage.seconds = time.perf_counter() - start_time
        stop_event.set()
        sampler.join()
        record_sample()
        usage.cpu_seconds = sum(cpu_seconds_by_pid.values()) - initial_cpu_seconds


def run_unchecked(*command: object, **options: Any) -> tuple[ResourceUsage, subprocess.CompletedProcess[str]]:
    """Run `command` with an empty cache directory. `options` are passed to `subprocess.run`."""
    with TemporaryDirectory() as cache_directory, measure_usage() as usage:
        environment = os.environ | {"XDG_CACHE_HOME": cache_directory}
        result = subprocess.run(list(map(str, command)), env=environment, capture_output=True, text=True, **options)
    return usage, result


def run_command(*command: object) -> ResourceUsage:
    """Run `command`, and raise `RuntimeError` if its exit code is not 0."""
    usage, result = run_unchecked(*command)
    if result.returncode:
        raise RuntimeError(f"{result.stderr[-2000:]}\n{' '.join(map(str, command))} exited with {result.returncode}")
    return usage


def run_softmargin(*arguments: object) -> ResourceUsage:
    return run_command(SOFTMARGIN_EXECUTABLE, *arguments)
