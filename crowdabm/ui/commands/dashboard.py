from typing import Annotated

from typer import Option

from crowdabm.errors import InputError
from crowdabm.ui import options


def dashboard(
    file: options.ScenarioFile = None,
    port: Annotated[
        int, Option(metavar="N", help="On this computer only. 0: any free one.")
    ] = 8501,
    changes: options.Changes = None,
    plugins: options.Plugins = None,
) -> None:
    """Explore, compare and sweep markets in your browser."""
    if _streamlit_version() < (1, 69):
        raise InputError(
            "the dashboard needs Streamlit 1.69 or later: in the clone, pip install '.[dashboard]'"
        )
    options.load_plugins(plugins)
    scenario = options.load_scenario(file, changes, None)

    from crowdabm.ui.dashboard import server

    with server.listen(port) as listener:
        server.serve(listener, scenario, file.name if file else "the default market")


def _streamlit_version() -> tuple[int, ...]:
    from importlib import metadata

    try:
        return tuple(map(int, metadata.version("streamlit").split(".")[:2]))
    except metadata.PackageNotFoundError:
        return ()
