import base64
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure
from typer.testing import CliRunner

import crowdabm as ca
from crowdabm.experiments.sweep_result import Sweep
from crowdabm.results import files
from crowdabm.ui.cli import app
from crowdabm.ui.reports.sweep import write_sweep_report

T, G = "payment.threshold", "task.gold"
SMALL = {"rounds": 2, "task.per_round": 30}
SET = [part for key, value in SMALL.items() for part in ("--set", f"{key}={value}")]


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(Path(ca.__file__).parents[1]))


def invoke(command, *arguments):
    return CliRunner().invoke(app, [command, *SET, *arguments], catch_exceptions=False)


def launch(*arguments):
    command = [sys.executable, "-m", "crowdabm", "sweep", *SET, *arguments]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.Popen(command, text=True, start_new_session=True, **pipes)


def small_sweep(factors, replicates=3, **arguments):
    return ca.sweep(ca.Scenario().replace(SMALL), factors, replicates, **arguments)


def test_the_same_command_finds_its_folder_and_another_gets_its_own():
    arguments = ["--vary", f"{T}=0.3:0.5:0.1", "--replicates", "3", "--baseline", f"{T}=0.4"]
    first = invoke("sweep", *arguments)
    assert first.exit_code == 0
    assert f"Paired differences from {T} = 0.4" in first.output
    (folder,) = Path("outputs").iterdir()
    expected = small_sweep({T: [0.3, 0.4, 0.5]}).runs
    assert files.read_csv(folder / "runs.csv")["pc"].equals(expected["pc"])
    assert "(9 were there already)" in invoke("sweep", *arguments).output
    invoke("sweep", *arguments, "--seed", "2")
    assert len(list(Path("outputs").glob("*/report.html"))) == 2


def test_options_go_on_top_of_the_experiment_file():
    Path("study.toml").write_text(
        f'[sweep]\nreplicates = 9\nout = "out"\n[sweep.vary]\n{T} = [0.3]\n{G} = [1, 2]'
    )
    invoke("sweep", "study.toml", "--vary", f"{T}=0.6", "--replicates", "1")
    assert Sweep.load("out").runs[[T, G]].to_numpy().tolist() == [[0.6, 1], [0.6, 2]]
    with pytest.raises(ca.InputError, match="cannot also be --set"):
        invoke("sweep", "study.toml", "--set", f"{G}=4")


def test_failed_runs_set_the_exit_status():
    Path("mine.py").write_text(
        "import crowdabm as ca\n@ca.metric\ndef odd(model): return 1 / model.settings.task.gold"
    )
    own = ["--plugin", "mine.py", "--set", "metrics=odd"]
    process = launch(*own, "--vary", f"{G}=0,2", "--replicates", "2", "--out", "out")
    assert "2 of 4 runs failed" in process.communicate()[0]
    assert process.returncode == 1
    assert "ZeroDivisionError" in Path("out/report.html").read_text(encoding="utf-8")


@pytest.mark.skipif(os.name != "posix", reason="signals a process group")
def test_ctrl_c_and_sigkill_are_resumed_from():
    Path("slow.py").write_text(
        "import os, time\nimport crowdabm as ca\n@ca.metric\ndef pause(model):\n"
        "    time.sleep(0.2 * os.path.exists('slowly'))\n    return 0"
    )
    Path("slowly").touch()
    arguments = ["--plugin", "slow.py", "--set", "metrics=pause", "--vary", f"{T}=0.3,0.5"]
    arguments += ["--replicates", "60", "--out", "out", "--jobs"]
    for press in (signal.SIGKILL, signal.SIGINT):
        before, process = set(Path("out").glob("runs/*.parquet")), launch(*arguments, "2")
        while set(Path("out").glob("runs/*.parquet")) <= before:
            assert process.poll() is None
            time.sleep(0.02)
        (os.killpg if press == signal.SIGINT else os.kill)(process.pid, press)
        output = process.communicate(timeout=30)[0]  # it ends only once the workers have gone too
        assert "Traceback" not in output
        assert "Unfinished" in Sweep.load("out").notes[0]
    assert process.returncode == 130
    assert "The same command resumes" in output
    Path("slowly").unlink()
    assert "were there already" in launch(*arguments, "1").communicate()[0]
    resumed = Sweep.load("out")
    assert not resumed.notes
    assert resumed.runs.drop(columns="pause").equals(small_sweep({T: [0.3, 0.5]}, 60).runs)


def test_sensitivity_writes_indices_and_a_plot():
    pytest.importorskip("SALib")
    ranges = ["--vary", f"{T}=0.2:0.7", "--vary", "payment.max=0.1:1"]
    result = invoke("sensitivity", *ranges, "--samples", "16", "--out", "out")
    assert re.search(r"payment.max +0.1 to 1 +0.0% +0.0%", result.output)  # pay moves no choice
    assert "cost" in set(files.read_csv(Path("out/indices.csv"))["metric"])
    assert "What moves Pc" in Path("out/report.html").read_text(encoding="utf-8")


def test_optimize_states_its_floor_and_writes_the_winner():
    space = ["--vary", "task.workers=10,50", "--vary", "payment.max=0.03,0.2", "--replicates", "8"]
    result = invoke("optimize", *space, "--target", "0.7", "--min-wage", "1.5", "--out", "out")
    assert result.exit_code == 0
    assert "at least $1.5 an hour" in result.output
    best = ca.Scenario.load("out/best.toml")
    assert (best.task.workers, best.payment.max) == (50, 0.2)
    assert "What it costs" in Path("out/report.html").read_text(encoding="utf-8")
    result = invoke("optimize", *space, "--target", "0.999")
    assert result.exit_code == 1
    assert "None of the 4 designs tried reaches" in result.output


def test_plots_show_the_summary():
    study = small_sweep({G: [1, 4], T: [0.5, 0.3, 0.4]})
    means = study.runs.pivot_table("pc", G, T)
    ax = ca.plots.lines(study, ax=Figure().subplots())
    assert [line.get_label() for line in ax.lines] == ["gold 1", "gold 4"]
    np.testing.assert_allclose([line.get_ydata() for line in ax.lines], means)
    assert len(ax.collections) == 2
    ax = ca.plots.heat_map(study, ax=Figure().subplots())
    np.testing.assert_allclose(ax.images[0].get_array(), means)
    ax = ca.plots.differences(study, "pc", {G: 1}, ax=Figure().subplots())
    np.testing.assert_allclose(ax.lines[-1].get_ydata(), means.loc[4] - means.loc[1], atol=1e-12)


@pytest.mark.parametrize(
    ("factors", "arguments", "plots"),
    [
        (None, {}, 0),
        ({T: [0.3]}, {}, 0),
        ({"requester.decode": ["bit", "class"]}, {"replicates": 1}, 2),
        ({T: (0.2, 0.6), "payment.max": (0.1, 1)}, {"points": 12}, 3),
        ({T: "0.1:0.9:0.1", G: [1, 2], "history": [True, False]}, {"replicates": 2}, 4),
    ],
)
def test_every_shape_of_design_has_a_report(factors, arguments, plots):
    page = write_sweep_report(small_sweep(factors, **arguments), "report.html", ["pc"])
    assert page.read_text(encoding="utf-8").count("<img") == plots


def test_users_text_stays_text():
    name = "=<script>$x$[bold],群"
    market = ca.Scenario().replace(SMALL | {"crowd": {name: {}}})
    study = ca.sweep(market, {f"crowd.{name}.count": [3, 5]}, 2, out="out")
    html = write_sweep_report(study, "report.html", [f"pay_{name}"]).read_text(encoding="utf-8")
    assert "<script>" not in html
    assert "$x$[bold]" in base64.b64decode(re.search(r"base64,([^\"]+)", html)[1]).decode()
    assert f"crowd.{name}.count" in files.read_csv(Path("out/runs.csv"))
    assert Sweep.load("out").runs.equals(study.runs)
