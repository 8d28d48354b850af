import re

import numpy as np
import pytest
from scipy import stats

import crowdabm as ca
from crowdabm.experiments import factors
from crowdabm.ui.dashboard import work
from crowdabm.ui.dashboard.draft import sweepable
from crowdabm.ui.reports import sweep

SMALL = ca.Scenario().replace({"rounds": 4, "task.per_round": 50, "requester.compare": []})


def unseen(share):
    assert 0 <= share <= 1


def paired(pinned, current, replicates=4):
    return work.paired(*(work.replicate(side, replicates, unseen) for side in (pinned, current)))


def test_a_comparison_is_the_paired_t_interval_of_single_runs():
    other = SMALL.replace({"payment.threshold": 0.3, "crowd.extra.kind": "mimic"})
    study, by_round = paired(SMALL, other)
    seeds = study.runs["seed"].unique().tolist()
    old, new = (np.array([ca.run(s, seed).rounds["pc"] for seed in seeds]) for s in (SMALL, other))
    baseline = {"setting": "pinned"}
    whole = study.compare(baseline, "pc")[["low", "high"]].iloc[0]
    assert len(seeds) == 4
    assert list(whole) == pytest.approx(
        stats.ttest_rel(new.mean(axis=1), old.mean(axis=1)).confidence_interval()
    )
    bands = by_round.compare(baseline, "pc")
    low, high = stats.ttest_rel(new, old).confidence_interval()
    assert bands["round"].tolist() == [1, 2, 3, 4]
    assert bands[["low", "high"]].to_numpy() == pytest.approx(np.column_stack([low, high]))


def test_long_runs_are_compared_in_stretches_that_reach_the_last_round(monkeypatch):
    monkeypatch.setattr(work, "STRETCHES", 3)
    longer = SMALL.replace({"rounds": 9})
    study, by_round = paired(SMALL, longer, 2)
    runs = by_round.runs.query("setting == 'current' and replicate == 0")
    pc = ca.run(longer, int(study.runs["seed"][0])).rounds["pc"].to_numpy()
    assert runs["round"].tolist() == [1, 4, 7]
    assert runs["pc"].tolist() == pytest.approx(pc.reshape(3, 3).mean(axis=1))


@pytest.mark.filterwarnings("error::pandas.errors.PerformanceWarning")
def test_a_crowd_of_many_groups_is_compared_group_by_group():
    many = SMALL.replace({"crowd": {f"g{number}": {"count": 1} for number in range(80)}})
    study, _ = paired(many, many.replace({"payment.min": 0.12, "payment.max": 0.3}), 2)
    gaps = study.compare({"setting": "pinned"}, *(f"pay_{group}" for group in many.crowd))
    assert gaps["difference"].tolist() == pytest.approx([0.1] * 80)


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"requester.budget": 150}, r"“current”, only \d\d of 200 tasks get done"),
        ({"payment.threshold": 0.95}, "“current”, the market collapses"),
        ({"rounds": 1}, r"highest with “(pinned|current)”: .* at \$[\d.]+ a task"),
    ],
)
def test_a_comparison_says_when_a_low_cost_is_no_saving(changes, said):
    finding = " ".join(sweep.page(paired(SMALL, SMALL.replace(changes))[0]).finding)
    assert re.search(said, finding)
    assert ("not ranked" in finding) == ("rounds" not in changes)


def test_a_side_that_does_no_work_is_named():
    with pytest.raises(ca.InputError, match=r"current settings .* budget"):
        paired(SMALL, SMALL.replace({"requester.budget": 0.01}))


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"rounds": 1_000_000, "task.per_round": 10_000}, "minutes or more"),
        ({"crowd.honest.count": 1_000_000}, "1,000,014 workers"),
        ({"task.per_round": 1_000_000}, "300,000,000 responses a round"),
        ({"schedule": {"3": {"task.per_round": 1_000_000}}}, "300,000,000 responses a round"),
        ({"history": True, "rounds": 100_000}, "5,000,000 rows of history"),
    ],
)
def test_a_long_run_is_refused(changes, reason):
    with pytest.raises(ca.InputError, match=f"{reason}.*crowdabm run"):
        work.run(SMALL.replace(changes), unseen)


def test_many_rounds_are_no_obstacle_where_a_budget_ends_them():
    ended = work.run(SMALL.replace({"rounds": 1_000_000, "requester.budget": 2000}), unseen)
    assert "budget" in ended.ending


def test_a_job_that_outlasts_its_estimate_is_stopped(monkeypatch):
    monkeypatch.setattr(work, "_seconds", lambda scenario: 0)
    monkeypatch.setattr(work, "SECONDS", 0)
    with pytest.raises(ca.InputError, match="Stopped after"):
        work.run(SMALL.replace({"rounds": 10_000}), unseen)


@pytest.mark.parametrize(
    ("values", "reason"),
    [
        ("", "has no values"),
        ("0.1:0.9", "needs a step"),
        ("0,1:0,9:0,001", "801 values"),
        ("0,25", "meant as 0.25 or as 0, 25"),
        ("0.5, 7", "less than 1, not 7"),
    ],
)
def test_bad_values_to_sweep(values, reason):
    with pytest.raises(ca.InputError, match=reason):
        work.sweep(SMALL, "payment.threshold", values, 2, unseen)


def test_every_number_has_suggestions_that_can_be_swept():
    scenario = SMALL.replace({"labour": True, "questions": True})
    for key, now in sweepable(scenario).items():
        if not isinstance(now, str):
            values = factors.from_text(key, work.suggest(scenario, key, now, ()))
            levels = factors.parse({key: values}, False)[key]
            assert len({scenario.replace({key: level}).to_toml() for level in levels}) > 1, key


def test_what_was_saved_is_listed_newest_first(tmp_path):
    ca.run(SMALL).save(tmp_path / "outputs/run")
    ca.sweep(SMALL, {"task.gold": [1, 2]}, 2, jobs=1, out=tmp_path / "outputs/my/sweep")
    (tmp_path / "market.toml").write_text(SMALL.to_toml())
    (tmp_path / "pyproject.toml").touch()
    assert work.saved(tmp_path) == ["outputs/my/sweep", "outputs/run", "market.toml"]
