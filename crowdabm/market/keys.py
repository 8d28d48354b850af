"""A scenario's keys look like attributes, but assigning to one would change nothing."""

from typing import Any

from crowdabm.errors import InputError
from crowdabm.market.engine.guards import is_being_made
from crowdabm.scenario.schema import Scenario

_PATHS = {
    **{
        path.rpartition(".")[2]: path
        for path, _ in Scenario.walk()
        if not Scenario.optional_subtable(path.partition(".")[0])
    },
    **{key: key for key in Scenario.model_fields},
    **dict.fromkeys(["scenario", "settings"], "payment.threshold"),
}


def refusal(holder: object, name: str) -> InputError:
    return InputError(
        f"{type(holder).__name__}.{name} cannot be assigned. Set it in the scenario, or between "
        f'rounds with `model.change({{"{_PATHS[name]}": ...}})`'
    )


class _Key:
    """A subclass may still use the name, if it introduces it in its class or `__init__`."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, holder: Any, owner: type | None = None) -> Any:
        if holder is not None and self._name not in vars(holder):
            raise AttributeError(f"no {self._name!r} here; it is in `model.settings`")
        return self if holder is None else vars(holder)[self._name]

    def __set__(self, holder: Any, value: Any) -> None:
        is_theirs = self._name in vars(holder) and self._name != "scenario"  # Mesa sets that
        if not (is_theirs or is_being_made(holder)):
            raise refusal(holder, self._name)
        vars(holder)[self._name] = value


def guarding_keys[Class: type](cls: Class) -> Class:
    for name in _PATHS:
        if name == "scenario" or not hasattr(cls, name):
            setattr(cls, name, _Key(name))
    return cls
