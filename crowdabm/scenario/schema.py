"""A scenario: everything that decides a run."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from crowdabm.errors import InputError, nearest
from crowdabm.rules.catalogue import ESTIMATORS, FUSION_RULES, PAYMENT_RULES
from crowdabm.rules.registry import Registry
from crowdabm.scenario import paths, toml
from crowdabm.scenario.groups import MAX_WORKERS, Group
from crowdabm.scenario.kinds import WORKER_KINDS, traits_of
from crowdabm.scenario.tables import BadKey, Table

METRICS: Registry[Callable[[Any], float]] = Registry("metric")

FORMAT = 1
"""The version of the stored files."""


def _as_list(names: Any) -> Any:
    return names.replace(",", " ").split() if isinstance(names, str) else names


FusionName = Annotated[str, AfterValidator(FUSION_RULES.check)]
MetricName = Annotated[str, AfterValidator(METRICS.check)]


class Task(Table):
    """What the requester posts."""

    classes: int = Field(8, ge=2, le=65_536)
    """Classes that a task can belong to. It takes ⌈log₂ classes⌉ yes/no questions."""
    gold: int = Field(3, ge=0, le=200)
    """Questions with known answers that are hidden in each sheet."""
    per_round: int = Field(1000, ge=1, le=10_000_000)
    """Tasks posted in each round."""
    workers: int | None = Field(None, ge=1, le=MAX_WORKERS, examples=[10])
    """Sheets per task, drawn evenly from the active workers. Leave out for all of them."""
    confidence_levels: int = Field(1, ge=1, le=100)
    """L, the levels of confidence that workers report with an answer; 1 asks for none."""

    @property
    def questions(self) -> int:
        return (self.classes - 1).bit_length()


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

    @model_validator(mode="after")
    def _is_ordered(self) -> Self:
        if self.min > self.max:
            raise BadKey("min", f"{self.min:g} is above payment.max ({self.max:g})")
        return self


class Requester(Table):
    """How answers become classes."""

    fusion: FusionName = "aspt"
    """The fusion rule in use, which `pc` scores."""
    compare: Annotated[tuple[FusionName, ...], BeforeValidator(_as_list)] = ("majority", "bayes")
    """More fusion rules to score on the same sheets."""
    estimator: Annotated[str, AfterValidator(ESTIMATORS.check)] = "paper"
    """How the crowd's skip rate, accuracy and spammers are estimated."""
    accuracy_from: Literal["gold", "majority", "confidence"] = "gold"
    """Where the paper estimator takes μ from."""
    decode: Literal["bit", "class"] = "bit"
    """Decide each question on its own, or score whole classes (eq. 1)."""

    @property
    def rules(self) -> list[str]:
        """Every rule that is scored, the one in use first."""
        return list(dict.fromkeys([self.fusion, *self.compare]))


def _default_crowd() -> dict[str, Group]:
    return {"honest": Group(count=36), "spammers": Group(kind="spammer", count=14)}


class Scenario(Table):
    """A validated, immutable market. Make one with `load`, `from_dict` or `replace`."""

    seed: int = Field(1, ge=0, lt=2**63)
    """One seed gives one result."""
    rounds: int = Field(50, ge=1, le=1_000_000)
    """Rounds to run."""
    history: bool = False
    """Keep a row for every worker in every round."""
    metrics: Annotated[tuple[MetricName, ...], BeforeValidator(_as_list)] = ()
    """Your own metrics to log in every round."""
    theorem: Literal["corrected", "printed"] = "corrected"
    """Which Theorem 1 gives t*. The printed one is wrong, and is there for comparison."""
    task: Task = Task()
    payment: Payment = Payment()
    crowd: dict[str, Group] = Field(default_factory=_default_crowd, max_length=1000)
    """Named groups of workers. A [crowd] table replaces the default crowd."""
    requester: Requester = Requester()

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Read a TOML file."""
        settings = toml.read(path)
        try:
            return cls.from_dict(settings)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        settings = dict(data)
        check_format(settings.pop("provenance", {}))
        return super().from_dict(settings)

    def to_dict(self) -> dict[str, Any]:
        """Nested dictionaries with every default filled in."""
        return self.model_dump(mode="json", exclude_none=True)

    def to_toml(self) -> str:
        return toml.dumps(self.to_dict())

    def replace(self, changes: Mapping[str, Any]) -> Self:
        """A copy with dotted keys changed, as in `{"payment.threshold": 0.4}`."""
        settings = self.to_dict()
        edits = [(paths.split(settings, path), value) for path, value in changes.items()]
        for keys, value in sorted(edits, key=lambda edit: (len(edit[0]), edit[0][-1] != "kind")):
            if keys[0] == "crowd" and len(keys) > 2:
                _prepare_group(settings["crowd"], keys, value)
            paths.assign(settings, keys, _plain(value))
        return self.from_dict(settings)

    @property
    def population(self) -> int:
        """Workers at the start."""
        return sum(group.count for group in self.crowd.values())

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        for name in self.crowd:
            if not name.strip() or re.search(r"[\x00-\x1f\x7f-\x9f]", name):
                raise BadKey("crowd", f"a group's name must be visible text, not {name!r}")
        if not self.population:
            raise BadKey("crowd", "has no workers")
        if (self.task.workers or 0) > self.population:
            reason = f"{self.task.workers:,} is more than the crowd of {self.population:,}"
            raise BadKey("task.workers", reason)
        if self.requester.accuracy_from == "confidence" and self.task.confidence_levels == 1:
            raise BadKey("requester.accuracy_from", "needs task.confidence_levels of 2 or more")
        return self

    @model_validator(mode="after")
    def _is_within_limits(self) -> Self:
        sheets = self.task.per_round * (self.task.workers or self.population)
        responses = sheets * (self.task.questions + self.task.gold)
        for key, what, size, limit in [
            ("crowd", "workers", self.population, MAX_WORKERS),
            ("task.per_round", "sheets a round (see also task.workers)", sheets, 10**8),
            ("task.per_round", "responses a round (see also task.gold)", responses, 10**9),
            ("rounds", "responses in all", responses * self.rounds, 10**13),
            ("history", "rows", self.history * self.population * self.rounds, 5 * 10**7),
        ]:
            if size > limit:
                raise BadKey(key, f"makes {size:,} {what}; the limit is {limit:,}")
        return self


def check_format(provenance: Any) -> None:
    """Refuse files that a later release wrote in a format of its own."""
    stored = provenance.get("format", FORMAT) if isinstance(provenance, Mapping) else provenance
    if stored != FORMAT:
        raise InputError(
            f"provenance.format: {stored!r} needs a newer crowdabm; this reads {FORMAT}"
        )


def _prepare_group(crowd: dict[str, Any], keys: list[str], value: Any) -> None:
    """Only a `kind` may open a new group. A change of kind drops the traits that it lacks."""
    name = keys[1]
    if keys[2].lower() == "kind" and str(value).lower() in WORKER_KINDS:
        kept = {*Group.model_fields, *traits_of(WORKER_KINDS[str(value).lower()])}
        crowd[name] = {key: old for key, old in crowd.get(name, {}).items() if key in kept}
    elif name not in crowd and keys[2].lower() != "kind":
        hint = nearest(name, crowd, prefix="crowd.")
        raise InputError(f"crowd.{name}: unknown group (give its kind to add it); {hint}")


def _plain(value: Any) -> Any:
    """NumPy values as Python's, and tables as copies that later edits may change."""
    if isinstance(value, Mapping):
        return {key: _plain(inner) for key, inner in value.items()}
    return value.tolist() if hasattr(value, "tolist") else value
