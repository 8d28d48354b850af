"""Small rounds whose responses were worked out ahead are those of rounds played one by one."""

import pandas as pd
import pytest

import crowdabm as ca
from crowdabm.market.engine import responses, stockpile
from tests.markets import market

SMALL = {"task.per_round": 2, "rounds": 40}
MARKETS = {
    "plain": {},
    "choice": {"task.form": "choice", "task.classes": 5},
    "hard questions and levels": {"questions": {}, "task.confidence_levels": 4},
    "leaking gold": {"gold_pool": {"size": 10, "leak": 0.05}, "crowd.spammers.strategy": "guess"},
    "kinds that adapt": {f"crowd.{k}": {"kind": k, "count": 4} for k in ("mimic", "learner")},
    "a schedule": {"schedule": {"13": {"payment.threshold": 0.3}, "21": {"task.per_round": 3}}},
    "a budget": {"requester.budget": 150},
    "peers": {"payment.rule": "agreement", "crowd.honest.kind": "strategic"},
    "turnover": {"labour.turnover": 0.002},
}


def meddle(model):
    worker = next(iter(model.workers))
    if model.round == 5:
        worker.skill = 0.99
    elif model.round == 14:
        worker.threshold = 0.0
    elif model.round == 20:
        worker.lean = 1.0
    elif model.round == 27:
        model.change({"task.confidence_levels": 2})
    elif model.round == 33:
        worker.remove()


@pytest.mark.parametrize("on_round", [None, meddle])
@pytest.mark.parametrize("name", MARKETS)
def test_a_stock_changes_nothing(name, on_round, monkeypatch):
    scenario = market(SMALL | MARKETS[name])
    ahead = ca.run(scenario, on_round=on_round)
    monkeypatch.setattr(stockpile, "MOST", 0)
    singly = ca.run(scenario, on_round=on_round)
    pd.testing.assert_frame_equal(ahead.rounds, singly.rounds, check_exact=True)
    pd.testing.assert_frame_equal(ahead.workers, singly.workers, check_exact=True)


def test_a_steady_market_is_asked_seldom_and_never_past_its_end(monkeypatch):
    asked, collect = [], responses.collect
    monkeypatch.setattr(responses, "collect", lambda *a: asked.append(a[1].count) or collect(*a))
    ca.run(market(SMALL))
    assert asked == [80]
    asked.clear()
    ca.run(market(SMALL | {"schedule": {"2": {"payment.threshold": 0.3}}}))
    assert asked == [2, 2, 8, 32, 36]


def test_a_method_that_is_patched_in_mid_run_takes_effect_at_once(monkeypatch):
    model = ca.CrowdMarket(market(SMALL), rng=1)
    for _ in range(3):
        model.step()
    assert model.figures["answered_honest"] > 0
    monkeypatch.setattr(ca.HonestWorker, "decide", lambda self, confidence: False, raising=False)
    model.step()
    assert model.figures["answered_honest"] == 0
