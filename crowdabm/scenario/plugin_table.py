"""A table that names plugins, and holds their settings beside its own keys."""

from collections import defaultdict
from typing import Any, ClassVar, Self

from pydantic import model_validator

from crowdabm.rules.arrays import per_class
from crowdabm.rules.plugin import Plugin
from crowdabm.rules.registry import Registry
from crowdabm.rules.settings import Setting, settings_of
from crowdabm.scenario.distributions import as_written
from crowdabm.scenario.table import BadKey, OpenTable


class PluginTable(OpenTable):
    """It also takes a setting of a plugin that is not in use, for a schedule or sweep to need."""

    registries: ClassVar[tuple[Registry[Any], ...]]

    @property
    def plugins(self) -> list[type[Plugin]]:
        """Those in use."""
        raise NotImplementedError

    @property
    def plugin_settings(self) -> dict[str, Any]:
        return self.model_extra or {}

    @property
    def declarations(self) -> dict[str, list[Setting]]:
        """The settings of the plugins in use. Those that share a name share its value."""
        return _by_name(*self.plugins)

    @property
    def defaults(self) -> dict[str, Any]:
        """Those on which the plugins in use agree. Otherwise each keeps its own."""
        every = {name: {one.default for one in same} for name, same in self.declarations.items()}
        return {name: values.pop() for name, values in every.items() if len(values) == 1}

    @classmethod
    def possible(cls) -> dict[str, list[Setting]]:
        return _by_name(*(plugin for registry in cls.registries for plugin in registry.values()))

    @classmethod
    def owners(cls, key: str) -> list[str]:
        """The names of the plugins that have this setting."""
        plugins = (pair for registry in cls.registries for pair in registry.items())
        return [name for name, plugin in plugins if key in settings_of(plugin)]

    @classmethod
    def takes_whole_numbers(cls, key: str) -> bool:
        return any(same[0].whole for name, same in cls.possible().items() if name.lower() == key)

    @model_validator(mode="after")
    def _resolve_settings(self) -> Self:
        in_use = self.declarations
        if taken := type(self).model_fields.keys() & map(str.lower, in_use):
            raise BadKey(min(taken), "is a built-in key, so a plugin's setting needs another name")
        others = self.possible() if self.model_extra else {}
        given = self._parse_extras({key: same[:1] for key, same in others.items()} | in_use, in_use)
        for name, value in given.items():
            if not isinstance(value, int | float | str):
                raise BadKey(name, f"should be one number, not {as_written(value)!r:.60}")
        self.__pydantic_extra__ = dict(sorted((self.defaults | given).items()))
        return self


@per_class
def _by_name(*plugins: type[Plugin]) -> dict[str, list[Setting]]:
    found = defaultdict(list)
    for plugin in plugins:
        for name, setting in settings_of(plugin).items():
            found[name].append(setting)
    return dict(found)
