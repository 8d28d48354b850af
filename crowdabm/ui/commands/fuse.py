from typing import Annotated, Any

from typer import Option

from crowdabm.ui import log_options, options
lazy from crowdabm.logs.fuse import Fusion, rule_named
lazy from crowdabm.logs.read.read_log import read_log
lazy from crowdabm.results import files
lazy from crowdabm.ui.reports import fusion as report, logs


@log_options.reads_a_log
def fuse(
    log: log_options.LogFile,
    reading: dict[str, Any],
    gold: log_options.Gold = None,
    truth: log_options.Truth = None,
    out: log_options.OutFile = None,
    rule: Annotated[str, Option(metavar="NAME", help="The fusion rule.")] = "reputation",
    overwrite: options.Overwrite = False,
    plugins: options.Plugins = None,
) -> None:
    """Fuse a real answer log into one label per task, and rate its workers."""
    options.load_plugins(plugins)

    rule = rule_named(rule)
    if out:
        log_options.check_out(out, [log, gold, truth], overwrite)
    fusion = Fusion(read_log(log, gold, **reading))
    page = report.page(fusion, truth, rule)
    tables = fusion.labels(rule).reset_index(), fusion.workers().reset_index()
    where = log_options.save(out or files.new_folder(log.stem) / "labels.csv", *tables)
    logs.show(page, fusion.log, f"The labels are {where}")
