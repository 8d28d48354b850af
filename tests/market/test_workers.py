import numpy as np
import pytest

import crowdabm as ca
from tests.markets import RATIONAL, TVERSKY_KAHNEMAN, assert_mean, market, uniform

BUSY = {"rounds": 30, "task.per_round": 300}


def test_honest_workers_skip_and_err_as_their_threshold_implies():
    scenario = market(BUSY, all={"skill": 0.9, **TVERSKY_KAHNEMAN})
    result, threshold = ca.run(scenario), 0.764095
    assert result.workers["threshold"].to_numpy() == pytest.approx(threshold, abs=1e-6)
    assert_mean(result.rounds["skip_rate"], (threshold - 0.5) / 0.4)
    assert_mean(result.rounds["accuracy"], (threshold + 0.9) / 2)


@pytest.mark.parametrize(("offset", "guessers"), [(-0.001, 10), (0.001, 0)])
def test_spammers_change_type_where_the_corollary_says(offset, guessers):
    changes = {"payment.threshold": 1 / (1 + 2.25 ** (1 / 0.88)) + offset}
    rounds = ca.run(market(changes, all={"kind": "spammer", **TVERSKY_KAHNEMAN})).rounds
    assert (rounds["guessers"] == guessers).all()
    assert (rounds["skippers"] == 10 - guessers).all()


@pytest.mark.parametrize(("redraw", "spread"), [("worker", 0.6 / 12**0.5), ("question", 0)])
def test_statistical_traits_are_drawn_per_worker_or_per_question(redraw, spread):
    group = {"kind": "statistical", "count": 400, "skip": uniform(0.2, 0.8), "redraw": redraw}
    workers = ca.run(market(all=group)).workers
    assert (workers["answers"] / workers["sheets"] / 6).std() == pytest.approx(spread, abs=0.02)


def test_a_changed_trait_takes_effect_in_the_next_round():
    model = ca.CrowdMarket(market(all={"count": 2, **RATIONAL}))
    changed, other = model.agents_by_type[ca.HonestWorker]
    model.step()
    changed.beta = 99
    model.step()
    assert changed.threshold == pytest.approx(0.99)
    assert (changed.answers, other.answers) == (1200, 2400)
    with pytest.raises(ca.InputError, match="skill: should be at least"):
        changed.skill = 80


def test_agents_can_be_removed_and_added_between_rounds():
    model = ca.CrowdMarket(market())
    model.step()
    leaver = next(iter(model.agents_by_type[ca.HonestWorker]))
    leaver.remove()
    joiner = ca.HonestWorker(model, skill=0.99)
    ca.Spammer.create_agents(model, 3, group="late", strategy="guess")
    model.step()
    result = model.result()
    assert (leaver.sheets, joiner.sheets, joiner.group, joiner.skill) == (200, 200, "honest", 0.99)
    assert result.rounds["sheets"].tolist() == [50 * 200, 53 * 200]
    assert result.rounds["answered_late"].tolist() == pytest.approx([np.nan, 1], nan_ok=True)
    assert result.workers["earnings"].sum() == pytest.approx(model.requester.spent)


def test_a_bad_trait_stops_an_agent_from_joining():
    model = ca.CrowdMarket(market())
    with pytest.raises(ca.InputError, match="did you mean 'beta'"):
        ca.HonestWorker(model, betta=2)
    assert len(model.agents) == 51


def test_agents_are_the_same_whenever_they_are_first_looked_at():
    scenario = market({"crowd.honest.arrivals": 2})
    early, late = ca.CrowdMarket(scenario), ca.CrowdMarket(scenario)
    assert len(early.agents) == 51
    for model in (early, late):
        model.step()
        ca.Spammer(model, strategy="guess")
        model.run_model()
    table = late.result().workers.set_index("worker")["earnings"].to_dict()
    for model in (early, late):
        assert {w.unique_id: w.earnings for w in model.agents if w is not model.requester} == table
    late.remove_all_agents()
    late.step()
    assert late.figures["sheets"] == 0
