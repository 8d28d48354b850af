import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import crowdabm as ca
from crowdabm.logs.fuse import LogWarning
from crowdabm.logs.read.read_log import read_log

CLEAN = "task,worker,label,confidence\nt1,a,yes,0.8\nt1,b,no,0.55\nt2,a,,\nt2,b,no,1\n"
RESPONSES = [("t1", "a", "yes"), ("t1", "b", "no"), ("t2", "a", None), ("t2", "b", "no")]
HEADER = "task,worker,label\n"


@pytest.fixture
def save(tmp_path):
    def save(text, name="log.csv"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return save


def responses(log):
    labels = [*log.labels.keys, None]
    tasks, workers = log.items.tasks.keys[log.items.task[log.item]], log.workers.keys[log.worker]
    return list(zip(tasks, workers, [labels[label] for label in log.label], strict=True))


AS_SAVED = {
    "clean": CLEAN,
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "header case": CLEAN.replace("task,worker,label", " Task ID,WORKER, Label "),
    "spaces": CLEAN.replace(",", " , "),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n,,,\n"),
    "title": 'Pilot, "first batch\nsep=,\n\n' + CLEAN,
    "trailing commas": CLEAN.replace("8\n", "8,\n"),
    "short row": CLEAN.replace("a,,", "a"),
    "percent": CLEAN.replace("0.8", "80%"),
    "case of yes and no": CLEAN.replace("t2,b,no", "t2,b,NO"),
    "index column": "".join(f"{n or ''},{line}\n" for n, line in enumerate(CLEAN.splitlines())),
}


@pytest.mark.parametrize("text", AS_SAVED.values(), ids=AS_SAVED)
def test_how_a_file_was_saved_changes_nothing(save, text):
    log = read_log(save(text))
    assert responses(log) == RESPONSES
    assert log.confidence == pytest.approx([0.8, 0.55, float("nan"), 1], nan_ok=True)
    assert log.notes == []


def test_parquet_and_dataframes_read_as_csv_does(save, tmp_path):
    frame = pd.read_csv(save(CLEAN))
    frame.to_parquet(tmp_path / "log.parquet")
    untouched = frame.copy()
    for source in (frame, frame.set_index(["task", "worker"]), tmp_path / "log.parquet"):
        assert responses(read_log(source)) == RESPONSES
    assert_frame_equal(frame, untouched)


def test_text_is_not_taken_for_numbers_or_gaps(save):
    fused = ca.fuse(save(HEADER + "007,1,NA\n7,1,None\n7,01,None\n1e1,1,null\n"))
    assert fused["label"].to_dict() == {"007": "NA", "7": "None", "1e1": "null"}


def test_ids_are_listed_in_the_order_of_their_numbers(save):
    assert ca.fuse(save(HEADER + "10,a,x\n9,a,x\n")).index.tolist() == ["9", "10"]


def test_columns_and_skips_can_be_named(save):
    path = save("question,Who,vote,label\nt1,a,yes,z\nt1,b,no,z\nt2,a,Unsure,z\nt2,b,no,z\n")
    columns = {"task": "question", "worker": "who", "label": "vote"}
    gold = save("question,vote\nt1,no\n", "gold.csv")
    log = read_log(path, gold, columns=columns, skip="unsure")
    assert responses(log) == RESPONSES
    assert log.gold.tolist() == [0, -1]


def test_a_number_can_mean_a_skip():
    frame = pd.DataFrame({"task": [1, 2], "worker": 1, "label": [-1.0, 3.0]})
    assert responses(read_log(frame, skip=-1)) == [("1", "1", None), ("2", "1", "3")]


@pytest.mark.parametrize(("given", "known"), [("1.0", "1"), ("True", "TRUE"), ("Cat", "cat")])
def test_gold_follows_the_spelling_of_the_log(save, given, known):
    log = read_log(save(f"{HEADER}t,a,{given}\n"), save(f"task,truth\nt,{known}\n", "gold.csv"))
    assert (log.gold.tolist(), len(log.labels), log.notes) == ([0], 1, [])


def test_labels_that_differ_in_case_need_a_decision(save):
    path = save(HEADER + "t,a,Cat\nt,b,cat\nt,c,dog\n")
    with pytest.raises(ca.InputError, match="row 3: the labels 'Cat' and 'cat' differ only in"):
        ca.fuse(path)
    assert ca.fuse(path, match_case=False).loc["t", ["label", "tie"]].tolist() == ["Cat", False]
    assert ca.fuse(path, match_case=True).loc["t", "tie"]


def test_ids_that_differ_in_case_are_pointed_out(save):
    log = read_log(save(HEADER + "t,ann,x\nt,ANN,x\n"))
    assert len(log.workers) == 2
    assert "row 3: the workers 'ANN' and 'ann' differ only in case" in log.notes[0]


def test_an_accent_is_one_letter_however_it_is_encoded(save):
    assert len(read_log(save(HEADER + "t,a,\u00e9\nt,b,e\u0301\n")).labels) == 1


def test_ids_saved_as_floats_match_whole_numbers(save):
    log = read_log(save(HEADER + "1.0,a,x\n2.0,a,y\n"), {2: "x"})
    assert (log.gold.tolist(), log.notes) == ([-1, 0], [])


def test_a_worker_who_answers_again_votes_for_its_commonest_label(save):
    log = read_log(save(HEADER + "1,a,x\n1,a,y\n1,a,y\n2,a,\n2,a,\n2,a,x\n3,a,x\n3,a,y\n4,a,y\n"))
    assert [label for *_, label in responses(log)] == ["y", "x", None, "y"]
    assert "5 rows repeat" in log.notes[0]
    assert "split evenly between labels and count as skips, the first at row 8" in log.notes[1]


@pytest.mark.parametrize("first", ["task", "\ufefftask", '\ufeff"task"'])
def test_files_joined_end_to_end_are_read_and_reported(save, first):
    log = read_log(save(CLEAN.replace("t2,a", f"{first},worker,label,confidence\nt2,a")))
    assert responses(log) == RESPONSES
    assert "the header stands again at row 4" in log.notes[0]


@pytest.mark.parametrize("gold", ["task,label\n", "task,label\nt1,\n"])
def test_empty_gold_is_reported(save, gold):
    assert "gold.csv: there are no labels" in read_log(save(CLEAN), save(gold, "gold.csv")).notes[0]


def test_a_label_named_skip_is_pointed_out(save):
    with pytest.warns(LogWarning, match="--skip skip"):
        assert ca.fuse(save(HEADER + "t,a,skip\n")).loc["t", "label"] == "skip"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "the file is empty"),
        (HEADER, "there are no answers"),
        ("Title\nphoto,worker,label\n1,a,x\n", "no task column among: photo, worker, label"),
        ("task,worker,label,label\n1,a,x,y\n", "2 columns are named 'label'"),
        (HEADER + "1,a,x\n\n,b,x\n", "row 4: the task is blank"),
        ("Title\n" + HEADER + "1,a,x\nTotal: 1\n", "row 4: the worker is blank"),
        (HEADER + "1,a,x\n1,b,big, red\n", "row 3 has more cells than the header"),
        ("Title\n" + HEADER + "1,a,x\n1,b,p,q,r\n", "row 4 has more cells than the header"),
        (HEADER + '1,a,"x\n2,a,y\n', "row 2 opens a quote"),
        (HEADER + '1,a,"x\n2,a,y\n3,a,"x\n4,a,y\n', "row 2: a stray quote"),
        (CLEAN.replace("0.55", "high"), "row 3: confidence 'high' is not a number"),
        ("task,worker,label,gold\n1,a,x,x\n2,a,x,\n1,b,x,y\n", "row 4: task '1' has two true"),
        ("task,worker,label,gold\n1,a,1,0\n2,a,0,1\n", "gold column is filled in every row"),
        ((HEADER + "1,a,é\n").encode("cp1252"), "not UTF-8"),
    ],
)
def test_what_is_ambiguous_gets_one_line_with_the_cause(save, text, message):
    with pytest.raises(ca.InputError, match=f"log.csv.*{message}") as caught:
        read_log(save(text))
    assert "\n" not in str(caught.value)


def test_bad_arguments_are_named(save, tmp_path):
    path, lists = save(CLEAN), pd.DataFrame({"task": [[1, 2]], "worker": [1], "label": [1]})
    for message, arguments in {
        "No such file": {"answers": tmp_path / "missing.csv"},
        "bad.parquet": {"answers": save("text", "bad.parquet")},
        "not list": {"answers": [1]},
        "single values": {"answers": lists},
        "did you mean 'worker'": {"answers": path, "columns": {"wroker": "a"}},
        "no column 'lable' for label": {"answers": path, "columns": {"label": "lable"}},
        "both task and worker": {"answers": path, "columns": {"task": "task", "worker": "task"}},
        "no worker gave the label '1'": {"answers": path, "gold": {"t1": 1, "t2": 0}},
    }.items():
        with pytest.raises(ca.InputError, match=message):
            read_log(**arguments)
