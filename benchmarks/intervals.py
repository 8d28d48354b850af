"""How often each 95% interval that a run shows covers the value that it stands for."""

import numpy as np
import pandas as pd

import crowdabm as ca
from crowdabm.results.intervals import over_crowds

BASE = ca.Scenario().replace({"rounds": 20, "task.per_round": 100})
MARKETS = {
    "plain": {},
    "labour": {"labour": True},
    "turnover": {
        "labour.turnover": 0.03,
        "crowd.honest.arrivals": 1.08,
        "crowd.spammers.arrivals": 0.42,
    },
    "tuning": {"tuning": True},
    "bans, leaks and effort": {"bans": True, "gold_pool": True, "effort": True},
}
CROWDS, TRIALS = 2000, 2000
ALIKE = {"alpha": 0.69, "beta": 1.3, "delta": 0.8}
ONE_CROWD = {
    "honest": {"count": 36, "skill": 0.8, **ALIKE},
    "spammers": {"kind": "spammer", "count": 14, "strategy": "guess"},
}


def show(name, intervals, truth):
    """A figure counts if it has an interval of some width in a tenth of the trials."""
    shown = intervals[intervals["high"] - intervals["low"] > 1e-9]
    value = truth[shown["metric"]].to_numpy()
    hits = ((shown["low"] <= value) & (value <= shown["high"])).groupby(shown["metric"])
    shares = hits.mean()[hits.size() > TRIALS / 10]
    if shares.empty:
        print(f"{name}: no interval is shown")
        return
    outside = shares[~shares.between(0.92, 0.98)].round(3).to_dict()
    print(
        f"{name}: Pc {shares['pc']:.1%}; {len(shares)} figures from {shares.min():.1%} to "
        f"{shares.max():.1%}; outside 92 to 98%: {outside}",
        flush=True,
    )


def fresh_crowds():
    """The truth is the mean of many crowds, and each trial draws its replicates from them."""
    rng = np.random.default_rng(1)
    for name, changes in MARKETS.items():
        study = ca.sweep(BASE.replace(changes), replicates=CROWDS)
        runs = study.runs[study.metrics]
        for replicates in (20, 5):
            drawn = runs.take(rng.integers(CROWDS, size=TRIALS * replicates)).reset_index(drop=True)
            trial = np.arange(len(drawn)) // replicates
            intervals = over_crowds(drawn, trial, drawn["tasks"] * BASE.rounds)
            show(f"{name}, {replicates} fresh crowds", intervals, runs.mean())


def one_crowd():
    """Workers of a group are alike, so seeds differ in luck alone."""
    cases = {"20 rounds": {}, "5 rounds": {"rounds": 5}, "labour": {"labour": True, "rounds": 3}}
    for name, changes in cases.items():
        market = BASE.replace({"crowd": ONE_CROWD} | changes)
        table = pd.concat(ca.run(market, seed).summary for seed in range(TRIALS)).reset_index()
        show(f"one crowd, {name}", table, table.groupby("metric")["mean"].mean())


if __name__ == "__main__":
    fresh_crowds()
    one_crowd()
