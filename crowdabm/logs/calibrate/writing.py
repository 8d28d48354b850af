"""A fit as a commented scenario file."""

from collections.abc import Iterator, Sequence
from textwrap import wrap
from typing import Any

import numpy as np
import pandas as pd

from crowdabm.logs.calibrate.confidence import StatedConfidence
from crowdabm.logs.calibrate.crowd_fit import CrowdFit, quantiles
from crowdabm.logs.calibrate.evidence import CROWD, MarkedLog, typical
from crowdabm.logs.calibrate.spreads import Spread
from crowdabm.rules.arrays import Floats, Values
from crowdabm.rules.fusion.class_shares import beyond_luck
from crowdabm.scenario.groups import Group
from crowdabm.scenario.schema import FORMAT, Scenario
from crowdabm.scenario.toml import format_value

ROUNDS = 20
DEFAULT = "default, not fitted"
_UNIDENTIFIED = (
    "A log cannot identify α, β and δ: it shows one offer of pay, not how workers would respond "
    "to another. "
)


def unidentified(confidence: StatedConfidence | None) -> str:
    if confidence:
        return _UNIDENTIFIED + (
            "The fitted workers are taken as rational: they feel as sure as the log's said they "
            "were, and answer when surer than payment.threshold. Pay and time keep their defaults."
        )
    return _UNIDENTIFIED + (
        "They stay at their defaults, as do pay and time. The fitted workers skip and err as the "
        "log's did whatever they are paid, so here a change of payment moves cost but not Pc."
    )


def scenario_file(
    evidence: MarkedLog,
    fit: CrowdFit,
    confidence: StatedConfidence | None,
    votes: pd.DataFrame | None = None,
    doubts: Sequence[str] = (),
) -> str:
    log, options = evidence.log, evidence.options
    questions = "yes/no questions" if options == 2 else f"questions with {options:,} labels"
    source = (
        f"A market fitted to a log of {len(log.item):,} responses by {len(log.workers):,} workers "
        f"to {len(evidence.truth):,} {questions}, {evidence.known.sum():,} of known truth. "
        "Try `crowdabm run FILE --set task.workers=5`."
    )
    texts = source, unidentified(confidence), *doubts
    lines = [line for text in texts for line in (*_comment(text), "#")]
    lines[-1:] = ["", _key("rounds", ROUNDS), "", "[task]", *_task(evidence, fit, confidence)]
    lines += ["", "[payment]", *_payment(confidence)]
    lines += ["", "[requester]", _key("fusion", "majority", "the rule that the fit is checked on")]
    lines += [_key("compare", []), "", *_questions(fit), "", *_crowd(fit, confidence)]
    lines += ["", *_pilot(votes, confidence)]
    return "\n".join([*lines, "", "[provenance]", _key("format", FORMAT), ""])


def _task(evidence: MarkedLog, fit: CrowdFit, confidence: StatedConfidence | None) -> Iterator[str]:
    (questions, gold), options = evidence.sheet, fit.options
    names = ", ".join(f"{label} is {evidence.name(label)}" for label in range(min(options, 100)))
    yield from _comment(f"The options: {names}{', ...' * (options > 100)}.")
    if questions > 1:
        yield from _comment(
            f"A task has {questions} questions, and Pc needs all of them right. For the accuracy "
            "of one question, set classes = 2 and give its priors."
        )
    if options > 2:
        yield _key("form", "choice")
    yield _key("classes", options**questions, "as in the log")
    if questions == 1 or (questions <= 8 and _is_clearly_uneven(evidence)):
        priors = np.prod(np.meshgrid(*[fit.priors] * questions), axis=0).ravel()
        yield _numbers("priors", priors, "fitted")
    if fit.confusion is not None:
        yield _rows("confusion", fit.confusion, "fitted: a true label's wrong answers")
    if confidence and not gold:
        yield _key("gold", 1, "the log has none, but without any, T would put nothing at stake")
    else:
        yield _key("gold", gold, "as in the log")
    workers = evidence.depth
    yield _key("workers", workers, "answers to buy for each task, skips included; as in the log")
    tasks = _tasks_for_experience(evidence, workers * questions)
    yield _key("per_round", tasks, "so that `reputation` knows workers about as well as in the log")
    if confidence:
        yield _key("confidence_levels", confidence.levels, "for the log's confidence")
    yield _key("seconds", Scenario().task.seconds, DEFAULT)


def _is_clearly_uneven(evidence: MarkedLog) -> bool:
    return bool(beyond_luck(evidence.scored[0].sum() * (2 * evidence.priors[0] - 1) ** 2, 1))


def _tasks_for_experience(evidence: MarkedLog, answers_each: int) -> int:
    """Halfway through the run, a worker has done as much as the author of a typical answer."""
    authors = evidence.log.worker[:: len(evidence.marks) // 9999 + 1]
    done = typical(evidence.by_worker.sum(axis=0)[authors])
    return int(np.clip(round(2 * done * CROWD / answers_each / ROUNDS, -2), 1000, 5000))


def _payment(confidence: StatedConfidence | None) -> Iterator[str]:
    terms = Scenario().payment
    for key in ("rule", "threshold", "min", "max"):
        if key == "threshold" and confidence and (least := confidence.values[0]) <= terms.threshold:
            yield _key(key, max(round(least / 2, 3), 0.001), "low enough for all the log's answers")
        else:
            yield _key(key, getattr(terms, key), DEFAULT)


def _questions(fit: CrowdFit) -> Iterator[str]:
    yield from _comment(
        "0 leaves a worker's accuracy whole, 1 is a coin flip, and above 1 a question misleads. "
        "Here and below, the values in a list are equally likely."
    )
    yield "[questions]"
    if fit.difficulty is None:
        yield _key("difficulty", 0.0, "not fitted: no question has two answers")
    for key in ("difficulty", "gold_difficulty"):
        if spread := getattr(fit, key):
            yield _spread(key, spread, 100)


def _crowd(fit: CrowdFit, confidence: StatedConfidence | None) -> Iterator[str]:
    shares = np.append([fit.shares[0] * each.share for each in fit.honest], fit.shares[1:])
    *honest, guessers, mimics, skippers = np.diff((shares.cumsum() * CROWD).round(), prepend=0)

    def group(name: str, kind: str, count: float, remark: str = "") -> Iterator[str]:
        yield from (*["", *_comment(remark)] * bool(remark), f"[crowd.{name}]")
        yield from (_key("kind", kind), _key("count", int(count), "fitted"))

    yield from _comment(
        f"The market shares work evenly among {CROWD:,} workers, so a worker of the log counts "
        "here by the share of the responses that it gave. Accuracy is on the easiest questions."
    )
    for number, count in enumerate(honest):
        lean, _, accuracy, favourites = fit.honest[number]
        name = f"leaning_{number}" if number else "honest"
        remark = f"Where they do not know, they give a favourite option {lean:.0%} of the time."
        yield from group(
            name, "surveyed" if confidence else "statistical", count, remark * bool(lean)
        )
        yield from (_spread("accuracy", accuracy, 50), _spread("skip", fit.skip, 50))
        if lean:
            liked = quantiles(favourites, (np.arange(50) + 0.5) / 50)
            yield from (_key("lean", lean, "fitted"), _numbers("leans_to", liked, "fitted"))

    for name, count, skip, remark in [
        ("guessers", guessers, 0.0, "They answer everything, no better than a guess."),
        ("mimics", mimics, round(fit.skip.mean, 3), "They guess too, but skip as the honest do."),
        ("skippers", skippers, 1.0, "They skip everything, whether lazy or timid."),
    ]:
        if not count and name != "guessers":
            continue
        if confidence:
            yield from group(name, "surveyed", count, remark)
            yield from (_key("accuracy", round(1 / fit.options, 6)), _key("skip", skip))
        else:
            yield from group(name, "mimic" if name == "mimics" else "spammer", count, remark)
            yield from _strategy(name)


def _strategy(group: str) -> Iterator[str]:
    if group == "skippers":
        yield _key("strategy", "skip")
    elif group == "guessers":
        yield _key("strategy", "guess", 'with "choose", the next three would decide')
        for trait in ("alpha", "beta", "delta"):
            yield _key(trait, Group(kind="spammer").model_dump()[trait], DEFAULT)


def _pilot(votes: pd.DataFrame | None, confidence: StatedConfidence | None) -> Iterator[str]:
    yield "[pilot]"
    if votes is not None:
        yield from _comment(
            f"A majority's accuracy with {', '.join(map(str, votes.index))} answers, and its "
            "standard error given the log's size. `crowdabm optimize` allows for it."
        )
        yield _key("accuracy", votes["market"].clip(0, 1).round(4).tolist(), "fitted")
        yield _key("error", votes["doubt"].round(4).tolist(), "fitted")
    if confidence:
        yield from _comment(f"The log's confidence was read as {confidence.reading}.")
        yield _numbers("confidence", confidence.values, "as in the log", digits=6)
        shares = confidence.by_band / confidence.by_band.sum(axis=2, keepdims=True)
        for key, rows in zip(("if_wrong", "if_right"), shares, strict=True):
            yield _rows(key, rows, "fitted: their shares, from easy questions to misleading ones")


def _numbers(key: str, values: Values, remark: str, digits: int = 4) -> str:
    if len(text := _key(key, listed := _rounded(values, digits), remark)) <= 100:
        return text
    return "\n".join([f"{key} = [  # {remark}", *_wrapped(format_value(listed)[1:-1]), "]"])


def _rows(key: str, rows: Floats, remark: str) -> str:
    lines = (line for row in rows for line in _wrapped(format_value(_rounded(row, 3)) + ","))
    return "\n".join([f"{key} = [  # {remark}", *lines, "]"])


def _rounded(values: Values, digits: int) -> list[float]:
    """To significant digits, so that no small share is lost."""
    return [
        x if isinstance(x, int) else float(f"{round(x, 9):.{digits}g}") for x in values.tolist()
    ]


def _wrapped(text: str) -> list[str]:
    return wrap(text, 100, initial_indent="  ", subsequent_indent="  ", break_on_hyphens=False)


def _spread(key: str, spread: Spread, length: int) -> str:
    values = spread.listed(length)
    if min(values) == max(values):
        return _key(key, values[0], "fitted")
    remark = f"fitted: mean {spread.mean:.3f}, standard deviation {spread.sd:.3f}"
    return _numbers(key, np.array(values), remark)


def _key(key: str, value: Any, remark: str = "") -> str:
    return f"{key} = {format_value(value)}" + f"  # {remark}" * bool(remark)


def _comment(text: str) -> list[str]:
    return wrap(text, 100, initial_indent="# ", subsequent_indent="# ")
