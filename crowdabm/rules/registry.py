"""The names by which a scenario picks worker kinds, rules and metrics."""

from typing import Any, ClassVar, Generic, TypeVar

from crowdabm.errors import InputError, nearest

Entry = TypeVar("Entry")


class Registry(dict[str, Entry], Generic[Entry]):
    """Entries by lower-case name. A name used again is redefined, as in a notebook."""

    every: ClassVar[dict[str, "Registry[Any]"]] = {}

    def __init__(self, noun: str) -> None:
        self.noun = noun
        Registry.every[noun] = self

    def add(self, name: str | None, entry: Entry) -> None:
        if name is not None:
            self[name.lower()] = entry

    def check(self, name: str) -> str:
        """The name as it is entered, or an error that names the nearest one."""
        name = name.strip().lower()
        self[name]
        return name

    def __missing__(self, name: str) -> Entry:
        raise InputError(f"unknown {self.noun} {name!r}; {nearest(name, self)}")
