import numpy as np
import pytest
from scipy.special import logit

from crowdabm.rules import draws
from crowdabm.rules.decoding import by_bit, tally
from crowdabm.rules.fusion.dawid_skene.answers import MOST_SLOTS, Answers, shortlist
from crowdabm.rules.fusion.reputation import Reputation
from crowdabm.rules.sheets import Sheets
from tests.markets import learnt_weights

QUESTIONS = 3


class MadeUpCrowd:
    """Workers with a skip rate and an accuracy each. Those in the ring share one answer."""

    def __init__(self, *groups, ring=0, gold=3, per_task=None, seed=0):
        counts, skip, accuracy = zip(*groups, strict=True)
        self.skip, self.accuracy = np.repeat(skip, counts), np.repeat(accuracy, counts)
        self.in_ring = np.arange(sum(counts)) >= sum(counts) - ring
        self.gold, self.per_task, self.rng = gold, per_task, np.random.default_rng(seed)
        self.rule = Reputation()

    def sheets(self, tasks):
        rng, pool, length = self.rng, len(self.skip), QUESTIONS + self.gold
        if self.per_task:
            worker = np.concatenate([rng.choice(pool, self.per_task, False) for _ in range(tasks)])
        else:
            worker = np.tile(np.arange(pool), tasks)
        task = np.repeat(np.arange(tasks), len(worker) // tasks)
        own, shared = rng.random((length, len(task))), rng.random((length, tasks))[:, task]
        right = np.where(self.in_ring[worker], shared, own) < self.accuracy[worker]
        marks = ((2 * right - 1) * (rng.random(own.shape) >= self.skip[worker])).astype(np.int8)
        classes = rng.integers(2**QUESTIONS, size=tasks)
        signs = (2 * (classes[task] >> np.arange(QUESTIONS)[:, None] & 1) - 1).astype(np.int8)
        task, worker = task.astype(np.uint32), worker.astype(np.uint32)
        return Sheets(marks[:QUESTIONS] * signs, marks[QUESTIONS:], task, worker, tasks), classes

    def pc(self, rounds, tasks):
        """Pc on the same sheets by reputation, majority, and true weights outside the ring."""
        right = np.zeros(3)
        ideal = logit(self.accuracy.clip(0.01, 0.99)) * ~self.in_ring
        for _ in range(rounds):
            sheets, classes = self.sheets(tasks)
            ties = draws.series(np.uint64(self.rng.integers(2**62)), 0, tasks)
            learnt = learnt_weights(self.rule, sheets)
            for rule, weights in enumerate((learnt, np.ones(len(sheets)), ideal[sheets.worker])):
                right[rule] += (
                    by_bit(tally(sheets.votes, weights, sheets.task, sheets.tasks), 8, ties)
                    == classes
                ).sum()
        return right / (rounds * tasks)


PAPER = (36, 0.5, 0.75), (7, 1.0, 0.5), (7, 0.0, 0.5)


@pytest.mark.parametrize(("gold", "tasks"), [(3, 2000), (0, 2000), (3, 1), (0, 1)])
def test_it_reaches_the_true_weights(gold, tasks):
    crowd = MadeUpCrowd(*PAPER, gold=gold)
    crowd.pc(1 if tasks > 1 else 500, tasks)
    learnt, majority, ideal = crowd.pc(3 if tasks > 1 else 1500, tasks)
    assert learnt > ideal - (0.005 if tasks > 1 else 0.012)
    assert learnt > majority + 0.02


def test_weights_are_the_log_odds_of_being_right():
    crowd = MadeUpCrowd((5, 0.2, 0.9), (5, 0.2, 0.7), (3, 0.0, 0.5), (2, 0.0, 0.2))
    sheets, _ = crowd.sheets(2000)
    weights = learnt_weights(crowd.rule, sheets)[:, :15]
    error = 1 / np.sqrt(1500 * crowd.accuracy * (1 - crowd.accuracy))
    assert (abs(weights - logit(crowd.accuracy)) < 4 * error).all()


@pytest.mark.parametrize(("ring", "accuracy"), [(0, 0.5), (15, 0.0)], ids=["mimics", "liars"])
def test_cheats_at_30_percent_cost_nothing(ring, accuracy):
    learnt, _, honest_only = MadeUpCrowd((35, 0.5, 0.75), (15, 0.5, accuracy), ring=ring).pc(
        3, 1000
    )
    assert learnt > honest_only - 0.01


@pytest.mark.parametrize("accuracy", [0.5, 0.6, 0.75])
@pytest.mark.parametrize("skip", [0.0, 0.5])
@pytest.mark.parametrize("ring", [5, 15, 25])
def test_a_ring_counts_as_one_worker(ring, skip, accuracy):
    crowd = MadeUpCrowd((50 - ring, 0.5, 0.75), (ring, skip, accuracy), ring=ring)
    learnt, majority, honest_only = crowd.pc(3, 1000)
    assert learnt > max(majority, honest_only - 0.03)


@pytest.mark.parametrize("seed", range(4))
def test_a_ring_of_half_the_crowd_cannot_take_over_in_rounds_of_one_task(seed):
    crowd = MadeUpCrowd((25, 0.5, 0.75), (25, 0.0, 0.65), ring=25, seed=seed)
    learnt, _, honest_only = crowd.pc(400, 1)
    assert learnt > honest_only - 0.1


@pytest.mark.parametrize("ring", [5, 15])
def test_without_gold_a_small_ring_still_counts_as_one_worker(ring):
    crowd = MadeUpCrowd((50 - ring, 0.5, 0.75), (ring, 0.5, 0.6), ring=ring, gold=0)
    learnt, _, honest_only = crowd.pc(3, 1000)
    assert learnt > honest_only - 0.02


@pytest.mark.parametrize(("rounds", "tasks", "grace"), [(2, 1000, 0), (400, 1, 20)])
def test_it_follows_workers_who_turn(rounds, tasks, grace):
    crowd = MadeUpCrowd((10, 0.2, 0.95), (20, 0.3, 0.7))
    crowd.pc(rounds, tasks)
    crowd.accuracy[:10] = 0.2
    if grace:
        crowd.pc(grace, tasks)
    learnt, _, ideal = crowd.pc(1 if tasks > 1 else 200, tasks)
    assert learnt > ideal - 0.025


@pytest.mark.parametrize(("gold", "rounds", "tasks"), [(3, 2, 1000), (0, 2, 1000), (3, 1000, 1)])
def test_strangers_from_a_huge_pool_fare_no_worse_than_by_majority(gold, rounds, tasks):
    crowd = MadeUpCrowd((700_000, 0.3, 0.8), (300_000, 0.0, 0.5), gold=gold, per_task=9)
    learnt, majority, _ = crowd.pc(rounds, tasks)
    assert learnt > majority - 0.015


def test_the_order_of_sheets_does_not_matter():
    sheets, _ = MadeUpCrowd(*PAPER).sheets(50)
    order = np.random.default_rng(1).permutation(len(sheets))
    votes, gold = (np.ascontiguousarray(marks[:, order]) for marks in (sheets.votes, sheets.gold))
    shuffled = Sheets(votes, gold, sheets.task[order], sheets.worker[order], 50)
    weights = learnt_weights(Reputation(), sheets)
    assert learnt_weights(Reputation(), shuffled) == pytest.approx(weights[:, order], abs=1e-6)


@pytest.mark.parametrize("group", [(4, 1.0, 0.5), (4, 0.0, 1.0), (1, 0.0, 0.7)])
@pytest.mark.parametrize("gold", [0, 3])
def test_blank_perfect_and_lone_workers_get_finite_positive_weights(group, gold):
    crowd = MadeUpCrowd(group, gold=gold)
    for _ in range(3):
        weights = learnt_weights(crowd.rule, crowd.sheets(500)[0])
        assert ((weights > 0) & (weights < 20)).all()


@pytest.mark.parametrize("labels", [9, 500])
def test_the_shortlist_holds_the_labels_with_the_most_votes(labels):
    given, start = np.random.default_rng(0).integers(labels, size=(5, 300)), np.arange(6) * 300
    answers = Answers(start, np.arange(1500) % 300, given.ravel(), np.full(5, -1), 300, labels)
    beliefs = shortlist(answers, np.zeros(labels))
    shares = np.split(beliefs.probability, beliefs.start[1:-1])
    for row, listed, best in zip(given, shares, beliefs.likeliest(), strict=True):
        votes = np.bincount(row)
        assert np.sort(listed) * 300 == pytest.approx(np.sort(votes[votes > 0])[-MOST_SLOTS:])
        assert votes[best] == votes.max()
