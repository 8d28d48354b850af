"""Plain-language remarks on a result that would otherwise puzzle."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from crowdabm.results.display import count
from crowdabm.scenario import idle_keys, paths
from crowdabm.scenario.optional_tables import Pilot
from crowdabm.scenario.rivals import MAIN
from crowdabm.scenario.task import Task
lazy from crowdabm.results.result import Result

COLLAPSE, MOSTLY_DONE, MOSTLY_SURE = 0.9, 0.9, 0.8
BORROWED = (
    "The rule in use chose the sheets, and stopped when it was sure. The rules in "
    "requester.compare are scored on those sheets; to compare fairly, sweep requester.fusion."
)


def borrows_sheets(settings: dict[str, Any]) -> bool:
    """Whether, at any stage, rules are compared on sheets that were bought in waves."""
    stages = paths.flatten(settings), *settings.get("schedule", {}).values()
    ever = [(key.lower(), value) for stage in stages for key, value in stage.items() if value]
    in_waves = any(
        key.startswith("buying") or (key == "requester.buyer" and value != "standard")
        for key, value in ever
    )
    alone = [settings["requester"]["fusion"]]
    return in_waves and any(key == "requester.compare" and value != alone for key, value in ever)


def planned_tasks(settings: dict[str, Any], warmup: int = 0) -> int:
    """The tasks that a scenario would post after the warm-up."""
    sizes = {1: settings["task"]["per_round"]}
    for round, changes in settings.get("schedule", {}).items():
        if size := {key.lower(): new for key, new in changes.items()}.get("task.per_round"):
            sizes[int(round)] = int(size)
    edges = np.clip([*sorted(sizes), settings["rounds"] + 1], warmup + 1, settings["rounds"] + 1)
    return int(np.diff(edges) @ [sizes[round] for round in sorted(sizes)])


def trouble(figures: Mapping[Any, Any], done: float, planned: float, ending: str | None) -> str:
    """What makes a market's Pc and cost misleading, if anything does, as part of a sentence."""
    found = []
    if done < MOSTLY_DONE * planned:
        cause, is_named, _ = (ending or "").partition(":")
        why = f", on a budget of ${figures['budget']:,.10g}" if figures.get("budget", 0) > 0 else ""
        why = f", as {cause.lower()}" if is_named else why
        found.append(f"only {done:,.0f} of {count(round(planned), 'task')} get done{why}")
    if (skipped := figures.get("skip_rate", 0)) > COLLAPSE:
        found.append(f"the market collapses: honest workers skip {skipped:.0%} of the questions")
    elif (wasted := figures.get("spammer_spending", 0)) > COLLAPSE:
        found.append(f"the market collapses: {wasted:.0%} of the pay goes to spammers")
    return ", and ".join(found)


def remarks(result: Result) -> Iterator[str]:
    if result.ending:
        planned = count(result.settings["rounds"], "round")
        yield f"Stopped after {len(result.rounds):,} of {planned}. {result.ending}"
    if short := result.provenance.get("replicates_cut_short"):
        yield (
            f"{short:,} of the {result.provenance['replicates']:,} fresh crowds stopped early. "
            "Their figures cover only the rounds that they ran."
        )
    if late := [
        r for r in result.settings.get("schedule", ()) if int(r) > result.settings["rounds"]
    ]:
        yield f"The schedule's round {late[0]} lies beyond the run, so it changed nothing."
    yield from _growing_backlogs(result)
    yield from _lapsed_backlogs(result)
    if not result.has_work:
        return
    if idle := int((result.rounds["tasks"] == 0).sum()):
        yield f"The market stood idle for {count(idle, 'round')}, waiting for workers or money."
    if result.rounds["skip_rate"].isna().all():
        yield "No honest worker handed in a sheet, so the true skip rate and accuracy are missing."
    elif result.rounds["skip_rate"].mean() > COLLAPSE:
        yield _collapse(result)
    if "sure" in result.rounds and (sure := result.summary["mean"]["sure"]) < MOSTLY_SURE:
        yield (
            f"Only {sure:.0%} of the tasks reached buying.confidence. The others got all the "
            "sheets that they could, so a lower buying.most or buying.confidence would cost less."
        )
    if borrows_sheets(result.settings):
        yield BORROWED
    yield from _missing_estimates(result)
    if any(row[true] for true, row in enumerate(result.settings["task"].get("confusion", ()))):
        yield (
            "The diagonal of task.confusion has no effect: workers' own traits say how often they "
            "are right, and the matrix only which wrong label they give."
        )
    if pilot := result.settings.get("pilot"):
        questions = Task.from_dict(result.settings["task"]).questions
        reach = Pilot.from_dict(pilot).reach(result.summary["mean"]["pc"], questions)
        points = f"{100 * reach:.1f} points"
        yield f"This market is fitted to a pilot, so the real Pc may be {points} either side."
    yield from idle_keys.remarks(result.settings)


def _lapsed_backlogs(result: Result) -> Iterator[str]:
    if "backlog" not in result.rounds:
        return
    for name, rows in result.requesters.groupby("requester", sort=False):
        if lapsed := rows["backlog"].shift()[rows["backlog"].isna()].sum():
            yield f"{count(int(lapsed), 'waiting task')} of {name} lapsed when labour.hours ended."


def _growing_backlogs(result: Result) -> Iterator[str]:
    """Those that over the run's second half kept growing, by more than chance would have it."""
    if "backlog" not in result.rounds:
        return
    for name, rows in result.requesters.dropna(subset="backlog").groupby("requester", sort=False):
        late = rows.assign(growth=rows["backlog"].diff().fillna(rows["backlog"]))[len(rows) // 2 :]
        growth, done, left = late["growth"], late["tasks"].mean(), late["backlog"].iloc[-1]
        if growth.mean() > 2 * (growth.sem() if len(late) > 1 else 0):
            yield (
                f"{f'For {name}, the' if result.has_rivals else 'The'} backlog can only grow on "
                f"these terms: {done:,.0f} of {done + growth.mean():,.0f} tasks a round get done, "
                f"and {left:,.0f} wait, so the delay depends on the run's length. Raise the pay or "
                "labour.hours, or lower task.per_round or task.workers."
                + " Without task.workers, every task waits for the slowest worker."
                * (name == MAIN and "workers" not in result.settings["task"] and "sure" not in rows)
            )


def _collapse(result: Result) -> str:
    skipped = result.rounds["skip_rate"].mean()
    remark = f"The market collapsed: honest workers skipped {skipped:.0%} of the questions."
    if "skill" not in result.workers:
        is_chosen = (result.workers["kind"] == "surveyed").any()
        cause = (
            "A lower payment.threshold may help."
            if is_chosen
            else "Their own settings decide that, not the pay."
        )
        return f"{remark} {cause}"
    choosers = result.workers.dropna(subset="skill")
    return (
        f"{remark} At T = {result.posted_threshold:g}, the median one answers only "
        f"when over {choosers['threshold'].median():.0%} sure (t*), and is never over "
        f"{choosers['skill'].median():.0%} sure (skill). A lower payment.threshold lowers t*."
    )


def _missing_estimates(result: Result) -> Iterator[str]:
    rounds, requester = result.rounds.query("tasks > 0"), result.settings["requester"]
    weighing = {"aspt", "oblivious", "exclude"} & {requester["fusion"], *requester["compare"]}
    if requester["estimator"] != "paper" or not weighing:
        return
    total = count(len(rounds), "round")
    if blind := int(rounds["skip_rate_est"].isna().sum()):
        yield (
            f"In {blind:,} of {total} no sheet was partly answered, so the paper "
            "estimator had nothing to go on and the papers' rules gave every answer a weight of 1."
        )
    if unscored := int(rounds["accuracy_est"].isna().sum()) - blind:
        yield (
            f"In {unscored:,} of {total} accuracy could not be estimated from "
            f"{requester['accuracy_from']}, so the papers' rules gave every answer a weight of 1."
        )
