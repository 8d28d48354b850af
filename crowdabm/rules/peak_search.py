"""A search for the best of many settings, by noisy trials, on a curve with several peaks."""

import numpy as np

from crowdabm.rules.arrays import Floats


class PeakSearch:
    """Upper confidence bounds under a Gaussian process, for a success rate over a 1-D grid.

    Rates are put on the arcsine scale, where a trial's variance is known. The kernel is rough
    (Ornstein-Uhlenbeck), since Pc jumps wherever a spammer changes type.
    """

    SPREAD, REACH, OPTIMISM = 0.2, 0.4, 2.0

    def __init__(self, grid: Floats) -> None:
        self.grid = grid
        self._mean = np.full(len(grid), np.pi / 2)
        distance = np.abs(grid[:, None] - grid)
        self._covariance = 1 + self.SPREAD**2 * np.exp(-distance / self.REACH)

    def observe(self, setting: float, successes: float, trials: int) -> None:
        at = np.abs(self.grid - setting).argmin()
        column = self._covariance[at].copy()
        gain = column / (column[at] + 1 / (4 * trials))
        self._mean += gain * (np.arcsin(np.sqrt(successes / trials)) - self._mean[at])
        self._covariance -= np.outer(gain, column)

    def most_promising(self) -> float:
        return self._highest(self.OPTIMISM)

    def best(self) -> float:
        """The highest cautious bound: a setting that was tried, not one that merely might do."""
        return self._highest(-1.0)

    def _highest(self, deviations: float) -> float:
        deviation = np.sqrt(self._covariance.diagonal().clip(min=0))
        return float(self.grid[(self._mean + deviations * deviation).argmax()])
