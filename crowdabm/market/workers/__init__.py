"""Workers. Each behaviour is one expression that serves one agent, or a block of them at once."""

from crowdabm.market.workers.base import ProspectWorker, State, Worker, batched
from crowdabm.market.workers.cheats import Colluder, Learner, Mimic, Spammer
from crowdabm.market.workers.honest import HonestWorker, StatisticalWorker

__all__ = [
    "Colluder",
    "HonestWorker",
    "Learner",
    "Mimic",
    "ProspectWorker",
    "Spammer",
    "State",
    "StatisticalWorker",
    "Worker",
    "batched",
]
