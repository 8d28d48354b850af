import os

import pytest
from hypothesis import HealthCheck, given, settings, strategies as st

import crowdabm as ca
from crowdabm.rules.settings import Choice, settings_of
from crowdabm.scenario.distributions import FAMILIES, expectation
from crowdabm.scenario.groups import WORKER_KINDS
from crowdabm.ui.dashboard import history
from crowdabm.ui.dashboard.draft import (
    NUMBER,
    OBSERVED,
    Draft,
    differences,
    form_of,
    forms_of,
    sweepable,
)

FORMS = [NUMBER, *FAMILIES, OBSERVED]
MARKET = ca.Scenario.from_dict(
    {
        "crowd": {"a.b": {"count": 7, "beta": 3.0, "skill": [0.6, 0.9]}},
        "labour": {"learning": 0.123456789},
        "schedule": {"3": {"payment.max": 0.5}},
    }
)
T, GOLD, ROUNDS = ("payment", "threshold"), ("task", "gold"), ("rounds",)
quick = settings(max_examples=25, deadline=None, suppress_health_check=list(HealthCheck))


def test_an_edit_changes_its_own_key_alone(start):
    draft = start(MARKET)
    draft.set(("crowd", "a.b", "beta"), 1.5)
    assert draft.scenario == MARKET.replace({"crowd.a.b.beta": 1.5})
    assert differences(MARKET, draft.scenario).values.tolist() == [["crowd.a.b.beta", "3.0", "1.5"]]


def test_two_edits_may_pass_through_an_invalid_scenario(start):
    draft = start(MARKET)
    draft.set(("payment", "min"), 0.3)
    draft.set(ROUNDS, "abc")
    assert list(draft.faults) == [("payment", "min"), ROUNDS]
    assert draft.scenario == MARKET
    draft.set(("payment", "max"), 0.4)
    assert draft.faults == {ROUNDS: "rounds: should be a valid integer, not 'abc'"}
    assert draft.scenario == MARKET.replace({"payment.min": 0.3, "payment.max": 0.4})


def test_a_part_that_does_not_fit_yet_can_be_edited(start):
    draft = start(MARKET)
    draft.set(GOLD, 0)
    draft.switch(("gold_pool",), True)
    draft.set(("gold_pool", "size"), 77)
    assert list(draft.faults) == [("gold_pool",)]
    draft.set(GOLD, 2)
    assert draft.scenario == MARKET.replace({"task.gold": 2, "gold_pool.size": 77})


def test_a_bad_value_is_undone_alone_and_then_the_good_ones(start):
    draft = start(MARKET)
    for keys, value in [(T, 1.5), (GOLD, 5), (ROUNDS, 9), (("seed",), 4)]:
        draft.set(keys, value)
    assert draft.faults == {T: "payment.threshold: should be less than 1, not 1.5"}
    with pytest.raises(ca.InputError, match="marked"):
        draft.pin()
    draft.undo()
    good = MARKET.replace({"task.gold": 5, "rounds": 9, "seed": 4})
    assert (draft.scenario, draft.faults) == (good, {})
    for _ in range(3):
        draft.undo()
        assert not draft.faults
    assert draft.scenario == MARKET
    with pytest.raises(ca.InputError, match="nothing to undo"):
        draft.undo()
    for _ in range(4):
        draft.redo()
    assert (draft.scenario, draft.get(T)) == (good, 1.5)


CHANGES = [
    lambda draft: draft.set(T, 0.25),
    lambda draft: draft.pin(),
    lambda draft: draft.adopt(draft.start),
    lambda draft: draft.adopt(MARKET.replace({"task.classes": 4})),
    lambda draft: draft.set_kind("new", "colluder"),
    lambda draft: draft.set(("crowd", "new"), None),
    lambda draft: draft.set_kind("a.b", "spammer"),
    lambda draft: draft.set_form("a.b", "beta", "uniform"),
    lambda draft: draft.switch(("bans",), not draft.scenario.bans),
    lambda draft: draft.set(("rivals", "r"), {"payment": {"max": 0.7}}),
    lambda draft: draft.set(("rivals", "r"), None),
]


@quick
@given(st.lists(st.sampled_from(CHANGES), max_size=6))
def test_every_change_is_undone_and_redone_after_a_restart(start, changes):
    start(MARKET).store.path.unlink()
    draft, seen = start(), [(MARKET, MARKET)]
    for change in changes:
        change(draft)
        seen += [(draft.scenario, draft.pinned)] * ((draft.scenario, draft.pinned) != seen[-1])
    for move, states in [(Draft.undo, seen[-2::-1]), (Draft.redo, seen[1:])]:
        draft = start()
        for state in states:
            move(draft)
            assert (draft.scenario, draft.pinned) == state


def test_a_part_kind_or_form_comes_back_as_it_was(start):
    draft = start(MARKET)
    draft.set(("labour", "learning"), 0.5)
    draft.switch(("labour",), False)
    draft.set(("labour", "learning"), 0.9)
    assert draft.scenario.labour is None
    draft.switch(("labour",), True)
    for form in ("normal", OBSERVED):
        draft.set_form("a.b", "skill", form)
    for kind in ("spammer", "honest"):
        draft.set_kind("a.b", kind)
    assert draft.scenario == MARKET.replace({"labour.learning": 0.5})


def test_a_new_kind_keeps_what_was_chosen_and_takes_its_own_defaults(start):
    draft = start(MARKET)
    draft.set_kind("a.b", "spammer")
    wanted = ca.Scenario.from_dict({"crowd": {"a.b": {"kind": "spammer", "count": 7, "beta": 3.0}}})
    assert draft.scenario.crowd == wanted.crowd


@pytest.mark.parametrize("form", FORMS)
def test_every_trait_takes_every_form(start, form):
    draft = start(MARKET)
    for kind in WORKER_KINDS:
        for name, trait in settings_of(WORKER_KINDS[kind]).items():
            if not isinstance(trait, Choice) and form in forms_of(trait):
                draft.adopt(ca.Scenario.from_dict({"crowd": {kind: {"kind": kind}}}))
                draft.set_form(kind, name, form)
                assert form_of(draft.scenario.to_dict()["crowd"][kind][name]) == form


@quick
@given(st.floats(0.55, 0.85), st.sampled_from(FORMS))
def test_a_new_form_keeps_the_centre(start, skill, form):
    start(MARKET.replace({"crowd.a.b.skill": skill})).store.path.unlink()
    draft = start()
    draft.set_form("a.b", "skill", form)
    assert expectation(draft.scenario.crowd["a.b"].traits["skill"]) == pytest.approx(
        skill, abs=0.05
    )


def test_a_changed_file_overrules_the_edits_of_its_own_keys_alone(start):
    draft = start(MARKET)
    draft.set(T, 0.25)
    draft.set(GOLD, 5)
    draft = start(changed := MARKET.replace({"task.gold": 7, "rounds": 9}))
    assert draft.scenario == changed.replace({"payment.threshold": 0.25})
    assert draft.pinned == changed
    assert "rounds = 9, task.gold = 7" in draft.notices[0]
    draft.undo()
    assert start().scenario.task.gold == 5


def test_a_file_is_followed_while_the_dashboard_runs(start):
    draft = start(MARKET, {"seed": 3})
    draft.set(T, 0.25)
    for stamp, text in enumerate(["rounds = ", MARKET.replace({"rounds": 9}).to_toml()]):
        draft.file.write_text(text)
        os.utime(draft.file, (stamp, stamp))
        draft.follow_file()
        assert ["not valid TOML", "rounds = 9"][stamp] in draft.notices[0]
    assert draft.scenario == MARKET.replace({"rounds": 9, "seed": 3, "payment.threshold": 0.25})


def test_a_changed_group_that_was_removed_comes_back_whole(start):
    start(ca.Scenario()).set(("crowd", "spammers"), None)
    assert start(changed := ca.Scenario().replace({"crowd.spammers.count": 3})).scenario == changed


def test_a_file_that_the_edits_do_not_fit_wins(start):
    start(MARKET).set(("payment", "min"), 0.15)
    assert start(changed := MARKET.replace({"payment.max": 0.1})).scenario == changed


def test_set_holds_at_each_start_that_gives_it(start):
    draft = start(MARKET, {"rounds": 4})
    draft.set(ROUNDS, 6)
    draft.set(GOLD, 5)
    draft.set(ROUNDS, "1o")
    draft = start(changes={"rounds": 4})
    assert (draft.scenario, draft.faults) == (MARKET.replace({"rounds": 4, "task.gold": 5}), {})
    assert "rounds = 4" in draft.notices[0]
    assert start().scenario == MARKET.replace({"task.gold": 5})


def test_two_dashboards_on_one_file_keep_their_own_work(start):
    first = start(MARKET)
    first.set(T, 0.25)
    second = Draft(first.file, {"rounds": 4})
    second.set(GOLD, 5)
    second.store.lock.release()
    assert start().scenario == MARKET.replace({"payment.threshold": 0.25})
    again = Draft(first.file, {})
    assert again.scenario == MARKET.replace({"task.gold": 5})
    assert "Another dashboard" in again.notices[0]


def test_saved_work_is_its_owners_alone(start, state_folder):
    state_folder.mkdir(0o755, parents=True)
    saved = start(MARKET).store.path
    assert [path.stat().st_mode & 0o777 for path in (saved.parent, saved)] == [0o700, 0o600]


@pytest.mark.parametrize("damage", [b"", b"\xff{", b"[]", b'{"start": {}, "steps": []}'])
def test_damaged_work_is_set_aside_with_a_message(start, state_folder, damage):
    start(MARKET).store.path.write_bytes(damage)
    draft = start()
    (aside,) = state_folder.glob("*.damaged-*")
    assert (draft.scenario, aside.read_bytes()) == (MARKET, damage)
    assert str(aside) in draft.notices[0]


def test_work_that_needs_a_plugin_waits_for_it(start):
    draft = start(MARKET)
    draft.set_kind("a.b", "spammer")
    draft.store.path.write_text(draft.store.path.read_text().replace('"spammer"', '"absent"'))
    draft = start()
    assert draft.scenario == MARKET
    assert "--plugin" in draft.notices[0]

    class Absent(ca.Spammer, kind="absent"): ...

    draft.undo()
    assert draft.scenario.crowd["a.b"].kind == "absent"


def test_the_oldest_steps_are_forgotten(start, monkeypatch):
    monkeypatch.setattr(history, "MOST_STEPS", 3)
    draft = start(MARKET)
    for rounds in range(1, 9):
        draft.set(ROUNDS, rounds)
    assert [step.settings["rounds"] for step in start().history.steps] == [5, 6, 7, 8]


def test_every_key_offered_for_a_sweep_addresses_its_own_value():
    keys = sweepable(MARKET)
    assert {"crowd.a.b.alpha", "crowd.a.b.alpha.mean", "labour.learning"} <= keys.keys()
    assert keys.pop("task.workers") == 7
    for key, value in keys.items():
        assert MARKET.replace({key: value}) == MARKET
