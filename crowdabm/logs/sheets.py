"""A log of yes/no questions as the market's sheets, for the rules that weigh a sheet."""

import numpy as np
import pandas as pd

from crowdabm.logs.log import Log
from crowdabm.logs.names import BLANK
from crowdabm.logs.verdicts import Verdicts, tie_keys
from crowdabm.rules.arrays import INDEX, Ints
from crowdabm.rules.decoding import tally
from crowdabm.rules.estimation.paper import Paper
from crowdabm.rules.fusion import FusionRule
from crowdabm.rules.sheets import Sheets

MOST_QUESTIONS = 200
MOST_LEVELS = 10


def obstacle(log: Log) -> str | None:
    """Why the log cannot be laid out as sheets, if it cannot."""
    if len(log.labels) > 2:
        return f"needs yes/no answers, and this log has {len(log.labels):,} labels"
    if (longest := np.bincount(log.items.task).max()) > MOST_QUESTIONS:
        return f"takes up to {MOST_QUESTIONS} questions a task, and one here has {longest:,}"
    return None


def by_sheet_rule(log: Log, rule: type[FusionRule]) -> Verdicts:
    """Tasks with the same numbers of real and gold questions make one round."""
    verdicts, task = Verdicts.from_gold(log), log.items.task
    is_gold = log.gold != BLANK
    real, gold = np.bincount(task, ~is_gold).astype(int), np.bincount(task, is_gold).astype(int)
    place = pd.Series(task).groupby([task, is_gold]).cumcount().to_numpy() + is_gold * real[task]
    (marks, levels), sheet_keys = _marks(log), log.sheet_keys()

    shapes = pd.DataFrame({"real": real, "gold": gold}).take(task[log.item])
    for (questions, golds), rows in shapes.groupby(["real", "gold"]).indices.items():
        if not questions:
            continue
        item = log.item[rows]
        sheet, pairs = pd.factorize(sheet_keys[rows])
        sheet_task, tasks = pd.factorize(pairs // len(log.workers))
        grid = np.zeros((questions + golds, len(pairs)), np.int8)
        grid[place[item], sheet] = marks[rows]
        items = np.full((len(tasks), questions + golds), BLANK)
        items[sheet_task[sheet], place[item]] = item
        items = items[:, :questions]

        authors = sheet_task.astype(INDEX), (pairs % len(log.workers)).astype(INDEX)
        sheets = Sheets(grid[:questions], grid[questions:], *authors, len(tasks), levels)
        _fuse_round(log, sheets, items, rule(), verdicts)
    return verdicts


def _marks(log: Log) -> tuple[Ints, int]:
    """Each response as a mark: label 1 is yes, or on gold, right. And the number of levels."""
    gold = log.gold[log.item]
    sign = np.where(log.label == np.where(gold == BLANK, 1, gold), 1, -1) * (log.label != BLANK)
    if log.confidence is None:
        return sign, 1
    confidence = np.nan_to_num(log.confidence, nan=-1e300)
    edges = np.unique(confidence[sign != 0])
    if len(edges) > MOST_LEVELS:
        shares = np.arange(MOST_LEVELS) / MOST_LEVELS
        edges = np.unique(np.quantile(confidence[sign != 0], shares, method="lower"))
    return sign * edges.searchsorted(confidence, "right"), max(len(edges), 1)


def _fuse_round(
    log: Log, sheets: Sheets, items: Ints, rule: FusionRule, verdicts: Verdicts
) -> None:
    estimator = Paper()
    estimator.accuracy_from = "gold" if len(sheets.gold) else "majority"
    estimate = estimator.estimate(sheets)
    rule.update(sheets, estimate)
    answered = tally(abs(sheets.votes), np.ones(len(sheets)), sheets.task, sheets.tasks) > 0
    poll = rule.poll(sheets, estimate, tie_keys(log, items.max(axis=1)))
    yes = poll.chance_of_yes(rule.log_odds)[answered]
    items, tie, label = items[answered], yes == 0.5, (yes > 0.5).astype(int)
    label[tie] = tie_keys(log, items[tie]) % 2
    verdicts.enter(items, label.clip(max=len(log.labels) - 1), np.maximum(yes, 1 - yes), tie)
