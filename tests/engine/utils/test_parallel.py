import os
import time

import pytest

from softmargin.engine.utils import parallel
from softmargin.engine.utils.parallel import get_core_count, map_in_processes, map_in_threads


def test_map_in_threads_preserves_order_and_limits_each_thread_to_one_core():
    def finish_in_reverse_order(index):
        time.sleep(0.01 * (3 - index))
        return index, get_core_count()

    assert list(map_in_threads(finish_in_reverse_order, range(3))) == [(0, 1), (1, 1), (2, 1)]


def test_map_in_processes_starts_no_pool_for_a_short_job():
    assert set(map_in_processes(lambda shared_argument, item: os.getpid(), range(100), None)) == {os.getpid()}


@pytest.mark.skipif(get_core_count() == 1, reason="needs two cores")
def test_map_in_processes_moves_a_long_job_to_a_pool_with_bounded_prefetching(monkeypatch):
    monkeypatch.setattr(parallel, "_POOL_START_THRESHOLD_SECONDS", 0)
    items = iter(range(1000))
    results = map_in_processes(lambda offset, item: (offset + item, os.getpid(), get_core_count()), items, 100)
    values, pids, core_counts = zip(*(next(results) for _ in range(10)), strict=True)
    results.close()
    assert values == tuple(range(100, 110))
    assert os.getpid() not in pids[1:]
    assert set(core_counts[1:]) == {1}
    assert next(items) < 30
