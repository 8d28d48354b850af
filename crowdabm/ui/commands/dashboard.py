import os
import sys
from typing import Annotated
lazy from importlib import metadata

from typer import Option

from crowdabm.errors import InputError
from crowdabm.ui import options
lazy from crowdabm.ui.dashboard import server
lazy from crowdabm.ui.dashboard.draft import Draft


def dashboard(
    file: options.ScenarioFile = None,
    port: Annotated[
        int, Option(metavar="N", help="On this computer only. 0: any free one.")
    ] = 8501,
    changes: options.Changes = None,
    plugins: options.Plugins = None,
) -> None:
    """Explore markets, results and real logs in your browser."""
    if _streamlit_version() < (1, 69):
        raise InputError(
            "the dashboard needs Streamlit 1.69 or later: in the clone, pip install '.[dashboard]'"
        )
    options.load_plugins(plugins)

    with server.listen(port) as listener:
        server.serve(listener, Draft(file, options.parse_changes(changes)))
    # A page's thread may still be drawing, and Python's own exit would then abort the process.
    sys.stdout.flush()
    os._exit(0)


def _streamlit_version() -> tuple[int, ...]:
    try:
        return tuple(map(int, metadata.version("streamlit").split(".")[:2]))
    except metadata.PackageNotFoundError:
        return ()
