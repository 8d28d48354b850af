"""A run's finding, in words that say whom it holds for."""

from collections.abc import Iterator

import pandas as pd

from crowdabm.results import notes
from crowdabm.results.display import count, figure, money, spoken
from crowdabm.results.notes import borrows_sheets
from crowdabm.results.result import Result
from crowdabm.scenario.rivals import MAIN
from crowdabm.ui.digest import (
    by_class,
    headline,
    is_uneven,
    market,
    named,
    rule_in_use,
    workers_a_round,
)
from crowdabm.ui.glossary import capital, subject


def trouble(result: Result) -> str:
    """As `notes.trouble`, over the run, or else over its last tenth."""
    rounds, budget = result.rounds, result.settings["requester"].get("budget", 0)
    done = int(rounds["tasks"].sum()) if len(rounds) else 0
    planned = done if result.provenance.get("altered") else notes.planned_tasks(result.settings)
    means = {**headline(result)["mean"], "budget": budget}
    if found := notes.trouble(means, done, planned, result.ending):
        return found
    late = notes.trouble(rounds.tail(len(rounds) // 10 + 1).mean(numeric_only=True), 0, 0, None)
    return late and f"by the end of the run, {late}"


def finding(result: Result) -> Iterator[str]:
    yield f"This run simulates {market(result.settings)}."
    if result.has_work:
        if wrong := trouble(result):
            yield f"{capital(wrong)}. Read the figures in that light."
        means = headline(result)["mean"].dropna()
        yield _on_pc(result, means)
        if rest := [*_on_rules(result, means), *_on_classes(result), *_on_pay_and_time(means)]:
            yield " ".join(rest)
    else:
        yield f"No task was done. {result.ending or ''}".strip()
    yield from _on_rivals(result)


def _on_pc(result: Result, means: pd.Series) -> str:
    totals = result.rounds[["cost", "tasks"]].sum()  # 0.1.0 did not log the cost per task
    price = money(means.get("cost_per_task", totals["cost"] / totals["tasks"]))
    found = f"{subject('pc')} is {{}}, at {price} a task."
    if result.population is None:
        own = found.format(figure("pc", means["pc"]))
        return (
            f"For this one crowd (seed {result.settings['seed']}), {own} Another may differ widely."
        )
    found = found.format(spoken("pc", *headline(result).loc["pc"]))
    return f"On average over {result.provenance['replicates']:,} fresh crowds, {found}"


def _on_rules(result: Result, means: pd.Series) -> Iterator[str]:
    """Of those that were scored on every round. The oracle is shown the truth."""
    scored = result.rounds.dropna(subset="pc").dropna(axis=1)
    rules = [rule for rule in named(result, "pc_") if rule != "oracle" and f"pc_{rule}" in scored]
    best = max(rules, key=lambda rule: means[f"pc_{rule}"], default=None)
    if best and means[f"pc_{best}"] > means["pc"] + 0.005 and not borrows_sheets(result.settings):
        yield (
            f"The answers are fused by {rule_in_use(result) or 'several rules in turn'}; "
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
    if result.has_rivals and (hands := workers_a_round(result).sum(axis=1)).sum():
        shares, rivals = hands / hands.sum(), count(len(hands) - 1, "rival")
        yield (
            f"That is for the main requester, which in one crowd drew {shares[MAIN]:.0%} of "
            f"those who worked. Of its {rivals}, {(first := shares.drop(MAIN).idxmax())} drew "
            f"the most, {shares[first]:.0%}."
        )
