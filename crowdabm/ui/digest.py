"""A result's summary as people read it, for the terminal and the report alike."""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import pandas as pd

from crowdabm.results import notes
from crowdabm.results.display import count
from crowdabm.results.notes import borrows_sheets
from crowdabm.results.result import Result
from crowdabm.results.steadiness import is_steady
from crowdabm.scenario import paths
from crowdabm.scenario.rivals import MAIN
from crowdabm.scenario.task import Task
from crowdabm.ui.glossary import capital, figure, money, name, spoken

CROWD_FIGURES = ("skip_rate", "accuracy", "skippers", "guessers")
MARKET_FIGURES = (
    *("cost_per_task", "delay", "backlog", "bid", "sheets_per_task", "sure", "sure_right"),
    *("gold_share", "busiest", "work_gini", "earnings_gini", "turned_away", "honest_wage"),
    *("shirking", "spammer_wage", "guessers", "spammer_spending", "participation", "gini"),
    *("no_bonus", "effort", "threshold", "leaked", "banned", "banned_honest"),
)
MOST_CLASSES = 12
"""A table shows no more: those that the rule in use finds least often."""
STRATEGIES = {
    "honest": "honest work",
    "skip": "skip everything",
    "guess": "guess everything",
    "constant": "always one answer",
    "best": "the best-paid way",
}


def interval(
    mean: float, low: float = math.nan, high: float = math.nan, digits: int | None = None
) -> str:
    """A mean with its interval, to `digits` decimals or else to suit its size."""
    if math.isnan(mean):
        return "missing"
    if digits is None:
        digits = 4 if abs(mean) < 0.1 else 3 if abs(mean) <= 1 else 2 if abs(mean) < 1000 else 0
    mean_text, low_text, high_text = (f"{value:z,.{digits}f}" for value in (mean, low, high))
    if math.isnan(low) or low_text == high_text:
        return mean_text
    return f"{mean_text} [{low_text}, {high_text}]"


def market(settings: dict[str, Any]) -> str:
    """What a scenario has, for a sentence."""
    groups, task = settings["crowd"], Task.from_dict(settings["task"])
    sizes = [f"{each['count']:,} {group}" for group, each in groups.items() if each["count"]]
    workers = count(sum(group["count"] for group in groups.values()), "worker")
    workers += (
        f" in {len(sizes):,} groups" if len(sizes) > 4 else f" ({listed(sizes)})" * (len(sizes) > 1)
    )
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


def is_uneven(result: Result) -> bool:
    """Whether the scenario gives a rule any reason to do better on some classes than on others."""
    settings = result.settings
    stages = paths.flatten(settings), *settings.get("schedule", {}).values()
    return result.classes is not None and any(
        value == "constant" or (key.lower().endswith((".priors", ".confusion", ".lean")) and value)
        for stage in stages
        for key, value in stage.items()
    )


def headline(result: Result) -> dict[str, dict[str, Any]]:
    """`mean`, `low` and `high` by figure: over fresh crowds if any were run, else for the one."""
    table = result.summary if result.population is None else result.population
    return table[["mean", "low", "high"]].to_dict("index")


def trouble(result: Result) -> str:
    """As `notes.trouble`, over the run, or else over its last tenth."""
    rounds, planned = result.rounds, notes.planned_tasks(result.settings)
    done = int(rounds["tasks"].sum()) if len(rounds) else 0
    means = {metric: row["mean"] for metric, row in headline(result).items()}
    means["budget"] = result.settings["requester"].get("budget", 0)
    if found := notes.trouble(means, done, planned, result.ending):
        return found
    late = notes.trouble(rounds.tail(len(rounds) // 10 + 1).mean(numeric_only=True), 0, 0, None)
    return late and f"by the end of the run, {late}"


def finding(result: Result) -> list[str]:
    """What was simulated and found, in words that say whom it holds for."""
    found = [f"This run simulates {market(result.settings)}."]
    if not result.has_work:
        return [*found, f"No task was done. {result.ending or ''}".strip(), *_on_rivals(result)]
    if wrong := trouble(result):
        found.append(f"{capital(wrong)}. Read the figures in that light.")
    figures, crowds = headline(result), result.provenance.get("replicates")
    whom = f"For this one crowd (seed {result.settings['seed']})"
    pc = figure("pc", figures["pc"]["mean"])
    if result.population is not None:
        whom, pc = f"On average over {crowds:,} fresh crowds", spoken("pc", *figures["pc"].values())
    price = result.rounds["cost"].sum() / result.rounds["tasks"].sum()  # 0.1.0 did not log it
    price = figures.get("cost_per_task", {"mean": price})["mean"]
    doubt = " Another crowd may differ widely." * (result.population is None)
    found.append(
        f"{whom}, the share of tasks put in the right class (Pc) is {pc}, "
        f"at {money(price)} a task.{doubt}"
    )
    means = pd.Series({metric: row["mean"] for metric, row in figures.items()}).dropna()
    rest = [*_on_rules(result, means), *_on_classes(result), *_on_pay_and_time(means)]
    return [*found, *filter(None, [" ".join(rest)]), *_on_rivals(result)]


def _on_rules(result: Result, means: pd.Series) -> Iterator[str]:
    rules = [rule for rule in named(result, "pc_") if rule != "oracle"]  # it is shown the truth
    best = max(rules, key=lambda rule: means[f"pc_{rule}"], default=None)
    if best and means[f"pc_{best}"] > means["pc"] + 0.005 and not borrows_sheets(result.settings):
        yield (
            f"The answers are fused by {result.settings['requester']['fusion']}; "
            f"{best} gets {figure('pc', means[f'pc_{best}'])} from the same ones."
        )


def _on_classes(result: Result) -> Iterator[str]:
    """Pc alone flatters a rule that ignores a rare class."""
    if is_uneven(result):
        recall = by_class(result, "recall").iloc[:, 0].dropna()
        yield (
            f"In one crowd, the rule in use finds {recall.mean():.1%} of a class's tasks on "
            f"average, and {recall.min():.1%} of those of class {recall.idxmin()}, its worst."
        )


def _on_pay_and_time(means: pd.Series) -> Iterator[str]:
    if "honest_wage" in means:
        theirs = f", and spammers {money(means['spammer_wage'])}" if "spammer_wage" in means else ""
        yield f"Honest workers earn {money(means['honest_wage'])} an hour{theirs}."
    if "delay" in means:
        yield f"A task takes {means['delay']:.2f} rounds to finish."


def _on_rivals(result: Result) -> Iterator[str]:
    if result.has_rivals and (hands := _hands(result).sum(axis=1)).sum():
        shares, rivals = hands / hands.sum(), count(len(hands) - 1, "rival")
        yield (
            f"That is for the main requester, which in one crowd drew {shares[MAIN]:.0%} of "
            f"those who worked. Of its {rivals}, {(first := shares.drop(MAIN).idxmax())} drew "
            f"the most, {shares[first]:.0%}."
        )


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
        rows = map(cell, recall[rule][shown], precision[rule][shown])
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
        "This one crowd, and what the requester made of it": pd.DataFrame(crowd),
        f"This one crowd's pay: {money(cost)} for {count(tasks, 'task')}": pd.DataFrame(pay),
    }


def _means(result: Result) -> dict[str, pd.DataFrame]:
    first, fusion = headline(result), result.settings["requester"]["fusion"]
    other = f" (on {fusion}'s sheets)" * borrows_sheets(result.settings)
    labels = {
        f"pc_{rule}": f"Pc, {rule}" + (" (in use)" if rule == fusion else other)
        for rule in named(result, "pc_")
    }
    rest = [*["pc_balanced"] * is_uneven(result), *MARKET_FIGURES, *result.settings["metrics"]]
    labels |= {metric: name(metric) for metric in rest if metric in first}
    whom = "this one crowd"
    if result.population is not None:
        whom = f"{result.provenance['replicates']:,} fresh crowds"
    table = {"figure": list(labels.values()), whom: [figure(m, *first[m].values()) for m in labels]}
    columns = {"this one crowd": result.summary["mean"].reindex(labels)}
    if not is_steady(result.settings):
        columns["its last round"] = result.rounds.reindex(columns=labels).ffill().iloc[-1]
    for heading, values in columns.items():
        table.setdefault(heading, list(map(figure, labels, values)))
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
