"""Figures 1 to 3 of the confidence paper: honest workers, weights μ⁻ⁿ, and three sources of μ."""

from functools import lru_cache

import numpy as np

from crowdabm.market.model import CrowdMarket
from crowdabm.papers.claims import Claim, Finding, both, near, positive, rising
from crowdabm.papers.exhibit import Exhibit, Panel
from crowdabm.papers.simulation import (
    DECODERS,
    Measured,
    Simulator,
    abstract_crowd,
    market,
    stacked,
)
from crowdabm.rules.arrays import Floats
from crowdabm.rules.estimation import Estimate
from crowdabm.rules.fusion.counts import Oblivious
from crowdabm.rules.sheets import Sheets

SKIP = (0.0, 1.0)
ACCURACIES = np.linspace(0.5, 1, 11).round(2)
SOURCES = {
    "gold": ("gold", 1),
    "majority": ("majority", 1),
    "confidence L = 4": ("confidence", 4),
    "confidence L = 2": ("confidence", 2),
    "confidence L = 8": ("confidence", 8),
}
THREE = list(SOURCES)[:3]
TASKS, ONE_BY_ONE = 20_000, 1200
HERDING = "A sheet helps to make the majority that it is scored on, which flatters a poor crowd."


def figure_1(simulator: Simulator) -> Exhibit:
    sizes = range(3, 30, 2)
    runs = {}
    for decode in DECODERS:
        markets = (
            market(abstract_crowd(size, SKIP, 0.8), ["oblivious", "forced"], decode=decode)
            for size in sizes
        )
        measured = stacked(simulator.measure(settings, TASKS) for settings in markets)
        runs[f"by {decode}"] = {rule: measured[f"pc_{rule}"] for rule in ("oblivious", "forced")}
    return Exhibit(
        "Confidence Figure 1: Pc with and without a reject option",
        "N = 3, skip rates U(0, 1), accuracies U(0.6, 1), true μ. The proposed method is oblivious "
        "(weights μ⁻ⁿ), and simple majority voting is forced (every skip becomes a guess).",
        [
            Panel(title.capitalize(), "W", "Pc", list(sizes), pc, simulator.tasks(TASKS))
            for title, pc in runs.items()
        ],
        [
            Claim(
                "A larger crowd does better.",
                {s: rising(np.array([*pc.values()])) for s, pc in runs.items()},
            ),
            Claim(
                "The proposed method beats simple majority voting.",
                {s: positive(pc["oblivious"] - pc["forced"]) for s, pc in runs.items()},
            ),
        ],
    )


def figure_2(simulator: Simulator) -> Exhibit:
    found = {source: run["accuracy_est"] for source, run in _by_source(simulator).items()}
    bias = {source: _bias(values) for source, values in found.items()}
    overall = {source: size.mean(axis=0) for source, size in bias.items()}
    improves = positive(bias["majority"][0] - bias["majority"][-1], "bias less by")
    levels = [f"confidence L = {count}" for count in (2, 4, 8)]
    panels = [
        Panel(
            title,
            "true μ",
            "estimated μ",
            ACCURACIES,
            {name: found[name] for name in names} | {"truth": ACCURACIES},
        )
        for title, names in [("(a) Three sources", THREE), ("(b) Confidence levels", levels)]
    ]

    def beats(better: str, *others: str) -> dict[str, Finding]:
        return {
            f"{better} against {other}": positive(
                overall[other] - overall[better], "mean bias less by"
            )
            for other in others
        }

    return Exhibit(
        "Confidence Figure 2: estimating μ",
        "W = 20, N = 3, accuracies U(2μ − 1, 1), rounds of one task. The paper does not say how "
        "much gold it uses; here G = 3. Sources are ranked by the bias of the mean "
        "estimate, averaged over μ.",
        panels,
        [
            Claim("Gold is the best source overall.", beats("gold", *THREE[1:])),
            Claim("Majority estimates improve as μ rises.", {"μ = 0.5 against 1": improves}),
            Claim(
                "Confidence with L = 4 is no better than majority.",
                beats("majority", levels[1]),
                HERDING,
                "At L = 4 the two have much the same bias overall.",
            ),
            Claim(
                "With L = 4 the estimate saturates at 0.875 from μ = 0.9 on.",
                {"μ ≥ 0.9": near(found[levels[1]][ACCURACIES >= 0.9], 0.875, 0.001)},
            ),
            Claim(
                "More levels give better estimates.",
                beats(levels[1], levels[0]) | beats(levels[2], levels[1]),
            ),
            Claim(
                "Even L = 8 is worse than the other two sources.",
                beats("gold", levels[2]) | beats("majority", levels[2]),
                HERDING,
                "Eight levels are more biased than gold, and less than the majority.",
            ),
        ],
    )


def figure_3(simulator: Simulator) -> Exhibit:
    runs = _by_source(simulator)
    crowds = [abstract_crowd(20, SKIP, accuracy) for accuracy in ACCURACIES.tolist()]
    known = stacked(
        simulator.measure(market(crowd, ["oblivious", "forced"]), ONE_BY_ONE) for crowd in crowds
    )
    pc = {source: runs[source]["pc"] for source in THREE}
    curves = pc | {"true μ": known["pc"], "forced": known["pc_forced"]}

    crowd, misled = abstract_crowd(20, SKIP, 0.8), {}
    for decode in DECODERS:
        five = market(crowd, ["oblivious"], {"classes": 32}, decode=decode)
        right, wrong = (
            simulator.measure(five, 10 * TASKS, prepare)["pc"] for prepare in (None, _mislead)
        )
        # The paper gives the second figure to one place only.
        misled[f"by {decode}"] = both(near(right, 0.89, 0.01), near(wrong, 0.8, 0.02))

    silent, reported = (
        simulator.measure(
            market(crowd, ["oblivious", "bayes"], {"confidence_levels": levels}), 5 * TASKS
        )
        for levels in (1, 4)
    )
    gains = {rule: reported[f"pc_{rule}"] - silent[f"pc_{rule}"] for rule in ("oblivious", "bayes")}
    return Exhibit(
        "Confidence Figure 3: Pc with an estimated μ",
        "The runs of Figure 2, decided by bit. The last claim is the paper's conclusion, measured "
        "as the gain in Pc from four levels at μ = 0.8, under its own weights and under the "
        "log-odds that bayes learns for each level.",
        [Panel("By source of μ", "true μ", "Pc", ACCURACIES, curves, simulator.tasks(ONE_BY_ONE))],
        [
            Claim(
                "Pc is almost the same whatever the source of μ.",
                {s: near(own, known["pc"], 0.04) for s, own in pc.items()},
            ),
            Claim(
                "Each beats simple majority voting, where μ is above chance.",
                {
                    s: positive((own - known["pc_forced"])[ACCURACIES > 0.5])
                    for s, own in pc.items()
                },
            ),
            Claim(
                "With N = 5 and μ = 0.8, Pc is 0.89, but 0.8 if μ is taken for 0.5.",
                misled,
                "The paper's figures are those of deciding bit by bit.",
                "By class, Pc is about 0.78 and 0.68.",
            ),
            Claim(
                "Reporting confidence does not raise Pc.",
                {rule: near(gain, 0, 0.005) for rule, gain in gains.items()},
                "The paper's weights, μ⁻ⁿ, take no notice of the level that an answer reports.",
                "Reporting confidence does raise Pc under a rule that weighs each level, such as "
                "bayes.",
            ),
        ],
    )


@lru_cache(maxsize=1)
def _by_source(simulator: Simulator) -> dict[str, Measured]:
    """Figures 2 and 3 are two views of these runs."""

    def measure(accuracy: float, source: str, levels: int) -> Measured:
        crowd, task = abstract_crowd(20, SKIP, accuracy), {"confidence_levels": levels}
        settings = market(crowd, ["oblivious"], task, estimator="paper", accuracy_from=source)
        return simulator.measure(settings, ONE_BY_ONE)

    return {
        name: stacked(measure(accuracy, *source) for accuracy in ACCURACIES.tolist())
        for name, source in SOURCES.items()
    }


def _bias(estimates: Floats) -> Floats:
    """Batches whose mean at each μ is the size of the bias there.

    Each takes its sign from the other batches, or mere noise would count as bias.
    """
    errors = estimates - ACCURACIES[:, None]
    return errors * np.sign(errors.sum(axis=1, keepdims=True) - errors)


class _Misled(Oblivious):
    """μ⁻ⁿ with μ taken for 0.5."""

    def weigh(self, sheets: Sheets, estimate: Estimate) -> Floats:
        return super().weigh(sheets, estimate._replace(accuracy=0.5))


def _mislead(model: CrowdMarket) -> None:
    model.requester.rules["oblivious"] = _Misled()
