"""Terminal output. Users' text is never read as markup."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from time import monotonic

import pandas as pd
from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from rich.table import Table

from crowdabm.errors import visible
lazy from crowdabm.ui.page import Page


def _console(stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def say(text: str, style: str | None = None) -> None:
    _console().print(visible(text), style=style, soft_wrap=True)


def summarise(page: Page, tables: Mapping[str, pd.DataFrame], remarks: Iterable[str] = ()) -> None:
    """The page's finding, these tables by title, and then its notes and next step."""
    for sentence in page.finding:
        say(sentence, style="bold")
    say("")
    for title, table in tables.items():
        show_table(title, table)
    for remark in remarks:
        say(remark)
    for note in page.notes:
        say(note, style="yellow")
    if page.next_step:
        say(f"Next: {page.next_step.sentence}")
        say(f"  {page.next_step.command}", style="cyan")


def show_table(title: str, table: pd.DataFrame) -> None:
    """Print the columns, the first on the left and the rest on the right.

    One that is too wide goes on below, with its columns up to "runs" repeated.
    """
    columns = [[visible(str(cell)) for cell in (name, *cells)] for name, cells in table.items()]
    lead = list(table).index("runs") + 1 if "runs" in table else len(columns)
    parts = [columns[:lead]]
    for column in columns[lead:]:
        width = sum(max(map(cell_len, each)) + 2 for each in (*parts[-1], column))
        if width > _console().width and len(parts[-1]) > lead:
            parts.append(columns[:lead])
        parts[-1].append(column)
    say(title, style="bold")
    for part in parts:
        shown = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
        for number, (name, *_) in enumerate(part):
            shown.add_column(name, justify="right" if number else "left", overflow="fold")
        for row in list(zip(*part, strict=True))[1:]:
            shown.add_row(*row)
        _console().print(shown, "")


@contextmanager
def progress(label: str) -> Iterator[Callable[[int, int], None]]:
    """A progress bar on standard error. Call what it yields with the steps done and planned."""
    console = _console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    # A refreshing thread would keep a sweep's workers from being forked.
    with Progress(
        *columns,
        console=console,
        auto_refresh=False,
        transient=True,
        disable=not console.is_terminal,
    ) as bar:
        task, drawn = bar.add_task(label, total=None), 0.0

        def show(done: int, total: int) -> None:
            nonlocal drawn
            if monotonic() > drawn + 0.1:
                bar.update(task, completed=done, total=total, refresh=True)
                drawn = monotonic()

        yield show
