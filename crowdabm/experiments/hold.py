"""Scales pay in each cell so that a figure comes to one value in all, on seeds of its own."""

import math
from collections.abc import Generator, Mapping
from typing import Any, NamedTuple

import numpy as np

from crowdabm.errors import InputError, nearest
from crowdabm.experiments.designs import Cell, name_cell
from crowdabm.experiments.execution.runner import Runner
from crowdabm.results.steadiness import is_steady
from crowdabm.rules.arrays import Floats, Ints
from crowdabm.rules.settings import Setting

FIGURES = ("honest_wage", "cost", "cost_per_task", "spammer_wage")
"""And a group's `wage_<group>` or `pay_<group>`."""
FIRST_REPLICATE = 100_000_000
"""Far past any that is scored."""
FEWEST, MOST = 24, 5000
"""Pilot runs at one scale."""
ERROR = 0.006
"""The standard error to reach, as a share: under a third of the 2% that is promised."""
STEPS = 30


class Hold(NamedTuple):
    figure: str
    value: float

    @classmethod
    def of(cls, given: Any) -> Hold:
        if not (isinstance(given, Mapping) and len(given) == 1):
            raise InputError("hold: should give one figure a value, as in honest_wage = 3")
        ((figure, value),) = given.items()
        figure = str(figure).strip()
        if not figure.startswith(("wage_", "pay_")) and (figure := figure.lower()) not in FIGURES:
            raise InputError(f"hold: cannot hold {figure!r}; {nearest(figure, FIGURES)}")
        try:
            return cls(figure, Setting(value, positive=True).default)
        except InputError as error:
            raise InputError(f"hold.{figure}: {error}") from None

    def apply(self, runner: Runner, numbers: Ints) -> list[str]:
        """Give a scale to each of these cells that has none on record. Returns remarks."""
        cells = {n: runner.cells[n] for n in numbers.tolist() if runner.cells[n].scale is None}
        pilots = {number: _pilot(runner, cell) for number, cell in cells.items()}
        searches = {number: self._search(cell) for number, cell in cells.items()}
        asked = {number: next(search) for number, search in searches.items()}
        while asked:
            trials = [pilots[number]._replace(scale=scale) for number, (scale, _) in asked.items()]
            counts = np.array([count for _, count in asked.values()])
            runs = runner.try_out(trials, counts, FIRST_REPLICATE)
            if len(errors := runs["error"].dropna()):
                raise InputError(f"hold: a pilot run failed: {errors.iloc[0]}")
            if self.figure not in runs and "cost" in runs:
                known = [name for name in runs if name.startswith((*FIGURES, "wage_", "pay_"))]
                hint = nearest(self.figure, known)
                raise InputError(f"hold: no run logs {self.figure!r}; {hint}")
            figures = runs.reindex(columns=[self.figure]).to_numpy(float).ravel()
            parts = np.split(figures, counts.cumsum()[:-1])
            for number, values in zip(list(asked), parts, strict=True):
                try:
                    asked[number] = searches[number].send(values[~np.isnan(values)])
                except StopIteration as found:
                    runner.set_scale(number, *found.value)
                    del asked[number]
            runner.ledger.save_manifest()
        worst = max(runner.ledger.manifest["cells"][number]["scale_error"] for number in numbers)
        return [
            f"Pay is scaled in each cell so that {self.figure} is {self.value:g} over all crowds, "
            f"within {max(0.02, 2.5 * worst):.0%}, going by other seeds than these. The "
            "scale is what payment.min and payment.max were multiplied by."
        ]

    def _search(self, cell: Cell) -> Generator[tuple[float, int], Floats, tuple[float, float]]:
        """Secants on logarithms, within a bracket. It asks for (scale, runs) and is sent figures.

        Once near, it takes the runs that the spread between crowds calls for. It returns the
        scale, and the figure's standard error as a share.
        """
        at, count, slope, doubt = 0.0, FEWEST, 1.0, 1.0
        low, high, last, closest = -math.inf, math.inf, None, 0.0
        for _ in range(STEPS):
            values = yield math.exp(at), count
            mean = float(values.mean()) if len(values) > 1 else 0.0
            miss = math.log(mean / self.value) if mean > 0 else -math.inf
            error = float(values.std(ddof=1)) / math.sqrt(len(values)) / mean if mean > 0 else 0.0
            closest = min(closest, mean, key=lambda figure: abs(figure - self.value))
            if last and math.isfinite(miss - last[1]) and at != last[0]:
                slope = min(max((miss - last[1]) / (at - last[0]), 0.1), 10.0)
                doubt = min(max(abs(slope - 1), 0.03), 1.0)  # pay mostly moves in proportion
            is_precise = error <= ERROR or count == MOST
            if is_precise and abs(miss) * doubt < 0.003:
                return math.exp(at - miss / slope), error
            if not is_precise and abs(miss) * doubt < error:
                count = min(math.ceil(1.25 * count * (error / ERROR) ** 2), MOST)
                low, high, last = -math.inf, math.inf, None
            else:
                low, high, last = at if miss < 0 else low, at if miss > 0 else high, (at, miss)
            at -= min(max(miss / slope, -2.0), 2.0)
            at = at if low < at < high or math.isinf(high - low) else (low + high) / 2
            if abs(at) > 16:
                break
        where = f" in the cell {name_cell(cell.changes)}" * bool(cell.changes)
        raise InputError(
            f"hold: no scale of pay brings {self.figure} to {self.value:g}{where}; "
            f"the closest was {closest:.4g}"
        )


def _pilot(runner: Runner, cell: Cell) -> Cell:
    """Where rounds are alike, a few of them say as much about pay as the whole run."""
    scenario = cell.applied_to(runner.scenario)
    lean: dict[str, Any] = {}
    if runner.is_built_in:
        lean = {"requester.compare": [], "history": False}
        if is_steady(scenario.to_dict()):
            enough = runner.warmup + math.ceil(200 / scenario.task.per_round)
            lean["rounds"] = min(scenario.rounds, enough)
    return runner.cell(cell.changes | lean)
