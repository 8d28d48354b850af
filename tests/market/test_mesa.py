"""The market as a Mesa user expects a model to be."""

import mesa
import numpy as np
import pandas as pd
import pytest

import crowdabm as ca
from tests.markets import market

UNSEEDED = ca.Scenario().replace({"rounds": 3, "task.per_round": 100})


def batch(scenario, model=ca.CrowdMarket, **options):
    rows = mesa.batch_run(model, {"scenario": [scenario]}, display_progress=False, **options)
    return pd.DataFrame(rows)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_batch_run_makes_replicates_that_can_be_repeated():
    rows = batch(UNSEEDED, iterations=3)
    assert rows["cost"].nunique() == 3
    for seed, cost in zip(rows["seed"], rows["cost"], strict=True):
        assert ca.run(UNSEEDED, seed).rounds["cost"].iloc[-1] == cost


def test_batch_run_takes_a_market_that_ends_early():
    rows = batch(market({"requester.budget": 1000, "rounds": 100}), data_collection_period=1)
    assert rows["round"].tolist() == list(range(1, len(rows) + 1))
    assert 990 < rows["cost"].sum() <= 1000


def test_a_model_keeps_a_seed_that_it_is_given_and_records_one_that_it_draws():
    drawn = ca.CrowdMarket(UNSEEDED)
    drawn.run_model()
    assert ca.run(drawn.result().scenario).rounds.equals(drawn.result().rounds)
    assert ca.CrowdMarket(UNSEEDED.replace({"seed": 1}).replace({"rounds": 2})).run_seed == 1
    assert ca.run(UNSEEDED).settings["seed"] == 1


@pytest.mark.parametrize("collects", [False, True])
def test_a_collector_of_ones_own_gets_a_row_a_round(collects):
    class Mine(ca.CrowdMarket):
        def __init__(self, scenario, rng=None):
            super().__init__(scenario, rng)
            self.history = []
            self.datacollector = mesa.DataCollector(
                {"spent": lambda model: model.requester.spent},
                agenttype_reporters={ca.Worker: {"earnings": "earnings"}},
            )

        def step(self):
            super().step()
            self.history = [*self.history, self.round]
            if collects:
                self.datacollector.collect(self)

    model = Mine(market())
    model.run_model()
    spent = model.datacollector.get_model_vars_dataframe()["spent"]
    assert spent.tolist() == pytest.approx(model.result().rounds["cost"].cumsum().tolist())
    assert len(model.datacollector.get_agenttype_vars_dataframe(ca.Worker)) == 150
    assert set(batch(market(), Mine)["spent"]) == {spent.iloc[-1]}


def test_collecting_out_of_habit_adds_no_row():
    model = ca.CrowdMarket(market())
    model.datacollector.collect(model)
    model.step()
    model.datacollector.collect(model)
    assert model.result().rounds["round"].tolist() == [1]


def test_a_plain_agent_is_stepped_and_may_change_or_stop_the_market():
    class Regulator(mesa.Agent):
        def step(self):
            self.model.change({"payment.threshold": self.model.round / 10})
            self.model.running = self.model.round < 3

    model = ca.CrowdMarket(market({"rounds": 9, "schedule.2.payment.threshold": 0.9}))
    Regulator(model)
    model.run_model()
    result = model.result()
    assert result.rounds["threshold"].tolist() == [0.5, 0.1, 0.2]
    assert ca.run(result.scenario).rounds[:3].equals(result.rounds)


def test_workers_holds_every_class_and_a_base_class_finds_its_subclasses():
    type("Mine", (ca.HonestWorker,), {}, kind="mine")
    model = ca.CrowdMarket(market({"crowd.honest.kind": "mine"}))
    assert isinstance(model.workers, mesa.agent.AgentSet)
    assert (len(model.workers), len(model.agents_by_type[ca.HonestWorker])) == (50, 36)
    with pytest.raises(KeyError):
        model.agents_by_type[ca.Mimic]


def test_a_step_of_a_response_between_rounds_says_what_to_do():
    with pytest.raises(ca.InputError, match=r"during `model\.step"):
        next(iter(ca.CrowdMarket(market()).workers)).perceive()


@pytest.mark.parametrize(
    "changes",
    [{}, {"tuning": {}}, {"schedule.3.tuning": True}, {"tuning": {}, "schedule.4.tuning.low": 0.3}],
)
def test_rounds_past_the_end_replay(changes):
    model = ca.CrowdMarket(market({"rounds": 6} | changes))
    for _ in range(10):
        model.step()
    result = model.result()
    assert len(result.rounds) == result.settings["rounds"] == 10
    assert ca.run(result.scenario).rounds.equals(result.rounds)


def test_a_metric_may_be_missing_but_not_text():
    @ca.metric
    def late(model):
        return [None, 2, "three"][model.round - 1]

    rounds = ca.run(market({"metrics": "late", "rounds": 2})).rounds
    assert rounds["late"].tolist() == pytest.approx([np.nan, 2], nan_ok=True)
    with pytest.raises(ca.InputError, match="metric late: should give a number"):
        ca.run(market({"metrics": "late"}))


def test_a_requester_of_ones_own_takes_the_place_of_the_built_in_one():
    class Stingy(ca.Requester):
        affordable = 7

    model = ca.CrowdMarket(market())
    model.requester = Stingy(model)
    model.run_model()
    assert model.result().rounds["tasks"].tolist() == [7] * 3
    assert len(model.agents) == 51
