"""The manual's examples run, its links lead somewhere, and its reference is current."""

import pkgutil
import re
import runpy
import shlex
import shutil
import tomllib
from pathlib import Path

import matplotlib
import pytest

import crowdabm as ca
from tests.markets import market

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
WALKS = {"README.md", "tutorial.md", "audit.md", "real-logs.md", "calibrate.md"}
"""Pages whose `crowdabm` commands are run too."""


def text(page):
    return page.read_text("utf-8")


def fences(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", text(page), re.MULTILINE | re.DOTALL)


def links(page):
    """Each local link's file, and its heading if it names one."""
    for target, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text(page)):
        yield (page.parent / target).resolve() if target else page, heading


def anchors(page):
    headings = re.findall(r"^#+ (.*)", text(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, command):
    matplotlib.use("agg")
    shutil.copytree(ROOT / "scenarios", "scenarios")
    scope = {"__name__": "__main__"}
    for language, code in fences(page):
        if language == "python":
            exec(compile(code, page.name, "exec"), scope)
        elif language == "toml":
            assert tomllib.loads(code)
        elif language == "sh" and page.name in WALKS:
            for line in code.replace("\\\n", " ").splitlines():
                program, *arguments = shlex.split(line, comments=True)
                assert program == "pip" or (program, command(*arguments)[0]) == ("crowdabm", 0), (
                    line
                )
    if page.name == "tutorial.md":
        prose = " ".join(text(page).split())
        quoted = [
            float(figure) for figure in re.findall(r"Pc (?:is|falls to)[a-z ]* (0\.\d+)", prose)
        ]
        runs = sorted(Path("outputs").glob("*/population.csv"))
        found = [ca.Result.load(run.parent).population["mean"]["pc"] for run in runs]
        assert sorted(found) == pytest.approx(sorted(quoted), abs=0.006)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    for target, heading in links(page):
        assert target.exists(), target
        assert not heading or heading in anchors(target), f"{target.name}#{heading}"


def test_every_image_is_shown():
    shown = {target for page in PAGES for target, _ in links(page)}
    assert set(ROOT.resolve().glob("docs/img/*")) <= shown


def test_every_option_that_is_named_exists(command):
    scripts = [text(script) for script in ROOT.glob("benchmarks/*.py")]
    helps = [command(file.stem, "--help")[1] for file in ROOT.glob("crowdabm/ui/commands/*.py")]
    named = re.findall(r"`(--[a-z-]+)", " ".join(map(text, PAGES)))
    assert set(named) <= set(re.findall(r"--[a-z-]+", " ".join(scripts + helps)))


def test_the_readme_lists_every_page():
    readme = text(PAGES[0])
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_each_equation_points_to_code_that_exists():
    pointers = re.findall(r"`((?:rules|market)\.[\w.]+)`", text(ROOT / "docs/model.md"))
    assert len(pointers) > 30
    assert all(pkgutil.resolve_name(f"crowdabm.{pointer}") for pointer in pointers)


def test_the_reference_is_current_and_names_every_column():
    reference = runpy.run_path(str(ROOT / "docs/reference.py"))
    assert text(ROOT / "docs/reference.md") == reference["page"]()

    parts = {key: {} for key in ca.Scenario.model_fields if ca.Scenario.subtable(key)}
    parts |= {"crowd.honest.arrivals": 1, "crowd.honest.kind": "strategic"}
    parts |= {"requester.compare": "bayes"}
    parts |= {"labour.hours": 10}
    either = {"buying": False, "deadline": False}, {"tuning": False, "buying.test": 3}
    rounds = {name for one in either for name in ca.run(market(parts | one)).rounds}
    general = {re.sub("^(pay|answered|active|wage)_.*", r"\1_<group>", name) for name in rounds}
    general = {re.sub("^pc_(?!balanced).*", "pc_<rule>", name) for name in general}
    assert general == set(", ".join(reference["ROUNDS"]).split(", "))
