"""A scenario: everything that decides a run."""

import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, model_validator

from crowdabm.errors import InputError, visible
from crowdabm.rules.fusion.class_shares import MOST_CLASSES
from crowdabm.rules.payment import PAYMENT_RULES
from crowdabm.rules.payment.peers import MOST_OPTIONS, PeerRule
from crowdabm.rules.registry import Registry
from crowdabm.scenario import limits, optional_tables as optional, paths, toml
from crowdabm.scenario.edits import edited
from crowdabm.scenario.groups import Group
from crowdabm.scenario.payment import Payment
from crowdabm.scenario.plugin_table import PluginTable
from crowdabm.scenario.policy import Policy
from crowdabm.scenario.rivals import OWN_TABLES, tidied
from crowdabm.scenario.table import BadKey, Table, as_list, fold_keys, is_on
from crowdabm.scenario.task import Task

METRICS: Registry[Callable[[Any], Any]] = Registry("metric")

FORMAT = 1
"""The version of the stored files."""


MetricName = Annotated[str, AfterValidator(METRICS.check)]

PLUGIN_TABLES: dict[str, type[PluginTable]] = {"payment": Payment, "requester": Policy}

FIXED = ("seed", "rounds", "history", "metrics", "pilot", "schedule")
"""Keys that cannot change during a run."""
RUNNING = "running"
"""The context in which later stages are validated: there the crowd may shrink or pause."""


def _by_round(schedule: Any) -> Any:
    """Rounds in order, each with its changes under dotted keys."""
    if not isinstance(schedule, Mapping):
        raise ValueError("should be a table for each round, as in [schedule.20]")
    for round, changes in schedule.items():
        if not re.fullmatch("[1-9][0-9]{0,8}", str(round)) or not isinstance(changes, Mapping):
            raise BadKey(str(round), "should be a round's number with a table of changes")
    rounds = sorted(schedule, key=int)
    return {str(round): paths.storable(schedule[round]) for round in rounds}


def _default_crowd() -> dict[str, Group]:
    return {"honest": Group(count=36), "spammers": Group(kind="spammer", count=14)}


class Scenario(Table):
    """A validated, immutable market. Make one with `load`, `from_dict` or `replace`."""

    seed: int = Field(1, ge=0, lt=2**63)
    """One seed gives one result. Left out, it is 1, but a bare `CrowdMarket` draws its own."""
    rounds: int = Field(50, ge=1, le=1_000_000)
    """Rounds to run."""
    history: bool = False
    """Keep a row for every worker in every round."""
    metrics: Annotated[tuple[MetricName, ...], BeforeValidator(as_list)] = ()
    """Your own metrics to log in every round."""
    theorem: Literal["corrected", "printed"] = "corrected"
    """Which Theorem 1 gives t*. The printed one is wrong, and is there for comparison."""
    task: Task = Task()
    payment: Payment = Payment()
    crowd: dict[str, Group] = Field(default_factory=_default_crowd, max_length=1000)
    """Named groups of workers. A [crowd] table replaces the default crowd."""
    requester: Policy = Policy()
    buying: optional.Buying | None = None
    labour: optional.Labour | None = None
    effort: optional.Effort | None = None
    tuning: optional.Tuning | None = None
    questions: optional.Questions | None = None
    gold_pool: optional.GoldPool | None = None
    bans: optional.Bans | None = None
    deadline: optional.Deadline | None = None
    pilot: optional.Pilot | None = None
    rivals: Annotated[dict[str, dict[str, Any]] | None, BeforeValidator(tidied)] = None
    """Other requesters by name, each with its own keys on top of the main one's."""
    schedule: Annotated[dict[str, dict[str, Any]], BeforeValidator(_by_round)] | None = None
    """Changes by the round from which they hold, as in [schedule.20] payment.max = 0.3."""

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Read a TOML file."""
        settings = toml.read(path)
        if kinds := settings.keys() & {"sweep", "sensitivity", "optimize"}:
            raise InputError(f"{path}: an experiment file; pass it to `crowdabm {kinds.pop()}`")
        try:
            return cls.from_dict(settings)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None

    @classmethod
    def from_dict(cls, data: Mapping[str, Any], context: str | None = None) -> Self:
        settings = dict(data)
        check_format(settings.pop("provenance", {}))
        return super().from_dict(settings, context)

    def to_dict(self) -> dict[str, Any]:
        """Nested dictionaries with every default filled in."""
        return self.model_dump(mode="json", exclude_none=True)

    def to_toml(self) -> str:
        return toml.dumps(self.to_dict())

    def replace(self, changes: Mapping[str, Any]) -> Self:
        """A copy with dotted keys changed, as in `{"payment.threshold": 0.4}`.

        A dictionary replaces the whole table at its path.
        """
        return self.from_dict(edited(self, changes))

    def scaled(self, factor: float) -> Self:
        """A copy with `payment.min` and `payment.max` multiplied, in the schedule too."""
        pay = {"payment.min": self.payment.min, "payment.max": self.payment.max}
        for round, changes in (self.schedule or {}).items():
            for key in (key for key in changes if key.strip().lower() in pay):
                pay[f"schedule.{round}.{key}"] = float(changes[key])
        return self.replace({key: factor * amount for key, amount in pay.items()})

    def amend(self, changes: Mapping[str, Any]) -> Self:
        """`replace`, for a market that is running. The copy has no schedule."""
        for path in changes:
            if path.partition(".")[0].lower() in FIXED:
                raise InputError(f"{path}: cannot change during a run")
        settings = edited(self.model_copy(update={"schedule": None}), changes)
        amended = self.from_dict(settings, RUNNING)
        for name, group in self.crowd.items():
            if name not in amended.crowd or amended.crowd[name].kind != group.kind:
                raise InputError(f"crowd.{name}: must keep its kind; set its count to 0 instead")
        return amended

    def of_rivals(self) -> dict[str, Self]:
        """By name: the market as each rival has it, as if it were the main requester."""
        return {name: self._of_rival(name, RUNNING) for name in self.rivals or ()}

    def _of_rival(self, name: str, context: str | None) -> Self:
        assert self.rivals
        alone = self.model_copy(update={"rivals": None, "schedule": None})
        try:
            return self.from_dict(edited(alone, paths.flatten(self.rivals[name])), context)
        except InputError as error:
            path, joint = f"rivals.{name}", "." if str(error).startswith(OWN_TABLES) else ": "
            reason = re.sub(r"(?<=did you mean ')(?=\w+\.)", lambda _: f"{path}.", str(error))
            raise InputError(f"{path}{joint}{reason}") from None

    @property
    def population(self) -> int:
        """Workers at the start."""
        return sum(group.count for group in self.crowd.values())

    @property
    def arrivals(self) -> float:
        """The mean number of newcomers in a round."""
        return sum(group.arrivals for group in self.crowd.values())

    def sheets_each(self, crowd: int) -> int:
        """The most that a task gets, with this many active workers."""
        return min((self.buying and self.buying.most) or self.task.workers or crowd, crowd)

    def sheets(self, crowd: int) -> int:
        """The same for a full round."""
        return self.task.per_round * self.sheets_each(crowd)

    def stages(self) -> Iterator[tuple[int, Self]]:
        """The settings that the schedule passes through, each with its rounds within the run."""
        stage, start = self, 1
        for round, changes in (self.schedule or {}).items():
            end = min(int(round), self.rounds + 1)
            yield end - start, stage
            try:
                stage, start = stage.amend(changes), end
            except InputError as error:
                raise InputError(f"schedule.{round}: {error}") from None
        yield self.rounds + 1 - start, stage

    @model_validator(mode="before")
    @classmethod
    def _let_workers_choose(cls, data: Any) -> Any:
        """Rivals switch on [labour], and its `choice`."""
        settings = fold_keys(data) if isinstance(data, Mapping) else {}
        rivals = settings.get("rivals")
        if not isinstance(rivals, Mapping) or not any(map(is_on, rivals.values())):
            return data
        if not is_on(labour := settings.get("labour", True)):
            raise BadKey("labour", "cannot be off, since workers must choose among the rivals")
        labour = {} if labour is True else paths.plain(labour)
        if isinstance(labour, dict):
            labour = fold_keys(labour)
            if not is_on(labour.get("choice")):
                labour["choice"] = optional.CHOICE
        return settings | {"labour": labour}

    @model_validator(mode="after")
    def _fits_together(self, info: ValidationInfo) -> Self:
        for name in self.crowd:
            if not name.strip() or visible(name) != name:
                raise BadKey("crowd", f"a group's name must be visible text, not {name!r}")
        at_start = info.context != RUNNING
        if at_start and not self.population:
            raise BadKey("crowd", "has no workers")
        if at_start and (self.task.workers or 0) > self.population and not self.arrivals:
            reason = f"{self.task.workers:,} is more than the crowd of {self.population:,}"
            raise BadKey("task.workers", reason)
        for name, group in self.crowd.items():
            group.check_for(self.task.options, f"crowd.{name}")
        if self.requester.accuracy_from == "confidence" and self.task.confidence_levels == 1:
            raise BadKey("requester.accuracy_from", "needs task.confidence_levels of 2 or more")
        if PAYMENT_RULES[self.payment.rule].by_level:
            self.payment.level_thresholds(self.task.confidence_levels)
        if issubclass(PAYMENT_RULES[self.payment.rule], PeerRule):
            if self.task.options > MOST_OPTIONS:
                raise BadKey("payment.rule", f"pay by peers takes up to {MOST_OPTIONS:,} options")
            if self.tuning:
                raise BadKey("tuning", "moves T, which has no part in pay by peers")
        for part in ("tuning", "gold_pool", "bans"):
            if getattr(self, part) and not self.task.gold:
                raise BadKey(part, "needs task.gold of 1 or more")
        if self.gold_pool and self.gold_pool.size < self.task.gold:
            raise BadKey("gold_pool.size", f"is less than task.gold ({self.task.gold})")
        if self.tuning and (self.payment.move_thresholds or self.payment.skip_thresholds):
            raise BadKey("tuning", "moves T, so payment's lists of thresholds must be left out")
        if self.deadline and not (self.labour and self.labour.hours):
            raise BadKey("deadline", "needs labour.hours, without which no task waits")
        if self.deadline and self.tuning:
            raise BadKey("tuning", "compares rounds at one pay, which [deadline] keeps moving")
        for name in self.rivals or ():
            self._of_rival(name, info.context)
        return self

    @model_validator(mode="after")
    def _can_buy_in_waves(self) -> Self:
        if not (buying := self.buying):
            return self
        task = self.task
        if self.tuning:
            raise BadKey("tuning", "seeks the best Pc, which [buying] holds at buying.confidence")
        if self.requester.decode == "class" and task.questions > 1:
            raise BadKey("requester.decode", '[buying] judges question by question, so needs "bit"')
        if buying.spot_checks < 1 and not task.gold:
            raise BadKey("buying.spot_checks", "needs task.gold of 1 or more")
        if buying.test > (gold := task.gold * task.per_round):
            reason = f"is more than a round's gold, task.gold times task.per_round ({gold:,})"
            raise BadKey("buying.test", reason)
        if task.form != "bits" or task.classes <= MOST_CLASSES:
            limits.check("buying", "scores of classes in a round", task.per_round * task.classes)
        return self

    @model_validator(mode="after")
    def _is_within_limits(self, info: ValidationInfo) -> Self:
        limits.check_run([(1, self)] if info.context == RUNNING else self.stages())
        return self


def checked(scenario: Scenario | None) -> Scenario:
    """A function's scenario argument. None is the default market."""
    if not isinstance(scenario, Scenario | None):
        raise InputError("expected a Scenario: use Scenario.load or Scenario.from_dict")
    return Scenario() if scenario is None else scenario


def check_format(provenance: Any) -> None:
    """Refuse files that a later release wrote in a format of its own."""
    stored = provenance.get("format", FORMAT) if isinstance(provenance, Mapping) else provenance
    if stored != FORMAT:
        reason = f"{stored!r} needs a newer crowdabm; this reads {FORMAT}"
        raise InputError(f"provenance.format: {reason}")
