"""What pages call figures and settings, and the words that they must define."""

import re
from collections.abc import Iterator, Mapping

from crowdabm.results.metrics import FIGURES, term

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
    "T": "The posted threshold. It pays to answer when surer than T, and otherwise to skip.",
    "t*": "How sure a worker must be before it answers. Fear of a loss raises it above T.",
    "fusion rule": "How the workers' answers to a task are combined into one class.",
    "aspt": "A fusion rule: a weighted vote that allows for skipping and for spammers.",
    "bayes": "A fusion rule that learns how far to trust each kind of sheet.",
    "majority": "A vote in which every answer counts the same.",
    "reputation": "A fusion rule that learns how far to trust each worker.",
    "oblivious": "A weighted vote that takes no account of spammers.",
    "exclude": "A weighted vote that drops each sheet with no skip, as a guesser's.",
    "forced": "A majority vote in which a skip becomes a guess.",
    "oracle": "A ceiling to compare with: a vote that is told how good each worker truly is.",
    "multiplicative": "Pay that grows with each right gold answer; one wrong loses the bonus.",
    "shirk": "To stop looking at the questions, where that pays better.",
    "estimator": "How the requester works out what its crowd is like, from the sheets alone.",
    "Gini": "Inequality, from 0 (all get the same) to 1 (one gets everything).",
    "recall": "The share of a class's tasks that are put in it.",
    "precision": "The share of the tasks put in a class that belong there.",
    "backlog": "Tasks that are posted and not yet done.",
} | {each.name: each.meaning for each in FIGURES.values() if each.meaning}
SETTINGS = {
    "payment.threshold": "T",
    "payment.max": "most pay for a sheet, $",
    "payment.min": "least pay for a sheet, $",
    "requester.budget": "budget, $",
    "requester.fusion": "fusion rule",
    "task.gold": "gold questions a sheet",
    "task.workers": "sheets per task",
    "count": "workers",
}


def name(column: str) -> str:
    return term(column).name


def subject(column: str) -> str:
    """A figure's name, for a sentence that must stand alone."""
    return "the share of tasks put in the right class (Pc)" if column == "pc" else name(column)


def title(column: str) -> str:
    """A figure's name, for a heading that must stand alone."""
    return "Tasks put in the right class (Pc)" if column == "pc" else capital(name(column))


def setting(key: str) -> str:
    """A dotted key, after its plain name if it has one."""
    found = (words for end, words in SETTINGS.items() if f".{key}".lower().endswith(f".{end}"))
    return next((f"{words} ({key})" for words in found), key)


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


class Definitions:
    """Hands out each word's meaning once: the first time that a text uses it."""

    def __init__(self, own: Mapping[str, str]) -> None:
        self._left = {**WORDS, **own}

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
