"""What a report says first, and that its next step runs."""

import html
import re
import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import stats

import crowdabm as ca
from crowdabm.experiments.standings import standings
from crowdabm.results.notes import planned_tasks
from crowdabm.ui.reports import run, sensitivity, sweep
from crowdabm.ui.reports.saved import open_saved

T, G = "payment.threshold", "task.gold"
SMALL = ca.Scenario().replace({"rounds": 4, "task.per_round": 50})
SET = ("--set", "rounds=2", "--set", "task.per_round=30")
ONE_JOB = ("--jobs", 1, "--replicates", 3)


def said(page):
    return " ".join(page.finding)


def swept(factors, replicates=3, **arguments):
    return ca.sweep(SMALL, factors, replicates, jobs=1, **arguments)


@pytest.fixture(scope="module")
def made_up():
    """A sweep with these figures: a row for each cell, and a column for each replicate."""
    real = swept({G: [1]}, 1)

    def make(pc, cost=1.0):
        cell, replicate = np.indices(np.shape(pc)).reshape(2, -1)
        columns = {G: cell, "replicate": replicate, "pc": np.ravel(pc)}
        runs = real.runs.loc[cell * 0].reset_index(drop=True).assign(**columns)
        return replace(real, runs=runs.assign(cost_per_task=np.resize(cost, len(pc))[cell]))

    return make


def test_the_best_its_ties_and_the_cheapest_of_them_are_named(made_up):
    crowd, noise = np.array([0.0, 0.1, -0.1, 0.05]), np.array([0.02, -0.02, 0.02, -0.02])
    pc = [0.8 + crowd, 0.79 + crowd + noise, 0.795 + crowd, 0.78 + crowd - noise]
    study = made_up(pc, cost=[4.0, 3.0, 1.0, 2.0])
    assert list(standings(study)["standing"]) == ["best", "tied", "behind", "tied"]
    text = said(sweep.page(study))
    assert "highest with task.gold = 0: 81.2" in text
    assert "Tied with it are gold = 1; and gold = 3." in text
    assert re.search(r"cheapest is task.gold = 3, which differs by -2.0 points .* \$2.00", text)


def test_two_cells_are_tied_when_the_paired_t_test_says_so(made_up):
    for pc in np.random.default_rng(1).normal([[0.8], [0.81]], 0.01, (20, 2, 6)):
        is_tied = "tied" in set(standings(made_up(pc))["standing"])
        assert is_tied == (stats.ttest_rel(*pc).pvalue > 0.05)


def test_a_true_best_among_many_is_seldom_called_behind(made_up):
    trials = np.random.default_rng(2).normal(0.8, 0.01, (60, 30, 10))
    behind = np.mean([(standings(made_up(pc))["standing"] == "behind").mean() for pc in trials])
    assert behind < 0.025  # every cell is a true best; unadjusted tests put a quarter behind


def test_best_goes_by_the_metric_and_one_run_settles_nothing():
    study = swept({"payment.max": [0.4, 0.1, 0.2]})
    assert re.search("lowest with payment.max = 0.1.*a Pc of", said(sweep.page(study, ["cost"])))
    assert re.search("ranges from .* = 0.1, to .* = 0.4", said(sweep.page(study, ["honest_wage"])))
    assert "in every cell. The cheapest is payment.max = 0.1" in said(sweep.page(study))
    assert "may be luck" in said(sweep.page(swept({T: [0.3, 0.6]}, 1)))


@pytest.mark.parametrize(
    ("key", "bad", "good", "words"),
    [
        ("requester.budget", 100, False, r"nly \d+ of 200 tasks get done, on a budget of \$100"),
        ("requester.budget", 12, False, r"nly \d+ of 200 tasks get done, as the budget is spent"),
        ("requester.budget", 0.1, False, r"No task was done|only 0 of 200"),
        (T, 0.95, 0.5, "market collapses: honest workers skip"),
    ],
)
def test_a_spent_budget_or_a_collapse_is_in_the_finding(key, bad, good, words):
    assert re.search(words, said(run.page(ca.run(SMALL.replace({key: bad})))))
    study = swept({key: [bad, good]})
    assert re.search(words, said(sweep.page(study)))
    assert list(standings(study, "cost_per_task")["standing"]) == ["left out", "best"]


def test_what_is_said_of_the_ranked_cells_is_not_said_of_all():
    budgets = said(sweep.page(swept({"requester.budget": [100, 1e5, 2e5]})))
    assert ("in each of the ranked cells" in budgets, "every cell" in budgets) == (True, False)
    study = swept({T: [0.1, 0.3, 0.5, 0.99]})
    pc = study.runs.groupby(T)["pc"].mean()
    assert pc.idxmin() == 0.99
    assert f"lowest of the ranked cells is {pc.drop(0.99).min():.1%}" in said(sweep.page(study))


def test_a_rule_that_decided_some_rounds_is_not_taken_for_the_whole_run():
    changes = {"requester.fusion": "forced", "requester.compare": []}
    result = ca.run(SMALL.replace(changes | {"schedule": {"4": {"requester.fusion": "bayes"}}}))
    assert result.rounds["pc_bayes"].mean() > result.rounds["pc"].mean() + 0.005
    page = run.page(result)
    assert "from the same ones" not in said(page)
    means = page.body()[0].table
    assert list(means.iloc[0, :2]) == [
        "Pc, by each round's own rule",
        f"{result.rounds['pc'].mean():.1%}",
    ]
    assert not means["figure"].str.contains("in use").any()


def test_no_setting_is_named_where_none_moves_the_figure():
    pytest.importorskip("SALib")
    idle = {"payment.max": (0.1, 0.5), "requester.fee": (0.0, 0.4)}
    page = sensitivity.page(ca.sensitivity(SMALL, idle, 8, jobs=1))
    assert "That is chance: no setting accounts for 2%" in said(page)
    assert "payment.max" not in page.next_step.command


def test_groups_with_one_cut_off_both_show():
    ax = ca.plots.thresholds(ca.run(SMALL.replace({G: 0})), Figure().subplots())
    assert ax.lines[0].get_linewidth() > ax.lines[1].get_linewidth() + 1


def test_a_smaller_plan_is_no_trouble():
    study = swept({"rounds": [2, 5], "task.per_round": [10, 40]}, 2, warmup=1)
    assert set(standings(study)["trouble"]) == {""}
    market = SMALL.replace({"schedule": {"3": {"task.per_round": 5}}})
    assert planned_tasks(market.to_dict()) == ca.run(market).rounds["tasks"].sum() == 110
    assert planned_tasks(market.to_dict(), warmup=1) == 60


def test_every_difference_is_zero_at_its_baseline():
    study = swept({T: [0.3, 0.5, 0.7], G: [1, 3]})
    means = study.runs.pivot_table("pc", G, T)
    lines = ca.plots.differences(study, "pc", {T: 0.5}, ax=Figure().subplots()).lines[1:]
    gaps = means.sub(means[0.5], axis=0)
    np.testing.assert_allclose([line.get_ydata() for line in lines], gaps, atol=1e-12)


def test_switches_are_named_and_equal_lines_both_show():
    ax = ca.plots.lines(
        swept({T: [0.3, 0.4, 0.5], "history": [True, False]}, 2), ax=Figure().subplots()
    )
    assert [line.get_label() for line in ax.lines] == ["history on", "history off"]
    assert ax.lines[0].get_linewidth() > ax.lines[1].get_linewidth() + 1


def test_no_interval_reaches_where_its_figure_cannot():
    market = SMALL.replace({T: 0.85, "task.per_round": 5})
    study, result = ca.sweep(market, None, 2, jobs=1), ca.run(market, replicates=2)
    table = pd.concat([study.summary.set_index("metric"), result.population, result.summary])
    assert table["low"].min() == 0
    assert table.filter(regex="^(pc|skip_rate|accuracy|answered_.*)$", axis=0)["high"].max() == 1


@pytest.mark.parametrize(
    "arguments",
    [
        ("run", "--replicates", 1),
        ("run", "--replicates", 2),
        ("run", "--set", "requester.budget=50", "--replicates", 2),
        ("run", "--set", f"{T}=0.95", "--replicates", 2),
        ("run", "--set", "buying=true", "--replicates", 2),
        ("run", "--plugin", "my kind.py", "--set", "crowd.honest.kind=mine", "--replicates", 1),
        ("sweep", "--vary", "labour=true,false", "--vary", "requester.fusion=aspt,bayes", *ONE_JOB),
        ("sweep", "--vary", f"{G}=1,3", "--metric", "cost", "--baseline", f"{G}=3", *ONE_JOB),
        ("sensitivity", "--vary", f"{G}=1:5", "--vary", "payment.max=0.1:1", "--samples", 8),
        ("audit", "--set", "payment.min=0.01"),
    ],
)
def test_the_terminal_leads_with_the_finding_and_its_next_step_runs(command, arguments):
    if arguments[0] == "sensitivity":
        pytest.importorskip("SALib")
    Path("my kind.py").write_text("import crowdabm as ca\nclass M(ca.HonestWorker, kind='mine'): 0")
    out = () if arguments[0] == "audit" else ("--out", "it's $here")
    status, output, _ = command(*arguments, *SET, *out)
    step = re.search(r"^  (crowdabm .*)", output, re.MULTILINE)[1]
    if out:
        page = Path(out[1], "report.html").read_text("utf-8")
        finding = re.search('class="finding">(.*?)</div>', page)[1]
        assert output.startswith(html.unescape(re.sub("<p>(.*?)</p>", r"\1\n", finding)))
        assert step in html.unescape(page)
    if arguments[0] == "sweep":
        assert open_saved(out[1]).page.html() == page
    more = ("--jobs", 1, "--replicates", 2) * step.startswith("crowdabm sweep")
    assert (status, command(*shlex.split(step)[1:], *more)[0]) == (0, 0)


def test_the_best_cells_scenario_repeats_its_runs_with_held_pay(command):
    command(
        "sweep", *SET, "--vary", f"{T}=0.4,0.7", "--hold", "honest_wage=3", *ONE_JOB, "--out", "o"
    )
    again = ca.sweep(ca.Scenario.load("o/best.toml"), None, 3, jobs=1).runs
    runs = ca.Sweep.load("o").runs
    np.testing.assert_allclose(again["cost"], runs["cost"][runs[T] == 0.4])


def test_an_unsaved_result_says_how_to_save_its_scenario(command):
    page = run.page(ca.run(SMALL))
    assert "save the scenario at the end of this page as reported.toml" in page.next_step.sentence
    Path("reported.toml").write_text(page.body()[-1].code, "utf-8")
    assert command(*shlex.split(page.next_step.command)[1:])[0] == 0


def test_two_whole_scenarios_are_compared_by_their_own_plans():
    def compared(changes):
        sides = {"old": SMALL, "new": SMALL.replace(changes)}
        study = swept(None)
        runs = [
            ca.sweep(side, None, 3, jobs=1).runs.assign(
                side=name, tasks_planned=planned_tasks(side.to_dict())
            )
            for name, side in sides.items()
        ]
        return said(
            sweep.page(replace(study, runs=pd.concat(runs, ignore_index=True), factors=["side"]))
        )

    assert re.search(r"With “new”, only \d+ of 200 tasks", compared({"requester.budget": 100}))
    assert "only" not in compared({"rounds": 1})


def test_failed_runs_are_in_the_finding_even_if_all_fail():
    @ca.metric
    def odd(model):
        return 1 / model.settings.task.gold

    for golds, words in ([0, 2], "3 of 6 runs failed"), ([0], "None of the 3 runs"):
        with pytest.warns(ca.FailedRuns):
            study = ca.sweep(SMALL.replace({"metrics": ["odd"]}), {G: golds}, 3, jobs=1)
        assert words in said(page := sweep.page(study))
        assert "ZeroDivisionError" in page.html()
