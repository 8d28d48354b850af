import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument

from crowdabm.errors import InputError
lazy from crowdabm.scenario.template import starting_file


def new(file: Annotated[Path, Argument(help="Where to write it.")] = Path("market.toml")) -> None:
    """Write a commented scenario file to start from."""
    if file.exists():
        raise InputError(f"{file} already exists; choose another name")
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(starting_file(), encoding="utf-8")
    argument = shlex.quote(f"./{file}" if str(file).startswith("-") else str(file))
    print(f"Wrote the default market to {file}, with each key explained.")
    print(f"Next: Edit it, then run it.\n  crowdabm run {argument}")
