import warnings
from itertools import islice

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st
from pandas.testing import assert_frame_equal
from scipy.stats import binom

import crowdabm as ca
from crowdabm.logs.replay.policies import ours, skill_weighted, vote_gap
from crowdabm.logs.replay.replay import BY_MAJORITY, OURS, UNROUTED
from crowdabm.logs.replay.shelf import Shelf
from crowdabm.rules.buying import policy
from tests.logs.test_fuse import log, responses, simulate


def test_the_unanswered_come_first_then_the_split_and_gold_never():
    votes = {"sure": "xxxx", "split": "xy", "close": "xxy", "gold": "xy", "blank": [None]}
    rows = [(task, w, label) for task, given in votes.items() for w, label in enumerate(given)]
    batch = ca.next_tasks(log(*rows), 10, gold={"gold": "x"})
    assert batch["task"].tolist() == ["blank", "split", "close", "sure"]
    assert batch["answers"].tolist() == [1, 2, 3, 4]
    assert ca.next_tasks(log(*rows), 2, {"gold": "x"})["task"].tolist() == ["blank", "split"]


def test_a_task_with_more_open_questions_comes_first():
    rows = [
        (task, question, worker, "xy"[worker * (question < task)])
        for task in range(4)
        for question in range(3)
        for worker in range(2)
    ]
    answers = pd.DataFrame(rows, columns=["task", "question", "worker", "label"])
    assert ca.next_tasks(answers, 4)["task"].tolist() == [3, 2, 1, 0]


@pytest.mark.parametrize("count", [0, -1, 2.5, "3", True])
def test_a_bad_count_is_refused(count):
    with pytest.raises(ca.InputError, match=r"count = .*whole number"):
        ca.next_tasks(log((1, "a", "x")), count)


@pytest.mark.parametrize("load", [1, 2, 3.5])
def test_the_best_workers_are_preferred_within_the_load(load):
    answers, _ = simulate([0.95] * 6 + [0.6] * 14, 1000, per_task=5)
    workers = ca.NextBatch(ca.read_log(answers), load=load).workers
    assert set(workers["worker"][:6]) == set(range(6))
    assert workers["share"].sum() == pytest.approx(1)
    assert workers["share"].max() == pytest.approx(load / 20)
    assert workers["share"].min() > 0
    assert workers["preferred"].any() == (load > 1)


@pytest.mark.parametrize(("options", "accuracy"), [(2, 0.8), (2, 0.55), (4, 0.7), (10, 0.3)])
@pytest.mark.parametrize("confidence", [0.5, 0.6, 0.9])
def test_the_gain_of_an_answer_is_that_of_bayes_rule(options, accuracy, confidence):
    belief = np.r_[confidence, 1 - confidence, np.zeros(options - 2)]
    says = np.where(np.eye(options), accuracy, (1 - accuracy) / (options - 1))
    after = (belief[:, None] * says).max(axis=0).sum()
    gain = policy.gain(np.array([confidence]), np.array([1]), accuracy, np.array([options]))
    assert gain[0] == pytest.approx(after - confidence)


def test_a_batch_gains_about_what_it_promises_and_more_than_a_random_one():
    answers, truth = simulate(np.linspace(0.65, 0.9, 20), 8000, per_task=3)
    first, extra = answers[answers.index % 3 < 2], answers[answers.index % 3 == 2]
    batch = ca.NextBatch(ca.read_log(first), 2000)

    def right(tasks):
        return (ca.fuse(pd.concat([first, extra[extra["task"].isin(tasks)]])).label == truth).sum()

    gained, by_chance = (right(tasks) - right([]) for tasks in (batch.tasks["task"], range(2000)))
    assert gained > 2 * by_chance
    # It allows for hard tasks, which this crowd has none of.
    assert gained / 3 < batch.gain_from_anyone < gained + 4 * np.sqrt(2000 / 2)
    assert batch.tasks["gain"].sum() > batch.gain_from_anyone


@pytest.mark.parametrize(
    ("ids", "shown", "posted"),
    [
        (("HITId", "WorkerId", "Answer.ripe"), "Input.photo", ["task", "photo"]),
        (("HITId", "WorkerId", "Answer.ripe"), "Input.task", ["log_task", "task"]),
        (
            ("ASSIGNMENT:task_id", "ASSIGNMENT:worker_id", "OUTPUT:ripe"),
            "INPUT:photo",
            ["INPUT:photo"],
        ),
        (("task", "worker", "label"), "photo", ["task", "photo"]),
    ],
)
def test_the_upload_keeps_what_the_workers_were_shown(ids, shown, posted):
    rows = [("t1", "a", "yes", "one.jpg"), ("t1", "b", "yes", "one.jpg")]
    rows += [("t2", "a", "yes", "two.jpg"), ("t2", "b", "no", "two.jpg")]
    upload = ca.NextBatch(ca.read_log(pd.DataFrame(rows, columns=[*ids, shown])), 2).upload()
    assert list(upload) == posted
    assert upload[posted[-1]].tolist() == ["two.jpg", "one.jpg"]


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.lists(responses, min_size=1, max_size=40), st.randoms(use_true_random=False))
def test_any_log_gives_a_sound_batch_whatever_its_order(rows, random):
    with warnings.catch_warnings(action="ignore", category=ca.LogWarning):
        batch = ca.next_tasks(log(*rows), 9)
        assert_frame_equal(batch, ca.next_tasks(log(*random.sample(rows, len(rows))), 9))
    assert sorted(batch["task"]) == sorted({task for task, _, _ in rows})
    assert batch["gain"].between(0, 1).all()
    assert len(ca.NextBatch(ca.read_log(log(*rows)), 9).upload()) == len(batch)


@pytest.fixture(scope="module")
def alike():
    return ca.replay(*simulate([0.7] * 40, 1500, per_task=21), orders=2)


def accuracy_at(played, name, answers):
    curve = played.curves.query("policy == @name")
    return np.interp(answers, curve["answers"], curve["accuracy"])


@pytest.mark.parametrize("answers", [1, 3, 9])
def test_a_fixed_majority_follows_the_binomial(alike, answers):
    expected = binom.sf(answers // 2, answers, 0.7)
    error = np.sqrt(expected * (1 - expected) / 1500)
    assert accuracy_at(alike, BY_MAJORITY, answers) == pytest.approx(expected, abs=3 * error)


@pytest.mark.parametrize("name", ["vote gap", "skill-weighted", UNROUTED])
@pytest.mark.parametrize(("answers", "pc"), [(3.4483, 0.844828), (6.4054, 0.927027)])
def test_among_alike_workers_stopping_nears_walds_limit(alike, name, answers, pc):
    error = np.sqrt(pc * (1 - pc) / 1500)
    assert pc - 3 * error - 0.015 < accuracy_at(alike, name, answers) < pc + 3 * error


def test_no_curve_runs_past_nine_answers(alike):
    assert alike.curves.groupby("policy")["answers"].max().tolist() == [9] * 6


def test_the_interval_of_a_saving_holds_walds_figure(alike):
    """Nine answers give 0.901, which a mix of vote gaps of 2 and 3 gives with 5.5."""
    least, most = alike.interval("vote gap")
    assert 4 < least < 5.5 < most < 7.5


def test_among_unlike_workers_it_needs_fewer_than_every_baseline():
    answers, truth = simulate([0.9] * 8 + [0.55] * 16, 600, per_task=12)
    needed = ca.replay(answers, truth, orders=3).needed["majority"].fillna(9)
    assert needed[OURS] < needed[UNROUTED] < needed[["vote gap", BY_MAJORITY]].min()
    assert needed[OURS] < needed.drop(OURS).min()


def test_an_answer_that_was_not_bought_changes_nothing():
    answers, _ = simulate(np.linspace(0.55, 0.9, 12), 200, per_task=8)

    def play(whole):
        shelf = Shelf(whole, np.random.default_rng(0))
        return shelf, list(islice(ours(3)(shelf), 8))

    shelf, labels = play(whole := ca.read_log(answers))
    whole.label = np.where(shelf.is_bought, whole.label, 1 - whole.label)
    again, same = play(whole)
    assert (again.is_bought == shelf.is_bought).all()
    assert np.array_equal(same, labels)
    assert shelf.cost == pytest.approx(1 + 7 / 4)
    sold = np.bincount(shelf.worker[shelf.is_bought]) / np.bincount(shelf.worker)
    assert shelf.is_bought.mean() * 1.5 < sold.max() < shelf.is_bought.mean() * 3 + 0.01


def test_gold_is_paid_for_and_not_scored():
    answers, truth = simulate([0.8] * 12, 100, per_task=9)
    played = ca.replay(answers, truth, truth[:50], orders=2)
    assert len(played.scored) == 50
    assert played.goals["answers"].tolist() == [9, 9]


def test_the_baselines_score_a_task_as_by_hand():
    votes = {1: "xxxy", 2: "xy", 3: "zzz"}
    read = ca.read_log(log(*[(t, w, x) for t, given in votes.items() for w, x in enumerate(given)]))
    assert vote_gap(read)[1].tolist() == [2, 0, 3]
    usual = (6 + 3) / (7 + 4)
    odds = 2 * (2 + 4 * usual) / (4 - 4 * usual)
    assert skill_weighted(read)[1][1:] == pytest.approx(
        [-np.log(1 + 1 / odds), np.log(odds**3 / 2)]
    )


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"truth": None}, "no truth to score on"),
        ({"orders": 0}, "orders = 0"),
        ({"load": 0.5}, "load = 0.5"),
        ({"load": float("nan")}, "load = nan"),
        ({"seed": -1}, "seed = -1"),
        ({"seed": None}, "seed = None"),
        ({"answers": log((1, "a", "x"), (2, "a", "y"))}, "no task has a second answer"),
    ],
)
def test_a_replay_that_cannot_be_played_is_refused(changes, message):
    given = {"answers": log((1, "a", "x"), (1, "b", "y")), "truth": {1: "x"}} | changes
    with pytest.raises(ca.InputError, match=message):
        ca.replay(**given)
