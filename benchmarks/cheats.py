"""Learners, hard questions, and every fusion rule against every cheat.

python benchmarks/cheats.py [--replicates 10] [--per-round 250] [--figures FOLDER]
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from living_market import PLAIN, SCENARIOS, against, verdict
from matplotlib import pyplot
from PIL import Image
from random_markets import RULES
from scipy import integrate, stats

import crowdabm as ca
from crowdabm.experiments.experiment_file import read_experiment
from crowdabm.ui.drawing import axes, colour, legend

HONEST = {"statistical": {"kind": "statistical"}, "prospect-theory": {"kind": "honest"}}
GUESSERS = {"kind": "spammer", "strategy": "guess"}
CHEATS = {
    "guessers": {"crowd.cheats": GUESSERS},
    "mimics": {"crowd.cheats": {"kind": "mimic"}},
    "learners": {"crowd.cheats": {"kind": "learner"}},
    "deliberate colluders": {"crowd.cheats": {"kind": "colluder", "accuracy": 0.0}},
    "correlated colluders": {"crowd.cheats": {"kind": "colluder", "accuracy": 0.7}},
    "leaked gold": {"crowd.cheats": GUESSERS, "gold_pool": {"size": 200, "leak": 0.01}},
}
TITLE = {"loc": "left", "fontweight": "bold", "fontsize": 11}
ALONE = "honest alone"
SHARES, WORKERS, TASKS = (10, 30, 50), 50, 4000


def learners():
    """Proposition 1: guess everything below T = ½, and skip everything above it."""
    market = PLAIN.replace({"rounds": 200, "crowd": {"all": {"kind": "learner"}}})
    thresholds = np.array([0.3, 0.4, 0.45, 0.55, 0.6, 0.7])
    study = ca.sweep(market, {"payment.threshold": thresholds}, 8, warmup=150, jobs=1)
    table = study.summarise("answered_all").drop(columns="metric")
    print("The share that learners answer", table.round(3).to_string(index=False), "", sep="\n")
    return ((table["mean"] - (thresholds < 0.5)).abs() < 0.05).all()


def levelling_off():
    """Workers of accuracy 0.8, on questions of the default difficulty."""
    difficulty, sizes = stats.truncnorm(-0.75, 4.25, 0.3, 0.4), [1, 5, 15, 51, 151, 501]

    def right(d, workers):
        return stats.binom.sf(workers // 2, workers, 0.5 + 0.3 * (1 - d)) * difficulty.pdf(d)

    crowd = {"all": {"kind": "statistical", "skip": 0, "accuracy": 0.8}}
    settings = {"rounds": 2, "task.classes": 2, "task.gold": 0, "questions": {}, "crowd": crowd}
    market = PLAIN.replace(settings | {"requester.fusion": "majority"})
    study = ca.sweep(market, {"crowd.all.count": sizes}, replicates=20, jobs=1)
    print(f"Majority, which can never pass {difficulty.cdf(1):.4f}")
    return against(study, "pc", [integrate.quad(right, 0, 2, n, points=[1])[0] for n in sizes])


def contest(replicates, per_round):
    """A run per crowd, share, cheat and replicate. Every task counts, from the first."""
    settings = {"rounds": TASKS // per_round, "task.per_round": per_round, "payment.threshold": 0.4}
    market = PLAIN.replace(settings | {"requester.compare": RULES})
    runs = {}
    for crowd, honest in HONEST.items():
        for share in SHARES:
            count = WORKERS * share // 100
            alone = market.replace({"crowd": {"honest": honest | {"count": WORKERS - count}}})
            for cheat, changes in {ALONE: {}, **CHEATS}.items():
                scenario = alone.replace(changes and changes | {"crowd.cheats.count": count})
                study = ca.sweep(scenario, replicates=replicates, jobs=1)
                runs[crowd, cheat, share] = study.runs[[f"pc_{rule}" for rule in RULES]]
    return pd.concat(runs, names=["crowd", "cheat", "share", "replicate"]).set_axis(RULES, axis=1)


def summarised(runs):
    """Means over the replicates, and the half-widths of their 95% intervals."""
    cells = runs.groupby(runs.index.names[:-1], sort=False)
    return cells.mean(), cells.sem() * stats.t.ppf(0.975, cells.count() - 1)


def targets(runs):
    secret = runs.drop([ALONE, "leaked gold"], level="cheat")
    lead = summarised(100 * secret[["bayes", "reputation"]].sub(secret["majority"], axis=0))
    where = lead[0].max(axis=1).idxmin()
    rule = lead[0].loc[where].idxmax()
    least, reach = lead[0].loc[where, rule], lead[1].loc[where, rule]
    print(f"Least lead of bayes or reputation over majority: {least:.2f} ± {reach:.2f},", *where)
    third = runs.xs(30, level="share")
    clean = third.xs(ALONE, level="cheat")["oracle"]
    gaps = []
    for cheat in ["mimics", "deliberate colluders"]:
        gap, reach = summarised(100 * (third.xs(cheat, level="cheat")["reputation"] - clean))
        gaps += list(gap)
        for crowd in HONEST:
            text = f"{gap[crowd]:+.2f} ± {reach[crowd]:.2f}"
            print(f"Reputation among {cheat}, less oracle on {crowd} workers alone: {text}")
    return {"never below majority": least >= -1, "near the honest alone": min(gaps) >= -2}


def draw_contest(means, reach, path):
    figure, panels = pyplot.subplots(
        2, len(CHEATS), figsize=(10.5, 4.6), sharex=True, sharey=True, layout="constrained"
    )
    for crowd, row in zip(HONEST, panels, strict=True):
        for cheat, ax in zip(CHEATS, row, strict=True):
            axes(ax, "", "", f"Pc, {crowd} crowd").set(xticks=SHARES, xlabel="% of the crowd")
            ax.set_title(cheat if crowd == "statistical" else "", loc="left", fontsize=9)
            for number, rule in enumerate(RULES):
                pc, bars = (table[rule][crowd][cheat] for table in (means, reach))
                style = ":" if rule == "oracle" else "-"
                ax.errorbar(SHARES, pc, bars, ls=style, lw=1.3, color=colour(number), label=rule)
            ax.label_outer()
    figure.legend(*ax.get_legend_handles_labels(), loc="outside right upper", frameon=False)
    figure.savefig(path)
    Image.open(path).convert("RGB").quantize(method=Image.Quantize.FASTOCTREE).save(path)


def draw_studies(folder):
    experiment = read_experiment(SCENARIOS / "studies/surviving_lead.toml")
    leads = ca.sweep(**experiment, jobs=1).compare(experiment["baseline"], "pc")
    figure, panels = pyplot.subplots(1, 2, figsize=(9, 3.4), sharey=True, layout="constrained")
    names = ["guessers", "mimics", "deliberate\ncolluders", "correlated\ncolluders"]
    for ax, (leak, cells) in zip(panels, leads.groupby("gold_pool.leak"), strict=True):
        axes(ax, "Leaked gold" if leak else "Secret gold", "", "lead over majority, points of Pc")
        for number, (rule, rows) in enumerate(cells.groupby("requester.fusion", sort=False)):
            lead, bars = 100 * rows["difference"], 50 * (rows["high"] - rows["low"])
            places = np.arange(len(names)) + 0.2 * number - 0.3
            ax.bar(places, lead, 0.2, yerr=bars, color=colour(RULES.index(rule)), label=rule)
        ax.set_xticks(range(len(names)), names)
        ax.label_outer()
    legend(ax).figure.savefig(folder / "surviving_lead.png")

    experiment = read_experiment(SCENARIOS / "studies/ban_or_down_weight.toml")
    study = ca.sweep(**experiment, jobs=1)
    figure, (left, right) = pyplot.subplots(1, 2, figsize=(9, 3.8), layout="constrained")
    ca.plots.differences(study, "pc", experiment["baseline"], "bans.below", left)
    ca.plots.lines(study.averaged("bans.below"), "banned_honest", ax=right)
    right.lines[0].set_color("black")
    right.collections[0].set_color("black")
    left.set_title("Pc less that of reputation with no bans", **TITLE)
    entries = left.get_legend_handles_labels()
    figure.legend(*entries, loc="outside lower left", ncols=2, frameon=False, fontsize=9)
    left.get_legend().remove()
    right.set_title("Honest workers under a ban, of 140", **TITLE)
    for ax in (left, right):
        ax.set_xlim(0.44, 0.66)
        ax.set_xticks([0.45, 0.5, 0.55, 0.6, 0.65])
    figure.savefig(folder / "ban_or_down_weight.png")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=10)
    parser.add_argument("--per-round", type=int, default=250)
    parser.add_argument("--figures", type=Path, help="a folder for the manual's figures")
    options = parser.parse_args()
    met = {"learners": learners(), "levelling off": levelling_off()}
    runs = contest(options.replicates, options.per_round)
    means, reach = summarised(runs)
    print((means.map("{:.3f}".format) + reach.map(" ±{:.3f}".format)).to_string())
    met |= targets(runs)
    if options.figures:
        draw_contest(means, reach, options.figures / "cheats.png")
        draw_studies(options.figures)
    return verdict(met)


if __name__ == "__main__":
    raise SystemExit(main())
