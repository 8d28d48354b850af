"""Users' own kinds, in the styles that people write them."""

import functools

import numpy as np
import pytest

import crowdabm as ca
from tests.markets import assert_mean, market, uniform

BUSY = {"rounds": 30, "task.per_round": 300}


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"task.workers": 3},
        {"task.confidence_levels": 3, "payment.rule": "confidence", "questions": {}},
        {"task.confidence_levels": 3, "crowd.mine.confidence_noise": 0.1, "effort": {}},
    ],
)
@pytest.mark.parametrize("steps", ["decide", "perceive", "answer", "perceive decide answer"])
def test_the_per_agent_and_batched_routes_give_identical_results(steps, changes):
    def methods():
        return {
            "perceive": lambda self: ca.HonestWorker.perceive(self) * 0.99,
            "decide": lambda self, confidence: confidence > self.threshold + self.margin,
            "answer": lambda self, confidence: ca.HonestWorker.answer(self, confidence - 0.01),
        }

    results = []
    for mark in (ca.batched, lambda method: method):
        own = {step: mark(methods()[step]) for step in steps.split()}
        type("Mine", (ca.HonestWorker,), own | {"margin": ca.Trait(uniform(0, 0.1))}, kind="mine")
        scenario = market({"task.per_round": 30}, mine={"kind": "mine", "count": 4}, other={})
        results.append(ca.run(scenario.replace(changes)))
    assert results[0].rounds.equals(results[1].rounds)
    assert results[0].workers.equals(results[1].workers)


def test_an_override_is_called_on_the_real_agent_for_every_question():
    class Tiring(ca.HonestWorker, kind="tiring"):
        def __init__(self, model):
            super().__init__(model)
            self.seen = self.rested = 0

        def perceive(self):
            self.seen += 1
            return 0.9

        def decide(self, confidence):
            return True if self.seen <= 7 else 0

        def step(self):
            self.rested += 1

    model = ca.CrowdMarket(market({"task.per_round": 5}, all={"kind": "tiring"}))
    model.run_model()
    assert {(w.seen, w.answers, w.rested) for w in model.agents_by_type[Tiring]} == {(90, 7, 3)}


def test_an_overridden_property_may_use_plain_python():
    class Satisfied(ca.HonestWorker, kind="satisfied"):
        @property
        def threshold(self):
            return 1.0 if self.earnings > 0 else 0.0

    rounds = ca.run(market({"task.per_round": 5}, all={"kind": "satisfied"})).rounds
    assert rounds["skip_rate"].tolist() == [0, 1, 1]


def test_a_batched_step_keeps_state_and_changes_traits():
    class Souring(ca.HonestWorker, kind="souring"):
        beta = 1.0
        grudge = ca.State()

        @ca.batched
        def step(self):
            self.grudge += 1
            self.beta = 1 + self.grudge

    workers = ca.run(market(all={"kind": "souring", "alpha": 1})).workers
    assert workers["threshold"].to_numpy() == pytest.approx(4 / 5)


def test_the_oracle_follows_a_subclass_that_its_formula_misses():
    class Contrary(ca.HonestWorker, kind="contrary"):
        @ca.batched
        def answer(self, confidence):
            return ~super().answer(confidence)

    changes = {"requester.fusion": "oracle", "rounds": 10, "payment.threshold": 0.3}
    plain, contrary = (
        ca.run(market(changes, all={"kind": k})).rounds for k in ("honest", "contrary")
    )
    assert_mean((plain["pc"] - contrary["pc"])[2:], 0)


@pytest.mark.parametrize("decision", [None, 0.5, 2, -1])
def test_a_decision_that_is_no_option_is_refused(decision):
    class Odd(ca.HonestWorker, kind="odd"):
        def decide(self, confidence):
            return decision

    with pytest.raises(ca.InputError, match="Odd must"):
        ca.run(market({"task.per_round": 1}, all={"kind": "odd"}))


def test_a_trait_cannot_be_hidden_behind_a_property():
    with pytest.raises(ca.InputError, match="is a trait"):
        type("Odd", (ca.HonestWorker,), {"beta": property(lambda self: 1.0)})


@pytest.mark.parametrize("name", ["effort", "count", "earnings"])
def test_a_trait_cannot_take_one_of_the_markets_own_names(name):
    with pytest.raises(ca.InputError, match="the market uses that name"):
        type("Odd", (ca.HonestWorker,), {name: ca.Trait(1.0)})


def test_a_batched_decision_may_change_its_own_confidence():
    class Rash(ca.HonestWorker, kind="rash"):
        @ca.batched
        def decide(self, confidence):
            confidence += 1
            return confidence > self.threshold

    assert_mean(ca.run(market(BUSY, all={"kind": "rash", "skill": 0.9})).rounds["accuracy"], 0.7)


def same_rounds(first, second, changes=None):
    changes = {"task.per_round": 10} | (changes or {})
    a, b = (ca.run(market(changes, all={"kind": cls.kind})).rounds for cls in (first, second))
    return a.equals(b)


def test_a_default_from_a_subclass_or_mixin_survives_a_change_of_kind():
    class Stoic:
        beta = 3.0

    type("Mixed", (Stoic, ca.HonestWorker), {}, kind="mixed")
    changed = market({"crowd.spammers.alpha": 1}).replace({"crowd.spammers.kind": "mixed"})
    workers = ca.run(changed).workers.query("group == 'spammers'")
    assert workers[["alpha", "beta", "pace"]].drop_duplicates().to_numpy().tolist() == [[1, 3, 1]]
    rational = ca.run(changed.replace({"crowd.spammers.beta": 1})).workers
    assert rational["threshold"].iloc[-1] == 0.5


def test_true_among_numbers_still_reports_the_workers_level():
    class Numbers(ca.HonestWorker, kind="numbers"):
        def decide(self, confidence):
            return True if confidence > self.threshold else 0

    assert same_rounds(
        Numbers, ca.HonestWorker, {"task.confidence_levels": 4, "requester.fusion": "bayes"}
    )


def test_a_trait_assigned_in_one_step_reaches_the_next_question():
    class Spent(ca.HonestWorker, kind="spent"):
        def decide(self, confidence):
            self.tire()
            return confidence > 0.5

        def tire(self):
            self.skill = 0.5

    assert (
        ca.run(market({"task.per_round": 5}, all={"kind": "spent"})).workers["answers"] == 1
    ).all()


def test_a_batched_method_sees_each_agents_value_of_a_class_attribute():
    class Plain(ca.HonestWorker, kind="plain"):
        margin = 0.0

        def __init__(self, model):
            super().__init__(model)
            self.margin = self.unique_id / 50

        def decide(self, confidence):
            return confidence > self.threshold + self.margin

    class Quick(Plain, kind="quick"):
        @ca.batched
        def decide(self, confidence):
            return super().decide(confidence)

    assert same_rounds(Plain, Quick)


def test_a_wrapper_does_not_inherit_the_batched_mark():
    class Wrapped(ca.HonestWorker, kind="wrapped"):
        @functools.wraps(ca.HonestWorker.decide)
        def decide(self, confidence):
            return self.random.random() < 0.5

    assert_mean(ca.run(market({"rounds": 10}, all={"kind": "wrapped"})).rounds["skip_rate"], 0.5)


@pytest.mark.parametrize("mark", [ca.batched, lambda method: method])
@pytest.mark.parametrize(
    ("step", "value"), [("perceive", 80), ("perceive", np.nan), ("answer", 0.7)]
)
def test_a_step_that_returns_the_wrong_sort_of_thing_is_refused(step, value, mark):
    type("Odd", (ca.HonestWorker,), {step: mark(lambda self, *_: value)}, kind="odd")
    with pytest.raises(ca.InputError, match=f"Odd.{step} must"):
        ca.run(market({"task.per_round": 1}, all={"kind": "odd"}))


@pytest.mark.parametrize("own", [0.6, property(lambda _: 0.6), property(ca.batched(lambda _: 0.6))])
def test_the_table_shows_a_threshold_of_the_users_own(own):
    type("Fixed", (ca.HonestWorker,), {"threshold": own}, kind="fixed")
    workers = ca.run(market({"labour.turnover": 0.3}, all={"kind": "fixed"})).workers
    assert (workers["threshold"] == 0.6).all()


def test_a_batched_step_may_change_its_arrays_in_place():
    class Noting(ca.HonestWorker, kind="noting"):
        memory = ca.State(shape=(2,))

        @ca.batched
        def step(self):
            self.memory[..., 0] += 1
            self.beta[self.earnings > 0] = 1.0

    model = ca.CrowdMarket(market(all={"kind": "noting"}))
    model.run_model()
    assert {(*w.memory, w.beta) for w in model.agents_by_type[Noting]} == {(3, 0, 1)}


def test_an_init_may_fix_the_threshold_and_make_another_agent():
    class Puppeteer(ca.HonestWorker, kind="puppeteer"):
        def __init__(self, model):
            super().__init__(model)
            self.threshold = 0.7
            self.puppet = ca.Spammer(model, strategy="guess")

    result = ca.run(market(BUSY, all={"kind": "puppeteer", "count": 3, "skill": 0.9}))
    assert result.workers["threshold"].tolist() == [0.7] * 3 + [0] * 3
    assert_mean(result.rounds["skip_rate"], 0.5)


def test_two_kinds_cannot_share_a_name_for_different_things():
    type("Odd", (ca.HonestWorker,), {"strategy": ca.Trait(0.5)}, kind="odd")
    with pytest.raises(ca.InputError, match="two kinds use the name 'strategy'"):
        ca.run(market({"crowd.honest.kind": "odd"}))
