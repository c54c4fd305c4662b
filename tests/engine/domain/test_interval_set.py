from hypothesis import given
from hypothesis import strategies as st

from softmargin.engine.domain import IntervalSet

INTERVALS = st.builds(lambda start, length: (start, start + length), st.integers(0, 20), st.integers(1, 8))


@given(st.lists(INTERVALS), INTERVALS)
def test_queries_match_a_linear_scan(intervals, query):
    interval_set, (query_start, query_end) = IntervalSet(intervals), query
    assert interval_set.overlaps_range(query) == any(
        start < query_end and query_start < end for start, end in intervals
    )
    assert interval_set.crosses_gap(*query) == any(start < query_start and query_end < end for start, end in intervals)
