import tomllib
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st
from scipy.stats import binom

import crowdabm as ca
from crowdabm.logs.calibrate import fitting, majority, plurality, purchase
from crowdabm.logs.calibrate.calibration import Calibration, calibrate
from crowdabm.logs.calibrate.messages import Grid, Side
from crowdabm.logs.calibrate.spreads import Spread
from crowdabm.logs.export import export_log
from crowdabm.logs.fuse import LogWarning
from crowdabm.logs.read.read_log import read_log
from crowdabm.ui.reports import calibration as calibration_report


def uniform(low, high):
    return {"dist": "uniform", "low": low, "high": high}


KNOWN = ca.Scenario.from_dict(
    {
        "rounds": 1,
        "task": {"classes": 2, "gold": 0, "per_round": 4000, "workers": 9},
        "crowd": {
            "honest": {
                "kind": "statistical",
                "count": 160,
                "accuracy": uniform(0.7, 0.95),
                "skip": 0,
            },
            "guessers": {"kind": "spammer", "strategy": "guess", "count": 40},
            "skippers": {"kind": "spammer", "strategy": "skip", "count": 0},
        },
        "requester": {"fusion": "majority", "compare": []},
    }
)
HARD = {"questions.difficulty": uniform(0, 1)}
CHOICE = {
    "task.form": "choice",
    "task.classes": 3,
    "task.priors": [0.6, 0.3, 0.1],
    "task.confusion": [[0, 0.8, 0.2], [0.5, 0, 0.5], [0.1, 0.9, 0]],
}


@pytest.fixture
def simulate(tmp_path):
    def log(changes, base=KNOWN):
        result = export_log(base.replace(changes), tmp_path, overwrite=True)
        return pd.read_csv(tmp_path / "answers.csv"), pd.read_csv(tmp_path / "truth.csv"), result

    return log


def fitted(answers, truth=None):
    return Calibration(read_log(answers), truth)


def pc(scenario, workers):
    """With a standard error of at most 0.003."""
    changes = {"task.workers": workers, "task.per_round": 30_000, "rounds": 1}
    return ca.run(scenario.replace(changes)).rounds["pc_majority"].mean()


def share(scenario, *groups):
    return sum(scenario.crowd[g].count for g in groups if g in scenario.crowd) / scenario.population


def test_it_recovers_accuracy_skipping_and_both_kinds_of_spammer(simulate):
    changes = {"crowd.honest.skip": uniform(0.1, 0.5), "crowd.skippers.count": 25}
    answers, truth, result = simulate(changes)
    scenario = calibrate(answers, truth)
    for trait in ("accuracy", "skip"):
        drawn = result.workers.query("group == 'honest'")[trait]
        found = scenario.crowd["honest"].traits[trait]
        assert (np.mean(found), np.std(found)) == pytest.approx(
            (drawn.mean(), drawn.std()), abs=0.015
        )
    assert share(scenario, "guessers") == pytest.approx(40 / 225, abs=0.015)
    assert share(scenario, "skippers") == pytest.approx(25 / 225, abs=0.01)
    assert np.mean(scenario.questions.difficulty) < 0.03
    assert (scenario.task.classes, scenario.task.gold, scenario.task.workers) == (2, 0, 9)


def test_it_tells_spammers_who_skip_as_others_do(simulate):
    mimics = {"crowd.guessers.kind": "mimic", "crowd.honest.skip": 0.5}
    scenario = calibrate(*simulate(mimics)[:2])
    assert share(scenario, "mimics") == pytest.approx(0.2, abs=0.03)
    assert share(scenario, "guessers") < 0.005


@pytest.mark.parametrize(
    ("difficulty", "mean", "sd"), [(uniform(0, 1), 0.5, 0.289), ([0, 0, 0, 0.5, 1.5], 0.4, 0.583)]
)
def test_it_recovers_difficulty_and_predicts_a_vote(simulate, difficulty, mean, sd):
    answers, truth, result = simulate({"questions.difficulty": difficulty, "task.workers": 15})
    scenario = calibrate(answers, truth)
    found = scenario.questions.difficulty
    assert np.std(found) / (1 - np.mean(found)) == pytest.approx(sd / (1 - mean), rel=0.1)
    assert np.mean(found) == pytest.approx(mean, abs=0.15)  # answers fix the ratio, not the scale
    assert share(scenario, "guessers") == pytest.approx(0.2, abs=0.04)
    for workers in (1, 5, 25):  # the log's own standard error is up to 0.007
        assert pc(scenario, workers) == pytest.approx(pc(result.scenario, workers), abs=0.022)


def at_cut_off(scenario, cut_off):
    changes = {"payment.threshold": cut_off, "rounds": 1, "task.per_round": 10_000}
    figures = ca.run(scenario.replace(changes)).rounds.iloc[0]
    return 1 - figures["skip_rate"], figures["accuracy"]


@pytest.mark.parametrize("form", [{}, CHOICE])
def test_fitted_workers_respond_to_the_threshold_as_their_confidence_says(simulate, form):
    crowd = {"crowd.honest.overconfidence": 0.1, "crowd.honest.confidence_noise": 0.1}
    answers, truth, _ = simulate(form | HARD | crowd | {"task.confidence_levels": 10})
    right = answers["label"] == answers["task"].map(truth.set_index("task")["label"])
    scenario = calibrate(answers, truth)
    for cut_off in (0.3, 0.55, 0.7, 0.85):  # two of them are stated values
        kept = answers["confidence"] > cut_off
        expected = kept.mean(), right[kept].mean()
        assert at_cut_off(scenario, cut_off) == pytest.approx(expected, abs=0.015)
    assert at_cut_off(scenario, scenario.payment.threshold)[0] == 1


def test_confidence_is_read_alike_on_any_scale(simulate):
    answers, truth, _ = simulate({"task.confidence_levels": 10, "task.per_round": 500})
    scales = answers.confidence, answers.confidence * 100, np.ceil(answers.confidence * 10)
    one, *others = (calibrate(answers.assign(confidence=stated), truth) for stated in scales)
    assert one.task.confidence_levels == 10
    assert others == [one, one]


def test_it_recovers_priors_and_confusion_and_predicts_each_rule(simulate):
    rules = {"requester.compare": ["reputation"], "rounds": 4, "task.workers": 5}
    answers, truth, result = simulate(CHOICE | HARD | rules)
    scenario = calibrate(answers, truth)
    assert (scenario.task.form, scenario.task.classes) == ("choice", 3)
    assert scenario.task.priors == pytest.approx(CHOICE["task.priors"], abs=0.012)
    assert scenario.task.mistakes == pytest.approx(result.scenario.task.mistakes, abs=0.05)
    assert share(scenario, "guessers") == pytest.approx(0.2, abs=0.04)
    for workers in (1, 4, 25):
        assert pc(scenario, workers) == pytest.approx(pc(result.scenario, workers), abs=0.02)
    fused = ca.Fusion(read_log(answers)).scores(truth)["accuracy"]["reputation"]
    predicted = ca.run(scenario.replace({"requester.fusion": "reputation"})).rounds["pc"].mean()
    assert predicted == pytest.approx(fused, abs=0.02)


def half_leaning(to):
    leaning = {"kind": "statistical", "count": 100, "accuracy": 0.7, "skip": 0, "lean": 0.8}
    others = {"crowd.honest.count": 100, "crowd.guessers.count": 0}
    return others | {"crowd.leaning": leaning | {"leans_to": to}}


@pytest.mark.parametrize(("form", "labels"), [({}, [1]), (CHOICE, [0, 1, 2])])
def test_it_finds_who_leans_and_to_which_label(simulate, form, labels):
    scenario = calibrate(*simulate(form | half_leaning(labels))[:2])
    groups = [group for group in scenario.crowd.values() if group.traits["lean"] > 0.5]
    counts = [group.count for group in groups]
    assert sum(counts) / scenario.population == pytest.approx(0.5, abs=0.07)  # some rarely err
    found = [(g.traits["lean"], np.mean(np.equal(g.traits["leans_to"], 1))) for g in groups]
    expected = [0.8, 1 / len(labels)]
    assert np.average(found, axis=0, weights=counts) == pytest.approx(expected, abs=0.08)


def test_a_shared_favourite_passes_partly_for_confusion_and_still_predicts(simulate):
    answers, truth, result = simulate(CHOICE | half_leaning(2))
    trial = {"task.workers": 3, "rounds": 10, "task.per_round": 4000}
    true, found = (
        ca.run(each.replace(trial | {"requester.compare": ["reputation"]})).rounds
        for each in (result.scenario, calibrate(answers, truth))
    )
    for rule in ("pc_majority", "pc_reputation"):
        assert found[rule].mean() == pytest.approx(true[rule].mean(), abs=0.02)


def test_a_log_with_many_labels_gives_a_market_like_it(simulate):
    many = {"task.form": "choice", "task.classes": 300, "crowd.honest.accuracy": 0.4}
    answers, truth, result = simulate(many | {"task.per_round": 3000})
    scenario = calibrate(answers, truth)
    assert (scenario.task.classes, scenario.task.confusion) == (300, None)
    for workers in (1, 9):
        assert pc(scenario, workers) == pytest.approx(pc(result.scenario, workers), abs=0.025)


def test_the_answers_to_buy_are_those_of_the_closed_form(simulate):
    """Among alike workers of accuracy 0.7, 7 answers give 0.874, 9 give 0.901 and 11 give 0.922."""
    calibration = fitted(*simulate({"crowd.honest.accuracy": 0.7, "crowd.guessers.count": 0})[:2])
    needs = calibration.answers_to_buy(0.888)
    assert needs["answers"].to_dict() == {"majority": 9, "reputation": 9}
    assert (needs["fewest"] <= needs["answers"]).all()
    assert (needs["safe"] >= needs["answers"]).all()
    assert ((needs["low"] < 0.901) & (needs["high"] > 0.901)).all()
    assert needs["pc"]["majority"] == pytest.approx(calibration.votes["market"][9])
    assert "buy 11 answers a task" in calibration_report.page(calibration, 0.912).finding[1]


def test_a_target_past_the_crowds_ceiling_is_said_to_be(simulate):
    misleading = {"questions.difficulty": [0, 0, 0, 2], "task.per_round": 1000}
    calibration = fitted(*simulate(misleading)[:2])
    needs = calibration.answers_to_buy(0.9)
    assert needs[["answers", "fewest", "safe"]].isna().all(axis=None)
    assert needs["pc"].to_numpy() == pytest.approx(0.75, abs=0.05)
    assert "No number of answers" in calibration_report.page(calibration).finding[1]


def test_where_the_market_cannot_match_reputation_the_log_says_how_many_to_buy():
    """Most workers err together on half of the tasks, and a few do not."""
    rng, (task, worker) = np.random.default_rng(0), np.indices((400, 20)).reshape(2, -1)
    right = rng.random(len(task)) < np.where(worker < 5, 0.9, np.where(task % 4 < 2, 0.35, 0.65))
    answers = pd.DataFrame({"task": task, "worker": worker, "label": right == (task % 2 == 1)})
    truth = pd.Series(np.arange(400) % 2 == 1)
    calibration, fused = fitted(answers, truth), (ca.fuse(answers)["label"] == truth).mean()
    needs = calibration.answers_to_buy(target := fused - 0.01)
    assert calibration.goes_by_log
    assert pd.isna(needs["answers"]["majority"])
    bought = needs["answers"]["reputation"]
    fewer = answers.groupby("task").sample(bought, random_state=1)
    assert (ca.fuse(fewer)["label"] == truth).mean() == pytest.approx(target, abs=0.03)
    finding = " ".join(calibration_report.page(calibration, target).finding)
    assert f"and reputation {fused:.1%}" in finding
    assert f"buy {bought} answers a task and fuse by reputation. A majority falls short" in finding
    beyond = calibration_report.page(calibration, 0.9999)
    assert "more than the log's 20 answers a task" in beyond.finding[1]
    assert beyond.body()[0].table["buy"].tolist() == ["over 99", "over 20"]


@pytest.mark.parametrize("stated", [[1.0], [-2, 2], [1.5, 3.5], [10, 500], [np.nan]])
def test_confidence_that_cannot_be_read_is_left_out_with_a_note(simulate, stated):
    answers, truth, _ = simulate({"task.per_round": 1000})
    with pytest.warns(LogWarning, match="Confidence is left out"):
        scenario = calibrate(answers.assign(confidence=np.resize(stated, len(answers))), truth)
    assert scenario.task.confidence_levels == 1


def test_sheets_with_easy_gold_from_workers_who_skip_hard_questions(simulate):
    changes = {"rounds": 1, "task.workers": 20, "payment.threshold": 0.4}
    answers, truth, result = simulate(changes | {"questions.gold_difficulty": 0}, ca.Scenario())
    scenario = calibrate(answers, truth)
    assert (scenario.task.classes, scenario.task.gold) == (8, 3)
    questions = scenario.questions
    assert np.mean(questions.gold_difficulty) < 0.15 < 0.35 < np.mean(questions.difficulty)
    assert pc(scenario, 9) == pytest.approx(pc(result.scenario, 9), abs=0.035)
    with pytest.warns(LogWarning, match="All the truth is gold"):
        assert calibrate(answers).task.gold == 3


def test_workers_count_by_how_much_they_do():
    """Four guessers give half of the answers, and 400 good workers the rest."""
    rng, task = np.random.default_rng(0), np.arange(2000).repeat(4)
    busy = np.arange(len(task)) % 4 < 2
    worker = np.arange(len(task)) % 4 + 4 * np.where(busy, task % 2, task % 200)
    right = rng.random(len(task)) < np.where(busy, 0.5, 0.9)
    answers = pd.DataFrame({"task": task, "worker": worker, "label": right == task % 2})
    with pytest.warns(LogWarning, match="mostly from about 16|misses"):
        scenario = calibrate(answers, pd.Series(np.arange(2000) % 2 == 1))
    assert share(scenario, "guessers") == pytest.approx(0.5, abs=0.02)
    assert pc(scenario, 1) == pytest.approx(0.7, abs=0.02)


def test_tasks_without_truth_still_show_who_guesses(simulate):
    answers, truth, _ = simulate({})
    with pytest.warns(LogWarning, match="covers only 60 of the questions"):
        scenario = calibrate(answers, truth[:60])
    assert share(scenario, "guessers") == pytest.approx(0.2, abs=0.03)


def test_a_sparse_log_still_predicts_a_vote(simulate):
    answers, truth, result = simulate(HARD | {"crowd.honest.count": 20_000})
    with pytest.warns(LogWarning, match="fewer than 30"):
        scenario = calibrate(answers, truth)
    assert pc(scenario, 5) == pytest.approx(pc(result.scenario, 5), abs=0.02)


def test_a_sample_shapes_the_priors_as_the_whole_would(simulate, monkeypatch):
    answers, truth, _ = simulate(HARD)
    whole = fitted(answers, truth).votes["market"]
    monkeypatch.setattr(fitting, "SAMPLE", 100)
    assert fitted(answers, truth).votes["market"].to_numpy() == pytest.approx(whole, abs=0.01)


def test_one_answer_a_task_cannot_show_difficulty(simulate):
    calibration = fitted(*simulate(HARD | {"task.workers": 1})[:2])
    assert calibration.scenario.questions.difficulty == 0
    assert "difficulty cannot be seen" in calibration.notes[0]
    assert "difficulty cannot be seen" in calibration.to_toml()


def test_swapped_truth_is_pointed_out(simulate):
    answers, truth, _ = simulate({"task.per_round": 500})
    calibration = fitted(answers, truth.replace({"yes": "no", "no": "yes"}))
    assert "swapped" in calibration.notes[0]
    assert calibration.votes["market"][9] == pytest.approx(calibration.votes["log"][9], abs=0.02)


def test_the_file_marks_what_is_not_fitted_and_ignores_the_order_of_rows(simulate):
    answers, truth, _ = simulate(HARD | {"task.per_round": 500})
    text = fitted(answers, truth[:200]).to_toml()
    assert fitted(answers.sample(frac=1, random_state=0), truth[:200][::-1]).to_toml() == text
    scenario, defaults = ca.Scenario.from_dict(tomllib.loads(text)), ca.Scenario()
    assert scenario.payment == defaults.payment
    for trait in ("alpha", "beta", "delta"):
        assert scenario.crowd["guessers"].traits[trait] == defaults.crowd["honest"].traits[trait]
        (line,) = (line for line in text.splitlines() if line.startswith(trait))
        assert line.endswith("# default, not fitted")


def table(labels):
    return pd.DataFrame([(n // 3, n % 3, x) for n, x in enumerate(labels)], None, COLUMNS)


COLUMNS = ["task", "worker", "label"]


@pytest.mark.parametrize(
    ("labels", "truth", "message"),
    [
        ("ab" * 9, dict.fromkeys(range(6), "c"), "no worker gave the label 'c'"),
        ("ab" * 9, {0: "a"}, "at least 10 answers .* there are 3"),
        ("ab" * 9, {99: "a"}, "there are 0; .* match no task"),
        ("ab" * 9, None, "give --truth"),
    ],
)
def test_what_cannot_be_fitted_is_refused(labels, truth, message):
    with pytest.raises(ca.InputError, match=message):
        calibrate(table(labels), truth)


@settings(max_examples=25)
@given(
    st.sampled_from(["y", "n", "yn", "yn ", "y  ", "ynabc "]).flatmap(
        lambda x: st.text(x, max_size=40)
    ),
    st.text("yn", min_size=4, max_size=20),
    st.sampled_from([[1, 2], [0, 1], [0.5, 1], [0.01, 0.02, 0.99], np.linspace(0, 100, 50)]),
)
def test_any_small_log_gives_a_market_that_runs(labels, truth, stated):
    answers = table("y" * 12 + labels)
    answers["confidence"] = np.resize(stated, len(answers))
    calibration = fitted(answers, dict(enumerate("y" + truth)))
    assert calibration.votes["market"].between(0, 1 + 1e-9).all()
    assert "nan" not in str(calibration_report.tables(calibration).values())
    small = calibration.scenario.replace({"rounds": 1, "task.per_round": 5})
    assert len(ca.run(small).rounds) == 1


def credit(drawn, options):
    """Label 0 is right, and -1 a skip."""
    votes = np.bincount(np.array(drawn) + 1, minlength=options + 1)[1:]
    return (votes[0] == votes.max()) / np.sum(votes == votes.max())


@given(st.lists(st.integers(-1, 4), min_size=5, max_size=9), st.integers(1, 5))
def test_a_logs_majority_is_the_mean_over_all_draws(labels, size):
    pool = np.array([[labels.count(0), labels.count(-1), 0, *map(labels.count, range(1, 5))]])
    expected = np.mean([credit(drawn, 5) for drawn in combinations(labels, size)])
    assert majority.in_log(pool, 5, [size])["accuracy"][size] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("pool", "size", "options", "expected"),
    [
        ([0.6, 0, 0, *[0.4 / 3] * 3], 5, 4, 0.810560),
        ([0.6, 0, 0, *[0.4 / 3] * 3], 9, 4, 0.917825),
        ([0.5, 0, 0, 0.25, 0.25], 7, 3, 0.670898),
        ([0.5, 0, 0.5], 3, 1000, 0.5 + 0.375 / 3),  # wrong answers that never agree
    ],
)
def test_a_markets_majority_has_the_reference_values(pool, size, options, expected):
    assert plurality.wins(np.array([pool]), [size], options) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("form", [{}, CHOICE, {"task.form": "choice", "task.classes": 9}])
def test_the_predicted_majority_is_that_of_the_simulated_market(simulate, form):
    changes = (
        form
        | {"questions": {}, "crowd.honest.lean": [0, 0.7]}
        | {"crowd.honest.skip": uniform(0, 0.6), "crowd.skippers.count": 20}
    )
    calibration = fitted(*simulate(changes)[:2])
    for size in (1, 3, 25):
        expected = calibration.votes["market"][size]
        assert pc(calibration.scenario, size) == pytest.approx(expected, abs=0.012)


@pytest.mark.parametrize("answers", [3, 200])
def test_each_message_is_the_posterior_mean_given_the_other_answers(answers):
    rng, prior = np.random.default_rng(1), np.array([0.2, 0.3, 0.5])
    first, second, third = rng.uniform(-0.2, 0.3, (2, 3)), *rng.uniform(-0.2, 0.3, (2, 3))
    heard, sorts = (
        rng.uniform(-0.9, 0.9, (3, answers)),
        rng.integers(2, size=answers, dtype=np.int8),
    )
    figures = np.stack(np.broadcast_arrays(first[sorts], second, third))
    factors = 1 + (heard[..., None] * figures).sum(axis=0)
    others = np.array([np.delete(factors, n, axis=0).prod(0) * prior for n in range(answers)])
    side = Side(np.array([answers]), sorts, Grid(first, second, third))
    messages = heard.astype(np.float32)
    side.reply(slice(1), side.likelihoods(slice(1), messages) * prior, messages)
    assert messages == pytest.approx((figures * others).sum(2) / others.sum(1), abs=1e-5)


@pytest.mark.parametrize(("weight", "length"), list(product([0.003, 0.25, 0.9], [4, 50])))
def test_a_list_keeps_the_mean_of_its_spread(weight, length):
    spread = Spread(np.array([2.0, 0.5]), np.array([weight, 1 - weight]))
    assert np.mean(spread.listed(length)) == pytest.approx(0.5 + 1.5 * weight, abs=5e-4)


def test_questions_with_more_answers_stand_for_the_rest_only_if_they_are_like_them():
    ragged = np.repeat([[1, 0, 0, 0], [0, 0, 0, 1], [2, 0, 0, 1]], [200, 100, 300], axis=0)
    assert majority.in_log(ragged, 2)["accuracy"].to_dict() == pytest.approx({1: 2 / 3, 3: 1})
    disputed = np.repeat([[1, 0, 0, 0], [2, 0, 0, 1]], [300, 300], axis=0)
    assert majority.in_log(disputed, 2)["accuracy"].to_dict() == pytest.approx({1: 5 / 6})


@pytest.mark.parametrize("workers", [12, 300])
def test_the_pilots_error_is_the_spread_of_fits_between_pilots(workers):
    rng, fits, errors = np.random.default_rng(1), [], []
    for _ in range(25):
        accuracy = rng.uniform(0.55, 0.9, workers)
        worker = np.concatenate([rng.choice(workers, 5, replace=False) for _ in range(300)])
        task, truth = np.arange(300).repeat(5), rng.integers(2, size=300)
        label = truth[task] ^ (rng.random(len(task)) > accuracy[worker])
        answers = pd.DataFrame({"task": task, "worker": worker, "label": label})
        pilot = fitted(answers, dict(enumerate(truth))).scenario.pilot
        fits.append(pilot.accuracy[2]), errors.append(pilot.error[2])
    assert np.std(fits, ddof=1) == pytest.approx(np.mean(errors), rel=3 / np.sqrt(2 * 24))


@settings(derandomize=True, deadline=None)
@given(st.floats(0.5, 0.9), st.floats(0.6, 1), st.floats(0.5, 0.99), st.integers(1, 99))
def test_the_search_for_the_fewest_answers_finds_what_counting_up_does(one, most, target, has):
    def pc(answers):
        return most * binom.sf((answers - 1) // 2, answers - 1 + answers % 2, one)

    counted = next((n for n in range(1, 100) if pc(n) >= target), None)
    assert purchase._fewest(pc, target, {1, has}) == counted
