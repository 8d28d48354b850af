"""The code behind a run: what it is, so that a change is noticed, and how it reaches a worker."""

import sys
from collections.abc import Iterable
from functools import cached_property
from hashlib import blake2b
from typing import Any

import cloudpickle

from crowdabm import sources
from crowdabm.errors import InputError
from crowdabm.experiments.execution import patches
from crowdabm.experiments.execution.fingerprint import Reader, is_library, package_of
from crowdabm.market.model import CrowdMarket
from crowdabm.rules.registry import Registry

BUILT_IN = "built in"
_installed: tuple[bytes, Any] = (b"", None)


def product_digest() -> str:
    """Of the source that decides a run's figures, which can change under one version number."""
    return sources.digest("rules", "scenario", "market")


class Named:
    """A model, the kinds, plugins and metrics with these names, and the user's code they reach."""

    def __init__(self, names: Iterable[str], model: type = CrowdMarket) -> None:
        self._model = model
        self.digests: dict[str, str] = {}
        """For each entry, as in "worker kind cautious"."""
        self._entries: dict[tuple[str, str], Any] = {}
        self._reached: dict[int, Any] = {}
        self._patches = patches.state()
        self.digests["model"] = self._digest(model)
        self.digests["built-in code"] = self._read(sorted(self._patches.items()), "")
        for noun, registry in Registry.every.items():
            for name in sorted(registry.keys() & set(names)):
                entry = self._entries[noun, name] = registry[name]
                self.digests[f"{noun} {name}"] = self._digest(entry)

    @property
    def is_built_in(self) -> bool:
        return not self._reached

    @cached_property
    def packed(self) -> bytes:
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
        modules = [sys.modules[name] for name in homes if not is_library(name)]
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
        try:
            _installed = cloudpickle.dumps((entries, self._model, self._patches)), self._model
        except Exception as error:
            own = ", ".join(name for name, digest in self.digests.items() if digest != BUILT_IN)
            raise InputError(f"{own}: cannot go to another process ({error}); use 1 job") from None
        finally:
            for module in modules:
                cloudpickle.unregister_pickle_by_value(module)
        return _installed[0]

    def _digest(self, entry: Any) -> str:
        if package_of(entry.__module__) == "crowdabm":
            return BUILT_IN
        self._reached[id(entry)] = entry
        return self._read(entry, package_of(entry.__module__))

    def _read(self, value: Any, package: str) -> str:
        reader = Reader(package)
        text = reader.read(value)
        self._reached |= reader.code
        return blake2b(text.encode(), digest_size=8).hexdigest()


def install(packed: bytes) -> Any:
    """Enter the entries in the registries, unless they came from here. Give the model."""
    global _installed
    if not packed:
        return None
    if packed != _installed[0]:
        entries, model, patched = cloudpickle.loads(packed)
        patches.apply(patched)
        for (noun, name), entry in entries.items():
            Registry.every[noun].add(name, entry)
        _installed = packed, model
    return _installed[1]
