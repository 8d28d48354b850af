import base64
import re
import shutil

import pandas as pd
import pytest
from hypothesis import given, strategies as st

import crowdabm as ca
from crowdabm.results.display import figure
from crowdabm.results.metrics import Term, term
from crowdabm.ui.page import Page, Section, step
from crowdabm.ui.reports import run, sweep
from tests.markets import market, shipped


def test_a_word_is_defined_once_under_the_part_that_first_uses_it():
    table = pd.DataFrame({"Pc": ["$1.00"], "odd": ["task.gold goes around"]})
    sections = [Section("First", table=table), Section("Second", ["Gold, and Pc."])]
    page = Page("Title", ["Two tasks."], None, sections, terms={"odd": "Strange.", "$": ""})
    parts = page.html().split("<section")
    assert [re.findall("<dt>(.*?)</dt>", part) for part in parts] == [
        ["task"],
        ["Pc", "odd"],
        ["gold"],
    ]


def test_the_finding_needs_no_section_and_a_long_page_has_contents():
    assert Page("Title", ["Found."], None, lambda: 1 / 0).finding == ["Found."]
    sections = [Section(str(number), tone="fails") for number in range(9)]
    assert '<a href="#s9" class="fails">' in Page("Title", [], None, sections).html()
    assert "<nav>" not in Page("Title", [], None, sections[:3]).html()


def test_all_that_is_handed_to_a_page_stays_text():
    bad = '"><script>1</script>'
    section = Section(bad, [bad], pd.DataFrame({bad: [bad]}), code=bad, parts=[Section(bad)])
    assert (
        "<script" not in Page(bad, [bad], step(bad, bad), [section] * 7, [bad], {bad: bad}).html()
    )


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        (("pc", 0.7872, 0.7836, 0.7907), "78.7% [78.4%, 79.1%]"),
        (("pc", 0.99, 0.9, 1.08), "99.0% [90.0%, 100.0%]"),
        (("pc", -1e-9, -0.01, 0.01, True), "0.0 points [-1.0, +1.0]"),
        (("cost", -0.25, -0.5, 0.0, True), "-$0.25 [-$0.50, $0.00]"),
        (("cost_per_task", 0.05714), "$0.0571"),
        (("cost", 135619.59), "$135,620"),
        (("mine", float("inf")), "inf"),
    ],
)
def test_figures_have_their_units(arguments, text):
    assert figure(*arguments) == text


@given(
    st.sampled_from(["pc", "cost", "mine"]), st.floats(-1e9, 1e9), st.floats(0, 1), st.booleans()
)
def test_no_figure_is_a_negative_zero(column, mean, reach, gap):
    assert not re.search(r"-\$?0\.0+(?!\d)", figure(column, mean, mean - reach, mean + reach, gap))


def test_every_built_in_column_has_a_plain_name():
    parts = dict.fromkeys(["labour", "bans", "effort", "gold_pool", "tuning"], True)
    for scenario in (
        market(parts),
        shipped("adaptive", {"rounds": 1}),
        shipped("rivals", {"rounds": 1}),
    ):
        columns = ca.run(scenario).requesters.columns[2:]
        assert [column for column in columns if term(column) == Term(column)] == []


FAULTS = """() => {
    document.querySelectorAll("details").forEach(each => each.open = true);
    const width = document.documentElement.clientWidth;
    return [...document.body.querySelectorAll("*")].filter(each =>
        each.getBoundingClientRect().right > width
        || (each.clientWidth && each.scrollWidth > each.clientWidth + 1)
    ).map(each => each.outerHTML.slice(0, 80));
}"""


def test_nothing_overflows_in_a_browser_and_plots_stay_legible():
    api, browser = pytest.importorskip("playwright.sync_api"), shutil.which("chromium")
    if not browser:
        pytest.skip("needs Chromium")
    long = "a_group_whose_name_goes_on_and_on_without_any_break_in_it"
    factors = {"payment.threshold": [0.3, 0.5], "payment.max": [0.2, 5e6], "history": [True, False]}
    pages = [
        run.page(ca.run(shipped("rivals", {"rounds": 2}), replicates=2)).html(),
        run.page(ca.run(market({"task.classes": 40}, **{long: {}}))).html(),
        sweep.page(ca.sweep(market(), factors, 2, jobs=1)).html(),
    ]
    with api.sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=browser).new_page()
        for page in pages:
            tab.set_content(page)
            for width in (1300, 800, 600, 390):
                tab.set_viewport_size({"width": width, "height": 800})
                assert tab.evaluate(FAULTS) == []
            drawn = base64.b64decode(re.search('base64,([^"]+)', page)[1]).decode()
            scale = tab.evaluate("document.images[0].width") / float(
                re.search('width="(.*?)pt', drawn)[1]
            )
            assert (
                scale * min(map(float, re.findall(r"font(?:-size)?:[^;]*?([\d.]+)px", drawn))) >= 9
            )
