"""Logs with several questions to a task."""

import numpy as np
import pandas as pd
import pytest

import crowdabm as ca
from crowdabm.logs.fuse import Fusion
from crowdabm.logs.read.read_log import read_log
from crowdabm.rules.decoding import tally
from crowdabm.rules.estimation.paper import Paper
from crowdabm.rules.fusion import FUSION_RULES
from tests.markets import learnt_weights


def market_round(**changes):
    """One simulated round: its sheets, the same as a log with a gold column, and the truth."""
    changes = {"task.per_round": 300, **{f"task.{key}": value for key, value in changes.items()}}
    model = ca.CrowdMarket(ca.Scenario().replace(changes), rng=1)
    model.step()
    sheets = model.sheets
    gold_labels = np.random.default_rng(0).choice([-1, 1], (len(sheets.gold), sheets.tasks))
    known = np.vstack([np.zeros(sheets.votes.shape), gold_labels[:, sheets.task]])
    marks = np.vstack([sheets.votes, sheets.gold * gold_labels[:, sheets.task]])
    words = np.array(["no", "", "yes"])
    answers = pd.DataFrame(
        {
            "task": np.tile(sheets.task, sheets.length),
            "worker": np.tile(sheets.worker, sheets.length),
            "question": np.arange(sheets.length).repeat(len(sheets)),
            "label": words[np.sign(marks).ravel() + 1],
            "confidence": abs(marks).ravel(),
            "gold": words[known.astype(int).ravel() + 1],
        }
    )
    bits = model.classes[:, None] >> np.arange(sheets.questions) & 1
    return sheets, answers.sample(frac=1, random_state=0), pd.DataFrame(words[2 * bits]).stack()


@pytest.mark.parametrize(
    ("rule", "changes"),
    [("aspt", {}), ("aspt", {"gold": 0}), ("majority", {}), ("bayes", {}), ("bayes", {"gold": 0})],
)
def test_a_log_is_fused_as_the_market_fuses_its_sheets(rule, changes):
    sheets, answers, truth = market_round(**changes)
    estimator = Paper()
    estimator.accuracy_from = "gold" if len(sheets.gold) else "majority"
    weights = learnt_weights(FUSION_RULES[rule](), sheets, estimator.estimate(sheets))
    lean = tally(sheets.votes, weights, sheets.task, sheets.tasks).ravel()
    fused = ca.fuse(answers, rule).loc[truth.index]
    assert fused["tie"].tolist() == (lean == 0).tolist()
    assert ((fused["label"] == "yes") == (lean > 0))[lean != 0].all()
    assert fused["probability"].between(0.5, 1, "left").all()


def test_every_rule_is_scored_and_bayes_states_fair_odds():
    _, answers, truth = market_round(confidence_levels=4, workers=12)
    fusion = Fusion(read_log(answers))
    scores = fusion.scores(truth)
    assert {"reputation", "majority", "aspt", "bayes", "forced"} <= set(scores.index)
    assert (scores["scored"] == len(truth)).all()
    assert scores.loc["bayes", "accuracy"] > scores.loc["forced", "accuracy"]
    claimed = fusion.labels("bayes").loc[truth.index, "probability"].fillna(0).mean()
    assert claimed == pytest.approx(scores.loc["bayes", "accuracy"], abs=0.04)


@pytest.mark.parametrize("rule", ["reputation", "majority", "aspt", "bayes", "exclude", "forced"])
@pytest.mark.parametrize("labels", [["y", "n"], ["y", "y"]])
def test_tasks_may_have_different_questions(rule, labels):
    asked = [(1, "p"), (1, "q"), (2, "p"), (2, "q"), (2, "r"), (3, "r"), (4, "p")]
    rows = [
        (task, question, worker, labels[question == "q"] if task < 4 else None)
        for task, question in asked
        for worker in "abc"
    ]
    answers = pd.DataFrame(rows, columns=["task", "question", "worker", "label"])
    fused = ca.fuse(answers, rule, gold={(3, "r"): "y", (2, "p"): "y"})
    assert fused.index.tolist() == asked
    assert fused["label"].fillna("-").tolist() == [*labels, *labels, "y", "y", "-"]


def test_questions_with_other_labels_do_not_disturb_each_other():
    _, answers, _ = market_round(gold=0, workers=5)
    first = answers[answers["question"] == 0]
    other = answers[answers["question"] == 1].replace({"label": {"yes": "cat", "no": "dog"}})
    alone, together = ca.fuse(first), ca.fuse(pd.concat([first, other]))
    pd.testing.assert_frame_equal(together.loc[alone.index], alone)


def test_overlong_tasks_are_refused():
    answers = pd.DataFrame({"task": 1, "question": range(201), "worker": "a", "label": "y"})
    with pytest.raises(ca.InputError, match="up to 200 questions"):
        ca.fuse(answers, "aspt")
