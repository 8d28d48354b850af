import math

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from scipy.stats import binom

from crowdabm.rules.estimation.paper import Paper, count_spammers
from tests.markets import sheets_of


@pytest.mark.parametrize(
    ("workers", "blank", "full", "skip_rate", "expected"),
    [(50, 10, 7, 0.6, (9, 7)), (200, 40, 25, 0.7, (22, 25)), (2000, 60, 80, 0.45, (44, 28))],
)
def test_reference_counts(workers, blank, full, skip_rate, expected):
    assert count_spammers(blank, workers - blank - full, full, skip_rate, 6) == expected


def equation_9(blank, partial, full, m, length):
    """The likelihood of every (skippers, guessers)."""
    workers, (skippers, guessers) = blank + partial + full, np.ogrid[: blank + 1, : full + 1]
    honest_blank = binom.pmf(blank - skippers, workers - skippers - guessers, m**length)
    return honest_blank * binom.pmf(full - guessers, workers - blank - guessers, (1 - m) ** length)


@settings(max_examples=400)
@given(
    st.integers(0, 40), st.integers(1, 60), st.integers(0, 40), st.floats(0, 1), st.integers(2, 8)
)
def test_counts_maximise_equation_9(blank, partial, full, position, length):
    m = (1 + position * (length - 2)) / length  # all that partial sheets can give
    likelihood = equation_9(blank, partial, full, m, length)
    found = count_spammers(blank, partial, full, m, length)
    assert likelihood[found] == pytest.approx(likelihood.max(), rel=1e-9)


def test_figures_come_from_partial_sheets_and_are_divided_by_tasks():
    votes = [[1, 0], [1, 1], [0, -1], [0, 0], [1, 1], [-1, 1]]
    gold = [[1, -1], [1, 0], [0, 0], [0, 0], [-1, -1], [-1, -1]]
    estimate = Paper().estimate(sheets_of(votes, gold, task=[0, 0, 0, 1, 1, 1]))
    assert estimate == pytest.approx((5 / 12, (0.5 + 1) / 2, 0.5, 1.0))


def test_what_cannot_be_estimated_is_missing():
    assert all(map(math.isnan, Paper().estimate(sheets_of([[0], [1]], [[0], [1]]))))
    no_gold = Paper().estimate(sheets_of([[1, 0], [1, 1]]))
    assert no_gold.skip_rate == 0.5
    assert math.isnan(no_gold.accuracy)
