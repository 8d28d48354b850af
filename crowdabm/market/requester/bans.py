"""Banning by gold record, and coming back under a new identity."""

from collections import defaultdict

import numpy as np

from crowdabm.market.engine.job import Job
from crowdabm.rules.arrays import Floats, Ints, loop
from crowdabm.rules.settings import settings_of
from crowdabm.rules.sheets import Patterns, Sheets
from crowdabm.scenario.optional_tables import Bans


class BanList:
    def __init__(self, job: Job) -> None:
        self._job, self._crowd = job, job.crowd
        self._away: tuple[list[int], list[int]] = ([], [])
        """The banned who have not come back: cheats, and the honest."""
        self._counts = [0, 0]

    def may_return(self, bans: Bans | None) -> bool:
        return bool(bans and any(away and chance for away, chance in self._chances(bans)))

    def advance(self, bans: Bans, sheets: Sheets | None) -> dict[str, float]:
        self._job.column("banned", dtype=bool)
        if sheets:
            self._ban(bans, sheets)
        cheats, honest = self._counts
        return {"banned": cheats + honest, "banned_honest": honest, "comebacks": self._return(bans)}

    def _ban(self, bans: Bans, sheets: Sheets) -> None:
        """The decision looks at nothing but each identity's gold."""
        crowd, job = self._crowd, self._job
        record, rows = job.column("gold record", (2,)), crowd.present
        if crowd.has_rivals:  # the banned are still present, and the others' records stand
            rows = np.sort(job.roster.rows)
        _add_gold(record, sheets.worker, sheets.pattern, sheets.patterns)
        right, wrong = record.take(rows, axis=0).T
        failing = rows[(right + wrong >= bans.after) & (right < bans.below * (right + wrong))]
        job.column("banned", dtype=bool)[failing] = True
        for row, honest in zip(
            failing.tolist(), crowd.columns["honest"][failing].tolist(), strict=True
        ):
            self._away[honest].append(row)
            self._counts[honest] += 1
        job.shut_out(failing)

    def _chances(self, bans: Bans) -> list[tuple[list[int], float]]:
        return [(self._away[False], bans.comeback), (self._away[True], bans.honest_comeback)]

    def _return(self, bans: Bans) -> int:
        """Each comeback is a new agent with the old one's traits, and no record."""
        crowd, returning, alike = self._crowd, [], defaultdict(list)
        for away, chance in self._chances(bans):
            if away and chance:
                rows = np.array(away)
                comes = crowd.luck("comeback", rows) < chance
                away[:] = rows[~comes].tolist()
                if crowd.has_rivals:  # it gives up its old identity, unless it has already
                    is_out = self._job.column("shut out", dtype=bool)[rows]
                    is_present = crowd.columns["present"][rows]
                    comes &= is_present | ~is_out
                    crowd.dismiss(rows[comes & is_present])
                returning += rows[comes].tolist()
        for row in sorted(returning):
            alike[crowd.columns["group"][row], crowd.columns["class"][row]].append(row)
        for (group, number), former in alike.items():
            cls, first = crowd.classes[number], len(crowd)
            crowd.recruit(list(crowd.groups)[group], len(former), cls)
            rows = np.arange(first, first + len(former))
            for trait in crowd.varied & settings_of(cls).keys():  # the rest are 0 for everyone
                crowd.write(trait, rows, crowd.columns[trait][former])
        return len(returning)


@loop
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
