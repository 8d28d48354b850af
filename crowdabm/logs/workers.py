"""What a log says of each worker."""

import numpy as np
import pandas as pd
from scipy.special import softmax, xlogy

from crowdabm.logs.log import Log
from crowdabm.logs.names import BLANK
from crowdabm.logs.verdicts import Marksheet
from crowdabm.rules.arrays import Floats
from crowdabm.rules.fusion.labelling import NO_ONE_ELSE
from crowdabm.rules.fusion.records import ANSWERS, FIELDS, RIGHT, Standing

SKILLS = np.array([-0.9, -0.5, 0.0, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.98])
"""Types of worker, from always wrong (-1) through guessing (0) to always right (1)."""
IS_SPAMMER = np.append(SKILLS <= 0, True)
"""The last type skips everything."""
USUAL_TYPES = np.array([0.1, 0.1, 1.0, 1, 1, 1, 1, 1, 1, 1, 0.3])
"""How many workers of each type are assumed before any are seen."""
BLOCK = 50_000


def rate_workers(log: Log, marks: Marksheet) -> pd.DataFrame:
    """Each worker's answers, skip rate, accuracy, and chance of being a spammer."""
    responses = np.bincount(log.worker, minlength=len(log.workers))
    answers = np.bincount(log.worker[log.label != BLANK], minlength=len(log.workers))
    records = np.zeros((len(answers), FIELDS))
    records[:, ANSWERS], records[:, RIGHT] = marks.answers, marks.right
    accuracy = np.where(marks.answers > 0, Standing.of(records, NO_ONE_ELSE).accuracy, np.nan)

    skips = responses - answers
    usual_skip_rate = (skips[answers > 0].sum() + 1) / (responses[answers > 0].sum() + 2)
    all_skipped = np.where(answers == 0, skips * np.log(usual_skip_rate), np.nan)
    columns = {
        "answers": answers,
        "skip_rate": skips / responses,
        "accuracy": accuracy,
        "spammer": _chance_of_spam(np.column_stack([*marks, all_skipped])),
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
