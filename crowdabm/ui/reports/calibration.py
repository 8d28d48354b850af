"""The page of a calibration."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from crowdabm.logs.calibrate.calibration import Calibration
from crowdabm.logs.calibrate.purchase import MOST_ANSWERS
from crowdabm.logs.calibrate.spreads import Spread
from crowdabm.logs.calibrate.writing import unidentified
from crowdabm.results.display import count, figure, spoken
from crowdabm.ui.page import Page, Section, step
from crowdabm.ui.plots import calibration as plots
from crowdabm.ui.reports.logs import TERMS, what_was_read

MOST_LABELS = 12
READING = (
    'The interval is what the size of the log leaves open. "May do" is the fewest answers that '
    'reach the target at its top, and "safe" at its bottom.'
)
BY_LOG = (
    "The market cannot imitate what reputation does on this log. So its figures are measured on "
    "the log itself, cut to fewer answers, and a run of the market will differ."
)
FITTED = (
    "The market is fitted to this same log, so agreement shows that it can imitate the crowd, not "
    "how well it predicts. In the histograms it is given as few answers as the log has."
)
OWN_TERMS = TERMS | {
    "market": "A simulated crowd, made to answer as the log's workers did.",
    "scenario": "The file that describes a market.",
    "response": "An answer or a skip.",
    "lean": "To give one favourite label when unsure.",
    "difficulty": "0 leaves a worker's accuracy whole, 1 is a coin flip, and above 1 misleads.",
    "sd": "Standard deviation: how much a figure varies among workers or questions.",
    "α, β and δ": "How a worker weighs chances, gains and losses.",
    "Pc": "The share of tasks that get the right label.",
}


def page(calibration: Calibration, target: float = 0.9, scenario: Path | None = None) -> Page:
    """`scenario` is where the fitted one is saved, if it is."""
    evidence, needs = calibration.evidence, calibration.answers_to_buy(target)
    rule = needs.sort_values(["answers", "pc"], ascending=[True, False], kind="stable").index[0]
    most = dict.fromkeys(needs.index, MOST_ANSWERS)
    if calibration.goes_by_log:
        most["reputation"] = min(calibration.scenario.task.workers or 1, MOST_ANSWERS)
    read = (
        f"{what_was_read(evidence.log)} A market was fitted to it, with the help of "
        f"{count(int(evidence.known.sum()), 'true label')}."
    )
    if gain := calibration.gain:
        read += (
            f" On the log itself, a majority gets {gain.majority:.1%} right, and reputation "
            f"{gain.reputation:.1%}."
        )

    def sections() -> Iterator[Section]:
        yield Section(
            f"Answers a task to get {100 * target:g}% right", [READING], _needs(needs, most)
        )
        drawn = [plots.votes, plots.worker_accuracy, plots.question_accuracy]
        drawn += [plots.skipping] * bool(evidence.by_worker[1].any())
        drawn += [plots.confidence] * bool(calibration.confidence)
        yield Section("The fit", [FITTED], plots=[partial(plot, calibration) for plot in drawn])
        for title, table in tables(calibration).items():
            yield Section(title, table=table)
        yield Section("What the log cannot tell", [unidentified(calibration.confidence)])
        yield Section("The scenario", code=calibration.to_toml())

    answers = int(needs["answers"].fillna(most[rule])[rule])
    sentence = f"Run the market with {count(answers, 'answer')} a task. Its pay is only a default."
    changes = f"--set=task.workers={answers}", f"--set=requester.fusion={rule}"
    next_step = step(sentence, "run", scenario, *changes) if scenario else None
    notes = [*calibration.notes, *[BY_LOG] * calibration.goes_by_log]
    finding = [read, *_advice(needs, rule, target, most[rule])]
    if rule != "reputation" and calibration.goes_by_log and pd.isna(needs["answers"]["reputation"]):
        finding.append(
            "Reputation may do better, but the log can score it on no more than "
            f"{count(most['reputation'], 'answer')} a task, which are not enough."
        )
    return Page("How many answers to buy", finding, next_step, sections, notes, OWN_TERMS)


def _advice(needs: pd.DataFrame, rule: str, target: float, most: int) -> list[str]:
    """What `answers_to_buy` found for the best rule and for a majority, and how sure that is."""
    answers, fewest, safe = (needs[column][rule] for column in ("answers", "fewest", "safe"))
    goal, plain = f"{100 * target:g}% of tasks right", needs["answers"]["majority"]
    share = spoken("pc", *(needs[column][rule] for column in ("pc", "low", "high")))
    if pd.isna(answers) and most < MOST_ANSWERS:
        return [
            f"It takes more than the log's {count(most, 'answer')} a task to get {goal}, and this "
            "log cannot tell how many more, or whether any number will do.",
            f"With {most}, {rule} gets {share}. To see further, buy more for some of the tasks.",
        ]
    if pd.isna(answers):
        hope = "" if pd.isna(fewest) else f" With luck, {fewest} may do: a larger log would tell."
        return [
            f"No number of answers up to {MOST_ANSWERS} is expected to get {goal}.",
            f"With {MOST_ANSWERS}, {rule} does best and gets {share}.{hope}",
        ]
    said = f"To get {goal}, buy {count(int(answers), 'answer')} a task and fuse by {rule}."
    if pd.isna(plain):
        reached = needs["pc"]["majority"]
        said += f" A majority falls short: with {MOST_ANSWERS} it gets {reached:.1%}."
    elif rule != "majority":
        said += f" A majority needs {plain}."
    if pd.isna(safe):
        sure = "The log is too small to be sure that any number is enough."
    else:
        sure = f"To allow for the size of the log, buy {safe}." * bool(safe > answers)
    return [said, f"That should get {share}. {sure}".strip()]


def _needs(needs: pd.DataFrame, most: dict[str, int]) -> pd.DataFrame:
    counts = needs[["answers", "fewest", "safe"]].astype("string")
    counts = counts.T.fillna({rule: f"over {answers}" for rule, answers in most.items()}).T
    table = counts.set_axis(["buy", "may do", "safe"], axis=1)
    shares = [figure("pc", row.pc, row.low, row.high) for row in needs.itertuples()]
    table.insert(1, "right then [95% interval]", shares)
    return table.reset_index()


def tables(calibration: Calibration) -> dict[str, pd.DataFrame]:
    fit, votes = calibration.fit, calibration.votes
    leaners = sum(each.share for each in fit.honest if each.lean)
    honest = Spread.of(fit.records.values[:-1], fit.records.weights[:-1])
    found = {
        "honest workers": f"{fit.shares[0]:.1%}",
        "their share right": _mean_and_sd(honest),
        "their share right on the easiest": _mean_and_sd(fit.accuracy),
        "their share skipped": _mean_and_sd(fit.skip),
        "those of them who lean to a label": f"{leaners:.1%}",
        "spammers who guess": f"{fit.shares[1:3].sum():.1%}",
        "spammers who skip": f"{fit.shares[3]:.1%}",
        "difficulty": _mean_and_sd(fit.difficulty, ".2f") if fit.difficulty else "unknown",
    }
    if fit.gold_difficulty:
        found["difficulty of gold"] = _mean_and_sd(fit.gold_difficulty, ".2f")
    if stated := calibration.confidence:
        found["stated confidence less accuracy"] = figure("pc", stated.excess, gap=True)
    seen = [
        figure("pc", right, right - reach, right + reach) if reach > 0 else "too few answers"
        for right, reach in zip(votes["log"], 1.96 * votes["error"], strict=True)
    ]
    market = votes["market"].map("{:.1%}".format)
    return {
        "The crowd, by share of the responses": pd.DataFrame(found.items(), columns=["", "fitted"]),
        "The labels" + ", the commonest first" * (fit.options > MOST_LABELS): _labels(calibration),
        "How often a majority gets a question right": pd.DataFrame(
            {"answers": votes.index, "log [95% interval]": seen, "market": market}
        ),
    }


def _labels(calibration: Calibration) -> pd.DataFrame:
    fit, name = calibration.fit, calibration.evidence.name
    shown = np.argsort(-fit.priors * (fit.options > MOST_LABELS), kind="stable")[:MOST_LABELS]
    table = {
        "label": list(map(name, shown)),
        "true of": [f"{share:.1%}" for share in fit.priors[shown]],
        "answers that lean to it": [f"{share:.1%}" for share in fit.trying * fit.leaning[shown]],
    }
    if fit.confusion is not None:
        rows = fit.confusion[shown]
        table["most mistaken for"] = [f"{name(row.argmax())}, {row.max():.0%}" for row in rows]
    return pd.DataFrame(table)


def _mean_and_sd(spread: Spread, form: str = ".1%") -> str:
    return f"{spread.mean:z{form}} (sd {spread.sd:{form}})"
