"""Each figure's plain name, meaning and unit, and the words that a page must define."""

import math
import re
from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple


class Term(NamedTuple):
    name: str
    unit: Literal["share", "money", "number"] = "number"
    better: Literal[-1, 0, 1] = 0
    """1 where a requester wants more of it, -1 where less, and 0 where that depends."""
    meaning: str = ""
    """Left out where the name says it all."""


FIGURES = {
    "pc": Term("Pc", "share", 1, "The share of tasks that end up in the right class."),
    "pc_balanced": Term("balanced Pc", "share", 1, "Pc with each class counted equally."),
    "cost_per_task": Term("cost per task", "money", -1),
    "cost": Term("cost per round", "money", -1),
    "delay": Term("rounds to finish a task", "number", -1),
    "backlog": Term("tasks left waiting", "number", -1),
    "bid": Term("pay under the deadline, as a multiple"),
    "sheets_per_task": Term("sheets per task", "number", -1),
    "sure": Term("tasks that stopped sure", "share", 1, "Those that reached buying.confidence."),
    "sure_right": Term("Pc of the sure tasks", "share", 1),
    "gold_share": Term("questions that are gold", "share"),
    "busiest": Term("busiest worker's load, over the mean"),
    "work_gini": Term("Gini of sheets, all active workers"),
    "earnings_gini": Term("Gini of pay, all active workers"),
    "turned_away": Term("workers who failed the test so far"),
    "honest_wage": Term("honest workers' hourly pay", "money"),
    "shirking": Term("strategic workers who shirk", "share", -1),
    "spammer_wage": Term("spammers' hourly pay", "money", -1),
    "guessers": Term("guessers per task", "number", -1),
    "spammer_spending": Term("payouts that go to spammers", "share", -1),
    "participation": Term("workers who take part", "share"),
    "gini": Term("Gini of earnings"),
    "no_bonus": Term("sheets with no bonus", "share"),
    "effort": Term("honest workers' effort", meaning="Time taken, as a multiple of the usual."),
    "threshold": Term("posted T"),
    "leaked": Term("gold that has leaked", "share", -1),
    "banned": Term("workers banned so far"),
    "banned_honest": Term("honest workers banned so far", "number", -1),
    "skip_rate": Term("skip rate", "share", 0, "The share of questions that honest workers skip."),
    "accuracy": Term("honest workers' accuracy", "share", 1),
    "skippers": Term("skippers per task"),
    "tasks": Term("tasks done per round"),
    "sheets": Term("sheets per round"),
    "questions_per_task": Term("questions per task", "number", -1),
    "payouts": Term("payouts per round", "money", -1),
    "fees": Term("fees per round", "money", -1),
    "gold_cost": Term("cost of new gold per round", "money", -1),
    "gold_fused_right": Term("gold fused right", "share", 1),
    "hours": Term("hours worked per round"),
    "wait": Term("rounds that a task waits", "number", -1),
    "arrivals": Term("newcomers per round"),
    "comebacks": Term("banned workers who return, per round"),
    "scale": Term("pay, as a multiple of the scenario's"),
}
_FAMILIES = {
    "pc_(.+)": Term("Pc by {}", "share", 1),
    "pay_(.+)": Term("pay per sheet ({})", "money"),
    "wage_(.+)": Term("hourly pay ({})", "money"),
    "answered_(.+)": Term("questions answered ({})", "share"),
    "active_(.+)": Term("active workers ({})"),
}
WORDS = {
    "task": "One item to be put in its class, such as a photo to label.",
    "round": "One batch of tasks: posted, answered, paid for and decided.",
    "sheet": "One worker's answers to the questions of one task.",
    "gold": "Questions with known answers, hidden among the rest to check the workers.",
    "requester": "Whoever posts the tasks and pays for them.",
    "rival": "Another requester, who competes for the same workers.",
    "spammer": "A worker who does not look at the questions.",
    "guesser": "A spammer who guesses at every question.",
    "skipper": "A spammer who skips every question.",
    "fresh crowd": "A new random draw of the workers, on the same terms.",
    "seed": "The number that fixes a run's random draws.",
    "95% interval": "The range in which the true mean lies, with 95% confidence.",
    "$": "Money is in the scenario's own currency. The defaults read as dollars.",
    "T": "payment.threshold. Pay is set so that it pays to answer when surer than this, and "
    "otherwise to skip.",
    "t*": "How sure a worker must be before it answers. Fear of a loss raises it above T.",
    "fusion rule": "How the workers' answers to a task are combined into one class.",
    "aspt": "A weighted vote that allows for skipping and for spammers.",
    "bayes": "A vote that learns from earlier rounds how far to trust each kind of sheet.",
    "multiplicative": "Pay that grows with each right gold answer; one wrong loses the bonus.",
    "estimator": "How the requester works out what its crowd is like, from the sheets alone.",
    "Gini": "Inequality, from 0 (all get the same) to 1 (one gets everything).",
    "recall": "The share of a class's tasks that are put in it.",
    "precision": "The share of the tasks put in a class that belong there.",
    "backlog": "Tasks that are posted and not yet done.",
    "cell": "One combination of the settings that are varied.",
    "baseline": "The cell that the others are compared with.",
    "paired difference": "The gap between two cells on the same crowds, which cancels much of "
    "the luck. Judge a gap by this, not by whether two intervals overlap.",
    "warm-up": "The first rounds of a run, which are left out of its means.",
} | {each.name: each.meaning for each in FIGURES.values() if each.meaning}


def term(column: str) -> Term:
    """That of any column of a run. A user's own metric goes by its own name."""
    if column in FIGURES:
        return FIGURES[column]
    figure, _, source = column.rpartition("_")
    if figure in FIGURES and source in ("est", "mixture"):
        how = "estimated" if source == "est" else "by the mixture estimator"
        return Term(f"{FIGURES[figure].name}, {how}", FIGURES[figure].unit)
    for pattern, family in _FAMILIES.items():
        if found := re.fullmatch(pattern, column, re.DOTALL):
            return family._replace(name=family.name.format(found[1]))
    return Term(column)


def name(column: str) -> str:
    return term(column).name


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def figure(
    column: str, mean: float, low: float = math.nan, high: float = math.nan, gap: bool = False
) -> str:
    """A value in its unit, with any interval: "78.7% [78.4%, 79.1%]", "$0.250", "+1.2 points".

    A `gap` is a difference between two values. There are enough decimals to tell the ends apart.
    """
    if math.isnan(mean):
        return "missing"
    unit, values = term(column).unit, [mean, low, high]
    if unit == "share":
        values = [100 * (each if gap else min(max(each, 0), 1)) for each in values]
    size = abs(values[0]) or abs(values[2])
    digits = 1 if unit == "share" else 2 if not 0 < size < 1 else min(2 - _magnitude(size), 6)
    if unit != "share" and size >= 1000:
        digits = 0
    if 0 < (width := values[2] - values[1]) < math.inf:
        digits = min(max(digits, -_magnitude(width)), digits + 2)
    before, after = "$" * (unit == "money"), "%" * (unit == "share" and not gap)

    def text(value: float) -> str:
        value = round(value, digits)
        sign = "-" if value < 0 else "+" * (gap and value > 0)
        return f"{sign}{before}{abs(value):,.{digits}f}{after}"

    centre, lowest, highest = map(text, values)
    centre += " points" * (unit == "share" and gap)
    return centre if math.isnan(low) or lowest == highest else f"{centre} [{lowest}, {highest}]"


def spoken(
    column: str, mean: float, low: float = math.nan, high: float = math.nan, gap: bool = False
) -> str:
    """`figure`, for a sentence: "78.7% (95% interval 78.4% to 79.1%)"."""
    return re.sub(
        r"\[(.+), (.+)]", r"(95% interval \1 to \2)", figure(column, mean, low, high, gap)
    )


def money(amount: float) -> str:
    return figure("cost", amount)


class Definitions:
    """Hands out each word's meaning once: the first time that a text uses it."""

    def __init__(self, own: Mapping[str, str]) -> None:
        self._left = {word: meaning for word, meaning in {**WORDS, **own}.items() if meaning}

    def new_in(self, text: str) -> Iterator[tuple[str, str]]:
        """In the order of the text, each followed by those that its own meaning brings up."""
        places = {word: re.search(_pattern(word), text) for word in self._left}
        for _, word in sorted((found.start(), word) for word, found in places.items() if found):
            if meaning := self._left.pop(word, None):
                yield word, meaning
                yield from self.new_in(meaning)


def _pattern(word: str) -> str:
    """The word or its plural, but not as part of a key, a path or another word."""
    if word == "$":
        return r"\$\d"
    spelling = re.escape(word) if len(word) < 3 else f"(?i:{re.escape(word)})s?"
    return rf"(?<![\w./-]){spelling}(?![\w/]|\.\w)"


def _magnitude(value: float) -> int:
    return math.floor(math.log10(value))
