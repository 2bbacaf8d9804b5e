"""Agents in order of preference: when one is cut off, the next goes on."""

from __future__ import annotations

import math
import time
from collections.abc import Collection, Sequence
from typing import NamedTuple

from passdown.agents.protocol import Agent, Outcome, Request

# After these the agent has no more to give, through no fault of the task's.
CUT_OFF = ("interrupted", "unavailable")
_PASSED_OVER = 15 * 60  # seconds for which the others are preferred to one that was cut off


class _Rest(NamedTuple):
    """Both on the wall clock, which goes on while the machine sleeps."""

    useless_until: float = 0
    passed_over_until: float = 0


class Relay:
    """Shared by a run's tasks, so that each does not find the same limit again."""

    def __init__(self, agents: Sequence[Agent]) -> None:
        self.agents = agents
        self.guarded = all(agent.guarded for agent in agents)
        self._rests = {id(agent): _Rest() for agent in agents}

    @property
    def name(self) -> str:
        return self.first().name

    def note(self, agent: Agent, outcome: Outcome) -> None:
        now, rest = time.time(), _Rest()
        if outcome.ending == "unavailable":
            rest = _Rest(math.inf, math.inf)
        elif outcome.ending == "interrupted":
            rest = _Rest(now + outcome.retry_after, now + _PASSED_OVER)
        self._rests[id(agent)] = rest

    def seconds_until(self, agent: Agent) -> float:
        """Until it is worth trying. Infinite for one that cannot run at all."""
        return max(self._rests[id(agent)].useless_until - time.time(), 0)

    def _in_order(self) -> list[Agent]:
        def rank(agent: Agent) -> tuple[float, bool]:
            return self.seconds_until(agent), self._rests[id(agent)].passed_over_until > time.time()

        return sorted(self.agents, key=rank)

    def first(self) -> Agent:
        """The one to try now; if all are cut off, the one that is back soonest."""
        return self._in_order()[0]

    def another(self, tried: Collection[Agent]) -> Agent | None:
        ready = (agent for agent in self._in_order() if not self.seconds_until(agent))
        return next((agent for agent in ready if agent not in tried), None)

    def run(self, request: Request) -> Outcome:
        """One launch. The harness changes agent, since the next must be told of the work."""
        return self.first().run(request)
