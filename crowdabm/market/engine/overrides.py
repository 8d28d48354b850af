"""What a user's class of worker replaces, which decides how it is called."""

from collections.abc import Mapping
from inspect import getattr_static
from operator import attrgetter
from typing import Any, NamedTuple

from crowdabm.rules.arrays import per_class

STEPS = frozenset({"perceive", "decide", "answer", "report", "choose_label"})
_patchable = attrgetter(*STEPS, "step", "threshold")
_OUTSIDE_RESPONSES = {"__init__", "step", "expected_accuracy", "remove", "advance"}


class Overrides(NamedTuple):
    """Names of built-in methods and properties."""

    batched: frozenset[str]
    unmarked: frozenset[str]
    steps: frozenset[str]
    """The steps of a response among either."""
    per_agent: bool
    """Whether a response runs any unmarked code."""


def is_ours(scope: Mapping[str, Any]) -> bool:
    return str(scope.get("__name__")).partition(".")[0] in ("crowdabm", "mesa", "contextlib")


def is_built_in(code: Any) -> bool:
    """A function is judged by where it runs, since `functools.wraps` copies `__module__`."""
    return is_ours(getattr(code, "__globals__", {"__name__": getattr(code, "__module__", "")}))


@per_class
def built_in_names(cls: type) -> frozenset[str]:
    return frozenset(name for base in cls.__mro__ if is_built_in(base) for name in vars(base))


def overrides_of(cls: Any) -> Overrides:
    """It follows a method that is patched into a class, built in or not, at any time."""
    return _overrides(cls, *_patchable(cls))


@per_class
def _overrides(cls: type, *_: object) -> Overrides:
    batched, unmarked = set[str](), set[str]()
    for name in built_in_names(cls):
        member = getattr_static(cls, name)
        code = getattr(member, "fget", None) or getattr(member, "__func__", member)
        is_code = callable(member) or hasattr(member, "__get__")
        if is_code and (name[:2] != "__" or name == "__init__") and not is_built_in(code):
            (batched if getattr(code, "batched", None) is code else unmarked).add(name)
    steps, per_agent = STEPS & (batched | unmarked), bool(unmarked - _OUTSIDE_RESPONSES)
    return Overrides(frozenset(batched), frozenset(unmarked), steps, per_agent)
