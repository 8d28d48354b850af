"""Banning by gold record, and coming back under a new identity."""

from collections import defaultdict

import numpy as np

from crowdabm.market.loops.base import Loop, Work
from crowdabm.rules.arrays import Floats, Ints, kernel
from crowdabm.rules.sheets import Patterns
from crowdabm.scenario.kinds import traits_of


class Banning(Loop):
    table = "bans"

    @property
    def may_bring_workers(self) -> bool:
        return bool(self._comeback_chances().any())

    def advance(self, work: Work | None) -> dict[str, float]:
        crowd = self.crowd
        crowd.state("banned"), crowd.state("returned")
        if work:
            sheets, record = work.sheets, crowd.state("gold_record", (2,))
            _add_gold(record, sheets.worker, sheets.pattern, sheets.patterns)
            self._ban()
        comebacks = self._let_return()
        banned = crowd["banned"] > 0
        return {
            "banned": int(banned.sum()),
            "banned_honest": int((banned & crowd["honest"]).sum()),
            "comebacks": comebacks,
        }

    def _ban(self) -> None:
        """The requester's side: it looks at nothing but each identity's gold."""
        crowd, settings = self.crowd, self.settings
        right, wrong = crowd["gold_record"].T
        failing = (right + wrong >= settings.after) & (right < settings.below * (right + wrong))
        for row in np.flatnonzero(failing & crowd["present"]):
            crowd["banned"][row] = 1
            crowd.agents[row].remove()

    def _comeback_chances(self) -> Floats:
        crowd, settings = self.crowd, self.settings
        chances = np.where(crowd["honest"], settings.honest_comeback, settings.comeback)
        return chances * (crowd.state("banned") - crowd.state("returned"))[: len(crowd)]

    def _let_return(self) -> int:
        """Each comeback is a new agent with the old one's traits, and no record."""
        crowd = self.crowd
        rows = np.flatnonzero(self.luck(crowd["key"], "comeback") < self._comeback_chances())
        crowd["returned"][rows] = 1
        alike = defaultdict(list)
        for row in rows:
            alike[crowd["group"][row], crowd["class"][row]].append(row)
        for (group, number), former in alike.items():
            cls, first = crowd.classes[number], len(crowd)
            crowd.recruit(list(crowd.groups)[group], len(former), cls)
            for trait in traits_of(cls):
                crowd.write(trait, slice(first, len(crowd)), crowd[trait][former])
        return len(rows)


@kernel
def _add_gold(record: Floats, worker: Ints, pattern: Ints, patterns: Patterns) -> None:
    """Add each sheet's right and wrong gold to its author's record."""
    right = wrong = 0
    for sheet in range(len(worker)):
        right += patterns.gold_right[pattern[sheet]]
        wrong += patterns.gold_wrong[pattern[sheet]]
        if sheet + 1 == len(worker) or worker[sheet + 1] != worker[sheet]:
            record[worker[sheet], 0] += right
            record[worker[sheet], 1] += wrong
            right = wrong = 0
