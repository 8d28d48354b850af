"""What a user's subclass of a worker changes, which decides how it can safely be called."""

import dis
from collections.abc import Iterator
from inspect import getattr_static
from typing import Any

from crowdabm.market.workers import State, Worker
from crowdabm.scenario.kinds import per_class
from crowdabm.scenario.traits import Trait

STEPS = {"perceive", "decide", "answer", "report"}
_OUTSIDE_RESPONSES = {"__init__", "step", "expected_accuracy", "remove", "advance"}


def is_built_in(code: Any) -> bool:
    """A function is judged by where it runs, since `functools.wraps` copies `__module__`."""
    home = getattr(code, "__globals__", {}).get("__name__") or getattr(code, "__module__", "")
    return home.partition(".")[0] in ("crowdabm", "mesa")


@per_class
def unbatched(cls: type[Worker]) -> set[str]:
    """The inherited methods and properties that are replaced by code not marked as batched."""
    built_in = next(base for base in cls.__mro__ if is_built_in(base))
    return {
        name
        for name, code in _own_code(cls)
        if hasattr(built_in, name) and name[0] != "_" and getattr(code, "batched", None) is not code
    }


@per_class
def own_steps(cls: type[Worker]) -> set[str]:
    """The steps of a response that are a user's, batched or not."""
    return STEPS & {name for name, _ in _own_code(cls)}


@per_class
def lone_steps(cls: type[Worker]) -> set[str] | None:
    """The step, if any, to call per agent while the rest run on arrays. None: call all per agent.

    Steps cannot be separated if several may share state, or if one assigns to a column.
    """
    own = unbatched(cls) - _OUTSIDE_RESPONSES
    if len(own) > 1 or own - STEPS or (own and _assigns_to_columns(cls)):
        return None
    return own


@per_class
def plain_attributes(cls: type[Worker]) -> dict[str, Any]:
    """Class attributes that an agent may have a value of its own for."""
    return {
        name: value
        for name, value in _own_members(cls)
        if name[:2] != "__" and not hasattr(value, "__get__") and name not in ("kind", "honest")
    }


def _own_members(cls: type[Worker]) -> Iterator[tuple[str, Any]]:
    names = {name for base in cls.__mro__[:-1] if not is_built_in(base) for name in vars(base)}
    return ((name, getattr_static(cls, name)) for name in names)


def _own_code(cls: type[Worker]) -> Iterator[tuple[str, Any]]:
    for name, member in _own_members(cls):
        code = member.fget if isinstance(member, property) else member
        if callable(code) and not is_built_in(code):
            yield name, code


def _assigns_to_columns(cls: type[Worker]) -> bool:
    for name, code in _own_code(cls):
        if name not in _OUTSIDE_RESPONSES and hasattr(code, "__code__"):
            for step in dis.get_instructions(code):
                target = step.opname == "STORE_ATTR" and getattr(cls, step.argval, None)
                if isinstance(target, Trait | State) or step.argval == "setattr":
                    return True
    return False
