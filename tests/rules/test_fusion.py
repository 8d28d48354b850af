import numpy as np
import pytest

import crowdabm as ca
from crowdabm.rules.fusion import FUSION_RULES
from tests.markets import market, sheets_of

SHEETS = sheets_of([[0, 0], [1, 0], [1, -1]] * 4)


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("aspt", [1 / 8, 1 / (8 * 0.8), 1 / (8 * 0.64 + 3 / 1.5**2)]),
        ("oblivious", [1, 1.25, 1.5625]),
        ("exclude", [1, 1.25, 0]),
        ("majority", [1, 1, 1]),
    ],
)
def test_weights_by_number_of_answers(rule, expected):
    weights = FUSION_RULES[rule]().weigh(SHEETS, ca.Estimate(0.25, 0.8, 1, 3))
    assert weights[:3] == pytest.approx(expected)


def test_accuracy_below_a_half_is_held_there():
    weights = FUSION_RULES["oblivious"]().weigh(SHEETS, ca.Estimate(0.25, 0.1, 0, 0))
    assert weights[:3].tolist() == [1, 2, 4]


@pytest.mark.parametrize("rule", ["aspt", "oblivious", "exclude"])
def test_all_weights_are_one_without_an_estimate(rule):
    assert (FUSION_RULES[rule]().weigh(SHEETS, ca.Estimate(skip_rate=0.5)) == 1).all()


def test_a_users_rule_is_scored_beside_the_others():
    class Even(ca.FusionRule, name="even"):
        def weigh(self, sheets, estimate):
            return np.full(sheets.votes.shape, 2)

    rounds = ca.run(market({"requester.compare": ["even", "majority"]})).rounds
    assert rounds["pc_even"].tolist() == rounds["pc_majority"].tolist()


def test_weights_of_the_wrong_shape_are_refused():
    class Short(ca.FusionRule, name="short"):
        def weigh(self, sheets, estimate):
            return np.ones(3)

    with pytest.raises(ca.InputError, match="one weight per sheet"):
        ca.run(market({"requester.fusion": "short"}))


@pytest.mark.parametrize("weight", [np.nan, np.inf])
def test_a_weight_that_is_no_number_is_refused(weight):
    class Sure(ca.FusionRule, name="sure"):
        def weigh(self, sheets, estimate):
            return np.where(sheets.gold.sum(axis=0) == 3, weight, 1)

    with pytest.raises(ca.InputError, match="NaN or infinite"):
        ca.run(market({"requester.fusion": "sure"}))
