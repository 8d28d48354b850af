"""The `crowdabm` command."""

import gc
import sys
from importlib import import_module
from pkgutil import iter_modules

import typer

from crowdabm import __version__
from crowdabm.errors import InputError, visible
from crowdabm.ui import commands

app = typer.Typer(
    help=f"crowdabm {__version__}: simulate a crowdsourcing market. Start with `crowdabm run`.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for module in iter_modules(commands.__path__):
    app.command()(getattr(import_module(f"{commands.__name__}.{module.name}"), module.name))


def main() -> None:
    gc.set_threshold(20_000)  # at the usual 700, a fifth of start-up goes on collections
    try:
        app(prog_name="crowdabm")
    except (InputError, OSError, MemoryError) as error:
        message = "out of memory" if isinstance(error, MemoryError) else str(error)
        print(f"error: {visible(message)}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
