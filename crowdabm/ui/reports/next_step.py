"""Commands on a result's scenario."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from crowdabm.errors import InputError
from crowdabm.rules.registry import Registry
from crowdabm.scenario import toml
from crowdabm.ui.page import Step, step

Plugins = Sequence[Path] | None


def on_scenario(
    advice: Sequence[Any], file: Path, settings: dict[str, Any], plugins: Plugins
) -> Step:
    """The advice is a sentence, a command and its options. `file` may hold the settings already."""
    sentence, command, *options = advice
    if not _holds(file, settings):
        file = Path("reported.toml")
        sentence += f" First save the scenario at the end of this page as {file}."
    own = (entry.__module__ for registry in Registry.every.values() for entry in registry.values())
    if not plugins and any(not module.startswith("crowdabm.") for module in own):
        sentence += " Add --plugin with the file of any kinds or rules of your own."
    return step(sentence, command, file, *options, *repeated("--plugin", plugins))


def repeated(option: str, values: Sequence[object] | None) -> list[object]:
    return [word for value in values or () for word in (option, value)]


def _holds(file: Path, settings: dict[str, Any]) -> bool:
    with suppress(InputError):
        return toml.read(file) | {"provenance": None} == settings | {"provenance": None}
    return False
