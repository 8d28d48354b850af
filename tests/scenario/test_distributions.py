import numpy as np
import pytest
from scipy import stats

import crowdabm as ca
from tests.markets import market, uniform


def drawn(trait, setting):
    scenario = market({"task.per_round": 1}, all={"count": 5000, trait: setting})
    return ca.CrowdMarket(scenario, 1).result().workers[trait]


@pytest.mark.parametrize(
    ("setting", "reference"),
    [
        (uniform(1, 3), stats.uniform(1, 2)),
        ({"dist": "normal", "mean": 2, "sd": 1, "low": 1, "high": 4}, stats.truncnorm(-1, 2, 2, 1)),
        ({"dist": "normal", "mean": 1, "sd": 1}, stats.truncnorm(-1, np.inf, 1, 1)),  # β is above 0
        ({"dist": "lognormal", "median": 1.7, "sigma": 0.55}, stats.lognorm(0.55, scale=1.7)),
        ({"dist": "beta", "a": 2, "b": 5}, stats.beta(2, 5)),
    ],
)
def test_traits_follow_their_distribution(setting, reference):
    assert stats.kstest(drawn("beta", setting), reference.cdf).pvalue > 1e-3


def test_a_list_is_sampled_evenly():
    counts = drawn("skill", [0.9, 0.6, 0.6]).value_counts()
    assert stats.chisquare(counts[[0.6, 0.9]], [10_000 / 3, 5000 / 3]).pvalue > 1e-3


def test_traits_are_drawn_independently():
    workers = ca.CrowdMarket(market(all={"count": 5000})).result().workers
    correlations = workers[["alpha", "beta", "delta", "skill"]].corr().to_numpy()
    assert np.abs(correlations - np.eye(4)).max() < 4 / np.sqrt(5000)


@pytest.mark.parametrize(("key", "value"), [("beta.sigma", 1.7), ("alpha.sd", 0.69)])
def test_no_spread_is_a_constant(key, value):
    workers = ca.run(market({f"crowd.honest.{key}": 0})).workers.query("honest")
    assert (workers[key.partition(".")[0]] == value).all()
    with pytest.raises(ca.InputError, match="next to nothing"):
        market({"crowd.honest.alpha.sd": 0, "crowd.honest.alpha.mean": 2})
