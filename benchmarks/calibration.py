"""How well a calibrated market predicts tasks that it has not seen.

    python benchmarks/calibration.py FOLDER     each FOLDER/NAME has answers.csv and truth.csv
    python benchmarks/calibration.py --recover  known parameters from simulated logs
    python benchmarks/calibration.py --scale    time and memory, up to 10M answers

Each yes/no set is split in half by task. A market fitted to one half is run with 1, 3, 5 and 9
answers a task, and its majority vote is set against the other half's, averaged over all ways to
draw that many answers. The label `skip` is a skip, and a tie is half right.
"""

import argparse
import os
import subprocess
import sys
import warnings
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scipy.stats import hypergeom

import crowdabm as ca
from crowdabm.logs.calibrate.calibration import calibrate
from crowdabm.logs.export import export_log
from crowdabm.scenario.distributions import expectation

SIZES = (1, 3, 5, 9)


def observed(answers, truth, size):
    """Computed apart from the product: first how many answers are drawn, then how many right."""
    marks = pd.DataFrame({"given": answers["label"] != "skip"})
    marks["right"] = answers["label"] == answers["task"].map(truth)
    tasks = marks.groupby(answers["task"])
    total, (given, right) = tasks.size().to_numpy(), tasks.sum().to_numpy().T
    if np.mean(total >= size) < 0.5:
        return np.nan
    counts, times = np.unique(np.c_[total, given, right][total >= size], axis=0, return_counts=True)
    (total, given, right), accuracy = counts.T, 0
    for drawn in range(size + 1):
        wins = hypergeom.sf(drawn // 2, given, right, drawn) if drawn else 0
        ties = hypergeom.pmf(drawn / 2, given, right, drawn) if drawn else 1
        accuracy += hypergeom.pmf(drawn, total, given, size) * np.nan_to_num(wins + ties / 2)
    return np.average(accuracy, weights=times)


def simulated(scenario, size, seed):
    result = ca.run(
        scenario.replace({"task.workers": size, "rounds": 4, "task.per_round": 10_000}), seed
    )
    return result.rounds["pc_majority"].mean()


def without_difficulty(scenario):
    """The same workers, each as accurate on every question as on the average one."""
    clarity = 1 - np.mean(scenario.questions.difficulty)
    accuracy = 0.5 + (np.array(scenario.crowd["honest"].traits["accuracy"]) - 0.5) * clarity
    return scenario.replace({"questions.difficulty": 0, "crowd.honest.accuracy": accuracy})


def errors(answers, truth, splits):
    for split in range(splits):
        half = answers["task"].isin(truth.sample(frac=0.5, random_state=split).index)
        seen, unseen = answers[half], answers[~half]
        fitted = calibrate(seen, truth[truth.index.isin(seen["task"])], skip="skip")
        for size in SIZES:
            if np.isnan(actual := observed(unseen, truth, size)):
                continue
            guesses = {
                "market": simulated(fitted, size, split),
                "no difficulty": simulated(without_difficulty(fitted), size, split),
                "first half": observed(seen, truth, size),
            }
            yield {"size": size} | {name: 100 * abs(x - actual) for name, x in guesses.items()}


def predict(folder, splits):
    warnings.simplefilter("ignore")
    rows = {}
    for path in sorted(folder.glob("*/answers.csv")):
        answers = pd.read_csv(path, dtype=str, usecols=["task", "worker", "label"]).fillna("skip")
        truth = pd.read_csv(path.with_name("truth.csv"), dtype=str, index_col="task")["label"]
        if len({*answers["label"], *truth} - {"skip"}) == 2:
            answers = answers[answers["task"].isin(truth.index)]
            by_size = pd.DataFrame(errors(answers, truth, splits)).groupby("size").mean()
            rows[path.parent.name] = pd.concat([by_size["market"].reindex(SIZES), by_size.mean()])
    if not rows:
        sys.exit(f"{folder} holds no yes/no set")
    table = pd.DataFrame(rows).T
    table.loc["mean"] = table.mean()
    print(f"Mean absolute error in points, over {splits} splits")
    print(table.round(2).to_string(na_rep=""))


def known_crowd(tasks, workers, difficulty):
    honest = {
        "kind": "statistical",
        "count": workers * 7 // 10,
        "accuracy": {"dist": "uniform", "low": 0.7, "high": 0.95},
        "skip": {"dist": "uniform", "low": 0.1, "high": 0.3},
        "overconfidence": 0.1,
    }
    settings = {
        "rounds": 1,
        "task": {
            "classes": 2,
            "gold": 0,
            "per_round": tasks,
            "workers": 9,
            "confidence_levels": 10,
        },
        "questions": {"difficulty": {"dist": "uniform", "low": 0, "high": difficulty}},
        "crowd": {
            "honest": honest,
            "guessers": {"kind": "spammer", "strategy": "guess", "count": workers // 5},
            "skippers": {"kind": "spammer", "strategy": "skip", "count": workers // 10},
        },
    }
    return ca.Scenario.from_dict(settings)


def parameters(scenario):
    traits, difficulty = scenario.crowd["honest"].traits, expectation(scenario.questions.difficulty)
    counts = Counter({name: group.count for name, group in scenario.crowd.items()})
    return {
        "accuracy": 0.5 + (expectation(traits["accuracy"]) - 0.5) * (1 - difficulty),
        "skip": expectation(traits["skip"]),
        "guess": (counts["guessers"] + counts["mimics"]) / scenario.population,
        "skip all": counts["skippers"] / scenario.population,
        "difficulty": difficulty,
        "overconfidence": traits["overconfidence"],
    }


def recover(seeds=10):
    warnings.simplefilter("ignore")
    rows = {}
    for shape in [(5000, 200, 0), (5000, 200, 1), (200, 30, 1), (5000, 10_000, 1)]:
        known, found = known_crowd(*shape), []
        for seed in range(seeds):
            with TemporaryDirectory() as folder:
                export_log(known, folder, seed=seed)
                found.append(parameters(calibrate(f"{folder}/answers.csv", f"{folder}/truth.csv")))
        rows[*shape, "true"] = pd.Series(parameters(known)).map("{:.3f}".format)
        rows[*shape, "fitted"] = pd.DataFrame(found).apply(
            lambda x: f"{x.mean():.3f} ± {x.std():.3f}"
        )
    print(f"Mean and standard deviation over {seeds} seeds")
    print(pd.DataFrame(rows).T.rename_axis(["tasks", "workers", "hardest", ""]).to_string())


def timed(*command):
    child = subprocess.Popen(
        [sys.executable, "-m", "crowdabm", *command], stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0
    return f"{usage.ru_utime + usage.ru_stime:.1f} s of CPU, {usage.ru_maxrss * 1024 / 1e9:.2f} GB"


def scale():
    for count in (10**4, 10**6, 10**7):
        settings = [
            "task={classes=2, gold=0, workers=5}",
            f"task.per_round={count // 250}",
            "questions={}",
            f"crowd.honest={{kind='statistical', skip=0.1, count={count // 125}}}",
            f"crowd.spammers.count={count // 500}",
        ]
        with TemporaryDirectory() as folder:
            export = timed("run", "--log", "--out", folder, *(f"--set={x}" for x in settings))
            log = f"{folder}/answers.csv", "--truth", f"{folder}/truth.csv"
            fit = timed("calibrate", *log, "--out", f"{folder}/fit")
            print(f"{count:,} answers: run --log {export}; calibrate {fit}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    choice = parser.add_mutually_exclusive_group(required=True)
    choice.add_argument("folder", nargs="?", type=Path)
    choice.add_argument("--recover", action="store_true")
    choice.add_argument("--scale", action="store_true")
    parser.add_argument("--splits", type=int, default=20)
    arguments = parser.parse_args()
    if arguments.folder:
        predict(arguments.folder, arguments.splits)
    elif arguments.recover:
        recover()
    else:
        scale()
