"""One requester's side of the crowd."""

from typing import Any

from crowdabm.market.engine.columns import Roster
from crowdabm.market.engine.offer import Offer
from crowdabm.rules import draws
from crowdabm.rules.arrays import Ints
from crowdabm.scenario.rivals import MAIN
from crowdabm.scenario.schema import Scenario


class Job:
    """A requester's terms, the workers who came to it this round, and its own records of all.

    A worker is at one job in a round, so its row holds one plan and one outcome. Within
    `with job:`, the crowd's `settings` and `offer` are this job's; otherwise, the main one's.
    """

    offer: Offer

    def __init__(self, crowd: Any, name: str, settings: Scenario) -> None:
        self.crowd, self.name, self.settings = crowd, name, settings
        self.number: int = len(crowd.jobs)
        self.seed: int = int(draws.key(crowd.seed, "rival", name)) if self.number else crowd.seed
        self.is_hiring = True
        self.honest_skip_rate = 0.5
        """As of the last round in which honest workers took part."""
        self._outer: list[Job] = []
        crowd.jobs.append(self)
        crowd.has_rivals = self.number > 0

    def __enter__(self) -> None:
        self._outer.append(self.crowd.job)
        self.crowd.job = self

    def __exit__(self, *_: object) -> None:
        self.crowd.job = self._outer.pop()

    @property
    def roster(self) -> Roster:
        return self.crowd.rosters[self.number] if self.crowd.has_rivals else self.crowd.roster

    def column(self, name: str, shape: tuple[int, ...] = (), dtype: type = float) -> Any:
        """As the crowd's, but no other job has it."""
        own = name if self.name == MAIN else f"{name} at {self.name}"
        return self.crowd.column(own, shape, dtype)

    def shut_out(self, rows: Ints) -> None:
        """For good. With nowhere else to go, they leave the market."""
        if self.crowd.has_rivals and self.settings.labour and self.settings.labour.choice:
            self.column("shut out", dtype=bool)[rows] = True
        else:
            self.crowd.dismiss(rows)
