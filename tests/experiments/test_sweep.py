import os
import signal
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import crowdabm as ca
from crowdabm.experiments.execution import batches, pools, workforce
from crowdabm.experiments.sweep import FailedRuns
from crowdabm.experiments.sweep_result import SweepInterrupted

T = "payment.threshold"
GRID = {T: [0.3, 0.5], "requester.fusion": ["aspt", "forced"]}


def test_each_row_is_the_run_that_its_seed_gives(tiny):
    study = ca.sweep(tiny, GRID, 2, warmup=1, keep_rounds=True)
    assert len(study.runs) == 8
    for _, row in study.runs.iterrows():
        alone = ca.run(tiny.replace(row[list(GRID)].to_dict()), row["seed"]).rounds
        expected = alone[1:].drop(columns="round").mean()
        np.testing.assert_allclose(row[expected.index].astype(float), expected, rtol=1e-12)
        keys = [*GRID, "replicate"]
        kept = study.rounds[(study.rounds[keys] == row[keys]).all(axis=1)]
        np.testing.assert_array_equal(kept[alone.columns], alone)
    assert study.runs["pc_forced"].isna().tolist() == [True, True, False, False] * 2


def test_replicates_differ_and_share_their_seeds_across_cells(tiny):
    seeds = ca.sweep(tiny, {T: [0.3, 0.5]}, 4).runs.pivot(index="replicate", columns=T)["seed"]
    assert seeds[0.3].is_unique
    assert seeds[0.3].equals(seeds[0.5])
    assert not set(ca.sweep(tiny.replace({"seed": 2}), replicates=4).runs["seed"]) & set(seeds[0.3])


def test_order_and_executor_change_no_figure(tiny):
    expected = ca.sweep(tiny, GRID, 3, jobs=1).runs
    backwards = {key: levels[::-1] for key, levels in reversed(GRID.items())}
    with ThreadPoolExecutor(3) as threads:
        runs = ca.sweep(tiny, backwards, 3, executor=threads).runs
    runs = runs[expected.columns].sort_values([*GRID, "replicate"], ignore_index=True)
    assert_frame_equal(runs, expected, check_exact=True)


def test_own_kinds_rules_and_metrics_run_in_other_processes(tiny):
    class Cautious(ca.HonestWorker, kind="cautious"):
        margin = ca.Trait(0.1)

        def decide(self, confidence):
            return super().decide(confidence - self.margin)

    class Sized(ca.FusionRule, name="sized"):
        def weigh(self, sheets, estimate):
            return 1.0 + np.abs(sheets.votes).sum(axis=0)

    @ca.metric
    def process(model):
        return os.getpid()

    own = {"crowd.honest.kind": "cautious", "requester.fusion": "sized", "metrics": ["process"]}
    here, there = (
        ca.sweep(tiny.replace(own), {"crowd.honest.margin": [0, 0.2]}, 3, jobs=jobs).runs
        for jobs in (1, 2)
    )
    assert set(here.pop("process")) == {os.getpid()}
    assert len(set(there.pop("process")) - {os.getpid()}) == 2
    assert_frame_equal(here, there, check_exact=True)


def test_a_tiny_sweep_starts_no_pool(tiny, monkeypatch):
    ca.run(tiny)
    monkeypatch.delattr(pools, "LocalPool")
    monkeypatch.setattr(pools.ForkedPool, "is_safe", bool)
    assert len(ca.sweep(tiny, GRID, 2, jobs=2).runs) == 8


def test_a_sweep_that_proves_long_moves_to_a_pool(tiny, monkeypatch):
    expected, made = ca.sweep(tiny, GRID, 5, jobs=1).runs, []
    monkeypatch.setattr(workforce, "POOL_SECONDS", 0.005)  # more than is foreseen
    monkeypatch.setattr(pools.ForkedPool, "is_safe", bool)
    with ThreadPoolExecutor(1) as thread:
        stand_in = pools.Pool(thread, 1)
        monkeypatch.setattr(pools, "LocalPool", lambda jobs: made.append(jobs) or stand_in)
        assert_frame_equal(ca.sweep(tiny, GRID, 5, jobs=2).runs, expected)
    assert made == [2]


def test_a_batch_that_overruns_hands_back_the_rest(tiny, monkeypatch):
    expected = ca.sweep(tiny, GRID, 3, jobs=1).runs
    monkeypatch.setattr(batches, "LONGEST_SECONDS", 0)
    assert_frame_equal(ca.sweep(tiny, GRID, 3, jobs=1).runs, expected)


def test_a_run_that_raises_is_recorded_and_tried_again_on_resume(tiny, tmp_path):
    @ca.metric
    def fragile(model):
        return 1 / (model.settings.payment.threshold > 0.4 or (tmp_path / "mended").exists())

    arguments = tiny.replace({"metrics": "fragile"}), {T: [0.3, 0.5]}, 3
    with pytest.warns(FailedRuns, match="3 of 6 runs failed"):
        study = ca.sweep(*arguments, out=tmp_path / "out")
    assert study.failures[T].tolist() == [0.3] * 3
    assert study.failures["error"].str.match(r"ZeroDivisionError: .* \(in fragile, line").all()
    assert study.summarise("pc")["runs"].tolist() == [0, 3]
    (tmp_path / "mended").touch()
    again = ca.sweep(*arguments, out=tmp_path / "out")
    assert (again.reused, len(again.failures)) == (3, 0)
    assert_frame_equal(again.runs, ca.sweep(*arguments).runs)


@pytest.fixture
def deadly(tiny):
    """The third replicate ends any process but this one."""
    seed, parent = batches.seed_of(tiny.seed, 2), os.getpid()

    @ca.metric
    def crash(model):
        return os._exit(1) if model.run_seed == seed and os.getpid() != parent else 0

    return tiny.replace({"metrics": "crash"})


def test_a_run_that_kills_its_worker_costs_no_other_run(deadly):
    with pytest.warns(FailedRuns, match="lost twice"):
        study = ca.sweep(deadly, replicates=12, jobs=2)
    assert study.failures["replicate"].tolist() == [2]
    assert study.runs["pc"].drop(2).equals(ca.sweep(deadly, None, 12, jobs=1).runs["pc"].drop(2))


def test_a_broken_executor_ends_the_sweep_and_keeps_what_was_done(deadly, tmp_path):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool, pytest.warns(FailedRuns):
        study = ca.sweep(deadly, replicates=12, executor=pool, out=tmp_path)
    assert study.failures["replicate"].tolist() == list(range(2, 12))
    assert ca.sweep(deadly, replicates=12, jobs=1, out=tmp_path).reused == 2


def test_ctrl_c_hands_over_the_finished_runs(tiny):
    def press(done, wanted):
        if done >= 5:
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(SweepInterrupted) as stop:
        ca.sweep(tiny, replicates=500, jobs=1, on_progress=press)
    runs = stop.value.result.runs
    assert 5 <= len(runs) < 500
    assert_frame_equal(runs, ca.sweep(tiny, replicates=len(runs)).runs)


def test_a_run_that_stops_early_counts_the_rounds_it_had(tiny):
    class Leaver(ca.HonestWorker, kind="leaver"):
        def step(self):
            if self.model.round == 2:
                self.remove()

    market = tiny.replace({"crowd": {"all": {"kind": "leaver"}}})
    study = ca.sweep(market, replicates=2)
    assert study.runs["rounds_run"].tolist() == [2, 2]
    assert study.notes == ["2 of 2 runs stopped early. The market is empty: no workers are left."]
    assert ca.sweep(market, replicates=2, warmup=2).runs["pc"].isna().all()


@pytest.mark.parametrize("baseline", [None, {T: 0.6}])
def test_replicates_are_added_until_the_half_width_is_reached(tiny, baseline):
    study = ca.sweep(tiny, {T: [0.6, 0.65, 0.3]}, 5, half_width=0.03, baseline=baseline)
    table = study.compare(baseline, "pc") if baseline else study.summarise("pc")
    assert (table["high"] - table["low"]).max() <= 0.06
    counts = study.runs.groupby(T, sort=False).size()
    assert counts.nunique() > 1
    assert not baseline or counts[0.6] == counts.max()
    assert not study.notes


def test_a_half_width_out_of_reach_is_said_to_be(tiny):
    study = ca.sweep(tiny, half_width=1e-6, max_replicates=17)
    assert len(study.runs) == 17
    assert "1 of 1 cells did not reach" in study.notes[0]
    with pytest.raises(ca.InputError, match="did you mean 'cost'"):
        ca.sweep(tiny, half_width=1, metric="costs")


def test_a_part_is_switched_on_and_off_by_a_factor_that_is_also_a_metric(tiny):
    study = ca.sweep(tiny, {"effort": [False, True]}, 2)
    assert study.runs["effort"].tolist() == ["false", "false", "true", "true"]
    assert study.runs["effort_mean"].isna().tolist() == [True, True, False, False]
    assert len(study.compare({"effort": False}, "pc")) == 1


def test_a_notebook_shows_users_text_as_text(tiny):
    market = tiny.replace({"crowd.<b>.kind": "honest"})
    html = ca.sweep(market, pd.DataFrame({"crowd.<b>.count": [1, 2]}), 2)._repr_html_()
    assert "crowd.&lt;b&gt;.count" in html
    assert "<b>" not in html


def test_a_runs_figures_are_those_of_its_own_summary_when_a_budget_shrinks_the_rounds():
    scenario = ca.Scenario().replace({"requester.budget": 1500, "task.per_round": 200})
    run = ca.sweep(scenario, replicates=1).runs.iloc[0]
    means = ca.run(scenario, run["seed"]).summary["mean"]
    assert run[means.index].tolist() == pytest.approx(means.tolist())


def test_the_cells_whose_market_emptied_are_named():
    scenario = ca.Scenario().replace(
        {"rounds": 3, "task.per_round": 10, "labour": {}, "payment.min": 0}
    )
    study = ca.sweep(scenario, {"payment.max": [0.0, 0.2]}, replicates=2)
    assert study.notes[1].endswith("They are in: payment.max = 0.0.")


FORKING = """
import os, signal, sys, threading, time
import crowdabm as ca, mesa
from crowdabm.experiments.execution import pools, workforce

def children():
    return [int(n) for n in open(f"/proc/self/task/{os.getpid()}/children").read().split()]

def watch(done, wanted):
    copies = [n for n in children() if open(f"/proc/{n}/cmdline").read() == own]
    if copies and not seen:
        seen.extend(copies)
        if victim:
            os.kill(copies[0] if victim == "worker" else os.getpid(), signal.SIGKILL)

workforce.FORK_SECONDS, own = 0, open("/proc/self/cmdline").read()
market = ca.Scenario().replace({"rounds": 1, "task.per_round": 5, "requester.compare": []})
arguments = market, {"task.gold": [1, 3]}, 40
expected = ca.sweep(*arguments, jobs=1).runs
mesa.batch_run(ca.CrowdMarket, {"scenario": [market]}, display_progress=False)
assert threading.active_count() == 2
for victim in (None, None, "worker"):
    seen = []
    assert ca.sweep(*arguments, jobs=2, on_progress=watch).runs.equals(expected)
    assert len(seen) == 2 and not set(seen) & set(children())
(timer := threading.Timer(60, int)).start()
assert not pools.ForkedPool.is_safe()
timer.cancel(), timer.join()
print("all is well", flush=True)
victim, seen = "parent", []
ca.sweep(*arguments, jobs=2, on_progress=watch)
"""


@pytest.mark.skipif(not Path("/proc/thread-self/children").exists(), reason="forks on Linux")
def test_forked_workers_change_no_figure_may_die_and_end_with_their_parent():
    """In a process of its own, since this one may have threads. Its pipes close with the last."""
    command = [sys.executable, "-W", "error::DeprecationWarning:multiprocessing.popen_fork", "-"]
    done = subprocess.run(command, input=FORKING, capture_output=True, text=True, timeout=600)
    assert (done.stdout, done.returncode) == ("all is well\n", -signal.SIGKILL), done.stderr
