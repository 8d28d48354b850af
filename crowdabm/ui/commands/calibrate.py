from typing import Annotated, Any

from typer import Option

from crowdabm.errors import InputError
from crowdabm.ui import log_options, options
lazy from crowdabm.logs.calibrate.calibration import Calibration
lazy from crowdabm.logs.calibrate.purchase import checked_target
lazy from crowdabm.logs.read.read_log import read_log
lazy from crowdabm.results import files
lazy from crowdabm.ui.reports import calibration as report, logs

SCENARIO, REPORT = "scenario.toml", "report.html"


@log_options.reads_a_log
def calibrate(
    log: log_options.LogFile,
    reading: dict[str, Any],
    truth: log_options.Truth = None,
    target: Annotated[
        float, Option(metavar="PC", help="Say how many answers get this share of tasks right.")
    ] = 0.9,
    out: options.Out = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Fit a scenario to a real answer log, and say how many answers to buy."""
    if out and out.suffix.lower() == ".toml" and not out.is_dir():
        raise InputError(f"--out {out}: expected a folder, which will hold {SCENARIO} and {REPORT}")
    checked_target(target)
    if out:
        files.check_free(out, [SCENARIO, REPORT], overwrite)
    answers = read_log(log, **reading)
    calibration = Calibration(answers, truth)
    calibration.answers_to_buy(target)  # the slow part, so that a stop leaves no empty folder

    folder = out or files.new_folder(f"{log.stem}-market")
    page = report.page(calibration, target, folder / SCENARIO)
    with files.staged(folder, SCENARIO) as scratch:
        (scratch / SCENARIO).write_text(calibration.to_toml(), encoding="utf-8")
        page.write(scratch / REPORT)
    logs.show(page, answers, f"The scenario is {folder / SCENARIO}. Open {folder / REPORT}")
