import pytest

import crowdabm as ca
from crowdabm.ui.reports.theory import theory_section

PAPER = ca.Scenario.from_dict(
    {
        "rounds": 20,
        "task": {"per_round": 2000},
        "payment": {"threshold": 0.6},
        "crowd": {
            "honest": {"kind": "statistical", "count": 36, "skip": 0.5, "accuracy": 0.75},
            "skippers": {"kind": "spammer", "count": 7, "strategy": "skip"},
            "guessers": {"kind": "spammer", "count": 7, "strategy": "guess"},
        },
        "requester": {"estimator": "known", "compare": "oblivious exclude majority forced oracle"},
    }
)
SMALL = PAPER.replace({"rounds": 2, "task.per_round": 50})
SPREAD = {"dist": "uniform", "low": 0.6, "high": 0.9}
ALIKE = {"kind": "honest", "count": 20, "alpha": 0.9, "beta": 1.1, "delta": 0.9, "skill": 0.85}


def table(result):
    return theory_section(result).table.set_index("rule")


def test_the_papers_crowd_gets_the_reference_values(tmp_path):
    shown = table(ca.Result.load(ca.run(SMALL).save(tmp_path)))
    assert list(shown.index) == ["aspt", "oblivious", "exclude", "majority", "forced"]
    assert list(shown.loc["aspt"].iloc[1:]) == ["91.10%", "91.24%"]


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"requester.estimator": "paper", "crowd.honest.skip": 0.8},  # whose m is biased
        {"requester.estimator": "mixture", "task.confidence_levels": 4},
        {"crowd.honest.accuracy": SPREAD, "crowd.honest.redraw": "question"},
        {"crowd.honest": ALIKE, "crowd.guessers.strategy": "choose", "payment.threshold": 0.55},
        {"crowd.skippers.count": 0, "crowd.guessers.count": 0, "task.workers": 15},
        {"task.classes": 2, "requester.decode": "class"},
    ],
)
def test_theory_agrees_with_the_simulation_beside_it(changes):
    result = ca.run(PAPER.replace(changes))
    shown = table(result)["eq. 12"].str.rstrip("%").astype(float) / 100
    assert len(shown) == 5
    for rule, theory in shown.items():
        error = (theory * (1 - theory) / 40_000) ** 0.5
        assert result.rounds[f"pc_{rule}"].mean() == pytest.approx(theory, abs=4 * error + 0.002)


@pytest.mark.parametrize(
    "changes",
    [
        {"task.classes": 6},
        {"task.workers": 30},
        {"requester.decode": "class"},
        {"requester.fusion": "bayes", "requester.compare": []},
        {"crowd.honest.accuracy": SPREAD},
        {"crowd.honest.count": 0},
        {"crowd.honest.arrivals": 1e-6},
        {"crowd.honest": ALIKE | {"skill": SPREAD}},
        {"crowd.honest": ALIKE | {"overconfidence": 0.001}},
        {"crowd.others": {"kind": "statistical", "skip": 0.49}},
        {"crowd.others": {"kind": "mimic"}},
        {"labour": {}},
        {"schedule": {"2": {"payment.max": 0.3}}},
    ],
)
def test_no_theory_where_an_assumption_fails(changes):
    assert theory_section(ca.run(SMALL.replace(changes))) is None


@pytest.mark.parametrize("where", [(), ("task",), ("requester",), ("crowd", "honest")])
def test_a_setting_that_it_does_not_know_rules_theory_out(where):
    result = ca.run(SMALL)
    settings = result.settings
    for key in where:
        settings = settings[key]
    settings["weather"] = {}
    assert theory_section(result) is None


def test_no_theory_for_a_market_changed_on_the_way():
    def tire(model):
        for worker in model.agents_by_type[ca.StatisticalWorker]:
            worker.accuracy = 0.6

    assert theory_section(ca.run(SMALL, on_round=tire)) is None


def test_weights_estimated_from_single_tasks_are_left_out():
    result = ca.run(SMALL.replace({"task.per_round": 1, "requester.estimator": "paper"}))
    assert list(table(result).index) == ["majority", "forced"]
