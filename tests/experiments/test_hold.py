import numpy as np
import pytest

import crowdabm as ca
from crowdabm.experiments.execution.runner import Runner
from tests.markets import assert_mean, market, uniform

GOLD = {"task.gold": [1, 3, 6]}


def sure_hands(changes=None):
    """Accuracies are drawn from U(0.6, 0.9), so a sheet's mean share is a moment of that."""
    group = {"kind": "statistical", "count": 30, "skip": 0, "accuracy": uniform(0.6, 0.9)}
    return market({"task.per_round": 40} | (changes or {}), all=group)


def mean_pay(gold):
    return 0.02 + 0.18 * (0.9 ** (gold + 1) - 0.6 ** (gold + 1)) / (gold + 1) / 0.3


@pytest.mark.parametrize(
    ("figure", "value"), [("honest_wage", 3), ("cost", 100), ("cost_per_task", 2)]
)
def test_the_scale_meets_the_closed_form(figure, value):
    cells = ca.sweep(sure_hands(), GOLD, 1, hold={figure: value}, jobs=1).runs
    pay = cells["scale"] * mean_pay(cells["task.gold"])
    true = {
        "honest_wage": pay * 180 / (3 + cells["task.gold"]),
        "cost": pay * 1200,
        "cost_per_task": pay * 30,
    }
    assert true[figure].to_numpy() == pytest.approx(value, rel=0.02)


def test_it_holds_where_workers_respond_and_a_row_can_be_repeated():
    scenario = sure_hands({"labour": {}, "schedule.2.payment.max": 0.1, "crowd.all.count": 200})
    study = ca.sweep(scenario, None, 60, hold={"cost": 300}, jobs=1)
    assert_mean(study.runs["cost"], 300, slack=3)
    row = study.runs.iloc[7]
    assert ca.run(scenario.scaled(row["scale"]), row["seed"]).rounds[
        "cost"
    ].mean() == pytest.approx(row["cost"])


def test_scales_come_from_other_seeds_and_are_kept_with_the_runs(tmp_path, monkeypatch):
    seeds = []

    class Noting(ca.CrowdMarket):
        def step(self):
            seeds.append(self.run_seed)
            super().step()

    study = ca.sweep(sure_hands({"rounds": 1}), None, 5, hold={"cost": 9}, model=Noting, jobs=1)
    assert set(seeds[:-5]).isdisjoint(study.runs["seed"])
    first = ca.sweep(sure_hands(), GOLD, 2, hold={"cost": 9}, out=tmp_path, jobs=1)
    monkeypatch.delattr(Runner, "try_out")
    more = ca.sweep(sure_hands(), GOLD, 3, hold={"cost": 9}, out=tmp_path, jobs=1)
    assert (more.reused, set(more.runs["scale"])) == (6, set(first.runs["scale"]))
    assert "cost is 9" in ca.Sweep.load(tmp_path).notes[0]
    with pytest.raises(ca.InputError, match="hold is"):
        ca.sweep(sure_hands(), GOLD, 3, out=tmp_path)


@pytest.mark.parametrize(
    ("hold", "changes", "message"),
    [
        ({"honest_wages": 3}, {}, "did you mean 'honest_wage'"),
        ({"cost": 0}, {}, "hold.cost: should be above 0"),
        ({"cost": np.nan}, {}, "hold.cost"),
        ({"cost": 1, "honest_wage": 3}, {}, "one figure"),
        ({"pay_al": 1}, {}, "did you mean 'pay_all'"),
        ({"spammer_wage": 3}, {}, "no scale of pay brings spammer_wage to 3"),
        ({"cost": 500}, {"requester.budget": 100}, "no scale of pay brings cost to 500"),
    ],
)
def test_what_cannot_be_held_is_named(hold, changes, message):
    with pytest.raises(ca.InputError, match=message):
        ca.sweep(sure_hands(changes), hold=hold, jobs=1)


def test_the_command_holds_and_shows_both_wages_and_cost_per_task(command):
    small = ["--set", "rounds=1", "--set", "task.per_round=50", "--replicates", 3, "--jobs", 1]
    status, output, _ = command(
        "sweep", *small, "--vary", "task.gold=1,2", "--hold", "honest_wage=3"
    )
    assert status == 0
    shown = "cost per task", "honest workers' hourly pay", "spammers' hourly pay", "as a multiple"
    assert all(name in output for name in shown)
