"""Runs of one scenario on fresh crowds: their seeds, their figures, and how many to make."""

import math
from itertools import compress
from typing import Any

from crowdabm.market.engine.overrides import overrides_of
from crowdabm.results.intervals import is_per_task
from crowdabm.rules import draws
from crowdabm.scenario.groups import WORKER_KINDS
from crowdabm.scenario.limits import stretches
from crowdabm.scenario.schema import Scenario

USUAL, FEWEST, MOST = 20, 5, 100_000
WORK = 2 * 10**9
"""The responses that the default number of replicates may take in all."""
ROUND, WORKER, PER_AGENT = 100_000, 200, 200
"""What a round's fixed cost, drawing a worker, and a response that is not batched count as."""


def seed_of(scenario_seed: int, replicate: int) -> int:
    """At most 15 digits, which a spreadsheet keeps."""
    return (int(draws.key(scenario_seed, "replicates")) >> 16) + replicate


def usual_count(scenario: Scenario) -> int:
    """By the size of the job. Too few for a sound interval become 1."""
    work = WORKER * scenario.population
    for rounds, stage, _, workers, _ in stretches(scenario.stages()):
        is_slow = any(overrides_of(WORKER_KINDS[g.kind]).per_agent for g in stage.crowd.values())
        for own in (stage, *stage.of_rivals().values()):
            responses = own.sheets(workers) * own.task.length
            work += rounds * (ROUND + workers + responses * (PER_AGENT if is_slow else 1))
    return min(WORK // work, USUAL) if work * FEWEST <= WORK else 1


def means(logged: dict[str, list[float]], warmup: int = 0) -> dict[str, Any]:
    """Each figure's mean over the rounds after the warm-up in which it is known."""
    found = {}
    for name, values in logged.items():
        values = values[warmup:]
        weights = logged["tasks"][warmup:] if is_per_task(name) else [1] * len(values)
        if math.isnan(sum(values)):
            known = [not math.isnan(value) for value in values]
            values, weights = [*compress(values, known)], [*compress(weights, known)]
        total = sum(weights)
        found[name] = math.sumprod(values, weights) / total if total else math.nan
    found.pop("round", None)
    return found
