"""What workers settle on before a round, given their traits and the terms of pay."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from crowdabm.rules.arrays import Floats, Ints

if TYPE_CHECKING:
    from crowdabm.market.crowd import Crowd

FIXED = ("fixed_threshold", "has_fixed_threshold")
"""The columns of thresholds that were set by hand."""
CHUNK = 2**15
"""Workers who choose at once, which bounds the memory."""


class Choices:
    """Made again, for the rows concerned, only after something that they depend on has changed."""

    def __init__(self, crowd: "Crowd") -> None:
        self._crowd = crowd
        self._thresholds = np.empty((1, 0))
        self._stale: set[int] | None = None  # None is every row

    @property
    def thresholds(self) -> Floats:
        """(options, rows): the confidence above which a worker takes each option."""
        self.make()
        return self._thresholds

    @property
    def efforts(self) -> Floats:
        """A column of the crowd, with room to spare."""
        self.make()
        return self._crowd.columns["effort"]

    def forget(self, rows: Iterable[int] | None = None) -> None:
        if rows is None:
            self._stale = None
        elif self._stale is not None:
            self._stale.update(rows)

    def make(self) -> None:
        crowd = self._crowd
        if self._stale is None:
            options = len(crowd.model.requester.stakes)
            self._thresholds = np.empty((options, len(crowd.state("effort"))))
            self._choose(np.arange(len(crowd)))
        elif self._stale:
            self._choose(np.fromiter(self._stale, int))

    def _choose(self, rows: Ints) -> None:
        crowd = self._crowd
        for cls, members in crowd.by_class(rows):
            for start in range(0, len(members), CHUNK):
                chunk = members[start : start + CHUNK]
                many = crowd.stand_in(cls, chunk)
                thresholds = many._weigh_options(crowd.model.requester.stakes)
                if FIXED[0] in crowd.columns:
                    fixed, is_fixed = (crowd.columns[name][chunk] for name in FIXED)
                    first = np.where(is_fixed, fixed, thresholds[0])
                    thresholds = np.vstack([first, np.maximum(thresholds[1:], first)])
                self._thresholds[:, chunk] = thresholds
                crowd.columns["effort"][chunk] = many._choose_effort(thresholds)
        self._stale = set()
