"""What the commands on a real log share: the options for reading it, and their two files."""

from collections.abc import Callable
from inspect import Signature, signature
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option
lazy import pandas as pd

from crowdabm.errors import InputError
from crowdabm.ui.options import split_assignment
lazy from crowdabm.results import files

LogFile = Annotated[
    Path,
    Argument(
        metavar="LOG",
        help="A table of answers as CSV, TSV, Parquet, JSON or a workbook; or an export of "
        "Mechanical Turk, Toloka, Label Studio, Prodigy, Appen or Zooniverse.",
    ),
]
Gold = Annotated[
    Path | None, Option(metavar="FILE", help="Known labels to learn from: task, label.")
]
Truth = Annotated[
    Path | None,
    Option(metavar="FILE", help="True labels of some or all tasks. Default: the log's own."),
]
Load = Annotated[
    float,
    Option(metavar="TIMES", help="The most work for one worker, as a multiple of an even share."),
]
OutFile = Annotated[
    Path | None,
    Option(
        metavar="FILE.csv",
        help="The workers go to FILE-workers.csv. Default: a new folder in outputs/.",
    ),
]


def _reading(
    column: Annotated[
        list[str] | None,
        Option(
            metavar="ROLE=NAME",
            help="Your column for task, worker, label, question, confidence, gold, truth or "
            "status.",
        ),
    ] = None,
    field: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="A field that is a question; * matches any text."),
    ] = None,
    header: Annotated[
        str | None,
        Option(metavar="NAMES", help="The columns of a file with no header, as worker,task,label."),
    ] = None,
    wide: Annotated[
        str | None, Option(metavar="workers|tasks", help="There is a column for each of these.")
    ] = None,
    no_boxes: Annotated[
        bool, Option("--no-boxes", help="Make one label of several ticks, not a question of each.")
    ] = False,
    skip: Annotated[
        list[str] | None, Option(metavar="LABEL", help="A label that means a skip.")
    ] = None,
    match_case: Annotated[
        bool | None,
        Option("--match-case/--ignore-case", help="Whether Cat and cat are different labels."),
    ] = None,
) -> dict[str, Any]:
    return {
        "columns": dict(split_assignment(each, "--column") for each in column or ()),
        "fields": field,
        "header": header,
        "wide": wide,
        "boxes": not no_boxes,
        "skip": skip,
        "match_case": match_case,
    }


def reads_a_log(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options for reading. They reach the command as `reading`, for `read_log`."""
    own, shared = signature(command).parameters, signature(_reading).parameters

    def run(**given: Any) -> None:
        command(reading=_reading(**{name: given.pop(name) for name in shared}), **given)

    parameters = [each for each in (*own.values(), *shared.values()) if each.name != "reading"]
    run.__name__, run.__doc__ = command.__name__, command.__doc__
    run.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    return run


def check_out(out: Path, inputs: list[Path | None], overwrite: bool) -> None:
    if out.suffix.lower() != ".csv" or out.is_dir():
        raise InputError(f"--out {out}: expected the name of a .csv file")
    for path in out, _for_workers(out):
        if path.resolve() in [given.resolve() for given in inputs if given]:
            raise InputError(f"--out would replace the input {path}; choose another name")
    files.check_free(out.parent, [out.name, _for_workers(out).name], overwrite)


def save(out: Path, tasks: pd.DataFrame, workers: pd.DataFrame) -> str:
    """Write both tables, and say where they are."""
    with files.staged(out.parent, out.name) as scratch:
        files.write_csv(tasks, scratch / out.name)
        files.write_csv(workers, scratch / _for_workers(out).name)
    return f"in {out}, and the workers in {_for_workers(out)}"


def _for_workers(out: Path) -> Path:
    return out.with_stem(f"{out.stem}-workers")
