"""A fit as a commented scenario file."""

from collections.abc import Iterator, Sequence
from textwrap import wrap
from typing import Any

import numpy as np

from crowdabm.logs.calibrate import majority
from crowdabm.logs.calibrate.confidence import Miscalibration
from crowdabm.logs.calibrate.evidence import MarkedLog, typical
from crowdabm.logs.calibrate.fitting import CrowdFit
from crowdabm.logs.calibrate.spreads import Spread
from crowdabm.scenario.groups import Group
from crowdabm.scenario.schema import FORMAT, Scenario
from crowdabm.scenario.toml import format_value

CROWD = 2000
"""So many workers that the luck of who is drawn moves Pc by a fraction of a point."""
UNIDENTIFIED = (
    "A log cannot identify α, β and δ: it shows one offer of pay, not how workers would respond "
    "to another. They stay at their defaults, as do pay and time. The fitted workers skip and err "
    "as the log's did whatever they are paid, so here a change of payment moves cost but not Pc."
)
DEFAULT = "default, not fitted"


def scenario_file(
    evidence: MarkedLog, fit: CrowdFit, confidence: Miscalibration | None, doubts: Sequence[str]
) -> str:
    log, defaults = evidence.log, Scenario()
    source = (
        f"A market fitted to a log of {len(log.item):,} responses by {len(log.workers):,} workers "
        f"to {len(evidence.truth):,} yes/no questions, {evidence.known.sum():,} of known truth. "
        "Try `crowdabm run FILE --set task.workers=5`."
    )
    lines = [line for text in (source, UNIDENTIFIED, *doubts) for line in (*_comment(text), "#")]
    lines[-1:] = ["", "rounds = 20", "", "[task]", *_task(evidence, confidence)]
    lines += [_key("seconds", defaults.task.seconds, DEFAULT), "", "[payment]"]
    for key in ("rule", "threshold", "min", "max"):
        lines.append(_key(key, getattr(defaults.payment, key), DEFAULT))
    lines += ["", "[requester]", _key("fusion", "majority", "the rule that the fit is checked on")]
    lines += [_key("compare", []), "", *_questions(fit), "", *_crowd(fit, confidence)]
    lines += ["", *_pilot(fit, evidence)]
    return "\n".join([*lines, "", "[provenance]", _key("format", FORMAT), ""])


def head_counts(fit: CrowdFit) -> list[int]:
    """Of each kind, adding up to `CROWD`."""
    return np.diff((fit.shares.cumsum() * CROWD).round(), prepend=0).astype(int).tolist()


def _task(evidence: MarkedLog, confidence: Miscalibration | None) -> Iterator[str]:
    questions, gold = evidence.sheet
    if questions > 1:
        yield from _comment(
            f"A task has {questions} questions, and Pc needs all of them right. For the accuracy "
            "of one question, set classes = 2."
        )
    workers = min(max(typical(evidence.by_question.sum(axis=0)), 1), CROWD)
    yield _key("classes", 2**questions, "as in the log")
    yield _key("gold", gold, "as in the log")
    yield _key("workers", workers, "answers to buy for each task, skips included; as in the log")
    if confidence:
        yield _key("confidence_levels", confidence.levels, "for the log's confidence")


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


def _crowd(fit: CrowdFit, confidence: Miscalibration | None) -> Iterator[str]:
    honest, guessers, mimics, skippers = head_counts(fit)
    yield from _comment(
        f"The market shares work evenly among {CROWD:,} workers, so a worker of the log counts "
        "here by the share of the responses that it gave. Accuracy is on the easiest questions."
    )
    yield from ("[crowd.honest]", _key("kind", "statistical"), _key("count", honest, "fitted"))
    yield from (_spread("accuracy", fit.accuracy, 50), _spread("skip", fit.skip, 50))
    if confidence:
        yield from _comment(f"The log's confidence was read as {confidence.reading}.")
        yield _key("overconfidence", round(confidence.overconfidence, 3) + 0.0, "fitted")
        yield _key("confidence_noise", round(confidence.noise, 3), "fitted")

    yield from ("", "# They answer everything, no better than a coin.", "[crowd.guessers]")
    yield from (_key("kind", "spammer"), _key("count", guessers, "fitted"))
    yield _key("strategy", "guess", 'with "choose", the next three would decide')
    for trait in ("alpha", "beta", "delta"):
        yield _key(trait, Group(kind="spammer").model_dump()[trait], DEFAULT)
    if mimics:
        yield from ("", "# They guess too, but skip as honest workers do.", "[crowd.mimics]")
        yield from (_key("kind", "mimic"), _key("count", mimics, "fitted"))
    if skippers:
        yield from ("", "# They skip everything, whether lazy or timid.", "[crowd.skippers]")
        yield from (_key("kind", "spammer"), _key("count", skippers, "fitted"))
        yield _key("strategy", "skip")


def _pilot(fit: CrowdFit, evidence: MarkedLog) -> Iterator[str]:
    sizes = ", ".join(map(str, majority.SIZES))
    yield from _comment(
        f"A majority's accuracy with {sizes} answers, and its standard error given the log's size. "
        "`crowdabm optimize` allows for it."
    )
    yield "[pilot]"
    yield _key("accuracy", majority.predicted(fit, majority.SIZES).round(4).tolist(), "fitted")
    yield _key("error", majority.errors(fit, evidence, majority.SIZES).round(4).tolist(), "fitted")


def _spread(key: str, spread: Spread, length: int) -> str:
    values = spread.listed(length)
    if min(values) == max(values):
        return _key(key, values[0], "fitted")
    rows = wrap(format_value(values)[1:-1], 100, initial_indent="  ", subsequent_indent="  ")
    head = f"{key} = [  # fitted: mean {spread.mean:.3f}, standard deviation {spread.sd:.3f}"
    return "\n".join([head, *rows, "]"])


def _key(key: str, value: Any, remark: str = "") -> str:
    return f"{key} = {format_value(value)}" + f"  # {remark}" * bool(remark)


def _comment(text: str) -> list[str]:
    return wrap(text, 100, initial_indent="# ", subsequent_indent="# ")
