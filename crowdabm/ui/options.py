"""The arguments that several commands share."""

import re
import runpy
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from crowdabm.errors import InputError
lazy from crowdabm.scenario.schema import Scenario
lazy from crowdabm.scenario.toml import parse_value

ScenarioFile = Annotated[
    Path | None, Argument(metavar="[FILE]", help="A TOML scenario. Default: the default market.")
]
Changes = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Change a dotted key. May be repeated."),
]
Seed = Annotated[int | None, Option(help="Replace the scenario's seed.")]
Plugins = Annotated[
    list[Path] | None,
    Option("--plugin", metavar="FILE.py", help="Run a Python file of your own kinds and rules."),
]
Out = Annotated[Path | None, Option(metavar="DIR", help="Default: a new folder in outputs/.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace an earlier result in --out.")]


def load_plugins(plugins: list[Path] | None) -> None:
    for plugin in plugins or ():
        runpy.run_path(str(plugin), run_name="plugin")


def split_assignment(text: str, option: str) -> tuple[str, str]:
    """A part of the key that holds "=" goes in double quotes."""
    if not (parts := re.fullmatch(r'((?>"[^"]*"|[^=])+)=(.*)', text.strip(), re.DOTALL)):
        raise InputError(f"{option} {text}: expected KEY=VALUE")
    return re.sub(r'(?<![^.])"([^"]*)"(?![^.])', r"\1", parts[1].strip()), parts[2]


def parse_changes(
    changes: list[str] | None, seed: int | None = None, option: str = "--set"
) -> dict[str, Any]:
    pairs = (split_assignment(change, option) for change in changes or ())
    parsed = {key: parse_value(value) for key, value in pairs}
    return parsed if seed is None else parsed | {"seed": seed}


def load_scenario(file: Path | None, changes: list[str] | None, seed: int | None) -> Scenario:
    return (Scenario.load(file) if file else Scenario()).replace(parse_changes(changes, seed))
