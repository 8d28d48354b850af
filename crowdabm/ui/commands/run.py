from contextlib import suppress
from functools import partial
from typing import Annotated

import typer

from crowdabm.ui import options


def run(
    file: options.ScenarioFile = None,
    changes: options.Changes = None,
    seed: options.Seed = None,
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

    from crowdabm.market import run as running
    from crowdabm.results import files
    from crowdabm.results.result import FILES
    from crowdabm.ui import digest, terminal
    from crowdabm.ui.reports.run import write_report

    if log:
        from crowdabm.logs import export

        export.check_size(scenario)
    folder = out or files.new_folder(file.stem if file else "run")
    files.check_free(folder, FILES, overwrite)
    start = partial(export.export_log, folder=folder, overwrite=overwrite) if log else running.run
    interrupted = False
    try:
        with terminal.progress("Rounds", scenario.rounds) as advance:
            result = start(scenario, on_round=lambda _: advance(1))
    except running.Interrupted as stop:
        result, interrupted = stop.result, True
    except BaseException:
        with suppress(OSError):
            if not out:
                folder.rmdir()  # only if it is still empty
        raise
    with running.deferred_interrupt():  # the work is done, so a Ctrl-C now must not lose it
        result.save(folder, overwrite)
    for title, table in digest.tables(result).items():
        terminal.show_table(title, table)
    for note in digest.notes(result):
        terminal.say(note, style="yellow")
    report = write_report(result, folder / "report.html")
    written = "Tables, scenario and answer log" if log else "Tables and scenario"
    terminal.say(f"{written} are in {folder}. Open {report}")
    if interrupted:
        raise typer.Exit(130)
