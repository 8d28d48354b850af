"""[rivals.<name>]: each holds only the keys in which it differs from the main requester."""

from collections.abc import Mapping
from typing import Any

from crowdabm.errors import InputError, nearest, visible
from crowdabm.scenario import paths
from crowdabm.scenario.table import BadKey, is_on

MAIN = "main"
MOST_RIVALS = 200
OWN_TABLES = (
    *("task", "payment", "requester", "buying", "tuning"),
    *("questions", "gold_pool", "bans", "deadline"),
)
"""Those that a requester has to itself."""
SHARED = "seed", "rounds", "crowd", "labour", "effort", "schedule"


def tidied(rivals: Any) -> dict[str, dict[str, Any]] | None:
    """Nested tables with keys in lower case. A rival that is `true` is like the main one."""
    if not isinstance(rivals, Mapping | None):
        raise ValueError("should be a table for each rival, as in [rivals.acme]")
    given = {str(name): own for name, own in (rivals or {}).items() if is_on(own)}
    if len(given) > MOST_RIVALS:
        raise ValueError(f"has {len(given):,}; the limit is {MOST_RIVALS}")
    taken = {MAIN, "dist"}
    for name in given:
        if not name.strip() or visible(name) != name or "." in name:
            raise ValueError(f"a rival's name must be visible text without a dot, not {name!r}")
        if name.lower() in taken:
            raise BadKey(name, "that name is taken")
        if name.lower() in OWN_TABLES:
            raise BadKey(name, f"a rival's name comes first, as in rivals.acme.{name}")
        taken.add(name.lower())
    return {name: _own_keys(name, own) for name, own in given.items()} or None


def own_key(path: str) -> str:
    """A dotted key without its rival's name, if it has one."""
    first, _, rest = path.partition(".")
    return rest.partition(".")[2] if first.lower() == "rivals" else path


def _own_keys(name: str, own: Any) -> dict[str, Any]:
    if own is not True and not isinstance(own, Mapping):
        raise BadKey(name, f"should be a table, not {own!r:.60}")
    tables: dict[str, Any] = {}
    for path, value in paths.storable({} if own is True else own).items():
        keys = path.strip().lower().split(".")
        if keys[0] in SHARED:
            raise BadKey(f"{name}.{path}", "is the whole market's, so no rival has its own")
        if keys[0] not in OWN_TABLES:
            hint = nearest(keys[0], OWN_TABLES, prefix=f"rivals.{name}.")
            raise BadKey(f"{name}.{path}", f"is not in a table that a rival has; {hint}")
        if paths.get(tables, keys) is not None:
            raise BadKey(f"{name}.{path}", "given twice")
        try:
            paths.assign(tables, keys, {} if value is True and len(keys) == 1 else value)
        except InputError as error:
            raise BadKey(name, str(error)) from None
    return tables
