"""`ca.fuse` against crowd-kit's DawidSkene, on real logs and on simulated ones.

    python benchmarks/logs.py FOLDER    each FOLDER/NAME has answers.csv and truth.csv
    python benchmarks/logs.py --shapes  simulated crowds of other shapes
    python benchmarks/logs.py --scale   time and memory of `crowdabm fuse`, up to 10M answers

The first two need `pip install crowd-kit==1.4.2`.
"""

import argparse
import os
import subprocess
import sys
import warnings
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from harness import race
from scipy.special import expit, logit

import crowdabm as ca

SHAPES = {
    "2 answers a task": {"per_task": 2},
    "3 answers a worker": {"workers": 3000},
    "92% of one class": {"skew": 3.5},
    "6 skewed classes": {"labels": 6, "skew": 2, "workers": 300},
    "30 labels": {"labels": 30, "tasks": 1500},
    "60% guess": {"per_task": 7, "guessers": 0.6},
    "40% give one label": {"labels": 5, "per_task": 5, "stuck": 0.4},
    "25% copy one answer": {"labels": 3, "per_task": 15, "ring": 0.25, "tasks": 1000},
    "uneven difficulty": {"labels": 3, "per_task": 15, "difficulty": 2, "tasks": 1000},
}


def simulate(
    tasks=3000, workers=60, labels=2, per_task=3, skew=0, guessers=0, stuck=0, ring=0, difficulty=0
):
    rng = np.random.default_rng(0)
    frequency = np.arange(1.0, labels + 1) ** -skew
    truth = rng.choice(labels, tasks, p=frequency / frequency.sum())
    task = np.arange(tasks).repeat(per_task)
    steps = rng.integers(1, workers // per_task + 1, (tasks, per_task)).cumsum(axis=1)
    worker = (rng.integers(workers, size=(tasks, 1)) + steps).ravel() % workers

    def answer(true, accuracy):
        wrong = (true + rng.integers(1, labels, len(true))) % labels
        return np.where(rng.random(len(true)) < accuracy, true, wrong)

    ability = logit(rng.uniform(0.55, 0.95, workers))[worker]
    honest = answer(truth[task], expit(ability + difficulty * rng.normal(size=tasks)[task]))
    rank = rng.permutation(workers)[worker] / workers
    cheats = rng.integers(labels, size=len(task)), worker % 2, answer(truth, 0.6)[task]
    label = np.select([rank < share for share in (guessers, stuck, ring)], cheats, honest)
    return pd.DataFrame({"task": task, "worker": worker, "label": label}), pd.Series(truth)


def judge(label, probability, truth):
    """Accuracy; log loss of the claim that the label is right; errors that claim over 99%."""
    right = label.reindex(truth.index) == truth
    claim = probability.reindex(truth.index).clip(1e-15, 1 - 1e-15)
    loss = -np.log(claim.where(right, 1 - claim)).mean()
    return {
        "accuracy": 100 * right.mean(),
        "log loss": loss,
        "sure errors": (claim[~right] > 0.99).sum(),
    }


def compare(answers, truth):
    from crowdkit.aggregation import DawidSkene

    ours, majority = ca.fuse(answers), ca.fuse(answers, "majority")
    theirs = DawidSkene().fit(answers)
    contenders = {
        "reputation": lambda: ca.fuse(answers),
        "DawidSkene": lambda: DawidSkene().fit(answers),
    }
    seconds = race(contenders, turns=3)
    figures = {
        "majority": {"accuracy": judge(majority.label, majority.probability, truth)["accuracy"]},
        "reputation": judge(ours.label, ours.probability, truth),
        "DawidSkene": judge(theirs.labels_, theirs.probas_.max(axis=1), truth),
    }
    for name, taken in seconds.items():
        figures[name]["ms"] = 1000 * taken
    return pd.concat({name: pd.Series(row) for name, row in figures.items()})


def report(logs):
    warnings.simplefilter("ignore")
    table = pd.DataFrame({name: compare(*log) for name, log in logs}).T
    table.loc["mean"] = mean = table.mean()
    print(table.round(2).to_string())
    ratio = mean["DawidSkene"] / mean["reputation"]
    print(
        f"DawidSkene has {ratio['log loss']:.1f}× the log loss and takes {ratio['ms']:.1f}× as long"
    )


def real_logs(folder):
    for path in sorted(folder.glob("*/answers.csv")):
        answers = pd.read_csv(path, dtype=str, usecols=["task", "worker", "label"])
        truth = pd.read_csv(path.with_name("truth.csv"), dtype=str, index_col="task")["label"]
        yield path.parent.name, (answers[answers["label"] != "skip"], truth)


def write_log(path, count, labels):
    answers, _ = simulate(count // 5, count // 100, labels, 5)
    answers.sample(frac=1, random_state=0).to_csv(path, index=False)


def scale():
    # The first run also compiles whatever is not yet in Numba's cache.
    for count, labels in [(10**4, 2), (10**6, 2), (10**7, 2), (10**7, 10), (10**7, 20_000)]:
        with TemporaryDirectory() as folder:
            # A child's peak memory starts from its parent's, so the log is made elsewhere.
            with get_context("spawn").Pool(1) as pool:
                pool.apply(write_log, (Path(folder, "log.csv"), count, labels))
            command = ["fuse", f"{folder}/log.csv", "--out", f"{folder}/labels.csv"]
            child = subprocess.Popen(
                [sys.executable, "-m", "crowdabm", *command], stdout=subprocess.DEVNULL
            )
            _, status, usage = os.wait4(child.pid, 0)
            assert status == 0
            taken, peak = usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e9
            print(
                f"{count:,} answers, {labels:,} labels: {taken:.1f} CPU s, {peak:.2f} GB",
                flush=True,
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    choice = parser.add_mutually_exclusive_group(required=True)
    choice.add_argument("folder", nargs="?", type=Path)
    choice.add_argument("--shapes", action="store_true")
    choice.add_argument("--scale", action="store_true")
    arguments = parser.parse_args()
    if arguments.scale:
        scale()
    elif arguments.shapes:
        report((name, simulate(**shape)) for name, shape in SHAPES.items())
    else:
        report(real_logs(arguments.folder))
