"""What a design is judged on, and what is asked of it."""

from collections.abc import Callable
from typing import Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator
from scipy.special import ndtr

from crowdabm.rules.arrays import Bools, Floats, Ints
from crowdabm.scenario.table import Table

FIGURES = ["pc", "cost_per_task", "honest_wage", "idle", "delay"]
"""`idle` is the share of rounds in which nobody would work. `delay` is 0 where time is endless."""
PC, COST, WAGE, IDLE, DELAY = range(5)
_BETTER = np.array([1, -1, 1, -1, -1])

MEDIAN_WAGE = 1.38
"""The median reservation wage per hour in Horton and Chilton (2010)."""
MOST_IDLE = 0.05
_TIMES = "delay", "wait", "backlog", "tasks"


class Goal(Table):
    target: float | None = Field(gt=0, le=1)
    budget: float | None = Field(gt=0)
    min_wage: float = Field(ge=0)
    deadline: float | None = Field(None, gt=0)

    @model_validator(mode="after")
    def _asks_something(self) -> Self:
        if self.target is None and self.budget is None:
            raise ValueError("give a target for Pc, or a budget per task")
        return self

    def objective(self, figures: Floats) -> Floats:
        """What to minimise. Costs count by their ratios."""
        if self.target is None:
            return -5 * figures[..., PC]
        return np.log(np.maximum(figures[..., COST], 1e-12))

    def shortfall(self, figures: Floats) -> Floats:
        """How far the limits are broken, in rough shares of the cost of mending them."""
        gaps = [figures[..., IDLE] - MOST_IDLE, 5 * ((self.target or 0) - figures[..., PC])]
        if self.min_wage:
            gaps.append(np.log(self.min_wage / np.maximum(figures[..., WAGE], 1e-12)))
        if self.budget:
            gaps.append(np.log(np.maximum(figures[..., COST], 1e-12) / self.budget))
        if self.deadline:
            gaps.append(np.log(np.maximum(figures[..., DELAY], 1e-12) / self.deadline))
        return np.nan_to_num(np.maximum(gaps, 0), nan=100).sum(axis=0)

    def is_met(self, figures: Floats, errors: Floats | float = 0.0) -> Bools:
        """With every figure better by its `errors`."""
        return self.shortfall(hopeful(figures, errors)) == 0

    def chance(self, figures: Floats, doubt: Floats) -> Floats:
        """That the limits are met, where each figure is normal with its `doubt` as deviation."""
        asked = np.array([self.target, self.budget, self.min_wage, MOST_IDLE, self.deadline], float)
        limits = np.where(asked > 0, asked, -_BETTER * np.inf)
        room = np.where(np.isinf(limits), np.inf, _BETTER * (figures - limits))
        with np.errstate(divide="ignore", invalid="ignore"):
            each = np.where(doubt > 0, ndtr(room / doubt), room >= 0)
        return np.nan_to_num(each).prod(axis=-1)

    def allowing_for(self, reach: Callable[[Floats], Floats]) -> Goal:
        """With the least target that still holds when Pc is lower by its `reach`."""
        assert self.target
        pc = np.linspace(self.target, 1, 2001)
        return self.model_copy(
            update={"target": float(pc[pc - reach(pc) >= self.target].min(initial=1.0))}
        )

    @property
    def floor(self) -> Goal:
        """The limits that hold whatever is asked."""
        return self.model_copy(update={"target": None, "budget": None})

    def __str__(self) -> str:
        within = f" for at most ${self.budget:g} a task" if self.budget else ""
        within += f", finishing a task in {self.deadline:g} rounds" if self.deadline else ""
        aim = (
            f"The cheapest design with a Pc of at least {100 * self.target:g}%"
            if self.target
            else "The best Pc"
        )
        return f"{aim}{within}, paying honest workers at least ${self.min_wage:g} an hour"


def hopeful(figures: Floats, errors: Floats | float) -> Floats:
    return figures + _BETTER * errors


def figures_of(runs: pd.DataFrame, warmup: int, rounds: Floats) -> Floats:
    """(runs, FIGURES). A run that failed has none, and one without work has only `idle`."""
    idle = runs["rounds_idle"] / (rounds - warmup)
    figures = np.column_stack([runs.reindex(columns=FIGURES[:IDLE]), idle, delay_of(runs)])
    return np.where(np.isfinite(figures), figures, np.nan)


def delay_of(runs: pd.DataFrame) -> pd.Series:
    """Tasks that were never finished count too: by Little's law, they wait backlog/tasks rounds."""
    delay, wait, backlog, tasks = (runs.reindex(columns=[name])[name] for name in _TIMES)
    return (delay + (backlog / tasks - wait).clip(lower=0)).where(backlog.notna(), 0.0)


def frontier(figures: Floats, allowed: Bools) -> Ints:
    """The places of the allowed designs that none beats in both cost and Pc, cheapest first."""
    places = np.flatnonzero(allowed)
    places = places[np.lexsort((-figures[places, PC], figures[places, COST]))]
    pc = figures[places, PC]
    return places[pc > np.maximum.accumulate(np.r_[-1, pc])[:-1]]
