"""`CrowdMarket.step` against idiomatic Mesa, straightforward NumPy and AMBER, on one core."""

import os
import resource
import subprocess
import sys
import tempfile
import timeit

import numpy as np
import pandas as pd
from baselines import amber, common, idiomatic_mesa, plain_numpy, pool_mesa
from harness import core_scenario, race

import crowdabm as ca
from crowdabm.rules import draws

BASELINES = {"Mesa": idiomatic_mesa.Market, "NumPy": plain_numpy.Market, "AMBER": amber.Market}


def same_work():
    print("Means over 20 rounds of 20 tasks with 2,000 workers; each draws its own crowd")
    mesa_model, numpy_model = idiomatic_mesa.Market(2000, 20), plain_numpy.Market(2000, 20)
    for _ in range(20):
        mesa_model.step()
        numpy_model.step()
    names = {"skip_rate_est": "m", "accuracy_est": "mu", "guessers_est": "guessers"}
    ours = ca.run(core_scenario(2000, 20, rounds=20)).rounds[["cost", *names]].rename(columns=names)
    logs = {
        "crowdabm": ours,
        "Mesa": mesa_model.datacollector.get_model_vars_dataframe(),
        "NumPy": pd.DataFrame(numpy_model.log),
    }
    print(pd.DataFrame({name: log[ours.columns].mean() for name, log in logs.items()}).round(3))


def against_baselines():
    for workers, tasks in [(50, 2000), (100_000, 1), (50, 1), (1000, 100), (5000, 8)]:
        ours = {n: ca.CrowdMarket(core_scenario(workers, tasks, n)).step for n in (2, 5)}
        times = race(ours | {name: make(workers, tasks).step for name, make in BASELINES.items()})
        each = {name: taken / (workers * tasks * 6) * 1e9 for name, taken in times.items()}
        theirs = ", ".join(f"{name} {each[name]:.1f}" for name in BASELINES)
        print(f"{workers:,} workers, {tasks:,} tasks a round; ns per decision: {theirs}")
        for groups in ours:
            ratios = ", ".join(f"{each[name] / each[groups]:.1f}x {name}" for name in BASELINES)
            print(f"  {groups} groups: {each[groups]:.2f} ns, {ratios}")


def from_a_pool():
    for tasks in (100, 1000, 10_000):
        ours = ca.CrowdMarket(core_scenario(1000, tasks, **{"task.workers": 5}))
        times = race({"ours": ours.step, "Mesa": pool_mesa.Market(1000, tasks, 5).step})
        each, ratio = times["ours"] / (tasks * 5 * 6) * 1e9, times["Mesa"] / times["ours"]
        print(f"{tasks:,} tasks, 5 sheets each from 1,000: {each:.2f} ns, {ratio:.1f}x Mesa")


def first_compile():
    """What the default market's first run takes beyond the next, when nothing has been compiled."""
    program = "import crowdabm as ca; ca.run(ca.Scenario().replace({'rounds': 2}))"
    with tempfile.TemporaryDirectory() as cache:
        first, second = timeit.repeat(
            lambda: subprocess.run(
                [sys.executable, "-c", program],
                env=os.environ | {"NUMBA_CACHE_DIR": cache},
                check=True,
            ),
            repeat=2,
            number=1,
        )
    print(f"Compiling before the first run: {first - second:.1f} s")


def random_bits():
    """The round takes 32 bits for each honest confidence, and 32 for each answer."""
    keys, generator = draws.series(draws.key(1), 0, 4000), np.random.SFC64(1)
    blocks = 50 * 2000 // len(keys) * (1 + common.HONEST_SHARE)
    times = race(
        {
            "round": ca.CrowdMarket(core_scenario(50, 2000)).step,
            "as our draws": lambda: draws.uniform(keys, keys[0], 6),
            "raw from NumPy's SFC64": lambda: generator.random_raw(3 * len(keys)),
        }
    )
    whole = times.pop("round")
    for source, taken in times.items():
        print(f"The 2,000-task round costs {whole / taken / blocks:.1f}x its bits, {source}")


def sparse_pools():
    pools = (1000, 100_000, 1_000_000)
    for tasks in (100, 10_000):
        scenarios = {pool: core_scenario(pool, tasks, **{"task.workers": 10}) for pool in pools}
        times = race({pool: ca.CrowdMarket(s).step for pool, s in scenarios.items()})
        shown = ", ".join(f"{times[pool] * 1e3:.2f} ms from {pool:,}" for pool in pools)
        print(f"{tasks:,} tasks with 10 sheets each: {shown}")


def memory():
    uses = {
        "`run`, with its tables": "ca.run(scenario)",
        "a model with every agent made": "m = ca.CrowdMarket(scenario); m.agents; m.run_model()",
    }
    for use, code in uses.items():
        program = (
            "import crowdabm as ca, harness\n"
            f"scenario = harness.core_scenario(1_000_000, 1, rounds=20); {code}\n"
            "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
        )
        peak = int(subprocess.check_output([sys.executable, "-c", program], cwd=sys.path[0]))
        print(f"1,000,000 workers, 20 rounds, {use}: peak {peak * 1024 / 1e6:.0f} MB")


def finished_models():
    scenario, sizes = core_scenario(50, 1000, rounds=3), []
    for runs in (300, 1000):
        for seed in range(runs):
            ca.run(scenario, seed)
        sizes.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
    print(f"Peak memory grew by {sizes[1] - sizes[0]:.1f} MB over 1,000 finished models")


if __name__ == "__main__":
    parts = [finished_models, same_work, against_baselines, from_a_pool, first_compile]
    parts += [random_bits, sparse_pools, memory]
    for part in parts:
        if not sys.argv[1:] or part.__name__ in sys.argv[1:]:
            part()
