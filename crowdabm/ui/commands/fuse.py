from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from crowdabm.errors import InputError
from crowdabm.ui import options

if TYPE_CHECKING:
    import pandas as pd

LogFile = Annotated[
    Path,
    Argument(
        metavar="LOG",
        help="Task, worker and label as CSV, TSV or Parquet; or a Mechanical Turk batch, "
        "or a Label Studio export.",
    ),
]
Columns = Annotated[
    list[str] | None,
    Option(
        "--column",
        metavar="ROLE=NAME",
        help="Your name for the task, worker, label, question, confidence or gold column.",
    ),
]
Skips = Annotated[
    list[str] | None, Option("--skip", metavar="LABEL", help="A label that means a skip.")
]
MatchCase = Annotated[
    bool | None,
    Option("--match-case/--ignore-case", help="Whether Cat and cat are different labels."),
]


def fuse(
    log: LogFile,
    gold: Annotated[
        Path | None, Option(metavar="FILE", help="Known labels to learn from: task, label.")
    ] = None,
    truth: Annotated[
        Path | None, Option(metavar="FILE", help="True labels to score the rules on: task, label.")
    ] = None,
    out: Annotated[
        Path | None,
        Option(
            metavar="FILE.csv",
            help="The labels; workers go to FILE-workers.csv. Default: a new folder in outputs/.",
        ),
    ] = None,
    rule: Annotated[str, Option(metavar="NAME", help="The fusion rule.")] = "reputation",
    columns: Columns = None,
    skip: Skips = None,
    match_case: MatchCase = None,
    overwrite: options.Overwrite = False,
    plugins: options.Plugins = None,
) -> None:
    """Fuse a real answer log into one label per task, and rate its workers."""
    options.load_plugins(plugins)
    chosen = dict(options.split_assignment(column, "--column") for column in columns or ())

    from crowdabm.logs.fuse import Fusion, rule_named
    from crowdabm.logs.read.read_log import read_log
    from crowdabm.results import files
    from crowdabm.ui import terminal

    rule = rule_named(rule)
    if out:
        _check_out(out, [log, gold, truth])
        files.check_free(out.parent, [path.name for path in _outputs(out)], overwrite)
    fusion = Fusion(read_log(log, gold, columns=chosen, skip=skip or (), match_case=match_case))
    scores = fusion.scores(truth, [rule, *fusion.rules]) if truth else None
    labels, workers = fusion.labels(rule), fusion.workers()

    labels_file, workers_file = _outputs(out or files.new_folder(log.stem) / "labels.csv")
    with files.staged(labels_file.parent, labels_file.name) as scratch:
        files.write_csv(labels.reset_index(), scratch / labels_file.name)
        files.write_csv(workers.reset_index(), scratch / workers_file.name)

    terminal.show_table(f"Fused by {rule}", _summary(labels, workers))
    if scores is not None:
        shown = scores[["accuracy", "coverage"]].map("{:.1%}".format).reset_index()
        terminal.show_table(f"Against {scores['scored'].iloc[0]:,} true labels", shown)
    for note in fusion.log.notes:
        terminal.say(note, style="yellow")
    terminal.say(f"Labels are in {labels_file}, and workers in {workers_file}")


def _outputs(out: Path) -> tuple[Path, Path]:
    return out, out.with_stem(f"{out.stem}-workers")


def _check_out(out: Path, inputs: list[Path | None]) -> None:
    if out.suffix.lower() != ".csv" or out.is_dir():
        raise InputError(f"--out {out}: expected the name of a .csv file")
    for path in _outputs(out):
        if path.resolve() in [given.resolve() for given in inputs if given]:
            raise InputError(f"--out would replace the input {path}; choose another name")


def _summary(labels: "pd.DataFrame", workers: "pd.DataFrame") -> "pd.DataFrame":
    import pandas as pd

    unit = "tasks" if labels.index.nlevels == 1 else "questions"
    counts = {
        "answers": workers["answers"].sum(),
        unit: len(labels),
        "  undecided": labels["label"].isna().sum(),
        "  tied": labels["tie"].sum(),
        "  under 90% sure": (labels["probability"] < 0.9).sum(),
        "workers": len(workers),
        "  likely spammers": (workers["spammer"] > 0.5).sum(),
    }
    return pd.DataFrame({"": list(counts), "count": [f"{count:,}" for count in counts.values()]})
