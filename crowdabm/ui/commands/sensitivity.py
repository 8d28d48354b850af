from typing import Annotated

from typer import Option

from crowdabm.ui import experiment_options as shared, options
lazy from crowdabm.experiments.sensitivity import sensitivity as analyse
lazy from crowdabm.ui.reports import sensitivity as report


def sensitivity(
    file: shared.File = None,
    vary: shared.Vary = None,
    samples: Annotated[
        int | None, Option(help="A power of two; each takes factors + 3 points. Default: 256.")
    ] = None,
    replicates: Annotated[int | None, Option(help="Runs averaged per point. Default: 1.")] = None,
    metrics: shared.Metrics = None,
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
    """Find which keys a metric depends on most, by Sobol indices."""
    arguments = shared.arguments("sensitivity", locals(), "samples")
    if metrics:
        arguments["metric"] = metrics[0]

    with shared.watched() as on_progress:
        result = analyse(**arguments, on_progress=on_progress)
    report.keep(result)
    known = (metric for metric in metrics or [result.metric] if not result.obstacle(metric))
    tables = {report.heading(metric): report.table(result, metric) for metric in known}
    shared.finish(result.sweep, report.page(result, metrics or (), plugins), tables)
