"""The code behind a run: what it is, so that a change is noticed, and how it reaches a worker."""

import site
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from functools import cache
from hashlib import blake2b
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle

import crowdabm
from crowdabm.errors import InputError
from crowdabm.market.model import CrowdMarket
from crowdabm.rules.registry import Registry

BUILT_IN = "built in"
_LIBRARIES = (sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages())
_installed: tuple[bytes, Any] = (b"", None)


@cache
def product_digest() -> str:
    """Of the source that decides a run's figures, which can change under one version number."""
    root = Path(crowdabm.__file__).parent
    sources = (
        file for name in ("rules", "scenario", "market") for file in (root / name).rglob("*.py")
    )
    text = "".join(file.read_text(encoding="utf-8") for file in sorted(sources))
    return blake2b(text.encode(), digest_size=8).hexdigest()


class Named:
    """A model, the kinds, plugins and metrics with these names, and the user's code they reach."""

    def __init__(self, names: Iterable[str], model: type = CrowdMarket) -> None:
        self._model = model
        self.digests: dict[str, str] = {}
        """For each entry, as in "worker kind cautious"."""
        self._entries: dict[tuple[str, str], Any] = {}
        self._reached: dict[int, Any] = {}
        self.digests["model"] = self._digest(model)
        for noun, registry in Registry.every.items():
            for name in sorted(registry.keys() & set(names)):
                entry = self._entries[noun, name] = registry[name]
                self.digests[f"{noun} {name}"] = self._digest(entry)

    @property
    def is_built_in(self) -> bool:
        return not self._reached

    def pack(self) -> bytes:
        """For `install`. Users' modules travel whole, since a cluster cannot import them."""
        global _installed
        entries = self._entries | {
            (noun, name): entry
            for noun, registry in Registry.every.items()
            for name, entry in registry.items()
            if id(entry) in self._reached
        }
        homes = {code.__module__ for code in self._reached.values()} & sys.modules.keys()
        homes -= cloudpickle.list_registry_pickle_by_value()
        modules = [sys.modules[name] for name in homes if not _is_library(name)]
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
        try:
            _installed = cloudpickle.dumps((entries, self._model)), self._model
        except Exception as error:
            own = ", ".join(name for name, digest in self.digests.items() if digest != BUILT_IN)
            raise InputError(f"{own}: cannot go to another process ({error}); use 1 job") from None
        finally:
            for module in modules:
                cloudpickle.unregister_pickle_by_value(module)
        return _installed[0]

    def _digest(self, entry: Any) -> str:
        if _package(entry.__module__) == "crowdabm":
            return BUILT_IN
        reader = _Reader(_package(entry.__module__))
        text = reader.read(entry)
        self._reached |= {id(entry): entry, **reader.code}
        return blake2b(text.encode(), digest_size=8).hexdigest()


def install(packed: bytes) -> Any:
    """Enter the entries in the registries, unless they came from here. Give the model."""
    global _installed
    if not packed:
        return None
    if packed != _installed[0]:
        entries, model = cloudpickle.loads(packed)
        for (noun, name), entry in entries.items():
            Registry.every[noun].add(name, entry)
        _installed = packed, model
    return _installed[1]


class _Reader:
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
            return [self.read(vars(value)[name], names) for name in names if name in vars(value)]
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
        used = [self.read(x, names) for x in (*enclosed, *(scope[n] for n in names if n in scope))]
        return code.__code__, code.__defaults__, code.__kwdefaults__, vars(code), used

    def _is_own(self, module: str) -> bool:
        return _package(module) == self._package or not _is_library(module)


def _names_in(code: CodeType) -> Iterator[str]:
    yield from (name for name in code.co_names if not name.startswith("__"))
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


def _content(cell: Any) -> Any:
    try:
        return cell.cell_contents
    except ValueError:  # not assigned yet
        return None


def _package(module: str | None) -> str:
    return (module or "").partition(".")[0]


def _is_library(module: str) -> bool:
    if _package(module) in ("crowdabm", *sys.stdlib_module_names):
        return True
    file = getattr(sys.modules.get(module), "__file__", None) or ""
    return module != "__main__" and file.startswith(_LIBRARIES)
