import base64
import html
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from matplotlib.figure import Figure

import crowdabm as ca
from tests.markets import market

QUICK = ("--set", "rounds=3", "--set", "task.per_round=50")


def test_a_run_shows_a_summary_and_writes_a_result_that_repeats(command):
    status, output, _ = command("run", *QUICK, "--seed", 4)
    assert status == 0
    assert output.splitlines()[1].startswith("On average over 20 fresh crowds, the share of")
    assert re.search(r"aspt \(in use\) +[\d.]+% \[[\d.]+%, [\d.]+%\] +[\d.]+%", output)
    assert re.search(r"guessers per task( +\d+\.\d+( \[.*?\])?){3}", output)
    first = Path("outputs/run-1")
    assert ca.Result.load(first).scenario.seed == 4
    command("run", first / "scenario.toml", "--out", "again")
    for table in ("rounds.csv", "workers.csv", "population.csv", "scenario.toml", "report.html"):
        moved = (first / table).read_bytes().replace(bytes(first), b"again")
        assert moved == Path("again", table).read_bytes()


def test_no_result_is_overwritten_unasked(command):
    command("run", *QUICK), command("run", *QUICK, "--seed", 2)
    status, _, errors = command("run", *QUICK, "--seed", 3, "--out", "outputs/run-1")
    assert (status, "already exists" in errors) == (2, True)
    assert [ca.Result.load(f"outputs/run-{n}").scenario.seed for n in (1, 2)] == [1, 2]
    command("run", *QUICK, "--seed", 3, "--out", "outputs/run-1", "--overwrite")
    assert ca.Result.load("outputs/run-1").scenario.seed == 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--set", "payment.treshold=0.4"], "did you mean 'payment.threshold'"),
        (["--set", "payment.threshold=nan"], "finite"),
        (["--set", "task.per_round=1e12"], "task.per_round"),
        (["--set", "rounds"], "expected KEY=VALUE"),
        (["--set", "a\nb=1"], "unknown key"),
        (["missing.toml"], "missing.toml: No such file"),
        (["--out", "file/inside"], "cannot write"),
        (["--plugin", "missing.py"], "missing.py"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing_behind(command, arguments, message):
    Path("file").touch()
    status, _, errors = command("run", *arguments)
    assert status != 0
    assert message in errors
    assert errors.count("\n") == 1
    assert not Path("outputs").exists()


def test_new_writes_a_file_that_runs_and_keeps_an_existing_one(command):
    assert command("new")[0] == 0
    assert command("run", "market.toml", *QUICK, "--set", "requester.compare=forced,oracle")[0] == 0
    assert "pc_forced" in ca.Result.load("outputs/market-1").rounds
    assert command("new")[0] == 2


def test_a_plugin_adds_a_kind_and_ctrl_c_keeps_its_finished_rounds(command):
    Path("mine.py").write_text(
        "import signal, crowdabm as ca\n"
        "class Mine(ca.HonestWorker, kind='mine'):\n"
        "    @ca.batched\n"
        "    def step(self):\n"
        "        if self.model.round == 2:\n"
        "            signal.raise_signal(signal.SIGINT)\n"
    )
    status, output, _ = command("run", "--plugin", "mine.py", "--set", "crowd.honest.kind=mine")
    assert (status, "Stopped after 2 of 50 rounds" in output) == (130, True)
    assert len(ca.Result.load("outputs/run-1").rounds) == 2


def test_names_stay_text_in_the_terminal_the_page_and_its_plots(command):
    names = ["<script>alert(1)</script>", "$x^$", "[bold]x[/]", ":smile:", "_under", "工人"]
    Path("odd.toml").write_text(market(**{name: {} for name in names}).to_toml(), "utf-8")
    _, output, _ = command("run", "odd.toml")
    page = Path("outputs/odd-1/report.html").read_text("utf-8")
    payouts = base64.b64decode(re.findall('base64,([^"]+)', page)[1]).decode()
    assert "<script" not in page + payouts
    assert not re.search(r'(src|href)="(?!data:|#)', page)
    for name in names:
        assert name in output
        assert name in html.unescape(page)
        assert name in html.unescape(payouts)


def test_the_report_gains_a_plot_for_each_loop_that_is_on(tmp_path):
    def titles(changes):
        page = ca.write_report(ca.run(market(changes)), tmp_path / "r.html", overwrite=True)
        return set(re.findall('alt="(.*?)"', page.read_text("utf-8")))

    plain = titles({})
    assert len(plain) == 5
    assert titles({"effort": {}, "gold_pool": {}}) - plain == {"Effort", "Leaked gold"}
    assert (
        len(titles({"labour": {}, "bans": {}, "tuning": {}, "requester.budget": 1e6}) - plain) == 6
    )


def test_a_plot_draws_the_tables_values_on_the_given_axes():
    result, ax = ca.run(market()), Figure().subplots()
    assert ca.plots.pc(result, ax) is ax
    assert ax.lines[0].get_ydata().tolist() == result.rounds["pc"].tolist()


def test_help_loads_no_heavy_library():
    program = "import sys, crowdabm.ui.cli; print({'numpy', 'pydantic', 'mesa'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"


def test_every_public_name_loads_in_a_fresh_process():
    program = "from crowdabm import plots; from crowdabm.ui.plots import *; from crowdabm import *"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_a_quoted_name_and_any_spelling_of_true_can_be_set(command):
    Path("odd.toml").write_text(market(**{"=1+1": {}}).to_toml())
    command("run", "odd.toml", "--set", 'crowd."=1+1".count=3', "--set", "labour=TRUE")
    scenario = ca.Result.load("outputs/odd-1").scenario
    assert (scenario.population, bool(scenario.labour)) == (3, True)


def test_an_error_in_a_plugin_shows_only_the_users_own_lines(tmp_path):
    (tmp_path / "mine.py").write_text("import crowdabm as ca\n@ca.metric\ndef odd(m): return 1 / 0")
    arguments = [
        sys.executable,
        "-m",
        "crowdabm",
        "run",
        "--plugin",
        "mine.py",
        "--set",
        "metrics=odd",
    ]
    done = subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, re.findall('File "(.*?)"', done.stderr)) == (1, ["mine.py"])
    assert "ZeroDivisionError" in done.stderr
    assert not list(tmp_path.glob("outputs/*"))


def test_with_one_replicate_the_figures_are_said_to_be_for_one_crowd(command):
    _, output, _ = command("run", *QUICK, "--replicates", 1)
    assert output.splitlines()[1].startswith("For this one crowd")
    assert "For this one crowd" in Path("outputs/run-1/report.html").read_text("utf-8")
    assert not Path("outputs/run-1/population.csv").exists()


@pytest.mark.parametrize(
    ("mishap", "status"), [("1 / 0", 1), ("signal.raise_signal(signal.SIGTERM)", 143)]
)
def test_finished_rounds_and_their_log_survive_an_error_or_sigterm(tmp_path, mishap, status):
    (tmp_path / "mine.py").write_text(
        "import signal, crowdabm as ca\n"
        f"@ca.metric\ndef odd(m): return {mishap} if m.round == 3 else 0"
    )
    done = in_a_process(
        tmp_path, "run", *QUICK, "--log", "--plugin", "mine.py", "--set", "metrics=odd"
    )
    rounds = len(ca.Result.load(tmp_path / "outputs/run-1").rounds)
    assert (done.returncode, rounds) == (status, 2 if status == 1 else 3)
    assert b"Traceback" not in done.stderr
    assert len((tmp_path / "outputs/run-1/truth.csv").read_text().splitlines()) == 1 + 150 * rounds


def in_a_process(folder, *arguments, **variables):
    command = [sys.executable, "-m", "crowdabm", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, env=os.environ | variables)


def test_output_in_a_narrow_encoding_is_still_written(tmp_path):
    (tmp_path / "m.toml").write_text(market({"task.classes": 2}, 工人={}).to_toml(), "utf-8")
    narrow = {"PYTHONIOENCODING": "cp1252"}
    assert (
        b"fresh crowds"
        in in_a_process(tmp_path, "run", "m.toml", "--log", "--out", "r", **narrow).stdout
    )
    done = in_a_process(tmp_path, "calibrate", "r/answers.csv", "--truth", "r/truth.csv", **narrow)
    assert (done.returncode, done.stderr) == (0, b"")


def test_kernels_follow_their_sources_and_need_no_place_to_be_kept(tmp_path):
    package = tmp_path / "crowdabm"
    shutil.copytree(Path(ca.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    program = (
        "import numpy as np; from crowdabm.rules import decoding as d\n"
        "from crowdabm import sources\n"
        "print(d._any_highest(np.zeros(9999), np.uint64(5)), bool(sources.kernel_folder()))"
    )

    def drawn():
        variables = {"XDG_CACHE_HOME": str(package / "errors.py"), "NUMBA_CACHE_DIR": ""}
        command = [sys.executable, "-B", "-c", program]
        return subprocess.check_output(
            command, cwd=tmp_path, env=os.environ | variables, text=True
        ).split()

    before, draws = drawn(), package / "rules/draws.py"
    draws.write_text(draws.read_text("utf-8").replace("uint64(27)", "uint64(26)"), "utf-8")
    after = drawn()
    shutil.rmtree(package / "__pycache__")
    (package / "__pycache__").touch()  # as good as read-only, even for root
    assert (before[0] != after[0], after[1], drawn()) == (True, "True", [after[0], "False"])
