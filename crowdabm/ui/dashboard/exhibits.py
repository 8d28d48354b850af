"""A run, a comparison and a sweep as the page shows them."""

import re
from collections.abc import Hashable, Sequence
from functools import partial

import pandas as pd
import streamlit as st
from matplotlib.axes import Axes

from crowdabm.experiments.sweep_result import Sweep
from crowdabm.results.result import Result
from crowdabm.ui import digest
from crowdabm.ui.dashboard import show
from crowdabm.ui.dashboard.work import CURRENT, PINNED, SIDE
from crowdabm.ui.drawing import axes
from crowdabm.ui.page import Plot
from crowdabm.ui.plots import run as plots, sweep as sweep_plots
from crowdabm.ui.reports import sweep as sweep_report
from crowdabm.ui.reports.run import write_report

HEADLINES = {
    "pc": "Pc, tasks classed right",
    "cost_per_task": "Cost per task",
    "honest_wage": "Honest hourly pay",
    "spammer_wage": "Spammers' hourly pay",
    "skip_rate": "Honest skip rate",
}
BASELINE = {SIDE: PINNED}


def result(subject: Hashable, run: Result) -> None:
    with st.container():
        show.remarks(run.notes)
        if not run.has_work:
            return
        show.note(digest.finding(run), tone="plain")
        show.tiles({t: _tile(run, name) for name, t in HEADLINES.items() if name in run.rounds})
        show.note(f"The plots follow one crowd, that of seed {run.settings['seed']}.")
    first, *rest = plots.that_apply(run)
    drawn = dict.fromkeys([first, plots.answering, *rest])
    show.plots(subject, {plot.__name__: partial(plot, run) for plot in drawn})
    show.tables(digest.tables(run))
    show.note(*digest.caveats(run))
    tables = {"rounds": run.rounds, "workers": run.workers, "history": run.history}
    tables["summary"] = run.summary.reset_index()
    tables["population"] = None if run.population is None else run.population.reset_index()
    files = {f"{name}.csv": table for name, table in tables.items() if table is not None}
    show.downloads(files | {"report.html": partial(write_report, run)})


def comparison(subject: Hashable, study: Sweep, by_round: Sweep, metrics: Sequence[str]) -> None:
    means, gaps = study.summary.set_index([SIDE, "metric"]), study.compare(BASELINE)
    rows = {}
    for metric, *gap in gaps[["metric", "difference", "low", "high"]].itertuples(index=False):
        digits = digest.digits(metric)
        sides = (means.loc[(side, metric), ["mean", "low", "high"]] for side in (PINNED, CURRENT))
        rows[metric] = [digest.interval(m, lo, hi, digits) for m, lo, hi in (*sides, gap)]
    with st.container():
        show.remarks(study.notes)
        show.tiles({title: _change(*rows[n]) for n, title in HEADLINES.items() if n in rows})
    drawn: dict[str, Plot] = {}
    for metric in metrics:
        drawn[f"both {metric}"] = partial(sweep_plots.lines, by_round, metric, "round")
        drawn[f"gap {metric}"] = partial(_gap, by_round, metric)
    show.plots(subject, drawn)
    columns = ["metric", PINNED, CURRENT, f"{CURRENT} − {PINNED}, paired"]
    table = pd.DataFrame([[metric, *row] for metric, row in rows.items()], columns=columns)
    show.tables({"Means over replicates [95% interval]": table})
    show.note("Judge a gap by its paired difference, not by whether two bands overlap.")
    show.downloads({"runs.csv": study.runs, "summary.csv": study.summary, "compare.csv": gaps})


def sweep(subject: Hashable, study: Sweep) -> None:
    with st.container():
        show.remarks(study.notes)
    if not study.metrics:
        return
    varied = sweep_plots.by_prominence(study) or study.factors
    left, right = st.columns([2, 1]) if len(varied) > 1 else (st.container(), None)
    with left:
        metrics = choose_metrics(study, "swept", ["pc", "cost_per_task", "skip_rate", "guessers"])
    x = right.selectbox("Against", varied) if right else next(iter(varied), None)
    drawn: dict[str, Plot] = {}
    for metric in metrics if x else ():
        drawn[f"{metric} by {x}"] = partial(sweep_plots.lines, study, metric, x)
        if len(varied) > 1:
            drawn[f"map of {metric} by {x}"] = partial(sweep_plots.heat_map, study, metric, x, None)
    show.plots(subject, drawn)
    metrics = metrics or study.metrics[:1]
    for title, table in sweep_report.tables(study, metrics, None, sweep_report.PAGE_ROWS).items():
        show.tables({title: table})
    report = partial(sweep_report.write_sweep_report, study, metrics=metrics)
    show.downloads({"runs.csv": study.runs, "summary.csv": study.summary, "report.html": report})


def choose_metrics(study: Sweep, key: str, usual: Sequence[str]) -> list[str]:
    default = [metric for metric in usual if metric in study.metrics]
    return st.multiselect("Plot", study.metrics, default, key=key, persist_state="session")


def _tile(run: Result, name: str) -> tuple[str, str]:
    digits = digest.digits(name)
    figure, _, bounds = digest.interval(**digest.headline(run)[name], digits=digits).partition(" ")
    if run.population is None:
        return figure, f"{bounds}\nthis one crowd".strip()
    own = digest.interval(run.summary["mean"][name], digits=digits)
    return figure, f"{bounds}\nthis one crowd: {own}".strip()


def _change(pinned: str, current: str, gap: str) -> tuple[str, str]:
    """From the table's cells."""
    figure, _, bounds = gap.partition(" ")
    if figure[0] != "-" and re.search("[1-9]", figure):
        figure = f"+{figure}"
    return figure if figure.strip(
        "-0."
    ) else "0", f"{bounds}\n{pinned.split()[0]} → {current.split()[0]}".strip()


def _gap(by_round: Sweep, metric: str, ax: Axes) -> None:
    sweep_plots.differences(by_round, metric, BASELINE, "round", ax)
    axes(ax, f"{metric}, {CURRENT} minus {PINNED}", ax.get_xlabel(), ax.get_ylabel())
    if legend := ax.get_legend():
        legend.remove()
