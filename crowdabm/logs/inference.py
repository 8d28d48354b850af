"""The market's `reputation`, applied to a log: labels, and their chances."""

from typing import NamedTuple

import numpy as np

from crowdabm.logs.log import Log
from crowdabm.logs.names import BLANK
from crowdabm.logs.verdicts import Part, Verdicts, choose, parts
from crowdabm.rules.arrays import Bools, Floats, Ints, kernel
from crowdabm.rules.fusion.dawid_skene import fitting
from crowdabm.rules.fusion.dawid_skene.answers import CLOSE, UNKNOWN, Answers, Beliefs, shortlist
from crowdabm.rules.fusion.dawid_skene.fitting import Fit
from crowdabm.rules.fusion.dawid_skene.hedge import Hedge
from crowdabm.rules.fusion.dawid_skene.posterior import Model, judge
from crowdabm.rules.fusion.dawid_skene.records import ANSWERS

FEWEST_GOLD = 30
"""With fewer gold labels, probabilities count as unchecked."""
RESOLUTION, MOST_BLUR = 8.0, 1.0
"""A log of n answers cannot tell labels apart whose log-odds are within `RESOLUTION` / √n."""
VOTE_TRUST = 0.25
"""Where the plain vote decided, this share of the lead that it gave is believed."""


class Pick(NamedTuple):
    """Each item's label, before any hedge."""

    label: Ints
    tie: Bools
    log_odds: Floats
    slot: Ints


class Inference:
    def __init__(self, log: Log) -> None:
        self.log, self.verdicts = log, Verdicts.from_gold(log)
        self.checked = np.zeros(len(log.gold), bool)
        """By item: whether its probability rests on enough gold."""
        self.on_gold = np.zeros(0, bool)
        """Whether each gold item would have got the right label from its answers alone."""
        self.options = np.full(len(log.gold), log.options)
        """By item: the labels that it might have."""
        self.fits = [self._infer(part) for part in parts(log)]

    @property
    def assurance(self) -> str:
        """How far the probabilities can be trusted."""
        if not self.checked.any():
            return (
                "The probabilities are unchecked: a crowd can be wrong together, and they allow "
                f"only for what is usual. Checking them takes {FEWEST_GOLD} gold labels, and 200 "
                "drawn at random do it well."
            )
        rest = (self.verdicts.label[~self.checked] != BLANK).sum()
        return (
            f"The probabilities are checked against {len(self.on_gold):,} gold labels, of which "
            f"the answers alone got {self.on_gold.mean():.0%} right."
        ) + f" Unchecked, since their questions have too little gold: {rest:,}." * bool(rest)

    def _infer(self, part: Part) -> tuple[Part, Fit, Pick]:
        answers, fit = part.answers, fitting.infer(part.answers)
        choice = self._choose(part, fit.beliefs, answers.informs(), fit.model)
        hedge = Hedge.usual(fit.model.crowd.typical_herd, answers.labels)
        if (is_gold := answers.known != UNKNOWN).any():
            blind = self._choose_blind(part, fit, is_gold)
            right = blind.label == answers.known[is_gold]
            hedge = hedge.checked(blind.log_odds, right)
            self.checked[part.items] = len(right) >= FEWEST_GOLD
            self.on_gold = np.append(self.on_gold, right)
        self.options[part.items] = answers.labels
        part.enter(self.verdicts, choice.label, hedge.chance(choice.log_odds), choice.tie)
        return part, fit, choice

    def _choose_blind(self, part: Part, fit: Fit, is_gold: Bools) -> Pick:
        """Label the gold items as if their labels had not been known.

        Platforms show gold to every worker, so it is first cut to the answers of other items.
        """
        counts = np.diff(part.answers.start)
        usual = counts[~is_gold].mean() if not is_gold.all() else np.inf
        most = round(usual) if counts[is_gold].mean() > 1.25 * usual else counts.max()
        gold = part.answers.only(is_gold, int(most))
        answers = gold._replace(known=np.full_like(gold.known, UNKNOWN))
        beliefs, counted = shortlist(answers, fit.model.vote.usual), np.ones(len(gold.known), bool)
        sizes, hard = np.diff(beliefs.start), fit.beliefs.hard[fit.beliefs.start[:-1][is_gold]]
        beliefs.probability[:] = beliefs.label == gold.known.repeat(sizes)
        beliefs.hard[:] = beliefs.probability * hard.repeat(sizes)
        as_counted = beliefs.copy()
        judge(answers, beliefs, counted, fit.model)
        part = part._replace(answers=answers, items=part.items[is_gold])
        return self._choose(part, beliefs, counted, fit.model, as_counted)

    def _choose(
        self,
        part: Part,
        beliefs: Beliefs,
        counted: Bools,
        model: Model,
        held: Beliefs | None = None,
    ) -> Pick:
        """The vote's prior picks the label, but its odds are those of the answers alone.

        `held` are the beliefs that were counted into the model, if they are not `beliefs`.
        """
        answers, level, plain = part.answers, beliefs.copy(), (held or beliefs).copy()
        blur = min(RESOLUTION / np.sqrt(model.crowd.records[:, ANSWERS].sum() + 1), MOST_BLUR)
        is_blurred = _level(answers, level, np.exp(-blur))
        slot, tie = choose(self.log, part, level)
        judge(answers, plain, counted, model._replace(vote=model.vote._replace(weight=0.0)))
        with_vote, alone = (_log_odds(each, slot, answers.labels) for each in (level, plain))
        log_odds = np.maximum(alone, np.minimum(with_vote, VOTE_TRUST * with_vote))
        return Pick(beliefs.label[slot], tie, np.where(is_blurred, with_vote, log_odds), slot)


@kernel
def _level(answers: Answers, beliefs: Beliefs, close: float) -> Bools:
    """Even out labels that are `close` to the likeliest, but for a hair's lead for the most votes.

    Returns the items that had such labels.
    """
    votes, found = np.zeros(answers.labels), np.zeros(len(answers.known), np.bool_)
    for item in range(len(answers.known)):
        first, last = beliefs.start[item], beliefs.start[item + 1]
        least, total, rivals = 0.0, 0.0, 0
        for slot in range(first, last):
            least = max(least, beliefs.probability[slot] * close)
        for slot in range(first, last):
            if beliefs.probability[slot] >= least:
                total, rivals = total + beliefs.probability[slot], rivals + 1
        if rivals > 1:
            found[item], given = True, answers.label[answers.start[item] : answers.start[item + 1]]
            for label in given:
                votes[label] += 1
            for slot in range(first, last):
                if beliefs.probability[slot] >= least:
                    lead = 4 * CLOSE * votes[beliefs.label[slot]]
                    beliefs.probability[slot] = total / rivals * (1 + lead)
            for label in given:
                votes[label] = 0
    return found


def _log_odds(beliefs: Beliefs, chosen: Ints, labels: int) -> Floats:
    """Summed from the other labels, since a belief near 1 has lost its last digits."""
    rest = beliefs.probability.astype(float)
    own, rest[chosen] = rest[chosen], 0.0
    unlisted = (1 - own) * (np.diff(beliefs.start) < labels)
    others = np.maximum(np.add.reduceat(rest, beliefs.start[:-1]), unlisted)
    return np.log((own + 1e-30) / (others + 1e-30))
