"""The report of `crowdabm reproduce`."""

from collections import Counter
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

import pandas as pd
from matplotlib.axes import Axes

from crowdabm.papers import EXHIBITS, LEAST_EFFORT, Exhibit, Simulator
from crowdabm.papers.claims import CLEARED, ERRORS, SLIGHT, Claim, word
from crowdabm.papers.exhibit import Panel
from crowdabm.papers.simulation import MAX_EFFORT
from crowdabm.results import files
from crowdabm.scenario import toml
from crowdabm.ui.drawing import axes, colour, legend
from crowdabm.ui.glossary import capital
from crowdabm.ui.page import Page, Section, Tone, step

FILES = ("report.html", "claims.csv", "settings.toml", *(f"{name}.csv" for name in EXHIBITS))
TONES: dict[str, Tone] = {"holds": "holds", "holds in part": "partly", "fails": "fails"}
DOUBTS = {
    "fails": "Claims that fail",
    "holds in part": "Claims that hold in part",
    "undecided": "Claims that this run cannot settle",
}
MAIN = {
    "ASPT beats oblivious.": "ASPT's vote beats one that ignores spammers",
    "ASPT beats exclude.": "it beats simply dropping the suspect sheets",
    "Reporting confidence does not raise Pc.": "asking workers how sure they are does not help",
}
"""The papers' main claims, in plain words."""
AXES = {
    "W": "workers per task",
    "μ": "honest accuracy",
    "true μ": "true accuracy",
    "estimated μ": "estimated accuracy",
    "T": "posted threshold",
    "t*": "felt threshold",
    "β": "loss aversion",
    "α": "probability weighting",
    "v(x)": "felt value",
    "w(x)": "felt chance",
}
TERMS = {
    "aspt": "The first paper, and the weighted vote that it proposes against spammers.",
    "by bit": "Each yes/no question of a task is decided by a vote of its own.",
    "by class": "A sheet votes for every class that it does not contradict (ASPT's eq. 1).",
    "exclude": "A vote that drops the sheets on which every question is answered.",
    "oblivious": "A vote that takes everyone for honest, and weighs a sheet of n answers by μ⁻ⁿ.",
    "forced": "A plain majority vote, in which every skip becomes a guess.",
    "rational": "Free of biases: α, β and δ are all 1.",
    "W": "The workers who answer each task.",
    "N": "The yes/no questions that settle a task's class.",
    "G": "The gold questions on a sheet.",
    "L": "The levels of confidence that a worker may report.",
    "m": "The share of questions that honest workers skip.",
    "μ": "The share of honest workers' answers that are right.",
    "α": "How truly a worker weighs chances. Below 1, small ones loom large.",
    "β": "How many times as much a loss weighs as a gain.",
    "δ": "How a sum's felt value grows with its size. Below 1, less than in proportion.",
}
MODEL = (
    "Each of W workers answers or skips a task's N questions and G gold ones, and is paid by the "
    "threshold T. An honest worker skips a share m and is right at a rate μ. Unless it is "
    "rational, α, β and δ bend its own threshold t*. It may report one of L levels of confidence.",
    "The answers are put together by ASPT, exclude, oblivious or forced, either by bit or by "
    "class, and scored by Pc.",
)
METHOD = (
    f"A difference counts when it exceeds {ERRORS:g} standard errors. A claim about a whole curve "
    f"holds if it is true on average, and no simulated point goes against it by over {SLIGHT:g}. "
    f"Every point must keep within that, or within a stated tolerance, by {CLEARED:g} standard "
    "errors. Bands and ± are 95% intervals.",
    "A claim holds in part when it holds in one setting and fails in another. It is undecided "
    "while an unsettled setting could still change its verdict, and so is every simulated figure's "
    f"below an --effort of {LEAST_EFFORT:g}. Nothing is fitted to the papers' results.",
)
Exhibits = Mapping[str, Exhibit]


def page(exhibits: Exhibits, simulator: Simulator) -> Page:
    counts = Counter(claim.verdict for _, claim in _claims(exhibits))
    tally = ", ".join(
        f"{counts[verdict]} {verdict if counts[verdict] == 1 else verdict.replace('s', '', 1)}"
        for verdict in ("holds", "holds in part", "fails")
    )
    finding = [
        "We worked out again the figures of two papers on crowdsourced labelling: “Prospect Theory "
        "Based Crowdsourcing for Classification in the Presence of Spammers” (ASPT), and “Does "
        "Confidence Reporting from the Crowd Benefit Crowdsourcing Performance?” (Confidence).",
        f"Of {counts.total()} claims, {tally}, and {counts['undecided']} cannot be settled.",
        " ".join(
            f"The claim that {words} {_spoken(claim)}."
            for statement, words in MAIN.items()
            for _, claim in _claims(exhibits)
            if claim.statement == statement
        ),
        "A simulated verdict is given only where it is clear of chance, so a larger run than this "
        f"(seed {simulator.seed}, effort {simulator.effort:g}) may settle more, and should "
        "overturn none.",
    ]
    next_step = step("Run a market of your own, starting from the default one.", "run")
    if counts["undecided"] and simulator.effort < MAX_EFFORT:
        effort = f"{min(max(4 * simulator.effort, 1), MAX_EFFORT):g}"
        options = "--effort", effort, "--seed", simulator.seed
        next_step = step(
            "Simulate more tasks, which may settle more claims.", "reproduce", *options
        )
    sections = partial(_sections, exhibits)
    return Page("The two papers, reproduced", finding, next_step, sections, terms=TERMS)


def doubts(exhibits: Exhibits) -> pd.DataFrame:
    """A row for each claim that does not hold in every setting."""
    rows = [
        (c.statement, where, _verdict(c)) for where, c in _claims(exhibits) if c.verdict != "holds"
    ]
    return pd.DataFrame(rows, columns=["claim", "where", "verdict"])


def write(report: Page, exhibits: Exhibits, simulator: Simulator, folder: Path) -> Path:
    """Write `FILES`, replacing any that exist, and return the report's path."""
    settings = {
        "seed": simulator.seed,
        "effort": simulator.effort,
        "provenance": files.provenance(),
    }
    claims = [
        {"exhibit": name, "claim": claim.statement, "verdict": claim.verdict, **row}
        for name, exhibit in exhibits.items()
        for claim in exhibit.claims
        for row in _findings(claim).to_dict("records")
    ]
    with files.staged(folder, "report.html") as scratch:
        for name, exhibit in exhibits.items():
            files.write_csv(exhibit.table(), scratch / f"{name}.csv")
        files.write_csv(pd.DataFrame(claims), scratch / "claims.csv")
        (scratch / "settings.toml").write_text(toml.dumps(settings), encoding="utf-8")
        report.write(scratch / "report.html")
    return folder / "report.html"


def plot(panel: Panel, ax: Axes | None = None) -> Axes:
    """Simulated curves have markers and bands. A variant is dashed, in its curve's colour."""
    x, y = (AXES.get(label, label) for label in (panel.xlabel, panel.ylabel))
    labels = (f"{AXES[s]} ({s})" if s in AXES else s for s in (panel.xlabel, panel.ylabel))
    ax = axes(ax, "", *labels)
    title = f"{capital(y)} against {x}\n{panel.title}"
    ax.set_title(title, loc="left", weight="bold", size=10, y=1)
    families = list(dict.fromkeys(name.partition(", ")[0] for name in panel.curves))
    for name, curve in panel.table().groupby("curve", sort=False):
        family, _, variant = name.partition(", ")
        number, simulated = families.index(family), curve["low"].notna().any()
        style, shade = (
            "os^vD"[number % 5] * int(simulated) + ("--" if variant else "-"),
            colour(number),
        )
        ax.plot(curve["x"], curve["y"], style, color=shade, label=name, ms=4, mfc="none", lw=1.3)
        if simulated:
            ax.fill_between(curve["x"], curve["low"], curve["high"], color=shade, alpha=0.2, lw=0)
    if panel.log_x:
        ax.set_xscale("log")
        ax.set_xticks(panel.x, map(str, panel.x))
        ax.minorticks_off()
    else:
        ax.locator_params("x", nbins=6, steps=[1, 2, 5, 10])
    return legend(ax)


def _sections(exhibits: Exhibits) -> Iterator[Section]:
    yield Section("What was simulated", MODEL)
    for verdict, title in DOUBTS.items():
        if parts := [_explained(*each) for each in _claims(exhibits) if each[1].verdict == verdict]:
            hint = "Open one for its cause, its correction and what was measured."
            yield Section(f"{title} ({len(parts)})", [hint], tone=TONES.get(verdict), parts=parts)
    if parts := [_explained(*each) for each in _claims(exhibits) if each[1].verdict == "holds"]:
        yield Section(f"Claims that hold ({len(parts)})", tone="holds", folded=True, parts=parts)
    for name, exhibit in exhibits.items():
        verdicts = [(claim.statement, claim.verdict) for claim in exhibit.claims]
        yield Section(
            exhibit.title,
            [f"{exhibit.setting} Data: {name}.csv."],
            pd.DataFrame(verdicts, columns=["claim", "verdict"]),
            [partial(plot, panel) for panel in exhibit.panels],
            row_tones=[TONES.get(verdict) for _, verdict in verdicts],
            folded=True,
            parts=[
                Section(title, table=grid, folded=True) for title, grid in exhibit.grids.items()
            ],
        )
    yield Section("How claims are judged", METHOD, folded=True)


def _explained(where: str, claim: Claim) -> Section:
    said = [f"Verdict: {_verdict(claim)}."]
    if claim.cause and claim.verdict != "holds":
        said += [f"Cause: {claim.cause}", f"Correction: {claim.correction}"]
    table = _findings(claim)
    tones = [TONES.get(outcome) for outcome in table["outcome"]]
    return Section(f"{claim.statement} ({where})", said, table, row_tones=tones, folded=True)


def _spoken(claim: Claim) -> str:
    return "is undecided" if claim.verdict == "undecided" else claim.verdict


def _verdict(claim: Claim) -> str:
    failed = sum(finding.holds is False for finding in claim.findings.values())
    if not failed or claim.verdict == "fails":
        return claim.verdict
    return f"{claim.verdict}; fails in {failed} of {len(claim.findings)} settings"


def _findings(claim: Claim) -> pd.DataFrame:
    rows = [(setting, each.measured, word(each.holds)) for setting, each in claim.findings.items()]
    return pd.DataFrame(rows, columns=["setting", "measured", "outcome"])


def _claims(exhibits: Exhibits) -> list[tuple[str, Claim]]:
    """Each with where it is made."""
    return [(e.title.partition(":")[0], claim) for e in exhibits.values() for claim in e.claims]
