import tomllib
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st

import crowdabm as ca
from crowdabm.logs.calibrate import fitting, majority
from crowdabm.logs.calibrate.calibration import Calibration, calibrate
from crowdabm.logs.calibrate.messages import Side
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


@pytest.mark.parametrize(("over", "noise"), [(0.0, 0.0), (0.12, 0.05), (-0.1, 0.12)])
def test_it_recovers_miscalibration_on_any_scale(simulate, over, noise):
    traits = {"crowd.honest.overconfidence": over, "crowd.honest.confidence_noise": noise}
    answers, truth, _ = simulate(traits | {"task.confidence_levels": 10})
    for stated in (answers.confidence, answers.confidence * 100, np.ceil(answers.confidence * 10)):
        scenario = calibrate(answers.assign(confidence=stated), truth)
        found = scenario.crowd["honest"].traits
        assert scenario.task.confidence_levels == 10
        assert found["overconfidence"] == pytest.approx(over, abs=0.02)
        assert found["confidence_noise"] == pytest.approx(noise, abs=0.03)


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
        ("abc" * 9, {0: "a"}, r"yes/no logs only, and the log has 3 labels \('a', 'b', 'c'\)"),
        ("ab" * 9, {0: "a", 1: "c"}, "the log and its truth have 3 labels"),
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
    st.sampled_from(["y", "n", "yn", "yn ", "y  "]).flatmap(lambda x: st.text(x, max_size=40)),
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


@given(st.lists(st.sampled_from([-1, 0, 1]), min_size=5, max_size=8), st.integers(1, 5))
def test_a_logs_majority_is_the_mean_over_all_draws(marks, size):
    counts = np.array([[marks.count(mark)] for mark in (-1, 0, 1)])
    expected = np.mean([(np.sign(sum(drawn)) + 1) / 2 for drawn in combinations(marks, size)])
    assert majority.in_log(counts, [size])["accuracy"][size] == pytest.approx(expected)


def test_the_predicted_majority_is_that_of_the_simulated_market(simulate):
    changes = HARD | {"crowd.honest.skip": uniform(0, 0.6), "crowd.skippers.count": 20}
    calibration = fitted(*simulate(changes)[:2])
    for size in (1, 3, 25):
        expected = calibration.votes["market"][size]
        assert pc(calibration.scenario, size) == pytest.approx(expected, abs=0.012)


@pytest.mark.parametrize("answers", [3, 200])
def test_each_message_is_the_posterior_mean_given_the_other_answers(answers):
    rng, grid, prior = np.random.default_rng(1), np.array([-0.2, 0.0, 0.3]), [0.2, 0.3, 0.5]
    heard, marks = rng.uniform(-0.9, 0.9, answers), rng.choice([-1, 1], answers).astype(np.int8)
    others = [(1 + np.outer(np.delete(heard, n), grid)).prod(0) * prior for n in range(answers)]
    side, messages = Side(np.array([answers]), marks, grid), heard.astype(np.float32)
    side.reply(slice(1), side.likelihoods(slice(1), messages) * prior, messages)
    assert messages == pytest.approx(marks * (others @ grid) / np.sum(others, axis=1), abs=1e-5)


@pytest.mark.parametrize(("weight", "length"), list(product([0.003, 0.25, 0.9], [4, 50])))
def test_a_list_keeps_the_mean_of_its_spread(weight, length):
    spread = Spread(np.array([2.0, 0.5]), np.array([weight, 1 - weight]))
    assert np.mean(spread.listed(length)) == pytest.approx(0.5 + 1.5 * weight, abs=5e-4)


def test_questions_with_more_answers_stand_for_the_rest_only_if_they_are_like_them():
    ragged = np.repeat([[0, 0, 1], [1, 0, 0], [1, 0, 2]], [200, 100, 300], axis=0).T
    assert majority.in_log(ragged)["accuracy"].to_dict() == pytest.approx({1: 2 / 3, 3: 1})
    disputed = np.repeat([[0, 0, 1], [1, 0, 2]], [300, 300], axis=0).T
    assert majority.in_log(disputed)["accuracy"].to_dict() == pytest.approx({1: 5 / 6})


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
