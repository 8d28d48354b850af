"""The view of a real log: its labels, how many answers to buy, and the batch to buy next."""

import re
import shlex
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from secrets import token_hex
from typing import Any

import streamlit as st
from typer import Typer

from crowdabm.errors import InputError
from crowdabm.logs.buying import NextBatch
from crowdabm.logs.calibrate.calibration import Calibration
from crowdabm.logs.fuse import Fusion
from crowdabm.logs.log import Log
from crowdabm.logs.read.read_log import read_log
from crowdabm.ui.dashboard import show, typed, views
from crowdabm.ui.dashboard.draft import Draft
from crowdabm.ui.dashboard.widgets import ask, button, literal, state
from crowdabm.ui.log_options import reads_a_log
from crowdabm.ui.page import Page
from crowdabm.ui.reports import calibration as calibration_report, fusion as fusion_report

FILES = {
    "Answers": "A table of task, worker and label as CSV, TSV, Parquet, JSON or a workbook; or an "
    "export of Mechanical Turk, Toloka, Label Studio, Prodigy, Appen or Zooniverse.",
    "Gold (optional)": "Known labels to learn from: task, label.",
    "Truth (optional)": "True labels of some or all tasks, to score on and to fit a market to.",
}
OPTIONS = "--column label=answer --skip unsure"


@dataclass(frozen=True)
class Dropped:
    answers: Path
    gold: Path | None
    truth: Path | None
    options: str

    def read(self) -> Log:
        return read_log(self.answers, self.gold, **_reading(self.options))


def show_log(uploads: Path, draft: Draft) -> None:
    with st.container(horizontal=True):
        answers, gold, truth = (_file(uploads / str(n), label) for n, label in enumerate(FILES))
    if not answers:
        show.note(
            "Drop in a log of real answers to fuse it into labels, rate its workers, and see what "
            "to buy next. The files stay on this computer, until the dashboard stops."
        )
        return
    steps = {"Labels": _labels, "Answers to buy": _to_buy, "Next batch": _next_batch}
    row = st.container(horizontal=True, vertical_alignment="bottom")
    with row:
        step = ask(st.segmented_control, "Find", "step", "Labels", options=steps, required=True)
        about = {
            "placeholder": OPTIONS,
            "help": "As for crowdabm fuse. A message names any needed.",
        }
        options = ask(st.text_input, "Options for reading", "reading", "", width=300, **about)
    try:
        steps[step](Dropped(answers, gold, truth, options), row, draft)
    except InputError as error:
        reason = re.sub(r"give --(truth|gold) FILE", r"drop in a file of \1", str(error))
        raise InputError(_unplaced(reason, answers)) from None


def _labels(log: Dropped, row: Any, draft: Draft) -> None:
    def job() -> tuple[Page, dict[str, Any]]:
        fusion = Fusion(log.read())
        tables = {"labels.csv": fusion.labels(), "workers.csv": fusion.workers()}
        page = fusion_report.page(fusion, log.truth)
        page = replace(page, finding=[*page.finding, fusion.log.origin])
        return page, {name: table.reset_index() for name, table in tables.items()}

    _report(log, "Fusing", job)


def _to_buy(log: Dropped, row: Any, draft: Draft) -> None:
    with row:
        text = ask(st.text_input, "Share of tasks to get right", "target", "0.9", width=180)
    target = typed.number("Share of tasks to get right", text, 0, 1, whole=False)
    fit = show.worked(
        ("fit", log), "Fitting a market", lambda _: Calibration(log.read(), log.truth)
    )
    with row:
        views.offer("Put its market in the sidebar", draft, fit.scenario)

    def job() -> tuple[Page, dict[str, Any]]:
        return calibration_report.page(fit, target), {"fitted.toml": fit.to_toml()}

    _report(log, f"Finding the answers for {target}", job)


def _next_batch(log: Dropped, row: Any, draft: Draft) -> None:
    with row:
        text = ask(st.text_input, "Tasks", "batch", "", placeholder="a quarter", width=120)
    count = typed.number("Tasks", text, 1, 10**9) if text.strip() else None

    def job() -> tuple[Page, dict[str, Any]]:
        batch = NextBatch(log.read(), count)
        tables = {"batch.csv": batch.upload(), "workers.csv": batch.workers}
        return fusion_report.batch_page(batch, tables["batch.csv"]), tables

    _report(log, f"Choosing {count or 'the'} tasks", job)


def _report(log: Dropped, label: str, job: Callable[[], tuple[Page, dict[str, Any]]]) -> None:
    """Without a command to run next, which would name our copies of the files."""
    page, tables = show.worked((log, label), label, lambda _: job())
    finding, notes = (
        [_unplaced(s, log.answers) for s in said] for said in (page.finding, page.notes)
    )
    show.report((log, label), replace(page, finding=finding, notes=notes, next_step=None), tables)


def _file(folder: Path, label: str) -> Path | None:
    """A copy on disk outlasts a reload and a change of view, which Streamlit's does not."""
    with st.container(width=200, gap="xxsmall"):
        if kept := next(folder.glob("*/*"), None):
            st.caption(label)
            button(literal(kept.name), partial(kept.unlink, missing_ok=True), "close", key=label)
            return kept
        key = state.setdefault(f"uploader of {label}", token_hex(8))
        if dropped := st.file_uploader(label, help=FILES[label], key=key):
            (folder / key).mkdir(parents=True, exist_ok=True)
            (folder / key / Path(dropped.name).name).write_bytes(dropped.getbuffer())
            del state[f"uploader of {label}"]
            st.rerun()
    return None


def _unplaced(text: str, upload: Path) -> str:
    """With the files under the names that they came with."""
    return re.sub(re.escape(str(upload.parents[2])) + r".\d.\w+.", "", text)


def _reading(options: str) -> dict[str, Any]:
    """Read as the commands read them, so that what a message advises can be typed."""
    found: dict[str, Any] = {}
    parser = Typer(add_completion=False)
    parser.command(add_help_option=False)(reads_a_log(lambda reading: found.update(reading)))
    try:
        parser(shlex.split(options), standalone_mode=False)
    except Exception as error:  # Typer does not export its own
        raise InputError(f"Options for reading: {error}") from None
    return found
