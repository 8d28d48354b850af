"""The Mesa side of a market: it numbers the agents, and makes them when someone looks."""

from typing import Any

import mesa
from mesa.agent import AgentSet

from crowdabm.market.collector import RoundCollector
from crowdabm.market.engine.crowd import Crowd
from crowdabm.market.workers import Worker
from crowdabm.scenario.schema import Scenario


class Host(mesa.Model):
    """A round needs only the crowd's columns, so a million workers start in a moment."""

    def __init__(self, settings: Scenario, seed: int, is_drawn: bool) -> None:
        self._crowd = Crowd(self, settings, seed)
        self._ids_taken = 0
        self._others: dict[mesa.Agent, None] = {}
        self.step = self._step_and_collect  # Mesa wraps what it finds here
        super().__init__(rng=seed)
        self.round_log = RoundCollector(settings.metrics, shows_seed=is_drawn)
        """The market's own figures, which `result` reports."""
        self.datacollector: Any = self.round_log
        """One of your own in its place is collected after each step that did not collect it."""

    @property
    def crowd(self) -> Crowd:
        return self._crowd

    @property
    def round(self) -> int:
        """Rounds so far, the one under way included."""
        return self._crowd.round

    @property
    def run_seed(self) -> int:
        return self._crowd.seed

    @property
    def workers(self) -> AgentSet:
        """Every worker in the market, whatever its class."""
        return self._of_class(Worker)

    @property
    def agents(self) -> Any:
        self._crowd.make_agents()
        return super().agents

    @property
    def agents_by_type(self) -> Any:
        """A class with no agents of its own gives those of its subclasses."""
        self._crowd.make_agents()
        return _ByType(self, super().agents_by_type)

    @property
    def agent_types(self) -> Any:
        self._crowd.make_agents()
        return super().agent_types

    def remove_all_agents(self) -> None:
        self._crowd.make_agents()
        super().remove_all_agents()

    def take_ids(self, count: int) -> int:
        """The first of `count` unused ids."""
        self._ids_taken += count
        return self._ids_taken - count

    def register_agent(self, agent: mesa.Agent) -> None:
        """A worker has had its id since its row was made."""
        super().register_agent(agent)
        if isinstance(agent, Worker):
            agent.unique_id = self._crowd.columns["worker"].item(agent._row)
        else:
            agent.unique_id, self._others[agent] = self.take_ids(1), None

    def deregister_agent(self, agent: mesa.Agent) -> None:
        if isinstance(agent, Worker):
            self._crowd.strike(agent._row)
        self._others.pop(agent, None)
        super().deregister_agent(agent)

    def _step_others(self) -> None:
        """Agents that are not workers, in the order that they came."""
        for agent in list(self._others):
            if agent in self._others:
                agent.step()

    def _step_and_collect(self, *arguments: Any, **named: Any) -> None:
        own, round = self.datacollector, self._crowd.round
        rows = own is not self.round_log and _rows_in(own)
        cls: Any = type(self)
        cls.step(self, *arguments, **named)
        if self._crowd.round == round:
            self.steps -= 1  # no round was played, and `batch_run` takes each step for a row
        elif own is not self.round_log and _rows_in(own) == rows:
            own.collect(self)

    def _of_class(self, cls: type) -> AgentSet:
        return AgentSet([a for a in self.agents if isinstance(a, cls)], random=self.random)


class _ByType(dict[type, Any]):
    def __init__(self, host: Host, exact: dict[type, Any]) -> None:
        super().__init__(exact)
        self._host = host

    def get(self, cls: type, default: Any = None) -> Any:
        if cls in self:
            return self[cls]
        is_base = any(issubclass(known, cls) for known in (*self, *self._host.crowd.classes))
        return self._host._of_class(cls) if is_base else default

    def __missing__(self, cls: type) -> AgentSet:
        if (agents := self.get(cls)) is None:
            raise KeyError(cls)
        return agents


def _rows_in(collector: mesa.DataCollector) -> int:
    return max(map(len, collector.model_vars.values()), default=0)
