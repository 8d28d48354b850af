"""`ca.fuse` against a majority, crowd-kit's DawidSkene and EBCC, on real and simulated logs.

    python benchmarks/logs.py FOLDER              each FOLDER/NAME has answers.csv and truth.csv
    python benchmarks/logs.py FOLDER --thin       those and FOLDER/quizzes, cut to a few answers
    python benchmarks/logs.py FOLDER --leave-out  constants chosen without the set that is scored
    python benchmarks/logs.py FOLDER --replay     the answers that each way of buying needs
    python benchmarks/logs.py --shapes            simulated crowds of other shapes
    python benchmarks/logs.py --worlds            100 random crowds from a model unlike ours
    python benchmarks/logs.py --scale             time and memory of the command, to 10M answers

The first, `--shapes` and `--worlds` need `pip install crowd-kit==1.4.2`.
"""

import argparse
import os
import subprocess
import sys
import warnings
from itertools import product
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from baselines.ebcc import ebcc
from harness import race
from scipy.special import expit, logit

import crowdabm as ca
from crowdabm.rules.fusion.dawid_skene import fitting, vote_prior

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


def world(seed):
    """Each task looks like every label to some degree, and each worker adds a bias and noise."""
    rng = np.random.default_rng(seed)
    labels, tasks = rng.choice([2, 2, 3, 4, 5]), rng.choice([300, 800, 2500])
    per_task, workers = rng.choice([3, 5, 5, 8, 12]), rng.choice([20, 60, 300])
    truth = rng.choice(labels, tasks, p=rng.dirichlet(np.ones(labels) * rng.choice([2, 20])))
    looks = np.eye(labels)[truth] * rng.uniform(2, 3.5)
    looks += rng.uniform(0.3, 1.2) * rng.normal(size=looks.shape)
    zeal = rng.normal(0, rng.choice([0.5, 1.5]), workers) + rng.gumbel(size=(tasks, workers))
    task, worker = np.arange(tasks).repeat(per_task), np.argsort(-zeal)[:, :per_task].ravel()
    skill = rng.lognormal(0, 0.4, workers) * (rng.random(workers) > rng.choice([0, 0.15, 0.35]))
    bias = rng.uniform(0.2, 0.9) * rng.normal(size=(workers, labels))
    bias += rng.choice([0, 0.5]) * rng.normal(size=labels)
    seen = looks[task] * skill[worker, None] + bias[worker] + rng.gumbel(size=(len(task), labels))
    return pd.DataFrame({"task": task, "worker": worker, "label": seen.argmax(1)}), pd.Series(truth)


def accuracy(label, truth):
    return 100 * (label.reindex(truth.index) == truth).mean()


def claimed(fused, truth):
    """The mean probability less the accuracy, in points."""
    return 100 * fused["probability"].reindex(truth.index).mean() - accuracy(fused["label"], truth)


def coverage(answers, truth):
    """Of the workers with 20 answers or more, the share whose interval holds their accuracy."""
    marked = answers["label"] == answers["task"].map(truth)
    seen = (
        marked[answers["task"].isin(truth.index)].groupby(answers["worker"]).agg(["mean", "size"])
    )
    table = ca.Fusion(ca.read_log(answers)).workers().join(seen, how="inner")
    table = table[(table["size"] >= 20) & (table["size"] > 0.9 * table["answers"])]
    return 100 * table["mean"].between(table["accuracy_low"], table["accuracy_high"]).mean()


def contest(answers, truth):
    from crowdkit.aggregation import DawidSkene

    ours = ca.fuse(answers)
    labels = {
        "majority": ca.fuse(answers, "majority")["label"],
        "DawidSkene": DawidSkene().fit_predict(answers),
        "EBCC": ebcc(answers),
    }
    row = {name: accuracy(label, truth) for name, label in labels.items()}
    row |= {"best": max(row.values()), "reputation": accuracy(ours["label"], truth)}
    return row | {"claimed": claimed(ours, truth)}


def worlds():
    table = pd.DataFrame(contest(*world(seed)) for seed in range(1000, 1100))
    table["lead"], table["claimed"] = table["reputation"] - table["best"], table["claimed"].abs()
    print(
        table.agg(["mean", "min"]).round(2), f"\n{(table['lead'] < -1.5).sum()} trail by over 1.5"
    )


def compare(answers, truth):
    from crowdkit.aggregation import DawidSkene

    row = contest(answers, truth) | {"covered": coverage(answers, truth)}
    contenders = {"s": lambda: ca.fuse(answers), "DawidSkene s": lambda: DawidSkene().fit(answers)}
    row |= race(contenders, turns=3)
    return row | {"s per 100,000": row["s"] * 1e5 / len(answers)}


def report(logs):
    table = pd.DataFrame({name: compare(*log) for name, log in logs}).T
    table.loc["mean"] = mean = table.mean()
    table.loc["mean", "claimed"] = table["claimed"][:-1].abs().mean()
    print(table.round(2).to_string())
    print(f"DawidSkene takes {mean['DawidSkene s'] / mean['s']:.1f}× as long")


def cut(answers, most, seed):
    return answers.sample(frac=1, random_state=seed).groupby("task").head(most or len(answers))


def thin_figures(answers, truth, most, seed):
    kept = cut(answers, most, seed)
    fused, voted = ca.fuse(kept), ca.fuse(kept, "majority")
    lead = accuracy(fused["label"], truth) - accuracy(voted["label"], truth)
    row = {"lead over the majority": lead, "claimed": claimed(fused, truth)}
    if len(truth) >= 300:
        gold = truth.sample(200, random_state=seed)
        row["claimed with 200 gold"] = claimed(ca.fuse(kept, gold=gold), truth.drop(gold.index))
    return row


def thin(folder, draws=20):
    sets = dict(real_logs(folder))
    rows = {
        (name, most or "all"): pd.DataFrame(
            thin_figures(*log, most, seed) for seed in range(draws)
        ).mean()
        for name, log in (sets | dict(quizzes(folder))).items()
        for most in (2, 3, 5, None)
    }
    for figure, column in pd.DataFrame(rows).T.items():
        table = column.unstack(sort=False)
        table.loc["mean size over the sets"] = table.loc[list(sets)].abs().mean()
        print(f"\n{figure}, in points, by answers a task\n{table.round(1).to_string()}")


def leave_out(folder):
    """Each set's accuracy, whole and thin, under the constants that suit the others best."""
    sets, scores = dict(real_logs(folder)), {}
    for values in product((0.0, 1.5, 3.0, 5.0), (0.0, 50.0), (0.0, 0.7), (1.1, np.inf)):
        vote_prior.WEIGHT, vote_prior.HEAD_START, vote_prior.MOST_LEAN, fitting.SHARED = values
        scores[values] = {
            (name, most or "all"): accuracy(ca.fuse(cut(answers, most, 0))["label"], truth)
            for name, (answers, truth) in sets.items()
            for most in (2, 3, 5, None)
        }
    table = pd.DataFrame(scores)
    chosen = {name: table.drop(name).mean().idxmax() for name in sets}
    held_out = pd.DataFrame({name: table.loc[name, best] for name, best in chosen.items()}).T
    held_out.loc["mean"] = held_out.mean()
    print(held_out.round(1).join(pd.Series(chosen, name="weight, head start, lean, shared")))


def replays(folder):
    """On the sets that give their tasks about six answers or more."""
    needed = {
        name: ca.replay(answers, truth, orders=20).needed.unstack()
        for name, (answers, truth) in real_logs(folder)
        if len(answers) > 5.7 * answers["task"].nunique() and len(answers) < 50_000
    }
    table = pd.DataFrame(needed)
    print(table.assign(**{"mean, never as 9": table.fillna(9).mean(axis=1)}).round(2).to_string())


def real_logs(folder):
    for path in sorted(folder.glob("*/answers.csv")):
        answers = pd.read_csv(path, dtype=str, usecols=["task", "worker", "label"])
        truth = pd.read_csv(path.with_name("truth.csv"), dtype=str, index_col="task")["label"]
        yield path.parent.name, (answers[answers["label"] != "skip"], truth)


def quizzes(folder):
    for path in sorted(folder.glob("quizzes/*_truth.csv")):
        name = path.stem.removesuffix("_truth")
        wide = pd.read_csv(path.with_stem(name), dtype=str, index_col=0).rename_axis("task")
        answers = wide.stack().rename_axis(["task", "worker"]).reset_index(name="label")
        yield name, (answers, pd.read_csv(path, dtype=str, index_col=0).iloc[:, 0])


def write_log(path, count, labels, difficulty):
    answers, _ = simulate(count // 5, count // 100, labels, 5, difficulty=difficulty)
    answers.sample(frac=1, random_state=0).to_csv(path, index=False)


def scale():
    # The first run also compiles whatever is not yet in Numba's cache.
    fused = [(10**4, 2, 0), (10**6, 2, 0), (10**7, 2, 0), (10**7, 10, 2), (10**7, 20_000, 0)]
    jobs = [("fuse", *job) for job in fused] + [("next", 10**6, 2, 0), ("next", 10**6, 4, 2)]
    for name, count, labels, difficulty in jobs:
        with TemporaryDirectory() as folder:
            # A child's peak memory starts from its parent's, so the log is made elsewhere.
            with get_context("spawn").Pool(1) as pool:
                pool.apply(write_log, (Path(folder, "log.csv"), count, labels, difficulty))
            command = [name, f"{folder}/log.csv", "--out", f"{folder}/labels.csv"]
            child = subprocess.Popen(
                [sys.executable, "-m", "crowdabm", *command], stdout=subprocess.DEVNULL
            )
            _, status, usage = os.wait4(child.pid, 0)
            assert status == 0
            taken, peak = usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e9
            print(
                f"{name}, {count:,} answers, {labels:,} labels, difficulty {difficulty}: "
                f"{taken:.1f} CPU s, {peak:.2f} GB",
                flush=True,
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    choice = parser.add_mutually_exclusive_group(required=True)
    choice.add_argument("folder", nargs="?", type=Path)
    choice.add_argument("--shapes", action="store_true")
    choice.add_argument("--worlds", action="store_true")
    choice.add_argument("--scale", action="store_true")
    parser.add_argument("--replay", action="store_true")
    parser.add_argument("--thin", action="store_true")
    parser.add_argument("--leave-out", action="store_true")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    if arguments.scale:
        scale()
    elif arguments.worlds:
        worlds()
    elif arguments.shapes:
        report((name, simulate(**shape)) for name, shape in SHAPES.items())
    elif arguments.replay:
        replays(arguments.folder)
    elif arguments.thin:
        thin(arguments.folder)
    elif arguments.leave_out:
        leave_out(arguments.folder)
    else:
        report(real_logs(arguments.folder))
