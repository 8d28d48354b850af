"""The report of one run."""

from functools import partial
from pathlib import Path

from crowdabm.results.result import Result
from crowdabm.scenario import toml
from crowdabm.ui import digest
from crowdabm.ui.page import Section, write_page
from crowdabm.ui.plots import run as plots
from crowdabm.ui.reports.theory import theory_section


def write_report(result: Result, path: str | Path, overwrite: bool = False) -> Path:
    """Write the summary, plots and scenario as one HTML file that needs nothing else."""
    settings = result.settings
    lead = (
        f"{len(result.workers):,} workers, {len(result.rounds):,} rounds, "
        f"{settings['task']['classes']:,} classes, {settings['task']['gold']} gold questions a "
        f"sheet, {settings['payment']['rule']} pay, seed {settings['seed']}. "
        "Brackets hold 95% intervals for this run's crowd."
    )
    sections = []
    if notes := digest.notes(result):
        sections.append(Section("Worth knowing", notes))
    if shown := plots.that_apply(result):
        sections.append(Section("What happened", plots=[partial(plot, result) for plot in shown]))
    sections += [Section(title, table=table) for title, table in digest.tables(result).items()]
    if theory := theory_section(result):
        sections.append(theory)
    code = toml.dumps(settings | {"provenance": result.provenance})
    sections.append(Section("Scenario", code=code))
    return write_page(path, "A crowdsourcing market", lead, sections, overwrite)
