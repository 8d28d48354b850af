"""What a user writes takes effect, or raises and names the cause."""

import random

import numpy as np
import pytest

import crowdabm as ca
from tests.markets import assert_mean, market

FEW = {"task.per_round": 30}


def run_kind(changes=None, **members):
    type("Mine", (ca.HonestWorker,), members, kind="mine")
    return ca.run(market(FEW | (changes or {}), all={"kind": "mine"}))


def tire(worker):
    worker.skill = max(0.5, worker.skill - 0.001)


def test_a_trait_lowered_in_a_helper_or_inline_gives_one_result():
    def inline(self, confidence):
        self.skill = max(0.5, self.skill - 0.001)
        return True

    def by_helper(self, confidence):
        tire(self)
        return True

    first, second = run_kind(decide=inline, skill=0.6), run_kind(decide=by_helper, skill=0.6)
    assert first.rounds.equals(second.rounds)
    assert (first.workers["skill"] == 0.5).all()


def test_a_trait_changed_in_one_question_moves_the_next_ones_confidence_and_threshold():
    seen = []

    def decide(self, confidence):
        seen.append((confidence, self.threshold))
        self.skill, self.beta = 0.5, 3.0
        return True

    run_kind({"rounds": 1}, decide=decide, alpha=1, beta=1)
    assert seen[0][0] > 0.5 == seen[0][1]
    assert seen[1:180] == [(0.5, pytest.approx(0.75))] * 179


def count_up(self, confidence):
    self.seen += 1
    return confidence > 0.5


def count_in_place(self, confidence):
    self.seen[:] = self.seen + 1
    return confidence > 0.5


def fade(self):
    self.fatigue += 0.3


def tally_on_the_model(self, confidence):
    self.model.tally = 1
    return confidence > 0.5


@pytest.mark.parametrize(
    ("name", "method", "cause"),
    [
        (
            "step",
            fade,
            "Mine.fade is @batched.*`fatigue`, a plain attribute.*self.fatigue \\+= 0.3",
        ),
        ("decide", count_up, "changes `seen` during a response"),
        ("decide", count_in_place, "changes `seen` during a response"),
        ("decide", tally_on_the_model, "changes the model's `tally`"),
        ("decide", lambda self, c: self.model.rng.random() < 0.5, "the model's `rng`"),
        ("decide", lambda self, c: self.random.random() < 0.5, "the model's `random`"),
        ("step", lambda self: self.rng.random(), "in `step`, `self.luck"),
        ("step", lambda self: random.random(), "a global generator"),
        ("step", lambda self: np.random.random(), "a global generator"),  # noqa: NPY002
        ("step", lambda self: self.remove(), "removes agents"),
        ("decide", lambda self, c: True if c > 0.7 else 0, "fails on arrays.*ambiguous"),
        ("decide", lambda self, c: c > c.mean(), "changes with the size of the block"),
        ("decide", lambda self, c, own=random.Random(1): own.random() < 0.5, "uses a generator"),  # noqa: B008
    ],
)
def test_a_batched_method_that_arrays_cannot_serve_raises(name, method, cause):
    with pytest.raises(ca.InputError, match=cause):
        run_kind(**{name: ca.batched(method)}, fatigue=0.0, seen=ca.State())


def test_arithmetic_in_place_on_a_local_name_is_alike_on_both_routes():
    def methods(mark):
        def decide(self, confidence):
            bar = self.threshold
            bar += self.mood + 0.01 * self.question.position
            return ~(confidence < bar)

        def step(self):
            gap = self.earnings
            gap -= self.outcome.earnings
            self.mood = gap / 1000 + self.luck("mood") / 10 + self.unique_id / 1000

        return {"decide": mark(decide), "step": mark(step), "mood": ca.State(0.02)}

    fast, slow = (run_kind(**methods(mark)) for mark in (ca.batched, lambda method: method))
    assert fast.rounds.equals(slow.rounds)
    assert fast.workers.equals(slow.workers)
    assert fast.workers["earnings"].sum() == pytest.approx(fast.rounds["cost"].sum())


def test_a_batched_method_reads_what_each_agents_init_set():
    def init(self, model):
        self.early = 0.1
        ca.HonestWorker.__init__(self, model)
        self.margin = self.unique_id / 50

    def methods(mark):
        return {"__init__": init, "decide": mark(lambda s, c: c > 0.5 + s.margin + s.early)}

    fast, slow = (run_kind(**methods(mark)) for mark in (ca.batched, lambda method: method))
    assert fast.rounds.equals(slow.rounds)


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("decide", lambda confidence: False, "cannot be set on one worker"),
        ("step", print, "cannot be set on one worker"),
        ("honest", False, "cannot be set on one worker"),
        ("effort", 2, "cannot be set on one worker"),
        ("group", "other", "cannot be set on one worker"),
        ("unique_id", 99, "cannot be set on one worker"),
        ("skil", 1.0, "did you mean 'skill'"),
        ("Beta", 1.0, "did you mean 'beta'"),
        ("treshold", 0.5, "did you mean 'threshold'"),
        ("strategy", "guess", "a trait of other kinds"),
    ],
)
def test_an_assignment_to_a_worker_that_would_be_lost_raises(name, value, cause):
    worker = next(iter(ca.CrowdMarket(market()).workers))
    with pytest.raises(ca.InputError, match=cause):
        setattr(worker, name, value)


def test_a_workers_own_attributes_are_welcome():
    worker = next(iter(ca.CrowdMarket(market()).workers))
    worker.skill_0, worker.label, worker.pos = worker.skill, "first", (1, 2)
    assert (worker.skill_0, worker.label, worker.pos) == (worker.skill, "first", (1, 2))


@pytest.mark.parametrize(
    "name", ["settings", "scenario", "rounds", "threshold", "labour", "budget"]
)
def test_a_key_assigned_to_the_model_or_requester_raises(name):
    model = ca.CrowdMarket(market())
    for holder in (model, model.requester):
        with pytest.raises(ca.InputError, match=r"model\.change"):
            setattr(holder, name, model.settings)


def test_columns_and_sheets_cannot_be_changed_behind_the_markets_back():
    model = ca.CrowdMarket(market())
    model.step()
    for array in (model.crowd["beta"], model.sheets.votes, model.sheets.worker):
        with pytest.raises(ValueError, match="read-only"):
            array[:] = 1


def test_a_method_patched_into_a_built_in_kind_takes_effect(monkeypatch):
    model = ca.CrowdMarket(market(FEW))
    model.step()
    monkeypatch.setattr(ca.HonestWorker, "decide", lambda self, c: bool(c > 2), raising=False)
    model.step()
    assert model.figures["skip_rate"] == 1


@pytest.mark.parametrize(
    "changes", [{}, {"task.workers": 5}, {"crowd.a.arrivals": 1, "labour": {}}]
)
def test_an_empty_subclass_changes_no_figure(changes):
    type("Same", (ca.HonestWorker,), {}, kind="same")
    changes = changes | {"requester.compare": "bayes reputation oracle forced"}
    plain = market(changes, a={}, s={"kind": "spammer"}, b={})
    assert ca.run(plain).rounds.equals(ca.run(plain.replace({"crowd.b.kind": "same"})).rounds)


@pytest.mark.parametrize("route", ["counting", "position"])
def test_gold_is_hidden_from_a_worker_whose_attention_fades(route):
    def counting(self, confidence):
        self.seen += 1
        return (self.seen - 1) % 6 < 3

    by_position = ca.batched(lambda self, confidence: self.question.position < 3)
    answer = counting if route == "counting" else by_position
    type("Fading", (ca.HonestWorker,), {"answer": answer, "seen": 0}, kind="fading")
    group = {"kind": "fading", "count": 1, "beta": 0.1}
    model = ca.CrowdMarket(market({"task.per_round": 2000}, all=group))
    model.step()
    assert model.figures["accuracy"] == 0.5
    for gold in model.sheets.gold:
        assert_mean(gold > 0, 0.5)


def test_a_state_has_a_start_and_shows_in_the_tables(tmp_path):
    class Tiring(ca.HonestWorker):
        energy = ca.State(1.0)
        memory = ca.State([2, 3], shape=(2,))
        _secret = ca.State()

        @ca.batched
        def step(self):
            self.energy -= 0.25

    type("Fresh", (Tiring,), {"energy": 2.0}, kind="fresh")
    result = ca.run(market({"history": True}, a={"kind": "fresh", "count": 1}, b={"count": 1}))
    shown = ["energy", "memory_0", "memory_1"]
    assert result.workers[shown].to_numpy().ravel() == pytest.approx(
        [1.25, 2, 3, *[np.nan] * 3], nan_ok=True
    )
    assert result.history.query("group == 'a'")["energy"].tolist() == [1.75, 1.5, 1.25]
    assert list(result.history)[-3:] == shown
    assert ca.Result.load(result.save(tmp_path)).history.equals(result.history)


def test_the_outcome_is_the_rounds_part_of_the_totals():
    model = ca.CrowdMarket(market({"task.workers": 1, "task.per_round": 20, "effort": {}}))
    for _ in range(3):
        before = np.array(model.workers.get(list(ca.HonestWorker(model).outcome._fields)))
        model.step()
        model.workers.set("pace", 1 + model.round)
        after = np.array(
            model.workers.get(["sheets", "answers", "right_answers", "earnings", "hours"])
        )
        gained = np.array(model.workers.get("outcome"))
        assert gained[: len(before)] == pytest.approx(after[: len(before)] - before)
        assert gained[:, 0].sum() == 20
