"""The report of one run."""

from functools import partial
from pathlib import Path
from typing import Any

from crowdabm.experiments.audit import audit
from crowdabm.results.display import count
from crowdabm.results.result import Result
from crowdabm.scenario import toml
from crowdabm.scenario.task import Task
from crowdabm.ui import digest
from crowdabm.ui.page import Page, Section
from crowdabm.ui.plots import run as plots
from crowdabm.ui.reports.theory import theory_section


def write_report(result: Result, path: str | Path, overwrite: bool = False) -> Path:
    """Write the summary, plots and scenario as one HTML file that needs nothing else."""
    return page(result).write(path, overwrite)


def page(result: Result, folder: Path | None = None) -> Page:
    return Page("A crowdsourcing market", [digest.finding(result)], None, lambda: _sections(result))


def _sections(result: Result) -> list[Section]:
    settings = result.settings
    market = (
        f"Each crowd starts with {sum(group['count'] for group in settings['crowd'].values()):,} "
        f"workers, and gets {count(settings['rounds'], 'round')} of "
        f"{count(settings['task']['per_round'], 'task')}: {_asking(settings['task'])}, "
        f"{count(settings['task']['gold'], 'gold question')} a sheet, "
        f"{settings['payment']['rule']} pay. Pc is the share of tasks put in the right class. "
        f"The one crowd is that of seed {settings['seed']}."
    )
    if result.has_rivals:
        market += " Terms and figures are the main requester's, unless they are by requester."
    tables = [Section(title, table=table) for title, table in digest.tables(result).items()]
    first = 1 + 2 * result.has_rivals
    sections = [Section("The market", [market]), *tables[:first]]
    if notes := digest.notes(result):
        sections.append(Section("Worth knowing", notes))
    sections.append(_audited(result))
    if shown := [partial(plot, result) for plot in plots.that_apply(result)]:
        sections.append(Section("What happened in this one crowd", plots=shown))
    sections += tables[first:]
    if result.has_work and result.classes is not None and not digest.is_uneven(result):
        sections += [
            Section(title, [digest.TERMS], t) for title, t in digest.class_table(result).items()
        ]
    if theory := theory_section(result):
        sections.append(theory)
    code = toml.dumps(settings | {"provenance": result.provenance})
    sections.append(Section("Scenario", code=code))
    return sections


def _audited(result: Result) -> Section:
    title = "Can the terms be gamed?"
    try:
        found = audit(result.scenario)
    except Exception as error:  # users' own code may need their own model, or not be loaded
        return Section(title, [f"This market could not be audited ({error})."])
    more = " To see what would stop it, run crowdabm audit." * found.can_be_gamed
    return Section(title, [found.verdict + more], digest.strategies(found))


def _asking(table: dict[str, Any]) -> str:
    task = Task.from_dict(table)
    how = (
        "one multiple-choice question"
        if task.options > 2
        else count(task.questions, "yes/no question")
    )
    return f"{task.classes:,} classes, asked for by {how}{' of a code' * (task.form == 'code')}"
