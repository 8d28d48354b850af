import numpy as np
import pandas as pd
import pytest
from scipy import stats

import crowdabm as ca
from crowdabm.experiments import statistics
from crowdabm.results import intervals

T, G = "payment.threshold", "task.gold"


def test_intervals_are_students_over_runs(tiny):
    study = ca.sweep(tiny, {T: [0.3, 0.5], G: [1, 4]}, 6)
    cost = {cell: runs.to_numpy() for cell, runs in study.runs.groupby([T, G])["cost"]}
    for _, row in study.summarise("cost").iterrows():
        expected = stats.ttest_1samp(cost[row[T], row[G]], 0).confidence_interval()
        assert (row["low"], row["high"]) == pytest.approx(expected)
    for baseline, partner, rows in [
        (None, lambda row: (0.3, 1), 3),
        ({T: 0.5, G: 4}, lambda row: (0.5, 4), 3),
        ({G: 4}, lambda row: (row[T], 4), 2),
    ]:
        table = study.compare(baseline, "cost")
        assert len(table) == rows
        for _, row in table.iterrows():
            expected = stats.ttest_rel(cost[row[T], row[G]], cost[partner(row)])
            assert (row["low"], row["high"]) == pytest.approx(expected.confidence_interval())


def test_pairs_are_matched_by_replicate_when_some_are_missing(tiny):
    study = ca.sweep(tiny, {T: [0.3, 0.5]}, 5)
    wide = study.runs.pivot(index="replicate", columns=T, values="cost").drop([1, 3])
    study.runs = study.runs.drop([1, 8])
    row = study.compare(None, "cost").iloc[0]
    assert row["runs"] == 3
    assert row["difference"] == pytest.approx((wide[0.5] - wide[0.3]).mean())


def test_averaging_over_a_factor_keeps_the_replicate_as_the_unit(tiny):
    study = ca.sweep(tiny, {T: [0.3, 0.5], G: [1, 4]}, 4)
    row = study.averaged(G).summarise("cost").iloc[0]
    per_seed = study.runs[study.runs[G] == 1].groupby("seed")["cost"].mean()
    assert (row["low"], row["high"]) == pytest.approx(
        stats.ttest_1samp(per_seed, 0).confidence_interval()
    )


def test_a_perfect_pc_still_has_an_interval(tiny):
    perfect = tiny.replace({"crowd": {"all": {"kind": "statistical", "skip": 0, "accuracy": 1}}})
    row = ca.sweep(perfect, replicates=2).summarise("pc").iloc[0]
    expected = stats.binomtest(180, 180).proportion_ci(method="wilson")
    assert (row["low"], row["high"]) == pytest.approx(expected)


def test_intervals_cover_the_exact_pc_and_the_exact_difference():
    """Majority of 3 or 5 on one question. Accuracy is drawn per worker and run, with mean 0.7."""
    trials, replicates = 400, 5
    crowd = {
        "kind": "statistical",
        "skip": 0,
        "accuracy": {"dist": "uniform", "low": 0.5, "high": 0.9},
    }
    task = {"classes": 2, "gold": 0, "per_round": 100}
    market = ca.Scenario.from_dict({"rounds": 1, "task": task, "crowd": {"all": crowd}})
    market = market.replace({"requester.fusion": "majority", "requester.compare": []})
    runs = ca.sweep(market, {"crowd.all.count": [3, 5]}, trials * replicates, jobs=1).runs
    three, five = stats.binom.sf(1, 3, 0.7), stats.binom.sf(2, 5, 0.7)
    trial, replicate = np.divmod(runs["replicate"].to_numpy(), replicates)
    cell = 2 * trial + (runs["crowd.all.count"] == 5).to_numpy()
    means = intervals.means(runs[["pc"]], cell, pd.Series(100, runs.index))[::2]
    gaps = statistics.differences(runs[["pc"]], cell, replicate, np.arange(2 * trials) // 2 * 2)
    for table, exact in [(means, three), (gaps, five - three)]:
        covered = ((table["low"] <= exact) & (exact <= table["high"])).mean()
        assert covered == pytest.approx(0.95, abs=3 * np.sqrt(0.95 * 0.05 / trials))


def test_pairing_cuts_the_variance_of_a_difference_fourfold():
    market = ca.Scenario().replace({"rounds": 2, "task.per_round": 1000, "requester.compare": []})
    runs = ca.sweep(market, {T: [0.6, 0.65]}, 150, jobs=1).runs
    pc = runs.pivot(index="replicate", columns=T, values="pc")
    assert pc.var().sum() > 4 * (pc[0.65] - pc[0.6]).var()
