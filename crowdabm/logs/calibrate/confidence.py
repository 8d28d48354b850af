"""How sure the log's workers said they were, when right and when wrong."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from crowdabm.logs.calibrate.crowd_fit import CrowdFit
from crowdabm.logs.calibrate.evidence import FEWEST_ANSWERS, MarkedLog
from crowdabm.rules.arrays import Floats

USUAL_LEVELS = 10
MOST_LEVELS = 100
BANDS = 4
"""Equal stretches of difficulty, from 0 to 2."""
BAND_WEIGHT = 20.0
"""The whole log's confidence is worth this many of a band's answers."""


@dataclass(frozen=True)
class StatedConfidence:
    levels: int
    reading: str
    """How the log's numbers were taken."""
    values: Floats
    in_log: Floats
    """(wrong or right, values): shares of the answers."""
    by_band: Floats
    """(wrong or right, bands, values): shares of the market's answers."""

    @property
    def excess(self) -> float:
        """Mean stated confidence less mean accuracy."""
        return float(self.in_log.sum(axis=0) @ self.values - self.in_log[1].sum())

    def above(self, cut_offs: Floats) -> pd.DataFrame:
        """The share of the answers that are surer than each cut-off, and their accuracy."""
        kept, columns = self.values[:, None] > cut_offs, {}
        for source, shares in {"log": self.in_log, "market": self.by_band.sum(axis=1)}.items():
            wrong, right = shares @ kept
            columns[source, "answered"] = wrong + right
            columns[source, "accuracy"] = right / np.where(wrong + right, wrong + right, np.nan)
        return pd.DataFrame(columns, cut_offs)


def fit(evidence: MarkedLog, crowd: CrowdFit) -> StatedConfidence | None:
    """None where the log's confidence is missing or cannot be read."""
    if (stated := evidence.log.confidence) is None:
        return None
    given = (evidence.marks != 0) & ~np.isnan(stated)
    codes, distinct = pd.factorize(stated[given], sort=True)
    scale, marked = _as_chances(distinct) if len(distinct) > 1 else None, evidence.marked[given]
    if scale is None or marked.sum() < FEWEST_ANSWERS:
        return None
    chances, levels, reading = scale
    if len(chances) > MOST_LEVELS + 1:
        chances = np.ceil(chances * MOST_LEVELS - 1e-9) / MOST_LEVELS
    values, code = np.unique(chances.round(6)[codes[marked]], return_inverse=True)
    right, question = evidence.marks[given][marked] > 0, evidence.log.item[given][marked]

    difficulty, weights = crowd.questions
    band = (difficulty * BANDS / 2).astype(int).clip(max=BANDS - 1)
    hits = crowd.share_right(difficulty)
    sizes = np.array([np.bincount(band, weights * x, BANDS) for x in (1 - hits, hits)]) + 1e-9

    # The answers whose company did worst are taken for those to the hardest questions.
    others_wrong, _, others_right = evidence.by_question[:, question]
    hardness = (others_wrong - ~right + 0.5) / (others_wrong + others_right)
    ranks = pd.Series(hardness).rank(pct=True).to_numpy()
    counts = np.zeros((2, BANDS, len(values)))
    seems = sizes.sum(0).cumsum().searchsorted(ranks).clip(max=BANDS - 1)
    np.add.at(counts, (right.view(np.int8), seems, code), 1)

    overall = counts.sum(axis=1, keepdims=True) + 1e-9
    overall /= overall.sum(axis=2, keepdims=True)
    table = counts + BAND_WEIGHT * overall
    for _ in range(30):  # so that over all of the market's questions, it is as in the log
        table *= overall / table.sum(axis=1, keepdims=True)
        table *= sizes[..., None] / table.sum(axis=2, keepdims=True)
    return StatedConfidence(levels, reading, values, counts.sum(axis=1) / len(code), table)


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
