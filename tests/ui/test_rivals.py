import matplotlib.pyplot as plt
import pytest

import crowdabm as ca
from crowdabm.ui import digest
from crowdabm.ui.dashboard.draft import differences, sweepable
from tests.markets import market, shipped


def test_the_report_says_who_works_for_whom_and_at_what_cost_and_delay(tmp_path):
    result = ca.run(shipped("rivals", {"rounds": 4, "rivals.<b>$x$.payment.max": 0.25}))
    page = ca.write_report(result, tmp_path / "report.html").read_text()
    assert "Who works for whom" in page
    assert "<b>$x$" not in page
    strict = result.requesters.query("requester == 'strict'")
    figures, hands = (t.set_index("requester") for t in digest.rival_tables(result).values())
    assert (
        figures["Pc"]["strict"] == f"{strict['pc'] @ strict['tasks'] / strict['tasks'].sum():.1%}"
    )
    assert hands["spammers"]["strict"] == f"{strict['active_spammers'].mean():.1f}"
    plt.switch_backend("agg")
    lines = {line.get_label(): line for line in ca.plots.requesters(result, "delay").lines}
    assert list(lines["strict"].get_ydata()) == list(strict["delay"])
    assert ca.plots.employers(result, "honest").dataLim.ymax == 300
    with pytest.raises(ca.InputError, match="honest"):
        ca.plots.employers(result, "honst")
    plt.close("all")


def test_a_main_requester_that_nobody_can_work_for_still_gets_a_report(tmp_path):
    result = ca.run(market({"requester.budget": 0.01, "rivals.b.requester.budget": False}))
    assert "b drew the most, 100%" in ca.write_report(result, tmp_path / "r.html").read_text()


def test_the_dashboard_sweeps_and_compares_a_rivals_keys():
    before = market({"rivals.b.payment.max": 0.3})
    assert sweepable(before)["rivals.b.task.gold"] == 3
    changed = differences(before, before.replace({"rivals.b.task.gold": 5, "rivals.c": True}))
    assert changed.to_numpy().tolist() == [
        ["rivals.b.task.gold", "unset", "5"],
        ["rivals.c", "unset", "on"],
    ]
