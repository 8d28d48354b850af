from pathlib import Path
from typing import Annotated

from typer import Option

from crowdabm.ui import experiment_options as shared, options
lazy from crowdabm.experiments.sweep import sweep as run_sweep
lazy from crowdabm.ui.reports import sweep as report

TERMINAL_ROWS = 40


def sweep(
    file: shared.File = None,
    vary: shared.Vary = None,
    designs: Annotated[
        Path | None, Option(metavar="FILE.csv", help="A row per cell, instead of --vary.")
    ] = None,
    points: Annotated[int | None, Option(help="Points to sample in the LOW:HIGH ranges.")] = None,
    sampler: Annotated[str | None, Option(help="lhs (default) or sobol.")] = None,
    replicates: Annotated[int | None, Option(help="Runs per cell. Default: 10.")] = None,
    metrics: shared.Metrics = None,
    baseline: Annotated[
        list[str] | None,
        Option(metavar="KEY=VALUE", help="Compare cells with this level. May be repeated."),
    ] = None,
    half_width: Annotated[
        float | None,
        Option(help="Add replicates until the first metric (minus --baseline) is this precise."),
    ] = None,
    max_replicates: Annotated[int | None, Option(help="For --half-width. Default: 1000.")] = None,
    hold: Annotated[
        list[str] | None,
        Option(
            metavar="FIGURE=VALUE",
            help="Scale pay in each cell so that honest_wage, cost or cost_per_task comes to this.",
        ),
    ] = None,
    warmup: shared.Warmup = None,
    keep_rounds: Annotated[
        bool | None, Option("--keep-rounds", help="Also save every round of every run.")
    ] = None,
    keep_workers: Annotated[
        bool | None, Option("--keep-workers", help="Also save every worker of every run.")
    ] = None,
    changes: options.Changes = None,
    seed: options.Seed = None,
    jobs: shared.Jobs = None,
    scheduler: shared.Scheduler = None,
    wait: shared.Wait = None,
    out: shared.Out = None,
    overwrite: shared.Overwrite = False,
    plugins: options.Plugins = None,
) -> None:
    """Run a market many times over a design, and compare. The same command resumes."""
    own = ("points", "sampler", "half_width", "max_replicates", "keep_rounds", "keep_workers")
    arguments = shared.arguments("sweep", locals(), *own)
    if designs:
        arguments["factors"] = designs
    for name, assignments in {"baseline": baseline, "hold": hold}.items():
        if assignments:
            arguments[name] = options.parse_changes(assignments, option=f"--{name}")
    if metrics:
        arguments["metric"] = metrics[0]

    with shared.watched() as on_progress:
        study = run_sweep(**arguments, on_progress=on_progress)
    shown = metrics or report.usual_metrics(study, arguments.get("metric", "pc"))
    shown = report.with_companions(study, shown)
    whole, against = study.with_others(), arguments.get("baseline")
    report.keep(whole, shown, against)
    whose = "Of this sweep's runs alone. " * bool(study.others)
    tables = report.tables(study, shown, against, TERMINAL_ROWS)
    tables = {whose + title: table for title, table in tables.items()}
    shared.finish(study, report.page(whole, shown, against, plugins), tables)
