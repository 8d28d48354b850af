import math
import tomllib

import numpy as np
import pytest
from hypothesis import given, strategies as st

import crowdabm as ca
from crowdabm.scenario.template import starting_file
from tests.markets import SCENARIOS, shipped, uniform


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (
            {"payment.treshold": 0.4},
            "payment.treshold: unknown key; did you mean 'payment.threshold'",
        ),
        ({"paymnt.threshold": 0.4}, "did you mean 'payment'"),
        ({"threshold": 0.4}, "did you mean 'payment.threshold'"),
        ({"requester.rounds": 4}, "did you mean 'rounds'"),
        ({"crowd.honest.skil": 0.8}, "did you mean 'crowd.honest.skill'"),
        ({"crowd.honets.count": 3}, "did you mean 'crowd.honest'"),
        (
            {"crowd.honest.beta.medain": 2},
            "crowd.honest.beta: medain: unknown key; did you mean 'median'",
        ),
        ({"crowd.spammers.skill": 0.8}, "unknown key for kind 'spammer'"),
        (
            {"crowd.honest.kind": "spamer"},
            "crowd.honest.kind: unknown worker kind 'spamer'; did you mean 'spammer'",
        ),
        ({"requester.compare": ["majorty"]}, "did you mean 'majority'"),
        ({"crowd.spammers.strategy": "gues"}, "did you mean 'guess'"),
        ({"crowd.honest.beta": {"dist": "normall"}}, "did you mean 'normal'"),
        ({"payment.threshold": 1}, "payment.threshold: should be less than 1"),
        ({"payment.threshold": math.nan}, "payment.threshold: should be a finite number"),
        ({"payment.threshold": "0,4"}, "payment.threshold: should be a valid number"),
        ({"payment.threshold.x": 1}, "payment.threshold is not a table"),
        ({"payment.min": 1}, "payment.min: 1 is above payment.max"),
        ({"payment": 3}, "payment: should be a table"),
        ({"rounds": True}, "rounds: cannot be true"),
        ({"rounds": 2.5}, "rounds: should be a valid integer"),
        ({"seed": -1}, "seed: should be greater than or equal to 0"),
        ({"crowd.honest.beta": math.nan}, "crowd.honest.beta: should be above 0, not nan"),
        ({"crowd.honest.beta": True}, "crowd.honest.beta: should be a number"),
        ({"crowd.honest.beta": 10**400}, "crowd.honest.beta: should be a number"),
        ({"crowd.honest.beta": []}, "crowd.honest.beta: should be a number, a list"),
        ({"crowd.honest.skill": [0.7, 80]}, "at most 1, not 80"),
        ({"crowd.honest.skill": uniform(0.4, 0.9)}, "at least 0.5 and at most 1, not 0.4"),
        ({"crowd.honest.skill": uniform(0.9, 0.7)}, "low (0.9) is above high (0.7)"),
        ({"crowd.honest.skill": {"dist": "normal", "mean": 80, "sd": 5}}, "not 80"),
        ({"crowd.honest.alpha.mean": 50}, "next to nothing"),
        ({"crowd": {}}, "crowd: has no workers"),
        ({"crowd": {"a\x1b": {}}}, "must be visible text"),
        ({"task.workers": 51}, "task.workers: 51 is more than the crowd of 50"),
        ({"crowd.honest.count": 10**12}, "crowd.honest.count: should be less"),
        ({"crowd.honest.count": 10**6}, "the limit is 100,000,000"),
        ({"crowd.honest.arrivals": 10**6}, "workers; the limit is"),
        ({"requester.accuracy_from": "confidence"}, "needs task.confidence_levels"),
        ({"payment.rule": "confidence", "payment.move_thresholds": [0.5, 0.8]}, "needs 1 values"),
        ({"task.gold": 0, "tuning": {}}, "tuning: needs task.gold"),
        ({"questions.difficulty": 3}, "questions.difficulty: should be at least 0 and at most 2"),
        ({"schedule.5.payment.treshold": 0.4}, "schedule.5: payment.treshold: unknown key"),
        ({"schedule.5.seed": 2}, "schedule.5: seed: cannot change during a run"),
        ({"schedule.5.crowd.honest.kind": "mimic"}, "must keep its kind"),
        ({"schedule.soon.payment.max": 1}, "schedule.soon: should be a round's number"),
        ({"provenance.format": 2}, "needs a newer crowdabm"),
    ],
)
def test_a_mistake_is_named_in_one_line(changes, message):
    with pytest.raises(ca.InputError) as error:
        ca.Scenario().replace(changes)
    assert message in str(error.value)
    assert "\n" not in str(error.value)


JUNK = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["dist", "1", "x"]), inner)
    ),
    max_leaves=3,
)


@pytest.mark.parametrize("path", [key for key, _ in ca.Scenario.walk()] + ["crowd.honest.beta"])
@given(value=JUNK)
def test_any_value_is_refused_cleanly_or_survives_being_saved(path, value):
    try:
        scenario = ca.Scenario().replace({path: value})
    except ca.InputError:
        return
    assert ca.Scenario.from_dict(tomllib.loads(scenario.to_toml())) == scenario


def test_a_crowd_table_replaces_the_default_crowd():
    assert list(ca.Scenario.from_dict({"crowd": {"mine": {"count": 3}}}).crowd) == ["mine"]


def test_replace_changes_a_copy_and_takes_numpy_values():
    original, spread = ca.Scenario(), uniform(1, 2)
    changed = original.replace(
        {"rounds": np.int64(7), "crowd.honest.beta": spread, "crowd.honest.beta.high": 3}
    )
    assert (changed.rounds, changed.crowd["honest"].traits["beta"].high) == (7, 3)
    assert original == ca.Scenario()
    assert spread == uniform(1, 2)


def test_replace_can_add_a_group_change_a_kind_and_switch_a_part():
    changes = {"crowd.a.b.count": 3} | {"crowd.spammers.kind": "mimic", "labour": True}
    dotted = ca.Scenario().replace({"crowd.new.count": 2, "crowd.new.kind": "colluder"})
    assert dotted.crowd["new"].count == 2
    scenario = ca.Scenario.from_dict({"crowd": {"a.b": {}, "spammers": {}}}).replace(changes)
    assert scenario.crowd["a.b"].count == 3
    assert "skill" not in scenario.crowd["spammers"].traits
    assert scenario.labour
    assert not scenario.replace({"labour": False}).labour


def test_a_scheduled_value_can_be_replaced_by_its_path():
    scenario = ca.Scenario.from_dict({"schedule": {"5": {"payment": {"max": 0.3}}}})
    assert scenario.replace({"schedule.5.payment.max": 0.4}).schedule == {"5": {"payment.max": 0.4}}


def test_case_quotes_a_bom_and_crlf_change_nothing(tmp_path):
    text = (SCENARIOS / "paper.toml").read_text()
    for old in ("[task]", "threshold", "count", '"spammer"', '"guess"', '"aspt"', "accuracy"):
        text = text.replace(old, old.upper())
    text = text.replace("0.75", '"0.75"')
    (tmp_path / "typed.toml").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert ca.Scenario.load(tmp_path / "typed.toml") == shipped("paper")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"rounds = = 3", "not valid TOML.*line 1"),
        ("rounds = 3".encode("utf-16"), "not UTF-8"),
        (b"rounds = 3\nROUNDS = 4", "rounds: given twice"),
        (b"[crowd.a]\nbeta = 1\nBeta = 2", "crowd.a.beta: given twice"),
        (b"\n# nothing yet\n", "is empty"),
        (b"payment.max = 0.01", "--set payment.min=0.001"),
        (None, "No such file"),
    ],
)
def test_a_bad_file_is_named(tmp_path, content, message):
    if content:
        (tmp_path / "bad.toml").write_bytes(content)
    with pytest.raises(ca.InputError, match=f"bad.toml: .*{message}"):
        ca.Scenario.load(tmp_path / "bad.toml")


def test_the_starting_file_is_the_default_market():
    assert ca.Scenario.from_dict(tomllib.loads(starting_file())) == ca.Scenario()


def test_switching_on_a_part_that_is_on_keeps_its_table():
    tuned = ca.Scenario().replace({"bans": True, "bans.after": 5})
    assert tuned.replace({"bans": True}) == tuned.replace({"bans": {}}) == tuned
    model = ca.CrowdMarket(tuned)
    model.change({"bans": False})
    model.change({"bans": True, "payment": {"min": 0.01}})
    assert (model.settings.bans.after, model.settings.payment.min) == (5, 0.01)


def test_a_path_reaches_into_a_default_that_is_not_yet_written_out():
    changes = {"questions.difficulty.mean": 0.5, "crowd.n.kind": "honest", "crowd.n.beta.median": 3}
    scenario = ca.Scenario().replace(changes)
    assert (scenario.questions.difficulty.mean, scenario.questions.difficulty.sd) == (0.5, 0.4)
    assert scenario.crowd["n"].traits["beta"].median == 3


@pytest.mark.parametrize(
    "changes",
    [
        {"rivals.strcit.task.gold": 1},
        {"Rivals.Stric.bans": True},
        {"rivals.strikt": False},
        {"schedule.2.rivals.strcit.task.gold": 1},
    ],
)
def test_a_mistyped_rival_is_not_added(changes):
    with pytest.raises(ca.InputError, match=r"unknown rival .* did you mean 'rivals\.strict'"):
        shipped("rivals", changes)


@pytest.mark.parametrize(
    ("changes", "added"),
    [
        ({"rivals.STRICT.task.gold": 1}, []),
        ({"rivals.acme.task.gold": 1, "rivals.acme2.task.gold": 2}, ["acme", "acme2"]),
        ({"rivals.strict2.task.gold": 1, "rivals.strict2": True}, ["strict2"]),
        ({"rivals.strict2": {"task": {"gold": 1}}}, ["strict2"]),
    ],
)
def test_a_rival_is_added_on_purpose(changes, added):
    assert list(shipped("rivals", changes).rivals) == ["strict", "hurried", *added]


def test_a_distribution_that_was_accepted_does_not_vouch_for_a_lookalike():
    ca.Scenario().replace({"crowd.honest.beta": uniform(1.0, 2.0)})
    with pytest.raises(ca.InputError, match="low: cannot be true"):
        ca.Scenario().replace({"crowd.honest.beta": uniform(True, 2.0)})


def test_a_subclass_needs_no_source_and_keeps_the_descriptions():
    mine = type("Mine", (ca.Scenario,), {"__module__": "builtins"})
    assert mine().replace({"rounds": 2}).rounds == 2
    assert mine.model_fields["rounds"].description == "Rounds to run."
