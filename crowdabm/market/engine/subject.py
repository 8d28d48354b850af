"""What is true of the tasks that a [task] table describes, and how workers go wrong on them."""

from functools import lru_cache

import numpy as np

from crowdabm.rules import draws
from crowdabm.rules.arrays import Ints, Keys
from crowdabm.rules.codebook import label_type
from crowdabm.rules.draws import Lottery
from crowdabm.scenario.task import Task


class Subject:
    def __init__(self, task: Task) -> None:
        self.task, self.codebook, self.options = task, task.codebook, task.options
        self.label_type = label_type(task.options)
        self.priors, self.confusion = task.shares, task.mistakes
        self._classes = None if self.priors is None else Lottery(self.priors)
        self.mistakes = None if self.confusion is None else Lottery(self.confusion)
        self._answers = self.codebook.words.T.copy()
        shares = np.ones(task.classes) if self.priors is None else self.priors
        by_question = np.array([np.bincount(row, shares, self.options) for row in self._answers])
        self.option_shares = by_question.sum(axis=0) / by_question.sum()
        self.by_question = by_question / by_question.sum(axis=1, keepdims=True)
        """(questions, options): how often each is right."""
        self.commonest_answers = by_question.round(12).argmax(axis=1).astype(self.label_type)
        self.commonest_on_gold = (
            task.chance if task.balanced_gold else self.by_question.max(1).mean()
        )
        self._gold = Lottery(
            np.ones(by_question.size) if task.balanced_gold else by_question.T.ravel()
        )

    def classes(self, keys: Keys) -> Ints:
        if self._classes is None:
            return draws.integers(keys, draws.key("truth"), self.task.classes)
        return self._classes.draw(draws.uniform(keys, draws.key("truth"), 1)[0]).view(np.uint32)

    def answers(self, classes: Ints) -> Ints:
        """(questions, tasks): the right options."""
        return self._answers.take(classes, axis=1)

    def gold_truth(self, keys: Keys) -> Ints:
        """(gold, tasks): the right options."""
        return (self._deal_gold(keys) // self.task.questions).astype(self.label_type)

    def truth(self, keys: Keys) -> dict[str, Ints]:
        return {"truth": np.vstack([self.answers(self.classes(keys)), self.gold_truth(keys)])}

    def commonest(self, keys: Keys) -> dict[str, Ints]:
        """The option that is most often right for such a question; of several, the first."""
        real = self.commonest_answers[:, None].repeat(len(keys), axis=1)
        gold = self.commonest_answers[self._deal_gold(keys) % self.task.questions]
        return {"commonest": np.vstack([real, gold])}

    def decoy(self, keys: Keys) -> dict[str, Ints]:
        """The option that a question points to, if it misleads."""
        truth, stream = self.truth(keys)["truth"], draws.key("decoy")
        if self.mistakes:
            drawn = self.mistakes.draw(draws.uniform(keys, stream, len(truth)), truth)
            return {"decoy": drawn.astype(self.label_type)}
        other = draws.picks(keys, stream, len(truth), self.label_type(self.options - 1))
        return {"decoy": other + (other >= truth)}

    def _deal_gold(self, keys: Keys) -> Ints:
        """Each gold question is like one of the real ones: its answer × questions + that one."""
        return self._gold.draw(draws.uniform(keys, draws.key("gold truth"), self.task.gold))


subject_of = lru_cache(maxsize=4)(Subject)
"""The runs of a sweep share one."""
