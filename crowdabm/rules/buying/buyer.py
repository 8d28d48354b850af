"""Buyers: how many sheets each task gets, wave by wave."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from crowdabm.rules.arrays import Floats, Ints, Values
from crowdabm.rules.plugin import Plugin
from crowdabm.rules.registry import Registry
from crowdabm.rules.sheets import Sheets

BUYERS: Registry[type[Buyer]] = Registry("buyer")


@dataclass
class Purchase:
    """What has been bought so far for a round's tasks. It holds no truth but the gold's."""

    wave: int
    """Waves that are in."""
    bought: Ints
    """Each task's number of sheets."""
    most: int
    """No task gets more: `buying.most`, `task.workers`, or every active worker."""
    needed: Values
    """What the standard buyer orders now."""
    _waves: Sequence[Sheets]
    _confidence: Callable[[Purchase], Floats]

    @cached_property
    def sheets(self) -> Sheets | None:
        """None before the first wave."""
        return Sheets.joined(self._waves) if self.wave else None

    @cached_property
    def confidence(self) -> Floats:
        """Each task's chance that the rule in use has its class right; 0 before any wave."""
        return self._confidence(self) if self.wave else np.zeros(len(self.bought))


class Buyer(Plugin):
    """Subclass with `name="..."` and write `buy`. One instance serves a whole run."""

    registry = BUYERS

    def buy(self, purchase: Purchase) -> Values:
        """How many more sheets each task gets, or one number for all. None or 0 ends the buying."""
        raise NotImplementedError


class Standard(Buyer, name="standard"):
    """With [buying], sheets until a task is sure enough; otherwise all of them at once."""

    def buy(self, purchase: Purchase) -> Values:
        return purchase.needed
