import math
from collections import Counter
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import Phase, given, settings, strategies as st
from scipy import stats

import crowdabm as ca
from crowdabm.rules.theory.formulas import bounded_pc
from crowdabm.rules.theory.listing import meet
from crowdabm.rules.theory.series import invert
from crowdabm.rules.theory.vote import Vote

NAMES = ("workers", "skippers", "guessers", "questions", "skip", "accuracy")
PAPER = dict(zip(NAMES, (50, 7, 7, 3, 0.5, 0.75), strict=True))
quick = settings(max_examples=60, derandomize=True, deadline=None, phases=[Phase.generate])


def answers_with(questions, skip):
    return (1 - skip) * stats.binom.pmf(np.arange(questions), questions - 1, skip)[::-1]


def brute_force(honest, guessers, skip, accuracy, weights):
    """Add one worker at a time, with the totals in exact arithmetic."""
    worker = [(0, skip)]
    for weight, share in zip(weights, answers_with(len(weights), skip), strict=True):
        worker += [(weight, share * accuracy), (-weight, share * (1 - accuracy))]
    guesser = [(weights[-1], 0.5), (-weights[-1], 0.5)]
    totals = {0: 1.0}
    for moves in [worker] * honest + [guesser] * guessers:
        before, totals = totals, Counter()
        for total, chance in before.items():
            for move, odds in moves:
                totals[total + move] += chance * odds
    bit = sum(chance * ((total > 0) + (total >= 0)) / 2 for total, chance in totals.items())
    return bit ** len(weights)


def pc_of(honest, guessers, skip, accuracy, weights):
    floats = [float(weight) for weight in weights]
    return bounded_pc(honest + guessers + 1, 1, guessers, len(weights), skip, accuracy, floats)


@pytest.mark.parametrize(
    ("crowd", "exact", "asymptotic"),
    [
        ((50, 7, 7, 3, 0.5, 0.75), 0.910954, 0.912438),
        ((50, 7, 7, 3, 0.6, 0.75), 0.871184, 0.872151),
        ((50, 15, 15, 3, 0.5, 0.75), 0.738040, 0.737443),
        ((20, 0, 0, 3, 0.5, 0.8), 0.937842, 0.942642),
        ((10, 1, 2, 2, 0.4, 0.7), 0.549486, 0.572797),
        ((6, 0, 2, 1, 0.3, 0.8), 0.787788, 0.796804),
    ],
)
def test_reference_values(crowd, exact, asymptotic):
    crowd = dict(zip(NAMES, crowd, strict=True))
    assert ca.exact_pc(**crowd) == pytest.approx(exact, abs=1e-6)
    assert ca.asymptotic_pc(**crowd) == pytest.approx(asymptotic, abs=1e-6)


chances = st.integers(0, 20).map(lambda twentieths: twentieths / 20)
awkward_weights = st.one_of(
    st.integers(-2, 6).map(lambda tenths: Fraction(tenths, 10)),
    st.integers(1, 10**7).map(lambda count: Fraction(count, 9_999_991)),
    st.sampled_from([Fraction(1, 10**9), 10**40, 1 + Fraction(1, 10**8)]),
)


@settings(quick, max_examples=300)
@given(
    st.integers(0, 7),
    st.integers(0, 3),
    chances,
    chances,
    st.lists(awkward_weights, min_size=1, max_size=4),
)
def test_brute_force_on_small_crowds(honest, guessers, skip, accuracy, weights):
    pc, error = pc_of(honest, guessers, skip, accuracy, weights)
    assert abs(pc - brute_force(honest, guessers, skip, accuracy, weights)) <= error + 1e-14
    assert error < 1e-4


@pytest.mark.parametrize(
    "weights",
    [
        [Fraction(1, 10), Fraction(2, 10), Fraction(3, 10)],
        [Fraction(4, 3) ** n for n in (1, 2, 3)],
        [1, Fraction(1, 10**9), Fraction(1, 10**18)],
        [10**30, 1, 10**60],
        [1, 1 + Fraction(1, 10**7), 1],
        [1, 0, -1],
        [Fraction(123_457, 999_983), 1, Fraction(1, 10**25)],
    ],
)
def test_ties_and_tie_breakers_are_exact(weights):
    case = 14, 3, 0.4, 0.7, weights
    assert pc_of(*case).pc == pytest.approx(brute_force(*case), abs=1e-9)


@quick
@given(st.integers(1, 25), st.integers(0, 5), chances, chances, st.integers(20, 3000), st.randoms())
def test_each_method_keeps_its_bound_when_cut_short(honest, guessers, skip, right, points, rng):
    weights = [1, Fraction(rng.randint(1, 30), 31), Fraction(rng.randint(1, 30), 31)]
    truth = brute_force(honest, guessers, skip, right, [int(31 * w) for w in weights]) ** (1 / 3)
    vote = Vote.of(honest, guessers, list(map(float, weights)), answers_with(3, skip), right)
    for chance, error in invert(vote, vote.voters + 1.0, points, 1e6), meet(vote, 1e-6, 1e8):
        assert abs(chance - truth) <= error


@pytest.mark.parametrize(("skip", "accuracy"), [(0.5, 0.52), (0.23, 0.5137), (0.71, 0.531)])
def test_ten_thousand_workers_agree_with_edgeworths_series(skip, accuracy):
    honest, guessers, weights = 8000, 1200, 1.3 ** np.arange(10)
    shares = answers_with(10, skip)
    a, b, c, d = ((2 * accuracy - 1) ** (k % 2) * shares @ weights**k for k in (1, 2, 3, 4))
    variance = honest * (b - a * a) + guessers * weights[-1] ** 2
    skew = honest * (c - 3 * a * b + 2 * a**3) / variance**1.5
    fourth = honest * (d - 4 * a * c - 3 * b * b + 12 * a * a * b - 6 * a**4)
    kurtosis = (fourth - 2 * guessers * weights[-1] ** 4) / variance**2
    z = -honest * a / math.sqrt(variance)
    correction = skew / 6 * (z * z - 1) + kurtosis / 24 * (z**3 - 3 * z)
    expected = (stats.norm.sf(z) + stats.norm.pdf(z) * correction) ** 10
    pc, error = bounded_pc(10_000, 800, guessers, 10, skip, accuracy, weights)
    assert 0.05 < expected < 0.95
    assert pc == pytest.approx(expected, abs=1e-6)
    assert error <= 1e-4


@pytest.mark.parametrize("workers", [2, 101, 10_000, 1_000_000])
def test_a_majority_without_skips_is_binomial(workers):
    accuracy = 0.5 + 0.5 / math.sqrt(workers)
    right = stats.binom(workers, accuracy)
    bit = right.sf(workers // 2) + right.pmf(workers / 2) / 2
    for rule in ("aspt", "oblivious", "majority", "forced"):
        pc = ca.exact_pc(workers=workers, questions=4, skip=0, accuracy=accuracy, weights=rule)
        assert pc == pytest.approx(bit**4, abs=1e-8)


@pytest.mark.parametrize("formula", [ca.exact_pc, ca.asymptotic_pc])
@pytest.mark.parametrize(
    "change",
    [
        {"skip": 1},
        {"accuracy": 0.5},
        {"skippers": 25, "guessers": 25},
        {"skippers": 50, "guessers": 0},
        {"weights": [0, 0, 0]},
        {"weights": "exclude", "skip": 0},
    ],
)
def test_without_information_every_class_is_as_likely(formula, change):
    assert formula(**PAPER | change) == 1 / 8


def test_flawless_workers_fail_only_when_all_skip():
    crowd = {"workers": 4, "questions": 3, "accuracy": 1}
    assert ca.exact_pc(**crowd, skip=0.6) == pytest.approx((1 - 0.6**4 / 2) ** 3, abs=1e-9)
    assert ca.exact_pc(**crowd, skip=0) == pytest.approx(1, abs=1e-9)
    assert ca.asymptotic_pc(**crowd, skip=0) == 1
    assert ca.asymptotic_pc(**crowd | {"accuracy": 0}, skip=0) == 0


@pytest.mark.parametrize(
    ("rule", "simulated"),
    [("oblivious", 0.866), ("exclude", 0.917), (" Majority", 0.910), ("forced", 0.731)],
)
def test_named_rules_match_a_million_simulated_tasks(rule, simulated):
    assert ca.exact_pc(**PAPER, weights=rule) == pytest.approx(simulated, abs=0.0015)


def test_weights_may_start_at_no_answers_and_have_any_scale():
    expected = ca.exact_pc(**PAPER, weights="oblivious")
    for weights in (1e200 * 0.75 ** -np.arange(4), [9, 12, 16], (math.inf, 9, 12, 16)):
        assert ca.exact_pc(**PAPER, weights=weights) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(("honest", "skip"), [(8092, 0.9996), (2036, 0.981)])
def test_guessers_of_next_to_no_weight_change_nothing(honest, skip):
    crowd = {"questions": 9, "skip": skip, "accuracy": 0.62}
    alone = ca.exact_pc(workers=honest, **crowd, weights="oblivious")
    assert ca.exact_pc(workers=honest + 1840, guessers=1840, **crowd) == pytest.approx(
        alone, abs=1e-6
    )


@quick
@given(st.floats(0, 5), st.integers(1, 16), chances, st.floats(0.5, 1), chances)
def test_aspt_is_always_within_the_tolerance(size, questions, skip, accuracy, spam):
    workers = int(10**size)
    pc, error = bounded_pc(workers, 0, int(spam * workers), questions, skip, accuracy)
    assert 0.5**questions - 1e-4 <= pc <= 1
    assert error <= 1e-4


@pytest.mark.parametrize("formula", [ca.exact_pc, ca.asymptotic_pc])
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"workers": 0}, "workers must be a whole number from 1"),
        ({"workers": 10**400}, "to 10,000,000"),
        ({"guessers": 2.5}, "guessers must be a whole number"),
        ({"skippers": 45}, "skippers and guessers make 52 of 50"),
        ({"questions": 31}, "questions must be a whole number from 1 to 30"),
        ({"questions": True}, "questions"),
        ({"skip": math.nan}, "skip must be a number from 0 to 1"),
        ({"accuracy": "0.7"}, "accuracy must be a number"),
        ({"weights": "majorty"}, "choose from aspt, oblivious"),
        ({"weights": "oracle"}, "not a rule that weighs by n alone; choose from aspt"),
        ({"weights": [1, 2]}, "3 numbers for n = 1 to 3"),
        ({"weights": ["a", "b", "c"]}, "3 numbers"),
        ({"weights": [1, math.inf, 1]}, "finite"),
    ],
)
def test_bad_arguments_are_named(formula, change, message):
    with pytest.raises(ca.InputError, match=message):
        formula(**PAPER | change)
