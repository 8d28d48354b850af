"""A result's summary as people read it, for the terminal and the report alike."""

import math
from collections.abc import Iterable

import pandas as pd

from crowdabm.results.result import Result

CROWD_FIGURES = {
    "skip_rate": "skip rate m",
    "accuracy": "accuracy μ",
    "skippers": "skippers/task",
    "guessers": "guessers/task",
}
MARKET_FIGURES = {
    "honest_wage": "honest workers' hourly pay",
    "spammer_spending": "share of payouts to spammers",
    "participation": "share of workers who are active",
    "gini": "Gini coefficient of earnings",
    "no_bonus": "share of sheets with no bonus",
    "effort": "honest workers' effort",
    "threshold": "posted T",
    "leaked": "share of gold that has leaked",
    "banned": "workers banned so far",
    "banned_honest": "honest workers banned so far",
}


def interval(
    mean: float, low: float = math.nan, high: float = math.nan, digits: int | None = None
) -> str:
    """A mean with its interval, to `digits` decimals or else to suit its size."""
    if math.isnan(mean):
        return "missing"
    if digits is None:
        digits = 4 if abs(mean) < 0.1 else 3 if abs(mean) <= 1 else 2 if abs(mean) < 1000 else 0
    mean_text, low_text, high_text = (f"{value:,.{digits}f}" for value in (mean, low, high))
    if math.isnan(low) or low_text == high_text:
        return mean_text
    return f"{mean_text} [{low_text}, {high_text}]"


def named(result: Result, prefix: str) -> list[str]:
    """The rules or groups that have a column with this prefix."""
    return [name.removeprefix(prefix) for name in result.rounds if name.startswith(prefix)]


def tables(result: Result) -> dict[str, pd.DataFrame]:
    """Tables of text by title. Brackets hold 95% intervals."""
    if not result.has_work:
        return {}
    means = result.summary.to_dict("index")

    def cells(metrics: Iterable[str], digits: int | None = None) -> list[str]:
        return [interval(**means[name], digits=digits) if name in means else "" for name in metrics]

    rules, groups = named(result, "pc_"), named(result, "pay_")
    requester, sizes = result.settings["requester"], result.workers["group"].value_counts()
    tasks = int(result.rounds["tasks"].sum())
    quality = {
        "rule": [f"{rule} (in use)" if rule == requester["fusion"] else rule for rule in rules],
        "Pc [95% interval]": cells((f"pc_{rule}" for rule in rules), digits=4),
    }
    crowd = {
        "figure": list(CROWD_FIGURES.values()),
        "true": cells(CROWD_FIGURES),
        f"{requester['estimator']} estimate": cells(f"{name}_est" for name in CROWD_FIGURES),
    }
    if "guessers_mixture" in means and requester["estimator"] != "mixture":
        crowd["mixture estimate"] = cells(f"{name}_mixture" for name in CROWD_FIGURES)
    pay = {
        "group": groups,
        "workers": [f"{sizes.get(group, 0):,}" for group in groups],
        "share answered": cells((f"answered_{group}" for group in groups), digits=3),
        "pay per sheet": cells(f"pay_{group}" for group in groups),
    }
    cost = result.rounds["cost"].sum()
    moving = [name for name in (*MARKET_FIGURES, *result.settings["metrics"]) if name in means]
    market = {
        "figure": [MARKET_FIGURES.get(name, name) for name in moving],
        "mean over rounds": cells(moving),
        "last": [interval(result.rounds[name].ffill().iloc[-1]) for name in moving],
    }
    return {
        f"Correct classification of {tasks:,} tasks": pd.DataFrame(quality),
        "The crowd, and what the requester made of it": pd.DataFrame(crowd),
        f"Pay: {cost:,.2f} in all, {cost / tasks:,.4f} per task": pd.DataFrame(pay),
        "The market": pd.DataFrame(market),
    }


def notes(result: Result) -> list[str]:
    return [*result.notes, *caveats(result)]


def caveats(result: Result) -> list[str]:
    """What to know in reading the tables."""
    is_told = result.settings["requester"]["estimator"] == "known"
    if not result.has_work or (is_told and "skippers_mixture" not in result.rounds):
        return []
    return [
        "Estimated skippers include honest workers who skip everything: their sheets are alike."
    ]
