"""Keys that are valid but, given the rest of a scenario, move nothing or only money."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from crowdabm.scenario import paths
from crowdabm.scenario.groups import Group
from crowdabm.scenario.rivals import own_key
from crowdabm.scenario.schema import PLUGIN_TABLES, Scenario

NOTHING, MONEY = "changes nothing here", "changes only cost and pay here"

_CHOOSERS = {"honest", "spammer", "surveyed", "strategic"}
_KINDS = {*_CHOOSERS, "statistical", "mimic", "learner", "colluder"}
_PEERS = {"agreement", "peer_truth", "correlated"}
_LENIENT = {"flat", "per_correct", "rejection"}
_RULES = {"multiplicative", "confidence", "additive", *_LENIENT, *_PEERS}
"""The built-in ones. A user's own may read any key."""

Reasons = Iterator[tuple[str, str]]


class _Ever(dict[str, set[str]]):
    """By dotted key: its values, as text, at any stage of the schedule and for any requester."""

    def __init__(self, settings: dict[str, Any]) -> None:
        for stage in (paths.flatten(settings), *settings.get("schedule", {}).values()):
            for key, value in stage.items():
                self.setdefault(own_key(key).lower(), set()).add(str(value).strip().lower())

    def __missing__(self, key: str) -> set[str]:
        return set()

    def names(self, *prefixes: str) -> set[str]:
        """The words in the values of the keys that start so."""
        values = (" ".join(self[key]) for key in self if key.startswith(prefixes))
        return set(re.findall(r"\w+", " ".join(values)))


def idle_keys(settings: dict[str, Any]) -> dict[str, str]:
    """By dotted key: what it does not do at any stage of the schedule, and why."""
    ever, replaced = _Ever(settings), settings.get("schedule", {}).get("1", ())
    found = dict.fromkeys(replaced, f"{NOTHING}: the schedule replaces it in round 1")
    found |= _whatever_the_plugins(settings, ever)
    kinds = {kind for key in ever if key.endswith(".kind") for kind in ever[key]}
    if kinds <= _KINDS and ever["payment.rule"] <= _RULES:
        found |= _of_built_ins(settings, ever, kinds)
    # A rival's keys count among the main one's, so what is idle is idle for all.
    for key in paths.flatten(settings.get("rivals", {}), "rivals."):
        if (own := own_key(key)) in found and own not in replaced:
            found[key] = found[own]
    return found


def remarks(settings: dict[str, Any]) -> list[str]:
    """On the idle keys that are not at their defaults."""
    flat, idle = paths.flatten(settings), idle_keys(settings)
    return [f"{key} {idle[key]}." for key in idle if key in flat and flat[key] != _usual(flat, key)]


def _usual(flat: dict[str, Any], key: str) -> Any:
    table, _, name = key.rpartition(".")
    kind = flat.get(f"{table}.kind")
    return _defaults(kind).get(name) if kind in _KINDS else _defaults(None).get(key)


@cache
def _defaults(kind: str | None) -> dict[str, Any]:
    if kind:
        return Group(kind=kind).model_dump(mode="json")
    return paths.flatten(Scenario().replace({"buying": True}).to_dict())


def _whatever_the_plugins(settings: dict[str, Any], ever: _Ever) -> Reasons:
    for name, table in PLUGIN_TABLES.items():
        for key in settings[name].keys() - table.model_fields.keys():
            if (owners := table.owners(key)) and ever.names(name).isdisjoint(owners):
                why = f"it is a setting of {owners[0]}, which is not in use"
                yield f"{name}.{key}", f"{NOTHING}: {why}"
    form, is_binary = ever["task.form"], ever["task.classes"] == {"2"}
    if ever["task.gold"] == {"0"}:
        yield "task.balanced_gold", f"{NOTHING}: there is no gold"
    elif "task.priors" not in ever and form == {"choice"}:
        yield "task.balanced_gold", f"{NOTHING}: the classes are equally common"
    if is_binary:
        yield "task.confusion", f"{NOTHING}: two classes leave one wrong label"
    for name, group in settings["crowd"].items():
        if group.get("leans_to") and ever[f"crowd.{name.lower()}.lean"] == {"0.0"}:
            yield f"crowd.{name}.leans_to", f"{NOTHING}: lean is 0"
    if "buying" not in settings:
        return
    if "most" in settings["buying"] and "false" not in ever["buying"] | ever["buying.most"]:
        yield "task.workers", f"{NOTHING}: buying.most takes its place"
    if ever["buying.test"] == {"0"}:
        yield "buying.pass_mark", f"{NOTHING}: buying.test is 0"
    if form == {"choice"} or (form == {"bits"} and is_binary):
        yield "buying.ask", f"{NOTHING}: a task has one question"
    if "standard" not in ever["requester.buyer"]:
        yield "buying.confidence", "stops the buying only if your buyer goes by purchase.needed"


def _why_nothing_is_at_stake(ever: _Ever) -> str:
    if len(ever["payment.min"] | ever["payment.max"]) == 1:
        return "with payment.min at payment.max, nothing is at stake"
    if ever["task.gold"] == {"0"} and not ever["payment.rule"] & _PEERS:
        return "without gold no answer is paid for"
    if ever["payment.rule"] <= _LENIENT:
        return "a wrong answer costs no more than a skip under this payment rule"
    return ""


def _of_built_ins(settings: dict[str, Any], ever: _Ever, kinds: set[str]) -> Reasons:
    rules, parts = ever["payment.rule"], {key.partition(".")[0] for key in ever}
    no_stakes, weighs_time = _why_nothing_is_at_stake(ever), parts & {"labour", "effort"}
    responds = weighs_time or "strategic" in kinds
    unmoved = "nobody responds to the level of pay without [labour] or [effort]"
    if why := no_stakes or "it has no part in pay by peers" * (rules <= _PEERS):
        yield "payment.threshold", f"{NOTHING}: {why}"
    if no_stakes or not kinds & _CHOOSERS:
        yield "theorem", f"{NOTHING}: no worker weighs a gain against a loss"
    if "flat" not in rules:
        yield "payment.flat_share", f"{NOTHING}: it is for the flat rule"
    if "confidence" not in rules:
        for key in ("payment.move_thresholds", "payment.skip_thresholds"):
            yield key, f"{NOTHING}: it is for the confidence rule"
    if not (responds or "requester.budget" in ever):
        for key in ("payment.min", "payment.max", *["payment.flat_share"] * ("flat" in rules)):
            yield key, f"{MONEY}: {unmoved}"
        yield "requester.fee", f"{MONEY}: there is no budget for it to use up"
    if not responds:
        yield "task.seconds", f"{MONEY}: {unmoved}"
    if "paper" not in ever["requester.estimator"]:
        yield "requester.accuracy_from", f"{NOTHING}: it is for the paper estimator"
    fusions = ever.names("requester.fusion", "requester.compare")
    if fusions <= {"majority", "forced", "bayes", "reputation", "oracle"}:
        why = "no rule in use weighs by them"
        yield "requester.estimator", f"changes only the estimates here: {why}"
    is_yes_or_no = ever["task.classes"] == {"2"} and ever["task.confidence_levels"] == {"1"}
    if ever["task.form"] == {"choice"} or (is_yes_or_no and ever["task.form"] <= {"bits"}):
        yield "requester.decode", "changes only how ties fall here: a task has one question"
    for name, group in settings["crowd"].items():
        if not weighs_time:
            yield f"crowd.{name}.reservation_wage", f"{NOTHING}: {unmoved}"
        strategies = ever[f"crowd.{name.lower()}.strategy"] or {"choose"}
        is_forced = "choose" not in strategies and "confidence" not in rules
        why = no_stakes or "its strategy is forced" * is_forced
        for trait in ("alpha", *["beta", "delta"] * ("effort" not in parts)):
            if why and trait in group and "true" not in ever["labour.weigh_risk"]:
                yield f"crowd.{name}.{trait}", f"{NOTHING}: {why}"
