"""What the commands that run experiments share: options, progress and how they end."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from crowdabm import interrupts
from crowdabm.errors import InputError
from crowdabm.ui import options
lazy from crowdabm.experiments import factors
lazy from crowdabm.experiments.execution import store
lazy from crowdabm.experiments.execution.runner import DefaultFolder
lazy from crowdabm.experiments.experiment_file import read_experiment
lazy from crowdabm.experiments.sweep import FailedRuns
lazy from crowdabm.experiments.sweep_result import Sweep, SweepInterrupted
lazy from crowdabm.results.display import count
lazy from crowdabm.scenario.schema import Scenario
lazy from crowdabm.ui import terminal
lazy from crowdabm.ui.page import Page

File = Annotated[
    Path | None,
    Argument(metavar="[FILE]", help="A TOML scenario or experiment. Default: the default market."),
]
Vary = Annotated[
    list[str] | None,
    Option(metavar="KEY=VALUES", help="A,B,C or LOW:HIGH:STEP or LOW:HIGH. May be repeated."),
]
Metrics = Annotated[
    list[str] | None, Option("--metric", help="What to show. May be repeated. Default: pc.")
]
Warmup = Annotated[int | None, Option(metavar="ROUNDS", help="Leave these out of each mean.")]
Jobs = Annotated[int | None, Option(help="Local processes. Default: one per core.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler.")]
Wait = Annotated[
    float | None,
    Option(metavar="SECONDS", help="How long the scheduler may have no workers. Default: 60."),
]
Out = Annotated[
    Path | None,
    Option(metavar="DIR", help="Runs found here are reused. Default: one of its own in outputs/."),
]
Overwrite = Annotated[
    bool,
    Option(
        "--overwrite",
        help="Discard the runs in --out. If this is then stopped, the same command resumes.",
    ),
]

_SHARED = ("replicates", "warmup", "jobs", "scheduler", "wait", "out", "overwrite")


def arguments(kind: str, given: Mapping[str, Any], *own: str) -> dict[str, Any]:
    """The file's arguments for `kind`, with the options that were given on top."""
    options.load_plugins(given["plugins"])

    file = given["file"]
    merged: dict[str, Any] = {"scenario": Scenario(), "factors": None}
    if file:
        merged = read_experiment(file, kind)
    changes = options.parse_changes(given["changes"], given["seed"])
    merged["scenario"] = merged["scenario"].replace(changes)
    if varied := [options.split_assignment(text, "--vary") for text in given["vary"] or ()]:
        factors.check_keys(key for key, _ in varied)
        if given.get("designs") or not isinstance(merged["factors"], Mapping | None):
            raise InputError("--vary cannot be combined with a table of designs")
        merged["factors"] = dict(factors.flatten(merged["factors"] or {})) | {
            key: factors.from_text(key, text) for key, text in varied
        }
    if isinstance(merged["factors"], Mapping):
        keys = {key.lower() for key, _ in factors.flatten(merged["factors"])}
        if both := keys & {key.lower() for key in changes}:
            raise InputError(f"{min(both)}: is varied, so it cannot also be --set")
    merged.setdefault("out", DefaultFolder(file.stem if file else kind))
    return merged | {name: given[name] for name in (*_SHARED, *own) if given[name] is not None}


@contextmanager
def watched(label: str = "Runs") -> Iterator[Callable[[int, int], None]]:
    """Yields `on_progress`. On Ctrl-C, says what is saved."""
    try:
        with terminal.progress(label) as on_progress, warnings.catch_warnings():
            warnings.simplefilter("ignore", FailedRuns)  # the notes say so
            yield on_progress
    except SweepInterrupted as stop:
        saved = f"{count(len(stop.result.runs), 'run')} in {stop.result.folder}"
        terminal.say(f"Interrupted, with {saved}. The same command resumes.", style="yellow")
        raise


def finish(study: Sweep, page: Page, tables: Mapping[str, Any]) -> None:
    """Write the report, and then print it in short. Failed runs make the exit status 1."""
    assert study.folder
    with interrupts.deferred() as stop, store.claim(study.folder, overwrite=False):
        report = page.write(study.folder / "report.html", overwrite=True)
    terminal.summarise(page, tables)
    reused = f" ({study.reused:,} were there already)" if study.reused else ""
    others = f", with {study.others:,} from earlier sweeps" if study.others else ""
    table = study.folder / "runs.csv"
    terminal.say(f"The {len(study.runs):,} runs are in {table}{reused}{others}. Open {report}")
    if stop.is_set():
        raise KeyboardInterrupt
    if len(study.failures):
        raise typer.Exit(1)
