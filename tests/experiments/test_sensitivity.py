import numpy as np
import pytest

import crowdabm as ca
from crowdabm.experiments.sensitivity import CHANCE, sensitivity

pytest.importorskip("SALib")


def test_indices_match_the_closed_form(tiny):
    """y = 2a + bc + chance, each uniform on (-1, 1), has variance 4/3 + 1/9 + 1/3."""

    @ca.metric
    def y(model):
        terms, skill = model.settings.payment, model.settings.crowd["honest"].traits["skill"]
        a, b, c = (terms.threshold - 0.5) / 0.4, terms.max - 2, (skill - 0.75) / 0.25
        return 2 * a + b * c + model.rng.uniform(-1, 1)

    ranges = {
        "payment.threshold": (0.1, 0.9),
        "payment.max": (1, 3),
        "crowd.honest.skill": (0.5, 1),
    }
    market = tiny.replace({"metrics": "y", "rounds": 1, "task.per_round": 1})
    found = sensitivity(market, ranges | {"task.gold": [1, 2]}, 512, metric="y", jobs=1).indices
    assert list(found.index) == [*ranges, "task.gold", CHANCE]
    for kind, exact in {"first": [12, 0, 0, 0, 3], "total": [12, 1, 1, 0, 3]}.items():
        exact = np.array(exact) / 16
        reach = found[f"{kind}_high"] - found[kind]
        assert (abs(found[kind] - exact) <= 1.5 * reach).all()  # three standard errors
        assert reach.max() < 0.12


def test_doubling_the_samples_reuses_the_runs(tiny, tmp_path):
    ranges = {"payment.threshold": (0.2, 0.7)}
    first = sensitivity(tiny, ranges, 8, replicates=2, out=tmp_path)
    second = sensitivity(tiny, ranges, 16, replicates=2, metric="cost", out=tmp_path)
    assert second.sweep.reused == len(first.sweep.runs) == 8 * 4 * 2
    assert second.indices.equals(sensitivity(tiny, ranges, 16, replicates=2).indices_of("cost"))
    with pytest.raises(ca.InputError, match="the ranges"):
        sensitivity(tiny, {"payment.threshold": (0.2, 0.8)}, 8, replicates=2, out=tmp_path)


def test_a_constant_has_no_indices(tiny):
    result = sensitivity(tiny, {"task.gold": (1, 4)}, 8, metric="tasks")
    with pytest.raises(ca.InputError, match="30 at every point"):
        result.indices_of("tasks")
    assert "tasks is 30 at every point" in repr(result)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"factors": {}}, "name a key"),
        ({"factors": {"task.gold": [3]}}, "at least two levels"),
        ({"factors": {"payment.threshold": (0.5, 1.5)}}, "in the cell"),
        ({"samples": 100}, "such as 64 or 128"),
        ({"samples": 2**30}, "the limit"),
        ({"metric": "pcc"}, "did you mean 'pc'"),
    ],
)
def test_bad_input(tiny, arguments, message):
    with pytest.raises(ca.InputError, match=message):
        sensitivity(tiny, **{"factors": {"task.gold": (1, 4)}, "samples": 8, **arguments})


def test_a_metric_with_missing_values_gets_a_message(tiny):
    result = sensitivity(tiny, {"crowd.spammers.count": [0, 5]}, 8)
    with pytest.raises(ca.InputError, match="spammer_wage is unknown at"):
        result.indices_of("spammer_wage")
