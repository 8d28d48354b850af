"""A real Dask scheduler and workers, all on the loopback interface."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest
from pandas.testing import assert_frame_equal

import crowdabm as ca
from crowdabm.experiments.sweep import FailedRuns

distributed = pytest.importorskip("distributed")

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture
def cluster(tmp_path):
    """The scheduler's address, and its two workers by process id."""
    environment = os.environ | {"PYTHONPATH": str(Path(ca.__file__).parents[1])}
    started = []

    def start(*arguments):
        command = [sys.executable, "-m", "dask", *arguments, *LOOPBACK]
        started.append(subprocess.Popen(command, cwd=tmp_path, env=environment))
        return started[-1]

    try:
        start("scheduler", "--port", "0", "--scheduler-file", "scheduler.json")
        file, deadline = tmp_path / "scheduler.json", time.monotonic() + 60
        while not (file.exists() and file.read_text().endswith("}")):
            assert time.monotonic() < deadline
            time.sleep(0.05)
        address = json.loads(file.read_text())["address"]
        assert address.startswith("tcp://127.0.0.1:")
        options = ["--nthreads", "1", "--no-nanny", "--local-directory", str(tmp_path)]
        workers = [start("worker", address, *options) for _ in range(2)]
        with distributed.Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=60)
        yield address, {worker.pid: worker for worker in workers}
    finally:
        for process in started:
            process.kill()
            process.wait()


def test_workers_die_one_after_the_other(tiny, cluster, tmp_path):
    address, workers = cluster

    @ca.metric
    def process(model):
        time.sleep(0.002)
        return os.getpid()

    arguments = tiny.replace({"metrics": "process"}), {"payment.threshold": [0.3, 0.5]}
    first, second = workers.values()

    def kill_one(done, wanted):
        if done > 60:
            first.kill()

    there = ca.sweep(*arguments, 100, scheduler=address, out=tmp_path / "a", on_progress=kill_one)
    assert first.wait(5) < 0
    assert set(there.runs.pop("process")) <= set(workers)
    here = ca.sweep(*arguments, 100, jobs=1).runs.drop(columns="process")
    assert_frame_equal(there.runs, here, check_exact=True)

    def kill_the_last(done, wanted):
        second.kill()

    with pytest.warns(FailedRuns, match="had no workers for 1 s"):
        left = ca.sweep(
            *arguments,
            200,
            scheduler=address,
            wait=1,
            out=tmp_path / "a",
            on_progress=kill_the_last,
        )
    assert 0 < len(left.failures) < 200
    assert left.reused == 200
