"""The page under Streamlit's own harness, which is quick enough to try every control."""

import sys
from functools import partial

import pytest

import crowdabm as ca
from crowdabm.rules.settings import settings_of
from crowdabm.scenario.groups import WORKER_KINDS

PARTS = [key for key in ca.Scenario.model_fields if ca.Scenario.subtable(key)]


def sidebar():
    import streamlit as st

    from crowdabm.ui.dashboard import controls, widgets

    widgets.take_input()
    controls.sidebar(st.session_state.draft)


@pytest.fixture
def harness(needs, monkeypatch):
    needs("streamlit")
    from streamlit.testing.v1 import AppTest

    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # the harness swaps it
    return partial(AppTest.from_function, default_timeout=60)


@pytest.fixture
def opened(harness, start):
    def open_(settings, draft=None):
        scenario = ca.Scenario.from_dict(settings)
        page = harness(sidebar)
        page.session_state["draft"] = draft or start(scenario)
        page.session_state["choices"] = {"advanced": True}
        return page.run(), scenario

    return open_


def controls(part, page=None):
    assert not (page or part).exception
    kinds = ("text_input", "selectbox", "multiselect", "toggle")
    return [control for kind in kinds for control in part.get(kind)]


def control(page, key):
    return next(found for found in controls(page) if found.label.split()[0] == key)


def test_every_key_has_a_control_and_showing_them_changes_nothing(opened):
    @ca.metric
    def own(model):
        return 0

    payment = {"rule": "confidence", "flat_share": 1 / 3, "threshold": 0.123456789012}
    settings = {part: {} for part in PARTS if part not in ("buying", "deadline")}  # not with tuning
    settings |= {"payment": payment, "seed": 2**63 - 1}
    others = [opened({"task": {"form": form}, "buying": {}})[0] for form in ("choice", "code")]
    others.append(opened({"labour": {"hours": 1}, "deadline": {}})[0])
    page, scenario = opened(settings | {"schedule": {"2": {"task.gold": 1}}})
    labels = {found.label.split()[0] for each in (page, *others) for found in controls(each)}
    assert {key.rpartition(".")[2] for key, _ in ca.Scenario.walk()} - labels == {
        "crowd",
        "rivals",
        "schedule",
    }
    assert page.run().session_state["draft"].scenario == scenario


def test_every_kind_shows_its_traits_a_users_own_too(opened):
    class Fussy(ca.HonestWorker, kind="fussy"):
        margin = ca.Trait(0.1, low=0, high=0.5)

    page, _ = opened({"crowd": {"g": {}}})
    for kind in WORKER_KINDS:
        control(page, "kind").set_value(kind).run()
        labels = {found.label.split()[0] for found in controls(page)}
        assert labels >= settings_of(WORKER_KINDS[kind]).keys()
    control(page, "margin").set_value("0.3").run()
    assert page.session_state["draft"].scenario.crowd["g"].traits["margin"] == 0.3


def test_edits_reach_their_keys(opened):
    page, scenario = opened({"task": {"workers": 5}})
    edits = {"gold": "5", "workers": "", "budget": "900", "labour": True, "compare": ["forced"]}
    for key, value in (edits | {"median": "2,5", "rounds": ""}).items():
        control(page, key).set_value(value).run()
    assert control(page, "rounds").value == "50"
    assert page.session_state["draft"].scenario == scenario.replace(
        {
            "task.gold": 5,
            "task.workers": "all",
            "requester.budget": 900,
            "labour": True,
            "requester.compare": "forced",
            "crowd.honest.beta.median": 2.5,
        }
    )


def test_a_rival_keeps_only_the_keys_that_were_edited(opened):
    page, scenario = opened({"bans": {}, "task": {"workers": 5}, "rivals": {"acme": {}}})

    def of_rival(key):
        return next(c for c in controls(page.expander[5], page) if c.label == key)

    assert of_rival("max").value == "0.2"
    of_rival("max").set_value("0.4").run()
    for table, key, value in [
        ("bans", "bans", False),
        ("task", "workers", ""),
        ("buying",) * 2 + (True,),
    ]:
        of_rival("its table").set_value(table).run()
        of_rival(key).set_value(value).run()
    of_rival("load").set_value("2").run()
    own = {"payment.max": 0.4, "bans": False, "task.workers": False, "buying.load": 2.0}
    assert page.session_state["draft"].scenario == scenario.replace({"rivals.acme": own})
    next(button for button in page.button if "rival" in button.label).click().run()
    assert page.session_state["draft"].scenario.rivals is None


def test_a_plugins_settings_appear_with_it(opened):
    class Harsh(ca.PaymentRule, name="harsh"):
        penalty = ca.Trait(0.2, low=0, high=1)
        mood = ca.Choice("fair", "grim")

    page, _ = opened({})
    assert "penalty" not in {found.label for found in controls(page)}
    control(page, "rule").set_value("harsh").run()
    assert control(page, "penalty").value == "0.2"
    control(page, "penalty").set_value("0.4").run()
    control(page, "mood").set_value("grim").run()
    assert page.session_state["draft"].scenario.payment.plugin_settings == {
        "penalty": 0.4,
        "mood": "grim",
    }


def test_a_new_group_is_asked_its_kind(opened):
    page, scenario = opened({})
    control(page, "add").set_value("colluders").run()
    (kinds,) = page.radio
    assert (kinds.value, page.session_state["draft"].scenario) == (None, scenario)
    assert "Shares each answer" in kinds.captions[kinds.options.index("colluder")]
    kinds.set_value("colluder").run()
    assert page.session_state["draft"].scenario == scenario.replace(
        {"crowd.colluders.kind": "colluder"}
    )
    assert (control(page, "group").value, control(page, "add").value) == ("colluders", "")


def test_the_slider_and_the_box_agree(opened):
    page, _ = opened({})
    control(page, "threshold").set_value("0,005").run()
    assert page.select_slider[0].value == 0.005
    page.select_slider[0].set_value(0.7).run()
    assert control(page, "threshold").value == "0.7"
    assert not control(page, "threshold").set_value("1.5").run().select_slider


def test_any_box_takes_any_text_and_marks_it(opened):
    page, scenario = opened({"buying": {}, "labour": {}, "rivals": {"r": {}}})
    draft = page.session_state["draft"]
    boxes = [n for n, box in enumerate(page.text_input) if not box.label.startswith("add")]
    for number in boxes:
        page.text_input[number].set_value("1o")
    page.run()
    assert not page.exception
    assert draft.scenario == scenario
    assert (
        len(draft.faults)
        == len(boxes)
        == sum("mark" in html.proto.body for html in page.get("html"))
    )


def test_a_tab_that_is_behind_adds_to_the_work_of_another(opened):
    first, scenario = opened({})
    second, _ = opened({}, draft := first.session_state["draft"])
    control(first, "gold").set_value("5").run()
    control(second, "rounds").set_value("9").run()
    assert draft.scenario == scenario.replace({"task.gold": 5, "rounds": 9})
    assert control(second, "gold").value == "5"


def test_a_widget_starts_at_its_value_even_if_its_first_run_never_reaches_the_browser(opened):
    page, _ = opened({"payment": {"rule": "flat", "max": 0.4}, "labour": {}})
    rule, most, labour = (control(page, key).proto for key in ("rule", "max", "labour"))
    assert (rule.options[rule.default], most.default, labour.default) == ("flat", "0.4", True)


def clicked():
    import streamlit as st

    from crowdabm.ui.dashboard import widgets

    done = st.session_state.done
    widgets.take_input()
    for label in ("download", "offer"):
        if widgets.wanted(label):
            widgets.grant(lambda label=label: done.append(label))
    widgets.drop_unmet()


def test_clicks_take_effect_in_their_order_and_one_with_no_button_holds_up_none(harness):
    page, done = harness(clicked), []
    page.session_state["done"] = done
    page.session_state["clicks"] = ["offer", "gone", lambda: done.append("undo"), "download"]
    assert not page.run().exception
    assert (done, page.session_state["clicks"]) == (["offer", "undo", "download"], [])
