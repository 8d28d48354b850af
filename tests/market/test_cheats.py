"""Hard questions, miscalibration, cheats and the defences against them."""

import numpy as np
import pytest
from scipy import integrate, stats

import crowdabm as ca
from tests.markets import RATIONAL, assert_mean, market, shipped, uniform

LONG = {"rounds": 30, "task.per_round": 500}
BINARY = LONG | {"task.classes": 2, "requester.fusion": "majority"}


def steady(count, accuracy=0.9, skip=0):
    return {"kind": "statistical", "count": count, "skip": skip, "accuracy": accuracy}


@pytest.mark.parametrize("workers", [1, 9, 501])
def test_majority_levels_off_where_the_integral_says(workers):
    difficulty = stats.uniform(0, 1.25)

    def right(d):
        return stats.binom.sf(workers // 2, workers, 0.5 + 0.4 * (1 - d)) * difficulty.pdf(d)

    expected = integrate.quad(right, 0, 1.25, points=[1])[0]
    scenario = market(BINARY | {"questions.difficulty": uniform(0, 1.25)}, all=steady(workers))
    assert_mean(ca.run(scenario).rounds["pc"], expected)
    assert expected < 0.8  # a fifth of the questions mislead


def test_workers_feel_difficulty_and_gold_can_be_easier():
    changes = LONG | {
        "questions": {"difficulty": 0.5, "gold_difficulty": 0},
        "payment.threshold": 0.7,
    }
    model = ca.CrowdMarket(market(changes, all={"skill": 0.9, **RATIONAL}))
    model.step()
    assert not model.sheets.votes.any()
    assert_mean((model.sheets.gold != 0).ravel(), 0.5)


def test_the_overconfident_answer_more_and_are_right_less():
    group = {"skill": 0.9, "overconfidence": 0.1, **RATIONAL}
    rounds = ca.run(market(LONG | {"payment.threshold": 0.8}, all=group)).rounds
    assert_mean(rounds["skip_rate"], 0.5)
    assert_mean(rounds["accuracy"], 0.8)


def test_noise_moves_decisions_and_not_the_chance_of_being_right():
    group = {"skill": 0.5, "confidence_noise": 0.1, **RATIONAL}
    rounds = ca.run(market(LONG | {"payment.threshold": 0.6}, all=group)).rounds
    assert_mean(rounds["skip_rate"], 0.5 + 0.1 / (0.1 * 12**0.5))
    assert_mean(rounds["accuracy"], 0.5)


def test_one_groups_miscalibration_leaves_another_alone():
    plain, mixed = (ca.run(market(a={}, b={"confidence_noise": n})).rounds for n in (0, 0.2))
    assert plain["pay_a"].equals(mixed["pay_a"])


def test_mimics_skip_at_the_honest_rate_and_slip_past_the_estimator():
    rounds = ca.run(market(LONG, honest=steady(30, skip=0.3), mimics={"kind": "mimic"})).rounds[1:]
    assert_mean(rounds["answered_mimics"], 0.7)
    assert rounds["guessers_est"].mean() < 2


@pytest.mark.parametrize(("threshold", "best"), [(0.3, 0), (0.45, 0), (0.55, 1), (0.7, 1)])
def test_a_learner_converges_to_proposition_1(threshold, best):
    changes = {"payment.threshold": threshold, "rounds": 150, "task.per_round": 1000}
    model = ca.CrowdMarket(market(changes, all={"kind": "learner", "count": 20}))
    model.run_model()
    assert np.mean([w.favourite == best for w in model.agents_by_type[ca.Learner]]) >= 0.9
    assert 1 - model.result().rounds["answered_all"][-30:].mean() == pytest.approx(best, abs=0.06)


def test_a_learner_follows_a_change_of_terms():
    changes = {"payment.threshold": 0.3, "rounds": 60, "schedule.30.payment.threshold": 0.7}
    answered = ca.run(market(changes, all={"kind": "learner"})).rounds["answered_all"]
    assert answered[28] > 0.9
    assert answered[59] < 0.1


@pytest.mark.parametrize(("accuracy", "sharing"), [(0, 1), (0.7, 1), (0.7, 0.6), (0.7, 0)])
def test_colluders_share_their_answers(accuracy, sharing):
    ring = {"kind": "colluder", "count": 2, "accuracy": accuracy, "sharing": sharing}
    model = ca.CrowdMarket(market({"task.per_round": 10_000}, a=ring, b=ring))
    model.step()
    right = (model.sheets.gold > 0).reshape(3, 4, -1).swapaxes(0, 1).reshape(4, -1)
    apart = accuracy**2 + (1 - accuracy) ** 2
    assert_mean(right[0], accuracy)
    assert_mean(right[0] == right[1], sharing**2 + (1 - sharing**2) * apart)
    assert_mean(right[0] == right[2], apart)


@pytest.mark.parametrize("kind", ["spammer", "mimic", "learner", "colluder"])
def test_cheats_earn_the_most_once_all_gold_has_leaked(kind):
    traits = RATIONAL if kind == "spammer" else {}
    scenario = market({"gold_pool": {"size": 5, "leak": 1}}, all={"kind": kind, **traits})
    rounds = ca.run(scenario).rounds
    assert rounds["leaked"].tolist() == [0, 1, 1]
    assert rounds["pay_all"][1:].tolist() == pytest.approx([0.2, 0.2])
    assert rounds["pc"].max() < 0.25


def test_gold_leaks_with_every_showing():
    scenario = market({"gold_pool": {"size": 300, "leak": 0.002}, "rounds": 5}, all={})
    showings = 4 * 200 * 10 * 3 / 300
    leaked = [ca.run(scenario, seed).rounds["leaked"][4] for seed in range(30)]
    assert_mean(leaked, 1 - 0.998**showings, slack=0.003)


def test_refreshed_gold_is_clean_and_paid_for():
    pool = {"size": 10, "leak": 1, "refresh": 4, "price": 2}
    rounds = ca.run(market(LONG | {"gold_pool": pool})).rounds
    assert_mean(rounds["leaked"][1:], 0.6)
    assert rounds["gold_cost"].tolist() == [0] + [8] * 29
    assert (rounds["cost"] - rounds["payouts"]).sum() == pytest.approx(8 * 29)


def test_wrongly_banned_honest_workers_match_the_binomial():
    changes = {"bans": {"below": 0.6, "after": 30}, "rounds": 1, "task.per_round": 10}
    result = ca.run(market(changes, honest=steady(4000, 0.7), liars={"kind": "colluder"}))
    honest = result.workers.query("honest")
    assert_mean(honest["banned"], stats.binom.cdf(17, 30, 0.7))
    assert result.rounds["banned_honest"][0] == honest["banned"].sum()
    assert result.rounds["banned"][0] == honest["banned"].sum() + 10


def test_banned_cheats_come_back_as_new_agents_with_their_old_traits():
    liars = {"kind": "colluder", "count": 5, "accuracy": uniform(0, 0.2)}
    gone, back = (ca.run(market({"bans.comeback": c}, a=steady(5), liars=liars)) for c in (0, 1))
    assert gone.rounds["active_liars"].tolist() == [5, 0, 0]
    assert back.rounds["active_liars"].tolist() == [5, 5, 5]
    identities = back.workers.query("group == 'liars'")
    assert (identities["worker"].nunique(), identities["accuracy"].nunique()) == (20, 5)


@pytest.mark.parametrize("kind", ["mimic", "colluder"])
def test_reputation_withstands_a_third_of_cheats(kind):
    rules = {"requester.fusion": "reputation", "requester.compare": [], "rounds": 10}
    honest = shipped("paper", rules | {"crowd.skippers.count": 0, "crowd.guessers.count": 0})
    attacked = honest.replace({"crowd.cheats": {"kind": kind, "count": 15}})
    assert ca.run(attacked).rounds["pc"].mean() > ca.run(honest).rounds["pc"].mean() - 0.02


def test_a_comeback_switches_on_no_trait_that_nobody_has():
    model = ca.CrowdMarket(market({"bans": {"comeback": 1}, "crowd.spammers.strategy": "guess"}))
    model.run_model()
    assert model.result().rounds["comebacks"].sum() > 0
    assert model.crowd.varied.isdisjoint({"lean", "overconfidence", "confidence_noise"})
