"""Measure steps on one project, through one interface and at one corpus size.

Each command is a new process. The API and the window each reuse one subprocess for all steps, as in normal use.
"""

import os
import shutil
import subprocess
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from multiprocessing import get_context
from pathlib import Path
from tempfile import mkdtemp
from typing import TYPE_CHECKING, Any, ClassVar

from softmargin.engine import Project, SoftmarginError

from ..context import BenchmarkContext
from ..processes import (
    SOFTMARGIN_EXECUTABLE,
    ResourceUsage,
    kill_processes,
    list_descendants,
    measure_usage,
    run_unchecked,
)
from .results import ResultRow, upsert_row
from .steps import Step

if TYPE_CHECKING:
    from ..driver import Timing, WindowDriver

_MAX_STALL_MS = 100
_WARM_UP_MS = 1500
_NEGLIGIBLE_SECONDS = 0.1
_MAX_GROWTH_FACTOR = 20
"""The limit for time and memory at ten times the corpus size. It exceeds 10 to allow for sorting, caches and noise."""


class StepRunner:
    _usage_history: ClassVar[dict[tuple[str, str, str], ResourceUsage]] = {}
    """The results of all runners, by step name, interface and size."""

    def __init__(self, context: BenchmarkContext, size: str, interface: str) -> None:
        self.context, self.size, self.interface = context, size, interface
        self.directory = Path(mkdtemp(dir=context.temporary_directory))
        self.project_path = self.directory / "project.softmargin"
        self._executor: ProcessPoolExecutor | None = None
        os.environ["XDG_CACHE_HOME"] = str(self.directory)

    def close(self) -> None:
        self._stop_subprocesses()
        shutil.rmtree(self.directory)

    def measure_step(self, name: str, step: Step) -> bool:
        """Report the resource usage of `step`, and return whether it completed."""
        if self.interface == "command":
            return self._run_and_report(name, partial(self._run_command, step))
        if self.interface == "api":
            return self._run_and_report(name, partial(self._run_in_subprocess, _call_api, step))
        return self.measure_window_action(name, step.drive_window)

    def measure_window_action(self, name: str, action: Callable[[WindowDriver], object]) -> bool:
        return self._run_and_report(name, partial(self._run_in_subprocess, _drive_window, action))

    def _run_and_report(self, name: str, run_step: Callable[[], tuple[ResourceUsage, Timing | None]]) -> bool:
        context, title = self.context, f"{name}, {self.interface}, {self.size}"
        try:
            usage, timing = run_step()
        except TimeoutError, subprocess.TimeoutExpired:
            self._stop_subprocesses()
            return self._report_incomplete(name, context.timeout, f"stopped after {context.timeout:g} s")
        except SoftmarginError as error:
            return self._report_incomplete(name, 0, f"refused: {error}")
        except Exception:
            self._stop_subprocesses()
            context.report_failure(title)
            return False
        details = {"MB": usage.megabytes, "CPU seconds": usage.cpu_seconds}
        context.report_measurement(f"seconds to {title}", usage.seconds, details)
        cells = {"seconds": f"{usage.seconds:.2f}", "megabytes": f"{usage.megabytes:.0f}"}
        if timing:
            stall_ms, details = 1000 * timing.max_stall_seconds, {"CPU ms": 1000 * timing.max_cpu_seconds}
            context.report_measurement(f"longest stall in ms, {title}", stall_ms, details, maximum=_MAX_STALL_MS)
            cells["longest_stall_ms"] = f"{stall_ms:.0f}"
        self._write_row(name, **cells)
        if tenth_size_usage := self._usage_history.get((name, self.interface, self.size[:-1])):
            time_growth = usage.seconds / max(tenth_size_usage.seconds, _NEGLIGIBLE_SECONDS)
            growth = max(time_growth, usage.megabytes / tenth_size_usage.megabytes)
            context.report_measurement(f"growth of time or memory, {title}", growth, maximum=_MAX_GROWTH_FACTOR)
        self._usage_history[name, self.interface, self.size] = usage
        return True

    def _report_incomplete(self, name: str, seconds: float, outcome: str) -> bool:
        title = f"seconds to {name}, {self.interface}, {self.size}"
        self.context.report_measurement(title, seconds, {"outcome": outcome})
        self._write_row(name, outcome=outcome)
        return False

    def _write_row(self, name: str, **cells: str) -> None:
        if csv_path := self.context.grid_csv_path:
            upsert_row(csv_path, ResultRow(self.context.case_name, name, self.interface, self.size, **cells))

    def _run_command(self, step: Step) -> tuple[ResourceUsage, None]:
        arguments = step.build_command(self.project_path)
        usage, result = run_unchecked(SOFTMARGIN_EXECUTABLE, *arguments, timeout=self.context.timeout)
        if result.returncode:
            raise (RuntimeError if "Traceback" in result.stderr else SoftmarginError)(result.stderr.strip())
        return usage, None

    def _run_in_subprocess(
        self, function: Callable[[Path, Any], Timing | None], argument: object
    ) -> tuple[ResourceUsage, Timing | None]:
        self._executor = self._executor or ProcessPoolExecutor(1, get_context("spawn"))
        self._executor.submit(_prepare_subprocess, self.project_path, self.interface).result()
        with measure_usage() as usage:
            timing = self._executor.submit(function, self.project_path, argument).result(self.context.timeout)
        return usage, timing

    def _stop_subprocesses(self) -> None:
        kill_processes(list_descendants())
        if self._executor:
            self._executor.shutdown()
        self._executor = None


# The following functions run in the API or window subprocess.


@cache
def _get_driver() -> WindowDriver:
    from ..driver import WindowDriver

    return WindowDriver()


def _prepare_subprocess(project_path: Path, interface: str) -> None:
    """Open `project_path` in the window, and wait for the previous step's jobs so that they are not measured."""
    warnings.simplefilter("ignore")
    if interface == "window":
        driver = _get_driver()
        if not driver.window.session:
            driver.open_project(project_path)
            driver.process_events(_WARM_UP_MS)
        elif driver.window.project.path != project_path:
            driver.open_project(project_path)
        driver.wait_until_idle()


def _call_api(project_path: Path, step: Step) -> None:
    with Project.open(project_path) as project:
        step.call_api(project)


def _drive_window(project_path: Path, action: Callable[[WindowDriver], object]) -> Timing:
    return _get_driver().measure_action(partial(action, _get_driver()))
