"""A [crowd.<name>] table."""

from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, model_serializer, model_validator

from crowdabm.errors import InputError
from crowdabm.rules.registry import Registry
from crowdabm.rules.settings import settings_of
from crowdabm.scenario.distributions import Drawn, as_written
from crowdabm.scenario.table import BadKey, OpenTable
from crowdabm.scenario.traits import TaskTrait

MAX_WORKERS = 5_000_000
WORKER_KINDS: Registry[Any] = Registry("worker kind", home="crowdabm.market.workers")


class Group(OpenTable):
    """Workers of one kind. Every other key sets one of the kind's traits."""

    kind: Annotated[str, AfterValidator(WORKER_KINDS.check)] = "honest"
    """The kind of worker."""
    count: int = Field(10, ge=0, le=MAX_WORKERS)
    """How many there are at the start."""
    arrivals: float = Field(0.0, ge=0, le=MAX_WORKERS)
    """The mean number of newcomers after each round (Poisson)."""

    @property
    def traits(self) -> dict[str, Drawn]:
        """Every trait of the kind, defaults included."""
        return self.model_extra or {}

    def check_for(self, options: int, path: str) -> None:
        """That the traits suit questions with this many options."""
        for name, trait in settings_of(WORKER_KINDS[self.kind]).items():
            try:
                if isinstance(trait, TaskTrait):
                    trait.check_among(options, self.traits[name])
            except InputError as error:
                reason = f"{error}, where a question has {options:,} options"
                raise BadKey(f"{path}.{name}", reason) from None

    @model_validator(mode="after")
    def _resolve_traits(self) -> Self:
        traits = settings_of(WORKER_KINDS[self.kind])
        declared = {name: [trait] for name, trait in traits.items()}
        given = self._parse_extras(declared, traits, f" for kind {self.kind!r}")
        self.__pydantic_extra__ = {name: trait.default for name, trait in traits.items()} | given
        return self

    @model_serializer
    def _as_table(self) -> dict[str, Any]:
        table = {key: getattr(self, key) for key in type(self).model_fields}
        return table | {name: as_written(setting) for name, setting in self.traits.items()}
