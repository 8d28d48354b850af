"""What each kind, rule and loop costs per sheet, against the plain round, at two sizes."""

import sys

from baselines import idiomatic_mesa
from harness import core_scenario, race

import crowdabm as ca
from crowdabm.rules.estimation import ESTIMATORS
from crowdabm.rules.fusion import FUSION_RULES
from crowdabm.rules.payment import PAYMENT_RULES
from crowdabm.scenario.groups import WORKER_KINDS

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


class OwnDecide(ca.HonestWorker, kind="decide"):
    def decide(self, confidence):
        return confidence > self.threshold + 0.1


class OwnPerceive(ca.HonestWorker, kind="perceive"):
    def perceive(self):
        return super().perceive() * 0.99


class OwnSteps(OwnDecide, OwnPerceive, kind="all three steps"):
    def answer(self, confidence):
        return super().answer(confidence)


class Counting(ca.HonestWorker, kind="an attribute set on every question"):
    seen = 0

    def decide(self, confidence):
        self.seen += 1
        return super().decide(confidence)


class Fading(ca.HonestWorker, kind="a trait set on every question"):
    def decide(self, confidence):
        self.skill = max(0.6, self.skill - 1e-6)
        return confidence > self.threshold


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
    sheets = {name: model.round_log.table()["sheets"][1:].mean() for name, model in models.items()}
    return {name: seconds[name] / sheets[name] * 1e9 for name in cases}


def show(part):
    print(f"\n{part.__name__:26}" + "".join(f"{f'{w:,} x {t:,}':>22}" for w, t in SIZES))
    costs = [per_sheet(workers, tasks, part(workers)) for workers, tasks in SIZES]
    first = next(iter(costs[0]))
    for name in costs[0]:
        cells = (f"{cost[name]:10.1f} ns {cost[name] / cost[first]:7.2f}x" for cost in costs)
        print(f"{name:26}" + "".join(cells))


def per_agent():
    print("\nOverrides that are not batched, as a multiple of idiomatic Mesa's time")
    own = [cls.kind for cls in (OwnDecide, OwnPerceive, OwnSteps, Counting, Fading)]
    for workers, tasks in [(50, 100), (5000, 1)]:
        crowds = {kind: {"all": {"kind": kind, "count": workers}} for kind in own}
        steps = {
            k: ca.CrowdMarket(core_scenario(workers, tasks, crowd=c)).step
            for k, c in crowds.items()
        }
        times = race(steps | {"Mesa": idiomatic_mesa.Market(workers, tasks).step})
        print(
            f"{workers:,} x {tasks}:",
            "; ".join(f"{k} {times[k] / times['Mesa']:.2f}x" for k in own),
        )


def churn():
    """Two models of each market take turns: one from round 100, and one from round 100,000."""
    comebacks = {"bans": {"after": 20, "below": 0.7, "comeback": 1, "honest_comeback": 1}}
    turnover = {"labour.turnover": 0.1, "crowd.honest0.arrivals": 5, "payment.max": 5}
    for name, changes in {"bans and comebacks": comebacks, "turnover": turnover}.items():
        models = {
            rounds: ca.CrowdMarket(core_scenario(50, 20, **changes)) for rounds in (100, 100_000)
        }
        for rounds, model in models.items():
            for _ in range(rounds):
                model.step()
        early, late = race({n: model.step for n, model in models.items()}, seconds=0.03).values()
        print(f"{name}: {late / early:.2f}x, after {len(model.crowd):,} workers")


if __name__ == "__main__":
    for part in (kinds, rules, shapes, loops, per_agent, churn):
        if not sys.argv[1:] or part.__name__ in sys.argv[1:]:
            part() if part in (per_agent, churn) else show(part)
