import runpy
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

from crowdabm.experiments.sweep_result import Sweep

SCENARIOS = Path(__file__).parents[2] / "scenarios"


@pytest.fixture
def run_script(tmp_path, monkeypatch):
    def run(name):
        variables = runpy.run_path(str(SCENARIOS / f"{name}.py"))
        assert plt.imread(f"outputs/{name}.png").std() > 0.05
        return variables

    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    yield run
    plt.close("all")


@pytest.mark.parametrize(
    ("kind", "name", "less"),
    [
        ("sweep", "threshold_by_gold", ["--replicates", 2]),
        ("sensitivity", "what_moves_pc", ["--samples", 8]),
        ("optimize", "cheapest_design", ["--trials", 32, "--replicates", 2, "--confirm", 4]),
    ],
)
def test_experiment_files_run(command, kind, name, less):
    assert command(kind, SCENARIOS / "experiments" / f"{name}.toml", *less, "--out", "out")[0] == 0
    assert Sweep.load("out").runs["pc"].between(0.1, 1).all()


def test_loss_averse_workers_want_a_lower_threshold(run_script):
    found = run_script("threshold_for_loss_averse")
    assert found["best"]["loss-averse"] < 0.5 <= found["best"]["rational"]
    assert found["check"].compare(None, "pc")["high"].item() < 0


def test_aspt_leads_only_among_many_guessers(run_script):
    lead = run_script("rules_against_guessers")["study"].summarise("aspt_lead")
    assert lead["low"].iloc[0] < 0.02 < lead["low"].iloc[-1]


def test_more_classes_take_more_sheets(run_script):
    fewest = run_script("sheets_per_task")["enough"].groupby("task.classes")["task.workers"].min()
    assert len(fewest) == 4
    assert fewest.is_monotonic_increasing
