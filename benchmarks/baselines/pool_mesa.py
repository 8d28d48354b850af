"""The idiomatic Mesa market, where each task goes to a few workers drawn from the pool."""

from baselines import idiomatic_mesa


class Market(idiomatic_mesa.Market):
    def __init__(self, workers, tasks, sheets, rng=1):
        super().__init__(workers, tasks, rng)
        self.pool, self.sheets_each = list(self.agents), sheets

    def hire(self, truth):
        hired = self.random.sample(self.pool, self.sheets_each)
        for worker in hired:
            worker.work(truth)
        return hired
