"""How people command the arm: the action, and the services that stop and reset."""

import time
from concurrent import futures
from typing import Any

from rclpy.action.server import ActionServer, CancelResponse, ServerGoalHandle
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.task import Future
from std_msgs.msg import String
from std_srvs.srv import Trigger

from spt_msgs.action import RunEpisode
from spt_msgs.msg import Status
from spt_policy import topics
from spt_policy.orders import Ending, Order, Orders

_TETHER_S = 1.0


class Controls:
    """Every goal is accepted, since only an aborted one can say why it was refused.

    A client may keep publishing its goal's id on the tether. Once it has, silence there cancels the goal.
    """

    def __init__(self, node: Node, orders: Orders) -> None:
        self._orders = orders
        self._goals: dict[bytes, tuple[ServerGoalHandle, Order]] = {}
        self._awaited: list[tuple[futures.Future[Ending], Future]] = []
        self._tethered_s: dict[str, float] = {}
        node.create_subscription(String, topics.TETHER, self._on_tether, topics.RELIABLE)
        # So that a reply which waits for the arm holds up no other callback, least of all a stop.
        group = ReentrantCallbackGroup()
        node.create_service(Trigger, topics.STOP, self._stop, callback_group=group)
        node.create_service(Trigger, topics.RESET, self._reset, callback_group=group)
        self._server = ActionServer(
            node,
            RunEpisode,
            topics.RUN_EPISODE,
            self._execute,
            callback_group=group,
            handle_accepted_callback=self._accept,
            cancel_callback=self._cancel,
        )

    def update(self, status: Status) -> None:
        """Give feedback, and the replies that have become due."""
        slack = [name for name, heard_s in self._tethered_s.items() if time.monotonic() - heard_s > _TETHER_S]
        for name in slack:
            del self._tethered_s[name]
        for key, (goal, order) in self._goals.items():
            order.cancelled |= key.hex() in slack
            if not order.ending.done():
                goal.publish_feedback(RunEpisode.Feedback(status=status))
        if self._goals:
            # A client drops a goal's status if it overtakes the reply that accepts the goal. Until it hears one,
            # Ctrl-C in `ros2 action send_goal` cancels nothing. rclpy has no public way to say it again.
            self._server._handle.publish_status()
        for pair in [pair for pair in self._awaited if pair[0].done()]:
            self._awaited.remove(pair)
            pair[1].set_result(pair[0].result())

    def close(self) -> None:
        self._server.destroy()

    def _on_tether(self, message: String) -> None:
        self._tethered_s[message.data] = time.monotonic()

    async def _wait_for(self, ending: futures.Future[Ending]) -> Ending:
        self._awaited.append((ending, future := Future()))
        result: Ending = await future
        return result

    async def _stop(self, *_: Any) -> Trigger.Response:
        ending = await self._wait_for(self._orders.stop())
        return Trigger.Response(success=ending.done, message=ending.message)

    async def _reset(self, *_: Any) -> Trigger.Response:
        ending = await self._wait_for(self._orders.reset())
        return Trigger.Response(success=ending.done, message=ending.message)

    def _accept(self, goal: ServerGoalHandle) -> None:
        order = Order(goal.request.preference, goal.request.instruction, goal.request.home_only)
        self._goals[bytes(goal.goal_id.uuid)] = goal, order
        self._orders.submit(order)
        goal.execute()

    def _cancel(self, goal: ServerGoalHandle) -> CancelResponse:
        if not (found := self._goals.get(bytes(goal.goal_id.uuid))):
            return CancelResponse.REJECT
        found[1].cancelled = True
        return CancelResponse.ACCEPT

    async def _execute(self, goal: ServerGoalHandle) -> RunEpisode.Result:
        _, order = self._goals[key := bytes(goal.goal_id.uuid)]
        ending = await self._wait_for(order.ending)
        del self._goals[key]
        if not ending.done:
            goal.abort()
        elif goal.is_cancel_requested:
            goal.canceled()
        else:
            goal.succeed()
        result = RunEpisode.Result(message=ending.message)
        if order.episode:
            result.outcome, result.judged = order.episode.outcome, bool(order.episode.outcome.task)
        return result
