"""Spells out a user's code and the values that it uses, so that a change is noticed."""

import re
import site
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import suppress
from hashlib import blake2b
from importlib.util import find_spec
from pathlib import Path
from types import CodeType, FunctionType, LazyImportType, ModuleType
from typing import Any

_LIBRARIES = (sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages())


class Reader:
    """Spells out code and the values that it refers to, leaving out file names and line numbers."""

    def __init__(self, package: str) -> None:
        self.code: dict[int, Any] = {}
        self._package = package
        self._open: set[int] = set()

    def read(self, value: Any, names: Iterable[str] = ()) -> str:
        if value is None or isinstance(value, int | float | complex | str):
            return repr(value)
        if isinstance(value, bytes):
            return blake2b(value).hexdigest()
        if id(value) in self._open or len(self._open) > 50:
            return "..."
        self._open.add(id(value))
        parts = [self.read(part) for part in self._parts(value, names)]
        self._open.remove(id(value))
        return f"({','.join(sorted(parts) if isinstance(value, set | frozenset) else parts)})"

    def _parts(self, value: Any, names: Iterable[str]) -> Iterable[Any]:
        if isinstance(value, list | tuple | set | frozenset):
            return value
        if isinstance(value, dict):
            return value.items()
        if isinstance(value, CodeType):
            return value.co_code, value.co_consts, value.co_names
        if isinstance(value, ModuleType):
            if not self._is_own(value.__name__):
                return [value.__name__]
            return [self.read(member, names) for member in _looked_up(vars(value), names)]
        if isinstance(value, type | FunctionType):
            return self._parts_of_code(value)
        if isinstance(value, property):
            return value.fget, value.fset
        try:
            if wrapped := getattr(value, "__wrapped__", None) or getattr(value, "func", None):
                return wrapped, getattr(value, "args", None), getattr(value, "keywords", None)
            recipe = value.__reduce_ex__(4)
            return [list(part) if isinstance(part, Iterator) else part for part in recipe]
        except Exception:  # an open file, a lock or the like, of which only the type can be told
            return [type(value)]

    def _parts_of_code(self, code: type | FunctionType) -> Iterable[Any]:
        if id(code) in self.code or not self._is_own(code.__module__):
            return [code.__qualname__, getattr(code, "__wrapped__", None)]
        self.code[id(code)] = code
        if isinstance(code, type):
            members = sorted(vars(code).items())
            return code.__bases__, [(k, v) for k, v in members if callable(v) or k[:2] != "__"]
        names, scope = sorted(set(_names_in(code.__code__))), code.__globals__
        enclosed = [_content(cell) for cell in code.__closure__ or ()]
        used = [self.read(x, names) for x in (*enclosed, *_looked_up(scope, names))]
        late = [name for name in (*names, *_words_in(code.__code__)) if name not in scope]
        used += map(self.read, _sources(late, scope.get("__package__"), {code.__module__}))
        return code.__code__, code.__defaults__, code.__kwdefaults__, vars(code), used

    def _is_own(self, module: str) -> bool:
        return package_of(module) == self._package or not is_library(module)


def _looked_up(scope: dict[str, Any], names: Iterable[str]) -> Iterator[Any]:
    """A `lazy` import is made, as on first use: its stand-in can be neither read nor sent."""
    for name in (name for name in names if name in scope):
        if type(scope[name]) is LazyImportType:
            with suppress(ImportError):  # a run that needs it reports it
                scope[name] = scope[name].resolve()
        yield scope[name]


def _names_in(code: CodeType) -> Iterator[str]:
    yield from (name for name in code.co_names if not name.startswith("__"))
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


def _words_in(code: CodeType) -> list[str]:
    return [
        text for text in code.co_consts if isinstance(text, str) and re.fullmatch(r"[\w.]+", text)
    ]


def _sources(names: list[str], package: str | None, seen: set[str]) -> Iterator[bytes]:
    """The user's modules that code with these names could import as it runs, and theirs in turn."""
    for module in (*names, *(f"{package}.{name}" for name in names if package)):
        if module not in seen and (file := _own_file(module)):
            seen.add(module)
            yield (source := file.read_bytes())
            with suppress(SyntaxError):  # the run reports it
                inner = sorted(set(_names_in(compile(source, file, "exec"))))
                if file.stem == "__init__":
                    yield from _sources([*inner, *names], module, seen)
                else:
                    yield from _sources(inner, module.rpartition(".")[0], seen)


def _own_file(module: str) -> Path | None:
    """Looking for a dotted name imports its package, so that is first seen to be the user's."""
    if (package := package_of(module)) == "__main__" or is_library(package):
        return None
    with suppress(ImportError, ValueError, AttributeError):
        top: Any = find_spec(package)
        if not (top.origin or min(top.submodule_search_locations)).startswith(_LIBRARIES):
            origin = getattr(find_spec(module), "origin", None) or ""
            is_script = origin == getattr(sys.modules["__main__"], "__file__", None)
            return Path(origin) if origin.endswith(".py") and not is_script else None
    return None


def _content(cell: Any) -> Any:
    try:
        return cell.cell_contents
    except ValueError:  # not assigned yet
        return None


def package_of(module: str | None) -> str:
    return (module or "").partition(".")[0]


def is_library(module: str) -> bool:
    if package_of(module) == "crowdabm" or package_of(module) in sys.stdlib_module_names:
        return True
    file = getattr(sys.modules.get(module), "__file__", None) or ""
    return module != "__main__" and file.startswith(_LIBRARIES)
