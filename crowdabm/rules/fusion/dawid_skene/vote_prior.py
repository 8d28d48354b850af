"""The plain vote as a prior, for what agreement cannot settle.

Answers alone cannot tell a common label from a shared lean, nor which of two camps is right.
"""

import numpy as np

from crowdabm.rules.arrays import Floats, Values
from crowdabm.rules.fusion.dawid_skene.posterior import Labels, Model, VotePrior
from crowdabm.rules.fusion.dawid_skene.records import ANSWERS, RIGHT, Standing

WEIGHT = 3.0
"""A label with all of the vote starts this far ahead in log-odds."""
HEAD_START, WEANING = 50.0, 14
"""With kinds, the vote weighs this much more at first, and no more after so many sweeps. The kinds
thus form before any camp of workers can pass its shared error off as the truth."""
PLAIN_DEPTH, DEPTH = (2, 4), (6, 9)
"""The answers an item between which a shared lean comes to show: without kinds, and with them."""
MOST_SHOWN = 0.7
"""Some of the vote's pull is kept, or a weak crowd's labels would drift to the rarer one."""
MOST_LEAN, STRANGER = 0.7, 10
"""Workers with fewer answers than `STRANGER` hardly show their lean. If all are such, a label that
is given this much more or less than the others, in log-odds, is taken to be as common as they."""


class NoVote:
    def model(self, crowd: Standing, labels: Labels, sweep: int = WEANING) -> Model:
        return Model(crowd, labels, VotePrior(0.0, labels.within, labels.within, labels.within))

    def beyond_lean(self, shares: Floats) -> Floats:
        return shares / shares.sum()


class PlainVote:
    def __init__(self, answers: Floats, usual: Floats, items: int) -> None:
        """`answers` counts each worker's, and `usual` is each label's share of them all."""
        self._lean = MOST_LEAN * float(answers @ (STRANGER / (STRANGER + answers)) / answers.sum())
        depth = answers.sum() / items
        is_common = np.interp(usual * min(8, items / 10), (1, 2), (0, 1))
        self._shown_plainly = np.interp(depth, PLAIN_DEPTH, (0, MOST_SHOWN))
        self._shown = np.interp(depth, DEPTH, (0, 1)) * is_common
        self._usual = self.beyond_lean(usual[:, None]).ravel()

    def model(self, crowd: Standing, labels: Labels, sweep: int = WEANING) -> Model:
        """As far as the log can show a lean, yes and no are only held to their usual support."""
        say, weight = _say(crowd, labels), WEIGHT
        shown: Values = self._shown_plainly
        if labels.has_kinds:
            weight, shown = weight + HEAD_START * max(1 - sweep / WEANING, 0) ** 3, self._shown
        # Of several labels, or among kinds, a rare one that is let off gathers the hard items.
        par = np.zeros(len(self._usual))
        if len(par) == 2:
            right, seen = say @ labels.marks(RIGHT), labels.marks(ANSWERS).sum(axis=0)
            support = ((right + crowd.mean) / (seen + 1))[labels.column]
            par = shown * (support - support @ self._usual)
        return Model(crowd, labels, VotePrior(weight, say, self._usual, par))

    def beyond_lean(self, shares: Floats) -> Floats:
        """Shares by label and kind, as even across the labels as a lean could make them."""
        logs = np.log(shares.sum(axis=1, keepdims=True))
        evened = shares * np.exp(-(logs - logs.mean()).clip(-self._lean, self._lean))
        return evened / evened.sum()


def _say(crowd: Standing, labels: Labels) -> Floats:
    """A whole vote for workers as skilled as the mean answer's author, and none for guessers."""
    common = np.bincount(labels.column, labels.prior.sum(axis=1) * labels.within)
    luck, answers = labels.habits @ common / labels.habit_totals, crowd.records[:, ANSWERS] + 1e-9
    skill = (crowd.accuracy - luck) / (1 - luck)
    return (skill / max(float(skill @ answers / answers.sum()), 1e-3)).clip(0, 1) / crowd.herd
