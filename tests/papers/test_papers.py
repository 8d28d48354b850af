import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy import stats

import crowdabm as ca
from crowdabm.papers import EXHIBITS, Simulator, claims
from crowdabm.papers.claims import Claim, Finding
from crowdabm.papers.exhibit import Panel


def noisy(means, error=0.001):
    """Forty batches around each mean, with this standard error."""
    noise = np.resize([1.0, -1.0], 40) * error * np.sqrt(39)
    return np.array(means)[..., None] + noise


@pytest.mark.parametrize(
    ("finding", "holds"),
    [
        (claims.positive(noisy([0.02, -0.003])), True),
        (claims.positive(noisy([0.1, -0.014])), False),
        (claims.positive(noisy([0.1, 0], error=0.01)), None),
        (claims.positive(noisy([-0.005, -0.005])), False),
        (claims.positive(np.array([[0.1], [-0.001]])), False),
        (claims.positive(noisy([0.003, -0.003])), None),
        (claims.rising(noisy([0.1, 0.2, 0.2])), True),
        (claims.falling(noisy([0.3, 0.1, 0.2])), False),
        (claims.overtaken(noisy([0.1, 0.2, -0.1, 0])), True),
        (claims.overtaken(noisy([-0.1, 0.1, -0.1])), False),
        (claims.overtaken(noisy([0.1, 0.05])), False),
        (claims.overtaken(noisy([0.1, -0.01])), None),
        (claims.near(noisy(0.505), 0.5, 0.01), True),
        (claims.near(noisy(0.509), 0.5, 0.01), None),
        (claims.near(noisy(0.5, error=0.1), 0.5, 0.01), None),
        (claims.near(noisy([0.5, 0.48]), 0.5, 0.01), False),
    ],
)
def test_findings_follow_the_data(finding, holds):
    assert finding.holds is holds


@pytest.mark.parametrize(
    ("outcomes", "verdict"),
    [
        ([True, True], "holds"),
        ([True, False, None], "holds in part"),
        ([False, False], "fails"),
        ([False, None], "undecided"),
        ([True, None], "undecided"),
    ],
)
def test_verdicts(outcomes, verdict):
    findings = {str(place): Finding("", holds) for place, holds in enumerate(outcomes)}
    assert Claim("", findings).verdict == verdict


@given(
    st.lists(st.floats(-0.05, 0.05), min_size=2, max_size=5),
    st.sampled_from(
        [claims.positive, claims.rising, claims.overtaken, lambda x: claims.near(x, 0, 0.02)]
    ),
)
def test_less_noise_settles_a_finding_and_never_turns_it(means, judge):
    found = [judge(noisy(means, error)).holds for error in (0.1, 0.02, 0.005, 0.001, 1e-6)]
    assert found == sorted(found, key=lambda holds: holds is not None)
    assert len(set(found) - {None}) <= 1


@given(st.lists(st.tuples(st.booleans(), st.booleans()), min_size=1, max_size=5))
def test_a_firm_verdict_is_the_one_that_settling_everything_gives(settings):
    early = {
        str(n): Finding("", holds if known else None) for n, (holds, known) in enumerate(settings)
    }
    late = {str(n): Finding("", holds) for n, (holds, _) in enumerate(settings)}
    assert Claim("", early).verdict in ("undecided", Claim("", late).verdict)


def test_intervals_are_students_and_never_empty_for_pc():
    batches = np.array([noisy(0.5, 0.02), np.ones(40)])
    table = Panel("", "", "", [1, 2], {"run": batches, "formula": np.ones(2)}, 4000).table()
    expected = stats.t.interval(0.95, 39, 0.5, 0.02)
    assert tuple(table.loc[0, ["low", "high"]]) == pytest.approx(expected)
    assert table.loc[1, "low"] == pytest.approx(4000 / (4000 + 1.96**2))
    assert table["low"][2:].isna().all()


def make(name, effort=1.0):
    exhibit = EXHIBITS[name](Simulator(seed=5, effort=effort))
    doubtful = [c for c in exhibit.claims if any(f.holds is False for f in c.findings.values())]
    assert all(claim.cause and claim.correction for claim in doubtful)
    return exhibit, exhibit.table()


def outcomes(exhibit, words):
    claim = next(claim for claim in exhibit.claims if words in claim.statement)
    return [finding.holds for finding in claim.findings.values()]


def point(table, panel, curve, x):
    rows = table[(table["panel"] == panel) & (table["curve"] == curve)]
    return rows["y"][np.isclose(rows["x"], x)].item()


def test_thresholds_and_the_misprints():
    exhibit, table = make("aspt-figure-2")
    assert point(table, "(a) α = 0.69", "β = 2.25", 0.6) == pytest.approx(0.844536, abs=1e-6)
    assert point(table, "(a) α = 0.69", "β = 2.25, as printed", 0.6) == pytest.approx(
        0.8251, abs=1e-4
    )
    assert outcomes(exhibit, "Theorem 1") == [False]
    assert outcomes(exhibit, "Proposition 1") == [True, True]
    assert outcomes(exhibit, "Corollary 1") == [False, False]


def test_rational_workers_miss_the_papers_figure():
    exhibit, table = make("aspt-figure-3", 0.5)
    assert point(table, "α = 0.68, by bit", "rational", 1) == pytest.approx(0.906, abs=0.016)
    assert point(table, "α = 0.68, by class", "rational", 1) == pytest.approx(0.823, abs=0.02)
    assert outcomes(exhibit, "0.8445") == [False, False]


def test_table_1_is_within_one_as_often_as_an_independent_count():
    exhibit, table = make("aspt-table-1", 0.5)
    assert len(table) == 2 * 13 * 10
    assert list(table.groupby("setting")["within_1"].mean()) == pytest.approx(
        [0.87, 0.75], abs=0.03
    )
    assert outcomes(exhibit, "at most 1") == [False, False]


def test_aspt_beats_exclude_by_one_decoder_only():
    exhibit, table = make("aspt-figure-5")
    expected = {("bit", "aspt"): 0.911, ("bit", "exclude"): 0.917, ("bit", "forced"): 0.731}
    expected |= {("class", "aspt"): 0.903, ("class", "exclude"): 0.884}
    for (decode, rule), pc in expected.items():
        assert point(table, f"m = 0.5, by {decode}", rule, 14) == pytest.approx(pc, abs=0.01)
    assert outcomes(exhibit, "the best") == [False, True, False, True]


def test_equation_18_as_printed_and_corrected():
    exhibit, table = make("aspt-figure-6")
    assert point(table, "m = 0.5, by bit", "eq. 18 as printed", 50) == pytest.approx(
        0.961, abs=5e-4
    )
    assert point(table, "m = 0.6, by bit", "aspt, eq. 19", 50) == pytest.approx(0.872151, abs=1e-6)
    assert outcomes(exhibit, "as printed") == [False, False]
    assert outcomes(exhibit, "correction") == [True, True]


def test_the_confidence_papers_first_figure_follows_equation_12():
    _, table = make("confidence-figure-1")
    for curve in ("oblivious", "forced"):
        exact = ca.exact_pc(workers=21, questions=3, skip=0.5, accuracy=0.8, weights=curve)
        assert point(table, "By bit", curve, 21) == pytest.approx(exact, abs=0.012)


def test_confidence_saturates_and_helps_only_under_log_odds():
    estimates, _ = make("confidence-figure-2", 0.3)
    assert outcomes(estimates, "saturates") == [True]
    exhibit, _ = make("confidence-figure-3", 0.3)
    assert outcomes(exhibit, "does not raise") == [True, False]
    assert outcomes(exhibit, "N = 5") == [True, False]


def test_a_seed_decides_the_result():
    first, again, other = (
        EXHIBITS["confidence-figure-1"](Simulator(seed, 0.02)).table() for seed in (1, 1, 2)
    )
    assert first.equals(again)
    assert not first.equals(other)
