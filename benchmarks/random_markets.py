"""Every fusion rule on random markets. Is `bayes` ever clearly worse than `aspt` or `majority`?

python benchmarks/random_markets.py [--seed 1] [--markets 200] [--tasks 2000] [--plot FILE.png]
"""

import argparse

import numpy as np
import pandas as pd
from matplotlib import pyplot

import crowdabm as ca
from crowdabm.results.intervals import half_width
from crowdabm.ui.drawing import axes, colour

RULES = ["bayes", "aspt", "oblivious", "exclude", "majority", "forced", "reputation", "oracle"]
MOST_ROUNDS = 300
SLACK, STANDARD_ERRORS = 0.005, 3.5


def honest_group(rng):
    def between(low, high):
        ends = np.sort(rng.uniform(low, high, 2))
        return {"dist": "uniform", "low": ends[0], "high": ends[1]}

    if rng.random() < 0.3:
        traits = {"skip": between(0, 0.9), "accuracy": between(0.55, 0.95)}
        return {"kind": "statistical", "redraw": rng.choice(["worker", "question"]), **traits}
    if rng.random() < 0.4:
        return {"skill": between(0.6, 1)}  # the default population's α, β and δ
    traits = {"alpha": between(0.4, 1.1), "beta": between(0.7, 3.5), "delta": between(0.5, 1.1)}
    return {"skill": between(0.6, 1), **traits}


def random_market(rng, tasks):
    workers = round(np.exp(rng.uniform(np.log(5), np.log(150))))
    spammers = round(workers * rng.uniform(0, 0.6))
    honest = rng.multinomial(workers - spammers, rng.dirichlet(np.ones(rng.integers(1, 4))))
    crowd = {f"honest{i}": honest_group(rng) | {"count": n} for i, n in enumerate(honest)}
    for strategy, count in zip(
        ["choose", "guess", "skip"],
        rng.multinomial(spammers, rng.dirichlet([1, 0.5, 0.5])),
        strict=True,
    ):
        crowd[strategy] = {"kind": "spammer", "count": count, "strategy": strategy}
    per_round = min(rng.choice([1, 3, 10, 30, 100, 500, 2000]), tasks)
    return ca.Scenario().replace(
        {
            "seed": rng.integers(2**31),
            "rounds": min(tasks // per_round, MOST_ROUNDS),
            "crowd": crowd,
            "task.per_round": per_round,
            "task.classes": rng.choice([2, 3, 4, 5, 8, 10, 16, 26, 100]),
            "task.gold": rng.choice([0, 1, 2, 3, 4, 6, 10]),
            "task.workers": rng.integers(3, workers + 1) if rng.random() < 0.25 else None,
            "task.confidence_levels": rng.choice([1, 1, 1, 1, 3, 4]),
            "payment.threshold": rng.uniform(0.1, 0.8),
            "requester.compare": RULES,
        }
    )


def successes(scenario):
    """A row per task, from the first on: whether each rule put it in the right class."""
    model, rounds = ca.CrowdMarket(scenario, scenario.seed), []
    fuse = model.requester.fuse

    def fuse_and_note(sheets):
        labels = fuse(sheets)
        rounds.append(np.column_stack([labels[rule] == model.classes for rule in labels]))
        return labels

    model.requester.fuse = fuse_and_note
    model.run_model()
    return pd.DataFrame(np.vstack(rounds), columns=scenario.requester.rules, dtype=float)


def score(scenario):
    right, task = successes(scenario), scenario.task
    gap = right["bayes"] - right[right[["aspt", "majority"]].mean().idxmax()]
    return {
        "gold": task.gold,
        "per_round": task.per_round,
        "levels": task.confidence_levels,
        "sheets": task.workers or scenario.population,
        "tasks": len(right),
        **right.mean(),
        "gap": gap.mean(),
        "margin": gap.mean() + SLACK + STANDARD_ERRORS * gap.sem(),
    }


def error_ratios(table):
    """Each rule's errors over the majority's, by market. Half an error is added to each."""
    errors = (1 - table[RULES]).mul(table["tasks"], axis=0) + 0.5
    return errors.div(errors["majority"], axis=0).drop(columns="majority")


def plot(table, ratios, path):
    figure, (left, right) = pyplot.subplots(1, 2, figsize=(9, 3.5), layout="constrained")
    axes(left, "Errors against majority's", "ratio in each market, and geometric mean", "")
    typical = np.exp(np.log(ratios).mean())
    jitter = np.random.default_rng(0).uniform(-0.25, 0.25, len(table))
    for row, rule in enumerate(order := typical.sort_values(ascending=False).index):
        left.plot(ratios[rule].clip(1 / 32, 32), row + jitter, ".", ms=2.5, color=colour(5))
        left.plot(typical[rule], row, "o", ms=5, color="black")
    left.set_xscale("log")
    left.set_xticks([1 / 32, 1 / 8, 1 / 2, 1, 2, 8, 32], ["≤1/32", "1/8", "½", 1, 2, 8, "≥32"])
    left.minorticks_off()
    left.set_yticks(range(len(order)), order)
    left.axvline(1, color="black", linewidth=0.8)
    axes(right, "The lead of bayes", "Pc of the better of aspt and majority", "points of Pc")
    right.plot(table["bayes"] - table["gap"], 100 * table["gap"], ".", color=colour(0))
    right.axhline(0, color="black", linewidth=0.8)
    figure.savefig(path)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"seed": 1, "markets": 200, "tasks": 2000}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--plot")
    options = parser.parse_args()
    streams = np.random.default_rng(options.seed).spawn(options.markets)
    table = pd.DataFrame([score(random_market(rng, options.tasks)) for rng in streams])
    ratios = error_ratios(table)
    summary = {
        "mean Pc": table[RULES].mean(),
        "mean error ratio": ratios.mean(),
        "±": ratios.std() * half_width(1, len(ratios)),
        "geometric mean": np.exp(np.log(ratios).mean()),
    }
    print(pd.DataFrame(summary).sort_values("mean Pc").round(3).to_string(na_rep=""))
    for rule in ["aspt", "majority"]:
        ratio = ratios["bayes"] / ratios.get(rule, 1)
        reach = half_width(ratio.std(), len(ratio))
        print(f"errors of bayes over those of {rule}: {ratio.mean():.3f} ± {reach:.3f}")
    print("\nThe closest calls:", table.nsmallest(4, "margin").round(4).to_string(), sep="\n")
    failures = (table["margin"] < 0).sum()
    print(f"\nbayes falls short in {failures} of {len(table)} markets")
    if options.plot:
        plot(table, ratios, options.plot)
    return int(failures > 0)


if __name__ == "__main__":
    raise SystemExit(main())
