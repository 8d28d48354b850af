"""Every command and public function, on a usual input and on one ten times its size."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from harness import race

import crowdabm as ca

PILOT = Path(__file__).resolve().parent.parent / "scenarios/pilot.toml"


def commands(size):
    """Whole processes: start-up, work, tables and report."""
    log = f"log{size}/answers.csv --truth log{size}/truth.csv"
    return {
        "run": f"run --set rounds={50 * size}",
        "run, more workers": f"run --set rounds=5 --set crowd.honest.count={500 * size}",
        "run --log": f"run {PILOT} --set task.per_round={3000 * size} --log --out log{size}",
        "sweep": f"sweep --set rounds=5 --vary task.gold=1,3,5 --replicates {10 * size}",
        "sensitivity": "sensitivity --set rounds=1 --vary task.gold=1:6 --samples 64 "
        f"--vary payment.threshold=0.3:0.6 --replicates {size}",
        "optimize": f"optimize --set rounds={size} --target 0.7 --vary task.workers=5:50 "
        "--vary payment.max=0.05:0.3 --trials 60",
        "reproduce": f"reproduce --effort {size / 10}",
        "audit": f"audit --set crowd.honest.count={500 * size}",
        "fuse": f"fuse {log}",
        "next": f"next log{size}/answers.csv --count 500",
        "replay": f"replay {log} --orders 1",
        "calibrate": f"calibrate {log}",
    }


def functions(size):
    scenario = ca.Scenario().replace({"rounds": 50 * size})
    result, crowd = ca.run(scenario), {"questions": 3, "skip": 0.5, "accuracy": 0.75}
    folder, thresholds = result.save(f"saved{size}"), np.linspace(0.1, 0.9, 1000 * size)
    large = scenario.replace({"crowd.honest.count": 1000 * size})
    brief = scenario.replace({"rounds": 5})
    log = Path(f"log{size}/answers.csv"), Path(f"log{size}/truth.csv")
    return {
        "Scenario.load": lambda: ca.Scenario.load(folder / "scenario.toml"),
        "CrowdMarket": lambda: ca.CrowdMarket(large),
        "run": lambda: ca.run(scenario),
        "Result.save": lambda: result.save(folder, overwrite=True),
        "Result.load": lambda: ca.Result.load(folder).summary,
        "write_report": lambda: ca.write_report(result, "report.html", overwrite=True),
        "sweep": lambda: ca.sweep(brief, {"task.gold": [1, 3, 5]}, 10 * size, jobs=1).summary,
        "answer_threshold": lambda: ca.answer_threshold(thresholds, 0.69, 2.25, 0.88),
        "exact_pc": lambda: ca.exact_pc(workers=50 * size, guessers=7 * size, **crowd),
        "asymptotic_pc": lambda: ca.asymptotic_pc(workers=50 * size, guessers=7 * size, **crowd),
        "fuse": lambda: ca.fuse(log[0]),
        "audit": lambda: ca.audit(large).verdict,
        "next_tasks": lambda: ca.next_tasks(log[0], 500),
        "calibrate": lambda: ca.calibrate(*log),
    }


def seconds(*arguments):
    start = time.perf_counter()
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
    return time.perf_counter() - start


def show(name, usual, large, unit):
    print(f"{name:20}{usual:10.2f}{large:10.2f} {unit:2}{large / usual:7.1f}x")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        print(f"import mesa     {min(seconds('-c', 'import mesa') for _ in range(3)):.2f} s")
        print(f"crowdabm --help {min(seconds('-m', 'crowdabm', '--help') for _ in range(3)):.2f} s")
        for name in commands(1):  # compiles what each needs
            seconds("-m", "crowdabm", *commands(1)[name].split())
        Path("warm").mkdir()
        os.chdir("warm")
        print(f"crowdabm new    {seconds('-m', 'crowdabm', 'new'):.2f} s")
        for name in commands(1):
            times = (seconds("-m", "crowdabm", *commands(size)[name].split()) for size in (1, 10))
            show(name, *times, "s")
        usual, large = (race(functions(size), turns=3, seconds=0.02) for size in (1, 10))
        for name in usual:
            show(name, usual[name] * 1e3, large[name] * 1e3, "ms")
        os.chdir(Path(scratch).parent)
