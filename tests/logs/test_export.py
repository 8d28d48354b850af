import signal

import numpy as np
import pandas as pd
import pytest

import crowdabm as ca
from crowdabm.logs import export
from crowdabm.logs.export import export_log

SMALL = ca.Scenario().replace({"rounds": 3, "task.per_round": 40, "task.workers": 7})


def read(folder):
    return pd.read_csv(folder / "answers.csv"), pd.read_csv(folder / "truth.csv")


@pytest.mark.parametrize("levels", [1, 4])
def test_the_log_holds_what_the_run_credits_to_each_worker(tmp_path, monkeypatch, levels):
    monkeypatch.setattr(export, "BLOCK", 100)
    scenario = SMALL.replace({"task.confidence_levels": levels})
    result = export_log(scenario, tmp_path)
    pd.testing.assert_frame_equal(result.rounds, ca.run(scenario).rounds)

    answers, truth = read(tmp_path)
    assert (len(answers), len(truth)) == (3 * 40 * 7 * 6, 3 * 40 * 3)
    true = answers.merge(truth, "left", ["task", "question"])["label_y"].fillna(answers["gold"])
    marks = {"answers": answers["label"].notna(), "right_answers": answers["label"] == true}
    counted = pd.DataFrame(marks).groupby(answers["worker"]).sum()
    assert counted.to_dict() == result.workers.set_index("worker")[list(marks)].to_dict()
    assert set(answers["gold"].dropna()) == {"yes", "no"}
    if levels > 1:
        assert set(answers["confidence"].dropna()) == {0.625, 0.875}
        assert answers["confidence"].isna().equals(answers["label"].isna())


def test_fusing_the_log_by_majority_scores_the_runs_pc(tmp_path):
    crowd = {"all": {"kind": "statistical", "skip": 0, "accuracy": 0.7, "count": 30}}
    result = export_log(SMALL.replace({"crowd": crowd, "task.confidence_levels": 5}), tmp_path)
    truth = read(tmp_path)[1].set_index(["task", "question"])["label"].rename(str, level="task")
    right = ca.fuse(tmp_path / "answers.csv", "majority")["label"][truth.index] == truth
    assert right.groupby("task").all().mean() == pytest.approx(result.rounds["pc_majority"].mean())


def test_columns_follow_what_the_run_uses_at_any_time(tmp_path):
    plain = SMALL.replace({"task.classes": 2, "task.gold": 0})
    export_log(plain, tmp_path / "a")
    assert [list(t) for t in read(tmp_path / "a")] == [
        ["task", "worker", "label"],
        ["task", "label"],
    ]
    later = {"3": {"task.gold": 2, "task.confidence_levels": 3}}
    export_log(plain.replace({"schedule": later}), tmp_path / "b")
    answers = read(tmp_path / "b")[0]
    assert answers.dropna(subset="gold")["task"].min() == 81
    assert answers.dropna(subset="confidence")["task"].min() == 81


def test_idle_rounds_add_nothing(tmp_path):
    def empty_the_market(model):
        for worker in model.agents:
            worker.active = model.round != 1

    waiting = SMALL.replace({"schedule": {"3": {"task.workers": 5}}})
    result = export_log(waiting, tmp_path, on_round=empty_the_market)
    assert result.rounds["tasks"].tolist() == [40, 0, 40]
    assert np.array_equal(read(tmp_path)[0]["task"].unique(), np.arange(1, 81))


def test_an_interrupted_run_keeps_its_finished_rounds(tmp_path):
    with pytest.raises(ca.Interrupted):
        export_log(SMALL, tmp_path, on_round=lambda _: signal.raise_signal(signal.SIGINT))
    assert [table["task"].nunique() for table in read(tmp_path)] == [40, 40]


def test_nothing_is_overwritten_unasked(tmp_path):
    (tmp_path / "truth.csv").write_text("mine")
    with pytest.raises(ca.InputError, match="already exists"):
        export_log(SMALL, tmp_path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]
    export_log(SMALL, tmp_path, overwrite=True)
    assert len(read(tmp_path)[1]) == 360


def test_a_log_past_the_limit_is_refused_and_leaves_nothing(tmp_path, monkeypatch):
    with pytest.raises(ca.InputError, match="300,000,000 rows, and the limit is 50,000,000"):
        export_log(ca.Scenario(rounds=1000), tmp_path)
    monkeypatch.setattr(export, "MAX_ROWS", 2000)
    with pytest.raises(ca.InputError, match="3,360 rows"):
        export_log(SMALL.replace({"requester.budget": 1e6}), tmp_path)
    assert list(tmp_path.iterdir()) == []
