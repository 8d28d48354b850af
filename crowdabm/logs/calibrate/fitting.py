"""The spread of workers and of questions that best explains who got what right."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import xlog1py, xlogy

from crowdabm.logs.calibrate.evidence import MarkedLog
from crowdabm.logs.calibrate.messages import SUREST, Side
from crowdabm.logs.calibrate.spreads import Explanation, Prior, Spread, improve
from crowdabm.rules.arrays import Bools, Floats, Ints, Values

STEP = 0.02
ACCURACY = np.append(np.linspace(0, 0.45, 10), np.linspace(0.56, 1, 23))
"""An honest worker's possible accuracies. One who is nearer to ½ counts as a spammer."""
SKIP = np.concatenate([[0, 0.01, 0.025], np.linspace(0.05, 0.95, 19), [0.98]])
DIFFICULTY = np.linspace(0, 2, 21)
KINDS = ("honest", "guessers", "mimics", "skippers")

SAMPLE = 10_000
"""The workers, or questions, that shape a prior. All of them count in the result."""
MOST_SWEEPS = 6
"""By then all has settled but a slow trade of skill for clarity, which changes no answer."""
SETTLED = 3e-4
HALF_NORMAL = 1.32
"""Its mean, in standard deviations."""


@dataclass(frozen=True)
class CrowdFit:
    """Workers count by their share of the responses, since a market gives them equal shares."""

    shares: Floats
    """Of each of the `KINDS`."""
    accuracy: Spread
    skip: Spread
    difficulty: Spread | None
    """None where no question has the two answers that it takes to tell."""
    gold_difficulty: Spread | None

    @property
    def questions(self) -> Spread:
        """The difficulty that the market is given."""
        return self.difficulty or Spread(np.zeros(1), np.ones(1))

    @property
    def records(self) -> Spread:
        """The long-run share right of an answer's author, over all questions. Spammers are last."""
        honest = 0.5 + (self.accuracy.values - 0.5) * (1 - self.questions.mean)
        weights = self.answering[0] * self.accuracy.weights, self.answering[1:].sum()
        return Spread.of(np.append(honest, 0.5), np.append(*weights))

    @property
    def answering(self) -> Floats:
        """The share of all responses that are answers from each kind."""
        return self.shares * [1 - self.skip.mean, 1, 1 - self.skip.mean, 0]


def fit(evidence: MarkedLog) -> CrowdFit:
    """Questions and workers take turns to judge each other, and to reshape their own priors."""
    answered = evidence.marks != 0
    marks = evidence.marks[answered]
    by_worker = np.argsort(evidence.log.worker[answered], kind="stable").astype(np.int32)
    workers, marked = _Workers(evidence, marks[by_worker]), evidence.marked[answered]

    def judge_workers() -> tuple[Floats, Spread, Spread]:
        heard = messages[by_worker]
        found = workers.update(heard)
        messages[by_worker] = heard
        return found

    messages = marks * marked * np.float32(SUREST)
    judge_workers()
    usual = _usual_difficulty(messages[marked], evidence.log.item[evidence.marked])
    questions = _Questions(evidence, marks, usual)
    messages, before = marks * marked * np.float32(1 - usual), np.array(np.inf)
    for _ in range(MOST_SWEEPS):
        shares, accuracy, skip = judge_workers()
        real, gold = questions.update(messages)
        now = np.array([*shares, accuracy.mean, accuracy.sd, real.mean, real.sd])
        if abs(now - before).max() < SETTLED:
            break
        before = now
    if not questions.comparable:
        return CrowdFit(shares, accuracy, skip, None, None)
    return CrowdFit(shares, accuracy, skip, real, gold if evidence.scored[1].any() else None)


def _usual_difficulty(heard: Values, question: Ints) -> float:
    """The mean difficulty to start from, given what each answer says of its worker's skill.

    Answers fix only the product of skill and clarity. So the start is a half-normal that puts the
    easiest questions at 0, as wide as the errors that fall together on a question surely need.
    """
    heard = heard.astype(float)
    squares = heard**2

    def pairs(values: Values) -> Values:
        return np.bincount(question, values) ** 2 - np.bincount(question, values**2)

    together = pairs(heard - squares)
    excess = max(together.sum() - 1.5 * np.sqrt(together @ together), 0)
    spread = HALF_NORMAL * np.sqrt(excess / max(pairs(squares).sum(), 1e-9))
    room = 1 - np.sqrt(squares.mean()) / 0.9  # more would take skills above 1
    return float(max(min(spread / (1 + spread), room), 0.01))


def _sample(chosen: Bools, counts: Ints) -> Ints:
    """Evenly through the ranks of right less wrong, so that the sample is as good as the whole."""
    members = np.flatnonzero(chosen)
    if len(members) <= SAMPLE:
        return members
    wrong, skips, right = counts[:, members]
    ranked = members[np.lexsort((skips, right + wrong, (right - wrong) / (right + wrong + 2)))]
    return np.sort(ranked[(2 * np.arange(SAMPLE) + 1) * len(members) // (2 * SAMPLE)])


class _Questions(Side):
    """Where the truth is unknown, a question is either as it seems or its mirror image."""

    def __init__(self, evidence: MarkedLog, marks: Values, usual: float) -> None:
        wrong, _, right = evidence.by_question
        super().__init__(wrong + right, marks, 1 - DIFFICULTY)
        self.known, self.scored = evidence.known, evidence.scored
        self.ones = ((evidence.truth == 1).sum() + 1) / (self.known.sum() + 2)
        several = wrong + right > 1
        self.comparable = bool(several.any())
        kinds = self.known, ~self.known & several
        self.sample = np.append(*(_sample(kind, evidence.by_question) for kind in kinds))
        bulk = -((DIFFICULTY / usual) ** 2) / np.pi
        tail = -6 - DIFFICULTY if self.comparable else -100
        self.prior = Prior.smooth(np.logaddexp(bulk, tail), DIFFICULTY / 2, spike=0)

    def update(self, heard: Values) -> tuple[Spread, Spread]:
        """The difficulty of the real questions, and of gold."""
        rows = self.likelihoods(self.sample, heard)
        unknown = ~self.known[self.sample]
        rows[unknown] = self._either_way(rows[unknown])
        improve([self.prior], partial(self._explain, rows))

        weights, counts = self.prior.weights, np.zeros((2, len(DIFFICULTY)))
        priors = np.array([self._either_way(weights), weights])
        for block in self.blocks():
            beliefs = self.likelihoods(block, heard) * priors[self.known[block].view(np.int8)]
            counts += (np.array([kind[block] for kind in self.scored]) / beliefs.sum(1)) @ beliefs
            self.reply(block, beliefs, heard)
        return Spread.of(DIFFICULTY, counts[0]), Spread.of(DIFFICULTY, counts[1])

    def _either_way(self, rows: Floats) -> Floats:
        return self.ones * rows + (1 - self.ones) * rows[..., ::-1]

    def _explain(self, rows: Floats) -> Explanation:
        weights = self.prior.weights
        chance = rows @ weights
        return np.log(chance).sum(), [weights * (1 / chance @ rows)]


class _Workers(Side):
    """The grid starts with the spammers' skill of 0."""

    def __init__(self, evidence: MarkedLog, marks: Values) -> None:
        wrong, skips, right = evidence.by_worker
        self.answers, self.skips = wrong + right, skips
        super().__init__(self.answers, marks, np.append(0, 2 * ACCURACY - 1))
        self.sample = _sample(self.answers + skips > 0, evidence.by_worker)
        never = 0.0 if skips.any() else -100.0
        good = -0.5 * ((ACCURACY - 0.8) / 0.1) ** 2
        self.priors = (
            Prior(np.array([0, -2.5, never - 5, never - 4]), 2 * np.eye(len(KINDS))[:, 1:]),
            Prior.smooth(np.logaddexp(good, -6), ACCURACY),
            Prior.smooth(never * (SKIP > 0), np.linspace(0, 1, len(SKIP)), spike=0),
        )

    def update(self, heard: Values) -> tuple[Floats, Spread, Spread]:
        """The shares of the kinds, and honest workers' accuracy and skip rate."""
        rows = self.likelihoods(self.sample, heard), self._skipping(self.sample)
        improve(self.priors, partial(self._explain, *rows))

        kinds, accuracy, skip = (np.zeros(len(prior.usual)) for prior in self.priors)
        for block in self.blocks():
            answers, rows = (
                self.answers[block],
                (self.likelihoods(block, heard), self._skipping(block)),
            )
            responses, (_, kind, *given_honest) = answers + self.skips[block], self._judge(*rows)
            skill, rate = (belief / belief.sum(axis=1, keepdims=True) for belief in given_honest)
            honest = kind[:, 0]
            kinds += responses @ kind
            accuracy += (answers * honest) @ skill
            skip += (responses * honest) @ rate
            self.reply(block, np.column_stack([kind[:, 1:].sum(1), honest[:, None] * skill]), heard)
        return kinds / kinds.sum(), Spread.of(ACCURACY, accuracy), Spread.of(SKIP, skip)

    def _skipping(self, who: Ints | slice) -> Floats:
        """(who, rates): the chance of each one's skips at each of `SKIP`, and then at 1."""
        rates = np.append(SKIP, 1)
        pairs, pair = np.unique(self.skips[who] + 1j * self.answers[who], return_inverse=True)
        logs = xlogy(pairs.real[:, None], rates) + xlog1py(pairs.imag[:, None], -rates)
        return np.exp((logs - logs.max(axis=1, keepdims=True)).clip(-200))[pair]

    def _judge(self, marking: Floats, skipping: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """Each one's likelihood, chance of each kind, and unscaled beliefs if honest."""
        kinds, accuracy, skip = (prior.weights for prior in self.priors)
        skill, rate = marking[:, 1:] * accuracy, skipping[:, :-1] * skip
        luck, choosy = marking[:, 0], rate.sum(axis=1)
        ways = skill.sum(1) * choosy, luck * skipping[:, 0], luck * choosy, luck * skipping[:, -1]
        joint = np.column_stack(ways) * kinds
        chance = joint.sum(axis=1)
        return chance, joint / chance[:, None], skill, rate

    def _explain(self, marking: Floats, skipping: Floats) -> Explanation:
        chance, kind, skill, rate = self._judge(marking, skipping)
        honest, choosy = kind[:, 0], kind[:, 0] + kind[:, 2]
        counts = kind.sum(0), honest / skill.sum(1) @ skill, choosy / rate.sum(1) @ rate
        return np.log(chance).sum(), counts
