"""A vote's chance from its characteristic function."""

import math

import numpy as np

from crowdabm.rules.arrays import Values, kernel
from crowdabm.rules.theory.vote import NEGLIGIBLE, ROUNDING, Chance, Vote


def invert(vote: Vote, period: float, points: int, work: float) -> Chance:
    """Within a period of 0, a step is a ramp less a sawtooth, whose mean is a Fourier series.

    Vaaler's polynomial (Bull. AMS 12, 1985) differs from the sawtooth by at most a Fejér kernel,
    whose mean comes from the same terms. The error is 1 if `work` terms do not suffice.
    """
    angles = 2 * math.pi * vote.sizes / period
    even, odd = vote.right + vote.wrong, vote.right - vote.wrong
    waves = even, odd, np.exp(1j * angles), np.ones(len(angles), complex)
    drift = float(even @ angles)
    series, error = _vaaler(vote._replace(sizes=angles), waves, drift, points, int(work))
    return 0.5 + vote.moments()[0] / period + series, error + ROUNDING


@kernel
def _vaaler(vote: Vote, waves: Values, drift: float, points: int, work: int) -> Chance:
    """`drift` is the most that one worker's factor changes from one term to the next."""
    (honest, angles, _, _, guessers, guess), (even, odd, turns, phases) = vote, waves
    faint = NEGLIGIBLE ** (1 / honest)  # the factor below which a term is negligible
    series, fejer, term, leap = 0.0, 1.0, 1, 1
    for done in range(work):
        if term >= points:
            return series, fejer / (2 * points)
        real, imaginary = 1.0, 0.0
        for index in range(len(angles)):
            if leap == 1 and done % 64:
                phases[index] *= turns[index]
            else:
                phases[index] = np.exp(1j * (angles[index] * term))
            real += even[index] * (phases[index].real - 1)
            imaginary += odd[index] * phases[index].imag
        size, leap = math.sqrt(real * real + imaginary * imaginary), 1
        if size > faint:
            value = complex(real, imaginary) ** honest * phases[guess].real ** guessers
            along = term / points
            series += value.imag * ((1 - along) / math.tan(math.pi * along) + 1 / math.pi) / points
            fejer += 2 * (1 - along) * value.real
        elif faint - size > 8 * drift:  # a shorter leap costs more than it saves
            leap = int(min((faint - size) / drift, points))
        term += leap
    return 0.0, 1.0
