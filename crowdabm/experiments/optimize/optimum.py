"""The cheapest design that reaches a Pc, or the best Pc for a budget."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field

from crowdabm.errors import InputError
from crowdabm.experiments import designs, factors as factor
from crowdabm.experiments.execution import store
from crowdabm.experiments.execution.runner import Runner, save_tables
from crowdabm.experiments.hold import FIRST_REPLICATE
from crowdabm.experiments.optimize import goals
from crowdabm.experiments.optimize.goals import FIGURES, MEDIAN_WAGE, MOST_IDLE, Goal
from crowdabm.experiments.optimize.proposer import Space
from crowdabm.experiments.optimize.search import Candidate, Search
from crowdabm.experiments.sweep import warn_of_failures
from crowdabm.experiments.sweep_result import Sweep
from crowdabm.results import files
from crowdabm.results.display import Displayed, count
from crowdabm.results.intervals import half_width, over_runs
from crowdabm.scenario import toml
from crowdabm.scenario.schema import Scenario, checked
from crowdabm.scenario.table import Table

FRONTIER_RUNS, STRATEGIC_RUNS = 8, 20
MOST_LEVELS = 10_000
_BOUNDS = ["runs", "mean", "low", "high"]


class _SearchPlan(Table):
    trials: int | None = Field(ge=1, le=2000)
    replicates: int = Field(ge=2, le=10_000)
    confirm: int = Field(ge=2, le=10_000)


@dataclass(eq=False, repr=False)
class Optimum(Displayed):
    goal: Goal
    factors: dict[str, factor.Factor]
    best: dict[str, Any] | None
    """The winner's levels, or None if nothing met the goal."""
    settings: dict[str, Any]
    """The winner's scenario as plain tables, or failing a winner the closest design's."""
    confirmed: pd.DataFrame
    """The winner's figures on fresh seeds: `runs`, `mean`, `low` and `high`. For a market fitted
    to a pilot, `real_pc` is Pc with an interval that counts the pilot's own uncertainty too."""
    designs: pd.DataFrame
    """Every design that was tried, with its means in the search, cheapest first."""
    sweep: Sweep
    safe: Optimum | None = None
    """For a market fitted to a pilot: the search for a design whose `real_pc` meets the target."""
    strategic: pd.DataFrame | None = None
    """The winner's `pc` and `shirking`, with its honest groups made strategic."""

    @classmethod
    def load(cls, folder: str | Path) -> Optimum:
        """A finished search, from its folder. Users' own code is needed only for `scenario`."""
        study, outcome = Sweep.load(folder), store.read_manifest(Path(folder)).get("outcome")
        if not (outcome and study.finished):
            raise InputError(f"{folder}: holds no search's outcome; run the search to its end")
        levels = study.runs[study.factors]
        text, whole = levels.select_dtypes(exclude="number"), levels.select_dtypes("integer")
        table = files.read_csv(Path(folder, "designs.csv"), text, [*whole, "runs", "fresh_runs"])
        return cls._of(outcome, table, study)

    @classmethod
    def _of(cls, outcome: dict[str, Any], table: pd.DataFrame, study: Sweep) -> Optimum:
        """From the plain values that the folder's manifest keeps."""
        confirmed, strategic = (
            pd.DataFrame.from_dict(outcome.get(name, {}), "index", columns=_BOUNDS).rename_axis(
                "metric"
            )
            for name in ("confirmed", "strategic")
        )
        return cls(
            Goal.from_dict(outcome["goal"]),
            factor.parse(outcome["factors"], pairs_are_ranges=False),
            *(outcome["best"], outcome["settings"], confirmed, table, study),
            safe=cls._of(outcome["safe"], table, study) if "safe" in outcome else None,
            strategic=strategic if len(strategic) else None,
        )

    @cached_property
    def scenario(self) -> Scenario | None:
        """The winner, ready to run."""
        return Scenario.from_dict(self.settings) if self.best else None

    @property
    def frontier(self) -> pd.DataFrame:
        """The designs within the floor and any deadline that no other beats in both cost and Pc.

        The winner is one. A design that looks better, but was not confirmed, is `unproven` instead.
        """
        return self.designs[self.designs["on_frontier"]]

    @property
    def notes(self) -> list[str]:
        return list(
            filter(None, [self.on_shirking, self.on_the_pilot, self.excuse, *self.sweep.notes])
        )

    @property
    def on_shirking(self) -> str | None:
        if self.strategic is None:
            return None
        _, pc, low, high = self.strategic.loc["pc"]
        return (
            f"If the honest workers may shirk, {self.strategic['mean']['shirking']:.0%} of them "
            f"do, and the winner's Pc is {pc:.1%} [{low:.1%}, {high:.1%}]. To search on such a "
            'crowd, set its kind = "strategic".'
        )

    @property
    def on_the_pilot(self) -> str | None:
        if not self.safe:
            return None
        _, _, low, high = self.confirmed.loc["real_pc"]
        doubt = (
            f"The market is fitted to a pilot. Counting the pilot's own uncertainty, the winner's "
            f"real Pc lies from {low:.1%} to {high:.1%}."
        )
        if self.safe.best is None:
            return f"{doubt} No design tried is safe against that; widen the ranges or the pilot."
        if self.safe.best == self.best:
            return f"{doubt} So it is safe against that."
        cost, levels = self.safe.confirmed["mean"]["cost_per_task"], self.safe.best
        return f"{doubt} The safe design is {designs.name_cell(levels)}, at ${cost:.4g} a task."

    @property
    def excuse(self) -> str | None:
        """Why there is no winner."""
        tried = count(len(self.designs), "design")
        return None if self.best else f"None of the {tried} tried {self._shortcoming()}."

    def _shortcoming(self) -> str:
        table, goal = self.designs, self.goal
        fair, wage = table[table["pays_floor"]], f"${goal.min_wage:g} an hour"
        affordable = fair[fair["cost_per_task"] <= (goal.budget or np.inf)]
        if table["idle"].isna().all():
            return "could be run"
        if table["idle"].min() > MOST_IDLE:
            return "keeps the market working: workers leave"
        if goal.deadline and not (table["delay"] <= goal.deadline).any():
            return f"meets the deadline; the quickest takes {table['delay'].min():.3g} rounds"
        if fair.empty and goal.deadline:
            return f"meets the deadline and pays honest workers {wage}"
        if fair.empty:
            most = table["honest_wage"].max()
            paid = "no such pay is known" if np.isnan(most) else f"the most is ${most:.3g}"
            return f"keeps honest workers at {wage} or more; {paid}"
        if affordable.empty:
            least = fair["cost_per_task"].min()
            return f"pays the floor within the budget; the cheapest costs ${least:.4g} a task"
        closest = affordable.loc[affordable["pc"].idxmax()]
        failure = (
            f"reaches a Pc of {100 * goal.target:g}%" if goal.target else "keeps to the limits"
        )
        fresh = " with 95% confidence on fresh seeds" if table["fresh_runs"].any() else ""
        levels = ", ".join(f"{key} = {closest[key]}" for key in self.factors)
        return f"{failure}{fresh}. The closest had Pc {closest['pc']:.1%}, with {levels}"

    def _overview(self) -> tuple[str, pd.DataFrame]:
        if self.best is None:
            return f"{self.goal}: none found", self.frontier[[*self.factors, *FIGURES[:3]]]
        return f"{self.goal}: {designs.name_cell(self.best)}", self.confirmed.reset_index()


def optimize(
    scenario: Scenario | None,
    factors: Mapping[str, Any],
    *,
    target: float | None = None,
    budget: float | None = None,
    min_wage: float = MEDIAN_WAGE,
    deadline: float | None = None,
    trials: int | None = None,
    replicates: int = 30,
    confirm: int = 1000,
    **running: Any,
) -> Optimum:
    """Find the least cost per task at which Pc reaches `target`, or the best Pc within `budget`.

    `factors` maps dotted keys to (low, high) tuples or lists of levels. Honest workers' mean
    hourly pay must reach `min_wage`, and a task's mean time to finish must be within `deadline`
    rounds. The search tries `trials` designs (default: a fifth of the
    space, but 60 to 240) with up to `replicates` runs each, and the winner's 95% intervals on
    up to `confirm` fresh seeds all meet the goal. `on_progress` counts designs.
    The rest is as in `sweep`.
    """
    asked = {"target": target, "budget": budget, "min_wage": min_wage}
    goal = Goal.from_dict(asked | ({} if deadline is None else {"deadline": deadline}))
    plan = _SearchPlan.from_dict({"trials": trials, "replicates": replicates, "confirm": confirm})
    scenario, parsed = checked(scenario), factor.parse(factors or {}, pairs_are_ranges=True)
    if not parsed:
        raise InputError("name a key to vary, with a range such as task.workers=5:50")
    if long := [key for key, levels in parsed.items() if len(levels) > MOST_LEVELS]:
        raise InputError(f"{long[0]}: has over {MOST_LEVELS:,} levels; give a range instead")
    has_hours = scenario.labour and scenario.labour.hours
    if goal.deadline and not (has_hours or "labour.hours" in map(str.lower, parsed)):
        raise InputError("deadline: needs labour.hours, without which no task waits")
    space, report = Space(parsed), running.pop("on_progress", None)
    trials = min(space.size, plan.trials or min(max(space.size // 5, 60), 240))
    question = {
        "the purpose": "optimize",
        "the ranges": {key: factor.describe(values) for key, values in parsed.items()},
        **goal.model_dump(exclude_unset=True),
        **plan.model_dump(),
    }
    lean = scenario if scenario.metrics else scenario.replace({"requester.compare": []})
    with Runner(lean, list(parsed), question, **running) as runner:
        _check_levels(runner, space, parsed)
        search = Search(runner, space, goal, plan.replicates)
        _explore(search, trials, report)
        if not search.candidates:
            raise InputError("the ranges hold next to no valid scenario; narrow them")
        search.firm_up_frontier(min(FRONTIER_RUNS, plan.replicates))
        winner = search.confirm(plan.confirm)
        outcome = _outcome(search, winner, scenario, parsed)
        if winner and goal.target and (pilot := scenario.pilot):
            questions = winner.cell.applied_to(lean).task.questions
            search.aim_at(goal.allowing_for(lambda pc: pilot.reach(pc, questions)))
            _explore(search, min(space.size, len(search.candidates) + trials // 3), report)
            outcome["safe"] = _outcome(search, search.confirm(plan.confirm), scenario, parsed)
        if winner:
            with suppress(InputError):  # a schedule may hold a group to its kind
                outcome["strategic"] = _if_strategic(runner, winner.cell, plan.confirm)
        table = _designs_table(search, goal, list(parsed), winner, plan.replicates)
        result = Optimum._of(outcome, table, runner.result())
        if folder := result.sweep.folder:
            _save(result, folder)
            runner.ledger.save_manifest(outcome=outcome)
    warn_of_failures(result.sweep)
    return result


def _if_strategic(runner: Runner, winner: designs.Cell, most: int) -> dict[str, Any]:
    groups = winner.applied_to(runner.scenario).crowd.items()
    if not (kinds := {f"crowd.{n}.kind": "strategic" for n, g in groups if g.kind == "honest"}):
        return {}
    cell, count = runner.cell(winner.changes | kinds), np.array([min(most, STRATEGIC_RUNS)])
    runs = runner.try_out([cell], count, FIRST_REPLICATE).reindex(columns=["pc", "shirking"])
    return _bounds(runs) if runs.count().all() else {}


def _check_levels(runner: Runner, space: Space, parsed: dict[str, factor.Factor]) -> None:
    """Each listed level and each end of a range must be valid with some levels of the others."""
    rng = np.random.default_rng(0)
    corners = space.anywhere(rng, 32) * 2 // space.sizes * (space.sizes - 1)
    settings = np.vstack([corners, space.anywhere(rng, 32)])
    for axis, (size, given) in enumerate(zip(space.sizes, parsed.values(), strict=True)):
        for level in (0, size - 1) if isinstance(given, factor.Range) else range(size):
            settings[:, axis], others = level, settings[:, axis].copy()
            for point in settings[:-1]:
                with suppress(InputError):
                    runner.cell(space.changes(tuple(point)))
                    break
            else:
                runner.cell(space.changes(tuple(settings[-1])))
            settings[:, axis] = others


def _explore(search: Search, trials: int, report: Callable[[int, int], object] | None) -> None:
    while len(search.candidates) < trials and len(search.tried) < 5 * trials + 200:
        if not search.explore(trials - len(search.candidates)):
            break
        if report:
            report(len(search.candidates), trials)


def _outcome(
    search: Search, winner: Candidate | None, scenario: Scenario, factors: dict[str, factor.Factor]
) -> dict[str, Any]:
    """What an `Optimum` is made from."""
    closest = min(
        search.candidates, key=lambda c: (search.goal.shortfall(c.mean), -c.mean[goals.PC])
    )
    market = scenario.replace((winner or closest).cell.changes)
    confirmed = _bounds(search.fresh_runs(winner)) if winner else {}
    if winner and market.pilot:
        runs, pc, low, _ = confirmed["pc"]
        reach = float(np.hypot(pc - low, market.pilot.reach(pc, market.task.questions)))
        confirmed["real_pc"] = [runs, pc, pc - reach, min(pc + reach, 1.0)]
    return {
        "goal": search.goal.model_dump(),
        "factors": {
            key: f"{levels.low}:{levels.high}" if isinstance(levels, factor.Range) else levels
            for key, levels in factors.items()
        },
        "best": winner and winner.cell.changes,
        "settings": market.to_dict(),
        "confirmed": confirmed,
    }


def _bounds(runs: pd.DataFrame) -> dict[str, Any]:
    """By figure, the `_BOUNDS` of its mean."""
    table = over_runs(runs, np.zeros(len(runs), int))
    table.loc[table["metric"] == "pc", "high"] = table["high"].clip(upper=1)
    return {metric: rest for metric, *rest in table[["metric", *_BOUNDS]].itertuples(index=False)}


def _designs_table(
    search: Search, goal: Goal, keys: list[str], winner: Candidate | None, replicates: int
) -> pd.DataFrame:
    """A finalist's means include its fresh runs, and the winner's are of those alone."""
    candidates = search.candidates
    every = [c.fresh if c is winner else np.vstack([c.searched, c.fresh]) for c in candidates]
    means, runs = np.array([f.mean(axis=0) for f in every]), np.array([len(f) for f in every])
    reach = half_width(np.array([f.std(axis=0, ddof=1) for f in every]), runs[:, None])
    won, pays_floor = np.array([c is winner for c in candidates]), goal.floor.is_met(means)
    to_beat = goal.objective(means[won]).min(initial=np.inf)
    unproven = goal.is_met(means) & (goal.objective(means) <= to_beat) & ~won
    is_firm = pays_floor & ~unproven & (runs >= min(FRONTIER_RUNS, replicates))
    columns = {
        "runs": runs,
        "fresh_runs": [len(c.fresh) for c in candidates],
        **dict(zip(FIGURES, means.T, strict=True)),
        **{f"{name}_half_width": reach[:, place] for place, name in enumerate(FIGURES[:3])},
        "pays_floor": pays_floor,
        "unproven": unproven,
        "on_frontier": np.isin(np.arange(len(won)), goals.frontier(means, is_firm | won)),
        "winner": won,
    }
    table = designs.levels_table(keys, [c.cell.levels for c in candidates]).assign(**columns)
    table = table if table["delay"].ne(0).any() else table.drop(columns="delay")
    return table.sort_values("cost_per_task", kind="stable", ignore_index=True)


def _save(result: Optimum, folder: Path) -> None:
    save_tables(folder, designs=result.designs)
    saved = {"best" if result.best else "closest": result}
    saved |= {"safe": result.safe} if result.safe and result.safe.best else {}
    with files.staged(folder, "best.toml") as scratch:
        for name, found in saved.items():
            heading = found.goal if found.best else "The design that came closest to the goal"
            text = f"# {heading}.\n{toml.dumps(found.settings)}"
            (scratch / f"{name}.toml").write_text(text, encoding="utf-8")
