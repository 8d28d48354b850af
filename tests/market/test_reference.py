"""The market against values from an independent implementation."""

import pytest

import crowdabm as ca
from tests.markets import assert_mean, shipped

RULES = ["aspt", "oblivious", "exclude", "majority", "forced", "oracle"]
PC = {
    "paper": [0.911, 0.866, 0.917, 0.910, 0.731, 0.961],
    "mixed": [0.858, 0.811, 0.875, 0.868, 0.760, 0.972],
}
PAY = {
    "paper": {"honest": 0.07536, "skippers": 0.05888, "guessers": 0.04250},
    "mixed": {
        "bold": 0.06943,
        "typical": 0.06474,
        "timid": 0.04887,
        "greedy": 0.0425,
        "wary": 0.03152,
    },
}


@pytest.mark.parametrize("name", PC)
def test_pc_and_pay(name):
    rounds = ca.run(shipped(name, {"rounds": 200})).rounds
    for rule, expected in zip(RULES, PC[name], strict=True):
        assert_mean(rounds[f"pc_{rule}"], expected, slack=0.001)
    for group, expected in PAY[name].items():
        assert_mean(rounds[f"pay_{group}"], expected, slack=0.00001)


@pytest.mark.parametrize(("name", "expected"), [("paper", 0.911), ("mixed", 0.936)])
def test_pc_with_the_paper_estimator(name, expected):
    rounds = ca.run(shipped(name, {"requester.estimator": "paper", "requester.compare": []})).rounds
    assert_mean(rounds["pc"], expected, slack=0.001)


def test_pc_by_class():
    changes = {"requester.decode": "class", "requester.compare": ["exclude"]}
    rounds = ca.run(shipped("paper", changes)).rounds
    assert_mean(rounds["pc_aspt"], 0.903, slack=0.001)
    assert_mean(rounds["pc_exclude"], 0.884, slack=0.001)


@pytest.mark.parametrize("name", PC)
def test_reputation_nears_the_oracle_after_two_thousand_tasks(name):
    changes = {"requester.compare": ["reputation", "oracle"], "rounds": 22}
    rounds = ca.run(shipped(name, changes)).rounds[2:]
    assert (rounds["pc_oracle"] - rounds["pc_reputation"]).mean() < 0.005
