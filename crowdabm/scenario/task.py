"""The [task] table."""

from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_serializer, model_validator

from crowdabm.rules import codebook
from crowdabm.rules.arrays import Floats
from crowdabm.rules.codebook import Codebook
from crowdabm.scenario.groups import MAX_WORKERS
from crowdabm.scenario.table import BadKey, Table, as_list

MOST_ROWS = 1024
"""Of a code, or of a confusion matrix."""
MOST_COLUMNS, LONGEST_SHEET = 127, 255

Weights = Annotated[tuple[Annotated[float, Field(ge=0)], ...], BeforeValidator(as_list)]
if TYPE_CHECKING:
    Count = int  # validation fills it in
else:
    Count = int | None


def _all_is_none(workers: Any) -> Any:
    return None if str(workers).strip().lower() == "all" else workers


def _as_word(row: Any) -> Any:
    """A row may be typed as "0110"."""
    digits = list(row.replace(" ", "")) if isinstance(row, str) else row
    if not isinstance(digits, list | tuple) or any(x not in (0, 1, "0", "1") for x in digits):
        raise ValueError(f"should be a row of 0s and 1s, not {row!r:.60}")
    return [int(digit) for digit in digits]


class Task(Table):
    """What the requester posts."""

    classes: int = Field(8, ge=2, le=65_536)
    """K, the classes that a task can belong to."""
    form: Literal["bits", "choice", "code"] = "bits"
    """How the class is asked for: by ⌈log₂ K⌉ yes/no questions, by one question with K options,
    or by a yes/no question for each column of a code."""
    questions: Count = Field(None, ge=1, le=MOST_COLUMNS, examples=[7])  # type: ignore[assignment]
    """For the code form: the columns of a code to design. Default: up to 2·⌈log₂ K⌉ + 1."""
    code: tuple[Annotated[tuple[int, ...], BeforeValidator(_as_word)], ...] | None = Field(
        None, examples=[[[0, 0, 0], [0, 1, 1], [1, 0, 1], [1, 1, 0]]]
    )
    """For the code form: your own code, with a row of 0 (no) and 1 (yes) for each class."""
    priors: Weights | None = Field(None, examples=[[0.9, 0.1]])
    """Each class's share of the tasks. The requester is not told them. Default: even."""
    confusion: tuple[Weights, ...] | None = Field(
        None, examples=[[[0, 0.9, 0.1], [0.9, 0, 0.1], [0.5, 0.5, 0]]]
    )
    """For the choice form: a row for each true class, with the labels' shares of its wrong answers,
    in proportion. The diagonal has no part in that. Default: even."""
    gold: int = Field(3, ge=0, le=200)
    """Questions with known answers that are hidden in each sheet."""
    balanced_gold: bool = False
    """Whether each option is equally often the answer to gold, whatever the priors."""
    per_round: int = Field(1000, ge=1, le=10_000_000)
    """Tasks posted in each round."""
    workers: Annotated[int | None, BeforeValidator(_all_is_none)] = Field(
        None, ge=1, le=MAX_WORKERS, examples=[10]
    )
    """Sheets per task, drawn evenly from the active workers. Default: "all" of them."""
    confidence_levels: int = Field(1, ge=1, le=100)
    """L, the levels of confidence that workers report with an answer; 1 asks for none."""
    seconds: float = Field(20.0, ge=0.001, le=1e6)
    """The usual time to consider one question, gold included, whether or not it is answered."""

    @property
    def options(self) -> int:
        """The answers that a question can have."""
        return self.classes if self.form == "choice" else 2

    @property
    def chance(self) -> float:
        """That of a guess being right."""
        return 1 / self.options

    @property
    def codebook(self) -> Codebook:
        if self.code:
            return codebook.given(self.code)
        if self.form == "code":
            return codebook.designed(self.classes, self.questions)
        return (codebook.choice if self.options > 2 else codebook.bits)(self.classes)

    @property
    def shares(self) -> Floats | None:
        """The priors, adding up to 1."""
        return np.array(self.priors) / sum(self.priors) if self.priors else None

    @property
    def mistakes(self) -> Floats | None:
        """The confusion's rows without their diagonal, each adding up to 1."""
        if not self.confusion:
            return None
        rows = np.array(self.confusion) * (1 - np.eye(self.classes))
        return rows / rows.sum(axis=1, keepdims=True)

    @property
    def length(self) -> int:
        """Questions on a sheet, gold included."""
        return self.questions + self.gold

    @property
    def hours(self) -> float:
        """The usual time for a sheet."""
        return self.length * self.seconds / 3600

    @model_validator(mode="after")
    def _fits_the_classes(self) -> Self:
        for key, form in {"code": "code", "confusion": "choice"}.items():
            if getattr(self, key) is not None and self.form != form:
                raise BadKey(key, f'needs task.form = "{form}", not "{self.form}"')
        if (self.confusion or self.form == "code") and self.classes > MOST_ROWS:
            what = "a confusion matrix" if self.confusion else "a code"
            raise BadKey("classes", f"{what} may have {MOST_ROWS:,}, not {self.classes:,}")
        for key, part in {"priors": "share", "confusion": "row", "code": "row"}.items():
            if (given := getattr(self, key)) is not None and len(given) != self.classes:
                reason = f"needs a {part} for each of task.classes ({self.classes:,})"
                raise BadKey(key, f"{reason}, and has {len(given):,}")
        if self.priors and abs(sum(self.priors) - 1) > 0.0101:
            raise BadKey("priors", f"should add up to 1, not {sum(self.priors):g}")
        for true, row in enumerate(self.confusion or ()):
            if len(row) != self.classes:
                reason = f"row {true} needs {self.classes} numbers, not {len(row)}"
                raise BadKey("confusion", reason)
            if not 0 < sum(row[:true]) + sum(row[true + 1 :]) < np.inf:
                raise BadKey("confusion", f"row {true} gives no wrong label a share")
        if self.questions is None:
            self.model_fields_set.discard("questions")
        vars(self)["questions"] = self._count_questions()
        if self.length > LONGEST_SHEET:
            raise BadKey("gold", f"makes a sheet of {self.length}; the limit is {LONGEST_SHEET}")
        return self

    def _count_questions(self) -> int:
        fewest, given = codebook.bits_for(self.classes), self.questions
        if self.form == "code" and not self.code:
            if given and given < fewest:
                raise BadKey("questions", f"{self.classes:,} classes need at least {fewest}")
            return given or min(2**fewest - 1, 2 * fewest + 1)
        asked = _columns(self.code) if self.code else 1 if self.form == "choice" else fewest
        if given not in (None, asked):
            why = "leave it out" if self.code else 'another number needs task.form = "code"'
            source = "task.code" if self.code else f"the {self.form} form"
            raise BadKey("questions", f"{source} asks {asked}, not {given}; {why}")
        return asked

    @model_serializer(mode="wrap")
    def _as_table(self, usual: Any) -> dict[str, Any]:
        """A number of questions that only follows from the rest must follow its changes too."""
        table = usual(self)
        if "questions" not in self.model_fields_set:
            table.pop("questions", None)
        return table


def _columns(code: tuple[tuple[int, ...], ...]) -> int:
    first: dict[tuple[int, ...], int] = {}
    for number, word in enumerate(code):
        if len(word) != len(code[0]):
            raise BadKey("code", f"row {number} has {len(word)} columns, and row 0 {len(code[0])}")
        if first.setdefault(word, number) != number:
            raise BadKey("code", f"classes {first[word]} and {number} have the same codeword")
    if len(code[0]) > MOST_COLUMNS:
        raise BadKey("code", f"may have {MOST_COLUMNS} columns, not {len(code[0]):,}")
    return len(code[0])
