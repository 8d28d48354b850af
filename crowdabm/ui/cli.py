"""The `crowdabm` command."""

import atexit
import gc
import io
import signal
import sys
import sysconfig
import traceback
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules

import typer

from crowdabm import __version__, interrupts
from crowdabm.errors import InputError, visible
from crowdabm.ui import commands

_LIBRARIES = (str(Path(__file__).parents[1]), *map(sysconfig.get_path, ("stdlib", "purelib")))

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
    gc.set_threshold(20_000)  # or much of start-up would go on collections
    atexit.register(gc.freeze)  # and a tenth of a short run on the last one
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # Windows gives a redirected one cp1252
    with interrupts.raising():
        try:
            _call()
        except BaseException as error:  # a library may turn an interrupt into any other error
            if not interrupts.received or (isinstance(error, SystemExit) and not error.code):
                raise
            print(f"Stopped by {signal.Signals(interrupts.received[0]).name}.", file=sys.stderr)
            sys.exit(128 + interrupts.received[0])


def _call() -> None:
    try:
        app(prog_name="crowdabm")
    except (InputError, OSError, MemoryError) as error:
        message = "out of memory" if isinstance(error, MemoryError) else str(error)
        print(f"error: {visible(message)}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        ours = (*_LIBRARIES, "<frozen", sys.argv[0])
        theirs = [frame for frame in frames if not frame.filename.startswith(ours)]
        if not theirs and not isinstance(error, SyntaxError):
            raise
        lines = [*traceback.format_list(theirs), *traceback.format_exception_only(error)]
        sys.exit("".join(["error in your own code:\n", *lines]).rstrip())
