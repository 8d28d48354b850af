"""`optimize` against enumeration, on spaces that are small enough to enumerate."""

import sys

import numpy as np
import pandas as pd

import crowdabm as ca
from crowdabm.experiments.optimize.goals import MEDIAN_WAGE
from crowdabm.experiments.optimize.optimum import optimize
from crowdabm.results.intervals import half_width

SEEDS = 10
REPLICATES = 30
"""The most that a search gives a design, and so what an enumeration is taken to give each."""
CONFIRM = 1000
"""A design can be confirmed if its true interval over this many runs meets the goal."""

POOL = {"crowd.honest.count": 144, "crowd.spammers.count": 56, "requester.compare": []}
FIXED = ca.Scenario().replace(POOL | {"rounds": 1, "task.per_round": 400})
TEMPERS = {
    "bold": {"count": 20, "alpha": 0.9, "beta": 0.8, "delta": 0.9, "skill": 0.8},
    "typical": {"count": 20, "alpha": 0.69, "beta": 2.25, "delta": 0.88, "skill": 0.9},
    "guessers": {"count": 20, "kind": "spammer", "strategy": "guess"},
}
SPACES = {
    "fixed crowd": (
        FIXED,
        (0.75, 0.85),
        {
            "payment.threshold": "0.2:0.6:0.1",
            "task.gold": [1, 2, 3, 5],
            "task.workers": "20:70:10",
            "payment.max": [0.06, 0.09, 0.13, 0.2, 0.3],
            "requester.fusion": ["aspt", "majority"],
        },
    ),
    "two tempers and guessers": (
        FIXED.replace({"crowd": TEMPERS}),
        (0.8, 0.9),
        {
            "payment.threshold": "0.2:0.6:0.1",
            "task.gold": [1, 2, 3, 4],
            "task.workers": "15:50:5",
            "requester.fusion": ["aspt", "majority", "bayes"],
        },
    ),
    "labour supply": (
        FIXED.replace({"labour": True, "rounds": 6, "task.per_round": 100}),
        (0.6, 0.75),
        {
            "payment.threshold": [0.25, 0.35, 0.45],
            "task.gold": [1, 2, 4],
            "task.workers": [10, 15, 20, 30, 40],
            "payment.max": [0.07, 0.12, 0.2],
            "payment.rule": ["multiplicative", "additive"],
        },
    ),
}


def figures(scenario, design, replicates):
    """Means, and Pc and wage less the reach of a 95% interval over a confirmation's runs."""
    study = ca.sweep(scenario.replace({"seed": 999}), design, replicates)
    groups = study.runs.groupby(study.factors)[["pc", "cost_per_task", "honest_wage"]]
    sure = groups.mean() - half_width(groups.std(), CONFIRM)
    return groups.mean().assign(sure_pc=sure["pc"], sure_wage=sure["honest_wage"])


def truth(scenario, table, target):
    """Every design's figures, from more and more runs the closer it comes to winning."""
    for replicates, doubt in [(40, 0.05), (400, 0.02), (2000, 0.007)]:
        sure = (table["sure_pc"] >= target + doubt) & (
            table["sure_wage"] >= MEDIAN_WAGE * (1 + doubt)
        )
        near = (table["pc"] >= target - doubt) & (table["honest_wage"] >= MEDIAN_WAGE * (1 - doubt))
        near &= (
            table["cost_per_task"]
            <= (1.02 + doubt) * table["cost_per_task"].where(sure, np.inf).min()
        )
        table = figures(scenario, table[near].index.to_frame(), replicates).combine_first(table)
    return table


def compare(name, scenario, targets, space):
    table = figures(scenario, space, 5)
    for target in targets:
        known = truth(scenario, table, target)
        least = known.query("sure_pc >= @target and sure_wage >= @MEDIAN_WAGE")[
            "cost_per_task"
        ].min()
        rows = []
        for seed in range(1, SEEDS + 1):
            found = optimize(scenario.replace({"seed": seed}), space, target=target)
            true = known.loc[tuple(found.best.values())] if found.best else known.iloc[0] * np.nan
            rows.append(
                {
                    "excess": true["cost_per_task"] / least - 1,
                    "meets": true["pc"] >= target and true["honest_wage"] >= MEDIAN_WAGE,
                    "pc": true["pc"],
                    "runs": len(found.sweep.runs) / (len(table) * REPLICATES),
                }
            )
        result = pd.DataFrame(rows)
        wins = (result["meets"] & (result["excess"] <= 0.02)).sum()
        print(
            f"{name}, {len(table):,} designs, Pc ≥ {target}: {wins} of {SEEDS} searches meet it "
            f"within 2% of the cheapest that can be confirmed, and {result['pc'].isna().sum()} "
            f"find nothing. At worst {result['excess'].max():.1%} dearer, "
            f"Pc {result['pc'].min():.4f}, {result['runs'].max():.1%} of the runs",
            flush=True,
        )


if __name__ == "__main__":
    for name, space in SPACES.items():
        if not sys.argv[1:] or name in sys.argv[1:]:
            compare(name, *space)
