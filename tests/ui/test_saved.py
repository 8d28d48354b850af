from pathlib import Path

import numpy as np
import pytest

import crowdabm as ca
from crowdabm.ui.reports.saved import open_saved

RELEASED = Path(__file__).parents[1] / "released/format1"
QUICK = ("--set", "rounds=2", "--set", "task.per_round=40")


def html(saved):
    return saved.page if isinstance(saved.page, str) else saved.page.html()


@pytest.mark.parametrize("name", ["run", "sweep", "search", "start.toml"])
def test_released_results_open(name):
    saved = open_saved(RELEASED / name)
    assert saved.page.finding[0][:20] in html(saved).replace("&#39;", "'")
    assert {file.is_file() for file in saved.files} == {True}
    assert isinstance(saved.scenario, ca.Scenario)


def test_a_search_gives_its_winner():
    saved, best = open_saved(RELEASED / "search"), ca.Scenario.load(RELEASED / "search/best.toml")
    assert saved.scenario == best
    assert f"task.workers = {best.task.workers}" in saved.page.finding[0]


def test_what_the_commands_on_logs_write_opens(command):
    command("run", *QUICK, "--set", "task.classes=2", "--log", "--out", "r")
    for name in ("fuse", "next"):
        command(name, "r/answers.csv")
    command("calibrate", "r/answers.csv", "--truth", "r/truth.csv", "--out", "c")
    command("replay", "r/answers.csv", "--truth", "r/truth.csv", "--orders", 2, "--out", "p")
    assert open_saved("c").scenario == ca.Scenario.load("c/scenario.toml")
    for folder in ("r", "c", "p"):
        assert html(open_saved(folder)) == Path(folder, "report.html").read_text("utf-8")
    for folder in Path("outputs").iterdir():
        saved = open_saved(folder)
        assert (saved.scenario, "<table" in html(saved)) == (None, True)
        assert "<table" in html(open_saved(next(folder.glob("*.csv"))))


def test_experiments_open_as_their_own_reports(command):
    space = ("--vary", "task.workers=10,50", "--vary", "payment.max=0.1,0.2", "--jobs", 1)
    command("optimize", *QUICK, *space, "--target", 0.6, "--replicates", 4, "--out", "o")
    assert open_saved("o").scenario == ca.Scenario.load("o/best.toml")
    assert html(open_saved("o")) == Path("o/report.html").read_text("utf-8")
    command("sweep", *QUICK, *space, "--baseline", "task.workers=50", "--out", "s")
    assert command("sweep", *QUICK, *space, "--metric", "typo", "--out", "s")[0] == 2
    assert "differences from task.workers = 50" in html(open_saved("s/report.html"))
    assert (open_saved("s").baseline, open_saved("o").study) == ({"task.workers": 50}, None)


@pytest.mark.parametrize("name", ["nothing", ".", "empty.csv"])
def test_anything_else_gets_a_message(tmp_path, name):
    (tmp_path / "empty.csv").touch()
    with pytest.raises(ca.InputError, match=tmp_path.name):
        open_saved(tmp_path / name)


def test_a_sweep_from_python_reopens_with_its_baseline(tmp_path):
    scenario = ca.Scenario().replace({"rounds": 1, "task.per_round": 20})
    golds = np.arange(1, 4)
    ca.sweep(scenario, {"task.gold": golds}, 2, baseline={"task.gold": golds[1]}, out=tmp_path)
    titles = [section.title for section in open_saved(tmp_path).page.body()]
    assert "Paired differences from task.gold = 2" in titles
