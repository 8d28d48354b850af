"""Figures over fresh crowds, and which intervals a single run may show."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom, binomtest

import crowdabm as ca
from crowdabm.market.replicates import usual_count
from crowdabm.results.intervals import over_crowds, shown_means
from tests.markets import assert_share, market, uniform


def test_the_population_is_a_sweeps_and_leaves_the_one_crowd_alone(tmp_path):
    scenario = market({"requester.budget": 1300})
    result = ca.run(scenario, replicates=6)
    assert result.rounds.equals(ca.run(scenario).rounds)
    swept = (
        ca.sweep(scenario, replicates=6).summary.set_index("metric").loc[result.population.index]
    )
    assert result.population["mean"].tolist() == pytest.approx(swept["mean"].tolist())
    pd.testing.assert_frame_equal(
        ca.Result.load(result.save(tmp_path)).population, result.population
    )
    assert "6 fresh crowds" in repr(result)
    assert "for this one crowd" in repr(ca.run(scenario))


def test_the_populations_interval_covers_the_mean_over_crowds():
    """Skills are drawn evenly about 0.7, so a majority of five is right as a binomial says."""
    group = {"kind": "statistical", "count": 5, "skip": 0, "accuracy": uniform(0.5, 0.9)}
    scenario = market({"rounds": 1, "task.classes": 2, "requester.fusion": "majority"}, all=group)
    found = np.array(
        [
            ca.run(scenario, seed, replicates=8).population.loc["pc", ["low", "high"]]
            for seed in range(200)
        ]
    )
    truth = binom.sf(2, 5, 0.7)
    assert_share(((found[:, 0] < truth) & (truth < found[:, 1])).mean(), 0.95, 200)


def test_cost_per_task_and_the_spammers_pay_are_totals_over_totals():
    result = ca.run(market({"requester.budget": 1300, "requester.fee": 0.1}))
    rounds, spammers = result.rounds, result.workers.query("not honest")
    assert result.summary["mean"]["cost_per_task"] == pytest.approx(
        rounds["cost"].sum() / rounds["tasks"].sum()
    )
    wage = np.average(rounds["spammer_wage"], weights=rounds["tasks"])
    assert wage == pytest.approx(spammers["earnings"].sum() / spammers["hours"].sum())


@pytest.mark.parametrize(
    "changes",
    [
        {"labour": {}},
        {"tuning": {}},
        {"bans": {}},
        {"crowd.honest.arrivals": 1},
        {"crowd.spammers.kind": "learner"},
        {"schedule.2.payment.threshold": 0.3},
    ],
)
def test_a_run_whose_rounds_depend_on_each_other_shows_no_interval(changes):
    assert ca.run(market(changes)).summary[["low", "high"]].isna().all(axis=None)


def test_nor_does_a_rule_that_learns_or_a_market_changed_by_hand():
    low = ca.run(market({"requester.compare": "reputation"})).summary["low"]
    assert low[["pc", "cost", "pc_reputation", "guessers_mixture"]].isna().tolist() == [
        False,
        False,
        True,
        True,
    ]
    changed = ca.run(market(), on_round=lambda model: model.workers.set("beta", 1.0))
    assert changed.summary["low"].isna().all()


def test_a_skewed_figures_interval_holds_with_few_crowds():
    runs = pd.DataFrame({"effort": np.random.default_rng(1).gamma(2, size=5 * 4000)})
    table = over_crowds(runs, np.arange(len(runs)) // 5, runs["effort"])
    assert 0.92 < ((table["low"] < 2) & (table["high"] > 2)).mean() < 0.98


def test_a_rare_event_gets_no_interval():
    runs = pd.DataFrame({"banned": [0.0] * 19 + [1], "cost": range(20)})
    assert shown_means(runs, np.zeros(20, int), runs["cost"])["low"].isna().tolist() == [
        True,
        False,
    ]


def test_the_default_number_of_replicates_follows_the_size_of_the_job():
    type("Slow", (ca.HonestWorker,), {"decide": lambda self, confidence: True}, kind="slow")
    jobs = [{}, {"rounds": 500}, {"rounds": 5000}, {"crowd.honest.kind": "slow"}]
    assert [usual_count(ca.Scenario().replace(job)) for job in jobs] == [20, 9, 1, 1]


@pytest.mark.parametrize("replicates", [0, 2.5, 10**9])
def test_a_bad_number_of_replicates_is_refused(replicates):
    with pytest.raises(ca.InputError, match="replicates"):
        ca.run(market(), replicates=replicates)


def test_a_skewed_share_reaches_no_further_than_one_that_is_all_or_nothing():
    runs = pd.DataFrame({"pc": [1.0] * 18 + [0.0] * 2})
    (row,) = over_crowds(runs, np.zeros(20, int), pd.Series(1, runs.index)).itertuples()
    assert row.low == pytest.approx(binomtest(18, 20).proportion_ci(method="wilson").low)
