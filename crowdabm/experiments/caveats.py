"""Why a factor of an experiment may not do what its author expects."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import pandas as pd

from crowdabm.results.notes import BORROWED, borrows_sheets
from crowdabm.scenario import idle_keys, paths, toml
from crowdabm.scenario.rivals import OWN_TABLES
from crowdabm.scenario.schema import Scenario


def idle_factors(settings: dict[str, Any], keys: list[str]) -> Iterator[tuple[str, str]]:
    for idle, why in idle_keys.idle_keys(settings).items() if keys else ():
        yield from ((key, why) for key in keys if _is_within(key, idle))


def every(scenario: Scenario, cells: Sequence[Any], study: Any, is_about_money: bool) -> list[str]:
    """Someone who is after money need not be told that a key moves only that."""
    settings, explained = scenario.to_dict(), {key for cell in cells for key, _ in cell.idle}
    found = [
        *_of_factors(settings, study.factors, cells),
        *_of_runs(study.runs, study.factors, study.metrics, explained),
        *_of_fixed_keys(scenario, study.factors, cells),
    ]
    if "sure" in study.metrics or "requester.buyer" in study.factors or borrows_sheets(settings):
        found += [BORROWED] * any(map(borrows_sheets, _some(scenario, cells)))
    if "backlog" in study.runs and (late := (study.runs["backlog"] > study.runs["tasks"]).sum()):
        found.append(
            f"In {late:,} of {len(study.runs):,} runs, more than a round's work stood waiting. If "
            "that backlog can only grow, the delay depends on the run's length."
        )
    return [remark for remark in found if not (is_about_money and idle_keys.MONEY in remark)]


def _some(scenario: Scenario, cells: Sequence[Any]) -> Iterator[dict[str, Any]]:
    """The settings of a spread of the cells."""
    return (
        cell._replace(scale=None).applied_to(scenario).to_dict()
        for cell in cells[:: len(cells) // 50 + 1]
    )


def _of_fixed_keys(scenario: Scenario, keys: list[str], cells: Sequence[Any]) -> list[str]:
    """Those that are set, and idle in a spread of the cells."""
    found = idle_keys.remarks(scenario.to_dict())
    found = [text for text in found if not any(_is_within(key, text.split()[0]) for key in keys)]
    for settings in _some(scenario, cells) if found else ():
        there = idle_keys.remarks(settings)
        found = [text for text in found if text in there]
    return found


def _of_factors(settings: dict[str, Any], keys: list[str], cells: Sequence[Any]) -> Iterator[str]:
    idle = Counter(pair for cell in cells for pair in cell.idle)
    for (key, why), count in sorted(idle.items()):
        some = f"In {count:,} of the {len(cells):,} cells, " * (count < len(cells))
        yield f"{some}{key} {why}."
    for key in keys:
        before = paths.get(settings, paths.split(settings, key))
        is_spread = key.startswith("crowd.") and isinstance(before, list)
        is_spread |= isinstance(before, dict) and "dist" in before
        if is_spread and any(isinstance(cell.changes.get(key), int | float) for cell in cells):
            centre = next(
                (name for name in ("median", "mean", "high", "a") if name in before), None
            )
            yield (
                f"{key} was {toml.format_value(before):.100}, and each level replaces that with "
                "one value for all." + f" To keep a spread, vary {key}.{centre}." * bool(centre)
            )
        for round, changes in settings.get("schedule", {}).items():
            is_reset = any(_is_within(key, other) or _is_within(other, key) for other in changes)
            if is_reset and 1 < int(round) <= settings["rounds"]:
                yield f"The schedule replaces {key} from round {round} on, whatever its level."
                break
        rivals = settings.get("rivals", {}).items()
        if heirs := [
            n for n, own in rivals if _takes(own, key) and f"rivals.{n}.{key}" not in keys
        ]:
            yield (
                f"{key} moves for the rivals too ({', '.join(heirs):.100}), which take it from the "
                f"main requester. To hold one still, set rivals.{heirs[0]}.{key}."
            )
        if key.lower() == "payment.threshold" and "tuning" in settings:
            yield f"The tuner replaces {key} after the first round, whatever its level."


def _of_runs(
    runs: pd.DataFrame, keys: list[str], metrics: list[str], explained: Iterable[str]
) -> Iterator[str]:
    """On the factors whose levels gave the very same figures, wherever that can be seen."""
    runs = runs[runs["error"].isna()]
    if not (metrics and keys) or len(keys) > 10:
        return
    figures = pd.util.hash_pandas_object(runs[metrics], index=False)
    for key in (key for key in keys if key not in explained):
        rest = [runs[other] for other in (*keys, "replicate") if other != key]
        groups = figures.groupby(rest, dropna=False, sort=False)
        if groups.ngroups < len(runs) and groups.nunique().max() == 1:
            yield f"{key} changed no figure: nothing in this market responds to these levels."


def _takes(rival: dict[str, Any], key: str) -> bool:
    """Whether a rival has this key from the main requester."""
    keys = key.lower().split(".")
    return (
        keys[0] in OWN_TABLES and rival.get(keys[0]) is not False and paths.get(rival, keys) is None
    )


def _is_within(key: str, table: str) -> bool:
    return f"{key.lower()}.".startswith(f"{table.lower()}.")
