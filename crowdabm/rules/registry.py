"""The names by which a scenario picks worker kinds, plugins and metrics."""

from collections.abc import Iterator, Mapping
from importlib import import_module
from typing import Any, ClassVar

from crowdabm.errors import InputError, nearest


class Registry[Entry](Mapping[str, Entry]):
    """Entries by lower-case name. A name used again is redefined, as in a notebook.

    The module `home` enters the built-in ones, and is imported when the first is asked for.
    """

    every: ClassVar[dict[str, Registry[Any]]] = {}

    def __init__(self, noun: str, home: str | None = None) -> None:
        self.noun, self._home = noun, home
        self._entries: dict[str, Entry] = {}
        Registry.every[noun] = self

    @property
    def entries(self) -> dict[str, Entry]:
        if self._home:
            import_module(self._home)
            self._home = None
        return self._entries

    def add(self, name: str | None, entry: Entry) -> None:
        if name is not None:
            self._entries[name.lower()] = entry

    def check(self, name: str) -> str:
        """The name as it is entered, or an error that names the nearest one."""
        name = name.strip().lower()
        self[name]
        return name

    def __getitem__(self, name: str) -> Entry:
        if name not in self.entries:
            raise InputError(f"unknown {self.noun} {name!r}; {nearest(name, self)}")
        return self._entries[name]

    def __contains__(self, name: object) -> bool:
        return name in self.entries

    def __iter__(self) -> Iterator[str]:
        return iter(self.entries)

    def __len__(self) -> int:
        return len(self.entries)
