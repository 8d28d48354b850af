"""Crowds whose errors are not independent, and what the output may claim of them."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st
from scipy.special import expit

import crowdabm as ca
from crowdabm.rules.fusion.dawid_skene.hedge import Hedge
from tests.logs.test_fuse import accuracy_of, log, simulate


def crowd(yes, per_task, seed=0):
    """`yes` is each worker's chance of saying 1, by task."""
    rng, (tasks, workers) = np.random.default_rng(seed), yes.shape
    task = np.arange(tasks).repeat(per_task)
    worker = rng.random((tasks, workers)).argsort()[:, :per_task].ravel()
    label = (rng.random(len(task)) < yes[task, worker]).astype(int)
    return pd.DataFrame({"task": task, "worker": worker, "label": label})


def misleading(tasks, share, seed=0):
    """On a share of the tasks, all the workers are led to the wrong label."""
    rng = np.random.default_rng(seed)
    truth = rng.integers(2, size=tasks)
    seems = truth ^ (rng.random(tasks) < share)
    return crowd(np.tile(0.1 + 0.8 * seems[:, None], 20), 5, seed), pd.Series(truth)


@pytest.mark.parametrize("per_task", [2, 3, 5])
def test_strangers_who_all_lean_one_way_fare_no_worse_than_by_majority(per_task):
    rng = np.random.default_rng(1)
    truth = pd.Series(rng.integers(2, size=2000))
    seems = 0.2 + 1.6 * truth.to_numpy() + 0.8 * rng.normal(size=2000)
    answers = crowd(np.tile(expit(seems)[:, None], 1500), per_task)
    assert accuracy_of(answers, truth) > accuracy_of(answers, truth, "majority") - 0.015


@pytest.mark.parametrize("seed", range(3))
def test_a_camp_that_falls_for_near_misses_is_not_taken_for_the_experts(seed):
    kind = np.random.default_rng(seed).choice(3, 2500, p=[0.55, 0.2, 0.25])  # no, near miss, yes
    camp, careful, idle = [0.02, 0.8, 0.95], [0.02, 0.02, 0.85], [0.2, 0.2, 0.2]
    yes = np.array([camp] * 3 + [careful] * 2 + [idle] * 3).T[kind]
    answers, truth = crowd(yes, 6, seed), pd.Series((kind == 2).astype(int))
    assert accuracy_of(answers, truth) > accuracy_of(answers, truth, "majority") + 0.04


@pytest.mark.parametrize("misled", ["the larger camp", "the smaller camp"])
def test_gold_tells_which_of_two_camps_is_misled_where_one_log_fits_either(misled):
    rng = np.random.default_rng(0)
    to_few = rng.integers(2, size=2000)
    to_most = to_few ^ (rng.random(2000) < 1 / 3)
    seems = np.where(np.arange(20) < 14, to_most[:, None], to_few[:, None])
    answers = crowd(0.1 + 0.8 * seems, 9)
    truth = pd.Series(to_few if misled == "the larger camp" else to_most)
    assert (ca.fuse(answers, gold=truth[:400])["label"] == truth)[400:].mean() > 0.9


def test_a_hard_kind_does_not_swallow_the_label_that_the_crowd_leans_away_from():
    rng = np.random.default_rng(0)
    truth, ease = rng.integers(2, size=1500), 0.7 * rng.normal(size=(1500, 1))
    right = expit(np.array([[3.9, -0.4]] * 12 + [[1.4, 1.4]] * 4).T[truth] + ease)
    answers, truth = crowd(np.where(truth[:, None], right, 1 - right), 9), pd.Series(truth)
    assert accuracy_of(answers, truth, "majority") < 0.76 < 0.85 < accuracy_of(answers, truth)


def test_many_answers_a_task_show_a_shared_lean_though_tasks_differ():
    rng = np.random.default_rng(0)
    truth = pd.Series(rng.integers(2, size=600))
    seems = 0.2 + 1.8 * truth.to_numpy()[:, None] + 0.6 * rng.normal(size=(600, 1))
    answers = crowd(expit(seems + 0.5 * rng.normal(size=200)), 30)
    yes = answers.groupby("task")["label"].mean()
    best = max(((yes > cut) == truth).mean() for cut in np.linspace(0, 1, 31))
    assert accuracy_of(answers, truth, "majority") + 0.1 < best < accuracy_of(answers, truth) + 0.04


@pytest.mark.parametrize(("accuracy", "per_task"), [([0.55] * 4, 4), ([0.45] * 40, 12)])
def test_a_weak_crowds_labels_do_not_drift_to_the_rare_ones(accuracy, per_task):
    answers, truth = simulate(accuracy, 2000, 4, per_task, [0.7, 0.2, 0.07, 0.03])
    assert accuracy_of(answers, truth) > accuracy_of(answers, truth, "majority")


def test_a_little_gold_turns_a_majority_of_liars_into_informants_on_hard_tasks_too():
    rng = np.random.default_rng(0)
    truth, honest = rng.integers(2, size=(2000, 1)), expit(1.4 + 1.2 * rng.normal(size=(2000, 1)))
    right = np.where(np.arange(30) < 18, 0, honest)
    answers, truth = crowd(np.where(truth, right, 1 - right), 5), pd.Series(truth.ravel())
    assert (ca.fuse(answers, gold=truth[:30])["label"] == truth).mean() > 0.98


@pytest.mark.parametrize("share", [0.0, 0.1, 0.3])
def test_gold_brings_the_probabilities_to_the_accuracy(share):
    answers, truth = misleading(3000, share)
    fusion = ca.Fusion(ca.read_log(answers, truth[:400]))
    fused = fusion.labels()[400:]
    right = fused["label"] == truth[400:]
    error = right.std() * np.sqrt(1 / 400 + 1 / 2600)
    assert fused["probability"].mean() == pytest.approx(right.mean(), abs=3 * error + 0.005)
    assert fused["checked"].all()
    assert (
        f"400 gold labels, of which the answers alone got {fusion.inference.on_gold.mean():.0%}"
        in (fusion.assurance())
    )
    assert fusion.inference.on_gold.mean() == pytest.approx(right.mean(), abs=3 * error)


def test_gold_that_everyone_answered_is_checked_as_if_few_had():
    answers, truth = simulate([0.7] * 30, 3000, per_task=30)
    answers = answers[(answers["task"] < 400) | (answers.index % 30 < 3)]
    fusion = ca.Fusion(ca.read_log(answers, truth[:400]))
    of_three = 0.7**3 + 3 * 0.7**2 * 0.3
    error = np.sqrt(of_three * (1 - of_three) / 400)
    assert fusion.inference.on_gold.mean() == pytest.approx(of_three, abs=3 * error)
    assert fusion.labels()["probability"][400:].mean() == pytest.approx(of_three, abs=3 * error)


@pytest.mark.parametrize(("gold", "rule"), [(0, "reputation"), (9, "reputation"), (99, "majority")])
def test_without_enough_gold_the_output_says_that_it_is_unchecked(gold, rule):
    answers, truth = misleading(200, 0.1)
    fusion = ca.Fusion(ca.read_log(answers, truth[:gold] if gold else None))
    assert not fusion.labels(rule)["checked"].any()
    assert "unchecked" in fusion.assurance(rule)


@settings(derandomize=True, deadline=None)
@given(st.floats(0.05, 5), st.floats(0, 1), st.integers(2, 1000))
def test_a_hedge_keeps_the_order_and_never_falls_below_chance(trust, misled, labels):
    chance = Hedge(trust, misled, labels).chance(np.linspace(-9, 60, 50))
    assert (np.diff(chance) >= 0).all()
    assert 1 / labels <= chance.min() <= chance.max() <= 1


@pytest.mark.parametrize("frequency", [None, [0.88, 0.12]])
def test_of_two_labels_the_chosen_has_at_least_half(frequency):
    answers, _ = simulate([[0.95, 0.5]] * 6 + [[0.6, 0.7]] * 6, 3000, frequency=frequency)
    assert ca.fuse(answers)["probability"].min() >= 0.5


def test_a_label_that_is_chosen_against_the_votes_is_marked():
    rows = [(task, w, int((w == "a") == task % 2)) for task in range(20) for w in "abc"]
    rows += [(20, "b", 0), (20, "c", 0), (21, "a", 1), (22, "a", 1), (22, "b", 0), (23, "a", None)]
    fused = ca.fuse(log(*rows), gold={task: task % 2 for task in range(20)})
    assert fused.loc[20, "label"] == 1
    assert fused.index[fused["overruled"]].tolist() == [20]


def test_a_weak_worker_is_flagged_though_it_beats_chance():
    answers, truth = simulate([0.8] * 30 + [0.42], 800, labels=4, per_task=8)
    workers = ca.Fusion(ca.read_log(answers, truth[:100])).workers()
    assert workers.index[workers["drop"]].tolist() == [30]
    assert workers.loc[30, "spammer"] < 0.1
    on_gold = answers[answers["task"] < 100]
    seen = (on_gold["label"] == on_gold["task"].map(truth)).groupby(on_gold["worker"])
    assert workers["gold_answers"].tolist() == seen.size().tolist()
    assert workers["gold_accuracy"].tolist() == pytest.approx(seen.mean().tolist())


def test_what_a_workers_absence_changes_is_what_fusing_without_it_changes():
    answers, truth = simulate([0.95, 0.85, 0.75, 0.7, 0.7, 0.65, 0.6, 0.5], 4000, 3, per_task=4)
    fusion = ca.Fusion(ca.read_log(answers, truth[:500]))
    labels, workers = fusion.labels()["label"], fusion.workers()
    for worker in (0, 3, 7):
        without = ca.fuse(answers[answers["worker"] != worker], gold=truth[:500])["label"]
        changed, lost = (
            (without != labels).sum(),
            (labels == truth).sum() - (without == truth).sum(),
        )
        assert workers.loc[worker, "labels_swayed"] == pytest.approx(changed, rel=0.25, abs=40)
        assert workers.loc[worker, "worth"] == pytest.approx(lost, abs=4 * np.sqrt(changed))


def test_a_lone_answer_is_worth_its_whole_label():
    fusion = ca.Fusion(ca.read_log(log((1, "a", "x"), (2, "b", "y"), (2, "c", "y"), (2, "d", "y"))))
    workers = fusion.workers()
    assert workers["labels_swayed"].tolist() == [1, 0, 0, 0]
    assert workers["worth"].tolist() == [fusion.labels().loc[1, "probability"], 0, 0, 0]
