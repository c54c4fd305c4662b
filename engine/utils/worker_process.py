"""A subprocess for jobs that must be cancellable at any moment, such as a fit in native code.

Messages pass through its standard streams. `multiprocessing` would import the caller's main script in the child, and
both it and loky start an additional resource tracker process. A loky worker also has no channel for progress reports
and outlives a killed parent.
"""

import os
import pickle
import signal
import subprocess
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Thread
from typing import IO, Any

import psutil

from ..domain import NULL_PROGRESS, Progress, SoftmarginError
from .runtime_tuning import raise_gc_threshold, trim_heap

_POLL_INTERVAL_SECONDS = 0.05
_OUT_OF_MEMORY_MESSAGE = "The job was stopped, most likely for lack of memory; try fewer texts or fewer feature types."
_NICE_INCREMENT = 10

if sys.platform == "win32":
    _CREATION_FLAGS = subprocess.CREATE_NO_WINDOW
else:
    _CREATION_FLAGS = 0


class WorkerProcess:
    """Runs one function at a time in a subprocess, which is reused so that imports and caches persist between jobs."""

    def __init__(self) -> None:
        self._connection: tuple[subprocess.Popen[bytes], _Channel] | None = None

    def run[T](self, function: Callable[..., T], *args: Any, progress: Progress = NULL_PROGRESS) -> T:
        """Call `function(*args, progress=...)` in the subprocess and return its result. Cancellation kills it."""
        process, channel = self._ensure_started()
        try:
            with suppress(OSError):  # If the process has exited, _await_outcome raises EOFError once it is reaped.
                channel.send_message((function, args))
            message_type, payload = _await_outcome(channel, progress)
        except BaseException as error:
            self.close()
            process.wait()  # The caller can then delete the files that the process had open.
            if isinstance(error, EOFError):
                raise SoftmarginError(_describe_exit(process.returncode)) from None
            raise
        if message_type == "error":
            raise payload
        result: T = payload
        return result

    def close(self) -> None:
        """Kill the subprocess and its children without blocking; the channel's reader thread reaps it."""
        if self._connection:
            (process, channel), self._connection = self._connection, None
            _kill_children(process.pid)
            process.kill()
            channel.close()

    def _ensure_started(self) -> tuple[subprocess.Popen[bytes], _Channel]:
        if self._connection and self._connection[0].poll() is not None:
            self.close()
        if not self._connection:
            process = subprocess.Popen(
                [sys.executable, "-P", "-c", f"from {__name__} import _serve_jobs; _serve_jobs()"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL if sys.stderr is None else None,  # pythonw has no stderr to inherit.
                creationflags=_CREATION_FLAGS,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            )
            assert process.stdin and process.stdout
            self._connection = process, _Channel(process.stdout, process.stdin, process.wait)
        return self._connection


class _Channel:
    """Pickled messages over two streams. A thread reads `input_stream`, because Windows cannot poll a pipe."""

    def __init__(self, input_stream: IO[bytes], output_stream: IO[bytes], on_eof: Callable[[], object]) -> None:
        self._output_stream = output_stream
        self._received_messages = SimpleQueue[bytes]()
        Thread(target=self._read_messages, args=(input_stream, on_eof), daemon=True).start()

    def send_message(self, message: tuple[Any, Any]) -> None:
        # Pickled twice, so that an error in pickling or unpickling `message` cannot desynchronize the stream.
        pickle.dump(pickle.dumps(message), self._output_stream)
        self._output_stream.flush()

    def receive_message(self, timeout: float | None = None) -> Any:
        """Return the next message, or None after `timeout` seconds; raise `EOFError` at the end of the stream."""
        with suppress(Empty):
            return pickle.loads(self._received_messages.get(timeout=timeout))
        return None

    def close(self) -> None:
        with suppress(OSError):
            self._output_stream.close()

    def _read_messages(self, input_stream: IO[bytes], on_eof: Callable[[], object]) -> None:
        with input_stream, suppress(EOFError, pickle.UnpicklingError):
            while True:
                self._received_messages.put(pickle.load(input_stream))
        on_eof()
        self._received_messages.put(b"")  # Unpickling it raises EOFError in `receive_message`.


def _await_outcome(channel: _Channel, progress: Progress) -> tuple[str, Any]:
    """Forward progress messages to `progress`, and return the first "result" or "error" message."""
    while True:
        progress.raise_if_cancelled()
        if message := channel.receive_message(_POLL_INTERVAL_SECONDS):
            message_type, payload = message
            if message_type != "progress":
                return message_type, payload
            progress(*payload)


def _describe_exit(exit_code: int) -> str:
    """Return the error message for a worker that exited with `exit_code` during a job."""
    if sys.platform != "win32" and exit_code == -signal.SIGKILL:  # The out-of-memory killer sends SIGKILL.
        return _OUT_OF_MEMORY_MESSAGE
    return f"The worker process exited unexpectedly with exit code {exit_code}; run the job again."


def _kill_children(pid: int) -> None:
    with suppress(psutil.NoSuchProcess):
        for child in psutil.Process(pid).children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                child.kill()


def _serve_jobs() -> None:
    """Run the main loop of the subprocess. It exits when the parent's end of standard input is closed."""
    channel = _Channel(_detach_standard_stream(0, "rb"), _detach_standard_stream(1, "wb"), _exit_process_tree)
    # Run below the GUI process's priority.
    if sys.platform == "win32":
        psutil.Process().nice(psutil.BELOW_NORMAL_PRIORITY_CLASS)
    else:
        os.nice(_NICE_INCREMENT)  # An absolute value below the inherited niceness would require privileges.
    raise_gc_threshold()
    while True:
        _run_job(channel, *channel.receive_message())
        while job := channel.receive_message(_POLL_INTERVAL_SECONDS):
            _run_job(channel, *job)
        trim_heap()


def _run_job(channel: _Channel, function: Callable[..., Any], args: tuple[Any, ...]) -> None:
    progress = Progress(lambda stage, fraction: channel.send_message(("progress", (stage, fraction))))
    try:
        channel.send_message(("result", function(*args, progress=progress)))
    except MemoryError:
        channel.send_message(("error", SoftmarginError(_OUT_OF_MEMORY_MESSAGE)))
    except (SoftmarginError, OSError) as error:
        channel.send_message(("error", error))
    except Exception:
        channel.send_message(("error", RuntimeError(traceback.format_exc())))


def _detach_standard_stream(descriptor: int, mode: str) -> IO[bytes]:
    """Return a duplicate of `descriptor` and redirect the original to the null device, isolating it from libraries."""
    stream = os.fdopen(os.dup(descriptor), mode)
    with Path(os.devnull).open(mode) as null_device:
        os.dup2(null_device.fileno(), descriptor)
    return stream


def _exit_process_tree() -> None:
    _kill_children(os.getpid())
    os._exit(1)
