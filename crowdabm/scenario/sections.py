"""The tables that every scenario has."""

from itertools import pairwise
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from crowdabm.rules.catalogue import ESTIMATORS, FUSION_RULES, PAYMENT_RULES
from crowdabm.scenario.groups import MAX_WORKERS
from crowdabm.scenario.tables import BadKey, Table


def as_list(names: Any) -> Any:
    """Several names may be typed as one string."""
    return names.replace(",", " ").split() if isinstance(names, str) else names


def _all_is_none(workers: Any) -> Any:
    return None if str(workers).strip().lower() == "all" else workers


Thresholds = tuple[Annotated[float, Field(gt=0, lt=1)], ...]
FusionName = Annotated[str, AfterValidator(FUSION_RULES.check)]


class Task(Table):
    """What the requester posts."""

    classes: int = Field(8, ge=2, le=65_536)
    """Classes that a task can belong to. It takes ⌈log₂ classes⌉ yes/no questions."""
    gold: int = Field(3, ge=0, le=200)
    """Questions with known answers that are hidden in each sheet."""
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
    def questions(self) -> int:
        return (self.classes - 1).bit_length()

    @property
    def length(self) -> int:
        """Questions on a sheet, gold included."""
        return self.questions + self.gold

    def sheets(self, crowd: int) -> int:
        """Sheets in a full round, with this many active workers."""
        return self.per_round * min(self.workers or crowd, crowd)

    @property
    def hours(self) -> float:
        """The usual time for a sheet."""
        return self.length * self.seconds / 3600


class Payment(Table):
    """What a sheet earns, judged on its gold."""

    rule: Annotated[str, AfterValidator(PAYMENT_RULES.check)] = "multiplicative"
    """The payment rule."""
    threshold: float = Field(0.5, gt=0, lt=1)
    """T: a rational worker answers when more confident than this."""
    min: float = Field(0.02, ge=0, le=1e9)
    """The least that a sheet earns."""
    max: float = Field(0.20, ge=0, le=1e9)
    """The most that a sheet earns."""
    flat_share: float = Field(0.5, ge=0, le=1)
    """For the flat rule: the share of max - min that every sheet earns."""
    move_thresholds: Thresholds | None = Field(None, examples=[[0.5, 0.75]])
    """For the confidence rule: where a rational worker moves up to each level. The first is T.
    Default: even steps from T towards 1."""
    skip_thresholds: Thresholds | None = Field(None, examples=[[0.5, 0.625]])
    """For the confidence rule: where each level ties with a skip. The first is T.
    Default: halfway from T to the level's move threshold."""

    def level_thresholds(self, levels: int) -> tuple[Thresholds, Thresholds]:
        """T_l and S_l of the confidence rule."""
        first = self.threshold
        moves = self.move_thresholds or tuple(
            first + (1 - first) * level / levels for level in range(levels)
        )
        ties = self.skip_thresholds or tuple((first + move) / 2 for move in moves)
        for key, given in {"move_thresholds": moves, "skip_thresholds": ties}.items():
            if len(given) != levels:
                raise BadKey(
                    f"payment.{key}", f"needs {levels} values, as task.confidence_levels says"
                )
            if given[0] != first or any(low >= high for low, high in pairwise(given)):
                raise BadKey(f"payment.{key}", f"must increase from payment.threshold ({first:g})")
        if any(tie >= move for tie, move in zip(ties[1:], moves[1:], strict=True)):
            raise BadKey(
                "payment.skip_thresholds", "after the first, must be below move_thresholds"
            )
        return moves, ties

    @model_validator(mode="after")
    def _is_ordered(self) -> Self:
        if self.min > self.max:
            raise BadKey("min", f"{self.min:g} is above payment.max ({self.max:g})")
        return self


class Requester(Table):
    """How answers become classes, and what may be spent on them."""

    fusion: FusionName = "aspt"
    """The fusion rule in use, which `pc` scores."""
    compare: Annotated[tuple[FusionName, ...], BeforeValidator(as_list)] = ("majority", "bayes")
    """More fusion rules to score on the same sheets. With any, the mixture estimator's counts are
    logged too. An empty list runs fastest."""
    estimator: Annotated[str, AfterValidator(ESTIMATORS.check)] = "paper"
    """How the crowd's skip rate, accuracy and spammers are estimated."""
    accuracy_from: Literal["gold", "majority", "confidence"] = "gold"
    """Where the paper estimator takes μ from."""
    decode: Literal["bit", "class"] = "bit"
    """Decide each question on its own, or score whole classes (eq. 1)."""
    budget: float | None = Field(None, gt=0, examples=[5000.0])
    """The most to spend in all. A task is posted only if its highest possible cost is in hand."""
    fee: float = Field(0.0, ge=0, le=10)
    """The platform's charge, as a share of what workers are paid."""

    @property
    def rules(self) -> list[str]:
        """Every rule that is scored, the one in use first."""
        return list(dict.fromkeys([self.fusion, *self.compare]))
