"""One object per worker, one method call per question, and the standard library's generator."""

import mesa

from baselines import common
from baselines.common import MAX_PAY, MIN_PAY, G, N, T


class Worker(mesa.Agent):
    def __init__(self, model):
        super().__init__(model)
        self.earnings = 0.0

    def work(self, truth):
        self.sheet = [self.respond(answer) for answer in truth]


class Honest(Worker):
    def __init__(self, model):
        super().__init__(model)
        self.skill = self.random.uniform(*common.SKILL)
        self.threshold = common.answer_threshold(self.random.uniform(*common.BETA))

    def respond(self, answer):
        confidence = self.random.uniform(0.5, self.skill)
        if confidence <= self.threshold:
            return None
        return answer if self.random.random() < confidence else 1 - answer


class Guesser(Worker):
    def respond(self, answer):
        return int(self.random.random() < 0.5)


class Market(mesa.Model):
    def __init__(self, workers, tasks, rng=1):
        super().__init__(rng=rng)
        self.tasks, self.sheets_each = tasks, workers
        honest = round(common.HONEST_SHARE * workers)
        Honest.create_agents(self, honest)
        Guesser.create_agents(self, workers - honest)
        logged = ["pc", "cost", "pay_honest", "pay_guessers", "m", "mu", "skippers", "guessers"]
        self.datacollector = mesa.DataCollector({name: name for name in logged})

    def step(self):
        self.paid = {Honest: 0.0, Guesser: 0.0}
        batch = [self.post() for _ in range(self.tasks)]
        weights = self.estimate(batch)
        self.pc = sum(self.fuse(sheets, weights) == truth[:N] for truth, sheets in batch) / len(
            batch
        )
        self.cost = sum(self.paid.values())
        self.pay_honest, self.pay_guessers = (
            paid / len(self.agents_by_type[kind]) / self.tasks for kind, paid in self.paid.items()
        )
        self.datacollector.collect(self)

    def hire(self, truth):
        return self.agents.do("work", truth)

    def post(self):
        truth = [self.random.getrandbits(1) for _ in range(N + G)]
        sheets = []
        for worker in self.hire(truth):
            share = 1.0
            for response, answer in zip(worker.sheet[N:], truth[N:], strict=True):
                share *= T if response is None else response == answer
            pay = MIN_PAY + (MAX_PAY - MIN_PAY) * share
            worker.earnings += pay
            self.paid[type(worker)] += pay
            sheets.append(worker.sheet)
        return truth, sheets

    def estimate(self, batch):
        blank = partial = full = skips = 0
        scores = []
        for truth, sheets in batch:
            for sheet in sheets:
                skipped = sheet.count(None)
                if skipped == N + G:
                    blank += 1
                elif skipped == 0:
                    full += 1
                else:
                    partial += 1
                    skips += skipped
                    marks = [sheet[i] == truth[i] for i in range(N, N + G) if sheet[i] is not None]
                    if marks:
                        scores.append(sum(marks) / len(marks))
        self.m, self.mu = skips / (partial * (N + G)), sum(scores) / len(scores)
        counts = common.count_spammers(blank, partial, full, self.m)
        self.skippers, self.guessers = (count / self.tasks for count in counts)
        return common.aspt_weights(self.sheets_each, self.skippers, self.guessers, self.m, self.mu)

    def fuse(self, sheets, weights):
        sums = [0.0] * N
        for sheet in sheets:
            votes = sheet[:N]
            weight = weights[N - votes.count(None)]
            for i, vote in enumerate(votes):
                if vote is not None:
                    sums[i] += weight if vote else -weight
        return [int(total > 0) if total else self.random.getrandbits(1) for total in sums]
