"""A table that names plugins, and holds their settings beside its own keys."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, ClassVar, Self

from pydantic import ConfigDict, model_validator

from crowdabm.errors import InputError
from crowdabm.rules.plugin import Plugin
from crowdabm.rules.registry import Registry
from crowdabm.rules.settings import Setting, settings_of
from crowdabm.scenario.table import BadKey, Table


class PluginTable(Table):
    """It also takes a setting of a plugin that is not in use, for a schedule or sweep to need."""

    model_config = ConfigDict(extra="allow")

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
        return _by_name(self.plugins)

    @property
    def defaults(self) -> dict[str, Any]:
        """Those on which the plugins in use agree. Otherwise each keeps its own."""
        every = {name: {one.default for one in same} for name, same in self.declarations.items()}
        return {name: values.pop() for name, values in every.items() if len(values) == 1}

    @classmethod
    def possible(cls) -> dict[str, list[Setting]]:
        return _by_name(plugin for registry in cls.registries for plugin in registry.values())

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
        given, in_use, fields = self.model_extra, self.declarations, type(self).model_fields
        assert given is not None
        if taken := fields.keys() & map(str.lower, in_use):
            raise BadKey(min(taken), "is a built-in key, so a plugin's setting needs another name")
        known = {name: same[:1] for name, same in self.possible().items()} | in_use if given else {}
        spellings, resolved = {name.lower(): name for name in known}, self.defaults
        for key, written in given.items():
            if (name := spellings.get(key)) is None:
                raise BadKey(key, "unknown key", [*fields, *in_use])
            try:
                for setting in known[name]:
                    resolved[name] = setting.parse(written)
            except InputError as error:
                raise BadKey(name, str(error)) from None
            if not isinstance(resolved[name], int | float | str):
                raise BadKey(name, f"should be one number, not {written!r:.60}")
        given.clear()
        given.update(sorted(resolved.items()))
        return self


def _by_name(plugins: Iterable[type[Plugin]]) -> dict[str, list[Setting]]:
    found = defaultdict(list)
    for plugin in plugins:
        for name, setting in settings_of(plugin).items():
            found[name].append(setting)
    return dict(found)
