"""The [task] table."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from crowdabm.scenario.groups import MAX_WORKERS
from crowdabm.scenario.table import Table


def _all_is_none(workers: Any) -> Any:
    return None if str(workers).strip().lower() == "all" else workers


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
