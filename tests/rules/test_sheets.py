from collections import Counter

from hypothesis import given, strategies as st

from tests.markets import sheets_of

IN_RUNS = st.builds(lambda n, runs: [*range(n)] * runs, st.integers(1, 5), st.integers(1, 5))


@given(IN_RUNS | st.lists(st.integers(0, 4), min_size=1))
def test_sheets_are_counted_by_task_in_any_order(task):
    counts = sheets_of([[1]] * len(task), task=task).per_task
    assert list(counts) == [Counter(task)[number] for number in range(max(task) + 1)]
