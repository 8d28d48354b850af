"""Table I of the ASPT paper: how well eq. 10 counts spammers on a single task."""

from itertools import product

import numpy as np
import pandas as pd

from crowdabm.papers.claims import Claim, Finding, estimate, fact, positive
from crowdabm.papers.exhibit import Exhibit, Panel
from crowdabm.papers.simulation import SKIPPING, Simulator, abstract_crowd, market
from crowdabm.results.display import count
from crowdabm.results.intervals import wilson
from crowdabm.rules.arrays import Floats

GUESSERS, SKIPPERS = range(1, 26, 2), range(1, 20, 2)
TASKS = 80
CHANCE = (
    "Honest workers sometimes skip everything or answer everything too, and one task cannot show "
    "how many of them did."
)


def table_1(simulator: Simulator) -> Exhibit:
    pairs, tasks = list(product(GUESSERS, SKIPPERS)), simulator.tasks(TASKS)
    truth = np.array(pairs)
    cells, grids, within, exact = [], {}, {}, {}
    for setting, skip in SKIPPING.items():
        counts = np.array([_counts(simulator.apart(*pair), skip, *pair) for pair in pairs])
        # An estimate that could not be made is NaN, so it is neither exact nor within 1.
        miss = np.abs(counts - truth[..., None, None]).max(axis=1)
        within[setting], exact[setting] = (miss <= 1).mean(axis=2), (miss == 0).mean(axis=2)
        first, mean = counts[..., 0, 0], np.nanmean(counts, axis=(2, 3))
        share = within[setting].mean(axis=1)
        low, high = wilson(share, tasks)
        columns = {
            "setting": setting,
            **_both("", truth),
            **_both("_first", first),
            **_both("_mean", mean),
            "exact": exact[setting].mean(axis=1),
            "within_1": share,
            "within_1_low": low,
            "within_1_high": high,
        }
        cells.append(pd.DataFrame(columns))
        grids[f"Estimates on one task at {setting}, as guessers, skippers"] = _grid(first)

    shape = len(GUESSERS), len(SKIPPERS), -1
    panels = [
        Panel(
            f"Both counts within 1, by {kind}",
            f"true {kind}",
            "share of tasks",
            list(x),
            {setting: share.reshape(shape).mean(axis) for setting, share in within.items()},
        )
        for kind, x, axis in [("guessers", GUESSERS, 1), ("skippers", SKIPPERS, 0)]
    ]
    return Exhibit(
        "ASPT Table I: counting the spammers",
        f"W = 50, N = 3, G = 3, μ = 0.75. Every cell is run on {tasks:,} rounds of one task; the "
        "tables show the first, as the paper shows one. Its skip rates, U(0.2, 0.8), have a mean "
        "of 0.5 and not the 0.6 that it states, so we also run U(0.4, 0.8).",
        panels,
        [
            Claim(
                "Most pairs of counts are estimated exactly.",
                {setting: _mostly(share.mean(axis=0)) for setting, share in exact.items()},
                CHANCE,
                "On one task, fewer than half of the pairs are exact.",
            ),
            Claim(
                "The errors are at most 1.",
                {
                    setting: fact(
                        f"share within 1: {estimate(share.mean(axis=0))}", share.min() == 1
                    )
                    for setting, share in within.items()
                },
                CHANCE,
                "Both counts are within 1 on about 87% of tasks at m = 0.5, and 76% at m = 0.6. "
                "The paper's own table is off by up to 3.",
            ),
        ],
        grids,
        pd.concat(cells, ignore_index=True),
    )


def _counts(
    simulator: Simulator, skip: tuple[float, float], guessers: int, skippers: int
) -> Floats:
    """Estimated guessers and skippers, each shaped (batches, rounds)."""
    crowd = abstract_crowd(50, skip, 0.75, skippers, guessers)
    logged = simulator.log(market(crowd, ["aspt"], estimator="paper"), TASKS)
    return np.array([logged["guessers_est"], logged["skippers_est"]])


def _both(suffix: str, counts: Floats) -> dict[str, Floats]:
    return {f"guessers{suffix}": counts[:, 0], f"skippers{suffix}": counts[:, 1]}


def _grid(counts: Floats) -> pd.DataFrame:
    texts = np.reshape([f"{a:.0f}, {b:.0f}" for a, b in counts], (len(GUESSERS), -1))
    grid = pd.DataFrame(texts, GUESSERS, [count(n, "skipper") for n in SKIPPERS])
    return grid.reset_index(names="true guessers")


def _mostly(shares: Floats) -> Finding:
    return Finding(f"share exact: {estimate(shares)}", positive(shares - 0.5).holds)
