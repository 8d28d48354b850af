"""The report of one run."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from crowdabm.errors import InputError
from crowdabm.experiments.audit import audit
from crowdabm.results.display import count
from crowdabm.results.result import Result
from crowdabm.scenario import toml
from crowdabm.scenario.task import Task
from crowdabm.ui import digest
from crowdabm.ui.page import Page, Section, Step
from crowdabm.ui.plots import run as plots
from crowdabm.ui.reports.next_step import Plugins, on_scenario
from crowdabm.ui.reports.run_finding import finding, trouble
from crowdabm.ui.reports.theory import theory_section


def write_report(result: Result, path: str | Path, overwrite: bool = False) -> Path:
    """Write the finding, summary, plots and scenario as one HTML file that needs nothing else."""
    return page(result, Path(path).parent).write(path, overwrite)


def page(result: Result, folder: Path | None = None, plugins: Plugins = None) -> Page:
    """The next step uses the `folder` in which the result is saved, and its `plugins`."""
    file = Path(folder or "", "scenario.toml")
    advise = partial(on_scenario, file=file, settings=result.settings, plugins=plugins)
    remedy = advise(("The command below finds what would stop it.", "audit"))
    next_step, body = advise(_advice(result)), partial(sections, result, remedy)
    return Page("A simulated market", [*finding(result)], next_step, body, result.notes)


def _advice(result: Result) -> tuple[Any, ...]:
    """The first that applies, and that this scenario allows."""
    with suppress(InputError):  # its plugin may not be loaded
        if result.population is None and not trouble(result):
            return "Get the market's own figures, over fresh crowds.", "run", "--replicates", 20
        for sentence, key, levels in _sweeps(result):
            with suppress(InputError):
                for level in levels:
                    result.scenario.replace({key: level})
                varied = f"{key}={','.join(map(toml.format_value, levels))}"
                return sentence, "sweep", "--vary", varied
    return "Try another seed.", "run", "--seed", result.settings["seed"] % 1000 + 1


def _sweeps(result: Result) -> Iterator[tuple[str, str, list[Any]]]:
    scenario, wrong, means = result.scenario, trouble(result), result.summary["mean"]
    if wrong and (budget := scenario.requester.budget) and "collapses" not in wrong:
        yield "See what more money gets done.", "requester.budget", [budget, 4 * budget, False]
    if "skip" in wrong:
        yield "Find a T at which workers answer.", "payment.threshold", [0.1, 0.3, 0.5, 0.7]
    if wrong and (most := scenario.payment.max):
        yield "See whether a higher bonus helps.", "payment.max", [most, 2 * most, 4 * most]
    if scenario.buying:
        yield "See what being surer costs.", "buying.confidence", [0.8, 0.9, 0.95, 0.99]
    if result.has_work and (sheets := round(means["sheets"] / means["tasks"])) > 1:
        sizes = {max(sheets // 4, 1), sheets // 2, sheets, min(2 * sheets, scenario.population)}
        yield "See how Pc and cost go with the sheets a task.", "task.workers", sorted(sizes)


def sections(result: Result, remedy: Step) -> Iterator[Section]:
    """`remedy` is what to do if the terms can be gamed."""
    tables = [Section(title, table=table) for title, table in digest.tables(result).items()]
    first = 1 + 2 * result.has_rivals
    for section in tables[:1]:
        section.paragraphs = [_terms(result)]
    yield from tables[:first]
    yield _audited(result, remedy)
    if shown := plots.that_apply(result):
        yield Section("What happened in this one crowd", plots=shown)
    for section in tables[first:]:
        if section.title == digest.ESTIMATES:
            section.paragraphs = digest.on_estimates(result)
        yield section
    if theory := theory_section(result):
        yield theory
    if result.has_work and result.classes is not None and not digest.is_uneven(result):
        yield from (Section(t, table=c, folded=True) for t, c in digest.class_table(result).items())
    yield Section(
        "The scenario", code=toml.dumps(result.settings | {"provenance": result.provenance})
    )


def _terms(result: Result) -> str:
    settings, task = result.settings, Task.from_dict(result.settings["task"])
    how = count(task.questions, "yes/no question") + " of a code" * (task.form == "code")
    how = "one multiple-choice question" if task.options > 2 else how
    return (
        f"A task's class is asked for by {how}. "
        f"A sheet has {count(task.gold, 'gold question')}, and {settings['payment']['rule']} pay. "
        f"“This one crowd” is that of seed {settings['seed']}."
        + " Terms and figures are the main requester's, unless they are by requester."
        * result.has_rivals
    )


def _audited(result: Result, remedy: Step) -> Section:
    title = "Can the terms be gamed?"
    try:
        found = audit(result.scenario)
    except Exception as error:  # users' own code may need their own model, or not be loaded
        return Section(title, [f"This market could not be audited ({error})."])
    if not found.can_be_gamed:
        return Section(f"{title} No", [found.verdict], digest.strategies(found), tone="holds")
    said = [f"{found.verdict} {remedy.sentence}"]
    return Section(
        f"{title} Yes", said, digest.strategies(found), code=remedy.command, tone="fails"
    )
