from contextlib import suppress
from functools import partial
from typing import Annotated

import typer

from crowdabm.ui import options
lazy from crowdabm import interrupts
lazy from crowdabm.logs import export
lazy from crowdabm.market import run as running
lazy from crowdabm.market.replicates import usual_count
lazy from crowdabm.results import files
lazy from crowdabm.results.display import count
lazy from crowdabm.results.result import FILES, Result
lazy from crowdabm.ui import digest, terminal
lazy from crowdabm.ui.reports.run import page


def run(
    file: options.ScenarioFile = None,
    changes: options.Changes = None,
    seed: options.Seed = None,
    replicates: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            help="Fresh crowds for the headline figures; 1 runs the one crowd alone. "
            "Default: 20, or fewer for a large market.",
        ),
    ] = None,
    out: options.Out = None,
    log: Annotated[
        bool,
        typer.Option(
            "--log",
            help="Also write the sheets as an answer log, answers.csv, with its truth.csv. "
            "Up to 50 million rows.",
        ),
    ] = False,
    overwrite: options.Overwrite = False,
    plugins: options.Plugins = None,
) -> None:
    """Run one market, and write its tables and report."""
    options.load_plugins(plugins)
    scenario = options.load_scenario(file, changes, seed)

    replicates = running.checked_replicates(
        usual_count(scenario) if replicates is None else replicates
    )
    if log:
        export.check_size(scenario)
    folder = out or files.new_folder(file.stem if file else "run")
    files.check_free(folder, FILES, overwrite)
    start = partial(export.export_log, folder=folder, overwrite=overwrite) if log else running.run
    with interrupts.deferred() as stop:  # so that no signal comes between the work and its saving
        try:
            with terminal.progress("Rounds") as show:
                result = start(scenario, replicates=replicates, on_progress=show)
        except BaseException as error:
            kept = getattr(error, "result", None)
            if isinstance(kept, Result) and len(kept.rounds):
                kept.save(folder, overwrite)
                page(kept, folder, plugins).write(folder / "report.html")
                rounds = f"{len(kept.rounds):,} of {count(scenario.rounds, 'round')}"
                terminal.say(f"Stopped after {rounds}, which are in {folder}.", style="yellow")
            elif not out:
                with suppress(OSError):
                    folder.rmdir()  # only if it is still empty
            raise
        result.save(folder, overwrite)
        shown = page(result, folder, plugins)
        report = shown.write(folder / "report.html")
    terminal.summarise(shown, digest.tables(result), digest.on_estimates(result))
    written = "Tables, scenario and answer log" if log else "Tables and scenario"
    terminal.say(f"{written} are in {folder}. Open {report}")
    if stop.is_set():
        raise KeyboardInterrupt
