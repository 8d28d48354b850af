import numpy as np
from scipy import stats

from crowdabm.rules import draws

KEYS = draws.series(draws.key("test"), 0, 50_000)


def test_rows_and_streams_are_uniform_and_independent():
    rows = np.vstack([draws.uniform(KEYS, draws.key(name), 3) for name in "ab"])
    assert all(stats.kstest(row, "uniform").pvalue > 1e-3 for row in rows)
    correlations = np.corrcoef(np.vstack([rows, np.roll(rows[0], 1)]))[np.triu_indices(7, 1)]
    assert np.abs(correlations).max() < 4 / np.sqrt(len(KEYS))
    assert 0 < rows.min() < rows.max() < 1


def test_draws_have_more_than_float32_resolution():
    values = draws.uniform(KEYS, draws.key("a"), 2)
    assert (values[values > 0.5].astype(np.float32) != values[values > 0.5]).mean() > 0.9


def test_added_keys_leave_no_trace_of_their_parts():
    """A sheet's key is a worker's plus a task's, so rectangles of sheets must be independent."""
    workers, tasks = KEYS[:2], KEYS[2:]
    signs = [draws.uniform(tasks + w, draws.key("a"), 1)[0].reshape(-1, 2) > 0.5 for w in workers]
    parity = np.logical_xor.reduce(np.hstack(signs), axis=1)
    assert stats.binomtest(int(parity.sum()), len(parity)).pvalue > 1e-3


def test_samples_are_distinct_even_and_leave_the_pool_alone():
    pool = np.arange(10, 16, dtype=np.uint32)
    chosen = draws.samples(KEYS, draws.key("a"), pool, 3)
    subsets, counts = np.unique(np.sort(chosen, axis=1), axis=0, return_counts=True)
    assert len(subsets) == 20
    assert (np.diff(subsets.astype(int), axis=1) > 0).all()
    assert stats.chisquare(counts).pvalue > 1e-3
    assert pool.tolist() == list(range(10, 16))
