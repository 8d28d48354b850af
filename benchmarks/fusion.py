"""The mixture's counts, and `bayes` and `reputation` against their limits.

python benchmarks/fusion.py
"""

import pandas as pd
from living_market import SCENARIOS, verdict

import crowdabm as ca
from crowdabm.results.intervals import half_width

SHIPPED = {
    name: ca.Scenario.load(SCENARIOS / f"{name}.toml").replace({"requester.estimator": "paper"})
    for name in ["paper", "mixed"]
}
ACCURACY = {"dist": "uniform", "low": 0.6, "high": 1.0}
CONFIDENT = {"kind": "statistical", "count": 20, "accuracy": ACCURACY, "redraw": "question"}


def runs_of(market, rounds, rules, **options):
    changed = market.replace({"rounds": rounds, "requester.compare": rules})
    return ca.sweep(changed, replicates=20, jobs=1, **options)


def interval(values, digits):
    return f"{values.mean():.{digits}f} ± {half_width(values.std(), len(values)):.{digits}f}"


def counts():
    markets = dict(SHIPPED)
    for spammers in (14, 0):
        for threshold in (0.2, 0.4, 0.6):
            changes = {"payment.threshold": threshold, "crowd.spammers.count": spammers}
            markets[f"{spammers} spammers, T = {threshold}"] = ca.Scenario().replace(changes)
    rows, worst = {}, 0
    for name, market in markets.items():
        rounds = runs_of(market, 10, ["bayes"], keep_rounds=True).rounds
        rounds["error"] = (rounds["guessers_mixture"] - rounds["guessers"]).abs()
        figures = ["guessers", "guessers_est", "guessers_mixture", "error"]
        runs = rounds.groupby("replicate")[figures].mean()
        rows[name], worst = runs.apply(interval, digits=1), max(worst, runs["error"].mean())
    print(pd.DataFrame(rows).T.to_string(), end="\n\n")
    return worst <= 1.5


def bayes():
    markets = {name: (SHIPPED[name], pc) for name, pc in [("paper", 0.956), ("mixed", 0.953)]}
    for levels, target in [(1, 0), (4, 0.958)]:
        changes = {"crowd": {"all": CONFIDENT}, "task.confidence_levels": levels}
        markets[f"L = {levels}"] = ca.Scenario().replace(changes), target
    rows, met = {}, True
    for name, (market, target) in markets.items():
        runs = runs_of(market, 20, ["majority", "bayes"]).runs
        rows[name] = runs[["pc_aspt", "pc_majority", "pc_bayes"]].apply(interval, digits=4)
        met &= runs["pc_bayes"].mean() >= target
    print(pd.DataFrame(rows).T.to_string(), end="\n\n")
    return met


def reputation():
    """On the 5,000 tasks that follow the first 2,000."""
    met = True
    for name, market in SHIPPED.items():
        runs = runs_of(market, 7, ["reputation", "oracle"], warmup=2).runs
        behind = 100 * (runs["pc_oracle"] - runs["pc_reputation"])
        pc = interval(runs["pc_reputation"], 4)
        print(f"{name}: reputation {pc}, {interval(behind, 2)} points behind oracle")
        met &= behind.mean() <= 0.5
    return met


if __name__ == "__main__":
    raise SystemExit(verdict({check.__name__: check() for check in (counts, bayes, reputation)}))
