"""The [payment] table."""

from itertools import pairwise
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from crowdabm.rules.payment import PAYMENT_RULES
from crowdabm.rules.plugin import Plugin
from crowdabm.scenario.plugin_table import PluginTable
from crowdabm.scenario.table import BadKey

Thresholds = tuple[Annotated[float, Field(gt=0, lt=1)], ...]


class Payment(PluginTable):
    """What a sheet earns, judged on its gold or against its peers."""

    registries = (PAYMENT_RULES,)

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

    @property
    def plugins(self) -> list[type[Plugin]]:
        return [PAYMENT_RULES[self.rule]]

    def level_thresholds(self, levels: int) -> tuple[Thresholds, Thresholds]:
        """T_l and S_l of the confidence rule."""
        first = self.threshold
        moves = self.move_thresholds or tuple(
            first + (1 - first) * level / levels for level in range(levels)
        )
        ties = self.skip_thresholds or tuple((first + move) / 2 for move in moves)
        for key, given in ("payment.move_thresholds", moves), ("payment.skip_thresholds", ties):
            if len(given) != levels:
                raise BadKey(key, f"needs {levels} values, as task.confidence_levels says")
            if given[0] != first or any(low >= high for low, high in pairwise(given)):
                raise BadKey(key, f"must increase from payment.threshold ({first:g})")
        if any(tie >= move for tie, move in zip(ties[1:], moves[1:], strict=True)):
            raise BadKey(key, "after the first, must be below move_thresholds")
        return moves, ties

    @model_validator(mode="after")
    def _is_ordered(self) -> Self:
        if self.min > self.max:
            fault = f"{self.min:g} is above payment.max ({self.max:g})"
            advice = f"lower it too, as with --set payment.min={self.max / 10:g}"
            raise BadKey("min", f"{fault}; {advice}, or raise payment.max")
        return self
