"""Changes by dotted path, made to a scenario's plain tables before they are validated again."""

from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any

from crowdabm.errors import InputError, nearest
from crowdabm.scenario import paths
from crowdabm.scenario.groups import WORKER_KINDS, Group
from crowdabm.scenario.plugin_table import PluginTable
from crowdabm.scenario.table import Table, is_on


def edited(scenario: Table, changes: Mapping[str, Any]) -> dict[str, Any]:
    """Tables change before the keys in them, and a group's kind before its traits.

    A part that is off comes on with its defaults written out, so that a path can reach them.
    """
    settings = as_given(scenario)
    edits = [(_keys(settings, path), value) for path, value in changes.items()]
    _check_rivals(settings.get("rivals", {}), [edit for edit in edits if edit[0][0] == "rivals"])
    for keys, value in sorted(edits, key=lambda edit: (len(edit[0]), edit[0][-1] != "kind")):
        part = scenario.optional_subtable(keys[0].lower())
        switches_on = value is True or (isinstance(value, Mapping) and not value)
        if part and (switches_on or len(keys) > 1):
            settings.setdefault(keys[0], paths.plain(part()))
            if len(keys) == 1:
                continue
        elif keys[0] == "crowd" and len(keys) > 2 and isinstance(settings["crowd"], dict):
            _prepare_group(settings["crowd"], keys, value)
        elif keys[0] == "rivals" and value is True and len(keys) in (2, 3):
            value = paths.get(settings, keys) or {}  # switches on a rival, or a part of one
        elif keys[0] == "rivals" and len(keys) > 3 and paths.get(settings, keys[:3]) is False:
            paths.assign(settings, keys[:3], {})
        paths.assign(settings, keys, paths.plain(value))
    return settings


def as_given(scenario: Table) -> dict[str, Any]:
    """The plain tables, less a seed that nobody gave and plugins' settings at their defaults."""
    settings = paths.plain(scenario)
    if "seed" not in scenario.model_fields_set:
        del settings["seed"]
    for key, table in scenario:
        if isinstance(table, PluginTable) and table.plugin_settings:
            for name, _ in table.defaults.items() & table.plugin_settings.items():
                del settings[key][name]
    return settings


def _keys(settings: dict[str, Any], path: str) -> list[str]:
    """Of a rival's, only its name keeps its case."""
    keys = paths.split(settings, path)
    is_rivals = keys[0].lower() == "rivals"
    return ["rivals", *keys[1:2], *map(str.lower, keys[2:])] if is_rivals else keys


def _check_rivals(rivals: dict[str, Any], edits: list[tuple[list[str], Any]]) -> None:
    """A new name adds a rival, but one that is nearly another's must be added by itself."""
    known = {name.lower() for name in rivals}
    added = {keys[1].lower() for keys, value in edits if len(keys) == 2 and is_on(value)}
    for name in (keys[1] for keys, _ in edits if len(keys) > 1):
        if name.lower() not in known | added and get_close_matches(name.lower(), known, cutoff=0.7):
            hint = nearest(name, rivals, prefix="rivals.")
            raise InputError(f"rivals.{name}: unknown rival (set it to true to add it); {hint}")


def _prepare_group(crowd: dict[str, Any], keys: list[str], value: Any) -> None:
    """Only a `kind` may open a new group. A new kind keeps only traits that were set, if it can."""
    name = keys[1]
    if keys[2].lower() == "kind":
        old, new = crowd.get(name, {}), _usual(value)
        usual = _usual(old.get("kind"))
        crowd[name] = new | {
            key: setting
            for key, setting in old.items()
            if key in Group.model_fields or (key in new and setting != usual.get(key))
        }
    elif name not in crowd:
        hint = nearest(name, crowd, prefix="crowd.")
        raise InputError(f"crowd.{name}: unknown group (give its kind to add it); {hint}")


def _usual(kind: Any) -> dict[str, Any]:
    """A group of this kind at its defaults. Validation reports a kind that is unknown."""
    is_known = str(kind).strip().lower() in WORKER_KINDS
    return Group(kind=kind).model_dump(mode="json") if is_known else {}
