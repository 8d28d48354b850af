"""The report of `crowdabm reproduce`."""

from collections import Counter
from collections.abc import Mapping
from functools import partial
from pathlib import Path

import pandas as pd
from matplotlib.axes import Axes

from crowdabm.papers import EXHIBITS, Exhibit, Simulator
from crowdabm.papers.claims import ERRORS, word
from crowdabm.papers.exhibit import Panel
from crowdabm.results import files
from crowdabm.scenario import toml
from crowdabm.ui.drawing import axes, colour, legend
from crowdabm.ui.page import Section, write_page

FILES = ("report.html", "claims.csv", "settings.toml", *(f"{name}.csv" for name in EXHIBITS))
PAPERS = (
    "ASPT is “Prospect Theory Based Crowdsourcing for Classification in the Presence of Spammers”. "
    "Confidence is “Does Confidence Reporting from the Crowd Benefit Crowdsourcing Performance?”"
)
METHOD = (
    "Each verdict is computed from this run. A difference counts when it exceeds "
    f"{ERRORS:g} standard errors; a claim that the sample cannot settle is undecided, and a larger "
    "--effort may settle it. A claim holds in part when it holds in one setting and fails in "
    "another. “By bit” decides each question on its own, and “by class” is eq. 1. "
    "Bands and ± are 95% intervals."
)


def plot(panel: Panel, ax: Axes | None = None) -> Axes:
    """Simulated curves have markers and bands. A variant is dashed, in its curve's colour."""
    ax = axes(ax, panel.title, panel.xlabel, panel.ylabel)
    families = list(dict.fromkeys(name.partition(", ")[0] for name in panel.curves))
    for name, curve in panel.table().groupby("curve", sort=False):
        family, _, variant = name.partition(", ")
        shade, simulated = colour(families.index(family)), curve["low"].notna().any()
        style = ("o" if simulated else "") + ("--" if variant else "-")
        ax.plot(curve["x"], curve["y"], style, color=shade, label=name, markersize=3, linewidth=1.3)
        if simulated:
            ax.fill_between(curve["x"], curve["low"], curve["high"], color=shade, alpha=0.2, lw=0)
    if panel.log_x:
        ax.set_xscale("log")
        ax.set_xticks(panel.x, map(str, panel.x))
        ax.minorticks_off()
    else:
        ax.locator_params("x", nbins=6, steps=[1, 2, 5, 10])
    return legend(ax)


def findings(exhibits: Mapping[str, Exhibit]) -> pd.DataFrame:
    """A row for each claim in each setting."""
    rows = [
        (name, claim.statement, claim.verdict, setting, finding.measured, word(finding.holds))
        for name, exhibit in exhibits.items()
        for claim in exhibit.claims
        for setting, finding in claim.findings.items()
    ]
    columns = ["exhibit", "claim", "verdict", "setting", "measured", "outcome"]
    return pd.DataFrame(rows, columns=columns)


def doubts(exhibits: Mapping[str, Exhibit]) -> pd.DataFrame:
    """A row for each claim that does not hold in every setting."""
    rows = [
        (
            claim.statement,
            exhibit.title.partition(":")[0],
            claim.verdict,
            "; ".join(setting for setting, finding in claim.findings.items() if finding.holds),
        )
        for exhibit in exhibits.values()
        for claim in exhibit.claims
        if claim.verdict != "holds"
    ]
    return pd.DataFrame(rows, columns=["claim", "where", "verdict", "holds for"])


def tally(exhibits: Mapping[str, Exhibit]) -> str:
    counts = Counter(claim.verdict for exhibit in exhibits.values() for claim in exhibit.claims)
    parts = ", ".join(f"{count} × {verdict}" for verdict, count in counts.most_common())
    return f"Verdicts on {counts.total()} claims: {parts}."


def write(exhibits: Mapping[str, Exhibit], simulator: Simulator, folder: Path) -> Path:
    """Write `FILES`, replacing any that exist, and return the report's path."""
    sections = [
        Section("What does not reproduce in full", [tally(exhibits), METHOD], doubts(exhibits))
    ]
    for name, exhibit in exhibits.items():
        plots = [partial(plot, panel) for panel in exhibit.panels]
        sections.append(
            Section(exhibit.title, [f"{exhibit.setting} Data: {name}.csv."], plots=plots)
        )
        sections += [Section(title, table=grid) for title, grid in exhibit.grids.items()]
        claims = findings({name: exhibit}).drop(columns="exhibit")
        claims.loc[claims["claim"].duplicated(), ["claim", "verdict"]] = ""
        sections.append(Section(f"{exhibit.title.partition(':')[0]}: the claims", table=claims))

    settings = {"seed": simulator.seed, "effort": simulator.effort}
    lead = f"{PAPERS} Seed {simulator.seed}, effort {simulator.effort:g}."
    with files.staged(folder, "report.html") as scratch:
        for name, exhibit in exhibits.items():
            files.write_csv(exhibit.table(), scratch / f"{name}.csv")
        files.write_csv(findings(exhibits), scratch / "claims.csv")
        text = toml.dumps(settings | {"provenance": files.provenance()})
        (scratch / "settings.toml").write_text(text, encoding="utf-8")
        write_page(scratch / "report.html", "The two papers, reproduced", lead, sections)
    return folder / "report.html"
