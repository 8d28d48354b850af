"""The spread of workers and of questions that best explains who gave which label."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import xlog1py, xlogy

from crowdabm.logs.calibrate.crowd_fit import KINDS, CrowdFit, Leaning, confusion_of
from crowdabm.logs.calibrate.evidence import MarkedLog
from crowdabm.logs.calibrate.messages import Grid, Side
from crowdabm.logs.calibrate.spreads import Explanation, Prior, Spread, improve
from crowdabm.rules.arrays import Bools, Floats, Ints, Values
from crowdabm.rules.estimation.population import rescaled
from crowdabm.rules.fusion.class_shares import beyond_luck
from crowdabm.rules.fusion.dawid_skene.fitting import MOST_CELLS

STEP = 0.02
ACCURACY = np.append(np.linspace(0, 0.45, 10), np.linspace(0.56, 1, 23))
"""An honest worker's possible accuracies, if questions were yes/no. Nearer ½, it is a spammer."""
LEAN = np.array([0, 0.2, 0.4, 0.6, 0.8, 0.98])
SKIP = np.concatenate([[0, 0.01, 0.025], np.linspace(0.05, 0.95, 19), [0.98]])
DIFFICULTY = np.linspace(0, 2, 21)
CLARITY = 1 - DIFFICULTY[:11]

SAMPLE = 10_000
"""The workers, or questions, that shape a prior. All of them count in the result."""
MOST_SWEEPS = 6
"""By then all has settled but a slow trade of skill for clarity, which changes no answer."""
SETTLED = 3e-4
HALF_NORMAL = 1.32
"""Its mean, in standard deviations."""
FEWEST_LEANERS = 0.005
"""A smaller share of the honest workers joins those who lean less."""


def fit(evidence: MarkedLog) -> CrowdFit:
    """Questions and workers take turns to judge each other, and to reshape their own priors."""
    log, answered, options = evidence.log, evidence.marks != 0, evidence.options
    item, label, marked = log.item[answered], log.label[answered], evidence.marked[answered]
    confusion = None if evidence.mistakes is None else confusion_of(evidence.mistakes)
    first, second = evidence.leaders
    sorts = (label != first[item]) * (1 + (label != second[item]).view(np.int8))
    guess = np.full(len(item), 1 / options, np.float32)
    if confusion is not None:
        guess[sorts > 0] = (confusion[first[item], label] * (1 - 1 / options))[sorts > 0]
    favourites = _favourites(evidence, confusion)
    # How much likelier a full lean makes a guess of this label, less 1.
    pull: Values = np.float32(0)
    if favourites is not None:
        pull = (label == favourites[log.worker[answered]]) / guess - 1
    by_worker = np.argsort(log.worker[answered], kind="stable").astype(np.int32)
    evenness = np.bincount(log.worker[answered], -np.log(guess * options), len(log.workers))
    workers = _Workers(evidence, favourites, np.exp(evenness.clip(-150, 150)))

    def judge_workers() -> tuple[Floats, tuple[Leaning, ...], Spread]:
        """From what the questions say of themselves, to what they need to hear."""
        pointing, clarity, _ = messages
        messages[1], messages[2] = pointing / guess - clarity, -pull * clarity
        messages[0] = pull
        heard = messages.take(by_worker, axis=1)
        found = workers.update(heard)
        messages[:, by_worker] = heard
        lean, skill, both = messages
        unknowing = 1 + pull * lean
        messages[0], messages[1] = skill / guess / unknowing, -(skill + pull * both) / unknowing
        return found

    def assume(clarity: float) -> Values:
        return np.array([marked & (sorts == 0), marked, marked]) * np.float32(clarity)

    messages = assume(0.999)
    judge_workers()
    agreement = np.where(sorts[marked], -1 / (options - 1), 1)
    usual = _usual_difficulty(-messages[1, marked].clip(-1, 1), agreement, item[marked])
    questions = _Questions(evidence, sorts, usual, confusion)
    messages, before = assume(1 - usual), np.array(np.inf)
    for _ in range(MOST_SWEEPS):
        shares, honest, skip = judge_workers()
        real, gold = questions.update(messages)
        found = CrowdFit(shares, honest, skip, real, gold, evidence.priors, confusion)
        now = np.array([*shares, found.accuracy.mean, found.accuracy.sd, real.mean, real.sd])
        if abs(now - before).max() < SETTLED:
            break
        before = now
    if not questions.comparable:
        return replace(found, difficulty=None, gold_difficulty=None)
    return found if evidence.scored[1].any() else replace(found, gold_difficulty=None)


def _favourites(evidence: MarkedLog, confusion: Floats | None) -> Ints | None:
    """The label that each worker gives most beyond what is expected, unless luck explains them."""
    log, options, rows = evidence.log, evidence.options, evidence.marks != 0
    if (cells := len(log.workers) * options) > 5 * MOST_CELLS:
        return None
    row = log.worker[rows] * np.int64(options)
    given, true = (
        np.bincount(row + label, minlength=cells).reshape(-1, options)
        for label in (log.label[rows], evidence.leaders[0][log.item[rows]])
    )
    wrong, _, right = evidence.by_worker[..., None]
    accuracy = (right + 0.5) / (right + wrong + 1)
    others = (right + wrong - true) / (options - 1) if confusion is None else true @ confusion
    excess = given - accuracy * true - (1 - accuracy) * others
    variance = (1 - accuracy) * (accuracy * true + others * (1 - (1 - accuracy) / (options - 1)))
    z = excess / np.sqrt(variance + 0.25)
    luck = (variance / (variance + 0.25)).sum()
    return z.argmax(axis=1) if beyond_luck((z**2).sum() / 2, luck / 2) else None


def _usual_difficulty(skill: Values, agreement: Floats, question: Ints) -> float:
    """The mean difficulty to start from, given the skill of each answer's author.

    Answers fix only the product of skill and clarity. So the start is a half-normal that puts the
    easiest questions at 0, as wide as the errors that fall together on a question surely need.
    """
    squares = skill.astype(float) ** 2

    def pairs(values: Values) -> Values:
        return np.bincount(question, values) ** 2 - np.bincount(question, values**2)

    together = pairs(skill * agreement - squares)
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
    """A question points to its first or second leader, or to another label, with some clarity."""

    def __init__(
        self, evidence: MarkedLog, sorts: Ints, usual: float, confusion: Floats | None
    ) -> None:
        wrong, _, right = evidence.by_question
        self.targets = targets = min(evidence.options, 3)
        clarity = np.tile(CLARITY, targets)
        pointing = np.diag([1, 1, 0])[:, :targets].repeat(len(CLARITY), axis=1) * clarity
        super().__init__(wrong + right, sorts, Grid(pointing, clarity, 0 * clarity))
        self.evidence, self.confusion = evidence, confusion
        several = wrong + right > 1
        self.comparable = bool(several.any())
        kinds = evidence.known, ~evidence.known & several
        self.sample = np.append(*(_sample(kind, evidence.by_question) for kind in kinds))
        bulk = -((DIFFICULTY / usual) ** 2) / np.pi
        tail = -6 - DIFFICULTY if self.comparable else -100
        self.prior = Prior.smooth(np.logaddexp(bulk, tail), DIFFICULTY / 2, spike=0)

    def update(self, heard: Values) -> tuple[Spread, Spread]:
        """The difficulty of the real questions, and of gold."""
        improve([self.prior], partial(self._explain, self._judge(self.sample, heard)[0]))
        weights, counts = self.prior.weights, np.zeros((2, len(DIFFICULTY)))
        by_clarity = np.array([weights[:11], np.append(weights[:10:-1], 0)])
        for block in self.blocks():
            rows, likelihoods, targets = self._judge(block, heard)
            is_scored = np.array([kind[block] for kind in self.evidence.scored])
            counts += (is_scored / (rows @ weights)) @ rows * weights
            priors = targets.transpose(1, 2, 0).reshape(-1, 2) @ by_clarity
            self.reply(block, likelihoods * priors.reshape(likelihoods.shape), heard)
        return Spread.of(DIFFICULTY, counts[0]), Spread.of(DIFFICULTY, counts[1])

    def _judge(self, who: Ints | slice, heard: Values) -> tuple[Floats, Floats, Floats]:
        """Likelihoods by difficulty, and on the grid; and the targets' chances, if clear or not."""
        evidence, confusion = self.evidence, self.confusion
        priors, leaders, known = evidence.priors, evidence.leaders[:, who].T, evidence.known[who]
        decoys = (1 - priors) / (len(priors) - 1) if confusion is None else priors @ confusion
        targets = np.zeros((2, len(known), 3))
        targets[..., :2] = priors[leaders], decoys[leaders]
        targets[:, known] = np.diag([1, 1 / (len(priors) - 1), 0])[:2, None]
        if confusion is not None:
            targets[1, known, 1] = confusion[*leaders[known].T]
        targets[..., 2] = (1 - targets[..., 0] - targets[..., 1]).clip(0)
        targets, likelihoods = targets[..., : self.targets], self.likelihoods(who, heard)
        by_target = likelihoods.reshape(len(known), self.targets, -1)
        clear, misleading = (np.einsum("qt,qtc->qc", each, by_target) for each in targets)
        return np.hstack([clear, misleading[:, -2::-1]]), likelihoods, targets

    def _explain(self, rows: Floats) -> Explanation:
        weights = self.prior.weights
        chance = rows @ weights
        return np.log(chance).sum(), [weights * (1 / chance @ rows)]


class _Workers(Side):
    """The grid starts with the spammers, and then has each accuracy at each lean."""

    def __init__(self, evidence: MarkedLog, favourites: Ints | None, evenness: Floats) -> None:
        wrong, skips, right = evidence.by_worker
        self.evenness = evenness
        """How much likelier each one's answers are as guesses that confuse nothing."""
        self.answers, self.skips, self.options = wrong + right, skips, evidence.options
        self.leans = LEAN[:1] if favourites is None else LEAN
        self.favourites = np.zeros(len(skips), int) if favourites is None else favourites
        self.popularity = np.full(self.options, 1 / self.options)
        self.accuracies = rescaled(ACCURACY, self.options)
        skill = (self.accuracies * self.options - 1) / (self.options - 1)
        lean, skill = (np.append(0, x) for x in np.meshgrid(self.leans, skill, indexing="ij"))
        grid = Grid(lean[None], skill - lean * skill.clip(max=0), lean * skill.clip(0))
        super().__init__(self.answers, np.zeros(self.answers.sum(), np.int8), grid)
        self.sample = _sample(self.answers + skips > 0, evidence.by_worker)
        never = 0.0 if skips.any() else -100.0
        good = -0.5 * ((ACCURACY - 0.8) / 0.1) ** 2
        self.priors = (
            Prior(np.array([0, -2.5, never - 5, never - 4]), 2 * np.eye(len(KINDS))[:, 1:]),
            Prior.smooth(np.logaddexp(good, -6), ACCURACY),
            Prior.smooth(never * (SKIP > 0), np.linspace(0, 1, len(SKIP)), spike=0),
            Prior.smooth(-2.0 * (self.leans > 0) - 3 * self.leans, self.leans, spike=0),
        )

    def update(self, heard: Values) -> tuple[Floats, tuple[Leaning, ...], Spread]:
        """The shares of the kinds, and honest workers' leanings, accuracy and skip rate."""
        improve(self.priors, partial(self._explain, *self._rows(self.sample, heard)))
        kinds, skip = np.zeros(len(KINDS)), np.zeros(len(SKIP))
        traits = np.zeros((len(self.leans), len(ACCURACY)))
        favourites, heads = np.zeros((self.options, len(self.leans))), np.ones(self.options)
        for block in self.blocks():
            answers, (luck, marking, skipping) = self.answers[block], self._rows(block, heard)
            responses = answers + self.skips[block]
            _, kind, rate = self._judge(luck, marking, skipping)
            beliefs, honest = marking * self._traits(), kind[:, 0]
            beliefs *= (honest / beliefs.sum(axis=1))[:, None]
            by_lean = beliefs.reshape(-1, *traits.shape).sum(axis=2)
            kinds += responses @ kind
            traits += (answers @ beliefs).reshape(traits.shape)
            skip += (responses * honest / rate.sum(axis=1)) @ rate
            np.add.at(favourites, self.favourites[block], answers[:, None] * by_lean)
            np.add.at(heads, self.favourites[block], by_lean[:, 1:].sum(axis=1))
            self.reply(block, np.column_stack([kind[:, 1:].sum(axis=1), beliefs]), heard)
        self.popularity = heads / heads.sum()
        leanings = self._leanings(traits + 1e-12, favourites.T)
        return kinds / kinds.sum(), leanings, Spread.of(SKIP, skip)

    def _leanings(self, traits: Floats, favourites: Floats) -> tuple[Leaning, ...]:
        found, total = [], traits.sum()
        for level in range(len(traits) - 1, -1, -1):
            if level and traits[level].sum() < FEWEST_LEANERS * total:
                traits[level - 1] += traits[level]
                favourites[level - 1] += favourites[level]
                continue
            accuracy, liked = Spread.of(self.accuracies, traits[level]), favourites[level] + 1e-12
            share = traits[level].sum() / total
            found.append(Leaning(float(self.leans[level]), share, accuracy, liked / liked.sum()))
        return tuple(found[::-1])

    def _rows(self, who: Ints | slice, heard: Values) -> tuple[Floats, Floats, Floats]:
        """The chance of each one's answers if a spammer; if honest, by traits; and of its skips."""
        rows = self.likelihoods(who, heard)
        rows[:, 1 + len(ACCURACY) :] *= self.popularity[self.favourites[who], None]
        rates = np.append(SKIP, 1)
        pairs, pair = np.unique(self.skips[who] + 1j * self.answers[who], return_inverse=True)
        logs = xlogy(pairs.real[:, None], rates) + xlog1py(pairs.imag[:, None], -rates)
        skipping = np.exp((logs - logs.max(axis=1, keepdims=True)).clip(-200))[pair]
        return rows[:, 0] * self.evenness[who], rows[:, 1:].copy(), skipping

    def _traits(self) -> Floats:
        return np.outer(self.priors[3].weights, self.priors[1].weights).ravel()

    def _judge(
        self, luck: Floats, marking: Floats, skipping: Floats
    ) -> tuple[Floats, Floats, Floats]:
        """Each one's likelihood, chance of each kind, and unscaled beliefs in its skip rate."""
        rate = skipping[:, :-1] * self.priors[2].weights
        skill, choosy = marking @ self._traits(), rate.sum(axis=1)
        ways = skill * choosy, luck * skipping[:, 0], luck * choosy, luck * skipping[:, -1]
        joint = np.column_stack(ways) * self.priors[0].weights
        chance = joint.sum(axis=1)
        return chance, joint / chance[:, None], rate

    def _explain(self, luck: Floats, marking: Floats, skipping: Floats) -> Explanation:
        (chance, kind, rate), weights = self._judge(luck, marking, skipping), self._traits()
        honest, choosy = kind[:, 0], kind[:, 0] + kind[:, 2]
        traits = (honest / (marking @ weights) @ marking * weights).reshape(-1, len(ACCURACY))
        counts = kind.sum(0), traits.sum(0), choosy / rate.sum(1) @ rate, traits.sum(1)
        return np.log(chance).sum(), counts
