import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy.optimize import brentq

import crowdabm as ca
from crowdabm.rules.prospect import option_thresholds, value, weight

TRAITS = st.tuples(st.floats(0.5, 1.3), st.floats(0.5, 4), st.floats(0.3, 1.3))


def equation_21(t, gain, loss, alpha, beta, delta):
    def w(p):
        return p**alpha / (p**alpha + (1 - p) ** alpha) ** (1 / alpha)

    return w(t) * gain**delta - w(1 - t) * beta * loss**delta


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ((0.6, 0.69, 2.25, 0.88), 0.844536),
        ((0.5, 0.69, 2.25, 0.88), 0.764095),
        ((0.6, 0.5, 3, 0.5), 0.931034),
        ((0.4, 0.9, 0.8, 0.7), 0.362784),
    ],
)
def test_reference_thresholds(arguments, expected):
    assert ca.answer_threshold(*arguments) == pytest.approx(expected, abs=1e-6)


@given(st.floats(0.05, 0.95), TRAITS)
def test_threshold_is_the_root_of_equation_21(threshold, traits):
    root = brentq(equation_21, 1e-12, 1 - 1e-12, (1 / threshold - 1, 1.0, *traits))
    assert ca.answer_threshold(threshold, *traits) == pytest.approx(root, abs=1e-9)


def test_a_rational_worker_answers_above_the_posted_threshold():
    posted = np.array([1e-9, 0.3, 0.5, 1 - 1e-9])
    assert ca.answer_threshold(posted) == pytest.approx(posted)


@given(st.lists(st.tuples(st.floats(0.05, 1), st.floats(0.05, 1)), min_size=1, max_size=5), TRAITS)
def test_thresholds_pick_the_option_of_highest_value(steps, traits):
    stakes, confidence = np.cumsum(steps, axis=0), np.linspace(0.001, 0.999, 500)
    worth = np.array(
        [0 * confidence] + [equation_21(confidence, *pair, *traits) for pair in stakes]
    )
    chosen = (confidence > option_thresholds(stakes, *traits)[:, None]).sum(axis=0)
    assert worth[chosen, np.arange(500)] == pytest.approx(worth.max(axis=0), abs=1e-9)


def test_value_and_weight_at_known_points():
    assert value(np.array([4.0, -4.0]), 2.25, 0.5).tolist() == [2.0, -4.5]
    assert weight(0.5, 0.5) == pytest.approx(0.5**0.5 / 2)


@pytest.mark.parametrize(
    "bad", [{"threshold": 1}, {"threshold": np.nan}, {"beta": -1}, {"alpha": 0}]
)
def test_bad_arguments_are_named(bad):
    with pytest.raises(ca.InputError, match=next(iter(bad))):
        ca.answer_threshold(**{"threshold": 0.6} | bad)
