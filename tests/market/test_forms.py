"""Multiple choice, codes, rare classes, confusable labels and leaning workers."""

import tracemalloc
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chisquare

import crowdabm as ca
from tests.markets import RATIONAL, assert_mean, assert_share, market

CHOICE = {"task.form": "choice", "task.classes": 4}
MANY = {"rounds": 20, "task.per_round": 5000, "requester.fusion": "majority"}
PRIORS = [0.7, 0.2, 0.07, 0.03]
CONFUSION = np.array([[0, 8, 1, 1], [1, 0, 0, 0], [2, 2, 0, 6], [0, 5, 5, 0]])
MISTAKES = CONFUSION / CONFUSION.sum(axis=1, keepdims=True)


def alike(count, accuracy, **traits):
    return {"kind": "statistical", "count": count, "accuracy": accuracy, "skip": 0} | traits


def one_round(changes, **crowd):
    model = ca.CrowdMarket(market({"task.per_round": 20_000} | changes, **crowd))
    model.step()
    return model


def given_by_truth(model):
    sheets = model.sheets
    counts = np.zeros((sheets.options, sheets.options))
    np.add.at(counts, (model.classes[sheets.task], sheets.labels[0]), sheets.labels[0] >= 0)
    return counts


def assert_drawn_from(counts, chances):
    counts, expected = counts.ravel(), (counts.sum(axis=-1, keepdims=True) * chances).ravel()
    assert not counts[expected == 0].any()
    assert chisquare(counts[expected > 0], expected[expected > 0]).pvalue > 1e-3


@pytest.mark.parametrize(
    ("form", "classes", "accuracy", "workers", "pc", "slack"),
    [
        ("choice", 4, 0.6, 5, 0.810560, 0),
        ("choice", 4, 0.6, 9, 0.917825, 0),
        ("choice", 3, 0.5, 7, 0.670898, 0),
        ("bits", 8, 0.7, 7, 0.667545, 0),
        ("code", 8, 0.7, 3, 0.716, 0.001),
    ],
)
def test_the_reference_values_of_majority(form, classes, accuracy, workers, pc, slack):
    changes = MANY | {"task.form": form, "task.classes": classes}
    assert_mean(ca.run(market(changes, all=alike(workers, accuracy))).rounds["pc"], pc, slack)


def enumerated(chances, priors, workers):
    """Every way to answer; chances[class, question, option]. Pc of the majority, and the best."""
    _, questions, options = chances.shape
    words, majority, best = chances.argmax(axis=2), 0.0, 0.0
    for answers in product(range(options), repeat=workers * questions):
        answers = np.reshape(answers, (workers, questions))
        joint = priors * chances[:, np.arange(questions), answers].prod(axis=(1, 2))
        votes = (answers == words[:, None]).sum(axis=(1, 2))
        majority += joint[votes == votes.max()].mean()
        best += joint.max()
    return majority, best


def assert_rules_match(changes, crowd, chances, priors):
    changes = MANY | changes | {"requester.compare": ["oracle", "bayes", "reputation"]}
    rounds = ca.run(market(changes, all=crowd)).rounds[3:]
    majority, best = enumerated(chances, np.array(priors), crowd["count"])
    assert best > majority + 0.03
    assert_mean(rounds["pc_majority"], majority)
    for rule in ("oracle", "bayes", "reputation"):
        assert_mean(rounds[f"pc_{rule}"], best, slack=0.004)


def test_priors_and_confusion_match_brute_force_and_are_learnt():
    chances = 0.55 * np.eye(4) + 0.45 * MISTAKES
    changes = CHOICE | {"task.priors": PRIORS, "task.confusion": CONFUSION}
    assert_rules_match(changes, alike(4, 0.55), chances[:, None], PRIORS)


@pytest.mark.parametrize("balanced", [False, True])
def test_a_given_code_with_priors_matches_brute_force(balanced):
    code = np.array([[0, 0, 0, 1], [0, 1, 1, 0], [1, 0, 1, 1], [1, 1, 1, 1]])
    chances = np.where(code[..., None] == [0, 1], 0.7, 0.3)
    changes = {"task.form": "code", "task.classes": 4, "task.code": code, "task.priors": PRIORS}
    assert_rules_match(changes | {"task.balanced_gold": balanced}, alike(3, 0.7), chances, PRIORS)


def test_bits_learn_priors_that_no_single_question_shows():
    priors, code = [0.45, 0.05, 0.05, 0.45], np.array([[0, 0], [1, 0], [0, 1], [1, 1]])
    chances = np.where(code[..., None] == [0, 1], 0.7, 0.3)
    assert_rules_match({"task.classes": 4, "task.priors": priors}, alike(3, 0.7), chances, priors)


def test_a_shared_lean_is_learnt_and_allowed_for():
    chances = 0.4 * np.eye(2) + 0.6 * np.array([0.2, 0.8])  # it knows, or else it guesses
    crowd = alike(7, 0.7, lean=0.6, leans_to=1)
    changes = MANY | {"task.classes": 2, "requester.compare": ["oracle", "bayes", "reputation"]}
    rounds = ca.run(market(changes, all=crowd)).rounds[3:]
    majority, best = enumerated(chances[:, None], np.array([0.5, 0.5]), 7)
    assert best > majority + 0.03
    for rule, pc in {
        "majority": majority,
        "oracle": best,
        "bayes": best,
        "reputation": best,
    }.items():
        assert_mean(rounds[f"pc_{rule}"], pc, slack=0.002)


@pytest.mark.parametrize("rule", ["bayes", "reputation"])
def test_priors_are_learnt_without_gold(rule):
    changes = CHOICE | MANY | {"task.priors": PRIORS, "task.gold": 0, "requester.fusion": rule}
    rounds = ca.run(market(changes, all=alike(4, 0.55))).rounds[3:]
    chances = np.where(np.eye(4), 0.55, 0.15)
    assert_mean(rounds["pc"], enumerated(chances[:, None], np.array(PRIORS), 4)[1], slack=0.01)


def test_labels_follow_priors_confusion_and_lean():
    changes = CHOICE | {"task.priors": PRIORS, "task.confusion": CONFUSION}
    model = one_round(changes, all=alike(5, 0.7, lean=0.25, leans_to=2))
    assert_drawn_from(np.bincount(model.classes), np.array(PRIORS))
    assert_drawn_from(np.bincount(model.sheets.gold_truth.ravel()), np.array(PRIORS))
    guess = 0.75 * (0.25 * np.eye(4) + 0.75 * MISTAKES) + 0.25 * np.eye(4)[2]
    chances = 0.6 * np.eye(4) + 0.4 * guess
    assert_drawn_from(given_by_truth(model), chances)
    given = model.sheets.labels_of(np.arange(len(model.sheets)))[1:]
    right = given == model.sheets.gold_truth[:, model.sheets.task]
    assert (right == (model.sheets.gold > 0)).all()


def test_balanced_gold_ignores_the_priors():
    model = one_round(CHOICE | {"task.priors": PRIORS, "task.balanced_gold": True})
    assert_drawn_from(np.bincount(model.sheets.gold_truth.ravel()), np.full(4, 0.25))


def test_a_guess_says_nothing_of_the_class_even_among_confusable_labels():
    guessers = {"kind": "spammer", "strategy": "guess"}
    model = one_round(CHOICE | {"task.confusion": CONFUSION}, all=guessers)
    assert_drawn_from(given_by_truth(model), np.full((4, 4), 0.25))


@pytest.mark.parametrize(("threshold", "answered"), [(0.24, 1), (0.26, 0)])
def test_a_rational_spammer_guesses_below_one_in_k(threshold, answered):
    model = one_round(CHOICE | {"payment.threshold": threshold}, all={"kind": "spammer"} | RATIONAL)
    assert model.figures["answered_all"] == answered


def test_confidence_runs_from_chance_to_skill():
    changes = CHOICE | {"payment.threshold": 0.3}
    figures = one_round(changes, all={"skill": 0.45, "count": 5} | RATIONAL).figures
    assert_share(figures["skip_rate"], 0.25, 400_000)
    assert_share(figures["accuracy"], 0.375, 300_000)


@pytest.mark.parametrize(("difficulty", "right"), [(0.5, 0.55), (1, 0.25), (1.5, 0.15)])
def test_difficulty_pulls_towards_chance_and_then_towards_one_decoy(difficulty, right):
    changes = CHOICE | {"questions.difficulty": difficulty, "task.per_round": 300}
    model = one_round(changes, all=alike(2000, 0.85))
    counts = np.zeros((300, 4))
    np.add.at(counts, (model.sheets.task, model.sheets.labels[0]), 1)
    assert_share(counts[np.arange(300), model.classes].sum() / counts.sum(), right, counts.sum())
    if difficulty != 1:
        assert_share(counts.max(axis=1).sum() / counts.sum(), 0.55, counts.sum())


@pytest.mark.parametrize("form", ["bits", "choice", "code"])
def test_constant_spammers_flatter_pc_but_not_the_balanced_pc(form):
    changes = {"task.form": form, "task.classes": 4, "task.priors": [0.1, 0.6, 0.2, 0.1]}
    model = one_round(changes, all={"kind": "spammer", "strategy": "constant"})
    assert model.figures["pc"] == np.mean(model.classes == 1)
    assert model.figures["pc_balanced"] == 0.25
    classes = model.result().classes
    assert classes["recall"].tolist() == [0, 1, 0, 0]
    assert classes["precision"].dropna().tolist() == [model.figures["pc"]]


def test_a_constant_spammer_still_knows_leaked_gold():
    changes = CHOICE | {"gold_pool": {"size": 3, "leak": 1}}
    model = one_round(changes, all={"kind": "spammer", "strategy": "constant"})
    model.step()
    assert (model.sheets.gold > 0).all()
    assert (model.sheets.labels == 0).all()


def test_colluders_share_their_wrong_label():
    model = one_round(CHOICE | {"task.per_round": 500}, all={"kind": "colluder"})
    labels = model.sheets.labels.reshape(10, 500)
    assert (labels == labels[0]).all()
    assert (labels != model.classes).all()


def test_small_rounds_do_not_hide_a_rare_class_from_the_balanced_pc():
    changes = {"task.classes": 2, "task.priors": [0.95, 0.05], "task.per_round": 2, "rounds": 1000}
    rounds = ca.run(market(changes, all={"kind": "spammer", "strategy": "constant"})).rounds
    assert (rounds["pc_balanced"][200:] == 0.5).all()


def test_the_classes_table_adds_up_and_is_saved(tmp_path):
    result = ca.run(market(CHOICE | {"task.priors": PRIORS, "requester.compare": ["bayes"]}))
    for rule, table in result.classes.groupby("rule"):
        assert table["tasks"].sum() == table["chosen"].sum() == 600
        assert table["right"].sum() / 600 == pytest.approx(result.summary["mean"][f"pc_{rule}"])
    loaded = ca.Result.load(result.save(tmp_path))
    pd.testing.assert_frame_equal(loaded.classes, result.classes)
    assert loaded.scenario == result.scenario


def test_the_form_may_change_during_a_run():
    rules = ["bayes", "reputation", "oracle", "forced"]
    schedule = {"2": CHOICE, "3": {"task.classes": 9}, "4": {"task.form": "code"}}
    changes = {"schedule": schedule, "rounds": 5, "requester.compare": rules, "tuning": {}}
    result = ca.run(market(changes, all=alike(30, 0.95)))
    assert (result.rounds.filter(like="pc") == 1).all(axis=None)
    assert set(result.classes["class"]) == set(range(9))


@pytest.mark.parametrize("mark", [ca.batched, lambda method: method])
@pytest.mark.parametrize("form", [CHOICE, {"task.classes": 2}])
def test_a_users_worker_chooses_its_own_label(mark, form):
    class NextOne(ca.StatisticalWorker, kind="next_one"):
        @mark
        def choose_label(self, right):
            return (self.question.truth + 1) % self.question.options

    model = one_round(form | {"task.per_round": 50}, all={"kind": "next_one", "skip": 0})
    sheets = model.sheets
    assert (sheets.labels[0] == (model.classes[sheets.task] + 1) % sheets.options).all()
    assert model.figures["accuracy"] == 0


def test_a_label_that_is_no_option_raises():
    class Wild(ca.HonestWorker, kind="wild"):
        def choose_label(self, right):
            return 4

    with pytest.raises(ca.InputError, match=r"Wild\.choose_label must give an option from 0 to 3"):
        one_round(CHOICE | {"task.per_round": 1}, all={"kind": "wild"})


def test_a_trait_is_held_to_the_range_that_the_options_leave_it():
    worker = next(iter(ca.CrowdMarket(market(CHOICE)).workers))
    worker.skill, worker.leans_to = 0.3, 3
    for name, value in {"skill": 0.2, "leans_to": 4}.items():
        with pytest.raises(ca.InputError, match=name):
            setattr(worker, name, value)


@pytest.mark.parametrize("rule", ["bayes", "reputation", "majority"])
@pytest.mark.parametrize("form", ["choice", "code", "bits"])
def test_a_buyer_that_stops_when_sure_is_as_right_as_it_believes(form, rule):
    class UntilSure(ca.Buyer, name="until_sure"):
        def buy(self, purchase):
            return purchase.confidence < 0.8

    changes = {"task.form": form, "task.classes": 4, "task.priors": PRIORS, "rounds": 8}
    changes |= {"requester.buyer": "until_sure", "requester.fusion": rule}
    rounds = ca.run(market(changes, all=alike(40, 0.8 if rule != "majority" else 0.95))).rounds[2:]
    assert rounds["pc"].mean() > 0.8
    assert (rounds["sheets"] < 30 * rounds["tasks"]).all()


@pytest.mark.parametrize("crowd", [(50, 2000), (100_000, 1)])
def test_memory_does_not_grow_with_options_times_sheets(crowd):
    def peak(classes):
        changes = {"task.form": "choice", "task.classes": classes, "task.per_round": crowd[1]}
        changes |= {"requester.compare": ["bayes", "reputation", "forced", "oracle"]}
        model = ca.CrowdMarket(market(changes, all={"count": crowd[0]}))
        model.step()
        tracemalloc.start()
        model.step()
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    assert peak(1000) < 2 * peak(4) + 20e6  # a byte for each option and sheet would be 100 MB
