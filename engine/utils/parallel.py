"""Parallel maps that share one core budget: nested calls run sequentially."""

import os
import pickle
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any

from ..domain import SoftmarginError

_DEFAULT_MAX_CORE_COUNT = 4  # Each process holds its own copy of the model and a batch.
_POOL_START_THRESHOLD_SECONDS = 0.5  # The approximate cost of starting a process pool.
_IDLE_TIMEOUT_SECONDS = 60  # Idle pool processes exit, so that none outlives a killed parent indefinitely.
_SINGLE_CORE_ENVIRONMENT = dict.fromkeys(
    ("SOFTMARGIN_CORES", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"
)

_thread_state = threading.local()


def get_core_count() -> int:
    """Return the number of cores that the calling thread may use. `SOFTMARGIN_CORES` overrides the default limit."""
    if getattr(_thread_state, "is_single_core", False):
        return 1
    available_count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    requested_count = os.environ.get("SOFTMARGIN_CORES", "")
    max_count = int(requested_count) if requested_count.isdecimal() else _DEFAULT_MAX_CORE_COUNT
    return max(1, min(available_count, max_count))


@contextmanager
def limit_to_one_core() -> Iterator[None]:
    """Make `get_core_count` return 1 in the calling thread for the duration of the block."""
    was_single_core, _thread_state.is_single_core = getattr(_thread_state, "is_single_core", False), True
    try:
        yield
    finally:
        _thread_state.is_single_core = was_single_core


def limit_blas_threads() -> AbstractContextManager[object]:
    """Limit BLAS to one thread in a `with` block: its threads compete with the pool's and change summation order."""
    import scipy.linalg  # noqa: F401  (threadpoolctl limits only libraries that are already loaded)
    from threadpoolctl import threadpool_limits

    context_manager: AbstractContextManager[object] = threadpool_limits(1, "blas")
    return context_manager


def map_in_threads[T, R](function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Yield `function(item)` for `items`, in order. `function` should release the GIL and share no random state."""
    if get_core_count() == 1:
        yield from map(function, items)
        return

    def call_on_one_core(item: T) -> R:
        with limit_to_one_core():
            return function(item)

    pool = ThreadPoolExecutor(get_core_count())
    try:
        yield from pool.map(call_on_one_core, items)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def map_in_processes[T, R](function: Callable[[Any, T], R], items: Iterable[T], shared_argument: Any) -> Iterator[R]:
    """Yield `function(shared_argument, item)` for `items`, in order.

    The calls run in this process until they have taken `_POOL_START_THRESHOLD_SECONDS`, and then in a process pool.
    """
    items, elapsed_seconds = iter(items), 0.0
    for item in items:
        start_time = time.perf_counter()
        result = function(shared_argument, item)
        elapsed_seconds += time.perf_counter() - start_time
        yield result
        if elapsed_seconds > _POOL_START_THRESHOLD_SECONDS and get_core_count() > 1:
            break
    next_items = list(islice(items, 2))
    if len(next_items) < 2:
        yield from (function(shared_argument, item) for item in next_items)
    else:
        yield from _map_in_pool(function, chain(next_items, items), shared_argument)


def _map_in_pool[T, R](function: Callable[[Any, T], R], items: Iterator[T], shared_argument: Any) -> Iterator[R]:
    """Map with loky directly: `joblib.Parallel` would send `shared_argument` per item and buffer unconsumed results."""
    from joblib.externals.loky import ProcessPoolExecutor

    pool = ProcessPoolExecutor(
        get_core_count(),
        timeout=_IDLE_TIMEOUT_SECONDS,
        initializer=_initialize_process,
        # Pickled in advance; otherwise each process would have to finish its imports before the next one starts.
        initargs=(pickle.dumps(shared_argument),),
        env=_SINGLE_CORE_ENVIRONMENT,
    )
    try:
        futures = deque(pool.submit(_call_function, function, item) for item in islice(items, 2 * get_core_count()))
        while futures:
            result = futures.popleft().result()
            futures.extend(pool.submit(_call_function, function, item) for item in islice(items, 1))
            yield result
    except BrokenExecutor:
        raise SoftmarginError(
            "A pool process exited unexpectedly; set SOFTMARGIN_CORES=1 to use a single process and less memory."
        ) from None
    finally:
        pool.shutdown()


def _initialize_process(pickled_argument: bytes) -> None:
    if sys.stderr is None:  # Under pythonw. loky enables faulthandler next, which raises without a stream.
        sys.stderr = Path(os.devnull).open("w", encoding="utf-8")  # noqa: SIM115
    _thread_state.shared_argument = pickle.loads(pickled_argument)


def _call_function[T, R](function: Callable[[Any, T], R], item: T) -> R:
    return function(_thread_state.shared_argument, item)
