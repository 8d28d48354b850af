"""What a user has patched into crowdabm itself, which a sweep must notice and take along."""

import sys
from collections.abc import Iterator
from pkgutil import resolve_name
from types import FunctionType
from typing import Any

from crowdabm.experiments.execution.fingerprint import is_library

Patches = dict[tuple[str, str], Any]
"""By the path of a module or class, and a name in it."""

_ABSENT = sentinel("_ABSENT")
_replaced: Patches = {}


def state() -> Patches:
    """Every public constant of the market and its rules, and any code there that is a user's."""
    found = {}
    for path, owner in _owners():
        for name, value in vars(owner).items():
            if type(value) in (bool, int, float, str):
                is_wanted = name[0] != "_"
            else:
                code = value.fget if type(value) is property else value
                is_wanted = type(code) is FunctionType and not is_library(
                    code.__globals__.get("__name__", "")
                )
                is_wanted &= name != "__new__"  # which a named tuple makes in a scope of its own
            if is_wanted:
                found[path, name] = value
    return found


def apply(patches: Patches) -> None:
    """In a worker, which may have served another sweep before."""
    while _replaced:
        (path, name), value = _replaced.popitem()
        owner = resolve_name(path)
        delattr(owner, name) if value is _ABSENT else setattr(owner, name, value)
    for (path, name), value in patches.items():
        if (usual := vars(owner := resolve_name(path)).get(name, _ABSENT)) != value:
            _replaced[path, name] = usual
            setattr(owner, name, value)


def _owners() -> Iterator[tuple[str, Any]]:
    for path, module in list(sys.modules.items()):
        if path.startswith(("crowdabm.market.", "crowdabm.rules.")) and ".theory" not in path:
            yield path, module
            for name, cls in vars(module).items():
                if isinstance(cls, type) and cls.__module__ == path:
                    yield f"{path}:{name}", cls
