"""The runs behind the page. What would take minutes is refused before it starts."""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from crowdabm.errors import InputError
from crowdabm.experiments import factors
from crowdabm.experiments.sweep import sweep as run_sweep
from crowdabm.experiments.sweep_result import Sweep
from crowdabm.market.model import CrowdMarket
from crowdabm.market.replicates import usual_count
from crowdabm.market.run import run as run_market
from crowdabm.results.display import count
from crowdabm.results.notes import planned_tasks
from crowdabm.results.result import Result
from crowdabm.scenario.limits import stretches
from crowdabm.scenario.schema import Scenario
from crowdabm.ui.dashboard import typed
from crowdabm.ui.dashboard.chores import Progress

SECONDS = 60
"""The most that a job may be expected to take. One that takes twice as long is stopped."""
MAX_WORKERS, MAX_RESPONSES, MAX_HISTORY = 200_000, 50_000_000, 2_000_000
"""A round cannot be stopped halfway, and results are kept in memory."""
MAX_LEVELS, MAX_REPLICATES = 100, 1000
STRETCHES = 200
SIDE, PINNED, CURRENT = "setting", "pinned", "current"


def run(scenario: Scenario, progress: Progress) -> Result:
    crowds = usual_count(scenario)
    report = _afford([scenario], crowds + (crowds > 1), progress)
    return run_market(scenario, replicates=crowds, on_progress=report)


def replicate(scenario: Scenario, replicates: int, progress: Progress) -> Sweep:
    """One side of a comparison. Sides with one seed are paired, replicate by replicate."""
    report = _afford([scenario], replicates, progress, parts=2)
    return run_sweep(
        scenario.replace({"history": False}),
        None,
        replicates,
        keep_rounds=True,
        jobs=1,
        on_progress=report,
    )


def sweep(scenario: Scenario, key: str, values: str, replicates: int, progress: Progress) -> Sweep:
    """`values` is a list, or LOW:HIGH:STEP."""
    is_range = ":" in values
    given = [typed.one(end) for end in values.split(":")] if is_range else typed.several(values)
    typed.check(key, given)
    design = {key: ":".join(map(str, given)) if is_range else given or []}
    levels = factors.parse(design, pairs_are_ranges=False)[key]
    if isinstance(levels, factors.Range):
        raise InputError(f"{key}: a range needs a step, as in LOW:HIGH:STEP")
    if len(levels) > MAX_LEVELS:
        raise _too_much(f"This makes {len(levels):,} values, and the limit here is {MAX_LEVELS}")
    report = _afford([scenario.replace({key: level}) for level in levels], replicates, progress)
    return run_sweep(
        scenario.replace({"history": False}), design, replicates, jobs=1, on_progress=report
    )


def paired(pinned: Sweep, current: Sweep) -> tuple[Sweep, Sweep]:
    """Both sides as one sweep, and as another in which the round is a factor too."""
    sides = {PINNED: pinned, CURRENT: current}
    for name, side in sides.items():
        if len(side.failures) or "pc" not in side.metrics:
            raise InputError(f"The {name} settings cannot be compared. {' '.join(side.notes)}")
    runs = _stacked({name: side.runs for name, side in sides.items()})
    plans = {name: planned_tasks(side.settings) for name, side in sides.items()}
    runs["tasks_planned"] = runs[SIDE].map(plans)  # so that the report says when few get done
    rounds = _stacked({name: side.rounds for name, side in sides.items()})
    stretch = math.ceil(rounds["round"].max() / STRETCHES)
    rounds["round"] = (rounds["round"].astype(int) - 1) // stretch * stretch + 1
    groups = rounds.groupby(["round", SIDE, "replicate"], sort=False)
    rounds = groups.mean(numeric_only=True).copy().assign(rounds_run=groups.size()).reset_index()
    return (
        replace(current, runs=runs, factors=[SIDE]),
        replace(current, runs=rounds, factors=["round", SIDE]),
    )


def suggest(scenario: Scenario, key: str, now: Any, words: Sequence[str]) -> str:
    """Values worth sweeping: the key's words, or numbers around its own, where they are valid."""
    if key == "payment.threshold":
        return "0.1:0.9:0.1"
    if isinstance(now, dict):
        now = now.get("mean", now.get("median", now.get("high", 1.0)))
    if words or isinstance(now, str):
        candidates: Sequence[Any] = words or [now]
    elif isinstance(now, int):
        candidates = [round((now or 2) * share) for share in (0, 1 / 3, 2 / 3, 1, 1.5, 2)]
    else:
        shares = (0.5, 0.75, 0.9, 1, 1.1, 1.25, 1.5)
        candidates = [float(f"{(now or 0.2) * share:.3g}") for share in shares]
    valid = []
    for candidate in dict.fromkeys(candidates):
        with suppress(InputError):
            scenario.replace({key: candidate})
            valid.append(str(candidate))
    return ", ".join(valid)


def saved(root: Path) -> list[str]:
    """The results in outputs/, the newest first, and then scenario files."""
    marks = (f"outputs/{depth}/*.{kind}" for depth in ("*", "*/*") for kind in ("csv", "html"))
    found = [file for mark in marks for file in root.glob(mark)]
    folders = [file.parent for file in sorted(found, key=lambda file: -file.lstat().st_mtime)]
    files = sorted({*root.glob("*.toml"), *root.glob("scenarios/*.toml")})
    listed = [*folders, *(file for file in files if file.name != "pyproject.toml")]
    return list(dict.fromkeys(str(path.relative_to(root)) for path in listed))


def warm_up(scenario: Scenario) -> None:
    """Load the kernels while the user opens a browser. The page reports any fault."""
    with suppress(Exception):
        _seconds(scenario)


def _stacked(sides: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """The copy joins the columns into blocks, without which pandas warns of a wide table."""
    return pd.concat(sides, names=[SIDE]).copy().reset_index(SIDE).reset_index(drop=True)


def _afford(
    scenarios: list[Scenario], replicates: int, progress: Progress, parts: int = 1
) -> Callable[[int, int], None]:
    """Refuse a job of `parts` such parts if it is too long, or give the function that times it."""
    allowed, expected = SECONDS / parts, 0.0
    for scenario in scenarios:
        progress(0)
        seconds = replicates * _seconds(scenario)
        if seconds > allowed / len(scenarios):  # the trial may have had kernels to compile
            seconds = replicates * _seconds(scenario)
        if (expected := expected + seconds) > allowed:
            minutes = count(math.ceil(expected * parts / 60), "minute")
            raise _too_much(f"This would take {minutes} or more")
    deadline = time.monotonic() + 2 * SECONDS

    def report(done: int, total: int) -> None:
        if done < total and time.monotonic() > deadline:
            raise _too_much(f"Stopped after {2 * SECONDS} seconds")
        progress(done / total)

    return report


def _seconds(scenario: Scenario) -> float:
    """What a run would take, going by its first rounds."""
    _check_size(scenario)
    start = time.thread_time()
    model = CrowdMarket(scenario, scenario.seed)
    opened, paces = time.thread_time(), list[float]()
    while model.running and len(paces) < 3 and sum(paces[1:]) < 0.2:
        before = time.thread_time()
        model.step()
        paces.append(time.thread_time() - before)
    rounds = scenario.rounds if model.running else model.round
    if (budget := scenario.requester.budget) and (cost := model.figures.get("cost")):
        rounds = min(rounds, math.ceil(budget / cost))
    return opened - start + rounds * min(paces)


def _check_size(scenario: Scenario) -> None:
    for _, stage, most, mean, ever in stretches(scenario.stages()):
        for what, size, limit in [
            ("workers", ever, MAX_WORKERS),
            ("responses a round", stage.sheets(most) * stage.task.length, MAX_RESPONSES),
            ("rows of history", stage.history * mean * stage.rounds, MAX_HISTORY),
        ]:
            if size > limit:
                raise _too_much(f"This makes {size:,} {what}, and the limit here is {limit:,}")


def _too_much(reason: str) -> InputError:
    return InputError(
        f"{reason}. Ask for less, or download the scenario for “crowdabm run” or “crowdabm sweep” "
        "and open the result here."
    )
