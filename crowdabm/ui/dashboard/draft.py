"""The scenario as the controls have it. Each change is a step that is saved and can be undone."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from crowdabm.errors import InputError
from crowdabm.experiments.factors import as_text
from crowdabm.rules.settings import Setting, settings_of
from crowdabm.scenario import paths
from crowdabm.scenario.distributions import FAMILIES, realise
from crowdabm.scenario.edits import as_given
from crowdabm.scenario.groups import WORKER_KINDS, Group
from crowdabm.scenario.rivals import OWN_TABLES
from crowdabm.scenario.schema import Scenario
from crowdabm.scenario.traits import TaskTrait
from crowdabm.ui.dashboard import typed
from crowdabm.ui.dashboard.history import Edit, Keys, Snapshot, Store, Timeline

NUMBER, OBSERVED = "one value", "observed values"
"""The forms of a trait that are not distributions."""


class Draft:
    """An edit changes its own key alone, so whatever has no control stays as the file had it."""

    def __init__(self, file: Path | None, changes: Mapping[str, Any]) -> None:
        """Takes up the work that was saved for this file. `changes` are those of --set."""
        self.file, self.changes, self.notices = file, changes, list[str]()
        self.start = self._read()
        self.store = Store(file or Path())
        start = _written(self.start)
        self.history = Timeline(
            start=start, steps=[fresh := Snapshot(settings=start, pinned=start)]
        )
        notices = []
        if self.store.number > 1:
            notices.append("Another dashboard has this file open, so this one keeps its own work.")
        try:
            self.history = self.store.load() or self.history
            self._show(self.history)
        except InputError as error:
            notices.append(str(error))
            self.history.start = start
            self._record(fresh)
        self._merge(changes)
        self.notices[:0] = notices

    @property
    def faults(self) -> dict[Keys, str]:
        return {edit.keys: edit.fault for edit in self.history.now.held}

    def follow_file(self) -> None:
        if self.file and self._stamp != _stamp(self.file):
            try:
                self.start = self._read()
                self._merge({})
            except InputError as error:
                self.notices = [f"The file changed, but cannot be used. {error}"]

    def undo(self) -> None:
        self._show(self.history.back())

    def redo(self) -> None:
        self._show(self.history.forward())

    def pin(self) -> None:
        if self.faults:
            raise InputError("Correct the marked value first.")
        self._record(self.history.now.but(pinned=self.history.now.settings))

    def adopt(self, scenario: Scenario) -> None:
        self._record(self.history.now.but(settings=_written(scenario), held=()))

    def get(self, keys: Keys) -> Any:
        """A rival has the main requester's keys, or else the defaults, under its own."""
        if keys[:1] != ("rivals",) or len(keys) < 3:
            return paths.get(self.settings, keys)
        own, main = paths.get(self.settings, keys[:3]), self.settings.get(keys[2])
        if own is False or (own is None and not main):
            return None
        table = Scenario.subtable(keys[2])
        assert table
        merged = (main or paths.plain(table())) | (own or {})
        value = paths.get(merged, keys[3:])
        is_unset = (
            value is False and getattr(table.model_fields.get(keys[-1]), "default", 0) is None
        )
        return None if is_unset else value

    def set(self, keys: Keys, value: Any) -> None:
        """None takes the key out. An edit that arrives after its table has gone is dropped."""
        if len(keys) > 1 and not isinstance(self.get(keys[:-1]), dict) and keys[:-1] != ("rivals",):
            return
        now, edit = self.history.now, Edit(keys, value)
        for outer, *_ in now.held:
            if outer != keys and _is_within(keys, outer):  # it waits as a part of its table
                edit = Edit(outer, paths.get(_edited(self.settings, [edit]), outer))
        others = [held for held in now.held if not _is_within(held.keys, edit.keys)]
        settings, held = _settled(now.settings, [*others, edit])
        self._record(now.but(settings=settings, held=held))

    def unset(self, keys: Keys) -> None:
        """Leave an optional key or part out, for a rival too where the main requester has it."""
        is_inherited = keys[0] == "rivals" and paths.get(self.settings, keys[2:])
        self.set(keys, False if is_inherited or keys == ("labour",) else None)

    def switch(self, keys: Keys, on: bool) -> None:
        """An optional table comes back as it last was."""
        if not on:
            return self.unset(keys)
        table = Scenario.subtable(keys[-1])
        usual = {} if keys[0] == "rivals" or not table else paths.plain(table())
        return self.set(keys, self._last(keys, lambda old: isinstance(old, dict)) or usual)

    def set_kind(self, name: str, kind: str) -> None:
        """What was changed from the old kind's defaults is kept, where the new kind accepts it."""
        keys = ("crowd", name)
        old = self.get(keys) or {"kind": kind}
        usual, new = (paths.plain(Group(kind=k)) for k in (old["kind"], kind))
        if old["kind"] != kind:
            new = self._last(keys, lambda group: group["kind"] == kind) or new
        for key in new.keys() & old.keys() - {"kind"}:
            if key in Group.model_fields or old[key] != usual[key]:
                with suppress(InputError):
                    new = paths.plain(Group.from_dict(new | {key: old[key]}))
        self.set(keys, new)

    def set_form(self, group: str, name: str, form: str) -> None:
        """Give a trait another form: as it last had it, or of about the same centre and spread."""
        keys = ("crowd", group, name)
        trait = settings_of(WORKER_KINDS[self.get(("crowd", group, "kind"))])[name]
        if isinstance(trait, TaskTrait):
            trait = trait.among(self.scenario.task.options)
        last = self._last(keys, lambda old: form_of(old) == form)
        self.set(keys, _in_form(trait, self.get(keys), form) if last is None else last)

    def _last(self, keys: Keys, suits: Callable[[Any], bool]) -> Any:
        values = (paths.get(step.settings, keys) for step in reversed(self.history.steps))
        return next((value for value in values if value is not None and suits(value)), None)

    def _read(self) -> Scenario:
        self._stamp = self.file and _stamp(self.file)
        return (Scenario.load(self.file) if self.file else Scenario()).replace(self.changes)

    def _merge(self, forced: Mapping[str, Any]) -> None:
        """What has changed in the file, and what is `forced`, overrules the edits of those keys."""
        now, old, new = self.history.now, self.history.start, _written(self.start)
        changed = (_rooted(keys, old, now.settings) for keys, *_ in _changes(old, new))
        edits = [Edit(keys, paths.get(new, keys)) for keys in changed]
        try:
            merged = Scenario.from_dict(_edited(now.settings, edits)).replace(forced)
        except InputError:
            merged = self.start
        moved = differences(self.scenario, merged)
        self.history.start = new
        if len(moved) or edits:
            pinned = new if now.pinned == old else now.pinned
            self._record(Snapshot(settings=_written(merged), pinned=pinned))
        if len(moved) and now.settings != old:
            cause = "The file or --set" if self.changes else "The file"
            self.notices = [f"{cause} has changed {listed(moved)}. Undo takes that back."]

    def _record(self, step: Snapshot) -> None:
        self.history.add(step)
        self._show(self.history)

    def _show(self, history: Timeline) -> None:
        now = history.now
        try:
            self.scenario, self.pinned = map(Scenario.from_dict, (now.settings, now.pinned))
        except InputError as error:
            raise InputError(
                f"Your earlier work cannot run here ({error}). If it needs a --plugin, start again "
                "with that, and Undo."
            ) from None
        self.history, self.settings, self.notices = history, _edited(now.settings, now.held), []
        try:
            self.store.save(history)
        except OSError as error:
            self.notices = [f"Your work is not being saved: {self.store.path}: {error.strerror}"]


def form_of(setting: Any) -> str:
    if isinstance(setting, Mapping):
        return setting["dist"]
    return OBSERVED if isinstance(setting, list) else NUMBER


def forms_of(trait: Setting) -> list[str]:
    return [NUMBER, *(() if trait.whole else FAMILIES), OBSERVED]


def differences(before: Scenario, after: Scenario) -> pd.DataFrame:
    """`key`, `before` and `after` as text. A group or part that only one of them has is one row."""
    changes = _changes(before.to_dict(), after.to_dict())
    rows = [(".".join(keys), _brief(old), _brief(new)) for keys, old, new in changes]
    return pd.DataFrame(rows, columns=["key", "before", "after"])


def listed(changed: pd.DataFrame, most: int = 5) -> str:
    first = ", ".join(f"{key} = {value}" for key, _, value in changed[:most].to_numpy())
    return first + f" and {len(changed) - most:,} more" * (len(changed) > most)


def sweepable(scenario: Scenario) -> dict[str, Any]:
    """The dotted keys that hold a number, a word or a distribution, with their values."""
    settings = scenario.to_dict()
    settings.pop("schedule", None)
    for name, rival in scenario.of_rivals().items():
        settings["rivals"][name] = {k: v for k, v in rival.to_dict().items() if k in OWN_TABLES}
    keys = {"task.workers": scenario.population}
    if scenario.buying:
        keys["buying.most"] = scenario.sheets_each(scenario.population)
    for key, value in paths.flatten(settings).items():
        if key != "seed" and not isinstance(value, bool | list):
            keys[key] = value
        if isinstance(value, dict):
            keys |= {f"{key}.{name}": inner for name, inner in value.items() if name != "dist"}
    return dict(sorted(keys.items(), key=lambda pair: not pair[0].startswith("payment.")))


def _stamp(file: Path) -> int | None:
    return file.stat().st_mtime_ns if file.exists() else None


def _written(scenario: Scenario) -> dict[str, Any]:
    return as_given(scenario) | {"seed": scenario.seed}


def _is_within(keys: Keys, outer: Keys) -> bool:
    return keys[: len(outer)] == outer


def _edited(settings: dict[str, Any], edits: Sequence[Edit]) -> dict[str, Any]:
    settings = deepcopy(settings)
    for keys, value, _ in edits:
        paths.assign(settings, list(keys), deepcopy(value))
    return paths.plain(settings)


def _settled(
    settings: dict[str, Any], edits: list[Edit]
) -> tuple[dict[str, Any], tuple[Edit, ...]]:
    """The settings with the edits that fit, together or one by one; and the rest, with why not."""
    refused = []
    for tried in [edits, *([edit] for edit in edits)] if len(edits) != 1 else [edits]:
        try:
            for keys, value, _ in tried:
                typed.check(".".join(keys), value)
            fitted = _written(Scenario.from_dict(_edited(settings, tried)))
        except InputError as error:
            fault = re.sub(r", unable to parse string as an? \w+", "", str(error))
            refused += [tried[0]._replace(fault=fault)] * (len(tried) == 1)
        else:
            rest = [edit for edit in edits if edit not in tried]
            return _settled(fitted, rest) if rest else (fitted, ())
    return settings, tuple(refused)


def _rooted(keys: Keys, old: dict[str, Any], edited: dict[str, Any]) -> Keys:
    """The keys; or those of their table, if that is gone or of another kind since `old`."""
    for depth in range(1, len(keys)):
        was, now = paths.get(old, keys[:depth]) or {}, paths.get(edited, keys[:depth])
        if not isinstance(now, dict) or any(now.get(k) != was.get(k) for k in ("kind", "dist")):
            return keys[:depth]
    return keys


def _changes(old: Any, new: Any, keys: Keys = ()) -> Iterator[tuple[Keys, Any, Any]]:
    sides = old, new
    has_keys = any(isinstance(side, dict) and side and "dist" not in side for side in sides)
    if has_keys and keys[:1] == ("rivals",) and len(keys) != 2:  # one by one
        old, new = ({} if side is None else side for side in sides)
    if isinstance(old, dict) and isinstance(new, dict) and old.get("dist") == new.get("dist"):
        for name in old | new:
            yield from _changes(old.get(name), new.get(name), (*keys, name))
    elif old != new:
        yield keys, old, new


def _brief(value: Any) -> str:
    if isinstance(value, dict) and "dist" not in value:
        return f"{value['count']:,} × {value['kind']}" if "kind" in value else "on"
    text = as_text(value)
    return text if len(text) <= 100 else text[:99] + "…"


def _in_form(trait: Setting, written: Any, form: str) -> Any:
    try:
        setting = trait.parse(written)
    except InputError:
        setting = trait.default
    low, centre, high = np.broadcast_to(realise(setting, np.array([0.16, 0.5, 0.84])), 3)
    if trait.whole:
        return int(centre) if form == NUMBER else [int(centre)]
    spread = (high - low) / 2 or abs(centre) / 10 or 0.1
    centre, spread = float(f"{centre:.3g}"), float(f"{spread:.2g}")
    low, high = (float(f"{end:.3g}") for end in (centre - spread, centre + spread))
    low, high = low if low > trait.low else max(trait.low, centre / 2), min(high, trait.high)
    median, share = centre if centre > 0 else spread, min(max(centre, 0.05), 0.95)
    size = max(share * (1 - share) / spread**2 - 1, 2)
    forms: dict[str, dict[str, float]] = {
        "uniform": {"low": low, "high": high},
        "normal": {"mean": centre, "sd": spread},
        "lognormal": {"median": median, "sigma": float(f"{spread / median:.2g}")},
        "beta": {"a": round(size * share, 1), "b": round(size * (1 - share), 1)},
    }
    if form not in forms:
        return centre if form == NUMBER else [low, centre, high]
    return {"dist": form, **forms[form]}
