"""The search for a design: propose, screen, race the contenders, and confirm on fresh seeds."""

from dataclasses import dataclass, field
from functools import partial

import numpy as np

from crowdabm.errors import InputError
from crowdabm.experiments.designs import Cell
from crowdabm.experiments.execution.runner import Runner, replicated
from crowdabm.experiments.optimize import goals
from crowdabm.experiments.optimize.goals import COST, FIGURES, IDLE, PC, WAGE, Goal
from crowdabm.experiments.optimize.proposer import RANDOM_TRIALS, Point, Proposer, Space
from crowdabm.results.intervals import half_width
from crowdabm.rules.arrays import Bools, Floats, Ints

SCREEN = 2
"""Runs that every design gets."""
FRESH = 1_000_000
"""The first replicate that confirms. The search uses none from here on."""
DOUBT = 2.5
"""Standard errors within which a design keeps its chance."""
SPACING = 0.05
"""While exploring, designs keep this far apart, as a share of a range."""
MARGINS = (-1.5, -1, -0.5, 0, 0, 0.5, 0.5, 1, 1.5, 2, 3)
"""Standard errors by which each finalist in turn must be expected to clear the limits."""
CAUTION = 1.5 * (np.arange(len(FIGURES)) == WAGE)
"""Added to each margin, since the wage must clear its floor with its whole interval."""


@dataclass(eq=False)
class Candidate:
    cell: Cell
    number: int
    point: Point
    searched: Floats = field(default_factory=partial(np.empty, (0, len(FIGURES))))
    """(runs, FIGURES)"""
    fresh: Floats = field(default_factory=partial(np.empty, (0, len(FIGURES))))
    mean: Floats = field(init=False)
    deviation: Floats = field(init=False)


class Search:
    def __init__(self, runner: Runner, space: Space, goal: Goal, replicates: int) -> None:
        self._runner, self._space, self._goal, self._replicates = runner, space, goal, replicates
        self._proposer = Proposer(space, runner.scenario.seed)
        self._rng = np.random.default_rng([runner.scenario.seed, 1])
        self._by_cell: dict[str, Candidate] = {}
        self._bias = np.zeros(len(FIGURES))
        self.tried: dict[Point, Candidate | None] = {}
        """None where the levels make no valid scenario together."""

    @property
    def candidates(self) -> list[Candidate]:
        """The designs that have been run."""
        return [c for c in self._by_cell.values() if len(c.searched)]

    def explore(self, most: int) -> bool:
        """Try a generation of up to `most` designs. Returns whether there were any to try.

        Half of it aims at the goal. One aims at another Pc, so that the frontier is searched too.
        """
        before, aims = len(self.tried), []
        pc = [c.mean[PC] for c in self.candidates if c.mean[PC] > 0]
        if before >= RANDOM_TRIALS and pc:
            elsewhere = {"target": self._rng.uniform(min(pc), max(pc)), "budget": None}
            aims = [*[self._goal] * 4, self._goal.model_copy(update=elsewhere)]
        for slot in range(min(most, 8)):
            point = self._predict(aims[slot], 1, SPACING) if slot < len(aims) else None
            self._enter(point or self._proposer.ask(self.tried))
        self._screen()
        self._race(2, margin=0)
        self._proposer.tell(self._judge)
        return len(self.tried) > before

    def firm_up_frontier(self, enough: int) -> None:
        """Designs are on the frontier by luck, too. Give a spread of them more runs."""
        for _ in range(2):
            means, _, runs = self.estimates()
            places = goals.frontier(means, self._goal.floor.is_met(means))
            places = places[np.linspace(0, len(places) - 1, min(len(places), 10), dtype=int)]
            self._run({self.candidates[n]: enough for n in places if runs[n] < enough})

    def confirm(self, most: int) -> Candidate | None:
        """The first finalist to meet the goal on fresh seeds, and on all of its seeds together.

        One that fails shows how far the search's seeds flattered it and its rivals.
        """
        gaps: list[Floats] = []
        for margin in MARGINS:
            for _ in range(2 if self._space.is_fine else 0):  # trim to the limits as they now look
                for spare in (0, 0.5, 1):
                    self._enter(self._predict(self._goal, margin + spare, spacing=0))
                self._screen()
                self._race(1, margin)
            for _ in range(2 if gaps else 10):
                self._race(3, margin)
            if (finalist := self._finalist(margin)) is None or self._holds(finalist, most):
                return finalist
            overall = np.vstack([finalist.searched, finalist.fresh]).mean(axis=0)
            gaps.append(np.nan_to_num(overall - finalist.mean))
            self._bias = np.mean(gaps, axis=0)
        return None

    def estimates(self) -> tuple[Floats, Floats, Ints]:
        """Each design's means, their standard errors and its runs. Few runs borrow their spread."""
        shape, candidates = (-1, len(FIGURES)), self.candidates
        means = np.reshape([c.mean for c in candidates], shape)
        runs = np.array([len(c.searched) for c in candidates], int)
        scale = np.abs(means) + 1e-12
        scale[:, PC] = np.sqrt(means[:, PC] * (1 - means[:, PC])) + 1e-12
        own = np.nan_to_num(np.reshape([c.deviation for c in candidates], shape) / scale) ** 2
        freedom = runs[:, None] - 1
        usual = (own * freedom).sum(axis=0) / max(freedom.sum(), 1)
        variance = (own * freedom + 4 * usual) / (freedom + 4)
        return (
            means / self._luck()[runs - 1] + self._bias,
            scale * np.sqrt(variance / runs[:, None]),
            runs,
        )

    def _finalist(self, margin: float) -> Candidate | None:
        """The best design that clears the limits by the margin, or else the nearest to doing so."""
        means, errors, runs = self.estimates()
        has_chance = self._goal.is_met(means, DOUBT * errors) | self._goal.is_met(
            means - self._bias
        )
        places = np.flatnonzero(has_chance & (runs >= min(8, self._replicates)) & ~self._rejected())
        if not len(places):
            return None
        shortfall = self._goal.shortfall(goals.hopeful(means, -(margin + CAUTION) * errors))
        order = np.lexsort((self._goal.objective(means)[places], shortfall[places]))
        return self.candidates[places[order[0]]]

    def _holds(self, finalist: Candidate, most: int) -> bool:
        runs = min(20, most)
        while True:
            (finalist.fresh,) = self._measure({finalist: runs}, FRESH)
            mean = finalist.fresh.mean(axis=0)
            reach = half_width(np.nan_to_num(finalist.fresh.std(axis=0, ddof=1)), runs)
            is_clear = self._goal.is_met(mean, 1.5 * reach) == self._goal.is_met(mean, -1.5 * reach)
            if is_clear or runs == most:
                overall = np.vstack([finalist.searched, finalist.fresh]).mean(axis=0)
                is_fair = self._goal.is_met(mean, -reach * (CAUTION > 0))
                return bool(is_fair and self._goal.is_met(overall))
            runs = min(2 * runs, most)

    def _enter(self, point: Point | None) -> None:
        if point is None:
            return
        try:
            cell = self._runner.cell(self._space.changes(point))
        except InputError:
            self.tried[point] = None
            return
        number = int(self._runner.enrol([cell])[0])
        self.tried[point] = self._by_cell.setdefault(cell.id, Candidate(cell, number, point))

    def _run(self, wanted: dict[Candidate, int]) -> None:
        for candidate, figures in zip(wanted, self._measure(wanted, 0), strict=True):
            candidate.searched = figures
            candidate.mean, candidate.deviation = figures.mean(axis=0), figures.std(axis=0, ddof=1)

    def _measure(self, wanted: dict[Candidate, int], first: int) -> list[Floats]:
        if not wanted:
            return []
        counts = np.array(list(wanted.values()))
        runs = replicated(np.array([c.number for c in wanted]), counts) + np.array([0, first])
        rounds = np.repeat([c.cell.rounds for c in wanted], counts)
        figures = goals.figures_of(self._runner.measure(runs), self._runner.warmup, rounds)
        return np.split(figures, counts.cumsum()[:-1])

    def _screen(self) -> None:
        self._run({c: SCREEN for c in self._by_cell.values() if not len(c.searched)})

    def _race(self, width: int, margin: float) -> None:
        """Give more runs to the most promising designs that may yet win."""
        means, errors, runs = self.estimates()
        is_done, final_errors = runs >= self._replicates, self._final_errors()
        is_safe = is_done & self._goal.is_met(means, -max(margin, 1) * errors) & ~self._rejected()
        to_beat = self._goal.objective(means[is_safe]).min(initial=np.inf)
        may_win = self._goal.objective(goals.hopeful(means, DOUBT * errors)) < to_beat
        places = np.flatnonzero(may_win & self._goal.is_met(means, DOUBT * errors) & ~is_done)
        loss = self._loss(self._goal, goals.hopeful(means, -(margin + CAUTION) * final_errors))
        chosen = places[np.argsort(loss[places], kind="stable")[:width]]
        self._run({self.candidates[n]: min(4 * runs[n], self._replicates) for n in chosen})

    def _final_errors(self) -> Floats:
        """The standard errors that the designs would have after all of their runs."""
        _, errors, runs = self.estimates()
        return np.nan_to_num(errors) * np.sqrt(runs / self._replicates)[:, None]

    def _luck(self) -> Floats:
        """By what factor the first n shared seeds flatter a design, as those run further show."""
        steps = np.zeros((self._replicates, len(FIGURES)))
        counts = np.ones_like(steps)
        for figures in (c.searched for c in self.candidates if len(c.searched) > SCREEN):
            so_far = figures.cumsum(axis=0) / np.arange(1, len(figures) + 1)[:, None]
            if (so_far[:, :IDLE] > 0).all():
                steps[: len(figures) - 1, :IDLE] -= np.diff(np.log(so_far[:, :IDLE]), axis=0)
                counts[: len(figures) - 1] += 1
        return np.exp((steps / counts)[::-1].cumsum(axis=0)[::-1])

    def _rejected(self) -> Bools:
        return np.array([len(c.fresh) > 0 for c in self.candidates], bool)

    def _predict(self, aim: Goal, margin: float, spacing: float) -> Point | None:
        """Cost and wage are fitted as logarithms, in which they are nearly planes."""
        means, _, runs = self.estimates()
        if not (known := np.isfinite(means[:, COST])).any():
            return None
        spare = (margin + CAUTION) * self._final_errors()[known][
            self._loss(aim, means[known]).argmin()
        ]

        def loss(fitted: Floats) -> Floats:
            figures = fitted.copy()
            figures[:, [COST, WAGE]] = np.exp(fitted[:, [COST, WAGE]].clip(max=100))
            return self._loss(aim, goals.hopeful(figures, -spare))

        fitted = np.nan_to_num(means[known])
        money = fitted[:, [COST, WAGE]]
        fitted[:, [COST, WAGE]] = np.log(np.maximum(money, 1e-4 * money.max(axis=0) + 1e-12))
        points = np.array([c.point for c in self.candidates])[known]
        return self._proposer.predict(points, fitted, runs[known], loss, self.tried, spacing)

    def _judge(self, point: Point) -> tuple[float, float]:
        candidate = self.tried.get(point)
        mean = candidate.mean if candidate else np.full(len(FIGURES), np.nan)
        objective = np.nan_to_num(self._goal.objective(mean), nan=100)
        return float(objective), float(self._goal.shortfall(mean))

    @staticmethod
    def _loss(aim: Goal, figures: Floats) -> Floats:
        return aim.objective(figures) + 5 * aim.shortfall(figures)
