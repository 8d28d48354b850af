"""What each figure of a run is: its plain name, its unit, and which way is better."""

import re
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
