import typer

from crowdabm.ui import options


def run(
    file: options.ScenarioFile = None,
    changes: options.Changes = None,
    seed: options.Seed = None,
    out: options.Out = None,
    overwrite: options.Overwrite = False,
    plugins: options.Plugins = None,
) -> None:
    """Run one market, and write its tables and report."""
    options.load_plugins(plugins)
    scenario = options.load_scenario(file, changes, seed)

    from crowdabm.market import files, running
    from crowdabm.market.result import FILES
    from crowdabm.ui import digest, terminal
    from crowdabm.ui.report import write_report

    folder = out or files.new_folder(file.stem if file else "run")
    files.check_free(folder, FILES, overwrite)
    interrupted = False
    try:
        with terminal.progress("Rounds", scenario.rounds) as advance:
            result = running.run(scenario, on_round=lambda _: advance(1))
    except running.Interrupted as stop:
        result, interrupted = stop.result, True
    result.save(folder, overwrite)
    for title, table in digest.tables(result).items():
        terminal.show_table(title, table)
    for note in digest.notes(result):
        terminal.say(note, style="yellow")
    report = write_report(result, folder / "report.html")
    terminal.say(f"Tables and scenario are in {folder}. Open {report}")
    if interrupted:
        raise typer.Exit(130)
