"""A result's summary as people read it, for the terminal and the report alike."""

import math
from collections.abc import Iterable

import pandas as pd

from crowdabm.results.display import count
from crowdabm.results.intervals import is_pc
from crowdabm.results.result import Result
from crowdabm.results.steadiness import is_steady

CROWD_FIGURES = {
    "skip_rate": "skip rate",
    "accuracy": "accuracy",
    "skippers": "skippers/task",
    "guessers": "guessers/task",
}
MARKET_FIGURES = {
    "cost_per_task": "cost per task",
    "cost": "cost per round",
    "honest_wage": "honest workers' hourly pay",
    "spammer_wage": "spammers' hourly pay",
    "guessers": "guessers per task",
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


def headline(result: Result) -> dict[str, dict[str, float]]:
    """`mean`, `low` and `high` by figure: over fresh crowds if any were run, else for the one."""
    table = result.summary if result.population is None else result.population
    return table[["mean", "low", "high"]].to_dict("index")


def finding(result: Result) -> str:
    """What was found, in words that say whom it holds for."""
    if "pc" not in (figures := headline(result)):
        return "No task was done."
    (pc, low, high), rule = figures["pc"].values(), result.settings["requester"]["fusion"]
    found = f"{rule} puts {pc:.1%} of tasks in the right class"
    if result.population is None:
        price = interval(result.rounds["cost"].sum() / result.rounds["tasks"].sum())
        return (
            f"For this one crowd (seed {result.settings['seed']}), {found}, at {price} a task. "
            "Another crowd will differ; replicates give the market's own figures."
        )
    found += f" (95% interval {low:.1%} to {high:.1%})" if low < high else ""
    crowds, price = result.provenance["replicates"], interval(figures["cost_per_task"]["mean"])
    return f"On average over {crowds:,} fresh crowds, {found}, at {price} a task."


def tables(result: Result) -> dict[str, pd.DataFrame]:
    """Tables of text by title. Only the headline's figures have intervals."""
    if not result.has_work:
        return {}
    own, first = result.summary["mean"], headline(result)
    requester, sizes = result.settings["requester"], result.workers["group"].value_counts()

    def cells(metrics: Iterable[str]) -> list[str]:
        return [interval(own[name], digits=digits(name)) if name in own else "" for name in metrics]

    labels = {
        f"pc_{rule}": f"Pc, {rule}" + " (in use)" * (rule == requester["fusion"])
        for rule in named(result, "pc_")
    }
    labels |= MARKET_FIGURES | {name: name for name in result.settings["metrics"]}
    shown = [name for name in labels if name in first]
    whom = "this one crowd"
    if result.population is not None:
        whom = f"{result.provenance['replicates']:,} fresh crowds"
    market = {
        "figure": [labels[name] for name in shown],
        whom: [interval(**first[name], digits=digits(name)) for name in shown],
    }
    market.setdefault("this one crowd", cells(shown))
    if not is_steady(result.settings):
        last = result.rounds.reindex(columns=shown).ffill().iloc[-1]
        market["its last round"] = [interval(last[name], digits=digits(name)) for name in shown]
    crowd = {
        "figure": list(CROWD_FIGURES.values()),
        "true": cells(CROWD_FIGURES),
        f"{requester['estimator']} estimate": cells(f"{name}_est" for name in CROWD_FIGURES),
    }
    if "guessers_mixture" in own and requester["estimator"] != "mixture":
        crowd["mixture estimate"] = cells(f"{name}_mixture" for name in CROWD_FIGURES)
    groups = named(result, "pay_")
    pay = {
        "group": groups,
        "workers": [f"{sizes.get(group, 0):,}" for group in groups],
        "share answered": cells(f"answered_{group}" for group in groups),
        "pay per sheet": cells(f"pay_{group}" for group in groups),
    }
    has_intervals = any("[" in cell for cell in market[whom])
    cost, tasks = result.rounds["cost"].sum(), int(result.rounds["tasks"].sum())
    spent = f"{cost:,.2f} for {count(tasks, 'task')}, or {cost / tasks:,.4f} per task"
    return {
        "Means over rounds" + " [95% interval]" * has_intervals: pd.DataFrame(market),
        "This one crowd, and what the requester made of it": pd.DataFrame(crowd),
        f"This one crowd's pay: {spent}": pd.DataFrame(pay),
    }


def digits(metric: str) -> int | None:
    return 4 if is_pc(metric) else None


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
