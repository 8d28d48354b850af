from typing import Annotated

from typer import Exit, Option

from crowdabm.ui import experiment_options as shared, options
lazy from crowdabm.experiments.optimize import optimum
lazy from crowdabm.ui.reports import optimum as report


def optimize(
    file: shared.File = None,
    vary: shared.Vary = None,
    target: Annotated[float | None, Option(help="Reach this Pc at the least cost.")] = None,
    budget: Annotated[float | None, Option(help="Get the best Pc for this cost per task.")] = None,
    min_wage: Annotated[
        float | None, Option(help="The floor on honest workers' mean hourly pay. Default: 1.38.")
    ] = None,
    deadline: Annotated[
        float | None, Option(help="The most rounds that a task may take. Needs labour.hours.")
    ] = None,
    trials: Annotated[int | None, Option(help="Designs to try. Default: 60 to 240.")] = None,
    replicates: Annotated[int | None, Option(help="Most runs per design. Default: 30.")] = None,
    confirm: Annotated[int | None, Option(help="Most runs on fresh seeds. Default: 1000.")] = None,
    warmup: shared.Warmup = None,
    changes: options.Changes = None,
    seed: options.Seed = None,
    jobs: shared.Jobs = None,
    scheduler: shared.Scheduler = None,
    wait: shared.Wait = None,
    out: shared.Out = None,
    overwrite: shared.Overwrite = False,
    plugins: options.Plugins = None,
) -> None:
    """Find the cheapest design that reaches a Pc, or the best Pc for a budget."""
    own = ("target", "budget", "min_wage", "deadline", "trials", "confirm")
    arguments = shared.arguments("optimize", locals(), *own)

    with shared.watched("Designs") as on_progress:
        result = optimum.optimize(**arguments, on_progress=on_progress)
    shared.finish(result.sweep, report.page(result, plugins), report.tables(result))
    if not result.best:
        raise Exit(1)
