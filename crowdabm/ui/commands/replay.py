from functools import partial
from typing import Annotated, Any

from typer import Option
lazy from loky import cpu_count

from crowdabm.ui import log_options, options
lazy from crowdabm.experiments.execution.pools import spread
lazy from crowdabm.logs.read.read_log import read_log
lazy from crowdabm.logs.replay.replay import Replay
lazy from crowdabm.results import files
lazy from crowdabm.ui import terminal
lazy from crowdabm.ui.reports import logs, replay as report

CURVES, REPORT = "curves.csv", "report.html"


@log_options.reads_a_log
def replay(
    log: log_options.LogFile,
    reading: dict[str, Any],
    truth: log_options.Truth = None,
    gold: log_options.Gold = None,
    orders: Annotated[
        int | None,
        Option(
            metavar="N", help="Orders in which the answers arrive. Default: 20, or fewer if large."
        ),
    ] = None,
    load: log_options.Load = 3.0,
    seed: Annotated[int, Option(metavar="N", help="Fixes the orders.")] = 0,
    jobs: Annotated[
        int | None, Option(min=1, metavar="N", help="Local processes. Default: one per core.")
    ] = None,
    out: options.Out = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Play ways of buying on a finished log, and plot accuracy against answers a task."""
    if out:
        files.check_free(out, [CURVES, REPORT], overwrite)
    answers = read_log(log, gold, **reading)
    mapper = partial(spread, jobs=jobs or cpu_count())
    with terminal.progress("Plays") as progress:
        played = Replay(answers, truth, orders, load, seed, progress, mapper)

    page, folder = report.page(played), out or files.new_folder(f"{log.stem}-replay")
    with files.staged(folder, REPORT) as scratch:
        files.write_csv(played.curves, scratch / CURVES)
        page.write(scratch / REPORT)
    logs.show(page, answers, f"The curves are in {folder / CURVES}. Open {folder / REPORT}")
