"""From filled-in forms, whichever platform wrote them, to one row per answer."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from crowdabm.errors import nearest
from crowdabm.logs.log import Reading
from crowdabm.logs.names import texts
from crowdabm.logs.read import boxes, side_fields
from crowdabm.logs.read.fields import Field, gather, open_column
from crowdabm.logs.read.frames import PICK, Frame, fits, listed, lowered, squeeze
from crowdabm.logs.read.structured import NO_LABEL, Path
from crowdabm.rules.arrays import Bools

MOST_BOXES = 1000
NOT_ACCEPTED = ("rejected", "expired", "returned", "timed-out", "active")


@dataclass
class Forms:
    """A table in which each row is what one worker sent for one task."""

    kind: str
    table: Frame
    """The columns that have a role."""
    inputs: Callable[[], pd.DataFrame] | None
    """What was shown for each of `table.posted`, under the names that an upload takes."""
    cells: dict[Path, pd.Series] | None = None
    """Each field, indexed by the positions of the rows that had it. None if `label` is plain."""
    gold: dict[Path, pd.Series] = field(default_factory=dict)
    """The platform's own known answers, laid out as `cells`."""
    joiner: str | None = None
    """What the platform puts between ticked options."""
    sends_unticked: bool = True
    """False where a blank may be a box that was not ticked."""


def accepted(table: Frame, status: pd.Series) -> Bools:
    """The rows that the platform did not reject."""
    if (refused := status.isin(NOT_ACCEPTED).to_numpy(bool)).any():
        table.note(
            f"{' and '.join(sorted(status[refused].unique()))} assignments are left out: "
            f"{table.tally(refused)}; --column status= keeps them"
        )
    return ~refused


class Opening:
    """The steps that all forms share. `wanted` are the fields that the user named, if any."""

    def __init__(self, forms: Forms, wanted: Sequence[str], reading: Reading) -> None:
        self.forms, self.table, self.wanted, self.reading = forms, forms.table, wanted, reading
        rows = forms.table.rows
        status = lowered(rows, "status")
        self.live, self.skipped = accepted(self.table, status), (status == "skipped").to_numpy(bool)
        task, worker = texts(rows["task"]), texts(rows["worker"])
        self.task, self.worker = pd.factorize(task)[0], pd.factorize(worker)[0]
        is_empty = np.array(task + worker == "", bool)
        for column in (forms.cells or {}).values() if is_empty.any() else ():
            strays = column[is_empty[column.index]]
            is_empty[strays.index[texts(strays) != ""]] = False
        self.live &= ~is_empty

    def answers(self) -> tuple[Frame, dict[str, list[str]]]:
        """The answers; and the fields that are questions, each with its tick-boxes."""
        table, opened = self.table, self._open(self.forms.cells or {})
        found = [self._only_labels(each) for each in gather(self._pick(opened))]
        fields = self._questions([self._with_ticks(each) for each in found if each], len(found))
        listed_apart = "question" in table.rows
        rows = pd.concat(
            self._with_skips(each, everywhere=listed_apart or len(fields) == 1).questions()
            for each in fields
        )
        shared = table.rows.drop(columns=["label", "question", "status"], errors="ignore")
        answers = shared.iloc[rows["row"]].assign(label=rows["label"].array)
        if listed_apart or len(fields) > 1 or fields[0].options or any(fields[0].regions):
            answers["question"] = rows["question"].array
        for role, columns in self._known(fields).items():
            gold = {each.name: each for each in gather(self._open(columns))}
            if parts := [f.known(gold[f.name]).questions() for f in fields if f.name in gold]:
                known = rows.drop(columns="label").merge(pd.concat(parts), "left")
                answers[role] = known["label"].array
        return replace(table, rows=answers, tasks=table.posted), {f.name: f.options for f in fields}

    def _open(self, columns: dict[Path, pd.Series]) -> dict[Path, Field]:
        found: dict[Path, Field] = {}
        for outer, column in columns.items():
            asked = column.index.to_numpy()[self.live[column.index]]
            given = column[(self.live & ~self.skipped)[column.index]]
            for path, each in open_column(outer, given, asked):
                if found.setdefault(path, each) is not each:
                    raise self.table.error(f"2 fields are named {path[-1]!r}")
        return found

    def _pick(self, found: dict[Path, Field]) -> dict[Path, Field]:
        """A field is picked by its name, or by that of a field that holds it."""
        names = [(".".join(path[: n + 1]), path) for path in found for n in range(len(path))]
        picked: dict[Path, Field] = {}
        for wanted in self.wanted:
            forms = wanted, re.sub(r"(?i)^(answer\.|output:)", "", wanted)
            if not (paths := [path for name, path in names if any(fits(name, f) for f in forms)]):
                known = nearest(wanted, [each.name for each in found.values()])
                raise self.table.error(f"no question {wanted!r}; {known}")
            picked |= {path: found[path] for path in paths}
        return picked or found

    def _only_labels(self, found: Field) -> Field | None:
        lists = list({value for value in found.values if isinstance(value, tuple)})
        if boxes.are_ordered(lists, len(found.rows)):
            found = found.changed(lambda v: str(list(v)) if isinstance(v, tuple) else v)
        odd = {NO_LABEL, *(ticks for ticks in lists if len(set(ticks)) < len(ticks))}
        if not len(bad := found.rows[found.each(odd.__contains__, bool)]):
            return found
        self.table.note(
            f"{found.name} holds drawings, spans, text or other values that are not labels, and "
            f"they are left out: {len(bad):,}, the first at {self.table.where(bad[0])}"
        )
        rest = found.changed(lambda value: None if value in odd else value, found.options)
        rest = replace(rest, asked=np.setdiff1d(found.asked, bad))
        return rest if any(value != () for value in rest.values) else None

    def _with_ticks(self, found: Field) -> Field:
        """With `options` if it is tick-boxes, or else with a label for each value."""
        blank_is_no = not (self.forms.sends_unticked or found.options or any(found.regions))
        shown, distinct = found.asked[~self.skipped[found.asked] & blank_is_no], set(found.values)
        joiner = boxes.find_joiner(distinct, self.forms.joiner)
        if not (joiner or any(isinstance(value, tuple) for value in distinct)):
            is_given = np.isin(shown, found.rows)
            if boxes.is_lone_box(found.name, distinct, is_given, self.task[shown]):
                self.table.note(f"{found.name} is taken for a tick-box, and a blank for no")
                return found.changed(lambda _: "yes").filled(shown, "no")
            return found

        ticked = found.changed(lambda value: boxes.as_ticks(value, joiner))
        counts, items = ticked.each(len, int), ticked.items(self.task)
        if not (self.reading.boxes and boxes.are_boxes(ticked.values, counts, items)):
            return ticked.changed(boxes.one_label)
        ticked = ticked.changed(lambda cell: tuple(self._respell(str(tick)) for tick in cell))
        options = set(map(self._respell, found.options)).union(*ticked.values) - {""}
        return ticked.filled(shown, ()).changed(lambda cell: None if "" in cell else cell, options)

    def _respell(self, option: str) -> str:
        """As it is told from other options; empty if it means a skip."""
        if option.lower() in (str(word).strip().lower() for word in self.reading.skip):
            return ""
        return option.lower() if self.reading.match_case is False else option

    def _questions(self, fields: list[Field], among: int) -> list[Field]:
        """The fields that are questions, in a form of so many. Those named always are."""
        table, kept, left_out = self.table, [], []
        for each in fields:
            if not self.wanted and (reason := self._objection(each, alone=among == 1)):
                left_out.append(f"{each.name} ({reason})")
            elif len(each.options) > MOST_BOXES:
                raise table.error(
                    f"{each.name} has {len(each.options):,} tick-boxes, and the most is "
                    f"{MOST_BOXES:,}; --no-boxes makes one label of each answer"
                )
            else:
                kept.append(each)
        if left_out:
            table.note(f"left out as not questions: {listed(left_out, 20, 90)}; {PICK}")
        if not any(len(each.rows if left_out else each.asked) for each in kept):
            causes = [note.removeprefix(f"{table.name}: ") for note in table.notes]
            raise table.error("; ".join(["there are no answers to fuse", *causes]))
        if named := [f"{each.name} ({listed(each.options, 6)})" for each in kept if each.options]:
            table.note(f"each tick-box is a yes/no question: {listed(named, 12, 300)}")
        return kept

    def _objection(self, found: Field, alone: bool) -> str | None:
        if found.options:  # free text with a joiner in it falls into pieces that never recur
            is_few = len(found.options) < 20 and not side_fields.sounds_like_remark(found.name)
            recur = len(found.options) < found.each(len, int).sum() / 2
            if (is_few or recur) and not any(found.regions):
                return None
            found = found.changed(lambda ticks: ticks or None)
        rows, item = found.rows, found.items(self.task)
        if any(found.regions) and len(set(item)) == len(item):
            same_worker = side_fields.Pairs.within(self.task[rows], self.worker[rows])
            if same_worker.total and same_worker.agreeing < 1:
                return "no two workers marked the same region"
        words = texts(pd.Series(list(map(str, found.values)), dtype=object))
        text = words.str.lower().take(found.sent)
        if alone:
            return side_fields.free_text(item, pd.factorize(text)[0])

        def echoes() -> bool:
            """Whether it copies an input. So does a true label, where workers are never wrong."""
            ids, tasks = texts(self.table.posted), texts(self.table.rows["task"]).iloc[rows]
            inputs = self.forms.inputs() if self.forms.inputs else pd.DataFrame(index=ids.index)
            return any(
                (text.nunique() > 10 or squeeze(str(name)).endswith(squeeze(found.name)))
                and texts(shown).str.lower().tolist() == text.tolist()
                for name, shown in inputs.groupby(ids.array).first().reindex(tasks).items()
            )

        asked = len(found.asked)
        return side_fields.objection(found.name, text, item, self.worker[rows], asked, echoes)

    def _with_skips(self, found: Field, everywhere: bool) -> Field:
        """A field that most tasks lack is skipped only in the tasks that have it."""
        rows, used = found.asked, pd.unique(self.task[found.rows])
        if not everywhere and 0 < 2 * len(used) < len(pd.unique(self.task[rows])):
            rows = rows[np.isin(self.task[rows], used)]
        return found.filled(rows, None)

    def _known(self, fields: list[Field]) -> dict[str, dict[Path, pd.Series]]:
        """The cells of gold and of truth."""
        table = self.table
        given = {} if "gold" in self.reading.columns else {"gold": self.forms.gold}
        for role in [role for role in ("gold", "truth") if role in table.rows]:
            if len(fields) > 1 and "question" not in table.rows:
                raise table.error(
                    f"the column {table.header[role]!r} cannot be the {role} of {len(fields)} "
                    f"questions; pick one with --field, or give --{role} FILE"
                )
            column = table.rows[role].reset_index(drop=True)
            given[role] = {(each.name,): column[each.asked] for each in fields}
        return given
