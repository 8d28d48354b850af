"""Sweeps: speed against Mesa's `batch_run`, scaling, memory, and the intervals' coverage."""

import subprocess
import sys
from functools import partial
from tempfile import TemporaryDirectory
from time import perf_counter

import mesa
import numpy as np
import pandas as pd
from baselines import idiomatic_mesa
from harness import core_scenario, race
from scipy.stats import binom

import crowdabm as ca
from crowdabm.experiments import statistics
from crowdabm.results import intervals

WORKERS, ROUNDS, TASKS = 50, 20, 100
SCENARIO = core_scenario(WORKERS, TASKS, rounds=ROUNDS)


class MesaRun(idiomatic_mesa.Market):
    def __init__(self, replicate, rng=None):
        super().__init__(WORKERS, TASKS, rng=replicate)

    def step(self):
        super().step()
        self.running = self.steps < ROUNDS


def timed_sweep(runs, jobs):
    """Saved to a folder, and with the pool's start."""
    with TemporaryDirectory() as folder:
        start = perf_counter()
        ca.sweep(SCENARIO, replicates=runs, jobs=jobs, out=folder)
        return perf_counter() - start


def against_mesa():
    timed_sweep(1, 1)
    for jobs, ours in {jobs: timed_sweep(1000, jobs) for jobs in (1, 2)}.items():
        part, start = 30 * jobs, perf_counter()
        mesa.batch_run(
            MesaRun, {"replicate": range(part)}, number_processes=jobs, display_progress=False
        )
        theirs = (perf_counter() - start) * 1000 / part
        print(
            f"1,000 runs, {jobs} process(es): {ours:.1f} s; batch_run {theirs:.0f} s "
            f"(from {part} runs); {theirs / ours:.0f}x"
        )


def two_jobs():
    timed_sweep(1, 1)
    one, two = (timed_sweep(12_000, jobs) for jobs in (1, 2))
    print(f"12,000 runs: {one:.1f} s with one job, {two:.1f} s with two; {one / two:.2f}x")


def tiny_sweep():
    sweep = partial(ca.sweep, SCENARIO, {"payment.threshold": [0.4, 0.5]}, 3)
    times = race({jobs: partial(sweep, jobs=jobs) for jobs in (1, 2, None)})
    shown = ", ".join(f"{taken * 1e3:.0f} ms with jobs={jobs}" for jobs, taken in times.items())
    print(f"6 runs: {shown}")


def memory():
    program = """
import os, tempfile, crowdabm as ca, harness
def megabytes(field):
    return int(open("/proc/self/status").read().split(field)[1].split()[0]) * 1024 / 1e6
marks = {}
def watch(done, wanted):
    marks.setdefault(done // 10_000, megabytes("VmRSS:"))
with tempfile.TemporaryDirectory() as folder:
    scenario = harness.core_scenario(5, 1, rounds=1)
    study = ca.sweep(scenario, None, 100_000, jobs=2, out=folder, on_progress=watch)
    parts = len(os.listdir(folder + "/runs"))
table = study.runs.memory_usage(deep=True).sum() / 1e6
print("Parent's MB at each 10,000 of 100,000 tiny runs:", *(round(m) for m in marks.values()))
print(f"  peak {megabytes('VmHWM:'):.0f} MB; the table is {table:.0f} MB, in {parts} Parquet files")
"""
    subprocess.run([sys.executable, "-c", program], cwd=sys.path[0], check=True)


def coverage(trials=2000, replicates=10):
    """Majority vote on one question. Accuracies are drawn per run, so the exact Pc is binomial."""
    accuracy = {"dist": "uniform", "low": 0.5, "high": 0.9}
    settings = {
        "rounds": 4,
        "task": {"classes": 2, "gold": 0, "per_round": 100},
        "crowd": {"all": {"kind": "statistical", "skip": 0, "accuracy": accuracy}},
        "requester": {"fusion": "majority"},
    }
    market = ca.Scenario.from_dict(settings)
    runs = ca.sweep(market, {"crowd.all.count": [3, 5]}, trials * replicates).runs
    three, five = binom.sf(1, 3, 0.7), binom.sf(2, 5, 0.7)
    trial, replicate = np.divmod(runs["replicate"].to_numpy(), replicates)
    cell = 2 * trial + (runs["crowd.all.count"] == 5).to_numpy()
    means = intervals.means(runs[["pc"]], cell, pd.Series(400, runs.index))
    gaps = statistics.differences(runs[["pc"]], cell, replicate, np.arange(2 * trials) // 2 * 2)
    for name, table, exact in [
        ("Pc of 3 workers", means[::2], three),
        ("Pc of 5 workers", means[1::2], five),
        ("their paired difference", gaps, five - three),
    ]:
        covered = ((table["low"] <= exact) & (exact <= table["high"])).mean()
        print(f"{name}: {covered:.1%} of {trials:,} intervals cover {exact:.5f}")


def pairing(replicates=1000):
    market = ca.Scenario().replace({"rounds": 2, "task.per_round": 1000})
    runs = ca.sweep(market, {"payment.threshold": [0.60, 0.65]}, replicates).runs
    pc = runs.pivot(index="replicate", columns="payment.threshold", values="pc")
    cut = pc.var().sum() / (pc[0.65] - pc[0.60]).var()
    print(f"Pairing cuts the variance of Pc(0.65) - Pc(0.60) {cut:.1f}-fold")


if __name__ == "__main__":
    for part in [against_mesa, two_jobs, tiny_sweep, memory, coverage, pairing]:
        if not sys.argv[1:] or part.__name__ in sys.argv[1:]:
            part()
