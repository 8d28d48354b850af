"""One question's weighted vote, as a sum of independent terms."""

import math
from typing import NamedTuple, Self

import numpy as np

from crowdabm.rules.arrays import Floats

NEGLIGIBLE = 1e-13
ROUNDING = 1e-10
"""Added to every bound, for the arithmetic and for what was negligible."""

Chance = tuple[float, float]
"""A probability, and a bound on its error."""


class Vote(NamedTuple):
    """Each honest worker adds +size (right), -size (wrong) or nothing. Each guesser adds ±guess."""

    honest: int
    sizes: Floats
    """Distinct and falling, from 1."""
    right: Floats
    wrong: Floats
    guessers: int
    guess: int
    """Which of the sizes is the guessers'."""

    @classmethod
    def of(
        cls, honest: int, guessers: int, weights: list[float], shares: list[float], accuracy: float
    ) -> Self:
        """Honest workers use each weight with its share of chance. Guessers use the last."""
        guess = abs(weights[-1]) if guessers else 0.0
        chances = {guess: np.zeros(2)} if guess else {}
        for weight, share in zip(weights, shares, strict=True):
            if weight and share * honest > NEGLIGIBLE:
                right = accuracy if weight > 0 else 1 - accuracy
                sums = chances.setdefault(abs(weight), np.zeros(2))
                sums += share * right, share * (1 - right)
        sizes = sorted(chances, reverse=True) or [1.0]
        rights, wrongs = np.array([chances.get(size, (0.0, 0.0)) for size in sizes]).T.copy()
        guessers, place = (guessers, sizes.index(guess)) if guess else (0, 0)
        scaled = (np.array(sizes) / sizes[0]).clip(min=1e-300)
        return cls(honest, scaled, rights, wrongs, guessers, place)

    @property
    def voters(self) -> int:
        """The most who answer, but for a negligible chance."""
        return self.most_answers(float((self.right + self.wrong).sum())) + self.guessers

    def most_answers(self, share: float) -> int:
        """Likewise, the most honest workers who do what each does with a chance of `share`."""
        expected = self.honest * share
        return min(self.honest, int(expected + 9 * math.sqrt(expected) + 20))

    def moments(self) -> tuple[float, float]:
        """The total's mean and standard deviation."""
        mean = self.sizes @ (self.right - self.wrong)
        variance = max(float(self.sizes**2 @ (self.right + self.wrong) - mean**2), 0.0)
        noise = self.guessers * self.sizes[self.guess] ** 2
        return float(self.honest * mean), math.sqrt(self.honest * variance + noise)
