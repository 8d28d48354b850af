"""What the loops share."""

from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from crowdabm.market.scoring import Books
from crowdabm.rules import draws
from crowdabm.rules.arrays import Floats, Keys
from crowdabm.rules.sheets import Sheets

if TYPE_CHECKING:
    from crowdabm.market.model import CrowdMarket


class Work(NamedTuple):
    """What was done in a round."""

    task_keys: Keys
    sheets: Sheets
    pay: Floats
    books: Books


class Loop:
    table: ClassVar[str]
    """The scenario key that switches it on."""

    def __init__(self, model: "CrowdMarket") -> None:
        self.model, self.crowd = model, model.crowd

    @property
    def settings(self) -> Any:
        return getattr(self.model.settings, self.table)

    @property
    def may_bring_workers(self) -> bool:
        """Whether an empty market is worth waiting in."""
        return False

    def advance(self, work: Work | None) -> dict[str, float]:
        """Act on a round, which had no work if the market was empty. Returns figures to log."""
        raise NotImplementedError

    def stop(self) -> None:
        """Called when the loop is switched off."""

    def luck(self, keys: Keys, purpose: str) -> Floats:
        """This round's draw from U(0, 1) for each key."""
        return draws.uniform(keys, draws.key(purpose, self.model.round), 1)[0]
