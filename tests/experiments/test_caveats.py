"""Whatever is set or varied to no effect, or replaces more than it seems to, is pointed out."""

import pytest

import crowdabm as ca
from crowdabm.scenario.idle_keys import NOTHING
from tests.markets import market

FLAT = {"payment.rule": "flat"}
IDLE = [
    (FLAT, "payment.threshold", 0.3),
    ({"task.gold": 0}, "payment.threshold", 0.3),
    ({"payment.rule": "per_correct"}, "crowd.honest.beta", 3.0),
    ({"crowd.spammers.strategy": "guess"}, "crowd.spammers.alpha", 1.0),
    (FLAT, "theorem", "printed"),
    ({}, "payment.flat_share", 0.9),
    ({}, "payment.move_thresholds", [0.5]),
    ({}, "crowd.honest.reservation_wage", 9.0),
    ({"requester.estimator": "known"}, "requester.accuracy_from", "majority"),
    ({"schedule.1.task.gold": 2}, "task.gold", 5),
]


@pytest.mark.parametrize(("changes", "key", "value"), IDLE)
def test_a_key_said_to_change_nothing_changes_nothing(changes, key, value):
    before, after = ca.run(market(changes)), ca.run(market(changes | {key: value}))
    assert any(note.startswith(f"{key} {NOTHING}") for note in after.notes)
    assert not any(note.startswith(key) for note in before.notes)
    figures = before.rounds.columns.drop("threshold", errors="ignore")
    assert after.rounds[figures].equals(before.rounds[figures])
    assert any(
        f"{key} {NOTHING}" in note for note in ca.sweep(market(changes), {key: [value]}, 1).notes
    )


def test_the_level_of_pay_moves_only_money_until_a_loop_responds():
    assert "changes only cost and pay" in ca.run(market({"payment.max": 2})).notes[-1]
    for loop in ({"labour": {}}, {"schedule.2.effort": True}, {"requester.budget": 1e9}):
        assert not any(
            "payment.max" in note for note in ca.run(market({"payment.max": 2} | loop)).notes
        )


@pytest.mark.parametrize(
    ("changes", "design", "note"),
    [
        ({}, {"crowd.honest.beta": [1, 2]}, "To keep a spread, vary crowd.honest.beta.median"),
        ({"schedule.2.task.gold": 1}, {"task.gold": [2, 3]}, "replaces task.gold from round 2 on"),
        ({"tuning": {}}, {"payment.threshold": [0.3, 0.4]}, "The tuner replaces payment.threshold"),
        (
            {},
            {"payment.rule": ["flat", "additive"], "payment.threshold": [0.3]},
            "In 1 of the 2 cells",
        ),
        ({}, {"requester.budget": [1e8, 1e9]}, "requester.budget changed no figure"),
        (
            FLAT | {"payment.threshold": 0.3},
            {"task.gold": [1, 2]},
            "payment.threshold changes nothing",
        ),
        (
            {},
            [{"task.gold": 1, "notes": "cheap"}, {"notes": "as it is"}],
            "column 'notes' names no key",
        ),
    ],
)
def test_a_sweep_says_what_it_replaced_and_why_nothing_moves(changes, design, note, tmp_path):
    ca.sweep(market(changes), design, 2, out=tmp_path)
    assert any(note in found for found in ca.Sweep.load(tmp_path).notes)


def test_an_ordinary_sweep_needs_no_note():
    assert (
        ca.sweep(
            market(), {"payment.threshold": [0.3, 0.4], "crowd.honest.beta.median": [1, 2]}, 2
        ).notes
        == []
    )


@pytest.mark.parametrize("column", ["treshold", "paymnt.threshold", "gold", "payment threshold"])
def test_a_column_that_is_nearly_a_key_is_no_note(column):
    with pytest.raises(ca.InputError, match="unknown key"):
        ca.sweep(market(), [{column: 1}])


def test_a_setting_of_a_plugin_out_of_use_is_pointed_out():
    type("Harsh", (ca.PaymentRule,), {"penalty": ca.Trait(1.0)}, name="harsh")
    assert "a setting of harsh" in ca.run(market({"payment.penalty": 2})).notes[-1]
