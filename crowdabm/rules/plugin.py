"""What payment rules, fusion rules, estimators and buyers share: a name, and settings."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

from crowdabm.errors import InputError
from crowdabm.rules.registry import Registry
from crowdabm.rules.settings import Declaring, Setting, settings_of


class Plugin(Declaring):
    """Subclass with `name="..."`. A `Trait` in the class becomes a key of the scenario."""

    registry: ClassVar[Registry[Any]]

    def __init_subclass__(cls, name: str | None = None) -> None:
        super().__init_subclass__()
        # Not `settings_of`, which would remember a class that unpickling has yet to fill.
        for key, setting in vars(cls).items():
            if isinstance(setting, Setting) and not isinstance(setting.default, int | float | str):
                raise InputError(f"{cls.__name__}.{key}: a plugin's setting is one number or word")
        cls.registry.add(name, cls)

    @classmethod
    def make(cls, given: Mapping[str, Any], *arguments: Any, kept: Plugin | None = None) -> Self:
        """One with these settings, which its `__init__` can read. `kept` serves if it has them."""
        values = {name: given.get(name, one.default) for name, one in settings_of(cls).items()}
        if type(kept) is cls and all(getattr(kept, name) == values[name] for name in values):
            return kept
        plugin = cls.__new__(cls)
        vars(plugin).update(values)
        cls.__init__(plugin, *arguments)
        return plugin

    def _read(self, name: str) -> Any:
        return settings_of(type(self))[name].default

    def __setattr__(self, name: str, value: Any) -> None:
        if isinstance(getattr(type(self), name, None), Setting):
            advice = "change it with `model.change`"
            raise InputError(f"{type(self).__name__}.{name} is a setting; {advice}")
        super().__setattr__(name, value)
