import copy
import gc
import pickle
import weakref

import mesa
import numpy as np
import pandas as pd
import pytest
from scipy.stats import chisquare

import crowdabm as ca
from crowdabm.market.engine import assignment, responses
from crowdabm.rules.estimation import ESTIMATORS
from crowdabm.rules.fusion import FUSION_RULES
from tests.markets import TVERSKY_KAHNEMAN, assert_mean, assert_share, market


def test_it_is_an_ordinary_mesa_model():
    model = ca.CrowdMarket(market(), rng=np.int64(7))
    model.run_model()
    assert isinstance(model.datacollector, mesa.DataCollector)
    assert model.datacollector.get_model_vars_dataframe()["round"].tolist() == [1, 2, 3]
    assert len(model.agents_by_type[ca.HonestWorker]) == 36
    assert model.requester in model.agents
    assert sorted(model.agents.get("unique_id")) == list(range(51))


def test_the_default_market_has_both_spammer_types_and_rules_that_differ():
    summary = ca.run().summary
    assert summary.loc[["skippers", "guessers"], "mean"].min() >= 3
    assert summary.loc["pc_majority", "high"] < summary.loc["pc_aspt", "low"]
    assert summary.loc["pc_aspt", "high"] < summary.loc["pc_bayes", "mean"]


@pytest.mark.parametrize("changes", [{}, {"task.workers": 7}, {"task.per_round": 2}])
def test_earnings_sum_to_what_the_requester_paid(changes):
    result = ca.run(market(changes | {"history": True}))
    assert result.workers["earnings"].sum() == pytest.approx(result.rounds["cost"].sum())
    by_round = result.history.groupby("round")[["earnings", "sheets"]].sum()
    assert by_round.to_numpy() == pytest.approx(result.rounds[["cost", "sheets"]].to_numpy())
    by_worker = result.history.groupby("worker")["answers"].sum()
    assert by_worker.tolist() == result.workers["answers"].tolist()


def test_one_seed_gives_one_result():
    first, again, other = (ca.run(market(), seed).rounds for seed in (5, 5, 6))
    assert first.equals(again)
    assert not first.equals(other)
    assert first.equals(ca.run(market({"seed": 5})).rounds)
    drawn = ca.run(market(), np.random.default_rng(5))
    assert ca.run(drawn.scenario).rounds.equals(drawn.rounds)


def test_a_compared_rule_changes_no_other_figure():
    alone = ca.run(market()).rounds
    everything = ca.run(market({"requester.compare": list(FUSION_RULES)})).rounds
    pd.testing.assert_frame_equal(everything[alone.columns], alone, check_exact=True)


@pytest.mark.parametrize(("block", "shortest_run"), [(60, 24), (700, 24), (48_000, 1000)])
def test_how_work_is_cut_into_blocks_changes_nothing(monkeypatch, block, shortest_run):
    scenario = market({"questions": {}, "gold_pool.leak": 0.01})
    usual = ca.run(scenario).rounds
    monkeypatch.setattr(responses, "BLOCK", block)
    monkeypatch.setattr(assignment, "SHORTEST_RUN", shortest_run)
    pd.testing.assert_frame_equal(ca.run(scenario).rounds, usual)


def test_scenarios_under_one_seed_share_their_luck():
    """Under a higher T and with fewer colleagues, a worker gives a subset of the same answers."""
    low, high = (
        ca.CrowdMarket(market()),
        ca.CrowdMarket(market({"payment.threshold": 0.6, "crowd.spammers.count": 0})),
    )
    low.step(), high.step()
    given = high.sheets.votes != 0
    assert (low.sheets.votes[:, : 36 * 200][given] == high.sheets.votes[given]).all()


def test_sparse_assignment_is_even_and_repeats_no_worker():
    model = ca.CrowdMarket(market({"task.workers": 5, "task.per_round": 4000}))
    model.step()
    pairs = pd.DataFrame({"task": model.sheets.task, "worker": model.sheets.worker})
    assert (pairs.groupby("task")["worker"].nunique() == 5).all()
    assert chisquare(model.result().workers["sheets"]).pvalue > 1e-3


@pytest.mark.parametrize("decode", ["bit", "class"])
@pytest.mark.parametrize("classes", [2, 3, 5, 1000, 1024])
def test_any_number_of_classes(decode, classes):
    changes = {"task.classes": classes, "requester.decode": decode, "task.per_round": 2000}
    perfect = market(changes, all={"kind": "statistical", "count": 1, "skip": 0, "accuracy": 1})
    assert (ca.run(perfect).rounds["pc"] == 1).all()
    silent = market(changes, all={"kind": "spammer", "count": 1, "strategy": "skip"})
    assert_share(ca.run(silent).rounds["pc"].mean(), 1 / classes, 6000)


def test_rules_and_estimators_are_handed_no_truth():
    handed = []

    class Nosy(ca.FusionRule, name="nosy"):
        def weigh(self, sheets, estimate):
            handed.append((vars(self), set(vars(sheets)), estimate))
            return np.ones(len(sheets))

    rounds = ca.run(market({"requester.compare": ["nosy", "oracle"], "rounds": 1})).rounds
    attributes, fields, estimate = handed[0]
    assert not attributes
    assert fields == {
        *("votes", "gold", "task", "worker", "tasks", "levels", "pattern", "patterns"),
        *("codebook", "options", "chosen", "_deal_gold", "luck", "asked", "lengths", "sizes"),
        *("questions", "length", "fits"),
    }
    assert estimate.guessers == rounds["guessers_est"][0] != rounds["guessers"][0]


DEGENERATE = {
    "everyone skips": ({}, {"kind": "statistical", "skip": 1}),
    "nobody skips": ({}, {"kind": "statistical", "skip": 0}),
    "always right": ({}, {"kind": "statistical", "accuracy": 1}),
    "always wrong": ({}, {"kind": "statistical", "accuracy": 0}),
    "only guessers": ({}, {"kind": "spammer", "strategy": "guess"}),
    "only skippers": ({}, {"kind": "spammer", "strategy": "skip"}),
    "one worker": ({"task.per_round": 1}, {"count": 1}),
    "no skill": ({"effort": {}}, {"skill": 0.5}),
    "no gold": ({"task.gold": 0}, {}),
    "one question": ({"task.gold": 0, "task.classes": 2}, {"kind": "statistical"}),
    "much gold": ({"task.gold": 200, "task.classes": 65_536, "task.per_round": 5}, {}),
    "T near 0": ({"payment.threshold": 1e-300}, {}),
    "T near 1": ({"payment.threshold": 1 - 1e-16}, {}),
    "no pay": ({"payment.min": 0, "payment.max": 0, "labour": {}, "effort": {}}, {}),
    "extreme traits": ({}, {"alpha": 0.28, "beta": 1e300, "delta": 10}),
    "levels unused": ({"task.confidence_levels": 100}, {"kind": "statistical", "skip": 1}),
}


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("form", ["bits", "choice"])
@pytest.mark.parametrize("case", DEGENERATE)
def test_degenerate_markets_give_sound_figures(case, form, estimator):
    changes, group = DEGENERATE[case]
    changes = changes | {"task.form": form}
    rules = {"requester.compare": list(FUSION_RULES), "requester.estimator": estimator}
    result = ca.run(market(changes | rules, all=group))
    rounds = result.rounds
    assert rounds.filter(regex="^pc").stack().between(0, 1).sum() == len(rounds) * (
        len(FUSION_RULES) + 2
    )
    assert not np.isinf(rounds).any(axis=None)
    assert rounds.filter(regex="skip_rate|accuracy").stack().dropna().between(0, 1).all()
    assert rounds.filter(regex="skippers|guessers").stack().dropna().between(0, 10).all()
    assert repr(result).startswith("Result of")


def test_fusion_still_decides_when_nothing_can_be_estimated():
    group = {"kind": "statistical", "count": 1, "skip": 0, "accuracy": 0.9}
    result = ca.run(market({"rounds": 30, "requester.compare": ["exclude"]}, all=group))
    assert result.rounds.filter(like="_est").isna().all(axis=None)
    assert_mean(result.rounds["pc_exclude"], 0.9**3)
    assert "no sheet was partly answered" in result.notes[0]


def test_a_collapse_is_explained():
    result = ca.run(market({"payment.threshold": 0.6}, all={"count": 2000, **TVERSKY_KAHNEMAN}))
    assert "skipped 98% of the questions. At T = 0.6" in result.notes[0]
    assert "over 84% sure (t*)" in result.notes[0]


def test_a_users_metric_is_logged():
    @ca.metric
    def richest(model):
        return max(model.agents_by_type[ca.HonestWorker].get("earnings"))

    result = ca.run(market({"metrics": ["richest"]}))
    assert result.rounds["richest"].iloc[-1] == result.workers.query("honest")["earnings"].max()


def test_a_finished_model_is_freed():
    model = ca.CrowdMarket(market())
    mesa.Agent(model)
    model.run_model()
    reference = weakref.ref(model)
    del model
    gc.collect()
    assert reference() is None


@pytest.mark.parametrize(
    "duplicate", [copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model))]
)
def test_a_copied_model_goes_on_as_the_original_does(duplicate):
    model = ca.CrowdMarket(market({"requester.compare": ["bayes"], "labour": {}}))
    model.step()
    twin = duplicate(model)
    twin.run_model()
    assert model.round == 1
    model.run_model()
    assert twin.result().rounds.equals(model.result().rounds)


def test_discarded_models_do_not_pile_up():
    scenario, references = market({"task.per_round": 5000}), []
    gc.disable()
    try:
        for _ in range(40):
            references.append(weakref.ref(ca.CrowdMarket(scenario)))
    finally:
        gc.enable()
    assert sum(reference() is not None for reference in references) < 20


def test_a_confidence_on_a_boundary_belongs_to_the_lower_level():
    group = {"kind": "statistical", "skip": 0, "accuracy": 0.56}
    model = ca.CrowdMarket(market({"task.confidence_levels": 25}, all=group))
    model.step()
    assert (np.abs(model.sheets.votes) == 14).all()


def test_a_metric_cannot_pass_for_a_rules_or_a_groups_column():
    with pytest.raises(ca.InputError, match="pick another name"):

        @ca.metric
        def pc_gap(model):
            return -1
