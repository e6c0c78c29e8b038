"""Real-time chunking on behalf of a robot that has no scheduler of its own."""

from contextlib import suppress
from dataclasses import replace

from spt.control.chunk import Observation
from spt.control.scheduler import Plan, Prior, Scheduler
from spt.model.policy import Policy
from spt.model.request import Request
from spt.preference import Prompt


class _NotYet(Exception):
    pass


class Episode:
    """A `Scheduler` waits for its planner, and a batch can't. So it runs to show its prior, and again with the plan.

    Only the batcher's thread calls it.
    """

    def __init__(self, policy: Policy, prompt: Prompt) -> None:
        self.horizon, self.period_s = policy.horizon, policy.period_s
        self._scheduler = Scheduler(self, prompt)
        self._prior: Prior | None = None
        self._plan: Plan | None = None

    @property
    def due_s(self) -> float:
        return self._scheduler.due_s

    def with_prior(self, request: Request, delay_s: float) -> Request:
        self._scheduler.note_delay(delay_s)
        self._plan = None
        with suppress(_NotYet):
            self._scheduler.next_chunk(Observation(request.stamp_s, {}, request.state))
        return replace(request, prior=self._prior)

    def adopt(self, request: Request, plan: Plan) -> Plan:
        self._plan = plan
        return replace(plan, chunk=self._scheduler.next_chunk(Observation(request.stamp_s, {}, request.state)))

    def plan(self, observation: Observation, prompt: Prompt, prior: Prior | None = None) -> Plan:
        self._prior = prior
        if self._plan is None:
            raise _NotYet
        return self._plan
