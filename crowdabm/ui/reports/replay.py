"""The page of a replay."""

from functools import partial

import numpy as np
import pandas as pd

from crowdabm.logs.replay.replay import BY_MAJORITY, BY_REPUTATION, OURS, UNROUTED, Replay
from crowdabm.results.display import count
from crowdabm.ui.page import Page, Section
from crowdabm.ui.plots.replay import savings
from crowdabm.ui.reports.logs import TERMS, step_on, what_was_read

POLICIES = {
    OURS: "Buys for the quarter of the tasks most in doubt, again and again, as the command next "
    "does. Of the workers who answered a task in the log, it picks the best so far.",
    UNROUTED: "Buys where the doubt is, as the command next does, from whoever comes.",
    "skill-weighted": "Buys until a vote weighted by each worker's skill is sure enough.",
    "vote gap": "Buys until one label is enough votes ahead.",
    BY_REPUTATION: "Buys as many for every task, and weighs the workers as the command fuse does.",
    BY_MAJORITY: "Buys as many for every task, and takes the label with the most votes.",
}


def page(result: Replay) -> Page:
    log, (answers, right) = result.log, result.goals.loc[BY_MAJORITY]
    needed, scored = result.needed["majority"], len(result.scored)
    bought = "nine" if answers > 8.95 else f"{answers:.1f}"
    finding = [
        f"{what_was_read(log)} Each way of buying them was scored on "
        f"{count(scored, 'true label')}.",
        f"A majority of {bought} answers a task gets {right:.1%} of the labels right. "
        + _saving(result, answers),
    ]
    if needed.iloc[0] < answers:
        step = step_on(log, "Buy that way.", "next", f"--load={result.load:g}")
    else:
        step = step_on(log, "Buy as many for every task, and fuse them.", "fuse")
    if OURS in needed:
        anyone = f"takes {needed[UNROUTED]:.1f}" if needed[UNROUTED] < answers else "saves nothing"
        finding.append(f"If you cannot choose the workers, it {anyone}.")

    method = (
        f"The log's answers arrived in {count(result.orders, 'random order')}, and each policy saw "
        "only those that it had bought, and none of the true labels that score it. On other tasks "
        f"like these, all the curves might lie {196 * (right * (1 - right) / scored) ** 0.5:.1f} "
        "points higher or lower."
    )
    caveat = (
        "Where the curves are flat, a small difference in accuracy moves these figures far. "
        f'"Never" means not within {bought} answers a task.'
    )
    load = (
        f"If another is left, no worker is picked over {result.load:g} times as often as by luck."
    )
    played = pd.DataFrame({"policy": needed.index, "what it does": needed.index.map(POLICIES)})
    policies = Section("The policies", [load] * (OURS in needed), played)
    sections = [
        Section("Accuracy against cost", [method], plots=[partial(savings, result)]),
        Section(
            f"Answers a task that do as well as a fixed {bought}",
            [caveat],
            _table(result),
            parts=[policies],
        ),
    ]
    terms = TERMS | {"policy": "A way of choosing which answers to buy."}
    return Page("What buying less would have got", finding, step, sections, log.notes, terms)


def _saving(result: Replay, answers: float) -> str:
    if not (ours := result.needed["majority"].iloc[0]) < answers:
        return "Buying where the doubt is does not get there with fewer on this log."
    least, most = 10 * np.array(result.interval(result.needed.index[0]))
    top = f"{np.ceil(most) / 10:.1f}" if most < 10 * answers else "as many as the majority"
    return (
        f"Buying where the doubt is gets as many right with {ours:.1f}, which saves "
        f"{1 - ours / answers:.0%}. On other tasks like these, it may take from "
        f"{np.floor(least) / 10:.1f} to {top} (95% interval)."
    )


def _table(result: Replay) -> pd.DataFrame:
    shown = result.needed.map(lambda answers: "never" if pd.isna(answers) else f"{answers:.1f}")
    goals = zip(shown, result.goals["accuracy"], strict=True)
    return shown.set_axis([f"by {rule} ({at:.1%})" for rule, at in goals], axis=1).reset_index()
