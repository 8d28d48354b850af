from typing import Annotated, Any

from typer import Option

from crowdabm.ui import log_options, options
lazy from crowdabm.logs.buying import NextBatch, check_batch
lazy from crowdabm.logs.read.read_log import read_log
lazy from crowdabm.results import files
lazy from crowdabm.ui.reports import fusion as report, logs


@log_options.reads_a_log
def next(
    log: log_options.LogFile,
    reading: dict[str, Any],
    count: Annotated[
        int | None, Option(metavar="N", help="Tasks in the batch. Default: a quarter of them.")
    ] = None,
    gold: log_options.Gold = None,
    load: log_options.Load = 3.0,
    out: log_options.OutFile = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Say which tasks of a real log to buy another answer for, and from whom."""
    check_batch(count, load)
    if out:
        log_options.check_out(out, [log, gold], overwrite)
    batch = NextBatch(read_log(log, gold, **reading), count, load)
    upload = batch.upload()
    out = out or files.new_folder(f"{log.stem}-next") / "batch.csv"
    where = log_options.save(out, upload, batch.workers)
    logs.show(report.batch_page(batch, upload), batch.log, f"The batch is {where}")
