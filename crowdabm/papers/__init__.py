"""The figures and the table of both papers, with each claim judged on our own measurements."""

from collections.abc import Callable, Iterable

from crowdabm.papers import behaviour, confidence, counting, spammers
from crowdabm.papers.exhibit import Exhibit
from crowdabm.papers.simulation import Simulator

EXHIBITS: dict[str, Callable[[Simulator], Exhibit]] = {
    "aspt-figure-1": behaviour.figure_1,
    "aspt-figure-2": behaviour.figure_2,
    "aspt-figure-3": behaviour.figure_3,
    "aspt-table-1": counting.table_1,
    "aspt-figure-4": spammers.figure_4,
    "aspt-figure-5": spammers.figure_5,
    "aspt-figure-6": spammers.figure_6,
    "confidence-figure-1": confidence.figure_1,
    "confidence-figure-2": confidence.figure_2,
    "confidence-figure-3": confidence.figure_3,
}
TOGETHER = ("confidence-figure-2", "confidence-figure-3")
"""These share their runs, which are the longest."""
LEAST_EFFORT = 0.1
"""Below this, too few tasks go wrong for a standard error to be trusted."""


def make(names: Iterable[str], simulator: Simulator) -> dict[str, Exhibit]:
    exhibits = {name: EXHIBITS[name](simulator) for name in names}
    for exhibit in exhibits.values() if simulator.effort < LEAST_EFFORT else ():
        for claim in exhibit.claims if exhibit.is_simulated else ():
            claim.findings = {s: found._replace(holds=None) for s, found in claim.findings.items()}
    return exhibits


__all__ = ["EXHIBITS", "LEAST_EFFORT", "TOGETHER", "Exhibit", "Simulator", "make"]
