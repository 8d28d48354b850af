"""The search for a design: propose, screen, race the contenders, and confirm on fresh seeds."""

import math
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd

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
_SURE = np.arange(len(FIGURES)) != IDLE
"""The figures whose whole interval must meet the goal."""
LEAST_HOPE = 0.002
"""So low, since an unlucky start to the shared fresh seeds would end every finalist's chance."""
FINALISTS = 12
WORTH_A_TRY = 0.01
"""The least saving, times its chance of being confirmed, for which a winner is challenged."""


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
        self._runner, self._space, self.goal, self._replicates = runner, space, goal, replicates
        self._proposer = Proposer(space, runner.scenario.seed)
        self._rng = np.random.default_rng([runner.scenario.seed, 1])
        self._by_cell: dict[str, Candidate] = {}
        self._bias = np.zeros(len(FIGURES))
        self._judged: set[Candidate] = set()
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
            aims = [*[self.goal] * 4, self.goal.model_copy(update=elsewhere)]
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
            places = goals.frontier(means, self.goal.floor.is_met(means))
            places = places[np.linspace(0, len(places) - 1, min(len(places), 10), dtype=int)]
            self._run({self.candidates[n]: enough for n in places if runs[n] < enough})

    def aim_at(self, goal: Goal) -> None:
        """Go on, with all that is known, towards another goal."""
        self.goal, self._judged = goal, set()

    def confirm(self, most: int) -> Candidate | None:
        """The best finalist whose 95% intervals, on up to `most` fresh seeds, all meet the goal.

        Each finalist also shows how far the search's own seeds flattered it and its rivals.
        """
        # In the search's own errors. A closer call than this is for designs that cannot be trimmed.
        winner, margin = None, 2 * math.sqrt(self._replicates / min(most, 250))
        for attempt in range(FINALISTS):
            caution = 0 if winner else attempt / 2
            for _ in range(2 if self._space.is_fine else 0):  # trim to the limits as they now look
                for spare in (0, 0.5, 1):
                    self._enter(self._predict(self.goal, margin + caution + spare, spacing=0))
                self._screen()
                self._race(1, margin + caution)
            for _ in range(2 if attempt else 10):
                self._race(3, margin)
            if (finalist := self._finalist(most, winner, is_last=attempt >= FINALISTS - 2)) is None:
                break
            self._judged.add(finalist)
            if self._holds(finalist, most):
                winner = finalist
            known = [c for c in self.candidates if len(c.fresh)]
            gaps = [np.vstack([c.searched, c.fresh]).mean(axis=0) - c.mean for c in known]
            self._bias = np.average(np.nan_to_num(gaps), 0, [len(c.fresh) for c in known])
        return winner

    def fresh_runs(self, finalist: Candidate) -> pd.DataFrame:
        """Its figures on fresh seeds, with the spammers' pay and the delay where there are any."""
        runs = replicated(np.array([finalist.number]), len(finalist.fresh)) + np.array([0, FRESH])
        figures = self._runner.ledger.figures(runs)
        more = figures.reindex(columns=["spammer_wage"]).assign(delay=goals.delay_of(figures))
        more = more.loc[:, [more["spammer_wage"].notna().all(), more["delay"].any()]]
        return figures.reindex(columns=FIGURES[:IDLE]).join(more)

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
        errors = scale * np.sqrt(variance / runs[:, None])
        return means / self._luck()[runs - 1] + self._bias, errors, runs

    def _finalist(self, most: int, winner: Candidate | None, is_last: bool) -> Candidate | None:
        """The design with the most to gain, times its chance of being confirmed."""
        means, errors, runs = self.estimates()
        fresh_errors = np.nan_to_num(errors) * np.sqrt(runs / most)[:, None]
        doubt = np.hypot(np.nan_to_num(errors), fresh_errors)
        chance = self.goal.chance(goals.hopeful(means, -2 * _SURE * fresh_errors), doubt)
        chance *= (runs >= min(8, self._replicates)) & ~self._is_judged()
        objective = np.nan_to_num(self.goal.objective(means), nan=100)
        if winner:
            gain = chance * (objective[self.candidates.index(winner)] - objective)
            return self.candidates[gain.argmax()] if gain.max() > WORTH_A_TRY else None
        if chance.max() < 0.02:
            return None
        fallback = objective[chance >= 0.9 * chance.max()].min()
        gain = chance * (fallback - objective + 0.05)
        return self.candidates[(chance if is_last else gain).argmax()]

    def _holds(self, finalist: Candidate, most: int) -> bool:
        """It ends early on a margin half as wide again as needed, or with no hope left."""
        runs = max(min(20, most), len(finalist.fresh))
        while True:
            (finalist.fresh,) = self._measure({finalist: runs}, FRESH)
            spread = np.nan_to_num(finalist.fresh.std(axis=0, ddof=1))
            mean, reach = finalist.fresh.mean(axis=0), half_width(spread, runs) * _SURE
            if self.goal.is_met(mean, -reach * (1 if runs == most else 1.5)):
                return True
            if runs == most or self._hope(finalist, spread, most) < LEAST_HOPE:
                return False
            runs = min(2 * runs, most)

    def _hope(self, finalist: Candidate, spread: Floats, most: int) -> float:
        """Its chance of passing after `most` runs. The search's runs help to foresee the rest."""
        known, left = np.vstack([finalist.searched, finalist.fresh]), most - len(finalist.fresh)
        at_the_end = (finalist.fresh.sum(axis=0) + left * known.mean(axis=0)) / most
        doubt = spread * left / most * math.sqrt(1 / len(known) + 1 / left)
        return float(
            self.goal.chance(goals.hopeful(at_the_end, -half_width(spread, most) * _SURE), doubt)
        )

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
        is_safe = is_done & self.goal.is_met(means, -(margin + 1) * errors) & ~self._is_judged()
        to_beat = self.goal.objective(means[is_safe]).min(initial=np.inf)
        may_win = self.goal.objective(goals.hopeful(means, DOUBT * errors)) < to_beat
        places = np.flatnonzero(may_win & self.goal.is_met(means, DOUBT * errors) & ~is_done)
        loss = self._loss(self.goal, goals.hopeful(means, -margin * final_errors))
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

    def _is_judged(self) -> Bools:
        return np.array([c in self._judged for c in self.candidates], bool)

    def _predict(self, aim: Goal, margin: float, spacing: float) -> Point | None:
        """Cost and wage are fitted as logarithms, in which they are nearly planes."""
        means, _, runs = self.estimates()
        if not (known := np.isfinite(means[:, COST])).any():
            return None
        spare = margin * self._final_errors()[known][self._loss(aim, means[known]).argmin()]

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
        objective = np.nan_to_num(self.goal.objective(mean), nan=100)
        return float(objective), float(self.goal.shortfall(mean))

    @staticmethod
    def _loss(aim: Goal, figures: Floats) -> Floats:
        return aim.objective(figures) + 5 * aim.shortfall(figures)
