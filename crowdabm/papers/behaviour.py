"""Figures 1 to 3 of the ASPT paper: how prospect theory moves a worker's threshold, and Pc."""

import numpy as np
from scipy.optimize import brentq

from crowdabm.market.model import CrowdMarket
from crowdabm.papers.claims import Claim, Finding, both, fact, falling, near, positive, rising
from crowdabm.papers.exhibit import Exhibit, Panel
from crowdabm.papers.simulation import BATCHES, DECODERS, Simulator, market
from crowdabm.rules.arrays import Floats, Values
from crowdabm.rules.prospect import answer_threshold, value, weight

ALPHA, BETA, DELTA = 0.69, 2.25, 0.88
"""Tversky and Kahneman's means, which the paper takes as the typical worker."""
THEOREMS = {"corrected": "", "printed": ", as printed"}
POOL = 600
TASKS = 12_000


def figure_1(_: Simulator) -> Exhibit:
    outcomes, chances = np.linspace(-1, 1, 201), np.linspace(0, 1, 101)
    values = {
        f"β = {beta:g} and δ = {delta:g}": value(outcomes, beta, delta)
        for beta, delta in [(1, 1), (BETA, DELTA), (BETA, 0.5)]
    }
    weights = {f"α = {alpha:g}": weight(chances, alpha) for alpha in (1, ALPHA, 0.5)}
    loss, small, large = -value(-1.0, BETA, DELTA), weight(0.1, ALPHA), weight(0.9, ALPHA)
    averse = fact(f"v(−1) = −{loss:g}, v(1) = 1", loss > value(1.0, BETA, DELTA))
    bent = fact(f"w(0.1) = {small:.3f}, w(0.9) = {large:.3f}", small > 0.1 and large < 0.9)
    return Exhibit(
        "ASPT Figure 1: the value and weight functions",
        "Eqs. 4 and 5, for a rational worker, the typical one and a more biased one.",
        [
            Panel("(a) Value function", "outcome x", "v(x)", outcomes, values),
            Panel("(b) Weight function", "probability x", "w(x)", chances, weights),
        ],
        [
            Claim("A loss weighs more than a gain of its size.", {"typical": averse}),
            Claim(
                "Small probabilities are overweighted, and large ones underweighted.",
                {"typical": bent},
            ),
        ],
    )


def figure_2(simulator: Simulator) -> Exhibit:
    posted = np.linspace(0.5, 0.99, 50)
    by_beta = {f"β = {beta:g}": (ALPHA, beta) for beta in (1.5, BETA, 3)}
    by_alpha = {f"α = {alpha:g}": (alpha, BETA) for alpha in (0.5, ALPHA, 0.9)}
    panels, corrected = [], []
    for title, workers in (f"(a) α = {ALPHA}", by_beta), (f"(b) β = {BETA}", by_alpha):
        curves = {
            name + suffix: _threshold(posted, alpha, beta, theorem)
            for name, (alpha, beta) in workers.items()
            for theorem, suffix in THEOREMS.items()
        }
        panels.append(Panel(title, "T", "t*", posted, curves | {"rational": posted}))
        corrected.append(np.array([curves[name] for name in workers])[..., None])
    betas, alphas = corrected

    def worth(t: float) -> float:  # eq. 21 at T = 0.6
        gain, loss = value(1 / 0.6 - 1, BETA, DELTA), value(-1.0, BETA, DELTA)
        return float(weight(t, ALPHA) * gain + weight(1 - t, ALPHA) * loss)

    root, printed = brentq(worth, 0, 1), _threshold(0.6, ALPHA, BETA, "printed")
    theorem_1 = fact(f"eq. 21 gives {root:.4f}, eq. 6 {printed:.4f}", abs(root - printed) < 1e-9)
    rational, typical = (1.0, 1.0, 1.0), (ALPHA, BETA, DELTA)
    return Exhibit(
        "ASPT Figure 2: the threshold that workers really use",
        f"δ = {DELTA}. Solid curves solve eq. 21; dashed ones are Theorem 1 as printed. "
        "The claims about spammers are tested by letting them choose in the market.",
        panels,
        [
            Claim(
                "Theorem 1 gives the confidence at which eq. 21 is 0.",
                {"typical, T = 0.6": theorem_1},
                "In eq. 4, β multiplies a loss after the power δ is taken. The theorem raises β "
                "to δ too.",
                "t* = η/(1 + η), with η = β^(1/α) · (T/(1 − T))^(δ/α).",
            ),
            Claim("t* rises with T.", {"all curves": rising(np.concatenate(corrected))}),
            Claim("t* rises with β.", {"panel (a)": rising(betas.swapaxes(0, 1))}),
            Claim("t* falls as α rises.", {"panel (b)": falling(alphas.swapaxes(0, 1))}),
            Claim(
                "The typical worker's t* is above T.",
                {"typical": positive(betas[1] - posted[:, None], "t* − T")},
            ),
            Claim(
                "Proposition 1: a rational spammer guesses if T < ½, and otherwise skips.",
                {f"T = {t}": _guesses(simulator, t, rational, t < 0.5) for t in (0.45, 0.55)},
            ),
            Claim(
                "Corollary 1: a spammer guesses if T > 1/(β + 1), and otherwise skips.",
                {
                    f"typical, T = {t}": _guesses(simulator, t, typical, t > 1 / (BETA + 1))
                    for t in (0.2, 0.6)
                },
                "Its inequality points the wrong way, so that at β = 1 it contradicts Proposition "
                "1. It also leaves out δ.",
                "A spammer guesses if T < 1/(1 + β^(1/δ)).",
            ),
        ],
    )


def _threshold(posted: Values, alpha: float, beta: float, theorem: str) -> Values:
    """As printed, β stands inside the power δ."""
    return answer_threshold(posted, alpha, beta**DELTA if theorem == "printed" else beta, DELTA)


def _guesses(
    simulator: Simulator, posted: float, traits: tuple[float, ...], claimed: bool
) -> Finding:
    spammers = dict(zip(("alpha", "beta", "delta"), traits, strict=True), kind="spammer")
    settings = market({"spammers": spammers}, ["majority"]) | {"payment": {"threshold": posted}}
    answered = simulator.measure(settings, BATCHES)["answered_spammers"].mean()
    return fact(f"answers {answered:.0%} of the questions", answered == claimed)


def figure_3(simulator: Simulator) -> Exhibit:
    betas, alphas = [0.5, 0.7, 0.85, 1, 1.25, 1.5, 2.25, 3], [0.5, 0.6, 0.7, 0.8, 0.9, 1]
    deltas = (0.5, DELTA)
    rational = {f"by {d}": _pc(simulator, (1, 1, 1), d, "corrected", 10 * TASKS) for d in DECODERS}
    panels, paired = [], {}
    at_alpha: dict[str, Floats] = {}
    at_beta: dict[str, Floats] = {}
    for decode in DECODERS:
        baseline = _pc(simulator, (1, 1, 1), decode, "corrected", TASKS)
        for title, trait, x, pairs, found in (
            ("α = 0.68", "β", betas, [(0.68, beta) for beta in betas], at_alpha),
            (f"β = {BETA}", "α", alphas, [(alpha, BETA) for alpha in alphas], at_beta),
        ):
            curves: dict[str, Floats] = {}
            for theorem, suffix in THEOREMS.items():
                pc = [
                    [_pc(simulator, (*p, d), decode, theorem, TASKS) for p in pairs] for d in deltas
                ]
                setting = f"by {decode}, Theorem 1 {theorem}"
                found[setting], paired[setting] = np.array(pc), baseline
                curves |= {f"δ = {d}{suffix}": found[setting][n] for n, d in enumerate(deltas)}
            curves["rational"] = np.tile(baseline, (len(x), 1))
            heading = f"{title}, by {decode}"
            panels.append(Panel(heading, trait, "Pc", x, curves, simulator.tasks(TASKS)))

    return Exhibit(
        "ASPT Figure 3: Pc of honest workers with biases",
        "W = 30, N = 3, G = 3, T = 0.6, weights μ⁻ⁿ with the true μ. Each task draws its workers "
        f"from {POOL} whose skills are spread evenly over [0.7, 0.9]. The paper's text gives no "
        "values of β and δ for the curves; these are ours.",
        panels,
        [
            Claim(
                "Rational workers reach Pc = 0.8445.",
                {s: near(pc, 0.8445, 0.01) for s, pc in rational.items()},
                "None is known. The paper's figure lies between those of its two ways of deciding.",
                "In the stated setting, Pc is about 0.90 by bit and 0.82 by class.",
            ),
            Claim(
                "At α = 0.68, Pc first rises and then falls as β grows.",
                {s: _humped(pc) for s, pc in at_alpha.items()},
            ),
            Claim(
                "At α = 0.68, a smaller δ gives a higher Pc.",
                {s: positive(pc[0] - pc[1]) for s, pc in at_alpha.items()},
                "A smaller δ lowers t*. That helps workers who skip too much, and harms those "
                "whose small β already has them answer when unsure.",
                "A smaller δ raises Pc where β is large.",
            ),
            Claim(
                "At α = 0.68, the best Pc is above that of rational workers.",
                {s: positive(_best(pc) - paired[s]) for s, pc in at_alpha.items()},
                "By bit, a rational worker's t* is so near the best that little is left to gain.",
                "Some bias helps when deciding by class.",
            ),
            Claim(
                "At β = 2.25, Pc falls as α falls from 1 to 0.5.",
                {s: rising(pc) for s, pc in at_beta.items()},
            ),
            Claim(
                "At β = 2.25, a smaller δ gives a higher Pc.",
                {s: positive(pc[0] - pc[1]) for s, pc in at_beta.items()},
            ),
        ],
    )


def _pc(
    simulator: Simulator, traits: tuple[float, ...], decode: str, theorem: str, tasks: int
) -> Floats:
    honest = dict(zip(("alpha", "beta", "delta"), traits, strict=True), count=POOL)
    settings = market({"honest": honest}, ["oblivious"], {"workers": 30}, decode=decode)
    return simulator.measure(settings | {"theorem": theorem}, tasks, _spread_skills)["pc"]


def _spread_skills(model: CrowdMarket) -> None:
    """The quantiles of U(0.7, 0.9), so that the pool's own luck plays no part."""
    model.crowd.write("skill", np.arange(POOL), 0.7 + 0.2 * (np.arange(POOL) + 0.5) / POOL)


def _best(curves: Floats) -> Floats:
    points = curves.reshape(-1, curves.shape[-1])
    return points[points.mean(axis=1).argmax()]


def _humped(curves: Floats) -> Finding:
    peaks = np.array([_best(curve) for curve in curves])
    return both(positive(peaks - curves[:, 0], "rise"), positive(peaks - curves[:, -1], "fall"))
