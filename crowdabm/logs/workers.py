"""What a log says of each worker."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import betaincinv, softmax, xlogy

from crowdabm.logs.inference import Inference, Marksheet
from crowdabm.logs.names import BLANK
from crowdabm.rules.arrays import Bools, Floats, Ints
from crowdabm.rules.fusion.dawid_skene.fitting import NO_ONE_ELSE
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


class Skills(NamedTuple):
    """By worker. One with no `answers` that could be checked is taken to be like the crowd."""

    answers: Floats
    accuracy: Floats
    evidence: Floats
    """The answers on gold, a prior's included, that `accuracy` is worth."""
    luck: Floats

    @classmethod
    def of(cls, marks: Marksheet) -> "Skills":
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
    log, marks = inference.log, inference.marks()

    def count(rows: Bools | slice) -> Ints:
        return np.bincount(log.worker[rows], minlength=len(log.workers))

    is_answer, gold = log.label != BLANK, log.gold[log.item]
    responses, answers = count(slice(None)), count(is_answer)
    on_gold, gold_right = count(is_answer & (gold != BLANK)), count(is_answer & (gold == log.label))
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
