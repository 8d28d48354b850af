import pytest

import crowdabm as ca
from tests.markets import shipped

MIXTURE = {"requester.estimator": "mixture", "requester.compare": [], "rounds": 40}


def errors(scenario, figure):
    rounds = ca.run(scenario).rounds
    return (rounds[f"{figure}_est"] - rounds[figure]).abs()


@pytest.mark.parametrize("name", ["paper", "mixed"])
def test_counts_on_the_reference_markets(name):
    assert errors(shipped(name, MIXTURE), "guessers").mean() < 1.5
    assert errors(shipped(name, MIXTURE), "skippers").mean() < 0.5
    assert errors(shipped(name, MIXTURE), "accuracy").mean() < 0.015


@pytest.mark.parametrize("threshold", [0.2, 0.4, 0.6])
@pytest.mark.parametrize("spammers", [0, 14])
def test_counts_with_traits_from_distributions(threshold, spammers):
    changes = MIXTURE | {"payment.threshold": threshold, "crowd.spammers.count": spammers}
    assert errors(ca.Scenario().replace(changes), "guessers").mean() < 1.5


def test_rounds_of_one_task_pool_their_evidence():
    scenario = shipped("paper", MIXTURE | {"task.per_round": 1, "rounds": 300})
    assert errors(scenario, "guessers")[50:].mean() < 1


def test_the_default_run_shows_both_counts_and_fuses_with_the_papers():
    changes = {"requester.estimator": "paper", "requester.compare": ["bayes"], "rounds": 20}
    means = ca.run(shipped("mixed", changes)).summary["mean"]
    assert means["guessers_est"] == pytest.approx(24, abs=0.5)
    assert means["guessers_mixture"] == pytest.approx(12, abs=1.5)
