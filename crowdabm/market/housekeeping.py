"""Keeps discarded models from piling up in a loop of runs.

A Mesa model refers to itself, so only the cycle collector frees it. That counts objects, not
bytes, and would leave hundreds of models and their arrays waiting.
"""

import gc
import weakref

from crowdabm.scenario.schema import Scenario

SLACK = 16_000_000
"""Bytes that may wait for collection."""

_held, _limit = 0, SLACK


def track(model: object, scenario: Scenario) -> None:
    """Count a new model's rough size, first collecting if too much may be garbage."""
    global _limit
    if _held > _limit:
        gc.collect(1)  # the young, which takes a hundredth as long
    if _held > _limit:
        gc.collect()
        _limit = 3 * _held + SLACK
    sheets = scenario.sheets(scenario.population)
    size = sheets * (12 + 2 * scenario.task.length) + 200 * scenario.population
    size *= 1 + len(scenario.rivals or ())
    _add(size)
    weakref.finalize(model, _add, -size)


def _add(size: int) -> None:
    global _held
    _held += size
