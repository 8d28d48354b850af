import numpy as np
import pytest
from scipy.special import expit

import crowdabm as ca
from crowdabm.rules.fusion.bayes import Bayes
from tests.markets import assert_mean, learnt_weights, market, sheets_of, shipped, uniform

BAYES = {"requester.fusion": "bayes", "requester.compare": ["majority"], "task.per_round": 1000}


@pytest.mark.parametrize(("name", "target"), [("paper", 0.956), ("mixed", 0.953)])
def test_bayes_comes_close_to_its_limit(name, target):
    assert ca.run(shipped(name, BAYES)).summary.loc["pc", "mean"] >= target


def test_rounds_of_one_task_add_up_to_the_same_knowledge():
    small = ca.CrowdMarket(shipped("mixed", BAYES | {"task.per_round": 1, "rounds": 300}))
    small.run_model()
    fails_all_gold = sheets_of([[1, 1, 1]], gold=[[-1, -1, -1]])
    weight = small.requester.rules["bayes"].weigh(fails_all_gold, ca.Estimate())
    exact = np.average([0.5, 0.65], weights=[0.5**3, 0.35**3])
    assert expit(weight[0]) == pytest.approx(exact, abs=0.02)


@pytest.mark.parametrize("gold", [0, 3])
def test_confidence_levels_are_put_to_use(gold):
    crowd = {"kind": "statistical", "count": 20, "accuracy": uniform(0.6, 1), "redraw": "question"}
    changes = BAYES | {"task.confidence_levels": 4, "task.gold": gold, "rounds": 80}
    assert ca.run(market(changes, all=crowd)).summary.loc["pc", "mean"] >= 0.958


def test_a_level_is_worth_what_it_shows_and_not_what_it_claims():
    class Modest(ca.StatisticalWorker, kind="modest"):
        @ca.batched
        def report(self, confidence, levels):
            return levels + 1 - super().report(confidence, levels)

    traits = {"count": 20, "accuracy": uniform(0.6, 1), "redraw": "question"}
    changes = BAYES | {"task.confidence_levels": 4, "rounds": 20}
    frank, modest = (
        ca.run(market(changes, all=traits | {"kind": kind})).rounds["pc"]
        for kind in ("statistical", "modest")
    )
    assert_mean(modest - frank, 0)


def test_without_gold_it_learns_from_agreement():
    pc = ca.run(shipped("paper", BAYES | {"task.gold": 0, "rounds": 20})).summary["mean"]
    assert pc["pc"] > pc["pc_majority"] + 0.02


def test_it_follows_a_crowd_that_changes():
    """Those who never skip turn from the worst workers into the best."""
    groups = {
        "eager": {"kind": "statistical", "count": 10, "skip": 0, "accuracy": 0.5},
        "choosy": {"kind": "statistical", "count": 20, "skip": 0.5, "accuracy": 0.65},
    }
    changes, turn = BAYES | {"rounds": 40, "task.gold": 1}, {"crowd.eager.accuracy": 0.8}
    changed = ca.run(market(changes | {"schedule": {20: turn}}, **groups)).rounds["pc"]
    always = ca.run(market(changes, **groups).replace(turn)).rounds["pc"]
    assert_mean((changed - always)[22:], 0, slack=0.001)


def test_it_ignores_identities():
    model = ca.CrowdMarket(market())
    model.step()
    sheets = model.sheets
    nameless = ca.Sheets(sheets.votes, sheets.gold, sheets.task, 0 * sheets.worker, sheets.tasks)
    assert (learnt_weights(Bayes(), sheets) == learnt_weights(Bayes(), nameless)).all()


def test_one_gold_result_does_not_condemn_weak_workers_who_are_all_alike():
    weak = {"kind": "statistical", "count": 20, "accuracy": 0.58}
    rounds = ca.run(market(BAYES | {"task.gold": 1, "rounds": 20}, weak=weak)).rounds
    assert_mean(rounds["pc"] - rounds["pc_majority"], 0)  # there a majority is the best rule


def test_one_gold_result_still_unmasks_liars():
    groups = {
        "sure": {"kind": "statistical", "count": 7, "skip": 0, "accuracy": 0.95},
        "liars": {"kind": "colluder", "count": 4},
    }
    assert ca.run(market(BAYES | {"task.gold": 1}, **groups)).rounds["pc"].min() > 0.995


@pytest.mark.parametrize("levels", [1, 4])
def test_without_gold_no_vote_is_reversed(levels):
    always_at_odds = sheets_of([[1], [-1]] * 99, task=np.arange(99).repeat(2), levels=levels)
    assert (learnt_weights(Bayes(), always_at_odds) > 0).all()
