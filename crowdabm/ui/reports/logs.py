"""What the reports on a real log share."""

from os import PathLike
from pathlib import Path
from typing import Any

from crowdabm.logs.log import Log
from crowdabm.logs.names import BLANK
from crowdabm.results.display import count
from crowdabm.ui import terminal
from crowdabm.ui.page import Page, Step, step

TERMS = {
    "task": "One item to be labelled, such as a photo.",
    "gold": "Tasks whose true label is known beforehand, and is used to judge the workers.",
    "reputation": "A vote that learns from the answers how far to trust each worker.",
    "majority": "A plain vote: the label with the most answers wins.",
    "fuse": "To combine the workers' answers to a task into one label.",
    "95% interval": "The range in which the true figure lies, with 95% confidence.",
}


def what_was_read(log: Log) -> str:
    tasks, skips = len(log.items.tasks), int((log.label == BLANK).sum())
    questions = f" ({count(len(log.gold), 'question')})" * (len(log.gold) > tasks)
    return (
        f"The log has {count(len(log.item) - skips, 'answer')}"
        + f" and {count(skips, 'skip')}" * bool(skips)
        + f" by {count(len(log.workers), 'worker')} to {count(tasks, 'task')}{questions}, "
        f"with {count(len(log.labels), 'different label')}."
    )


def step_on(log: Log, sentence: str, command: str, *more: str) -> Step | None:
    """A command that reads the log as it was read here, unless that was not from files."""
    asked, gold = log.reading, [log.reading.gold] * (log.reading.gold is not None)
    if not all(isinstance(each, str | PathLike) for each in (asked.answers, *gold)):
        return None
    options: dict[str, list[Any]] = {
        "gold": gold,
        "column": [f"{role}={name or ''}" for role, name in asked.columns.items()],
        "field": asked.fields,
        "header": [",".join(asked.header)] * bool(asked.header),
        "wide": [asked.wide] * bool(asked.wide),
        "skip": asked.skip,
    }
    words = [f"--{option}={value}" for option, values in options.items() for value in values]
    words += ["--no-boxes"] * (not asked.boxes)
    words += {True: ["--match-case"], False: ["--ignore-case"], None: []}[asked.match_case]
    return step(sentence, command, Path(str(asked.answers)), *words, *more)


def show(page: Page, log: Log, saved: str) -> None:
    """Print the finding, and the tables that are neither folded nor parts of another section."""
    shown = {s.title: s.table for s in page.body() if s.table is not None and not s.folded}
    terminal.summarise(page, shown, [log.origin, saved])
