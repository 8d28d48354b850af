import json

import pandas as pd
import pytest

import crowdabm as ca
from crowdabm.logs.fuse import LogWarning
from tests.logs.exports import gold_of, majority, votes, write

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


def test_without_boxes_several_ticks_are_one_label(tmp_path):
    ticks = {"H1": "true,false", "H2": "False,TRUE", "H3": "false,false", "H4": "true,true"}
    rows = [(hit, "a", "Approved", boxes) for hit, boxes in ticks.items()]
    fused = ca.fuse(batch(tmp_path, "Answer.age.option_1,Answer.age.option_2", *rows), boxes=False)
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
    fused = ca.fuse(export(tmp_path, tasks), boxes=False)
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
    with pytest.warns(LogWarning, match="comment holds .* not labels"):
        fused = ca.fuse(export(tmp_path, {1: [first]}))
    assert fused["label"].to_dict() == {(1, "pet"): "cat", (1, "size"): "big"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[{", "line 1"),
        ("{}", "a list of tasks"),
        ("[]", "there are no answers"),
        ('[{"id": 1, "annotations": [{"result": []}]}]', "entry 1: no 'completed_by'"),
        ('[{"id": 1, "annotations": [3]}]', "entry 1: an unexpected shape"),
        ("[3]", "entry 1 is not an object"),
        ('{"a": 1}\n{"a": 2}', "name it .jsonl"),
        ('[{"id": 1, "annotations": [{"completed_by": null, "result": []}]}]', "worker is blank"),
    ],
)
def test_other_json_is_refused(tmp_path, text, message):
    (tmp_path / "export.json").write_text(text)
    with pytest.raises(ca.InputError, match=message):
        ca.fuse(tmp_path / "export.json")


def test_a_batch_keeps_its_inputs_and_may_be_marked_or_joined(tmp_path):
    rows = [("H2", "a", "Submitted", "cat,,"), ("H2", "b", "Submitted", "dog,,Too fast")]
    path = batch(tmp_path, "Answer.pet", *rows, ("H1", "b", "Rejected", "dog"))
    path.write_text(path.read_text() * 2)
    log = ca.read_log(path)
    assert votes(log) == {"H2": {"a": "cat"}}
    assert log.inputs().to_dict() == {"text": {"H1": "a\nb", "H2": "a\nb"}}
    assert "tasks from HITId; workers from WorkerId; questions from pet" in log.origin
    assert len(ca.read_log(path, columns={"status": ""}).workers) == 2


def results(worker, *values, **flags):
    """An annotation with a result for each value of the control `pet`."""
    listed = [{"from_name": "pet", "id": "r", "value": value} for value in values]
    return {"completed_by": worker, "result": listed, **flags}


def test_label_studio_has_a_question_per_region(tmp_path):
    def spans(*picks):
        return [{"start": 5 * n, "end": 5 * n + 3, "choices": [p]} for n, p in enumerate(picks)]

    tasks = {
        1: [results(1, *spans("cat", "dog")), results(2, *spans("dog", "dog")[::-1])],
        2: [results(n, {"x": 10 + n, "y": 5, "choices": ["cat"]}) for n in (1, 2)],
    }
    assert votes(ca.read_log(export(tmp_path, tasks))) == {
        (1, "pet[0:3]"): {"1": "cat", "2": "dog"},
        (1, "pet[5:8]"): {"1": "dog", "2": "dog"},
        (2, "pet[r]"): {"1": "cat", "2": "cat"},
    }
    apart = {1: [results(n, {"start": n, "end": 9, "choices": ["cat"]}) for n in (1, 2)]}
    with pytest.raises(ca.InputError, match="no two workers marked the same region"):
        ca.read_log(export(tmp_path, apart))


def test_label_studio_boxes_are_unticked_unless_the_annotation_was_cancelled(tmp_path):
    sheets = [
        results(1, {"choices": ["dog", "cat"]}, ground_truth=True),
        results(2),
        results(3, was_cancelled=True),
        results(4, {"choices": ["fox"]}, reviews=[{"id": 1, "accepted": False}]),
    ]
    log = ca.read_log(export(tmp_path, {1: sheets}))
    given = {"1": "yes", "2": "no", "3": None}
    assert votes(log) == {(1, "pet.cat"): given, (1, "pet.dog"): given}
    assert gold_of(log) == {(1, "pet.cat"): "yes", (1, "pet.dog"): "yes"}


@pytest.mark.parametrize(
    ("values", "short", "expected"),
    [
        ([{"choices": ["cat"]}, {"choices": ["dog"]}], ["cat", "dog"], {4: "cat"}),
        ([{"rating": 4}, {"rating": 2}], None, {4: 4}),
        ([{"taxonomy": [["pet", n]]} for n in ("cat", "dog")], None, {4: "pet > cat"}),
        (
            [{"choices": ["cat", "fox"]}, {"choices": ["dog"]}],
            [{"choices": ["cat", "fox"]}, "dog"],
            {(4, "pet.cat"): "yes", (4, "pet.dog"): "no", (4, "pet.fox"): "yes"},
        ),
    ],
)
def test_label_studios_three_formats_agree(tmp_path, values, short, expected):
    picks, short = [0, 0, 1], short or [[value] for value in values]
    sheets = [results(worker, values[pick]) for worker, pick in enumerate(picks)]
    full = [{"id": 4, "data": {"image": "a.jpg"}, "annotations": sheets}]
    own = {"id": 4, "image": "a.jpg"}
    rows = [
        own | {"annotator": n, "annotation_id": n, "lead_time": n, "pet": short[pick]}
        for n, pick in enumerate(picks)
    ]
    table = pd.DataFrame(rows)
    table["pet"] = [cell if isinstance(cell, str) else json.dumps(cell) for cell in table["pet"]]
    for source in (write(tmp_path, "full.json", full), write(tmp_path, "min.json", rows), table):
        assert majority(source) == expected
        assert ca.read_log(source).inputs().to_dict() == {"image": {4: "a.jpg"}}


def test_a_label_studio_table_asks_where_it_cannot_tell(tmp_path):
    text = "annotation_id,annotator,id,pet,text\n1,1,7,cat,purr\n2,2,7,cat,purr\n,,8,,woof\n"
    path = write(tmp_path, "export.csv", text)
    with pytest.raises(ca.InputError, match="name each question with --field, from: pet, text"):
        ca.read_log(path)
    assert majority(path, fields="pet") == {"7": "cat", "8": None}
    assert ca.read_log(path, fields="pet").inputs().to_dict() == {
        "text": {"7": "purr", "8": "woof"}
    }
    per_region = text.replace("cat", '"[""cat"", ""dog""]"', 1)
    with pytest.raises(ca.InputError, match="not their regions; export as JSON"):
        ca.read_log(write(tmp_path, "export.csv", per_region))


TOLOKA = """\
INPUT:query,INPUT:url,OUTPUT:fit,OUTPUT:dead,GOLDEN:fit,ASSIGNMENT:worker_id,ASSIGNMENT:status
tea,a.org,good,true,,ann,APPROVED
tea,b.org,good,,bad,ann,APPROVED
,,,,,,
tea,a.org,bad,,,bob,REJECTED
tea,c.org,bad,,,bob,REJECTED
,,,,,,
tea,a.org,,,,cyd,SKIPPED
tea,b.org,bad,,bad,dee,SUBMITTED
""".replace(",", "\t")


def test_toloka_results(tmp_path):
    gold = write(tmp_path, "gold.tsv", "INPUT:url\tINPUT:query\tGOLDEN:fit\na.org\ttea\tgood\n")
    log = ca.read_log(path := write(tmp_path, "pool.tsv", TOLOKA), gold)
    assert votes(log) == {
        ("tea | a.org", "dead"): {"ann": "yes", "cyd": None},
        ("tea | a.org", "fit"): {"ann": "good", "cyd": None},
        ("tea | b.org", "dead"): {"ann": "no", "dee": "no"},
        ("tea | b.org", "fit"): {"ann": "good", "dee": "bad"},
    }
    assert gold_of(log) == {("tea | a.org", "fit"): "good", ("tea | b.org", "fit"): "bad"}
    assert log.inputs().to_dict("list") == {
        "INPUT:query": ["tea"] * 3,
        "INPUT:url": ["a.org", "b.org", "c.org"],
    }
    assert gold_of(ca.read_log(path, columns={"gold": ""})) == {}
    named = {"task": "INPUT:url", "label": "OUTPUT:fit", "gold": "GOLDEN:fit"}
    assert majority(path, columns=named) == {"a.org": "good", "b.org": "bad", "c.org": None}


def example(worker, answer, **more):
    return {"text": "purr", "_input_hash": -3, "_session_id": worker, "answer": answer, **more}


def test_prodigy_choices_count_only_if_accepted(tmp_path):
    verdicts = {"a": "accept", "b": "ignore", "c": "reject"}
    records = [example(worker, answer, accept=[2]) for worker, answer in verdicts.items()]
    log = ca.read_log(write(tmp_path, "db.jsonl", records))
    assert votes(log) == {-3: {"a": "2", "b": None, "c": None}}
    assert log.inputs().to_dict() == {"text": {-3: "purr"}}


def test_prodigy_asks_about_each_label_of_an_input_apart(tmp_path):
    records = [
        example(worker, answer, label=label, _task_hash=task)
        for worker in "ab"
        for task, label, answer in [(1, "CAT", "accept"), (2, "DOG", "reject")]
    ]
    assert majority(path := write(tmp_path, "db.jsonl", records)) == {1: "accept", 2: "reject"}
    assert ca.read_log(path).inputs()["label"].tolist() == ["CAT", "DOG"]


def test_accepting_ones_own_spans_is_no_vote(tmp_path):
    spans = [{"start": 0, "end": 4, "label": "SOUND"}]
    records = [example(w, "accept", spans=spans, _view_id="ner_manual") for w in "ab"]
    with pytest.raises(ca.InputError, match=r"spans holds .* not labels"):
        ca.read_log(write(tmp_path, "db.jsonl", records))


def test_an_appen_report(tmp_path):
    text = (
        "_unit_id,_golden,_tainted,_trust,_worker_id,pet,marks,pet_gold,text,text_gold\n"
        '1,true,false,0.9,5,cat,"ink\nmud",dog,purr\n1,true,false,0.8,6,cat,ink,dog,purr\n'
        "2,false,false,0.9,5,dog,,cat,woof\n2,false,true,0.2,7,cat,ink,cat,woof\n"
    )
    log = ca.read_log(write(tmp_path, "f1.csv", text))
    assert {item: list(given.values()) for item, given in votes(log).items()} == {
        ("1", "marks.ink"): ["yes", "yes"],
        ("1", "marks.mud"): ["yes", "no"],
        ("1", "pet"): ["cat", "cat"],
        ("2", "marks.ink"): ["no"],
        ("2", "marks.mud"): ["no"],
        ("2", "pet"): ["dog"],
    }
    assert gold_of(log) == {("1", "pet"): "dog"}
    assert log.inputs().to_dict() == {"text": {"1": "purr", "2": "woof"}}


def test_a_zooniverse_export():
    steps = [
        [{"task": "T0", "value": "Yes"}, {"task": "T1", "value": ["Red", "Blue"]}],
        [{"task": "T0", "value": "No"}, {"task": "T2", "value": [{"x": 1.5, "y": 2, "tool": 0}]}],
    ]
    table = pd.DataFrame(
        {"classification_id": [1, 2], "user_name": ["a", "b"], "subject_ids": 9}
    ).assign(
        annotations=[json.dumps(each) for each in steps],
        subject_data='{"9": {"retired": null, "file": "a.jpg"}}',
    )
    log = ca.read_log(table)
    assert votes(log) == {
        (9, "T0"): {"a": "yes", "b": "no"},
        (9, "T1.Blue"): {"a": "yes"},
        (9, "T1.Red"): {"a": "yes"},
    }
    assert log.inputs().to_dict() == {"file": {9: "a.jpg"}}


@pytest.mark.parametrize("spell", [str, str.upper, lambda name: name.replace("_", " ").title()])
def test_zooniverse_workflows_gold_and_subjects_are_found_however_the_header_is_spelt(spell):
    rows = {"classification_id": [1, 2], "user_name": ["a", "b"], "workflow_id": [5, 6]}
    table = pd.DataFrame(rows).assign(
        subject_ids=9,
        gold_standard=["true", ""],
        annotations='[{"task": "T0", "value": "fox"}]',
        subject_data='{"9": {"file": "a.jpg"}}',
    )
    log = ca.read_log(table.rename(columns=spell))
    assert votes(log) == {(9, "5.T0"): {"a": "fox"}, (9, "6.T0"): {"b": "fox"}}
    assert gold_of(log) == {(9, "5.T0"): "fox"}
    assert log.inputs().to_dict() == {"file": {9: "a.jpg"}}


@pytest.mark.parametrize(
    "step", [{"task": 7, "value": "No"}, {"task": "T0", "value": [{"choice": "fox"}, "hare"]}, "T0"]
)
def test_a_damaged_zooniverse_step_is_named_by_its_row(step):
    steps = [json.dumps([each]) for each in ({"task": "T0", "value": "Yes"}, step)]
    table = {"classification_id": [1, 2], "user_name": ["a", "b"], "annotations": steps}
    with pytest.raises(ca.InputError, match="row 2: the annotations are not a list of steps"):
        ca.read_log(pd.DataFrame(table).assign(subject_ids=9))
