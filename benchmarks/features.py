"""What each kind, rule and loop costs per sheet, against the plain round, at two sizes."""

import sys

from harness import core_scenario, race

import crowdabm as ca
from crowdabm.rules.estimation import ESTIMATORS
from crowdabm.rules.fusion import FUSION_RULES
from crowdabm.rules.payment import PAYMENT_RULES
from crowdabm.scenario.kinds import WORKER_KINDS

SIZES = [(50, 2000), (1000, 1000)]
KINDS = list(WORKER_KINDS)
UNIFORM = {"dist": "uniform", "low": 0.6, "high": 1}
LOOPS = {
    "labour": {"labour.turnover": 0.002, "crowd.honest0.arrivals": 1, "payment.max": 0.6},
    "effort": {"effort": {}},
    "tuning": {"tuning.tasks": 10**9},
    "budget, fee, schedule": {
        "requester.budget": 1e12,
        "requester.fee": 0.2,
        "schedule.3.payment.min": 0.03,
    },
}
HAZARDS = {
    "difficulty": {"questions": {}},
    "miscalibration": {
        "crowd.honest0.overconfidence": 0.05,
        "crowd.honest0.confidence_noise": 0.05,
    },
    "gold pool": {"gold_pool.refresh": 100},
    "bans": {"bans.comeback": 0.5},
}


class Batched(ca.HonestWorker, kind="batched"):
    @ca.batched
    def decide(self, confidence):
        return confidence > self.threshold + 0.1


class PerAgent(ca.HonestWorker, kind="per_agent"):
    def decide(self, confidence):
        return confidence > self.threshold + 0.1


def kinds(workers):
    def only(kind, **traits):
        return {"crowd": {"all": {"kind": kind, "count": workers, **traits}}}

    redrawn = only("statistical", accuracy=UNIFORM, redraw="question")
    cases = {kind: only(kind) for kind in KINDS} | {"statistical, redrawn": redrawn}
    return cases | {"own, batched": only("batched")}


def rules(_):
    levels = {"task.confidence_levels": 4}
    return {
        "plain": {},
        **{f"pay: {name}": {"payment.rule": name} for name in PAYMENT_RULES},
        "4 levels": levels,
        "4 levels, paid": levels | {"payment.rule": "confidence"},
        "4 levels, with bayes": levels | {"requester.compare": ["bayes"]},
        **{f"estimator: {name}": {"requester.estimator": name} for name in ESTIMATORS},
        "accuracy from majority": {"requester.accuracy_from": "majority"},
        "accuracy from confidence": levels | {"requester.accuracy_from": "confidence"},
        **{
            f"with {name}": {"requester.compare": [name]} for name in FUSION_RULES if name != "aspt"
        },
        "no gold, with bayes": {"task.gold": 0, "requester.compare": ["bayes"]},
    }


def shapes(_):
    return {
        "plain": {},
        "decode by class": {"requester.decode": "class"},
        "1,000 classes": {"task.classes": 1000},
        "1,000 classes, by class": {"task.classes": 1000, "requester.decode": "class"},
        "30 gold": {"task.gold": 30},
        "30 gold, with bayes": {"task.gold": 30, "requester.compare": ["bayes"]},
        "20 sheets a task": {"task.workers": 20},
    }


def loops(_):
    def together(cases):
        return {key: value for changes in cases.values() for key, value in changes.items()}

    return {"plain": {}, **LOOPS, "all of these": together(LOOPS), **HAZARDS}


def per_sheet(workers, tasks, cases):
    """Nanoseconds per sheet. Loops change the number of sheets, so they are counted."""
    models = {
        name: ca.CrowdMarket(core_scenario(workers, tasks, rounds=1000, **changes))
        for name, changes in cases.items()
    }
    seconds = race({name: model.step for name, model in models.items()}, turns=5, seconds=0.03)
    sheets = {
        name: model.datacollector.table()["sheets"][1:].mean() for name, model in models.items()
    }
    return {name: seconds[name] / sheets[name] * 1e9 for name in cases}


def show(part):
    print(f"\n{part.__name__:26}" + "".join(f"{f'{w:,} x {t:,}':>22}" for w, t in SIZES))
    costs = [per_sheet(workers, tasks, part(workers)) for workers, tasks in SIZES]
    first = next(iter(costs[0]))
    for name in costs[0]:
        cells = (f"{cost[name]:10.1f} ns {cost[name] / cost[first]:7.2f}x" for cost in costs)
        print(f"{name:26}" + "".join(cells))


if __name__ == "__main__":
    for part in (kinds, rules, shapes, loops):
        if not sys.argv[1:] or part.__name__ in sys.argv[1:]:
            show(part)
    slow = per_sheet(50, 100, {"own": {"crowd": {"all": {"kind": "per_agent", "count": 50}}}})
    print(f"\nA kind of one's own, called per agent: {slow['own'] / 6:.0f} ns per decision")
