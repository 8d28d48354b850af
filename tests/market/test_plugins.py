"""Payment rules, fusion rules, estimators and buyers of users' own, and their settings."""

import tomllib

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import crowdabm as ca
from crowdabm.rules.fusion import FUSION_RULES
from tests.markets import RATIONAL, assert_mean, market


@pytest.fixture
def _plugins():
    class Harsh(ca.PaymentRule, name="harsh"):
        penalty = ca.Trait(3.0, low=0, high=9)

        def share(self, gold):
            return (self.penalty + (gold > 0) - self.penalty * (gold < 0)).mean(axis=0) / (
                1 + self.penalty
            )

    class Sided(ca.FusionRule, name="sided"):
        side = ca.Choice("with", "against")

        def weigh(self, sheets, estimate):
            return np.full(len(sheets), 1 if self.side == "with" else -1)

    class Told(ca.Estimator, name="told"):
        guess = ca.Trait(0.7, low=0, high=1)

        def __init__(self):
            self.answer = ca.Estimate(accuracy=self.guess)

        def estimate(self, sheets):
            return self.answer

    class Few(ca.Buyer, name="few"):
        each = ca.Trait(2, low=1, whole=True)

        def buy(self, purchase):
            return self.each - purchase.bought

    type("Mild", (Harsh,), {"penalty": 1.0}, name="mild")
    type("Contrary", (Sided,), {"side": "against"}, name="contrary")


pytestmark = pytest.mark.usefixtures("_plugins")
ALL = {
    "payment.rule": "harsh",
    "requester.fusion": "sided",
    "requester.estimator": "told",
    "requester.buyer": "few",
}


def test_every_sort_of_plugin_takes_its_settings_from_the_scenario_and_its_schedule():
    later = {
        "payment.penalty": 4,
        "requester.side": "Against",
        "requester.guess": 0.9,
        "requester.each": 9,
    }
    scenario = market(ALL | {"schedule.3": later, "payment.Penalty": "1"}, all=RATIONAL)
    assert ca.Scenario.from_dict(tomllib.loads(scenario.to_toml())) == scenario
    result = ca.run(scenario)
    assert result.rounds["sheets"].tolist() == [400, 400, 1800]
    assert result.rounds["accuracy_est"].tolist() == [0.7, 0.7, 0.9]
    assert result.rounds["pc"][1] > 0.2 > result.rounds["pc"][2]
    assert result.workers["threshold"].to_numpy() == pytest.approx(0.8)
    assert result.settings["requester"]["guess"] == 0.7


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"payment.penalty": 10}, "payment.penalty: should be at least 0 and at most 9"),
        ({"payment.penalti": 1}, "did you mean 'payment.penalty'"),
        ({"payment.penalty": [1, 2]}, "should be one number"),
        ({"payment.penalty": True}, "should be a number"),
        ({"requester.each": 2.5}, "requester.each: should be whole"),
        ({"requester.side": "agains"}, "did you mean 'against'"),
        ({"requester.buyer": "fwe"}, "unknown buyer"),
    ],
)
def test_a_bad_setting_is_named(changes, message):
    with pytest.raises(ca.InputError, match=message):
        market(ALL | changes)


def test_a_default_follows_its_plugin_and_a_given_value_stays():
    harsh = market({"payment.rule": "harsh"})
    assert harsh.replace({"payment.rule": "mild"}).payment.penalty == 1
    assert harsh.replace({"payment.rule": "multiplicative"}) == market()
    away = harsh.replace({"payment.penalty": 5}).replace({"payment.rule": "flat"})
    assert away.replace({"payment.rule": "mild"}).payment.penalty == 5
    rounds = ca.run(market({"requester.compare": "sided contrary"})).rounds
    assert (rounds["pc_sided"] > 0.5).all()
    assert (rounds["pc_contrary"] < 0.1).all()


def test_a_setting_cannot_be_assigned_or_hide_a_key():
    with pytest.raises(ca.InputError, match=r"model\.change"):
        ca.CrowdMarket(market(ALL)).requester.payment.penalty = 1
    type("Odd", (ca.PaymentRule,), {"threshold": ca.Trait(0.1)}, name="odd")
    with pytest.raises(ca.InputError, match="needs another name"):
        market({"payment.rule": "odd"})


def test_a_sweep_varies_settings_and_takes_a_model_to_other_processes(tmp_path):
    class Doubling(ca.CrowdMarket):
        def step(self):
            self.change({"task.per_round": 10 * 2**self.round})
            super().step()

    scenario = market({"requester.buyer": "few", "payment.penalty": 2})
    study = ca.sweep(
        scenario, {"requester.each": (1, 4)}, 1, points=4, model=Doubling, jobs=2, out=tmp_path
    )
    assert sorted(study.runs["sheets"]) == pytest.approx([70 / 3 * n for n in (1, 2, 3, 4)])
    with pytest.raises(ca.InputError, match="the model"):
        ca.sweep(scenario, {"requester.each": [1]}, out=tmp_path)
    with pytest.raises(ca.InputError, match="subclass of CrowdMarket"):
        ca.sweep(scenario, model=dict)
    keys = {"requester.each": [9, 20]}
    found = ca.optimize(
        scenario, keys, target=0.2, min_wage=0, replicates=4, confirm=8, model=Doubling
    )
    indices = ca.sensitivity(scenario, keys, 8, model=Doubling)
    assert found.sweep.runs["tasks"].tolist() == pytest.approx([70 / 3] * len(found.sweep.runs))
    assert indices.values["tasks"].to_numpy() == pytest.approx(70 / 3)


@pytest.mark.parametrize("amount", [1.0, -0.1, 0.01, np.nan])
def test_pay_outside_the_terms_is_refused_before_it_is_spent(amount):
    class Loose(ca.PaymentRule, name="loose"):
        def share(self, gold):
            return np.ones(gold.shape[1])

        def pay(self, sheets):
            return np.full(len(sheets), amount)

    model = ca.CrowdMarket(market({"payment.rule": "loose", "requester.budget": 500}))
    with pytest.raises(ca.InputError, match=r"Loose\.pay gave .* only 0\.02 to 0\.2"):
        model.step()
    assert model.requester.spent == 0


@pytest.mark.parametrize(
    "switch",
    [
        {"requester.fusion": "bayes"},
        {"requester.fusion": "reputation"},
        {"requester.estimator": "mixture"},
    ],
)
def test_comparing_does_not_warm_up_a_rule_that_a_schedule_switches_to(switch):
    alone = market({"schedule.3": switch, "task.per_round": 20, "rounds": 5})
    compared = ca.run(alone.replace({"requester.compare": "bayes reputation"})).rounds
    figures = ["pc", "accuracy_est", "guessers_est"]
    assert compared[figures].equals(ca.run(alone).rounds[figures])


@pytest.mark.parametrize("gold", [0, 1, 3])
@pytest.mark.parametrize("name", sorted(FUSION_RULES))
def test_judging_teaches_a_rule_nothing(name, gold):
    class Peeking(ca.Buyer, name="peeking"):
        def buy(self, purchase):
            assert purchase.confidence.min() >= (1 / 8 if purchase.wave else 0)
            return 4

    changes = {
        "requester.fusion": name,
        "task.workers": 12,
        "task.gold": gold,
        "task.confidence_levels": 2,
    }
    at_once = ca.run(market(changes)).rounds
    in_waves = ca.run(market(changes | {"requester.buyer": "peeking"})).rounds
    assert in_waves.to_numpy() == pytest.approx(at_once.to_numpy(), nan_ok=True)


def test_stopping_at_a_lead_of_three_votes_meets_walds_figures():
    class Wald(ca.Buyer, name="wald"):
        def buy(self, purchase):
            return purchase.confidence < 0.92

    changes = {
        "requester.buyer": "wald",
        "requester.fusion": "oracle",
        "task.classes": 2,
        "rounds": 30,
    }
    crowd = {"kind": "statistical", "count": 80, "skip": 0, "accuracy": 0.7}
    rounds = ca.run(market(changes, all=crowd)).rounds
    assert_mean(rounds["pc"], 0.927027)
    assert_mean(rounds["sheets"] / rounds["tasks"], 6.4054)


@settings(max_examples=20)
@given(
    st.lists(
        st.lists(st.integers(0, 9), min_size=4, max_size=4).filter(any), min_size=1, max_size=4
    )
)
def test_waves_repeat_no_worker_and_keep_to_the_cap_and_the_books(waves):
    class Listed(ca.Buyer, name="listed"):
        def buy(self, purchase):
            return waves[purchase.wave] if purchase.wave < len(waves) else None

    changes = {
        "requester.buyer": "listed",
        "task.per_round": 4,
        "task.workers": 30,
        "gold_pool": {},
    }
    waves = [*waves[:3], [30] * 4] if len(waves) == 4 else waves
    model = ca.CrowdMarket(market(changes))
    model.step()
    task, worker = model.sheets.task, model.sheets.worker
    assert np.bincount(task, minlength=4).tolist() == np.sum(waves, axis=0).clip(max=30).tolist()
    assert len(set(zip(task, worker, strict=True))) == len(task)
    assert sum(w.outcome.earnings for w in model.workers) == pytest.approx(model.requester.spent)


@pytest.mark.parametrize("order", [None, 0, -1, 1.5, [1, 2], "all"])
def test_an_order_that_is_no_number_of_sheets_is_refused(order):
    type("Odd", (ca.Buyer,), {"buy": lambda self, purchase: order}, name="odd")
    with pytest.raises(ca.InputError, match=r"Odd\.buy"):
        ca.run(market({"requester.buyer": "odd"}))
