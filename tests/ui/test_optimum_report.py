import re
import shlex
from html import unescape
from pathlib import Path

import pytest

import crowdabm as ca
from crowdabm.ui.reports import optimum

SEARCH = [
    *("optimize", "--set", "rounds=1", "--set", "task.per_round=100", "--set", "requester.fee=0.2"),
    *("--vary", "task.workers=10,50", "--vary", "payment.max=0.03,0.2", "--replicates", 8),
    *("--jobs", 1, "--out", "my search"),
]


@pytest.mark.parametrize(
    ("options", "status", "advice"),
    [
        (["--target", 0.7], 0, ["audit", "my search/best.toml"]),
        (
            ["--target", 0.2, "--set", "crowd.honest.kind=surveyed"],
            0,
            ["run", "my search/best.toml"],
        ),
        (["--target", 0.999], 1, ["run", "my search/closest.toml"]),
    ],
)
def test_terminal_page_and_folder_give_one_finding_and_a_step_that_runs(
    command, options, status, advice
):
    ended, printed, _ = command(*SEARCH, *options)
    page = optimum.page(ca.Optimum.load("my search"))
    assert ended == status
    assert " ".join(printed.split()).startswith(" ".join(page.finding))
    assert page.html() == Path("my search/report.html").read_text("utf-8")
    assert shlex.split(page.next_step.command)[1:] == advice
    assert command(*advice)[0] == 0


def test_the_page_has_every_term_to_post_and_an_interval_for_every_design(command):
    command(*SEARCH, "--target", 0.7)
    found = ca.Optimum.load("my search")
    assert optimum.tables(found)["The winner: the terms to post"]["term"].tolist() == [
        *("50 workers a task", "3 gold a sheet", "the multiplicative payment rule", "T = 0.5"),
        *("at least $0.02 a sheet", "at most $0.2 a sheet", "the aspt fusion rule"),
        "requester.fee = 0.2",
    ]
    page = optimum.page(found)
    (listing,) = next(each for each in page.body() if each.title == "The frontier").parts
    assert listing.table["Pc"].str.fullmatch(r".+% \[.+%, .+%]").all()
    assert listing.table["runs"].str.contains("winner").sum() == 1
    assert f"its Pc is {found.confirmed['mean']['pc']:.1%}" in unescape(
        re.sub("<.+?>", "", page.html())
    )
