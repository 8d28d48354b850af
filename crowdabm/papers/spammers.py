"""Figures 4 to 6 of the ASPT paper: four fusion rules against spammers."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import product

import numpy as np
from scipy.special import ndtr

from crowdabm.papers.claims import Claim, Finding, falling, near, overtaken, positive, rising
from crowdabm.papers.exhibit import Exhibit, Panel
from crowdabm.papers.simulation import (
    DECODERS,
    SKIPPING,
    Measured,
    Settings,
    Simulator,
    abstract_crowd,
    market,
    stacked,
)
from crowdabm.rules.arrays import Floats, Values
from crowdabm.rules.theory.formulas import asymptotic_pc, exact_pc

RULES = ("aspt", "exclude", "oblivious", "forced")
TASKS, ONE_BY_ONE = 30_000, 6000
NAMES = (
    "The paper's four methods are aspt, exclude (full sheets are dropped), oblivious (everyone is "
    "taken as honest) and forced (majority voting without a reject option)."
)
NOT_OPTIMAL = (
    "ASPT's weights, eq. 8, do not maximise Pc. By bit, it is often better to give the full sheets "
    "no weight at all.",
    "ASPT leads when deciding by class. By bit, which the formulas describe, exclude often does.",
)


def figure_4(simulator: Simulator) -> Exhibit:
    accuracies = np.linspace(0.5, 1, 11).round(2).tolist()
    runs = _compare(
        simulator, lambda skip: [abstract_crowd(50, skip, mu, 7, 7) for mu in accuracies]
    )
    alone = {}
    for (m, skip), decode in product(SKIPPING.items(), DECODERS):
        crowd = abstract_crowd(50, skip, 0.75, 7, 7)
        settings = market(crowd, RULES[:3], estimator="paper", decode=decode)
        alone[f"{m}, by {decode}"] = _pcs(simulator.measure(settings, ONE_BY_ONE))
    decoders = {m: runs[f"{m}, by bit"]["aspt"] - runs[f"{m}, by class"]["aspt"] for m in SKIPPING}
    return Exhibit(
        "ASPT Figure 4: Pc as honest workers get better",
        f"W = 50 with 7 skippers and 7 guessers, N = 3, G = 3. {NAMES} The curves give the rules "
        "the true parameters. One claim is tested again with those estimated from each task alone.",
        _panels(simulator, runs, "μ", accuracies),
        [
            _claim(
                "At μ = 0.5 all four methods meet, at chance.",
                runs,
                lambda pc: near(_all(pc)[:, 0], 1 / 8, 0.02),
            ),
            _claim("Pc rises with μ.", runs, lambda pc: rising(_all(pc))),
            _claim("ASPT beats exclude.", runs, _beats("aspt", "exclude"), *NOT_OPTIMAL),
            _claim(
                "ASPT beats exclude with each task's own estimates, at μ = 0.75.",
                alone,
                _beats("aspt", "exclude"),
                *NOT_OPTIMAL,
            ),
            _claim("ASPT beats oblivious.", runs, _beats("aspt", "oblivious")),
            _claim(
                "Exclude and oblivious beat forced.",
                runs,
                lambda pc: positive(_all(pc)[1:3] - pc["forced"]),
            ),
            _claim(
                "Exclude and oblivious perform very much alike.",
                runs,
                lambda pc: near(pc["exclude"], pc["oblivious"], 0.03),
                "Guessers hand in full sheets. Oblivious gives those its greatest weight, and "
                "exclude gives them none.",
                "With 7 guessers, exclude is well ahead, most of all by bit.",
            ),
            Claim(
                "Appendix C: scoring whole classes (eq. 1) is the same as deciding bit by bit.",
                {f"{m}, aspt": near(gap, 0, 0.005) for m, gap in decoders.items()},
                "By class, one wrong answer turns a whole sheet away from the true class. By bit, "
                "its other answers still count.",
                "They are two rules. Eq. 12 describes deciding by bit, which is crowdabm's "
                "default.",
            ),
        ],
    )


def figure_5(simulator: Simulator) -> Exhibit:
    each = [1, 3, 5, 7, 10, 13, 16, 19, 22, 24]
    runs = _compare(simulator, lambda skip: [abstract_crowd(50, skip, 0.75, n, n) for n in each])
    return Exhibit(
        "ASPT Figure 5: Pc as spammers take over",
        "W = 50, μ = 0.75, as many skippers as guessers, true parameters. The paper's text gives "
        "no range; here it is 2 to 48 spammers.",
        _panels(simulator, runs, "spammers", [2 * n for n in each]),
        [
            _claim("Pc falls as spammers increase.", runs, lambda pc: falling(_all(pc))),
            _claim("ASPT is the best throughout.", runs, _is_best, *NOT_OPTIMAL),
            _claim(
                "Oblivious beats forced with few spammers, and loses with many.",
                runs,
                _loses_its_lead("oblivious", "forced"),
                "Spammers harm forced too, since it turns every skipper into a guesser.",
                "Oblivious loses its lead as both sink towards chance, but does not fall behind.",
            ),
            _claim(
                "Exclude beats oblivious with few spammers, and loses with many.",
                runs,
                _loses_its_lead("exclude", "oblivious"),
                "Dropping full sheets loses honest work where guessers are few, and pays where "
                "they are many, as the paper's own explanation says.",
                "Oblivious leads with few spammers, and exclude with more.",
            ),
            _claim(
                "The reverse, which the paper's explanation argues: exclude gains with spammers.",
                runs,
                _loses_its_lead("oblivious", "exclude"),
            ),
        ],
    )


def figure_6(simulator: Simulator) -> Exhibit:
    sizes = np.array([15, 20, 30, 40, 50, 75, 100, 150, 250])
    panels, formulas, gaps, misprint = [], {}, {}, {}
    for setting, skip in SKIPPING.items():
        m = sum(skip) / 2
        crowds = [abstract_crowd(size, skip, 0.75, 7, 7) for size in sizes.tolist()]
        simulated = _curves(simulator, crowds, "bit")
        formula = _computed(asymptotic_pc, sizes, m)
        printed = _equation_18(sizes - 14, 7, 3, m, 0.75)
        curves = simulated | {f"{rule}, eq. 19": pc for rule, pc in formula.items()}
        curves["eq. 18 as printed"] = printed
        tasks = simulator.tasks(TASKS)
        panels.append(Panel(f"{setting}, by bit", "W", "Pc", sizes, curves, tasks, log_x=True))
        for name, pcs in ("eq. 19", formula), ("eq. 12", _computed(exact_pc, sizes, m)):
            formulas[f"{setting}, {name}"] = {
                rule: pc[:, None].round(6) for rule, pc in pcs.items()
            }
        large = sizes >= 50
        gaps[setting] = near(formula["aspt"][large, None], simulated["aspt"][large], 0.02)
        misprint[setting] = near(printed[large, None], simulated["aspt"][large], 0.02)
    return Exhibit(
        "ASPT Figure 6: Pc as the crowd grows",
        "7 skippers, 7 guessers, μ = 0.75. The paper plots eq. 19, so the rankings are judged on "
        "that, with its mean and variance corrected, and on eq. 12, which it approximates. Both "
        "describe decisions by bit.",
        panels,
        [
            _claim("ASPT is the best throughout.", formulas, _is_best, *NOT_OPTIMAL),
            _claim(
                "Exclude beats oblivious in a small crowd, and loses in a large one.",
                formulas,
                _loses_its_lead("exclude", "oblivious"),
            ),
            _claim(
                "Forced beats oblivious in a small crowd, and loses in a large one.",
                formulas,
                _loses_its_lead("forced", "oblivious"),
                "Eq. 19 is a normal approximation, and too rough for so small a lead in a crowd "
                "of 15.",
                "It holds by the exact eq. 12.",
            ),
            Claim(
                "Eq. 19 with eq. 18 as printed gives ASPT's Pc from W = 50 on.",
                misprint,
                "The closed forms of eq. 18 count the full sheets twice.",
                "For H honest workers and M_N guessers, the mean is H times eq. 47, and the "
                "variance is H times eq. 51 plus M_N times eq. 56.",
            ),
            Claim("Our correction of eq. 18 gives it.", gaps),
        ],
    )


def _computed(formula: Callable[..., float], sizes: Values, skip: float) -> Measured:
    pc = partial(formula, skippers=7, guessers=7, questions=3, skip=skip, accuracy=0.75)
    return {rule: np.array([pc(workers=size, weights=rule) for size in sizes]) for rule in RULES}


def _equation_18(honest: Values, guessers: int, n: int, m: float, mu: float) -> Floats:
    """Eq. 19 with the mean and variance as printed, which count full sheets twice."""
    z = (2 - 2 * m) ** n
    full = z / (honest * mu**n * z + guessers)
    mean = (2 * mu - 1) * (
        (1 - m) / mu * ((1 - m) / mu + m) ** (n - 1) + honest * (1 - m) ** n * full
    )
    variance = (1 - m) / (honest * mu**2) * ((1 - m) / mu**2 + m) ** (n - 1)
    variance += (honest * (1 - m) ** n + guessers) * full**2 - mean**2 / honest
    return ndtr(mean / np.sqrt(variance)) ** n


def _compare(
    simulator: Simulator, crowds: Callable[[tuple[float, float]], list[Settings]]
) -> dict[str, Measured]:
    """The rules' curves under each reading of the skip rate, by each decoder."""
    return {
        f"{m}, by {decode}": _curves(simulator, crowds(skip), decode)
        for (m, skip), decode in product(SKIPPING.items(), DECODERS)
    }


def _curves(simulator: Simulator, crowds: list[Settings], decode: str) -> Measured:
    markets = (market(crowd, RULES, decode=decode) for crowd in crowds)
    return _pcs(stacked(simulator.measure(settings, TASKS) for settings in markets))


def _pcs(measured: Measured) -> Measured:
    return {rule: measured[f"pc_{rule}"] for rule in RULES if f"pc_{rule}" in measured}


def _panels(
    simulator: Simulator, runs: Mapping[str, Measured], xlabel: str, x: Sequence[float]
) -> list[Panel]:
    return [Panel(title, xlabel, "Pc", x, pc, simulator.tasks(TASKS)) for title, pc in runs.items()]


def _claim(
    statement: str, runs: Mapping[str, Measured], test: Callable[[Measured], Finding], *why: str
) -> Claim:
    return Claim(statement, {setting: test(pc) for setting, pc in runs.items()}, *why)


def _beats(better: str, worse: str) -> Callable[[Measured], Finding]:
    return lambda pc: positive(pc[better] - pc[worse])


def _loses_its_lead(first: str, other: str) -> Callable[[Measured], Finding]:
    return lambda pc: overtaken(pc[first] - pc[other])


def _all(pc: Measured) -> Floats:
    return np.array([pc[rule] for rule in RULES])


def _is_best(pc: Measured) -> Finding:
    return positive(pc["aspt"] - _all(pc)[1:])
