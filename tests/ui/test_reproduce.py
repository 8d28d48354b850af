import re
import shlex
import tomllib
from html import unescape
from pathlib import Path

import pytest
from typer.testing import CliRunner

from crowdabm import papers
from crowdabm.errors import InputError
from crowdabm.results import files
from crowdabm.ui.cli import app

FIGURES = [f"aspt-figure-{n}" for n in range(1, 7)] + [f"confidence-figure-{n}" for n in (1, 2, 3)]


def reproduce(*arguments):
    return CliRunner().invoke(app, ["reproduce", *map(str, arguments)], catch_exceptions=False)


def test_one_report_holds_every_figure_and_claim(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    printed = reproduce("--effort", 0.001, "--seed", 3).output
    folder = tmp_path / "outputs" / "papers-1"
    page = (folder / "report.html").read_text(encoding="utf-8")

    panels = 0
    for name in FIGURES:
        table = files.read_csv(folder / f"{name}.csv")
        simulated = table.dropna(subset="low")
        assert (name in FIGURES[:2]) == simulated.empty
        assert simulated["y"].between(simulated["low"], simulated["high"]).all()
        panels += table["panel"].nunique()
    assert page.count("<img") == panels + 2  # and Table I's
    assert len(files.read_csv(folder / "aspt-table-1.csv")) == 260

    claims = files.read_csv(folder / "claims.csv")
    assert set(claims["exhibit"]) == {*FIGURES, "aspt-table-1"}
    text = unescape(re.sub("<[^>]+>", "", page))
    assert all(measured in text for measured in claims["measured"])
    is_exact = claims["exhibit"].isin(FIGURES[:2])
    assert set(claims["verdict"][~is_exact]) == {"undecided"}  # so few tasks settle nothing
    assert set(claims["verdict"][is_exact]) == {"holds", "fails"}
    total = len(claims.drop_duplicates(["exhibit", "claim"]))
    finding = f"Of {total} claims, 7 hold, 0 hold in part, 2 fail"
    assert finding in printed
    assert finding in text
    assert "Contents" in text
    assert "Correction: A spammer guesses if T < 1/(1 + β^(1/δ))." in text
    assert re.search('class="fails">Claims that fail .2.', page)
    assert page.index("<details>") < page.index("<img")
    stored = tomllib.loads((folder / "settings.toml").read_text())
    assert (stored["seed"], stored["provenance"]["format"]) == (3, 1)


def test_the_next_step_runs_and_jobs_change_no_figure(command, monkeypatch):
    monkeypatch.setattr("crowdabm.ui.commands.reproduce.TOGETHER", FIGURES[:1])
    cheap = {name: papers.EXHIBITS[name] for name in ("aspt-figure-1", "confidence-figure-1")}
    monkeypatch.setattr("crowdabm.ui.commands.reproduce.EXHIBITS", cheap)
    for jobs in (1, 2):
        printed = command("reproduce", "--effort", 0.05, "--jobs", jobs, "--out", jobs)[1]
    assert files.read_csv(Path("1/claims.csv")).equals(files.read_csv(Path("2/claims.csv")))
    advice = shlex.split(re.search("crowdabm (.+)", printed)[1])
    status, printed, _ = command(*advice, "--jobs", 1)
    assert (status, "Of 4 claims, 4 hold" in printed) == (0, True)


def test_nothing_is_overwritten_unasked(tmp_path):
    (tmp_path / "claims.csv").write_text("mine")
    with pytest.raises(InputError, match="already exists"):
        reproduce("--out", tmp_path)
    assert (tmp_path / "claims.csv").read_text() == "mine"


@pytest.mark.parametrize(
    ("option", "value"), [("effort", 0), ("effort", "nan"), ("effort", 101), ("seed", -1)]
)
def test_bad_options_are_named_before_any_work(tmp_path, option, value):
    with pytest.raises(InputError, match=option):
        reproduce(f"--{option}", value, "--out", tmp_path / "new")
    assert not (tmp_path / "new").exists()
