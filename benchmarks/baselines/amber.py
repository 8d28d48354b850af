"""AMBER's vectorised lane: agents are columns, and the per-question work is NumPy on those."""

import ambr

from baselines.plain_numpy import draw_crowd, play_round


class Model(ambr.Model):
    def setup(self):
        self.add_agents(self.p.workers, earnings=0.0, **draw_crowd(self.rng, self.p.workers))

    def step_vectorized(self):
        crowd = {name: self.agents.array(name) for name in ("honest", "skill", "threshold")}
        pay, figures = play_round(self.rng, self.p.tasks, **crowd)
        self.agents.earnings += pay
        for name, figure in figures.items():
            self.record_model(name, float(figure))


class Market:
    def __init__(self, workers, tasks, rng=1):
        parameters = {"workers": workers, "tasks": tasks, "seed": rng, "show_progress": False}
        self.step = Model(parameters).cpu(mode="vectorized").run_step
