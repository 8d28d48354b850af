"""A calibration as tables, plots and a page."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from crowdabm.logs.calibrate.calibration import Calibration
from crowdabm.logs.calibrate.spreads import Spread
from crowdabm.logs.calibrate.writing import UNIDENTIFIED
from crowdabm.rules.arrays import Ints
from crowdabm.ui.drawing import axes, colour, legend
from crowdabm.ui.page import Section, write_page

REPLAYS = 100_000
"""Workers or questions that are drawn from the fit, to set beside the log's."""
BINS = np.linspace(-0.025, 1.025, 22)


def votes(calibration: Calibration, ax: Axes | None = None) -> Axes:
    table = calibration.votes
    ax = axes(ax, "Accuracy of a majority vote", "answers per question", "right")
    ax.plot(table["market"], color=colour(1), label="market")
    seen = table.dropna()
    reach = [1.96 * seen["error"], np.minimum(1.96 * seen["error"], (1 - seen["log"]).clip(0))]
    ax.errorbar(seen.index, seen["log"], reach, fmt="o", color=colour(0), label="log, 95%")
    ax.set_xticks(table.index)
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    return legend(ax)


def worker_accuracy(calibration: Calibration, ax: Axes | None = None) -> Axes:
    ax = axes(ax, "Workers' accuracy", "a worker's share right", "share of the answers")
    return _replay(ax, *calibration.evidence.records, calibration.fit.records)


def question_accuracy(calibration: Calibration, ax: Axes | None = None) -> Axes:
    evidence, fit = calibration.evidence, calibration.fit
    wrong, _, right = evidence.by_question[:, evidence.scored[0]]
    lead = fit.answering[0] / fit.answering.sum() * (fit.accuracy.mean - 0.5)
    chances = fit.questions._replace(values=0.5 + lead * (1 - fit.questions.values))
    ax = axes(ax, "Easy and hard questions", "a question's share right", "share of the answers")
    return _replay(ax, right, right + wrong, chances)


def skipping(calibration: Calibration, ax: Axes | None = None) -> Axes:
    counts, fit = calibration.evidence.by_worker, calibration.fit
    honest, guessers, mimics, skippers = fit.shares
    rates = np.append(fit.skip.values, [0, fit.skip.mean, 1])
    weights = np.append(honest * fit.skip.weights, [guessers, mimics, skippers])
    ax = axes(ax, "Workers' skipping", "a worker's share skipped", "share of the responses")
    return _replay(ax, counts[1], counts.sum(axis=0), Spread.of(rates, weights))


def confidence(calibration: Calibration, ax: Axes | None = None) -> Axes:
    assert calibration.confidence
    stated = calibration.confidence.stated
    share, right = calibration.confidence.in_market(calibration.fit)
    ax = axes(ax, "Confidence against accuracy", "stated confidence", "right")
    ends = [stated["confidence"].min(), 1]
    ax.plot(ends, ends, color="grey", linestyle=":", label="no miscalibration")
    accuracy = right / np.where(share > 1e-3, share, np.nan)
    ax.plot(stated["confidence"], accuracy, ".-", color=colour(1), label="market")
    sizes = 12 + 300 * stated["share"]
    ax.scatter(stated["confidence"], stated["accuracy"], sizes, color=colour(0), label="log")
    return legend(ax)


def _replay(ax: Axes, hits: Ints, tries: Ints, chances: Spread) -> Axes:
    """The log's ratios, and what the fit would give from as few tries."""
    rng, hits, tries = np.random.default_rng(0), hits[tries > 0], tries[tries > 0]
    seen = np.histogram(hits / tries, BINS, weights=tries / tries.sum())[0]
    ax.stairs(seen, BINS, fill=True, color=colour(0), alpha=0.55, label="log")
    again = rng.choice(tries, REPLAYS, p=tries / tries.sum())
    drawn = rng.binomial(again, rng.choice(chances.values, REPLAYS, p=chances.weights).clip(0, 1))
    replayed = np.histogram(drawn / again, BINS)[0] / REPLAYS
    ax.stairs(replayed, BINS, color=colour(1), linewidth=2, label="market")
    return legend(ax)


def tables(calibration: Calibration) -> dict[str, pd.DataFrame]:
    fit, stated, votes = calibration.fit, calibration.confidence, calibration.votes
    clarity = 1 - fit.questions.mean
    found = {
        "honest workers": f"{fit.shares[0]:.1%}",
        "  accuracy on the log's questions": _mean_and_sd(
            fit.accuracy._replace(values=0.5 + (fit.accuracy.values - 0.5) * clarity)
        ),
        "  accuracy on the easiest": _mean_and_sd(fit.accuracy),
        "  skip rate": _mean_and_sd(fit.skip),
        "spammers who guess": f"{fit.shares[1:3].sum():.1%}",
        "spammers who skip": f"{fit.shares[3]:.1%}",
        "difficulty": _mean_and_sd(fit.difficulty) if fit.difficulty else "not identified",
    }
    if fit.gold_difficulty:
        found["difficulty of gold"] = _mean_and_sd(fit.gold_difficulty)
    if stated:
        found["stated confidence less accuracy"] = f"{stated.excess:+.3f}"
        found["  honest workers' overconfidence"] = f"{stated.overconfidence:+.3f}"
        found["  noise in their confidence"] = f"{stated.noise:.3f}"
    found["α, β, δ, pay and time"] = "not identified: defaults"
    seen = [
        f"{row.log:.1%} ± {196 * row.error:.1f}" if row.error > 0 else "beyond the log"
        for row in votes.itertuples()
    ]
    market = votes["market"].map("{:.1%}".format)
    return {
        "The crowd, by share of the responses": pd.DataFrame(found.items(), columns=["", "fitted"]),
        "Accuracy of a majority vote on one question": pd.DataFrame(
            {"answers": votes.index, "log, 95%": seen, "market": market}
        ),
    }


def _mean_and_sd(spread: Spread) -> str:
    return f"{spread.mean:.3f} (sd {spread.sd:.3f})"


def write_calibration_report(
    calibration: Calibration, path: str | Path, overwrite: bool = False
) -> Path:
    evidence = calibration.evidence
    lead = (
        f"{len(evidence.marks):,} responses by {len(evidence.log.workers):,} workers to "
        f"{len(evidence.truth):,} yes/no questions, {evidence.known.sum():,} of known truth."
    )
    plots = [votes, worker_accuracy, question_accuracy]
    plots += [skipping] * bool(evidence.by_worker[1].any())
    plots += [confidence] * bool(calibration.confidence)
    explanation = (
        "The market is fitted to this same log, so agreement shows that it can imitate the crowd, "
        "not how well it predicts. In the histograms it is given as few answers as the log has."
    )
    sections = [
        Section("What the log cannot tell", [UNIDENTIFIED, *calibration.notes]),
        Section("The fit", [explanation], plots=[partial(plot, calibration) for plot in plots]),
        *(Section(title, table=table) for title, table in tables(calibration).items()),
        Section("Scenario", code=calibration.to_toml()),
    ]
    return write_page(path, "A market fitted to a log", lead, sections, overwrite)
