"""What is logged of a round."""

import math
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, TypeVar

import mesa
import numpy as np
import pandas as pd

from crowdabm.errors import InputError
from crowdabm.market.scoring import Books, ratio
from crowdabm.results.result import COUNTS
from crowdabm.rules.arrays import Ints
from crowdabm.rules.estimation import Estimate
from crowdabm.scenario.schema import METRICS

if TYPE_CHECKING:
    from crowdabm.market.model import CrowdMarket

Metric = TypeVar("Metric", bound=Callable[["CrowdMarket"], float])

ESTIMATED = [f"{figure}_est" for figure in Estimate._fields]


def metric(function: Metric) -> Metric:
    """Let a scenario's `metrics` name this function of the model, to log it in every round."""
    name = function.__name__.lower()
    if name in COUNTS or name.startswith(("pc_", "pay_", "answered_", "active_", "wage_")):
        raise InputError(f"metric {name}: built-in columns are named like that; pick another name")
    METRICS.add(name, function)
    return function


def measure(model: "CrowdMarket", books: Books, labels: dict[str, Ints]) -> dict[str, float]:
    """The round's row."""
    requester, sheets, tasks = model.requester, model.sheets, model.sheets.tasks
    pc = {
        f"pc_{rule}": int(np.count_nonzero(label == model.classes)) / tasks
        for rule, label in labels.items()
    }
    figures = {
        "round": model.round,
        "pc": next(iter(pc.values())),
        **pc,
        "cost": sum(requester.bill),
    }
    for name, group in books.groups.items():
        figures["pay_" + name] = ratio(group.pay, group.sheets)
    for name, group in books.groups.items():
        figures["answered_" + name] = ratio(group.answers, group.sheets * sheets.length)
    figures.update(zip(Estimate._fields, books.truth, strict=True))
    figures.update(zip(ESTIMATED, map(float, requester.belief), strict=True))
    if mixture := requester.second_opinion:
        figures["skippers_mixture"], figures["guessers_mixture"] = map(float, mixture[2:])
    figures["tasks"], figures["sheets"] = tasks, len(sheets)
    figures["honest_wage"] = ratio(books.honest.pay, books.honest.hours)
    figures["spammer_spending"] = ratio(books.spammers.pay, requester.bill.payouts)
    if model.settings.requester.fee or model.settings.gold_pool:
        figures |= requester.bill._asdict()
    return figures | _moving_parts(model)


def measure_idle(model: "CrowdMarket") -> dict[str, float]:
    """The row of a round in which nobody worked."""
    return {"round": model.round, "cost": 0.0, "tasks": 0, "sheets": 0} | _moving_parts(model)


def _moving_parts(model: "CrowdMarket") -> dict[str, float]:
    """The settings and head counts that a scenario has set in motion."""
    figures: dict[str, float] = {}
    settings, crowd = model.settings, model.crowd
    if settings.tuning or model.changes:
        figures["threshold"] = settings.payment.threshold
    if settings.labour or settings.bans or settings.arrivals or model.changes:
        active = np.bincount(crowd["group"][crowd["active"]], minlength=len(crowd.groups)).tolist()
        figures["participation"] = ratio(sum(active), int(crowd["present"].sum()))
        figures.update(zip((f"active_{name}" for name in crowd.groups), active, strict=True))
    if settings.effort:
        crowd.choices.make()
        efforts = crowd["effort"][crowd["active"] & crowd["honest"]]
        figures["effort"] = ratio(float(efforts.sum()), len(efforts))
    return figures


class RoundCollector(mesa.DataCollector):
    """Has a reporter for every figure of `model.figures`, from the round that it appears in."""

    def collect(self, model: "CrowdMarket") -> None:
        figures = model.figures
        for name in model.settings.metrics:
            if name in figures:
                raise InputError(f"metrics: {name!r} is the name of a built-in column")
            figures[name] = float(METRICS[name](model))
        if not figures.keys() <= self.model_vars.keys():
            logged = len(self.model_vars.get("round", ()))
            for name in figures:
                self.model_reporters.setdefault(name, partial(_figure, name))
                self.model_vars.setdefault(name, [math.nan] * logged)
        super().collect(model)

    def table(self) -> pd.DataFrame:
        """The log, with the same column types as it has when read back from a file."""
        table = pd.DataFrame(self.model_vars or {"round": np.empty(0, int), "cost": np.empty(0)})
        whole = table.select_dtypes(int).columns.difference(COUNTS)
        return table.astype(dict.fromkeys(whole, float))


def _figure(name: str, model: "CrowdMarket") -> float:
    return model.figures.get(name, math.nan)
