"""One label per task from a real answer log."""

import warnings
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from crowdabm.errors import InputError, nearest
from crowdabm.logs import sheets, verdicts
from crowdabm.logs.inference import Inference
from crowdabm.logs.log import Log, Source
from crowdabm.logs.names import BLANK
from crowdabm.logs.read.read_log import read_log
from crowdabm.logs.read.truth import read_truth, truth_for
from crowdabm.logs.verdicts import Verdicts
from crowdabm.logs.workers import rate_workers
from crowdabm.rules.arrays import Ints
from crowdabm.rules.fusion import FUSION_RULES
from crowdabm.rules.fusion.oracle import Oracle

FOR_ANY_LABELS = ("reputation", "majority")


class LogWarning(UserWarning):
    """Rows of a log were merged, left out or not matched."""


def fuse(
    answers: Source, rule: str = "reputation", gold: Source | None = None, **options: Any
) -> pd.DataFrame:
    """Each task's `label`, the `probability` that it is right, and whether gold has `checked` that.

    `answers` is a path or a DataFrame of task, worker and label, and `gold` holds known labels.
    The other arguments are those of `read_log`. `Fusion` also rates workers and scores rules.
    """
    rule = rule_named(rule)
    return Fusion(read_aloud(answers, gold, options)).labels(rule)


def read_aloud(answers: Source, gold: Source | None, options: dict[str, Any]) -> Log:
    """The log, with its notes raised as warnings where the public function was called."""
    log = read_log(answers, gold, **options)
    for note in log.notes:
        warnings.warn(note, LogWarning, stacklevel=3)
    return log


def scored_truth(log: Log, truth: Source | None) -> tuple[Ints, Ints]:
    """The items that have a true label and are not gold, and those labels."""
    if (truth := truth_for(log, truth)) is None:
        raise InputError("there is no truth to score on: give it, or name the log's column")
    true_label, _ = read_truth(truth, log)
    scored = np.flatnonzero((true_label != BLANK) & (log.gold == BLANK))
    if not len(scored):
        raise InputError("the truth has no label for any task of the log that is not gold")
    return scored, true_label[scored]


def rule_named(name: str) -> str:
    if (rule := str(name).strip().lower()) not in _rules():
        raise InputError(f"no fusion rule {name!r} for a log; {nearest(rule, _rules())}")
    return rule


def _rules() -> list[str]:
    others = [name for name, rule in FUSION_RULES.items() if not issubclass(rule, Oracle)]
    return list(dict.fromkeys([*FOR_ANY_LABELS, *others]))


class Fusion:
    """All that can be had from one log. Each rule is run once."""

    def __init__(self, log: Log) -> None:
        self.log = log
        self._done: dict[str, Verdicts] = {}

    @property
    def rules(self) -> list[str]:
        """The rules that apply. Those that weigh a sheet need several yes/no questions a task."""
        several = len(self.log.items.task) > len(self.log.items.tasks)
        return _rules() if several and not sheets.obstacle(self.log) else list(FOR_ANY_LABELS)

    def labels(self, rule: str = "reputation") -> pd.DataFrame:
        """As `fuse` returns them. A task with no answer has no label and no probability."""
        label, probability, tie = self._verdicts(rule := rule_named(rule))
        columns = {"label": self.log.labels.spell(label), "probability": probability, "tie": tie}
        columns["overruled"] = verdicts.overruled(self.log, label)
        columns["checked"] = rule == "reputation" and self.inference.checked
        return pd.DataFrame(columns, self.log.items.index_as_typed())

    def assurance(self, rule: str = "reputation") -> str:
        """How far the probabilities can be trusted, as a sentence."""
        if rule_named(rule) != "reputation":
            return "The probabilities are unchecked: only reputation checks them against gold."
        return self.inference.assurance

    def workers(self) -> pd.DataFrame:
        """Each worker's `accuracy` with its interval, its `worth`, and whether to `drop` it."""
        return self._workers.copy()

    def scores(self, truth: Source | None = None, rules: list[str] | None = None) -> pd.DataFrame:
        """Each rule's `accuracy` and `coverage` on the tasks in `truth` that are not gold.

        Without `truth`, the log's own truth column is used. A task with no label counts as wrong.
        What does not match is added to the log's notes.
        """
        scored, true_label = scored_truth(self.log, truth)
        rows = {}
        for rule in map(rule_named, rules or self.rules):
            label = self._verdicts(rule).label[scored]
            rows[rule] = (label == true_label).mean(), (label != BLANK).mean(), len(scored)
        table = pd.DataFrame.from_dict(rows, "index", columns=["accuracy", "coverage", "scored"])
        return table.rename_axis("rule")

    @cached_property
    def inference(self) -> Inference:
        return Inference(self.log)

    @cached_property
    def _workers(self) -> pd.DataFrame:
        return rate_workers(self.inference)

    def _verdicts(self, rule: str) -> Verdicts:
        if rule == "reputation":
            return self.inference.verdicts
        if rule not in self._done:
            if rule == "majority":
                self._done[rule] = verdicts.by_majority(self.log)
            elif obstacle := sheets.obstacle(self.log):
                raise InputError(f"the rule {rule!r} {obstacle}; use reputation or majority")
            else:
                self._done[rule] = sheets.by_sheet_rule(self.log, FUSION_RULES[rule])
        return self._done[rule]
