"""A figure or table of a paper, as data."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from crowdabm.papers.claims import Claim
from crowdabm.results.intervals import half_width, wilson
from crowdabm.rules.arrays import Floats, Values


@dataclass
class Panel:
    title: str
    xlabel: str
    ylabel: str
    x: Values
    curves: dict[str, Floats]
    """By name, a formula's values (points) or a simulation's batch means (points, batches).

    What follows a comma in a name marks a variant of the curve named before it.
    """
    tasks: int = 0
    """Behind each point, where the curves are Pc."""
    log_x: bool = False

    def table(self) -> pd.DataFrame:
        """A row per point, with a 95% interval where it was simulated."""
        parts = []
        for name, values in self.curves.items():
            mean, low, high = values, np.nan, np.nan
            if values.ndim == 2:
                mean, reach = values.mean(1), half_width(values.std(1, ddof=1), values.shape[1])
                low, high = mean - reach, mean + reach
                if self.tasks:
                    floor, ceiling = wilson(mean, self.tasks)
                    low, high = (
                        np.fmin(low, floor).clip(0, mean),
                        np.fmax(high, ceiling).clip(mean, 1),
                    )
            labels = {"panel": self.title, "curve": name, "x_is": self.xlabel, "x": self.x}
            parts.append(
                pd.DataFrame(labels | {"y_is": self.ylabel, "y": mean, "low": low, "high": high})
            )
        return pd.concat(parts, ignore_index=True)


@dataclass
class Exhibit:
    title: str
    setting: str
    """What was run, and what we chose where the paper is silent."""
    panels: list[Panel]
    claims: list[Claim]
    grids: dict[str, pd.DataFrame] = field(default_factory=dict)
    """Tables laid out as in the paper, by title."""
    cells: pd.DataFrame | None = None
    """The data behind those."""

    @property
    def is_simulated(self) -> bool:
        return any(curve.ndim == 2 for panel in self.panels for curve in panel.curves.values())

    def table(self) -> pd.DataFrame:
        if self.cells is not None:
            return self.cells
        return pd.concat([panel.table() for panel in self.panels], ignore_index=True)
