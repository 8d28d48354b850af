"""The outcome of a search: the winner and its terms, the frontier, and what only looked better."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from crowdabm.experiments.factors import as_text, describe
from crowdabm.experiments.optimize.optimum import Optimum
from crowdabm.results.display import count, figure, money, spoken
from crowdabm.scenario import idle_keys, paths, toml
from crowdabm.scenario.schema import Scenario
from crowdabm.ui import digest
from crowdabm.ui.glossary import name
from crowdabm.ui.page import Page, Section, Step
from crowdabm.ui.plots.search import frontier
from crowdabm.ui.reports.next_step import Plugins, on_scenario
from crowdabm.ui.reports.sweep import closing_sections, terms_of

POSTED = {
    "task.workers": "{} workers a task",
    "task.gold": "{} gold a sheet",
    "payment.rule": "the {} payment rule",
    "payment.threshold": "T = {}",
    "payment.min": "at least ${} a sheet",
    "payment.max": "at most ${} a sheet",
    "requester.fusion": "the {} fusion rule",
}
"""The main terms, each as a phrase around its value."""
_ALSO_POSTED = ("payment.", "requester.", "buying.", "bans.", "tuning.", "deadline.", "task.conf")
_REAL = "Pc, with the pilot's uncertainty"
_FIGURES = ("pc", "cost_per_task", "honest_wage")
TERMS = {
    "design": "One choice of the settings that the search may vary.",
    "frontier": "The designs within the limits that no other beats in both cost and Pc.",
    "limit": "Whatever the goal, honest workers must get their least hourly pay, the market must "
    "keep working, and any deadline must be met.",
    "unproven": "Seems to meet the goal and to beat any winner, but was not confirmed.",
}


def page(result: Optimum, plugins: Plugins = None) -> Page:
    """`Optimum.load` gives a saved search's result."""
    finding = [
        f"The goal: {str(result.goal)[0].lower()}{str(result.goal)[1:]}. The search tried "
        f"{count(len(result.designs), 'design')} in {count(len(result.sweep.runs), 'run')}, on a "
        f"market of {digest.market(result.settings)}.",
        *([result.excuse] if result.excuse else _on_the_winner(result)),
    ]
    notes = [note for note in result.notes if note not in finding]
    terms = TERMS | terms_of(key for key in _terms(result) if key not in POSTED)
    title = "The best design" if result.best else "No design met the goal"
    return Page(title, finding, _next(result, plugins), partial(_sections, result), notes, terms)


def tables(result: Optimum) -> dict[str, pd.DataFrame]:
    """The winner's terms and figures, by title."""
    found = {}
    for title, each in {"The winner": result, "The safe design": _safer(result)}.items():
        if each and each.best:
            searched = {key.lower(): levels for key, levels in each.factors.items()}
            terms = [
                (_phrase(key, value), key, describe(searched.get(key.lower(), ["fixed"])))
                for key, value in _terms(each).items()
            ]
            figures = [
                (_REAL, figure("pc", *bounds))
                if metric == "real_pc"
                else (name(metric), figure(metric, *bounds))
                for metric, _, *bounds in each.confirmed.itertuples()
            ]
            found[f"{title}: the terms to post"] = pd.DataFrame(
                terms, columns=["term", "key", "searched"]
            )
            found[f"{title} on {_crowds(each)}"] = pd.DataFrame(
                figures, columns=["figure", "mean [95% interval]"]
            )
    return found


def _on_the_winner(result: Optimum) -> Iterator[str]:
    terms, confirmed = [_phrase(*term) for term in _terms(result).items()], result.confirmed
    yield f"The winner has {digest.listed(terms, 12)}."
    cost, wage = (money(confirmed["mean"][metric]) for metric in _FIGURES[1:])
    yield (
        f"On {_crowds(result)} that the search had not met, its Pc is "
        f"{spoken('pc', *confirmed.loc['pc', 'mean':])}, for {cost} a task, and honest workers "
        f"earn {wage} an hour. It meets the goal even at the worse end of each 95% interval."
    )
    if result.on_the_pilot:
        yield result.on_the_pilot


def _next(result: Optimum, plugins: Plugins) -> Step:
    chosen, file = result, "best.toml"
    advice = "See the winner at work, round by round.", "run"
    if not result.best:
        file = "closest.toml"
        advice = "See what holds the closest design back; then widen the ranges or ask less.", "run"
    elif safer := _safer(result):
        chosen, file, advice = safer, "safe.toml", ("See the safe design at work.", "run")
    elif (
        result.strategic is not None
        and result.strategic["high"]["pc"] < result.confirmed["low"]["pc"]
    ):
        advice = "Workers who shirk would lower the winner's Pc. See what stops them.", "audit"
    return on_scenario(advice, Path(result.sweep.folder or "", file), chosen.settings, plugins)


def _sections(result: Optimum) -> Iterator[Section]:
    yield from (Section(title, table=table) for title, table in tables(result).items())
    reach = (
        "Bars and brackets are 95% intervals. Most designs were tried near the goal, so a search "
        "for another goal may beat this frontier there."
    )
    front = result.frontier
    tones: list[Any] = ["holds" if won else None for won in front["winner"]]
    rows = Section(
        "Its designs, cheapest first", table=_listing(result, front), row_tones=tones, folded=True
    )
    plots = [partial(frontier, result)]
    yield Section("The frontier", [reach], plots=plots, parts=[rows] if len(front) else [])
    if len(unproven := result.designs[result.designs["unproven"]]):
        why = (
            "Among many designs, some look good by luck. These failed on fresh crowds, or were "
            "too unlikely to pass, or to save enough, to be tried on them. Do not post them."
        )
        title = f"{count(len(unproven), 'unproven design')}"
        yield Section(title, [why], _listing(result, unproven), folded=True)
    yield from closing_sections(result.sweep)
    noun = "safe design" if _safer(result) else "winner" if result.best else "closest design"
    yield Section(f"The {noun}'s scenario", code=toml.dumps((_safer(result) or result).settings))


def _listing(result: Optimum, designs: pd.DataFrame) -> pd.DataFrame:
    table = pd.DataFrame(index=designs.index)
    for metric in _FIGURES:
        means = zip(designs[metric], designs[f"{metric}_half_width"], strict=True)
        table[name(metric)] = [figure(metric, m, m - reach, m + reach) for m, reach in means]
    return table.assign(
        runs=designs["runs"].astype(str) + designs["winner"].map({True: " (winner)", False: ""}),
        design=[
            ", ".join(map(_phrase, row, row.values(), strict=True))
            for row in designs[list(result.factors)].to_dict("records")
        ],
    )


def _terms(result: Optimum) -> dict[str, Any]:
    """What was varied, the main terms, and the requester's others that are not the usual."""
    settings = result.settings
    flat, idle = paths.flatten(settings), idle_keys.idle_keys(settings)
    usual = paths.flatten(Scenario().to_dict())
    if "buying" not in settings:
        flat.setdefault("task.workers", sum(group["count"] for group in settings["crowd"].values()))
    posted = {key: flat[key] for key in POSTED if key in flat} | {
        key: value
        for key, value in flat.items()
        if key.startswith(_ALSO_POSTED) and value != usual.get(key)
    }
    matters = {k: v for k, v in posted.items() if not idle.get(k, "").startswith(idle_keys.NOTHING)}
    return matters | {
        key: value for key, value in (result.best or {}).items() if key.lower() not in matters
    }


def _phrase(key: str, value: Any) -> str:
    text = as_text(value).removesuffix(".0")
    return POSTED[key].format(text) if key in POSTED else f"{key} = {text}"


def _safer(result: Optimum) -> Optimum | None:
    """The safe design, where it is not the winner."""
    return result.safe if result.safe and result.safe.best not in (None, result.best) else None


def _crowds(result: Optimum) -> str:
    return count(int(result.confirmed["runs"].iloc[0]), "fresh crowd")
