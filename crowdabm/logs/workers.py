"""What a log says of each worker."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import betaincinv, softmax, xlogy

from crowdabm.logs.inference import Inference
from crowdabm.logs.names import BLANK
from crowdabm.rules.arrays import Bools, Floats, Ints, kernel
from crowdabm.rules.fusion.dawid_skene.answers import UNKNOWN, Answers
from crowdabm.rules.fusion.dawid_skene.fitting import NO_ONE_ELSE, Fit
from crowdabm.rules.fusion.dawid_skene.posterior import without_each
from crowdabm.rules.fusion.dawid_skene.records import ANSWERS, FIELDS, RIGHT, USUAL_WEIGHT, Standing

SKILLS = np.array([-0.9, -0.5, 0.0, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.98])
"""Types of worker, from always wrong (-1) through guessing (0) to always right (1)."""
IS_SPAMMER = np.append(SKILLS <= 0, True)
"""The last type skips everything."""
USUAL_TYPES = np.array([0.1, 0.1, 1.0, 1, 1, 1, 1, 1, 1, 1, 0.3])
"""How many workers of each type are assumed before any are seen."""
BLOCK = 50_000
MOST_KNOWN, ITS_GOLD = 80, 100
"""Wrong labels shift all workers' figures together, so none is surer than `MOST_KNOWN` marked
answers would make it. Each `ITS_GOLD` gold labels in the log add as many again."""
WEAK = 0.75
"""A worker is weak whose lead over luck is surely under this share of the typical answer's."""


class Marksheet(NamedTuple):
    """Sums by worker."""

    answers: Floats
    """Those that could be checked against gold or another worker."""
    right: Floats
    by_luck: Floats
    """How many would be right if they were given without looking at the task."""
    as_gold: Floats
    """How many answers on gold would tell as much."""
    swayed: Floats
    """Labels that would change, or be missing, without the worker."""
    worth: Floats
    """How many fewer labels would then be right."""

    @classmethod
    def of(cls, inference: Inference, absence: bool = True) -> Marksheet:
        """`absence` asks for `swayed` and `worth`, which take another pass."""
        sums = np.zeros((len(cls._fields), len(inference.log.workers)))
        for part, fit, choice in inference.fits:
            answers, chance = part.answers, inference.verdicts.probability[part.items]
            if absence:
                instead = without_each(answers, fit.beliefs, choice.slot, fit.model)
            else:
                instead = choice.slot.astype(np.int32).repeat(np.diff(answers.start))
            sums[:, part.workers] += _mark(
                answers, fit, choice.slot, instead, chance, answers.informs()
            )
        return cls(*sums)


class Skills(NamedTuple):
    """By worker. One with no `answers` that could be checked is taken to be like the crowd."""

    answers: Floats
    accuracy: Floats
    evidence: Floats
    """The answers on gold, a prior's included, that `accuracy` is worth."""
    luck: Floats

    @classmethod
    def of(cls, marks: Marksheet) -> Skills:
        records = np.zeros((len(marks.answers), FIELDS))
        records[:, ANSWERS], records[:, RIGHT] = marks.answers, marks.right
        crowd = Standing.of(records, NO_ONE_ELSE)
        usual_luck = (marks.by_luck.sum() + 0.5) / (marks.answers.sum() + 1)
        luck = (marks.by_luck + crowd.weight * usual_luck) / (marks.answers + crowd.weight)
        evidence = marks.as_gold + min(crowd.weight, USUAL_WEIGHT)
        return cls(marks.answers, crowd.accuracy, evidence, luck)

    def interval(self, gold: int) -> tuple[Floats, Floats]:
        """95%, for a log with so many gold labels."""
        size = 1 / (1 / self.evidence + ITS_GOLD / (ITS_GOLD + gold) / MOST_KNOWN)
        shape = size * self.accuracy, size * (1 - self.accuracy)
        low, high = betaincinv(*shape, 0.025), betaincinv(*shape, 0.975)
        return np.minimum(low, self.accuracy), np.maximum(high, self.accuracy)

    def are_weak(self, high: Floats) -> Bools:
        lead = (self.accuracy - self.luck) / (1 - self.luck)
        typical = np.quantile(lead, 0.5, weights=self.answers + 1e-9, method="inverted_cdf")
        return (high - self.luck) / (1 - self.luck) < WEAK * typical


def rate_workers(inference: Inference) -> pd.DataFrame:
    log, marks = inference.log, Marksheet.of(inference)
    is_answer, gold = log.label != BLANK, log.gold[log.item]
    responses, answers = log.by_worker(), log.by_worker(is_answer)
    on_gold = log.by_worker(is_answer & (gold != BLANK))
    gold_right = log.by_worker(is_answer & (gold == log.label))
    skips = responses - answers
    usual_skip_rate = (skips[answers > 0].sum() + 1) / (responses[answers > 0].sum() + 2)
    all_skipped = np.where(answers == 0, skips * np.log(usual_skip_rate), np.nan)
    spammer = _chance_of_spam(np.column_stack([*marks[:3], all_skipped]))
    skills = Skills.of(marks)
    figures = skills.accuracy, *skills.interval(len(inference.on_gold))
    accuracy, low, high = (np.where(marks.answers > 0, each, np.nan) for each in figures)
    columns = {
        "answers": answers,
        "skip_rate": skips / np.maximum(responses, 1),
        "accuracy": accuracy,
        "spammer": spammer,
        "accuracy_low": low,
        "accuracy_high": high,
        "gold_answers": on_gold,
        "gold_accuracy": gold_right / np.where(on_gold > 0, on_gold, np.nan),
        "labels_swayed": marks.swayed.astype(int),
        "worth": marks.worth,
        "drop": (spammer > 0.5) | skills.are_weak(high),
    }
    return pd.DataFrame(columns, log.workers.typed.rename("worker"))


def _chance_of_spam(evidence: Floats) -> Floats:
    """The posterior of the spamming types, under a mixture of types fitted to the crowd."""
    sample = softmax(_log_likelihoods(evidence[:: len(evidence) // BLOCK + 1]), axis=1)
    types = USUAL_TYPES
    for _ in range(100):
        types = USUAL_TYPES + types * ((1 / (sample @ types)) @ sample)
    blocks = np.array_split(evidence, len(evidence) // BLOCK + 1)
    posteriors = (softmax(_log_likelihoods(block) + np.log(types), axis=1) for block in blocks)
    return np.concatenate([posterior @ IS_SPAMMER for posterior in posteriors]).clip(max=1)


def _log_likelihoods(evidence: Floats) -> Floats:
    """(workers, types). `all_skipped` is the honest log-chance of that, or NaN if it is not so."""
    answers, right, by_luck, all_skipped = evidence.T[:, :, None]
    luck = (by_luck + 0.5e-9) / (answers + 1e-9)
    accuracy = luck + SKILLS * np.where(SKILLS > 0, 1 - luck, luck)
    answering = xlogy(right, accuracy) + xlogy(answers - right, 1 - accuracy)
    skipping = np.where(np.isnan(all_skipped), -np.inf, 0.0)
    return np.hstack([answering + np.nan_to_num(all_skipped), skipping])


@kernel
def _mark(
    answers: Answers, fit: Fit, chosen: Ints, instead: Ints, chance: Floats, informs: Bools
) -> Floats:
    """The fields of a `Marksheet`. The other labels share the doubt by their votes."""
    sums, votes = np.zeros((6, answers.workers)), np.zeros(answers.labels)
    beliefs, labels, spare = fit.beliefs, fit.model.labels, 1 / (answers.labels - 1)
    for item, slot in enumerate(chosen):
        first, last, label = answers.start[item], answers.start[item + 1], beliefs.label[slot]
        for answer in range(first, last):
            votes[answers.label[answer]] += 1
        doubt = (1 - chance[item]) / (last - first - votes[label] + 1)
        lead = chance[item] - (1 - chance[item]) * spare
        for answer in range(first, last):
            worker, given, other = answers.worker[answer], answers.label[answer], instead[answer]
            right = chance[item] if given == label else doubt * (votes[given] + spare)
            if informs[item]:
                habit = labels.habits[worker, labels.column[label]] / labels.habit_totals[worker]
                sums[0, worker] += 1
                sums[1, worker] += right
                sums[2, worker] += chance[item] - lead * (1 - habit * labels.within[label])
                sums[3, worker] += lead**2
            if other != slot and answers.known[item] == UNKNOWN:
                kept = 0.0 if other < 0 else doubt * (votes[beliefs.label[other]] + spare)
                sums[4, worker] += 1
                sums[5, worker] += chance[item] - kept
        for answer in range(first, last):
            votes[answers.label[answer]] = 0
    return sums
