"""Terminal output. Users' text is never read as markup."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import pandas as pd
from rich import box
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from rich.table import Table

from crowdabm.errors import visible


def _console(stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def say(text: str, style: str | None = None) -> None:
    _console().print(visible(text), style=style, soft_wrap=True)


def show_table(title: str, table: pd.DataFrame) -> None:
    """Print the columns, the first on the left and the rest on the right."""
    shown = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for number, name in enumerate(table.columns):
        shown.add_column(visible(str(name)), justify="right" if number else "left", overflow="fold")
    for row in table.itertuples(index=False):
        shown.add_row(*(visible(str(cell)) for cell in row))
    say(title, style="bold")
    _console().print(shown, "")


@contextmanager
def progress(label: str, total: int | None) -> Iterator[Callable[[int], None]]:
    """A progress bar on standard error. Call what it yields with the number of steps done."""
    console = _console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        yield partial(bar.advance, bar.add_task(label, total=total))
