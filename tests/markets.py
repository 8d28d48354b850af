"""Small markets and checks that several tests share."""

from pathlib import Path

import numpy as np

import crowdabm as ca

SCENARIOS = Path(__file__).parent.parent / "scenarios"
RATIONAL = {"alpha": 1, "beta": 1, "delta": 1}
TVERSKY_KAHNEMAN = {"alpha": 0.69, "beta": 2.25, "delta": 0.88}


def shipped(name, changes=None):
    return ca.Scenario.load(SCENARIOS / f"{name}.toml").replace({"seed": 1} | (changes or {}))


def market(changes=None, **crowd):
    """Three rounds of 200 tasks, with these groups or else the default crowd."""
    small = {"seed": 1, "rounds": 3, "task.per_round": 200, "requester.compare": []}
    return ca.Scenario().replace(small | ({"crowd": crowd} if crowd else {}) | (changes or {}))


def uniform(low, high):
    return {"dist": "uniform", "low": low, "high": high}


def assert_mean(values, expected, slack=0.0):
    """Independent values average to within four standard errors of what is expected."""
    values = np.asarray(values, float)
    error = values.std(ddof=1) / np.sqrt(len(values))
    assert abs(values.mean() - expected) <= 4 * error + slack + 1e-12, (values.mean(), expected)


def assert_share(share, expected, trials):
    assert abs(share - expected) <= 4 * np.sqrt(expected * (1 - expected) / trials), (
        share,
        expected,
    )


def learnt_weights(rule, sheets, estimate=None):
    """What a fusion rule makes of a round that it has first learnt from."""
    rule.update(sheets, estimate or ca.Estimate())
    return rule.weigh(sheets, estimate or ca.Estimate())


def sheets_of(votes, gold=None, task=None, levels=1):
    """Sheets from rows of votes and gold, one row a sheet."""
    votes = np.array(votes, np.int8).T.copy()
    count = votes.shape[1]
    gold = np.zeros((0, count), np.int8) if gold is None else np.array(gold, np.int8).T.copy()
    task = np.zeros(count, np.uint32) if task is None else np.array(task, np.uint32)
    return ca.Sheets(
        votes, gold, task, np.arange(count, dtype=np.uint32), int(task.max()) + 1, levels
    )
