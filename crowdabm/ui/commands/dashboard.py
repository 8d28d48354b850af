from importlib.util import find_spec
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
    if not find_spec("streamlit"):
        raise InputError("the dashboard needs Streamlit: pip install 'crowdabm[dashboard]'")
    options.load_plugins(plugins)
    scenario = options.load_scenario(file, changes, None)

    from crowdabm.ui.dashboard import server

    with server.listen(port) as listener:
        server.serve(listener, scenario, file.name if file else "the default market")
