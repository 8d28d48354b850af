"""Kills `sweep`, `optimize` and `run` at random moments, and compares the outcome with a clean one.

Give a number of trials to make other than 100. It exits with 1 if any goes wrong.
"""

import os
import random
import signal
import subprocess
import sys
import time
from collections import Counter
from itertools import cycle, product
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

import crowdabm as ca

SMALL = "--set rounds=4 --set task.per_round=200"
COMMANDS = {
    "sweep": f"sweep {SMALL} --vary task.gold=1,3 --hold honest_wage=3 --replicates 250 "
    "--keep-rounds --keep-workers --jobs 2 --overwrite",
    "optimize": f"optimize {SMALL} --vary task.workers=10:50 --vary payment.threshold=0.3,0.4,0.5 "
    "--target 0.7 --trials 30 --confirm 200 --jobs 2",
    "run": "run --set rounds=800 --set history=true --replicates 2 --overwrite",
}
SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGKILL)
STARTED = 0.15
"""Seconds that Python takes to reach our code. A signal before that finds nothing to lose."""


def start(name, folder):
    return subprocess.Popen(
        [sys.executable, "-m", "crowdabm", *COMMANDS[name].split(), "--out", folder],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def outcome(name, folder):
    found = {
        file.name: file.read_bytes()
        for file in folder.glob("*.[ct]*")
        if file.name != "report.html"
    }
    if name == "sweep":
        study = ca.Sweep.load(folder)
        found |= {"rounds": study.rounds.to_csv(), "workers": study.workers.to_csv()}
    return found


def faults(name, number, moment, folder, clean):
    process = start(name, folder)
    time.sleep(moment)
    if process.poll() is None:  # Ctrl-C reaches every process, and `kill` only the first
        (os.killpg if number == signal.SIGINT else os.kill)(process.pid, number)
    output, errors = process.communicate(timeout=60)  # which waits for its workers too
    if number != signal.SIGKILL:
        if len(errors.splitlines()) > 1:
            yield f"more than one line: {errors}"
        if list(folder.rglob(".writing-*")):
            yield "scratch files are left"
    if name == "run" and (folder / "scenario.toml").exists():
        kept = ca.Result.load(folder)
        if not kept.rounds.equals(ca.Result.load(clean).rounds[: len(kept.rounds)]):
            yield "the rounds that were kept differ"
    had = len(ca.Sweep.load(folder).runs) if "resumes" in output else 0

    output, errors = (again := start(name, folder)).communicate()
    if again.returncode or errors:
        yield f"the same command then fails: {errors}"
    elif outcome(name, folder) != outcome(name, clean) or list(folder.rglob(".writing-*")):
        yield "the outcome differs from the clean one"
    elif had and f"({had:,} were there already)" not in output:
        yield f"{had:,} saved runs were not reused"


def main(trials):
    rng, tally = random.Random(1), Counter()
    with TemporaryDirectory() as scratch:
        seconds = {}
        for name in [*COMMANDS] * 2:  # the first time may have kernels to compile
            clean, before = Path(scratch, f"{name}{name in seconds}"), time.perf_counter()
            start(name, clean).communicate()
            seconds[name] = time.perf_counter() - before
        for trial, (name, number) in zip(range(trials), cycle(product(COMMANDS, SIGNALS))):
            moment, clean = rng.uniform(STARTED, seconds[name]), Path(scratch, f"{name}True")
            found = list(faults(name, number, moment, Path(scratch, str(trial)), clean))
            tally[name, number.name, "wrong" if found else "right"] += 1
            for fault in found:
                print(f"{name}, {number.name} at {moment:.2f} s: {fault}", flush=True)
    print(pd.Series(tally).unstack(fill_value=0))
    return any(verdict == "wrong" for *_, verdict in tally)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 100))
