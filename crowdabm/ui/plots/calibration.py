"""A fitted market beside its log."""

import numpy as np
from matplotlib.axes import Axes

from crowdabm.logs.calibrate.calibration import Calibration
from crowdabm.logs.calibrate.majority import cases
from crowdabm.logs.calibrate.spreads import Spread
from crowdabm.rules.arrays import Ints
from crowdabm.ui.drawing import axes, colour, in_units, legend

REPLAYS = 100_000
"""Workers or questions that are drawn from the fit, to set beside the log's."""
BINS = np.linspace(-0.025, 1.025, 22).clip(0, 1)


def votes(calibration: Calibration, ax: Axes) -> Axes:
    table, seen = calibration.votes, calibration.votes.dropna()
    axes(ax, "What more answers gain", "answers per question", "questions right")
    ax.plot(table["market"], color=colour(1), label="majority, market")
    reach = np.minimum(1.96 * seen["error"].to_numpy(), [seen["log"], 1 - seen["log"]])
    ax.errorbar(seen.index, seen["log"], reach, fmt="o", color=colour(0), label="majority, log")
    if gain := calibration.gain:
        at = calibration.scenario.task.workers or 1, gain.reputation
        ax.plot(*at, "D", color=colour(2), mfc="none", ms=8, label="reputation, log")
    ax.set_xscale("log")
    ax.set_xticks(table.index, list(map(str, table.index)))
    ax.minorticks_off()
    ax.set_ylim(max(ax.get_ylim()[0], -0.01), min(ax.get_ylim()[1], 1.004))
    in_units(ax.yaxis, "pc")
    return legend(ax)


def worker_accuracy(calibration: Calibration, ax: Axes) -> Axes:
    axes(ax, "Good and bad workers", "a worker's share right", "share of the answers")
    return _beside(ax, *calibration.evidence.records, calibration.fit.records)


def question_accuracy(calibration: Calibration, ax: Axes) -> Axes:
    evidence, fit = calibration.evidence, calibration.fit
    wrong, _, right = evidence.by_question[:, evidence.scored[0]]
    (difficulty, weights), pairs = fit.questions, cases(fit)
    chances = [fit.label_chances(truth, decoy, difficulty)[:, truth] for truth, decoy, _ in pairs]
    shares = np.outer([share for *_, share in pairs], weights).ravel()
    axes(ax, "Easy and hard questions", "a question's share right", "share of the answers")
    spread = Spread.of(np.ravel(chances) / fit.answering.sum(), shares)
    return _beside(ax, right, right + wrong, spread)


def skipping(calibration: Calibration, ax: Axes) -> Axes:
    counts, fit = calibration.evidence.by_worker, calibration.fit
    rates = np.append(fit.skip.values, [0, fit.skip.mean, 1])
    weights = np.append(fit.shares[0] * fit.skip.weights, fit.shares[1:])
    axes(ax, "How much workers skip", "a worker's share skipped", "share of the responses")
    return _beside(ax, counts[1], counts.sum(axis=0), Spread.of(rates, weights))


def confidence(calibration: Calibration, ax: Axes) -> Axes:
    assert calibration.confidence
    table = calibration.confidence.above(np.linspace(0, 0.995, 200))
    table = table[table.index > calibration.confidence.values[0] - 0.1]
    axes(ax, "Keeping only the surer answers", "least confidence that is kept", "share of answers")
    for figure, label, shade in [("accuracy", "right", colour(2)), ("answered", "kept", colour(3))]:
        ax.plot(table["log", figure], color=shade, linewidth=4, alpha=0.35, label=f"{label}, log")
        ax.plot(table["market", figure], color=shade, label=f"{label}, market")
    return _in_percent(ax)


def _beside(ax: Axes, hits: Ints, tries: Ints, chances: Spread) -> Axes:
    """The log's ratios, and what the fit would give from as few tries."""
    rng, hits, tries = np.random.default_rng(0), hits[tries > 0], tries[tries > 0]
    seen = np.histogram(hits / tries, BINS, weights=tries / tries.sum())[0]
    ax.stairs(seen, BINS, fill=True, color=colour(0), alpha=0.55, label="log")
    again = rng.choice(tries, REPLAYS, p=tries / tries.sum())
    drawn = rng.binomial(again, rng.choice(chances.values, REPLAYS, p=chances.weights).clip(0, 1))
    replayed = np.histogram(drawn / again, BINS)[0] / REPLAYS
    ax.stairs(replayed, BINS, color=colour(1), linewidth=2, label="market")
    return _in_percent(ax)


def _in_percent(ax: Axes) -> Axes:
    for axis in ax.xaxis, ax.yaxis:
        in_units(axis, "pc")
    return legend(ax)
