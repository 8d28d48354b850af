"""The Mesa side of a market: it numbers the agents, and makes them when someone looks."""

from typing import Any

import mesa

from crowdabm.market.crowd import Crowd


class Host(mesa.Model):
    """A round needs only the crowd's columns, so a million workers start in a moment."""

    crowd: Crowd
    _ids_taken = 0

    @property
    def agents(self) -> Any:
        self.crowd.make_agents()
        return super().agents

    @property
    def agents_by_type(self) -> Any:
        self.crowd.make_agents()
        return super().agents_by_type

    @property
    def agent_types(self) -> Any:
        self.crowd.make_agents()
        return super().agent_types

    def remove_all_agents(self) -> None:
        self.crowd.make_agents()
        super().remove_all_agents()

    def take_ids(self, count: int) -> int:
        """The first of `count` unused ids."""
        self._ids_taken += count
        return self._ids_taken - count

    def register_agent(self, agent: mesa.Agent) -> None:
        """A worker has had its id since its row was made."""
        super().register_agent(agent)
        getattr(mesa.Agent, "_ids", {}).pop(self, None)  # Mesa 3.3's counter would keep us alive
        row = getattr(agent, "_row", None)
        agent.unique_id = self.take_ids(1) if row is None else self.crowd["worker"].item(row)
