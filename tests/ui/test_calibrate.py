import re
from pathlib import Path

import pytest

import crowdabm as ca
from crowdabm.logs.calibrate.calibration import Calibration, calibrate
from crowdabm.logs.read.read_log import read_log
from crowdabm.ui.reports import calibration as report
from tests.logs.test_fuse import simulate
from tests.ui.test_buying_commands import next_step

PILOT = ("--set=rounds=1", "--set=task.per_round=100", "--set=task.confidence_levels=5")
LOG = ("pilot/answers.csv", "--truth", "pilot/truth.csv")


def test_a_runs_log_is_fused_and_calibrated_and_the_market_runs(command):
    assert command("run", *PILOT, "--log", "--out", "pilot")[0] == 0
    fused = float(re.search(r"majority +([\d.]+)%", command("fuse", *LOG)[1])[1]) / 100
    pc = ca.Result.load("pilot").rounds["pc_majority"][0]
    assert fused**3 == pytest.approx(pc, abs=0.06)  # three questions, and other luck in ties
    status, output, _ = command("calibrate", *LOG)
    assert (status, "90% of tasks right" in output) == (0, True)

    folder = Path("outputs/answers-market-1")
    assert ca.Scenario.load(folder / "scenario.toml") == calibrate(LOG[0], LOG[2])
    page = (folder / "report.html").read_text("utf-8")
    assert (page.count("<img"), "cannot identify α, β and δ" in page) == (5, True)
    answers = int(re.search(r"Run the market with (\d+)", output)[1])
    assert command(*next_step(output), "--set=rounds=1", "--out", "bought")[0] == 0
    assert ca.Result.load("bought").rounds["sheets"].tolist() == [1000 * answers]


def test_a_multiple_choice_log_says_how_many_answers_to_buy(command):
    task = "--set=task={form='choice', classes=4, gold=1, per_round=300, workers=5}"
    assert command("run", "--set=rounds=1", task, "--log", "--out", "pilot")[0] == 0
    fused = float(re.search(r"majority +([\d.]+)%", command("fuse", *LOG)[1])[1]) / 100
    assert fused == pytest.approx(ca.Result.load("pilot").rounds["pc_majority"][0], abs=0.06)
    status, output, _ = command("calibrate", *LOG, "--target", "0.8", "--out", "fit")
    advice = re.search(r"To get 80% of tasks right, buy \d+ answers a task", output)[0]
    assert (status, "bayes" in output) == (0, True)
    assert advice in Path("fit/report.html").read_text("utf-8")


def test_nothing_is_overwritten_unasked(command):
    command("run", *PILOT, "--log", "--out", "pilot")
    before = Path("pilot/scenario.toml").read_bytes()
    status, _, errors = command("calibrate", *LOG, "--out", "pilot")
    assert (status, "already exists" in errors) == (2, True)
    assert Path("pilot/scenario.toml").read_bytes() == before

    Path("mine").mkdir(), Path("mine/answers.csv").write_text("mine")
    assert command("run", *PILOT, "--log", "--out", "mine")[0] == 2
    assert [file.read_text() for file in Path("mine").iterdir()] == ["mine"]


def test_own_columns_and_skip_labels_and_text_that_stays_text(command):
    rows = [f"t{n // 4};w{n % 4};{['<b>', '$x$', '<b>', '?'][n % 4]}" for n in range(80)]
    Path("log.csv").write_text("\n".join(["item;worker;label", *rows]))
    truth = [f"t{n};<b>" for n in range(20)]
    Path("truth.csv").write_text("\n".join(["item;label", *truth, "<script>;<b>"]))
    arguments = "calibrate", "log.csv", "--truth", "truth.csv", "--column", "task=item"
    status, output, _ = command(*arguments)
    assert (status, "give --skip LABEL" in output) == (0, True)
    assert command(*arguments, "--skip", "?", "--out", "fit")[0] == 0
    page = Path("fit/report.html").read_text("utf-8")
    assert ("&lt;script&gt;" in page, "<script>" in page) == (True, False)
    assert 400 < ca.Scenario.load("fit/scenario.toml").crowd["skippers"].count <= 500


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("calibrate", "none.csv"), "none.csv: No such file"),
        (("calibrate", "none.csv", "--out", "market.toml"), "expected a folder"),
        (("calibrate", "none.csv", "--target", "90"), "target: should be a share"),
        (("run", "--log", "--set=rounds=1000"), "the limit is 50,000,000"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(command, arguments, message):
    status, _, errors = command(*arguments)
    assert (status, message in errors, errors.count("\n")) == (2, True, 1)
    assert list(Path().iterdir()) == []


def test_a_majority_is_not_advised_as_if_reputation_had_lost():
    answers, truth = simulate([0.75] * 20, 400, per_task=3)
    calibration = Calibration(read_log(answers), truth)
    calibration.goes_by_log = True
    finding = " ".join(report.page(calibration, 0.9).finding)
    assert "fuse by majority" in finding
    assert "Reputation may do better, but the log can score it on no more than 3 answers" in finding
