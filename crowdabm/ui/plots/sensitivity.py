"""The plot of a sensitivity analysis."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from crowdabm.experiments.sensitivity import Sensitivity
from crowdabm.ui.drawing import axes, colour, in_units, legend, plain
from crowdabm.ui.glossary import name

KINDS = {"first": "alone", "total": "with interactions"}


def indices(result: Sensitivity, metric: str | None = None, ax: Axes | None = None) -> Axes:
    """Bars of the first-order and total indices, the largest on top."""
    found = shares(result, metric := metric or result.metric)[::-1]
    ax = axes(ax, f"What moves {name(metric)}", "share of the variation, with 95% interval", "")
    places = np.arange(len(found))
    for number, (kind, label) in enumerate(KINDS.items()):
        bars = places + 0.19 - 0.38 * number
        ax.barh(bars, found[kind], 0.38, label=label, color=colour(number))
        ax.hlines(bars, found[f"{kind}_low"], found[f"{kind}_high"], color="black", linewidth=1)
    ax.set_yticks(places, [plain(key, 24) for key in found.index])
    in_units(ax.xaxis, "pc")
    ax.grid(False, axis="y")
    return legend(ax)


def shares(result: Sensitivity, metric: str) -> pd.DataFrame:
    """The indices, largest first. An estimate can stray outside 0 to 1, which no share can."""
    return result.indices_of(metric).sort_values("total", ascending=False).clip(0, 1)
