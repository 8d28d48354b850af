"""The views of markets. Each does some work, and shows the report that a command would write."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd
import streamlit as st

from crowdabm.errors import InputError
from crowdabm.experiments.audit import audit as audited
from crowdabm.experiments.standings import standings
from crowdabm.experiments.sweep_result import Sweep
from crowdabm.scenario.schema import Scenario
from crowdabm.ui import digest
from crowdabm.ui.dashboard import controls, show, typed, work
from crowdabm.ui.dashboard.chores import Progress
from crowdabm.ui.dashboard.draft import Draft, differences, listed, sweepable
from crowdabm.ui.dashboard.widgets import ask, bound, choose, grant, state, wanted
from crowdabm.ui.page import Page, Plot, Section, Step
from crowdabm.ui.plots import sweep as sweep_plots
from crowdabm.ui.reports import run as run_report, sweep as sweep_report
from crowdabm.ui.reports.saved import open_saved

BASELINE = {work.SIDE: work.PINNED}


def offer(label: str, draft: Draft, scenario: Scenario) -> None:
    """A button that puts the scenario in the sidebar, and runs it."""
    if wanted(label, type="primary"):
        choose("view", "Run")
        grant(partial(draft.adopt, scenario))


def run(draft: Draft) -> None:
    subject = ("run", (scenario := draft.scenario).to_toml())
    result = show.worked(subject, "Running", partial(work.run, scenario))
    tables = {
        "rounds.csv": result.rounds,
        "workers.csv": result.workers,
        "history.csv": result.history,
        "summary.csv": result.summary.reset_index(),
        "population.csv": None if result.population is None else result.population.reset_index(),
    }

    def plots_first() -> list[Section]:
        """So that an edit's effect is in sight."""
        remedy = Step("The dashboard's Audit view finds what would stop it.", "")
        return sorted(run_report.sections(result, remedy), key=lambda section: not section.plots)

    page = replace(run_report.page(result), next_step=None, sections=plots_first)
    show.report(subject, page, tables)


def compare(draft: Draft) -> None:
    current, pinned = draft.scenario, draft.pinned.replace({"seed": draft.scenario.seed})
    left, right = st.columns([1, 4])
    with left:
        replicates = _replicates("compared", 10)
    changed = differences(pinned, current).set_axis(["key", work.PINNED, work.CURRENT], axis=1)
    if changed.empty:
        show.note(
            "These settings are pinned. Change any of them in the sidebar, other than the seed, "
            "to see both markets run on the same seeds."
        )
        return
    keys, sides = [], []
    for name, side in {work.PINNED: pinned, work.CURRENT: current}.items():
        keys.append(("replicates", side.to_toml(), replicates))
        job = partial(work.replicate, side, replicates)
        sides.append(show.worked(keys[-1], f"Running the {name} settings", job))
    study, by_round = work.paired(*sides)
    with right:
        metrics = _metrics(study, "compared metrics")
    plots: list[Plot] = []
    for metric in filter(by_round.metrics.__contains__, metrics):
        plots.append(partial(sweep_plots.lines, by_round, metric, "round"))
        plots.append(partial(sweep_plots.differences, by_round, metric, BASELINE, "round"))
    swept = sweep_report.page(study, metrics, BASELINE)
    own = [Section("Round by round", plots=plots), Section("What differs", table=changed)]
    page = replace(
        swept,
        title="The sidebar's market against the pinned one",
        finding=[swept.finding[0], f"“Current” has {listed(changed)}.", *swept.finding[1:]],
        sections=lambda: [*own, *(section for section in swept.body() if not section.plots)],
        next_step=None,
    )
    tables = {"runs.csv": study.runs, "summary.csv": study.summary}
    show.report((*keys, *metrics), page, tables | {"compare.csv": study.compare(BASELINE)})


def sweep(draft: Draft) -> None:
    now = sweepable(scenario := draft.scenario)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        key = ask(st.selectbox, "Setting", "swept", "payment.threshold", options=now, width=250)
        usual = work.suggest(scenario, key, now[key], controls.words_of(draft, key))
        hint = "A list, as in 1, 3, 5, or LOW:HIGH:STEP"
        values = ask(st.text_input, "Values", f"values of {key}", usual, help=hint, width=250)
        replicates = _replicates("swept replicates", 5)
        asked = ("sweep", scenario.to_toml(), key, values, replicates)
        if wanted("Run sweep", type="primary"):
            grant(partial(state.update, started_sweep=asked))
    if state.clicks or state.get("started_sweep") == asked:  # a download is of what is now typed
        job = partial(work.sweep, scenario, key, values, replicates)
        state.last_sweep = asked, show.worked(asked, "Sweeping", job)
    if "last_sweep" not in state:
        show.note("Runs the market in the sidebar at each value, on the same seeds.")
        return
    subject, study = state.last_sweep
    with st.container(horizontal=True, vertical_alignment="bottom"):
        metrics = _metrics(study, "swept metrics")
        if best := sweep_report.best_scenario(study, standings(study, metrics[0])):
            offer("Use the best", draft, best.replace({"history": scenario.history}))
    page = replace(sweep_report.page(study, metrics), next_step=None)
    if subject != asked:
        stale = "The settings have changed since this sweep. Run it again to follow them."
        page = replace(page, finding=[stale, *page.finding])
    tables = {"runs.csv": study.runs, "summary.csv": study.summary}
    show.report((subject, subject == asked, *metrics), page, tables)


def audit(draft: Draft) -> None:
    subject = ("audit", (scenario := draft.scenario).to_toml())

    def job(_: Progress) -> tuple[Page, pd.DataFrame]:
        found = audited(scenario)
        earnings = Section("What each strategy earns", table=digest.strategies(found))
        sections = [earnings, Section("What follows", found.notes)]
        return Page("Can the terms be gamed?", [found.verdict], None, sections), found.reset_index()

    page, table = show.worked(subject, "Auditing", job)
    show.report(subject, page, {"strategies.csv": table})


def open_(draft: Draft) -> None:
    left, right = st.columns(2)
    with left:
        about = {"options": work.saved(Path()), "index": None, "placeholder": "Choose one"}
        store = partial(choose, "path")
        bound(st.selectbox, "In outputs/ and scenarios/", "listed", None, store, **about)
    with right:
        text = ask(st.text_input, "Path", "path", "", placeholder="or type any").strip(" \"'")
    if not text:
        show.note("Opens whatever a command has saved, or a scenario file.")
        return
    path = Path(text).expanduser()
    stamps = [file.stat().st_mtime_ns for file in (path, *path.glob("*.*")) if file.exists()]
    saved = show.worked(subject := ("open", path, *stamps), "Opening", lambda _: open_saved(path))
    page, metrics = saved.page, []
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if saved.scenario:
            offer("Use its scenario", draft, saved.scenario)
        if study := saved.study:
            metrics = ask(st.multiselect, "Other figures", f"of {path}", [], options=study.metrics)
            page = sweep_report.page(study, metrics, saved.baseline) if metrics else page
    show.note(saved.fault and f"Its scenario cannot be run here: {saved.fault}")
    show.report((*subject, *metrics), page, {file.name: file for file in saved.files})


def _replicates(name: str, usual: int) -> int:
    text = ask(st.text_input, "Replicates", name, str(usual), width=100)
    return typed.number("Replicates", text, 2, work.MAX_REPLICATES)


def _metrics(study: Sweep, name: str) -> list[str]:
    """The finding is about the first."""
    if "pc" not in study.metrics:
        raise InputError(f"No run got a task done. {' '.join(study.notes)}")
    usual = sweep_report.usual_metrics(study)
    return ask(st.multiselect, "Figures", name, usual, options=study.metrics)
