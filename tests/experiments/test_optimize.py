import numpy as np
import pytest
from pandas.testing import assert_frame_equal
from scipy.stats import binom

import crowdabm as ca
from crowdabm.experiments.optimize import goals
from crowdabm.experiments.optimize.optimum import optimize
from crowdabm.experiments.optimize.search import FRESH
from crowdabm.market.replicates import seed_of

W, G, PAY = "task.workers", "task.gold", "payment.max"
SPACE = {W: "1:23:2", G: [1, 2, 3, 4], PAY: [0.03, 0.04, 0.05, 0.07, 0.1, 0.15, 0.2]}


@pytest.fixture
def market():
    """Everyone answers and is right 7 times in 10, so every figure has a closed form."""
    return ca.Scenario.from_dict(
        {
            "rounds": 1,
            "task": {"classes": 2, "per_round": 500, "seconds": 20},
            "payment": {"min": 0},
            "crowd": {"all": {"kind": "statistical", "count": 25, "skip": 0, "accuracy": 0.7}},
            "requester": {"fusion": "majority", "fee": 0.2},
        }
    )


def exact(design):
    """Pc, cost per task and hourly pay."""
    workers, pay = design[W], design[PAY] * 0.7 ** design[G]
    pc = binom.sf(workers // 2, workers, 0.7)
    return pc, 1.2 * workers * pay, pay / ((1 + design[G]) * 20 / 3600)


def assert_same(loaded, found):
    assert repr(loaded) == repr(found)
    assert (loaded.scenario, loaded.factors) == (found.scenario, found.factors)
    assert_frame_equal(loaded.designs, found.designs)


def every_design():
    return [{W: w, G: g, PAY: p} for w in range(1, 24, 2) for g in SPACE[G] for p in SPACE[PAY]]


@pytest.mark.parametrize(
    ("seed", "target", "floor"), [(1, 0.91, 1.38), (2, 0.86, 2.5), (3, 0.8, 0)]
)
def test_the_cheapest_design_in_a_fifth_of_the_runs(market, seed, target, floor):
    found = optimize(market.replace({"seed": seed}), SPACE, target=target, min_wage=floor, jobs=1)
    figures = [exact(design) for design in every_design()]
    least = min(cost for pc, cost, wage in figures if pc >= target and wage >= floor)
    pc, cost, wage = exact(found.best)
    assert pc >= target
    assert wage >= floor
    assert cost <= 1.02 * least
    assert len(found.sweep.runs) <= len(figures) * 30 / 5
    reach = found.confirmed["high"] - found.confirmed["mean"]
    assert (abs(found.confirmed["mean"] - [pc, cost, wage]) < 2 * reach).all()
    fresh = found.sweep.runs[found.sweep.runs["replicate"] >= 10**6]
    assert len(fresh) == found.designs["fresh_runs"].sum() >= 20


def test_the_best_pc_for_a_budget(market):
    found = optimize(market, SPACE, budget=0.3, jobs=1)
    figures = [exact(design) for design in every_design()]
    most = max(pc for pc, cost, wage in figures if cost <= 0.3 and wage >= 1.38)
    assert exact(found.best)[0] == most
    assert exact(found.best)[1] <= 0.3


def test_pay_comes_down_to_the_floor_and_no_further(market):
    """A `payment.min` above `payment.max` is no scenario, and is passed over."""
    space = {PAY: (0.005, 0.5), "payment.min": [0, 0.05], G: (1, 5), W: [9]}
    found = optimize(market, space, target=0.85, trials=60, jobs=1)
    assert found.best["payment.min"] == 0
    assert found.best[G] == 1
    assert 1.38 * 0.995 < exact(found.best)[2] < 1.38 * 1.02
    assert "at least $1.38 an hour" in repr(found)


def test_a_finalist_that_fails_on_fresh_seeds_gives_way_to_the_next(market):
    """Workers do better on the search's seeds, so the cheapest design there is a false one."""
    first_fresh = seed_of(market.seed, FRESH)

    class Moody(ca.StatisticalWorker, kind="moody"):
        @ca.batched
        def perceive(self):
            return 0.7 if self.model.run_seed >= first_fresh else 0.74

    moody = market.replace({"crowd.all.kind": "moody"})
    found = optimize(moody, {W: [3, 5, 7]}, target=0.82, jobs=1)
    assert found.designs["fresh_runs"].gt(0).tolist() == [True, True, False]
    assert found.best == {W: 5}  # Pc is 0.784 with 3 workers, and 0.837 with 5


def test_a_design_that_empties_the_market_does_not_win(market):
    living = market.replace({"labour": True, "rounds": 30, "task.per_round": 20, W: 3})
    living = living.replace({"crowd.all.reservation_wage": 3, G: 1})
    found = optimize(living, {PAY: [0.025, 0.3]}, target=0.5, replicates=4, confirm=4)
    assert found.designs["honest_wage"].min() > 1.38
    assert found.best == {PAY: 0.3}


@pytest.mark.parametrize(
    ("goal", "excuse"),
    [
        ({"target": 0.99}, "reaches a Pc of 99%. The closest had Pc 8"),
        ({"target": 0.5, "min_wage": 100}, "keeps honest workers at $100 an hour"),
        ({"budget": 0.001}, "within the budget; the cheapest costs"),
    ],
)
def test_it_says_when_nothing_will_do(market, tmp_path, goal, excuse):
    found = optimize(market, {W: [1, 3, 5]}, **goal, out=tmp_path)
    assert (found.best, found.scenario) == (None, None)
    assert excuse in found.notes[0]
    assert "none found" in found._repr_html_()
    assert not (tmp_path / "best.toml").exists()
    assert ca.Optimum.load(tmp_path).notes == found.notes


def test_the_same_search_is_read_back_from_its_folder(market, tmp_path):
    arguments = {"target": 0.8, "trials": 40, "replicates": 8, "out": tmp_path}
    first, second = (optimize(market, SPACE, **arguments) for _ in range(2))
    assert second.sweep.reused == len(first.sweep.runs)
    assert second.designs.equals(first.designs)
    assert ca.Scenario.load(tmp_path / "best.toml") == market.replace(first.best) == first.scenario
    assert_same(ca.Optimum.load(tmp_path), first)
    with pytest.raises(ca.InputError, match=r"target is 0\.8 there"):
        optimize(market, SPACE, **arguments | {"target": 0.9})


@pytest.mark.parametrize("goal", [{"target": 0.87}, {"budget": 0.3}])
@pytest.mark.parametrize("seed", [1, 2])
def test_the_winner_is_on_the_frontier_and_nothing_there_looks_better(market, goal, seed):
    noisy = market.replace({"seed": seed, "task.per_round": 40})
    space = {W: "1:23:2", G: [1, 2], PAY: (0.02, 0.1)}
    found = optimize(noisy, space, **goal, trials=40, replicates=8, confirm=30, jobs=1)
    front, mean = found.frontier, found.confirmed["mean"]
    winner, others = front[front["winner"]].squeeze(), front[~front["winner"]]
    assert winner["pc"] == pytest.approx(mean["pc"])
    assert winner["pc"] - winner["pc_half_width"] == pytest.approx(found.confirmed["low"]["pc"])
    is_good = others["pc"] >= goal.get("target", mean["pc"])
    is_cheap = others["cost_per_task"] <= goal.get("budget", mean["cost_per_task"])
    assert not (is_good & is_cheap).any()
    assert found.designs["unproven"].any() or "budget" in goal


def test_the_frontier_is_what_brute_force_finds():
    rng = np.random.default_rng(1)
    figures, allowed = rng.random((200, 4)), rng.random(200) < 0.7
    pc, cost = figures[:, 0], figures[:, 1]
    beaten = (allowed & (pc > pc[:, None]) & (cost < cost[:, None])).any(axis=1)
    assert set(goals.frontier(figures, allowed)) == set(np.flatnonzero(allowed & ~beaten))


@pytest.mark.parametrize(
    ("factors", "goal", "message"),
    [
        (SPACE, {}, "give a target"),
        (SPACE, {"target": 90}, "target: should be less"),
        ({}, {"target": 0.9}, "name a key"),
        ({W: (1, 26)}, {"target": 0.9}, "more than the crowd of 25"),
        ({"requester.fusion": ["aspt", "majorty"]}, {"target": 0.9}, "did you mean 'majority'"),
    ],
)
def test_bad_input(market, factors, goal, message):
    with pytest.raises(ca.InputError, match=message):
        optimize(market, factors, **goal)


def test_a_winners_whole_interval_meets_the_target_or_there_is_none(market):
    """Seven workers are right 0.874 of the time, and nine 0.901."""
    for seed in range(1, 9):
        found = optimize(
            market.replace({"seed": seed}), {W: [7, 9]}, target=0.8745, confirm=40, jobs=1
        )
        assert found.best == {W: 9}
        assert found.confirmed["low"]["pc"] >= 0.8745
    found = optimize(market, {W: [7]}, target=0.8735, confirm=8, jobs=1)
    assert found.best is None


def test_on_a_fitted_market_the_pilots_uncertainty_is_counted_and_a_safe_design_named(
    market, tmp_path
):
    fitted = market.replace({"pilot": {"accuracy": [0.7, 0.95], "error": [0.02, 0.02]}})
    found = optimize(fitted, {W: "1:23:2"}, target=0.85, jobs=1, out=tmp_path)
    assert (found.best, found.safe.best) == ({W: 7}, {W: 9})  # 0.901 less 0.039 still meets it
    real = found.confirmed.loc["real_pc"]
    assert real["mean"] - real["low"] == pytest.approx(1.96 * 0.02, abs=0.002)
    assert found.safe.confirmed["low"]["real_pc"] >= 0.85 > real["low"]
    assert "The safe design is task.workers = 9" in found.notes[0]
    assert_same(ca.Optimum.load(tmp_path).safe, found.safe)
    assert ca.Scenario.load(tmp_path / "safe.toml").task.workers == 9
    assert "No design tried is safe" in optimize(fitted, {W: [5, 7]}, target=0.85, jobs=1).notes[0]
