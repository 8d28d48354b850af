"""How far stated confidence is from the chance of being right."""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import pandas as pd
from scipy.optimize import minimize

from crowdabm.logs.calibrate.evidence import FEWEST_ANSWERS, MarkedLog
from crowdabm.logs.calibrate.fitting import CrowdFit
from crowdabm.rules.arrays import Floats, Ints

USUAL_LEVELS = 10
MOST_LEVELS = 100
MOST_EDGES = 20


@dataclass(frozen=True)
class Miscalibration:
    levels: int
    reading: str
    """How the log's numbers were taken."""
    edges: Floats
    """Between bands of stated confidence."""
    stated: pd.DataFrame
    """For each band: its `share` of the answers, their mean `confidence` and their `accuracy`."""
    excess: float
    """Mean stated confidence less mean accuracy."""
    overconfidence: float = 0.0
    noise: float = 0.0

    def in_market(self, fit: CrowdFit) -> tuple[Floats, Floats]:
        """For each band: its share of the market's answers, and the share that is also right."""
        lead = np.outer(fit.accuracy.values - 0.5, 1 - fit.questions.values)
        felt = np.outer(fit.accuracy.values - 0.5, abs(1 - fit.questions.values)).ravel() + 0.5
        weights = np.outer(fit.accuracy.weights, fit.questions.weights).ravel()
        width = np.hypot(self.noise * np.sqrt(12), 0.02)  # which blurs the steps of the grids
        below = ((self.edges[:, None] - felt - self.overconfidence) / width + 0.5).clip(0, 1)
        half = self.levels // 2 / self.levels
        claimed = ((self.edges - half) / (1 - half)).clip(0, 1)
        honest, spam = (np.diff(x, axis=0, prepend=0, append=1) for x in (below, claimed))
        trying = fit.answering[0] / fit.answering.sum()
        honest, spam = trying * honest * weights, (1 - trying) * spam
        return honest.sum(axis=1) + spam, honest @ (0.5 + lead.ravel()) + spam / 2


def miscalibration(evidence: MarkedLog, fit: CrowdFit) -> Miscalibration | None:
    """The overconfidence and noise at which the market states each confidence as the log does."""
    if evidence.log.confidence is None:
        return None
    given = (evidence.marks != 0) & ~np.isnan(evidence.log.confidence)
    marked = evidence.marked[given]
    codes, values = pd.factorize(evidence.log.confidence[given], sort=True)
    scale = _as_chances(values) if len(values) > 1 else None
    if scale is None or marked.sum() < FEWEST_ANSWERS:
        return None
    chances, levels, reading = scale
    right = marked & (evidence.marks[given] > 0)
    answers, scored, rights = (np.bincount(codes, x) for x in (None, marked, right))

    edges = _edges(chances, answers)
    band = edges.searchsorted(chances)
    count, sure, scored_in, right_in = (
        pd.Series(np.bincount(band, x, len(edges) + 1))
        for x in (answers, answers * chances, scored, rights)
    )
    stated = pd.DataFrame(
        {"share": count / count.sum(), "confidence": sure / count, "accuracy": right_in / scored_in}
    )
    excess = float((scored @ chances - rights.sum()) / scored.sum())
    found, seen = Miscalibration(levels, reading, edges, stated, excess), stated["share"].to_numpy()

    def trial(point: Floats) -> Miscalibration:
        return replace(found, overconfidence=float(point[0]), noise=float(point[1]))

    def miss(point: Floats) -> float:
        gaps = np.cumsum(trial(point).in_market(fit)[0] - seen)
        return float(gaps @ gaps + 1e-3 * point @ point)  # of equal fits, the mildest

    starts = np.array(list(product(np.linspace(-0.45, 0.45, 19), [0.02, 0.1, 0.3])))
    bounds = [(-0.5, 0.5), (0, 0.5)]
    return trial(minimize(miss, min(starts, key=miss), method="L-BFGS-B", bounds=bounds).x)


def _as_chances(values: Floats) -> tuple[Floats, int, str] | None:
    """The sorted values as chances of being right, the number of levels, and how they were read."""
    low, high = values[0], values[-1]
    if low < 0 or high > 100:
        return None
    if high <= USUAL_LEVELS and not (values % 1).any():
        first = min(int(low), 1)
        levels = int(high) + 1 - first
        reading = f"ratings from {first} to {high:g}, in equal steps from no chance to certainty"
        return (values - first + 0.5) / levels, levels, reading
    if 1 < high <= USUAL_LEVELS:
        return None
    chances, reading = (values, "probabilities") if high <= 1 else (values / 100, "percentages")
    for levels in range(2, MOST_LEVELS + 1):
        if len(values) <= levels and np.allclose(chances * levels % 1, 0.5, atol=1e-3):
            return chances, levels, reading
    return chances, USUAL_LEVELS, reading


def _edges(chances: Floats, answers: Ints) -> Floats:
    """Halfway between the values in use, and as far again beyond the outermost."""
    between = (chances[1:] + chances[:-1]) / 2
    outer = 2 * chances[[0, -1]] - between[[0, -1]]
    if len(between) > MOST_EDGES:
        steps = np.linspace(0, answers.sum(), MOST_EDGES + 1)[1:-1]
        between = between[answers.cumsum().searchsorted(steps).clip(max=len(between) - 1)]
    edges = np.unique(np.append(between, outer))
    return edges[(edges > 1e-4) & (edges < 1 - 1e-4)]
