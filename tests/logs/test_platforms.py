import json

import pytest

import crowdabm as ca
from crowdabm.logs.fuse import LogWarning

FIXED = '"HITId","HITTypeId","Title","WorkerId","AssignmentStatus","Input.text"'


def batch(tmp_path, answers, *rows):
    """As on Mechanical Turk, the rows stop short of the last two columns."""
    lines = [
        f'"{hit}","T","Sort, please","{worker}","{status}","a\nb",{rest}'
        for hit, worker, status, rest in rows
    ]
    (tmp_path / "batch.csv").write_text(
        "\n".join([f"{FIXED},{answers},Approve,Reject", *lines, "", ""])
    )
    return tmp_path / "batch.csv"


def test_rejected_assignments_are_left_out_and_reported(tmp_path):
    rows = [("H1", "a", "Approved", "cat"), ("H2", "a", "Submitted", "dog")]
    rows += [(hit, worker, "Rejected", "dog") for hit in ("H1", "H3") for worker in "bc"]
    with pytest.warns(LogWarning, match="rejected assignments are left out: 4, the first at row 4"):
        fused = ca.fuse(batch(tmp_path, "Answer.animal.label", *rows))
    assert fused["label"].fillna("-").to_dict() == {"H1": "cat", "H2": "dog", "H3": "-"}


def test_an_unanswered_field_is_a_skip(tmp_path):
    rows = [
        ("h", worker, "Approved", label)
        for worker, label in zip("abc", ["{}", "{}", "yes"], strict=True)
    ]
    assert ca.fuse(batch(tmp_path, "Answer.Q1", *rows))["label"].tolist() == ["yes"]


def test_each_answer_column_is_a_question(tmp_path):
    rows = [("H1", worker, "Approved", "yes,no,") for worker in "ab"]
    path = batch(tmp_path, "Answer.Q1,Answer.Q10,Answer.Q2", *rows)
    labels = ca.fuse(path)["label"].fillna("-")
    assert list(labels.items()) == [
        (("H1", "Q1"), "yes"),
        (("H1", "Q2"), "-"),
        (("H1", "Q10"), "no"),
    ]
    assert ca.fuse(path, columns={"label": "Answer.Q10"})["label"].to_dict() == {"H1": "no"}
    with pytest.raises(ca.InputError, match="no question 'Q3'"):
        ca.fuse(path, columns={"label": "Q3"})


def test_true_and_false_columns_are_one_question(tmp_path):
    ticks = {"H1": "true,false", "H2": "False,TRUE", "H3": "false,false", "H4": "true,true"}
    rows = [(hit, "a", "Approved", boxes) for hit, boxes in ticks.items()]
    fused = ca.fuse(batch(tmp_path, "Answer.age.option_1,Answer.age.option_2", *rows))
    assert fused["label"].fillna("-").tolist() == ["option_1", "option_2", "-", "option_1|option_2"]


def annotation(worker, flags=(), **choices):
    result = [{"from_name": name, "value": {"choices": picked}} for name, picked in choices.items()]
    return {"completed_by": worker, "result": result, **dict.fromkeys(flags, True)}


def export(tmp_path, tasks):
    listed = [{"id": task, "annotations": annotations} for task, annotations in tasks.items()]
    (tmp_path / "export.json").write_text(json.dumps(listed))
    return tmp_path / "export.json"


def test_label_studio_choices_skips_and_ground_truth(tmp_path):
    tasks = {
        1: [annotation(1, pet=["cat"]), annotation({"id": 2}, ["was_cancelled"], pet=["dog"])],
        2: [annotation(1, ["was_cancelled"])],
        3: [],
        4: [annotation(1, pet=["dog", "cat"]), annotation(2, pet=["cat", "dog"])],
        5: [annotation(3, ["ground_truth"], pet=["dog"]), annotation(4, pet=["cat"])],
    }
    fused = ca.fuse(export(tmp_path, tasks))
    assert fused["label"].fillna("-").to_dict() == {
        1: "cat",
        2: "-",
        3: "-",
        4: "cat|dog",
        5: "dog",
    }
    assert fused.loc[5, "probability"] == 1
    assert not fused["tie"].any()


def test_label_studio_controls_are_questions_and_other_results_are_reported(tmp_path):
    first = annotation(1, pet=["cat"], size=["big"])
    first["result"].append({"from_name": "comment", "value": {"text": ["hm"]}})
    with pytest.warns(LogWarning, match="neither choices nor ratings"):
        fused = ca.fuse(export(tmp_path, {1: [first]}))
    assert fused["label"].to_dict() == {(1, "pet"): "cat", (1, "size"): "big"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[{", "line 1"),
        ("{}", "a list of tasks"),
        ("[]", "there are no answers"),
        ('[{"id": 1, "annotator": 2}]', "entry 1: no 'annotations'.*JSON-MIN"),
        ("[3]", "entry 1: an unexpected shape"),
        ('[{"id": 1, "annotations": [{"completed_by": null, "result": []}]}]', "worker is blank"),
    ],
)
def test_other_json_is_refused(tmp_path, text, message):
    (tmp_path / "export.json").write_text(text)
    with pytest.raises(ca.InputError, match=message):
        ca.fuse(tmp_path / "export.json")
