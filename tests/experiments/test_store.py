import errno
import importlib
import json
import os
import signal
import sys
import threading

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings, strategies as st
from pandas.testing import assert_frame_equal

import crowdabm as ca
from crowdabm.experiments.execution import ledger, store, usercode, workforce
from crowdabm.experiments.sweep_result import Sweep
from crowdabm.results import files

T = "payment.threshold"


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def test_more_levels_and_replicates_reuse_what_is_done(tiny, tmp_path):
    ca.sweep(tiny, {T: [0.5, 0.3]}, 2, out=tmp_path)
    grown = ca.sweep(tiny.replace({T: 0.9}), {T: [0.3, 0.4, 0.5]}, 3, out=tmp_path)
    assert grown.reused == 4
    assert_frame_equal(grown.runs, ca.sweep(tiny, {T: [0.3, 0.4, 0.5]}, 3).runs, check_exact=True)


def test_asking_for_less_loses_nothing(tiny, tmp_path):
    whole = ca.sweep(tiny, {T: [0.3, 0.5]}, 3, keep_rounds=True, out=tmp_path)
    part = ca.sweep(tiny, {T: [0.5]}, 2, out=tmp_path)
    assert (len(part.runs), len(part.rounds), part.reused, part.others) == (2, 6, 2, 4)
    assert_frame_equal(Sweep.load(tmp_path).runs, whole.runs, check_exact=True)
    assert_frame_equal(Sweep.load(tmp_path).rounds, whole.rounds, check_exact=True)
    assert files.read_csv(tmp_path / "runs.csv")["pc"].equals(whole.runs["pc"])


def test_rounds_can_be_asked_for_later(tiny, tmp_path):
    with pytest.raises(ca.InputError, match="keep_rounds"):
        len(ca.sweep(tiny, None, 2, out=tmp_path).rounds)
    later = ca.sweep(tiny, None, 2, keep_rounds=True, out=tmp_path)
    assert (len(later.runs), len(later.rounds)) == (2, 6)


@pytest.mark.parametrize(
    ("changes", "arguments", "cause"),
    [
        ({"task.gold": 5}, {}, "task.gold is 3 there and 5 here"),
        ({"seed": 2}, {}, "seed is 1 there"),
        ({"crowd.honest.beta.sigma": 0.1}, {}, "crowd.honest.beta"),
        ({}, {"warmup": 1}, "warmup"),
        ({}, {"factors": {"task.gold": [1]}}, "the list of factors"),
    ],
)
def test_another_experiment_is_refused_unless_overwritten(
    tiny, tmp_path, changes, arguments, cause
):
    ca.sweep(tiny, {T: [0.3]}, 2, out=tmp_path)
    before = contents(tmp_path)
    other = {"scenario": tiny.replace(changes), "factors": {T: [0.3]}, "replicates": 1, **arguments}
    with pytest.raises(ca.InputError, match=cause):
        ca.sweep(**other, out=tmp_path)
    assert contents(tmp_path) == before
    ca.sweep(**other, out=tmp_path, overwrite=True)
    assert_frame_equal(Sweep.load(tmp_path).runs, ca.sweep(**other).runs)


@pytest.mark.parametrize("key", ["crowdabm", "source", "format"])
def test_another_version_is_refused(tiny, tmp_path, key):
    ca.sweep(tiny, None, 1, out=tmp_path)
    manifest = json.loads((tmp_path / "manifest.json").read_text())
    manifest["provenance"][key] = 99
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(ca.InputError, match="99"):
        ca.sweep(tiny, None, 2, out=tmp_path)


def test_files_that_no_sweep_wrote_are_left_alone(tiny, tmp_path):
    (tmp_path / "runs.csv").write_text("mine")
    with pytest.raises(ca.InputError, match="already exists"):
        ca.sweep(tiny, None, 1, out=tmp_path)
    with pytest.raises(ca.InputError, match="not a saved sweep"):
        Sweep.load(tmp_path)
    assert contents(tmp_path) == {tmp_path / "runs.csv": b"mine"}


SOURCE = """
import functools
import numpy as np
import crowdabm as ca
import helpers_of_mine

LIMITS, TABLE, SEEN = {"margin": 0.1}, np.zeros(3), []

@functools.cache
def shift(scale=1):
    return scale * LIMITS["margin"] + TABLE[0] + helpers_of_mine.extra()

class Base(ca.HonestWorker):
    slack = 0.01

class Wary(Base, kind="wary"):
    def decide(self, confidence):
        SEEN.append(1)
        return confidence > self.threshold + shift() + self.slack
"""


@pytest.fixture
def define(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr("sys.dont_write_bytecode", True)

    def define(source=SOURCE, extra=0):
        (tmp_path / "helpers_of_mine.py").write_text(f"def extra():\n    return {extra}")
        importlib.reload(importlib.import_module("helpers_of_mine"))
        exec(source, {"__name__": "notebook"})

    yield define
    del importlib.sys.modules["helpers_of_mine"]


@pytest.mark.parametrize(
    ("old", "new", "extra"),
    [
        ("confidence >", "confidence <", 0),
        ('"margin": 0.1', '"margin": 0.2', 0),
        ("np.zeros", "np.ones", 0),
        ("scale=1", "scale=2", 0),
        ("slack = 0.01", "slack = 0.02", 0),
        ("", "", 1),
    ],
)
def test_a_change_in_own_code_is_noticed(tiny, tmp_path, define, old, new, extra):
    define()
    arguments = {"scenario": tiny.replace({"crowd.honest.kind": "wary"}), "out": tmp_path / "out"}
    ca.sweep(replicates=1, **arguments)
    assert ca.sweep(replicates=2, **arguments).reused == 1  # although SEEN has grown
    define("# Lines that move are no change.\n\n" + SOURCE)
    assert ca.sweep(replicates=2, **arguments).reused == 2
    define(SOURCE.replace(old, new), extra)
    with pytest.raises(ca.InputError, match="worker kind wary, or a value it uses, has changed"):
        ca.sweep(replicates=2, **arguments)


def test_replacing_a_built_in_name_is_noticed(tiny, tmp_path):
    ca.sweep(tiny, None, 1, out=tmp_path)

    class Mine(ca.HonestWorker, kind="honest"):
        pass

    with pytest.raises(ca.InputError, match="worker kind honest"):
        ca.sweep(tiny, None, 1, out=tmp_path)


def test_code_that_cannot_travel_is_named(tiny):
    lock = threading.Lock()

    @ca.metric
    def locked(model):
        return lock.locked()

    market = tiny.replace({"metrics": "locked"})
    assert ca.sweep(market, None, 2).runs["locked"].tolist() == [0, 0]
    with pytest.raises(ca.InputError, match="metric locked: cannot go to another process"):
        ca.sweep(market, None, 2, jobs=2)
    assert usercode.Named(["aspt"]).is_built_in


def test_two_sweeps_cannot_write_one_folder(tiny, tmp_path):
    refusals = []

    def intrude(*_):
        with pytest.raises(ca.InputError, match="another sweep is writing") as refusal:
            ca.sweep(tiny, None, 1, out=tmp_path, overwrite=True)
        refusals.append(refusal)

    ca.sweep(tiny, None, 3, out=tmp_path, on_progress=intrude)
    assert refusals
    assert len(Sweep.load(tmp_path).runs) == 3


@pytest.mark.parametrize("writes", range(7))
def test_a_full_disk_at_any_write_is_resumed_from(tiny, tmp_path, monkeypatch, writes):
    arguments = {"factors": {T: [0.3, 0.5]}, "replicates": 12, "keep_rounds": True, "jobs": 1}
    expected, left = ca.sweep(tiny, **arguments), iter(range(writes))

    def fsync(_):
        if next(left, None) is None:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        patch.setattr(ledger, "SAVE_SECONDS", 0)
        with pytest.raises(OSError, match=r"No space left.*resumes"):
            ca.sweep(tiny, **arguments, out=tmp_path)
    resumed = ca.sweep(tiny, **arguments, out=tmp_path)
    assert (resumed.reused > 0) == (writes >= 3)
    assert_frame_equal(resumed.runs, expected.runs, check_exact=True)
    assert_frame_equal(resumed.rounds, expected.rounds, check_exact=True)


def test_a_damaged_part_is_named_and_can_be_remade(tiny, tmp_path):
    expected = ca.sweep(tiny, None, 3, out=tmp_path).runs
    part = min((tmp_path / "runs").iterdir())
    part.write_bytes(part.read_bytes()[:-20])
    with pytest.raises(ca.InputError, match=f"{part.name}: damaged"):
        Sweep.load(tmp_path)
    part.unlink()
    assert_frame_equal(ca.sweep(tiny, None, 3, out=tmp_path).runs, expected)


@settings(derandomize=True, max_examples=10, deadline=None)
@given(st.lists(st.booleans(), min_size=1, max_size=40))
def test_parts_stay_few_and_survive_a_crash_while_merging(tmp_path_factory, crashes):
    folder = tmp_path_factory.mktemp("parts")
    parts = store.Parts(folder)
    for number, crashes_before_tidying in enumerate([*crashes, False]):
        before = contents(folder)
        parts.append(pa.table({"n": [number]}))
        for file in before if crashes_before_tidying else ():
            file.write_bytes(before[file])
        assert pa.concat_tables(parts.read())["n"].to_pylist() == list(range(number + 1))
    assert len(contents(folder)) == (len(crashes) + 1).bit_count()


def test_a_stopped_overwrite_resumes_but_a_new_one_starts_anew(tiny, tmp_path):
    def stop_soon(done, _):
        if done > 3:
            signal.raise_signal(signal.SIGTERM)

    arguments = {"scenario": tiny, "replicates": 60, "out": tmp_path, "jobs": 1}
    for overwrite in (False, True):  # the second replaces a stopped sweep that did not overwrite
        with pytest.raises(ca.SweepInterrupted) as stop:
            ca.sweep(**arguments, overwrite=overwrite, on_progress=stop_soon)
        assert stop.value.result.reused == 0
    assert ca.sweep(**arguments, overwrite=True).reused == len(stop.value.result.runs) > 3
    assert ca.sweep(**arguments, overwrite=True).reused == 0


@pytest.mark.parametrize(
    "how", ["from outer_help import margin", "margin = __import__('outer_help').margin"]
)
def test_a_change_in_a_module_that_is_imported_inside_a_method_is_noticed(
    tiny, tmp_path, monkeypatch, how
):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "outer_help.py").write_text("from inner_help import margin")
    (tmp_path / "inner_help.py").write_text("def margin(): return 0.0")
    exec(
        f"import crowdabm as ca\n@ca.metric\ndef late(model):\n    {how}\n    return margin()",
        {"__name__": "notebook"},
    )
    arguments = {"scenario": tiny.replace({"metrics": "late"}), "out": tmp_path / "out"}
    ca.sweep(replicates=1, **arguments)
    assert ca.sweep(replicates=2, **arguments).reused == 1
    (tmp_path / "inner_help.py").write_text("def margin(): return 0.5")
    with pytest.raises(ca.InputError, match="metric late"):
        ca.sweep(replicates=3, **arguments)
    del sys.modules["outer_help"], sys.modules["inner_help"]


@pytest.mark.parametrize(
    "how", ["from lazy_help import margin", "import lazy_help; margin = lambda: lazy_help.margin()"]
)
def test_a_lazy_import_travels_and_a_change_in_it_is_noticed(tiny, tmp_path, monkeypatch, how):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr("sys.dont_write_bytecode", True)

    def sweep(margin, replicates, jobs):
        (tmp_path / "lazy_help.py").write_text(f"def margin(): return {margin}")
        code = f"import crowdabm as ca\nlazy {how}\n@ca.metric\ndef idle(model): return margin()"
        exec(code, {"__name__": "notebook"})
        try:
            market, out = tiny.replace({"metrics": "idle"}), tmp_path / "out"
            return ca.sweep(market, replicates=replicates, jobs=jobs, out=out)
        finally:
            sys.modules.pop("lazy_help", None)

    assert sweep(0.25, 2, jobs=2).runs["idle"].tolist() == [0.25, 0.25]
    assert sweep(0.25, 3, jobs=1).reused == 2
    with pytest.raises(ca.InputError, match="metric idle"):
        sweep(0.5, 4, jobs=1)


@pytest.mark.parametrize(
    ("name", "value"), [("decide", ca.batched(lambda self, c: c > 2)), ("honest", False)]
)
def test_a_patched_built_in_is_noticed_and_travels(tiny, tmp_path, monkeypatch, name, value):
    ca.sweep(tiny, None, 1, out=tmp_path)
    monkeypatch.setattr(ca.HonestWorker, name, value, raising=False)
    with pytest.raises(ca.InputError, match="the built-in code"):
        ca.sweep(tiny, None, 2, out=tmp_path)
    here = ca.sweep(tiny, None, 2, jobs=1).runs
    monkeypatch.setattr(workforce, "POOL_SECONDS", 0)
    assert_frame_equal(ca.sweep(tiny, None, 2, jobs=2).runs, here)


def test_workers_and_history_are_kept_on_request(tiny, tmp_path):
    with pytest.raises(ca.InputError, match="keep_workers"):
        len(ca.sweep(tiny, {T: [0.3]}, 2, out=tmp_path / "a").workers)
    assert (
        len(ca.sweep(tiny, {T: [0.3]}, 2, keep_workers=True, out=tmp_path / "a").workers)
        == 2 * tiny.population
    )
    remembering = tiny.replace({"history": True})
    ca.sweep(remembering, {T: [0.3, 0.5]}, 2, out=tmp_path / "b")
    study = Sweep.load(tmp_path / "b")
    result = ca.run(remembering.replace({T: 0.5}), study.runs["seed"].iloc[-1])
    for name in ("workers", "history"):
        kept, own = getattr(study, name), getattr(result, name)
        last = kept[(kept[T] == 0.5) & (kept["replicate"] == 1)].reset_index(drop=True)
        assert_frame_equal(last[own.columns].fillna(np.nan), own.fillna(np.nan))


def test_a_file_system_with_no_locks_gets_one_line(tiny, tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOLCK, os.strerror(errno.ENOLCK))

    monkeypatch.setattr("fcntl.flock", refuse)
    with pytest.raises(ca.InputError, match=r"cannot be locked.*another file system"):
        ca.sweep(tiny, None, 1, out=tmp_path)
