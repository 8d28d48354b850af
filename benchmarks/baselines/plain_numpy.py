"""One array of (tasks, workers, questions), and no Python loop."""

import numpy as np

from baselines import common
from baselines.common import MAX_PAY, MIN_PAY, G, N, T


def draw_crowd(rng, workers):
    """A guesser is a worker whose confidence is always ½ and who answers all the same."""
    honest = np.arange(workers) < round(common.HONEST_SHARE * workers)
    skill = np.where(honest, rng.uniform(*common.SKILL, workers), 0.5)
    threshold = np.where(honest, common.answer_threshold(rng.uniform(*common.BETA, workers)), 0.0)
    return {"honest": honest, "skill": skill, "threshold": threshold}


def play_round(rng, tasks, honest, skill, threshold):
    """Each worker's pay, and the round's figures."""
    shape = (tasks, len(skill), N + G)
    truth = rng.integers(0, 2, (tasks, N)).astype(bool)
    confidence = 0.5 + rng.random(shape) * (skill[:, None] - 0.5)
    answered = confidence > threshold[:, None]
    right = rng.random(shape) < confidence

    share = np.where(answered[..., N:], right[..., N:], T).prod(axis=2)
    pay = (MIN_PAY + (MAX_PAY - MIN_PAY) * share).sum(axis=0)

    n, gold_answered = answered[..., :N].sum(axis=2), answered[..., N:].sum(axis=2)
    gold_right = (answered[..., N:] & right[..., N:]).sum(axis=2)
    total = n + gold_answered
    partial = (total > 0) & (total < N + G)
    scored = partial & (gold_answered > 0)
    m = 1 - total[partial].mean() / (N + G)
    mu = (gold_right[scored] / gold_answered[scored]).mean()
    counts = common.count_spammers((total == 0).sum(), partial.sum(), (total == N + G).sum(), m)
    skippers, guessers = (count / tasks for count in counts)

    weights = np.array(common.aspt_weights(len(skill), skippers, guessers, m, mu))[n]
    votes = np.where(right[..., :N] == truth[:, None], 1, -1) * answered[..., :N]
    sums = (votes * weights[..., None]).sum(axis=1)
    decided = np.where(sums == 0, rng.random(sums.shape) < 0.5, sums > 0)
    return pay, {
        "pc": (decided == truth).all(axis=1).mean(),
        "cost": pay.sum(),
        "pay_honest": pay[honest].mean() / tasks,
        "pay_guessers": pay[~honest].mean() / tasks,
        "m": m,
        "mu": mu,
        "skippers": skippers,
        "guessers": guessers,
    }


class Market:
    def __init__(self, workers, tasks, rng=1):
        self.rng, self.tasks = np.random.default_rng(rng), tasks
        self.crowd = draw_crowd(self.rng, workers)
        self.earnings = np.zeros(workers)
        self.log = []

    def step(self):
        pay, figures = play_round(self.rng, self.tasks, **self.crowd)
        self.earnings += pay
        self.log.append(figures)
