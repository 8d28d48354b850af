"""A run's tables as people read them, for the terminal and the report alike."""

import math
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import pandas as pd

from crowdabm.results.display import count, figure, money
from crowdabm.results.notes import borrows_sheets
from crowdabm.results.result import Result
from crowdabm.results.steadiness import is_steady
from crowdabm.scenario import paths
from crowdabm.scenario.task import Task
from crowdabm.ui.glossary import name

CROWD_FIGURES = ("skip_rate", "accuracy", "skippers", "guessers")
MARKET_FIGURES = (
    *("cost_per_task", "delay", "backlog", "bid", "sheets_per_task", "sure", "sure_right"),
    *("gold_share", "busiest", "work_gini", "earnings_gini", "turned_away", "honest_wage"),
    *("shirking", "spammer_wage", "guessers", "spammer_spending", "participation", "gini"),
    *("no_bonus", "effort", "threshold", "leaked", "banned", "banned_honest"),
)
ESTIMATES = "This one crowd, and what the requester made of it"
MOST_CLASSES = 12
"""A table shows no more: those that the rule in use finds least often."""
STRATEGIES = {
    "honest": "honest work",
    "skip": "skip everything",
    "guess": "guess everything",
    "constant": "always one answer",
    "best": "the best-paid way",
}


def market(settings: dict[str, Any]) -> str:
    """What a scenario has, for a sentence."""
    groups, task = settings["crowd"], Task.from_dict(settings["task"])
    sizes = [f"{each['count']:,} {group}" for group, each in groups.items() if each["count"]]
    workers = count(sum(group["count"] for group in groups.values()), "worker")
    if len(sizes) > 1:
        workers += f" in {len(sizes):,} groups" if len(sizes) > 4 else f" ({listed(sizes)})"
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
    columns = (each for each in result.rounds if each != "pc_balanced" or result.classes is None)
    return [each.removeprefix(prefix) for each in columns if each.startswith(prefix)]


def rule_in_use(result: Result) -> str | None:
    """The fusion rule, unless another decided some of the rounds."""
    rule, pc = result.settings["requester"]["fusion"], result.rounds["pc"]
    return rule if pc.equals(result.rounds.get(f"pc_{rule}")) else None


def is_uneven(result: Result) -> bool:
    """Whether the scenario gives a rule any reason to do better on some classes than on others."""
    settings = result.settings
    stages = paths.flatten(settings), *settings.get("schedule", {}).values()
    return result.classes is not None and any(
        value == "constant" or (key.lower().endswith((".priors", ".confusion", ".lean")) and value)
        for stage in stages
        for key, value in stage.items()
    )


def headline(result: Result) -> pd.DataFrame:
    """`mean`, `low` and `high` by figure: over fresh crowds if any were run, else for the one."""
    table = result.summary if result.population is None else result.population
    return table[["mean", "low", "high"]]


def workers_a_round(result: Result) -> pd.DataFrame:
    """By requester and group."""
    rows = result.requesters.set_index("requester").filter(regex="^active_")
    return rows.groupby("requester", sort=False).sum() / len(result.rounds)


def rival_tables(result: Result) -> dict[str, pd.DataFrame]:
    if not result.has_rivals:
        return {}
    rows, hands = result.requesters.set_index("requester"), workers_a_round(result)
    tasks = rows["tasks"].groupby("requester", sort=False).sum()
    table = {"tasks done": tasks.map("{:,}".format)}
    sums = rows.filter(["pc", "delay"]).mul(rows["tasks"], axis=0).assign(cost=rows["cost"])
    means = sums.groupby("requester", sort=False).sum().div(tasks, axis=0)
    for metric, values in means.rename(columns={"cost": "cost_per_task"}).items():
        table[name(str(metric))] = values.map(partial(figure, str(metric)))
    if "backlog" in rows:
        last = rows["backlog"].groupby("requester", sort=False).last()
        table["backlog at the end"] = last.map("{:,.0f}".format)
    hands = hands.rename(columns=lambda each: each.removeprefix("active_")).map("{:,.1f}".format)
    return {
        "This one crowd's requesters": pd.DataFrame(table).reset_index(),
        "Who works for whom: workers a round": hands.reset_index(allow_duplicates=True),
    }


def by_class(result: Result, column: str) -> pd.DataFrame:
    """A row for each class, and a column for each rule, the first that was in use first."""
    assert result.classes is not None
    table = result.classes.pivot(index="class", columns="rule", values=column)
    return table[list(result.classes["rule"].unique())]


def class_table(result: Result) -> dict[str, pd.DataFrame]:
    tasks, recall, precision = (by_class(result, each) for each in ("tasks", "recall", "precision"))
    shown = recall.iloc[:, 0].sort_values(kind="stable").index[:MOST_CLASSES].sort_values()
    share = (tasks.iloc[:, 0] / tasks.iloc[:, 0].sum()).fillna(0)

    def cell(*shares: float) -> str:
        return " / ".join("none" if math.isnan(each) else f"{each:.1%}" for each in shares)

    table = {"class": [*map(str, shown), "mean"], "tasks": [*map(cell, share[shown]), ""]}
    for rule in recall:
        rows = map(cell, recall[rule][shown], precision[rule][shown], strict=True)
        table[rule] = [*rows, cell(recall[rule].mean(), precision[rule].mean())]
    part = f", the worst {len(shown)} of {len(recall):,}" * (len(shown) < len(recall))
    return {f"This one crowd's classes{part}: recall / precision": pd.DataFrame(table)}


def tables(result: Result) -> dict[str, pd.DataFrame]:
    """Tables of text by title. Only the headline's figures have intervals."""
    if not result.has_work:
        return rival_tables(result)
    own, requester = result.summary["mean"], result.settings["requester"]

    def cells(metrics: Iterable[str]) -> list[str]:
        return [figure(metric, own[metric]) if metric in own else "" for metric in metrics]

    crowd = {
        "figure": list(map(name, CROWD_FIGURES)),
        "true": cells(CROWD_FIGURES),
        f"by the {requester['estimator']} estimator": cells(f"{f}_est" for f in CROWD_FIGURES),
    }
    if "guessers_mixture" in own and requester["estimator"] != "mixture":
        crowd["by the mixture estimator"] = cells(f"{f}_mixture" for f in CROWD_FIGURES)
    groups, sizes = named(result, "pay_"), result.workers["group"].value_counts()
    pay = {
        "group": groups,
        "workers": [f"{sizes.get(group, 0):,}" for group in groups],
        "questions answered": cells(f"answered_{group}" for group in groups),
        "pay per sheet": cells(f"pay_{group}" for group in groups),
    }
    cost, tasks = result.rounds["cost"].sum(), int(result.rounds["tasks"].sum())
    return {
        **_means(result),
        **rival_tables(result),
        **(class_table(result) if is_uneven(result) else {}),
        ESTIMATES: pd.DataFrame(crowd),
        f"This one crowd's pay: {money(cost)} for {count(tasks, 'task')}": pd.DataFrame(pay),
    }


def on_estimates(result: Result) -> list[str]:
    said = "Estimated skippers include honest workers who skip everything: their sheets are alike."
    return [said] * (result.has_work and result.settings["requester"]["estimator"] != "known")


def _means(result: Result) -> dict[str, pd.DataFrame]:
    first, fusion = headline(result), rule_in_use(result)
    other = f" (on {fusion}'s sheets)" if fusion and borrows_sheets(result.settings) else ""
    labels = {} if fusion else {"pc": "Pc, by each round's own rule"}
    labels |= {
        f"pc_{rule}": f"Pc, {rule}" + (" (in use)" if rule == fusion else other)
        for rule in named(result, "pc_")
    }
    rest = [*["pc_balanced"] * is_uneven(result), *MARKET_FIGURES, *result.settings["metrics"]]
    labels |= {metric: name(metric) for metric in rest if metric in first.index}
    whom = "this one crowd"
    if result.population is not None:
        whom = f"{result.provenance['replicates']:,} fresh crowds"
    table = {"figure": list(labels.values()), whom: [figure(m, *first.loc[m]) for m in labels]}
    columns = {"this one crowd": result.summary["mean"].reindex(labels)}
    if not is_steady(result.settings):
        columns["its last round"] = result.rounds.reindex(columns=labels).ffill().iloc[-1]
    for heading, values in columns.items():
        table.setdefault(heading, list(map(figure, labels, values, strict=True)))
    has_intervals = any("[" in cell for cell in table[whom])
    return {"Means over rounds" + " [95% interval]" * has_intervals: pd.DataFrame(table)}


def strategies(audit: pd.DataFrame) -> pd.DataFrame:
    """An audit's table."""
    table = {
        "strategy": audit.index.map(STRATEGIES),
        "pay per sheet": audit["pay"].map(money),
        "pay per hour": audit["wage"].map(money),
    }
    if "kept" in audit:
        table["time not banned"] = audit["kept"].map("{:.0%}".format)
    return pd.DataFrame(table)
