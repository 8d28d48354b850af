"""A result's summary as people read it, for the terminal and the report alike."""

import math
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import pandas as pd

from crowdabm.results.display import count
from crowdabm.results.intervals import is_pc
from crowdabm.results.notes import borrows_sheets
from crowdabm.results.result import Result
from crowdabm.results.steadiness import is_steady
from crowdabm.scenario import paths
from crowdabm.scenario.rivals import MAIN
from crowdabm.scenario.task import Task

CROWD_FIGURES = {
    "skip_rate": "skip rate",
    "accuracy": "accuracy",
    "skippers": "skippers/task",
    "guessers": "guessers/task",
}
TERMS = (
    "Recall is the share of a class's tasks that are put in it. Precision is the share of the "
    "tasks put in it that belong there. Classes are numbered from 0."
)
MOST_CLASSES = 12
"""A table shows no more: those that the rule in use finds least often."""
MARKET_FIGURES = {
    "cost_per_task": "cost per task",
    "cost": "cost per round",
    "delay": "time to finish a task, in rounds",
    "backlog": "tasks that wait",
    "bid": "pay under the deadline, as a multiple",
    "sheets_per_task": "sheets per task",
    "sure": "share of tasks that stopped sure",
    "sure_right": "share right among those",
    "gold_share": "share of questions that are gold",
    "busiest": "busiest worker's sheets, in even shares",
    "work_gini": "Gini of sheets, all active workers",
    "earnings_gini": "Gini of pay, all active workers",
    "turned_away": "workers who failed the test so far",
    "honest_wage": "honest workers' hourly pay",
    "shirking": "share of strategic workers who shirk",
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


def market(settings: dict[str, Any]) -> str:
    """What a scenario has, for a sentence."""
    groups, task = settings["crowd"], Task.from_dict(settings["task"])
    sizes = [f"{group['count']:,} {name}" for name, group in groups.items() if group["count"]]
    workers = count(sum(group["count"] for group in groups.values()), "worker")
    workers += f" ({listed(sizes)})" * (len(sizes) > 1)
    return (
        f"{workers} and {count(settings['rounds'], 'round')} of {count(task.per_round, 'task')}, "
        f"each to be put in one of {task.classes:,} classes"
    )


def listed(items: Sequence[str], most: int = 4, between: str = ", ") -> str:
    shown = [*items[: most - 1], f"{len(items) - most + 1:,} more"] if len(items) > most else items
    last = " and " if between == ", " else f"{between}and "
    return last.join(filter(None, [between.join(shown[:-1]), *shown[-1:]]))


def named(result: Result, prefix: str) -> list[str]:
    """The rules or groups that have a column with this prefix."""
    columns = (name for name in result.rounds if name != "pc_balanced" or result.classes is None)
    return [name.removeprefix(prefix) for name in columns if name.startswith(prefix)]


def is_uneven(result: Result) -> bool:
    """Whether the scenario gives a rule any reason to do better on some classes than on others."""
    settings = result.settings
    stages = paths.flatten(settings), *settings.get("schedule", {}).values()
    return result.classes is not None and any(
        value == "constant" or (key.lower().endswith((".priors", ".confusion", ".lean")) and value)
        for stage in stages
        for key, value in stage.items()
    )


def headline(result: Result) -> dict[str, dict[str, float]]:
    """`mean`, `low` and `high` by figure: over fresh crowds if any were run, else for the one."""
    table = result.summary if result.population is None else result.population
    return table[["mean", "low", "high"]].to_dict("index")


def finding(result: Result) -> str:
    """What was found, in words that say whom it holds for."""
    if "pc" not in (figures := headline(result)):
        return "No task was done." + _on_rivals(result)
    (pc, low, high), rule = figures["pc"].values(), result.settings["requester"]["fusion"]
    found = f"{rule} puts {pc:.1%} of tasks in the right class"
    if result.population is None:
        price = interval(result.rounds["cost"].sum() / result.rounds["tasks"].sum())
        return (
            f"For this one crowd (seed {result.settings['seed']}), {found}, at {price} a task. "
            "Another crowd will differ; replicates give the market's own figures."
            + _on_classes(result, "It")
            + _on_rivals(result)
        )
    found += f" (95% interval {low:.1%} to {high:.1%})" if low < high else ""
    crowds, price = result.provenance["replicates"], interval(figures["cost_per_task"]["mean"])
    more = _on_classes(result, "For the one crowd, it") + _on_rivals(result)
    return f"On average over {crowds:,} fresh crowds, {found}, at {price} a task.{more}"


def _on_rivals(result: Result) -> str:
    delay = headline(result).get("delay", {}).get("mean", math.nan)
    found = "" if math.isnan(delay) else f" A task takes {delay:.2f} rounds to finish."
    if result.has_rivals and (hands := _hands(result).sum(axis=1)).sum():
        shares, rivals = hands / hands.sum(), count(len(hands) - 1, "rival")
        found += (
            f" That is for the main requester, which in the one crowd drew {shares[MAIN]:.0%} of "
            f"those who worked. Of its {rivals}, {(first := shares.drop(MAIN).idxmax())} drew "
            f"the most, {shares[first]:.0%}."
        )
    return found


def _hands(result: Result) -> pd.DataFrame:
    """By requester and group: the workers who came, a round."""
    rows = result.requesters.set_index("requester").filter(regex="^active_")
    return rows.groupby("requester", sort=False).sum() / len(result.rounds)


def rival_tables(result: Result) -> dict[str, pd.DataFrame]:
    if not result.has_rivals:
        return {}
    rows, hands = result.requesters.set_index("requester"), _hands(result)
    tasks = rows["tasks"].groupby("requester", sort=False).sum()
    table = {"tasks done": tasks.map("{:,}".format)}
    sums = rows.filter(["pc", "delay"]).mul(rows["tasks"], axis=0).assign(cost=rows["cost"])
    means = sums.groupby("requester", sort=False).sum().div(tasks, axis=0)
    for name, label in {"pc": "Pc", "cost": "cost per task", "delay": "delay, in rounds"}.items():
        if name in means:
            table[label] = means[name].map(partial(interval, digits=digits(name)))
    if "backlog" in rows:
        last = rows["backlog"].groupby("requester", sort=False).last()
        table["backlog at the end"] = last.map("{:,.0f}".format)
    hands = hands.rename(columns=lambda name: name.removeprefix("active_")).map("{:,.1f}".format)
    return {
        "This one crowd's requesters": pd.DataFrame(table).reset_index(),
        "Who works for whom: workers a round": hands.reset_index(allow_duplicates=True),
    }


def _on_classes(result: Result, subject: str) -> str:
    """Pc alone flatters a rule that ignores a rare class."""
    if not is_uneven(result):
        return ""
    recall = by_class(result, "recall").iloc[:, 0].dropna()
    return (
        f" {subject} finds {recall.mean():.1%} of a class's tasks on average, and "
        f"{recall.min():.1%} of those of class {recall.idxmin()}, its worst."
    )


def by_class(result: Result, figure: str) -> pd.DataFrame:
    """A row for each class, and a column for each rule, the first that was in use first."""
    assert result.classes is not None
    table = result.classes.pivot(index="class", columns="rule", values=figure)
    return table[list(result.classes["rule"].unique())]


def class_table(result: Result) -> dict[str, pd.DataFrame]:
    tasks, recall, precision = (by_class(result, name) for name in ("tasks", "recall", "precision"))
    shown = recall.iloc[:, 0].sort_values(kind="stable").index[:MOST_CLASSES].sort_values()
    share = (tasks.iloc[:, 0] / tasks.iloc[:, 0].sum()).fillna(0)

    def cell(*shares: float) -> str:
        return " / ".join("none" if math.isnan(each) else f"{each:.1%}" for each in shares)

    table = {"class": [*map(str, shown), "mean"], "tasks": [*map(cell, share[shown]), ""]}
    for rule in recall:
        rows = map(cell, recall[rule][shown], precision[rule][shown])
        table[rule] = [*rows, cell(recall[rule].mean(), precision[rule].mean())]
    part = f", the worst {len(shown)} of {len(recall):,}" * (len(shown) < len(recall))
    return {f"This one crowd's classes{part}: recall / precision": pd.DataFrame(table)}


def tables(result: Result) -> dict[str, pd.DataFrame]:
    """Tables of text by title. Only the headline's figures have intervals."""
    if not result.has_work:
        return rival_tables(result)
    own, first = result.summary["mean"], headline(result)
    requester, sizes = result.settings["requester"], result.workers["group"].value_counts()

    def cells(metrics: Iterable[str]) -> list[str]:
        return [interval(own[name], digits=digits(name)) if name in own else "" for name in metrics]

    other = f" (on {requester['fusion']}'s sheets)" * borrows_sheets(result.settings)
    labels = {
        f"pc_{rule}": f"Pc, {rule}" + (" (in use)" if rule == requester["fusion"] else other)
        for rule in named(result, "pc_")
    }
    if is_uneven(result):
        labels["pc_balanced"] = "balanced Pc (mean recall), rule in use"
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
        **rival_tables(result),
        **(class_table(result) if is_uneven(result) else {}),
        "This one crowd, and what the requester made of it": pd.DataFrame(crowd),
        f"This one crowd's pay: {spent}": pd.DataFrame(pay),
    }


def digits(metric: str) -> int | None:
    return 4 if is_pc(metric) else 1 if metric == "backlog" else None


def notes(result: Result) -> list[str]:
    return [*result.notes, *caveats(result)]


def caveats(result: Result) -> list[str]:
    """What to know in reading the tables."""
    if not result.has_work:
        return []
    found = [TERMS] * is_uneven(result)
    if result.settings["requester"]["estimator"] != "known" or "skippers_mixture" in result.rounds:
        found.append(
            "Estimated skippers include honest workers who skip everything: their sheets are alike."
        )
    return found


def strategies(audit: pd.DataFrame) -> pd.DataFrame:
    """An audit's table."""
    table = {
        "strategy": audit.index,
        "pay per sheet": audit["pay"].map("{:.4g}".format),
        "pay per hour": audit["wage"].map("{:.3g}".format),
    }
    if "kept" in audit:
        table["time not banned"] = audit["kept"].map("{:.0%}".format)
    return pd.DataFrame(table)
