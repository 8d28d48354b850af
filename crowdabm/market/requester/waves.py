"""[buying]: who gets each wave, what they are asked, and how sure that leaves the requester."""

import math
from dataclasses import replace

import numpy as np

from crowdabm.market.engine.assignment import Assigner, Assignment
from crowdabm.market.engine.job import Job
from crowdabm.market.requester.judges import Judges
from crowdabm.rules import draws
from crowdabm.rules.arrays import Bools, Floats, Ints, Keys, Values
from crowdabm.rules.buying import policy
from crowdabm.rules.buying.caution import Caution
from crowdabm.rules.buying.dealer import Dealer
from crowdabm.rules.buying.tally import Tally
from crowdabm.rules.buying.track_records import TrackRecords
from crowdabm.rules.estimation import Estimate
from crowdabm.rules.estimation.paper import Paper
from crowdabm.rules.sheets import Sheets
from crowdabm.scenario.optional_tables import Buying

LEAST_STEP = 0.2
"""A sheet is taken to add at least so much to the log-odds, which keeps a wave within bounds."""
SPARE = 1.1
"""Time is allowed for so many times what the last round's tasks took."""


class Waves:
    terms: Buying

    def __init__(self, job: Job, judges: Judges) -> None:
        self._job, self._crowd, self._judges, self._task = job, job.crowd, judges, job.settings.task
        self._records, self._caution = TrackRecords(self._task.options), Caution(self._task.options)
        self._rule = judges.in_use
        self._weight = 1.5 + math.log(self._task.options - 1)
        """What a question has lately added to a tally; at first, that of a good answer."""
        self._last: tuple[Estimate, float] | None = None
        """The latest estimate, and the sheets a task that it is of."""
        self._questions = float(self._task.questions)
        """The last round's real questions a sheet."""
        self.allowance = math.inf
        """The whole sheets to allow time for, when a task is begun."""
        for name in ("time unchecked", "gold faced"):
            job.crowd.column(name)

    def follow(self, terms: Buying) -> None:
        """What was learnt of one rule's weights says nothing of another's."""
        task, rule = self._job.settings.task, self._judges.in_use
        if task.options != self._task.options:
            self._records = TrackRecords(task.options)
        if rule is not self._rule or task.options != self._task.options:
            self._caution = Caution(task.options)
        self.terms, self._task, self._rule = terms, task, rule

    def open(self, keys: Keys, assigner: Assigner, most: int, slack: float) -> None:
        """Workers have time for `slack` times these tasks, so none can take a larger load."""
        self._load = min(self.terms.load, slack)
        self._keys, self._assigner, self._most = keys, assigner, most
        self._tally = Tally(len(keys), self._task.codebook, self._rule, self._caution)
        self._checks = 1.0 if self._caution.wants_gold else self.terms.spot_checks
        self._is_checked = draws.uniform(keys, draws.key("spot check"), 1)[0] < self._checks
        self._studied = 0
        """The sheets that the caution has looked at in mid-round."""
        self.admit(np.ones(len(assigner.roster.rows), bool))

    def admit(self, is_admitted: Bools) -> None:
        """Share the work among these of the roster, and show them the gold that they face."""
        crowd, terms, gold = self._crowd, self.terms, self._task.gold
        self._places = np.flatnonzero(is_admitted)
        if not len(rows := self._assigner.roster.rows[self._places]):
            return
        merit = self._records.merit(rows) if terms.load > 1 else np.zeros(len(rows))
        luck = crowd.luck("dealing", rows)
        self._dealer = Dealer(merit, luck, self._load, len(self._keys), self.most)
        is_proven = (
            self._records.are_proven(rows) if self._checks < 1 else np.zeros(len(rows), bool)
        )
        self._job.column("proven", dtype=bool)[rows] = is_proven
        sheets = (
            self._dealer.shares * len(self._keys) * (self._last[1] if self._last else self.most)
        )
        self._show("time unchecked", rows, is_proven * terms.unchecked(self._questions, gold))
        self._show("gold faced", rows, sheets * gold * np.where(is_proven, terms.spot_checks, 1))

    @property
    def most(self) -> int:
        return min(self._most, len(self._places))

    @property
    def confidence(self) -> Floats:
        return self._tally.confidence

    def needed(self, bought: Ints) -> Ints:
        book, caution = self._task.codebook, self._caution
        apart = 1 if book.rows is None else book.questions / 2  # two classes' words
        step = max(self._weight * caution.scale * caution.trust * apart, LEAST_STEP)
        needed = policy.sheets_needed(self.confidence, bought, self.terms.confidence, step)
        if not bought.any():
            return needed.clip(min=1)
        # While the caution is new, a wave may only double what a task has.
        return np.minimum(needed, bought.clip(min=1)) if self._studied else needed

    def deal(self, start: Ints, end: Ints, room: Ints | None) -> Assignment | None:
        """`room` is the sheets that each of the roster has time for. None if nobody has any."""
        key = self._keys[0] ^ draws.key("dealing")
        room = None if room is None else room[self._places]
        workers, tasks = self._dealer.deal(start, end, key, room)
        if not len(tasks):
            return None
        wave = self._assigner.to_these(self._places.take(workers), tasks)
        if not self.terms.shortens_sheets:
            return wave
        real, asked = self._task.questions, np.ones((self._task.length, len(tasks)), bool)
        if self.terms.ask == "open" and real > 1:
            is_open = policy.open_questions(self._tally.doubt(), self.terms.confidence)
            asked[:real] = (is_open | (start == 0)).take(wave.task, axis=1)
        if self._checks < 1:
            is_proven = self._job.column("proven", dtype=bool).take(wave.worker)
            asked[real:] = self._is_checked.take(wave.task) | ~is_proven
        return replace(wave, asked=asked)

    def take(self, waves: list[Sheets]) -> None:
        """Count the last of the round's waves."""
        sheets, tally = waves[-1], self._tally
        poll = self._rule.poll(sheets, self._estimate(sheets), self._keys + draws.key("ties"))
        tasks, self._weight = tally.add(poll), tally.usual_weight
        tally.judge(tasks)
        is_news = self._caution.is_new_to(sheets.tasks * sheets.questions)
        if is_news and (count := sum(map(len, waves))) > 1.5 * self._studied:
            tally.teach(Sheets.joined(waves), self._is_checked, keep=False)
            tally.judge(np.arange(sheets.tasks))
            self._studied = count

    def learn(self, sheets: Sheets) -> None:
        if len(self._places):
            self._tally.teach(sheets, self._is_checked, keep=True)
        if self.terms.load > 1 or self.terms.spot_checks < 1:
            self._records.enter(sheets, self._tally.chances, len(self._assigner.roster.rows))
        self._last = self._judges.belief, len(sheets) / sheets.tasks
        wholes = len(sheets) if sheets.sizes is None else sheets.sizes.sum()
        self.allowance = max(SPARE * wholes / sheets.tasks, 1)
        self._questions = sheets.questions
        if sheets.asked is not None:
            self._questions = max(sheets.asked[: sheets.questions].sum() / len(sheets), 1)

    def _estimate(self, wave: Sheets) -> Estimate:
        """The last round's, or else the first wave's, with spammers in proportion to this one."""
        if not self._last:
            self._last = Paper().estimate(wave), len(wave) / wave.tasks
        (skip_rate, accuracy, *spammers), each = self._last
        return Estimate(skip_rate, accuracy, *(n / each * len(wave) / wave.tasks for n in spammers))

    def _show(self, column: str, rows: Ints, values: Values) -> None:
        """Workers plan again only where it has changed."""
        if (changed := self._crowd.columns[column][rows] != values).any():
            self._crowd.write(column, rows[changed], values[changed])
