"""A round's work and memory follow the market as it is, not its past."""

import tracemalloc

import pytest

import crowdabm as ca
from crowdabm.market.engine import tasks
from crowdabm.scenario import limits
from tests.markets import market

CHURN = {"labour.turnover": 0.1, "crowd.honest.arrivals": 5}


def peak_bytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_a_round_touches_nothing_of_those_who_left():
    parts = {"bans.comeback": 1, "effort": {}, "tuning.tasks": 10**6, "history": True, "rounds": 99}
    rules = {
        "requester.compare": "oracle reputation",
        "task.per_round": 2,
        "crowd.gone.kind": "honest",
    }
    model = ca.CrowdMarket(market(CHURN | parts | rules | {"crowd.gone.count": 1_000_000}))
    model.change({"crowd.gone.count": 0})
    for _ in range(30):
        model.step()
    assert min(peak_bytes(model.step) for _ in range(3)) < 500_000  # not a byte for each of them
    assert model.crowd.made == []
    assert len(model.workers) == len(model.crowd.present) < 100


@pytest.mark.parametrize(
    "changes",
    [
        CHURN,
        {"bans": {}, "crowd.spammers.arrivals": 5},
        {"schedule": {2: {"crowd.honest.arrivals": 500}, 3: {"crowd.honest.arrivals": 0}}},
    ],
)
def test_a_long_run_of_steady_size_is_within_the_limits(changes):
    assert ca.Scenario().replace({"rounds": 20_000, "history": True} | changes).rounds == 20_000


def test_a_market_that_outgrows_a_limit_is_refused_when_it_is_known(monkeypatch):
    with pytest.raises(ca.InputError, match="sheets in a round"):
        ca.Scenario().replace({"rounds": 30_000, "crowd.honest.arrivals": 5})
    growing = market({"bans": {}, "crowd.honest.arrivals": 50})
    monkeypatch.setitem(limits.LIMITS, "sheets in a round", 11_000)
    with pytest.raises(ca.InputError, match="sheets in a round"):
        ca.run(growing)


def test_features_of_many_tasks_are_worked_out_block_by_block(monkeypatch):
    changes = {"task.workers": 1, "task.gold": 37, "questions": {}, "gold_pool.leak": 0.001}
    scenario = market(changes | {"task.per_round": 100_000, "rounds": 2})
    kept = ca.run(scenario).rounds
    monkeypatch.setattr(tasks, "FEW_QUESTIONS", 10_000)
    monkeypatch.setattr("crowdabm.market.requester.gold.FEW_QUESTIONS", 10_000)
    monkeypatch.setattr("crowdabm.market.engine.responses.BLOCK", 48_000)
    model = ca.CrowdMarket(scenario)
    assert peak_bytes(model.run_model) < 100_000 * (40 + 2 * 40 + 40)
    assert model.result().rounds.equals(kept)
