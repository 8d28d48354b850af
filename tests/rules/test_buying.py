"""The buying policy, the dealer and the fit of what a vote is worth."""

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from scipy.special import expit

from crowdabm.rules.buying import policy
from crowdabm.rules.buying.caution import Ballots, Caution, odds_factor
from crowdabm.rules.buying.dealer import Dealer

MERITS = st.lists(st.sampled_from([0, 0.1, 0.2, 0.25, 0.7]), min_size=1, max_size=30).map(np.array)
LOADS = st.floats(1, 40)


def test_a_task_gets_the_votes_that_its_lead_lacks():
    step, leads = np.log(0.7 / 0.3), np.arange(5)
    needed = policy.sheets_needed(expit(step * leads), leads, 0.92, step)
    assert needed.tolist() == [3, 2, 1, 0, 0]


def test_doubt_is_urgent_unless_many_answers_have_left_it():
    urgency = policy.urgency(np.array([0.5, 0.6, 0.6, 0.99]), np.array([0, 2, 20, 2]))
    assert urgency.argsort().tolist() == [3, 2, 1, 0]


def test_a_question_is_open_while_it_has_more_than_its_share_of_the_doubt():
    doubt = np.array([[0.2, 0.06, 0.01], [0.01, 0.07, 0.02]])
    assert policy.open_questions(doubt, 0.9).T.tolist() == [[1, 0], [1, 1], [0, 1]]


def test_of_two_alike_workers_the_less_known_is_tried_first():
    known, new, lazy = policy.merit(np.full(3, 0.7), np.array([500, 8, 500]), 0.5, [1, 1, 0.1])
    assert new > known > lazy


@given(MERITS, LOADS)
def test_shares_follow_merit_within_the_load_and_leave_nobody_out(merit, load):
    shares = policy.work_shares(merit, load) * len(merit)
    assert shares.mean() == pytest.approx(1)
    assert policy.EXPLORING <= shares.min() <= shares.max() <= load + 1e-9
    assert (shares[:, None] >= shares)[merit[:, None] >= merit].all()


@settings(max_examples=60, deadline=None)
@given(MERITS, LOADS, st.integers(1, 50), st.integers(0, 99))
def test_the_dealer_fills_every_order_and_repeats_no_worker(merit, load, tasks, seed):
    rng, count = np.random.default_rng(seed), len(merit)
    dealer, start, pairs = Dealer(merit, rng.random(count), load, tasks, count), 0, set()
    for end in np.sort(rng.integers(0, count + 1, (3, tasks)), axis=0):
        worker, task = dealer.deal(start + 0 * end, end, np.uint64(seed))
        assert np.bincount(task, minlength=tasks).tolist() == (end - start).tolist()
        start, pairs = end, pairs | set(zip(worker, task, strict=True))
    assert len(pairs) == start.sum()


@pytest.mark.parametrize(("options", "accuracy"), [(2, 0.62), (2, 0.9), (3, 0.6), (20, 0.5)])
def test_stopping_early_does_not_bias_what_a_vote_is_thought_to_be_worth(options, accuracy):
    rng, items = np.random.default_rng(1), 60_000 // options
    labels = (rng.random((items, 30)) > accuracy) * rng.integers(1, options, (items, 30))
    ranked = np.sort((labels[..., None] == np.arange(options)).cumsum(axis=1), axis=2)
    is_over = np.maximum.accumulate(ranked[..., -1] - ranked[..., -2] >= 2, axis=1)
    labels[:, 1:][is_over[:, :-1]] = -1
    real = Ballots.of(np.arange(items)[:, None], labels, np.ones(30), items, options)
    no_gold = Ballots(np.empty((0, options)), np.empty(0)), np.empty(0, int)
    caution = Caution(options)
    caution.study(real, np.full((items, options), 1 / options), *no_gold, keep=True)
    odds = accuracy / (1 - accuracy) * (options - 1)
    assert odds_factor(4.0, *caution.worth) == pytest.approx(np.log(odds), rel=0.07)
