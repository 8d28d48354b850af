import tomllib
from html import escape

import pytest
from typer.testing import CliRunner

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
    assert all(escape(text, quote=False) in page for text in claims["measured"])
    assert "undecided" in set(claims["verdict"])  # so few tasks cannot settle everything
    assert f"Verdicts on {len(claims.drop_duplicates(['exhibit', 'claim']))} claims" in printed
    stored = tomllib.loads((folder / "settings.toml").read_text())
    assert (stored["seed"], stored["provenance"]["format"]) == (3, 1)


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
