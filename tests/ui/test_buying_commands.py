import re
import shlex
from pathlib import Path

import pandas as pd
import pytest

import crowdabm as ca
from crowdabm.ui.reports import fusion as report
from tests.logs.test_fuse import simulate

BATCH = """HITId,WorkerId,Input.text,Answer.ripe
h1,a,a pear,yes
h1,b,a pear,yes
h2,a,=1+1,yes
h2,b,=1+1,no
"""


def next_step(said):
    """The arguments of the command that is printed last."""
    return shlex.split(said.splitlines()[-1])[1:]


def test_the_next_steps_read_the_log_alike_and_lead_back(command):
    Path("-my $log's.csv").write_text("a,1,X\nb,1,x\na,2,-1\nb,2,y\na,3,y\nb,3,x\n")
    Path("a gold.csv").write_text("photo,label\n3,y\n")
    reading = "--header=worker,photo,label", "--column=task=photo", "--skip=-1", "--ignore-case"
    _, fused, _ = command("fuse", "./-my $log's.csv", *reading, "--gold", "a gold.csv")
    code, batch, _ = command(*next_step(fused))
    assert (code, "5 answers and 1 skip by 2 workers to 3 tasks" in batch) == (0, True)
    again = command(*next_step(batch))[1]
    assert again.replace("s-2", "s-1") == fused


@pytest.mark.parametrize("labels", [["x"], [None], ["<b>", "$x$"]])
def test_the_pages_of_the_smallest_logs_read_well(labels):
    log = ca.read_log(pd.DataFrame({"task": 1, "worker": range(len(labels)), "label": labels}))
    for page in report.page(ca.Fusion(log)), report.batch_page(ca.NextBatch(log)):
        text = re.sub(r'<style>.*</style>|src="[^"]*"', "", page.html(), flags=re.S)
        assert "to 1 task," in page.finding[0]
        assert not re.search(r"\bnan\b|\b1 (task|answer|worker|label)s|<td[^>]*><b>", text)
        assert page.next_step is None


def test_fuse_leads_with_the_finding_of_its_page(command):
    answers, truth = simulate([0.9] * 5 + [0.5] * 2, 300, per_task=7)
    answers.assign(key=answers["task"].map(truth)).to_csv("log.csv", index=False)
    page = report.page(ca.Fusion(ca.read_log("log.csv", columns={"truth": "key"})))
    assert "\n".join(page.finding) in command("fuse", "log.csv", "--column", "truth=key")[1]
    assert f"reputation gets {(ca.fuse(answers)['label'] == truth).mean():.1%}" in page.finding[1]
    assert page.finding[3] == "Stop buying from 2 workers, who gave 29% of the answers."


def test_next_writes_the_batch_with_its_inputs_and_the_workers(command):
    Path("log.csv").write_text(BATCH)
    code, said, _ = command("next", "log.csv", "--count", 5, "--out", "batch.csv")
    assert code == 0
    assert pd.read_csv("batch.csv").to_numpy().tolist() == [["h2", "'=1+1"], ["h1", "a pear"]]
    assert sorted(pd.read_csv("batch-workers.csv")["worker"]) == ["a", "b"]
    for words in ("2 of the 2 tasks", "more labels right", "unchecked", "Only 2", "apostrophe"):
        assert words in said


def test_next_says_when_there_is_nothing_to_buy(command):
    Path("log.csv").write_text(BATCH)
    Path("gold.csv").write_text("task,label\nh1,yes\nh2,no\n")
    code, said, _ = command("next", "log.csv", "--gold", "gold.csv")
    assert (code, "nothing to buy" in said) == (0, True)
    assert pd.read_csv("outputs/log-next-1/batch.csv").empty


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["next", "--count", 0], "count = 0"),
        (["next", "--load", 0.2], "load = 0.2"),
        (["next", "--out", "log.csv"], "would replace the input"),
        (["replay"], "no truth"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(command, arguments, message):
    Path("log.csv").write_text(BATCH)
    code, _, errors = command(*arguments, "log.csv")
    assert (code, len(errors.strip().splitlines()), message in errors) == (2, 1, True)
    assert [path.name for path in Path().iterdir()] == ["log.csv"]


def test_replay_leads_with_its_finding_and_keeps_its_curves(command):
    answers, truth = simulate([0.9] * 5 + [0.6] * 10, 200, per_task=10)
    answers.assign(expert=answers["task"].map(truth)).to_csv("log.csv", index=False)
    arguments = "replay", "log.csv", "--column", "truth=expert", "--orders", 2, "--out", "played"
    code, said, _ = command(*arguments)
    curves = pd.read_csv("played/curves.csv")
    nine = curves.query("policy == 'fixed, majority'")["accuracy"].iloc[-1]
    assert code == 0
    for text in (said, Path("played/report.html").read_text()):
        assert f"A majority of nine answers a task gets {nine:.1%} of the labels right" in text
        assert "which saves" in text
    assert command(*next_step(said))[0] == 0
    assert "already exists" in command(*arguments)[2]


def test_several_processes_replay_as_one_does(command):
    answers, truth = simulate([0.9] * 5 + [0.6] * 10, 100, per_task=5)
    answers.assign(expert=answers["task"].map(truth)).to_csv("log.csv", index=False)
    arguments = "replay", "log.csv", "--column", "truth=expert", "--orders", 3
    for jobs in ("1", "2"):
        assert command(*arguments, "--jobs", jobs, "--out", jobs)[0] == 0
    assert Path("1/curves.csv").read_bytes() == Path("2/curves.csv").read_bytes()
