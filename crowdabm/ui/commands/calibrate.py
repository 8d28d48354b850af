from pathlib import Path
from typing import Annotated

from typer import Option

from crowdabm.ui import options
from crowdabm.ui.commands.fuse import Columns, LogFile, MatchCase, Skips

FILES = ("scenario.toml", "report.html")


def calibrate(
    log: LogFile,
    truth: Annotated[
        Path | None,
        Option(metavar="FILE", help="True labels of some or all tasks. Default: the log's gold."),
    ] = None,
    out: options.Out = None,
    columns: Columns = None,
    skip: Skips = None,
    match_case: MatchCase = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Fit a scenario to a real yes/no answer log, and report on the fit."""
    chosen = dict(options.split_assignment(column, "--column") for column in columns or ())

    from crowdabm.errors import InputError
    from crowdabm.logs.calibrate.calibration import Calibration
    from crowdabm.logs.calibrate.writing import UNIDENTIFIED
    from crowdabm.logs.read.read_log import read_log
    from crowdabm.results import files
    from crowdabm.ui import terminal
    from crowdabm.ui.reports import calibration as report

    if out and out.suffix.lower() == ".toml" and not out.is_dir():
        raise InputError(f"--out {out}: expected a folder, which will hold {' and '.join(FILES)}")
    if out:
        files.check_free(out, FILES, overwrite)
    answers = read_log(log, columns=chosen, skip=skip or (), match_case=match_case)
    calibration = Calibration(answers, truth)

    folder = out or files.new_folder(f"{log.stem}-market")
    with files.staged(folder, FILES[0]) as scratch:
        (scratch / FILES[0]).write_text(calibration.to_toml(), encoding="utf-8")
        report.write_calibration_report(calibration, scratch / FILES[1])
    for title, table in report.tables(calibration).items():
        terminal.show_table(title, table)
    terminal.say(UNIDENTIFIED)
    for note in calibration.notes:
        terminal.say(note, style="yellow")
    terminal.say(f"The scenario is {folder / FILES[0]}. Open {folder / FILES[1]}")
