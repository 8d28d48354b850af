import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st

import crowdabm as ca
from crowdabm.experiments import designs, factors
from crowdabm.experiments.experiment_file import read_experiment

T, G = "payment.threshold", "task.gold"


def rows(design, points=None, sampler="lhs"):
    return list(designs.expand(design, points, sampler, 1)[1])


def test_a_grid_crosses_its_levels_with_the_last_fastest():
    assert rows({T: np.array([0.3, 0.4]), "task": {"gold": range(1, 3)}, "rounds": 2}) == [
        {T: t, G: g, "rounds": 2} for t in (0.3, 0.4) for g in (1, 2)
    ]


@pytest.mark.parametrize(
    ("text", "levels"),
    [
        ("0.1:0.3:0.1", [0.1, 0.2, 0.3]),
        ("0.1:0.35:0.1", [0.1, 0.2, 0.3]),
        ("0.3, 0.4,", [0.3, 0.4]),
        ("aspt, majority", ["aspt", "majority"]),
        (".3,.4", [".3", ".4"]),
        ("[1, 2],[3]", [[1, 2], [3]]),
        ('1,{dist="beta",a=1,b=2}', [1, {"dist": "beta", "a": 1, "b": 2}]),
    ],
)
def test_levels_as_typed(text, levels):
    assert [row[T] for row in rows({T: factors.from_text(T, text)})] == levels


@settings(derandomize=True, max_examples=20, deadline=None)
@given(st.integers(0, 6), st.sampled_from(["lhs", "sobol"]))
def test_sampled_points_fill_every_stratum_once(power, sampler):
    points = 2**power
    table = pd.DataFrame(rows({T: (0.2, 0.6), G: (1, points + 1)}, points, sampler))
    assert sorted((table[T] - 0.2) / 0.4 * points // 1) == list(range(points))
    assert table[G].dtype.kind == "i"
    assert table[G].between(1, points + 1).all()


def test_listed_levels_are_crossed_with_sampled_points():
    table = pd.DataFrame(rows({"requester.fusion": ["aspt", "forced"], T: "0.2:0.6"}, 5))
    assert table.groupby(T)["requester.fusion"].agg(set).tolist() == [{"aspt", "forced"}] * 5


@pytest.mark.parametrize(
    "text",
    [
        "payment.threshold,task.gold\n0.3,1\n0.4,\n",
        "\ufeffMy designs;\r\n\r\nPayment.Threshold;TASK.GOLD\r\n0,3;1\r\n;\r\n0,4;\r\n",
        '"payment.threshold"\t task.gold \n0.3\t1.0\n 0.4\n',
    ],
)
def test_a_table_as_people_save_it(tiny, tmp_path, text):
    (tmp_path / "designs.csv").write_text(text, encoding="utf-8")
    cells = ca.sweep(tiny, tmp_path / "designs.csv", 1).cells
    assert cells.to_numpy().tolist() == [[0.3, 1], [0.4, 3]]


def test_equal_scenarios_are_one_cell(tiny):
    table = pd.DataFrame({"requester.fusion": ["ASPT", "aspt", None], G: [2, 2.0, 2]})
    assert ca.sweep(tiny, table, 1).cells.to_numpy().tolist() == [["aspt", 2]]


def test_levels_that_are_not_numbers_become_text(tiny):
    study = ca.sweep(tiny, {"task.workers": [3, None], "crowd.honest.beta": [[1, 2]]}, 2)
    assert study.cells.to_numpy().tolist() == [["3", "[1, 2]"], ["unset", "[1, 2]"]]
    assert study.compare({"task.workers": None}, "sheets")["difference"].tolist() == [-7 * 30]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"factors": {T: [0.3, 1.5]}}, "in the cell payment.threshold = 1.5"),
        ({"factors": {"payment.treshold": [0.3]}}, "did you mean 'payment.threshold'"),
        ({"factors": {T: []}}, "has no values"),
        ({"factors": {T: [0.3], T.upper(): [0.4]}}, "given twice"),
        ({"factors": {"seed": [1, 2]}}, "seed: cannot be varied"),
        ({"factors": {T: "0.2:0.4"}}, "needs a step"),
        ({"factors": {T: "0.4:0.2:0.1"}}, "not a rising"),
        ({"factors": {T: "0.1:0.9:1e-12"}}, "the limit"),
        ({"factors": {T: range(1000), G: range(1000)}}, "1,000,000 cells"),
        ({"factors": {T: [0.3]}, "points": 3}, "needs a range"),
        ({"factors": {G: (0.5, 3)}, "points": 3}, "whole numbers"),
        ({"factors": [0.3, 0.4]}, "rows of dotted keys"),
        ({"factors": {T: [0.3, 0.4]}, "replicates": 10**7}, "the limit is 10,000,000"),
        ({"factors": {T: [0.3]}, "baseline": {T: 0.9}}, "is never 0.9"),
        ({"replicates": 0}, "replicates: should be greater"),
        ({"jobs": 0}, "jobs: should be greater"),
        ({"warmup": 3}, "leaves none of 3 rounds"),
        ({"executor": "threads"}, "concurrent.futures"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(tiny, tmp_path, arguments, message):
    with pytest.raises(ca.InputError, match=re.escape(message)):
        ca.sweep(tiny, **arguments, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_an_experiment_file_is_the_same_as_python(tiny, tmp_path):
    (tmp_path / "market.toml").write_text(tiny.to_toml())
    (tmp_path / "study.toml").write_text(
        'payment.max = 0.3\n[Sweep]\nscenario = "market.toml"\nReplicates = 2\nwarmup = 1\n'
        '[Sweep.vary]\npayment.threshold = { low = 0.3, high = 0.5, step = 0.2 }\n"task.gold" = [1]'
    )
    direct = ca.sweep(tiny.replace({"payment.max": 0.3}), {T: [0.3, 0.5], G: [1]}, 2, warmup=1)
    from_file = ca.sweep(**read_experiment(tmp_path / "study.toml"))
    pd.testing.assert_frame_equal(from_file.runs, direct.runs)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[sweep]\nreplicate = 2", "did you mean 'sweep.replicates'"),
        ("[optimize]", "it is for `crowdabm optimize`"),
        ("[sweep]\nvary = 3", "sweep.vary: should be a table"),
        ("[sweep]\ndesigns = []\n[sweep.vary]", "not both"),
    ],
)
def test_a_bad_experiment_file(tmp_path, text, message):
    (tmp_path / "study.toml").write_text(text)
    with pytest.raises(ca.InputError, match=re.escape(message)):
        read_experiment(tmp_path / "study.toml")


def test_a_typed_range_is_never_a_time_of_day():
    key = "task.workers"
    for low in range(1, 60):
        found = factors.parse({key: factors.from_text(key, f"{low}:{low + 1}")}, False)[key]
        assert found == (low, low + 1, True)
    assert [row[key] for row in rows({key: factors.from_text(key, "10:50:20")})] == [10, 30, 50]
    assert factors.from_text(key, "2027-01-01,5") == ["2027-01-01", 5]
