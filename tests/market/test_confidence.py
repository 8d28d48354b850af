"""Reported confidence, the three sources of μ, and Theorem 1 as printed."""

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from scipy.stats import binom

import crowdabm as ca
from crowdabm.rules.estimation.paper import Paper
from crowdabm.rules.fusion.counts import Oblivious


def market(worker, changes=(), **others):
    crowd = {"crowd": {"workers": {"count": 20, **worker}, **others}}
    return ca.Scenario.from_dict(crowd).replace(
        {"rounds": 1, "task.per_round": 2000, "requester.compare": [], **dict(changes)}
    )


def abstract(accuracy):
    """The confidence paper's worker."""
    spread = {"dist": "uniform", "low": 2 * accuracy - 1, "high": 1}
    return {"kind": "statistical", "skip": 0.5, "accuracy": spread, "redraw": "question"}


def sheets_of(scenario):
    model = ca.CrowdMarket(scenario, scenario.seed)
    model.step()
    return model.sheets


def level_shares(worker, levels):
    changes = {"task.confidence_levels": levels, "payment.threshold": 0.6}
    votes = sheets_of(market(worker, changes)).votes
    return np.bincount(np.abs(votes).ravel(), minlength=levels + 1) / votes.size


def estimate(worker, source, levels=1, **others):
    changes = {"requester.accuracy_from": source, "task.confidence_levels": levels}
    return ca.run(market(worker, changes, **others)).rounds["accuracy_est"].item()


@pytest.mark.parametrize(
    ("worker", "levels", "shares"),
    [
        ({"alpha": 1, "beta": 1, "delta": 1, "skill": 1}, 4, [0.2, 0, 0, 0.3, 0.5]),
        (abstract(0.5), 4, [0.5, 0.125, 0.125, 0.125, 0.125]),
        ({"kind": "statistical", "skip": 0, "accuracy": 0.75}, 4, [0, 0, 0, 1, 0]),
        ({"kind": "statistical", "skip": 0, "accuracy": 0}, 2, [0, 1, 0]),
        ({"kind": "spammer", "strategy": "guess"}, 6, [0, 0, 0, 0, 1 / 3, 1 / 3, 1 / 3]),
        ({"kind": "spammer", "strategy": "guess"}, 3, [0, 0, 0.5, 0.5]),
        ({"kind": "spammer", "strategy": "skip"}, 2, [1, 0, 0]),
    ],
)
def test_levels_reported(worker, levels, shares):
    assert level_shares(worker, levels) == pytest.approx(shares, abs=0.006)  # 4 standard errors


def test_a_level_tells_how_often_its_answers_are_right():
    gold = sheets_of(market(abstract(0.5), {"task.confidence_levels": 4})).gold
    right = [(gold[np.abs(gold) == level] > 0).mean() for level in (1, 2, 3, 4)]
    assert right == pytest.approx([0.125, 0.375, 0.625, 0.875], abs=0.016)


@pytest.mark.parametrize("decode", ["bit", "class"])
def test_asking_for_levels_changes_nothing_under_the_papers_rules(decode):
    changes = {"requester.compare": "oblivious exclude majority forced", "requester.decode": decode}
    scenario = market({}, changes, spammers={"kind": "spammer", "beta": 0.5})
    plain, asked = (ca.run(scenario.replace({"task.confidence_levels": n})) for n in (1, 7))
    assert plain.rounds.equals(asked.rounds)


@pytest.mark.parametrize("accuracy", [0.9, 0.95, 1])
def test_four_levels_saturate(accuracy):
    assert estimate(abstract(accuracy), "confidence", 4) == pytest.approx(0.875, abs=1e-12)


def test_each_source_has_its_known_mean():
    assert estimate(abstract(0.8), "gold") == pytest.approx(0.8, abs=0.008)
    midpoints = 0.625 * 0.15 / 0.4 + 0.875 * 0.25 / 0.4
    assert estimate(abstract(0.8), "confidence", 4) == pytest.approx(midpoints, abs=0.003)
    assert estimate(abstract(1), "majority") == 1


def test_coin_flips_agree_with_their_own_majority():
    agreement = 0.0
    for answers in range(1, 21):
        yes = np.arange(answers + 1)
        leading = binom.pmf(yes, answers, 0.5) @ np.maximum(yes, answers - yes) / answers
        agreement += binom.pmf(answers - 1, 19, 0.5) * leading
    assert estimate(abstract(0.5), "majority") == pytest.approx(agreement, abs=0.006)


@pytest.mark.parametrize("source", ["gold", "confidence"])
def test_spammers_stay_out_of_the_estimate(source):
    spammers = {kind: {"kind": "spammer", "strategy": kind} for kind in ("guess", "skip")}
    alone = estimate(abstract(0.8), source, 4)
    assert estimate(abstract(0.8), source, 4, **spammers) == pytest.approx(alone, abs=1e-12)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.integers(0, 2**32), st.integers(1, 4), st.integers(1, 6), st.integers(2, 5))
def test_sources_against_a_sheet_by_sheet_count(seed, tasks, workers, levels):
    rng = np.random.default_rng(seed)
    shape = (5, tasks * workers)
    marks = (rng.integers(-1, 2, shape) * rng.integers(1, levels + 1, shape)).astype(np.int8)
    votes, gold = marks[:3], marks[3:]
    task = rng.permutation(np.arange(tasks * workers, dtype=np.uint32) % np.uint32(tasks))
    ratios = {"gold": [], "majority": [], "confidence": []}
    for sheet in np.flatnonzero(marks.any(axis=0) & ~marks.all(axis=0)):
        majority = np.sign(np.sign(votes[:, task == task[sheet]]).sum(axis=1))
        answered = votes[:, sheet] != 0
        scores = {
            "gold": gold[gold[:, sheet] != 0, sheet] > 0,
            "majority": (1 + np.sign(votes[answered, sheet]) * majority[answered]) / 2,
            "confidence": (np.abs(votes[answered, sheet]) - 0.5) / levels,
        }
        for source, score in scores.items():
            ratios[source] += [score.mean()] if len(score) else []
    sheets = ca.Sheets(votes, gold, task, np.zeros_like(task), tasks, levels)
    for source, each in ratios.items():
        expected = np.mean(each) if each else np.nan
        estimator = Paper()
        estimator.accuracy_from = source
        assert estimator.estimate(sheets).accuracy == pytest.approx(expected, nan_ok=True)


def test_confidence_as_a_source_needs_levels():
    with pytest.raises(ca.InputError, match="confidence_levels of 2 or more"):
        market({}, {"requester.accuracy_from": "confidence"})


@pytest.mark.parametrize(("believed", "pc"), [(0.8, 0.894), (0.5, 0.794)])
def test_the_cost_of_a_wrong_accuracy(believed, pc):
    class Believing(Oblivious):
        def weigh(self, sheets, estimate):
            return super().weigh(sheets, estimate._replace(accuracy=believed))

    model = ca.CrowdMarket(
        market(abstract(0.8), {"task.classes": 32, "task.per_round": 100_000}), 1
    )
    model.requester.rules["aspt"] = Believing()
    model.step()
    assert model.figures["pc"] == pytest.approx(pc, abs=0.006)


@pytest.mark.parametrize(("theorem", "threshold"), [("corrected", 0.844536), ("printed", 0.8251)])
def test_theorem_1(theorem, threshold):
    typical = {"alpha": 0.69, "beta": 2.25, "delta": 0.88, "skill": 1}
    result = ca.run(market(typical, {"theorem": theorem, "payment.threshold": 0.6}))
    assert result.workers["threshold"].to_numpy() == pytest.approx(threshold, abs=5e-5)
    assert result.rounds["skip_rate"].item() == pytest.approx(2 * threshold - 1, abs=0.004)


@pytest.mark.parametrize(("theorem", "guessers"), [("corrected", 0), ("printed", 20)])
def test_the_printed_theorem_moves_the_spammers_switch(theorem, guessers):
    """With β = 4 and δ = ½, the switch is at T = 1/17, or as printed at 1/5."""
    spammer = {"kind": "spammer", "beta": 4, "delta": 0.5}
    scenario = market(spammer, {"theorem": theorem, "payment.threshold": 0.15})
    assert ca.run(scenario).rounds["guessers"].item() == guessers
