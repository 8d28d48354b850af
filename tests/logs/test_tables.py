"""Wide tables, files with no header, workbooks, JSON Lines, truth columns and inputs."""

import pickle

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import crowdabm as ca
from tests.logs.exports import batch, gold_of, majority, votes, write

VOTES = {
    "t1": {"ann": "cat", "bob": "cat"},
    "t2": {"ann": "dog", "cyd": "dog"},
    "t3": {"ann": "dog", "bob": "cat", "cyd": "dog"},
}
ROWS = [(task, worker, label) for task, given in VOTES.items() for worker, label in given.items()]
LONG = pd.DataFrame(ROWS, columns=["task", "worker", "label"])
WIDE = "task,ann,bob,cyd\nt1,cat,cat,\nt2,dog,,dog\nt3,dog,cat,dog\n"


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (WIDE, {}),
        ("Pets, first round\n\n" + WIDE.replace(",", ";") + ";;;\n", {}),
        (WIDE.replace("t3", WIDE.split()[0] + "\nt3"), {}),
        (WIDE.replace("task", "photo"), {"wide": "workers"}),
        (WIDE.replace("task", "photo"), {"columns": {"task": "photo"}}),
        (WIDE.replace("task", ""), {"wide": "workers"}),
        (WIDE.partition("\n")[2], {"header": "task,ann,bob,cyd"}),
        ("worker,t1,t2,t3\nann,cat,dog,dog\nbob,cat,,cat\ncyd,,dog,dog\n", {}),
        ("who,t1,t2,t3\nann,cat,dog,dog\nbob,cat,,cat\ncyd,,dog,dog\n", {"wide": "tasks"}),
        (LONG.to_csv(index=False, header=False), {"header": ["task", "worker", "label"]}),
        (LONG.to_csv(index=False, header=["question", "annotator", "answer"]), {}),
    ],
)
def test_every_shape_gives_the_same_votes(tmp_path, text, options):
    assert votes(ca.read_log(write(tmp_path, "log.csv", text), **options)) == VOTES


def test_a_wide_dataframe_has_its_tasks_in_the_index():
    assert votes(ca.read_log(pd.DataFrame(VOTES).T, wide="workers")) == VOTES
    raters = pd.DataFrame({"rater1": [1, 2, 2], "rater2": [1, 2, None]})
    assert majority(raters) == {0: 1, 1: 2, 2: 2}


def test_a_worker_who_comes_late_in_a_wide_table_is_kept():
    table = pd.DataFrame({"task": range(5000), "ann": "x", "bob": "x", "cyd": None})
    table.loc[4999, "cyd"] = "x"
    assert votes(ca.read_log(table))[4999] == {"ann": "x", "bob": "x", "cyd": "x"}


def test_other_columns_of_a_wide_table_do_not_vote():
    table = pd.DataFrame(VOTES).T.rename_axis("task")
    table = table.assign(text=["a", "b", "c"], truth=["cat", "dog", "cat"], majority="dog")
    log = ca.read_log(table, columns={"truth": "truth"})
    assert votes(log) == VOTES
    assert "each column is taken for a worker" in log.notes[0]
    assert "not taken for workers: text, majority" in log.notes[1]
    assert log.inputs()["text"].tolist() == ["a", "b", "c"]
    assert ca.Fusion(log).scores().loc["majority", "accuracy"] == 2 / 3
    assert list(ca.read_log(table, fields=["ann", "bob"]).workers.keys) == ["ann", "bob"]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("id,q1,q2\n1,x,y\n2,y,x\n", {}, "--wide workers or --wide tasks"),
        ("task,cat,dog\n1,3,0\n2,0,3\n3,2,1\n4,1,2\n", {}, "no worker column"),
        ("task,who,said\n1,a,x\n2,b,y\n", {}, "no worker column"),
        ("task,first,second\n1,x,y\n1,y,x\n", {}, "no worker column"),
        ("a,t1,x\nb,t1,x\na,t2,y\n", {}, "if the file has no header, give --header"),
        (
            "a,t1,x\nb,t1,x\na,t2,y\n",
            {"columns": {"worker": "a", "task": "t1", "label": "x"}},
            "the header looks like a row of answers",
        ),
        ("a,t1,x\n", {"header": "task,label"}, "names 2 columns, and there are 3"),
        ("task,worker,label\n1,a,x\n", {"header": "worker,task,label"}, "row 1 is a header"),
        (WIDE + "Total,3,2,2\n", {}, "row 5: this looks like a summary"),
        ("1,x,y\n2,x,y\n3,y,x\n", {"wide": "workers"}, "header looks like a row of answers"),
        ("task,rater1,said1,rater2,said2\n1,a,x,b,x\n2,b,y,a,y\n", {}, "not all answer one"),
        ("task,rater1,label1,rater2,label2\n1,1,1,2,1\n2,2,2,1,2\n", {}, "not all answer one"),
        (WIDE, {"wide": "worker"}, "did you mean 'workers'"),
        (WIDE, {"wide": "workers", "columns": {"label": "ann"}}, "wide table has no label"),
    ],
)
def test_an_unclear_shape_is_not_guessed(tmp_path, text, options, message):
    with pytest.raises(ca.InputError, match=message):
        ca.read_log(write(tmp_path, "log.csv", text), **options)


@pytest.mark.parametrize("text", ["photo,truth\nt1,dog\n", "t1,dog\n"])
def test_gold_may_have_the_names_of_the_log_or_no_header(tmp_path, text):
    answers, gold = LONG.rename(columns={"task": "photo"}), write(tmp_path, "gold.csv", text)
    assert gold_of(ca.read_log(answers, gold, columns={"task": "photo"})) == {"t1": "dog"}


def test_a_workbook_reads_as_its_csv_does(tmp_path):
    table = pd.DataFrame({"task": ["007", 7, 7], "worker": [1, 1, 2], "label": ["NA", 1.0, None]})
    with pd.ExcelWriter(path := tmp_path / "log.xlsx") as book:
        pd.DataFrame({"About": ["a pilot"]}).to_excel(book, sheet_name="Notes")
        table.to_excel(book, sheet_name="Answers", startrow=2, startcol=1, index=False)
    log = ca.read_log(path)
    assert votes(log) == {"7": {"1": "1", "2": None}, "007": {"1": "NA"}}
    assert "the sheet 'Answers' is read, and not Notes" in log.notes[0]


def test_a_sheet_is_chosen_by_name_where_several_would_do(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "log.xlsx") as book:
        LONG.to_excel(book, sheet_name="May", index=False)
        LONG.assign(worker=None).to_excel(book, sheet_name="June", index=False, startrow=1)
        pd.DataFrame(VOTES).T.rename_axis("task").to_excel(book, sheet_name="Grid")
        LONG[:1].drop(columns="worker").to_excel(book, sheet_name="Gold", index=False)
    assert votes(ca.read_log(f"{path}#May")) == votes(ca.read_log(f"{path}#Grid")) == VOTES
    assert gold_of(ca.read_log(f"{path}#May", f"{path}#Gold")) == {"t1": "cat"}
    for source, message in {
        path: "the sheets May, June; choose one",
        f"{path}#June": "row 3: the worker is blank",
        f"{path}#Mai": "did you mean 'May'",
        write(tmp_path, "text.xlsx", "text"): "not a workbook",
    }.items():
        with pytest.raises(ca.InputError, match=message):
            ca.read_log(source)


@pytest.mark.parametrize("name", ["log.json", "log.jsonl"])
def test_records_of_json_are_rows(tmp_path, name):
    gold = write(tmp_path, f"gold-{name}", [{"task": "t1", "label": "dog"}])
    log = ca.read_log(write(tmp_path, name, LONG.to_dict("records")), gold)
    assert (votes(log), gold_of(log)) == (VOTES, {"t1": "dog"})


def test_json_lines_keep_long_ids_and_name_a_broken_line(tmp_path):
    records = [{"task": 2**62 + n, "worker": "a", "label": n} for n in range(2)]
    path = write(tmp_path, "log.jsonl", [*records, {}])
    assert majority(path) == {2**62: 0, 2**62 + 1: 1}
    with pytest.raises(ca.InputError, match="line 5 is not JSON"):
        ca.read_log(write(tmp_path, "log.jsonl", path.read_text() + '\n{"task": \n'))


def test_a_status_column_rejects_work_only_if_it_is_about_the_work():
    reviewed = LONG.assign(status=LONG["worker"].map({"ann": "rejected"}).fillna("approved"))
    assert list(ca.read_log(reviewed).workers.keys) == ["bob", "cyd"]
    assert votes(ca.read_log(reviewed, columns={"status": ""})) == VOTES
    loans = LONG.assign(status=LONG["task"].map({"t1": "rejected"}).fillna("approved"))
    assert votes(ca.read_log(loans)) == VOTES


@pytest.mark.parametrize("role", ["gold", "truth"])
def test_a_full_truth_column_is_scored_on_and_changes_no_label(role):
    answers = LONG.assign(expert=LONG["task"].map({"t1": "cat", "t2": "fox", "t3": "cat"}))
    fusion = ca.Fusion(ca.read_log(answers, columns={role: "expert"}))
    assert_frame_equal(fusion.labels(), ca.fuse(LONG))
    assert fusion.scores().loc["majority"].tolist() == [1 / 3, 1, 3]
    with pytest.raises(ca.InputError, match="no truth to score on"):
        ca.Fusion(ca.read_log(answers)).scores()


def test_the_truth_of_tick_boxes_may_be_an_input():
    answers = batch(marks=["ink|mud", "ink", "ink"], Input__key=["mud|ink"] * 3)
    fusion = ca.Fusion(ca.read_log(answers, columns={"truth": "Input.key"}))
    assert fusion.scores().loc["majority"].tolist() == [1 / 2, 1, 2]


@pytest.mark.filterwarnings("ignore::crowdabm.logs.fuse.LogWarning")
def test_calibrate_takes_the_same_options():
    truth = ["ant", "bee", "fly", "moth"] * 3
    table = pd.DataFrame({"bug": range(12), "ann": truth, "bob": truth, "key": truth})
    table.loc[0, "bob"] = "bee"
    options = {"wide": "workers", "columns": {"truth": "key"}}
    long = table.melt("bug", ["ann", "bob"]).set_axis(["task", "worker", "label"], axis=1)
    assert ca.calibrate(table, **options) == ca.calibrate(long, dict(enumerate(truth)))


def test_inputs_are_the_columns_that_each_task_keeps(tmp_path):
    table = LONG.assign(url=LONG["task"] + ".jpg", seconds=range(7))[::-1]
    table.to_csv(path := tmp_path / "log.csv", index=False)
    for source in (table, path):
        log = pickle.loads(pickle.dumps(ca.read_log(source)))
        assert log.inputs().to_dict() == {"url": {t: f"{t}.jpg" for t in VOTES}}
        assert log.inputs().index.tolist() == list(VOTES)
    table[:2].to_csv(path, index=False)
    with pytest.raises(ca.InputError, match="has changed since it was read"):
        log.inputs()


@pytest.mark.parametrize("line", ["{},", ",{}", "{},,"])
@pytest.mark.parametrize("task", ["task", "question"])
def test_a_separator_at_either_end_of_each_line_adds_no_column(tmp_path, line, task):
    def save(name, *rows):
        return write(tmp_path, name, "".join(line.format(row) + "\n" for row in rows))

    answers = save("log.csv", f"{task},worker,label", "t1,a,x", "t1,b,x", "t2,a,y")
    log = ca.read_log(answers, save("gold.csv", "task,label", "t2,y"))
    assert votes(log) == {"t1": {"a": "x", "b": "x"}, "t2": {"a": "y"}}
    assert list(ca.NextBatch(log).upload()) == ["task"]
