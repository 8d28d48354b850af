"""Eqs. 12 and 19 beside a run's Pc, where the run meets their assumptions."""

import math
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from crowdabm.errors import InputError
from crowdabm.results.display import figure
from crowdabm.results.result import Result
from crowdabm.rules.estimation import Estimate
from crowdabm.rules.theory.formulas import (
    Weights,
    asymptotic_pc,
    covered_rules,
    exact_pc,
    rule_weights,
)
from crowdabm.scenario.groups import Group
from crowdabm.scenario.schema import Scenario
from crowdabm.ui.digest import named
from crowdabm.ui.page import Section

FREE = {
    "": "seed rounds history metrics theorem task payment crowd requester",
    "task": "classes gold per_round workers confidence_levels seconds",
    "requester": "fusion compare estimator accuracy_from decode budget fee",
    "honest": "count pace reservation_wage alpha beta delta skill",
    "spammer": "count pace reservation_wage alpha beta delta strategy",
    "statistical": "count pace reservation_wage skip accuracy redraw",
}
"""By table and by kind, the keys that the formulas allow for. Any other must be at its default.

[payment] is free as a whole, since it acts only through the thresholds in the workers' table.
"""
UNWEIGHTED = ("majority", "forced")
STEADY = 500
"""Honest sheets in a round from which the weights hardly change between rounds."""


def theory_section(result: Result) -> Section | None:
    """None unless all honest workers are alike, every task has the same crowd, and so on."""
    if result.rounds.empty or not _is_plain(result.settings) or not (crowd := _crowd(result)):
        return None
    rows = []
    for rule in named(result, "pc_"):
        if (weights := _weights(result, crowd, rule)) is not None:
            with suppress(InputError):  # beyond the formula's limits
                formulas = [
                    f"{pc(**crowd, weights=weights):.2%}" for pc in (exact_pc, asymptotic_pc)
                ]
                mean, low, high = result.summary.loc[f"pc_{rule}"]
                rows.append([rule, figure("pc", mean, low, high), *formulas])
    if not rows:
        return None
    estimator = result.settings["requester"]["estimator"]
    source = (
        "these true figures" if estimator == "known" else f"the run's mean {estimator} estimates"
    )
    paragraph = (
        "Each task has {workers:,} sheets: {skippers:,} from skippers, {guessers:,} from guessers, "
        "and the rest from honest workers who skip {skip:.1%} and are right on {accuracy:.1%}. "
    ).format(**crowd) + (
        f"The ASPT paper has two formulas for Pc, eq. 12 and eq. 19. Here they take the weights "
        f"that follow from {source}. Both treat a task's questions "
        "as independent, which is close but not exact where weights differ. Eq. 19 also takes "
        "each vote as normal, which suits a large crowd."
    )
    columns = ["rule", "simulated Pc [95% interval]", "eq. 12", "eq. 19 (large crowd)"]
    return Section("Theory beside simulation", [paragraph], pd.DataFrame(rows, columns=columns))


def _is_plain(settings: Mapping[str, Any]) -> bool:
    def keeps_to(name: str, table: Mapping[str, Any], defaults: Mapping[str, Any]) -> bool:
        return all(table[key] == defaults.get(key) for key in table.keys() - FREE[name].split())

    usual, classes = Scenario().to_dict(), settings["task"]["classes"]
    groups = [
        group for group in settings["crowd"].values() if group["count"] or group.get("arrivals")
    ]
    return (
        keeps_to("", settings, usual)
        and all(keeps_to(name, settings[name], usual[name]) for name in ("task", "requester"))
        and all(
            group["kind"] in ("honest", "spammer", "statistical")
            and keeps_to(group["kind"], group, Group(kind=group["kind"]).model_dump(mode="json"))
            for group in groups
        )
        and classes.bit_count() == 1
        and (settings["requester"]["decode"] == "bit" or classes == 2)
    )


def _crowd(result: Result) -> dict[str, Any] | None:
    """The formulas' arguments, if one set of them describes every task."""
    task, groups, everyone = result.settings["task"], result.settings["crowd"], result.workers
    if (
        len(everyone) != sum(group["count"] for group in groups.values())
        or not everyone["active"].all()
    ):
        return None
    traits = everyone.reindex(columns=["threshold", "skill", "skip", "accuracy"]).astype(float)
    honest, spammers = traits[everyone["honest"]], traits[~everyone["honest"]]
    workers = task.get("workers", len(everyone))
    if honest.empty or (workers != len(everyone) and len(spammers)):
        return None

    # A confidence from U(0.5, skill) leads to an answer where it is above the threshold.
    least_sure = honest["threshold"].clip(0.5, honest["skill"])
    below = ((least_sure - 0.5) / (honest["skill"] - 0.5)).fillna(
        1.0 * (honest["threshold"] >= 0.5)
    )
    skip = honest["skip"].fillna(below)
    accuracy = honest["accuracy"].fillna((least_sure + honest["skill"]) / 2)
    if not max(np.ptp(skip), np.ptp(accuracy)) < 1e-9:
        return None
    guessers = int((spammers["threshold"] < 0.5).sum())
    crowd = {
        "workers": workers,
        "skippers": len(spammers) - guessers,
        "guessers": guessers,
        "questions": task["classes"].bit_length() - 1,
        "skip": round(float(skip.iloc[0]), 12),
        "accuracy": round(float(accuracy.iloc[0]), 12),
    }
    return crowd if _was_seen(result.rounds, crowd) else None


def _was_seen(rounds: pd.DataFrame, crowd: Mapping[str, Any]) -> bool:
    """Whether the rounds bear these figures out, or a script changed the market on the way."""
    honest = crowd["workers"] - crowd["skippers"] - crowd["guessers"]
    responses = rounds["tasks"].sum() * honest * crowd["questions"]
    return (
        (rounds["sheets"] == rounds["tasks"] * crowd["workers"]).all()
        and all((rounds[kind] == crowd[kind]).all() for kind in ("skippers", "guessers"))
        and abs(rounds["skip_rate"].mean() - crowd["skip"]) * math.sqrt(responses) < 3
        and abs(rounds["accuracy"].mean() - crowd["accuracy"])
        * math.sqrt(responses * (1 - crowd["skip"]))
        < 3
    )


def _weights(result: Result, crowd: Mapping[str, Any], rule: str) -> Weights | None:
    """The weights that the rule used, if they depended on n alone and were steady."""
    if rule in UNWEIGHTED:
        return rule
    estimates = result.rounds[[f"{figure}_est" for figure in Estimate._fields]]
    honest = crowd["workers"] - crowd["skippers"] - crowd["guessers"]
    steady = honest * result.settings["task"]["per_round"] >= STEADY and estimates.notna().all(
        axis=None
    )
    if rule not in covered_rules() or not steady:
        return None
    if result.settings["requester"]["estimator"] == "known":
        return rule
    return rule_weights(rule, crowd["questions"], crowd["workers"], Estimate(*estimates.mean()))
